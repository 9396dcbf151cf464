//! Filters, pages, and what a list costs.

use serde_json::json;

use crate::support::*;

/// `count` chats under a rule, each with a session and one message.
async fn with_chats(count: usize) -> TestApp {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    app.route_batch(
        (0..count).map(|at| json!({ "chat": format!("irc:{at}"), "text": "x" })).collect(),
    )
    .await;
    app
}

#[tokio::test]
async fn pages_neither_skip_nor_repeat_while_rows_are_added() {
    let app = with_chats(57).await;
    for name in ["messagingGroups", "sessions", "messages", "auditLog"] {
        let key = if name == "auditLog" { "id: rowId" } else { "id" };
        let query = format!(
            "query($n: Int, $c: String) {{ {name}(first: $n, after: $c) {{ nodes {{ {key} }} pageInfo {{ hasNextPage endCursor }} }} }}"
        );
        let ids = |page: &serde_json::Value| select_strings(&as_array(&page["nodes"]), "/id");
        assert_eq!(ids(&app.gql(&query, json!({})).await).len(), 50);
        let all = ids(&app.gql(&query, json!({ "n": 100 })).await);
        let (mut seen, mut page) = (Vec::new(), json!({ "pageInfo": { "hasNextPage": true } }));
        while page["pageInfo"]["hasNextPage"] == true {
            page = app.gql(&query, json!({ "n": 19, "c": page["pageInfo"]["endCursor"] })).await;
            seen.extend(ids(&page));
            app.route(&format!("aaa:{name}{}", seen.len()), "x", json!({})).await;
        }
        assert_eq!(seen, all, "{name}");
        for (bad, code) in [
            (json!({ "n": 101 }), "LIMIT_EXCEEDED"),
            (json!({ "n": -1 }), "BAD_INPUT"),
            (json!({ "c": "junk" }), "BAD_INPUT"),
        ] {
            assert_eq!(app.expect_error_code(&query, bad).await, code);
        }
    }
}

#[tokio::test]
async fn every_list_can_be_narrowed_and_each_row_found_by_its_id() {
    let app = TestApp::with_wren_in(&["tg:1", "irc:a"], json!({})).await;
    app.create_chat("irc:b", json!({ "name": "Été 100%", "senderPolicy": null })).await;
    app.create_wiring("moss", "irc:b", json!({ "sessionMode": "PER_THREAD" })).await;
    app.create_rule("moss", json!({ "channelType": "tg", "space": "guild" })).await;
    app.grant_role("irc:kai", "ADMIN", Some("moss")).await;
    app.create_token("VIEWER", json!({})).await;
    app.create("ChannelAccount", json!({ "channelType": "wa", "name": "Shop" })).await;
    app.route_and_complete("wren", "tg:1", json!([{ "text": "Fine" }])).await;
    app.route("irc:b", "100% Sure", json!({ "sender": "kai", "threadId": "Topic" })).await;
    app.route("irc:b", "100 times", json!({ "senderName": "Newcomer", "externalId": "e" })).await;
    for (name, filter, count) in [
        ("agentGroups", r#"search: "WRE""#, 1),
        ("agentGroups", "isMain: true", 0),
        ("messagingGroups", r#"search: "éTÉ""#, 1),
        ("messagingGroups", r#"search: ".*""#, 0),
        ("messagingGroups", r#"channelType: "TG", wired: true"#, 1),
        ("channelAccounts", r#"search: "shop", channelType: "whatsapp""#, 1),
        ("wirings", r#"agent: "wren", chat: "irc:a""#, 1),
        ("wirings", "sessionMode: PER_THREAD, broken: false", 1),
        ("wirings", r#"search: "WRE""#, 2),
        ("wirings", r#"search: "irc:""#, 2),
        ("wirings", r#"search: "irc:", agent: "wren""#, 1),
        ("wirings", r#"search: "mos", chat: "irc:b""#, 1),
        ("wirings", r#"search: "mos", chat: "irc:a""#, 0),
        ("routingRules", r#"search: "guild", channelType: "telegram""#, 1),
        ("people", r#"role: ADMIN, agent: "moss", search: "kai""#, 1),
        ("people", "role: OWNER", 0),
        ("tokens", "role: VIEWER", 1),
        ("sessions", r#"search: "topic", chat: "irc:b", waiting: true"#, 1),
        ("sessions", "status: ACTIVE", 2),
        ("messages", r#"search: "100%""#, 1),
        ("messages", r#"search: "_""#, 0),
        ("messages", r#"agent: "moss""#, 2),
        ("messages", r#"agent: "mos""#, 0),
        ("messages", r#"outcome: HELD, sender: "irc:u1", externalId: "e""#, 1),
        ("turns", r#"agent: "wren", status: COMPLETED"#, 1),
        ("turns", r#"agent: "moss""#, 0),
        (
            "outboundMessages",
            r#"search: "fine", channelType: "tg", agent: "wren", status: PENDING"#,
            1,
        ),
        ("approvals", r#"search: "newc", chat: "irc:b""#, 1),
    ] {
        let connection = format!("{name}(filter: {{ {filter} }})");
        let ids = app.query_column(&connection, "id").await;
        assert_eq!(
            (ids.len(), app.get_total_count(&connection).await as usize),
            (count, count),
            "{connection}"
        );
        for id in ids {
            assert_eq!(app.execute_with_id(&*id, "{ node(id: $id) { id } }").await["id"], id);
        }
    }
    for id in ["", "0", "-1", "99999999999999999999", "\u{0}"] {
        assert_eq!(app.execute_with_id(id, "{ node(id: $id) { id } }").await, json!(null));
    }
}

#[tokio::test]
async fn a_nested_list_needs_no_query_for_each_row() {
    let app = with_chats(100).await;
    // Metrics belong to a process, so this needs a node of its own.
    let node = crate::faults::node::Node::start(&app.db.url).await;
    let api = node.api();
    let query = "{ sessions(first: 100) { nodes { state agentGroup { slug } messagingGroup { jid }
        deliveries(first: 5) { totalCount nodes { message { text } } } } } }";
    let sessions = as_array(&api.execute(query).await["nodes"]);
    assert_eq!(select_strings(&sessions, "/deliveries/nodes/0/message/text"), ["x"; 100]);
    let count = api.read_metric("patchbay_request_statements_total").await;
    // One for the page and one for the states, and a few for the nested pages and counts.
    assert!((5.0..=12.0).contains(&count), "{count} statements for 400 reads");
}
