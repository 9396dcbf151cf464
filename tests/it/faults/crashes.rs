//! Nodes that are killed, stopped, frozen or moved under load.

use std::sync::Arc;
use std::time::{Duration, Instant};

use patchbay_core::error::Error;
use patchbay_core::routing::DAY;
use patchbay_store::clock::Clock;
use rand::prelude::*;
use rustix::process::Signal;
use serde_json::json;
use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use super::load::{ACK, COMPLETE, Load, ROUTE};
use super::node::Node;
use super::{TOLERANCE, invariants};
use crate::support::*;

/// Stops the nodes in rotation with `signal`, at random stop_count, while the others keep serving.
/// Returns how many of the stops interrupted a message, a completion and an acknowledgement.
async fn stop_nodes_under_load(nodes: usize, signal: Signal, stop_count: usize) -> [usize; 3] {
    let db = TestDatabase::migrated().await;
    let mut nodes = futures_util::future::join_all((0..nodes).map(|_| Node::start(&db.url))).await;
    let mut load = Load::start(&nodes.iter().collect::<Vec<_>>()).await;
    let (mut random, count) = (StdRng::seed_from_u64(4), nodes.len());
    let mut hits = [0; 3];
    for round in 0..stop_count {
        let before =
            [ROUTE, COMPLETE, ACK].map(|operation| (operation, load.count_interrupted(operation)));
        tokio::time::sleep(Duration::from_millis(random.random_range(0..250))).await;
        assert_eq!(nodes[round % count].end(signal).await, signal == Signal::TERM);
        if count > 1 {
            load.advance().await;
        }
        nodes[round % count].restart().await;
        load.advance().await;
        for (hits, (operation, earlier)) in hits.iter_mut().zip(before) {
            *hits += usize::from(load.count_interrupted(operation) > earlier);
        }
    }
    load.finish(&db).await;
    println!(
        "of {stop_count} stops, {hits:?} interrupted a message, a completion and an acknowledgement"
    );
    hits
}

#[tokio::test]
async fn sigkill_under_load_loses_nothing() {
    let [messages, ..] = stop_nodes_under_load(1, Signal::KILL, 3).await;
    assert!(messages > 0);
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_hundred_sigkills_under_load_lose_nothing() {
    let hits = stop_nodes_under_load(1, Signal::KILL, 100).await;
    assert!(hits.iter().all(|hits| *hits >= 30), "the load is too light: {hits:?}");
}

#[tokio::test]
async fn sigkill_of_one_of_two_nodes_loses_nothing() {
    stop_nodes_under_load(2, Signal::KILL, 1).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_alternating_sigkills_of_two_nodes_lose_nothing() {
    let hits = stop_nodes_under_load(2, Signal::KILL, 20).await;
    assert!(hits.iter().all(|hits| *hits >= 3), "the load is too light: {hits:?}");
}

#[tokio::test]
async fn rolling_restart_loses_nothing() {
    stop_nodes_under_load(2, Signal::TERM, 2).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_rolling_restarts_lose_nothing() {
    stop_nodes_under_load(2, Signal::TERM, 6).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn node_frozen_with_the_write_lock_blocks_the_other_for_15_seconds_at_most() {
    let db = TestDatabase::postgres().await;
    let (first, second) = (Node::start(&db.url).await, Node::start(&db.url).await);
    let load = Load::start(&[&first]).await;
    let holder = "pg_locks l JOIN pg_database d ON d.oid = l.database \
                  WHERE locktype = 'advisory' AND granted AND datname = current_database()";
    wait_until("it is frozen with the lock", async || {
        first.signal(Signal::CONT);
        tokio::time::sleep(Duration::from_millis(30)).await;
        first.signal(Signal::STOP);
        db.count(holder).await == 1
    })
    .await;
    let frozen_at = Instant::now();
    second.wait_until_ready().await;
    assert!(frozen_at.elapsed() < Duration::from_secs(15) + TOLERANCE, "{:?}", frozen_at.elapsed());
    first.signal(Signal::CONT);
    load.finish(&db).await;
}

#[tokio::test]
async fn sigterm_completes_accepted_requests_and_does_not_wait_for_stalled_clients() {
    let db = TestDatabase::migrated().await;
    let mut node = Node::start(&db.url).await;
    let api = node.api();
    let mut stalled = TcpStream::connect(&api.client.url()["http://".len()..]).await.unwrap();
    stalled.write_all(b"POST /graphql HTTP/1.1\r\nHo").await.unwrap();
    // The first field shows that the request was accepted; the second is a long poll.
    let poll = r#"mutation { a: createAgentGroup(input: { slug: "wren" }) { id }
                             b: claimTurns(waitSeconds: 300) { id } }"#;
    let (response, exited_cleanly) = tokio::join!(api.client.data(poll, json!({})), async {
        wait_until("it is accepted", async || db.count("agent_groups").await == 1).await;
        tokio::time::timeout(Duration::from_secs(15), node.end(Signal::TERM)).await
    });
    assert_eq!(response.unwrap()["b"], json!([]));
    assert_eq!(exited_cleanly, Ok(true));
}

#[tokio::test]
async fn concurrent_maintenance_on_every_node_under_load_loses_nothing() {
    let db = Arc::new(TestDatabase::migrated().await);
    let clock = Clock::default();
    let past = TestApp::on(db.clone(), clock.clone(), Arc::new(TempDir::new().unwrap())).await;
    clock.advance(-40 * DAY);
    let unrouted = vec![json!({ "chat": "irc:nowhere", "text": "old" }); 600];
    let route = "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }";
    past.gql(route, json!({ "m": unrouted })).await;
    past.gql("mutation { updateSettings(input: { retentionDays: 30 }) { version } }", json!({}))
        .await;
    clock.advance(40 * DAY);

    let (other, node) = (past.start_second_node().await, Node::start(&db.url).await);
    let mut load = Load::start(&[&node]).await;
    // SQLite's lock is not fair, so a busy node can make the others time out. They retry, as
    // they would at their next period.
    let maintain = async |app: &TestApp| {
        let finished = async || match app.try_run_maintenance().await {
            Err(Error::Unavailable { .. }) if !db.is_postgres() => None,
            result => Some(result),
        };
        wait_until("maintain", finished).await.unwrap();
    };
    for _ in 0..3 {
        tokio::join!(maintain(&past), maintain(&other), load.advance());
    }
    assert_eq!(db.count("messages WHERE outcome = 'dropped'").await, 0);
    load.finish(&db).await;
}

#[tokio::test]
async fn concurrent_retention_on_two_nodes_keeps_pending_work() {
    let app = TestApp::new().await;
    let other = app.start_second_node().await;
    app.create_rule("wren", json!({})).await;
    for chat in 0..8 {
        app.route(&format!("slack:C{chat}"), "done", json!({})).await;
    }
    for turn in other.claim("wren").await {
        app.complete(&turn, json!([])).await;
    }
    app.route("slack:C0", "waiting", json!({})).await;
    let retain = "mutation { updateSettings(input: { retentionDays: 30 }) { version } }";
    app.gql(retain, json!({})).await;
    app.clock.advance(31 * DAY);
    tokio::join!(app.run_maintenance(), other.run_maintenance());
    assert_eq!(app.db.sql("SELECT text FROM messages").await, ["waiting"]);
    assert_eq!(other.claim("wren").await[0]["deliveries"][0]["seq"], 2);
}

#[tokio::test]
async fn a_backup_and_a_copy_under_load_hold_all_that_was_acknowledged() {
    let old = TestDatabase::sqlite();
    let node = Node::start(&old.url).await;
    let mut load = Load::start(&[&node]).await;
    let patchbay = async |db: &TestDatabase, arguments: &[&str]| {
        let mut command = patchbay_command(arguments);
        command
            .env("PATCHBAY_DATABASE_URL", &db.url)
            .env("PATCHBAY_DATA_DIR", node.directory.path());
        let output = command.output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let (before, backup) = (load.acknowledged(), node.directory.path().join("backup"));
    patchbay(&old, &["backup", backup.to_str().unwrap()]).await;
    load.advance().await;

    let new = TestDatabase::new().await;
    patchbay(&old, &["db", "copy", "--to", &new.url]).await;
    let restored = TestDatabase::new().await;
    patchbay(&restored, &["restore", backup.to_str().unwrap()]).await;
    invariants::check(&restored, &before).await;

    let successor = Node::start(&new.url).await;
    *node.address.lock().unwrap() = Some(successor.api());
    load.finish(&new).await;
}
