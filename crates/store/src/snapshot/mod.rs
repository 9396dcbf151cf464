//! Keeps the topology in memory equal to the tables, by replaying the audit log.
//!
//! A restored backup repeats revision numbers, so a state is identified by its revision together
//! with the time of its newest audit entry.

mod change_sets;
mod load;
mod revisions;
mod verify;

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use arc_swap::ArcSwap;
use entity::{Timestamp, audit_entry, pending_deletion, topology_revision};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Topology;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
};
use tokio::sync::{Mutex, watch};

pub use self::change_sets::{AuditTotal, ChangeSet, ChangeSetFilter};
pub use self::load::ERASURES_TABLE_NAME;
pub use self::revisions::RevertibleChanges;
use crate::Node;
use crate::database::with_timeout;
use crate::events::Event;
use crate::query::exists;

/// A revision, and the `changed_at` of the newest audit entry at that revision.
pub type StateId = (i64, Option<Timestamp>);

pub struct Snapshot {
    current: ArcSwap<Topology>,
    /// Lets one reader catch up while the others wait for its result.
    catch_up_lock: Mutex<()>,
    token_changes: watch::Sender<()>,
    /// The highest revision that this node saw before a restore lowered or repeated it, or -1.
    revision_before_restore: AtomicI64,
    /// What the last verification covered.
    last_verified: Mutex<Option<String>>,
}

impl Snapshot {
    pub async fn load(db: &impl ConnectionTrait) -> Result<Self> {
        Ok(Self {
            current: ArcSwap::from_pointee(load::load_topology(db).await?),
            catch_up_lock: Mutex::default(),
            token_changes: watch::Sender::new(()),
            revision_before_restore: AtomicI64::new(-1),
            last_verified: Mutex::default(),
        })
    }

    pub fn current(&self) -> Arc<Topology> {
        self.current.load_full()
    }
}

impl Node {
    pub(crate) async fn refresh_topology(&self) -> Result<Arc<Topology>> {
        let (known, db) = (self.snapshot.current(), &self.readers.without_limits());
        let (state_id, is_deleting) = read_state(db).await?;
        self.deletion_flag.record(is_deleting);
        if state_id == (known.revision, known.changed_at) {
            return Ok(known);
        }
        let _lock = self.snapshot.catch_up_lock.lock().await;
        let known = self.snapshot.current();
        let fresh = catch_up(db, &known, read_state_id(db).await?).await?;
        self.publish_topology(&known, &fresh);
        Ok(fresh)
    }

    /// Offers a committed topology that was derived from `base`. One with a lower revision is
    /// accepted only if `base` is still current, as after a restore.
    pub(crate) fn publish_topology(&self, base: &Arc<Topology>, fresh: &Arc<Topology>) {
        if Arc::ptr_eq(base, fresh) {
            return;
        }
        let snapshot = &self.snapshot;
        let replaces = |current: &Arc<Topology>| {
            fresh.revision > current.revision || Arc::ptr_eq(current, base)
        };
        let previous = snapshot.current.rcu(|it| if replaces(it) { fresh } else { it }.clone());
        if !replaces(&previous) {
            return;
        }
        if fresh.revision <= previous.revision {
            snapshot.revision_before_restore.fetch_max(previous.revision, Ordering::Relaxed);
        }
        self.event_bus.publish(vec![Event::Topology { revision: fresh.revision }]);
        if !previous.tokens.is_same(&fresh.tokens) {
            snapshot.token_changes.send_replace(());
        }
    }

    /// Resolves once a change to the tokens makes `is_valid` return `false`.
    pub async fn wait_for_revocation(&self, is_valid: impl Fn(&Topology) -> bool) {
        let mut changes = self.snapshot.token_changes.subscribe();
        let _ = changes.wait_for(|()| !is_valid(&self.snapshot.current())).await;
    }
}

/// Returns the topology at `state_id` or later. `known` must be older than the read of `state_id`.
pub async fn catch_up(
    db: &impl ConnectionTrait,
    known: &Arc<Topology>,
    state_id: StateId,
) -> Result<Arc<Topology>> {
    if state_id == (known.revision, known.changed_at) {
        return Ok(known.clone());
    }
    advance_to(db, known, state_id.0).await
}

/// Replays the audit log up to at least `revision`, or loads every table if the log has a gap or
/// does not continue from `known`.
pub async fn advance_to(
    db: &impl ConnectionTrait,
    known: &Topology,
    revision: i64,
) -> Result<Arc<Topology>> {
    let mut topology = known.clone();
    let is_complete = revision > known.revision
        && load::replay_audit_log(db, &mut topology).await?
        && topology.revision >= revision;
    if is_complete {
        let base =
            select_last_change_time().filter(audit_entry::Column::Revision.lte(known.revision));
        if with_timeout(base.into_tuple::<Timestamp>().one(db)).await? == known.changed_at {
            return Ok(Arc::new(topology));
        }
    }
    load::load_topology(db).await.map(Arc::new)
}

async fn read_state_id(db: &impl ConnectionTrait) -> Result<StateId> {
    Ok(read_state(db).await?.0)
}

/// Also returns whether a deletion is pending.
async fn read_state(db: &impl ConnectionTrait) -> Result<(StateId, bool)> {
    let select = topology_revision::Entity::find()
        .select_only()
        .column(topology_revision::Column::Revision)
        .expr(Expr::from(select_last_change_time().limit(1).into_query()))
        .expr(exists(pending_deletion::Entity::find()));
    let row = with_timeout(select.into_tuple().one(db)).await?;
    let (revision, changed_at, is_deleting) =
        row.ok_or_else(|| Error::internal("table topology_revision is empty"))?;
    Ok(((revision, changed_at), is_deleting))
}

fn select_last_change_time() -> Select<audit_entry::Entity> {
    let select = audit_entry::Entity::find().select_only().column(audit_entry::Column::ChangedAt);
    select.order_by_desc(audit_entry::Column::Revision)
}
