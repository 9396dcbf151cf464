//! The schema, and the tables as people use them in SQL.

mod direct_sql;
mod entities;
mod large_ids;
mod migrations;
mod postgres;
mod schema;
mod snapshot;
mod upgrade;
mod user_columns;
mod wal;

use std::process::Stdio;
use std::sync::Arc;

use serde_json::json;
use tokio::io::AsyncWriteExt;

use crate::support::{TestApp, TestDatabase, patchbay_command};

/// Runs `script` in `sqlite3` or `psql`.
async fn run_shell(db: &TestDatabase, script: &str) {
    let (program, arguments) = match db.url.strip_prefix("sqlite://") {
        Some(file) => ("sqlite3", vec!["-bail", "-cmd", ".timeout 5000", file]),
        None => ("psql", vec!["-qX", "-v", "ON_ERROR_STOP=1", &db.url]),
    };
    let mut command = tokio::process::Command::new(program);
    command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
    child.stdin.take().unwrap().write_all(script.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// Returns whether `patchbay migrate` succeeded, and all its output.
async fn run_migrate(db: &TestDatabase, arguments: &[&str]) -> (bool, String) {
    let mut command = patchbay_command(&[&["migrate"], arguments].concat());
    let output = command.env("PATCHBAY_DATABASE_URL", &db.url).output().await.unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

async fn start_server(db: &Arc<TestDatabase>) -> TestApp {
    TestApp::on(db.clone(), Default::default(), Arc::new(tempfile::tempdir().unwrap())).await
}

/// Starts a server on SQLite, with the agents `wren` and `moss`, and `wren` wired to `irc:a`.
async fn start_on_sqlite() -> TestApp {
    let app = start_server(&Arc::new(TestDatabase::migrated_sqlite().await)).await;
    app.create_agent("wren", json!({})).await;
    app.create_agent("moss", json!({})).await;
    app.create_chat("irc:a", json!({})).await;
    app.create_wiring("wren", "irc:a", json!({})).await;
    app
}

/// Returns the tables, indexes and triggers, as the database's own catalog describes them.
async fn describe_schema(db: &TestDatabase) -> String {
    let query = if db.is_postgres() {
        "SELECT line FROM (
           SELECT concat(table_name, '.', column_name, ' ', data_type, ' nullable=', is_nullable) AS line
           FROM information_schema.columns WHERE table_schema = 'public'
           UNION ALL SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'
           UNION ALL SELECT concat(conrelid::regclass, ' ', pg_get_constraintdef(oid)) FROM pg_constraint
           WHERE connamespace = 'public'::regnamespace AND contype = 'f'
           UNION ALL SELECT concat('trigger ', tgrelid::regclass, '.', tgname) FROM pg_trigger WHERE NOT tgisinternal
         ) lines WHERE line NOT LIKE '%seaql_migrations%' ORDER BY line COLLATE \"C\""
    } else {
        "SELECT iif(type = 'trigger', 'trigger ' || name, sql) FROM sqlite_schema
         WHERE sql IS NOT NULL AND name <> 'seaql_migrations' ORDER BY tbl_name, type DESC, name"
    };
    db.sql(query).await.join("\n")
}
