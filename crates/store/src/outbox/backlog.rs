//! Takes the replies that may no longer be sent out of the queue, many at a time.

use std::collections::HashSet;

use entity::{OutboundStatus, SessionId, outbound, session};
use patchbay_core::error::Result;
use patchbay_core::routing::reply::{NOTICE_EXCERPT_LENGTH, apply_send_policy, finish_reply};
use patchbay_core::routing::turn::REPLY_ATTEMPTS;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Func;
use sea_orm::{ColumnTrait, EntityTrait, Iterable, QueryFilter, QueryOrder, QuerySelect, Select};

use crate::query::{equals_literal, has_any, inline, load_by_ids};
use crate::writer::Tx;

const ROWS_PER_STATEMENT: u64 = 250;

/// The chat may have changed since the reply was written, or its session have been deleted.
pub fn recheck_reply(tx: &Tx, reply: &mut outbound::Model, deleted_ids: &HashSet<SessionId>) {
    if reply.session_id.is_some_and(|id| deleted_ids.contains(&id)) {
        return finish_reply(reply, OutboundStatus::Discarded, tx.now);
    }
    if reply.attempts >= REPLY_ATTEMPTS {
        reply.error.get_or_insert_with(|| "no channel acknowledged it".to_owned());
        return finish_reply(reply, OutboundStatus::Failed, tx.now);
    }
    apply_send_policy(&tx.topology, reply, tx.now);
}

/// Returns those sessions of `replies` whose deletion is pending.
pub async fn list_deleted_sessions(
    tx: &Tx,
    replies: &[outbound::Model],
) -> Result<HashSet<SessionId>> {
    let ids = replies.iter().filter(|_| tx.is_deleting).filter_map(|it| it.session_id).collect();
    let sessions = load_by_ids::<session::Model>(&tx.db, ids).await?.into_values();
    Ok(sessions.filter(|it| tx.is_session_deleted(it)).map(|it| it.id).collect())
}

/// A head that may not be sent is usually one of many. This rechecks the replies behind the heads of
/// `ordering_keys`, and the next of `due_heads`.
pub async fn recheck_backlog(
    tx: &Tx,
    work: &mut UnitOfWork,
    due_heads: Select<outbound::Entity>,
    ordering_keys: &[String],
) -> Result<()> {
    use outbound::Column::{Id, OrderingKey, Status};
    if ordering_keys.is_empty() {
        return Ok(());
    }
    let followers = outbound::Entity::find()
        .filter(has_any(&tx.db, OrderingKey, ordering_keys))
        .filter(equals_literal(Status, OutboundStatus::Pending))
        .order_by_asc(OrderingKey)
        .order_by_asc(Id);
    for select in [followers, due_heads] {
        let replies = truncate_text(select, NOTICE_EXCERPT_LENGTH)
            .limit(ROWS_PER_STATEMENT)
            .all(&tx.db)
            .await?;
        let deleted_ids = list_deleted_sessions(tx, &replies).await?;
        for stored in replies {
            let mut reply = stored.clone();
            recheck_reply(tx, &mut reply, &deleted_ids);
            if reply.status != OutboundStatus::Pending && work.replies.get(reply.id).is_none() {
                work.replies.track(stored);
                work.replies.put(reply);
            }
        }
    }
    Ok(())
}

/// Selects the first `length` characters of each text. No update writes the text back.
pub fn truncate_text(select: Select<outbound::Entity>, length: usize) -> Select<outbound::Entity> {
    use outbound::Column::Text;
    let arguments = [Text.into_expr(), inline(1), inline(length as i32)];
    select
        .select_only()
        .columns(outbound::Column::iter().filter(|column| !matches!(column, Text)))
        .expr_as(Func::cust("substr").args(arguments), "text")
}
