use axum::extract::ws::{CloseFrame, Message};
use serde_json::{Value, json};

use super::mock_server::{MockServer, Socket, json_response};
use super::payloads::*;
use super::platforms::{DISCORD, TOKEN};
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{as_string, merge_json, select_values, wait_until};

const IDENTIFY: u8 = 2;
const RESUME: u8 = 6;

pub struct Gateway {
    socket: Socket,
    sequence: u64,
}

impl Gateway {
    /// Sends `HELLO` on the next connection, and returns the data of its response with `opcode`.
    async fn accept(discord: &MockServer, opcode: u8) -> (Self, Value) {
        let mut socket = discord.wait_for_socket().await;
        socket.send(json!({ "op": 10, "d": { "heartbeat_interval": 41_250 } })).await;
        let mut frame = socket.receive().await.unwrap();
        while frame["op"] == 1 {
            socket.send(json!({ "op": 11 })).await;
            frame = socket.receive().await.unwrap();
        }
        assert_eq!(frame["op"], opcode, "{frame}");
        (Self { socket, sequence: frame["d"]["seq"].as_u64().unwrap_or(0) }, frame["d"].take())
    }

    pub async fn accept_new_session(discord: &MockServer) -> Self {
        let (mut gateway, identify) = Self::accept(discord, IDENTIFY).await;
        assert_eq!(identify["token"], TOKEN);
        assert_ne!(identify["intents"].as_u64().unwrap() & (1 << 15), 0);
        let url = discord.lock_state().get_socket_url();
        gateway.dispatch("READY", json!({ "session_id": "s1", "resume_gateway_url": url })).await;
        gateway
    }

    /// Formatted manually, because Discord puts the data last.
    pub async fn dispatch(&mut self, kind: &str, data: Value) {
        self.sequence += 1;
        let frame = format!(r#"{{"t":"{kind}","s":{},"op":0,"d":{data}}}"#, self.sequence);
        self.socket.0.send(Message::text(frame)).await.unwrap();
    }

    pub async fn send_message(&mut self, fields: Value) {
        let member = json!({
            "nick": "Ada", "roles": ["70"], "joined_at": "2025-01-01T00:00:00+00:00",
            "deaf": false, "mute": false, "flags": 0,
        });
        let base = discord_message(self.sequence, json!({ "guild_id": "1", "member": member }));
        let kind = if fields.get("edited_timestamp").is_some() {
            "MESSAGE_UPDATE"
        } else {
            "MESSAGE_CREATE"
        };
        self.dispatch(kind, merge_json(base, fields)).await;
    }

    pub async fn close(mut self, code: u16) {
        self.socket
            .0
            .send(Message::Close(Some(CloseFrame { code, reason: "".into() })))
            .await
            .unwrap();
    }
}

#[tokio::test]
async fn gateway_messages_map_to_mentions_threads_edits_and_direct_chats() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    for fields in [
        json!({ "content": "<@99> hi", "mentions": [discord_bot()] }),
        json!({ "content": "<@&77> hi", "mention_roles": ["77"] }),
        json!({ "type": 19, "channel_id": "11", "referenced_message": discord_message(5, json!({ "author": discord_bot() })) }),
        json!({ "content": "@everyone <@&70>", "mention_everyone": true, "mention_roles": ["70"] }),
        json!({ "author": discord_bot() }),
        json!({ "type": 7 }),
        json!({ "edited_timestamp": null }),
        json!({ "id": "1", "content": "edited", "edited_timestamp": "2026-01-01T00:01:00+00:00" }),
        json!({ "guild_id": null, "member": null, "channel_id": "30", "poll": 5, "attachments": [discord_file("x")] }),
    ] {
        gateway.send_message(fields).await;
    }
    let messages = fixture.wait_for_messages(6).await;
    assert_eq!(select_values(&messages, "/isMention"), [true, true, true, false, false, false]);
    let first = json!({ "chat": "discord:10", "threadId": null, "space": "1", "senderName": "Ada", "senderRoles": ["70"] });
    assert_has_fields(
        &messages[0],
        merge_json(first, json!({ "messagingGroup": { "name": "#general" } })),
    );
    assert_eq!(select_values(&messages[..2], "/text"), ["@wren hi"; 2]);
    assert_has_fields(&messages[2], json!({ "chat": "discord:10", "threadId": "11" }));
    assert_has_fields(
        &messages[4],
        json!({ "text": "edited", "contextOnly": true, "externalId": "1" }),
    );
    assert_has_fields(&messages[5], json!({ "chat": "discord:30", "isGroup": false }));
    assert_has_fields(&messages[5]["attachments"][0], json!({ "fileId": "30/9/41", "url": null }));
}

#[tokio::test]
async fn missing_optional_field_is_accepted_and_invalid_message_does_not_affect_others() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let forwarded = json!([{ "message": { "content": "passed on", "attachments": [] } }]);
    for fields in [
        json!({ "content": "<@8>", "mentions": [discord_user("8", "bo")] }),
        json!({ "content": "", "embeds": [{ "title": "Build failed" }] }),
        json!({ "content": "", "message_snapshots": forwarded }),
        json!({ "author": merge_json(discord_user("7", "ada"), json!({ "avatar": "unknown_type" })) }),
        json!({ "content": "lost", "author": null }),
    ] {
        gateway.send_message(fields).await;
    }
    gateway.send_message(json!({ "content": "after it", "components": [{ "type": 200 }] })).await;
    let messages = fixture.wait_for_messages(5).await;
    assert_eq!(
        select_values(&messages, "/text"),
        ["@bo", "Build failed", "[forwarded]\npassed on", "hello", "after it\n[components]"]
    );
    fixture.wait_for_connector("default", "CONNECTED", "cannot decode the event: author").await;
}

#[tokio::test]
async fn channels_from_gateway_events_are_cached() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let channels = [discord_channel("40", 0, "news", "5")];
    let threads =
        [merge_json(discord_channel("41", 11, "busy", "40"), json!({ "member_count": 300 }))];
    gateway
        .dispatch("GUILD_CREATE", json!({ "id": "1", "channels": channels, "threads": threads }))
        .await;
    gateway.dispatch("THREAD_CREATE", discord_channel("42", 11, "today", "40")).await;
    gateway.send_message(json!({ "channel_id": "42" })).await;
    let expected =
        json!({ "chat": "discord:40", "threadId": "42", "messagingGroup": { "name": "#news" } });
    assert_has_fields(&fixture.wait_for_messages(1).await[0], expected);
}

#[tokio::test]
async fn message_in_unreadable_channel_is_stored_as_failed_and_routed_on_retry() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let responses = [
        json_response(200, json!({ "id": "11", "type": "thread" })),
        json_response(200, json!({ "id": "11", "type": 11 })),
        json_response(403, json!({ "message": "Missing Access" })),
    ];
    fixture.platform.queue_responses("/channels/11", responses.map(Some));
    for content in ["unreadable", "no parent", "hidden", "readable"] {
        gateway.send_message(json!({ "channel_id": "11", "content": content })).await;
    }
    let expected = json!({ "text": "readable", "chat": "discord:10", "threadId": "11" });
    assert_has_fields(&fixture.wait_for_messages(1).await[0], expected);
    let failed_events = fixture.wait_for_failed_events(3).await;
    let error = "cannot read channel 11: Missing Access (HTTP 403)";
    assert_has_fields(&failed_events[0], json!({ "sender": "7", "error": error }));
    fixture.retry_failed_event(&failed_events[0]).await;
    let expected = json!({ "text": "hidden", "chat": "discord:10", "threadId": "11" });
    assert_has_fields(&fixture.wait_for_messages(2).await[1], expected);
    fixture.wait_for_failed_events(2).await;
}

#[tokio::test]
async fn session_resumes_after_the_last_stored_message() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    gateway.send_message(json!({ "content": "one" })).await;
    gateway.close(4000).await;
    let (mut gateway, resume) = Gateway::accept(&fixture.platform, RESUME).await;
    assert_has_fields(&resume, json!({ "session_id": "s1", "seq": 2 }));

    fixture.set_storage_available(false).await;
    gateway.send_message(json!({ "content": "two" })).await;
    let (mut gateway, resume) = Gateway::accept(&fixture.platform, RESUME).await;
    assert_eq!(resume["seq"], 2);
    fixture.set_storage_available(true).await;
    gateway.send_message(json!({ "content": "two" })).await;
    let saved = async || {
        (fixture.db.count(r#"connectors WHERE resume_state LIKE '%"sequence":3%'"#).await == 1)
            .then_some(())
    };
    wait_until("the resume state to be saved", saved).await;

    let fixture = fixture.restart().await;
    let (mut gateway, resume) = Gateway::accept(&fixture.platform, RESUME).await;
    assert_eq!(resume["seq"], 3);
    gateway.socket.send(json!({ "op": 9, "d": false })).await;
    while gateway.socket.receive().await.is_some() {}
    drop(gateway);
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    gateway.send_message(json!({ "content": "three" })).await;
    assert_eq!(
        select_values(&fixture.wait_for_messages(3).await, "/text"),
        ["one", "two", "three"]
    );
}

#[tokio::test]
async fn close_code_4014_names_the_missing_intent() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    Gateway::accept(&fixture.platform, IDENTIFY).await.0.close(4014).await;
    fixture.wait_for_connector("default", "FAILING", "Message Content Intent").await;
}

#[tokio::test]
async fn reply_has_no_allowed_mentions_and_a_stable_nonce() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    fixture.platform.queue_responses("/messages", [Some(json_response(500, json!({})))]);
    fixture
        .wait_until_sent(
            &fixture.send_operator_reply("discord:10", Some("11"), &"@everyone ".repeat(250)).await,
        )
        .await;
    let bodies: Vec<_> = fixture
        .platform
        .get_requests("/channels/11/messages")
        .into_iter()
        .map(|request| request.body)
        .collect();
    assert_eq!(select_values(&bodies, "/allowed_mentions/parse"), vec![json!([]); 3]);
    assert_eq!(select_values(&bodies, "/enforce_nonce"), [true; 3]);
    assert!(bodies[0]["nonce"] == bodies[1]["nonce"] && bodies[1]["nonce"] != bodies[2]["nonce"]);
}

#[tokio::test]
async fn reply_to_a_thread_of_another_channel_fails() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let id = fixture.send_operator_reply("discord:10", Some("21"), "hello").await;
    let failed = fixture.wait_for_reply(&id, json!({ "status": "FAILED" })).await;
    assert!(as_string(&failed["error"]).contains("not a thread of channel 10"));
    assert!(fixture.platform.get_requests("/messages").is_empty());
}

#[tokio::test]
async fn close_code_decides_between_resume_and_identify() {
    let cases = [
        (4000, RESUME),
        (4002, RESUME),
        (4008, RESUME),
        (4003, IDENTIFY),
        (4004, IDENTIFY),
        (4007, IDENTIFY),
        (4009, IDENTIFY),
    ];
    let runs = cases.map(async |(code, expected_opcode)| {
        let fixture = ConnectorFixture::start(&DISCORD).await;
        let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
        gateway.dispatch("TYPING_START", json!({})).await;
        gateway.close(code).await;
        let (_, data) = Gateway::accept(&fixture.platform, expected_opcode).await;
        assert_eq!(data["seq"].as_u64(), (expected_opcode == RESUME).then_some(2), "{code}");
    });
    futures_util::future::join_all(runs).await;
}

#[tokio::test]
async fn repeatedly_rejected_resume_backs_off_and_then_identifies() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    Gateway::accept_new_session(&fixture.platform).await.close(4000).await;
    for _ in 0..3 {
        Gateway::accept(&fixture.platform, RESUME).await.0.close(4000).await;
    }
    Gateway::accept(&fixture.platform, IDENTIFY).await;
    let requests = fixture.platform.get_requests("/gateway/bot");
    for (pair, min_millis) in requests.windows(2).zip([250, 500, 1000, 2000]) {
        assert!((pair[1].at - pair[0].at).as_millis() >= min_millis, "{requests:?}");
    }
}

#[tokio::test]
async fn unacknowledged_heartbeat_ends_the_connection() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut socket = fixture.platform.wait_for_socket().await;
    socket.send(json!({ "op": 10, "d": { "heartbeat_interval": 1000 } })).await;
    assert_eq!(socket.receive().await.unwrap()["op"], IDENTIFY);
    assert_eq!(socket.receive().await.unwrap()["op"], 1);
    socket.send(json!({ "op": 11 })).await;
    assert_eq!(socket.receive().await.unwrap()["op"], 1);
    assert_eq!(socket.receive().await, None);
    fixture.wait_for_connector("default", "FAILING", "heartbeat timed out").await;
}

#[tokio::test]
async fn exhausted_session_start_limit_prevents_identify() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let gateway = Gateway::accept_new_session(&fixture.platform).await;
    let limit = json!({ "remaining": 0, "reset_after": 3_600_000 });
    let info = json!({ "url": fixture.platform.lock_state().get_socket_url(), "session_start_limit": limit });
    fixture.platform.queue_responses("/gateway/bot", [Some(json_response(200, info))]);
    gateway.close(4009).await;
    fixture.wait_for_connector("default", "FAILING", "session start limit").await;
}

#[tokio::test]
async fn command_after_a_display_name_with_spaces_is_executed() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let bot = merge_json(discord_bot(), json!({ "global_name": "Ferry Helper" }));
    gateway.send_message(json!({ "content": "<@99> /status", "mentions": [bot] })).await;
    fixture.wait_for_messages(1).await;
    assert_eq!(fixture.db.sql("SELECT notice_kind FROM outbox").await, ["status-idle"]);
}
