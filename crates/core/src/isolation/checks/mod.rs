//! The checks that produce findings, with one module for each kind of subject.

mod agents;
mod chats;
mod conversations;
mod routes;
mod rules;
mod sender_lists;

use std::sync::Arc;

use rayon::prelude::*;

use super::finding::Finding;
use super::known_senders::KnownSenders;
use super::route::Route;
use super::route_index::RouteIndex;
use crate::routing::topology::Agent;

/// Returns the findings for `chats` (the routes of each), for the agents for which `is_selected`
/// is true, and for all rules and links.
pub fn run<'a>(
    index: &RouteIndex<'a>,
    chats: Vec<&[Route<'a>]>,
    is_selected: impl Fn(&Arc<Agent>) -> bool + Send,
) -> Vec<Finding<'a>> {
    let known_senders = &KnownSenders::new(index.topology);
    let chat_findings = chats.into_par_iter().fold(Vec::new, |mut findings, chat_routes| {
        routes::check(index.topology, chat_routes, known_senders, &mut findings);
        chats::check(index, chat_routes, known_senders, &mut findings);
        findings
    });
    let check_agents_and_rules = || {
        let mut findings = Vec::new();
        agents::check(index, is_selected, known_senders, &mut findings);
        routes::check(index.topology, &index.rule_routes, known_senders, &mut findings);
        rules::check(index, &mut findings);
        findings
    };
    let (mut findings, chat_findings): (_, Vec<_>) =
        rayon::join(check_agents_and_rules, || chat_findings.flatten_iter().collect());
    findings.extend(chat_findings);
    findings
}
