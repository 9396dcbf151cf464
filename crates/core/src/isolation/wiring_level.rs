//! The level of one wiring, for lists. It equals [`SharingIndex::get_level`](super::SharingIndex),
//! but stops at the first other chat, and needs a history only where that can lower the level.

use std::sync::Arc;

use super::history::History;
use super::route::{Conversation, Route};
use super::rules::build_rule_route;
use super::sharing::Level;
use crate::routing::topology::{Range, Topology, Wiring};

pub struct WiringLevel<'a> {
    topology: &'a Topology,
    configured_level: Level,
    /// The routes of the wiring's chat whose stored sessions can lower `configured_level`.
    undecided_routes: Vec<Route<'a>>,
}

impl<'a> WiringLevel<'a> {
    /// Returns `None` if no message can enter a session through `wiring`.
    pub fn new(topology: &'a Topology, wiring: &'a Arc<Wiring>) -> Option<Self> {
        let route = Route::from_wiring(topology, wiring).filter(|route| route.is_active)?;
        let mut routes: Vec<_> = route.list_chat_routes(topology).collect();
        let configured_level =
            routes.iter().map(|one| get_configured_level(topology, one)).min()?;
        routes.retain(|route| match route.conversation {
            Conversation::AgentShared(_) => configured_level > Level::OneConversation,
            _ => configured_level > Level::OneAgent,
        });
        Some(Self { topology, configured_level, undecided_routes: routes })
    }

    /// Returns the ids of the agents whose history [`Self::resolve`] reads.
    pub fn list_required_agents(&self) -> Vec<String> {
        self.undecided_routes.iter().map(|route| route.agent.id.to_string()).collect()
    }

    /// `get_history` takes an agent's id.
    pub fn resolve<'h>(&self, get_history: impl Fn(&str) -> &'h History) -> Level {
        let mut level = self.configured_level;
        for route in &self.undecided_routes {
            let is_agent_shared = matches!(route.conversation, Conversation::AgentShared(_));
            for record in get_history(&route.agent.id).get_records(&route.agent.id) {
                if record.resolve_chat_id(self.topology) == route.chat_key() {
                    continue;
                }
                if is_agent_shared && record.conversation() == route.conversation {
                    return Level::OneConversation;
                }
                level = level.min(Level::OneAgent);
            }
        }
        level
    }
}

fn get_configured_level<'a>(topology: &'a Topology, route: &Route<'a>) -> Level {
    let agent_id = &route.agent.id;
    let has_other = |wirings: Range<'a, Wiring>| {
        Route::list_active(topology, wirings.rows()).any(|one| one.source.id() != route.source.id())
    };
    let list_rule_routes = || {
        let rules = topology.agent_rules(agent_id).rows();
        rules.filter_map(|rule| build_rule_route(topology, rule)).filter(|one| one.is_active)
    };
    match route.conversation {
        Conversation::AgentShared(name)
            if has_other(topology.joint_wirings(agent_id, name))
                || list_rule_routes().any(|one| one.conversation == route.conversation) =>
        {
            Level::OneConversation
        }
        _ if has_other(topology.agent_wirings(agent_id)) || list_rule_routes().next().is_some() => {
            Level::OneAgent
        }
        _ => Level::Separate,
    }
}
