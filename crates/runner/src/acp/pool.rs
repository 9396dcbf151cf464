//! The processes that wait for their sessions' next turns.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;

use chrono::{DateTime, Utc};
use futures_util::future::join_all;
use tokio::sync::OwnedMutexGuard;
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::AcpOptions;
use super::session::AgentSession;
use crate::api::Session;
use crate::turn_directories::TurnDirectories;

/// Agents save their transcripts just after they respond. The process is frozen after this delay,
/// because a later write to a shared directory would be attributed to no turn.
const FREEZE_DELAY: Duration = Duration::from_secs(1);

struct IdleSession {
    session_id: String,
    erased_at: Option<DateTime<Utc>>,
    wake: CancellationToken,
    /// Dropping it terminates the process.
    eviction: DropGuard,
    task: JoinHandle<Option<AgentSession>>,
}

pub struct SessionPool {
    max_count: usize,
    timeout: Duration,
    /// The longest idle first.
    idle: Mutex<VecDeque<IdleSession>>,
    locks: Mutex<HashMap<String, Weak<tokio::sync::Mutex<()>>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SessionPool {
    pub fn new(options: &AcpOptions) -> Self {
        let (idle, locks) = Default::default();
        Self { max_count: options.max_idle.into(), timeout: options.idle_timeout, idle, locks }
    }

    /// Waits until no other turn of the session runs here, as a cancelled one may. Returns the guard
    /// that keeps it so, and the session's process if it has one.
    pub(super) async fn take(
        &self,
        session_id: &str,
    ) -> (OwnedMutexGuard<()>, Option<AgentSession>) {
        let mutex = {
            let mut locks = lock(&self.locks);
            locks.retain(|_, mutex| mutex.strong_count() > 0);
            let slot = locks.entry(session_id.to_owned()).or_default();
            let mutex = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&mutex);
            mutex
        };
        let guard = mutex.lock_owned().await;
        let Some(idle) = self.remove(|idle| idle.session_id == session_id).pop() else {
            return (guard, None);
        };
        idle.wake.cancel();
        (guard, idle.task.await.ok().flatten())
    }

    /// Keeps `agent` for the next turn of `session`. It holds `directories` until it is frozen.
    pub(super) fn put(&self, session: &Session, agent: AgentSession, directories: TurnDirectories) {
        let (wake, eviction, timeout) =
            (CancellationToken::new(), CancellationToken::new(), self.timeout);
        let (task_wake, task_eviction) = (wake.clone(), eviction.clone());
        let task = tokio::spawn(async move {
            if task_wake.run_until_cancelled(sleep(FREEZE_DELAY)).await.is_some() {
                agent.control.set_frozen(true);
            }
            if let Err(error) = directories.release().await {
                tracing::warn!(%error, "cannot record a turn's changes to memory; the next turn will");
            }
            tokio::select! {
                biased;
                () = task_wake.cancelled() => return Some(agent),
                () = task_eviction.cancelled() => {}
                () = agent.connection.wait_until_ended() => {}
                () = sleep(timeout) => {}
            }
            agent.terminate().await;
            None
        });
        let (session_id, erased_at) = (session.id.clone(), session.erased_at);
        let mut idle = lock(&self.idle);
        idle.retain(|idle| !idle.task.is_finished());
        idle.push_back(IdleSession {
            session_id,
            erased_at,
            wake,
            eviction: eviction.drop_guard(),
            task,
        });
        if idle.len() > self.max_count {
            idle.pop_front();
        }
    }

    /// Terminates the idle process of one session, or without `session_id` of all.
    pub async fn evict(&self, session_id: Option<&str>) {
        terminate_all(self.remove(|idle| session_id.is_none_or(|id| idle.session_id == id))).await;
    }

    /// Terminates the session's idle process if it started before the erasure at `erased_at`.
    pub async fn evict_erased(&self, session_id: &str, erased_at: DateTime<Utc>) {
        let is_stale =
            |idle: &IdleSession| idle.session_id == session_id && idle.erased_at < Some(erased_at);
        terminate_all(self.remove(is_stale)).await;
    }

    fn remove(&self, predicate: impl Fn(&IdleSession) -> bool) -> Vec<IdleSession> {
        let mut idle = lock(&self.idle);
        let (removed, kept): (Vec<_>, Vec<_>) = idle.drain(..).partition(predicate);
        idle.extend(kept);
        removed
    }
}

async fn terminate_all(sessions: Vec<IdleSession>) {
    let tasks = sessions.into_iter().map(|IdleSession { eviction, task, .. }| {
        drop(eviction);
        task
    });
    join_all(Vec::from_iter(tasks)).await;
}
