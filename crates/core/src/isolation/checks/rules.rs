//! Findings about routing rules that do not receive the messages that they match.

use std::collections::HashMap;
use std::sync::Arc;

use crate::isolation::format_rule;
use crate::isolation::rules::{find_shadowing_rule, has_invalid_sender};
use crate::isolation::{Finding, Kind, MAX_LISTED_ITEMS, Route, RouteIndex, Severity};
use crate::routing::address::{Address, ChatAddress, DEFAULT_ACCOUNT};
use crate::routing::topology::{Id, Rule, Topology};

pub fn check<'a>(index: &RouteIndex<'a>, findings: &mut Vec<Finding<'a>>) {
    let mut wired = None;
    for &route in &index.rule_routes {
        let Some(rule) = route.source.rule().filter(|rule| rule.enabled) else { continue };
        let mut identities =
            rule.contact.as_ref().map(|contact| index.topology.linked(contact)).unwrap_or_default();
        identities
            .retain(|one| rule.channel_type.as_ref().is_none_or(|only| *only == one.platform));

        if rule.sender.is_some() && identities.is_empty() {
            let reason = match has_invalid_sender(rule) {
                true => "its sender is not an address",
                false => "its sender has no identity on its platform",
            };
            let message = move || format!("{route} matches nobody: {reason}.");
            findings.push(
                Finding::for_route(Kind::RuleMatchesNobody, route, message)
                    .with_severity(Severity::Error),
            );
        } else if let Some(better) = find_shadowing_rule(index.topology, rule) {
            let message = move || {
                let state = if better.enabled { "" } else { ", although it is disabled" };
                format!("{route} is never selected: {} comes first{state}.", format_rule(better))
            };
            let finding = Finding::for_route(Kind::UnreachableRule, route, message);
            findings.push(finding.with_routes(Route::from_rule(index.topology, better, None)));
        } else if !identities.is_empty() {
            let wired = wired.get_or_insert_with(|| WiredChats::new(index));
            findings.extend(check_wired_chats(index.topology, wired, route, &identities));
        }
    }
}

/// Any wired chat shadows a contact rule. Only in the contact's own DM is that a warning.
fn check_wired_chats<'a>(
    topology: &'a Topology,
    wired: &mut WiredChats<'_, 'a>,
    route: Route<'a>,
    identities: &[Address],
) -> Option<Finding<'a>> {
    let rule = route.source.rule()?;
    let account = rule.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
    let own_dms = identities.iter().filter(|_| rule.is_group != Some(true)).filter_map(|one| {
        let chat = topology.chat_at(&ChatAddress::new(&one.platform, account, &one.id))?;
        let wiring = topology.wirings_of_chat(&chat.id).next()?;
        let elsewhere = topology.wiring_between(&rule.agent_group_id, &chat.id).is_none();
        Route::from_wiring(topology, wiring).filter(|_| elsewhere)
    });
    let mut shadows: Vec<_> = own_dms.collect();
    let severity = if shadows.is_empty() { Severity::Info } else { Severity::Warning };
    for one in identities {
        if shadows.len() < MAX_LISTED_ITEMS {
            shadows.extend(wired.find_chats_without_agent(rule, &one.platform));
        }
    }
    let first = *shadows.first()?;
    let message = move || {
        format!(
            "{route} does not apply in {}, which is wired to {}: rules serve only chats without wirings.",
            first.format_chat(),
            first.agent.slug
        )
    };
    Some(
        Finding::for_route(Kind::ShadowedRule, route, message)
            .with_severity(severity)
            .with_routes(shadows),
    )
}

type Search<'a> = (String, Option<&'a str>, Option<bool>, &'a str);

/// The wired DMs and groups, each in the order of their addresses.
struct WiredChats<'s, 'a> {
    by_kind: [Vec<&'s [Route<'a>]>; 2],
    /// A search skips the agent's own chats, so its many contacts must not each repeat it.
    found: HashMap<Search<'a>, Vec<Route<'a>>>,
}

impl<'s, 'a> WiredChats<'s, 'a> {
    fn new(index: &'s RouteIndex<'a>) -> Self {
        let wired = index.group_by_chat().filter(|routes| routes[0].source.wiring().is_some());
        let (dms, groups) = wired
            .partition(|routes| routes[0].chat.is_some_and(|chat| chat.is_group == Some(false)));
        Self { by_kind: [dms, groups], found: HashMap::new() }
    }

    /// Returns a sample of the chats that `rule` matches, and that are wired to other agents only.
    fn find_chats_without_agent(&mut self, rule: &'a Arc<Rule>, platform: &str) -> &[Route<'a>] {
        let (account, agent_id) = (rule.account.as_deref(), rule.agent_group_id.as_str());
        let position = |routes: &[Route<'a>]| {
            let own =
                routes[0].chat.map(|chat| (&*chat.channel_type, account.and(Some(&*chat.account))));
            own.cmp(&Some((platform, account)))
        };
        let search = || {
            let kinds = [false, true].into_iter().zip(&self.by_kind);
            let kinds = kinds.filter(|(kind, _)| rule.is_group.is_none_or(|only| only == *kind));
            let matching = kinds.flat_map(|(_, chats)| {
                let start = chats.partition_point(|routes| position(routes).is_lt());
                chats[start..].iter().take_while(|routes| position(routes).is_eq())
            });
            // A chat's routes come in the order of their agents' ids.
            let agent = Some(Id::of(agent_id));
            let agent_of = |route: &Route| route.source.wiring().map(|wiring| wiring.agent);
            let unwired_to_agent = matching
                .filter(move |routes| routes.binary_search_by_key(&agent, agent_of).is_err());
            unwired_to_agent.map(|routes| routes[0]).take(MAX_LISTED_ITEMS).collect()
        };
        self.found
            .entry((platform.to_owned(), account, rule.is_group, agent_id))
            .or_insert_with(search)
    }
}
