//! The one writer of a node. It commits everything that has queued in one transaction (group
//! commit), so many callers share one sync of the disk, and none gets a response before it.

mod clock_step;
mod connection;
mod jobs;
mod liveness;
mod longest_transaction;
mod task;
mod transaction;

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwapOption;
use backon::{ConstantBuilder, Retryable};
use futures_util::future::BoxFuture;
use patchbay_core::error::{Error, ROW_LOCKED, Result};
use patchbay_core::routing::topology::Topology;
use tokio::sync::{Mutex, Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use tokio_util::task::task_tracker::TaskTrackerToken;

pub(crate) use self::connection::WriterConnection;
use self::jobs::{BatchedJobs, ExclusiveJob, Jobs};
pub use self::longest_transaction::LongestTransaction;
use self::task::{QueuedJobs, is_outage};
pub use self::transaction::{Actor, ROUTER_ACTOR, Tx};
use crate::Node;

/// An item takes the size of its text, plus [`ITEM_OVERHEAD_KIB`], of this capacity.
const QUEUE_CAPACITY_KIB: usize = 64 << 10;
const ITEM_OVERHEAD_KIB: usize = 4;

/// Bounds the duration of a transaction. An item weighs its rows, plus one for each
/// [`BYTES_PER_WEIGHT`] of its text.
pub const MAX_TRANSACTION_WEIGHT: usize = 2000;
const BYTES_PER_WEIGHT: usize = 4096;
/// A write whose items weigh more than this on average waits for [`Writer::heavy_lane`].
const HEAVY_ITEM_WEIGHT: usize = 100;

/// A write that needs a row which direct SQL has locked is retried for about two seconds.
const ROW_LOCK_RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(400)).with_max_times(4);

/// How long a probe waits, and for how long a failed write makes probes fail.
const PROBE_TIMEOUT: Duration = Duration::from_secs(2);

const QUEUE_FULL: Error = Error::unavailable("the write queue is full (capacity 64 MiB)");
/// The result of a claim that has only passed over unusable work so far, and is to be repeated.
pub const CLAIM_INCOMPLETE: Error = Error::unavailable("the claim has not reached usable work");
const STOPPING: Error = Error::unavailable("the server is stopping");

/// A kind of write that is performed in batches, with a fixed number of statements.
pub trait Operation: Send + Sync + Sized + 'static {
    type Output: Send + 'static;

    fn estimate_bytes(&self) -> usize {
        0
    }

    /// Returns about how many rows of one table it writes.
    fn estimate_rows(&self, _topology: &Topology) -> usize {
        1
    }

    /// Returns one result for each item; an item that is rejected must have written nothing.
    /// The outer error rolls back the whole transaction.
    fn perform(
        tx: &mut Tx,
        items: &[&Self],
    ) -> impl Future<Output = Result<Vec<Result<Self::Output>>>> + Send;
}

pub struct Writer {
    node: Arc<Node>,
    /// Admits one heavy write to the queue at a time, so that a light one waits for at most one.
    heavy_lane: Mutex<()>,
    queue: mpsc::UnboundedSender<QueuedJobs>,
    /// One permit for each free KiB.
    capacity: Arc<Semaphore>,
    last_outage: ArcSwapOption<(Instant, Error)>,
}

impl Writer {
    /// Processes the queue until `closing`, and then drops `running`. It has a thread of its own,
    /// or each of its statements would wait behind the requests that the last commit released.
    pub(crate) fn start(
        node: Arc<Node>,
        closing: CancellationToken,
        running: TaskTrackerToken,
    ) -> Self {
        let (queue, receiver) = mpsc::unbounded_channel();
        let callers = tokio::runtime::Handle::current();
        let task_node = node.clone();
        let run = move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let task = task::run(task_node, receiver, callers, closing);
            runtime.expect("cannot create the writer's runtime").block_on(task);
            drop(running);
        };
        let thread = std::thread::Builder::new().name("writer".to_owned());
        thread.spawn(run).expect("cannot start the writer's thread");
        let capacity = Arc::new(Semaphore::new(QUEUE_CAPACITY_KIB));
        Self {
            node,
            heavy_lane: Mutex::default(),
            queue,
            capacity,
            last_outage: ArcSwapOption::empty(),
        }
    }

    pub async fn write_one<O: Operation>(&self, actor: &Actor, item: O) -> Result<O::Output> {
        let output = self.write_many(actor, vec![item]).await?.pop();
        output.unwrap_or_else(|| Err(Error::internal("operation returned no output")))
    }

    /// Performs the items in order, in as few transactions as [`MAX_TRANSACTION_WEIGHT`] allows.
    /// After an outer error, some of the first items may have been committed.
    pub async fn write_many<O: Operation>(
        &self,
        actor: &Actor,
        items: Vec<O>,
    ) -> Result<Vec<Result<O::Output>>> {
        self.write_and_map(actor, items, |output| output).await
    }

    /// As [`Self::write_many`]. `map` sees each result when its transaction has committed.
    pub async fn write_and_map<O: Operation, T>(
        &self,
        actor: &Actor,
        items: Vec<O>,
        map: impl Fn(Result<O::Output>) -> T,
    ) -> Result<Vec<T>> {
        let mut results = Vec::with_capacity(items.len());
        let chunks = split_by_weight(items, &self.node.snapshot.current());
        for (items, weight) in chunks {
            let is_heavy = weight > HEAVY_ITEM_WEIGHT * items.len();
            let _lane = if is_heavy { Some(self.heavy_lane.lock().await) } else { None };
            let size_kib =
                items.iter().map(|it| ITEM_OVERHEAD_KIB + it.estimate_bytes() / 1024).sum();
            let items = Arc::new(items);
            let submit = || {
                let (sender, receiver) = oneshot::channel();
                let jobs = BatchedJobs::new(actor.clone(), items.clone(), sender);
                self.submit(Box::new(jobs), size_kib, weight, receiver)
            };
            let outputs = submit.retry(ROW_LOCK_RETRIES).when(|error| *error == ROW_LOCKED).await?;
            results.extend(outputs.into_iter().map(&map));
        }
        Ok(results)
    }

    /// Runs `work` in a transaction of its own, which an error rolls back.
    pub async fn transact<T: Send + 'static>(
        &self,
        actor: &Actor,
        work: impl for<'a> FnOnce(&'a mut Tx) -> BoxFuture<'a, Result<T>> + Send + 'static,
    ) -> Result<T> {
        let (sender, receiver) = oneshot::channel();
        let job = ExclusiveJob::new(actor.clone(), Box::new(work), sender);
        self.submit(Box::new(job), ITEM_OVERHEAD_KIB, 1, receiver).await
    }

    /// Checks that a write would be committed now.
    pub async fn probe(&self) -> Result<()> {
        // A disk that is too full for a message may still take the probe.
        if let Some((failed_at, error)) = self.last_outage.load_full().as_deref()
            && failed_at.elapsed() < PROBE_TIMEOUT
        {
            return Err(error.clone());
        }
        let actor = Actor::internal("probe");
        let result = tokio::time::timeout(PROBE_TIMEOUT, self.write_one(&actor, Probe)).await;
        result.unwrap_or(Err(Error::unavailable("a trial write took longer than 2 seconds")))
    }

    /// How full the queue is, from 0 to 1.
    pub fn queue_utilization(&self) -> f64 {
        1.0 - self.capacity.available_permits() as f64 / QUEUE_CAPACITY_KIB as f64
    }

    /// Fails when only the last eighth of the queue is free, which is reserved for small writes.
    pub fn check_queue_capacity(&self) -> Result<()> {
        (self.capacity.available_permits() >= QUEUE_CAPACITY_KIB / 8).ok_or(QUEUE_FULL)
    }

    async fn submit<T>(
        &self,
        jobs: Box<dyn Jobs>,
        size_kib: usize,
        weight: usize,
        receiver: oneshot::Receiver<Result<T>>,
    ) -> Result<T> {
        let permit_count = size_kib.clamp(1, QUEUE_CAPACITY_KIB) as u32;
        let permit =
            self.capacity.clone().try_acquire_many_owned(permit_count).or(Err(QUEUE_FULL))?;
        self.queue
            .send(QueuedJobs { jobs, permit, weight, queued_at: Instant::now() })
            .or(Err(STOPPING))?;
        receiver.await.unwrap_or(Err(STOPPING)).inspect_err(|error| {
            if is_outage(error) {
                self.last_outage.store(Some(Arc::new((Instant::now(), error.clone()))));
            }
        })
    }
}

/// Returns at least one chunk, each with its weight.
fn split_by_weight<O: Operation>(items: Vec<O>, topology: &Topology) -> Vec<(Vec<O>, usize)> {
    let (mut chunks, mut chunk, mut chunk_weight) = (Vec::new(), Vec::new(), 0);
    for item in items {
        let weight = item.estimate_rows(topology).max(1) + item.estimate_bytes() / BYTES_PER_WEIGHT;
        if chunk_weight + weight > MAX_TRANSACTION_WEIGHT && !chunk.is_empty() {
            chunks.push((std::mem::take(&mut chunk), std::mem::take(&mut chunk_weight)));
        }
        chunk.push(item);
        chunk_weight += weight;
    }
    chunks.push((chunk, chunk_weight));
    chunks
}

/// Allocates an id, so that its commit has something to write.
struct Probe;

impl Operation for Probe {
    type Output = ();

    async fn perform(tx: &mut Tx, items: &[&Self]) -> Result<Vec<Result<()>>> {
        tx.ids.allocate::<i64>();
        Ok(vec![Ok(()); items.len()])
    }
}
