//! Change sets, earlier revisions and revert.

use serde_json::json;

use super::*;

async fn revert_deleted_wirings(count: usize) {
    let app = TestApp::new().await;
    app.db.sql(&format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
         INSERT INTO messaging_groups (channel_type, platform_id, sender_policy) SELECT 'irc', 'c' || n, 'public' FROM numbers;
         INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id)
         SELECT a.id, m.id FROM agent_groups a, messaging_groups m WHERE a.slug = 'wren'"
    )).await;
    let select_rows = "SELECT id || created_at FROM messaging_group_agents ORDER BY id";
    let (rows, revision) = (app.db.sql(select_rows).await, get_revision(&app).await);
    app.db.sql("DELETE FROM messaging_group_agents").await;
    let range = format!("{}..{}", revision + 1, revision + count as i64);
    assert_contains_all(
        &app.cli("history --limit 1").await,
        &[&range, "sql", &format!("deleted {count} wirings")],
    );
    app.cli(&format!("revert {} --yes", revision + 7)).await;
    assert_eq!(app.db.sql(select_rows).await, rows);
    assert_eq!(
        app.route_and_get_verdicts("irc:c1", "x", json!({ "isMention": true })).await,
        "wren WOKE"
    );
}

#[tokio::test]
async fn one_command_restores_a_direct_sql_delete_with_the_same_ids() {
    revert_deleted_wirings(1100).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_one_command_restores_ten_thousand_deleted_rows() {
    revert_deleted_wirings(10_000).await;
}

#[tokio::test]
async fn each_api_edit_is_one_change_set_and_routing_is_listed_on_request() {
    let app = TestApp::new().await;
    apply(&app, json!([{ "createMessagingGroup": { "chat": "irc:a" } }, build_wiring("wren", "irc:a", json!({}))])).await;
    app.update_agent("wren", json!({})).await;
    app.route("irc:new", "x", json!({ "isMention": true })).await;
    app.db.sql("UPDATE agent_groups SET model = 'm'").await;
    let list = async |arguments: &str| {
        let query =
            format!("{{ changeSets({arguments}) {{ nodes {{ fromRevision toRevision }} }} }}");
        let nodes = as_array(&app.execute(&query).await["nodes"]);
        Vec::from_iter(
            nodes.iter().map(|it| format!("{}..{}", it["fromRevision"], it["toRevision"])),
        )
    };
    assert_eq!(list("first: 9").await, ["6..7", "3..4", "2..2", "1..1"]);
    assert_eq!(list("first: 2, filter: {includeRouter: true}").await, ["6..7", "5..5"]);
    assert_eq!(list("first: 1, orderBy: {field: CREATED_AT}").await, ["1..1"]);
    let newest =
        app.execute("{ auditLog(first: 1) { nodes { changeSet { fromRevision } } } }").await;
    assert_eq!(newest["nodes"][0]["changeSet"]["fromRevision"], 6);
}

#[tokio::test]
async fn later_change_conflicts_only_in_the_same_field_or_with_a_reference() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let revert = async |revision: i64| try_revert(&app, format!("fromRevision: {revision}")).await;
    let creation = get_revision(&app).await;
    for assignment in ["priority = 1", "fallthrough = TRUE", "priority = 2"] {
        app.db.sql(&format!("UPDATE messaging_group_agents SET {assignment}")).await;
        get_revision(&app).await;
    }
    assert_error(
        revert(creation + 1).await,
        "CONFLICT",
        "`irc:a -> wren` has had its `priority` changed",
    );
    assert_error(revert(creation).await, "CONFLICT", "changed since");
    assert_error(revert(creation - 1).await, "CONFLICT", "a wiring refers to it");
    revert(creation + 3).await.unwrap();
    assert_error(revert(creation + 3).await, "CONFLICT", "priority");
    revert(creation + 1).await.unwrap();
    assert_eq!(app.db.count("messaging_group_agents WHERE priority = 0 AND fallthrough").await, 1);

    let mut revisions = Vec::new();
    for model in ["a", "b", "a"] {
        app.update_agent("wren", json!({ "model": model })).await;
        revisions.push(get_revision(&app).await);
    }
    assert_error(revert(revisions[0]).await, "CONFLICT", "model");

    app.db.sql("DELETE FROM messaging_group_agents").await;
    let deletion = get_revision(&app).await;
    app.create_wiring("wren", "irc:a", json!({})).await;
    assert_error(revert(deletion).await, "CONFLICT", "another row has taken its key");
    assert_error(revert(0).await, "BAD_INPUT", "fromRevision");
    assert_error(revert(999).await, "NOT_FOUND", "999");
    assert_error(
        try_revert(&app, "fromRevision: 3, toRevision: 2".into()).await,
        "BAD_INPUT",
        "toRevision",
    );
}

#[tokio::test]
async fn reverted_agent_deletion_revives_no_token_and_names_the_lost_history() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let worker = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    app.route("irc:a", "hello", json!({})).await;
    let exported = export_topology(&app, None).await;
    apply(&app, json!({ "deleteAgentGroup": "wren" })).await;
    let deletion = get_revision(&app).await;

    let viewer = app.create_token("VIEWER", json!({})).await;
    let plan =
        try_revert(&viewer, format!("fromRevision: {deletion}, dryRun: true")).await.unwrap();
    assert_contains_all(
        &plan["unrecoverable"].to_string(),
        &["stays revoked", "the agent `wren` do not return"],
    );
    assert_eq!(app.get_total_count("agentGroups").await, 1);
    let revert = async |digest| {
        try_revert(&app, format!("fromRevision: {deletion}, expectedDigest: {digest}")).await
    };
    assert_error(revert(json!("other")).await, "CONFLICT", "plan again");
    revert(plan["digest"].clone()).await.unwrap();
    assert_eq!(export_topology(&app, None).await, exported);
    assert_eq!(worker.get_error_code("{ viewer { role } }").await, "UNAUTHENTICATED");
}

#[tokio::test]
async fn reverted_creation_keeps_registered_chats_and_needs_cascade_to_delete_sessions() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "hello", json!({ "chatName": "Named by routing" })).await;
    app.route("irc:new", "hello", json!({ "isMention": true })).await;
    let range = format!("fromRevision: 3, toRevision: {}", get_revision(&app).await);
    assert_error(try_revert(&app, range.clone()).await, "CONFLICT", "cascade");
    assert_eq!(try_revert(&app, range + ", cascade: true").await.unwrap()["deletedSessions"], 1);
    assert_eq!(app.query_column("messagingGroups", "jid").await, ["irc:new"]);
}

#[tokio::test]
async fn erased_name_returns_neither_in_a_revert_nor_in_an_earlier_export() {
    let app = TestApp::new().await;
    let person_id =
        app.create("Person", json!({ "identities": ["irc:u1"], "name": "Private Name" })).await;
    let creation = get_revision(&app).await;
    apply(&app, json!({ "deletePerson": person_id })).await;
    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    let range = format!("fromRevision: {}, toRevision: {}", creation + 1, get_revision(&app).await);
    assert_contains_all(
        &try_revert(&app, range).await.unwrap()["unrecoverable"].to_string(),
        &["Erased"],
    );
    for revision in [Some(creation), None] {
        let exported = export_topology(&app, revision).await;
        assert!(exported.contains("irc:u1") && !exported.contains("Private Name"), "{exported}");
    }
}
