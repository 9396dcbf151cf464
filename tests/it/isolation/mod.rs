//! The isolation report and the previews, through the API.

mod command_line;
mod people;
mod stored_sessions;

use serde_json::{Value, json};

use crate::support::*;

const PREVIEW: &str = "query($c: [ChangeInput!]!) { previewChanges(changes: $c) {
    findingsAdded { nodes { kind } } findingsRemoved { nodes { kind } }
    newlyShared { nodes { place level conversationWith memoryCount } }
    fallenChats { nodes { chat { jid } agent } } } }";

/// wren receives two Slack chats in one conversation and `tg:1` in another; moss receives `tg:2`.
async fn create_three_levels() -> TestApp {
    let app = TestApp::new().await;
    for (agent, chat, mode) in [
        ("wren", "slack:A", "AGENT_SHARED"),
        ("wren", "slack:B", "AGENT_SHARED"),
        ("wren", "tg:1", "SHARED"),
        ("moss", "tg:2", "PER_THREAD"),
    ] {
        app.create_chat(chat, json!({})).await;
        app.create_wiring(agent, chat, json!({ "sessionMode": mode })).await;
    }
    app
}

fn nodes(connection: &Value, pointer: &str) -> Vec<Value> {
    select_values(&as_array(&connection["nodes"]), pointer)
}

#[tokio::test]
async fn levels_are_given_for_pairs_wirings_and_agents() {
    let app = create_three_levels().await;
    let pair = "query($b: String!) { chatIsolation(first: {chat: \"slack:A\"}, second: {chat: $b}) { level } }";
    for (other, level) in [("slack:B", 1), ("TG:1", 2), ("tg:2", 3), ("irc:unseen", 3)] {
        assert_eq!(app.gql(pair, json!({ "b": other })).await["level"], level, "{other}");
    }
    assert_eq!(app.expect_error_code(pair, json!({ "b": "slack:A" })).await, "BAD_INPUT");

    let wirings = app.gql("{ wirings { nodes { isolationLevel } } }", json!({})).await;
    assert_eq!(nodes(&wirings, "/isolationLevel"), [1, 1, 2, 3]);
    let agent_chats =
        "{ agentChats(agent: \"wren\", level: 1) { nodes { conversationWith memoryCount } } }";
    assert_eq!(
        app.gql(agent_chats, json!({})).await["nodes"],
        json!([
            { "conversationWith": ["slack:B"], "memoryCount": 2 },
            { "conversationWith": ["slack:A"], "memoryCount": 2 },
        ])
    );
}

#[tokio::test]
async fn findings_follow_direct_sql_and_are_paged_and_filtered() {
    let app = create_three_levels().await;
    assert_eq!(app.get_total_count("findings").await, 0);
    app.db
        .sql(
            "UPDATE messaging_groups SET classification = 'internal' WHERE platform_id = 'A';
             UPDATE messaging_group_agents SET trigger_rules = '{\"pattern\":\"(\"}' WHERE session_mode = 'per-thread'",
        )
        .await;
    let page = "query($a: String) { findings(first: 1, after: $a) { nodes { kind } pageInfo { hasNextPage endCursor } } }";
    let (mut kinds, mut at) = (Vec::new(), json!({ "hasNextPage": true }));
    while at["hasNextPage"] == true {
        let found = app.gql(page, json!({ "a": at["endCursor"] })).await;
        kinds.extend(nodes(&found, "/kind"));
        at = found["pageInfo"].clone();
    }
    assert_eq!(kinds, ["REPLIES_BLOCKED", "BROKEN_TRIGGER", "MIXED_CLASSIFICATION"]);
    for (filter, count) in [
        ("minSeverity: ERROR", 2),
        ("agent: \"moss\"", 1),
        ("chat: \"tg:1\"", 1),
        ("kind: NEVER_WAKES", 0),
        ("agents: [\"moss\", \"nobody\"]", 1),
    ] {
        assert_eq!(
            app.get_total_count(&format!("findings(filter: {{{filter}}})")).await,
            count,
            "{filter}"
        );
    }

    // The write-down that the first finding predicts does occur.
    app.route("slack:A", "a secret", json!({})).await;
    app.complete(&app.claim("wren").await[0], json!([])).await;
    app.route("slack:B", "tell me", json!({})).await;
    let replies = app.complete(&app.claim("wren").await[0], json!([{ "text": "no" }])).await;
    assert_eq!(replies[0]["blockReason"], "WRITE_DOWN");
}

#[tokio::test]
async fn preview_reports_effects_and_writes_nothing() {
    let app = create_three_levels().await;
    let audited = app.db.count("audit_log").await;
    let changes = json!([
        { "createMessagingGroup": { "chat": "slack:HR" } },
        { "createWiring": { "agent": "wren", "chat": "slack:HR", "sessionMode": "AGENT_SHARED" } },
        { "createRoutingRule": { "agent": "moss", "channelType": "tg" } },
        { "deleteMessagingGroup": { "chat": "tg:1" } },
    ]);
    let preview =
        app.create_token("VIEWER", json!({})).await.gql(PREVIEW, json!({ "c": changes })).await;
    assert_eq!(
        nodes(&preview["findingsAdded"], "/kind"),
        ["PUBLIC_CONVERSATION", "MIXED_AUDIENCE", "MIXED_AUDIENCE"]
    );
    assert_eq!(
        preview["newlyShared"]["nodes"][0],
        json!({ "place": "slack:HR", "level": 1, "conversationWith": ["slack:A", "slack:B"], "memoryCount": 2 })
    );
    assert_eq!(
        preview["fallenChats"]["nodes"],
        json!([{ "chat": { "jid": "tg:1" }, "agent": "moss" }])
    );
    assert_eq!(app.db.count("audit_log").await, audited + 1, "only the token is new");

    let twice = json!([{ "createWiring": { "agent": "wren", "chat": "tg:1" } }]);
    assert_eq!(app.expect_error_code(PREVIEW, json!({ "c": twice })).await, "CONFLICT");
    let many: Vec<_> =
        (0..=1000).map(|n| json!({ "createAgentGroup": { "slug": format!("a{n}") } })).collect();
    app.gql(PREVIEW, json!({ "c": many[..1000] })).await;
    assert_eq!(app.expect_error_code(PREVIEW, json!({ "c": many })).await, "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn a_deletion_removes_what_its_preview_counts() {
    let app = create_three_levels().await;
    app.create_rule("moss", json!({ "channelType": "slack" })).await;
    app.create_wiring("wren", "tg:2", json!({})).await;
    for chat in ["slack:A", "slack:B", "tg:1", "tg:2"] {
        app.route(chat, "hello", json!({})).await;
    }
    let counts = "wirings sessions waitingSessions messages";
    let of_chat = format!("{{ previewChatDeletion(chat: \"tg:2\") {{ {counts} }} }}");
    assert_eq!(
        app.gql(&of_chat, json!({})).await,
        json!({ "wirings": 2, "sessions": 2, "waitingSessions": 2, "messages": 1 })
    );

    let falls = "effects { fallenChats { nodes { agent } } }";
    let of_agent = format!("{{ previewAgentDeletion(slug: \"wren\") {{ {counts} {falls} }} }}");
    let preview = app.gql(&of_agent, json!({})).await;
    assert_eq!(
        nodes(&preview["effects"]["fallenChats"], "/agent"),
        [json!("moss"), json!("moss"), json!(null)]
    );
    let tables =
        [("wirings", "messaging_group_agents"), ("sessions", "sessions"), ("messages", "messages")];
    let mut expected = Vec::new();
    for (field, table) in tables {
        expected.push(app.db.count(table).await - preview[field].as_u64().unwrap() as usize);
    }
    app.gql("mutation { deleteAgentGroup(slug: \"wren\", cascade: true) }", json!({})).await;
    for ((_, table), left) in tables.into_iter().zip(expected) {
        assert_eq!((table, app.db.count(table).await, left), (table, 1, 1));
    }
    assert_eq!(format_verdicts(&app.route("slack:A", "hello", json!({})).await), ["moss WOKE"]);
}

#[tokio::test]
async fn the_report_is_limited_to_admins_and_viewers_and_20_fields() {
    let app = create_three_levels().await;
    let agent = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    let channel = app.create_token("CHANNEL", json!({ "channelType": "slack" })).await;
    for query in [
        "{ findings { totalCount } }",
        "{ agentChats(agent: \"wren\") { totalCount } }",
        "{ chatIsolation(first: {chat: \"tg:1\"}, second: {chat: \"tg:2\"}) { level } }",
        "{ previewChanges(changes: []) { __typename } }",
        "{ previewAgentDeletion(slug: \"wren\") { sessions } }",
        "{ previewChatDeletion(chat: \"tg:1\") { sessions } }",
    ] {
        for caller in [&agent, &channel] {
            assert_eq!(caller.expect_error_code(query, json!({})).await, "FORBIDDEN", "{query}");
        }
    }
    let repeated = |times| {
        let fields: String =
            (0..times).map(|n| format!("f{n}: findings {{ totalCount }} ")).collect();
        format!("{{ {fields} }}")
    };
    app.gql(&repeated(20), json!({})).await;
    assert_eq!(app.expect_error_code(&repeated(21), json!({})).await, "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn the_queries_in_the_manual_run() {
    let app = create_three_levels().await;
    app.create_chat("slack:C02", json!({})).await;
    let blocks = include_str!("../../../docs/isolation.md").split("```graphql").skip(1);
    for query in blocks.filter_map(|block| block.split("```").next()) {
        assert!(app.gql(query, json!({})).await.is_object());
    }
}

#[tokio::test]
async fn changes_are_applied_all_together_or_not_at_all() {
    let app = TestApp::new().await;
    let apply = "mutation($c: [ChangeInput!]!) { applyChanges(changes: $c) }";
    let connect = |agent| {
        json!({ "c": [{ "createMessagingGroup": { "chat": "tg:9" } },
                      { "createWiring": { "agent": agent, "chat": "tg:9" } }] })
    };
    assert_eq!(app.expect_error_code(apply, connect("nobody")).await, "NOT_FOUND");
    let viewer = app.create_token("VIEWER", json!({})).await;
    assert_eq!(viewer.expect_error_code(apply, connect("wren")).await, "FORBIDDEN");
    assert_eq!(app.get_total_count("messagingGroups").await, 0);
    app.gql(apply, connect("wren")).await;
    assert_eq!(
        (app.get_total_count("messagingGroups").await, app.get_total_count("wirings").await),
        (1, 1)
    );
}

#[tokio::test]
async fn deletion_preview_reports_chats_that_open_to_everyone() {
    let app = create_three_levels().await;
    app.update_chat("slack:B", json!({ "senderPolicy": null })).await;
    app.update_chat("tg:1", json!({ "senderPolicy": "STRICT" })).await;
    app.create_chat("irc:blocked", json!({ "blocked": true })).await;
    app.create_rule("moss", json!({})).await;
    let list_opened = async |preview: &str| {
        let fields = "effects { fallenChats { nodes { chat { jid } opensToEveryone } } }";
        let result = app.execute(&format!("{{ {preview} {{ {fields} }} }}")).await;
        let mut chats = as_array(&result["effects"]["fallenChats"]["nodes"]);
        chats.retain(|chat| chat["opensToEveryone"] == true);
        select_strings(&chats, "/chat/jid")
    };
    // slack:A is open already, and tg:1 keeps its own strict policy.
    assert_eq!(list_opened(r#"previewAgentDeletion(slug: "wren")"#).await, ["slack:B"]);
    for chat in ["tg:1", "irc:blocked"] {
        assert_eq!(list_opened(&format!(r#"previewChatDeletion(chat: "{chat}")"#)).await, [chat]);
        assert_ne!(app.route(chat, "before", json!({})).await["outcome"], "DELIVERED");
        let delete = "mutation { deleteMessagingGroup(chat: $id, cascade: true) }";
        app.execute_with_id(chat, delete).await;
        assert_eq!(app.route(chat, "after", json!({})).await["outcome"], "DELIVERED");
    }
}
