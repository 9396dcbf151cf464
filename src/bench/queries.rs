//! Ordered, filtered and searched pages, and statistics.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use chrono::DateTime;

use super::connection::Connection;
use super::load::repeat;
use super::server::BenchServer;
use super::traffic::send;

/// The index covers complete blocks of this many ids.
const BLOCK_SIZE: usize = 64;
const UNINDEXED_MESSAGES: &str = "messages WHERE kind = 'chat' AND id >= (SELECT 64 * \
    (coalesce(max(block), -1) + 1) FROM message_search_blocks WHERE indexed_version = version)";

/// `$day` is the time from which a tenth of the messages were received, and `$word` a rare word.
const PAGES: &[(&str, &str)] = &[
    ("messagingGroups", "orderBy: {field: NAME, direction: DESC}"),
    ("wirings", "orderBy: {field: PRIORITY, direction: DESC}"),
    ("sessions", "orderBy: {field: LAST_MESSAGE_AT, direction: DESC}"),
    ("sessions", r#"filter: {search: "slack:C77"}"#),
    ("messages", "orderBy: {field: CREATED_AT}, filter: {since: $day}"),
    ("messages", "filter: {until: $day}"),
    ("messages", r#"filter: {chat: "slack:C7", until: $day}"#),
    ("messages", r#"filter: {agent: "agent-7", verdict: WOKE}"#),
    ("messages", "filter: {verdict: SENDER_REFUSED}"),
    ("messages", r#"filter: {sender: "slack:U9"}"#),
    ("messages", r#"filter: {search: "payment"}"#),
    ("messages", r#"filter: {search: "payment $word"}"#),
    ("messages", r#"filter: {search: "회의"}"#),
    ("auditLog", r#"filter: {chat: "slack:C7"}"#),
];
const GROUPINGS: &[&str] = &["CHAT", "AGENT, DAY", "SENDER, VERDICT"];

pub async fn run(bench: &mut BenchServer) -> Result<()> {
    wait_for_search_index(bench).await?;
    let (admin, shape) = (bench.admin.clone(), bench.shape);
    let day_start = bench.database.find_received_at(shape.messages / 10).await?;
    let day_start = DateTime::from_timestamp_millis(day_start as i64).context("invalid time")?;
    let oldest = "{ messages(first: 1, orderBy: {field: CREATED_AT}) { nodes { id: text } } }";
    let oldest_text = admin.connect().await?.ids(oldest, "").await?.concat();
    let fill_in = |arguments: &str| {
        let rare_word = oldest_text.rsplit(' ').next().unwrap_or_default();
        arguments
            .replace("$day", &format!("{:?}", day_start.to_rfc3339()))
            .replace("$word", rare_word)
    };
    let pages =
        PAGES.iter().map(|(list, arguments)| (*list, (*arguments).to_owned(), "__typename"));
    let statistics = ["since: $day", ""].into_iter().flat_map(|filter| {
        GROUPINGS.iter().map(move |fields| {
            (
                "messageStats",
                format!("groupBy: [{fields}], filter: {{{filter}}}"),
                "count medianReplyMs",
            )
        })
    });
    // There are many of these, and each has one client.
    let full_duration = bench.duration;
    bench.duration /= 5;
    for (list, arguments, fields) in pages.chain(statistics) {
        let query =
            format!("{{ {list}(first: 100, {}) {{ nodes {{ {fields} }} }} }}", fill_in(&arguments));
        let step = async |to: &mut Connection| to.send(&query, "").await.map(|_| 1);
        bench.measure(&format!("{list} {arguments}"), &admin, 1, step).await?;
    }
    bench.duration = full_duration;

    let query = "{ messageStats(groupBy: [AGENT, DAY]) { nodes { count } } }";
    let reporting =
        repeat(&admin, 1, Duration::MAX, async |to| to.send(query, "").await.map(|_| 1));
    let route = async |to: &mut Connection| send(to, shape.message()).await;
    tokio::select! {
        failure = reporting => failure.map(drop),
        result = bench.measure("One client routes during statistics", &admin, 1, route) => result,
    }
}

async fn wait_for_search_index(bench: &mut BenchServer) -> Result<()> {
    let (started_at, initial_count) =
        (Instant::now(), bench.database.count(UNINDEXED_MESSAGES).await?);
    bench.start_progress("Indexing messages", initial_count);
    let mut remaining_count = initial_count;
    while remaining_count > BLOCK_SIZE {
        tokio::time::sleep(Duration::from_micros(100_000 + 5 * remaining_count as u64)).await;
        remaining_count = bench.database.count(UNINDEXED_MESSAGES).await?;
        bench.progress.set_position((initial_count.saturating_sub(remaining_count)) as u64);
    }
    if remaining_count < initial_count {
        let rate = (initial_count - remaining_count) as f64 / started_at.elapsed().as_secs_f64();
        bench.report.record_value("Messages indexed in the background", rate, "/s");
    }
    Ok(bench.database.settle().await?)
}
