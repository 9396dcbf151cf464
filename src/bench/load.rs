//! Clients that each send their next request as soon as they receive a response.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures_util::future::try_join_all;

use super::connection::{Connection, Endpoint};

#[derive(Default)]
pub struct Timings {
    /// The number of items, such as messages, that all steps processed.
    pub done: usize,
    pub elapsed: Duration,
    pub steps: Vec<Duration>,
}

impl Timings {
    pub fn per_second(&self) -> f64 {
        self.done as f64 / self.elapsed.as_secs_f64()
    }

    /// In milliseconds, by nearest rank.
    pub fn percentile(&mut self, percent: usize) -> f64 {
        let rank = (self.steps.len() * percent).div_ceil(100) - 1;
        self.steps.select_nth_unstable(rank).1.as_secs_f64() * 1000.0
    }
}

/// Repeats `step` on each connection until the time is up, and at least once. A step returns how
/// many items it processed.
pub async fn repeat(
    endpoint: &Endpoint,
    connections: usize,
    duration: Duration,
    step: impl AsyncFn(&mut Connection) -> Result<usize>,
) -> Result<Timings> {
    let mut connections = try_join_all((0..connections).map(|_| endpoint.connect())).await?;
    let (timings, started) = (RefCell::new(Timings::default()), Instant::now());
    let client = async |connection: &mut Connection| loop {
        let sent = Instant::now();
        let done = step(connection).await?;
        let mut timings = timings.borrow_mut();
        timings.done += done;
        timings.steps.push(sent.elapsed());
        if started.elapsed() >= duration {
            return anyhow::Ok(());
        }
    };
    try_join_all(connections.iter_mut().map(&client)).await?;
    Ok(Timings { elapsed: started.elapsed(), ..timings.into_inner() })
}
