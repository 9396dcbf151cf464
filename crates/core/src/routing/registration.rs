//! Finds the chat of each message, and what the message adds to the chat's row.

use std::collections::HashMap;
use std::sync::Arc;

use super::address::ChatAddress;
use super::candidate::RoutingContext;
use super::message::Inbound;
use super::topology::{Chat, Topology, defaults};
use crate::draft::new_id;

pub struct ResolvedChat {
    /// With what this message and the earlier ones of its batch have added.
    pub(super) chat: Arc<Chat>,
    /// False for a chat that gets no row, because nothing in it concerns an agent.
    pub(super) has_row: bool,
    /// Whether `chat` differs from the stored row.
    pub(super) is_changed: bool,
}

/// Returns one result for each message, in order.
pub fn resolve_chats(topology: &Topology, messages: &[&Inbound]) -> Vec<ResolvedChat> {
    let mut unknown: HashMap<&ChatAddress, Arc<Chat>> = HashMap::new();
    let mut changed: HashMap<_, Arc<Chat>> = HashMap::new();
    let mut resolved = Vec::with_capacity(messages.len());
    for message in messages {
        let stored = topology.chat_at(&message.chat);
        let build = || Arc::new(Chat { id: new_id().into(), ..defaults::chat(&message.chat) });
        let base = stored.unwrap_or_else(|| unknown.entry(&message.chat).or_insert_with(build));
        let mut is_changed = changed.contains_key(&base.id);
        let mut chat = changed.get(&base.id).unwrap_or(base).clone();

        let had_row = stored.is_some() || is_changed;
        let has_row = had_row || needs_row(&RoutingContext::new(topology, &chat, message));
        let adds_details = (chat.is_group.is_none() && message.row.is_group.is_some())
            || (chat.name.is_none() && message.chat_name.is_some());
        if has_row && (adds_details || !had_row) {
            let row = Arc::make_mut(&mut chat);
            row.is_group = row.is_group.or(message.row.is_group);
            row.name = row.name.take().or_else(|| message.chat_name.clone());
            changed.insert(chat.id.clone(), chat.clone());
            is_changed = true;
        }
        resolved.push(ResolvedChat { chat, has_row, is_changed });
    }
    resolved
}

fn needs_row(context: &RoutingContext) -> bool {
    let is_addressed_to_bot = context.message.row.is_mention || !context.is_group;
    !context.is_blocked() && (is_addressed_to_bot || !context.candidates().is_empty())
}
