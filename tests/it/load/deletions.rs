//! A deletion of a long history takes many transactions, and is never visible half done.

use serde_json::json;

use super::route_copies;
use crate::support::*;

const INTERRUPTION: &str = "UPDATE id_counter SET last_id = NULL WHERE NOT EXISTS (SELECT 1 FROM deliveries WHERE seq = 1500)";

/// Starts with 2,200 waiting messages and a pending reply in `irc:a`, and one message in `irc:b`.
async fn interrupt_deletion(mutation: &str) -> TestApp {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_agent("wren", json!({ "isMain": true })).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "unsent" }])).await;
    route_copies(&app, json!({ "chat": "irc:a", "text": "deleted" }), 2200).await;
    app.create_chat("irc:b", json!({})).await;
    app.create_wiring("moss", "irc:b", json!({})).await;
    app.route("irc:b", "kept", json!({})).await;
    app.db.add_trigger("interrupt", "DELETE ON deliveries", INTERRUPTION).await;
    app.execute(mutation).await;
    assert_eq!(app.db.count("deliveries").await, 2202 - 1000);
    app
}

async fn assert_only_the_other_chat_is_visible(app: &TestApp) {
    assert_eq!(app.query_column("messages", "text").await, ["kept"]);
    for (list, expected) in
        [("messages", 1), ("sessions", 1), ("turns", 0), ("outboundMessages", 0)]
    {
        assert_eq!(app.get_total_count(list).await, expected, "{list}");
    }
    assert_eq!(app.execute("{ queues { waitingTurns } }").await["waitingTurns"], 1);
}

async fn assert_deletion_is_finished_once(app: &TestApp, table: &str) {
    assert!(app.claim("wren").await.is_empty());
    assert!(app.claim_outbound("irc").await.is_empty());
    let turns = as_array(&app.execute("mutation { claimTurns(limit: 9) { prompt } }").await);
    assert_eq!(turns.len(), 1);
    assert_contains_all(&as_string(&turns[0]["prompt"]), &["kept"]);

    app.db.drop_trigger("interrupt", "deliveries").await;
    let revisions = app.db.sql("SELECT CAST(revision AS TEXT) FROM topology_revision").await;
    app.run_maintenance().await;
    for (rows, expected) in
        [("deliveries", 1), ("messages", 1), ("outbox", 0), ("pending_deletions", 0), (table, 2)]
    {
        assert_eq!(app.db.count(rows).await, expected, "{rows}");
    }
    let entries =
        format!("audit_log WHERE table_name = '{table}' AND new_row IS NULL AND actor = 'admin'");
    assert_eq!(app.db.count(&entries).await, 1);
    assert_eq!(
        app.db
            .count("audit_log WHERE old_row LIKE '%deleted-%' OR new_row LIKE '%deleted-%'")
            .await,
        0
    );
    assert_eq!(app.db.sql("SELECT CAST(revision AS TEXT) FROM topology_revision").await, revisions);
}

#[tokio::test]
async fn interrupted_deletion_of_an_agent_is_invisible_and_is_finished_after_a_restart() {
    let app =
        interrupt_deletion(r#"mutation { deleteAgentGroup(slug: "wren", cascade: true) }"#).await;
    assert_only_the_other_chat_is_visible(&app).await;
    let app = app.restart().await;
    assert_only_the_other_chat_is_visible(&app).await;
    assert_eq!(app.query_column("agentGroups", "slug").await, ["moss"]);
    app.create_agent("wren", json!({ "isMain": true })).await;
    assert_deletion_is_finished_once(&app, "agent_groups").await;
}

#[tokio::test]
async fn interrupted_deletion_of_a_chat_is_invisible_on_another_node() {
    let app =
        interrupt_deletion(r#"mutation { deleteMessagingGroup(chat: "irc:a", cascade: true) }"#)
            .await;
    let second_node = app.start_second_node().await;
    assert_only_the_other_chat_is_visible(&second_node).await;
    assert_eq!(second_node.query_column("messagingGroups", "jid").await, ["irc:b"]);
    second_node.create_chat("irc:a", json!({})).await;
    assert_deletion_is_finished_once(&second_node, "messaging_groups").await;
}
