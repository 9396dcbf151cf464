//! The active routes of one agent.

use std::sync::Arc;

use super::history::History;
use super::route::{Conversation, Route};
use super::route_index::RouteIndex;
use super::rules::{build_rule_route, is_conditional};
use crate::routing::topology::{Agent, Topology};

#[derive(Default)]
pub struct AgentRoutes<'a> {
    /// Sorted by conversation.
    routes: Vec<Route<'a>>,
}

impl<'a> AgentRoutes<'a> {
    pub(super) fn new(mut routes: Vec<Route<'a>>) -> Self {
        routes.sort_by_key(|route| route.conversation);
        Self { routes }
    }

    /// Reads every chat only if `agent` has a rule that is not conditional.
    pub fn collect(topology: &'a Topology, agent: &Arc<Agent>) -> Self {
        let rules: Vec<_> = topology.agent_rules(&agent.id).rows().collect();
        if rules.iter().any(|rule| !is_conditional(rule)) {
            let index = RouteIndex::new(topology, History::empty());
            return index.group_by_agent(|other| other.id == agent.id).next().unwrap_or_default();
        }
        let rule_routes = rules.iter().filter_map(|rule| build_rule_route(topology, rule));
        let wired = Route::list_active(topology, topology.agent_wirings(&agent.id).rows());
        Self::new(wired.chain(rule_routes.filter(|route| route.is_active)).collect())
    }

    pub fn routes(&self) -> &[Route<'a>] {
        &self.routes
    }

    /// Returns the routes of each conversation that more than one chat may enter.
    pub(super) fn conversations(&self) -> impl Iterator<Item = &[Route<'a>]> {
        let all = self.routes.chunk_by(|a, b| a.conversation == b.conversation);
        all.filter(|routes| routes[0].conversation != Conversation::PerChat)
    }
}
