//! Requests that share one commit do not share each other's fate.

use futures_util::FutureExt;
use futures_util::future::{join, join_all};
use patchbay_core::error::Error;
use patchbay_core::routing::message::MessageInput;
use patchbay_service::Access;
use serde_json::json;

use crate::support::*;

fn message(text: &str) -> MessageInput {
    MessageInput { chat: "irc:a".into(), text: text.into(), ..Default::default() }
}

#[tokio::test]
async fn a_failing_or_abandoned_request_harms_no_other() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let trap = if app.db.is_postgres() {
        "ALTER TABLE messages ADD CONSTRAINT trap CHECK (text <> 'bad')"
    } else {
        "CREATE TRIGGER trap BEFORE INSERT ON messages WHEN NEW.text = 'bad' BEGIN SELECT RAISE(ABORT, 'trap'); END"
    };
    app.db.sql(trap).await;
    let service = app.server.authenticator.create_internal_service("test", Access::Admin);
    // What is sent while the writer waits shares a commit.
    let release = app.db.hold_writes().await;
    assert!(service.route(message("abandoned")).now_or_never().is_none());
    assert!(service.claim_turns(None, Default::default()).now_or_never().is_none());
    let routing = join_all(["one", "bad", "two"].map(|text| service.route(message(text))));
    let (results, ()) = join(routing, release).await;
    let errors: Vec<_> =
        results.iter().map(|result| result.as_ref().err().map(Error::code)).collect();
    assert_eq!(errors, [None, Some("INTERNAL"), None]);

    let turn = wait_until("the claim is undone", async || app.claim("wren").await.pop()).await;
    assert_eq!(turn["attempt"], 1);
    assert_eq!(delivery_texts(&turn), ["abandoned", "one", "two"]);
    assert_eq!(select_values(&as_array(&turn["deliveries"]), "/seq"), [1, 2, 3]);
    let bad = r#"mutation { routeMessage(input: { chat: "irc:a", text: "bad" }) { outcome } }"#;
    let error = app.try_gql(bad, json!({})).await.unwrap_err();
    assert_eq!(error.to_string(), "internal error; the server's log has the cause");
}

#[tokio::test]
async fn a_full_queue_refuses_at_once_and_a_stop_finishes_what_was_accepted() {
    let app = TestApp::new().await;
    let service = app.server.authenticator.create_internal_service("test", Access::Admin);
    let (large, mut accepted) = ("x".repeat(256 << 10), 0);
    let refusal = loop {
        match service.route(message(&large)).now_or_never() {
            Some(answer) => break answer.unwrap_err(),
            None => accepted += 1,
        }
        assert!(accepted < 2000, "the queue has no bound");
    };
    assert_eq!(refusal.code(), "UNAVAILABLE");
    app.server.stop().await;
    assert_eq!(app.db.count("messages").await, accepted);
}

#[tokio::test]
async fn a_refused_completion_leaves_the_others_of_its_batch_complete() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.route_batch(["irc:a", "irc:b"].map(|chat| json!({ "chat": chat, "text": "x" })).into())
        .await;
    let turns = app.claim("wren").await;
    let inputs = json!([
        { "id": turns[0]["id"], "replies": [{ "text": "lost" }, { "text": "x", "inReplyTo": "0" }] },
        { "id": turns[1]["id"], "replies": [{ "text": "kept" }] },
        { "id": turns[1]["id"], "replies": [{ "text": "twice" }] },
        { "id": "0" },
    ]);
    let query = "mutation($i: [CompleteTurnInput!]!) { completeTurns(inputs: $i) { replies { text } error { code } } }";
    let kept = json!({ "replies": [{ "text": "kept" }], "error": null });
    let refused = |code| json!({ "replies": [], "error": { "code": code } });
    assert_eq!(
        app.gql(query, json!({ "i": inputs })).await,
        json!([refused("BAD_INPUT"), kept, kept, refused("NOT_FOUND")])
    );
    assert_eq!(app.query_column("outboundMessages", "text").await, ["kept"]);
    assert_eq!(app.get_total_count("turns(filter: { status: LEASED })").await, 1);
}
