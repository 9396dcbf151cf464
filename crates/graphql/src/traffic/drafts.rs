//! Drafts, for workers and for channels.

use async_graphql::{Context, ID, Object, SimpleObject};
use entity::{Millis, draft};
use patchbay_core::error::Result;
use patchbay_core::limits::check_range;
use patchbay_core::routing::address::jid;
use patchbay_service::drafts::DraftOutcome;
use patchbay_service::outbox::parse_retry_after;

use crate::arguments::number;
use crate::service;

const DEFAULT_PAUSE_MS: i32 = 1000;
const MAX_PAUSE_MS: i32 = 60_000;

/// An unfinished reply, leased to a channel that posts, edits or deletes its message.
#[derive(SimpleObject)]
pub struct ReplyDraft {
    /// Its id.
    id: ID,
    /// Identifies this lease in `ackDraft` and `failDraft`.
    attempt: i32,
    /// The chat's address.
    chat: String,
    /// The chat's id on the platform.
    platform_id: String,
    /// The bot to show it with.
    account: String,
    /// The thread to show it in.
    thread_id: Option<String>,
    /// The `subthreadId` of the message that it answers.
    subthread_id: Option<String>,
    /// The text to show, marked as unfinished. If it is null, delete the message.
    text: Option<String>,
    /// The platform's id of its message. If it is null, post a new one.
    external_id: Option<String>,
}

impl From<draft::Model> for ReplyDraft {
    fn from(row: draft::Model) -> Self {
        Self {
            id: row.id.into(),
            attempt: row.attempts,
            chat: jid(&row.channel_type, &row.platform_id),
            platform_id: row.platform_id,
            account: row.account,
            thread_id: row.thread_id,
            subthread_id: row.subthread_id,
            text: row.text,
            external_id: row.external_id,
        }
    }
}

#[derive(Default)]
pub struct DraftMutation;

#[Object]
impl DraftMutation {
    /// Sets the turn's draft to `text`, the whole reply so far. An empty text retracts it. Returns
    /// false if the turn's chat takes no draft at present.
    async fn update_draft(&self, ctx: &Context<'_>, turn_id: ID, text: String) -> Result<bool> {
        service(ctx).update_draft(number("turn", &turn_id)?, text).await
    }

    /// Leases up to `limit` drafts (10 by default, at most 100) that have changed or ended, for 30
    /// seconds, and waits up to `waitSeconds` (0, at most 300). Without `account`, of every account.
    async fn claim_drafts(
        &self,
        ctx: &Context<'_>,
        channel_type: String,
        account: Option<String>,
        limit: Option<i32>,
        wait_seconds: Option<i32>,
    ) -> Result<Vec<ReplyDraft>> {
        let claim =
            service(ctx).claim_drafts(&channel_type, account.as_deref(), limit, wait_seconds);
        Ok(claim.await?.into_iter().map(Into::into).collect())
    }

    /// Records that a draft's message was posted (with its `externalId`), edited or deleted. The
    /// draft is not leased again for `pauseMs` (1,000 by default, at most 60,000). Returns `id`.
    async fn ack_draft(
        &self,
        ctx: &Context<'_>,
        id: ID,
        attempt: i32,
        external_id: Option<String>,
        pause_ms: Option<i32>,
    ) -> Result<ID> {
        let pause = check_range("pauseMs", pause_ms.unwrap_or(DEFAULT_PAUSE_MS), 0..=MAX_PAUSE_MS)?;
        let outcome = DraftOutcome::Applied { external_id, pause: Millis::from(pause) };
        service(ctx).report_draft(number("draft", &id)?, attempt, outcome).await.map(|()| id)
    }

    /// Records that the platform rejected the change. It is retried after `retryAfterSeconds` or
    /// a back-off, unless it is `permanent`. Returns `id`.
    async fn fail_draft(
        &self,
        ctx: &Context<'_>,
        id: ID,
        attempt: i32,
        permanent: Option<bool>,
        retry_after_seconds: Option<i32>,
    ) -> Result<ID> {
        let outcome = DraftOutcome::Failed {
            is_permanent: permanent.unwrap_or(false),
            retry_after: parse_retry_after(retry_after_seconds)?,
        };
        service(ctx).report_draft(number("draft", &id)?, attempt, outcome).await.map(|()| id)
    }
}
