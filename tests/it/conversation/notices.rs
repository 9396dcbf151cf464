use patchbay_core::routing::{MINUTE, SECOND};
use patchbay_service::Access;

use super::*;

const KILL_TURN: &str = "mutation { failTurn(id: $id, retry: false) { id } }";

async fn route_and_kill_turn(app: &TestApp, chat: &str) {
    app.route(chat, "question", json!({})).await;
    app.execute_with_id(app.claim_single_turn("wren").await["id"].clone(), KILL_TURN).await;
}

/// Scans as a node does that has just started.
async fn scan_for_delays(app: &TestApp) {
    let service = app.server.authenticator.create_internal_service("test", Access::Admin);
    service.send_delay_notices(Default::default()).await.unwrap();
}

async fn list_notice_kinds(app: &TestApp) -> Vec<String> {
    app.query_column("outboundMessages", "noticeKind").await.into_iter().rev().collect()
}

#[tokio::test]
async fn failing_turn_is_retried_for_minutes_then_reported_and_stands_once_in_history() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "question", json!({ "threadId": "t" })).await;
    let mut statuses = Vec::new();
    for back_off_seconds in [1, 2, 4, 8, 16, 32, 64, 128, 256, 0] {
        let turn = app.claim_single_turn("wren").await;
        statuses
            .push(as_string(&app.execute_with_id(turn["id"].clone(), FAIL_TURN).await["status"]));
        app.clock.advance(back_off_seconds * SECOND);
    }
    assert_eq!(statuses, [vec!["FAILED"; 9], vec!["DEAD"]].concat());
    assert_eq!(list_notice_kinds(&app).await, ["DELAYED", "TURN_FAILED"]);
    for notice in drain_outbox(&app).await {
        assert_eq!(notice["threadId"], "t");
        assert!(!as_string(&notice["text"]).contains("secret"));
    }

    let dead_id = app.query_column("turns", "id").await.remove(0);
    app.execute_with_id(dead_id, "mutation { retryTurns(ids: [$id]) { id } }").await;
    let query = "query { turn(id: $id) { historyPrompt prompt } }";
    for expected_history_count in [0, 1] {
        let turn = app.claim_single_turn("wren").await;
        let history =
            as_string(&app.execute_with_id(turn["id"].clone(), query).await["historyPrompt"]);
        assert_eq!(history.matches("<content>").count(), expected_history_count, "{history}");
        app.complete(&turn, json!([])).await;
        app.route("irc:a", "next", json!({})).await;
    }
}

#[tokio::test]
async fn turn_whose_lease_expires_five_times_is_reported() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "question", json!({})).await;
    for _ in 0..5 {
        app.claim_single_turn("wren").await;
        app.clock.advance(61 * SECOND);
    }
    assert!(app.claim("wren").await.is_empty());
    assert_eq!(list_notice_kinds(&app).await, ["TURN_FAILED"]);
}

#[tokio::test]
async fn dead_turn_of_a_consulted_agent_is_reported_to_the_asking_chat() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.execute(r#"mutation { linkAgents(from: "wren", to: "moss") { id } }"#).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "help", "agent": "moss" }])).await;
    app.execute_with_id(app.claim_single_turn("moss").await["id"].clone(), KILL_TURN).await;
    assert_eq!(select_strings(&drain_outbox(&app).await, "/chat"), ["irc:a"]);
}

#[tokio::test]
async fn unclaimed_message_is_reported_once_across_nodes() {
    let app = TestApp::with_wren_in(&["irc:running", "irc:waiting"], json!({})).await;
    let other_node = app.start_second_node().await;
    app.route("irc:running", "question", json!({})).await;
    app.execute(r#"mutation { claimTurns(agent: "wren", leaseSeconds: 3600) { id } }"#).await;
    app.route("irc:waiting", "question", json!({})).await;
    scan_for_delays(&app).await;
    assert!(drain_outbox(&app).await.is_empty());
    for node in [&app, &other_node, &app] {
        app.clock.advance(10 * MINUTE);
        scan_for_delays(node).await;
    }
    assert_eq!(list_notice_kinds(&app).await, ["DELAYED"]);
    assert_eq!(select_strings(&drain_outbox(&app).await, "/chat"), ["irc:waiting"]);
}

#[tokio::test]
async fn notice_is_rate_limited_reworded_disabled_and_absent_in_a_listen_only_chat() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:quiet"], json!({})).await;
    app.update_chat("irc:quiet", json!({ "listenOnly": true })).await;
    app.cli("settings --notice turn-failed=Kaputt.").await;
    for chat in ["irc:a", "irc:a", "irc:quiet"] {
        route_and_kill_turn(&app, chat).await;
    }
    assert_eq!(drain_texts(&app).await, ["Kaputt."]);
    assert_eq!(app.db.count("outbox").await, 1);

    let rejected = app.try_cli("settings --notice turn-failed={error}").await;
    assert_contains_all(&rejected.stderr, &["no placeholder {error}"]);
    let file = app.cli("export").await.replace("Kaputt.", "''");
    std::fs::write(app.data_dir.path().join("topology.yaml"), file).unwrap();
    app.cli("apply topology.yaml --yes").await;
    assert_contains_all(&app.cli("settings").await, &["turn-failed: (disabled)"]);
    app.clock.advance(MINUTE);
    route_and_kill_turn(&app, "irc:a").await;
    assert!(drain_outbox(&app).await.is_empty());

    app.cli("settings --reset-notice turn-failed").await;
    route_and_kill_turn(&app, "irc:a").await;
    assert_contains_all(&drain_texts(&app).await[0], &["Sorry"]);

    app.db
        .sql(r#"UPDATE settings SET notices = '{"stopped": 1, "x": "", "status-idle": "Idle."}'"#)
        .await;
    app.route("irc:a", "/status", json!({})).await;
    assert_eq!(drain_texts(&app).await, ["Idle."]);
}

#[tokio::test]
async fn reply_of_exactly_no_reply_is_no_message() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let texts = ["NO_REPLY", "<think>hm</think> NO_REPLY\n", "Say NO_REPLY"];
    let replies = texts.map(|text| json!({ "text": text }));
    app.route_and_complete("wren", "irc:a", json!(replies)).await;
    assert_eq!(drain_texts(&app).await, ["Say NO_REPLY"]);
}

#[tokio::test]
async fn later_message_from_another_chat_of_an_unclaimed_session_is_reported() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    for chat in ["irc:a", "irc:b"] {
        app.route(chat, "question", json!({})).await;
        app.clock.advance(2 * MINUTE);
        scan_for_delays(&app).await;
        assert_eq!(select_strings(&drain_outbox(&app).await, "/chat"), [chat]);
        app.clock.advance(60 * MINUTE);
    }
}
