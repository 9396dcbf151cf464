//! A finding: a probable configuration error that an operator should review.

use std::sync::Arc;

use super::MAX_LISTED_ITEMS;
use super::route::Route;
use crate::routing::topology::{Agent, Chat, QuickSet, Rule, Wiring};

/// Ordered from the highest severity to the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    PublicConversation,
    RepliesBlocked,
    InvalidTrigger,
    MixedClassification,
    MixedAudience,
    PublicMainAgent,
    PublicLink,
    AboveCeiling,
    NeverWakes,
    NoKnownSender,
    AlwaysOutranked,
    AnswerTogether,
    AllWiringsDisabled,
    ShadowedRule,
    UnreachableRule,
    RuleMatchesNobody,
    UnusedSessionName,
    UnknownTimeZone,
    UntrustedConversation,
    PastConversation,
    ChatIdAsSender,
}

impl Kind {
    pub fn fix(self) -> &'static str {
        match self {
            Self::PublicConversation => {
                "Give the open chats sessions of their own, or another agent."
            }
            Self::RepliesBlocked => {
                "Give each classification its own session name, or classify the chats alike."
            }
            Self::InvalidTrigger => {
                "Save the trigger rules again through the API, which checks them."
            }
            Self::MixedClassification => "Use one agent for each classification.",
            Self::MixedAudience => {
                "Use a separate agent for the chats that are open to unknown senders."
            }
            Self::PublicMainAgent => {
                "Let another agent serve unknown senders, or admit known senders only."
            }
            Self::PublicLink => {
                "Remove the link, unless unknown senders may learn what its target knows."
            }
            Self::AboveCeiling => "Raise the agent's ceiling, or give the chat to another agent.",
            Self::NeverWakes => "Change its trigger rules, or delete it.",
            Self::NoKnownSender => {
                "Grant someone a role, list them in includeSenders, or relax the sender policy."
            }
            Self::AlwaysOutranked => {
                "Raise its priority, or give the higher wiring fallthrough or a narrower trigger."
            }
            Self::AnswerTogether => "Give them different triggers, or different priorities.",
            Self::AllWiringsDisabled => "Enable a wiring, or delete them so that the rule applies.",
            Self::ShadowedRule => {
                "Wire the rule's agent to those chats, at a higher priority and with the contact \
                 in includeSenders."
            }
            Self::UnreachableRule => "Raise its priority, or delete one of the two rules.",
            Self::RuleMatchesNobody => {
                "Write the sender like `slack:U1`, and link them to an identity on the rule's platform."
            }
            Self::UnusedSessionName => "Use the mode agent-shared, or remove the session name.",
            Self::UnknownTimeZone => "Name an IANA zone, such as `Europe/Berlin`.",
            Self::UntrustedConversation => {
                "Grant the sender a role, or give that chat sessions of its own."
            }
            Self::PastConversation => "Reset the session, or use another session name.",
            Self::ChatIdAsSender => "Replace it with the ids of the senders, or remove it.",
        }
    }
}

pub struct Finding<'a> {
    pub kind: Kind,
    pub severity: Severity,
    /// The id of the row that it concerns, and a discriminator among findings of one kind.
    subject: [&'a str; 2],
    /// The routes that it concerns, with those that the message names first.
    pub(super) routes: Vec<Route<'a>>,
    /// An agent that it concerns apart from any route.
    pub(super) agent: Option<&'a Arc<Agent>>,
    message: Box<dyn Fn() -> String + Send + 'a>,
}

impl<'a> Finding<'a> {
    pub(super) fn new(
        kind: Kind,
        severity: Severity,
        subject: [&'a str; 2],
        routes: Vec<Route<'a>>,
        message: impl Fn() -> String + Send + 'a,
    ) -> Self {
        Self { kind, severity, subject, routes, agent: None, message: Box::new(message) }
    }

    /// Returns a warning about `route`.
    pub(super) fn for_route(
        kind: Kind,
        route: Route<'a>,
        message: impl Fn() -> String + Send + 'a,
    ) -> Self {
        let chat = route.source.rule().and(route.chat).map_or("", |chat| &chat.id);
        Self::new(kind, Severity::Warning, [route.source.id(), chat], vec![route], message)
    }

    pub(super) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub(super) fn with_routes(mut self, others: impl IntoIterator<Item = Route<'a>>) -> Self {
        self.routes.extend(others);
        self
    }

    pub(super) fn with_agent(self, agent: &'a Arc<Agent>) -> Self {
        Self { agent: Some(agent), ..self }
    }

    pub(super) fn identity(&self) -> (Kind, [&'a str; 2]) {
        (self.kind, self.subject)
    }

    /// Sorts by severity, in an order that is stable under other changes to the topology.
    pub fn rank(&self) -> (u16, [&'a str; 2]) {
        (u16::from_be_bytes([self.severity as u8, self.kind as u8]), self.subject)
    }

    /// Returns a stable key. Keys sort in the same order as [`Self::rank`].
    pub fn key(&self) -> String {
        let [row, part] = self.subject;
        format!("{}.{:02}.{row} {part}", self.severity as u8, self.kind as u8)
    }

    pub fn format_message(&self) -> String {
        (self.message)()
    }

    pub fn concerns_agent(&self, id: &str) -> bool {
        self.routes.iter().map(|route| route.agent).chain(self.agent).any(|agent| agent.id == id)
    }

    pub fn concerns_chat(&self, id: &str) -> bool {
        self.routes.iter().any(|route| route.chat.is_some_and(|chat| chat.id == id))
    }

    /// Returns the number of chats that it concerns, listed or not.
    pub fn chat_count(&self) -> usize {
        self.routes
            .iter()
            .filter_map(|route| route.chat.map(Arc::as_ptr))
            .collect::<QuickSet<_>>()
            .len()
    }

    pub fn agents(&self) -> Vec<Arc<Agent>> {
        list_distinct(self.routes.iter().map(|route| route.agent).chain(self.agent))
    }

    pub fn chats(&self) -> Vec<Arc<Chat>> {
        list_distinct(self.routes.iter().filter_map(|route| route.chat))
    }

    pub fn wirings(&self) -> Vec<Arc<Wiring>> {
        list_distinct(self.routes.iter().filter_map(|route| route.source.wiring()))
    }

    pub fn rules(&self) -> Vec<Arc<Rule>> {
        list_distinct(self.routes.iter().filter_map(|route| route.source.rule()))
    }
}

fn list_distinct<'a, T: 'a>(rows: impl Iterator<Item = &'a Arc<T>>) -> Vec<Arc<T>> {
    let mut listed: Vec<Arc<T>> = Vec::new();
    for row in rows {
        if listed.len() == MAX_LISTED_ITEMS {
            break;
        }
        if !listed.iter().any(|seen| Arc::ptr_eq(seen, row)) {
            listed.push(row.clone());
        }
    }
    listed
}
