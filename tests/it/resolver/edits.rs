//! Edits reach the sessions that hold the original, and omitted context is counted.

use serde_json::{Value, json};

use crate::support::*;

fn build_edit(external_id: &str) -> Value {
    json!({ "externalId": external_id, "contextOnly": true })
}

#[tokio::test]
async fn edit_reaches_only_the_session_that_stored_the_original() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "sessionMode": "PER_THREAD" })).await;
    app.create_wiring("moss", "irc:a", json!({ "triggerRules": { "pattern": "moss" } })).await;
    let in_thread = || json!({ "threadId": "t" });
    app.route("irc:a", "for two", merge_json(in_thread(), json!({ "externalId": "1" }))).await;
    app.complete(&app.claim_single_turn("wren").await, json!([])).await;

    let result = app.route("irc:a", "for five", build_edit("1")).await;
    assert_eq!(select_values(&as_array(&result["decisions"]), "/stored"), [false, true]);
    assert!(app.claim("wren").await.is_empty());
    app.route("irc:a", "thanks", in_thread()).await;
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["(for five)", "thanks"]);
}

#[tokio::test]
async fn context_that_edits_no_stored_message_of_its_sender_follows_when_ignored() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    let session_id = app.route_and_get_session_id("irc:a", json!({ "externalId": "1" })).await;
    let other_sender = merge_json(build_edit("1"), json!({ "sender": "u2" }));
    for (chat, fields) in
        [("irc:a", build_edit("2")), ("irc:b", build_edit("1")), ("irc:a", other_sender)]
    {
        assert_eq!(app.route(chat, "edited", fields).await["outcome"], "DROPPED");
    }
    app.execute_with_id(session_id, "mutation { resetSession(id: $id) { id } }").await;
    assert_eq!(app.route("irc:a", "edited", build_edit("1")).await["outcome"], "DROPPED");
}

#[tokio::test]
async fn edit_of_a_held_message_is_held_and_released_with_it() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.route("irc:a", "for two", json!({ "externalId": "1" })).await;
    assert_eq!(app.route("irc:a", "for five", build_edit("1")).await["outcome"], "HELD");
    let approval_id = app.query_column("approvals", "id").await.remove(0);
    let results =
        app.execute_with_id(approval_id, "mutation { approveSender(id: $id) { outcome } }").await;
    assert_eq!(select_strings(&as_array(&results), "/outcome"), ["DELIVERED"; 2]);
}

#[tokio::test]
async fn prompt_counts_the_context_that_exceeds_the_limit_of_a_turn() {
    let rules = json!({ "pattern": "!", "whenIgnored": "ACCUMULATE" });
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "triggerRules": rules })).await;
    for (context_count, expected_start) in
        [(237, r#"<omitted_messages count="37"/>"#), (200, "<external_message")]
    {
        app.route_batch(vec![json!({ "chat": "irc:a", "text": "context" }); context_count]).await;
        app.route("irc:a", "!", json!({})).await;
        let turn = app.claim_single_turn("wren").await;
        let stored = app.execute_with_id(turn["id"].clone(), "{ turn(id: $id) { prompt } }").await;
        assert!(as_string(&stored["prompt"]).starts_with(expected_start), "{context_count}");
        app.complete(&turn, json!([])).await;
    }
}

#[tokio::test]
async fn later_edit_that_restores_an_earlier_text_is_stored_once() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let at_minute = |minute: u8| json!({ "sentAt": format!("2027-01-10T10:0{minute}:00Z") });
    app.route("irc:a", "at 3", merge_json(at_minute(0), json!({ "externalId": "1" }))).await;
    for (text, minute, file_ids, expected) in [
        // A link preview changes neither the text nor the time.
        ("at 3", 0, &[][..], "DUPLICATE"),
        ("at 4", 1, &[], "DELIVERED"),
        ("at 3", 2, &[], "DELIVERED"),
        ("at 3", 2, &[], "DUPLICATE"),
        ("at 4", 1, &[], "DUPLICATE"),
        ("at 3", 3, &[], "DUPLICATE"),
        ("at 3", 4, &["photo"], "DELIVERED"),
    ] {
        let attachments = Vec::from_iter(file_ids.iter().map(|id| json!({ "fileId": id })));
        let fields = merge_json(at_minute(minute), json!({ "attachments": attachments }));
        let result = app.route("irc:a", text, merge_json(build_edit("1"), fields)).await;
        assert_eq!(result["outcome"], expected, "{text} at minute {minute}");
    }
}
