//! Schedules: who may access which, and their changes.

mod create;
mod fire;

use entity::{
    AgentGroupId, Classification, ScheduleId, ScheduleStatus, SessionId, TurnId, TurnStatus,
    message, schedule, session, turn,
};
use sea_orm::{ConnectionTrait, EntityTrait};

pub use self::create::{NewSchedule, create};
pub use self::fire::fire_due;
use super::sessions::check_owner;
use crate::Store;
use crate::query::{require_row, update_models};
use crate::writer::Tx;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::timing::Timing;
use patchbay_core::routing::topology::Topology;

/// A token, and the turn that it acts for, if any.
pub struct Caller {
    pub only_agent: Option<AgentGroupId>,
    pub turn_id: Option<TurnId>,
}

/// The schedules that a caller may see and change.
#[derive(Clone)]
pub struct ScheduleScope {
    pub agent_id: Option<AgentGroupId>,
    /// With `agent_id`: only those of this session, and of the earlier ones with its key.
    pub session: Option<session::Model>,
    pub level: Classification,
}

impl ScheduleScope {
    pub fn covers(&self, schedule: &schedule::Model) -> bool {
        self.includes(&schedule.agent_group_id, schedule.session_id, &schedule.session_key)
            && schedule.taint <= self.level
    }

    fn includes(&self, agent_id: &AgentGroupId, session_id: SessionId, session_key: &str) -> bool {
        let is_it = |own: &session::Model| own.id == session_id || own.session_key == session_key;
        self.agent_id.as_ref().is_none_or(|own| own == agent_id)
            && self.session.as_ref().is_none_or(is_it)
    }
}

fn build_scope_error() -> Error {
    Error::forbidden("that belongs to another agent or conversation")
}

struct CallerContext {
    scope: ScheduleScope,
    turn: Option<(turn::Model, session::Model)>,
}

impl Caller {
    /// A turn sees nothing from above its taint. With an untrusted sender, or in a chat that only a rule
    /// serves, it sees nothing from another conversation, since those are other customers'.
    async fn load_context(
        &self,
        db: &impl ConnectionTrait,
        topology: &Topology,
    ) -> Result<CallerContext> {
        let unless_main = |id: &AgentGroupId| {
            topology.main_agent().is_none_or(|main| main.id != *id).then(|| id.clone())
        };
        let Some(turn_id) = self.turn_id else {
            let agent = self.only_agent.as_ref().and_then(|id| topology.agents.get(id));
            let agent_id = self.only_agent.as_ref().and_then(unless_main);
            let main = agent.filter(|agent| agent.is_main);
            let level = main.map_or(Classification::Restricted, |main| main.classification_ceiling);
            return Ok(CallerContext {
                scope: ScheduleScope { agent_id, session: None, level },
                turn: None,
            });
        };
        let turn: turn::Model = require_row(db, turn_id).await?;
        let session: session::Model = require_row(db, turn.session_id).await?;
        check_owner(&session, self.only_agent.as_deref())?;
        if turn.status != TurnStatus::Leased {
            return Err(Error::LeaseLost);
        }
        let own_agent = unless_main(&session.agent_group_id);
        let by_rule = session.messaging_group_id.as_ref().is_some_and(|id| !topology.is_wired(id));
        let is_confined = session.has_untrusted_sender || (by_rule && own_agent.is_some());
        let agent_id = if is_confined { Some(session.agent_group_id.clone()) } else { own_agent };
        let scope = ScheduleScope {
            agent_id,
            session: is_confined.then(|| session.clone()),
            level: session.taint,
        };
        Ok(CallerContext { scope, turn: Some((turn, session)) })
    }

    pub async fn load_scope(&self, store: &Store) -> Result<ScheduleScope> {
        Ok(self.load_context(&store.node.readers, &*store.refresh_topology().await?).await?.scope)
    }
}

#[derive(Clone, Copy)]
pub enum ScheduleAction {
    Pause,
    Resume,
    Cancel,
}

/// Fails if the next run of `schedule` would pause it again.
async fn check_resumable(tx: &Tx, schedule: &schedule::Model) -> Result<()> {
    let cause = match schedule.cause_id {
        Some(id) => message::Entity::find_by_id(id).one(&tx.db).await?,
        None => None,
    };
    let agent = tx.topology.require_agent(&schedule.agent_group_id)?;
    fire::check_allowed(tx, agent, schedule, cause.as_ref()).map_err(|error| match error {
        Error::Forbidden(cause) => {
            Error::conflict(format!("schedule {} cannot be resumed: {cause}", schedule.id))
        }
        error => error,
    })
}

pub async fn change(
    tx: &mut Tx,
    caller: &Caller,
    id: ScheduleId,
    action: ScheduleAction,
) -> Result<schedule::Model> {
    let scope = caller.load_context(&tx.db, &tx.topology).await?.scope;
    let before: schedule::Model = require_row(&tx.db, id).await?;
    if !scope.covers(&before) {
        return Err(build_scope_error());
    }
    let mut after = before.clone();
    match (action, before.status) {
        (ScheduleAction::Cancel, _) => {
            schedule::Entity::delete_by_id(id).exec(&tx.db).await?;
            return Ok(schedule::Model {
                status: ScheduleStatus::Done,
                next_run_at: None,
                ..before
            });
        }
        (_, ScheduleStatus::Done) => return Err(Error::conflict(format!("schedule {id} is done"))),
        (ScheduleAction::Pause, _) => after.status = ScheduleStatus::Paused,
        (ScheduleAction::Resume, ScheduleStatus::Active) => {}
        (ScheduleAction::Resume, ScheduleStatus::Paused) => {
            check_resumable(tx, &before).await?;
            (after.status, after.error) = (ScheduleStatus::Active, None);
            // Repeating ones skip the times that the pause covered; a single time runs late.
            let timing = Timing::parse(before.kind, &before.value, &before.time_zone)?;
            let missed = before.next_run_at.filter(|due| *due <= tx.now);
            after.next_run_at =
                missed.and_then(|due| timing.next(due, tx.now)).or(before.next_run_at);
        }
    }
    update_models(&tx.db, &[[before, after.clone()]]).await?;
    Ok(after)
}
