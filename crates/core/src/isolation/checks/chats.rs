//! Findings about the interaction of one chat's wirings.

use std::cmp::Reverse;

use crate::isolation::format_rule;
use crate::isolation::known_senders::KnownSenders;
use crate::isolation::rules::find_fallback_rule;
use crate::isolation::{Finding, Kind, Route, RouteIndex, Severity};
use crate::routing::topology::Wiring;
use crate::routing::trigger::{Engage, Trigger};

/// Limits the comparisons for each wiring, so that the work is linear in a chat's wiring count.
const MAX_COMPARED_ROUTES: usize = 16;

pub fn check<'a>(
    index: &RouteIndex<'a>,
    routes: &[Route<'a>],
    known_senders: &KnownSenders,
    findings: &mut Vec<Finding<'a>>,
) {
    findings.extend(check_disabled_wirings(index, routes));
    if routes.len() > 1 {
        check_competing_routes(routes, known_senders, findings);
    }
}

fn check_disabled_wirings<'a>(index: &RouteIndex<'a>, routes: &[Route<'a>]) -> Option<Finding<'a>> {
    let first = routes[0];
    if routes.iter().any(|route| route.is_active || route.source.enabled())
        || first.source.rule().is_some()
    {
        return None;
    }
    let chat = first.chat.filter(|chat| !chat.blocked)?;
    let rule = find_fallback_rule(index.topology, chat)?;
    let rule_route = Route::from_rule(index.topology, rule, None);
    let message = move || {
        format!(
            "No agent receives {}: its wirings are disabled, and still keep {} from applying.",
            first.format_chat(),
            format_rule(rule)
        )
    };
    let finding = Finding::new(
        Kind::AllWiringsDisabled,
        Severity::Info,
        [&chat.id, ""],
        routes.to_vec(),
        message,
    );
    Some(finding.with_routes(rule_route))
}

/// A wiring that can wake.
#[derive(Clone, Copy)]
struct CompetingRoute<'a> {
    route: Route<'a>,
    wiring: &'a Wiring,
    trigger: &'a Trigger,
}

fn check_competing_routes<'a>(
    routes: &[Route<'a>],
    known_senders: &KnownSenders,
    findings: &mut Vec<Finding<'a>>,
) {
    let competitor = |&route: &Route<'a>| {
        Some(CompetingRoute { route, wiring: route.source.wiring()?, trigger: route.trigger()? })
    };
    let mut competitors: Vec<_> =
        routes.iter().filter(|route| route.can_wake()).filter_map(competitor).collect();
    competitors.sort_by_key(|competitor| {
        (Reverse(competitor.wiring.priority), &competitor.route.agent.slug)
    });

    // `leaders` have a higher priority and no fallthrough. No leader separates the `peers`.
    let (mut leaders, mut peers): (Vec<CompetingRoute>, Vec<CompetingRoute>) = Default::default();
    for equals in competitors.chunk_by(|a, b| a.wiring.priority == b.wiring.priority) {
        for &competitor in equals {
            let route = competitor.route;
            if let Some(&CompetingRoute { route: above, .. }) = leaders
                .iter()
                .take(MAX_COMPARED_ROUTES)
                .find(|leader| leader.covers(&competitor, known_senders))
            {
                let message = move || {
                    let slug = &above.agent.slug;
                    format!(
                        "{route} can never wake: {slug} accepts the same messages at a higher priority."
                    )
                };
                findings.push(
                    Finding::for_route(Kind::AlwaysOutranked, route, message).with_routes([above]),
                );
                continue;
            }
            let peer = peers
                .iter()
                .rev()
                .take(MAX_COMPARED_ROUTES)
                .find_map(|peer| peer.find_simultaneous(&competitor, known_senders));
            if let Some([always, asked]) =
                peer.filter(|_| route.chat.is_some_and(|c| !c.listen_only))
            {
                let message = move || {
                    let (asked, always) = (&asked.agent.slug, &always.agent.slug);
                    format!(
                        "Whenever {asked} answers in {}, {always} answers too.",
                        route.format_chat()
                    )
                };
                findings.push(
                    Finding::for_route(Kind::AnswerTogether, route, message)
                        .with_routes([always, asked]),
                );
            }
            peers.push(competitor);
        }
        let before = leaders.len();
        leaders.extend(equals.iter().filter(|competitor| !competitor.wiring.fallthrough));
        if leaders.len() > before {
            peers.clear();
        }
    }
}

impl<'a> CompetingRoute<'a> {
    /// Returns the route that wakes whenever the other does, followed by the other. Fallthrough above
    /// a narrower trigger configures an observer, so across priorities each must cover the other.
    fn find_simultaneous(
        &self,
        other: &Self,
        known_senders: &KnownSenders,
    ) -> Option<[Route<'a>; 2]> {
        let equal = self.wiring.priority == other.wiring.priority;
        match (self.covers(other, known_senders), other.covers(self, known_senders)) {
            (true, both) if both || equal => Some([self.route, other.route]),
            (false, true) if equal => Some([other.route, self.route]),
            _ => None,
        }
    }

    /// Whether it provably accepts every message that `other` accepts.
    fn covers(&self, other: &Self, known_senders: &KnownSenders) -> bool {
        let (own, its) = (self.trigger, other.trigger);
        let by_roles = !other.route.accepts_unknown_senders
            && !known_senders.has_agent_role(&other.route.agent.id);
        let senders = match (own.include.is_empty(), its.include.is_empty()) {
            (true, true) => self.route.accepts_unknown_senders || by_roles,
            (true, false) => self.route.accepts_unknown_senders,
            (false, everyone) => !everyone && its.include.is_subset(&own.include),
        };
        senders
            && own.allow_bots >= its.allow_bots
            && self.fires_with(other)
            && own.exclude.is_subset(&its.exclude)
    }

    fn fires_with(&self, other: &Self) -> bool {
        let (own, its) = (self.trigger, other.trigger);
        let is_dm = self.route.chat.is_some_and(|chat| chat.is_group == Some(false));
        let names = || {
            let mut names = its.written.names.iter().flatten();
            names.all(|name| own.is_named_in(&format!("@{}", name.trim().trim_start_matches('@'))))
        };
        // A wiring that never wakes never sticks.
        let outranks = self.wiring.priority > other.wiring.priority && !self.wiring.fallthrough;
        match (own.engage, its.engage) {
            (Engage::Always, _) => true,
            (Engage::Mention | Engage::MentionSticky, _) if is_dm => true,
            (Engage::Pattern, Engage::Pattern) => own.written.pattern == its.written.pattern,
            (Engage::Mention | Engage::MentionSticky, Engage::Mention) => names(),
            (Engage::Mention, Engage::MentionSticky) => outranks && names(),
            (Engage::MentionSticky, Engage::MentionSticky) => {
                (outranks || own.written == its.written) && names()
            }
            _ => false,
        }
    }
}
