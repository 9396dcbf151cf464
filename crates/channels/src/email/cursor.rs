//! How far a mailbox has been read, and which of its mails are old.
//!
//! UIDs order the mails only while `UIDVALIDITY` is unchanged. After a change the mailbox is
//! *rescanned*: a mail is new if it arrived after the `Cutoff` and no stored message has its id.

use entity::Millis;
use serde::{Deserialize, Serialize};

use super::Email;
use super::imap::{ImapConnection, MailSummary, MailboxStatus};
use crate::error::ConnectorError;
use crate::inbox::Inbox;
use patchbay_core::routing::DAY;

const ENTRY_KEY: &str = "mailbox";
/// Allows for clock skew, and for mail that waited in the server's queue.
pub const OVERLAP: Millis = DAY / 2;
const RESCAN_DURATION: Millis = 3 * DAY;
/// The number of newest mails that determine the cutoff of the first connection.
const CUTOFF_SAMPLE_COUNT: u32 = 1000;

#[derive(Clone, Deserialize, Serialize, PartialEq)]
pub struct Cursor {
    /// The account's address and the name of the mailbox. Another value is a first connection.
    mailbox: String,
    /// The host that `uid_validity` belongs to.
    host: String,
    pub uid_validity: u32,
    /// Every mail up to this UID has been processed, or is in `deferred`.
    pub last_uid: u32,
    /// The last UID of the latest rescan.
    rescan_end_uid: u32,
    /// Until this time new UIDs belong to the rescan, because a migration may still be copying.
    rescan_until: Millis,
    pub cutoff: Cutoff,
    /// Every mail that was in the mailbox at this time has been processed.
    pub complete_until: Millis,
    pub deferred: Vec<DeferredMail>,
    /// Makes the tokens of unverified chats unpredictable.
    pub salt: String,
}

/// Mail that arrived before `time` is old.
#[derive(Clone, Default, Deserialize, Serialize, PartialEq)]
pub struct Cutoff {
    pub time: Millis,
    /// The sizes of the old mails that arrived at exactly `time`, which has whole seconds.
    byte_counts: Vec<usize>,
}

/// A mail that could not be fetched, or whose DKIM key could not be looked up.
#[derive(Clone, Copy, Deserialize, Serialize, PartialEq)]
pub struct DeferredMail {
    pub uid: u32,
    pub first_attempt_at: Millis,
    pub next_attempt_at: Millis,
}

impl Cursor {
    pub async fn load(inbox: &Inbox) -> Result<Option<Self>, ConnectorError> {
        Ok(inbox.service.get_connector_entry(&inbox.key, ENTRY_KEY).await?)
    }

    pub async fn save(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        Ok(inbox.service.set_connector_entry(&inbox.key, ENTRY_KEY, self).await?)
    }

    /// Returns the stored cursor, after creating it or starting a rescan if necessary.
    pub async fn open(
        email: &Email,
        inbox: &Inbox,
        connection: &mut ImapConnection,
        status: &MailboxStatus,
    ) -> Result<Self, ConnectorError> {
        let mailbox = format!("{}/{}", email.from.email, email.mailbox);
        let (host, now) = (email.imap_server.host.clone(), inbox.service.now().0);
        let stored = Self::load(inbox).await?.filter(|cursor| cursor.mailbox == mailbox);
        if let Some(cursor) = &stored
            && (&cursor.host, cursor.uid_validity) == (&host, status.uid_validity)
            // A server that is restored from a backup may assign UIDs again.
            && status.uid_next.is_none_or(|uid| uid > cursor.last_uid)
        {
            return Ok(cursor.clone());
        }
        let mut newest = match status.mail_count {
            0 => Vec::new(),
            count => {
                let first = count.saturating_sub(CUTOFF_SAMPLE_COUNT) + 1;
                connection.list_from_sequence_number(first).await?
            }
        };
        newest.retain(|mail| status.uid_next.is_none_or(|uid| mail.uid < uid));
        let end_uid = newest.last().map_or(0, |mail| mail.uid);
        let uid_validity = status.uid_validity;
        let cursor = match stored {
            Some(previous) => {
                tracing::info!(
                    account = inbox.key.account,
                    "the UIDs changed; rescanning the mailbox"
                );
                let time = previous.complete_until - OVERLAP;
                let cutoff = match time > previous.cutoff.time {
                    true => Cutoff { time, byte_counts: Vec::new() },
                    false => previous.cutoff.clone(),
                };
                let deferred = Vec::new();
                Self {
                    host,
                    uid_validity,
                    last_uid: 0,
                    rescan_end_uid: end_uid,
                    rescan_until: now + RESCAN_DURATION,
                    cutoff,
                    deferred,
                    ..previous
                }
            }
            None => Self {
                mailbox,
                host,
                uid_validity,
                last_uid: end_uid,
                rescan_end_uid: 0,
                rescan_until: 0,
                cutoff: Cutoff::after_mails(&newest, now),
                complete_until: now,
                deferred: Vec::new(),
                salt: uuid::Uuid::new_v4().to_string(),
            },
        };
        cursor.save(inbox).await?;
        Ok(cursor)
    }

    /// Adds the UIDs up to `end_uid` to the rescan, if it has not ended.
    pub fn extend_rescan(&mut self, end_uid: u32, now: Millis) {
        if now < self.rescan_until {
            self.rescan_end_uid = self.rescan_end_uid.max(end_uid);
        }
    }

    pub fn is_in_rescan(&self, uid: u32) -> bool {
        uid <= self.rescan_end_uid
    }

    /// Whether `mail`, which arrived at `time`, must not be routed. Outside a rescan that is only a
    /// mail that was moved or imported into the mailbox. A `time` of 0 is unknown.
    pub fn is_old(&self, mail: &MailSummary, time: Millis) -> bool {
        let Cutoff { time: cutoff, byte_counts } = &self.cutoff;
        match self.is_in_rescan(mail.uid) {
            _ if time == 0 => false,
            true => time < *cutoff || (time == *cutoff && byte_counts.contains(&mail.byte_count)),
            false => time < cutoff - OVERLAP,
        }
    }
}

impl Cutoff {
    /// Returns the cutoff for which `mails` are old. It is by the server's clock if possible.
    fn after_mails(mails: &[MailSummary], now: Millis) -> Self {
        let newest = mails.iter().map(|mail| mail.stored_at).max().unwrap_or(0);
        let time = newest.clamp(now - OVERLAP, now);
        let at_cutoff = mails.iter().filter(|mail| mail.stored_at == time);
        Self { time, byte_counts: at_cutoff.map(|mail| mail.byte_count).collect() }
    }
}
