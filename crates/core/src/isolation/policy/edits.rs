//! Rejects an edit that adds a violation. One that direct SQL has left does not block other edits.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::analysis::{get_own_sources, get_rivals, list_chat_sources, list_connected_agents};
use super::index::{get_chat_id, is_like_unknown};
use super::source::Source;
use crate::draft::{Change, Draft};
use crate::error::{Error, Result};
use crate::routing::topology::{Chat, Identity, Policy, Row, Topology};

/// Fails with `Error::PolicyViolation` if `draft` has a conflict that its base does not have.
pub fn check_policies(draft: &Draft) -> Result<()> {
    if draft.policies.is_empty() {
        return Ok(());
    }
    let (agent_ids, changed_chats) = list_affected(draft);
    for policy in draft.policies.iter() {
        for agent_id in &agent_ids {
            if find_conflicts(draft, policy, agent_id, &[]).is_empty() {
                continue;
            }
            // The samples of a class that already conflicts need not include the changed chats.
            let conflicts = find_conflicts(draft, policy, agent_id, &changed_chats);
            if let Some(pair) = find_new_conflict(draft, policy, agent_id, conflicts) {
                let message = format!(
                    "this would violate the isolation policy `{}`: {}",
                    policy.name,
                    describe_conflict(draft, policy, &pair)
                );
                return Err(Error::PolicyViolation { policy: policy.name.clone(), message });
            }
        }
    }
    Ok(())
}

/// Describes one conflict under `policy`, which only direct SQL or a platform can have caused.
pub fn find_violation(topology: &Topology, policy: &Policy) -> Option<String> {
    let mut conflicts =
        topology.agents.iter().flat_map(|it| find_conflicts(topology, policy, &it.id, &[]));
    conflicts.next().map(|pair| describe_conflict(topology, policy, &pair))
}

/// Returns each source of the agent that has a conflict, with one source that it conflicts with.
fn find_conflicts(
    topology: &Topology,
    policy: &Policy,
    agent_id: &str,
    further_chats: &[Arc<Chat>],
) -> Vec<[Source; 2]> {
    let samples = get_own_sources(topology, policy, agent_id);
    if samples.is_empty() {
        return Vec::new();
    }
    let further = list_chat_sources(topology, policy, agent_id, further_chats);
    let rivals = get_rivals(topology, policy, agent_id);
    let conflicts = samples.iter().chain(&further).filter_map(|source| {
        let mut opposite = rivals.list_opposite(source.is_on_side);
        let (rival, _) = opposite.find(|it| source.conflicts_with(&it.0, topology, policy))?;
        Some([source.clone(), rival.clone()])
    });
    conflicts.collect()
}

fn find_new_conflict(
    draft: &Draft,
    policy: &Policy,
    agent_id: &str,
    conflicts: Vec<[Source; 2]>,
) -> Option<[Source; 2]> {
    let base = draft.base();
    let chats = conflicts.iter().filter_map(|[source, _]| base.chats.get(&source.chat_id));
    let chats = Vec::from_iter(chats.cloned());
    let old_policy = base.policies.get(&policy.id);
    let old = old_policy.map_or_default(|policy| find_conflicts(base, policy, agent_id, &chats));
    let old: HashSet<_> = old.iter().map(|[source, _]| (&source.row_id, &source.address)).collect();
    conflicts.into_iter().find(|[source, _]| !old.contains(&(&source.row_id, &source.address)))
}

fn describe_conflict(topology: &Topology, policy: &Policy, pair: &[Source; 2]) -> String {
    let [first, second] = pair.each_ref().map(|source| source.describe(topology));
    let relation = match policy.separates_agents() {
        true if pair[0].agent_id != pair[1].agent_id => ", and links connect the two agents",
        true => "",
        false => ", in one conversation",
    };
    format!("{first}, and {second}{relation}")
}

/// Returns the agents that can have a new conflict, and the chats whose routes changed.
fn list_affected(draft: &Draft) -> (BTreeSet<&str>, Vec<Arc<Chat>>) {
    let (mut agent_ids, mut chat_ids) = (BTreeSet::new(), BTreeSet::new());
    let mut linked_ids = BTreeSet::new();
    let (mut affects_rules, mut affects_all) = (false, false);
    for change in draft.changes() {
        let (before, row) = match change {
            Change::Insert(Row::Chat(chat)) if is_like_unknown(draft, chat) => continue,
            Change::Insert(row) => (None, row),
            Change::Delete(row) => (Some(row), row),
            Change::Update { before, after, .. } => (Some(before), after),
        };
        chat_ids.extend(before.into_iter().chain([row]).filter_map(get_chat_id));
        match row {
            Row::Agent(agent) => agent_ids.extend([agent.id.as_str()]),
            Row::Rule(rule) => {
                agent_ids.insert(rule.agent_group_id.as_str());
                // A new rule can only take messages from the other rules.
                affects_rules |= before.is_some();
            }
            Row::Link(link) if !linked_ids.contains(link.to_agent_group_id.as_str()) => {
                let connected = list_connected_agents(draft, &link.to_agent_group_id);
                linked_ids.extend(connected.into_iter().map(|(id, _)| id));
            }
            Row::Identity(identity) => {
                affects_rules = true;
                affects_all |= joins_new_platforms(draft, identity);
            }
            Row::Alias(_) => affects_rules = true,
            Row::Account(_) | Row::Policy(_) => affects_all = true,
            _ => {}
        }
    }
    affects_rules |= chat_ids.iter().any(|id| !draft.is_wired(id));
    let wirings = chat_ids.iter().flat_map(|id| draft.wirings_of_chat(id));
    agent_ids.extend(wirings.map(|wiring| wiring.agent_group_id.as_str()).chain(linked_ids));
    if affects_rules {
        agent_ids.extend(draft.rules.iter().map(|rule| rule.agent_group_id.as_str()));
    }
    if affects_all {
        agent_ids.extend(draft.agents.iter().map(|agent| agent.id.as_str()));
    }
    (agent_ids, chat_ids.into_iter().filter_map(|id| draft.chats.get(id)).cloned().collect())
}

/// Whether the person of `identity` is the first to have identities on some two platforms.
fn joins_new_platforms(draft: &Draft, identity: &Identity) -> bool {
    let index = &draft.base().policy_index;
    let mut linked = draft.identities_of(&identity.person_id);
    linked.any(|other| !index.has_common_person(&identity.channel_type, &other.channel_type))
}
