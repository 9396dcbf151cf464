//! What happens to a session's work when some of its messages have been erased.

use entity::{SessionId, TurnStatus, delivery, message, session};
use patchbay_core::error::Result;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};

use crate::query::{exists, has_any, track_by_ids};
use crate::writer::Tx;

/// A longer queue is left to the claims, which pass over erased messages in steps.
const MAX_SEARCHED_DELIVERIES: i64 = 500;

/// Ends the leases of these tracked sessions, whose workers have read the erased text. A session
/// is due again immediately, unless only erased messages would wake it.
pub async fn requeue_turns(
    tx: &Tx,
    work: &mut UnitOfWork,
    session_ids: &[SessionId],
) -> Result<()> {
    let unanswered = delivery::Entity::find()
        .inner_join(message::Entity)
        .filter(delivery::Column::SessionId.into_expr().eq(session::Column::Id.into_expr()))
        .filter(delivery::Column::Seq.into_expr().gt(session::Column::DoneSeq.into_expr()))
        .filter(delivery::Column::Wake.into_expr())
        .filter(message::Column::Text.is_not_null());
    let queue_length =
        session::Column::LastSeq.into_expr().sub(session::Column::DoneSeq.into_expr());
    let ids_with_work: Vec<SessionId> = session::Entity::find()
        .select_only()
        .column(session::Column::Id)
        .filter(has_any(&tx.db, session::Column::Id, session_ids.to_vec()))
        .filter(queue_length.gt(MAX_SEARCHED_DELIVERIES).or(exists(unanswered)))
        .into_tuple()
        .all(&tx.db)
        .await?;
    let turn_ids = session_ids.iter().filter_map(|id| work.sessions.get(*id)?.turn_id).collect();
    track_by_ids(&tx.db, &mut work.turns, turn_ids).await?;

    for id in session_ids {
        let Some(session) = work.sessions.get_mut(*id) else { continue };
        if let Some(turn) = session.turn_id.take().and_then(|id| work.turns.get_mut(id)) {
            (turn.status, turn.finished_at) = (TurnStatus::Failed, Some(tx.now));
            turn.error = Some("messages in its session were erased".to_owned());
            (session.failures, session.ready_at) = (turn.attempt, Some(tx.now));
        }
        if !ids_with_work.contains(id) {
            (session.done_seq, session.ready_at, session.failures) =
                (session.last_wake_seq, None, 0);
        }
    }
    Ok(())
}
