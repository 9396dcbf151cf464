use serde_json::{Value, json};

use super::mock_server::json_response;
use super::platforms::{SLACK_EVENTS, SLACK_SOCKET, build_slack_webhook, send_and_get_status};
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{merge_json, select_values};

/// A message from U1 in C1.
pub fn build_callback(ts: &str, fields: Value) -> Value {
    let event =
        json!({ "type": "message", "channel": "C1", "user": "U1", "ts": ts, "text": "hello" });
    json!({ "type": "event_callback", "team_id": "T1", "api_app_id": "A1", "event_id": format!("Ev{ts}"),
        "event_time": 1_700_000_000, "event": merge_json(event, fields) })
}

fn build_envelope(id: &str, payload: Value) -> Value {
    json!({ "type": "events_api", "envelope_id": id, "accepts_response_payload": false, "payload": payload })
}

pub async fn post_event(fixture: &ConnectorFixture, payload: Value) {
    assert_eq!(
        send_and_get_status(build_slack_webhook(&fixture.server.url, &payload, 0)).await,
        200
    );
}

#[tokio::test]
async fn expired_or_mismatched_signature_is_rejected() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let (url, payload) = (&fixture.server.url, build_callback("1.1", json!({})));
    assert_eq!(send_and_get_status(build_slack_webhook(url, &payload, 301)).await, 401);
    assert_eq!(send_and_get_status(build_slack_webhook(url, &payload, -400)).await, 401);
    assert_eq!(
        send_and_get_status(build_slack_webhook(url, &payload, 0).body(payload.to_string())).await,
        401
    );
    assert_eq!(fixture.get_total_count("messages").await, 0);
    let challenge =
        build_slack_webhook(url, &json!({ "type": "url_verification", "challenge": "abc" }), 0);
    assert_eq!(challenge.send().await.unwrap().text().await.unwrap(), "abc");
}

#[tokio::test]
async fn duplicate_mention_events_are_one_message_in_either_order() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    fixture.platform.queue_responses("/users.info", [Some(json_response(500, json!({})))]);
    let text = "<@UBOT> is a &lt; b? See <https://a.test/?x=1&amp;y=2|this>, <@U2> <https://a.test/A-1|A-1> <http://a.test|a.test>";
    let build_duplicates = |ts, user| {
        ["app_mention", "message"]
            .map(|kind| build_callback(ts, json!({ "type": kind, "text": text, "user": user })))
    };
    for duplicate in build_duplicates("1.1", "U3")
        .into_iter()
        .chain(build_duplicates("2.1", "U1").into_iter().rev())
    {
        post_event(&fixture, duplicate).await;
    }
    let [first, second] = build_duplicates("3.1", "U1");
    tokio::join!(post_event(&fixture, first), post_event(&fixture, second));
    let messages = fixture.wait_for_messages(3).await;
    assert_eq!(select_values(&messages, "/isMention"), [true; 3]);
    let expected = json!({
        "text": "@wren is a < b? See this (https://a.test/?x=1&y=2), @Ada L A-1 (https://a.test/A-1) a.test", "senderName": "Ada L", "space": "T1",
        "threadId": null, "threadRoot": "2.1", "isGroup": true, "messagingGroup": { "name": "#general" },
    });
    assert_has_fields(&messages[1], expected);
}

#[tokio::test]
async fn threads_edits_and_other_bots_are_stored_and_notices_are_not() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let changed = |text| {
        let message = json!({ "user": "U1", "ts": "1.1", "text": text, "edited": { "user": "U1", "ts": "5.0" } });
        json!({ "subtype": "message_changed", "message": message, "previous_message": { "text": "hello" } })
    };
    for (ts, fields) in [
        ("1.2", json!({ "thread_ts": "1.1", "parent_user_id": "UBOT" })),
        (
            "2.0",
            json!({ "channel": "D1", "channel_type": "im", "subtype": "file_share", "files": [{ "id": "F1", "url_private": "x", "permalink_public": "" }] }),
        ),
        ("3.0", json!({ "user": "UBOT", "bot_id": "BBOT" })),
        ("3.1", json!({ "user": null, "bot_id": "BBOT", "subtype": "bot_message" })),
        ("4.0", json!({ "subtype": "channel_join" })),
        ("5.0", changed("hello")),
        ("5.1", changed("<@UBOT> edited")),
        (
            "1.1",
            json!({ "type": "app_mention", "text": "<@UBOT> edited", "edited": { "user": "U1", "ts": "5.0" } }),
        ),
        (
            "6.0",
            json!({ "user": null, "bot_id": "B2", "text": "", "attachments": [{ "fallback": "Build failed" }] }),
        ),
    ] {
        post_event(&fixture, build_callback(ts, fields)).await;
    }
    let messages = fixture.wait_for_messages(4).await;
    assert_has_fields(
        &messages[0],
        json!({ "threadId": "1.1", "threadRoot": null, "isMention": true }),
    );
    assert_has_fields(
        &messages[1],
        json!({ "isGroup": false, "isMention": false, "messagingGroup": { "name": "Ada L" } }),
    );
    assert_has_fields(&messages[1]["attachments"][0], json!({ "fileId": "F1", "url": null }));
    assert_has_fields(
        &messages[2],
        json!({ "text": "@wren edited", "contextOnly": true, "externalId": "1.1" }),
    );
    assert_has_fields(
        &messages[3],
        json!({ "text": "Build failed", "sender": "B2", "isBot": true }),
    );
}

#[tokio::test]
async fn unknown_block_and_edit_in_a_thread_are_stored() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let metadata = json!({ "event_type": "build_failed", "event_payload": { "number": 41 } });
    let fields = json!({ "metadata": metadata, "blocks": [{ "type": "unknown_type" }] });
    let alert = build_callback("1.1", fields);
    post_event(&fixture, alert).await;
    let edit = json!({ "user": "U1", "ts": "1.2", "thread_ts": "1.1", "text": "edited" });
    let changed = json!({ "subtype": "message_changed", "message": edit, "previous_message": { "text": "a" } });
    post_event(&fixture, build_callback("2.0", changed)).await;
    post_event(
        &fixture,
        build_callback("3.0", json!({ "type": "team_join", "user": { "id": "U2" } })),
    )
    .await;
    let messages = fixture.wait_for_messages(2).await;
    assert_eq!(select_values(&messages, "/text"), ["hello\n[unknown_type]", "edited"]);
    assert_has_fields(&messages[1], json!({ "threadId": "1.1", "contextOnly": true }));
    assert_eq!(
        fixture.wait_for_connector("default", "CONNECTED", "").await["lastError"],
        Value::Null
    );
}

#[tokio::test]
async fn invalid_socket_event_is_stored_as_failed_and_acknowledged() {
    let fixture = ConnectorFixture::start(&SLACK_SOCKET).await;
    let mut socket = fixture.platform.wait_for_socket().await;
    socket.send(json!({ "type": "hello" })).await;
    for (id, text) in [("e1", json!(5)), ("e2", json!("after it"))] {
        socket.send(build_envelope(id, build_callback("1.1", json!({ "text": text })))).await;
        assert_eq!(socket.receive().await, Some(json!({ "envelope_id": id })));
    }
    assert_eq!(select_values(&fixture.list_messages().await, "/text"), ["after it"]);
    fixture.wait_for_connector("default", "CONNECTED", "text: invalid type").await;
}

#[tokio::test]
async fn storage_failure_returns_503() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    fixture.set_storage_available(false).await;
    assert_eq!(
        send_and_get_status(build_slack_webhook(
            &fixture.server.url,
            &build_callback("1.1", json!({})),
            0
        ))
        .await,
        503
    );
    fixture.set_storage_available(true).await;
    post_event(&fixture, build_callback("1.1", json!({}))).await;
    fixture.wait_for_messages(1).await;
}

#[tokio::test]
async fn socket_mode_acknowledges_after_the_commit_and_reconnects() {
    let fixture = ConnectorFixture::start(&SLACK_SOCKET).await;
    let mut socket = fixture.platform.wait_for_socket().await;
    socket.send(json!({ "type": "hello" })).await;
    socket.send(build_envelope("e1", build_callback("1.1", json!({})))).await;
    assert_eq!(socket.receive().await, Some(json!({ "envelope_id": "e1" })));
    assert_eq!(fixture.get_total_count("messages").await, 1);
    socket.send(json!({ "type": "disconnect", "reason": "refresh_requested" })).await;

    let mut socket = fixture.platform.wait_for_socket().await;
    fixture.set_storage_available(false).await;
    socket.send(build_envelope("e2", build_callback("2.1", json!({})))).await;
    assert_eq!(socket.receive().await, None);
    fixture.set_storage_available(true).await;

    let mut socket = fixture.platform.wait_for_socket().await;
    socket.send(json!({ "type": "hello" })).await;
    socket
        .send(merge_json(
            build_envelope("e3", build_callback("2.1", json!({}))),
            json!({ "retry_attempt": 1 }),
        ))
        .await;
    assert_eq!(socket.receive().await, Some(json!({ "envelope_id": "e3" })));
    assert_eq!(fixture.get_total_count("messages").await, 2);
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    // With no signing secret there is no endpoint.
    assert_eq!(
        send_and_get_status(build_slack_webhook(
            &fixture.server.url,
            &build_callback("3.1", json!({})),
            0
        ))
        .await,
        404
    );
}

#[tokio::test]
async fn channel_mention_in_a_reply_is_escaped() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    fixture
        .wait_until_sent(
            &fixture
                .send_operator_reply("slack:C1", Some("1.1"), "Hi <!channel> & **@here**")
                .await,
        )
        .await;
    let expected = json!({ "channel": "C1", "thread_ts": "1.1", "text": "Hi &lt;!channel&gt; &amp; *@here*", "link_names": null });
    assert_has_fields(&fixture.platform.get_requests("/chat.postMessage")[0].body, expected);
}
