//! Metrics, queues and the activity chart.

use patchbay_core::routing::MINUTE;
use reqwest::Method;
use serde_json::json;

use crate::support::{TestApp, as_array, select_values};

#[tokio::test]
async fn metrics_need_a_token_and_show_outcomes_queues_and_commits() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    app.route("tg:1", "hello", json!({})).await;
    let page =
        app.client.request(Method::GET, "/metrics").send().await.unwrap().text().await.unwrap();
    for line in [
        "patchbay_messages_total{outcome=\"delivered\"} ",
        "patchbay_verdicts_total{verdict=\"woke\"} ",
        "patchbay_turns_waiting 1\n",
        "patchbay_turns_longest_wait_seconds ",
        "patchbay_commit_seconds_bucket{le=\"0.001\"} ",
    ] {
        assert!(page.contains(line), "{line} is not in\n{page}");
    }
    let agent = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    assert_eq!(agent.client.request(Method::GET, "/metrics").send().await.unwrap().status(), 403);
}

#[tokio::test]
async fn activity_counts_each_message_once_in_its_minute() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "channelType": "tg" })).await;
    app.clock.advance(MINUTE - app.clock.now().0 % MINUTE);
    app.route("tg:1", "one", json!({})).await;
    app.route("slack:C1", "nobody's", json!({})).await;
    app.run_maintenance().await;
    app.clock.advance(2 * MINUTE);
    app.route("tg:1", "two", json!({})).await;
    app.run_maintenance().await;
    app.route("tg:2", "three", json!({})).await;

    let samples = as_array(
        &app.gql("{ activity(minutes: 3) { delivered dropped waitingTurns } }", json!({})).await,
    );
    assert_eq!(select_values(&samples, "/delivered"), [1, 0, 2]);
    assert_eq!(select_values(&samples, "/dropped"), [1, 0, 0]);
    assert_eq!(select_values(&samples, "/waitingTurns"), [1, 0, 2]);
    let queues = app.gql("{ queues { longestTurnWaitSeconds } }", json!({})).await;
    assert!(queues["longestTurnWaitSeconds"].as_f64().unwrap() >= 120.0);
}
