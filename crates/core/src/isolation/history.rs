//! Which chats an agent's stored sessions have received messages from.
//!
//! Deleting a wiring removes nothing from a session or from an agent's memory, so the
//! configuration alone does not determine what is shared.

use std::sync::LazyLock;

use entity::SessionMode;

use super::route::Conversation;
use crate::routing::address::{Addressed, ChatAddress};
use crate::routing::topology::{QuickMap, Topology};

/// The sessions to load a [`History`] for.
pub enum HistoryScope {
    /// All sessions of the agents with these ids.
    Agents(Vec<String>),
    /// The active agent-shared sessions of all agents.
    ActiveAgentShared,
}

/// States that one or more sessions of an agent have received messages from a chat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SessionRecord {
    pub agent_id: String,
    pub chat_address: ChatAddress,
    /// The chat may have been deleted.
    pub chat_id: String,
    pub mode: SessionMode,
    /// Whether the session's key has no chat, so that other chats may enter it too.
    pub is_cross_chat: bool,
    /// The session name or the person in the key of a cross-chat session.
    pub label: Option<String>,
    pub is_active: bool,
    pub has_untrusted_sender: bool,
}

impl SessionRecord {
    /// Returns the conversation in which a new message would find this chat's earlier messages.
    pub(super) fn conversation(&self) -> Conversation<'_> {
        match self.mode {
            _ if !(self.is_active && self.is_cross_chat) => Conversation::PerChat,
            SessionMode::AgentShared => Conversation::AgentShared(self.label.as_deref()),
            _ => Conversation::PerPerson,
        }
    }

    /// Returns the chat's id in `topology`. A chat that was deleted and created again has a new one.
    pub(super) fn resolve_chat_id<'a>(&'a self, topology: &'a Topology) -> &'a str {
        let chat = topology.chats.get(&self.chat_id);
        chat.or_else(|| topology.chat_at(&self.chat_address))
            .map_or(self.chat_id.as_str(), |chat| chat.id.as_str())
    }

    pub(super) fn format_chat(&self, topology: &Topology) -> String {
        let address = topology.chats.get(&self.chat_id).map(|chat| chat.address());
        address.as_ref().unwrap_or(&self.chat_address).to_string()
    }
}

#[derive(Default)]
pub struct History {
    records_by_agent: QuickMap<String, Vec<SessionRecord>>,
}

impl History {
    pub fn new(mut records: Vec<SessionRecord>) -> Self {
        // The report's order must not depend on a query plan.
        records.sort();
        let mut records_by_agent: QuickMap<_, Vec<_>> = QuickMap::default();
        for record in records {
            records_by_agent.entry(record.agent_id.clone()).or_default().push(record);
        }
        Self { records_by_agent }
    }

    pub fn empty() -> &'static Self {
        static EMPTY: LazyLock<History> = LazyLock::new(History::default);
        &EMPTY
    }

    pub(super) fn get_records(&self, agent_id: &str) -> &[SessionRecord] {
        self.records_by_agent.get(agent_id).map_or(&[], Vec::as_slice)
    }
}
