//! The chats that a change leaves to the routing rules.

use std::sync::Arc;

use entity::SenderPolicy;

use super::difference::{are_same, find_changed_chats};
use super::route::Route;
use super::route_index::RouteIndex;
use super::rules::{can_select_rule, find_fallback_rule};
use crate::routing::address::Addressed;
use crate::routing::topology::{Agent, Chat, QuickSet, Rule, Topology, defaults};

/// A chat that loses its last wiring, its rule or its own row.
pub struct ReroutedChat<'a> {
    pub chat: &'a Arc<Chat>,
    /// The rule for messages that no conditional rule matches.
    pub rule: Option<&'a Arc<Rule>>,
    pub agent: Option<&'a Arc<Agent>>,
    /// The rule that opens the chat to unknown senders, if it rejected them before the change.
    pub public_rule: Option<&'a Arc<Rule>>,
}

/// A deleted chat counts as a new chat at the same address, without its block and sender policy.
pub fn find_rerouted_chats<'a>(
    before: &RouteIndex<'a>,
    after: &RouteIndex<'a>,
) -> Vec<ReroutedChat<'a>> {
    let (old_topology, topology) = (before.topology, after.topology);
    let [changed, _] = find_changed_chats(before, after, are_same);
    let mut chats: Vec<_> =
        changed.into_iter().filter_map(|routes| Some((routes[0].chat?, routes))).collect();
    let (old_public_rules, public_rules) =
        (PublicRules::new(old_topology), PublicRules::new(topology));
    if !public_rules.rules.is_empty() {
        // A chat that only a conditional rule matches has no route in the index.
        let seen: QuickSet<_> = chats.iter().map(|(chat, _)| &chat.id).collect();
        let deleted =
            old_topology.chats.iter().filter(|chat| topology.chats.get(&chat.id).is_none());
        let unrouted: Vec<_> = deleted.filter(|chat| !seen.contains(&chat.id)).collect();
        chats.extend(unrouted.into_iter().map(|chat| (chat, &[][..])));
    }
    chats.retain(|(chat, _)| !topology.is_wired(&chat.id));

    let rerouted =
        chats.into_iter().filter_map(|(chat, old_routes)| {
            let stored = topology.chats.get(&chat.id);
            let recreate =
                || Chat { is_group: chat.is_group, ..defaults::chat(&chat.address()) }.into();
            let new_chat: Arc<Chat> = stored.cloned().unwrap_or_else(recreate);
            let was_open = match old_topology.is_wired(&chat.id) {
                true => old_routes.iter().any(is_open),
                false => old_public_rules.find_rule(chat).is_some(),
            };
            let public_rule = public_rules.find_rule(&new_chat).filter(|_| !was_open);
            let rule = find_fallback_rule(topology, &new_chat);
            let agent = rule.and_then(|rule| topology.agents.get(&rule.agent_group_id));
            let old_source_id = old_routes.first().map(|route| route.source.id());
            let has_new_source = rule.map(|rule| rule.id.as_str()) != old_source_id;
            (has_new_source || (stored.is_none() && public_rule.is_some()))
                .then_some(ReroutedChat { chat, rule, agent, public_rule })
        });
    rerouted.collect()
}

fn is_open(route: &Route) -> bool {
    route.is_active && route.accepts_unknown_senders
}

/// The rules that can accept every sender of a chat.
struct PublicRules<'a> {
    topology: &'a Topology,
    rules: Vec<&'a Arc<Rule>>,
}

impl<'a> PublicRules<'a> {
    fn new(topology: &'a Topology) -> Self {
        let rules = topology.rules.iter().filter(|rule| {
            rule.sender_policy == SenderPolicy::Public
                && rule.sender.is_none()
                && rule.sender_role.is_none()
        });
        Self { topology, rules: rules.collect() }
    }

    /// A chat's space is not stored, so a rule for any space on its platform counts.
    fn find_rule(&self, chat: &Arc<Chat>) -> Option<&'a Arc<Rule>> {
        self.rules.iter().copied().find(|rule| {
            can_select_rule(self.topology, rule, chat)
                && Route::from_rule(self.topology, rule, Some(chat))
                    .is_some_and(|one| is_open(&one))
        })
    }
}
