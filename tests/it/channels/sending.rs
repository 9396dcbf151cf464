//! What all platforms share on the way out.

use std::time::Duration;

use axum::response::IntoResponse;
use serde_json::json;

use super::mock_server::{add_header, json_response};
use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{as_string, wait_until};

#[tokio::test]
async fn retry_resumes_at_the_failed_chunk_after_a_restart() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let parts = ["a", "b", "c"].map(|letter| letter.repeat(3000));
    let outage = (axum::http::StatusCode::BAD_GATEWAY, "<html>").into_response();
    fixture.platform.queue_responses("/sendMessage", [None, Some(outage)]);
    let id = fixture.send_operator_reply("tg:1", None, &parts.join("\n\n")).await;
    fixture.send_operator_reply("tg:1", None, "next").await;
    fixture.platform.wait_for_requests("/sendMessage", 2).await;

    let fixture = fixture.restart().await;
    assert_eq!(fixture.wait_until_sent(&id).await["attempts"], 2);
    let requests = fixture.platform.wait_for_requests("/sendMessage", 5).await;
    let sent: Vec<_> = requests
        .iter()
        .filter(|request| request.status == 200)
        .map(|request| as_string(&request.body["text"]))
        .collect();
    assert_eq!(sent, [&parts[0], &parts[1], &parts[2], "next"]);
}

#[tokio::test]
async fn rate_limit_delays_the_reply_without_counting_an_attempt() {
    let header = |response| add_header("retry-after", "1", response);
    let cases = [
        (
            TELEGRAM,
            "tg:1",
            "/sendMessage",
            telegram_error(429, "Too Many Requests", json!({ "retry_after": 1 })),
        ),
        (
            SLACK_EVENTS,
            "slack:C1",
            "/chat.postMessage",
            header(json_response(429, json!({ "ok": false, "error": "ratelimited" }))),
        ),
        (
            DISCORD,
            "discord:10",
            "/messages",
            json_response(429, json!({ "retry_after": 1.0, "global": false })),
        ),
        (WHATSAPP, "wa:44", "/messages", whatsapp_error(130_429, "Rate limit hit")),
        (
            GITHUB,
            "github:a/b",
            "/comments",
            header(json_response(403, json!({ "message": "a secondary rate limit" }))),
        ),
    ];
    let runs = cases.map(async |(platform, chat, path, limited)| {
        let fixture = ConnectorFixture::start(&platform).await;
        fixture.platform.queue_responses(path, [Some(limited)]);
        let id = fixture
            .send_operator_reply(chat, (platform.name == "github").then_some("1"), "hello")
            .await;
        assert_eq!(fixture.wait_until_sent(&id).await["attempts"], 1, "{chat}");
        let requests = fixture.platform.get_requests(path);
        assert!(
            requests.len() == 2 && requests[1].at - requests[0].at >= Duration::from_secs(1),
            "{requests:?}"
        );
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn rate_limit_on_one_chat_does_not_delay_others() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture.platform.queue_responses(
        "/sendMessage",
        [Some(telegram_error(429, "slow mode", json!({ "retry_after": 600 })))],
    );
    fixture.send_operator_reply("tg:1", None, "limited").await;
    fixture.wait_for_connector("default", "CONNECTED", "slow mode").await;
    let same_chat = fixture.send_operator_reply("tg:1", Some("5"), "another topic").await;
    fixture.wait_until_sent(&fixture.send_operator_reply("tg:2", None, "free").await).await;
    fixture.wait_for_reply(&same_chat, json!({ "status": "PENDING", "attempts": 0 })).await;
    assert_eq!(fixture.platform.get_requests("/sendMessage").len(), 2);
}

#[tokio::test]
async fn permanent_error_fails_the_reply_without_retry() {
    let cases = [
        (
            TELEGRAM,
            "tg:1",
            "/sendMessage",
            telegram_error(403, "bot was blocked", json!({})),
            "bot was blocked",
        ),
        (
            SLACK_EVENTS,
            "slack:C1",
            "/chat.postMessage",
            json_response(200, json!({ "ok": false, "error": "is_archived" })),
            "is_archived",
        ),
        (
            DISCORD,
            "discord:10",
            "/messages",
            json_response(403, json!({ "message": "Missing Access" })),
            "Missing Access",
        ),
        (
            WHATSAPP,
            "wa:44",
            "/messages",
            whatsapp_error(131_047, "Re-engagement message"),
            "Re-engagement",
        ),
        (
            GITHUB,
            "github:a/b",
            "/comments",
            json_response(403, json!({ "message": "issue is locked" })),
            "locked",
        ),
    ];
    let runs = cases.map(async |(platform, chat, path, rejection, cause)| {
        let fixture = ConnectorFixture::start(&platform).await;
        fixture.platform.queue_responses(path, [Some(rejection)]);
        let thread = (platform.name == "github").then_some("1");
        let failed = fixture.send_operator_reply(chat, thread, "first").await;
        fixture.wait_until_sent(&fixture.send_operator_reply(chat, thread, "second").await).await;
        let failed =
            fixture.wait_for_reply(&failed, json!({ "status": "FAILED", "attempts": 1 })).await;
        assert!(as_string(&failed["error"]).contains(cause), "{failed}");
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn typing_indicator_is_shown_during_a_turn() {
    let cases = [
        (
            TELEGRAM,
            "tg:1",
            "5",
            "/sendChatAction",
            json!({ "chat_id": "1", "message_thread_id": 5, "action": "typing" }),
        ),
        (
            SLACK_EVENTS,
            "slack:C1",
            "1.1",
            "/assistant.threads.setStatus",
            json!({ "channel_id": "C1", "thread_ts": "1.1" }),
        ),
        (DISCORD, "discord:10", "11", "/channels/11/typing", json!({})),
        (
            WHATSAPP,
            "wa:44",
            "",
            "/100/messages",
            json!({ "message_id": "m1", "typing_indicator": { "type": "text" } }),
        ),
    ];
    let runs = cases.map(async |(platform, chat, thread, path, expected)| {
        let fixture = ConnectorFixture::start(&platform).await;
        let silent = format!("{}:20", platform.name);
        fixture.create_chat(&silent, json!({ "listenOnly": true })).await;
        for chat in [&silent, chat] {
            fixture.route(chat, "hello", json!({ "threadId": thread, "externalId": "m1" })).await;
        }
        let turns = fixture.claim("wren").await;
        assert_has_fields(&fixture.platform.wait_for_requests(path, 1).await[0].body, expected);
        assert_eq!((turns.len(), fixture.platform.get_requests(path).len()), (2, 1));
        if platform.name == "slack" {
            for turn in &turns {
                fixture.complete(turn, json!([])).await;
            }
            let cleared = async || {
                fixture
                    .platform
                    .get_requests(path)
                    .pop()
                    .filter(|request| request.body["status"] == "")
            };
            wait_until("the status to be cleared", cleared).await;
        }
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_database_outage_longer_than_connector_lease_sends_no_duplicate_chunk() {
    let fixture =
        ConnectorFixture::start_with(&TELEGRAM, |toml| format!("takeover_seconds = 2\n{toml}"))
            .await;
    let id = fixture
        .send_operator_reply(
            "tg:1",
            None,
            &["a", "b"].map(|letter| letter.repeat(3000)).join("\n\n"),
        )
        .await;
    fixture.wait_for_reply(&id, json!({ "partsSent": 1 })).await;
    fixture.db.sql("UPDATE topology_revision SET moved_to_database = 'nowhere'").await;
    fixture.platform.wait_for_requests("/sendMessage", 2).await;
    tokio::time::sleep(Duration::from_secs(10)).await;
    fixture.db.sql("UPDATE topology_revision SET moved_to_database = NULL").await;
    assert_eq!(fixture.wait_until_sent(&id).await["attempts"], 1);
    assert_eq!(fixture.platform.get_requests("/sendMessage").len(), 2);
}
