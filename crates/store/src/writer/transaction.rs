//! A write transaction.
//!
//! There is one at a time in the whole installation: SQLite allows no more, and on PostgreSQL an
//! advisory lock makes it so. No write can race with another, deadlock with it or commit its ids
//! out of order, on either database.

use std::sync::Arc;

use entity::{Timestamp, TurnStatus};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{Token, Topology};
use patchbay_core::unit_of_work::{IdAllocator, UnitOfWork};
use sea_orm::{ConnectionTrait, DbBackend};

use super::clock_step;
use super::connection::{InitialState, WriterConnection};
use crate::database::notifications;
use crate::events::Event;
use crate::repositories::event_log;
use crate::{Node, batch_sql, snapshot};

/// A plan that PostgreSQL made for a nearly empty table may read all of it, so plans are discarded
/// after this many new rows, without waiting for new statistics.
const MAX_IDS_PER_PLAN: i64 = 4096;

/// The audit actor of the changes that routing makes.
pub const ROUTER_ACTOR: &str = "router";

/// Who writes: a name for the audit log, and the token that must still be valid.
#[derive(Clone, Debug)]
pub struct Actor {
    pub name: Arc<str>,
    pub token: Option<Arc<Token>>,
}

impl Actor {
    /// A component of the server itself.
    pub fn internal(name: &str) -> Self {
        Self { name: name.into(), token: None }
    }

    /// Fails if the token has been deleted, or anything but its name has changed.
    pub fn verify(&self, topology: &Topology) -> Result<()> {
        let is_unchanged = |old: &Arc<Token>| {
            topology.tokens.get(&old.id).is_some_and(|new| {
                (&new.secret_hash, new.role, &new.agent_group_id, &new.channel_type)
                    == (&old.secret_hash, old.role, &old.agent_group_id, &old.channel_type)
                    && new.expires_at == old.expires_at
            })
        };
        self.token.as_ref().is_none_or(is_unchanged).ok_or(Error::Unauthenticated)
    }
}

pub struct Tx {
    pub(crate) db: WriterConnection,
    pub(crate) node: Arc<Node>,
    /// With every committed change, and this transaction's own.
    pub topology: Arc<Topology>,
    /// By the database's clock, which all nodes share.
    pub now: Timestamp,
    pub(crate) ids: IdAllocator,
    pub(crate) actor: Arc<str>,
    /// Published when the transaction commits.
    pub(crate) events: Vec<Event>,
    /// Whether some deleted agent or chat still has history in the tables.
    pub(crate) is_deleting: bool,
    /// Whether this transaction left such history for [`crate::Store::finish_deletions`].
    pub has_deferred_deletion: bool,
    has_clock_stepped: bool,
    initial_topology: Arc<Topology>,
    initial_last_id: i64,
}

impl Tx {
    pub(super) async fn begin(
        node: &Arc<Node>,
        mut db: WriterConnection,
        may_be_large: bool,
    ) -> Result<Self> {
        let known = node.snapshot.current();
        let InitialState {
            revision,
            changed_at,
            last_id,
            now,
            last_commit_at,
            has_moved,
            is_deleting,
        } = db.begin(may_be_large).await?;
        if has_moved {
            return Err(Error::unavailable("the installation is moving to another database"));
        }
        let topology = snapshot::catch_up(&db, &known, (revision, changed_at)).await?;
        node.publish_topology(&known, &topology);
        let (now, has_clock_stepped) =
            clock_step::compensate(&db, now + node.clock.offset(), last_commit_at).await?;
        Ok(Self {
            db,
            node: node.clone(),
            initial_topology: topology.clone(),
            initial_last_id: last_id,
            topology,
            now,
            is_deleting,
            has_deferred_deletion: false,
            has_clock_stepped,
            ids: IdAllocator { last_id },
            actor: ROUTER_ACTOR.into(),
            events: Vec::new(),
        })
    }

    /// Writes `work`, and queues the events for its sessions and turns.
    pub(crate) async fn save(&mut self, work: UnitOfWork) -> Result<()> {
        for (old, new) in work.sessions.changes() {
            if old.is_none_or(|old| (old.status, old.taint) != (new.status, new.taint)) {
                self.events.push(Event::Session(new.id));
            }
            let is_due = new.ready_at.is_some_and(|ready_at| ready_at <= self.now);
            if is_due
                && old.is_none_or(|old| (old.ready_at, old.turn_id) != (new.ready_at, new.turn_id))
            {
                self.events.push(Event::TurnReady { agent_id: new.agent_group_id.clone() });
            }
        }
        let claimed = work.turns.inserts().filter(|turn| turn.status != TurnStatus::Cancelled);
        self.events.extend(claimed.map(|turn| Event::TurnClaimed(turn.id)));
        for (old, new) in work.turns.updates() {
            if old.status == TurnStatus::Leased && new.status != TurnStatus::Leased {
                self.events.push(Event::TurnEnded(new.id));
                self.events
                    .extend((new.status == TurnStatus::Dead).then_some(Event::TurnDead(new.id)));
            }
        }
        batch_sql::writes::save(&self.db, &work).await
    }

    pub(super) async fn commit(mut self) -> Result<WriterConnection> {
        self.events.sort_unstable();
        self.events.dedup();
        let initial_last_id = self.initial_last_id;
        event_log::save_events(&mut self, initial_last_id).await?;
        // A woken long poll claims through this writer, so it cannot overtake the commit.
        self.node.event_bus.notify_ready_queues(&self.events);
        let last_id = self.ids.last_id;
        let mut payloads = Vec::new();
        if self.db.get_database_backend() == DbBackend::Postgres {
            payloads = notifications::encode_payloads(&self.node.id, &self.events);
            if get_plan_period(last_id) != get_plan_period(self.initial_last_id) {
                self.db.execute_unprepared("DISCARD PLANS").await?;
            }
        }
        tracing::Span::current().record("last_id", last_id);
        // Whatever makes work ready has an event. An empty claim must write nothing.
        let has_written =
            last_id != self.initial_last_id || self.has_clock_stepped || !self.events.is_empty();
        self.node.deletion_flag.record(self.has_deferred_deletion);
        self.db.commit(has_written.then_some((last_id, self.now)), payloads).await?;
        self.node.publish_topology(&self.initial_topology, &self.topology);
        self.node.event_bus.send_to_subscribers(self.events);
        Ok(self.db)
    }

    pub(super) async fn roll_back(self) -> Result<WriterConnection> {
        self.db.execute_unprepared("ROLLBACK").await?;
        Ok(self.db)
    }
}

/// Returns the first id of the period that contains `id`. A new database multiplies in size within
/// [`MAX_IDS_PER_PLAN`], so its periods are an eighth of its size.
fn get_plan_period(id: i64) -> i64 {
    let length = (1_i64 << (id / 8).max(1).ilog2()).min(MAX_IDS_PER_PLAN);
    id - id % length
}
