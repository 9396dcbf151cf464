//! The suites that run on the topology as it was first filled.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;

use super::connection::{Connection, Endpoint};
use super::load::{Timings, repeat};
use super::server::BenchServer;
use super::workload::{WORKER_AGENT, inputs, worker_message};

pub const CONNECTIONS: usize = 64;
const BATCH_SIZE: usize = 100;
const THREADS: u64 = 100;
pub const SLACK: &str = r#"role: CHANNEL, channelType: "slack""#;

pub async fn send(connection: &mut Connection, message: String) -> Result<usize> {
    let route =
        "mutation($input: MessageInput!) { routeMessage(input: $input) { outcome messageId } }";
    connection.expect(route, &format!(r#""input":{message}"#), "DELIVERED", 1).await
}

async fn send_many(
    connection: &mut Connection,
    count: usize,
    message: impl Fn() -> String,
) -> Result<usize> {
    let route = "mutation($inputs: [MessageInput!]!) { routeMessages(inputs: $inputs) { outcome messageId } }";
    connection.expect(route, &inputs((0..count).map(|_| message())), "DELIVERED", count).await
}

/// Routes `count` messages as fast as it can.
pub async fn store(
    bench: &BenchServer,
    task: &str,
    count: usize,
    message: impl Fn() -> String,
) -> Result<()> {
    bench.start_progress(task, count);
    let sender = async |share: usize| {
        let mut connection = bench.admin.connect().await?;
        for sent in (0..share).step_by(1000) {
            bench
                .progress
                .inc(send_many(&mut connection, (share - sent).min(1000), &message).await? as u64);
        }
        anyhow::Ok(())
    };
    try_join_all((0..4).map(|part| sender((count + part) / 4))).await.map(drop)
}

/// Stores whatever a kept database lacks, and leaves the server running.
pub async fn populate(bench: &mut BenchServer) -> Result<()> {
    let shape = bench.shape;
    bench.start_progress("Wiring the chats", 1);
    if bench.database.count("messaging_groups").await? < shape.chats() {
        bench.database.wire(&shape.build_wirings()).await?;
    }
    bench.start().await?;
    let stored = bench.database.count("messages").await?;
    if stored < shape.messages {
        store(bench, "Storing messages", shape.messages - stored, || shape.message()).await?;
        bench.database.settle().await?;
    }
    bench.report.messages = stored.max(shape.messages);
    bench.report.agents = bench.database.count("agent_groups").await?;
    bench.report.chats = bench.database.count("messaging_groups").await?;
    Ok(())
}

pub async fn measure_footprint(bench: &mut BenchServer, prefix: &str) -> Result<()> {
    let ready = bench.start().await?;
    bench.report.record_value(
        &format!("{prefix}Start until ready"),
        ready.as_secs_f64() * 1000.0,
        "ms",
    );
    tokio::time::sleep(bench.duration / 3).await;
    let memory = bench.read_resident_megabytes().await?;
    bench.report.record_value(&format!("{prefix}Memory at rest"), memory, "MB");
    Ok(())
}

pub async fn route(bench: &mut BenchServer) -> Result<()> {
    let (shape, channel) = (bench.shape, bench.token(SLACK).await?);
    bench
        .measure("routeMessage", &channel, CONNECTIONS, async |to| send(to, shape.message()).await)
        .await
}

pub async fn sessions(bench: &mut BenchServer) -> Result<()> {
    let (shape, channel) = (bench.shape, bench.token(SLACK).await?);
    let step = async |to: &mut Connection| send(to, shape.new_thread_message()).await;
    bench.measure("routeMessage, each opening a session", &channel, CONNECTIONS, step).await?;
    let bytes = bench.database.bytes("sessions").await? / bench.database.count("sessions").await?;
    bench.report.record_value("Disk for a session", bytes as f64, "bytes");
    Ok(())
}

pub async fn batch(bench: &mut BenchServer) -> Result<()> {
    let (shape, channel) = (bench.shape, bench.token(SLACK).await?);
    let step = async |to: &mut Connection| send_many(to, BATCH_SIZE, || shape.message()).await;
    bench.measure("routeMessages, batches of 100", &channel, 16, step).await
}

pub async fn claim(
    connection: &mut Connection,
    agent: &str,
    limit: usize,
    wait: u32,
) -> Result<Vec<String>> {
    let claim = "mutation($agent: String, $limit: Int, $wait: Int) { \
                 claimTurns(agent: $agent, limit: $limit, waitSeconds: $wait) { id prompt } }";
    connection.ids(claim, &format!(r#""agent":"{agent}","limit":{limit},"wait":{wait}"#)).await
}

async fn complete(connection: &mut Connection, turns: &[String], replies: &str) -> Result<usize> {
    let complete = "mutation($inputs: [CompleteTurnInput!]!) { completeTurns(inputs: $inputs) { error { code } } }";
    let turns_done =
        inputs(turns.iter().map(|id| format!(r#"{{"id":"{id}","replies":[{replies}]}}"#)));
    connection.expect(complete, &turns_done, "null", turns.len()).await
}

/// Five calls, each for up to `size` conversations. Returns how many replies it acknowledged.
async fn run_conversations(to: &mut Connection, size: usize) -> Result<usize> {
    send_many(to, size, || worker_message(THREADS)).await?;
    let turns = claim(to, WORKER_AGENT, size, 0).await?;
    complete(
        to,
        &turns,
        r#"{"text":"It timed out waiting for the sandbox. I am looking into it."}"#,
    )
    .await?;
    let claim = r#"mutation($limit: Int) { claimOutbound(channelType: "web", limit: $limit) { id chat threadId text } }"#;
    let replies = to.ids(claim, &format!(r#""limit":{size}"#)).await?;
    let ack = "mutation($inputs: [AckOutboundInput!]!) { ackOutbounds(inputs: $inputs) { message { status } } }";
    let sent = inputs(replies.iter().map(|id| format!(r#"{{"id":"{id}","externalId":"{id}"}}"#)));
    to.expect(ack, &sent, "SENT", replies.len()).await
}

pub async fn conversations(bench: &mut BenchServer) -> Result<()> {
    let admin = bench.admin.clone();
    bench
        .measure("Conversations, one at a time", &admin, CONNECTIONS, async |to| {
            run_conversations(to, 1).await
        })
        .await?;
    bench
        .measure("Conversations, batches of 100", &admin, 8, async |to| {
            run_conversations(to, BATCH_SIZE).await
        })
        .await
}

pub async fn latency(bench: &mut BenchServer) -> Result<()> {
    let (shape, channel) = (bench.shape, bench.token(SLACK).await?);
    bench
        .measure("routeMessage, one client", &channel, 1, async |to| {
            send(to, shape.message()).await
        })
        .await?;

    let name = "From routing to a waiting worker";
    bench.start_progress(name, 1);
    let (mut channel, mut worker) = (bench.admin.connect().await?, bench.admin.connect().await?);
    while let turns @ [_, ..] = claim(&mut worker, WORKER_AGENT, BATCH_SIZE, 0).await?.as_slice() {
        complete(&mut worker, turns, "").await?;
    }
    let (mut timings, started) = (Timings::default(), Instant::now());
    while timings.done == 0 || started.elapsed() < bench.duration {
        let wait =
            async { anyhow::Ok((claim(&mut worker, WORKER_AGENT, 1, 30).await?, Instant::now())) };
        let ask = async {
            // Time for the worker's claim to find nothing, and to start waiting.
            tokio::time::sleep(Duration::from_millis(3)).await;
            let sent = Instant::now();
            send(&mut channel, worker_message(THREADS)).await.map(|_| sent)
        };
        let ((turns, claimed), sent) = tokio::try_join!(wait, ask)?;
        ensure!(turns.len() == 1, "the waiting worker got no turn");
        timings.steps.push(claimed.saturating_duration_since(sent));
        timings.done += complete(&mut worker, &turns, "").await?;
    }
    bench.report.record_timings(name, Timings { elapsed: started.elapsed(), ..timings });
    Ok(())
}

/// Queries 100 agents with their wirings and chats, in either server's schema.
async fn measure_nested_query(
    bench: &mut BenchServer,
    name: &str,
    endpoint: &Endpoint,
    [agents, wirings, chat]: [&str; 3],
) -> Result<()> {
    let query = format!(
        "{{ {agents}(first: 100) {{ nodes {{ id slug name {wirings}(first: 100) {{ nodes {{ \
         id sessionMode priority {chat} {{ id channelType platformId name }} }} }} }} }} }}"
    );
    bench.measure(name, endpoint, 8, async |to| to.send(&query, "").await.map(|_| 1)).await
}

pub async fn admin(bench: &mut BenchServer) -> Result<()> {
    let admin = bench.admin.clone();
    measure_nested_query(
        bench,
        "100 agents with wirings and chats",
        &admin,
        ["agentGroups", "wirings", "messagingGroup"],
    )
    .await
}

pub async fn postgraphile(bench: &mut BenchServer, address: &str) -> Result<()> {
    let (shape, peer) =
        (bench.shape, Endpoint { address: address.to_owned(), token: "none".to_owned() });
    let insert = "mutation($input: MessageInput!) { createMessage(input: {message: $input}) { message { id } } }";
    let step = async |to: &mut Connection| {
        to.expect(insert, &format!(r#""input":{}"#, shape.message()), r#""id""#, 1).await
    };
    // Node compiles its hot code as it runs.
    repeat(&peer, CONNECTIONS, bench.duration / 2, &step).await?;
    bench.measure("PostGraphile: insert one row", &peer, CONNECTIONS, step).await?;
    let name = "PostGraphile: 100 agents with wirings and chats";
    measure_nested_query(
        bench,
        name,
        &peer,
        [
            "allAgentGroups",
            "messagingGroupAgentsByAgentGroupId",
            "messagingGroupByMessagingGroupId",
        ],
    )
    .await
}

/// Routes and runs conversations at full speed, and records the peak memory in each fifth of the time.
pub async fn soak(bench: &mut BenchServer, duration: Duration) -> Result<()> {
    const SAMPLE_COUNT: u32 = 100;
    bench.start().await?;
    bench.start_progress("Soaking", SAMPLE_COUNT as usize);
    let shape = bench.shape;
    let routing =
        repeat(&bench.admin, CONNECTIONS, duration, async |to| send(to, shape.message()).await);
    let talking = repeat(&bench.admin, 4, duration, async |to| run_conversations(to, 10).await);
    let watching = async {
        let (mut memory, mut log) = (Vec::new(), Vec::new());
        for _ in 0..SAMPLE_COUNT {
            tokio::time::sleep(duration / SAMPLE_COUNT).await;
            memory.push(bench.read_resident_megabytes().await?);
            log.extend(bench.read_wal_megabytes());
            bench.progress.inc(1);
        }
        Ok((memory, log))
    };
    let (routing, talking, (memory, log)) = tokio::try_join!(routing, talking, watching)?;
    bench.report.record_timings("Soak: routeMessage", routing);
    bench.report.record_timings("Soak: conversations", talking);
    let most = |looks: &[f64]| looks.iter().copied().fold(0.0, f64::max);
    for (fifth, looks) in memory.chunks(memory.len() / 5).enumerate() {
        bench.report.record_value(
            &format!("Soak: most memory in part {} of 5", fifth + 1),
            most(looks),
            "MB",
        );
    }
    if !log.is_empty() {
        bench.report.record_value("Soak: largest write-ahead log", most(&log), "MB");
    }
    Ok(())
}
