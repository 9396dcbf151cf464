//! Adds follow-up messages to a running turn.

use entity::{
    AgentGroupId, Classification, MessageKind, TurnId, TurnStatus, delivery, message, session, turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::quotation::get_quotations;
use patchbay_core::routing::turn::MAX_WAKING_DELIVERIES;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::Claimed;
use crate::query::{load_by_ids, require_row, update_models};
use crate::repositories::sessions::check_owner;
use crate::writer::Tx;

/// Bounds the messages that one call reads under the write lock.
const MAX_FOLLOW_UPS: u64 = 10;

pub struct Steering {
    pub turn_id: TurnId,
    /// The last delivery that the worker has, so that a repeated call loses no message.
    pub after_seq: i64,
    /// The session's taint and trust, as the worker's sandbox has them.
    pub taint: Classification,
    pub has_untrusted_sender: bool,
}

/// Returns the turn with its deliveries after `after_seq`, unless there is none.
pub async fn steer_turn(
    tx: &mut Tx,
    steering: Steering,
    only_agent: Option<AgentGroupId>,
) -> Result<Option<Claimed>> {
    use delivery::Column::{Seq, SessionId};
    let before = require_row::<turn::Model>(&tx.db, steering.turn_id).await?;
    let session = require_row::<session::Model>(&tx.db, before.session_id).await?;
    check_owner(&session, only_agent.as_deref())?;
    (before.status == TurnStatus::Leased).ok_or(Error::LeaseLost)?;
    if !(before.first_seq..=before.last_seq).contains(&steering.after_seq) {
        return Err(Error::bad_input("afterSeq", "is not the `seq` of a delivery of this turn"));
    }
    let select = delivery::Entity::find()
        .filter(SessionId.eq(session.id))
        .filter(Seq.gte(steering.after_seq))
        .order_by_asc(Seq);
    let deliveries = select.limit(MAX_FOLLOW_UPS + 1).all(&tx.db).await?;
    let message_ids = deliveries.iter().map(|delivery| delivery.message_id).collect();
    let messages = load_by_ids::<message::Model>(&tx.db, message_ids).await?;
    let mut rows = deliveries.into_iter().map(|it| (messages.get(&it.message_id).cloned(), it));
    let Some((Some(last_message), last)) = rows.next() else { return Ok(None) };

    let has_same_access = (session.taint, session.has_untrusted_sender)
        == (steering.taint, steering.has_untrusted_sender);
    // Another author's text would change whose turn it is, for erasure, budgets and `/stop`.
    let is_follow_up = |message: &message::Model, delivery: &delivery::Model| {
        has_same_access
            && delivery.wake
            && delivery.cancelled_turn_id.is_none()
            && delivery.turn_group_hash == last.turn_group_hash
            && delivery.seq - before.first_seq < MAX_WAKING_DELIVERIES as i64
            && (message.kind, last_message.kind) == (MessageKind::Chat, MessageKind::Chat)
            && message.sender == last_message.sender
            && message.text.is_some()
            && get_quotations(message).is_empty()
    };
    let added = rows.take_while(|(message, delivery)| {
        delivery.seq <= before.last_seq
            || message.as_ref().is_some_and(|message| is_follow_up(message, delivery))
    });
    let deliveries = Vec::from_iter(added.map(|(message, delivery)| (delivery, message)));
    let Some((newest, _)) = deliveries.last() else { return Ok(None) };
    let mut turn = before.clone();
    if newest.seq > turn.last_seq {
        (turn.last_seq, turn.message_id) = (newest.seq, newest.message_id);
    }
    update_models(&tx.db, &[[before, turn.clone()]]).await?;
    Ok(Some(Claimed { turn, session, deliveries }))
}
