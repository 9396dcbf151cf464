//! What an erasure leaves in the database: duplicates, names and the audit log.

use serde_json::{Value, json};

use crate::support::*;

const ERASE: &str = r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#;

fn build_direct_message(external_id: &str) -> Value {
    json!({ "externalId": external_id, "isGroup": false, "senderName": "Ines Holm", "chatName": "Ines Holm" })
}

async fn count_name(app: &TestApp) -> [usize; 4] {
    [
        app.db.count("messages WHERE sender_name LIKE '%Holm%'").await,
        app.db.count("messaging_groups WHERE name LIKE '%Holm%'").await,
        app.db.count("people WHERE name LIKE '%Holm%'").await,
        app.db.count("audit_log WHERE old_row LIKE '%Holm%' OR new_row LIKE '%Holm%'").await,
    ]
}

#[tokio::test]
async fn redelivery_of_an_erased_message_or_its_edit_is_a_duplicate() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:held"], json!({})).await;
    app.update_chat("irc:held", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    let edit = merge_json(build_direct_message("1"), json!({ "contextOnly": true }));
    let messages = [
        ("irc:a", "secret", build_direct_message("1")),
        ("irc:a", "edited secret", edit),
        ("irc:held", "secret", build_direct_message("2")),
    ];
    for (chat, text, fields) in messages.clone() {
        app.route(chat, text, fields).await;
    }
    app.execute(ERASE).await;
    for (chat, text, fields) in messages {
        assert_eq!(app.route(chat, text, fields).await["outcome"], "DUPLICATE", "{chat} {text}");
    }
    assert!(app.claim("wren").await.is_empty());
    assert_eq!((count_name(&app).await, app.get_total_count("approvals").await), ([0; 4], 0));
    let other_sender = json!({ "externalId": "1", "sender": "u2" });
    assert_eq!(app.route("irc:a", "unrelated", other_sender).await["outcome"], "DELIVERED");
}

#[tokio::test]
async fn no_guess_at_an_erased_text_can_be_checked() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let mut hashes = Vec::new();
    for text in ["1234", "5678"] {
        app.route("irc:a", text, json!({ "externalId": "1" })).await;
        app.execute(ERASE).await;
        assert_eq!(app.db.count("messages WHERE fingerprint IS NOT NULL").await, 0);
        hashes.extend(app.db.sql("SELECT CAST(sender_hash AS TEXT) FROM erased_messages").await);
        app.db.sql("DELETE FROM erased_messages").await;
    }
    assert_eq!(hashes[0], hashes[1]);
}

#[tokio::test]
async fn redelivery_is_a_duplicate_after_the_erased_messages_chat_is_deleted() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "secret", json!({ "externalId": "1" })).await;
    app.execute(ERASE).await;
    app.execute(r#"mutation { deleteMessagingGroup(chat: "irc:a", cascade: true) }"#).await;
    assert_eq!(app.db.count("messages").await, 0);
    assert_eq!(
        app.route("irc:a", "secret", json!({ "externalId": "1" })).await["outcome"],
        "DUPLICATE"
    );
    assert_eq!(
        app.route("irc:b", "other", json!({ "externalId": "1" })).await["outcome"],
        "DROPPED"
    );
}

#[tokio::test]
async fn erasure_clears_the_name_everywhere_and_keeps_other_names() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    app.create("Person", json!({ "name": "Ines Holm", "identities": ["irc:u1", "slack:U1"] }))
        .await;
    app.route("irc:u1", "x", build_direct_message("1")).await;
    app.execute(r#"mutation { deleteMessagingGroup(chat: "irc:u1", cascade: true) }"#).await;
    app.route("slack:D1", "x", merge_json(build_direct_message("2"), json!({ "sender": "U1" })))
        .await;
    app.route("irc:team", "x", json!({ "isGroup": true, "chatName": "Team" })).await;
    app.route("irc:u2", "x", json!({ "isGroup": false, "sender": "u2", "chatName": "Tomas" }))
        .await;
    assert_eq!(count_name(&app).await, [1, 1, 1, 4]);

    app.execute(ERASE).await;
    assert_eq!(count_name(&app).await, [0; 4]);
    assert_eq!(app.db.count("messaging_groups WHERE name IN ('Team', 'Tomas')").await, 2);
    let exported = app.execute("{ exportTopology }").await;
    assert_eq!(exported, app.start_second_node().await.execute("{ exportTopology }").await);
}

#[tokio::test]
async fn erasure_leaves_an_audit_entry_with_its_actor_and_counts() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "x", json!({})).await;
    app.execute(ERASE).await;
    let entries = r#"{ auditLog(filter: { table: "erasures" }) { nodes { actor after } } }"#;
    let expected =
        json!([{ "actor": "admin", "after": { "message_count": 1, "session_count": 1 } }]);
    assert_eq!(app.execute(entries).await["nodes"], expected);
}
