//! The report's queries about routing rules. Each is answered by the router's own matcher.

use std::sync::Arc;

use super::route::Route;
use crate::routing::rule_match::RuleQuery;
use crate::routing::topology::{Chat, Rule, Topology};

pub fn has_invalid_sender(rule: &Rule) -> bool {
    rule.sender.is_some() && rule.contact.is_none()
}

/// Whether `rule` depends on a message's sender, role or space, and not only on its chat.
pub fn is_conditional(rule: &Rule) -> bool {
    rule.sender.is_some() || rule.sender_role.is_some() || rule.space.is_some()
}

/// Returns the rule for the messages in `chat` that no conditional rule matches. A chat of
/// unknown kind counts as a group.
pub fn find_fallback_rule<'a>(topology: &'a Topology, chat: &Chat) -> Option<&'a Arc<Rule>> {
    RuleQuery::for_chat(chat, chat.is_group.unwrap_or(true)).find_best_rule(topology)
}

/// Returns a better rule that matches every message that `rule` matches.
pub fn find_shadowing_rule<'a>(topology: &'a Topology, rule: &Rule) -> Option<&'a Arc<Rule>> {
    RuleQuery::for_rule(rule).find_best_rule(topology).filter(|best| best.rank < rule.rank)
}

/// Whether the router selects `rule` for some message in `chat`, if `chat` has no wiring.
pub fn can_select_rule(topology: &Topology, rule: &Rule, chat: &Chat) -> bool {
    let identities = rule.contact.as_ref().map_or_default(|contact| topology.linked(contact));
    let is_selected = |is_group| {
        let query = RuleQuery {
            space: rule.space.as_deref(),
            sender_roles: rule.sender_role.as_slice(),
            identities: &identities,
            ..RuleQuery::for_chat(chat, is_group)
        };
        query.matches(rule) && query.find_best_rule(topology).is_some_and(|best| best.id == rule.id)
    };
    // Until a message states its kind, a chat may be a group or a direct chat.
    let mut kinds = [true, false].into_iter().filter(|kind| chat.is_group != Some(!kind));
    (rule.sender.is_none() || identities.iter().any(|one| one.platform == chat.channel_type))
        && kinds.any(is_selected)
}

/// Returns the route that represents every chat which `rule` will match.
pub fn build_rule_route<'a>(topology: &'a Topology, rule: &'a Arc<Rule>) -> Option<Route<'a>> {
    let mut route = Route::from_rule(topology, rule, None)?;
    route.is_active &= !has_invalid_sender(rule) && find_shadowing_rule(topology, rule).is_none();
    Some(route)
}
