//! Which session a message belongs in. Isolation rests on this file.

use entity::{AgentGroupId, MessagingGroupId, SessionId, SessionMode, message, session};

use super::address::{Address, jid};
use super::digest;

/// With the agent, `key` names at most one active session. The rest describes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct SessionKey {
    pub agent_id: AgentGroupId,
    pub key: String,
    pub mode: SessionMode,
    pub chat_id: Option<MessagingGroupId>,
    pub label: Option<String>,
}

/// Where a message was said, and by whom.
pub struct Origin<'a> {
    pub chat_id: &'a str,
    pub is_group: bool,
    pub thread: Option<&'a str>,
    /// The sender and everyone linked to them, sorted; empty without a sender.
    pub identities: &'a [Address],
}

impl SessionKey {
    pub fn new(agent_id: &str, mode: SessionMode, name: Option<&str>, origin: &Origin) -> Self {
        let chat = Some(origin.chat_id);
        match mode {
            SessionMode::AgentShared => Self::of(agent_id, mode, None, name),
            SessionMode::PerThread => Self::of(agent_id, mode, chat, origin.thread),
            SessionMode::PerPerson if !origin.identities.is_empty() => {
                let person = person_label(origin.identities);
                Self::of(agent_id, mode, chat.filter(|_| origin.is_group), Some(&person))
            }
            SessionMode::Shared | SessionMode::PerPerson => {
                Self::of(agent_id, SessionMode::Shared, chat, None)
            }
        }
    }

    /// Neither a mode nor a chat's id has a colon, so different parts never give the same key.
    pub fn of(
        agent_id: &str,
        mode: SessionMode,
        chat_id: Option<&str>,
        label: Option<&str>,
    ) -> Self {
        Self {
            agent_id: agent_id.into(),
            key: [mode.as_str(), chat_id.unwrap_or(""), label.unwrap_or("")].join(":"),
            mode,
            chat_id: chat_id.map(Into::into),
            label: label.map(str::to_owned),
        }
    }

    pub fn of_session(session: &session::Model) -> Self {
        let (chat_id, label) = (session.messaging_group_id.as_deref(), session.label.as_deref());
        Self::of(&session.agent_group_id, session.mode, chat_id, label)
    }

    /// Where an agent receives the questions of one session of another, apart from all others.
    pub fn for_questions(agent_id: &str, asking_session: SessionId) -> Self {
        Self::of(agent_id, SessionMode::PerThread, None, Some(&format!("session {asking_session}")))
    }
}

/// Names a person by their whole set of identities, so that one who is unlinked, even by direct
/// SQL, never again reaches a session that holds another's words.
pub fn person_label(identities: &[Address]) -> String {
    let printed: Vec<_> = identities.iter().map(|one| jid(&one.platform, &one.id)).collect();
    match printed.as_slice() {
        [only] => only.clone(),
        // No address starts with `+`, so no sender can forge this.
        all => format!("+{}", digest::text(&all.iter().map(String::as_str).collect::<Vec<_>>())),
    }
}

/// The thread that a message is in, for a session of this mode.
pub fn thread_of(message: &message::Model, mode: SessionMode) -> Option<&str> {
    let root = message.thread_root.as_deref().filter(|_| mode == SessionMode::PerThread);
    message.thread_id.as_deref().or(root)
}
