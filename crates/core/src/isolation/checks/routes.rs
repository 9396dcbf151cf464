//! Findings about a single wiring or rule.

use entity::{SenderPolicy, SessionMode};

use super::sender_lists;
use crate::isolation::known_senders::KnownSenders;
use crate::isolation::{Finding, Kind, Route, Severity};
use crate::routing::topology::Topology;

pub fn check<'a>(
    topology: &Topology,
    routes: &[Route<'a>],
    known_senders: &KnownSenders,
    findings: &mut Vec<Finding<'a>>,
) {
    for &route in routes {
        if route.is_above_ceiling() && !route.is_disabled() {
            findings.push(Finding::for_route(Kind::AboveCeiling, route, move || {
                format!(
                    "{route} delivers nothing: {} is above the agent's ceiling of {}.",
                    route.classification, route.agent.classification_ceiling
                )
            }));
        }
        // A rule is checked once, not again for each chat that it matches.
        if route.source.wiring().is_some() || route.chat.is_none() {
            findings.extend(check_can_wake(route, known_senders));
            findings.extend(check_session_name(route));
            findings.extend(sender_lists::check(topology, route));
        }
    }
}

fn check_can_wake<'a>(route: Route<'a>, known_senders: &KnownSenders) -> Option<Finding<'a>> {
    if route.is_active {
        return has_no_known_sender(&route, known_senders).then(|| {
            Finding::for_route(Kind::NoKnownSender, route, move || {
                format!(
                    "{route} can never wake: it accepts known senders only, and nobody is known."
                )
            })
        });
    }
    if let Err(cause) = route.source.trigger() {
        let message =
            move || format!("{route} is disabled: its trigger rules are invalid ({cause}).");
        return Some(
            Finding::for_route(Kind::InvalidTrigger, route, message).with_severity(Severity::Error),
        );
    }
    let reason =
        route.inactive_reason().filter(|_| !route.is_disabled() && !route.is_above_ceiling())?;
    Some(Finding::for_route(Kind::NeverWakes, route, move || {
        format!("{route} can never wake: {reason}.")
    }))
}

/// Under request-approval an unknown sender can become known, so that policy is never a finding.
fn has_no_known_sender(route: &Route, known_senders: &KnownSenders) -> bool {
    !route.accepts_unknown_senders
        && route.policy != SenderPolicy::RequestApproval
        && !known_senders.has_trusted_sender(route)
        && !known_senders.has_untrusted_approval(route)
}

fn check_session_name(route: Route) -> Option<Finding> {
    let (mode, name) = route.source.session();
    let name = name.filter(|_| mode != SessionMode::AgentShared)?;
    let message =
        move || format!("{route} names the session {name:?}, which the mode {mode} ignores.");
    Some(Finding::for_route(Kind::UnusedSessionName, route, message).with_severity(Severity::Info))
}
