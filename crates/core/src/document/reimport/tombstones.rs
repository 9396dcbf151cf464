//! The entries that an import listed and that have since been deleted locally.

use std::collections::{BTreeSet, HashSet};

use entity::Role;
use serde::{Deserialize, Serialize};

use super::Imported;
use crate::document::conditions::{Conditions, normalize_identity};
use crate::document::model::{Alias, Chat, Document, Grant, Person};
use crate::routing::address::{Address, Addressed, ChatAddress, DEFAULT_ACCOUNT};
use crate::routing::topology::{self, Topology};

/// The key of a document entry that grants access. Addresses are in canonical form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::document) enum Entry {
    Agent(String),
    Link { from: String, to: String },
    Chat(ChatKey),
    Alias { chat: ChatKey, alias: ChatKey },
    AdmittedSender { chat: ChatKey, sender: String },
    Wiring { chat: ChatKey, agent: String },
    Rule(Conditions),
    Identity(String),
    Role { identity: String, role: Role, agent: Option<String> },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(in crate::document) struct ChatKey {
    chat: String,
    account: String,
}

impl ChatKey {
    fn new(chat: &str, account: &Option<String>) -> Self {
        let account = account.as_deref().map(str::trim).filter(|account| !account.is_empty());
        Self {
            chat: normalize_identity(chat),
            account: account.unwrap_or(DEFAULT_ACCOUNT).to_owned(),
        }
    }

    fn parse(&self) -> Option<ChatAddress> {
        ChatAddress::parse(&self.chat, Some(&self.account)).ok()
    }

    fn find_id<'a>(&self, topology: &'a Topology) -> Option<&'a str> {
        Some(&topology.chat_at(&self.parse()?)?.id)
    }

    fn describe(&self) -> String {
        self.parse().map_or_else(|| self.chat.clone(), |address| address.to_string())
    }
}

impl Entry {
    fn for_link(from: &str, to: &str) -> Self {
        Self::Link { from: from.to_owned(), to: to.to_owned() }
    }

    fn for_alias(chat: &ChatKey, alias: &Alias) -> Self {
        Self::Alias { chat: chat.clone(), alias: ChatKey::new(&alias.chat, &alias.account) }
    }

    fn for_sender(chat: &ChatKey, sender: &str) -> Self {
        Self::AdmittedSender { chat: chat.clone(), sender: normalize_identity(sender) }
    }

    fn for_wiring(chat: &ChatKey, agent: &str) -> Self {
        Self::Wiring { chat: chat.clone(), agent: agent.to_owned() }
    }

    /// Returns `None` unless `row_id` is the id of a rule or a wiring.
    pub(super) fn for_route(topology: &Topology, row_id: &str) -> Option<Self> {
        if let Some(rule) = topology.rules.get(row_id) {
            return Some(Self::Rule(Conditions::of_row(rule)));
        }
        let wiring = topology.wirings.get(row_id)?;
        let address = topology.chats.get(&wiring.messaging_group_id)?.address();
        let chat = ChatKey { chat: address.jid(), account: address.account };
        Some(Self::for_wiring(&chat, &topology.agents.get(&wiring.agent_group_id)?.slug))
    }

    fn for_role(identity: &str, grant: &Grant) -> Self {
        Self::Role {
            identity: normalize_identity(identity),
            role: grant.role,
            agent: grant.agent.clone(),
        }
    }

    fn exists(&self, topology: &Topology, rules: &HashSet<Conditions>) -> bool {
        let find_agent_id = |slug: &str| Some(topology.agent_named(slug)?.id.as_str());
        let find_row = || match self {
            Self::Agent(slug) => find_agent_id(slug).map(drop),
            Self::Link { from, to } => {
                topology.link(find_agent_id(from)?, find_agent_id(to)?).map(drop)
            }
            Self::Chat(chat) => chat.find_id(topology).map(drop),
            Self::Alias { chat, alias } => {
                (chat.find_id(topology)? == alias.find_id(topology)?).then_some(())
            }
            Self::AdmittedSender { chat, sender } => {
                let sender = Address::parse("sender", sender).ok()?;
                topology.chat_sender(chat.find_id(topology)?, &sender).map(drop)
            }
            Self::Wiring { chat, agent } => {
                topology.wiring_between(find_agent_id(agent)?, chat.find_id(topology)?).map(drop)
            }
            Self::Rule(conditions) => rules.get(conditions).map(drop),
            Self::Identity(identity) => find_person(topology, identity).map(drop),
            Self::Role { identity, role, agent } => {
                let agent_id = match agent {
                    Some(slug) => Some(find_agent_id(slug)?),
                    None => None,
                };
                topology.grant(&find_person(topology, identity)?.id, agent_id, *role).map(drop)
            }
        };
        find_row().is_some()
    }

    pub(super) fn describe_deletion(&self) -> String {
        let name = match self {
            Self::Agent(slug) => format!("agent {slug}"),
            Self::Link { from, to } => format!("link {from} -> {to}"),
            Self::Chat(chat) => format!("chat {}", chat.describe()),
            Self::Alias { alias, .. } => format!("alias {}", alias.describe()),
            Self::AdmittedSender { chat, sender } => {
                format!("sender {sender} in {}", chat.describe())
            }
            Self::Wiring { chat, agent } => format!("wiring {} -> {agent}", chat.describe()),
            Self::Rule(conditions) => format!("rule {conditions}"),
            Self::Identity(identity) => format!("identity {identity}"),
            Self::Role { identity, role, agent } => {
                format!("role {role} of {}: {identity}", agent.as_deref().unwrap_or("every agent"))
            }
        };
        format!("{name} is skipped, because it or its agent was revoked here")
    }
}

fn find_person<'a>(topology: &'a Topology, identity: &str) -> Option<&'a topology::Person> {
    Some(topology.person_of(&Address::parse("identity", identity).ok()?)?)
}

/// Returns the entries and tombstones of `record` that have no row in `topology`.
pub(super) fn find_deleted(record: &Imported, topology: &Topology) -> BTreeSet<Entry> {
    let document = &record.document;
    let agents = document.agents.iter().flat_map(|(slug, agent)| {
        let links = agent.links.iter().map(|to| Entry::for_link(slug, to));
        links.chain([Entry::Agent(slug.clone())])
    });
    // A rule whose row exists is not deleted, even if its conditions were edited.
    let has_row = |index| {
        record.rule_ids.get(index).is_some_and(|id: &String| topology.rules.get(id).is_some())
    };
    let rules = document.rules.iter().enumerate().filter(|(index, _)| !has_row(*index));
    let roles = document.people.iter().flat_map(|person| {
        let identities = person.identities.iter();
        identities
            .flat_map(|identity| person.roles.iter().map(|grant| Entry::for_role(identity, grant)))
    });
    let conditions = topology.rules.iter().map(|row| Conditions::of_row(row)).collect();
    agents
        .chain(document.chats.iter().flat_map(list_chat_entries))
        .chain(rules.map(|(_, rule)| Entry::Rule(Conditions::of_entry(rule))))
        .chain(roles)
        .chain(record.tombstones.iter().cloned())
        .filter(|entry| !entry.exists(topology, &conditions))
        .chain(document.people.iter().flat_map(|person| list_unlinked(person, record, topology)))
        .collect()
}

fn list_chat_entries(chat: &Chat) -> Vec<Entry> {
    let key = ChatKey::new(&chat.chat, &chat.account);
    (chat.aliases.iter().map(|alias| Entry::for_alias(&key, alias)))
        .chain(chat.admitted_senders.iter().map(|sender| Entry::for_sender(&key, sender)))
        .chain(chat.wirings.keys().map(|agent| Entry::for_wiring(&key, agent)))
        .chain([Entry::Chat(key.clone())])
        .collect()
}

/// Returns the identities of `person` that no longer exist, or that now belong to another person.
fn list_unlinked(person: &Person, record: &Imported, topology: &Topology) -> Vec<Entry> {
    let find_id = |identity: &String| Some(&find_person(topology, identity)?.id);
    let person_ids = person.identities.iter().filter_map(find_id);
    let imported_id = person_ids.min_by_key(|id| !record.row_ids.contains(id.as_str()));
    let unlinked =
        person.identities.iter().filter(|it| imported_id.is_none() || find_id(it) != imported_id);
    unlinked.map(|identity| Entry::Identity(normalize_identity(identity))).collect()
}

/// Removes from `document` the entries in `deleted` and those that refer to a deleted agent, except
/// for rules. Returns the removed entries.
pub(super) fn remove_deleted(
    document: &mut Document,
    deleted: &BTreeSet<Entry>,
) -> BTreeSet<Entry> {
    let mut removed = BTreeSet::new();
    let mut should_keep = |entry: Entry| {
        let agent = match &entry {
            Entry::Link { to: agent, .. } | Entry::Wiring { agent, .. } => Some(agent),
            Entry::Role { agent, .. } => agent.as_ref(),
            _ => None,
        };
        let is_deleted = deleted.contains(&entry)
            || agent.is_some_and(|slug| deleted.contains(&Entry::Agent(slug.clone())));
        removed.extend(is_deleted.then_some(entry));
        !is_deleted
    };
    document.agents.retain(|slug, agent| {
        agent.links.retain(|to| should_keep(Entry::for_link(slug, to)));
        should_keep(Entry::Agent(slug.clone()))
    });
    document.chats.retain_mut(|chat| {
        let key = ChatKey::new(&chat.chat, &chat.account);
        chat.aliases.retain(|alias| should_keep(Entry::for_alias(&key, alias)));
        chat.admitted_senders.retain(|sender| should_keep(Entry::for_sender(&key, sender)));
        chat.wirings.retain(|agent, _| should_keep(Entry::for_wiring(&key, agent)));
        // A new block grants nothing, and without the chat a rule could route its messages.
        chat.blocked == Some(true) || should_keep(Entry::Chat(key))
    });
    document.people.retain_mut(|Person { identities, roles, .. }| {
        let had_identities = !identities.is_empty();
        identities.retain(|identity| should_keep(Entry::Identity(normalize_identity(identity))));
        roles.retain(|grant| identities.iter().all(|it| should_keep(Entry::for_role(it, grant))));
        // An entry that never had an identity remains, so that applying it reports the error.
        !had_identities || !identities.is_empty()
    });
    removed
}
