//! Unknown senders who wait to be let in.

use serde_json::json;

use crate::support::*;

const APPROVE: &str = "mutation { approveSender(id: $id) { outcome } }";

async fn guarded() -> TestApp {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "senderPolicy": null, "triggerRules": { "pattern": "!" } }))
        .await;
    app
}

fn knock(sender: usize, number: usize) -> serde_json::Value {
    let (sender, said) = (sender.to_string(), format!("{number}!"));
    json!({ "chat": "irc:a", "sender": sender, "text": said, "externalId": said })
}

#[tokio::test]
async fn approving_delivers_twenty_in_order_once_and_admits_to_that_chat_only() {
    let app = guarded().await;
    let results = app.route_batch((0..22).map(|number| knock(1, number)).collect()).await;
    assert_eq!(select_strings(&results, "/outcome"), [&["HELD"; 20][..], &["DROPPED"; 2]].concat());
    assert_eq!(app.route("", "", knock(1, 0)).await["outcome"], "DUPLICATE");
    assert_eq!(app.get_total_count("sessions").await, 0);

    let approval = app.query_column("approvals", "id").await.remove(0);
    assert_eq!(
        select_strings(&as_array(&app.execute_with_id(&*approval, APPROVE).await), "/outcome"),
        ["DELIVERED"; 20]
    );
    assert_eq!(app.get_error_code_with_id(approval, APPROVE).await, "NOT_FOUND");
    let retried = app.route("", "", knock(1, 0)).await;
    assert_eq!(
        (&retried["messageId"], format_verdicts(&retried)),
        (&results[0]["messageId"], vec!["wren WOKE".into()])
    );
    let expected: Vec<_> = (0..20).map(|number| format!("{number}!")).collect();
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), expected);
    for (chat, outcome) in [("irc:a", "DELIVERED"), ("irc:b", "HELD")] {
        assert_eq!(app.route(chat, "!", json!({ "sender": "1" })).await["outcome"], outcome);
    }
}

#[tokio::test]
async fn only_what_would_have_woken_an_agent_is_held_and_for_a_hundred_senders() {
    let app = guarded().await;
    for more in [json!({ "text": "chatter" }), json!({ "sender": null }), json!({ "isBot": true })]
    {
        assert_eq!(app.route("irc:a", "!", more).await["reason"], "NOT_TAKEN");
    }
    app.route_batch((0..103).map(|sender| knock(sender, 0)).collect()).await;
    assert_eq!(app.get_total_count("approvals").await, 100);
    assert_eq!(app.db.count("messages WHERE text IS NOT NULL").await, 100);
    assert_eq!(app.route("", "", knock(0, 1)).await["outcome"], "HELD");
}

#[tokio::test]
async fn denying_deletes_the_text_and_blocks_the_sender_there() {
    let app = guarded().await;
    app.route("irc:a", "!", json!({ "externalId": "1" })).await;
    let approval = app.query_column("approvals", "id").await.remove(0);
    app.execute_with_id(approval, "mutation { denySender(id: $id) }").await;
    assert_eq!(app.route("irc:a", "!", json!({ "externalId": "1" })).await["reason"], "BLOCKED");
    assert_eq!(app.db.count("messages WHERE text IS NOT NULL").await, 0);
    assert_eq!(app.route("irc:b", "!", json!({})).await["outcome"], "HELD");
}

#[tokio::test]
async fn held_messages_are_routed_with_the_wirings_at_the_time_of_approval() {
    let app = guarded().await;
    app.route_batch(vec![knock(1, 1), knock(1, 2)]).await;
    app.create_wiring("moss", "irc:a", json!({ "triggerRules": { "pattern": "2" } })).await;
    let approval = app.query_column("approvals", "id").await.remove(0);
    let results = as_array(&app.execute_with_id(approval, APPROVE).await);
    assert_eq!(select_strings(&results, "/outcome"), ["HELD", "DELIVERED"]);
    assert_eq!(delivery_texts(&app.claim_single_turn("moss").await), ["2!"]);
}
