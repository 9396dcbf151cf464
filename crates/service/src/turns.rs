//! An agent's work.

use entity::{FileId, MessageId, TurnId, TurnStatus, delivery, turn};

use super::access::restrict_to_agent;
use super::long_poll::{self, ClaimOptions};
use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{self, MAX_METADATA_BYTES, MAX_TEXT_BYTES};
use patchbay_core::routing::address::{self, ChatAddress};
use patchbay_core::routing::hidden_spans::strip_hidden_spans;
use patchbay_core::routing::turn::{MAX_CONTEXT_DELIVERIES, MAX_WAKING_DELIVERIES};
use patchbay_store::events::Queue;
use patchbay_store::outbox::{Reply, Target};
use patchbay_store::repositories::lists::{self, PageRequest, TurnFilter};
use patchbay_store::turns::{
    Claim, Claimed, Report, TurnAction, TurnUpdate, Updated, cancel, dead, steering,
};

/// A reply as a worker gives it.
#[derive(Clone, Debug, Default)]
pub struct ReplyInput {
    pub text: String,
    pub file_ids: Vec<FileId>,
    pub in_reply_to: Option<MessageId>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub thread_id: Option<String>,
    pub agent: Option<String>,
    pub escalates: bool,
}

pub struct Completion {
    pub id: TurnId,
    pub replies: Vec<ReplyInput>,
    pub report: Report,
}

impl ReplyInput {
    fn validate(self) -> Result<Reply> {
        let thread = limits::parse_optional_id("threadId", self.thread_id.as_deref())?;
        let target = match (self.chat, self.agent) {
            (Some(_), Some(_)) => {
                return Err(Error::bad_input(
                    "agent",
                    "a reply goes to a `chat` or to an `agent`, not both",
                ));
            }
            (Some(chat), None) => {
                Some(Target::Chat(ChatAddress::parse(&chat, self.account.as_deref())?, thread))
            }
            _ if thread.is_some()
                || limits::parse_optional_id("account", self.account.as_deref())?.is_some() =>
            {
                return Err(Error::bad_input(
                    "chat",
                    "`threadId` and `account` need a `chat`; an answer takes them from its message",
                ));
            }
            (None, agent) => {
                limits::parse_optional_id("agent", agent.as_deref())?.map(Target::Agent)
            }
        };
        limits::check_limit("files", self.file_ids.len(), limits::MAX_FILES_PER_REPLY, "files")?;
        Ok(Reply {
            text: reply_text(self.text)?,
            file_ids: self.file_ids,
            in_reply_to: self.in_reply_to,
            target,
            escalates: self.escalates,
        })
    }
}

fn reply_text(text: String) -> Result<String> {
    Ok(strip_hidden_spans(&limits::sanitize_text("text", text, MAX_TEXT_BYTES)?))
}

fn validate_all(replies: Vec<ReplyInput>) -> Result<Vec<Reply>> {
    limits::check_limit("replies", replies.len(), limits::MAX_LIST_LENGTH, "replies")?;
    replies.into_iter().map(ReplyInput::validate).collect()
}

/// A long log must not cost a turn its result, so it is cut to its end and not rejected.
pub(super) fn ending(text: Option<String>) -> Option<String> {
    text.map(|text| {
        text[text.ceil_char_boundary(text.len().saturating_sub(MAX_METADATA_BYTES))..]
            .replace('\0', "\u{FFFD}")
    })
}

impl Redacted for turn::Model {
    fn redacted(self, reader: &Service) -> Self {
        if reader.access.can_read_text() { self } else { Self { error: None, log: None, ..self } }
    }
}

impl Service {
    /// Without `agent`, an admin claims for any agent.
    pub async fn claim_turns(
        &self,
        agent: Option<&str>,
        options: ClaimOptions,
    ) -> Result<Vec<Claimed>> {
        let own = self.access.require_worker()?;
        let agent_id = self.resolve_agent_id(agent).await?;
        self.poll(Queue::Turns(agent_id.clone()), options, 1, |limit, lease| Claim {
            agent_id: agent_id.clone(),
            slug: agent.filter(|_| own.is_none()).map(str::to_owned),
            limit,
            lease,
        })
        .await
    }

    pub async fn complete_turn(&self, completion: Completion) -> Result<Updated> {
        self.write(self.completion(completion)?).await
    }

    /// An inner error is one turn's own.
    pub async fn complete_turns(
        &self,
        completions: Vec<Completion>,
    ) -> Result<Vec<Result<Updated>>> {
        self.access.require_worker()?;
        limits::check_limit("turns", completions.len(), limits::MAX_BATCH_SIZE, "turns")?;
        self.write_valid(completions.into_iter().map(|one| self.completion(one))).await
    }

    pub async fn send_replies(&self, id: TurnId, replies: Vec<ReplyInput>) -> Result<Updated> {
        self.update_turn(id, TurnAction::Send(validate_all(replies)?)).await
    }

    pub async fn broadcast(
        &self,
        id: TurnId,
        text: String,
        platform: Option<&str>,
    ) -> Result<Updated> {
        let platform = platform.map(|name| address::platform("channelType", name)).transpose()?;
        self.update_turn(id, TurnAction::Broadcast { text: reply_text(text)?, platform }).await
    }

    pub async fn extend_turn(&self, id: TurnId, lease_seconds: Option<i32>) -> Result<Updated> {
        self.update_turn(id, TurnAction::Extend(long_poll::parse_lease(lease_seconds)?)).await
    }

    pub async fn fail_turn(
        &self,
        id: TurnId,
        error: Option<String>,
        retry: bool,
        report: Report,
    ) -> Result<Updated> {
        let report = Report { log: ending(report.log), ..report };
        self.update_turn(id, TurnAction::Fail { error: ending(error), retry, report }).await
    }

    pub async fn steer_turn(&self, steering: steering::Steering) -> Result<Option<Claimed>> {
        let only_agent = self.access.require_worker()?;
        self.transact(move |tx| Box::pin(steering::steer_turn(tx, steering, only_agent))).await
    }

    pub async fn cancel_turn(&self, id: TurnId) -> Result<turn::Model> {
        let only_agent = self.access.require_worker()?;
        self.transact(move |tx| Box::pin(cancel::cancel_turn(tx, id, only_agent))).await
    }

    /// `status` is `Retried` or `Discarded`.
    pub async fn resolve_dead_turns(
        &self,
        ids: Vec<TurnId>,
        status: TurnStatus,
    ) -> Result<Vec<turn::Model>> {
        self.access.require_admin()?;
        limits::check_limit("ids", ids.len(), limits::MAX_BATCH_SIZE, "turns")?;
        dead::resolve_dead_turns(&self.store, &self.actor, ids, status).await
    }

    pub fn list_turns(&self, filter: TurnFilter) -> Result<AuthorizedListing<turn::Model>> {
        Ok(AuthorizedListing(self.authorize_turn_filter(filter)?.listing(self.get_backend())))
    }

    pub(super) fn authorize_turn_filter(&self, filter: TurnFilter) -> Result<TurnFilter> {
        let agent_id = restrict_to_agent(self.access.require_agent_read()?, filter.agent_id)?;
        self.may_search_text(filter.search.as_deref())?;
        Ok(TurnFilter { agent_id, ..filter })
    }

    pub async fn get_turn(&self, id: TurnId) -> Result<Option<turn::Model>> {
        self.access.require_agent_read()?;
        let Some(turn) = self.read::<turn::Model>(id).await? else { return Ok(None) };
        Ok(self.get_session(turn.session_id).await?.map(|_| turn))
    }

    pub async fn list_turn_deliveries(&self, turn: &turn::Model) -> Result<Vec<delivery::Model>> {
        let all = PageRequest { size: MAX_WAKING_DELIVERIES + MAX_CONTEXT_DELIVERIES, after: None };
        Ok(self.store.reads.load_page(&lists::deliveries_of_turn(turn), &all).await?.items)
    }

    pub(super) fn may_search_text(&self, search: Option<&str>) -> Result<()> {
        (search.is_none() || self.access.can_read_text())
            .ok_or_else(|| Error::forbidden("a VIEWER cannot search text that it cannot read"))
    }

    fn completion(&self, Completion { id, replies, report }: Completion) -> Result<TurnUpdate> {
        let only_agent = self.access.require_worker()?;
        let session_state = limits::sanitize_optional_text(
            "sessionState",
            report.session_state,
            MAX_METADATA_BYTES,
        )?;
        let action = TurnAction::Complete(
            validate_all(replies)?,
            Report { log: ending(report.log), session_state, ..report },
        );
        Ok(TurnUpdate { id, only_agent, action })
    }

    async fn update_turn(&self, id: TurnId, action: TurnAction) -> Result<Updated> {
        self.write(TurnUpdate { id, only_agent: self.access.require_worker()?, action }).await
    }
}
