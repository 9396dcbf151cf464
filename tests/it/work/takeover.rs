//! A person takes a chat over.

use patchbay_core::routing::MINUTE;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn a_pause_collects_context_and_lets_only_the_operator_speak() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "early", json!({})).await;
    let under_way = app.claim_single_turn("wren").await;
    app.execute(r#"mutation { pauseChat(chat: "irc:a", minutes: 5) { id } }"#).await;
    assert_eq!(
        reply_statuses(&app.complete(&under_way, json!([{ "text": "x" }])).await),
        ["PAUSED"]
    );
    assert_eq!(app.route_and_get_verdicts("irc:a", "help", json!({})).await, "wren PAUSED");
    app.execute(
        r#"mutation { sendOperatorReply(input: { chat: "irc:a", text: "a person" }) { id } }"#,
    )
    .await;
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["a person"]);
    assert!(app.claim("wren").await.is_empty());

    app.clock.advance(5 * MINUTE);
    assert_eq!(app.get_total_count("messagingGroups(filter: { paused: true })").await, 0);
    app.route("irc:a", "thanks", json!({})).await;
    assert_eq!(
        delivery_texts(&app.claim_single_turn("wren").await)[1..],
        ["(help)", "(a person)", "thanks"]
    );
}

#[tokio::test]
async fn an_escalation_is_sent_without_its_marker_and_then_pauses_the_chat() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.update_agent("wren", json!({ "escalationMarker": "[HELP]" })).await;
    let quiet = json!([{ "text": "<internal>[HELP]</internal><think>[HELP]</think>" }, { "text": "[HELP]", "chat": "irc:other" }]);
    assert!(app.route_and_complete("wren", "irc:a", quiet).await.is_empty());
    assert_eq!(app.get_total_count("messagingGroups(filter: { paused: true })").await, 0);

    app.route_and_complete(
        "wren",
        "irc:a",
        json!([{ "text": "sorry" }, { "text": "one moment [HELP]" }]),
    )
    .await;
    assert_eq!(
        app.query_column("messagingGroups(filter: { paused: true })", "jid").await,
        ["irc:a"]
    );
    for said in ["sorry", "one moment"] {
        let out = app.claim_outbound("irc").await;
        assert_eq!(select_strings(&out, "/text"), [said]);
        app.ack(&out[0]).await;
    }
    assert_eq!(app.route_and_get_verdicts("irc:a", "hello?", json!({})).await, "wren PAUSED");
}

#[tokio::test]
async fn an_operators_reply_enters_only_the_session_of_its_thread() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "sessionMode": "PER_THREAD" })).await;
    let session = app.route_and_get_session_id("irc:a", json!({ "threadRoot": "1" })).await;
    app.route_and_get_session_id("irc:a", json!({ "threadRoot": "2" })).await;
    let reply = r#"mutation { sendOperatorReply(input: { sessionId: $id, text: "hi" }) { threadId blockReason } }"#;
    assert_eq!(
        app.execute_with_id(&*session, reply).await,
        json!({ "threadId": "1", "blockReason": null })
    );
    app.update_chat("irc:a", json!({ "listenOnly": true })).await;
    assert_eq!(app.execute_with_id(&*session, reply).await["blockReason"], "LISTEN_ONLY");
    let sessions = app.execute("{ sessions { nodes { label lastSeq } } }").await;
    assert_eq!(
        sessions["nodes"],
        json!([{ "label": "2", "lastSeq": 1 }, { "label": "1", "lastSeq": 2 }])
    );
}

const OPERATOR_REPLY: &str =
    "mutation($i: OperatorReplyInput!) { sendOperatorReply(input: $i) { chat threadId } }";

#[tokio::test]
async fn operator_reply_goes_to_the_chosen_message_after_later_arrivals() {
    let cases = [
        ("AGENT_SHARED", "irc:b", json!({})),
        ("SHARED", "irc:a", json!({})),
        ("SHARED", "irc:a", json!({ "threadId": "2" })),
    ];
    for (mode, later_chat, later_fields) in cases {
        let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({ "sessionMode": mode })).await;
        let chosen = app.route("irc:a", "question", json!({ "threadId": "1" })).await;
        let (message_id, session_id) = (&chosen["messageId"], &chosen["decisions"][0]["sessionId"]);
        let expected = json!({ "chat": "irc:a", "threadId": "1" });
        let by_session = json!({ "i": { "text": "hi", "sessionId": session_id } });
        assert_eq!(app.gql(OPERATOR_REPLY, by_session.clone()).await, expected);

        app.route(later_chat, "later", later_fields).await;
        assert_eq!(app.expect_error_code(OPERATOR_REPLY, by_session).await, "BAD_INPUT");
        for session_id in [session_id, &json!(null)] {
            let input = json!({ "text": "hi", "inReplyTo": message_id, "sessionId": session_id });
            assert_eq!(app.gql(OPERATOR_REPLY, json!({ "i": input })).await, expected);
        }
        assert_eq!(app.get_total_count("sessions").await, 1);
    }
}

#[tokio::test]
async fn operator_reply_to_a_thread_root_enters_its_thread_and_session() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "sessionMode": "PER_THREAD" })).await;
    let chosen = app.route("irc:a", "question", json!({ "threadRoot": "1" })).await;
    let other_session_id =
        app.route_and_get_session_id("irc:a", json!({ "threadRoot": "2" })).await;
    let input = json!({ "text": "hi", "inReplyTo": chosen["messageId"] });
    assert_eq!(app.gql(OPERATOR_REPLY, json!({ "i": input })).await["threadId"], "1");
    assert_eq!(app.get_total_count("sessions").await, 2);

    for conflicting in [
        json!({ "sessionId": other_session_id }),
        json!({ "chat": "irc:a" }),
        json!({ "threadId": "2" }),
    ] {
        let variables = json!({ "i": merge_json(input.clone(), conflicting) });
        assert_eq!(app.expect_error_code(OPERATOR_REPLY, variables).await, "BAD_INPUT");
    }
}

#[tokio::test]
async fn operator_reply_skips_an_agent_that_rejected_the_sender_of_the_question() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let rules = json!({ "engage": "ALWAYS", "excludeSenders": ["irc:u1"] });
    app.create_wiring("moss", "irc:a", json!({ "triggerRules": rules })).await;
    let question = app.route("irc:a", "question", json!({})).await;
    let reply =
        r#"mutation { sendOperatorReply(input: { inReplyTo: $id, text: "answer" }) { id } }"#;
    app.execute_with_id(as_string(&question["messageId"]), reply).await;
    assert_eq!((app.db.count("sessions").await, app.db.count("deliveries").await), (1, 2));
}
