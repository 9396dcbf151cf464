//! Messages that an account missed are fetched from the platform's history.

use chrono::DateTime;
use patchbay_core::routing::{DAY, MINUTE, SECOND};
use serde_json::{Value, json};

use super::discord::Gateway;
use super::mock_server::json_response;
use super::payloads::{discord_bot, discord_channel, discord_message, discord_user, github_user};
use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields, github, slack};
use crate::support::{merge_json, select_values, wait_until};

/// Returns the fixture, and a time just after its first connection.
async fn start_connected(platform: &Platform) -> (ConnectorFixture, i64) {
    let fixture = ConnectorFixture::start(platform).await;
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    let now = fixture.clock.now().0;
    (fixture, now)
}

fn set_history(fixture: &ConnectorFixture, path: &str, resource: Value) {
    fixture.platform.lock_state().history.insert(path.to_owned(), resource);
}

/// Advances the clock, and waits until a pass that started afterwards is complete.
async fn run_periodic_pass(fixture: &ConnectorFixture, elapsed: i64) {
    let expected_time = fixture.clock.now().0 + elapsed;
    fixture.clock.advance(elapsed);
    let is_complete = async || {
        let rows = fixture
            .db
            .sql("SELECT value FROM connector_entries WHERE entry_key = 'catch_up'")
            .await;
        serde_json::from_str::<Value>(&rows[0]).unwrap()["complete_until"].as_i64()
            >= Some(expected_time)
    };
    wait_until("the checkpoint to advance", is_complete).await;
}

fn format_ts(time: i64) -> String {
    format!("{}.{:06}", time / 1000, time % 1000 * 1000)
}

fn format_rfc3339(time: i64) -> String {
    DateTime::from_timestamp_millis(time).unwrap().to_rfc3339()
}

fn build_slack_message(time: i64, text: &str, fields: Value) -> Value {
    merge_json(
        json!({ "type": "message", "ts": format_ts(time), "user": "U1", "text": text }),
        fields,
    )
}

#[tokio::test]
async fn slack_restart_fetches_missed_messages_once_and_none_from_before_the_first_connection() {
    let (fixture, start) = start_connected(&SLACK_EVENTS).await;
    slack::post_event(&fixture, slack::build_callback(&format_ts(start), json!({}))).await;
    let [old_time, edit_time, reply_time] =
        [start - 30 * SECOND, start + SECOND, start + 3 * SECOND];
    let edit = json!({ "edited": { "ts": format_ts(edit_time) } });
    let thread_root =
        build_slack_message(old_time, "old", json!({ "latest_reply": format_ts(reply_time) }));
    let reply =
        build_slack_message(reply_time, "reply", json!({ "thread_ts": format_ts(old_time) }));
    let channel_history = json!([
        build_slack_message(start + 4 * SECOND, "own", json!({ "user": "UBOT" })),
        build_slack_message(start + 2 * SECOND, "missed and edited", edit.clone()),
        build_slack_message(start, "stored and edited", edit),
        thread_root,
    ]);
    set_history(&fixture, "/conversations.history/C1", channel_history);
    set_history(
        &fixture,
        &format!("/conversations.replies/{}", format_ts(old_time)),
        json!([reply]),
    );
    set_history(&fixture, "/users.conversations/im", json!([{ "id": "D9" }]));
    set_history(
        &fixture,
        "/conversations.history/D9",
        json!([build_slack_message(start, "direct", json!({}))]),
    );
    let rate_limit = json_response(429, json!({ "ok": false, "error": "ratelimited" }));
    fixture.platform.queue_responses("/conversations.history", [Some(rate_limit)]);

    let fixture = fixture.restart().await;
    let messages = fixture.wait_for_messages(5).await;
    let texts = ["hello", "stored and edited", "missed and edited", "reply", "direct"];
    assert_eq!(select_values(&messages, "/text"), texts);
    assert_eq!(select_values(&messages, "/contextOnly"), [false, true, false, false, false]);
    assert_has_fields(&messages[3], json!({ "threadId": format_ts(old_time), "space": "T1" }));
    assert_has_fields(&messages[4], json!({ "chat": "slack:D9", "isGroup": false }));
    run_periodic_pass(&fixture, 16 * MINUTE).await;
    fixture.wait_for_messages(5).await;
}

#[tokio::test]
async fn catch_up_limits_are_applied_and_reported() {
    let (fixture, start) = start_connected(&SLACK_EVENTS).await;
    fixture.create_chat("slack:C1", json!({})).await;
    let history = [(2 * DAY, "recent"), (SECOND, "expired")]
        .map(|(offset, text)| build_slack_message(start + offset, text, json!({})));
    set_history(&fixture, "/conversations.history/C1", json!(history));
    run_periodic_pass(&fixture, 4 * DAY).await;
    assert_eq!(select_values(&fixture.list_messages().await, "/text"), ["recent"]);
    fixture.wait_for_connector("default", "CONNECTED", "older than 3 days").await;

    let now = fixture.clock.now().0;
    let history = (0..1001).rev().map(|index| build_slack_message(now + index, "burst", json!({})));
    set_history(&fixture, "/conversations.history/C1", history.collect());
    run_periodic_pass(&fixture, 16 * MINUTE).await;
    assert_eq!(fixture.get_total_count("messages").await, 1001);
    fixture.wait_for_connector("default", "CONNECTED", "newest 1000 messages of C1").await;
}

#[tokio::test]
async fn discord_new_session_fetches_missed_messages_with_their_space_and_roles() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let start = fixture.clock.now().0;
    let build_message = |id, offset, fields| {
        discord_message(
            id,
            merge_json(json!({ "timestamp": format_rfc3339(start + offset) }), fields),
        )
    };
    let stored = build_message(2, 0, json!({ "content": "stored" }));
    gateway.send_message(json!({ "id": "2", "content": "stored" })).await;
    fixture.wait_for_messages(1).await;
    // The bot's own messages fill the first page.
    let own_messages =
        (100..200).rev().map(|id| build_message(id, 2, json!({ "author": discord_bot() })));
    let missed = build_message(3, 1, json!({ "content": "missed" }));
    let old = build_message(1, -30 * SECOND, json!({ "content": "old" }));
    set_history(
        &fixture,
        "/channels/10/messages",
        own_messages.chain([missed, stored, old]).collect(),
    );
    let last_id = ((start - 1_420_070_400_000) << 22).to_string();
    let thread =
        merge_json(discord_channel("11", 11, "new", "10"), json!({ "last_message_id": last_id }));
    let in_thread = build_message(4, 3, json!({ "channel_id": "11", "content": "in a thread" }));
    set_history(&fixture, "/users/@me/guilds", json!([{ "id": "1" }]));
    set_history(&fixture, "/guilds/1/threads/active", json!({ "threads": [thread] }));
    set_history(&fixture, "/channels/11/messages", json!([in_thread]));
    set_history(&fixture, "/guilds/1/members/7", json!({ "roles": ["70"] }));

    gateway.close(4009).await;
    let _gateway = Gateway::accept_new_session(&fixture.platform).await;
    let messages = fixture.wait_for_messages(3).await;
    assert_eq!(select_values(&messages, "/text"), ["stored", "missed", "in a thread"]);
    let expected =
        json!({ "chat": "discord:10", "threadId": "11", "space": "1", "senderRoles": ["70"] });
    assert_has_fields(&messages[2], expected);
}

#[tokio::test]
async fn discord_first_direct_message_of_a_known_user_is_fetched_after_an_outage() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    // User 7 has written in a guild, and user 8 has a role.
    gateway.send_message(json!({ "content": "in a guild" })).await;
    fixture.wait_for_messages(1).await;
    fixture.grant_role("discord:8", "MEMBER", Some("wren")).await;
    for (id, user_id) in [(2, "7"), (3, "8"), (4, "9")] {
        let channel_id = format!("50{user_id}");
        let fields = json!({
            "channel_id": channel_id, "author": discord_user(user_id, "ada"), "content": "direct",
            "timestamp": format_rfc3339(fixture.clock.now().0),
        });
        let path = format!("/channels/{channel_id}");
        set_history(&fixture, &path, json!({ "id": channel_id, "type": 1 }));
        set_history(&fixture, &format!("{path}/messages"), json!([discord_message(id, fields)]));
    }
    let too_fast = json_response(400, json!({ "code": 40003, "message": "Too fast" }));
    fixture.platform.queue_responses("/users/@me/channels", [Some(too_fast)]);

    gateway.close(4009).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    fixture.wait_for_messages(3).await;
    run_periodic_pass(&fixture, 16 * MINUTE).await;
    let messages = fixture.wait_for_messages(3).await;
    assert_eq!(select_values(&messages, "/chat"), ["discord:10", "discord:507", "discord:508"]);
    assert_eq!(select_values(&messages, "/isGroup"), [true, false, false]);
    assert_eq!(fixture.platform.get_requests("/users/@me/channels").len(), 3);

    // User 9 is unknown until they write again.
    let fields = json!({ "id": "5", "channel_id": "509", "guild_id": null, "member": null, "author": discord_user("9", "bo") });
    gateway.send_message(fields).await;
    fixture.wait_for_messages(4).await;
    run_periodic_pass(&fixture, 16 * MINUTE).await;
    assert_has_fields(
        &fixture.wait_for_messages(5).await[4],
        json!({ "chat": "discord:509", "text": "direct" }),
    );
}

#[tokio::test]
async fn github_periodic_pass_fetches_lost_webhooks_and_a_redelivery_is_a_duplicate() {
    let (fixture, start) = start_connected(&GITHUB).await;
    let post_comment = async |id, body| {
        let payload = github::build_comment(id, body);
        let request = build_github_webhook(&fixture.server.url, "issue_comment", "1", &payload);
        assert_eq!(send_and_get_status(request).await, 200);
    };
    post_comment(2, "stored").await;
    let build_post = |id: u32, seconds: i64, fields| {
        let time = format_rfc3339(start + seconds * SECOND);
        merge_json(
            json!({ "id": id, "user": github_user(7, "ada"), "created_at": time, "updated_at": time }),
            fields,
        )
    };
    let comments =
        [(3, 1, "missed"), (2, 0, "stored"), (1, -30, "old")].map(|(id, seconds, body)| {
            build_post(
                id,
                seconds,
                json!({ "body": body, "issue_url": "https://github.test/issues/12" }),
            )
        });
    let issue = build_post(4, 2, json!({ "number": 14, "title": "New issue" }));
    let pull_request = build_post(6, 3, json!({ "number": 15, "title": "New change" }));
    let review = build_post(7, 4, json!({ "state": "APPROVED", "body": "" }));
    let line_comment = json!({ "body": "Why?", "path": "a.rs", "pull_request_url": "https://github.test/pulls/15" });
    let assignment = json!({
        "event": "assigned", "issue": issue, "assigner": github_user(7, "ada"),
        "assignee": github_user(99, "wren-bot"),
    });
    for (path, resource) in [
        ("", json!({ "id": 1, "full_name": "acme/app" })),
        ("/issues/comments", json!(comments)),
        ("/issues", json!([{ "id": 5, "number": 15, "pull_request": {} }, issue])),
        ("/pulls/15", pull_request),
        ("/pulls/15/reviews", json!([review])),
        ("/pulls/comments", json!([build_post(8, 5, line_comment)])),
        ("/issues/events", json!([build_post(9, 6, assignment)])),
    ] {
        set_history(&fixture, &format!("/repos/acme/app{path}"), resource);
    }

    run_periodic_pass(&fixture, 16 * MINUTE).await;
    post_comment(3, "missed").await;
    let messages = fixture.list_messages().await;
    let texts = [
        "stored",
        "missed",
        "New issue",
        "New change",
        "[review: approved]",
        "Why?\n\n[on a.rs]",
        "Assigned to you: New issue",
    ];
    assert_eq!(select_values(&messages, "/text"), texts);
    assert_eq!(select_values(&messages, "/threadId"), ["12", "12", "14", "15", "15", "15", "14"]);
    assert_eq!(fixture.get_total_count("failedEvents").await, 0);
}
