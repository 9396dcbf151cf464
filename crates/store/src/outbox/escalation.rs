//! An agent escalates a chat to a person.

use entity::{OutboundStatus, SessionId, outbound};
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::compose::Author;
use crate::events::Event;
use crate::writer::Tx;

pub struct Escalation {
    chat: ChatAddress,
    agent_slug: String,
    session_id: SessionId,
    /// The lowest `after_seq` of the turn's replies.
    after_seq: i64,
}

impl Escalation {
    pub fn new(chat: ChatAddress, Author { agent, turn, .. }: &Author) -> Self {
        let agent_slug = agent.slug.clone();
        Self { chat, agent_slug, session_id: turn.session_id, after_seq: turn.first_seq }
    }

    /// Pauses the chat. Replies that the turn wrote earlier are still sent.
    pub async fn escalate_chat(self, tx: &mut Tx) -> Result<()> {
        let Self { chat, agent_slug, session_id, after_seq } = self;
        outbound::Entity::update_many()
            .col_expr(outbound::Column::BypassPause, true.into())
            .filter(outbound::Column::SessionId.eq(session_id))
            .filter(outbound::Column::AfterSeq.gte(after_seq))
            .filter(outbound::Column::PlatformId.eq(&chat.id))
            .filter(outbound::Column::Status.eq(OutboundStatus::Pending))
            .exec(&tx.db)
            .await?;
        let pause = |draft: &mut Draft| {
            let chat_id = draft.ensure_chat(&chat)?;
            draft.pause(&chat_id, None, Some(format!("{agent_slug} escalated")))?;
            Ok(chat_id)
        };
        let chat_id = tx.edit(pause).await?;
        tx.events.push(Event::Escalated { chat_id, session_id });
        Ok(())
    }
}
