//! The candidates for a message: the chat's wirings, or else the best routing rule.

use std::cmp::Reverse;
use std::sync::Arc;

use entity::{MessageKind, SenderPolicy, SessionMode, Standing, Timestamp};

use super::address::{Address, Addressed};
use super::budget::Consumer;
use super::message::{Inbound, build_message};
use super::rule_match::{RuleQuery, get_sender_policy};
use super::session_key::{Origin, SessionKey, thread_of};
use super::topology::{Agent, Chat, Rule, Topology};
use super::trigger::Compiled;

/// A message in its chat.
pub struct RoutingContext<'a> {
    pub topology: &'a Topology,
    pub chat: &'a Chat,
    pub message: &'a Inbound,
    pub is_group: bool,
    /// The sender and everyone linked to them.
    pub identities: Vec<Address>,
}

/// A wiring, or a rule that applies because the chat has none.
pub struct Candidate<'a> {
    pub id: &'a str,
    pub agent: &'a Arc<Agent>,
    pub rule: Option<&'a Rule>,
    pub mode: SessionMode,
    pub session_name: Option<&'a str>,
    pub trigger: &'a Compiled,
    pub priority: i32,
    pub fallthrough: bool,
    pub enabled: bool,
    pub sender_policy: SenderPolicy,
    pub updated_at: Timestamp,
}

impl<'a> RoutingContext<'a> {
    pub fn new(topology: &'a Topology, chat: &'a Chat, message: &'a Inbound) -> Self {
        let identities = message.sender.as_ref().map(|sender| topology.linked(sender));
        let is_group = chat.is_group.or(message.row.is_group).unwrap_or(true);
        Self { topology, chat, message, is_group, identities: identities.unwrap_or_default() }
    }

    pub fn is_blocked(&self) -> bool {
        let person =
            self.message.sender.as_ref().and_then(|sender| self.topology.person_of(sender));
        self.chat.blocked
            || person.is_some_and(|person| person.blocked)
            || self.topology.standing(&self.chat.id, &self.identities) == Some(Standing::Blocked)
    }

    /// In the order of evaluation.
    pub fn candidates(&self) -> Vec<Candidate<'a>> {
        let mut wirings = self.topology.wirings_of_chat(&self.chat.id).peekable();
        if wirings.peek().is_none() {
            return self
                .best_rule()
                .and_then(|rule| self.candidate_from_rule(rule))
                .into_iter()
                .collect();
        }
        let wired = wirings.filter_map(|wiring| {
            Some(Candidate {
                id: &wiring.id,
                agent: self.topology.agents.at(wiring.agent)?,
                rule: None,
                mode: wiring.session_mode,
                session_name: wiring.session_name.as_deref(),
                trigger: &wiring.trigger,
                priority: wiring.priority,
                fallthrough: wiring.fallthrough,
                enabled: wiring.enabled,
                sender_policy: get_sender_policy(None, self.chat.sender_policy),
                updated_at: wiring.updated_at,
            })
        });
        let mut candidates: Vec<_> = wired.collect();
        candidates.sort_by_key(|candidate| (Reverse(candidate.priority), &candidate.agent.slug));
        candidates
    }

    pub fn session_key(&self, candidate: &Candidate) -> SessionKey {
        let origin = Origin {
            chat_id: &self.chat.id,
            is_group: self.is_group,
            thread: thread_of(&self.message.row, candidate.mode),
            identities: &self.identities,
        };
        SessionKey::new(&candidate.agent.id, candidate.mode, candidate.session_name, &origin)
    }

    pub(super) fn build_consumer<'b>(&'b self, candidate: &'b Candidate) -> Consumer<'b> {
        Consumer {
            topology: self.topology,
            agent_id: &candidate.agent.id,
            chat_id: Some(&self.chat.id),
            senders: &self.identities,
        }
    }

    fn candidate_from_rule(&self, rule: &'a Rule) -> Option<Candidate<'a>> {
        Some(Candidate {
            id: &rule.id,
            agent: self.topology.agents.get(&rule.agent_group_id)?,
            rule: Some(rule),
            mode: rule.session_mode,
            session_name: rule.session_name.as_deref(),
            trigger: &rule.trigger,
            priority: rule.priority,
            fallthrough: false,
            enabled: rule.enabled,
            sender_policy: get_sender_policy(Some(rule), self.chat.sender_policy),
            updated_at: rule.updated_at,
        })
    }

    fn best_rule(&self) -> Option<&'a Arc<Rule>> {
        let query = RuleQuery {
            space: self.message.row.space.as_deref(),
            sender_roles: &self.message.sender_roles,
            identities: &self.identities,
            ..RuleQuery::for_chat(self.chat, self.is_group)
        };
        query.find_best_rule(self.topology)
    }
}

/// Whether a message from anyone at all would find a candidate in this chat.
pub fn has_route(topology: &Topology, chat: &Chat) -> bool {
    topology.is_wired(&chat.id) || find_fallback_rule(topology, chat).is_some()
}

/// Returns the rule that routes a message from anyone at all, if `chat` has no wiring.
pub fn find_fallback_rule(topology: &Topology, chat: &Chat) -> Option<Arc<Rule>> {
    if topology.is_wired(&chat.id) {
        return None;
    }
    let anyone = Inbound::from(build_message(MessageKind::Chat, &chat.address()));
    RoutingContext::new(topology, chat, &anyone).best_rule().cloned()
}
