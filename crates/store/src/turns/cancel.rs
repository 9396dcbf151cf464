//! Cancels turns that run or wait.

use entity::{AgentGroupId, MessageId, SessionId, TurnId, TurnStatus, delivery, session, turn};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::turn::finish_turn;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, Select};

use super::save_turns;
use crate::query::{has_any, require_row, track_by_ids};
use crate::repositories::sessions::check_owner;
use crate::writer::Tx;

/// Cancels a turn that is leased, or that has failed and whose messages still wait. `only_agent` is
/// set if the caller is restricted to that agent's turns.
pub async fn cancel_turn(
    tx: &mut Tx,
    id: TurnId,
    only_agent: Option<AgentGroupId>,
) -> Result<turn::Model> {
    let mut turn = require_row::<turn::Model>(&tx.db, id).await?;
    let mut session = require_row::<session::Model>(&tx.db, turn.session_id).await?;
    check_owner(&session, only_agent.as_deref())?;
    let first_unanswered = select_unanswered(&session).one(&tx.db).await?;
    match turn.status {
        TurnStatus::Cancelled => return Ok(turn),
        TurnStatus::Leased => {}
        TurnStatus::Failed if first_unanswered.is_some_and(|it| it.seq <= turn.last_seq) => {}
        status => {
            let cause = format!("turn {id} is {status}, and neither runs nor waits for a retry");
            return Err(Error::conflict(cause));
        }
    }
    // After a failed turn, the newest one is a further attempt at the same messages.
    let newest = turn::Entity::find()
        .filter(turn::Column::SessionId.eq(session.id))
        .filter(turn::Column::Id.gt(id))
        .filter(turn::Column::Status.ne(TurnStatus::Cancelled))
        .order_by_desc(turn::Column::Id);
    let mut newest = newest.one(&tx.db).await?;
    let mut work = UnitOfWork::new(tx.now);
    work.sessions.track(session.clone());
    for attempt in [&mut turn].into_iter().chain(&mut newest) {
        work.turns.track(attempt.clone());
        finish_turn(attempt, &mut session, TurnStatus::Cancelled, tx.now);
        work.turns.put(attempt.clone());
    }
    work.sessions.put(session);
    save_turns(tx, work).await.map(|()| turn)
}

fn select_queued(session: &session::Model) -> Select<delivery::Entity> {
    delivery::Entity::find()
        .filter(delivery::Column::SessionId.eq(session.id))
        .filter(delivery::Column::Seq.gt(session.done_seq))
        .filter(delivery::Column::CancelledTurnId.is_null())
        .order_by_asc(delivery::Column::Seq)
}

/// Selects the waking deliveries of `session` that run or wait, oldest first.
pub(crate) fn select_unanswered(session: &session::Model) -> Select<delivery::Entity> {
    select_queued(session)
        .filter(delivery::Column::Seq.lte(session.last_wake_seq))
        .filter(delivery::Column::Wake.eq(true))
}

/// Cancels unanswered `deliveries`, each a `seq` with its message, in ascending order. A running
/// turn that holds one is cancelled whole. The session's other waiting deliveries stay queued.
pub(crate) async fn cancel_deliveries(
    tx: &mut Tx,
    session_id: SessionId,
    deliveries: &[(i64, MessageId)],
) -> Result<()> {
    let mut session = require_row::<session::Model>(&tx.db, session_id).await?;
    let mut work = UnitOfWork::new(tx.now);
    work.sessions.track(session.clone());
    let mut waiting = deliveries;
    if let Some(turn_id) = session.turn_id {
        track_by_ids(&tx.db, &mut work.turns, vec![turn_id]).await?;
        let running = work.turns.require_mut(turn_id)?;
        waiting = &deliveries[deliveries.partition_point(|(seq, _)| *seq <= running.last_seq)..];
        if waiting.len() < deliveries.len() {
            finish_turn(running, &mut session, TurnStatus::Cancelled, tx.now);
        }
    }
    if let Some((&(first_seq, _), &(last_seq, message_id))) = waiting.first().zip(waiting.last()) {
        let id: TurnId = tx.ids.allocate();
        work.turns.put(turn::Model {
            id,
            session_id,
            first_seq,
            context_seq: last_seq,
            last_seq,
            message_id,
            attempt: 1,
            status: TurnStatus::Cancelled,
            claimed_at: tx.now,
            lease_until: tx.now,
            finished_at: Some(tx.now),
            ..Default::default()
        });
        delivery::Entity::update_many()
            .col_expr(delivery::Column::CancelledTurnId, id.into())
            .filter(delivery::Column::SessionId.eq(session_id))
            .filter(has_any(&tx.db, delivery::Column::Seq, waiting.iter().map(|(seq, _)| *seq)))
            .exec(&tx.db)
            .await?;
    }
    if session.turn_id.is_none() {
        skip_cancelled_deliveries(tx, &mut session, waiting).await?;
    }
    work.sessions.put(session);
    save_turns(tx, work).await
}

/// Moves a session without a lease past the cancelled deliveries at the head of its queue. Context
/// that no turn has answered stays for the next one.
async fn skip_cancelled_deliveries(
    tx: &Tx,
    session: &mut session::Model,
    cancelled: &[(i64, MessageId)],
) -> Result<()> {
    let next_wake = select_unanswered(session).one(&tx.db).await?;
    if let Some(next) = &next_wake
        && cancelled.first().is_none_or(|(seq, _)| next.seq < *seq)
    {
        return Ok(());
    }
    let first_kept = select_queued(session).one(&tx.db).await?;
    session.done_seq = first_kept.map_or(session.last_seq, |delivery| delivery.seq - 1);
    (session.failures, session.ready_at) = (0, next_wake.is_some().then_some(tx.now));
    if next_wake.is_none() {
        session.last_wake_seq = session.done_seq;
    }
    Ok(())
}
