//! The order, the time range and the filters of lists.

use serde_json::{Value, json};

use super::fetch_all;
use crate::support::*;

const HOUR: i64 = 3_600_000;

/// Adds one row, or more, to every list.
async fn add_rows(app: &TestApp, name: &str, priority: i32) {
    let (slug, chat) = (format!("a{}", uuid::Uuid::new_v4().simple()), format!("irc:{name}"));
    app.create_agent(&slug, json!({ "name": name })).await;
    app.create_chat(&chat, json!({ "name": name, "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.create_wiring(&slug, &chat, json!({ "priority": priority })).await;
    app.create_rule(&slug, json!({ "priority": priority, "space": name })).await;
    app.create_token("VIEWER", json!({ "name": name })).await;
    app.create("Person", json!({ "name": name, "identities": [chat] })).await;
    app.create("ChannelAccount", json!({ "channelType": "irc", "account": name, "name": name }))
        .await;
    app.route(&chat, "held", json!({ "sender": "unknown" })).await;
    app.grant_role("irc:u1", "MEMBER", Some(&slug)).await;
    app.route_and_complete(&slug, &chat, json!([{ "text": "reply" }])).await;
    let value = format!("{}h", 10 - priority);
    app.create(
        "Schedule",
        json!({ "agent": slug, "chat": chat, "prompt": "x", "kind": "INTERVAL", "value": value }),
    )
    .await;
}

#[tokio::test]
async fn every_order_of_every_list_pages_through_each_row_once() {
    let app = TestApp::empty().await;
    for (name, priority) in [("birch", 3), ("Cedar", -1), ("ash", 3)] {
        add_rows(&app, name, priority).await;
    }
    app.route("irc:birch", "latest", json!({})).await;
    let named = &[("NAME", "name"), ("CREATED_AT", "createdAt"), ("UPDATED_AT", "updatedAt")][..];
    let prioritized = &[("PRIORITY", "priority"), ("CREATED_AT", "createdAt")][..];
    let created = &[("CREATED_AT", "createdAt")][..];
    for (list, orders) in [
        ("agentGroups", named),
        ("messagingGroups", named),
        ("channelAccounts", named),
        ("people", named),
        ("tokens", &named[..2]),
        ("wirings", prioritized),
        ("routingRules", prioritized),
        ("sessions", &[("CREATED_AT", "createdAt"), ("LAST_MESSAGE_AT", "lastMessageAt")]),
        ("schedules", &[("NEXT_RUN_AT", "nextRunAt")]),
        ("messages", &[("CREATED_AT", "receivedAt")]),
        ("turns", &[("CREATED_AT", "claimedAt")]),
        ("auditLog", &[("CREATED_AT", "revision")]),
        ("outboundMessages", created),
        ("approvals", created),
    ] {
        let (id, page_size) = if list == "auditLog" { ("id: revision", 10) } else { ("id", 2) };
        let row_count = app.get_total_count(list).await as usize;
        assert!(row_count >= 3, "{list}");
        for (order, field) in orders {
            let fields = format!("{id} value: {field}");
            let fetch = async |direction: &str| {
                let arguments = format!("orderBy: {{field: {order}, direction: {direction}}}");
                fetch_all(&app, list, &arguments, &fields, page_size).await
            };
            let (ascending, mut descending) = (fetch("ASC").await, fetch("DESC").await);
            let get_key = |node: &Value| {
                (node["value"].as_i64(), node["value"].as_str().map(str::to_lowercase))
            };
            assert!(ascending.is_sorted_by_key(get_key), "{list} {order}: {ascending:?}");
            descending.reverse();
            assert_eq!((ascending.len(), &ascending), (row_count, &descending), "{list} {order}");
        }
    }
    let severities = fetch_all(&app, "findings", "orderBy: {field: SEVERITY}", "severity", 2).await;
    let rank =
        |node: &Value| ["INFO", "WARNING", "ERROR"].iter().position(|it| node["severity"] == *it);
    assert!(!severities.is_empty() && severities.is_sorted_by_key(rank), "{severities:?}");
}

#[tokio::test]
async fn ordered_cursor_is_stable_under_inserts_and_invalid_in_another_order() {
    let app = TestApp::with_wren_in(&["irc:b", "irc:d"], json!({})).await;
    let query = "query($after: String, $field: ConfigurationOrderField!) {
        messagingGroups(first: 1, after: $after, orderBy: {field: $field}) { nodes { jid } pageInfo { endCursor } } }";
    let cursor = app.gql(query, json!({ "field": "NAME" })).await["pageInfo"]["endCursor"].take();
    app.create_chat("irc:a", json!({})).await;
    let page = app.gql(query, json!({ "field": "NAME", "after": cursor })).await;
    assert_eq!(page["nodes"], json!([{ "jid": "irc:d" }]));
    assert_eq!(
        app.expect_error_code(query, json!({ "field": "CREATED_AT", "after": cursor })).await,
        "BAD_INPUT"
    );
}

#[tokio::test]
async fn since_is_inclusive_and_until_is_exclusive_on_every_list() {
    let app = TestApp::empty().await;
    add_rows(&app, "early", 1).await;
    app.clock.advance(HOUR);
    add_rows(&app, "late", 5).await;
    for (list, field) in [
        ("agentGroups", "createdAt"),
        ("messagingGroups", "createdAt"),
        ("channelAccounts", "createdAt"),
        ("people", "createdAt"),
        ("tokens", "createdAt"),
        ("wirings", "createdAt"),
        ("routingRules", "createdAt"),
        ("sessions", "createdAt"),
        ("schedules", "createdAt"),
        ("messages", "receivedAt"),
        ("turns", "claimedAt"),
        ("auditLog", "changedAt"),
        ("outboundMessages", "createdAt"),
        ("approvals", "createdAt"),
    ] {
        let mut times = app.query_column(list, field).await;
        times.sort();
        let boundary = times.last().unwrap();
        let (earlier, later) = times.split_at(times.partition_point(|time| time < boundary));
        assert!(!earlier.is_empty(), "{list}");
        for (bound, expected) in [("until", earlier), ("since", later)] {
            let filter = format!("filter: {{{bound}: {boundary:?}}}");
            let mut actual = select_strings(
                &fetch_all(&app, list, &filter, field, 3).await,
                &format!("/{field}"),
            );
            actual.sort();
            assert_eq!(actual, expected, "{list} {filter}");
        }
    }
    for (connection, expected) in [
        ("wirings(filter: {minPriority: 5})", 1),
        ("wirings(filter: {minPriority: 1, maxPriority: 5})", 2),
        ("routingRules(filter: {maxPriority: 4})", 1),
        (r#"messages(filter: {sender: "u1"})"#, 2),
        (r#"messages(filter: {sender: "slack:u1"})"#, 0),
        (r#"turns(filter: {chat: "irc:late"})"#, 1),
        (r#"messages(filter: {verdict: SENDER_REFUSED, channelType: "irc"})"#, 2),
    ] {
        assert_eq!(app.get_total_count(connection).await, expected, "{connection}");
    }
}

#[tokio::test]
async fn session_history_and_deliveries_take_an_order_and_a_time_range() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    for text in ["early", "late"] {
        app.clock.advance(HOUR);
        app.route_and_complete("wren", "irc:a", json!([{ "text": text }])).await;
    }
    let boundary = app.query_column("messages", "receivedAt").await.remove(0);
    let (since, until) = (format!("since: {boundary:?}"), format!("until: {boundary:?}"));
    let ascending = "orderBy: {field: CREATED_AT}";
    for (field, arguments, expected) in [
        ("history", "", json!(["late", 2, "early", 1])),
        ("history", ascending, json!([1, "early", 2, "late"])),
        ("history", &since, json!(["late", 2])),
        ("history", &format!("{until}, {ascending}"), json!([1, "early"])),
        ("deliveries", &since, json!([2])),
        ("deliveries", &until, json!([1])),
    ] {
        let reply = if field == "history" { "... on OutboundMessage { text }" } else { "" };
        let query = format!(
            "query($after: String) {{ sessions {{ nodes {{ page: {field}(first: 1, after: $after, {arguments}) {{
               nodes {{ ... on Delivery {{ seq }} {reply} }} pageInfo {{ hasNextPage endCursor }} }} }} }} }}"
        );
        let (mut entries, mut page) = (Vec::new(), Value::Null);
        while page["pageInfo"]["hasNextPage"] != false {
            let after = json!({ "after": page["pageInfo"]["endCursor"] });
            page = app.gql(&query, after).await["nodes"][0]["page"].take();
            entries.push(page["nodes"][0].get("seq").unwrap_or(&page["nodes"][0]["text"]).clone());
        }
        assert_eq!(json!(entries), expected, "{field} {arguments}");
    }
}
