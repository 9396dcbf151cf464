//! Chats that outsiders caused to be registered do not stay for ever.

use patchbay_core::routing::DAY;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn registered_chat_expires_with_its_audit_entries_unless_it_was_edited_or_has_history() {
    let app = TestApp::new().await;
    app.create_chat("irc:created", json!({})).await;
    app.create_rule("wren", json!({ "channelType": "mail" })).await;
    let unrouted = (0..250).map(|index| format!("irc:{index}"));
    let chats =
        unrouted.chain(["irc:edited", "irc:wired", "irc:recent", "mail:served"].map(Into::into));
    app.route_batch(
        chats.map(|chat| json!({ "chat": chat, "text": "hello", "isGroup": false })).collect(),
    )
    .await;
    app.update_chat("irc:edited", json!({ "name": "Kept" })).await;
    app.create_wiring("wren", "irc:wired", json!({})).await;
    app.run_maintenance().await;
    assert_eq!(app.get_total_count("messagingGroups").await, 255);

    app.clock.advance(8 * DAY);
    app.route("irc:recent", "again", json!({ "isGroup": false })).await;
    let second_node = app.start_second_node().await;
    app.run_maintenance().await;
    for node in [&app, &second_node] {
        let mut jids = node.query_column("messagingGroups", "jid").await;
        jids.sort();
        assert_eq!(jids, ["irc:created", "irc:edited", "irc:recent", "irc:wired", "mail:served"]);
    }
    // The newest entry stays until there is a newer one.
    app.create_agent("fern", json!({})).await;
    app.run_maintenance().await;
    assert_eq!(app.db.count("audit_log WHERE table_name = 'messaging_groups'").await, 5 + 1);
}
