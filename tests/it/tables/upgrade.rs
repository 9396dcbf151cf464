//! Databases and backups in format 1 open whole.

use std::process::Stdio;
use std::sync::Arc;

use migration::{Migrator, MigratorTrait};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::{describe_schema, run_migrate, start_server};
use crate::support::*;

const TABLES: [&str; 7] = [
    "messaging_group_agents",
    "sessions",
    "messages",
    "deliveries",
    "turns",
    "outbox",
    "schedules",
];

async fn fill_with_format_1(db: TestDatabase) -> Arc<TestDatabase> {
    let url = if db.is_postgres() { db.url.clone() } else { format!("{}?mode=rwc", db.url) };
    let connection = sea_orm::Database::connect(url).await.unwrap();
    Migrator::up(&connection, Some(1)).await.unwrap();
    connection.close().await.unwrap();
    db.sql(include_str!("../../fixtures/format_1.sql")).await;
    Arc::new(db)
}

async fn create_format_1_database() -> Arc<TestDatabase> {
    fill_with_format_1(TestDatabase::new().await).await
}

async fn count_rows(db: &TestDatabase) -> Vec<usize> {
    futures_util::future::join_all(TABLES.map(|table| db.count(table))).await
}

async fn assert_work_continues(app: &TestApp) {
    let repeated = json!({ "sender": "owner", "externalId": "1" });
    assert_eq!(app.route("irc:owner", "first", repeated).await["outcome"], "DUPLICATE");
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["second", "third"]);
    assert_eq!(delivery_texts(&app.claim_single_turn("moss").await), ["question"]);
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["unsent"]);
    let dead_id = app.query_column("turns(filter: { status: DEAD })", "id").await.remove(0);
    app.execute_with_id(dead_id, "mutation { retryTurns(ids: [$id]) { id } }").await;
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["fails"]);
}

#[tokio::test]
async fn format_1_database_keeps_its_rows_and_its_work() {
    let db = create_format_1_database().await;
    let row_counts = count_rows(&db).await;
    assert_eq!(row_counts, [5, 4, 6, 6, 3, 2, 1]);
    let app = start_server(&db).await;
    assert_eq!(count_rows(&db).await, row_counts);
    assert_work_continues(&app).await;
}

#[tokio::test]
async fn message_that_was_erased_in_format_1_is_a_duplicate() {
    let db = create_format_1_database().await;
    let erase =
        "UPDATE messages SET text = NULL, sender = NULL, fingerprint = NULL WHERE text = 'first'";
    db.sql(erase).await;
    let (app, repeated) =
        (start_server(&db).await, json!({ "sender": "owner", "externalId": "1" }));
    assert_eq!(app.route("irc:owner", "first", repeated.clone()).await["outcome"], "DUPLICATE");
    assert_ne!(app.route("irc:listed", "first", repeated).await["outcome"], "DUPLICATE");
}

#[tokio::test]
async fn format_1_backup_restores_into_the_current_schema() {
    let (source, target) =
        (fill_with_format_1(TestDatabase::sqlite()).await, TestDatabase::new().await);
    let backup =
        std::path::Path::new(source.url.strip_prefix("sqlite://").unwrap()).parent().unwrap();
    let data_directory = tempfile::tempdir().unwrap();
    let mut restore =
        patchbay_command(&["restore", backup.to_str().unwrap(), "--database-url", &target.url]);
    let output = restore.env("PATCHBAY_DATA_DIR", data_directory.path()).output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_eq!(count_rows(&target).await, count_rows(&source).await);
    assert_work_continues(&start_server(&Arc::new(target)).await).await;
}

#[tokio::test]
async fn migrated_schema_equals_the_schema_of_the_printed_script() {
    let (migrated, fresh) = (create_format_1_database().await, TestDatabase::new().await);
    assert!(run_migrate(&migrated, &["up"]).await.0);
    fresh.sql(&run_migrate(&fresh, &["sql"]).await.1).await;
    assert_eq!(describe_schema(&migrated).await, describe_schema(&fresh).await);
}

#[tokio::test]
async fn stored_sessions_with_an_approved_sender_lose_shared_memory() {
    let db = create_format_1_database().await;
    assert_eq!(db.count("sessions WHERE heard_stranger").await, 0);
    // The guest's chat has a wiring, so this rule has routed none of their messages.
    db.sql("INSERT INTO routing_rules (agent_group_id, sender) SELECT id, 'irc:guest' FROM agent_groups").await;
    let app = start_server(&db).await;
    let sessions = "{ sessions { nodes { heardStranger messagingGroup { jid } } } }";
    let expected = json!([
        { "heardStranger": false, "messagingGroup": { "jid": "irc:listed" } },
        // The guest's session asked another agent, in this session.
        { "heardStranger": true, "messagingGroup": null },
        { "heardStranger": true, "messagingGroup": { "jid": "irc:guest" } },
        { "heardStranger": false, "messagingGroup": { "jid": "irc:owner" } },
    ]);
    assert_eq!(app.execute(sessions).await["nodes"], expected);
    assert_eq!(db.count("schedules WHERE has_untrusted_sender").await, 1);
}

#[tokio::test]
async fn trigger_rules_that_were_invalid_are_kept_and_stay_disabled() {
    let app = start_server(&create_format_1_database().await).await;
    for (chat, text) in
        [("text", "{engage: always"), ("repeat", r#"{"engage":"never","engage":"always"}"#)]
    {
        let sender = json!({ "sender": "owner" });
        let verdicts = app.route_and_get_verdicts(&format!("irc:{chat}"), "x", sender).await;
        assert_eq!(verdicts, "wren DISABLED");
        let stored = app
            .db
            .sql(&format!(
                "SELECT CAST(trigger_rules AS TEXT) FROM messaging_group_agents w \
             JOIN messaging_groups m ON m.id = w.messaging_group_id WHERE platform_id = '{chat}'"
            ))
            .await;
        assert_eq!(stored, [json!(text).to_string()]);
    }
}

#[tokio::test]
async fn user_defined_columns_indexes_and_views_survive() {
    let db = create_format_1_database().await;
    db.sql(
        "ALTER TABLE messaging_group_agents ADD COLUMN team TEXT DEFAULT 'blue';
         ALTER TABLE sessions ADD COLUMN note TEXT DEFAULT 'kept';
         CREATE INDEX own_by_sender ON messages (sender);
         CREATE VIEW own_wakes AS SELECT d.seq, s.note, s.heard_stranger
           FROM deliveries d JOIN sessions s ON s.id = d.session_id",
    )
    .await;
    let app = start_server(&db).await;
    assert_eq!(db.count("messaging_group_agents WHERE team = 'blue'").await, 5);
    assert_eq!(db.count("own_wakes WHERE note = 'kept'").await, 6);
    assert!(describe_schema(&db).await.contains("own_by_sender"));
    assert_work_continues(&app).await;
}

#[tokio::test]
async fn user_defined_object_that_cannot_survive_stops_the_migration_and_is_named() {
    for statement in [
        "CREATE INDEX own_object ON deliveries (era, wake)",
        "CREATE INDEX own_object ON sessions (last_era)",
        "CREATE VIEW own_object AS SELECT era FROM deliveries",
        "CREATE VIEW own_object AS SELECT first_era FROM turns",
    ] {
        let db = create_format_1_database().await;
        db.sql(statement).await;
        let schema = describe_schema(&db).await;
        let (succeeded, output) = run_migrate(&db, &["up"]).await;
        assert!(!succeeded && output.contains("own_object"), "{statement}: {output}");
        assert_eq!(describe_schema(&db).await, schema, "{statement}");
    }
}

#[tokio::test]
async fn format_1_node_cannot_begin_a_write_on_a_migrated_database() {
    let begin = "SELECT CAST(moved_to IS NOT NULL AS TEXT) FROM topology_revision, id_counter";
    let db = create_format_1_database().await;
    assert!(db.try_sql(begin).await.is_ok());
    assert!(run_migrate(&db, &["up"]).await.0);
    assert!(db.try_sql(begin).await.is_err());
}

#[tokio::test]
async fn migration_that_is_killed_changes_nothing_and_can_be_repeated() {
    let db = create_format_1_database().await;
    db.sql(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 30000)
         INSERT INTO deliveries SELECT era, session_id, 1000 + n, message_id, FALSE, origin
         FROM numbers, (SELECT * FROM deliveries ORDER BY message_id LIMIT 1) d",
    )
    .await;
    let (schema, row_counts) = (describe_schema(&db).await, count_rows(&db).await);
    let mut command = patchbay_command(&["migrate", "up", "--database-url", &db.url]);
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    while !progress.next_line().await.unwrap().unwrap().contains("step 2 of") {}
    child.kill().await.unwrap();

    assert_eq!(describe_schema(&db).await, schema);
    assert!(run_migrate(&db, &["up"]).await.0);
    assert_eq!(count_rows(&db).await, row_counts);
}

#[tokio::test]
async fn migrating_down_to_format_1_and_up_again_keeps_the_work() {
    let db = create_format_1_database().await;
    assert!(run_migrate(&db, &["up"]).await.0);
    for _ in migration::names().skip(1) {
        let (succeeded, output) = run_migrate(&db, &["down", "--yes"]).await;
        assert!(succeeded, "{output}");
    }
    assert_eq!(db.count("deliveries WHERE era >= 0").await, 6);
    assert_work_continues(&start_server(&db).await).await;
}
