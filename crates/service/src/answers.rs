//! What followed a message: the turns that held it, and their replies.

use entity::{delivery, message, outbound, session, turn};
use futures_util::future::try_join_all;

use super::{Redacted, Service};
use patchbay_core::error::Result;

pub struct Answer {
    pub session: session::Model,
    pub turn: Option<turn::Model>,
    /// Whether the session has moved on from the message.
    pub is_passed: bool,
    pub replies: Vec<outbound::Model>,
}

impl Service {
    /// One for each session that the message woke, and that the caller may see.
    pub async fn load_answers(&self, message: &message::Model) -> Result<Vec<Answer>> {
        let wakes = self.store.reads.load_waking_deliveries(message.id).await?;
        let answers = try_join_all(wakes.iter().map(|wake| self.load_answer(wake))).await?;
        Ok(answers.into_iter().flatten().collect())
    }

    async fn load_answer(&self, wake: &delivery::Model) -> Result<Option<Answer>> {
        let Some(session) = self.get_session(wake.session_id).await? else { return Ok(None) };
        let turn = self.store.reads.load_last_turn(wake).await?;
        let is_passed = wake.seq <= session.done_seq;
        let replies = match &turn {
            Some(turn) => self.store.reads.load_replies(turn).await?,
            // Retention has deleted the turn, or the message was erased before it had one.
            None if is_passed => return Ok(None),
            None => Vec::new(),
        };
        Ok(Some(Answer {
            session,
            is_passed,
            turn: turn.map(|turn| turn.redacted(self)),
            replies: replies.into_iter().map(|reply| reply.redacted(self)).collect(),
        }))
    }
}
