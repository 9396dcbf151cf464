//! Columns that users add to Patchbay's tables.

use std::process::Output;

use serde_json::json;

use super::run_migrate;
use crate::support::*;

async fn run_command(app: &TestApp, arguments: &[&str], db: &TestDatabase) -> Output {
    app.command(arguments).env("PATCHBAY_DATABASE_URL", &db.url).output().await.unwrap()
}

#[tokio::test]
async fn columns_added_under_a_running_node_change_no_result() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let converse = async || {
        app.route_and_complete("wren", "irc:a", json!([{ "text": "yes" }])).await;
        app.ack(&app.claim_outbound("irc").await[0]).await;
        let history = "{ sessions { nodes { turns { nodes { id } } deliveries { nodes { message { text } } } } } }";
        as_array(&app.execute(history).await["nodes"][0]["deliveries"]["nodes"]).len()
    };
    assert_eq!(converse().await, 1);
    for table in ["agent_groups", "sessions", "messages", "deliveries", "turns", "outbox"] {
        app.db.sql(&format!("ALTER TABLE {table} ADD COLUMN team TEXT DEFAULT 'blue'")).await;
    }
    assert_eq!(converse().await, 2);
    app.update_agent("wren", json!({ "name": "Wren" })).await;
    assert_eq!(app.db.count("agent_groups WHERE team = 'blue'").await, 2);
}

#[tokio::test]
async fn backup_restore_and_copy_keep_the_values_of_added_columns() {
    let app = TestApp::new().await;
    app.db.sql(
        r#"ALTER TABLE agent_groups ADD COLUMN "Team name" TEXT; ALTER TABLE agent_groups ADD COLUMN budget INTEGER;
           UPDATE agent_groups SET "Team name" = 'it''s blue', budget = 7;
           CREATE VIEW own_view AS SELECT slug FROM agent_groups; CREATE INDEX own_index ON messages (sender)"#,
    ).await;
    let directory = tempfile::tempdir().unwrap();
    let backup = directory.path().join("backup").display().to_string();
    let (restored, copy) = (TestDatabase::sqlite(), TestDatabase::new().await);
    for (arguments, db) in [
        (&["backup", &backup][..], &*app.db),
        (&["restore", &backup], &restored),
        (&["db", "copy", "--to", &copy.url], &app.db),
    ] {
        let output = run_command(&app, arguments, db).await;
        assert!(output.status.success(), "{output:?}");
        if arguments[0] == "db" {
            let log = String::from_utf8(output.stderr).unwrap();
            assert_eq!(log.matches("not copying").count(), 2, "{log}");
            assert_contains_all(&log, &["own_view", "own_index"]);
        }
    }
    for db in [restored, copy] {
        assert_eq!(
            db.count(r#"agent_groups WHERE "Team name" = 'it''s blue' AND budget = 7"#).await,
            2
        );
    }
}

#[tokio::test]
async fn binary_column_survives_a_copy_and_a_copy_back() {
    let databases = [TestDatabase::sqlite(), TestDatabase::new().await, TestDatabase::sqlite()];
    assert!(run_migrate(&databases[0], &["up"]).await.0);
    let fill = "ALTER TABLE agent_groups ADD COLUMN logo BLOB;
        INSERT INTO agent_groups (slug, logo) VALUES ('ash', x'00ff'), ('elm', NULL), ('oak', x'')";
    databases[0].sql(fill).await;
    for [source, target] in databases.array_windows() {
        let mut copy =
            patchbay_command(&["db", "copy", "--database-url", &source.url, "--to", &target.url]);
        let output = copy.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    let values = databases[2].sql("SELECT quote(logo) FROM agent_groups ORDER BY slug").await;
    assert_eq!(values, ["X'00FF'", "NULL", "X''"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_types_survive_a_backup_once_the_target_has_the_columns() {
    let app = super::start_server(&TestDatabase::postgres().await.into()).await;
    let add = "ALTER TABLE agent_groups ADD cost NUMERIC, ADD tags JSONB, ADD days DATE[]";
    let values = r#"0.10000000000000000001, '"a"', '{2027-01-10}'"#;
    app.db
        .sql(&format!(
            "{add}; INSERT INTO agent_groups (slug, cost, tags, days) VALUES ('ash', {values})"
        ))
        .await;
    let (directory, target) = (tempfile::tempdir().unwrap(), TestDatabase::postgres().await);
    let backup = directory.path().join("backup").display().to_string();
    assert!(run_command(&app, &["backup", &backup], &app.db).await.status.success());

    let rejected = run_command(&app, &["restore", &backup], &target).await;
    assert!(!rejected.status.success());
    assert_contains_all(
        &String::from_utf8_lossy(&rejected.stderr),
        &["agent_groups.cost", "agent_groups.days"],
    );
    target.sql(add).await;
    assert!(run_command(&app, &["restore", &backup], &target).await.status.success());
    assert_eq!(
        target.count(&format!("agent_groups WHERE (cost, tags, days) = ({values})")).await,
        1
    );
}
