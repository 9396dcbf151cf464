//! Large work is done in transactions of a bounded number of rows.

use serde_json::json;
use sqlx::{Connection, Executor, PgConnection};

use super::{get_row_counts, route_copies, start_counting_rows};
use crate::support::*;

#[tokio::test]
async fn backlog_of_a_paused_chat_is_blocked_in_parts_with_one_notice() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.route("irc:a", "question", json!({})).await;
    let turn = app.claim_single_turn("wren").await;
    let send =
        "mutation($t: ID!, $r: [ReplyInput!]!) { sendReplies(turnId: $t, replies: $r) { id } }";
    for batch in 0..12 {
        // Half are queued behind one another, and half are each the head of a thread.
        let build_reply = |index| json!({ "text": "x".repeat(100), "chat": "irc:a", "threadId": format!("{}", batch % 2 * (batch * 100 + index)) });
        app.gql(send, json!({ "t": turn["id"], "r": Vec::from_iter((0..100).map(build_reply)) }))
            .await;
    }
    app.complete(&turn, json!([{ "text": "elsewhere", "chat": "irc:b" }])).await;
    app.execute(r#"mutation { pauseChat(chat: "irc:a") { paused } }"#).await;
    start_counting_rows(&app.db, "UPDATE ON outbox").await;

    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["elsewhere"]);
    assert!(app.claim_outbound("irc").await.is_empty());
    assert_eq!(app.db.count("outbox WHERE status = 'blocked' AND length(text) = 100").await, 1200);
    assert!(
        get_row_counts(&app.db).await.1 <= 2 * (10 + 250 + 250),
        "{:?}",
        get_row_counts(&app.db).await
    );
    let notices = app.db.sql("SELECT text FROM messages WHERE kind = 'notice'").await;
    assert_eq!(notices.len(), 1);
    assert_contains_all(&notices[0], &["irc:a was blocked", "your other queued replies"]);
}

#[tokio::test]
async fn batch_to_a_chat_with_many_agents_is_written_in_parts_and_in_order() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let numbers = "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 199)";
    app.db
        .sql(&format!("{numbers} INSERT INTO agent_groups (slug) SELECT 'agent' || i FROM n"))
        .await;
    app.db.sql(r#"INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id, trigger_rules)
        SELECT a.id, m.id, '{"engage":"always"}' FROM agent_groups a, messaging_groups m WHERE a.slug LIKE 'agent%'"#).await;
    assert_eq!(app.get_total_count("wirings").await, 200);
    start_counting_rows(&app.db, "INSERT ON deliveries").await;
    let build_batch = |count| {
        Vec::from_iter(
            (0..count).map(|index| json!({ "chat": "irc:a", "text": format!("{index}") })),
        )
    };

    let with_decisions =
        "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { decisions { agent } } }";
    assert_eq!(
        app.expect_error_code(with_decisions, json!({ "m": build_batch(501) })).await,
        "LIMIT_EXCEEDED"
    );
    let results = as_array(&app.gql(with_decisions, json!({ "m": build_batch(25) })).await);
    assert!(results.iter().all(|result| as_array(&result["decisions"]).len() == 200));
    assert_eq!(get_row_counts(&app.db).await, (5000, 2000));
    let expected = Vec::from_iter((0..25).map(|index| index.to_string()));
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), expected);
}

#[tokio::test]
async fn retry_of_many_dead_turns_is_written_in_parts() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    route_copies(&app, json!({ "chat": "irc:a", "text": "hello" }), 2000).await;
    let mut ids = Vec::new();
    for _ in 0..20 {
        let id = app.execute("mutation { claimTurns { id } }").await[0]["id"].clone();
        app.execute_with_id(id.clone(), "mutation { failTurn(id: $id, retry: false) { id } }")
            .await;
        ids.push(id);
    }
    start_counting_rows(&app.db, "INSERT ON deliveries").await;
    let retry = "mutation { retryTurns(ids: $id) { id } }";
    assert_eq!(
        app.get_error_code_with_id([ids.clone(), vec![json!("999999")]].concat(), retry).await,
        "NOT_FOUND"
    );
    assert_eq!(app.db.count("written_rows").await, 0);
    assert_eq!(
        select_values(&as_array(&app.execute_with_id(ids.clone(), retry).await), "/id"),
        ids
    );
    assert_eq!(get_row_counts(&app.db).await, (2000, 1700));
}

#[tokio::test]
async fn claim_passes_over_many_erased_messages_in_several_transactions() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    route_copies(&app, json!({ "chat": "irc:a", "text": "secret", "sender": "u2" }), 1000).await;
    app.route("irc:a", "kept", json!({})).await;
    app.execute(r#"mutation { erasePerson(identity: "irc:u2") { __typename } }"#).await;
    // It stops the fifth round, so the progress that remains is that of the committed transactions.
    let fail = "UPDATE id_counter SET last_id = NULL WHERE EXISTS (SELECT 1 FROM sessions WHERE done_seq = 500 AND failures = 0)";
    app.db.add_trigger("interrupt", "UPDATE ON sessions", fail).await;
    assert_eq!(app.get_error_code("mutation { claimTurns { id } }").await, "INTERNAL");
    assert_eq!(app.db.count("sessions WHERE done_seq = 300").await, 1);
    app.db.drop_trigger("interrupt", "sessions").await;
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["kept"]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn open_sql_transaction_fails_only_the_writes_that_need_its_rows() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.create_rule("moss", json!({})).await;
    let mut psql = PgConnection::connect(&app.db.url).await.unwrap();
    let edit = "BEGIN; UPDATE messaging_group_agents SET priority = 7;
                SELECT FROM messaging_groups WHERE platform_id = 'b' FOR UPDATE";
    psql.execute(edit).await.unwrap();

    let locked = r#"mutation { routeMessage(input: {chat: "irc:b", text: "hello"}) { outcome } }"#;
    let (code, known, new) = tokio::join!(
        app.get_error_code(locked),
        app.route("irc:a", "hello", json!({})),
        app.route("irc:new", "hello", json!({}))
    );
    assert_eq!(
        [json!(code), known["outcome"].clone(), new["outcome"].clone()],
        ["UNAVAILABLE", "DELIVERED", "DELIVERED"]
    );
    app.create_agent("fern", json!({})).await;

    psql.execute("COMMIT").await.unwrap();
    let wirings = as_array(&app.execute("{ wirings { nodes { priority } } }").await["nodes"]);
    assert_eq!(select_values(&wirings, "/priority"), [7, 7]);
    let actors = app.db.sql("SELECT actor FROM audit_log ORDER BY revision DESC LIMIT 4").await;
    assert_eq!(
        Vec::from_iter(actors.iter().map(|actor| &actor[..4])),
        ["sql:", "sql:", "admi", "rout"]
    );
}
