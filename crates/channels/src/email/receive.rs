//! Reads new mail in batches. The cursor is saved after the messages are committed, so a crash
//! repeats a batch, whose messages are then duplicates.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use entity::{Millis, Timestamp};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::{sleep, timeout};

use super::Email;
use super::cursor::{Cursor, DeferredMail, OVERLAP};
use super::imap::{ImapConnection, MAX_FETCH_BYTES, MailSummary};
use super::inbound::Payload;
use super::mail::{Location, Mail, read_mail};
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use patchbay_core::routing::MINUTE;

const MAX_BATCH_SIZE: usize = 200;
/// Each may wait for a DNS response.
const MAX_CONCURRENT_READS: usize = 32;
/// Also bounds the time for which a dead connection goes unnoticed.
const IDLE_DURATION: Duration = Duration::from_mins(2);
const RETRY_INTERVAL: Millis = MINUTE;
/// A mail that has been deferred for this long becomes a failed event.
const MAX_DEFERRAL: Millis = 60 * MINUTE;
const MAX_DEFERRED_COUNT: usize = 1000;
/// How often a pass without mail saves `complete_until`.
const CHECKPOINT_INTERVAL: Millis = 15 * MINUTE;

struct Receiver<'a> {
    email: &'a Email,
    inbox: &'a Inbox,
    connection: ImapConnection,
    cursor: Cursor,
}

pub async fn listen(email: &Email, inbox: &Inbox) -> Result<(), ConnectorError> {
    let (mut connection, status) = email.open_mailbox().await?;
    let uses_idle = connection.supports_idle().await?;
    let cursor = Cursor::open(email, inbox, &mut connection, &status).await?;
    inbox.set_connected().await;
    let mut receiver = Receiver { email, inbox, connection, cursor };
    loop {
        receiver.run_pass().await?;
        let duration = if uses_idle { IDLE_DURATION } else { email.poll_interval };
        let next_attempt_at =
            receiver.cursor.deferred.iter().map(|mail| mail.next_attempt_at).min();
        let deadline = async {
            match next_attempt_at {
                Some(time) => drop(timeout(duration, inbox.sleep_until(Timestamp(time))).await),
                None => sleep(duration).await,
            }
        };
        receiver.connection.wait_for_mail(uses_idle, deadline).await?;
    }
}

/// Returns how many of `mails`, at least one, form the next batch.
fn count_batch_mails(mails: &[MailSummary]) -> usize {
    let mut total_bytes = 0;
    let fitting = mails.iter().take(MAX_BATCH_SIZE).take_while(|mail| {
        total_bytes += mail.byte_count;
        total_bytes <= MAX_FETCH_BYTES
    });
    fitting.count().max(1)
}

impl Receiver<'_> {
    async fn run_pass(&mut self) -> Result<(), ConnectorError> {
        let (started_at, last_uid) = (self.inbox.service.now().0, self.cursor.last_uid);
        let mut mails = self.list_mails(&format!("{}:*", last_uid.saturating_add(1))).await?;
        mails.retain(|mail| mail.uid > last_uid);
        let end_uid = mails.last().map_or(last_uid, |mail| mail.uid);
        self.cursor.extend_rescan(end_uid, started_at);
        mails.retain(|mail| !self.cursor.is_old(mail, mail.stored_at));
        let mut remaining = mails.as_slice();
        while !remaining.is_empty() {
            let batch;
            (batch, remaining) = remaining.split_at(count_batch_mails(remaining));
            self.process_batch(batch, started_at).await?;
            self.cursor.last_uid = batch[batch.len() - 1].uid;
            self.cursor.save(self.inbox).await?;
        }
        let saved = self.cursor.clone();
        self.cursor.last_uid = end_uid;
        self.retry_deferred_mail(started_at).await?;
        if self.cursor.deferred.is_empty()
            && started_at >= saved.complete_until + CHECKPOINT_INTERVAL
        {
            self.cursor.complete_until = started_at;
        }
        if self.cursor != saved {
            self.cursor.save(self.inbox).await?;
        }
        Ok(())
    }

    /// Retries one mail, so that new mail waits for at most one DNS timeout, and a mail that the
    /// server cannot read affects no other.
    async fn retry_deferred_mail(&mut self, now: Millis) -> Result<(), ConnectorError> {
        let due = self.cursor.deferred.iter().position(|mail| mail.next_attempt_at <= now);
        let Some(index) = due else { return Ok(()) };
        let deferred = self.cursor.deferred.remove(index);
        let mut mails = self.list_mails(&deferred.uid.to_string()).await?;
        mails.retain(|mail| mail.uid == deferred.uid);
        self.process_batch(&mails, deferred.first_attempt_at).await
    }

    /// Dovecot closes the connection at a mail that it cannot read, which must not block the others.
    async fn reconnect(&mut self) -> Result<(), ConnectorError> {
        let (connection, status) = self.email.open_mailbox().await?;
        self.connection = connection;
        (status.uid_validity == self.cursor.uid_validity)
            .ok_or_else(|| ConnectorError::transient("the UIDVALIDITY of the mailbox changed"))
    }

    /// If the sizes cannot be listed, each mail counts as large, and is therefore fetched alone.
    async fn list_mails(&mut self, uid_set: &str) -> Result<Vec<MailSummary>, ConnectorError> {
        if let Ok(mails) = self.connection.list_by_uid(uid_set).await {
            return Ok(mails);
        }
        self.reconnect().await?;
        let uids = self.connection.search_uids(&format!("UID {uid_set}")).await?;
        let to_summary = |uid| MailSummary { uid, byte_count: MAX_FETCH_BYTES + 1, stored_at: 0 };
        Ok(uids.into_iter().map(to_summary).collect())
    }

    /// Afterwards each of `batch` is a message, a failed event, deferred, or old.
    async fn process_batch(
        &mut self,
        batch: &[MailSummary],
        first_attempt_at: Millis,
    ) -> Result<(), ConnectorError> {
        let results = self.read_batch(batch).await?;
        let stored_ids = self.find_stored_ids(&results).await?;
        let (now, mut payloads) = (self.inbox.service.now().0, Vec::new());
        let (mut deferral_cause, mut failures) = (None, Vec::new());
        for (summary, result) in batch.iter().zip(results) {
            let may_defer = now - first_attempt_at < MAX_DEFERRAL
                && self.cursor.deferred.len() < MAX_DEFERRED_COUNT;
            match result {
                Ok(mail) if mail.possible_ids.iter().any(|id| stored_ids.contains(id)) => {}
                // A migration may have reset `INTERNALDATE`.
                Ok(mail)
                    if self.cursor.is_in_rescan(summary.uid)
                        && self.cursor.is_old(summary, mail.received_at) => {}
                Ok(mail) => payloads.push(json!(Payload::Mail(Box::new(mail)))),
                Err(error) if !error.is_permanent() && may_defer => {
                    // The cause may be another mail of the batch.
                    let next_attempt_at = if batch.len() > 1 { now } else { now + RETRY_INTERVAL };
                    self.cursor.deferred.push(DeferredMail {
                        uid: summary.uid,
                        first_attempt_at,
                        next_attempt_at,
                    });
                    deferral_cause = Some(error);
                }
                Err(error) => {
                    failures.push((json!(Payload::Location(self.get_location(summary))), error))
                }
            }
        }
        self.inbox.ingest(&payloads).await?;
        self.inbox.store_failed_events(failures).await?;
        if let Some(error) = deferral_cause {
            self.inbox
                .record_error(&format!("a mail is deferred and will be retried: {error}"))
                .await;
        }
        Ok(())
    }

    /// Returns a result for each of `batch`.
    async fn read_batch(
        &mut self,
        batch: &[MailSummary],
    ) -> Result<Vec<Result<Mail, ConnectorError>>, ConnectorError> {
        // A mail above `MAX_FETCH_BYTES` is a batch of its own.
        if let [mail] = batch
            && let Err(error) = mail.check_size()
        {
            return Ok(vec![Err(error)]);
        }
        let mut contents = match self.connection.fetch_mails(batch).await {
            Ok(contents) => contents,
            Err(_) => self.reconnect().await.map(|()| BTreeMap::new())?,
        };
        let mut reads = Vec::new();
        for summary in batch {
            let (content, location) = (contents.remove(&summary.uid), self.get_location(summary));
            let (verifier, salt) = (self.email.verifier.clone(), self.cursor.salt.clone());
            reads.push(read_mail(content, location, summary.stored_at, verifier, salt));
        }
        Ok(stream::iter(reads).buffered(MAX_CONCURRENT_READS).collect().await)
    }

    fn get_location(&self, mail: &MailSummary) -> Location {
        Location { uid_validity: self.cursor.uid_validity, uid: mail.uid }
    }

    /// The router's duplicate check is not sufficient in a rescan: it applies within one chat, and
    /// a mail whose DKIM key has since been replaced belongs to another.
    async fn find_stored_ids(
        &self,
        results: &[Result<Mail, ConnectorError>],
    ) -> Result<HashSet<String>, ConnectorError> {
        let rescanned =
            results.iter().flatten().filter(|mail| self.cursor.is_in_rescan(mail.location.uid));
        let ids = rescanned.flat_map(|mail| mail.possible_ids.clone()).collect();
        let since = Timestamp(self.cursor.cutoff.time - OVERLAP);
        Ok(self.inbox.service.find_stored_external_ids(&self.inbox.key, None, ids, since).await?)
    }
}
