//! The loop guard and the wake limits.

use patchbay_core::routing::MINUTE;
use serde_json::json;

use crate::support::*;

async fn with_bots() -> TestApp {
    let rules = json!({ "triggerRules": { "engage": "ALWAYS", "allowBots": true } });
    TestApp::with_wren_in(&["irc:a"], rules).await
}

/// How many of `count` messages wake the agent.
async fn wakes(app: &TestApp, count: usize, more: serde_json::Value) -> usize {
    let results = app
        .route_batch(vec![merge_json(json!({ "chat": "irc:a", "text": "x" }), more); count])
        .await;
    let verdicts = select_strings(&results, "/decisions/0/verdict");
    assert!(verdicts.iter().all(|verdict| ["WOKE", "THROTTLED"].contains(&verdict.as_str())));
    assert!(results.iter().all(|result| result["outcome"] == "DELIVERED"));
    verdicts.iter().filter(|verdict| *verdict == "WOKE").count()
}

#[tokio::test]
async fn bots_that_answer_us_are_stopped_until_a_person_writes_or_time_passes() {
    let (app, bot) = (with_bots().await, json!({ "isBot": true }));
    app.route_and_complete("wren", "irc:a", json!([{ "text": "ping" }])).await;
    assert_eq!(wakes(&app, 12, bot.clone()).await, 10);
    assert_eq!(wakes(&app, 1, json!({ "isBot": true, "threadId": "elsewhere" })).await, 1);
    assert_eq!(wakes(&app, 1, json!({ "sender": "kai" })).await, 1);
    assert_eq!(wakes(&app, 12, bot.clone()).await, 10);
    app.clock.advance(9 * MINUTE);
    assert_eq!(wakes(&app, 1, bot.clone()).await, 0);
    app.clock.advance(MINUTE);
    assert_eq!(wakes(&app, 30, bot).await, 30, "a feed that answers nothing is no loop");
}

#[tokio::test]
async fn the_loop_guard_is_adjustable() {
    let app = with_bots().await;
    app.execute("mutation { updateSettings(input: { loopGuardLimit: 2 }) { version } }").await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "ping" }])).await;
    assert_eq!(wakes(&app, 5, json!({ "isBot": true })).await, 2);
}

#[tokio::test]
async fn wake_limits_hold_for_a_minute_and_a_chat_may_set_its_own() {
    let app = with_bots().await;
    let limits = "mutation { updateSettings(input: { senderWakesPerMinute: 2, chatWakesPerMinute: 3 }) { version } }";
    app.execute(limits).await;
    assert_eq!(wakes(&app, 5, json!({ "sender": "a" })).await, 2);
    assert_eq!(wakes(&app, 5, json!({ "sender": "b" })).await, 1);
    app.clock.advance(MINUTE);
    app.update_chat("irc:a", json!({ "senderWakesPerMinute": 4, "chatWakesPerMinute": 9 })).await;
    assert_eq!(wakes(&app, 5, json!({ "sender": "a" })).await, 4);
}
