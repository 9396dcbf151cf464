//! Sends an account's replies. The outbox leases one reply at a time for each chat and thread, so
//! all claimed replies can be sent concurrently.

use std::sync::Arc;
use std::time::{Duration, Instant};

use backon::{ExponentialBuilder, Retryable};
use entity::{file, outbound};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::Account;
use crate::connector::MessageChunk;
use crate::error::{ConnectorError, Retry};
use crate::mentions::MAX_LABEL_LENGTH;
use crate::rate_limiter::RateLimiter;
use crate::split::split_text;
use crate::supervisor::to_millis;
use patchbay_core::error::Error;
use patchbay_core::routing::participant_mentions::list_mentioned_senders;
use patchbay_core::routing::tool_request::list_buttons;
use patchbay_service::long_poll::ClaimOptions;
use patchbay_service::outbox::{ChannelFeatures, Held};

const MAX_CONCURRENT_REPLIES: usize = 32;
/// Longer than the send of one chunk can take. Each chunk renews the lease.
const LEASE_SECONDS: i32 = 60;
/// Longer than the requests that upload and post one file can take.
const FILE_LEASE_SECONDS: i32 = 300;
/// Bounds memory use, since a file is held whole.
const MAX_CONCURRENT_FILES: usize = 4;
pub const POLL_SECONDS: i32 = 60;
/// A reply whose rate limit delay is longer is postponed, which frees its slot for another chat.
const MAX_RATE_LIMIT_WAIT: Duration = Duration::from_secs(5);

/// Returns after `stop`, once the chunks in flight are recorded.
pub async fn run(account: &Account, limiter: &Arc<RateLimiter>, stop: &CancellationToken) {
    let inbox = &account.inbox;
    let mut tasks = JoinSet::new();
    let limits = account.connector.get_limits();
    let features = ChannelFeatures {
        accepts_files: limits.accepts_files,
        replaces_drafts: limits.draft_intervals.is_some(),
    };
    let file_permits = Arc::new(Semaphore::new(MAX_CONCURRENT_FILES));
    let claim_loop = async {
        loop {
            while tasks.try_join_next().is_some() {}
            if tasks.len() == MAX_CONCURRENT_REPLIES {
                tasks.join_next().await;
            }
            sleep(limiter.get_account_delay(Instant::now())).await;
            let limit = Some((MAX_CONCURRENT_REPLIES - tasks.len()) as i32);
            let claim = || {
                let options = ClaimOptions {
                    limit,
                    lease_seconds: Some(LEASE_SECONDS),
                    wait_seconds: Some(POLL_SECONDS),
                };
                inbox.service.claim_outbound(
                    &inbox.key.platform,
                    Some(&inbox.key.account),
                    options,
                    features,
                )
            };
            for reply in claim.retry(build_database_backoff()).await.unwrap_or_default() {
                let (account, limiter, stop) = (account.clone(), limiter.clone(), stop.clone());
                let file_permits = file_permits.clone();
                tasks.spawn(
                    ReplySender { account, limiter, file_permits, stop, reply }.send_reply(),
                );
            }
        }
    };
    stop.run_until_cancelled(claim_loop).await;
    while tasks.join_next().await.is_some() {}
}

/// Retries for the duration of a reply's lease.
pub fn build_database_backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(Duration::from_secs(1))
        .with_jitter()
        .without_max_times()
        .with_total_delay(Some(Duration::from_secs(LEASE_SECONDS as u64)))
}

pub fn is_outage(error: &Error) -> bool {
    matches!(error, Error::Unavailable { .. })
}

#[derive(Clone, Copy)]
enum ChunkContent<'a> {
    Text(&'a str),
    File(&'a file::Model),
}

enum SendProgress {
    /// Renews the lease before a file is sent.
    FileStarted,
    ChunkSent {
        external_id: Option<String>,
    },
    Sent {
        external_id: Option<String>,
    },
    Postponed(Duration),
    Failed(ConnectorError),
}

struct ReplySender {
    account: Account,
    limiter: Arc<RateLimiter>,
    file_permits: Arc<Semaphore>,
    stop: CancellationToken,
    reply: outbound::Model,
}

impl ReplySender {
    #[tracing::instrument(name = "send", skip_all, fields(
        reply_id = %self.reply.id,
        attempt = self.reply.attempts,
        platform = self.reply.channel_type,
        account = self.reply.account,
        chat_id = self.reply.platform_id,
        thread_id = self.reply.thread_id,
    ))]
    async fn send_reply(mut self) {
        let result = match self.reply.file_id {
            Some(_) => self.send_file().await,
            None => self.send_text().await,
        };
        match result {
            Ok(external_id) => {
                if let Err(error) = self.record_progress(SendProgress::Sent { external_id }).await {
                    tracing::warn!(%error, "a reply was sent but not recorded, and may be sent again");
                }
            }
            Err(Some(progress)) => drop(self.record_progress(progress).await),
            Err(None) => {}
        }
    }

    /// Returns the platform's id for the last chunk. The error is `None` if the lease is lost.
    async fn send_text(&mut self) -> Result<Option<String>, Option<SendProgress>> {
        let reserved_length = list_mentioned_senders(&self.reply.text).len() * MAX_LABEL_LENGTH;
        let max_length = self.account.connector.get_limits().max_chunk_length - reserved_length;
        let chunks = split_text(&self.reply.text, max_length);
        let mut external_id = None;
        while let Some(text) = chunks.get(self.reply.parts_sent as usize) {
            external_id = self.send_chunk(ChunkContent::Text(text)).await?;
            tracing::debug!(chunk_index = self.reply.parts_sent, "chunk sent");
            self.reply.parts_sent += 1;
            if (self.reply.parts_sent as usize) < chunks.len() {
                let progress = SendProgress::ChunkSent { external_id: external_id.take() };
                self.record_progress(progress).await.or(Err(None))?;
            }
        }
        Ok(external_id)
    }

    /// As [`Self::send_text`].
    async fn send_file(&mut self) -> Result<Option<String>, Option<SendProgress>> {
        let permit = timeout(MAX_RATE_LIMIT_WAIT, self.file_permits.clone().acquire_owned()).await;
        let _permit = permit.or(Err(SendProgress::Postponed(MAX_RATE_LIMIT_WAIT)))?;
        self.record_progress(SendProgress::FileStarted).await.or(Err(None))?;
        let file = self.account.inbox.service.download_file(self.reply.id).await;
        let file = file.map_err(|error| SendProgress::Failed(error.into()))?;
        Ok(self.send_chunk(ChunkContent::File(&file)).await?)
    }

    /// Returns the platform's id for the chunk, or else the progress to record for the reply.
    async fn send_chunk(
        &mut self,
        content: ChunkContent<'_>,
    ) -> Result<Option<String>, SendProgress> {
        self.wait_for_rate_limit().await?;
        let mut result = self.post_chunk(content).await;
        if let Err(ConnectorError { retry: Retry::AtNewId(id), .. }) = &result {
            let inbox = &self.account.inbox;
            if let Err(error) = inbox.move_chat(&self.reply.platform_id, id).await {
                inbox
                    .record_error(&format!("cannot move a chat to its new id {id}: {error}"))
                    .await;
            }
            self.reply.platform_id.clone_from(id);
            result = self.post_chunk(content).await;
        }
        let error = match result {
            Ok(id) => return Ok(id),
            Err(error) => error,
        };
        self.limiter.apply_retry_after(&self.reply.platform_id, &error.retry, Instant::now());
        self.account.inbox.record_error(&format!("cannot send a reply: {error}")).await;
        Err(error.retry.get_delay().map_or(SendProgress::Failed(error), SendProgress::Postponed))
    }

    async fn wait_for_rate_limit(&self) -> Result<(), SendProgress> {
        let deadline = Instant::now() + MAX_RATE_LIMIT_WAIT;
        while !self.stop.is_cancelled() {
            let now = Instant::now();
            match self.limiter.try_acquire(&self.reply.platform_id, now) {
                Ok(()) => return Ok(()),
                Err(delay) if now + delay > deadline => return Err(SendProgress::Postponed(delay)),
                Err(delay) => self.stop.run_until_cancelled(sleep(delay)).await,
            };
        }
        Err(SendProgress::Postponed(Duration::ZERO))
    }

    async fn post_chunk(
        &self,
        content: ChunkContent<'_>,
    ) -> Result<Option<String>, ConnectorError> {
        let (Account { connector, inbox }, reply) = (&self.account, &self.reply);
        let subthread = reply.subthread_id.as_deref();
        let answered_id = inbox.find_answered_id(subthread, reply.in_reply_to).await?;
        let answered_message = match connector.needs_answered_message() {
            true => inbox.service.find_answered_message(reply).await?,
            false => None,
        };
        let chunk = MessageChunk {
            answered_message: answered_message.as_ref(),
            chat: &reply.platform_id,
            thread: reply.thread_id.as_deref(),
            subthread,
            answered_id: answered_id.as_deref(),
            participants: &inbox.service.list_mentioned_participants(reply).await?,
            text: "",
            buttons: &list_buttons(reply),
            idempotency_key: &format!("{}/{}/{}", reply.id, reply.created_at.0, reply.parts_sent),
        };
        let chunk = match content {
            ChunkContent::File(file) => return connector.send_file(&chunk, file).await,
            ChunkContent::Text(text) => MessageChunk { text, ..chunk },
        };
        if let Some(draft_id) = inbox.service.find_replaced_message(reply).await? {
            match connector.edit_message(&chunk, &draft_id).await {
                // Usually someone has deleted the draft's message, and this deletion fails too.
                Err(error) if error.is_permanent() => {
                    drop(connector.delete_message(&chunk, &draft_id).await);
                }
                result => return result.map(|()| Some(draft_id)),
            }
        }
        connector.send(&chunk).await
    }

    /// Retries during a database outage, because a send that is not recorded is repeated.
    async fn record_progress(&self, progress: SendProgress) -> Result<(), Error> {
        let (service, reply, progress) = (&self.account.inbox.service, &self.reply, &progress);
        let lease = Held {
            id: reply.id,
            attempt: Some(reply.attempts),
            parts_sent: Some(reply.parts_sent),
        };
        let write = move || async move {
            match progress {
                SendProgress::FileStarted => {
                    service.extend_outbound(lease, Some(FILE_LEASE_SECONDS), None).await
                }
                SendProgress::ChunkSent { external_id } => {
                    service
                        .extend_outbound(lease, Some(LEASE_SECONDS), external_id.as_deref())
                        .await
                }
                SendProgress::Sent { external_id } => {
                    service.ack_outbound(reply.id, external_id.as_deref()).await
                }
                SendProgress::Postponed(delay) => {
                    service.postpone_outbound(lease, to_millis(*delay)).await
                }
                SendProgress::Failed(error) => {
                    service
                        .fail_outbound(lease, error.to_string(), error.is_permanent(), None)
                        .await
                }
            }
        };
        write.retry(build_database_backoff()).when(is_outage).await.map(drop)
    }
}
