//! Writes Patchbay's own notices to the outbox. They belong to no session, so no agent reads them.

use entity::{
    MessageId, MessageKind, NoticeKind, OutboundStatus, SessionMode, message, outbound, session,
};
use patchbay_core::error::Result;
use patchbay_core::routing::batch::StateKeys;
use patchbay_core::routing::notice::{Notice, RateLimit, try_acquire};
use patchbay_core::routing::reply::{HOP_LIMIT, apply_send_policy, finish_reply};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};

use super::{build_reply, save_replies};
use crate::batch_sql::reads;
use crate::query::{equals_literal, has_any, load_by_ids};
use crate::writer::Tx;

/// Adds `notices` to `work`. One that is disabled, rate-limited or not accepted by its chat is left
/// out, because a blocked reply would be listed as a failure.
pub async fn add_notices(tx: &mut Tx, work: &mut UnitOfWork, notices: &[Notice]) -> Result<()> {
    let enabled = || notices.iter().filter(|notice| !notice.text.is_empty());
    let limits: Vec<_> = enabled().flat_map(Notice::list_rate_limits).collect();
    track_counters(tx, work, &limits).await?;
    for notice in enabled() {
        let mut row = outbound::Model {
            notice_kind: Some(notice.kind),
            in_reply_to: Some(notice.message_id),
            taint: notice.taint,
            subthread_id: notice.subthread.clone(),
            ..build_reply(tx, &notice.chat, notice.thread.as_deref(), notice.text.clone())
        };
        apply_send_policy(&tx.topology, &mut row, tx.now);
        if row.status == OutboundStatus::Pending
            && tx.topology.chat_at(&notice.chat).is_some_and(|chat| !chat.blocked)
            && try_acquire(&mut work.counters, &notice.list_rate_limits(), tx.now)
        {
            work.replies.put(row);
        }
    }
    Ok(())
}

/// Adds `notices` to `work`, and saves it.
pub async fn save_notices(tx: &mut Tx, mut work: UnitOfWork, notices: &[Notice]) -> Result<()> {
    add_notices(tx, &mut work, notices).await?;
    save_replies(tx, work, &Default::default()).await
}

/// Returns the condition for the notices that name the senders of `message_ids` to an owner.
pub fn is_approval_request(db: &impl ConnectionTrait, message_ids: Vec<MessageId>) -> Expr {
    equals_literal(outbound::Column::NoticeKind, NoticeKind::ApprovalRequest).and(has_any(
        db,
        outbound::Column::InReplyTo,
        message_ids,
    ))
}

/// Discards the unsent requests to approve the senders of `message_ids`, who no longer wait.
pub async fn withdraw_approval_requests(tx: &mut Tx, message_ids: Vec<MessageId>) -> Result<()> {
    let select = outbound::Entity::find().filter(is_approval_request(&tx.db, message_ids));
    let mut work = UnitOfWork::new(tx.now);
    for mut request in select.all(&tx.db).await? {
        if request.status == OutboundStatus::Pending {
            work.replies.track(request.clone());
            finish_reply(&mut request, OutboundStatus::Discarded, tx.now);
            work.replies.put(request);
        }
    }
    save_replies(tx, work, &Default::default()).await
}

pub async fn track_counters(
    tx: &Tx,
    work: &mut UnitOfWork,
    limits: &[RateLimit<'_>],
) -> Result<()> {
    let counters = limits.iter().map(|limit| limit.key.to_hash()).collect();
    let keys = StateKeys { counters, ..StateKeys::default() };
    work.counters.track(reads::load_routing_state(&tx.db, &keys).await?.counters);
    Ok(())
}

/// Returns the message in a chat that `message_id` is, or that led to it through questions between
/// agents, with the mode of its session. `mode` is that of the session that holds `message_id`.
pub async fn find_origin(
    tx: &Tx,
    mut message_id: MessageId,
    mut mode: SessionMode,
) -> Result<Option<(message::Model, SessionMode)>> {
    for _ in 0..=2 * HOP_LIMIT {
        let messages = load_by_ids::<message::Model>(&tx.db, vec![message_id]).await?;
        let Some(message) = messages.into_values().next() else { break };
        match (message.kind, message.from_session_id) {
            (MessageKind::AgentQuestion, Some(session_id)) => {
                let sessions = load_by_ids::<session::Model>(&tx.db, vec![session_id]).await?;
                mode = sessions.get(&session_id).map_or(mode, |session| session.mode);
            }
            (MessageKind::AgentAnswer, _) => {}
            _ => return Ok(message.text.is_some().then_some((message, mode))),
        }
        message_id = message.cause_id.unwrap_or_default().into();
    }
    Ok(None)
}
