//! What another process writes governs the next message, or is rejected.

use serde_json::json;

use super::{run_shell, start_on_sqlite};
use crate::support::*;

const WIRINGS: &str = "messaging_group_agents";

#[tokio::test]
#[ignore = "needs sqlite3 or psql"]
async fn the_databases_own_shell_can_wire_rewire_and_unwire() {
    let app = TestApp::new().await;
    let other = app.start_second_node().await;
    for (script, expected) in [
        (
            "INSERT INTO messaging_groups (channel_type, platform_id, sender_policy) VALUES ('telegram', '-5', 'public');
             INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id)
               SELECT a.id, m.id FROM agent_groups a, messaging_groups m WHERE slug = 'moss';",
            "moss NOT_TRIGGERED",
        ),
        (r#"UPDATE messaging_group_agents SET trigger_rules = '{"pattern": "é"}';"#, "moss WOKE"),
        ("BEGIN; UPDATE messaging_group_agents SET enabled = FALSE; ROLLBACK;", "moss WOKE"),
        ("UPDATE agent_groups SET slug = slug || '2';", "moss2 WOKE"),
        ("DELETE FROM messaging_group_agents;", ""),
    ] {
        run_shell(&app.db, script).await;
        for node in [&app, &other] {
            assert_eq!(node.route_and_get_verdicts("tg:-5", "café", json!({})).await, expected, "{script}");
        }
    }
}

#[tokio::test]
async fn constraints_refuse_bad_rows() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    app.route("tg:1", "x", json!({})).await;
    let slugs = ["wren", "Ash", "global", "", "-a", "a/b", "a\n", &"a".repeat(65)]
        .map(|slug| format!("INSERT INTO agent_groups (slug) VALUES ('{slug}')"));
    let chats = [
        "'tg', '2'",
        "'Irc', '2'",
        "'irc', ''",
        "'irc', ' 2'",
        "'telegram', 'tg:2'",
        "'telegram', '1'",
    ]
    .map(|row| format!("INSERT INTO messaging_groups (channel_type, platform_id) VALUES ({row})"));
    let wirings = [
        "session_mode = 'SHARED'",
        "priority = 'high'",
        "priority = 3000000000",
        "enabled = 2",
        "trigger_rules = NULL",
        "trigger_rules = '{'",
        "agent_group_id = id",
        "id = agent_group_id",
    ]
    .map(|change| format!("UPDATE {WIRINGS} SET {change}"));
    let others = [
        "UPDATE agent_groups SET is_main = TRUE",
        "DELETE FROM agent_groups",
        "DELETE FROM messaging_groups",
        "INSERT INTO agent_groups (id, slug) VALUES ('7', 'ash')",
        "INSERT INTO routing_rules (agent_group_id) VALUES ('nobody')",
        "INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id) \
         SELECT agent_group_id, messaging_group_id FROM messaging_group_agents",
        "BEGIN; DELETE FROM messaging_group_agents; DELETE FROM agent_groups; COMMIT",
    ];
    for statement in [&slugs[..], &chats, &wirings, &others.map(str::to_owned)].concat() {
        assert!(app.db.try_sql(&statement).await.is_err(), "{statement}");
    }
    assert_eq!(app.route_and_get_verdicts("tg:1", "x", json!({})).await, "wren WOKE");
    assert_eq!(app.get_total_count("agentGroups").await, 2);
}

#[tokio::test]
async fn broken_rules_disable_their_own_wiring_and_say_why() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let wiring = app.create_wiring("moss", "irc:a", json!({ "priority": 1 })).await;
    for (rules, cause) in [
        ("[]", "object"),
        (r#"{"engage":"ALWAYS"}"#, "ALWAYS"),
        (r#"{"engage":"always","includesenders":[]}"#, "includesenders"),
        (r#"{"engage":"always","excludeSenders":["u1"]}"#, "platform"),
        (r#"{"engage":"pattern"}"#, "pattern"),
        (r#"{"pattern":"(?=x)"}"#, "look-around"),
    ] {
        app.db
            .sql(&format!("UPDATE {WIRINGS} SET trigger_rules = '{rules}' WHERE priority = 1"))
            .await;
        let result = app.route("irc:a", "x", json!({})).await;
        assert_eq!(format_verdicts(&result), ["moss DISABLED", "wren WOKE"], "{rules}");
        assert!(as_string(&result["decisions"][0]["explanation"]).contains(cause), "{result}");
        let listed = app
            .execute_with_id(&*wiring, "{ wiring(id: $id) { triggerRules { engage error } } }")
            .await;
        assert_eq!(listed["triggerRules"]["engage"], "NEVER");
        assert!(as_string(&listed["triggerRules"]["error"]).contains(cause), "{listed}");
    }
    app.update_wiring(&wiring, json!({ "enabled": false })).await;
    assert_eq!(app.db.count("decision_log WHERE verdict = 'disabled' AND agent = 'moss'").await, 6);
}

#[tokio::test]
async fn an_edit_by_sql_bumps_the_version_and_is_audited() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "priority": 1 })).await;
    app.db.sql(&format!("UPDATE {WIRINGS} SET priority = 2")).await;
    let wiring = app.query_column("wirings", "id").await.remove(0);
    let edit = |version| {
        format!(
            "mutation {{ updateWiring(id: $id, input: {{ priority: 3, expectedVersion: {version} }}) {{ version }} }}"
        )
    };
    assert_eq!(app.get_error_code_with_id(&*wiring, &edit(1)).await, "CONFLICT");
    assert_eq!(app.execute_with_id(&*wiring, &edit(2)).await["version"], 3);
    let clear = if app.db.is_postgres() { "TRUNCATE" } else { "DELETE FROM" };
    app.db.sql(&format!("{clear} {WIRINGS}")).await;
    assert_eq!(app.route("irc:a", "x", json!({})).await["reason"], "NO_ROUTE");

    let log = "{ auditLog(filter: { rowId: $id }) { nodes { actor before after } } }";
    let line = |entry: &serde_json::Value| {
        let actor = as_string(&entry["actor"]);
        format!(
            "{} {} {}",
            actor.split(':').next().unwrap(),
            entry["before"]["priority"],
            entry["after"]["priority"]
        )
    };
    let lines: Vec<_> =
        as_array(&app.execute_with_id(wiring, log).await["nodes"]).iter().map(line).collect();
    assert_eq!(lines, ["sql 3 null", "admin 2 3", "sql 1 2", "admin null 1"]);
}

#[tokio::test]
async fn an_upsert_applies_to_the_next_message() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let upsert = "INSERT INTO messaging_groups (channel_type, platform_id) VALUES ('irc', 'a') \
        ON CONFLICT (channel_type, account, platform_id) DO UPDATE SET sender_policy = 'strict'";
    app.db.sql(upsert).await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren SENDER_REFUSED");
}

#[tokio::test]
async fn a_sqlite_replace_cannot_orphan_a_row() {
    let app = start_on_sqlite().await;
    for orphaning in [
        "REPLACE INTO agent_groups (slug) VALUES ('wren')",
        "UPDATE OR REPLACE agent_groups SET slug = 'wren' WHERE slug = 'moss'",
        "REPLACE INTO messaging_groups (channel_type, platform_id) VALUES ('irc', 'a')",
    ] {
        let error = app.db.try_sql(orphaning).await.expect_err(orphaning);
        assert!(error.to_string().contains("FOREIGN KEY"), "{error}");
    }
    let harmless = "INSERT OR IGNORE INTO agent_groups (slug) VALUES ('wren');
        REPLACE INTO agent_groups (slug, name) VALUES ('moss', 'Moss');
        REPLACE INTO messaging_group_agents (agent_group_id, messaging_group_id, enabled)
          SELECT agent_group_id, messaging_group_id, FALSE FROM messaging_group_agents";
    app.db.sql(harmless).await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren DISABLED");
    assert_eq!(app.query_column("agentGroups", "name").await, ["Moss", "wren"]);
    assert_eq!(app.get_total_count("wirings").await, 1);
}

#[tokio::test]
async fn after_a_replace_the_topology_in_memory_is_what_a_new_node_loads() {
    let app = start_on_sqlite().await;
    let revoked = app.create_token("VIEWER", json!({})).await;
    for statement in [
        "REPLACE INTO agent_groups (slug, is_main) VALUES ('moss', TRUE), ('ash', FALSE)",
        "REPLACE INTO agent_groups (slug, is_main) VALUES ('elm', TRUE)",
        "UPDATE OR REPLACE agent_groups SET is_main = TRUE WHERE slug = 'ash'",
        "REPLACE INTO agent_groups (id, slug) SELECT id, 'oak' FROM agent_groups WHERE slug = 'wren'",
        "REPLACE INTO settings (retention_days) VALUES (1), (2)",
        "INSERT OR IGNORE INTO agent_groups (slug) VALUES ('oak')",
        "REPLACE INTO tokens (id, name, role, secret_hash) SELECT id, name, role, 'other' FROM tokens",
    ] {
        app.db.sql(statement).await;
        let loaded = app.start_second_node().await.execute("{ exportTopology }").await;
        assert_eq!(app.execute("{ exportTopology }").await, loaded, "{statement}");
    }
    assert_eq!(app.query_column("agentGroups", "slug").await, ["ash", "oak"]);
    assert_eq!(revoked.get_error_code("{ viewer { role } }").await, "UNAUTHENTICATED");
}

#[tokio::test]
async fn an_agents_token_is_deleted_with_the_agent() {
    let app = TestApp::new().await;
    let token = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    app.db.sql("DELETE FROM agent_groups WHERE slug = 'moss'").await;
    assert_eq!(token.get_error_code("mutation { claimTurns { id } }").await, "UNAUTHENTICATED");
}

#[tokio::test]
async fn a_claim_finds_an_agent_that_sql_has_just_given_the_name() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "for the first wren", json!({})).await;
    let swap = "UPDATE agent_groups SET slug = 'old' WHERE slug = 'wren';
        UPDATE agent_groups SET slug = 'wren' WHERE slug = 'moss'";
    app.db.sql(swap).await;
    assert!(app.claim("wren").await.is_empty());
    assert_eq!(app.claim("old").await.len(), 1);
}

#[tokio::test]
async fn values_that_the_api_would_refuse_lose_no_message_and_no_denied_tool() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    let name = "n".repeat(2000);
    app.db.sql(&format!("INSERT INTO messaging_groups (channel_type, platform_id, name) VALUES ('irc', 'x', '{name}')")).await;
    assert_eq!(
        app.route("irc:x", "hello", json!({ "isGroup": false })).await["outcome"],
        "DELIVERED"
    );

    app.db.sql(r#"UPDATE agent_groups SET tools_deny = '["shell", 7]'"#).await;
    let agent = app.gql(r#"{ agentGroup(slug: "wren") { tools { deny } } }"#, json!({})).await;
    assert_eq!(agent["tools"]["deny"], json!(["shell"]));
    assert!(as_string(&app.gql("{ exportTopology }", json!({})).await).contains("shell"));
}

#[tokio::test]
async fn a_delivery_requires_its_session_and_message_and_is_deleted_with_either() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b", "irc:c"], json!({})).await;
    for chat in ["irc:a", "irc:b", "irc:c"] {
        app.route(chat, "x", json!({})).await;
    }
    for orphan in [
        "INSERT INTO deliveries (session_id, seq, message_id, wake, turn_group_hash) SELECT 0, seq, message_id, wake, turn_group_hash FROM deliveries LIMIT 1",
        "INSERT INTO deliveries (session_id, seq, message_id, wake, turn_group_hash) SELECT session_id, 9, 0, wake, turn_group_hash FROM deliveries",
        "UPDATE deliveries SET message_id = 0",
    ] {
        let pragma = if app.db.is_postgres() { "" } else { "PRAGMA foreign_keys = ON;" };
        let error = app.db.try_sql(&format!("{pragma} {orphan}")).await.unwrap_err();
        assert!(error.as_database_error().unwrap().is_foreign_key_violation(), "{error}");
    }
    for (delete, remaining_count) in [
        ("DELETE FROM messages WHERE platform_id = 'a'", 2),
        ("DELETE FROM sessions WHERE id = (SELECT max(id) FROM sessions)", 1),
    ] {
        app.db.sql(delete).await;
        assert_eq!(app.db.count("deliveries").await, remaining_count, "{delete}");
    }
    if app.db.is_postgres() {
        app.db.sql("TRUNCATE sessions CASCADE").await;
        assert_eq!(app.db.count("deliveries").await, 0);
    }
}

#[tokio::test]
async fn bytes_that_are_not_utf8_stop_nothing() {
    // PostgreSQL rejects them.
    let app = start_on_sqlite().await;
    app.db.sql("UPDATE messaging_groups SET name = CAST(x'436166e9' AS TEXT)").await;
    for node in [&app, &app.start_second_node().await] {
        assert_eq!(node.route_and_get_verdicts("irc:a", "hello", json!({})).await, "wren WOKE");
        let chat = node.execute(r#"{ messagingGroup(chat: "irc:a") { name } }"#).await;
        assert_eq!(chat["name"], "Caf\u{FFFD}");
    }
    let copy = TestDatabase::new().await;
    let mut command =
        app.command(&["db", "copy", "--database-url", &app.db.url, "--to", &copy.url]);
    assert!(command.output().await.unwrap().status.success());
    assert_eq!(copy.sql("SELECT name FROM messaging_groups").await, ["Caf\u{FFFD}"]);
}
