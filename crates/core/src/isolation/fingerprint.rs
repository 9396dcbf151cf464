//! A digest of what a preview reports, by which a stale preview is detected.

use super::difference::{find_added_findings, find_newly_shared_routes};
use super::rerouting::find_rerouted_chats;
use super::route::{Conversation, Route, format_rule};
use super::route_index::RouteIndex;
use super::sharing::Member;
use crate::routing::address::Addressed;
use crate::routing::digest;
use crate::routing::topology::QuickMap;

/// Rows are identified by address and slug, because each dry run generates new ids.
pub fn compute_fingerprint<'a>(before: &RouteIndex<'a>, after: &RouteIndex<'a>) -> String {
    let topology = after.topology;
    let describe_route = |route: &Route| {
        let Route { classification, conversation, policy, accepts_unknown_senders, .. } = route;
        let settings = (classification, conversation, policy, accepts_unknown_senders);
        format!("{:?} {:?} {settings:?}", route.agent.slug, route.format_chat())
    };
    let hash_members = |members: &[Member]| {
        hash_unordered(members.iter().filter_map(|member| match member {
            // The rule's own route represents these, so a chat that registers itself is no conflict.
            Member::Route(route) if route.chat.is_some() && route.source.rule().is_some() => None,
            Member::Route(route) => Some(describe_route(route)),
            Member::Past { .. } => Some(member.format_chat(topology)),
        }))
    };

    let routes = find_newly_shared_routes(before, after);
    let sharing = after.build_sharing_index(&routes);
    let mut lines = Vec::new();
    // Each list of members is hashed once, however many routes lead to it.
    let mut member_hashes: QuickMap<(&str, Option<Conversation>), String> = QuickMap::default();
    let mut conversation_access = QuickMap::default();
    for route in &routes {
        let related = route.list_chat_routes(topology).map(|one| {
            let lists = [
                (None, sharing.get_memory(&one)),
                (Some(one.conversation), sharing.get_conversation(&one)),
            ];
            let hashes = lists.map(|(conversation, members)| {
                let entry = member_hashes.entry((one.agent.id.as_str(), conversation));
                entry.or_insert_with(|| hash_members(members)).clone()
            });
            format!("{} {hashes:?}", describe_route(&one))
        });
        let access = match route.conversation {
            Conversation::AgentShared(name) => *conversation_access
                .entry((&route.agent.id, name))
                .or_insert_with(|| sharing.get_memory_access(route)),
            _ => sharing.get_memory_access(route),
        };
        lines.push(format!("{} {access:?} {}", describe_route(route), hash_unordered(related)));
    }
    lines.extend(find_added_findings(before, after).iter().map(|finding| {
        let agents = hash_unordered(finding.agents().iter().map(|agent| agent.slug.clone()));
        format!("{:?} {:?} {agents}", finding.kind, finding.severity)
    }));
    lines.extend(find_rerouted_chats(before, after).iter().map(|one| {
        let rules = [one.rule, one.public_rule].map(|rule| rule.map(|rule| format_rule(rule)));
        format!("{} {rules:?} {:?}", one.chat.address(), one.agent.map(|agent| &agent.slug))
    }));
    hash_unordered(lines.into_iter())
}

fn hash_unordered(lines: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    digest::text(&lines.iter().map(String::as_str).collect::<Vec<_>>())
}
