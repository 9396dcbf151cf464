//! A turn's request to use a tool, and who can answer it.

use patchbay_core::routing::{MINUTE, SECOND};

use super::*;

const REQUEST: &str = "mutation($turn: ID!, $key: String!, $title: String!) {
  requestToolApproval(turnId: $turn, key: $key, title: $title, timeoutSeconds: 30) { id }
}";
const APPROVE: &str = "mutation { resolveToolApproval(id: $id, isApproved: true) { status } }";

/// Returns the app, in which `ines` owns `wren` and `cy` owns `moss`, and a running turn of `wren`.
async fn start_turn() -> (TestApp, Value) {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.grant_role("irc:ines", "OWNER", Some("wren")).await;
    app.grant_role("irc:cy", "OWNER", Some("moss")).await;
    app.grant_role("irc:bo", "MEMBER", None).await;
    route_from(&app, "bo", "irc:a", "clean up").await;
    let turn = app.claim_single_turn("wren").await;
    (app, turn)
}

async fn request_tool(api: &Api, turn: &Value, title: &str) -> String {
    let variables = json!({ "turn": turn["id"], "key": title.len().to_string(), "title": title });
    as_string(&api.gql(REQUEST, variables).await["id"])
}

async fn get_status(api: &Api, id: &str) -> String {
    as_string(&api.execute_with_id(id, "{ toolApproval(id: $id) { status } }").await["status"])
}

#[tokio::test]
async fn only_an_admin_of_the_agent_answers_and_any_node_takes_the_answer() {
    let (app, turn) = start_turn().await;
    let agent = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    let id = request_tool(&agent, &turn, "rm ```\u{202e}build").await;
    assert_eq!(request_tool(&agent, &turn, "rm ```\u{202e}build").await, id);
    let [notice] = drain_texts(&app).await.try_into().unwrap();
    assert_contains_all(&notice, &["```\nrm ˋˋˋ\\u{202e}build\n```", &format!("/approve {id}")]);

    assert_eq!(agent.get_error_code_with_id(&*id, APPROVE).await, "FORBIDDEN");
    let command = format!("/approve {id}");
    route_from(&app, "bo", "irc:a", &command).await;
    app.route("irc:D9", &command, json!({ "sender": "cy", "isGroup": false })).await;
    app.route("irc:a", &command, json!({ "sender": "ines", "isBot": true })).await;
    assert_eq!(get_status(&app, &id).await, "PENDING");
    drain_outbox(&app).await;

    route_from(&app.start_second_node().await, "ines", "irc:a", "/approve").await;
    assert_eq!(get_status(&agent, &id).await, "APPROVED");
    assert_eq!(drain_texts(&app).await, [format!("Request {id} is approved.")]);
    assert_eq!(app.get_error_code_with_id(&*id, APPROVE).await, "CONFLICT");

    app.complete(&turn, json!([])).await;
    let next = app.execute("mutation { claimTurns { historyPrompt } }").await;
    assert!(!next.to_string().contains("asks to use"), "{next}");
}

#[tokio::test]
async fn request_expires_with_its_timeout_or_its_turn() {
    let (app, turn) = start_turn().await;
    let timed_out = request_tool(&app, &turn, "a").await;
    app.clock.advance(31 * SECOND);
    let interrupted = request_tool(&app, &turn, "bb").await;
    let pending = app.query_column("toolApprovals(filter: {status: PENDING})", "id").await;
    assert_eq!(pending, std::slice::from_ref(&interrupted));
    app.execute_with_id(turn["id"].clone(), FAIL_TURN).await;

    let app = app.restart().await;
    for id in [timed_out, interrupted] {
        route_from(&app, "ines", "irc:a", &format!("/approve {id}")).await;
        assert_eq!(app.get_error_code_with_id(&*id, APPROVE).await, "CONFLICT");
        assert_eq!(get_status(&app, &id).await, "EXPIRED");
    }
}

#[tokio::test]
async fn command_without_id_answers_no_request_that_its_sender_cannot_have_meant() {
    let (app, turn) = start_turn().await;
    let first = request_tool(&app, &turn, "a").await;
    route_from(&app, "ines", "irc:a", "/approve").await;
    assert_contains_all(&drain_texts(&app).await[1], &["with the id", &first]);

    let before_outage = json!({ "sender": "ines", "sentAt": "2020-01-01T00:00:00Z" });
    app.route("irc:a", "/approve", before_outage).await;
    let second = request_tool(&app, &turn, "bb").await;
    drain_outbox(&app).await;
    route_from(&app, "ines", "irc:a", "/approve").await;
    assert_eq!(app.get_total_count("toolApprovals(filter: {status: PENDING})").await, 2);

    route_from(&app, "ines", "irc:a", &format!("/deny {second}")).await;
    assert_eq!(get_status(&app, &second).await, "DENIED");
    assert_eq!(get_status(&app, &first).await, "PENDING");
}

#[tokio::test]
async fn late_answer_to_a_tool_request_admits_no_waiting_sender() {
    let app = TestApp::new().await;
    app.grant_role("irc:ines", "OWNER", None).await;
    app.create_rule("wren", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    for sender in ["ines", "bo"] {
        let direct = json!({ "sender": sender, "isGroup": false });
        app.route(&format!("irc:{sender}"), "hello", direct).await;
    }
    request_tool(&app, &app.claim_single_turn("wren").await, "a").await;
    app.clock.advance(MINUTE);
    route_from(&app, "ines", "irc:ines", "/approve").await;
    assert_eq!(app.get_total_count("approvals").await, 1);
}

#[tokio::test]
async fn request_obeys_taint_roles_and_erasure() {
    let (app, turn) = start_turn().await;
    request_tool(&app, &turn, "public-call").await;
    let raise = "mutation { raiseTaint(sessionId: $id, level: CONFIDENTIAL) { id } }";
    app.execute_with_id(turn["session"]["id"].clone(), raise).await;
    request_tool(&app, &turn, "confidential-call").await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%-call%'").await, 1);
    assert_eq!(app.get_total_count("toolApprovals(filter: {status: PENDING})").await, 2);

    let viewer = app.create_token("VIEWER", json!({})).await;
    assert_eq!(viewer.query_column("toolApprovals", "title").await, ["", ""]);
    let other_agent = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    assert_eq!(other_agent.get_total_count("toolApprovals").await, 0);

    app.cli("person erase irc:bo --yes").await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%-call%'").await, 0);
    assert_eq!(app.db.count("tool_approvals WHERE title <> ''").await, 0);
}
