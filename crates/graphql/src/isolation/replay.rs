//! The result of a replay.

use std::collections::VecDeque;

use async_graphql::{Context, Enum, ID, Object, SimpleObject};
use entity::{MessageId, MessageOutcome, Verdict};

use crate::arguments::{Time, time};
use crate::connection::{Connection, connection, page_request};
use crate::enums::Outcome;
use crate::service;
use crate::traffic::messages::Message;
use crate::traffic::routing::Decision;
use patchbay_core::error::Result;
use patchbay_core::routing::replay::{self, ChangeKind, ChangedMessage, RouteSummary};
use patchbay_service::replay::ReplayResult;
use patchbay_store::repositories::lists::Page;

pub struct Replay(pub ReplayResult);

/// Stored messages, routed in order under the current and under the proposed configuration.
#[Object]
impl Replay {
    /// The start of the replayed period.
    async fn since(&self) -> Time {
        time(self.0.since)
    }

    /// Whether the period has more than a million messages, so that only the newest were replayed.
    async fn is_truncated(&self) -> bool {
        self.0.is_truncated
    }

    /// How many messages were replayed.
    async fn message_count(&self) -> usize {
        self.0.report.message_count
    }

    /// How many of them differ in their outcome, in the agents that wake, or in their sessions.
    async fn changed_count(&self) -> usize {
        self.0.report.get_changed_count()
    }

    /// How many of the changed messages wake other agents.
    async fn rerouted_count(&self) -> usize {
        self.0.report.get_count(ChangeKind::Rerouted)
    }

    /// How many of the changed messages no longer wake any agent.
    async fn no_longer_answered_count(&self) -> usize {
        self.0.report.get_count(ChangeKind::NoLongerAnswered)
    }

    /// How many of the changed messages woke no agent, and now wake one.
    async fn newly_answered_count(&self) -> usize {
        self.0.report.get_count(ChangeKind::NewlyAnswered)
    }

    /// For how many messages a change depends on text that was not kept, or that a VIEWER may not read.
    async fn unknown_count(&self) -> usize {
        self.0.report.get_count(ChangeKind::Unknown)
    }

    /// The changed messages, newest first. At most the newest 1,000 are listed.
    async fn changes(
        &self,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<ReplayedMessageConnection> {
        build_connection(&self.0.report.changed, first, after)
    }

    /// The unknown messages, newest first. At most the newest 1,000 are listed.
    async fn unknown_messages(
        &self,
        first: Option<i32>,
        after: Option<String>,
    ) -> Result<ReplayedMessageConnection> {
        build_connection(&self.0.report.unknown, first, after)
    }
}

fn build_connection(
    messages: &VecDeque<ChangedMessage>,
    first: Option<i32>,
    after: Option<String>,
) -> Result<ReplayedMessageConnection> {
    let request = page_request(first, after, |id| id.parse().ok().map(MessageId))?;
    let remaining =
        messages.iter().rev().filter(|it| request.after.is_none_or(|id| it.message_id < id));
    let page =
        Page::of(remaining.map(|it| (it.message_id, it)), request.size).map(ReplayedMessage::new);
    let count = messages.len() as i64;
    let get_count = Box::new(move || Box::pin(std::future::ready(Ok(count))) as _);
    Ok(ReplayedMessageConnection(Connection::new(page, get_count)))
}

/// How the proposed configuration treats a message differently.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "replay::ChangeKind")]
enum ReplayChangeKind {
    /// It wakes other agents.
    Rerouted,
    /// It no longer wakes any agent.
    NoLongerAnswered,
    /// It woke no agent, and now wakes one.
    NewlyAnswered,
    /// It has another outcome or other sessions, or how it changes depends on a missing text.
    Other,
    /// Whether it changes depends on a missing text.
    Unknown,
}

/// A message that a replay reports.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct ReplayedMessage {
    #[graphql(skip)]
    id: MessageId,
    /// How it changes.
    kind: ReplayChangeKind,
    /// Under the current configuration; null if that depends on a missing text.
    before: Option<ReplayedRoute>,
    /// Under the proposed configuration; null if that depends on a missing text.
    after: Option<ReplayedRoute>,
}

#[async_graphql::ComplexObject]
impl ReplayedMessage {
    /// The message's id.
    async fn message_id(&self) -> ID {
        self.id.into()
    }

    /// The message; null if it has been deleted since.
    async fn message(&self, ctx: &Context<'_>) -> Result<Option<Message>> {
        Ok(service(ctx).get_message(self.id).await?.map(Message::from))
    }
}

impl ReplayedMessage {
    fn new(changed: &ChangedMessage) -> Self {
        let [before, after] =
            [&changed.before, &changed.after].map(|it| it.as_ref().map(ReplayedRoute::new));
        Self { id: changed.message_id, kind: changed.kind.into(), before, after }
    }
}

/// What one configuration does with a replayed message.
#[derive(SimpleObject)]
struct ReplayedRoute {
    /// DELIVERED, HELD or DROPPED.
    outcome: Outcome,
    /// The slugs of the agents that wake.
    woken_agents: Vec<String>,
    /// A description of each session that stores it, such as `wren (per-thread 42)`.
    sessions: Vec<String>,
    /// One for each candidate. They have no `sessionId`.
    decisions: Vec<Decision>,
}

impl ReplayedRoute {
    fn new(summary: &RouteSummary) -> Self {
        let woken = summary.results.iter().filter(|it| it.decision.verdict == Verdict::Woke);
        let sessions = summary.results.iter().filter_map(|result| {
            let key = result.session_key.as_ref()?;
            let label = key.label.as_ref().map_or_default(|label| format!(" {label}"));
            Some(format!("{} ({}{label})", result.agent.slug, key.mode))
        });
        Self {
            outcome: match summary.outcome {
                MessageOutcome::Delivered => Outcome::Delivered,
                MessageOutcome::Held => Outcome::Held,
                MessageOutcome::Dropped => Outcome::Dropped,
            },
            woken_agents: woken.map(|result| result.agent.slug.clone()).collect(),
            sessions: sessions.collect(),
            decisions: summary.results.iter().map(|it| Decision(it.decision.clone())).collect(),
        }
    }
}

connection! {
    /// A page of replayed messages.
    ReplayedMessageConnection(ReplayedMessage)
}
