//! Temporary database outages. The node must report them, and recover without intervention.

use std::time::Duration;

use rustix::process::Signal;
use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use super::TOLERANCE;
use super::load::Load;
use super::node::Node;
use super::postgres::{Cluster, Link, Proxy};
use crate::support::*;

const ROUTE: &str = r#"mutation($t: String!) { routeMessage(input: { chat: "irc:x", externalId: "x", text: $t }) { outcome } }"#;

/// Asserts that a write fails within `documented_seconds`, and that the node is not ready.
async fn assert_unavailable(node: &Node, documented_seconds: u64) {
    let api = node.api();
    let error_code = api.expect_error_code(ROUTE, json!({ "t": "words ".repeat(10_000) }));
    let error_code =
        tokio::time::timeout(Duration::from_secs(documented_seconds) + TOLERANCE, error_code).await;
    assert_eq!(error_code.as_deref(), Ok("UNAVAILABLE"));
    assert_eq!((node.get_status("/readyz").await, node.get_status("/healthz").await), (503, 200));
}

async fn assert_recovers(node: &Node, load: &mut Load) {
    node.wait_until_ready().await;
    let read = "{ sessions { totalCount } }";
    wait_until("it reads", async || node.api().try_gql(read, json!({})).await.is_ok()).await;
    load.advance().await;
}

#[tokio::test]
async fn sqlite_write_lock_held_by_another_program_rejects_writes_until_released() {
    let db = TestDatabase::sqlite();
    let node = Node::start(&db.url).await;
    let mut load = Load::start(&[&node]).await;
    let mut other_writer = SqliteConnection::connect(&db.url).await.unwrap();
    let lock = "PRAGMA busy_timeout = 60000; BEGIN IMMEDIATE";
    sqlx::raw_sql(lock).execute(&mut other_writer).await.unwrap();
    assert_unavailable(&node, 2).await;
    assert_eq!(node.api().get_total_count("agentGroups").await, 2);
    other_writer.close().await.unwrap();
    assert_recovers(&node, &mut load).await;
    load.finish(&db).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn sqlite_file_size_limit_rejects_writes_until_lifted() {
    use rustix::process::{Resource, Rlimit, prlimit};
    let db = TestDatabase::sqlite();
    let node = Node::start(&db.url).await;
    let mut load = Load::start(&[&node]).await;
    let limit = |current| {
        prlimit(Some(node.pid()), Resource::Fsize, Rlimit { current, maximum: None }).unwrap()
    };
    // Enough space at the start of the WAL for a probe, but not for a long message.
    limit(Some(40_000));
    assert_unavailable(&node, 2).await;
    limit(None);
    assert_recovers(&node, &mut load).await;
    load.finish(&db).await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "needs unshare, to mount a file system"]
async fn sqlite_full_disk_rejects_writes_until_space_is_freed() {
    use std::fs;
    let db = TestDatabase::sqlite();
    let directory = std::path::Path::new(&db.url["sqlite://".len()..]).parent().unwrap();
    let mount = format!("mount -t tmpfs -o size=128m disk {}", directory.display());
    let on_small_disk = format!(r#"exec unshare -rm sh -c '{mount} && exec "$0" serve' "$0""#);
    let mut node = Node::start_with_prelude(&on_small_disk, &db.url).await;
    let mut load = Load::start(&[&node]).await;
    // The disk is mounted for the node alone.
    let disk = format!("/proc/{}/root{}", node.child.id().unwrap(), directory.display());
    let filler = format!("{disk}/filler");
    let full = fs::write(&filler, vec![0; 128 << 20]).unwrap_err();
    assert_eq!(full.kind(), std::io::ErrorKind::StorageFull);
    wait_until("the WAL must grow", async || node.get_status("/readyz").await == 503).await;
    assert_unavailable(&node, 2).await;
    assert_eq!(node.api().get_total_count("agentGroups").await, 2);
    fs::remove_file(filler).unwrap();
    assert_recovers(&node, &mut load).await;

    let files = ["patchbay.db", "patchbay.db-wal"]
        .map(|name| (name, fs::File::open(format!("{disk}/{name}")).unwrap()));
    node.end(Signal::KILL).await;
    for (name, mut file) in files {
        std::io::copy(&mut file, &mut fs::File::create(directory.join(name)).unwrap()).unwrap();
    }
    node.restart().await;
    load.finish(&db).await;
}

async fn interrupt_connections(link: Link, outage_count: usize) {
    let db = TestDatabase::postgres().await;
    let proxy = Proxy::start(&db).await;
    let node = Node::start(&proxy.url).await;
    let mut load = Load::start(&[&node]).await;
    for _ in 0..outage_count {
        // The outage must interrupt a query on every read connection.
        let mut readers = tokio::task::JoinSet::new();
        for api in vec![node.api(); 16] {
            readers.spawn(async move {
                while api.try_gql("{ sessions { totalCount } }", json!({})).await.is_ok() {}
            });
        }
        load.advance().await;
        proxy.set(link);
        assert_unavailable(&node, if link == Link::Silent { 5 } else { 2 }).await;
        proxy.set(Link::Open);
        drop(readers);
        assert_recovers(&node, &mut load).await;
    }
    load.finish(&db).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn closed_postgres_connections_reject_writes_until_reconnected() {
    interrupt_connections(Link::Closed, 1).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn unresponsive_postgres_rejects_writes_until_it_responds() {
    interrupt_connections(Link::Silent, 1).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_repeatedly_unresponsive_postgres_loses_nothing() {
    interrupt_connections(Link::Silent, 3).await;
}

const DELETE: &str = r#"mutation { deleteAgentGroup(slug: "wren") }"#;

/// A node on which [`DELETE`] spends some seconds in one statement.
struct SlowDeletion {
    node: Node,
    proxy: Proxy,
    db: TestDatabase,
    /// A separate cluster, because a long transaction keeps dead rows in every database of a server.
    _cluster: Cluster,
}

impl SlowDeletion {
    async fn start(seconds: u32) -> Self {
        let cluster = Cluster::start().await;
        let db = TestDatabase::on(cluster.url()).await;
        let proxy = Proxy::start(&db).await;
        let node = Node::start(&proxy.url).await;
        node.api().create_agent("wren", json!({})).await;
        let delay = format!("SELECT pg_sleep({seconds})");
        db.add_trigger("delay", "DELETE ON agent_groups", &delay).await;
        Self { node, proxy, db, _cluster: cluster }
    }

    /// Interrupts the connection during the statement. The request must fail before PostgreSQL
    /// aborts the transaction.
    async fn assert_detects(&self, link: Link) {
        let Self { node, proxy, db, .. } = self;
        let cut = async {
            let sleepers = "pg_stat_activity WHERE wait_event = 'PgSleep'";
            wait_until("the deletion has begun", async || db.count(sleepers).await == 1).await;
            proxy.set(link);
        };
        let api = node.api();
        let error_code = tokio::time::timeout(TIMEOUT, api.get_error_code(DELETE));
        assert_eq!(tokio::join!(error_code, cut).0.as_deref(), Ok("UNAVAILABLE"));
        let abandoned = "pg_stat_activity WHERE backend_xid IS NOT NULL AND state LIKE 'idle%'";
        assert_eq!((db.count(abandoned).await, db.count("agent_groups").await), (1, 1));
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb"]
async fn slow_statement_on_a_responsive_server_completes() {
    let slow = SlowDeletion::start(7).await;
    slow.node.api().execute(DELETE).await;
    assert_eq!(slow.db.count("agent_groups").await, 0);
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb"]
async fn unresponsive_server_is_detected_during_a_slow_statement() {
    let slow = SlowDeletion::start(3).await;
    slow.assert_detects(Link::Silent).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb"]
async fn unresponsive_connection_is_detected_during_a_slow_statement() {
    let slow = SlowDeletion::start(3).await;
    slow.assert_detects(Link::SilentSoFar).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn retry_after_a_lost_commit_response_is_a_duplicate() {
    let db = TestDatabase::postgres().await;
    let proxy = Proxy::start(&db).await;
    let node = Node::start(&proxy.url).await;
    let api = node.api();
    api.create_agent("wren", json!({})).await;
    api.create_rule("wren", json!({})).await;
    proxy.set(Link::LosesCommits);
    assert_eq!(api.expect_error_code(ROUTE, json!({ "t": "once" })).await, "UNAVAILABLE");
    proxy.set(Link::Open);
    node.wait_until_ready().await;
    assert_eq!(api.gql(ROUTE, json!({ "t": "once" })).await["outcome"], "DUPLICATE");
    assert_eq!(
        (db.count("deliveries").await, api.get_total_count("messagingGroups").await),
        (1, 1)
    );
}

async fn restart_postgres(signals: &[Signal]) {
    let mut cluster = Cluster::start().await;
    let db = TestDatabase::on(cluster.url()).await;
    let node = Node::start(&db.url).await;
    let mut load = Load::start(&[&node]).await;
    for signal in signals {
        cluster.stop(*signal);
        assert_unavailable(&node, 2).await;
        cluster.resume().await;
        assert_recovers(&node, &mut load).await;
    }
    load.finish(&db).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL's initdb"]
async fn postgres_restart_and_crash_lose_nothing() {
    restart_postgres(&[Signal::INT, Signal::QUIT]).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_repeated_postgres_crashes_lose_nothing() {
    restart_postgres(&[Signal::INT, Signal::QUIT, Signal::QUIT, Signal::INT, Signal::QUIT]).await;
}
