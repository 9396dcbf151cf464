//! `messageStats` and `turnStats`.

use std::collections::{BTreeMap, BTreeSet};

use chrono::DateTime;
use rand::prelude::*;
use serde_json::{Value, json};

use super::{fetch_all, index_all_messages};
use crate::support::*;

/// Returns the groups of `message`, each as the values of `fields`. `filter` selects its decisions.
fn list_groups(message: &Value, fields: &[&str], filter: &Value) -> BTreeSet<String> {
    let mut decisions = as_array(&message["decisions"]);
    if decisions.is_empty() {
        decisions.push(json!({}));
    }
    let rows = decisions.into_iter().map(|decision| merge_json(message.clone(), decision));
    let is_selected =
        |row: &Value| filter.as_object().unwrap().iter().all(|(name, value)| row[name] == *value);
    rows.filter(is_selected).map(|row| format_group(&row, fields)).collect()
}

fn format_group(row: &Value, fields: &[&str]) -> String {
    Vec::from_iter(fields.iter().map(|field| row[field].to_string())).join(" ")
}

#[tokio::test]
async fn seeded_message_statistics_equal_a_direct_count() {
    let app = TestApp::with_wren_in(&["tg:1", "irc:a"], json!({})).await;
    let rules = json!({ "pattern": "moss", "excludeSenders": ["tg:u0"] });
    app.create_wiring("moss", "tg:1", json!({ "triggerRules": rules })).await;
    let mut random = StdRng::seed_from_u64(19);
    let messages = (0..700).map(|_| {
        let chat = ["tg:1", "tg:1", "irc:a", "irc:unwired"].choose(&mut random);
        let (text, sender) = (["moss", "x"].choose(&mut random), random.random_range(0..3));
        json!({ "chat": chat, "text": text, "sender": format!("u{sender}") })
    });
    app.route_batch(messages.collect()).await;
    // Out of order, over the three days from 2027-03-13.
    app.db.sql("UPDATE messages SET received_at = 1804896000000 + id * 7919 % 4320 * 60000").await;
    let fields = "chat sender outcome receivedAt decisions { agent verdict }";
    let mut messages = fetch_all(&app, "messages", "", fields, 100).await;
    for message in &mut messages {
        let time = DateTime::parse_from_rfc3339(&as_string(&message["receivedAt"])).unwrap();
        let local = time.with_timezone(&chrono_tz::America::New_York).fixed_offset();
        let prefix = as_string(&message["chat"]).split(':').next().unwrap().to_owned();
        message["sender"] = json!(format!("{prefix}:{}", as_string(&message["sender"])));
        message["channelType"] = json!(prefix.replace("tg", "telegram"));
        message["hour"] = json!(local.format("%FT%H:00:00%:z").to_string());
        let midnight_offset =
            if local.format("%F").to_string().as_str() > "2027-03-14" { 4 } else { 5 };
        message["day"] = json!(format!("{}T00:00:00-0{midnight_offset}:00", local.format("%F")));
    }

    let dimensions =
        ["chat", "agent", "sender", "channelType", "outcome", "verdict", "hour", "day"];
    let filters = [
        ("", json!({})),
        (r#"agent: "moss""#, json!({ "agent": "moss" })),
        ("verdict: WOKE", json!({ "verdict": "WOKE" })),
        (
            r#"agent: "moss", verdict: SENDER_REFUSED"#,
            json!({ "agent": "moss", "verdict": "SENDER_REFUSED" }),
        ),
        (r#"sender: "tg:u1", chat: "tg:1""#, json!({ "sender": "tg:u1" })),
        (
            r#"since: "2027-03-14T05:00:00Z", until: "2027-03-15T04:00:00Z""#,
            json!({ "day": "2027-03-14T00:00:00-05:00" }),
        ),
    ];
    for round in 0..24 {
        if round == 12 {
            index_all_messages(&app).await;
        }
        let fields = Vec::from_iter(BTreeSet::from([
            dimensions[round % 8],
            dimensions.choose(&mut random).unwrap(),
        ]));
        let (filter, selected_values) = &filters[round % 6];
        let mut expected = BTreeMap::<_, i64>::new();
        for group in
            messages.iter().flat_map(|message| list_groups(message, &fields, selected_values))
        {
            *expected.entry(group).or_default() += 1;
        }
        let group_by = fields.join(",").replace("Type", "_type").to_uppercase();
        let arguments =
            format!(r#"groupBy: [{group_by}], filter: {{{filter}}}, timeZone: "America/New_York""#);
        let nodes =
            fetch_all(&app, "messageStats", &arguments, &(fields.join(" ") + " count"), 40).await;
        let get_count = |node: &Value| node["count"].as_i64().unwrap();
        let mut actual =
            Vec::from_iter(nodes.iter().map(|node| (format_group(node, &fields), get_count(node))));
        actual.sort();
        assert_eq!(actual, Vec::from_iter(expected), "{arguments}");
        match ["hour", "day"].into_iter().find(|field| fields.contains(field)) {
            Some(field) => {
                assert!(nodes.is_sorted_by_key(|node| as_string(&node[field])), "{arguments}")
            }
            None => assert!(nodes.is_sorted_by_key(|node| -get_count(node)), "{arguments}"),
        }
    }
}

#[tokio::test]
async fn hours_and_days_follow_clock_changes_and_fractional_offsets() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "x", json!({})).await;
    for (time, zone, hour, day) in [
        (
            "2027-10-31T00:30:00Z",
            "Europe/Oslo",
            "2027-10-31T02:00:00+02:00",
            "2027-10-31T00:00:00+02:00",
        ),
        (
            "2027-10-31T01:30:00Z",
            "Europe/Oslo",
            "2027-10-31T02:00:00+01:00",
            "2027-10-31T00:00:00+02:00",
        ),
        (
            "2027-01-01T18:20:00Z",
            "Asia/Kathmandu",
            "2027-01-02T00:00:00+05:45",
            "2027-01-02T00:00:00+05:45",
        ),
        (
            "2026-09-06T15:10:00Z",
            "America/Santiago",
            "2026-09-06T12:00:00-03:00",
            "2026-09-06T01:00:00-03:00",
        ),
    ] {
        let milliseconds = DateTime::parse_from_rfc3339(time).unwrap().timestamp_millis();
        app.db.sql(&format!("UPDATE messages SET received_at = {milliseconds}")).await;
        let nodes = fetch_all(
            &app,
            "messageStats",
            &format!("groupBy: [HOUR, DAY], timeZone: {zone:?}"),
            "hour day",
            9,
        )
        .await;
        assert_eq!(nodes, [json!({ "hour": hour, "day": day })]);
    }
    assert_eq!(
        app.get_error_code(r#"{ messageStats(timeZone: "Mars") { totalCount } }"#).await,
        "BAD_INPUT"
    );
}

#[tokio::test]
async fn durations_failures_and_roles_apply_to_each_group() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.create_wiring("moss", "irc:a", json!({})).await;
    app.execute(r#"mutation { addChatAlias(chat: "irc:a", alias: "irc:old") { id } }"#).await;
    for chat in ["irc:a", "irc:old", "irc:a"] {
        app.route_and_complete("wren", chat, json!([{ "text": "0" }, { "text": "1" }])).await;
    }
    let turn = app.claim("moss").await.remove(0);
    app.execute_with_id(turn["id"].clone(), r#"mutation { failTurn(id: $id, error: "x") { id } }"#)
        .await;
    // The first replies take 100, 200 and 300 ms, and the turns ten times as long.
    let times = "UPDATE messages SET received_at = 0;
        UPDATE outbox SET created_at = CAST(text AS INTEGER)
          + 100 * (SELECT count(*) FROM messages m WHERE m.id <= in_reply_to AND m.kind = 'chat');
        UPDATE turns SET finished_at = claimed_at + 1000 * last_seq WHERE status = 'completed';
        UPDATE turns SET finished_at = claimed_at + 5 WHERE status = 'failed'";
    app.db.sql(times).await;

    let fields = "chat agent count repliedCount medianReplyMs p95ReplyMs";
    let expected = [
        json!({ "chat": "irc:a", "agent": "moss", "count": 3, "repliedCount": 0, "medianReplyMs": null, "p95ReplyMs": null }),
        json!({ "chat": "irc:a", "agent": "wren", "count": 3, "repliedCount": 3, "medianReplyMs": 200.0, "p95ReplyMs": 290.0 }),
    ];
    assert_eq!(
        fetch_all(&app, "messageStats", "groupBy: [CHAT, AGENT]", fields, 1).await,
        expected
    );
    let total = fetch_all(&app, "messageStats", "", "count medianReplyMs", 1).await;
    assert_eq!(total, [json!({ "count": 3, "medianReplyMs": 200.0 })]);

    let (arguments, fields) =
        ("groupBy: [AGENT, CHAT, STATUS]", "agent chat status count failureCount medianDurationMs");
    let expected = [
        json!({ "agent": "wren", "chat": "irc:a", "status": "COMPLETED", "count": 3, "failureCount": 0, "medianDurationMs": 2000.0 }),
        json!({ "agent": "moss", "chat": "irc:a", "status": "FAILED", "count": 1, "failureCount": 1, "medianDurationMs": 5.0 }),
    ];
    assert_eq!(fetch_all(&app, "turnStats", arguments, fields, 1).await, expected);
    let moss = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    let since = format!(r#"{arguments}, filter: {{since: "2020-01-01T00:00:00Z"}}"#);
    assert_eq!(fetch_all(&moss, "turnStats", &since, fields, 1).await, expected[1..]);
    let viewer = app.create_token("VIEWER", json!({})).await;
    for (api, filter) in [(moss, r#"agent: "wren""#), (viewer, r#"search: "x""#)] {
        assert_eq!(
            api.get_error_code(&format!("{{ turnStats(filter: {{{filter}}}) {{ totalCount }} }}"))
                .await,
            "FORBIDDEN"
        );
    }
}

#[tokio::test]
async fn later_pages_count_the_same_rows_as_the_first() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    let route = async |chat: &str, count| {
        app.route_batch(vec![json!({ "chat": chat, "text": "x" }); count]).await
    };
    route("irc:a", 2).await;
    route("irc:b", 1).await;
    let query = "query($c: String) { messageStats(groupBy: [CHAT], first: 1, after: $c) { nodes { chat count } pageInfo { endCursor } } }";
    let cursor = app.gql(query, json!({})).await["pageInfo"]["endCursor"].take();
    route("irc:b", 5).await;
    assert_eq!(
        app.gql(query, json!({ "c": cursor })).await["nodes"],
        json!([{ "chat": "irc:b", "count": 1 }])
    );
}

#[test]
fn groups_and_rows_past_their_limits_are_errors() {
    use patchbay_core::statistics::*;
    let mut aggregator = Aggregator::new(Grouping::new(vec![Dimension::Sender], None).unwrap());
    let mut add_group = |index: usize| {
        aggregator
            .add_row(None, &[&index.to_string(), "", "", "", "", "", "", ""], None, false)
            .map(drop)
    };
    (0..MAX_GROUP_COUNT).try_for_each(&mut add_group).unwrap();
    assert_eq!(add_group(MAX_GROUP_COUNT).unwrap_err().code(), "LIMIT_EXCEEDED");
    assert_eq!(check_row_count(MAX_ROW_COUNT + 1).unwrap_err().code(), "LIMIT_EXCEEDED");
}
