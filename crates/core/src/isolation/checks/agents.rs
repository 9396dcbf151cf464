//! Findings about an agent whose chats differ in classification or in audience.

use std::sync::Arc;

use chrono_tz::Tz;

use super::conversations;
use crate::isolation::known_senders::KnownSenders;
use crate::isolation::{AgentRoutes, Finding, Kind, Route, RouteIndex, Severity};
use crate::routing::topology::{Agent, QuickMap, QuickSet, Topology};

pub fn check<'a>(
    index: &RouteIndex<'a>,
    is_selected: impl Fn(&Arc<Agent>) -> bool,
    known_senders: &KnownSenders,
    findings: &mut Vec<Finding<'a>>,
) {
    let links = index.topology.links.iter();
    let linked: QuickSet<_> =
        links.flat_map(|link| [&link.from_agent_group_id, &link.to_agent_group_id]).collect();
    let mut audiences = QuickMap::default();
    for agent_routes in
        index.group_by_agent(|agent| is_selected(agent) || linked.contains(&agent.id))
    {
        let (agent_routes, agent) = (&agent_routes, agent_routes.routes()[0].agent);
        let audience = Audience::new(agent_routes.routes());
        if linked.contains(&agent.id) {
            audiences.insert(agent.id.as_str(), audience);
        }
        if !is_selected(agent) {
            continue;
        }
        findings.extend(check_mixed_classification(agent_routes));
        findings.extend(check_mixed_audience(agent_routes, audience));
        findings.extend(check_public_main_agent(agent_routes, audience));
        for conversation in agent_routes.conversations() {
            conversations::check(index, conversation, known_senders, findings);
        }
    }
    check_public_links(index.topology, &audiences, findings);
    check_unknown_time_zones(index.topology, findings);
}

/// One route that accepts unknown senders, and one that does not.
#[derive(Clone, Copy)]
struct Audience<'a> {
    open: Option<Route<'a>>,
    private: Option<Route<'a>>,
}

impl<'a> Audience<'a> {
    fn new(routes: &[Route<'a>]) -> Self {
        let find =
            |open| routes.iter().find(|route| route.accepts_unknown_senders == open).copied();
        Self { open: find(true), private: find(false) }
    }
}

/// Returns `examples`, which the message names, followed by `routes`.
fn prepend_examples<'a>(examples: [Route<'a>; 2], routes: &[Route<'a>]) -> Vec<Route<'a>> {
    [&examples, routes].concat()
}

fn check_mixed_classification<'a>(agent_routes: &AgentRoutes<'a>) -> Option<Finding<'a>> {
    let low = *agent_routes.routes().iter().min_by_key(|route| route.classification)?;
    let high = *agent_routes.routes().iter().max_by_key(|route| route.classification)?;
    let message = move || {
        format!(
            "{} receives {} ({}) and {} ({}). Taint follows a session, and the runner separates \
             memory by level, but both chats use the same tools and writable directories.",
            high.agent.slug,
            high.format_chat(),
            high.classification,
            low.format_chat(),
            low.classification
        )
    };
    (low.classification < high.classification).then(|| {
        let routes = prepend_examples([high, low], agent_routes.routes());
        Finding::new(
            Kind::MixedClassification,
            Severity::Warning,
            [&low.agent.id, ""],
            routes,
            message,
        )
    })
}

fn check_mixed_audience<'a>(
    agent_routes: &AgentRoutes<'a>,
    audience: Audience<'a>,
) -> Option<Finding<'a>> {
    let (open, private) = audience.open.zip(audience.private)?;
    let routes = prepend_examples([open, private], agent_routes.routes());
    Some(Finding::new(
        Kind::MixedAudience,
        Severity::Warning,
        [&open.agent.id, ""],
        routes,
        move || {
            format!(
                "{} receives unknown senders in {} and only known senders in {}. Unknown senders \
                 do not reach its shared memory, but they use its instructions, skills and tools.",
                open.agent.slug,
                open.format_chat(),
                private.format_chat()
            )
        },
    ))
}

fn check_public_main_agent<'a>(
    agent_routes: &AgentRoutes<'a>,
    audience: Audience<'a>,
) -> Option<Finding<'a>> {
    let open = audience.open.filter(|route| route.agent.is_main)?;
    let routes = agent_routes
        .routes()
        .iter()
        .filter(|route| route.accepts_unknown_senders)
        .copied()
        .collect();
    Some(Finding::new(
        Kind::PublicMainAgent,
        Severity::Warning,
        [&open.agent.id, ""],
        routes,
        move || {
            format!(
                "Unknown senders in {} reach {}, the main agent, which may write to any chat and ask any agent.",
                open.format_chat(),
                open.agent.slug
            )
        },
    ))
}

fn check_public_links<'a>(
    topology: &'a Topology,
    audiences: &QuickMap<&str, Audience<'a>>,
    findings: &mut Vec<Finding<'a>>,
) {
    findings.extend(topology.links.iter().filter_map(|link| {
        let open = audiences.get(link.from_agent_group_id.as_str())?.open?;
        let private = audiences.get(link.to_agent_group_id.as_str())?.private?;
        let routes = vec![open, private];
        Some(Finding::new(Kind::PublicLink, Severity::Warning, [&link.id, ""], routes, move || {
            format!(
                "Unknown senders in {} reach {}, which may send questions to {}, which receives {}.",
                open.format_chat(),
                open.agent.slug,
                private.agent.slug,
                private.format_chat()
            )
        }))
    }));
}

fn check_unknown_time_zones<'a>(topology: &'a Topology, findings: &mut Vec<Finding<'a>>) {
    for agent in topology.agents.iter() {
        let inherited_zone = agent.time_zone.as_ref().or(topology.settings().time_zone.as_ref());
        let zones = [
            (Some(&agent.reset_time_zone), "daily resets use UTC"),
            (inherited_zone, "its schedules and prompts ignore it"),
        ];
        let unknown = zones.into_iter().find_map(|(zone, effect)| {
            zone.filter(|zone| zone.parse::<Tz>().is_err()).map(|zone| (zone, effect))
        });
        let Some((zone, effect)) = unknown else { continue };
        let slug = &agent.slug;
        let message = move || format!("The time zone {zone:?} of {slug} is unknown, so {effect}.");
        let finding = Finding::new(
            Kind::UnknownTimeZone,
            Severity::Warning,
            [&agent.id, ""],
            vec![],
            message,
        );
        findings.push(finding.with_agent(agent));
    }
}
