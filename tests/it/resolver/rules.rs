//! Routing rules, which stand in for the wiring that a chat lacks.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn priority_then_the_narrowest_field_then_age_choose_the_rule() {
    let app = TestApp::empty().await;
    let worst_first = [
        json!({ "sender": "irc:u1", "priority": -1 }),
        json!({}),
        json!({ "isGroup": true }),
        json!({ "channelType": "IRC" }),
        json!({ "channelType": "irc", "isGroup": true }),
        json!({ "account": "default" }),
        json!({ "space": "s" }),
        json!({ "senderRole": "mod" }),
        json!({ "sender": "irc:u1" }),
        json!({ "priority": 1 }),
    ];
    let message = json!({ "space": "s", "senderRoles": ["fan", "mod"] });
    for (at, fields) in worst_first.into_iter().enumerate() {
        for slug in [format!("older{at}"), format!("a{at}")] {
            app.create_agent(&slug, json!({})).await;
            app.create_rule(&slug, fields.clone()).await;
        }
        assert_eq!(
            app.route_and_get_verdicts("irc:a", "x", message.clone()).await,
            format!("older{at} WOKE")
        );
    }
}

#[tokio::test]
async fn every_field_of_a_rule_must_match() {
    let app = TestApp::new().await;
    let rule = json!({ "sender": "irc:u1", "senderRole": "mod", "space": "s", "account": "b", "isGroup": true });
    app.create_rule("wren", rule).await;
    let fits = json!({ "senderRoles": ["mod"], "space": "s", "account": "b" });
    for miss in [
        json!({ "sender": "U1" }),
        json!({ "senderRoles": [] }),
        json!({ "space": null }),
        json!({ "account": null }),
        json!({ "chat": "mail:a" }),
        json!({ "chat": "irc:dm", "isGroup": false }),
    ] {
        let result = app.route("irc:a", "x", merge_json(fits.clone(), miss.clone())).await;
        assert_eq!(result["reason"], "NO_ROUTE", "{miss}");
    }
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", fits).await, "wren WOKE");
}

#[tokio::test]
async fn a_disabled_wiring_keeps_the_rules_away_until_it_is_deleted() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "enabled": false })).await;
    app.create_rule("moss", json!({})).await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren DISABLED");
    let wiring = app.query_column("wirings", "id").await.remove(0);
    app.execute_with_id(wiring, "mutation { deleteWiring(id: $id) }").await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "moss WOKE");
}

#[tokio::test]
async fn the_stricter_sender_policy_applies_and_a_named_sender_is_known() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "channelType": "irc" })).await;
    app.create_rule("wren", json!({ "senderPolicy": null })).await;
    app.create_rule("moss", json!({ "sender": "irc:vip", "senderPolicy": "STRICT" })).await;
    app.create_chat("irc:shut", json!({ "senderPolicy": "STRICT" })).await;
    app.create_chat("mail:open", json!({})).await;
    for (chat, sender, outcome) in [
        ("irc:new", "u1", "DELIVERED"),
        ("irc:new", "u2", "DELIVERED"),
        ("irc:shut", "u1", "DROPPED"),
        ("irc:shut", "vip", "DELIVERED"),
        ("mail:open", "u1", "HELD"),
    ] {
        let result = app.route(chat, "x", json!({ "sender": sender })).await;
        assert_eq!(result["outcome"], outcome, "{sender} in {chat}");
    }
}

#[tokio::test]
async fn a_chat_without_a_route_is_listed_only_if_it_addressed_the_bot() {
    let app = TestApp::new().await;
    app.route("irc:idle", "x", json!({})).await;
    app.route("irc:called", "x", json!({ "isMention": true })).await;
    app.route("irc:direct", "x", json!({ "isGroup": false })).await;
    let waiting = app.query_column("messagingGroups(filter: { hasRoute: false })", "jid").await;
    assert_eq!(waiting, ["irc:called", "irc:direct"]);
}
