//! What became of a message after it woke an agent.

use async_graphql::{Enum, SimpleObject};

use super::outbox::OutboundMessage;
use super::sessions::Session;
use super::turns::Turn;
use patchbay_core::routing::answer;
use patchbay_service::answers;

/// How far an agent's answer has got.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "answer::Progress")]
pub enum AnswerProgress {
    /// Every reply went out.
    Sent,
    /// The agent wrote no reply, an admin discarded the turn or a reply, or an erasure ended the turn.
    Unanswered,
    /// It waits for a worker or a channel.
    Waiting,
    /// A dead turn, or a failed or blocked reply, waits for an admin.
    Stuck,
}

/// What became of a message in one session that it woke.
#[derive(SimpleObject)]
pub struct Answer {
    /// The session.
    session: Session,
    /// How far it has got.
    progress: AnswerProgress,
    /// Why, for a person.
    explanation: &'static str,
    /// The last turn that held the message; null until a worker claims one.
    turn: Option<Turn>,
    /// The first 100 replies of that turn.
    replies: Vec<OutboundMessage>,
}

impl From<answers::Answer> for Answer {
    fn from(answers::Answer { session, turn, is_passed, replies }: answers::Answer) -> Self {
        let (progress, explanation) = answer::progress(turn.as_ref(), is_passed, &replies);
        Self {
            session: session.into(),
            progress: progress.into(),
            explanation,
            turn: turn.map(Turn::from),
            replies: replies.into_iter().map(OutboundMessage).collect(),
        }
    }
}
