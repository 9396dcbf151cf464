//! Findings.

use std::collections::HashSet;

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};

use super::{ChatLabel, Paging};
use crate::arguments::chat_id;
use crate::connection::connection;
use crate::ordering::FindingOrder;
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::isolation::{self, HistoryScope, RouteIndex};
use patchbay_store::repositories::lists::Order;

/// The severity of a finding.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "isolation::Severity")]
pub enum Severity {
    /// Messages reach people whom they should not, or a route does not work at all.
    Error,
    /// Probably unintended.
    Warning,
    /// Informational.
    Info,
}

/// What was found. A chat is open when its agent accepts unknown senders there.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "isolation::Kind")]
pub enum FindingKind {
    /// An open chat shares a conversation with a private one, or with every chat that a rule matches.
    PublicConversation,
    /// A conversation's taint will block replies to its chats of lower classification.
    RepliesBlocked,
    /// Trigger rules do not parse or compile.
    #[graphql(name = "BROKEN_TRIGGER")]
    InvalidTrigger,
    /// One agent receives chats of different classification.
    MixedClassification,
    /// One agent receives an open and a private chat.
    MixedAudience,
    /// The main agent receives an open chat.
    PublicMainAgent,
    /// An agent with an open chat may send questions to one with a private chat.
    PublicLink,
    /// A chat is above its agent's ceiling.
    AboveCeiling,
    /// Trigger rules let no message in.
    NeverWakes,
    /// Only known senders are accepted, and nobody is known.
    NoKnownSender,
    /// A higher wiring accepts every message that this one would.
    AlwaysOutranked,
    /// Whenever one wiring answers, another does too.
    AnswerTogether,
    /// A chat's wirings are all disabled, and still keep a routing rule from applying.
    #[graphql(name = "SILENCED_CHAT")]
    AllWiringsDisabled,
    /// A chat's wirings keep a contact rule from applying.
    ShadowedRule,
    /// A better rule matches every message that this one matches.
    UnreachableRule,
    /// A rule's sender is no address, or has no identity on the rule's platform.
    RuleMatchesNobody,
    /// A session name is set, but the mode is not AGENT_SHARED.
    UnusedSessionName,
    /// An agent's time zone is unknown.
    UnknownTimeZone,
    /// A sender who is approved in one chat, but not trusted, enters a conversation of several chats.
    UntrustedConversation,
    /// An active conversation holds messages from a chat that is no longer routed to it.
    PastConversation,
    /// `includeSenders`, `excludeSenders` or a rule's `sender` contains the id of a chat.
    ChatIdAsSender,
}

/// Something in the configuration that an operator should look at.
#[derive(SimpleObject)]
pub struct Finding {
    /// Stable for as long as the finding exists at this severity.
    key: String,
    /// What was found.
    kind: FindingKind,
    /// Its severity.
    severity: Severity,
    /// What was found, for a person.
    message: String,
    /// What would resolve it.
    fix: String,
    /// The slugs of up to 20 of the agents concerned.
    agents: Vec<String>,
    /// Up to 20 of the chats concerned, with those in `message` first.
    chats: Vec<ChatLabel>,
    /// How many chats it concerns; for SHADOWED_RULE, at least.
    chat_count: usize,
    /// Up to 20 of the wirings concerned.
    wiring_ids: Vec<ID>,
    /// Up to 20 of the routing rules concerned.
    rule_ids: Vec<ID>,
}

connection! {
    /// A page of findings, the highest severity first.
    FindingConnection(Finding)
}

impl FindingConnection {
    pub(super) fn new(findings: &[isolation::Finding], paging: &Paging) -> Self {
        Self(paging.build_page(
            findings,
            |finding| finding.rank(),
            |finding| Finding {
                key: finding.key(),
                kind: finding.kind.into(),
                severity: finding.severity.into(),
                message: finding.format_message(),
                fix: finding.kind.fix().to_owned(),
                agents: finding.agents().iter().map(|agent| agent.slug.clone()).collect(),
                chats: finding.chats().iter().map(|chat| ChatLabel::new(chat)).collect(),
                chat_count: finding.chat_count(),
                wiring_ids: finding.wirings().iter().map(|wiring| ID::from(&wiring.id)).collect(),
                rule_ids: finding.rules().iter().map(|rule| ID::from(&rule.id)).collect(),
            },
        ))
    }
}

/// Filters a list of findings.
#[derive(Default, InputObject)]
pub struct FindingFilter {
    /// Their kind.
    kind: Option<FindingKind>,
    /// This severity and higher ones.
    min_severity: Option<Severity>,
    /// The slug of an agent that they concern.
    agent: Option<String>,
    /// Slugs, of which they name at least one in `agents`.
    agents: Option<HashSet<String>>,
    /// The address of a chat that they concern, even where they do not name it.
    chat: Option<String>,
    /// The account of `chat`.
    account: Option<String>,
}

#[derive(Default)]
pub struct FindingQuery;

#[Object]
impl FindingQuery {
    /// What the isolation report finds in the configuration.
    async fn findings(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<FindingFilter>,
        order_by: Option<FindingOrder>,
    ) -> Result<FindingConnection> {
        let (service, filter) = (service(ctx), filter.unwrap_or_default());
        let is_reversed = order_by.is_some_and(|order| Order::from(order).is_ascending);
        let paging = Paging { is_reversed, ..Paging::new(first, after)? };
        let agent = service.resolve_agent_id(filter.agent.as_deref()).await?;
        let chat = chat_id(service, filter.chat.as_deref(), filter.account.as_deref())?;
        let is_selected = move |finding: &isolation::Finding| {
            filter.kind.is_none_or(|kind| finding.kind == kind.into())
                && filter.min_severity.is_none_or(|least| finding.severity <= least.into())
                && agent.as_ref().is_none_or(|id| finding.concerns_agent(id))
                && filter.agents.as_ref().is_none_or(|slugs| {
                    finding.agents().iter().any(|agent| slugs.contains(&agent.slug))
                })
                && chat.as_ref().is_none_or(|id| finding.concerns_chat(id))
        };
        service
            .analyze_with_history(
                |_| Ok(HistoryScope::ActiveAgentShared),
                move |topology, history| {
                    let mut findings = RouteIndex::new(topology, history).collect_findings();
                    findings.retain(is_selected);
                    Ok(FindingConnection::new(&findings, &paging))
                },
            )
            .await
    }
}
