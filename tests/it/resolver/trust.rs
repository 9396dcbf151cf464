//! What makes a sender trusted, and what an approval does to held messages.

use serde_json::json;

use crate::support::*;

const APPROVE: &str = "mutation { approveSender(id: $id) { outcome } }";

async fn create_app_with_held_message(rules: serde_json::Value) -> (TestApp, String) {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "triggerRules": rules })).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    assert_eq!(app.route("irc:a", "first", json!({})).await["outcome"], "HELD");
    let approval_id = app.query_column("approvals", "id").await.remove(0);
    (app, approval_id)
}

#[tokio::test]
async fn role_include_list_and_sender_rule_give_trust_and_an_approval_does_not() {
    let (app, approval_id) = create_app_with_held_message(json!({ "engage": "ALWAYS" })).await;
    app.execute_with_id(approval_id, APPROVE).await;
    app.grant_role("irc:member", "MEMBER", Some("wren")).await;
    app.create_chat("irc:listed", json!({})).await;
    let rules = json!({ "engage": "ALWAYS", "includeSenders": ["irc:listed"] });
    app.create_wiring("wren", "irc:listed", json!({ "triggerRules": rules })).await;
    app.create_rule("wren", json!({ "sender": "irc:named" })).await;
    app.create_rule("wren", json!({})).await;
    for (chat, sender, is_trusted) in [
        ("irc:a", "u1", false),
        ("irc:member", "member", true),
        ("irc:listed", "listed", true),
        ("irc:named", "named", true),
        ("irc:anyone", "anyone", false),
    ] {
        let session_id = app.route_and_get_session_id(chat, json!({ "sender": sender })).await;
        let session =
            app.execute_with_id(session_id, "{ session(id: $id) { heardStranger } }").await;
        assert_eq!(session["heardStranger"], !is_trusted, "{sender}");
    }
}

#[tokio::test]
async fn approval_that_no_agent_would_take_is_a_conflict_and_keeps_the_message() {
    let (app, approval_id) = create_app_with_held_message(json!({ "engage": "ALWAYS" })).await;
    app.link_identities(&["irc:u1", "tg:1"]).await;
    for (change, cause) in [
        ("UPDATE messaging_group_agents SET enabled = NOT enabled", "The wiring is disabled"),
        ("UPDATE people SET blocked = NOT blocked", "is blocked"),
    ] {
        app.db.sql(change).await;
        let approve = format!("mutation {{ approveSender(id: {approval_id}) {{ outcome }} }}");
        assert_eq!(app.get_error_code(&approve).await, "CONFLICT");
        assert_contains_all(
            &app.try_gql(&approve, json!({})).await.unwrap_err().to_string(),
            &[cause],
        );
        assert_eq!(app.db.count("chat_senders").await, 0);
        app.db.sql(change).await;
    }
    app.execute_with_id(approval_id, APPROVE).await;
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["first"]);
}

#[tokio::test]
async fn message_that_no_agent_takes_stays_held_when_its_sibling_is_delivered() {
    let (app, approval_id) = create_app_with_held_message(json!({ "engage": "ALWAYS" })).await;
    app.route("irc:a", "second", json!({})).await;
    let set_pattern = |pattern| {
        format!(r#"UPDATE messaging_group_agents SET trigger_rules = '{{"pattern": "{pattern}"}}'"#)
    };
    for (pattern, expected) in [("second", &["HELD", "DELIVERED"][..]), ("first", &["DELIVERED"])] {
        app.db.sql(&set_pattern(pattern)).await;
        let results = app.execute_with_id(&*approval_id, APPROVE).await;
        assert_eq!(select_strings(&as_array(&results), "/outcome"), expected);
    }
    assert_eq!(app.get_total_count("approvals").await, 0);
}
