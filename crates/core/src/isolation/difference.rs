//! The differences between the reports before and after a change.

use std::cmp::Ordering;
use std::sync::Arc;

use entity::Classification;

use super::checks;
use super::finding::{Finding, Kind};
use super::known_senders::KnownSenders;
use super::route::{Route, RouteSource};
use super::route_index::RouteIndex;
use super::sharing::find_related_agents;
use crate::routing::topology::{QuickMap, QuickSet};

/// Returns the findings that are new, have a higher severity, or concern a further chat. Those
/// further chats are listed first.
pub fn find_added_findings<'a>(
    before: &RouteIndex<'a>,
    after: &RouteIndex<'a>,
) -> Vec<Finding<'a>> {
    let [earlier, mut findings] = collect_affected_findings(before, after);
    let earlier: QuickMap<_, _> = earlier.iter().map(|old| (old.identity(), old)).collect();
    findings.retain_mut(|finding| {
        let Some(old) = earlier.get(&finding.identity()) else { return true };
        if finding.severity < old.severity {
            return true;
        }
        // This kind holds only a sample of its chats, which changes when others are deleted.
        if finding.kind == Kind::ShadowedRule || are_same(&finding.routes, &old.routes) {
            return false;
        }
        let get_key = |route: &Route<'a>| {
            (route.chat_key(), route.classification, route.accepts_unknown_senders)
        };
        let old_keys: QuickSet<_> = old.routes.iter().map(get_key).collect();
        let is_old = |route: &Route<'a>| old_keys.contains(&get_key(route));
        finding.routes.sort_by_cached_key(is_old);
        finding.routes.first().is_some_and(|route| !is_old(route))
    });
    findings
}

/// Returns the findings that the change resolves.
pub fn find_removed_findings<'a>(
    before: &RouteIndex<'a>,
    after: &RouteIndex<'a>,
) -> Vec<Finding<'a>> {
    let [mut findings, remaining] = collect_affected_findings(before, after);
    let remaining: QuickSet<_> = remaining.iter().map(Finding::identity).collect();
    findings.retain(|finding| !remaining.contains(&finding.identity()));
    findings
}

/// Returns the findings before and after, except those of the chats and agents that are unchanged.
fn collect_affected_findings<'a>(
    before: &RouteIndex<'a>,
    after: &RouteIndex<'a>,
) -> [Vec<Finding<'a>>; 2] {
    let has_same_senders = KnownSenders::new(before.topology) == KnownSenders::new(after.topology);
    // The findings of a chat without an active route depend on the rules too.
    let [old, new] = find_changed_chats(before, after, |old, new| {
        has_same_senders && are_same(old, new) && old.iter().any(|route| route.is_active)
    });
    let routes = old.iter().chain(&new).copied().flatten().copied();
    let agent_ids: QuickSet<_> =
        routes.chain(find_changed_rules(before, after)).map(|route| &route.agent.id).collect();
    [(before, old), (after, new)]
        .map(|(index, chats)| checks::run(index, chats, |agent| agent_ids.contains(&agent.id)))
}

/// Returns the ids of the agents whose history a preview of the change reads.
pub fn find_affected_agents<'a>(before: &RouteIndex<'a>, after: &RouteIndex<'a>) -> Vec<String> {
    let changed = find_changed_chats(before, after, are_same).concat().concat();
    find_related_agents(after.topology, &[changed, find_changed_rules(before, after)].concat())
}

/// Returns the routes that bring a chat to an agent, or into a conversation, for the first time.
pub fn find_newly_shared_routes<'a>(
    before: &RouteIndex<'a>,
    after: &RouteIndex<'a>,
) -> Vec<Route<'a>> {
    let [old, new] = find_changed_chats(before, after, are_same);
    let get_key = |route: &Route<'a>| (&route.agent.id, route.chat_key(), route.conversation);
    let old = old.into_iter().flatten().chain(&before.rule_routes);
    let old_keys: QuickSet<_> = old.filter(|route| route.is_active).map(get_key).collect();
    let new = new.into_iter().flatten().chain(&after.rule_routes);
    new.filter(|route| route.is_active && !old_keys.contains(&get_key(route))).copied().collect()
}

/// Returns the rule routes that only one of `before` and `after` has.
fn find_changed_rules<'a>(before: &RouteIndex<'a>, after: &RouteIndex<'a>) -> Vec<Route<'a>> {
    let [old, new] = [before, after]
        .map(|index| index.rule_routes.iter().map(get_signature).collect::<QuickSet<_>>());
    let is_changed = |route: &&Route| {
        let signature = get_signature(route);
        old.contains(&signature) != new.contains(&signature)
    };
    before.rule_routes.iter().chain(&after.rule_routes).filter(is_changed).copied().collect()
}

/// Returns the routes, before and after, of each chat for which `is_unchanged` is false.
pub(super) fn find_changed_chats<'s, 'a>(
    before: &'s RouteIndex<'a>,
    after: &'s RouteIndex<'a>,
    is_unchanged: impl Fn(&[Route], &[Route]) -> bool,
) -> [Vec<&'s [Route<'a>]>; 2] {
    let get_address = |routes: &[Route<'a>]| {
        routes[0].chat.map(|chat| (&chat.channel_type, &chat.account, &chat.platform_id))
    };
    let (mut old, mut new) = (before.group_by_chat().peekable(), after.group_by_chat().peekable());
    let (mut removed, mut added) = (Vec::new(), Vec::new());
    while let (Some(&old_routes), Some(&new_routes)) = (old.peek(), new.peek()) {
        if is_unchanged(old_routes, new_routes) {
            old.next();
            new.next();
            continue;
        }
        let order = get_address(old_routes).cmp(&get_address(new_routes));
        removed.extend(old.next_if(|_| order != Ordering::Greater));
        added.extend(new.next_if(|_| order != Ordering::Less));
    }
    removed.extend(old);
    added.extend(new);
    [removed, added]
}

pub(super) fn are_same(first: &[Route], second: &[Route]) -> bool {
    first.iter().map(get_signature).eq(second.iter().map(get_signature))
}

/// A draft shares its unchanged rows with its base, so rows are compared by pointer.
fn get_signature(route: &Route) -> (usize, Option<usize>, usize, Classification, bool) {
    fn get_pointer<T>(row: &Arc<T>) -> usize {
        Arc::as_ptr(row).addr()
    }
    let source = match route.source {
        RouteSource::Wiring(wiring) => get_pointer(wiring),
        RouteSource::Rule(rule) => get_pointer(rule),
    };
    let (agent, chat) = (get_pointer(route.agent), route.chat.map(get_pointer));
    (agent, chat, source, route.classification, route.is_active)
}
