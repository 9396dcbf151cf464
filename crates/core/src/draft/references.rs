//! The foreign and unique keys that the order of a revert must respect.

use entity::BudgetScope;

use super::Checked;
use crate::error::Error;
use crate::routing::topology::{Row, Topology};

/// Returns the kind of a row that has a foreign key to `row`.
pub fn find_referrer(topology: &Topology, row: &Row) -> Option<&'static str> {
    let id = row.id();
    let referrers = match row {
        Row::Agent(_) => vec![
            ("a wiring", topology.agent_wirings(id).rows().next().is_some()),
            ("a routing rule", topology.agent_rules(id).rows().next().is_some()),
            ("a link", topology.links_from(id).chain(topology.links_to(id)).next().is_some()),
            ("a role", topology.grants_on(id).next().is_some()),
            ("a budget", topology.list_budgets_of(BudgetScope::Agent, id).next().is_some()),
            ("a token", topology.tokens.iter().any(|it| it.agent_group_id.as_deref() == Some(id))),
        ],
        Row::Chat(_) => vec![
            ("a wiring", topology.is_wired(id)),
            ("a budget", topology.list_budgets_of(BudgetScope::Chat, id).next().is_some()),
            ("an alias", topology.aliases_of(id).next().is_some()),
            ("an admitted or blocked sender", topology.senders_of(id).rows().next().is_some()),
        ],
        Row::Person(_) => vec![
            ("an identity", topology.identities_of(id).next().is_some()),
            ("a role", topology.grants_of(id).next().is_some()),
        ],
        _ => Vec::new(),
    };
    referrers.into_iter().find(|(_, exists)| *exists).map(|(kind, _)| kind)
}

pub fn find_restore_conflict(topology: &Topology, row: &Row) -> Option<String> {
    let has_agent = |id: &str| topology.agents.get(id).is_some();
    let has_chat = |id: &str| topology.chats.get(id).is_some();
    let has_person = |id: &str| topology.people.get(id).is_some();
    let has_parents = match row {
        Row::Link(it) => has_agent(&it.from_agent_group_id) && has_agent(&it.to_agent_group_id),
        Row::Alias(it) => has_chat(&it.messaging_group_id),
        Row::ChatSender(it) => has_chat(&it.messaging_group_id),
        Row::Wiring(it) => has_agent(&it.agent_group_id) && has_chat(&it.messaging_group_id),
        Row::Rule(it) => has_agent(&it.agent_group_id),
        Row::Identity(it) => has_person(&it.person_id),
        Row::Grant(it) => {
            has_person(&it.person_id) && it.agent_group_id.as_deref().is_none_or(has_agent)
        }
        Row::Token(it) => it.agent_group_id.as_deref().is_none_or(has_agent),
        Row::Budget(it) => {
            it.agent_group_id.as_deref().is_none_or(has_agent)
                && it.messaging_group_id.as_deref().is_none_or(has_chat)
        }
        _ => true,
    };
    let checked = match row {
        _ if !has_parents => return Some("its agent, chat or person has been deleted".to_owned()),
        _ if topology.has_duplicate(row) => {
            return Some("another row has taken its key".to_owned());
        }
        Row::Agent(agent) => agent.clone().check(topology),
        Row::Chat(chat) => chat.clone().check(topology),
        Row::Alias(alias) => alias.clone().check(topology),
        _ => Ok(()),
    };
    checked.err().filter(|it| matches!(it, Error::Conflict { .. })).map(|it| it.to_string())
}
