//! The views, and the manual's scripts for a reporting role and a user's own migration.

use serde_json::json;

use crate::manual::{blocks, in_project};
use crate::support::*;

/// Returns the block of the manual that starts with `first_line`.
fn read_script(first_line: &str) -> String {
    let page = std::fs::read_to_string(in_project("docs/sql.md")).unwrap();
    blocks(&page).into_iter().find(|block| block.text.starts_with(first_line)).unwrap().text
}

async fn create_conversation(app: &TestApp) {
    app.create_chat("tg:1", json!({})).await;
    app.create_agent("wren", json!({})).await;
    app.create_wiring("wren", "tg:1", json!({})).await;
    let metadata = json!({ "order": "secret 7", "nul": "\0", "escape": "\\u0000" });
    app.route("tg:1", "secret question", json!({ "metadata": metadata })).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "secret reply" }])).await;
}

#[tokio::test]
async fn views_have_addresses_slugs_timestamps_and_json() {
    let app = TestApp::empty().await;
    create_conversation(&app).await;
    let is_recent = "> '2020-01-01 00:00:00'";
    for (query, expected) in [
        ("chat || agent || (trigger_rules ->> 'engage') FROM wiring_list", &["tg:1wrenalways"][..]),
        ("sender || (metadata ->> 'order') FROM message_log", &["tg:u1secret 7"]),
        ("metadata ->> 'escape' FROM message_log", &["\\u0000"]),
        (
            &format!("decisions -> 0 ->> 'verdict' FROM message_log WHERE received_at {is_recent}"),
            &["woke"],
        ),
        (
            "direction || ' ' || sender || ' ' || text FROM conversation_log ORDER BY seq, direction",
            &["in tg:u1 secret question", "out agent:wren secret reply"],
        ),
        (
            &format!("agent || chat || status FROM turn_log WHERE finished_at {is_recent}"),
            &["wrentg:1completed"],
        ),
    ] {
        assert_eq!(app.db.sql(&format!("SELECT {query}")).await, expected, "{query}");
    }
}

#[tokio::test]
async fn manual_migration_wires_an_agent_and_its_down_script_restores_the_configuration() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let original = app.execute("{ exportTopology }").await;
    for _ in 0..2 {
        app.db.sql(&read_script("-- 0001_order_desk.up.sql")).await;
        app.route_and_complete("orders", "shop:alerts", json!([{ "text": "noted" }])).await;
        app.db.sql(&read_script("-- 0001_order_desk.down.sql")).await;
        assert_eq!(app.execute("{ exportTopology }").await, original);
        assert_eq!((app.db.count("turns").await, app.db.count("outbox").await), (0, 0));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn postgres_reporting_role_reads_every_view_and_no_text() {
    let db = std::sync::Arc::new(TestDatabase::postgres().await);
    let app = TestApp::on(db, Default::default(), tempfile::tempdir().unwrap().into()).await;
    create_conversation(&app).await;
    // A role belongs to the whole server, so this one exists only in a transaction.
    let role = format!("reporting_{}", uuid::Uuid::new_v4().simple());
    let script = read_script("CREATE ROLE reporting").replace("reporting", &role);
    let readable_columns = "SELECT format('SELECT concat(%I) FROM %I', column_name, table_name)
        FROM information_schema.column_privileges WHERE grantee = current_user";
    let run_as_role = async |sql: &str| {
        app.db.try_sql(&format!("BEGIN; {script} SET ROLE {role}; {sql}; ROLLBACK")).await
    };
    let queries = run_as_role(readable_columns).await.unwrap().join("; ");
    let views = ["wiring_list", "message_log", "decision_log", "conversation_log", "turn_log"];
    assert_contains_all(&queries, &views);
    let values = run_as_role(&queries).await.unwrap().join(" ");
    assert!(values.contains("tg:u1") && !values.contains("secret"), "{values}");
    for column in ["text FROM message_log", "log FROM turn_log", "text FROM messages"] {
        let error = run_as_role(&format!("SELECT {column}")).await.unwrap_err();
        assert_contains_all(&error.to_string(), &["permission denied"]);
    }
}
