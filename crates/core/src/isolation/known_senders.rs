//! Which routes have a sender who is trusted, or who is only approved.
//!
//! A role, `includeSenders` or a rule's `sender` makes a sender trusted. An approval does not.

use std::collections::BTreeSet;

use entity::Standing;

use super::route::Route;
use crate::routing::address::Address;
use crate::routing::topology::{QuickMap, QuickSet, Topology};

/// The id of the agent that a role applies to, or `None` for a global role.
type RoleScope<'a> = Option<&'a str>;

#[derive(PartialEq)]
pub struct KnownSenders<'a> {
    role_scopes: QuickSet<RoleScope<'a>>,
    /// For each chat id, the role scopes of each of its approved senders.
    approvals: QuickMap<&'a str, BTreeSet<Vec<RoleScope<'a>>>>,
}

impl<'a> KnownSenders<'a> {
    pub fn new(topology: &'a Topology) -> Self {
        let mut approvals: QuickMap<_, BTreeSet<_>> = QuickMap::default();
        for row in topology.chat_senders.iter().filter(|row| row.standing == Standing::Admitted) {
            let person = topology.person_of(&Address::new(&row.channel_type, &row.platform_id));
            let grants = person.into_iter().flat_map(|person| topology.grants_of(&person.id));
            let scopes: Vec<_> = grants.map(|grant| grant.agent_group_id.as_deref()).collect();
            approvals.entry(row.messaging_group_id.as_str()).or_default().insert(scopes);
        }
        let role_scopes = topology.grants.iter().map(|row| row.agent_group_id.as_deref()).collect();
        Self { role_scopes, approvals }
    }

    /// Whether someone has a role on this agent in particular.
    pub fn has_agent_role(&self, agent_id: &str) -> bool {
        self.role_scopes.contains(&Some(agent_id))
    }

    pub fn has_trusted_sender(&self, route: &Route) -> bool {
        route.names_its_senders()
            || self.role_scopes.contains(&None)
            || self.has_agent_role(&route.agent.id)
    }

    /// Whether `route` accepts a sender who is approved but not trusted.
    pub fn has_untrusted_approval(&self, route: &Route) -> bool {
        let is_untrusted = |scopes: &Vec<RoleScope>| {
            scopes.iter().all(|scope| scope.is_some_and(|agent_id| route.agent.id != agent_id))
        };
        !route.names_its_senders()
            && match route.chat {
                Some(chat) => {
                    self.approvals.get(chat.id.as_str()).into_iter().flatten().any(is_untrusted)
                }
                None => self.approvals.values().flatten().any(is_untrusted),
            }
    }
}
