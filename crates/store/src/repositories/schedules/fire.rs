//! Wakes the sessions whose schedules are due.
//!
//! The wake and the move to the next time commit together, and writes never overlap, so each time
//! fires once, whatever restarts and however many nodes try.

use entity::{MessageKind, ScheduleStatus, SessionMode, Timestamp, message, schedule, session};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::{Address, Addressed};
use patchbay_core::routing::budget::{BudgetNotice, Consumer, ExceededBudget};
use patchbay_core::routing::candidate::RoutingContext;
use patchbay_core::routing::message::{Inbound, build_message};
use patchbay_core::routing::session_key::SessionKey;
use patchbay_core::routing::timing::Timing;
use patchbay_core::routing::topology::Agent;
use patchbay_core::unit_of_work::{DeliveryOptions, UnitOfWork};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::Store;
use crate::database::with_timeout;
use crate::query::{equals_literal, load_by_ids, update_models};
use crate::repositories::sessions::track_active_sessions;
use crate::repositories::usage::{load_totals, send_budget_notices};
use crate::writer::{Actor, Tx};

const BATCH_SIZE: u64 = 200;
/// An agent that was down for a week must not return to ten thousand reminders.
const MAX_BACKLOG: i32 = 10;

/// Reads before it writes, because most of the time nothing is due.
pub async fn fire_due(store: &Store) -> Result<()> {
    let due = select_due(store.node.clock.build_now_expression(store.node.database.backend()));
    while with_timeout(due.clone().one(&store.node.readers)).await?.is_some() {
        store.writer.transact(&Actor::internal("schedules"), |tx| Box::pin(fire_batch(tx))).await?;
    }
    Ok(())
}

fn select_due(now: Expr) -> Select<schedule::Entity> {
    schedule::Entity::find()
        .filter(equals_literal(schedule::Column::Status, ScheduleStatus::Active))
        .filter(schedule::Column::NextRunAt.into_expr().lte(now))
        .order_by_asc(schedule::Column::NextRunAt)
}

async fn fire_batch(tx: &mut Tx) -> Result<()> {
    let due = select_due(tx.now.into()).limit(BATCH_SIZE).all(&tx.db).await?;
    let session_ids = due.iter().map(|schedule| schedule.session_id).collect();
    let sessions = load_by_ids::<session::Model>(&tx.db, session_ids).await?;
    let cause_ids = due.iter().filter_map(|schedule| schedule.cause_id).collect();
    let causes = load_by_ids::<message::Model>(&tx.db, cause_ids).await?;
    let mut work = UnitOfWork::new(tx.now);
    let keys = sessions.values().map(SessionKey::of_session).collect();
    track_active_sessions(&tx.db, &mut work, keys).await?;

    let (mut updates, mut notices) = (Vec::new(), Vec::new());
    for before in due {
        let key = sessions.get(&before.session_id).map(SessionKey::of_session);
        let (mut after, cause) = (before.clone(), before.cause_id.and_then(|id| causes.get(&id)));
        let result = match find_exceeded_budget(tx, &before, cause).await? {
            Some(exceeded) => {
                throttle_schedule(tx, &mut after, exceeded).map(|it| notices.push(it))
            }
            None => fire_schedule(tx, &mut work, &mut after, key.as_ref(), cause),
        };
        if let Err(error) = result {
            (after.status, after.error) = (ScheduleStatus::Paused, Some(error.to_string()));
        }
        updates.push([before, after]);
    }
    tx.save(work).await?;
    send_budget_notices(tx, notices).await?;
    update_models(&tx.db, &updates).await
}

/// Unless a budget applies, no statement runs.
async fn find_exceeded_budget(
    tx: &Tx,
    schedule: &schedule::Model,
    cause: Option<&message::Model>,
) -> Result<Option<ExceededBudget>> {
    let sender = cause.and_then(|it| Some(Address::new(&it.channel_type, it.sender.as_ref()?)));
    let consumer = Consumer {
        topology: &tx.topology,
        agent_id: &schedule.agent_group_id,
        chat_id: Some(&schedule.messaging_group_id),
        senders: &sender.map(|sender| tx.topology.linked(&sender)).unwrap_or_default(),
    };
    let totals = load_totals(&tx.db, consumer.list_usage_keys(tx.now)).await?;
    Ok(consumer.find_exceeded_budget(&totals, tx.now))
}

/// Skips this run of a recurring schedule, and postpones a last run to the end of the period.
fn throttle_schedule(
    tx: &Tx,
    schedule: &mut schedule::Model,
    exceeded: ExceededBudget,
) -> Result<BudgetNotice> {
    let timing = Timing::parse(schedule.kind, &schedule.value, &schedule.time_zone)?;
    let next_run_at = schedule.next_run_at.and_then(|due| timing.next(due, tx.now));
    schedule.next_run_at = next_run_at.or(Some(Timestamp(exceeded.period_end.timestamp_millis())));
    let message = message::Model {
        id: schedule.cause_id.unwrap_or_default(),
        thread_id: schedule.thread_id.clone(),
        ..build_message(MessageKind::Schedule, &schedule.address())
    };
    Ok(BudgetNotice::new(&tx.topology, exceeded, &message, SessionMode::Shared))
}

fn fire_schedule(
    tx: &mut Tx,
    work: &mut UnitOfWork,
    schedule: &mut schedule::Model,
    key: Option<&SessionKey>,
    cause: Option<&message::Model>,
) -> Result<()> {
    let timing = Timing::parse(schedule.kind, &schedule.value, &schedule.time_zone)?;
    let key = key.ok_or_else(|| Error::not_found("session", schedule.session_id))?;
    let agent = tx.topology.require_agent(&key.agent_id)?.clone();
    check_allowed(tx, &agent, schedule, cause)?;

    let (session_id, _) = work.open_session(&mut tx.ids, &agent, key);
    let session = work.sessions.require_mut(session_id)?;
    if session.id != schedule.session_id || session.done_seq >= schedule.last_seq {
        schedule.backlog = 0;
    }
    (schedule.session_id, schedule.session_key) = (session_id, key.key.clone());
    if schedule.backlog < MAX_BACKLOG {
        (schedule.last_seq, schedule.last_run_at) = (session.last_seq + 1, Some(tx.now));
        schedule.backlog += 1;
        schedule.runs += 1;
        let message = message::Model {
            messaging_group_id: Some(schedule.messaging_group_id.clone()),
            thread_id: schedule.thread_id.clone(),
            text: Some(schedule.prompt.clone()),
            cause_id: schedule.cause_id.map(Into::into),
            from_turn_id: schedule.from_turn_id,
            ..build_message(MessageKind::Schedule, &schedule.address())
        };
        let options = DeliveryOptions {
            wake: true,
            classification: schedule.taint,
            has_untrusted_sender: schedule.has_untrusted_sender,
            ..Default::default()
        };
        work.post_message(&mut tx.ids, &[session_id], message, options);
    }
    schedule.next_run_at = schedule.next_run_at.and_then(|due| timing.next(due, tx.now));
    if schedule.next_run_at.is_none() {
        schedule.status = ScheduleStatus::Done;
    }
    Ok(())
}

/// What would keep a message from the agent keeps a schedule from it too.
pub(super) fn check_allowed(
    tx: &Tx,
    agent: &Agent,
    schedule: &schedule::Model,
    cause: Option<&message::Model>,
) -> Result<()> {
    if schedule.taint > agent.classification_ceiling {
        return Err(Error::forbidden("its prompt is above the agent's ceiling"));
    }
    let topology = &tx.topology;
    let chat = topology
        .chats
        .get(&schedule.messaging_group_id)
        .ok_or_else(|| Error::internal("chat is missing from the topology"))?;
    let anyone = || build_message(MessageKind::Schedule, &schedule.address());
    let requester = Inbound::from(cause.cloned().unwrap_or_else(anyone));
    if RoutingContext::new(topology, chat, &requester).is_blocked() {
        return Err(Error::forbidden("its chat, or the person who asked for it, is blocked"));
    }
    let is_served = match topology.wiring_between(&agent.id, &chat.id) {
        Some(wiring) => wiring.enabled,
        None => {
            !topology.is_wired(&chat.id)
                && topology.agent_rules(&agent.id).rows().any(|rule| rule.enabled)
        }
    };
    (is_served || agent.is_main)
        .ok_or_else(|| Error::forbidden("its agent no longer serves its chat"))
}
