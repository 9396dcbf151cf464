//! Where a session may write, and what it may tell.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn one_customer_cannot_make_the_default_agent_write_to_another() {
    let app = TestApp::with_wren_in(&["irc:wired"], json!({})).await;
    app.create_chat("irc:off", json!({})).await;
    app.create_wiring("wren", "irc:off", json!({ "enabled": false })).await;
    app.create_rule("wren", json!({})).await;
    let theirs = app.route_and_complete("wren", "irc:other", json!([{ "text": "x" }])).await;
    assert_eq!(reply_statuses(&theirs), ["PENDING"]);
    let to = ["irc:own", "irc:wired", "irc:other", "irc:off", "irc:unknown"];
    let replies = json!(to.map(|chat| json!({ "text": "x", "chat": chat })));
    let expected = ["PENDING", "PENDING", "NOT_PERMITTED", "NOT_PERMITTED", "NOT_PERMITTED"];
    assert_eq!(reply_statuses(&app.route_and_complete("wren", "irc:own", replies).await), expected);

    // The notice of a blocked reply bears that chat's address, but is no message from it.
    app.route("irc:own", "again", json!({})).await;
    let turn = app.claim_single_turn("wren").await;
    let foreign = &app.query_column(r#"messages(filter: { chat: "irc:other" })"#, "id").await[0];
    let query = "mutation($t: ID!, $m: ID) { completeTurn(id: $t, replies: [{ text: \"a\" }, { text: \"b\", inReplyTo: $m }]) { id } }";
    assert_eq!(
        app.expect_error_code(query, json!({ "t": turn["id"], "m": foreign })).await,
        "BAD_INPUT"
    );
    let notice = &turn["deliveries"][0]["message"]["id"];
    let tries = json!([{ "text": "x", "inReplyTo": notice }, { "text": "x", "chat": "irc:other" }]);
    assert_eq!(reply_statuses(&app.complete(&turn, tries).await), ["NOT_PERMITTED"; 2]);
    assert_eq!(app.get_total_count("outboundMessages").await, 8);
}

#[tokio::test]
async fn context_taints_a_session_for_good() {
    let joint = json!({ "sessionMode": "AGENT_SHARED", "triggerRules": { "pattern": "question", "whenIgnored": "ACCUMULATE" } });
    let app = TestApp::with_wren_in(&["irc:open", "mail:board"], joint).await;
    app.create(
        "ChannelAccount",
        json!({ "channelType": "mail", "classification": "CONFIDENTIAL" }),
    )
    .await;
    let both = json!([{ "text": "x" }, { "text": "x", "chat": "mail:board" }]);
    assert_eq!(
        reply_statuses(&app.route_and_complete("wren", "irc:open", both.clone()).await),
        ["PENDING"; 2]
    );
    app.route("mail:board", "the figures", json!({})).await;
    assert_eq!(
        reply_statuses(&app.route_and_complete("wren", "irc:open", both.clone()).await),
        ["WRITE_DOWN", "PENDING"]
    );
    app.update_chat("mail:board", json!({ "classification": "PUBLIC" })).await;
    assert_eq!(
        reply_statuses(&app.route_and_complete("wren", "irc:open", both).await),
        ["WRITE_DOWN"; 2]
    );
    let sent = app.claim_outbound("mail").await;
    app.ack(&sent[0]).await;
    assert!(app.claim_outbound("mail").await.is_empty(), "written while the chat was confidential");
}

#[tokio::test]
async fn taint_rises_only_and_not_past_the_ceiling() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_agent("wren", json!({ "classificationCeiling": "INTERNAL", "isMain": true })).await;
    let session = app.route_and_get_session_id("irc:a", json!({})).await;
    let turn = app.claim_single_turn("wren").await;
    let raise =
        |level| format!("mutation {{ raiseTaint(sessionId: $id, level: {level}) {{ taint }} }}");
    assert_eq!(app.get_error_code_with_id(&*session, &raise("CONFIDENTIAL")).await, "FORBIDDEN");
    for level in ["INTERNAL", "PUBLIC"] {
        assert_eq!(app.execute_with_id(&*session, &raise(level)).await["taint"], "INTERNAL");
    }
    app.create_chat("irc:inside", json!({ "classification": "INTERNAL" })).await;
    let replies = json!([{ "text": "x" }, { "text": "x", "chat": "irc:new" }, { "text": "x", "chat": "irc:inside" }]);
    assert_eq!(
        reply_statuses(&app.complete(&turn, replies).await),
        ["WRITE_DOWN", "WRITE_DOWN", "PENDING"]
    );
}

#[tokio::test]
async fn only_the_main_agent_broadcasts_and_only_what_is_meant_for_readers() {
    let app =
        TestApp::with_wren_in(&["irc:a", "irc:mute", "irc:paused", "mail:b"], json!({})).await;
    app.update_chat("irc:mute", json!({ "listenOnly": true })).await;
    app.execute(r#"mutation { pauseChat(chat: "irc:paused") { id } }"#).await;
    app.route("irc:a", "tell all", json!({})).await;
    let turn = app.claim_single_turn("wren").await["id"].clone();
    let broadcast = r#"mutation { broadcast(turnId: $id, text: "[HELP] news<internal>", channelType: "irc")
        { chat text status blockReason } }"#;
    assert_eq!(app.get_error_code_with_id(turn.clone(), broadcast).await, "FORBIDDEN");
    app.update_agent("wren", json!({ "isMain": true, "escalationMarker": "[HELP]" })).await;
    let sent = as_array(&app.execute_with_id(turn, broadcast).await);
    assert_eq!(select_strings(&sent, "/chat"), ["irc:a", "irc:paused"]);
    assert_eq!(reply_statuses(&sent), ["PENDING", "PAUSED"]);
    assert_eq!(sent[0]["text"], "news");
}
