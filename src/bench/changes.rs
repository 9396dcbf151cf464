//! Replay, isolation policies and revert, on ten times the topology.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rand::random_range;
use serde_json::Value;

use super::connection::Connection;
use super::load::repeat;
use super::scale::grow_topology;
use super::server::BenchServer;
use super::traffic::{CONNECTIONS, send, store};
use super::workload::Shape;

const MAX_REPLAYED_MESSAGES: usize = 100_000;
const MAX_REVERTED_WIRINGS: usize = 10_000;

pub async fn run(bench: &mut BenchServer) -> Result<()> {
    let shape = Shape { agents: 10 * bench.shape.agents, ..bench.shape };
    grow_topology(bench, shape).await?;
    measure_replay(bench).await?;
    measure_policies(bench, shape).await?;
    measure_revert(bench, shape).await
}

/// Sends one operation, records its duration, and returns its `data`.
async fn measure_once(bench: &mut BenchServer, name: &str, operation: &str) -> Result<Value> {
    let (mut connection, start) = (bench.admin.connect().await?, Instant::now());
    let response = connection.send(operation, "").await?;
    bench.report.record_value(name, start.elapsed().as_secs_f64() * 1000.0, "ms");
    Ok(serde_json::from_str::<Value>(response)?["data"].take())
}

/// The proposed wake limit concerns every chat.
async fn measure_replay(bench: &mut BenchServer) -> Result<()> {
    let (shape, admin, since) = (bench.shape, bench.admin.clone(), chrono::Utc::now().to_rfc3339());
    let count = MAX_REPLAYED_MESSAGES.min(2 * shape.messages);
    store(bench, "Storing messages to replay", count, || shape.message()).await?;
    let replay = format!(
        r#"{{ previewChanges(changes: [{{updateSettings: {{chatWakesPerMinute: 5}}}}]) {{
            replay(since: "{since}") {{ messageCount changedCount }} }} }}"#
    );
    let data = measure_once(bench, &format!("Replay of {count} messages"), &replay).await?;
    anyhow::ensure!(data["previewChanges"]["replay"]["messageCount"] == count, "replayed {data}");

    let route = async |to: &mut Connection| send(to, shape.message()).await;
    bench.measure("Changes: routeMessage, one client", &admin, 1, route).await?;
    let replaying =
        repeat(&admin, 1, Duration::MAX, async |to| to.send(&replay, "").await.map(|_| 1));
    tokio::select! {
        failure = replaying => failure.map(drop),
        done = bench.measure("Changes: the same during replays", &admin, 1, route) => done,
    }
}

async fn measure_policies(bench: &mut BenchServer, shape: Shape) -> Result<()> {
    measure_edits_and_routing(bench, shape, "no policy").await?;
    let create = r#"mutation { createIsolationPolicy(input: {name: "desk", first: {chats: ["web:0"]},
        second: {channelType: "slack"}}) { id } }"#;
    let data = measure_once(bench, "Creating the first policy", create).await?;
    // Each agent's first messages from a side of the policy are recorded, which the later ones are not.
    let (admin, routed) = (bench.admin.clone(), bench.shape);
    let route = async |to: &mut Connection| send(to, routed.message()).await;
    bench.measure("Changes: routeMessage with a new policy", &admin, CONNECTIONS, route).await?;
    store(bench, "Reaching every agent", 5 * routed.chats(), || routed.message()).await?;
    measure_edits_and_routing(bench, shape, "a policy").await?;
    let delete = format!(
        "mutation {{ deleteIsolationPolicy(id: {}) }}",
        data["createIsolationPolicy"]["id"]
    );
    bench.admin.connect().await?.send(&delete, "").await.map(drop)
}

async fn measure_edits_and_routing(
    bench: &mut BenchServer,
    shape: Shape,
    condition: &str,
) -> Result<()> {
    let (admin, routed) = (bench.admin.clone(), bench.shape);
    let edit = "mutation($chat: String!, $n: Int) { \
        updateMessagingGroup(chat: $chat, input: {senderWakesPerMinute: $n}) { id } }";
    let step = async |to: &mut Connection| {
        let chat = random_range(routed.chats()..shape.chats());
        to.send(edit, &format!(r#""chat":"slack:C{chat}","n":{}"#, random_range(1..1000)))
            .await
            .map(|_| 1)
    };
    bench.measure(&format!("Changes: an edit with {condition}"), &admin, 1, step).await?;
    let route = async |to: &mut Connection| send(to, routed.message()).await;
    bench
        .measure(&format!("Changes: routeMessage with {condition}"), &admin, CONNECTIONS, route)
        .await
}

async fn measure_revert(bench: &mut BenchServer, shape: Shape) -> Result<()> {
    let count = MAX_REVERTED_WIRINGS.min(shape.chats());
    bench.database.delete_wirings(count as u64).await?;
    let mut connection = bench.admin.connect().await?;
    let newest = connection.send("{ auditLog(first: 1) { nodes { revision } } }", "").await?;
    let newest: Value = serde_json::from_str(newest)?;
    let revision = newest.pointer("/data/auditLog/nodes/0/revision").context("no audit entry")?;
    let revert =
        format!("mutation {{ revertChanges(fromRevision: {revision}) {{ totals {{ count }} }} }}");
    let data = measure_once(bench, &format!("Revert of {count} deleted wirings"), &revert).await?;
    anyhow::ensure!(data["revertChanges"]["totals"][0]["count"] == count, "reverted {data}");
    Ok(())
}
