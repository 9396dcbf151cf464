//! How long an unrelated message waits while one caller does something large.

use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::{join_all, try_join_all};
use patchbay_store::scratch::Wire;

use super::connection::{Connection, Endpoint};
use super::server::BenchServer;
use super::traffic::{claim, send, store};
use super::workload::{inputs, message};

const AGENT: &str = "stalls";
const PROBE_INTERVAL: Duration = Duration::from_millis(10);

/// Each case affects a tenth as many rows as there are messages.
pub async fn run(bench: &mut BenchServer) -> Result<()> {
    let row_count = bench.shape.messages / 10;
    let wirings = ["large", "paused", "erased", "dead"].map(|chat| build_wiring(AGENT, chat));
    bench.database.wire(&wirings).await?;
    bench.start().await?;
    measure_large_reads(bench, row_count).await?;
    measure_paused_chat(bench, row_count).await?;
    measure_retry(bench, row_count).await?;
    measure_erasure(bench, row_count).await?;
    let delete = format!(r#"mutation {{ deleteAgentGroup(slug: "{AGENT}", cascade: true) }}"#);
    measure_wait(bench, "deleting an agent", async |to| to.send(&delete, "").await.map(drop))
        .await?;
    measure_wide_batch(bench, row_count).await?;
    measure_apply(bench, row_count).await
}

fn build_wiring(agent: &str, chat: &str) -> Wire {
    let trigger = r#"{"engage":"always"}"#.to_owned();
    Wire {
        agent: agent.to_owned(),
        platform: "stalls",
        chat: chat.to_owned(),
        mode: "shared",
        trigger,
    }
}

/// Records the longest wait of the messages that are sent one after another during `operation`.
async fn measure_wait(
    bench: &mut BenchServer,
    name: &str,
    operation: impl AsyncFnOnce(&mut Connection) -> Result<()>,
) -> Result<()> {
    let name = format!("Longest wait beside {name}");
    bench.start_progress(&name, 1);
    let (mut admin, mut channel) = (bench.admin.connect().await?, bench.admin.connect().await?);
    let (is_done, mut longest_wait) = (std::cell::Cell::new(false), Duration::ZERO);
    let probe = async {
        while longest_wait.is_zero() || !is_done.get() {
            let sent_at = Instant::now();
            send(&mut channel, bench.shape.message()).await?;
            longest_wait = longest_wait.max(sent_at.elapsed());
            tokio::time::sleep(PROBE_INTERVAL).await;
        }
        anyhow::Ok(())
    };
    let operation = pin!(async { operation(&mut admin).await.map(|()| is_done.set(true)) });
    tokio::try_join!(probe, operation).with_context(|| name.clone())?;
    bench.report.record_value(&name, longest_wait.as_secs_f64() * 1000.0, "ms");
    Ok(())
}

async fn measure_large_reads(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    let text = "x".repeat((row_count * 3).min(256 << 10));
    let large = format!(r#"{{"chat":"stalls:large","text":"{text}"}}"#);
    let mut connection = bench.admin.connect().await?;
    for _ in 0..100 {
        send(&mut connection, large.clone()).await?;
    }
    let aliases = String::from_iter((0..60).map(|index| format!("text{index}: text ")));
    let query = format!(
        r#"{{ messages(first: 100, filter: {{chat: "stalls:large"}}) {{ nodes {{ {aliases} }} }} }}"#
    );
    measure_wait(bench, "60 aliases of 100 large texts", async |to| {
        // A response above the limit is refused, and one below it is sent.
        let _ = to.send(&query, "").await;
        Ok(())
    })
    .await?;
    measure_wait(bench, "claiming a large turn", async |to| {
        let turns = claim(to, AGENT, 1, 0).await?;
        complete(to, &turns[0]).await
    })
    .await?;

    let count = |index| {
        format!(r#"count{index}: messages(filter: {{threadId: "z{index}"}}) {{ totalCount }} "#)
    };
    let query = format!("{{ {} }}", String::from_iter((0..50).map(count)));
    let (viewer, duration) = (bench.token("role: VIEWER").await?, bench.duration);
    measure_wait(bench, "repeated counts", async |_| repeat_query(&viewer, &query, duration).await)
        .await
}

/// Errors are expected, because the query may exceed its timeout.
async fn repeat_query(endpoint: &Endpoint, query: &str, duration: Duration) -> Result<()> {
    let mut connections = try_join_all((0..4).map(|_| endpoint.connect())).await?;
    let repeat = async |connection: &mut Connection| loop {
        let _ = connection.send(query, "").await;
        tokio::time::sleep(PROBE_INTERVAL).await;
    };
    let _ = tokio::time::timeout(duration, join_all(connections.iter_mut().map(&repeat))).await;
    Ok(())
}

async fn complete(to: &mut Connection, turn_id: &str) -> Result<()> {
    to.send(&format!(r#"mutation {{ completeTurn(id: "{turn_id}") {{ id }} }}"#), "")
        .await
        .map(drop)
}

async fn measure_paused_chat(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    let mut to = bench.admin.connect().await?;
    send(&mut to, message("stalls:paused", 0)).await?;
    let turn_id = claim(&mut to, AGENT, 1, 0).await?.concat();
    let reply = format!(
        r#"mutation($inputs: [ReplyInput!]!) {{ sendReplies(turnId: "{turn_id}", replies: $inputs) {{ id }} }}"#
    );
    for _ in 0..row_count / 100 {
        to.send(&reply, &inputs((0..100).map(|index| format!(r#"{{"text":"Reply {index}"}}"#))))
            .await?;
    }
    complete(&mut to, &turn_id).await?;
    to.send(r#"mutation { pauseChat(chat: "stalls:paused") { paused } }"#, "").await?;
    measure_wait(bench, "blocking a paused chat's replies", async |to| {
        let ids = to.ids(r#"mutation { claimOutbound(channelType: "stalls") { id } }"#, "").await?;
        ensure!(ids.is_empty(), "{} replies to a paused chat were claimed", ids.len());
        Ok(())
    })
    .await
}

async fn measure_retry(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    store(bench, "Queueing turns", row_count, || message("stalls:dead", 0)).await?;
    let (mut to, mut turn_ids) = (bench.admin.connect().await?, Vec::new());
    while let Some(id) = claim(&mut to, AGENT, 1, 0).await?.pop() {
        to.send(&format!(r#"mutation {{ failTurn(id: "{id}", retry: false) {{ id }} }}"#), "")
            .await?;
        turn_ids.push(format!(r#""{id}""#));
    }
    let retry = "mutation($inputs: [ID!]!) { retryTurns(ids: $inputs) { id } }";
    let ids = inputs(turn_ids.into_iter());
    measure_wait(bench, "retrying dead turns", async |to| to.send(retry, &ids).await.map(drop))
        .await?;
    while let Some(id) = claim(&mut to, AGENT, 1, 0).await?.pop() {
        complete(&mut to, &id).await?;
    }
    Ok(())
}

async fn measure_erasure(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    let build =
        |sender| format!(r#"{{"chat":"stalls:erased","sender":"{sender}","text":"Hello"}}"#);
    store(bench, "Storing messages to erase", row_count, || build("erased")).await?;
    send(&mut bench.admin.connect().await?, build("kept")).await?;
    measure_wait(bench, "an erasure and the next claim", async |to| {
        to.send(r#"mutation { erasePerson(identity: "stalls:erased") { __typename } }"#, "")
            .await?;
        ensure!(claim(to, AGENT, 1, 0).await?.len() == 1, "the kept message was not claimed");
        Ok(())
    })
    .await
}

async fn measure_wide_batch(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    let wiring_count = row_count.div_ceil(100);
    let wirings = (0..wiring_count).map(|index| build_wiring(&format!("wide-{index}"), "wide"));
    bench.database.wire(&Vec::from_iter(wirings)).await?;
    let route =
        "mutation($inputs: [MessageInput!]!) { routeMessages(inputs: $inputs) { outcome } }";
    let batch = inputs((0..100).map(|_| message("stalls:wide", 0)));
    bench.admin.connect().await?.send("{ __typename }", "").await?;
    measure_wait(bench, "a batch to a chat with many agents", async |to| {
        to.expect(route, &batch, "DELIVERED", 100).await.map(drop)
    })
    .await
}

async fn measure_apply(bench: &mut BenchServer, row_count: usize) -> Result<()> {
    let prefix = uuid::Uuid::new_v4().simple().to_string();
    let chats = (0..row_count).map(|index| format!(r"  - chat: stalls:{}-{index}\n", &prefix[..8]));
    let variables = format!(r#""yaml":"chats:\n{}""#, String::from_iter(chats));
    let apply = "mutation($yaml: String!) { applyTopology(input: {document: $yaml}) { digest } }";
    measure_wait(bench, "applying a large file", async |to| {
        to.send(apply, &variables).await.map(drop)
    })
    .await
}
