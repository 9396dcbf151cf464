//! Subscriptions with a filter and `after`.

use serde_json::{Value, json};

use crate::subscriptions::Socket;
use crate::support::*;

async fn subscribe(api: &Api, selection: &str) -> Socket {
    let mut socket = Socket::signed_in(api).await;
    socket.start("feed", &format!("subscription {{ {selection} }}")).await;
    socket
}

async fn receive_events(socket: &mut Socket, count: usize) -> Vec<Value> {
    let mut events = Vec::new();
    for _ in 0..count {
        events.push(socket.event().await);
    }
    events
}

#[tokio::test]
async fn messages_resume_from_a_cursor_across_a_restart_and_on_another_node() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:other"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.grant_role("irc:u1", "MEMBER", Some("wren")).await;
    let select_after = |cursor: &Value| {
        format!(r#"messageRouted(after: {cursor}, filter: {{chat: "irc:a"}}) {{ cursor text }}"#)
    };
    let start = app.execute("{ eventCursor }").await;
    app.route("irc:a", "held", json!({ "sender": "unknown" })).await;
    let first = subscribe(&app, &select_after(&start)).await.event().await;
    assert_eq!(first["text"], "held");

    let mut expected = Vec::from_iter((0..120).map(|index| index.to_string()));
    let pairs = expected.iter().flat_map(|text| {
        ["irc:a", "irc:other"].map(|chat| json!({ "chat": chat, "text": text, "sender": "u1" }))
    });
    app.route_batch(pairs.collect()).await;
    let approval_id = app.query_column("approvals", "id").await.remove(0);
    app.execute_with_id(approval_id, "mutation { approveSender(id: $id) { outcome } }").await;
    let app = app.restart().await;
    let other_node = app.start_second_node().await;
    let mut socket = subscribe(&other_node, &select_after(&first["cursor"])).await;
    app.route("irc:a", "live", json!({})).await;
    expected.extend(["held", "live"].map(str::to_owned));
    let events = receive_events(&mut socket, expected.len()).await;
    assert_eq!(select_strings(&events, "/text"), expected);
    assert_eq!(
        subscribe(&app, &select_after(&events[120]["cursor"])).await.event().await,
        events[121]
    );

    for invalid in ["junk", "999999999"] {
        let response = subscribe(&app, &select_after(&json!(invalid))).await.receive().await;
        assert_eq!(response["payload"]["errors"][0]["extensions"]["code"], "BAD_INPUT");
    }
}

#[tokio::test]
async fn every_subscription_replays_only_the_events_of_its_filter() {
    let app = TestApp::empty().await;
    for (agent, chat) in [("moss", "irc:a"), ("wren", "irc:b")] {
        app.create_agent(agent, json!({ "escalationMarker": "[HELP]" })).await;
        app.create_chat(chat, json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
        app.create_wiring(agent, chat, json!({})).await;
        app.grant_role("irc:u1", "MEMBER", Some(agent)).await;
        app.route(chat, "held", json!({ "sender": "unknown" })).await;
        let replies = json!([{ "text": agent, "chat": "irc:forbidden" }, { "text": "[HELP]" }]);
        app.route_and_complete(agent, chat, replies).await;
    }
    let session_id = app.query_column("sessions", "id").await.remove(0);
    app.execute_with_id(&*session_id, "mutation { resetSession(id: $id) { id } }").await;
    let (by_chat, by_agent) = (r#"chat: "irc:b""#, r#"agent: "wren""#);
    let (chat_field, chat_pointer) = ("messagingGroup { jid }", "/messagingGroup/jid");
    for (name, filter, fields, pointer, expected) in [
        ("messageRouted", "verdict: WOKE", "cursor chat", "/chat", &["irc:a", "irc:b"][..]),
        ("sessionChanged", by_agent, "cursor id", "/id", &[&session_id, &session_id]),
        (
            "approvalChanged",
            by_chat,
            &format!("cursor approval {{ {chat_field} }}"),
            "/approval/messagingGroup/jid",
            &["irc:b"],
        ),
        ("failureRaised", by_agent, "... on OutboundMessage { cursor text }", "/text", &["wren"]),
        ("chatEscalated", by_chat, &format!("cursor {chat_field}"), chat_pointer, &["irc:b"]),
        (
            "topologyChanged",
            by_chat,
            "cursor table",
            "/table",
            &["messaging_groups", "messaging_group_agents"],
        ),
    ] {
        let mut cursor = json!("0");
        for expected in expected {
            let selection = format!("{name}(after: {cursor}, filter: {{{filter}}}) {{ {fields} }}");
            let event = subscribe(&app, &selection).await.event().await;
            assert_eq!(event.pointer(pointer).unwrap(), expected, "{selection}");
            assert_ne!(event["cursor"], cursor);
            cursor = event["cursor"].clone();
        }
    }
}

#[tokio::test]
async fn agent_token_cannot_filter_by_another_agents_decision() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let rules = json!({ "pattern": "moss", "whenIgnored": "ACCUMULATE" });
    app.create_wiring("moss", "irc:a", json!({ "triggerRules": rules })).await;
    for text in ["only wren wakes", "moss wakes"] {
        app.route("irc:a", text, json!({})).await;
    }
    let moss = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    let by_verdict = r#"messageRouted(after: "0", filter: {verdict: WOKE}) { text }"#;
    assert_eq!(subscribe(&moss, by_verdict).await.event().await["text"], "moss wakes");
    let response = subscribe(&moss, r#"messageRouted(filter: {agent: "wren"}) { text }"#)
        .await
        .receive()
        .await;
    assert_eq!(response["payload"]["errors"][0]["extensions"]["code"], "FORBIDDEN");
}

#[tokio::test]
async fn filters_cover_an_alias_and_a_chat_that_are_added_later() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let mut messages =
        Socket::subscribed(&app, r#"messageRouted(filter: {chat: "irc:a"}) { chat }"#).await;
    let selection = r#"sessionChanged(filter: {search: "support"}) { messagingGroup { jid } }"#;
    let mut sessions = Socket::subscribed(&app, selection).await;
    app.execute(r#"mutation { addChatAlias(chat: "irc:a", alias: "irc:alias") { id } }"#).await;
    app.create_chat("irc:b", json!({ "name": "Support" })).await;
    app.create_wiring("wren", "irc:b", json!({})).await;
    for chat in ["irc:alias", "irc:b"] {
        app.route(chat, "x", json!({})).await;
    }
    assert_eq!(messages.event().await["chat"], "irc:alias");
    assert_eq!(sessions.event().await["messagingGroup"]["jid"], "irc:b");
}

#[tokio::test]
async fn message_that_was_held_and_released_during_a_disconnection_is_replayed_once() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.route("irc:a", "held", json!({})).await;
    let approval_id = app.query_column("approvals", "id").await.remove(0);
    app.execute_with_id(approval_id, "mutation { approveSender(id: $id) { outcome } }").await;
    app.route("irc:a", "later", json!({})).await;
    let mut socket = subscribe(&app, r#"messageRouted(after: "0") { text }"#).await;
    assert_eq!(select_strings(&receive_events(&mut socket, 2).await, "/text"), ["held", "later"]);
}
