//! The outbox: order, leases, retries and what an operator can do.

use patchbay_core::routing::{MINUTE, SECOND};
use serde_json::json;

use crate::support::*;

async fn with_two_replies() -> TestApp {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "first" }, { "text": "second" }]))
        .await;
    app
}

async fn handed_out(app: &TestApp) -> Vec<String> {
    select_strings(&app.claim_outbound("irc").await, "/text")
}

#[tokio::test]
async fn a_reply_waits_for_the_one_before_it_in_its_thread_only() {
    let app = with_two_replies().await;
    app.route_and_complete(
        "wren",
        "irc:a",
        json!([{ "text": "aside", "chat": "irc:a", "threadId": "t" }]),
    )
    .await;
    let out = app.claim_outbound("irc").await;
    assert_eq!(select_strings(&out, "/text"), ["first", "aside"]);
    assert!(handed_out(&app).await.is_empty());
    app.ack(&out[1]).await;
    app.clock.advance(MINUTE + SECOND);
    assert_eq!(handed_out(&app).await, ["first"]);

    let stale = r#"mutation { failOutbound(id: $id, input: { error: "x", attempt: 1 }) { id } }"#;
    assert_eq!(app.get_error_code_with_id(out[0]["id"].clone(), stale).await, "LEASE_LOST");
    let wait = r#"mutation { failOutbound(id: $id, input: { error: "429", retryAfterSeconds: 600 }) { id } }"#;
    app.execute_with_id(out[0]["id"].clone(), wait).await;
    app.clock.advance(9 * MINUTE);
    assert!(handed_out(&app).await.is_empty());
    app.clock.advance(MINUTE + SECOND);
    assert_eq!(handed_out(&app).await, ["first"]);
    app.ack(&out[0]).await;
    app.ack(&out[0]).await;
    assert_eq!(handed_out(&app).await, ["second"]);
}

#[tokio::test]
async fn a_reply_that_nobody_acknowledges_fails_is_told_and_can_be_retried() {
    let app = with_two_replies().await;
    for _ in 0..patchbay_core::routing::turn::REPLY_ATTEMPTS {
        assert_eq!(handed_out(&app).await, ["first"]);
        app.clock.advance(2 * MINUTE);
    }
    let second = app.claim_outbound("irc").await.remove(0);
    assert_eq!(second["text"], "second");
    assert!(app.claim("wren").await.is_empty(), "a notice wakes nobody");
    app.route("irc:a", "well?", json!({})).await;
    let told = delivery_texts(&app.claim_single_turn("wren").await);
    assert!(
        told[0].starts_with("(Your reply to irc:a failed") && told[0].contains("first"),
        "{told:?}"
    );

    let failed = app.query_column("outboundMessages(filter: { status: FAILED })", "id").await;
    app.execute_with_id(failed, "mutation { retryOutbound(ids: $id) { id } }").await;
    assert!(handed_out(&app).await.is_empty());
    app.ack(&second).await;
    assert_eq!(handed_out(&app).await, ["first"]);
}

#[tokio::test]
async fn a_chat_that_changed_meanwhile_is_checked_again_and_can_be_overruled() {
    let app = with_two_replies().await;
    app.update_chat("irc:a", json!({ "listenOnly": true })).await;
    assert!(handed_out(&app).await.is_empty());
    let blocked = "outboundMessages(filter: { status: BLOCKED })";
    assert_eq!(app.query_column(blocked, "blockReason").await, ["LISTEN_ONLY"; 2]);
    let newest_first = app.query_column(blocked, "id").await;
    let release = "mutation { releaseOutbound(ids: [$id]) { id } }";
    app.execute_with_id(&*newest_first[1], "mutation { discardOutbound(ids: [$id]) { id } }").await;
    assert_eq!(app.get_error_code_with_id(&*newest_first[1], release).await, "CONFLICT");
    let ack = "mutation { ackOutbound(id: $id) { id } }";
    assert_eq!(app.get_error_code_with_id(&*newest_first[0], ack).await, "CONFLICT");
    app.execute_with_id(&*newest_first[0], release).await;
    assert_eq!(handed_out(&app).await, ["second"]);
}

#[tokio::test]
async fn a_reply_with_two_blocks_goes_out_once_each_is_released() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "listenOnly": true })).await;
    let session = app.route_and_get_session_id("irc:a", json!({})).await;
    app.execute_with_id(session, "mutation { raiseTaint(sessionId: $id, level: INTERNAL) { id } }")
        .await;
    let replies =
        app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "x" }])).await;
    assert_eq!(reply_statuses(&replies), ["LISTEN_ONLY"]);
    // A pause is no third block.
    app.execute(r#"mutation { pauseChat(chat: "irc:a") { id } }"#).await;
    let release = "mutation { releaseOutbound(ids: [$id]) { status blockReason } }";
    for expected in ["WRITE_DOWN", "PENDING"] {
        assert!(handed_out(&app).await.is_empty());
        let released = app.execute_with_id(replies[0]["id"].clone(), release).await;
        assert_eq!(reply_statuses(&as_array(&released)), [expected]);
    }
    assert_eq!(handed_out(&app).await, ["x"]);
}

#[tokio::test]
async fn internal_notes_and_empty_replies_never_reach_the_outbox() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let replies = json!([{ "text": " <Internal>plan</internal> yes\n" }, { "text": "<internal>open" }, { "text": " " }]);
    assert_eq!(
        select_strings(&app.route_and_complete("wren", "irc:a", replies).await, "/text"),
        ["yes"]
    );
    assert_eq!(app.db.count("outbox").await, 1);
}

#[tokio::test]
async fn a_reply_leaves_by_the_account_and_thread_of_its_question() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_THREAD" })).await;
    app.route("irc:a", "x", json!({ "account": "spare", "threadRoot": "9" })).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "y" }])).await;
    let claim =
        r#"mutation { claimOutbound(channelType: "IRC", account: $id) { account threadId } }"#;
    assert_eq!(app.execute_with_id("default", claim).await, json!([]));
    assert_eq!(
        app.execute_with_id("spare", claim).await,
        json!([{ "account": "spare", "threadId": "9" }])
    );
}

#[tokio::test]
async fn deleting_an_agent_frees_the_queue_that_its_reply_headed() {
    let app = with_two_replies().await;
    app.execute(
        r#"mutation { sendOperatorReply(input: { chat: "irc:a", text: "third" }) { id } }"#,
    )
    .await;
    app.execute(r#"mutation { deleteAgentGroup(slug: "wren", cascade: true) }"#).await;
    assert_eq!(handed_out(&app).await, ["third"]);
    assert_eq!(app.db.count("messages").await, 0);
}
