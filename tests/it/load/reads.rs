//! The cost of a query, each token's share of the readers, and interruption.

use futures_util::FutureExt;
use futures_util::future::join_all;
use patchbay_store::request::FairLimiter;
use serde_json::{Value, json};
use sqlx::{Connection, Executor, PgConnection};

use crate::http::send_post;
use crate::support::*;

#[tokio::test]
async fn counts_and_searches_of_whole_tables_are_limited_to_fifty_in_a_request() {
    let app = TestApp::new().await;
    for field in ["messages { totalCount }", r#"messages(filter: {search: "z"}) { nodes { id } }"#]
    {
        let build_query = |count| {
            let aliases = (0..count).map(|index| format!("list{index}: {field} "));
            format!("{{ {} }}", String::from_iter(aliases))
        };
        app.execute(&build_query(50)).await;
        assert_eq!(app.get_error_code(&build_query(51)).await, "LIMIT_EXCEEDED");
    }
}

#[tokio::test]
async fn abandoned_statements_are_interrupted_and_free_their_connections() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let session_id = app.route_and_get_session_id("irc:a", json!({})).await;
    // Without an interruption, a statement that reads this view never ends.
    let endless =
        "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n";
    let sleep = "SELECT 1 FROM pg_sleep(3600)";
    let value = if app.db.is_postgres() { sleep } else { endless };
    app.db.sql("ALTER TABLE session_states RENAME TO stored_states").await;
    app.db.sql(&format!("CREATE VIEW session_states AS SELECT id AS session_id, CAST(({value}) AS TEXT) AS state FROM sessions")).await;
    let query =
        json!({ "query": format!("{{ session(id: {session_id}) {{ state }} }}") }).to_string();
    // More than the pool has connections.
    for _ in 0..16 {
        let request = send_post(&app, query.as_bytes(), 0).await;
        // These round trips give the statement time to start.
        for _ in 0..3 {
            assert_eq!(app.get_total_count("messages").await, 1);
        }
        drop(request);
    }
    assert_eq!(app.get_total_count("messages").await, 1);
    if app.db.is_postgres() {
        let running =
            "pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'";
        wait_until("no statement is running", async || app.db.count(running).await == 0).await;
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn token_with_blocked_queries_holds_two_connections_and_delays_no_other_caller() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let viewer = app.create_token("VIEWER", json!({})).await;
    app.route("irc:a", "hello", json!({})).await;
    let mut locker = PgConnection::connect(&app.db.url).await.unwrap();
    locker.execute("BEGIN; LOCK TABLE approvals").await.unwrap();
    let mut queries = Box::pin(join_all(
        (0..30).map(|_| viewer.try_gql("{ approvals { totalCount } }", json!({}))),
    ));
    let waiting = "pg_stat_activity WHERE datname = current_database() AND wait_event = 'relation'";
    wait_until("the queries wait", async || {
        assert!((&mut queries).now_or_never().is_none());
        app.db.count(waiting).await >= 2
    })
    .await;
    assert_eq!(app.get_total_count("messages").await, 1);
    let turns = app.execute("mutation { claimTurns { historyPrompt } }").await;
    assert_eq!(turns, json!([{ "historyPrompt": "" }]));
    assert_eq!(app.db.count(waiting).await, 2);
}

#[tokio::test]
async fn every_field_and_argument_that_the_estimate_names_is_in_the_schema() {
    let query = "{ __schema { types { name fields { name args { name } } } } }";
    let data = patchbay_graphql::schema().execute(query).await.data.into_json().unwrap();
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    let types = items(&data["__schema"]["types"]);
    let fields: Vec<_> = types.iter().flat_map(|object| items(&object["fields"])).collect();
    let has_name = |list: &[Value], name: &str| list.iter().any(|item| item["name"] == name);

    for (name, argument) in patchbay_graphql::list_estimated_fields() {
        let mut candidates = fields.iter().filter(|field| field["name"] == name);
        let exists =
            candidates.any(|it| argument.is_none_or(|name| has_name(&items(&it["args"]), name)));
        assert!(exists, "no field `{name}` with the expected arguments");
    }
    // A page must be in `nodes`, and sized by `first`, to be counted.
    for object in &types {
        let fields = items(&object["fields"]);
        assert!(!has_name(&fields, "edges"), "{}", object["name"]);
        assert_eq!(has_name(&fields, "pageInfo"), has_name(&fields, "nodes"), "{object}");
    }
    let subscriptions = types.iter().find(|object| object["name"] == "Subscription");
    let subscriptions = items(&subscriptions.unwrap()["fields"]);
    for field in &fields {
        let arguments = items(&field["args"]);
        let is_page = has_name(&arguments, "after") && !subscriptions.contains(field);
        assert!(!is_page || has_name(&arguments, "first"), "{field}");
    }
}

#[tokio::test]
async fn caller_at_its_share_waits_and_leaves_the_rest_to_others() {
    let limiter = FairLimiter::new(3, 2);
    let try_acquire = |caller_id: &str| limiter.acquire(&caller_id.into()).now_or_never();
    let mut permits = Vec::from_iter(["a", "a", "a", "b", "c"].map(try_acquire));
    let granted = Vec::from_iter(permits.iter().map(Option::is_some));
    assert_eq!(granted, [true, true, false, true, false]);
    permits.remove(0);
    assert!(try_acquire("c").is_some());
}
