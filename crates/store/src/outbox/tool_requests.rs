//! A turn's requests to use a tool: showing them in its chat, and answering them.
//!
//! A request is pending only while its turn runs, so no code that ends a turn handles requests.

use entity::{
    AgentGroupId, ApprovalId, Millis, NoticeKind, OutboundStatus, TurnId, TurnStatus, outbound,
    tool_approval, turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::check_limit;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::reply::finish_reply;
use patchbay_core::routing::tool_request::{is_pending, render_request};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, PaginatorTrait, QueryFilter};

use super::{ReplyBuilder, save_replies};
use crate::query::{insert_models, require_row, track_by_ids, update_models};
use crate::repositories::sessions::check_owner;
use crate::writer::Tx;

const MAX_REQUESTS_PER_TURN: usize = 100;

pub struct ToolRequest {
    pub turn_id: TurnId,
    pub key: String,
    pub title: String,
    pub detail: Option<String>,
    pub timeout: Millis,
}

/// `only_agent` is set if the caller is restricted to that agent's turns.
pub async fn create_request(
    tx: &mut Tx,
    ToolRequest { turn_id, key, title, detail, timeout }: ToolRequest,
    only_agent: Option<AgentGroupId>,
) -> Result<tool_approval::Model> {
    let mut builder = ReplyBuilder::load(tx, vec![turn_id]).await?;
    let turn = builder.work.turns.require_mut(turn_id)?.clone();
    let session = builder.work.sessions.require_mut(turn.session_id)?.clone();
    check_owner(&session, only_agent.as_deref())?;
    (turn.status == TurnStatus::Leased).ok_or(Error::LeaseLost)?;
    let of_turn = tool_approval::Entity::find().filter(tool_approval::Column::TurnId.eq(turn_id));
    let with_key = of_turn.clone().filter(tool_approval::Column::RequestKey.eq(&key));
    if let Some(stored) = with_key.one(&tx.db).await? {
        // Otherwise a reused key would return the approval of another call.
        return ((&stored.title, &stored.detail) == (&title, &detail))
            .then_some(stored)
            .ok_or_else(|| Error::conflict("the turn has used this `key` for another tool call"));
    }
    let request_count = of_turn.count(&tx.db).await? as usize + 1;
    check_limit("turnId", request_count, MAX_REQUESTS_PER_TURN, "tool requests")?;

    let notice = builder.build_draft_reply(tx, &turn, "").await?;
    let notice = notice.filter(|reply| reply.status == OutboundStatus::Pending);
    let chat = notice.as_ref().and_then(|reply| tx.topology.chat_at(&reply.address()));
    let request = tool_approval::Model {
        id: notice.as_ref().map_or_else(|| tx.ids.allocate(), |reply| reply.id.0.into()),
        turn_id,
        session_id: session.id,
        request_key: key,
        messaging_group_id: chat.map(|chat| chat.id.clone()),
        thread_id: notice.as_ref().and_then(|reply| reply.thread_id.clone()),
        title,
        detail,
        created_at: tx.now,
        expires_at: tx.now + timeout,
        ..Default::default()
    };
    insert_models(&tx.db, std::slice::from_ref(&request)).await?;
    let agent = tx.topology.require_agent(&session.agent_group_id)?;
    let text = render_request(&tx.topology, agent, &request);
    if let Some(notice) = notice.filter(|_| !text.is_empty()) {
        let notice_kind = Some(NoticeKind::ToolRequest);
        builder.work.replies.put(outbound::Model { notice_kind, text, ..notice });
    }
    builder.save(tx).await?;
    Ok(request)
}

/// Whether a worker can still act on an answer to `request`.
pub(crate) fn can_be_answered(tx: &Tx, request: &tool_approval::Model, turn: &turn::Model) -> bool {
    is_pending(request, turn, tx.now) && tx.now < turn.lease_until
}

pub async fn resolve_request(
    tx: &mut Tx,
    id: ApprovalId,
    is_approved: bool,
) -> Result<tool_approval::Model> {
    let request = require_row::<tool_approval::Model>(&tx.db, id).await?;
    let turn = require_row::<turn::Model>(&tx.db, request.turn_id).await?;
    if !can_be_answered(tx, &request, &turn) {
        let cause =
            format!("tool request {id} has been answered, has expired, or its turn has ended");
        return Err(Error::conflict(cause));
    }
    let actor = tx.actor.to_string();
    record_answer(tx, request, is_approved, actor).await
}

/// Also discards the request's notice, if no channel has claimed it.
pub(crate) async fn record_answer(
    tx: &mut Tx,
    request: tool_approval::Model,
    is_approved: bool,
    actor: String,
) -> Result<tool_approval::Model> {
    let answered = tool_approval::Model {
        is_approved: Some(is_approved),
        decided_by: Some(actor),
        decided_at: Some(tx.now),
        ..request.clone()
    };
    update_models(&tx.db, &[[request, answered.clone()]]).await?;
    let (mut work, notice_id) = (UnitOfWork::new(tx.now), answered.id.0.into());
    track_by_ids(&tx.db, &mut work.replies, vec![notice_id]).await?;
    if let Some(notice) = work.replies.get_mut(notice_id)
        && (notice.status, notice.attempts) == (OutboundStatus::Pending, 0)
    {
        finish_reply(notice, OutboundStatus::Discarded, tx.now);
    }
    save_replies(tx, work, &Default::default()).await?;
    Ok(answered)
}
