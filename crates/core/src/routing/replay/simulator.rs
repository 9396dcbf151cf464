//! The router under one configuration, with its state in memory.

use std::collections::HashMap;
use std::sync::Arc;

use entity::{MessageOutcome, Timestamp, Verdict, session};

use super::report::RouteSummary;
use crate::routing::approvals::PendingApprovals;
use crate::routing::candidate::RoutingContext;
use crate::routing::counters::Counters;
use crate::routing::duplicates::MessageKey;
use crate::routing::evaluator::{Action, EditedMessage, Evaluation, evaluate};
use crate::routing::message::Inbound;
use crate::routing::registration::{ResolvedChat, resolve_chats};
use crate::routing::reset;
use crate::routing::session_key::SessionKey;
use crate::routing::topology::{Agent, Chat, QuickSet, Topology};
use crate::unit_of_work::IdAllocator;

/// What the earlier messages of a chat have left.
#[derive(Clone, Default, PartialEq)]
pub struct ChatState {
    pub counters: Counters,
    approvals: PendingApprovals,
    edited_messages: HashMap<MessageKey, (Vec<SessionKey>, bool)>,
}

impl ChatState {
    pub fn get_last_expiry(&self) -> Timestamp {
        self.counters.changes().map(|counter| counter.expires_at).max().unwrap_or_default()
    }
}

pub struct Simulator {
    /// With the chats that the replayed messages have registered.
    pub topology: Topology,
    /// The agents whose reset policy differs in the other configuration.
    agents_with_changed_reset: QuickSet<String>,
    /// The active sessions of those agents.
    sessions: HashMap<SessionKey, session::Model>,
}

pub fn resolve_chat(topology: &Topology, message: &Inbound) -> ResolvedChat {
    resolve_chats(topology, &[message]).pop().expect("one chat for each message")
}

impl Simulator {
    pub fn new(topology: &Topology, other: &Topology) -> Self {
        let get_policy =
            |it: &Agent| (it.reset_idle_minutes, it.reset_daily_hour, it.reset_time_zone.clone());
        let changed = topology.agents.iter().filter(|agent| {
            other.agents.get(&agent.id).is_some_and(|it| get_policy(it) != get_policy(agent))
        });
        let agents_with_changed_reset = changed.map(|agent| agent.id.to_string()).collect();
        Self { topology: topology.clone(), agents_with_changed_reset, sessions: HashMap::new() }
    }

    /// Returns the chat of `message`, and registers it as routing would.
    pub fn resolve_chat(&mut self, message: &Inbound) -> Arc<Chat> {
        let ResolvedChat { chat, is_changed, .. } = resolve_chat(&self.topology, message);
        if is_changed {
            self.topology.put((*chat).clone().into());
        }
        chat
    }

    /// `is_edited` states that the replay has an edit with the `external_id` of `message`.
    pub fn route(
        &self,
        chat: &Arc<Chat>,
        message: &Inbound,
        state: &mut ChatState,
        is_edited: bool,
    ) -> RouteSummary {
        let (context, now) =
            (RoutingContext::new(&self.topology, chat, message), message.row.received_at);
        let key = if is_edited { MessageKey::new(&chat.id, &message.row) } else { None };
        let original = key.as_ref().and_then(|key| state.edited_messages.get(key));
        let edited = original.filter(|_| message.row.context_only).cloned().map(
            |(session_keys, is_held)| EditedMessage { session_keys, is_held, latest_version: None },
        );
        let Evaluation { action, results } =
            evaluate(&context, &context.candidates(), edited.as_ref(), &mut state.counters, now);
        let mut ids = IdAllocator { last_id: 0 };
        let outcome = match action {
            Action::Deliver => MessageOutcome::Delivered,
            Action::Hold if state.approvals.hold(&chat.id, message, &mut ids, now).is_some() => {
                MessageOutcome::Held
            }
            _ => MessageOutcome::Dropped,
        };
        if let Some(key) = key.filter(|_| outcome != MessageOutcome::Dropped) {
            let (session_keys, is_held) = state.edited_messages.entry(key).or_default();
            session_keys.extend(results.iter().filter_map(|it| it.session_key.clone()));
            session_keys.dedup();
            *is_held |= outcome == MessageOutcome::Held;
        }
        RouteSummary { outcome, chat: chat.clone(), results, expired_agent_ids: Vec::new() }
    }

    /// Marks the sessions of one message that a changed reset policy ends before it.
    pub fn apply_reset_policies<'a>(
        &mut self,
        summaries: impl Iterator<Item = &'a mut RouteSummary>,
        now: Timestamp,
    ) {
        if self.agents_with_changed_reset.is_empty() {
            return;
        }
        let mut updates = Vec::new();
        for summary in summaries {
            for result in &summary.results {
                let is_tracked = self.agents_with_changed_reset.contains(result.agent.id.as_str());
                let Some(key) = result.session_key.as_ref().filter(|_| is_tracked) else {
                    continue;
                };
                let session = self.sessions.get(key);
                let is_due = session.is_some_and(|it| reset::is_due(&result.agent, it, now));
                summary.expired_agent_ids.extend(is_due.then(|| result.agent.id.clone()));
                let created_at = session.filter(|_| !is_due).map_or(now, |it| it.created_at);
                updates.push((key.clone(), created_at, result.decision.verdict));
            }
        }
        for (key, created_at, verdict) in updates {
            let session = session::Model { created_at, last_message_at: now, ..Default::default() };
            match verdict {
                Verdict::Reset => self.sessions.remove(&key),
                _ => self.sessions.insert(key, session),
            };
        }
    }
}
