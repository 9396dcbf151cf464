//! Isolation policies, on each path that can bring two chats together.

use serde_json::{Value, json};

use super::*;

const FINANCE: &str = "slack:FINANCE";

/// Separates WhatsApp from the finance chat, which `wren` receives. Returns that wiring's id too.
async fn start_with_policy(overrides: Value) -> (TestApp, String) {
    let app = TestApp::new().await;
    for chat in [FINANCE, "wa:1"] {
        app.create_chat(chat, json!({})).await;
    }
    let wiring_id = app.create_wiring("wren", FINANCE, json!({})).await;
    let policy = json!({ "name": "customers", "first": { "channelType": "wa" }, "second": { "chats": [FINANCE] } });
    app.create("IsolationPolicy", merge_json(policy, overrides)).await;
    (app, wiring_id)
}

async fn assert_rejected(app: &TestApp, changes: Value, text: &str) {
    let revision = get_revision(app).await;
    let preview = "query($c: [ChangeInput!]!) { previewChanges(changes: $c) { fingerprint } }";
    assert_error(app.try_gql(preview, json!({ "c": changes })).await, "POLICY_VIOLATION", text);
    assert_error(try_apply(app, changes).await, "POLICY_VIOLATION", text);
    assert_eq!(get_revision(app).await, revision);
}

async fn get_verdicts(app: &TestApp, chat: &str) -> String {
    app.route_and_get_verdicts(chat, "hello", json!({})).await
}

#[tokio::test]
async fn wiring_rule_alias_link_and_identity_that_join_separated_chats_are_rejected() {
    let (app, wiring_id) = start_with_policy(json!({})).await;
    assert_rejected(&app, build_wiring("wren", "wa:1", json!({})), "wren receives whatsapp:1")
        .await;
    assert_rejected(
        &app,
        json!({ "createRoutingRule": { "agent": "wren" } }),
        "wren receives whatsapp:1",
    )
    .await;
    let alias = json!({ "addChatAlias": { "chat": FINANCE, "alias": "wa:9" } });
    assert_rejected(&app, alias, "whatsapp:9").await;

    app.create_agent("fern", json!({})).await;
    app.create_rule("moss", json!({})).await;
    apply(&app, json!({ "linkAgents": { "from": "wren", "to": "fern" } })).await;
    assert_rejected(
        &app,
        json!({ "linkAgents": { "from": "moss", "to": "fern" } }),
        "links connect",
    )
    .await;
    // Without its wiring, the finance chat would fall to the customers' rule.
    assert_rejected(&app, json!({ "deleteWiring": wiring_id }), "moss receives slack:FINANCE")
        .await;

    app.create_rule("wren", json!({ "sender": "slack:U1" })).await;
    let identities = json!({ "linkIdentities": { "identities": ["slack:U1", "wa:7"] } });
    assert_rejected(&app, identities, "wren receives whatsapp:1").await;

    let disabled_id = app.create_wiring("wren", "wa:1", json!({ "enabled": false })).await;
    let enable = json!({ "updateWiring": { "id": disabled_id, "input": { "enabled": true } } });
    assert_rejected(&app, enable, "customers").await;
}

#[tokio::test]
async fn default_rule_is_allowed_only_while_a_better_rule_takes_the_other_side() {
    let (app, _) = start_with_policy(json!({})).await;
    let rule_id = app.create_rule("moss", json!({ "channelType": "whatsapp" })).await;
    app.create_rule("wren", json!({})).await;
    assert_eq!(get_verdicts(&app, "wa:new").await, "moss WOKE");
    assert_eq!(get_verdicts(&app, "slack:new").await, "wren WOKE");
    assert_rejected(&app, json!({ "deleteRoutingRule": rule_id }), "customers").await;
}

#[tokio::test]
async fn changed_classification_or_sender_policy_that_joins_sides_is_rejected() {
    let app = TestApp::with_wren_in(&["irc:a", "slack:b"], json!({})).await;
    for (name, first, second) in [
        (
            "levels",
            json!({ "classification": "PUBLIC" }),
            json!({ "classification": "CONFIDENTIAL" }),
        ),
        ("audience", json!({ "isOpen": true }), json!({ "isOpen": false })),
    ] {
        app.create("IsolationPolicy", json!({ "name": name, "first": first, "second": second }))
            .await;
    }
    let update = |input| json!({ "updateMessagingGroup": { "chat": "irc:a", "input": input } });
    assert_rejected(&app, update(json!({ "classification": "CONFIDENTIAL" })), "levels").await;
    assert_rejected(&app, update(json!({ "senderPolicy": "STRICT" })), "audience").await;
    let account = json!({ "channelType": "slack", "classification": "CONFIDENTIAL" });
    assert_rejected(&app, json!({ "createChannelAccount": account }), "levels").await;

    app.db
        .sql("UPDATE messaging_groups SET classification = 'confidential' WHERE platform_id = 'a'")
        .await;
    assert_eq!(get_verdicts(&app, "irc:a").await, "wren DISABLED");
    assert_eq!(get_verdicts(&app, "slack:b").await, "wren WOKE");
}

#[tokio::test]
async fn level_two_allows_one_agent_and_rejects_one_conversation() {
    let (app, wiring_id) = start_with_policy(json!({ "minLevel": 2 })).await;
    let other_id =
        app.create_wiring("wren", "wa:1", json!({ "sessionMode": "AGENT_SHARED" })).await;
    let set_mode =
        |id: &str, mode| json!({ "updateWiring": { "id": id, "input": { "sessionMode": mode } } });
    assert_rejected(&app, set_mode(&wiring_id, "AGENT_SHARED"), "in one conversation").await;

    apply(&app, json!([set_mode(&wiring_id, "PER_PERSON"), set_mode(&other_id, "PER_PERSON")]))
        .await;
    let identities = json!({ "linkIdentities": { "identities": ["slack:u1", "wa:u1"] } });
    assert_rejected(&app, identities, "in one conversation").await;
    assert_eq!(get_verdicts(&app, "wa:1").await, "wren WOKE");
}

#[tokio::test]
async fn overlapping_selectors_allow_one_chat_for_each_agent() {
    let (app, _) = start_with_policy(json!({ "second": { "channelType": "whatsapp" } })).await;
    app.create_chat("wa:2", json!({})).await;
    apply(&app, json!([build_wiring("moss", "wa:1", json!({})), { "addChatAlias": { "chat": "wa:1", "alias": "wa:lid" } }])).await;
    for chat in ["wa:1", "wa:lid", "wa:1"] {
        assert_eq!(get_verdicts(&app, chat).await, "moss WOKE");
    }
    assert_rejected(&app, build_wiring("moss", "wa:2", json!({})), "customers").await;
    assert_rejected(&app, json!({ "createRoutingRule": { "agent": "wren" } }), "customers").await;
}

#[tokio::test]
async fn listed_address_cannot_become_an_alias_of_a_chat_on_the_other_side() {
    let selectors = json!({ "first": { "chats": ["slack:CUSTOMER"] }, "second": { "classification": "RESTRICTED" } });
    let (app, _) = start_with_policy(selectors).await;
    app.update_chat(FINANCE, json!({ "classification": "RESTRICTED" })).await;
    assert_rejected(
        &app,
        json!({ "addChatAlias": { "chat": FINANCE, "alias": "slack:CUSTOMER" } }),
        "slack:CUSTOMER",
    )
    .await;
}

#[tokio::test]
async fn violated_or_invalid_policy_is_rejected() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    let policy = |overrides| {
        let valid = json!({ "name": "p", "first": { "chats": ["irc:a"] }, "second": {} });
        json!({ "createIsolationPolicy": merge_json(valid, overrides) })
    };
    assert_rejected(&app, policy(json!({})), "irc:b").await;
    for (overrides, text) in [
        (json!({ "minLevel": 1 }), "minLevel"),
        (json!({ "name": " " }), "name"),
        (json!({ "first": { "chats": [] } }), "at least one"),
        (json!({ "first": { "chats": ["nothing"] } }), "chat"),
        (json!({ "first": { "account": "" } }), "account"),
        (json!({ "first": { "chats": ["irc:a"], "channelType": "slack" } }), "platform"),
    ] {
        assert_error(try_apply(&app, policy(overrides)).await, "BAD_INPUT", text);
    }
}

#[tokio::test]
async fn agent_that_has_received_one_side_never_gets_the_other() {
    let (app, wiring_id) = start_with_policy(json!({})).await;
    assert_eq!(get_verdicts(&app, FINANCE).await, "wren WOKE");
    apply(&app, json!({ "deleteWiring": wiring_id })).await;
    assert_rejected(
        &app,
        build_wiring("wren", "wa:1", json!({})),
        "already received messages from slack:FINANCE",
    )
    .await;
    app.db.sql("UPDATE isolation_policies SET first_selector = second_selector, second_selector = first_selector").await;
    app.db.sql(&build_wiring_sql("wren", "whatsapp:1")).await;
    assert_eq!(get_verdicts(&app.restart().await, "wa:1").await, "wren DISABLED");
}

#[tokio::test]
async fn direct_sql_disables_the_newer_route_on_every_node_and_blocks_no_other_edit() {
    let (app, wiring_id) = start_with_policy(json!({})).await;
    let other_node = app.start_second_node().await;
    app.db.sql(&build_wiring_sql("wren", "whatsapp:1")).await;
    app.db.sql(&build_alias_sql(FINANCE, "whatsapp:9")).await;
    app.update_chat(FINANCE, json!({ "name": "Renamed" })).await;
    for node in [&app, &other_node] {
        let result = node.route("wa:1", "hello", json!({})).await;
        assert_eq!(format_verdicts(&result), ["wren DISABLED"]);
        assert_contains_all(&as_string(&result["decisions"][0]["explanation"]), &["`customers`"]);
        assert_eq!(get_verdicts(node, "wa:9").await, "wren DISABLED");
        assert_eq!(get_verdicts(node, FINANCE).await, "wren WOKE");
    }
    let doctor = app.try_cli("doctor").await;
    assert_eq!(doctor.exit_code, 6);
    assert_contains_all(&doctor.stdout, &["customers is violated"]);

    app.update_wiring(&wiring_id, json!({ "priority": 3 })).await;
    assert_eq!(get_verdicts(&app, FINANCE).await, "wren WOKE");
    app.create_chat("wa:2", json!({})).await;
    assert_rejected(&app, build_wiring("wren", "wa:2", json!({})), "whatsapp:2").await;
    let replies = json!([{ "text": "figures", "chat": "wa:1" }]);
    assert_eq!(
        reply_statuses(&app.complete(&app.claim_single_turn("wren").await, replies).await),
        ["NOT_PERMITTED"]
    );
}

#[tokio::test]
async fn invalid_selector_from_direct_sql_selects_every_chat() {
    let (app, _) = start_with_policy(json!({})).await;
    app.create_chat("irc:a", json!({})).await;
    app.create_wiring("wren", "irc:a", json!({})).await;
    app.db
        .sql(r#"UPDATE isolation_policies SET first_selector = '{"platform": "whatsapp"}'"#)
        .await;
    assert_eq!(get_verdicts(&app, "irc:a").await, "wren DISABLED");
    assert_contains_all(&app.query_column("isolationPolicies", "error").await[0], &["platform"]);
}

#[tokio::test]
async fn questions_carry_no_side_to_the_other_through_a_direct_sql_link_or_the_main_agent() {
    let (app, _) = start_with_policy(json!({})).await;
    app.create_wiring("moss", "wa:1", json!({})).await;
    app.db.sql(&build_link_sql("wren", "moss")).await;
    let ask = |agent| json!([{ "text": "question", "agent": agent }]);
    assert_eq!(
        reply_statuses(&app.route_and_complete("wren", FINANCE, ask("moss")).await),
        ["NOT_PERMITTED"]
    );

    app.create_agent("chief", json!({ "isMain": true })).await;
    app.create_chat("irc:chief", json!({})).await;
    app.create_wiring("chief", "irc:chief", json!({})).await;
    assert_eq!(
        reply_statuses(&app.route_and_complete("chief", "irc:chief", ask("wren")).await),
        ["SENT"]
    );
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "figures" }])).await;
    let replies =
        json!([{ "text": "figures", "agent": "moss" }, { "text": "figures", "chat": "wa:1" }]);
    let statuses =
        reply_statuses(&app.complete(&app.claim_single_turn("chief").await, replies).await);
    assert_eq!(statuses, ["NOT_PERMITTED", "NOT_PERMITTED"]);
    assert_eq!(get_verdicts(&app, "wa:1").await, "moss WOKE");
}

#[tokio::test]
async fn file_import_and_revert_cannot_violate_a_policy() {
    let app = TestApp::with_wren_in(&[FINANCE, "wa:1"], json!({})).await;
    app.db
        .sql(
            "DELETE FROM messaging_group_agents WHERE messaging_group_id IN \
        (SELECT id FROM messaging_groups WHERE platform_id = '1')",
        )
        .await;
    let deletion = get_revision(&app).await;
    let apply_file = async |document: &str, overrides| {
        let mutation =
            "mutation($i: ApplyTopologyInput!) { applyTopology(input: $i) { changes { kind } } }";
        app.try_gql(
            mutation,
            json!({ "i": merge_json(json!({ "document": document }), overrides) }),
        )
        .await
    };
    let policy =
        "policies: {customers: {first: {channelType: WA}, second: {chats: ['slack:FINANCE']}}}";
    assert_eq!(
        apply_file(policy, json!({})).await.unwrap()["changes"],
        json!([{ "kind": "policy" }])
    );
    let exported = export_topology(&app, None).await;
    assert_contains_all(&exported, &["policies:", "channelType: whatsapp"]);
    assert_eq!(
        apply_file(&exported, json!({ "prune": true })).await.unwrap()["changes"],
        json!([])
    );

    let both = "{agents: {wren: {}}, chats: [{chat: 'wa:1', wirings: {wren: {}}}, {chat: 'slack:FINANCE', wirings: {wren: {}}}]}";
    for options in [json!({}), json!({ "dryRun": true }), json!({ "source": "old", "prune": true })]
    {
        assert_error(apply_file(both, options).await, "POLICY_VIOLATION", "customers");
    }
    assert_error(
        try_revert(&app, format!("fromRevision: {deletion}")).await,
        "POLICY_VIOLATION",
        "customers",
    );
}
