//! Posts, edits and deletes the messages of an account's drafts.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use backon::Retryable;
use entity::draft;
use futures_util::future::join_all;
use patchbay_core::error::Error;
use patchbay_service::drafts::DraftOutcome;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::Account;
use crate::connector::MessageChunk;
use crate::error::{ConnectorError, Retry};
use crate::outbox::{POLL_SECONDS, build_database_backoff, is_outage};
use crate::rate_limiter::RateLimiter;
use crate::split::take_prefix;
use crate::supervisor::to_millis;

const MAX_CONCURRENT_DRAFTS: i32 = 4;
/// Ends every draft, so that one that cannot be deleted does not look complete.
const UNFINISHED_MARK: &str = " ⏳…";

/// Returns after `stop`, once the changes in flight are recorded.
pub async fn run(account: &Account, limiter: &RateLimiter, stop: &CancellationToken) {
    let Some(intervals) = account.connector.get_limits().draft_intervals else { return };
    while let Some(drafts) = stop.run_until_cancelled(claim_drafts(account)).await {
        let mut changes = Vec::new();
        for draft in &drafts {
            changes.push(show_draft(account, limiter, draft, intervals.per_draft));
        }
        join_all(changes).await;
        stop.run_until_cancelled(sleep(intervals.per_account * drafts.len().max(1) as u32)).await;
    }
}

async fn claim_drafts(Account { inbox, .. }: &Account) -> Vec<draft::Model> {
    let (limit, wait_seconds) = (Some(MAX_CONCURRENT_DRAFTS), Some(POLL_SECONDS));
    let claim = || {
        inbox.service.claim_drafts(
            &inbox.key.platform,
            Some(&inbox.key.account),
            limit,
            wait_seconds,
        )
    };
    claim.retry(build_database_backoff()).await.unwrap_or_default()
}

#[tracing::instrument(name = "draft", skip_all, fields(
    draft_id = %draft.id, attempt = draft.attempts, platform = draft.channel_type, chat_id = draft.platform_id,
))]
async fn show_draft(
    account: &Account,
    limiter: &RateLimiter,
    draft: &draft::Model,
    pause: Duration,
) {
    let result = match limiter.try_acquire(&draft.platform_id, Instant::now()) {
        Err(delay) => Err(ConnectorError::new("the chat is rate-limited", Retry::ChatAfter(delay))),
        Ok(()) => apply_change(account, draft).await.inspect_err(|error| {
            limiter.apply_retry_after(&draft.platform_id, &error.retry, Instant::now());
            tracing::warn!(%error, "cannot change a draft's message");
        }),
    };
    let report = || {
        let outcome = match &result {
            Ok(id) => DraftOutcome::Applied { external_id: id.clone(), pause: to_millis(pause) },
            Err(error) => DraftOutcome::Failed {
                is_permanent: error.is_permanent(),
                retry_after: error.retry.get_delay().map(to_millis),
            },
        };
        account.inbox.service.report_draft(draft.id, draft.attempts, outcome)
    };
    let was_retried = AtomicBool::new(false);
    let retries = report.retry(build_database_backoff()).when(is_outage);
    let recorded = retries.notify(|_: &Error, _| was_retried.store(true, Ordering::Relaxed)).await;
    // No row refers to the new message. After a retry, the first report may have committed.
    if let (Err(Error::LeaseLost), Ok(Some(id)), false) =
        (recorded, &result, was_retried.into_inner())
        && let Err(error) = account.connector.delete_message(&build_chunk(draft), id).await
    {
        tracing::warn!(%error, "cannot delete the message of a draft whose lease was lost");
    }
}

fn build_chunk(draft: &draft::Model) -> MessageChunk<'_> {
    MessageChunk {
        chat: &draft.platform_id,
        thread: draft.thread_id.as_deref(),
        subthread: draft.subthread_id.as_deref(),
        ..MessageChunk::default()
    }
}

/// Returns the platform's id of the message, if it was posted now.
async fn apply_change(
    Account { connector, inbox }: &Account,
    draft: &draft::Model,
) -> Result<Option<String>, ConnectorError> {
    // A long draft shows only the beginning, which the reply's first chunk replaces.
    let max_length = connector.get_limits().max_chunk_length - UNFINISHED_MARK.len();
    let text =
        draft.text.as_deref().map(|text| [take_prefix(text, max_length), UNFINISHED_MARK].concat());
    let chunk = MessageChunk { text: text.as_deref().unwrap_or_default(), ..build_chunk(draft) };
    match (&text, &draft.external_id) {
        (Some(_), Some(id)) => connector.edit_message(&chunk, id).await.map(|()| None),
        (None, Some(id)) => connector.delete_message(&chunk, id).await.map(|()| None),
        (_, None) => {
            let answered_id = inbox.find_answered_id(chunk.subthread, draft.in_reply_to).await?;
            let idempotency_key = &format!("{}/{}", draft.id, draft.created_at.0);
            let answered_id = answered_id.as_deref();
            connector.send(&MessageChunk { answered_id, idempotency_key, ..chunk }).await
        }
    }
}
