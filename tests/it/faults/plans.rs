//! PostgreSQL keeps the writer's plans, and one that suits an empty table can read all of a full one.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::node::Node;
use crate::support::*;

const BATCH: usize = 100;

/// A batch of conversations, each in a session of its own.
async fn converse(api: &Api, round: usize, size: usize) {
    let message = |n| {
        let id = format!("{round}-{n}");
        json!({ "chat": format!("slack:C{}", n % 4), "threadId": id, "externalId": id, "text": id })
    };
    api.route_batch((0..size).map(message).collect()).await;

    let turns = as_array(&api.execute("mutation { claimTurns(limit: 100) { id } }").await);
    let answer = |turn: &Value| json!({ "id": turn["id"], "replies": [{ "text": "yes" }] });
    let complete =
        "mutation($i: [CompleteTurnInput!]!) { completeTurns(inputs: $i) { error { code } } }";
    api.gql(complete, json!({ "i": turns.iter().map(answer).collect::<Vec<_>>() })).await;

    let claim = r#"mutation { claimOutbound(channelType: "slack", limit: 100) { id } }"#;
    let ack = "mutation($i: [AckOutboundInput!]!) { ackOutbounds(inputs: $i) { error { code } } }";
    api.gql(ack, json!({ "i": api.execute(claim).await })).await;
}

/// Runs one conversation on a new database.
async fn begin(db: &TestDatabase) {
    let mut node = Node::start(&db.url).await;
    let api = node.api();
    api.create_agent("wren", json!({})).await;
    api.create_rule("wren", json!({ "sessionMode": "PER_THREAD" })).await;
    converse(&api, 0, 1).await;
    node.end(Signal::TERM).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_new_database_is_read_in_proportion_to_the_work() {
    let db = TestDatabase::postgres().await;
    begin(&db).await;
    assert_grows_in_proportion(&db).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn so_is_one_that_was_analyzed_while_tiny() {
    let db = TestDatabase::postgres().await;
    begin(&db).await;
    db.sql("ANALYZE").await;
    assert_grows_in_proportion(&db).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn so_is_a_copy_whose_history_was_long_and_is_gone() {
    let (old, db) = (TestDatabase::sqlite(), TestDatabase::postgres().await);
    begin(&old).await;
    old.sql("UPDATE id_counter SET last_id = 1 << 20").await;
    let folder = tempfile::TempDir::new().unwrap();
    let mut copy = patchbay_command(&["db", "copy", "--to", &db.url]);
    copy.env("PATCHBAY_DATABASE_URL", &old.url).env("PATCHBAY_DATA_DIR", folder.path());
    let output = copy.output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    assert_grows_in_proportion(&db).await;
}

/// A few small batches have the plans made, and thousands follow before any new statistics.
async fn assert_grows_in_proportion(db: &TestDatabase) {
    let freeze = "SELECT format('ALTER TABLE %I SET (autovacuum_enabled = off);', relname) \
                  FROM pg_stat_user_tables";
    db.sql(&db.sql(freeze).await.concat()).await;
    let growth: Vec<_> = [1; 4].into_iter().chain([2; 4]).chain([BATCH; 32]).collect();
    assert_reads_little(db, 1, &growth, 250).await;
    // One row has statements of its own. The background jobs' reads weigh more on so few
    // conversations, but a scan for each would still read twice the limit.
    assert_reads_little(db, 1 + growth.len(), &[1; 50], 16 * BATCH).await;
}

async fn assert_reads_little(db: &TestDatabase, first_round: usize, sizes: &[usize], limit: usize) {
    let sent_before = db.count("outbox WHERE status = 'sent'").await;
    until_alone(db).await;
    db.sql("SELECT CAST(pg_stat_reset() AS TEXT)").await;
    let mut node = Node::start(&db.url).await;
    let api = node.api();
    for (round, size) in (first_round..).zip(sizes) {
        converse(&api, round, *size).await;
    }
    node.end(Signal::TERM).await;
    until_alone(db).await;

    // Pages count too, since an index that is read from end to end may give few rows.
    let reads = "SELECT relname || ' ' || seq_tup_read + heap_blks_hit + heap_blks_read + \
                 (SELECT sum(idx_tup_read + idx_blks_hit + idx_blks_read) FROM pg_stat_user_indexes i \
                  JOIN pg_statio_user_indexes USING (indexrelid) WHERE i.relid = t.relid) \
                 FROM pg_stat_user_tables t JOIN pg_statio_user_tables USING (relname)";
    let reads = db.sql(reads).await;
    let conversations = db.count("outbox WHERE status = 'sent'").await - sent_before;
    assert_eq!(conversations, sizes.iter().sum::<usize>());
    let per_conversation =
        |line: &String| line.split_once(' ').unwrap().1.parse::<usize>().unwrap() / conversations;
    let most = reads.iter().map(per_conversation).max().unwrap();
    println!("{most} rows and pages of one table for each of {conversations} conversations");
    assert!((1..limit).contains(&most), "{most} rows and pages for each conversation: {reads:?}");
}

/// A connection has reported all that it read only once it has ended.
async fn until_alone(db: &TestDatabase) {
    let others = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()";
    wait_until("the other connections have ended", async || db.count(others).await == 0).await;
}
