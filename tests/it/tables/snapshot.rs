//! The topology in memory follows restores, and changes that bypass the triggers.

use std::sync::Arc;

use patchbay_service::Access;
use serde_json::json;

use super::{run_shell, start_server};
use crate::support::*;

async fn verify_snapshot(app: &TestApp) {
    app.server
        .authenticator
        .create_internal_service("test", Access::Admin)
        .verify_snapshot()
        .await
        .unwrap();
}

async fn read_revision(app: &TestApp) -> i64 {
    app.db.sql("SELECT CAST(revision AS TEXT) FROM topology_revision").await[0].parse().unwrap()
}

async fn run_without_triggers(db: &TestDatabase, statement: &str) {
    if db.is_postgres() {
        db.sql(&format!("SET session_replication_role = replica; {statement}")).await;
        return;
    }
    let list = |expression| {
        format!("SELECT {expression} || ';' FROM sqlite_schema WHERE type = 'trigger'")
    };
    let drop = db.sql(&list("'DROP TRIGGER ' || name")).await.concat();
    let create = db.sql(&list("sql")).await.concat();
    db.sql(&format!("BEGIN IMMEDIATE; {drop} {statement}; {create} COMMIT")).await;
}

#[tokio::test]
#[ignore = "needs sqlite3"]
async fn restore_followed_by_edits_governs_the_next_request() {
    // The edits stop before, at and after the revision that the node last saw.
    for edit_count in 1..=3 {
        let app = start_server(&Arc::new(TestDatabase::sqlite())).await;
        app.create_agent("wren", json!({})).await;
        app.create_chat("irc:a", json!({})).await;
        let wiring = app.create_wiring("wren", "irc:a", json!({})).await;
        let backup = app.data_dir.path().join("backup.db");
        run_shell(&app.db, &format!(".backup {}", backup.display())).await;
        let token = app.create_token("VIEWER", json!({})).await;
        app.update_wiring(&wiring, json!({ "enabled": false })).await;
        let seen_revision = read_revision(&app).await;

        let edits = "UPDATE agent_groups SET name = 'Wren';".repeat(edit_count);
        run_shell(&app.db, &format!(".restore {}\n{edits}", backup.display())).await;
        assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren WOKE");
        assert_eq!(token.get_error_code("{ viewer { role } }").await, "UNAUTHENTICATED");
        verify_snapshot(&app).await;
        assert!(read_revision(&app).await > seen_revision);
    }
}

#[tokio::test]
async fn change_without_triggers_reaches_every_node_at_the_next_verification() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let other = app.start_second_node().await;
    let insert = "INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id)
        SELECT a.id, m.id FROM agent_groups a, messaging_groups m WHERE slug = 'moss'";
    let replace = format!("DELETE FROM messaging_group_agents; {insert}");
    for (statement, expected) in [
        ("UPDATE messaging_group_agents SET enabled = FALSE", "wren DISABLED"),
        (&replace, "moss NOT_TRIGGERED"),
        ("DELETE FROM messaging_group_agents", ""),
    ] {
        verify_snapshot(&app).await;
        run_without_triggers(&app.db, statement).await;
        verify_snapshot(&app).await;
        for node in [&app, &other] {
            assert_eq!(node.route_and_get_verdicts("irc:a", "x", json!({})).await, expected);
        }
    }
}

#[tokio::test]
async fn verification_of_an_equal_snapshot_keeps_the_revision() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.create_rule("moss", json!({ "triggerRules": { "names": ["é"], "allowBots": true } })).await;
    app.grant_role("irc:u1", "OWNER", None).await;
    app.db.sql(r#"UPDATE messaging_group_agents SET trigger_rules = '{"pattern":  "x", "engage": "pattern"}'"#).await;
    let revision = read_revision(&app).await;
    verify_snapshot(&app).await;
    verify_snapshot(&app).await;
    assert_eq!(read_revision(&app).await, revision);
}
