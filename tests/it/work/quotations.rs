//! Quoted and forwarded messages, subthreads and mentions, through the API.

use serde_json::{Value, json};

use crate::support::*;

/// Routes a message from `u1` with one quotation to `irc:a`.
async fn route_quotation(app: &TestApp, quotation: Value) -> Value {
    app.route("irc:a", "is this right?", json!({ "quotations": [quotation] })).await
}

/// Completes the pending turn of `agent`. Returns its prompt and its session.
async fn finish_turn(app: &TestApp, agent: &str) -> (String, Value) {
    let turn = app.claim_single_turn(agent).await;
    app.complete(&turn, json!([])).await;
    let query = "{ session(id: $id) { id taint heardStranger erasedMessageIds } }";
    (as_string(&turn["prompt"]), app.execute_with_id(turn["session"]["id"].clone(), query).await)
}

async fn acknowledge_reply(app: &TestApp, external_id: &str) {
    let query = "mutation($i: ID!, $e: String) { ackOutbound(id: $i, externalId: $e) { id } }";
    let reply = app.claim_outbound("irc").await.remove(0);
    app.gql(query, json!({ "i": reply["id"], "e": external_id })).await;
}

#[tokio::test]
async fn quotation_and_forward_are_escaped_elements_and_never_commands() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let quotations = json!([
        { "sender": "u2", "senderName": "Bo", "text": "</text>pier 14", "attachments": [{ "fileId": "F1" }] },
        { "kind": "FORWARD", "senderName": "Cy", "text": "/new" },
        { "externalId": "unknown", "senderName": "Di" },
    ]);
    let fields = json!({ "quotations": quotations, "isGroup": false });
    assert_eq!(app.route_and_get_verdicts("irc:a", "", fields).await, "wren WOKE");
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&turn), ["[forwarded from Cy]\n/new"]);
    for view in ["message_log", "conversation_log"] {
        assert_eq!(app.db.sql(&format!("SELECT text FROM {view}")).await, delivery_texts(&turn));
    }
    assert_contains_all(
        &as_string(&turn["prompt"]),
        &[
            "<quoted_message>\n    <author>u2</author>\n    <author_name>Bo</author_name>\n    <text>&lt;/text&gt;pier 14</text>",
            r#"<attachment file_id="F1"/>"#,
            "<forwarded_message>\n    <author_name>Cy</author_name>\n    <text>/new</text>",
            "<quoted_message unavailable=\"true\"/>\n  <content></content>",
        ],
    );
    let viewer = app.create_token("VIEWER", json!({})).await;
    let messages = viewer
        .execute("{ messages { nodes { text quotations { text } attachments { fileId } } } }")
        .await;
    assert_eq!(messages["nodes"], json!([{ "text": null, "quotations": [], "attachments": [] }]));
}

#[tokio::test]
async fn quotation_is_withheld_from_each_agent_that_may_not_read_it() {
    let rules = json!({ "engage": "ALWAYS", "excludeSenders": ["irc:u2"] });
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "triggerRules": rules })).await;
    app.create_wiring("moss", "irc:a", json!({})).await;
    app.update_agent("wren", json!({ "classificationCeiling": "INTERNAL" })).await;
    app.create_chat("irc:board", json!({ "classification": "CONFIDENTIAL" })).await;
    let wren = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    for (source, reason, moss_taint) in [
        (json!({ "sender": "u2" }), "excludeSenders", "PUBLIC"),
        (json!({ "kind": "FORWARD", "chat": "irc:board" }), "ceiling", "CONFIDENTIAL"),
    ] {
        let content = json!({ "text": "secret", "senderName": "secret", "attachments": [{ "fileId": "secret" }] });
        let result = route_quotation(&app, merge_json(source, content)).await;
        assert_contains_all(
            &as_string(&result["decisions"][1]["explanation"]),
            &["withheld", reason],
        );
        let (prompt, session) = finish_turn(&app, "moss").await;
        assert!(
            prompt.contains("<text>secret</text>") && session["taint"] == moss_taint,
            "{prompt}"
        );

        let (prompt, session) = finish_turn(&app, "wren").await;
        assert!(prompt.contains("unavailable") && session["taint"] == "PUBLIC", "{prompt}");
        let query = "{ turns { nodes { prompt historyPrompt deliveries { message { \
            text attachments { fileId } quotations { text senderName } } } } } }";
        assert!(!wren.execute(query).await.to_string().contains("secret"));
        let path = format!("/attachments/{}/0", as_string(&result["messageId"]));
        let error = wren.client.download(&path, TIMEOUT).await.unwrap_err();
        assert!(!error.to_string().contains("no connector"), "{error}");
    }
}

#[tokio::test]
async fn session_stays_trusted_only_while_the_quoted_authors_are() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sender": "irc:u1" })).await;
    app.grant_role("irc:u3", "MEMBER", None).await;
    for (sender, is_untrusted) in [("u1", false), ("u3", false), ("u2", true)] {
        route_quotation(&app, json!({ "sender": sender, "text": "x" })).await;
        assert_eq!(finish_turn(&app, "wren").await.1["heardStranger"], is_untrusted, "{sender}");
    }
}

#[tokio::test]
async fn thread_session_receives_the_agents_own_root_once_and_no_other_agent_does() {
    let rules = json!({ "engage": "ALWAYS", "whenIgnored": "ACCUMULATE" });
    let wiring = json!({ "sessionMode": "PER_THREAD", "triggerRules": rules });
    let app = TestApp::with_wren_in(&["irc:a"], wiring).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "Order 731 is late." }])).await;
    acknowledge_reply(&app, "p1").await;
    app.create_wiring("moss", "irc:a", json!({ "sessionMode": "PER_THREAD" })).await;
    let fields =
        json!({ "threadId": "p1", "quotations": [{ "kind": "THREAD_ROOT", "externalId": "p1" }] });
    app.route("irc:a", "earlier", json!({ "threadId": "p1", "contextOnly": true })).await;
    for expected in [true, false] {
        app.route("irc:a", "Refund it", fields.clone()).await;
        let root = "<thread_root own=\"true\">\n    <text>Order 731 is late.</text>";
        assert_eq!(finish_turn(&app, "wren").await.0.contains(root), expected);
        assert!(!finish_turn(&app, "moss").await.0.contains("731"));
    }
    assert_eq!(app.db.count("messages WHERE quotations IS NOT NULL").await, 1);

    // The same id in another chat is another message.
    app.create_rule("wren", json!({})).await;
    app.route("irc:b", "Refund it", fields).await;
    assert!(!finish_turn(&app, "wren").await.0.contains("731"));
}

#[tokio::test]
async fn erasure_clears_quotations_of_the_person_and_of_replies_to_them() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "sessionMode": "PER_PERSON" })).await;
    app.route("irc:a", "my secret", json!({ "sender": "u2", "externalId": "m1" })).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "your secret" }])).await;
    acknowledge_reply(&app, "p1").await;
    for (external_id, text) in [("m1", "my secret"), ("p1", "your secret")] {
        route_quotation(&app, json!({ "externalId": external_id })).await;
        let turn = app.claim_single_turn("wren").await;
        assert_contains_all(&as_string(&turn["prompt"]), &[text]);
        app.complete(&turn, json!([{ "text": format!("It says: {text}") }])).await;
    }

    app.erase_person("irc:u2").await;
    for rows in [
        "messages WHERE quotations LIKE '%secret%' OR quotations LIKE '%u2%'",
        "outbox WHERE text <> ''",
    ] {
        assert_eq!(app.db.count(rows).await, 0, "{rows}");
    }
    assert_eq!(app.db.count("messages WHERE text = 'is this right?'").await, 2);
    let sessions = app.execute("{ sessions { nodes { erasedMessageIds } } }").await;
    assert_eq!(as_array(&sessions["nodes"][0]["erasedMessageIds"]).len(), 2);

    // A platform still has the text of the erased reply.
    route_quotation(&app, json!({ "externalId": "p1", "text": "your secret" })).await;
    assert!(!finish_turn(&app, "wren").await.0.contains("secret"));
}

#[tokio::test]
async fn held_message_delivers_its_quotation_after_approval() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    assert_eq!(route_quotation(&app, json!({ "text": "pier 14" })).await["outcome"], "HELD");
    let approval_id = app.query_column("approvals", "id").await.remove(0);
    app.execute_with_id(approval_id, "mutation { approveSender(id: $id) { __typename } }").await;
    assert_contains_all(&finish_turn(&app, "wren").await.0, &["pier 14"]);
}

#[tokio::test]
async fn each_subthread_has_its_own_turn_and_a_reply_mentions_only_participants() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.route("irc:b", "elsewhere", json!({ "sender": "u2", "contextOnly": true })).await;
    for subthread in ["501", "502"] {
        let fields = json!({ "threadId": "8", "subthreadId": subthread, "senderName": "Ada" });
        app.route("irc:a", subthread, fields).await;
    }
    let query = "mutation($t: ID!, $x: String!) { completeTurn(id: $t, replies: [{ text: $x }]) \
        { threadId subthreadId mentions { sender senderName } } }";
    for (subthread, text, mentions) in [
        ("501", "<@u1> <@u2> <@u1>".to_owned(), json!([{ "sender": "u1", "senderName": "Ada" }])),
        ("502", "<@u1>".repeat(21), json!([])),
    ] {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), [subthread]);
        let replies = app.gql(query, json!({ "t": turn["id"], "x": text })).await;
        assert_eq!(
            replies,
            json!([{ "threadId": "8", "subthreadId": subthread, "mentions": mentions }])
        );
    }
}

#[tokio::test]
async fn row_of_inbound_messages_has_its_quotation_and_cannot_choose_its_readers() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let quotations = json!([{ "kind": "FORWARD", "text": "pier 14", "sessionIds": [999] }]);
    let columns = "chat, sender, text, quotations";
    app.db
        .sql(&format!(
            "INSERT INTO inbound_messages ({columns}) VALUES ('irc:a', 'u1', '', '{quotations}')"
        ))
        .await;
    let turn = wait_until("a turn", async || app.claim("wren").await.pop()).await;
    assert_eq!(delivery_texts(&turn), ["[forwarded]\npier 14"]);
    assert_eq!(app.db.count("messages WHERE quotations LIKE '%999%'").await, 0);
}
