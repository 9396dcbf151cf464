//! Creating, changing and deleting the configuration.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn each_entity_is_read_updated_and_deleted_with_version_checks() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let person = app.create("Person", json!({ "identities": ["irc:kai"] })).await;
    let account = app.create("ChannelAccount", json!({ "channelType": "irc" })).await;
    for (kind, id, key, field) in [
        ("Wiring", app.create_wiring("moss", "irc:a", json!({})).await, "id: $id", "sessionName"),
        ("RoutingRule", app.create_rule("moss", json!({})).await, "id: $id", "space"),
        ("Person", person, "id: $id", "name"),
        ("ChannelAccount", account, "id: $id", "name"),
        ("MessagingGroup", app.create_chat("irc:b", json!({})).await, r#"chat: "irc:b""#, "name"),
        ("AgentGroup", app.create_agent("ash", json!({})).await, r#"slug: "ash""#, "model"),
    ] {
        let update = |input: &str| {
            format!(
                "mutation {{ update{kind}({key}, input: {{ {input} }}) {{ {field} version }} }}"
            )
        };
        let delete =
            |version| format!("mutation {{ delete{kind}({key}, expectedVersion: {version}) }}");
        let read = format!("{{ node(id: $id) {{ ... on {kind} {{ {field} version }} }} }}");

        let changed = json!({ field: "new", "version": 2 });
        assert_eq!(
            app.execute_with_id(&*id, &update(&format!(r#"{field}: "new", expectedVersion: 1"#)))
                .await,
            changed
        );
        assert_eq!(
            app.execute_with_id(&*id, &update("")).await,
            changed,
            "an empty edit of a {kind}"
        );
        assert_eq!(
            app.get_error_code_with_id(&*id, &update("expectedVersion: 1")).await,
            "CONFLICT"
        );
        app.execute_with_id(&*id, &update(&format!("{field}: null"))).await;
        assert_eq!(app.execute_with_id(&*id, &read).await, json!({ field: null, "version": 3 }));

        assert_eq!(app.get_error_code_with_id(&*id, &delete(2)).await, "CONFLICT");
        assert_eq!(app.execute_with_id(&*id, &delete(3)).await, id);
        assert_eq!(app.get_error_code_with_id(&*id, &delete(3)).await, "NOT_FOUND");
        assert_eq!(app.execute_with_id(&*id, &read).await, json!(null));
    }
}

#[tokio::test]
async fn a_refused_edit_names_its_cause_and_writes_nothing() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    app.update_agent("wren", json!({ "isMain": true })).await;
    let before = app.get_total_count("auditLog").await;
    let wiring = |rules| json!({ "agent": "moss", "chat": "tg:1", "triggerRules": rules });
    for (kind, input, expected) in [
        ("AgentGroup", json!({ "slug": "../up" }), "BAD_INPUT slug"),
        ("AgentGroup", json!({ "slug": "moss" }), "CONFLICT"),
        ("AgentGroup", json!({ "slug": "a", "isMain": true }), "CONFLICT"),
        (
            "AgentGroup",
            json!({ "slug": "a", "resetPolicy": { "timeZone": "Mars" } }),
            "BAD_INPUT timeZone",
        ),
        ("AgentGroup", json!({ "slug": "a", "tools": { "deny": ["\u{0}"] } }), "BAD_INPUT tools"),
        (
            "AgentGroup",
            json!({ "slug": "a", "classificationCeiling": "TOP" }),
            "BAD_INPUT classificationCeiling",
        ),
        ("MessagingGroup", json!({ "chat": "Telegram:tg:1" }), "CONFLICT"),
        ("MessagingGroup", json!({ "chat": "1" }), "BAD_INPUT chat"),
        ("Wiring", json!({ "agent": "wren", "chat": "tg:1" }), "CONFLICT"),
        ("Wiring", json!({ "agent": "nobody", "chat": "tg:2" }), "NOT_FOUND"),
        ("Wiring", wiring(json!({ "pattern": "(" })), "BAD_INPUT pattern"),
        ("Wiring", wiring(json!({ "engage": "PATTERN" })), "BAD_INPUT pattern"),
        ("Wiring", wiring(json!({ "pattern": r"(\w{99}){99}" })), "BAD_INPUT pattern"),
        ("Wiring", wiring(json!({ "pattern": "a".repeat(5000) })), "LIMIT_EXCEEDED pattern"),
        ("Wiring", wiring(json!({ "includeSenders": ["7"] })), "BAD_INPUT includeSenders"),
        ("RoutingRule", json!({ "agent": "moss", "sender": "7" }), "BAD_INPUT sender"),
        ("Token", json!({ "name": "t", "role": "AGENT" }), "BAD_INPUT agent"),
    ] {
        let query =
            format!("mutation($i: Create{kind}Input!) {{ create{kind}(input: $i) {{ id }} }}");
        let outcome = app.try_gql(&query, json!({ "i": input })).await;
        let Err(patchbay_client::ClientError::Api(error)) = outcome else { panic!("{input}") };
        let patchbay_client::ErrorExtensions { code, field, .. } = error.extensions;
        assert_eq!(format!("{code} {}", field.unwrap_or_default()).trim(), expected, "{input}");
    }
    assert_eq!(app.get_total_count("auditLog").await, before);
}

#[tokio::test]
async fn history_is_deleted_only_on_request_and_never_anothers() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let wiring = app.create_wiring("moss", "irc:a", json!({})).await;
    app.route("irc:a", "for both", json!({})).await;
    app.execute_with_id(wiring, "mutation { deleteWiring(id: $id) }").await;
    let orphaned = app.claim_single_turn("moss").await;
    assert_eq!(
        app.get_error_code(r#"mutation { deleteAgentGroup(slug: "moss") }"#).await,
        "CONFLICT"
    );
    app.execute(r#"mutation { deleteAgentGroup(slug: "moss", cascade: true) }"#).await;
    let complete = "mutation { completeTurn(id: $id) { id } }";
    assert_eq!(app.get_error_code_with_id(orphaned["id"].clone(), complete).await, "NOT_FOUND");
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["for both"]);

    app.update_chat("irc:a", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.route("irc:a", "held", json!({})).await;
    app.execute(r#"mutation { deleteMessagingGroup(chat: "irc:a", cascade: true) }"#).await;
    for rows in ["sessions", "turns", "approvals", "messages WHERE text IS NOT NULL"] {
        assert_eq!(app.db.count(rows).await, 0, "{rows}");
    }
}

#[tokio::test]
async fn of_racing_edits_of_one_version_one_wins() {
    let app = TestApp::new().await;
    let nodes = [app.start_second_node().await, app];
    let edit = r#"mutation($n: String) { updateAgentGroup(slug: "wren", input: { name: $n, expectedVersion: 1 }) { name } }"#;
    let edits = (0..6_usize).map(|at| nodes[at % 2].try_gql(edit, json!({ "n": at.to_string() })));
    let winners: Vec<_> =
        futures_util::future::join_all(edits).await.into_iter().flatten().collect();
    assert_eq!(winners, [nodes[0].execute(r#"{ agentGroup(slug: "wren") { name } }"#).await]);
}

#[tokio::test]
async fn deleting_an_account_declassifies_none_of_its_chats() {
    let app = TestApp::with_wren_in(&["irc:a", "mail:b"], json!({})).await;
    app.update_agent("wren", json!({ "classificationCeiling": "PUBLIC" })).await;
    let secret = json!({ "channelType": "irc", "classification": "CONFIDENTIAL" });
    let account = app.create("ChannelAccount", secret).await;
    app.execute_with_id(account, "mutation { deleteChannelAccount(id: $id) }").await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren ABOVE_CEILING");
    assert_eq!(app.route_and_get_verdicts("mail:b", "x", json!({})).await, "wren WOKE");
}
