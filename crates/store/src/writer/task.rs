//! The writer's loop: take what has queued, perform it in one transaction, commit, respond.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use patchbay_core::error::{Error, OUTAGE, ROW_LOCKED, Result};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::jobs::Jobs;
use super::{MAX_TRANSACTION_WEIGHT, Tx, WriterConnection};
use crate::Node;
use crate::database::PING_AFTER_IDLE;

/// A job that has been queued for longer than this fails with `UNAVAILABLE`.
const MAX_QUEUE_WAIT: Duration = Duration::from_secs(10);

pub struct QueuedJobs {
    pub jobs: Box<dyn Jobs>,
    /// Its share of the queue's capacity.
    pub permit: OwnedSemaphorePermit,
    pub weight: usize,
    pub queued_at: Instant,
}

/// Jobs that share a transaction, one element for each kind.
type Batch = Vec<Box<dyn Jobs>>;
type Permits = Arc<Vec<OwnedSemaphorePermit>>;

struct WriterTask {
    node: Arc<Node>,
    /// The connection between transactions, and when it was last used.
    idle_connection: Option<(WriterConnection, Instant)>,
    queue: mpsc::UnboundedReceiver<QueuedJobs>,
    /// The callers' runtime. Responses are sent there, while the next batch begins here.
    callers: Handle,
}

pub async fn run(
    node: Arc<Node>,
    queue: mpsc::UnboundedReceiver<QueuedJobs>,
    callers: Handle,
    closing: CancellationToken,
) {
    let mut task = WriterTask { node, idle_connection: None, queue, callers };
    loop {
        let first = tokio::select! {
            first = task.queue.recv() => first,
            () = closing.cancelled() => {
                task.queue.close();
                task.queue.recv().await
            }
        };
        let Some(first) = first else { break };
        task.process_queue(first).await;
    }
    if let Some((connection, _)) = task.idle_connection {
        let _ = connection.close().await;
    }
}

impl WriterTask {
    /// Commits `first` with the jobs that follow it, up to the first exclusive one.
    async fn process_queue(&mut self, first: QueuedJobs) {
        let (mut shared, mut exclusive) = (Batch::new(), Batch::new());
        let (mut permits, mut batch_weight, mut next) = (Vec::new(), 0, Some(first));
        while let Some(QueuedJobs { mut jobs, permit, weight, queued_at }) = next {
            batch_weight += weight;
            permits.push(permit);
            if queued_at.elapsed() > MAX_QUEUE_WAIT {
                jobs.respond(Err(Error::unavailable("the write queue wait exceeded 10 seconds")));
            } else if jobs.is_exclusive() {
                exclusive.push(jobs);
                break;
            } else if !shared.iter_mut().any(|kind| kind.merge(jobs.as_mut())) {
                shared.push(jobs);
            }
            next = (batch_weight < MAX_TRANSACTION_WEIGHT)
                .then(|| self.queue.try_recv().ok())
                .flatten();
        }
        let permits = Arc::new(permits);
        for mut batch in [shared, exclusive].into_iter().filter(|batch| !batch.is_empty()) {
            let result = self.commit_batch(&mut batch).await;
            let Some(error) = result.as_ref().err().filter(|error| !is_outage(error)) else {
                self.respond(batch, result, &permits);
                continue;
            };
            // Each caller is retried alone, so that one bad item fails no other caller.
            for job in batch.into_iter().flat_map(|jobs| jobs.split(error.clone())) {
                let mut single = vec![job];
                let result = self.commit_batch(&mut single).await;
                self.respond(single, result, &permits);
            }
        }
    }

    async fn commit_batch(&mut self, batch: &mut Batch) -> Result<()> {
        let started_at = Instant::now();
        let span = tracing::info_span!(
            "commit",
            item_count = batch.iter().map(|jobs| jobs.item_count()).sum::<usize>(),
            last_id = tracing::field::Empty,
        );
        let transaction = AssertUnwindSafe(self.run_transaction(batch).instrument(span));
        let result = transaction.catch_unwind().await;
        result.unwrap_or_else(|_| Err(Error::internal("a write job panicked")))?;
        metrics::histogram!("patchbay_commit_seconds").record(started_at.elapsed());
        Ok(())
    }

    /// Keeps the connection only if the transaction has certainly ended.
    async fn run_transaction(&mut self, batch: &mut Batch) -> Result<()> {
        let (node, connection) = (self.node.clone(), self.take_connection().await?);
        let _committing = node.checkpoints.committing.lock().await;
        let may_be_large = batch.iter().any(|jobs| jobs.may_be_large());
        // Waiting too long for the write lock is an outage, unlike waiting for one row.
        let tx = Tx::begin(&node, connection, may_be_large).await;
        let mut tx = tx.map_err(|error| if error == ROW_LOCKED { OUTAGE } else { error })?;
        let _timer = node.longest_transaction.start_timer();
        for jobs in batch {
            if let Err(error) = jobs.perform(&mut tx).await {
                if !is_outage(&error) {
                    self.idle_connection = tx.roll_back().await.ok().zip(Some(Instant::now()));
                }
                return Err(error);
            }
        }
        self.idle_connection = Some((tx.commit().await?, Instant::now()));
        Ok(())
    }

    fn respond(&mut self, batch: Batch, result: Result<()>, permits: &Permits) {
        if result.as_ref().is_err_and(is_outage) {
            // Each queued job would wait as long for the same error.
            while let Ok(queued) = self.queue.try_recv() {
                queued.jobs.respond(result.clone());
            }
        }
        let permits = permits.clone();
        self.callers.spawn(async move {
            batch.into_iter().for_each(|jobs| jobs.respond(result.clone()));
            drop(permits);
        });
    }

    async fn take_connection(&mut self) -> Result<WriterConnection> {
        if let Some((mut connection, last_used_at)) = self.idle_connection.take()
            && (last_used_at.elapsed() < PING_AFTER_IDLE || connection.is_alive().await)
        {
            return Ok(connection);
        }
        WriterConnection::connect(&self.node.database).await
    }
}

pub fn is_outage(error: &Error) -> bool {
    matches!(error, Error::Unavailable { .. }) && *error != ROW_LOCKED
}
