//! Collects the sources of an agent, once for each state of the topology.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use entity::Timestamp;

use super::index::UNWIRED;
use super::source::{EARLIEST, Endpoint, SIDES, Source};
use crate::isolation::route::Route;
use crate::isolation::rules::can_select_rule;
use crate::routing::address::ChatAddress;
use crate::routing::topology::{Chat, Id, Policy, QuickMap, Rule, Topology, defaults};

/// No platform or account has this name, so it represents all that the configuration does not name.
const UNNAMED: &str = "";

#[derive(Default)]
pub struct Cache {
    /// The chats in any `chats` list, by agent or [`UNWIRED`].
    listed_chats: OnceLock<QuickMap<Id, Vec<Arc<Chat>>>>,
    /// By policy and agent.
    own_sources: Memo<Vec<Source>>,
    rivals: Memo<Rivals>,
}

type Memo<T> = Mutex<QuickMap<(Id, Id), Arc<T>>>;

/// By side, the sources that a source of one agent must not conflict with. Each has the time since
/// which links connect its agent with that one.
pub struct Rivals([Vec<(Source, Timestamp)>; 2]);

impl Rivals {
    /// Returns the rivals on the sides that are opposite to `is_on_side`.
    pub fn list_opposite(
        &self,
        is_on_side: [bool; 2],
    ) -> impl Iterator<Item = &(Source, Timestamp)> {
        let lists = self.0.iter().rev().zip(is_on_side);
        lists.filter(|(_, is_opposite)| *is_opposite).flat_map(|(list, _)| list)
    }
}

fn memoize<T>(
    memo: &Memo<T>,
    policy: &Policy,
    agent_id: &str,
    compute: impl FnOnce() -> T,
) -> Arc<T> {
    let key = (Id::of(&policy.id), Id::of(agent_id));
    let lock = || memo.lock().unwrap_or_else(PoisonError::into_inner);
    let cached = lock().get(&key).cloned();
    cached.unwrap_or_else(|| {
        let value = Arc::new(compute());
        lock().insert(key, value.clone());
        value
    })
}

/// Returns the agent's exposures, and then a sample of its routes that has every conflict of the rest.
pub fn get_own_sources(topology: &Topology, policy: &Policy, agent_id: &str) -> Arc<Vec<Source>> {
    let index = &topology.policy_index;
    memoize(&index.cache.own_sources, policy, agent_id, || {
        let has_rules = topology.agent_rules(agent_id).rows().next().is_some();
        let listed = index.cache.listed_chats.get_or_init(|| group_listed_chats(topology));
        let mut chats = Vec::new();
        for owner in [Id::of(agent_id)].into_iter().chain(has_rules.then_some(UNWIRED)) {
            let samples = index.list_sample_chats(owner).into_iter();
            chats.extend(samples.filter_map(|id| topology.chats.at(id)).cloned());
            chats.extend(listed.get(&owner).into_iter().flatten().cloned());
        }
        let exposures = topology.list_exposures(agent_id, &policy.id);
        let mut sources = Vec::from_iter(
            exposures.map(|exposure| Source::from_exposure(topology, policy, exposure)),
        );
        sources.extend(list_chat_sources(topology, policy, agent_id, &chats));
        for rule in topology.agent_rules(agent_id).rows().filter(|rule| rule.enabled) {
            for chat in list_unknown_chats(topology, policy, rule) {
                sources.extend(list_rule_sources(topology, policy, rule, &chat));
            }
        }
        sources
    })
}

pub fn get_rivals(topology: &Topology, policy: &Policy, agent_id: &str) -> Arc<Rivals> {
    memoize(&topology.policy_index.cache.rivals, policy, agent_id, || {
        let mut rivals = Rivals(Default::default());
        let agents = match policy.separates_agents() {
            true => list_connected_agents(topology, agent_id),
            false => [(agent_id, EARLIEST)].into_iter().collect(),
        };
        // At level 2, a chat's own session can be entered only through an alias.
        let can_conflict = |source: &&Source| {
            policy.separates_agents()
                || !source.conversation.is_empty()
                || topology.aliases_of(&source.chat_id).next().is_some()
        };
        for (other_id, linked_at) in agents {
            for source in get_own_sources(topology, policy, other_id).iter().filter(can_conflict) {
                for side in SIDES.into_iter().filter(|side| source.is_on_side[*side as usize]) {
                    rivals.0[side as usize].push((source.clone(), linked_at));
                }
            }
        }
        rivals
    })
}

/// Returns the agent and all that links connect with it, each with the time since which they do.
/// An answer travels against its link, so the direction does not matter.
pub fn list_connected_agents<'a>(
    topology: &'a Topology,
    agent_id: &'a str,
) -> Vec<(&'a str, Timestamp)> {
    let (mut connected, mut visited) = (Vec::new(), BTreeSet::new());
    let mut frontier = BTreeSet::from([(EARLIEST, agent_id)]);
    while let Some((linked_at, id)) = frontier.pop_first() {
        if !visited.insert(id) {
            continue;
        }
        connected.push((id, linked_at));
        let outgoing = topology.links_from(id).map(|it| (it.updated_at, &it.to_agent_group_id));
        let incoming = topology.links_to(id).map(|it| (it.updated_at, &it.from_agent_group_id));
        frontier.extend(outgoing.chain(incoming).map(|(at, id)| (at.max(linked_at), id.as_str())));
    }
    connected
}

/// Returns the sources through which the agent receives `chats`.
pub fn list_chat_sources(
    topology: &Topology,
    policy: &Policy,
    agent_id: &str,
    chats: &[Arc<Chat>],
) -> Vec<Source> {
    let mut sources = Vec::new();
    for chat in chats {
        if let Some(wiring) = topology.wiring_between(agent_id, &chat.id) {
            let route = Route::from_wiring(topology, wiring);
            sources.extend(list_route_sources(topology, policy, route));
        } else if !topology.is_wired(&chat.id) {
            let rules = topology.agent_rules(agent_id).rows();
            sources.extend(rules.flat_map(|rule| list_rule_sources(topology, policy, rule, chat)));
        }
    }
    sources
}

fn list_rule_sources(
    topology: &Topology,
    policy: &Policy,
    rule: &Arc<Rule>,
    chat: &Arc<Chat>,
) -> Vec<Source> {
    let mut sources =
        list_route_sources(topology, policy, Route::from_rule(topology, rule, Some(chat)));
    if !sources.is_empty() && !can_select_rule(topology, rule, chat) {
        sources.clear();
    }
    sources
}

/// Returns a source for each address of the route's chat that `policy` selects.
fn list_route_sources(topology: &Topology, policy: &Policy, route: Option<Route>) -> Vec<Source> {
    let Some(route @ Route { chat: Some(chat), is_active: true, .. }) = route else {
        return Vec::new();
    };
    let aliases = topology.aliases_of(&chat.id).map(|alias| Some(&**alias));
    let sources = [None].into_iter().chain(aliases).filter_map(|alias| {
        let (is_open, conversation) = (route.accepts_unknown_senders, route.conversation);
        let endpoint = Endpoint { chat, alias, is_open, conversation };
        endpoint.to_source(topology, policy, &route.agent.id, route.source.into())
    });
    sources.collect()
}

fn group_listed_chats(topology: &Topology) -> QuickMap<Id, Vec<Arc<Chat>>> {
    let lists =
        topology.policies.iter().flat_map(|it| SIDES.map(|side| it.get_listed_addresses(side)));
    let mut chats_by_owner: QuickMap<_, Vec<_>> = QuickMap::default();
    for address in BTreeSet::from_iter(lists.flatten().flatten()) {
        let stored = topology.select_case_variant(address).or_else(|| topology.chat_at(address));
        let chat = stored.cloned().unwrap_or_else(|| Arc::new(defaults::chat(address)));
        let agents = topology.wirings_of_chat(&chat.id).map(|wiring| wiring.agent);
        for owner in agents.chain((!topology.is_wired(&chat.id)).then_some(UNWIRED)) {
            chats_by_owner.entry(owner).or_default().push(chat.clone());
        }
    }
    chats_by_owner
}

/// Returns an unknown chat for each platform and account that `policy` or `rule` can distinguish.
fn list_unknown_chats(topology: &Topology, policy: &Policy, rule: &Rule) -> Vec<Arc<Chat>> {
    let selectors = SIDES.map(|side| policy.get_selector(side));
    let identities = rule.contact.as_ref().map(|contact| topology.linked(contact));
    let platforms: BTreeSet<&str> = match (&rule.channel_type, &identities) {
        (Some(platform), _) => [platform.as_str()].into(),
        (_, Some(identities)) => identities.iter().map(|it| it.platform.as_str()).collect(),
        _ => (selectors.iter().filter_map(|it| it.channel_type.as_deref()))
            .chain(topology.accounts.iter().map(|it| it.channel_type.as_str()))
            .chain([UNNAMED])
            .collect(),
    };
    let mut chats = Vec::new();
    for platform in platforms {
        let stored = topology.accounts.iter().filter(|it| it.channel_type == platform);
        let accounts: BTreeSet<&str> = match &rule.account {
            Some(account) => [account.as_str()].into(),
            None => (selectors.iter().filter_map(|it| it.account.as_deref()))
                .chain(stored.map(|it| it.account.as_str()))
                .chain([UNNAMED])
                .collect(),
        };
        let addresses = accounts.into_iter().map(|account| ChatAddress::new(platform, account, ""));
        chats.extend(addresses.map(|address| Arc::new(defaults::chat(&address))));
    }
    chats
}
