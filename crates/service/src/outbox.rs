//! Replies on their way out.

use std::borrow::Cow;
use std::time::{Duration, Instant};

use entity::{FileId, MessageId, Millis, OutboundId, outbound};
use tokio::time::sleep;

use super::access::restrict_to_agent;
use super::long_poll::{self, ClaimOptions};
use super::turns::ending;
use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{self, check_range};
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::participant_mentions::{Participant, list_mentioned_senders};
use patchbay_core::routing::{SECOND, address};
use patchbay_store::events::Queue;
pub use patchbay_store::outbox::ChannelFeatures;
use patchbay_store::outbox::idempotency::reply_once;
use patchbay_store::outbox::operator::{self, ReplyTarget};
use patchbay_store::outbox::recovery::{self, RecoveryAction};
use patchbay_store::outbox::{OutboundAction, OutboundClaim, OutboundUpdate, UPDATED_TEXT_LENGTH};
use patchbay_store::repositories::lists::OutboundFilter;

const MAX_ACKNOWLEDGEMENT_WAIT: Duration = Duration::from_secs(3);
const BOUNCE_POLL_INTERVAL: Duration = Duration::from_millis(50);

/// A reply that a channel holds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Held {
    pub id: OutboundId,
    /// The reply's `attempts` when it was claimed.
    pub attempt: Option<i32>,
    pub parts_sent: Option<i32>,
}

/// A platform's error can quote the reply.
impl Redacted for outbound::Model {
    fn redacted(self, reader: &Service) -> Self {
        if reader.access.can_read_text() {
            self
        } else {
            Self { text: String::new(), error: None, ..self }
        }
    }
}

pub fn parse_retry_after(seconds: Option<i32>) -> Result<Option<Millis>> {
    let check = |seconds| check_range("retryAfterSeconds", seconds, 0..=7 * 24 * 60 * 60);
    Ok(seconds.map(check).transpose()?.map(|seconds| Millis::from(seconds) * SECOND))
}

impl Service {
    pub async fn claim_outbound(
        &self,
        platform: &str,
        account: Option<&str>,
        options: ClaimOptions,
        features: ChannelFeatures,
    ) -> Result<Vec<outbound::Model>> {
        let (platform, account) = self.authorize_claim(platform, account)?;
        let claim = |limit, lease| OutboundClaim {
            platform: platform.clone(),
            account: account.clone(),
            limit,
            lease,
            features,
        };
        self.poll(Queue::Replies(platform.clone(), account.clone()), options, 10, claim).await
    }

    pub async fn ack_outbound(
        &self,
        id: OutboundId,
        external_id: Option<&str>,
    ) -> Result<outbound::Model> {
        self.write(self.ack(id, external_id)?).await
    }

    /// An inner error is one reply's own.
    pub async fn ack_all(
        &self,
        acks: Vec<(OutboundId, Option<String>)>,
    ) -> Result<Vec<Result<outbound::Model>>> {
        self.access.require_channel()?;
        limits::check_limit("acks", acks.len(), limits::MAX_BATCH_SIZE, "replies")?;
        self.write_valid(
            acks.into_iter().map(|(id, external_id)| self.ack(id, external_id.as_deref())),
        )
        .await
    }

    pub async fn fail_outbound(
        &self,
        held: Held,
        error: String,
        permanent: bool,
        retry_after_seconds: Option<i32>,
    ) -> Result<outbound::Model> {
        let retry_after = parse_retry_after(retry_after_seconds)?;
        let error = ending(Some(error)).unwrap_or_default();
        self.write(self.update_of(held, OutboundAction::Fail { error, permanent, retry_after })?)
            .await
    }

    pub async fn extend_outbound(
        &self,
        held: Held,
        lease_seconds: Option<i32>,
        part_external_id: Option<&str>,
    ) -> Result<outbound::Model> {
        let update =
            self.update_of(held, OutboundAction::Extend(long_poll::parse_lease(lease_seconds)?))?;
        let part_external_id = limits::parse_optional_id("partExternalId", part_external_id)?;
        self.write(OutboundUpdate { part_external_id, ..update }).await
    }

    pub async fn postpone_outbound(&self, held: Held, wait: Millis) -> Result<outbound::Model> {
        self.write(self.update_of(held, OutboundAction::Postpone(wait))?).await
    }

    /// Fails a reply that the platform accepted under `external_id`, and then could not deliver.
    pub async fn bounce_outbound(
        &self,
        platform: &str,
        account: &str,
        external_id: &str,
        error: String,
    ) -> Result<()> {
        self.access.require_channel_of(platform)?;
        let external_id = limits::parse_id("externalId", external_id)?;
        // A local mail server can bounce a reply before its acknowledgement has stored the id.
        let deadline = Instant::now() + MAX_ACKNOWLEDGEMENT_WAIT;
        let id = loop {
            let is_sending = self.store.has_unacknowledged_reply(platform, account).await?;
            match self.store.find_sent_reply(platform, account, &external_id).await? {
                Some(id) => break id,
                None if is_sending && Instant::now() < deadline => {
                    sleep(BOUNCE_POLL_INTERVAL).await
                }
                None => return Ok(()),
            }
        };
        let action = OutboundAction::Bounce(ending(Some(error)).unwrap_or_default());
        self.write(self.update_of(Held { id, ..Held::default() }, action)?).await.map(drop)
    }

    pub async fn resolve_failed_replies(
        &self,
        ids: Vec<OutboundId>,
        action: RecoveryAction,
    ) -> Result<Vec<outbound::Model>> {
        self.access.require_admin()?;
        limits::check_limit("ids", ids.len(), limits::MAX_BATCH_SIZE, "replies")?;
        let settled = self
            .transact(move |tx| Box::pin(recovery::resolve_failed_replies(tx, ids, action)))
            .await?;
        for reply in &settled {
            tracing::info!(id = %reply.id, ?action, by = ?self.caller(), "a stuck reply was settled");
        }
        Ok(settled)
    }

    pub async fn reply_as_operator(
        &self,
        target: ReplyTarget,
        text: String,
        file_ids: Vec<FileId>,
        idempotency_key: Option<&str>,
    ) -> Result<outbound::Model> {
        self.access.require_admin()?;
        limits::check_limit("files", file_ids.len(), limits::MAX_FILES_PER_REPLY, "files")?;
        let text = limits::sanitize_text("text", text, limits::MAX_TEXT_BYTES)?.trim().to_owned();
        if text.is_empty() && file_ids.is_empty() {
            return Err(Error::bad_input("text", "cannot be empty"));
        }
        match limits::parse_optional_id("idempotencyKey", idempotency_key)? {
            Some(key) => {
                self.transact(|tx| Box::pin(reply_once(tx, key, target, text, file_ids))).await
            }
            None => self.transact(|tx| Box::pin(operator::reply(tx, target, text, file_ids))).await,
        }
    }

    pub fn list_outbound_messages(
        &self,
        filter: OutboundFilter,
    ) -> Result<AuthorizedListing<outbound::Model>> {
        let agent_id = restrict_to_agent(self.access.require_agent_read()?, filter.agent_id)?;
        self.may_search_text(filter.search.as_deref())?;
        Ok(AuthorizedListing(OutboundFilter { agent_id, ..filter }.listing(self.get_backend())))
    }

    pub async fn get_outbound_message(&self, id: OutboundId) -> Result<Option<outbound::Model>> {
        let own = self.access.require_agent_read()?;
        let Some(reply) = self.read::<outbound::Model>(id).await? else { return Ok(None) };
        Ok(match (own, reply.session_id) {
            (None, _) => Some(reply),
            (Some(_), Some(session_id)) => self.get_session(session_id).await?.map(|_| reply),
            (Some(_), None) => None,
        })
    }

    /// Returns the participants of its chat that `reply`, which the caller has read, mentions.
    pub async fn list_mentioned_participants(
        &self,
        reply: &outbound::Model,
    ) -> Result<Vec<Participant>> {
        let senders =
            if reply.file_id.is_some() { Vec::new() } else { list_mentioned_senders(&reply.text) };
        self.store.list_participants(&reply.address(), &senders).await
    }

    /// Returns the platform's id of a message that a reply on `platform` answers.
    pub async fn find_answered_external_id(
        &self,
        platform: &str,
        message_id: MessageId,
    ) -> Result<Option<String>> {
        self.access.require_channel_of(platform)?;
        self.store.find_external_id(message_id).await
    }

    /// Returns the canonical platform and account of a channel's claim.
    pub(super) fn authorize_claim(
        &self,
        platform: &str,
        account: Option<&str>,
    ) -> Result<(String, Option<String>)> {
        let platform = address::platform("channelType", platform)?;
        let account = limits::parse_optional_id("account", account)?;
        self.access.require_channel_of(&platform).map(|()| (platform, account))
    }

    /// Returns the whole text of `reply`, which may be the truncated result of an update.
    pub async fn get_reply_text<'a>(&self, reply: &'a outbound::Model) -> Result<Cow<'a, str>> {
        if reply.text.chars().take(UPDATED_TEXT_LENGTH + 1).count() != UPDATED_TEXT_LENGTH {
            return Ok(Cow::Borrowed(&reply.text));
        }
        let stored = self.read::<outbound::Model>(reply.id).await?;
        Ok(stored.map(|stored| stored.text).unwrap_or_default().into())
    }

    fn ack(&self, id: OutboundId, external_id: Option<&str>) -> Result<OutboundUpdate> {
        let external_id = limits::parse_optional_id("externalId", external_id)?;
        self.update_of(Held { id, ..Held::default() }, OutboundAction::Ack { external_id })
    }

    fn update_of(
        &self,
        Held { id, attempt, parts_sent }: Held,
        action: OutboundAction,
    ) -> Result<OutboundUpdate> {
        Ok(OutboundUpdate {
            id,
            only_platform: self.access.require_channel()?,
            attempt,
            parts_sent,
            part_external_id: None,
            action,
        })
    }
}
