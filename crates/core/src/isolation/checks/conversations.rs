//! Findings about a session that several chats enter.

use crate::isolation::known_senders::KnownSenders;
use crate::isolation::rules::can_select_rule;
use crate::isolation::sharing::find_past_members;
use crate::isolation::{Conversation, Finding, Kind, Route, RouteIndex, Severity};

/// `routes` are all the routes of one conversation.
pub fn check<'a>(
    index: &RouteIndex<'a>,
    routes: &[Route<'a>],
    known_senders: &KnownSenders,
    findings: &mut Vec<Finding<'a>>,
) {
    findings.extend(check_write_down(routes));
    if let Conversation::AgentShared(_) = routes[0].conversation {
        let audience = check_unknown_senders(routes);
        findings.extend(audience.or_else(|| check_approved_senders(routes, known_senders)));
        findings.extend(check_past_chats(index, routes));
    }
}

fn get_subject<'a>(route: &Route<'a>) -> [&'a str; 2] {
    // Session names are trimmed, so none starts with a space.
    let session = match route.conversation {
        Conversation::AgentShared(name) => name.unwrap_or_default(),
        _ => " per-person",
    };
    [&route.agent.id, session]
}

/// Sharing a session between open chats may be intended. Sharing it with a private chat, or with
/// every chat that a rule matches, is not.
fn check_unknown_senders<'a>(routes: &[Route<'a>]) -> Option<Finding<'a>> {
    let open = *routes.iter().find(|route| route.accepts_unknown_senders)?;
    let private = routes.iter().find(|route| !route.accepts_unknown_senders);
    let other = *private.or_else(|| routes.iter().find(|route| route.chat.is_none()))?;
    let message = move || {
        format!(
            "Unknown senders in {} talk to {} in the conversation that holds the messages of {}{}.",
            open.format_chat(),
            open.agent.slug,
            if other.accepts_unknown_senders { "all " } else { "" },
            other.format_chat()
        )
    };
    let routes = [&[open, other], routes].concat();
    Some(Finding::new(
        Kind::PublicConversation,
        Severity::Error,
        get_subject(&open),
        routes,
        message,
    ))
}

/// An approval is for one chat, but the conversation holds the messages of the other chats too.
fn check_approved_senders<'a>(
    routes: &[Route<'a>],
    known_senders: &KnownSenders,
) -> Option<Finding<'a>> {
    let approved = *routes.iter().find(|route| {
        route.chat.is_some()
            && !route.accepts_unknown_senders
            && known_senders.has_untrusted_approval(route)
    })?;
    let other = *routes.iter().find(|route| route.chat_key() != approved.chat_key())?;
    let message = move || {
        format!(
            "A sender who is approved in {}, but not trusted, talks to {} in the conversation that \
             holds the messages of {}. That conversation then has no shared memory.",
            approved.format_chat(),
            approved.agent.slug,
            other.format_chat()
        )
    };
    let (subject, routes) = (get_subject(&approved), [&[approved, other], routes].concat());
    Some(Finding::new(Kind::UntrustedConversation, Severity::Warning, subject, routes, message))
}

fn check_past_chats<'a>(index: &RouteIndex<'a>, routes: &[Route<'a>]) -> Option<Finding<'a>> {
    let (topology, first) = (index.topology, routes[0]);
    let records = index.history.get_records(&first.agent.id).iter();
    let records = records.filter(|record| record.conversation() == first.conversation);
    // The chats that a conditional rule matches have no routes of their own.
    let rules: Vec<_> = routes
        .iter()
        .filter(|one| one.chat.is_none())
        .filter_map(|one| one.source.rule())
        .collect();
    let is_routed_by_rule = |chat_id: &str| {
        let chat = topology.chats.get(chat_id).filter(|_| !topology.is_wired(chat_id));
        chat.is_some_and(|chat| rules.iter().any(|rule| can_select_rule(topology, rule, chat)))
    };
    let mut members = find_past_members(topology, routes, records).into_iter();
    let past = members.find(|member| !is_routed_by_rule(member.chat_key()))?;
    let message = move || {
        format!(
            "{} receives {} in a conversation that still holds earlier messages from {}.",
            first.agent.slug,
            first.format_chat(),
            past.format_chat(topology)
        )
    };
    let (subject, routes) = (get_subject(&first), routes.to_vec());
    Some(Finding::new(Kind::PastConversation, Severity::Warning, subject, routes, message))
}

fn check_write_down<'a>(routes: &[Route<'a>]) -> Option<Finding<'a>> {
    let high = *routes.iter().max_by_key(|route| route.classification)?;
    let mut blocked = routes.iter().copied().filter(|route| {
        route.classification < high.classification
            && route.can_wake()
            && route.chat.is_none_or(|chat| !chat.listen_only)
    });
    let low = blocked.next()?;
    let (severity, owner) = match high.conversation {
        Conversation::PerPerson => (Severity::Warning, "a person's"),
        _ => (Severity::Error, "their"),
    };
    let message = move || {
        format!(
            "A message in {} taints {owner} conversation with {} as {}. From then on, its replies \
             to {} ({}) are blocked as a write-down.",
            high.format_chat(),
            high.agent.slug,
            high.classification,
            low.format_chat(),
            low.classification
        )
    };
    let finding =
        Finding::new(Kind::RepliesBlocked, severity, get_subject(&high), vec![high, low], message);
    Some(finding.with_routes(blocked))
}
