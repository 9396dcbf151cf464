//! How a session ends.

use patchbay_core::routing::{DAY, MINUTE};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_session_lasts_until_its_agent_has_a_policy() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let first = app.route_and_get_session_id("irc:a", json!({})).await;
    app.clock.advance(400 * DAY);
    assert_eq!(app.route_and_get_session_id("irc:a", json!({})).await, first);

    app.update_agent("wren", json!({ "resetPolicy": { "idleMinutes": 30 } })).await;
    for (idle, same) in [(29, true), (29, true), (30, false)] {
        app.clock.advance(idle * MINUTE);
        assert_eq!(app.route_and_get_session_id("irc:a", json!({})).await == first, same);
    }
    assert_eq!(app.claim("wren").await.len(), 2);
}

#[tokio::test]
async fn the_daily_reset_goes_by_the_named_zone() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let policy = json!({ "dailyHour": 6, "timeZone": "Asia/Kolkata" });
    app.update_agent("wren", json!({ "resetPolicy": policy })).await;
    // Six in Kolkata is half past midnight in UTC.
    app.clock.advance(DAY - app.clock.now().0 % DAY);
    let first = app.route_and_get_session_id("irc:a", json!({})).await;
    app.clock.advance(29 * MINUTE);
    assert_eq!(app.route_and_get_session_id("irc:a", json!({})).await, first);
    app.clock.advance(2 * MINUTE);
    let second = app.route_and_get_session_id("irc:a", json!({})).await;
    assert_ne!(second, first);
    app.clock.advance(DAY - 3 * MINUTE);
    assert_eq!(app.route_and_get_session_id("irc:a", json!({})).await, second);
}

#[tokio::test]
async fn only_those_whose_session_it_is_may_reset_it() {
    let app = TestApp::with_wren_in(&["irc:group", "irc:dm"], json!({})).await;
    app.update_chat("irc:dm", json!({ "isGroup": false })).await;
    app.create_chat("irc:joint", json!({ "isGroup": false })).await;
    app.create_wiring("wren", "irc:joint", json!({ "sessionMode": "AGENT_SHARED" })).await;
    app.grant_role("irc:member", "MEMBER", None).await;
    app.grant_role("irc:admin", "ADMIN", Some("wren")).await;
    app.grant_role("irc:other", "OWNER", Some("moss")).await;
    for (chat, sender, resets) in [
        ("irc:group", "member", false),
        ("irc:group", "other", false),
        ("irc:group", "admin", true),
        ("irc:dm", "anyone", true),
        ("irc:dm", "", false),
        ("irc:joint", "anyone", false),
        ("irc:joint", "admin", true),
    ] {
        let before = app.route_and_get_session_id(chat, json!({})).await;
        app.route(chat, "/new", json!({ "sender": sender })).await;
        assert_eq!(
            app.route_and_get_session_id(chat, json!({})).await != before,
            resets,
            "{sender} in {chat}"
        );
    }
}

#[tokio::test]
async fn reset_in_a_batch_cancels_earlier_messages_and_its_redelivery_resets_nothing() {
    let app = TestApp::with_wren_in(&["irc:dm"], json!({})).await;
    let build_message = |text| json!({ "chat": "irc:dm", "isGroup": false, "sender": "u1", "text": text, "externalId": text });
    app.route_batch(vec![build_message("zero")]).await;
    app.route_batch(["one", "/reset", "two", "/reset", "three"].map(build_message).into()).await;
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["two", "three"]);
}

#[tokio::test]
async fn resetting_a_closed_session_leaves_its_successor_alone() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let reset = "mutation { resetSession(id: $id) { status lastSeq } }";
    let first = app.route_and_get_session_id("irc:a", json!({})).await;
    assert_eq!(
        app.execute_with_id(&*first, reset).await,
        json!({ "status": "CLOSED", "lastSeq": 1 })
    );
    let second = app.route_and_get_session_id("irc:a", json!({})).await;
    app.execute_with_id(&*first, reset).await;
    assert_eq!(app.route_and_get_session_id("irc:a", json!({})).await, second);
    assert_eq!(app.get_error_code_with_id("nothing", reset).await, "NOT_FOUND");
}
