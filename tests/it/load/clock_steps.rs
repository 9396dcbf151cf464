//! A backward step of the clock hides no work.

use patchbay_core::routing::{MINUTE, SECOND};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn ready_work_stays_ready_and_a_lease_keeps_its_remaining_time() {
    let app =
        TestApp::with_wren_in(&["irc:answered", "irc:leased", "irc:waiting"], json!({})).await;
    app.route_and_complete("wren", "irc:answered", json!([{ "text": "answer" }])).await;
    app.route("irc:leased", "leased", json!({})).await;
    app.claim_single_turn("wren").await;
    app.route("irc:waiting", "waiting", json!({})).await;

    app.clock.advance(-60 * MINUTE);
    assert_eq!(app.execute("{ queues { waitingTurns } }").await["waitingTurns"], 1);
    let app = app.restart().await;
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&turn), ["waiting"]);
    app.complete(&turn, json!([])).await;
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["answer"]);

    app.route("irc:waiting", "after a small step", json!({})).await;
    app.clock.advance(-SECOND / 2);
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["after a small step"]);
    app.clock.advance(30 * SECOND);
    assert!(app.claim("wren").await.is_empty());
    app.clock.advance(31 * SECOND);
    assert_eq!(delivery_texts(&app.claim("wren").await[0]), ["leased"]);
}
