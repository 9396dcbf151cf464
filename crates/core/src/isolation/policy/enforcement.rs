//! Applies the policies to messages, to replies, and to exchanges between agents.

use std::sync::Arc;

use super::analysis::{get_own_sources, get_rivals};
use super::index::SAMPLES_PER_CLASS;
use super::source::{Endpoint, RouteRow, SIDES, Source};
use crate::draft::Draft;
use crate::error::Result;
use crate::isolation::pair::list_possible_routes;
use crate::isolation::route::{Conversation, accepts_unknown_senders};
use crate::routing::address::ChatAddress;
use crate::routing::candidate::{Candidate, RoutingContext};
use crate::routing::topology::{Alias, Chat, Exposure, Policy, Topology, defaults};

/// Returns a policy under which `candidate` conflicts with a source that is not newer.
pub fn find_blocking_policy<'a>(
    context: &RoutingContext<'a>,
    candidate: &Candidate,
) -> Option<&'a Arc<Policy>> {
    let topology = context.topology;
    if topology.policies.is_empty() {
        return None;
    }
    let endpoint = build_endpoint(context, candidate);
    topology.policies.iter().find(|policy| {
        let is_on_side = endpoint.match_sides(topology, policy);
        if !is_on_side.contains(&true) {
            return false;
        }
        let rivals = get_rivals(topology, policy, &candidate.agent.id);
        let mut opposite = rivals.list_opposite(is_on_side).peekable();
        let source =
            opposite.peek().and_then(|_| build_source(topology, policy, endpoint, candidate));
        let Some(source) = source else { return false };
        opposite.any(|(rival, linked_at)| {
            // If a link is the newest change, it is blocked instead of either route.
            let [changed_at, route_changed_at] = rival.changed_at;
            [changed_at.max(*linked_at), route_changed_at] <= source.changed_at
                && source.conflicts_with(rival, topology, policy)
                && is_effective(topology, policy, rival)
        })
    })
}

/// Whether `source` is an exposure, or a route that no exposure of its agent disables.
fn is_effective(topology: &Topology, policy: &Policy, source: &Source) -> bool {
    let own_sources = get_own_sources(topology, policy, &source.agent_id);
    let mut exposures = own_sources.iter().take_while(|it| it.is_exposure());
    source.is_exposure() || !exposures.any(|it| it.conflicts_with(source, topology, policy))
}

/// Returns the exposures to record when `candidate` stores the message of `context`.
pub fn list_new_exposures(context: &RoutingContext, candidate: &Candidate) -> Vec<Exposure> {
    let (topology, mut exposures) = (context.topology, Vec::new());
    if topology.policies.is_empty() {
        return exposures;
    }
    let endpoint = build_endpoint(context, candidate);
    for policy in topology.policies.iter() {
        let Some(source) = build_source(topology, policy, endpoint, candidate) else { continue };
        let sides = SIDES.into_iter().filter(|side| source.is_on_side[*side as usize]);
        let rows = sides.map(|side| Exposure {
            isolation_policy_id: policy.id.clone(),
            agent_group_id: candidate.agent.id.clone(),
            side,
            selector_digest: policy.get_selector_digest(side).to_owned(),
            conversation: source.conversation.clone(),
            chat_key: source.chat_key.clone(),
            ..Default::default()
        });
        exposures.extend(rows.filter(|row| is_new(topology, row)));
    }
    exposures
}

/// Returns the exposures to record when one agent receives a question or an answer from another.
pub fn list_inherited_exposures(topology: &Topology, from_id: &str, to_id: &str) -> Vec<Exposure> {
    let policies = topology.policies.iter().filter(|policy| policy.separates_agents());
    let exposures = policies.flat_map(|policy| topology.list_exposures(from_id, &policy.id));
    let inherited = exposures.map(|exposure| Exposure {
        id: Default::default(),
        agent_group_id: to_id.into(),
        conversation: String::new(),
        ..(**exposure).clone()
    });
    inherited.filter(|row| is_new(topology, row)).collect()
}

pub fn record_exposures(draft: &mut Draft, exposures: Vec<Exposure>) -> Result<()> {
    for exposure in exposures {
        if is_new(draft, &exposure) {
            draft.create(exposure)?;
        }
    }
    Ok(())
}

/// Whether `exposure` can conflict with a source that the stored exposures do not conflict with.
fn is_new(topology: &Topology, exposure: &Exposure) -> bool {
    let mut similar_count = 0;
    for stored in topology.list_similar_exposures(exposure) {
        similar_count += 1;
        if stored.chat_key == exposure.chat_key || similar_count == SAMPLES_PER_CLASS {
            return false;
        }
    }
    true
}

/// Whether a policy separates the chats of two agents, so that neither may write to the other.
pub fn is_exchange_blocked(topology: &Topology, agent_ids: [&str; 2]) -> bool {
    topology.policies.iter().filter(|policy| policy.separates_agents()).any(|policy| {
        let [first, second] = agent_ids.map(|id| get_own_sources(topology, policy, id));
        first.iter().any(|one| {
            second.iter().any(|other| {
                one.conflicts_with(other, topology, policy)
                    && is_effective(topology, policy, one)
                    && is_effective(topology, policy, other)
            })
        })
    })
}

/// Whether a policy separates the chat at `address` from one whose messages the agent has stored.
pub fn is_reply_blocked(topology: &Topology, agent_id: &str, address: &ChatAddress) -> bool {
    if topology.policies.is_empty() {
        return false;
    }
    let unknown = Arc::new(defaults::chat(address));
    let chat: &Arc<Chat> = topology.chat_at(address).unwrap_or(&unknown);
    let endpoint = Endpoint {
        chat,
        alias: find_alias(topology, chat, address),
        is_open: is_open_to_agent(topology, chat, agent_id),
        conversation: Conversation::PerChat,
    };
    topology.policies.iter().filter(|policy| policy.separates_agents()).any(|policy| {
        let Some(target) = endpoint.to_source(topology, policy, agent_id, RouteRow::default())
        else {
            return false;
        };
        let mut exposures = topology.list_exposures(agent_id, &policy.id);
        exposures.any(|it| {
            Source::from_exposure(topology, policy, it).conflicts_with(&target, topology, policy)
        })
    })
}

/// Uses the agent's own route to `chat` if there is one, and else any route of the chat.
fn is_open_to_agent(topology: &Topology, chat: &Arc<Chat>, agent_id: &str) -> bool {
    let routes = Vec::from_iter(list_possible_routes(topology, chat).into_iter().map(|it| it.0));
    let has_own = routes.iter().any(|route| route.agent.id == agent_id);
    routes.iter().any(|it| it.accepts_unknown_senders && (!has_own || it.agent.id == agent_id))
}

fn find_alias<'a>(topology: &'a Topology, chat: &Chat, address: &ChatAddress) -> Option<&'a Alias> {
    let is_own = (&chat.channel_type, &chat.account, &chat.platform_id)
        == (&address.platform, &address.account, &address.id);
    let alias = if is_own { None } else { topology.alias_at(address) };
    alias.filter(|alias| alias.messaging_group_id == chat.id).map(Arc::as_ref)
}

fn build_endpoint<'a>(context: &RoutingContext<'a>, candidate: &Candidate<'a>) -> Endpoint<'a> {
    let session = (candidate.mode, candidate.session_name);
    Endpoint {
        chat: context.chat,
        alias: find_alias(context.topology, context.chat, &context.message.chat),
        is_open: accepts_unknown_senders(
            candidate.sender_policy,
            candidate.rule,
            candidate.trigger,
        ),
        conversation: Conversation::new(session, Some(context.is_group)),
    }
}

fn build_source(
    topology: &Topology,
    policy: &Policy,
    endpoint: Endpoint,
    candidate: &Candidate,
) -> Option<Source> {
    let route = RouteRow {
        id: candidate.id,
        updated_at: candidate.updated_at,
        is_rule: candidate.rule.is_some(),
    };
    endpoint.to_source(topology, policy, &candidate.agent.id, route)
}
