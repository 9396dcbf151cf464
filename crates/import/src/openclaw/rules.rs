//! Routing rules: each route, combined with the access settings of each scope that it matches.

use std::collections::{HashMap, HashSet};

use super::access::{Access, Senders};
use super::routes::Route;
use super::scope::Scope;
use crate::{Import, list_id_forms};
use patchbay_core::document::{Rule, without_defaults};
use patchbay_core::routing::address::Address;

pub fn add_rules(import: &mut Import, scopes: &[Scope], routes: &[Route]) {
    for is_group in [false, true] {
        // A scope needs rules of its own only where it differs from the next broader one.
        let (mut global, mut platform) = (Vec::new(), Vec::new());
        let mut by_platform: Vec<Vec<Rule>> = Vec::new();
        for scope in scopes {
            let matching_routes = scope.filter_routes(routes, is_group);
            let rules = if is_group {
                build_group_rules(import, scope, &matching_routes)
            } else {
                build_dm_rules(import, scope, &matching_routes)
            };
            let needed = match (&scope.platform, &scope.account) {
                (_, Some(_)) => rules != platform,
                (Some(_), None) => rules != global,
                (None, None) => true,
            };
            if scope.account.is_none() {
                by_platform.push(Vec::new());
                platform.clone_from(&rules);
            }
            if scope.platform.is_none() {
                global.clone_from(&rules);
            }
            let scoped_rules = rules.into_iter().filter(|_| needed).map(|rule| Rule {
                channel_type: scope.platform.clone(),
                account: scope.account.clone(),
                ..rule
            });
            if let Some(broader) = by_platform.last_mut() {
                broader.splice(..0, scoped_rules);
            }
        }
        for mut rules in by_platform {
            assign_priorities(&mut rules);
            import.document.rules.extend(rules);
        }
    }
}

fn build_dm_rules(import: &mut Import, scope: &Scope, routes: &[&Route]) -> Vec<Rule> {
    let access = scope.get_dm_access(import);
    // A rule admits the sender that it names, so it needs no list.
    let build_sender_rule = |route: &Route, sender: &Address| {
        let mut rule =
            build_rule(route, &Access { senders: Senders::Everyone, ..access.clone() }, false);
        rule.sender_policy = None;
        Rule { sender: Some(sender.to_string()), ..rule }
    };
    let mut rules = Vec::new();
    for route in take_until_unconditional(
        routes.iter().copied().filter(|route| route.roles.is_empty()),
        None,
    ) {
        let Some(peer) = &route.peer else {
            if let Senders::Paired(paired) = &access.senders {
                rules.extend(paired.iter().map(|sender| build_sender_rule(route, sender)));
            }
            rules.push(build_rule(route, &access, false));
            continue;
        };
        for sender in list_id_forms(scope.platform(), peer) {
            let mut rule = build_sender_rule(route, &sender);
            if !access.senders.admits(&sender) {
                rule.trigger_rules.get_or_insert_default().exclude_senders =
                    Some(vec![sender.to_string()]);
                import.add_note(format!(
                    "{}:{peer} is bound to `{}`, but OpenClaw does not admit them, so their rule \
                     excludes them.",
                    scope.platform(),
                    route.agent.slug
                ));
            }
            rules.push(rule);
        }
    }
    remove_shadowed(rules)
}

fn build_group_rules(import: &mut Import, scope: &Scope, routes: &[&Route]) -> Vec<Rule> {
    let guilds = scope.channel.guilds.keys().filter(|id| *id != "*").map(|id| Some(id.as_str()));
    let mut rules = Vec::new();
    for guild in guilds.chain([None]) {
        let access = scope.get_group_access(import, guild, None);
        let open = Access { senders: Senders::Everyone, ..access.clone() };
        for route in take_until_unconditional(
            routes.iter().copied().filter(|route| route.peer.is_none()),
            guild,
        ) {
            let for_role = |role: Option<&String>| {
                let access = if role.is_some_and(|role| access.roles.contains(role)) {
                    &open
                } else {
                    &access
                };
                let space = guild.map(str::to_owned).or(route.space.clone());
                Rule { space, sender_role: role.cloned(), ..build_rule(route, access, true) }
            };
            if route.roles.is_empty() {
                rules.extend(access.roles.iter().map(Some).chain([None]).map(for_role));
                continue;
            }
            let (admitted, others): (Vec<_>, Vec<_>) =
                route.roles.iter().partition(|role| access.roles.contains(role));
            if let Some(role) = others.first().filter(|_| !access.roles.is_empty()) {
                import.add_note(format!(
                    "The role {role} is bound but not admitted; a second role \
                     does not admit its holders here."
                ));
            }
            rules.extend(admitted.into_iter().chain(others).map(Some).map(for_role));
        }
    }
    remove_shadowed(rules)
}

/// The routes that can match in `space`, up to the first that always does.
pub fn take_until_unconditional<'a>(
    routes: impl Iterator<Item = &'a Route>,
    space: Option<&str>,
) -> Vec<&'a Route> {
    let mut possible = Vec::new();
    for route in routes
        .filter(|route| route.space.as_deref().zip(space).is_none_or(|(own, space)| own == space))
    {
        possible.push(route);
        if route.peer.is_none()
            && route.roles.is_empty()
            && (route.space.is_none() || space.is_some())
        {
            break;
        }
    }
    possible
}

fn build_rule(route: &Route, access: &Access, is_group: bool) -> Rule {
    let disabled = !route.enabled || !access.enabled;
    Rule {
        agent: route.agent.slug.clone(),
        space: route.space.clone(),
        is_group: Some(is_group),
        session_mode: Some(route.get_session_mode(is_group)),
        sender_policy: Some(access.senders.get_policy()),
        trigger_rules: without_defaults(route.build_trigger_rules(access)),
        enabled: disabled.then_some(false),
        if_missing: (disabled && !access.is_disabled_in_source).then_some(true),
        ..Default::default()
    }
}

/// Removes each rule for which an earlier rule matches all of its messages.
fn remove_shadowed(mut rules: Vec<Rule>) -> Vec<Rule> {
    let mut seen: HashMap<_, HashSet<_>> = HashMap::new();
    rules.retain(|rule| {
        let spaces = seen.entry((rule.sender.clone(), rule.sender_role.clone())).or_default();
        !spaces.contains(&None) && spaces.insert(rule.space.clone())
    });
    rules
}

/// Makes the first matching rule win, raising priorities only where a later one is more specific.
fn assign_priorities(rules: &mut [Rule]) {
    let (mut priority, mut next_specificity) = (0, [false; 4]);
    for rule in rules.iter_mut().rev() {
        let specificity =
            [&rule.sender, &rule.sender_role, &rule.space, &rule.account].map(Option::is_some);
        priority += i32::from(specificity < next_specificity);
        next_specificity = specificity;
        rule.priority = (priority > 0).then_some(priority);
    }
}
