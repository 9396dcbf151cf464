//! How a redelivered or edited message is matched with the stored one.

use std::collections::HashMap;

use entity::{
    Decision, JsonDocument, JsonText, MessageId, MessagingGroupId, Timestamp, erased_message,
    message,
};
use serde::Deserialize;

use super::digest;

/// What all versions of one message have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct MessageKey {
    pub chat_id: MessagingGroupId,
    pub external_id: String,
    pub sender: Option<String>,
}

impl MessageKey {
    /// Returns `None` for a message without an external id, which matches no other.
    pub fn new(chat_id: &MessagingGroupId, message: &message::Model) -> Option<Self> {
        let external_id = message.external_id.clone()?;
        Some(Self { chat_id: chat_id.clone(), external_id, sender: message.sender.clone() })
    }

    pub fn of_stored(message: &message::Model) -> Option<Self> {
        Self::new(message.messaging_group_id.as_ref()?, message)
    }

    /// Returns the fingerprint of the version that has this text.
    pub fn to_fingerprint(&self, text: &str) -> i64 {
        let sender = self.sender.as_deref().unwrap_or_default();
        digest::number(&[&self.chat_id, &self.external_id, sender, text])
    }
}

/// The time and content of one version of a message.
#[derive(Clone, Copy, Debug)]
pub struct MessageVersion {
    sent_at: Timestamp,
    content_hash: i64,
}

impl MessageVersion {
    pub fn new(message: &message::Model, sent_at: Timestamp) -> Self {
        let attachments = JsonDocument::from(serde_json::json!(message.attachments.as_deref()));
        let text = message.text.as_deref().unwrap_or_default();
        Self { sent_at, content_hash: digest::number(&[text, &attachments]) }
    }

    /// Keeps this version in `latest`, unless that holds a later one.
    pub fn record_in(self, latest: &mut Option<Self>) {
        if latest.is_none_or(|latest| latest.sent_at <= self.sent_at) {
            *latest = Some(self);
        }
    }

    /// Whether this is a new edit, even if an earlier version had the same text.
    pub(super) fn supersedes(self, latest: Self) -> bool {
        self.sent_at > latest.sent_at && self.content_hash != latest.content_hash
    }

    /// Returns a fingerprint that differs from that of an earlier version with the same text.
    pub(super) fn to_fingerprint(self, text_fingerprint: i64) -> i64 {
        digest::number(&[&text_fingerprint.to_string(), &self.sent_at.0.to_string()])
    }
}

/// The message that a duplicate repeats.
#[derive(Clone, Deserialize)]
pub struct OriginalMessage {
    pub id: MessageId,
    pub external_id: String,
    pub fingerprint: i64,
    pub decisions: JsonText<Vec<Decision>>,
}

/// An erased message, which every version of it repeats.
#[derive(Deserialize)]
pub struct ErasedMessage {
    id: MessageId,
    channel_type: String,
    account: String,
    platform_id: String,
    external_id: String,
    sender_hash: Option<i64>,
    /// Empty once the message's row has been deleted.
    decisions: JsonText<Vec<Decision>>,
}

/// Returns the row that stands for `message` after its erasure. No guess at the text can be checked
/// against it.
pub fn build_erased_row(message: &message::Model) -> Option<erased_message::Model> {
    Some(erased_message::Model {
        id: message.id,
        channel_type: message.channel_type.clone(),
        account: message.account.clone(),
        platform_id: message.platform_id.clone(),
        external_id: message.external_id.clone()?,
        sender_hash: Some(hash_sender(message)),
        received_at: message.received_at,
    })
}

fn hash_sender(message: &message::Model) -> i64 {
    let [external_id, sender] =
        [&message.external_id, &message.sender].map(|it| it.as_deref().unwrap_or_default());
    digest::number(&[&message.platform_id, external_id, sender])
}

/// The erased messages that a batch could repeat, by `external_id`.
pub(super) struct ErasedMessages(HashMap<String, Vec<ErasedMessage>>);

impl ErasedMessages {
    pub fn new(messages: Vec<ErasedMessage>) -> Self {
        let mut by_external_id = HashMap::<_, Vec<_>>::new();
        for message in messages {
            by_external_id.entry(message.external_id.clone()).or_default().push(message);
        }
        Self(by_external_id)
    }

    pub fn find(&self, message: &message::Model) -> Option<Original<'_>> {
        let erased = self.0.get(message.external_id.as_ref()?)?.iter().find(|it| {
            (&it.channel_type, &it.account, &it.platform_id)
                == (&message.channel_type, &message.account, &message.platform_id)
                && it.sender_hash.is_none_or(|hash| hash == hash_sender(message))
        })?;
        Some((erased.id, &erased.decisions))
    }
}

/// The id and the decisions of the message that a duplicate repeats.
pub(super) type Original<'a> = (MessageId, &'a [Decision]);

/// The stored messages, and those of the current batch, that a message could repeat.
#[derive(Default)]
pub(super) struct OriginalMessages(HashMap<i64, Vec<OriginalMessage>>);

impl OriginalMessages {
    pub fn insert(&mut self, original: OriginalMessage) {
        self.0.entry(original.fingerprint).or_default().push(original);
    }

    pub fn find(&self, external_id: &str, fingerprint: i64) -> Option<&OriginalMessage> {
        self.0.get(&fingerprint)?.iter().find(|original| original.external_id == external_id)
    }
}
