//! The resources of one API request: its memory, its share of the read connections, and its leases.
//!
//! The scope is a task-local, so every read that a resolver makes is bounded without its help.

mod fair_limiter;
mod idle_tasks;
mod memory;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use futures_util::future::{BoxFuture, join_all};
use patchbay_core::error::{Error, Result};
use tokio::sync::SetOnce;

pub use self::fair_limiter::{FairLimiter, FairPermit};
use self::idle_tasks::IdleTasks;
pub use self::memory::{MemoryAccount, NodeMemory};
use crate::repositories::lists::RowDataLoader;

tokio::task_local! {
    static CURRENT: Arc<RequestScope>;
}

/// The classes have separate limits, so that queries cannot delay claims and sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestClass {
    /// A query or a subscription.
    Query,
    Mutation,
}

pub struct RequestScope {
    pub caller_id: Arc<str>,
    pub class: RequestClass,
    pub memory: MemoryAccount,
    pub(crate) row_loader: OnceLock<RowDataLoader>,
    /// Set when the request must stop at once.
    failure: SetOnce<Error>,
    tasks: IdleTasks,
    /// The leases that the caller has not been told about.
    leases: Mutex<Vec<LeaseGuard>>,
}

impl RequestScope {
    pub fn new(caller_id: Arc<str>, class: RequestClass, node_memory: &NodeMemory) -> Arc<Self> {
        Arc::new(Self {
            caller_id,
            class,
            memory: node_memory.open_account(class),
            row_loader: OnceLock::new(),
            failure: SetOnce::new(),
            tasks: IdleTasks::default(),
            leases: Mutex::default(),
        })
    }

    /// Returns `None` in the server's own background work.
    pub fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    /// Runs `future` in this scope, and drops it as soon as [`Self::abort`] is called.
    pub async fn run<T>(self: &Arc<Self>, future: impl Future<Output = T>) -> Result<T> {
        tokio::select! {
            biased;
            output = CURRENT.scope(self.clone(), self.tasks.run_beside(future)) => {
                self.failure.get().map_or(Ok(output), |error| Err(error.clone()))
            }
            error = self.failure.wait() => Err(error.clone()),
        }
    }

    pub fn abort(&self, error: Error) {
        let _ = self.failure.set(error);
    }

    pub fn is_aborted(&self) -> bool {
        self.failure.initialized()
    }

    /// Has [`Self::run`] poll `task`.
    pub(crate) fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.tasks.push(task);
    }

    pub fn add_lease(&self, lease: LeaseGuard) {
        lock(&self.leases).push(lease);
    }

    pub fn count_leases(&self) -> usize {
        lock(&self.leases).len()
    }

    /// Returns the work of all leases but the first `kept_count` to its queues.
    pub async fn release_leases(&self, kept_count: usize) {
        let leases = lock(&self.leases).split_off(kept_count);
        join_all(leases.into_iter().filter_map(|mut lease| lease.0.take())).await;
    }

    /// Call it once the response is complete. Otherwise the leases are released with the scope.
    pub fn confirm_leases(&self) {
        lock(&self.leases).drain(..).for_each(LeaseGuard::confirm);
    }
}

/// Drops a scope's tasks when it is dropped, which interrupts their statements.
pub struct TaskGuard(pub Arc<RequestScope>);

impl Drop for TaskGuard {
    fn drop(&mut self) {
        self.0.tasks.clear();
    }
}

/// Holds the future that releases a claim's leases, and spawns it when dropped unconfirmed.
pub struct LeaseGuard(Option<BoxFuture<'static, ()>>);

impl LeaseGuard {
    pub fn new(release: BoxFuture<'static, ()>) -> Self {
        Self(Some(release))
    }

    pub fn confirm(mut self) {
        self.0 = None;
    }
}

impl Drop for LeaseGuard {
    fn drop(&mut self) {
        if let (Some(release), Ok(runtime)) = (self.0.take(), tokio::runtime::Handle::try_current())
        {
            runtime.spawn(release);
        }
    }
}

/// No code panics while it holds one of these locks, so poisoning carries no information.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
