//! What follows when a turn ends without completion: it fails, expires, dies or is cancelled.

use entity::{MessageKind, NoticeKind, OutboundStatus, TurnStatus, outbound, turn};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::notice::{DELAY_THRESHOLD, Notice, render_text};
use patchbay_core::routing::reply::finish_reply;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use crate::outbox::notices::{add_notices, find_origin};
use crate::outbox::{is_permitted, save_replies};
use crate::writer::Tx;

const MAX_DISCARDED_REPLIES: u64 = 1000;

/// Saves `work`, in which turns may have been interrupted.
pub async fn save_turns(tx: &mut Tx, mut work: UnitOfWork) -> Result<()> {
    handle_interrupted_turns(tx, &mut work).await?;
    save_replies(tx, work, &Default::default()).await
}

/// Adds to `work` the consequences of each turn that it interrupts. Every such turn passes here,
/// with its session tracked in `work`. Without one, no statement runs.
pub(super) async fn handle_interrupted_turns(tx: &mut Tx, work: &mut UnitOfWork) -> Result<()> {
    let interrupted = work.turns.changes().filter(|(old, new)| {
        old.is_none_or(|old| old.status != new.status)
            && matches!(new.status, TurnStatus::Failed | TurnStatus::Dead | TurnStatus::Cancelled)
    });
    let turns: Vec<_> = interrupted.map(|(_, turn)| turn.clone()).collect();
    let mut notices = Vec::new();
    for turn in &turns {
        if turn.status == TurnStatus::Cancelled {
            discard_unsent_replies(tx, work, turn).await?;
        } else {
            notices.extend(build_failure_notice(tx, work, turn).await?);
        }
    }
    add_notices(tx, work, &notices).await
}

/// Discards the replies of every attempt at `turn` of which no part has been sent.
async fn discard_unsent_replies(tx: &Tx, work: &mut UnitOfWork, turn: &turn::Model) -> Result<()> {
    use outbound::Column::{AfterSeq, PartsSent, SessionId, Status};
    let select = outbound::Entity::find()
        .filter(SessionId.eq(turn.session_id))
        .filter(AfterSeq.between(turn.first_seq, turn.last_seq))
        .filter(Status.eq(OutboundStatus::Pending))
        .filter(PartsSent.eq(0));
    let stored = select.limit(MAX_DISCARDED_REPLIES).all(&tx.db).await?;
    for reply in stored {
        let id = reply.id;
        work.replies.track(reply);
        finish_reply(work.replies.require_mut(id)?, OutboundStatus::Discarded, tx.now);
    }
    Ok(())
}

/// Returns the notice about a dead turn, or about a failed one whose next attempt is far off.
async fn build_failure_notice(
    tx: &Tx,
    work: &UnitOfWork,
    turn: &turn::Model,
) -> Result<Option<Notice>> {
    let Some(session) = work.sessions.get(turn.session_id) else { return Ok(None) };
    let has_long_back_off = session.turn_id.is_none()
        && session.ready_at.is_some_and(|retry_at| retry_at - tx.now >= DELAY_THRESHOLD);
    let kind = match turn.status {
        TurnStatus::Dead => NoticeKind::TurnFailed,
        _ if has_long_back_off => NoticeKind::Delayed,
        _ => return Ok(None),
    };
    let Some((message, mode)) = find_origin(tx, turn.message_id, session.mode).await? else {
        return Ok(None);
    };
    // Nobody waits for a scheduled turn, so its chat is told only that it is dead.
    if message.kind != MessageKind::Chat {
        let agent = tx.topology.require_agent(&session.agent_group_id)?;
        if kind == NoticeKind::Delayed
            || !is_permitted(tx, agent, session.id, &message.address()).await?
        {
            return Ok(None);
        }
    }
    Ok(Some(Notice::new(kind, render_text(tx.topology.settings(), kind, &[]), &message, mode)))
}
