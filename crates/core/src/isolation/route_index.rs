//! An index of all routes of a topology, built in one pass.

use std::sync::Arc;

use rayon::prelude::*;

use super::agent_routes::AgentRoutes;
use super::checks;
use super::finding::Finding;
use super::history::History;
use super::route::{Route, RouteSource};
use super::rules::build_rule_route;
use super::sharing::{SharingIndex, find_related_agents};
use crate::routing::address::ChatAddress;
use crate::routing::rule_match::RuleQuery;
use crate::routing::topology::{Agent, Chat, Id, QuickMap, QuickSet, Topology, Wiring};

pub struct RouteIndex<'a> {
    pub(super) topology: &'a Topology,
    pub(super) history: &'a History,
    /// The routes of all chats, sorted by chat address.
    pub(super) chat_routes: Vec<Route<'a>>,
    /// One route for each rule, which represents the chats that the rule will match.
    pub(super) rule_routes: Vec<Route<'a>>,
}

impl<'a> RouteIndex<'a> {
    pub fn new(topology: &'a Topology, history: &'a History) -> Self {
        let wirings: Vec<_> = topology.wirings.iter().collect();
        let by_chat = || {
            let mut wired = QuickMap::with_capacity_and_hasher(wirings.len(), Default::default());
            wired.extend(wirings.chunk_by(|a, b| a.chat == b.chat).map(|own| (own[0].chat, own)));
            wired
        };
        let by_id = topology.agents.iter().map(|agent| (Id::of(&agent.id), agent));
        let (wired, (agents, chats)): (_, (QuickMap<_, _>, Vec<_>)) =
            rayon::join(by_chat, || (by_id.collect(), topology.chats.iter().collect()));

        // Rows are scattered on the heap. Several short passes over a small batch let the
        // processor overlap their cache misses.
        let batches: Vec<_> =
            split_by_account(&chats).flat_map(|chats| chats.chunks(256)).collect();
        let chat_routes = batches.into_par_iter().flat_map_iter(|batch| {
            let new_chat = ChatAddress::new(&batch[0].channel_type, &batch[0].account, "");
            let account_level = topology.classification_at(&new_chat);
            let [for_dms, for_groups] = [false, true].map(|is_group| {
                let rule = RuleQuery::for_chat(batch[0], is_group).find_best_rule(topology)?;
                Some((topology.agents.get(&rule.agent_group_id)?, RouteSource::Rule(rule)))
            });
            let ids: Vec<_> = batch.iter().map(|chat| Id::of(&chat.id)).collect();
            let own: Vec<_> = ids.iter().map(|id| wired.get(id).copied()).collect();
            let mut routes = Vec::new();
            for (&chat, own) in batch.iter().zip(own) {
                let level = chat.classification.unwrap_or(account_level);
                let route = |(agent, source)| Route::new(agent, Some(chat), source, level);
                let get_source = |&wiring: &&'a Arc<Wiring>| {
                    Some((*agents.get(&wiring.agent)?, RouteSource::Wiring(wiring)))
                };
                match own {
                    Some(own) => routes.extend(own.iter().filter_map(get_source).map(route)),
                    None if chat.is_group == Some(false) => routes.extend(for_dms.map(route)),
                    None => routes.extend(for_groups.map(route)),
                }
            }
            routes
        });
        let chat_routes = chat_routes.collect();

        let rule_routes = topology.rules.iter().filter_map(|rule| build_rule_route(topology, rule));
        Self { topology, rule_routes: rule_routes.collect(), history, chat_routes }
    }

    /// The result is unsorted: a caller sorts only its page, by [`Finding::rank`].
    pub fn collect_findings(&self) -> Vec<Finding<'a>> {
        checks::run(self, self.group_by_chat().collect(), |_| true)
    }

    fn routes(&self) -> impl Iterator<Item = &Route<'a>> {
        self.chat_routes.iter().chain(&self.rule_routes)
    }

    /// Returns the routes of each chat that has any.
    pub(super) fn group_by_chat(&self) -> impl Iterator<Item = &[Route<'a>]> {
        self.chat_routes.chunk_by(|a, b| a.chat.map(Arc::as_ptr) == b.chat.map(Arc::as_ptr))
    }

    /// Returns an index that answers queries about `routes`.
    pub fn build_sharing_index(&self, routes: &[Route<'a>]) -> SharingIndex<'a> {
        let ids: QuickSet<_> = find_related_agents(self.topology, routes).into_iter().collect();
        let agents = self.group_by_agent(|agent| ids.contains(agent.id.as_str()));
        SharingIndex::new(self.topology, self.history, agents)
    }

    /// Returns the routes of each agent that has an active route and for which `is_selected` is true.
    pub fn group_by_agent(
        &self,
        is_selected: impl Fn(&Arc<Agent>) -> bool,
    ) -> impl Iterator<Item = AgentRoutes<'a>> {
        let mut by_agent: QuickMap<_, Vec<&Route>> = QuickMap::default();
        for route in self.routes().filter(|route| route.is_active && is_selected(route.agent)) {
            by_agent.entry(Arc::as_ptr(route.agent)).or_default().push(route);
        }
        by_agent.into_values().map(|routes| AgentRoutes::new(routes.into_iter().copied().collect()))
    }
}

/// Splits `chats`, which are sorted by address, by binary search.
fn split_by_account<'s, 'a>(
    mut chats: &'s [&'a Arc<Chat>],
) -> impl Iterator<Item = &'s [&'a Arc<Chat>]> {
    std::iter::from_fn(move || {
        let first = chats.first()?;
        let end = chats.partition_point(|chat| {
            chat.channel_type == first.channel_type && chat.account == first.account
        });
        chats.split_off(..end)
    })
}
