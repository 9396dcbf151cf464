//! Follow-ups that join a running turn.

use super::*;

async fn steer(app: &TestApp, turn: &Value, after_seq: i32) -> Vec<String> {
    let query = format!(
        "mutation {{ steerTurn(id: $id, afterSeq: {after_seq}, taint: PUBLIC, heardStranger: false) {{ {TURN} }} }}"
    );
    let steered = app.execute_with_id(turn["id"].clone(), &query).await;
    if steered.is_null() { Vec::new() } else { delivery_texts(&steered) }
}

#[tokio::test]
async fn turn_takes_only_its_senders_follow_ups_while_the_trust_is_unchanged() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    for identity in ["irc:ines", "irc:bo"] {
        app.grant_role(identity, "MEMBER", None).await;
    }
    route_from(&app, "ines", "irc:a", "one").await;
    let turn = app.claim_single_turn("wren").await;
    for (sender, text) in [("ines", "two"), ("bo", "three"), ("ines", "four")] {
        route_from(&app, sender, "irc:a", text).await;
    }
    assert_eq!(steer(&app, &turn, 1).await, ["two"]);
    assert_eq!(steer(&app, &turn, 1).await, ["two"], "a repeated call");
    assert_eq!(steer(&app, &turn, 2).await, [""; 0]);
    app.complete(&turn, json!([])).await;

    let turn = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&turn), ["three", "four"]);
    for sender in ["ines", "stranger"] {
        route_from(&app, sender, "irc:a", "later").await;
    }
    assert_eq!(steer(&app, &turn, 4).await, [""; 0]);
}

#[tokio::test]
async fn steered_turn_is_retried_whole_and_its_cancellation_discards_earlier_replies() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.grant_role("irc:ines", "MEMBER", None).await;
    route_from(&app, "ines", "irc:a", "one").await;
    let turn = app.claim_single_turn("wren").await;
    let send = "mutation { sendReplies(turnId: $id, replies: [{text: \"early\"}]) { id } }";
    app.execute_with_id(turn["id"].clone(), send).await;
    route_from(&app, "ines", "irc:a", "two").await;
    steer(&app, &turn, 1).await;
    app.execute_with_id(turn["id"].clone(), FAIL_TURN).await;
    app.clock.advance(2000);

    let retry = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&retry), ["one", "two"]);
    app.execute_with_id(retry["id"].clone(), CANCEL_TURN).await;
    assert_eq!(drain_texts(&app).await, [""; 0]);
}
