//! Expiry, retention and erasure.

use patchbay_core::routing::DAY;
use serde_json::{Value, json};

use crate::support::{TestApp, as_array, delivery_texts, select_values};

async fn stored_texts(app: &TestApp) -> Vec<String> {
    app.db.sql("SELECT text FROM messages WHERE text IS NOT NULL ORDER BY id").await
}

#[tokio::test]
async fn dropped_and_held_messages_last_a_week_and_delivered_ones_for_ever() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "channelType": "tg", "senderPolicy": "REQUEST_APPROVAL" }))
        .await;
    app.create_rule(
        "moss",
        json!({ "channelType": "irc", "triggerRules": { "engage": "MENTION_STICKY" } }),
    )
    .await;
    app.route("tg:1", "held", json!({})).await;
    app.route("slack:C1", "dropped", json!({})).await;
    app.route("irc:x", "delivered", json!({ "isMention": true })).await;
    app.clock.advance(6 * DAY);
    app.route("tg:1", "held later", json!({})).await;
    app.run_maintenance().await;
    assert_eq!(
        (app.get_total_count("messages").await, app.db.count("routing_counters").await),
        (4, 0)
    );

    app.clock.advance(2 * DAY);
    app.run_maintenance().await;
    assert_eq!(stored_texts(&app).await, ["delivered", "held later"]);
    assert_eq!(
        (app.get_total_count("messages").await, app.get_total_count("approvals").await),
        (2, 1)
    );
    app.clock.advance(400 * DAY);
    app.run_maintenance().await;
    assert_eq!(
        (stored_texts(&app).await, app.get_total_count("approvals").await),
        (vec!["delivered".to_owned()], 0)
    );
}

#[tokio::test]
async fn retention_takes_finished_history_and_leaves_work() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "triggerRules": { "whenIgnored": "ACCUMULATE" } })).await;
    let mention = || json!({ "isMention": true });
    app.route("tg:done", "done", mention()).await;
    app.complete(&app.claim("wren").await[0], json!([{ "text": "sent" }, { "text": "unsent" }]))
        .await;
    app.ack(&app.claim_outbound("telegram").await[0]).await;
    app.route("tg:dead", "dead", mention()).await;
    let fail = "mutation($i: ID!) { failTurn(id: $i, retry: false) { id } }";
    app.gql(fail, json!({ "i": app.claim("wren").await[0]["id"] })).await;
    app.route("tg:waiting", "its context", json!({})).await;
    app.route("tg:waiting", "waiting", mention()).await;
    let chatter: Vec<Value> =
        (0..450).map(|_| json!({ "chat": "tg:idle", "text": "chatter" })).collect();
    app.gql(
        "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }",
        json!({ "m": chatter }),
    )
    .await;

    app.gql("mutation { updateSettings(input: { retentionDays: 30 }) { version } }", json!({}))
        .await;
    app.clock.advance(31 * DAY);
    app.route("tg:idle", "recent", json!({})).await;
    app.run_maintenance().await;
    assert_eq!(stored_texts(&app).await, ["dead", "its context", "waiting", "recent"]);
    assert_eq!(app.db.sql("SELECT text FROM outbox WHERE notice_kind IS NULL").await, ["unsent"]);
    assert_eq!(
        select_values(&as_array(&app.claim("wren").await[0]["deliveries"]), "/message/text"),
        ["its context", "waiting"]
    );
}

#[tokio::test]
async fn erasure_follows_linked_identities_and_spares_everyone_else() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_PERSON" })).await;
    app.create_rule("moss", json!({ "channelType": "wa", "senderPolicy": "REQUEST_APPROVAL" }))
        .await;
    app.gql(
        r#"mutation { linkIdentities(identities: ["tg:u1", "slack:u1", "wa:u1"]) { id } }"#,
        json!({}),
    )
    .await;
    let own = app
        .route_and_get_session_id(
            "tg:u1",
            json!({ "isGroup": false, "senderName": "Ada", "metadata": { "phone": 1 } }),
        )
        .await;
    app.route("slack:C1", "in a group", json!({ "attachments": [{ "fileId": "F1" }] })).await;
    app.route("wa:1", "held", json!({})).await;
    app.route("irc:x", "another u1", json!({})).await;
    app.gql(
        r#"mutation($s: ID!) { setSessionState(sessionId: $s, state: "conversation-1") { id } }"#,
        json!({ "s": own }),
    )
    .await;

    let erased = app
        .gql(r#"mutation { erasePerson(identity: "slack:u1") { messageCount } }"#, json!({}))
        .await;
    assert_eq!(erased["messageCount"], 3);
    assert_eq!(
        (stored_texts(&app).await, app.get_total_count("approvals").await),
        (vec!["another u1".to_owned()], 0)
    );
    assert_eq!(
        app.db
            .count(
                "messages WHERE coalesce(sender, sender_name, metadata, attachments) IS NOT NULL"
            )
            .await,
        1
    );
    let session = app
        .gql(
            "query($s: ID!) { session(id: $s) { status state deliveries { totalCount } } }",
            json!({ "s": own }),
        )
        .await;
    assert_eq!(
        session,
        json!({ "status": "CLOSED", "state": null, "deliveries": { "totalCount": 1 } })
    );
}

#[tokio::test]
async fn erasure_takes_what_agents_wrote_in_answer_and_leaves_other_turns() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.execute(r#"mutation { linkAgents(from: "wren", to: "moss") { id } }"#).await;
    let replies = json!([
        { "text": "pelican, sent" },
        { "text": "pelican, blocked", "chat": "irc:elsewhere" },
        { "text": "pelican?", "agent": "moss" },
    ]);
    app.route("irc:a", "before", json!({ "sender": "u2" })).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "for u2" }])).await;
    app.route_and_complete("wren", "irc:a", replies).await;
    for _ in 0..2 {
        app.ack(&app.claim_outbound("irc").await[0]).await;
    }
    app.complete(&app.claim_single_turn("moss").await, json!([{ "text": "pelican!" }])).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "pelican, unsent" }]))
        .await;
    app.route("irc:a", "after", json!({ "sender": "u2" })).await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "for u2 again" }])).await;

    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    assert_eq!(stored_texts(&app).await, ["before", "after"]);
    let replies = app.db.sql("SELECT text FROM outbox WHERE text <> '' ORDER BY id").await;
    assert_eq!(replies, ["for u2", "for u2 again"]);
    assert_eq!(select_values(&app.claim_outbound("irc").await, "/text"), ["for u2 again"]);
}

#[tokio::test]
async fn a_turn_under_way_starts_over_without_the_erased_person() {
    let app = TestApp::with_wren_in(&["irc:group", "irc:alone"], json!({})).await;
    app.route("irc:alone", "pelican", json!({})).await;
    app.route("irc:group", "pelican", json!({})).await;
    app.route("irc:group", "mine", json!({ "sender": "u2" })).await;
    let under_way = app.claim("wren").await;
    assert_eq!(under_way.len(), 2);

    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    let complete = r#"mutation { completeTurn(id: $id, replies: [{ text: "pelican" }]) { id } }"#;
    for turn in under_way {
        assert_eq!(app.get_error_code_with_id(turn["id"].clone(), complete).await, "LEASE_LOST");
    }
    assert_eq!(app.execute("{ queues { waitingTurns } }").await["waitingTurns"], 1);
    let again = app.claim_single_turn("wren").await;
    assert_eq!(
        select_values(&as_array(&again["deliveries"]), "/message/text"),
        [json!(null), json!("mine")]
    );
}

#[tokio::test]
async fn erased_messages_alone_wake_nobody_and_read_as_unanswered() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let erased = app.route("irc:a", "pelican", json!({})).await["messageId"].clone();
    app.claim_single_turn("wren").await;
    for (thread, sender) in [("1", "u2"), ("2", "u1"), ("3", "u2"), ("4", "u1")] {
        app.route("irc:a", thread, json!({ "sender": sender, "threadId": thread })).await;
    }
    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    for expected in ["1", "3"] {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(
            (delivery_texts(&turn), &turn["attempt"]),
            (vec![expected.to_owned()], &json!(1))
        );
        app.complete(&turn, json!([])).await;
    }
    assert!(app.claim("wren").await.is_empty());
    let message =
        app.execute_with_id(erased, "{ message(id: $id) { answers { progress } } }").await;
    assert_eq!(message["answers"], json!([{ "progress": "UNANSWERED" }]));
}

#[tokio::test]
async fn erasure_follows_the_turns_that_held_a_message_and_no_others_with_the_same_question() {
    let rules = |ignored| json!({ "triggerRules": { "pattern": "!", "whenIgnored": ignored } });
    let app = TestApp::with_wren_in(&["irc:a"], rules("ACCUMULATE")).await;
    app.create_wiring("moss", "irc:a", rules("DROP")).await;
    for agent in ["second", "third"] {
        app.create_agent(agent, json!({})).await;
    }
    for (from, to) in [("wren", "second"), ("wren", "third"), ("moss", "third")] {
        app.execute(&format!(r#"mutation {{ linkAgents(from: "{from}", to: "{to}") {{ id }} }}"#))
            .await;
    }
    app.route("irc:a", "pelican", json!({})).await;
    app.route("irc:a", "remind me!", json!({ "sender": "u2" })).await;
    let schedule = r#"mutation($t: ID, $p: String!) {
        createSchedule(turnId: $t, input: { prompt: $p, kind: INTERVAL, value: "1h" }) { id } }"#;
    for (agent, said, asked) in [("wren", "pelican", "second"), ("moss", "for u2", "third")] {
        let turn = app.claim_single_turn(agent).await;
        app.gql(schedule, json!({ "t": turn["id"], "p": said })).await;
        app.complete(&turn, json!([{ "text": said, "agent": asked }])).await;
    }
    app.complete(&app.claim_single_turn("second").await, json!([{ "text": "pelican!" }])).await;
    let passed_on = json!([{ "text": "pelican?", "agent": "third" }]);
    app.complete(&app.claim_single_turn("wren").await, passed_on).await;
    assert_eq!(app.db.count("messages WHERE text LIKE 'pelican%'").await, 4);

    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    assert_eq!(stored_texts(&app).await, ["remind me!", "for u2"]);
    assert_eq!(app.query_column("schedules", "prompt").await, ["for u2"]);
}
