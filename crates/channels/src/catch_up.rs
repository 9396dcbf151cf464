//! Fetches the messages that an account missed, from its platform's history.
//!
//! A pass reads from the checkpoint to the present, and advances the checkpoint if no source failed
//! transiently. Passes run on each new connection and at an interval, because a webhook that never
//! arrives causes no error here.

use std::sync::atomic::Ordering;

use backon::{ExponentialBuilder, Retryable};
use entity::Millis;
use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use crate::connector::{Bot, FetchedHistory, History};
use crate::error::ConnectorError;
use crate::inbox::{CLOCK_POLL_INTERVAL, Inbox};
use patchbay_core::routing::{DAY, MINUTE, SECOND};

/// The number of messages that a pass fetches from one list, newest first.
pub const MAX_HISTORY_MESSAGES: usize = 1000;
const MAX_MESSAGE_AGE: Millis = 3 * DAY;
/// Passes overlap by this much, for clock skew and for messages that appear late in the history.
const OVERLAP: Millis = MINUTE;
const MIN_PASS_INTERVAL: Millis = 15 * MINUTE;
const MAX_PASS_INTERVAL: Millis = DAY / 2;
/// Keeps the passes of a large account at a small share of the platform's rate limit.
const PASS_INTERVAL_PER_SOURCE: Millis = 30 * SECOND;
const CHECKPOINT_KEY: &str = "catch_up";

#[derive(Deserialize, Serialize)]
struct Checkpoint {
    bot_id: String,
    /// No earlier message is ever fetched.
    first_connected_at: Millis,
    /// Every message from before this time has been processed.
    complete_until: Millis,
}

/// Creates the checkpoint at the first connection of `bot`.
pub async fn initialize_checkpoint(inbox: &Inbox, bot: &Bot) -> Result<(), ConnectorError> {
    if load_checkpoint(inbox).await?.is_none_or(|checkpoint| checkpoint.bot_id != bot.id) {
        // Rounded down, because GitHub's timestamps are whole seconds.
        let now = inbox.service.now().0 / SECOND * SECOND;
        let checkpoint =
            Checkpoint { bot_id: bot.id.clone(), first_connected_at: now, complete_until: now };
        inbox.service.set_connector_entry(&inbox.key, CHECKPOINT_KEY, &checkpoint).await?;
        // There is nothing to fetch yet, so the first connection starts no pass.
        inbox.is_first_connection.store(true, Ordering::Relaxed);
    }
    Ok(())
}

async fn load_checkpoint(inbox: &Inbox) -> Result<Option<Checkpoint>, ConnectorError> {
    Ok(inbox.service.get_connector_entry(&inbox.key, CHECKPOINT_KEY).await?)
}

pub async fn run(history: &dyn History, inbox: &Inbox) {
    let mut next_pass_at = inbox.service.now() + MIN_PASS_INTERVAL;
    loop {
        let request = timeout(CLOCK_POLL_INTERVAL, inbox.catch_up_request.notified()).await;
        if request.is_err() && inbox.service.now() < next_pass_at {
            continue;
        }
        let started_at = inbox.service.now();
        next_pass_at = match run_pass(history, inbox).await {
            Ok(source_count) => {
                let interval = source_count as Millis * PASS_INTERVAL_PER_SOURCE;
                started_at + interval.clamp(MIN_PASS_INTERVAL, MAX_PASS_INTERVAL)
            }
            Err(error) => {
                inbox.record_error(&format!("catch-up failed and will be retried: {error}")).await;
                inbox.service.now() + MINUTE
            }
        };
    }
}

/// Returns the number of sources.
async fn run_pass(history: &dyn History, inbox: &Inbox) -> Result<usize, ConnectorError> {
    let Some(mut checkpoint) = load_checkpoint(inbox).await? else { return Ok(0) };
    let started_at = inbox.service.now().0;
    let mut since = (checkpoint.complete_until - OVERLAP).max(checkpoint.first_connected_at);
    if since < started_at - MAX_MESSAGE_AGE {
        since = started_at - MAX_MESSAGE_AGE;
        let max_days = MAX_MESSAGE_AGE / DAY;
        inbox.record_error(&format!("catch-up omits messages older than {max_days} days")).await;
    }
    let stored_chats = inbox.service.list_chat_ids(&inbox.key).await?;
    let mut sources = history.list_sources(stored_chats, since, inbox).await?;
    sources.sort();
    sources.dedup();
    let earliest_time = checkpoint.first_connected_at.max(started_at - MAX_MESSAGE_AGE);
    let mut transient_error = None;
    for source in &sources {
        // Earlier passes could not read a direct chat that has only just become known.
        let is_new_direct_chat = history.omits_new_direct_chats()
            && (inbox.service.topology().chat_at(&inbox.to_address(source)))
                .is_some_and(|chat| chat.is_group == Some(false) && chat.created_at.0 >= since);
        let since = if is_new_direct_chat { earliest_time } else { since };
        match catch_up_source(history, inbox, source, since).await {
            Ok(()) => {}
            Err(error) if error.is_permanent() => {
                inbox.record_error(&format!("catch-up cannot read {source}: {error}")).await;
            }
            Err(error) => transient_error = Some(error.with_context(source)),
        }
    }
    transient_error.map_or(Ok(()), Err)?;
    checkpoint.complete_until = started_at;
    inbox.service.set_connector_entry(&inbox.key, CHECKPOINT_KEY, &checkpoint).await?;
    Ok(sources.len())
}

async fn catch_up_source(
    history: &dyn History,
    inbox: &Inbox,
    source: &str,
    since: Millis,
) -> Result<(), ConnectorError> {
    let FetchedHistory { mut messages, chat_id, is_truncated } =
        history.fetch_messages(source, since, inbox).await?;
    messages.sort_by_key(|message| message.sent_at);
    // The router's duplicate check is not sufficient: it compares the text, which an edit changes.
    let recent_messages = messages.iter().filter(|message| message.sent_at >= since);
    let external_ids = recent_messages.flat_map(|message| message.external_ids.clone()).collect();
    let stored_ids = (inbox.service)
        .find_stored_external_ids(
            &inbox.key,
            chat_id,
            external_ids,
            entity::Timestamp(since - OVERLAP),
        )
        .await?;
    let payloads = messages.into_iter().filter_map(|message| {
        let is_stored = message.external_ids.iter().any(|id| stored_ids.contains(id));
        if message.sent_at >= since && !is_stored {
            return Some(message.payload);
        }
        message.edit.filter(|(edited_at, _)| *edited_at >= since).map(|(_, payload)| payload)
    });
    inbox.ingest(&payloads.collect::<Vec<_>>()).await?;
    if is_truncated {
        let message =
            format!("catch-up fetched only the newest {MAX_HISTORY_MESSAGES} messages of {source}");
        inbox.record_error(&message).await;
    }
    Ok(())
}

/// Retries a history request after a transient error, with the platform's `Retry-After` if it has one.
pub async fn retry_request<T, F: Future<Output = Result<T, ConnectorError>>>(
    send_request: impl FnMut() -> F,
) -> Result<T, ConnectorError> {
    send_request
        .retry(ExponentialBuilder::new().with_jitter())
        .when(|error| !error.is_permanent())
        .adjust(|error, backoff| backoff.map(|delay| error.retry.get_delay().unwrap_or(delay)))
        .await
}
