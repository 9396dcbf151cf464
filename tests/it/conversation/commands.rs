use patchbay_core::routing::MINUTE;

use super::*;

const NOTHING_TO_STOP: &str = "There is nothing for you to stop.";

#[tokio::test]
async fn cancelled_turn_loses_its_lease_sends_nothing_and_is_not_retried() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "first", json!({})).await;
    let id = app.claim_single_turn("wren").await["id"].clone();
    let send = r#"mutation { sendReplies(turnId: $id, replies: [{ text: "half" }]) { id } }"#;
    app.execute_with_id(id.clone(), send).await;
    app.route("irc:a", "second", json!({})).await;
    let other_agent = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    assert_eq!(other_agent.get_error_code_with_id(id.clone(), CANCEL_TURN).await, "FORBIDDEN");
    assert_contains_all(&app.cli("turn list --running").await, &[&as_string(&id), "wren"]);
    app.cli(&format!("turn cancel {}", as_string(&id))).await;
    assert_eq!(app.execute_with_id(id.clone(), CANCEL_TURN).await["status"], "CANCELLED");
    for operation in [send, FAIL_TURN, "mutation { completeTurn(id: $id) { id } }"] {
        assert_eq!(app.get_error_code_with_id(id.clone(), operation).await, "LEASE_LOST");
    }

    // The id of a failed attempt cancels the attempt that followed it.
    let failed = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&failed), ["second"]);
    app.execute_with_id(failed["id"].clone(), FAIL_TURN).await;
    app.clock.advance(MINUTE / 2);
    let retry = app.claim_single_turn("wren").await;
    app.execute_with_id(failed["id"].clone(), CANCEL_TURN).await;
    assert_eq!(app.get_error_code_with_id(retry["id"].clone(), FAIL_TURN).await, "LEASE_LOST");
    app.clock.advance(10 * MINUTE);
    assert!(app.claim("wren").await.is_empty());
    assert!(drain_outbox(&app).await.is_empty());

    app.route_and_complete("wren", "irc:a", json!([])).await;
    let completed_id = app.query_column("turns", "id").await.remove(0);
    assert_eq!(app.get_error_code_with_id(completed_id, CANCEL_TURN).await, "CONFLICT");
}

#[tokio::test]
async fn stop_cancels_only_what_its_sender_may_cancel() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.grant_role("irc:admin", "ADMIN", Some("wren")).await;
    route_from(&app, "ada", "irc:a", "running").await;
    let running = app.claim_single_turn("wren").await;
    for (sender, text) in [("bo", "bo 1"), ("ada", "waiting"), ("bo", "bo 2")] {
        route_from(&app, sender, "irc:a", text).await;
    }
    let result = route_from(&app, "bystander", "irc:a", "/stop").await;
    assert_eq!(
        (&result["outcome"], format_verdicts(&result)),
        (&json!("DELIVERED"), vec!["wren COMMAND".to_owned()])
    );
    assert_eq!(app.query_column("turns", "status").await, ["LEASED"]);

    route_from(&app, "ada", "irc:a", "/stop").await;
    assert_eq!(app.get_error_code_with_id(running["id"].clone(), FAIL_TURN).await, "LEASE_LOST");
    assert_eq!(claim_texts(&app).await, [["bo 1", "bo 2"]]);
    let query = "{ turns { nodes { deliveries { wake message { text } } } } }";
    let turns = as_array(&app.execute(query).await["nodes"]);
    let texts: Vec<_> = turns.iter().map(delivery_texts).collect();
    assert_eq!(texts, [vec!["bo 1", "bo 2"], vec!["waiting"], vec!["running"]]);

    route_from(&app, "admin", "irc:a", "/stop").await;
    assert_eq!(app.query_column("turns", "status").await, ["CANCELLED"; 3]);
    assert_eq!(drain_texts(&app).await, [NOTHING_TO_STOP, "Stopped.", "Stopped."]);
    assert_eq!(app.get_total_count("sessions(filter: { waiting: true })").await, 0);
}

#[tokio::test]
async fn stop_leaves_other_chats_later_messages_and_on_redelivery_everything() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    let build =
        |(chat, text)| json!({ "chat": chat, "sender": "u1", "text": text, "externalId": text });
    let messages =
        [("irc:a", "a1"), ("irc:b", "b1"), ("irc:a", "a2"), ("irc:a", "/stop"), ("irc:a", "a3")];
    app.route_batch(messages.map(build).into()).await;
    assert_eq!(app.route_batch(vec![build(("irc:a", "/stop"))]).await[0]["outcome"], "DUPLICATE");
    for expected in ["b1", "a3"] {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), [expected]);
        app.complete(&turn, json!([])).await;
    }
    assert_eq!(drain_texts(&app).await, ["Stopped."]);
}

#[tokio::test]
async fn stop_in_a_thread_covers_that_thread_and_outside_one_the_chat() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "sessionMode": "PER_THREAD" })).await;
    for root in ["t1", "t2"] {
        app.route("irc:a", root, json!({ "threadRoot": root })).await;
    }
    assert_eq!(app.claim("wren").await.len(), 2);
    app.route("irc:a", "/stop", json!({ "threadId": "t1" })).await;
    assert_eq!(app.query_column("turns", "status").await, ["LEASED", "CANCELLED"]);
    app.route("irc:a", "/stop", json!({ "threadRoot": "t3" })).await;
    assert_eq!(app.query_column("turns", "status").await, ["CANCELLED"; 2]);
    assert_eq!(select_strings(&drain_outbox(&app).await, "/threadId"), ["t1", "t3"]);
}

#[tokio::test]
async fn new_cancels_the_old_sessions_turns_and_status_reports_each_state() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "isGroup": false })).await;
    app.route("irc:a", "running", json!({})).await;
    let turn = app.claim_single_turn("wren").await;
    for text in ["waiting", "/status", "/new", "/status", "fresh"] {
        app.route("irc:a", text, json!({})).await;
    }
    let texts = drain_texts(&app).await;
    assert_contains_all(&texts[0], &["wren is working", "Messages waiting for wren: 1."]);
    assert_eq!(texts[1..], ["Started a new conversation.", "Nothing is running or waiting."]);
    assert_eq!(app.get_error_code_with_id(turn["id"].clone(), FAIL_TURN).await, "LEASE_LOST");
    assert_eq!(claim_texts(&app).await, [["fresh"]]);
}

#[tokio::test]
async fn command_in_a_preview_an_edit_or_from_a_bot_cancels_nothing() {
    let rules = json!({ "triggerRules": { "engage": "ALWAYS", "allowBots": true } });
    let app = TestApp::with_wren_in(&["irc:a"], rules).await;
    app.route("irc:a", "question", json!({})).await;
    let explain = r#"{ explainRoute(input: { chat: "irc:a", sender: "u1", text: "/stop" }) { decisions { agent verdict } } }"#;
    assert_eq!(format_verdicts(&app.execute(explain).await), ["wren COMMAND"]);
    for fields in [json!({ "contextOnly": true }), json!({ "isBot": true })] {
        app.route("irc:a", "/stop", fields).await;
    }
    assert_eq!(claim_texts(&app).await, [["question", "/stop"]]);
    assert!(drain_outbox(&app).await.is_empty());
}

#[tokio::test]
async fn stop_before_a_claim_keeps_the_context_for_the_next_turn() {
    let rules = json!({ "triggerRules": { "pattern": "!", "whenIgnored": "ACCUMULATE" } });
    let app = TestApp::with_wren_in(&["irc:a"], rules).await;
    route_from(&app, "bo", "irc:a", "running!").await;
    let running = app.claim_single_turn("wren").await;
    for text in ["one", "wrong!", "/stop"] {
        route_from(&app, "ada", "irc:a", text).await;
    }
    app.complete(&running, json!([])).await;
    assert!(app.claim("wren").await.is_empty());
    for text in ["two", "wrong again!", "/stop"] {
        route_from(&app, "ada", "irc:a", text).await;
    }
    assert_eq!(app.get_total_count("sessions(filter: { waiting: true })").await, 0);
    route_from(&app, "ada", "irc:a", "right!").await;
    assert_eq!(claim_texts(&app).await, [["(one)", "(two)", "right!"]]);
}
