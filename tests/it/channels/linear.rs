//! Linear, with the payloads and errors that its SDK declares.

use axum::response::Response;
use patchbay_core::routing::MINUTE;
use serde_json::{Value, json};

use super::mock_server::{MockState, RecordedRequest, json_response};
use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{as_string, assert_contains_all, merge_json, select_values};

const TIME: &str = "2027-01-04T10:00:00.000Z";

fn build_error(status: u16, kind: &str) -> Response {
    json_response(
        status,
        json!({ "errors": [{ "message": kind, "extensions": { "type": kind } }] }),
    )
}

/// The issue `i1` is in the team ENG, and any other in OPS. `pending_updates` has the bot's comments.
pub fn respond(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let (query, variables) = (request.body["query"].as_str()?, &request.body["variables"]);
    let has_comment = |id: &Value| state.pending_updates.iter().any(|it| it["id"] == *id);
    let input = &variables["input"];
    let data = if request.authorization != TOKEN {
        return Some(build_error(400, "authentication error"));
    } else if query.contains("viewer") {
        json!({ "viewer": { "id": "bot", "displayName": "wren" } })
    } else if query.contains("issue(id") {
        let team = json!({ "key": if variables["id"] == "i1" { "ENG" } else { "OPS" } });
        let creator = json!({ "id": "u2", "name": "Bo" });
        json!({ "issue": { "id": variables["id"], "team": team, "title": "Red build", "creator": creator } })
    } else if query.contains("comment(id") && has_comment(&variables["id"]) {
        json!({ "comment": { "id": variables["id"] } })
    } else if query.contains("commentCreate")
        && !has_comment(&input["id"])
        && input["parentId"] != "deleted"
    {
        state.pending_updates.push(input.clone());
        json!({ "commentCreate": { "success": true } })
    } else if query.contains("page:") {
        let nodes =
            state.history.get(if query.contains("comments(") { "comments" } else { "issues" });
        let page =
            json!({ "nodes": nodes.unwrap_or(&json!([])), "pageInfo": { "hasNextPage": false } });
        json!({ "organization": { "id": "org" }, "page": page })
    } else {
        return Some(build_error(200, "invalid input"));
    };
    Some(json_response(200, json!({ "data": data })))
}

fn build_event(kind: &str, data: Value) -> Value {
    let data =
        merge_json(json!({ "createdAt": TIME, "updatedAt": TIME, "reactionData": [] }), data);
    json!({
        "action": "create", "type": kind, "data": data, "createdAt": TIME, "organizationId": "org",
        "actor": { "id": "u1", "type": "user", "name": "Ada", "email": "ada@a.test" },
        "webhookId": "w1", "webhookTimestamp": chrono::Utc::now().timestamp_millis(),
    })
}

fn build_team() -> Value {
    json!({ "id": "t1", "key": "ENG", "name": "Engineering" })
}

pub fn build_comment(id: &str, body: &str) -> Value {
    let issue = json!({ "id": "i1", "identifier": "ENG-12", "title": "Red build", "team": build_team(), "teamId": "t1" });
    build_event(
        "Comment",
        json!({ "id": id, "body": body, "userId": "u1", "issue": issue, "issueId": "i1" }),
    )
}

fn build_issue(fields: Value) -> Value {
    let issue = json!({ "id": "i1", "identifier": "ENG-12", "title": "Red build", "description": "See CI", "team": build_team() });
    build_event("Issue", merge_json(issue, fields))
}

fn to_update(event: Value, previous: Value) -> Value {
    merge_json(event, json!({ "action": "update", "updatedFrom": previous }))
}

fn build_request(fixture: &ConnectorFixture, payload: &Value) -> reqwest::RequestBuilder {
    let (url, body) = (&fixture.server.url, format!("{payload:#}"));
    let request = create_http_client(url).post(format!("{url}/webhooks/linear/default"));
    request.header("linear-signature", compute_signature(&body)).body(body)
}

pub async fn post_event(fixture: &ConnectorFixture, payload: Value) {
    assert_eq!(send_and_get_status(build_request(fixture, &payload)).await, 200);
}

#[tokio::test]
async fn issues_and_comments_are_messages_and_other_events_are_not() {
    let fixture = ConnectorFixture::start(&LINEAR).await;
    let expired = merge_json(
        build_comment("c0", "old"),
        json!({ "webhookTimestamp": 1_700_000_000_000_i64 }),
    );
    assert_eq!(send_and_get_status(build_request(&fixture, &expired)).await, 401);
    let altered = build_request(&fixture, &build_comment("c0", "a"))
        .body(build_comment("c0", "b").to_string());
    assert_eq!(send_and_get_status(altered).await, 401);
    for payload in [
        build_issue(json!({})),
        build_issue(json!({})),
        to_update(build_issue(json!({})), json!({ "priority": 1 })),
        to_update(build_issue(json!({ "assigneeId": "bot" })), json!({ "assigneeId": null })),
        build_comment("c1", "`@wren` @wrench a@wren.test"),
        to_update(build_comment("c1", "edited"), json!({ "body": "before" })),
        build_comment("c2", "Thanks, @Wren."),
        build_comment("c3", "https://linear.app/acme/profiles/wren look"),
        merge_json(build_comment("c4", "own"), json!({ "actor": { "id": "bot", "type": "user" } })),
        merge_json(
            build_comment("c5", "synced"),
            json!({ "actor": { "id": "g", "type": "integration", "service": "github" } }),
        ),
        merge_json(build_comment("c6", "removed"), json!({ "action": "remove" })),
        build_event("Project", json!({ "id": "p1" })),
        build_event("Comment", json!({ "id": 7 })),
    ] {
        post_event(&fixture, payload).await;
    }
    let messages = fixture.wait_for_messages(7).await;
    let expected = json!({
        "chat": "linear:ENG", "threadId": "i1", "sender": "u1", "senderName": "Ada", "space": "org",
        "text": "ENG-12: Red build\n\nSee CI", "messagingGroup": { "name": "Engineering" },
    });
    assert_has_fields(&messages[0], expected);
    assert_eq!(messages[1]["text"], "Assigned to you: ENG-12");
    assert_eq!(
        select_values(&messages, "/isMention"),
        [false, true, false, false, true, true, false]
    );
    assert_eq!(
        select_values(&messages, "/contextOnly"),
        [false, false, false, true, false, false, false]
    );
    assert_eq!(
        select_values(&messages, "/isBot"),
        [false, false, false, false, false, false, true]
    );
    assert_eq!(fixture.wait_for_failed_events(1).await[0]["sender"], "u1");
}

#[tokio::test]
async fn reply_is_one_comment_in_the_answered_thread_and_never_in_another_team() {
    let fixture = ConnectorFixture::start(&LINEAR).await;
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    for id in ["c1", "deleted"] {
        post_event(&fixture, build_comment(id, "@wren why?")).await;
        let turn = fixture.wait_for_turn().await;
        assert_contains_all(&as_string(&turn["prompt"]), &["<thread_root>", "Red build"]);
        fixture.complete_and_send(&turn, json!({ "text": "A test fails." })).await;
    }
    let comments = fixture.platform.lock_state().pending_updates.clone();
    assert_has_fields(
        &comments[0],
        json!({ "issueId": "i1", "parentId": "c1", "body": "A test fails." }),
    );
    assert_has_fields(&comments[1], json!({ "issueId": "i1", "parentId": null }));

    // As if the response to the first attempt had been lost.
    fixture
        .db
        .sql("UPDATE outbox SET status = 'failed', parts_sent = 0 WHERE subthread_id = 'c1'")
        .await;
    let id = fixture
        .db
        .sql("SELECT CAST(id AS TEXT) FROM outbox WHERE subthread_id = 'c1'")
        .await
        .remove(0);
    fixture.platform.queue_responses("/graphql", [Some(build_error(400, "authentication error"))]);
    fixture.cli(&format!("failure retry {id}")).await;
    assert_eq!(fixture.wait_until_sent(&id).await["externalId"], comments[0]["id"]);

    let id = fixture.send_operator_reply("linear:ENG", Some("i2"), "leak").await;
    let reply = fixture.wait_for_reply(&id, json!({ "status": "FAILED" })).await;
    assert_eq!(reply["error"], "i2 is not an issue of the team ENG");
    assert_eq!(fixture.platform.lock_state().pending_updates.len(), 2);
}

#[tokio::test]
async fn chat_follows_its_team_when_the_key_changes_or_is_reused() {
    let fixture = ConnectorFixture::start(&LINEAR).await;
    for (id, team_id, key) in [
        ("c1", "t1", "ENG"),
        ("c2", "t1", "DEV"),
        ("c3", "t2", "ENG"),
        ("c4", "t3", "DEV"),
        ("c5", "t1", "APP"),
    ] {
        let mut event = build_comment(id, "hello");
        event["data"]["issue"]["team"] = json!({ "id": team_id, "key": key });
        post_event(&fixture, event).await;
    }
    let chats = select_values(&fixture.wait_for_messages(5).await, "/messagingGroup/id");
    assert_eq!([&chats[1], &chats[4]], [&chats[0]; 2]);
    assert!(chats[2] != chats[0] && chats[3] != chats[0] && chats[2] != chats[3]);
}

#[tokio::test]
async fn catch_up_fetches_missed_comments_and_a_late_webhook_is_a_duplicate() {
    let fixture = ConnectorFixture::start(&LINEAR).await;
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    post_event(&fixture, build_comment("c1", "stored")).await;
    let now = fixture.clock.now().to_date_time().unwrap().to_rfc3339();
    let fields = json!({ "createdAt": now, "user": { "id": "u1", "name": "Ada" } });
    let to_node = |event: Value| merge_json(event["data"].clone(), fields.clone());
    let comments = [build_comment("c1", "stored"), build_comment("c2", "missed")].map(to_node);
    let history =
        [("comments", json!(comments)), ("issues", json!([to_node(build_issue(json!({})))]))];
    fixture
        .platform
        .lock_state()
        .history
        .extend(history.map(|(key, nodes)| (key.to_owned(), nodes)));
    fixture.clock.advance(16 * MINUTE);
    fixture.wait_for_messages(3).await;
    post_event(&fixture, build_comment("c2", "missed")).await;
    let messages = fixture.wait_for_messages(3).await;
    assert_eq!(select_values(&messages, "/externalId"), ["comment/c1", "issue/i1", "comment/c2"]);
    assert_has_fields(&messages[2], json!({ "sender": "u1", "isBot": false, "space": "org" }));
}
