//! More load than a node can process.
#![cfg(target_os = "linux")]

use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;

use super::overload::{ROUTE_BATCH, start_routing_node};
use crate::support::*;

const BATCH_SIZE: usize = 100;
const MEASUREMENT_DURATION: Duration = Duration::from_secs(5);
const FLOOD_DURATION: Duration = Duration::from_secs(30);
/// For a debug build on a busy machine.
const MAX_LATENCY: Duration = Duration::from_secs(5);

/// A request that is serialized once, so that sending it costs far less than start_routing_node it.
#[derive(Clone)]
struct Request {
    address: String,
    bytes: std::sync::Arc<str>,
}

struct Exchange {
    sent: Instant,
    latency: Duration,
    response: String,
}

impl Request {
    fn new(api: &Api, line: &str, body: &str) -> Self {
        let bytes = format!(
            "{line} HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {ADMIN_TOKEN}\r\n\
             Connection: close\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        Self { address: api.client.url()["http://".len()..].to_owned(), bytes: bytes.into() }
    }

    async fn send(self) -> Exchange {
        let (sent, mut response) = (Instant::now(), String::new());
        let exchange = async {
            let mut stream = TcpStream::connect(&self.address).await?;
            stream.write_all(self.bytes.as_bytes()).await?;
            stream.read_to_string(&mut response).await
        };
        if let Err(error) = exchange.await {
            response += &error.to_string();
        }
        Exchange { sent, latency: sent.elapsed(), response }
    }

    /// Returns the responses per second, with enough closed-loop clients to keep the writer busy.
    async fn measure_capacity(&self) -> f64 {
        let started = Instant::now();
        let client = async |_| {
            let mut response_count = 0;
            while started.elapsed() < MEASUREMENT_DURATION {
                assert!(self.clone().send().await.is_stored());
                response_count += 1;
            }
            response_count
        };
        let response_count: usize = join_all((0..16).map(client)).await.into_iter().sum();
        response_count as f64 / started.elapsed().as_secs_f64()
    }

    /// Sends at this rate, without waiting for responses.
    async fn send_at_rate(&self, rate: f64) -> Vec<Exchange> {
        let mut ticks = tokio::time::interval(Duration::from_secs_f64(1.0 / rate));
        let mut exchanges = JoinSet::new();
        for _ in 0..(rate * FLOOD_DURATION.as_secs_f64()) as usize {
            ticks.tick().await;
            exchanges.spawn(self.clone().send());
        }
        exchanges.join_all().await
    }
}

impl Exchange {
    fn is_stored(&self) -> bool {
        self.response.matches("DELIVERED").count() == BATCH_SIZE
    }
}

/// Returns the median and the maximum.
fn summarize_latencies<'a>(exchanges: impl IntoIterator<Item = &'a Exchange>) -> [Duration; 2] {
    let mut latencies: Vec<_> = exchanges.into_iter().map(|exchange| exchange.latency).collect();
    latencies.sort();
    [latencies[latencies.len() / 2], latencies[latencies.len() - 1]]
}

#[tokio::test]
async fn burst_above_the_budget_is_either_stored_or_rejected_as_unavailable() {
    let (db, node, api) = start_routing_node().await;
    let messages = vec![json!({ "chat": "slack:C1", "text": "x".repeat(20_000) }); BATCH_SIZE];
    let body = json!({ "query": ROUTE_BATCH, "variables": { "m": messages } }).to_string();
    let batches = vec![Request::new(&api, "POST /graphql", &body); 80];
    let health = Request::new(&api, "GET /healthz", "");
    let (burst, probe) =
        tokio::join!(join_all(batches.into_iter().map(Request::send)), health.send());

    assert!(probe.response.starts_with("HTTP/1.1 200"), "{}", probe.response);
    let (stored, rejected): (Vec<_>, Vec<_>) = burst.into_iter().partition(Exchange::is_stored);
    assert!(!stored.is_empty() && !rejected.is_empty(), "{} were stored", stored.len());
    for rejection in &rejected {
        assert!(rejection.response.contains("UNAVAILABLE"), "{}", rejection.response);
    }
    node.wait_until_ready().await;
    assert_eq!(db.count("messages").await, BATCH_SIZE * stored.len());
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_ten_times_capacity_is_shed_quickly_with_bounded_memory() {
    let files = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }).unwrap();
    let (db, node, api) = start_routing_node().await;
    let message = |n| json!({ "chat": format!("slack:C{n}"), "text": "x".repeat(200) });
    let messages: Vec<_> = (0..BATCH_SIZE).map(message).collect();
    let body = json!({ "query": ROUTE_BATCH, "variables": { "m": messages } }).to_string();
    let (batch, health) =
        (Request::new(&api, "POST /graphql", &body), Request::new(&api, "GET /healthz", ""));

    let capacity = batch.measure_capacity().await;
    let (before, at_capacity) = (db.count("messages").await, node.peak_megabytes());
    let started = Instant::now();
    let (flood, probes) =
        tokio::join!(batch.send_at_rate(11.0 * capacity), health.send_at_rate(5.0));
    let in_time = flood.iter().filter(|exchange| exchange.sent < started + FLOOD_DURATION).count();
    let overload = in_time as f64 / FLOOD_DURATION.as_secs_f64() / capacity;
    let (stored, rejected): (Vec<_>, Vec<_>) =
        flood.iter().partition(|exchange| exchange.is_stored());
    let (rejection_latencies, probe_latencies) =
        (summarize_latencies(rejected.iter().copied()), summarize_latencies(&probes));
    let peak = node.peak_megabytes();
    println!(
        "{overload:.1} times {capacity:.0} batches a second: {} stored in {:?}, {} rejected in \
         {rejection_latencies:?}, /healthz in {probe_latencies:?}, from {at_capacity} to {peak} MB",
        stored.len(),
        summarize_latencies(stored.iter().copied()),
        rejected.len()
    );

    assert!(overload >= 10.0, "the test itself fell behind");
    for rejection in &rejected {
        assert!(rejection.response.contains("UNAVAILABLE"), "{}", rejection.response);
    }
    // The slowest has waited ten seconds in the write queue.
    assert!(
        rejection_latencies[0] < MAX_LATENCY / 5 && rejection_latencies[1] < 4 * MAX_LATENCY,
        "rejections are slow"
    );
    assert!(probes.iter().all(|probe| probe.response.starts_with("HTTP/1.1 200")));
    assert!(probe_latencies[1] < MAX_LATENCY, "/healthz is slow");
    // The write queue, the budget for bodies, and what the allocator keeps.
    assert!(peak < at_capacity + 64 + 48 + 48, "memory is not bounded");
    assert!(
        stored.len() as f64 > capacity * FLOOD_DURATION.as_secs_f64() / 4.0,
        "throughput collapsed"
    );
    node.wait_until_ready().await;
    assert_eq!(db.count("messages").await, before + BATCH_SIZE * stored.len());
}
