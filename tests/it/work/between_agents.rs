//! Questions and answers between agents.

use serde_json::json;

use crate::support::*;

async fn linked(pairs: &[(&str, &str)]) -> TestApp {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    for (from, to) in pairs {
        app.execute(&format!(r#"mutation {{ linkAgents(from: "{from}", to: "{to}") {{ id }} }}"#))
            .await;
    }
    app
}

fn question_for(agent: &str) -> serde_json::Value {
    json!([{ "text": "what?", "agent": agent }])
}

#[tokio::test]
async fn a_link_runs_one_way_and_stops_at_the_ceiling() {
    let app = linked(&[("moss", "wren")]).await;
    for agent in ["moss", "wren", "nobody"] {
        assert_eq!(
            reply_statuses(&app.route_and_complete("wren", "irc:a", question_for(agent)).await),
            ["NOT_PERMITTED"]
        );
    }
    app.update_agent("wren", json!({ "isMain": true })).await;
    app.update_agent("moss", json!({ "classificationCeiling": "INTERNAL" })).await;
    for (level, fate) in [("INTERNAL", "SENT"), ("CONFIDENTIAL", "ABOVE_CEILING")] {
        app.update_chat("irc:a", json!({ "classification": level })).await;
        assert_eq!(
            reply_statuses(&app.route_and_complete("wren", "irc:a", question_for("moss")).await),
            [fate]
        );
    }
    let asked = app.claim_single_turn("moss").await;
    assert_eq!((delivery_texts(&asked).len(), &asked["session"]["taint"]), (1, &json!("INTERNAL")));
    assert!(app.claim_outbound("agent").await.is_empty());
}

#[tokio::test]
async fn an_answer_returns_to_the_very_session_that_asked_with_its_taint() {
    let app = linked(&[("wren", "moss")]).await;
    for chat in ["irc:a", "irc:b"] {
        app.route_and_complete("wren", chat, question_for("moss")).await;
    }
    let askers = app.query_column(r#"sessions(filter: { agent: "wren" })"#, "id").await;
    app.execute_with_id(&*askers[1], "mutation { resetSession(id: $id) { id } }").await;
    let asked = app.claim("moss").await;
    assert_eq!(asked.len(), 2, "each asker has a session of its own");
    let raise = "mutation { raiseTaint(sessionId: $id, level: INTERNAL) { id } }";
    app.execute_with_id(asked[1]["session"]["id"].clone(), raise).await;
    for (question, asker, chat, fate) in [
        (&asked[0], &askers[1], "irc:a", "PENDING"),
        (&asked[1], &askers[0], "irc:b", "WRITE_DOWN"),
    ] {
        app.complete(question, json!([{ "text": "this" }])).await;
        let answered = app.claim_single_turn("wren").await;
        assert_eq!(answered["session"]["id"], **asker);
        let replies = app.complete(&answered, json!([{ "text": "it is this" }])).await;
        assert_eq!(replies[0]["chat"], chat);
        assert_eq!(reply_statuses(&replies), [fate]);
    }
}

#[tokio::test]
async fn a_chain_of_questions_ends() {
    let app = linked(&[("wren", "moss"), ("moss", "wren")]).await;
    app.route("irc:a", "begin", json!({})).await;
    let mut chain = Vec::new();
    for pair in [["wren", "moss"], ["moss", "wren"]].iter().cycle().take(9) {
        chain.extend(reply_statuses(
            &app.complete(&app.claim_single_turn(pair[0]).await, question_for(pair[1])).await,
        ));
    }
    assert_eq!(chain, [&["SENT"; 8][..], &["HOP_LIMIT"]].concat());
    assert_eq!(app.get_total_count("sessions(filter: { waiting: true })").await, 0);
}
