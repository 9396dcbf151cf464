//! `patchbay failure`. Turns, replies and failed events take their ids from one counter, so an id is unique.

use clap::{Args, Subcommand};
use patchbay_client::api::*;
use patchbay_core::error::Error;
use patchbay_core::limits::MAX_PAGE_SIZE;
use serde::Serialize;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, ToText, field, format_count};

#[derive(Subcommand)]
pub enum Command {
    /// List failures
    #[command(alias = "ls")]
    List(ListOptions),
    /// Retry dead turns, failed replies or failed platform events
    Retry(Selection),
    /// Send blocked replies despite their block
    Release {
        #[arg(required = true)]
        ids: Vec<String>,
    },
    /// Discard dead turns, failed or blocked replies, or failed platform events
    Discard(Selection),
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Selection {
    ids: Vec<String>,
    /// All that this applies to
    #[arg(long)]
    all: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum RecoveryAction {
    Retry,
    Release,
    Discard,
}

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Failure {
    Turn(Turn),
    Reply(Reply),
    Event(FailedEvent),
}

#[derive(Serialize)]
#[serde(untagged)]
enum NewState {
    Turn(TurnState),
    Reply(ReplyState),
    Event(FailedEvent),
}

impl Default for Command {
    fn default() -> Self {
        Self::List(ListOptions::default())
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List(options) => api.print_rows(
                fetch_failures(api, &options).await?,
                options.search.is_some(),
                &options,
            ),
            Self::Retry(selection) => recover(api, selection, RecoveryAction::Retry).await,
            Self::Release { ids } => {
                recover(api, Selection { ids, all: false }, RecoveryAction::Release).await
            }
            Self::Discard(selection) => recover(api, selection, RecoveryAction::Discard).await,
        }
    }
}

async fn fetch_failures(api: &Api, options: &ListOptions) -> anyhow::Result<Vec<Failure>> {
    let filter = TurnFilter {
        search: options.search.clone(),
        status: Some(TurnStatus::Dead),
        ..Default::default()
    };
    let turns = api.fetch_nodes::<ListTurns>(filter, options).await?;
    let mut failures: Vec<_> = turns.into_iter().map(Failure::Turn).collect();
    for status in [OutboundStatus::Failed, OutboundStatus::Blocked] {
        let filter = OutboundMessageFilter {
            search: options.search.clone(),
            status: Some(status),
            ..Default::default()
        };
        let replies = api.fetch_nodes::<ListReplies>(filter, options).await?;
        failures.extend(replies.into_iter().map(Failure::Reply));
    }
    let filter = FailedEventFilter { search: options.search.clone(), ..Default::default() };
    let events = api.fetch_nodes::<ListFailedEvents>(filter, options).await?;
    failures.extend(events.into_iter().map(Failure::Event));
    Ok(failures)
}

/// Changes nothing unless `action` applies to every id in `selection`.
async fn recover(api: &Api, selection: Selection, action: RecoveryAction) -> anyhow::Result<()> {
    let participle = match action {
        RecoveryAction::Retry => "retried",
        RecoveryAction::Release => "released",
        RecoveryAction::Discard => "discarded",
    };
    let mut failures = fetch_failures(api, &ListOptions::ALL).await?;
    failures.retain(|failure| {
        failure.supports(action)
            && (selection.all || selection.ids.iter().any(|id| id == failure.id().inner()))
    });
    let is_missing = |id: &&String| failures.iter().all(|failure| failure.id().inner() != *id);
    if let Some(id) = selection.ids.iter().find(is_missing) {
        let message = format!("there is no failure `{id}` that can be {participle}");
        return Err(Error::NotFound { resource_type: "failure", id: id.clone(), message }.into());
    }

    let mut states = Vec::new();
    let same_kind =
        |a: &Failure, b: &Failure| std::mem::discriminant(a) == std::mem::discriminant(b);
    for batch in failures.chunk_by(same_kind).flat_map(|run| run.chunks(MAX_PAGE_SIZE)) {
        states.extend(apply_action(api, batch, action).await?);
    }
    let is_blocked = |state: &&NewState| {
        matches!(state, NewState::Reply(ReplyState { status: OutboundStatus::Blocked, .. }))
    };
    let blocked_count = states.iter().filter(is_blocked).count();
    let mut message =
        format!("{} {participle}.", format_count(states.len() - blocked_count, "failure"));
    if blocked_count > 0 {
        message +=
            &format!(" Blocked for another reason: {blocked_count}. See `patchbay failure list`.");
    }
    api.print_result(&states, message)
}

/// `batch` holds failures of one kind.
async fn apply_action(
    api: &Api,
    batch: &[Failure],
    action: RecoveryAction,
) -> anyhow::Result<Vec<NewState>> {
    let ids = batch.iter().map(|failure| failure.id().clone()).collect();
    if let [Failure::Turn(_), ..] = batch {
        let turns = match action {
            RecoveryAction::Discard => api.execute(DiscardTurns { ids }).await?,
            _ => api.execute(RetryTurns { ids }).await?,
        };
        return Ok(turns.into_iter().map(NewState::Turn).collect());
    }
    if let [Failure::Event(_), ..] = batch {
        let events = match action {
            RecoveryAction::Discard => api.execute(DiscardFailedEvents { ids }).await?,
            _ => api.execute(RetryFailedEvents { ids }).await?,
        };
        return Ok(events.into_iter().map(NewState::Event).collect());
    }
    let replies = match action {
        RecoveryAction::Retry => api.execute(RetryReplies { ids }).await?,
        RecoveryAction::Release => api.execute(ReleaseReplies { ids }).await?,
        RecoveryAction::Discard => api.execute(DiscardReplies { ids }).await?,
    };
    Ok(replies.into_iter().map(NewState::Reply).collect())
}

impl Failure {
    fn id(&self) -> &Id {
        match self {
            Self::Turn(turn) => &turn.id,
            Self::Reply(reply) => &reply.id,
            Self::Event(event) => &event.id,
        }
    }

    fn supports(&self, action: RecoveryAction) -> bool {
        match self {
            Self::Reply(Reply { status: OutboundStatus::Blocked, .. }) => {
                action != RecoveryAction::Retry
            }
            _ => action != RecoveryAction::Release,
        }
    }
}

impl TableRow for Failure {
    const EMPTY_MESSAGE: &str = "Nothing has failed.";

    fn to_row(&self) -> Vec<Field> {
        let (kind, status, session, finished_at, error, reply) = match self {
            Self::Turn(Turn { status, session, finished_at, error, .. }) => {
                ("turn", status.to_text(), Some(session), finished_at.as_ref(), error, None)
            }
            Self::Reply(reply @ Reply { status, session, finished_at, error, .. }) => (
                "reply",
                status.to_text(),
                session.as_ref(),
                finished_at.as_ref(),
                error,
                Some(reply),
            ),
            Self::Event(FailedEvent { status, created_at, error, .. }) => {
                ("event", status.to_text(), None, Some(created_at), error, None)
            }
        };
        let chat = match self {
            Self::Event(event) => Some(format!("{}/{}", event.channel_type, event.account)),
            _ => reply.map(|reply| reply.chat.to_text()),
        };
        vec![
            field("ID", self.id()),
            field("KIND", kind),
            field("STATUS", status),
            field("AGENT", session.map(|session| &session.agent_group.slug)),
            field("CHAT", chat),
            field("WHEN", finished_at),
            field("BLOCKED AS", reply.map(|reply| &reply.block_reason)),
            field("ERROR", error),
            field("TEXT", reply.map(|reply| &reply.text)),
        ]
    }
}
