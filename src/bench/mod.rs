//! `patchbay bench`: a real server on a temporary database, loaded over HTTP.

mod acp;
mod changes;
mod connection;
mod load;
mod queries;
mod report;
mod scale;
mod server;
mod stalls;
mod traffic;
mod workload;

use std::path::PathBuf;
use std::time::Duration;

pub use self::report::Report;
use self::server::BenchServer;
pub use self::workload::Size;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Suite {
    /// Startup time and idle memory
    Footprint,
    /// Single messages on 64 connections
    Route,
    /// 100 agents with their wirings and chats
    Admin,
    /// One client alone
    Latency,
    /// From a message to its reply, through the runner and a warm ACP session
    Acp,
    /// Batches of 100 messages
    Batch,
    /// From a message to its acknowledged reply
    Conversations,
    /// Messages that each open a session
    Sessions,
    /// Ordered, filtered and searched pages, and statistics
    Queries,
    /// Lists, edits, rules, long polls and claims, after growing the topology tenfold
    Scale,
    /// Replay, revert and isolation policies, on the tenfold topology
    Changes,
    /// The wait of an unrelated message beside large reads, deletions, retries and batches
    Stalls,
}

#[derive(clap::Args)]
pub struct Options {
    /// How much is stored before anything is measured
    #[arg(long, default_value = "small")]
    size: Size,
    /// How long each load runs
    #[arg(long, default_value = "5s", value_parser = humantime::parse_duration)]
    duration: Duration,
    /// Run only these suites
    #[arg(long, value_delimiter = ',', value_name = "SUITES")]
    only: Vec<Suite>,
    /// Run no suite, but watch memory and the log under full load for this long
    #[arg(long, value_parser = humantime::parse_duration, value_name = "DURATION", conflicts_with = "only")]
    soak: Option<Duration>,
    /// Make the temporary database on this PostgreSQL server [default: SQLite, in the current directory]
    #[arg(long, value_name = "URL")]
    postgres: Option<String>,
    /// Keep the database, and reuse the one that an earlier run kept in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Also load the PostGraphile that scripts/postgraphile starts
    #[arg(long, value_name = "HOST:PORT")]
    postgraphile: Option<String>,
}

/// Cleans up on every exit, including `interrupted`.
pub async fn run(
    options: &Options,
    interrupted: impl Future<Output = ()>,
) -> anyhow::Result<Report> {
    let mut bench = BenchServer::new(options).await?;
    let outcome = tokio::select! {
        outcome = measure(&mut bench, options) => outcome,
        () = interrupted => Err(anyhow::anyhow!("interrupted")),
    };
    let report = bench.tear_down().await;
    outcome.and(report)
}

async fn measure(bench: &mut BenchServer, options: &Options) -> anyhow::Result<()> {
    traffic::populate(bench).await?;
    if let Some(duration) = options.soak {
        return traffic::soak(bench, duration).await;
    }
    let suites = <Suite as clap::ValueEnum>::value_variants().iter();
    for suite in suites.filter(|suite| options.only.is_empty() || options.only.contains(suite)) {
        match suite {
            Suite::Footprint => traffic::measure_footprint(bench, "").await?,
            Suite::Route => traffic::route(bench).await?,
            Suite::Admin => traffic::admin(bench).await?,
            Suite::Latency => traffic::latency(bench).await?,
            Suite::Acp => acp::run(bench).await?,
            Suite::Batch => traffic::batch(bench).await?,
            Suite::Conversations => traffic::conversations(bench).await?,
            Suite::Sessions => traffic::sessions(bench).await?,
            Suite::Queries => queries::run(bench).await?,
            Suite::Scale => scale::run(bench).await?,
            Suite::Changes => changes::run(bench).await?,
            Suite::Stalls => stalls::run(bench).await?,
        }
    }
    match &options.postgraphile {
        Some(address) => traffic::postgraphile(bench, address).await,
        None => Ok(()),
    }
}
