//! A worker's update of its turn's draft.

use entity::{AgentGroupId, OutboundStatus, TurnId, TurnStatus, draft, outbound, turn};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::reply::apply_send_policy;
use patchbay_core::routing::turn::REPLY_ATTEMPTS;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::{build_detach_update, find_draft};
use crate::outbox::ReplyBuilder;
use crate::query::{insert_models, update_models};
use crate::repositories::sessions::check_owner;
use crate::writer::{Operation, Tx};

pub struct DraftUpdate {
    pub turn_id: TurnId,
    /// Set if the caller is restricted to this agent's turns.
    pub only_agent: Option<AgentGroupId>,
    /// Without its hidden and unfinished spans.
    pub text: String,
}

impl Operation for DraftUpdate {
    /// Whether the turn's chat takes drafts.
    type Output = bool;

    fn estimate_bytes(&self) -> usize {
        self.text.len()
    }

    async fn perform(tx: &mut Tx, updates: &[&Self]) -> Result<Vec<Result<bool>>> {
        let turn_ids = updates.iter().map(|update| update.turn_id).collect();
        let (mut builder, mut results) = (ReplyBuilder::load(tx, turn_ids).await?, Vec::new());
        for update in updates {
            results.push(match update.authorize(&mut builder) {
                Ok(turn) => {
                    let reply = builder.build_draft_reply(tx, &turn, &update.text).await?;
                    Ok(write_draft(tx, &turn, reply).await?)
                }
                Err(rejection) => Err(rejection),
            });
        }
        Ok(results)
    }
}

impl DraftUpdate {
    fn authorize(&self, builder: &mut ReplyBuilder) -> Result<turn::Model> {
        let turn = builder.work.turns.require_mut(self.turn_id)?;
        let session = builder.work.sessions.get(turn.session_id).ok_or(Error::LeaseLost)?;
        check_owner(session, self.only_agent.as_deref())?;
        (turn.status == TurnStatus::Leased).then(|| turn.clone()).ok_or(Error::LeaseLost)
    }
}

/// Whether the chat of `draft` has streaming on, and would take a reply with the draft's taint.
pub(super) fn is_draft_allowed(tx: &Tx, draft: &draft::Model) -> bool {
    let address = draft.address();
    let is_streaming = tx.topology.chat_at(&address).is_some_and(|chat| chat.streaming);
    let mut reply = outbound::Model {
        channel_type: address.platform,
        account: address.account,
        platform_id: address.id,
        taint: draft.taint,
        ..Default::default()
    };
    apply_send_policy(&tx.topology, &mut reply, tx.now);
    is_streaming && reply.status == OutboundStatus::Pending
}

/// `reply` is what `turn` would send if it completed now. Returns whether a draft is allowed.
async fn write_draft(tx: &Tx, turn: &turn::Model, reply: Option<outbound::Model>) -> Result<bool> {
    let new_draft = reply.map(|reply| draft::Model {
        id: reply.id.0.into(),
        session_id: turn.session_id,
        turn_id: Some(turn.id),
        channel_type: reply.channel_type,
        account: reply.account,
        platform_id: reply.platform_id,
        thread_id: reply.thread_id,
        subthread_id: reply.subthread_id,
        in_reply_to: reply.in_reply_to,
        ordering_key: reply.ordering_key,
        taint: reply.taint,
        is_changed: true,
        ready_at: tx.now,
        created_at: tx.now,
        text: Some(reply.text).filter(|text| !text.is_empty()),
        ..Default::default()
    });
    let new_draft = new_draft.filter(|draft| is_draft_allowed(tx, draft));
    let (is_allowed, is_of_turn) = (new_draft.is_some(), draft::Column::TurnId.eq(turn.id));
    let Some(new_draft) = new_draft.filter(|draft| draft.text.is_some()) else {
        build_detach_update(is_of_turn, None).exec(&tx.db).await?;
        return Ok(is_allowed);
    };
    match find_draft(tx, is_of_turn).await? {
        // The platform rejects this draft, so it is not offered again.
        Some(stored) if stored.failures >= REPLY_ATTEMPTS => {}
        Some(stored) => {
            let draft::Model { text, taint, .. } = new_draft;
            let is_changed = stored.is_changed || stored.text != text;
            let updated = draft::Model { text, taint, is_changed, ..stored.clone() };
            update_models(&tx.db, &[[stored, updated]]).await?;
        }
        None => {
            insert_models(&tx.db, &[new_draft]).await?;
            let mark = turn::Entity::update_many().col_expr(turn::Column::HasDraft, true.into());
            mark.filter(turn::Column::Id.eq(turn.id)).exec(&tx.db).await?;
        }
    }
    Ok(true)
}
