//! An inbound message: as a channel submits it, and once it is validated.

use std::borrow::Cow;
use std::sync::Arc;

pub use entity::message::Attachment;
use entity::{JsonText, MessageKind, Quotation, Timestamp, message};

use super::address::{Address, Addressed, ChatAddress};
use super::quotation::{format_text_with_forwards, validate_quotations};
use super::trigger::{Engage, Trigger};
use crate::error::{Error, Result};
use crate::limits::{
    self, MAX_METADATA_BYTES, MAX_NAME_BYTES, parse_optional_id, sanitize_optional_text,
};

/// A message as a channel submits it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MessageInput {
    pub chat: String,
    pub account: Option<String>,
    /// Names the chat, if it has no name yet.
    pub chat_name: Option<String>,
    pub thread_id: Option<String>,
    pub thread_root: Option<String>,
    pub subthread_id: Option<String>,
    pub external_id: Option<String>,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    pub sender_roles: Vec<String>,
    pub space: Option<String>,
    pub text: String,
    pub attachments: Vec<Attachment>,
    pub quotations: Vec<Quotation>,
    /// Identifies a redelivery instead of `text`, if `text` depends on a lookup that can fail.
    pub fingerprint_text: Option<String>,
    pub metadata: Option<serde_json::Value>,
    pub is_mention: bool,
    pub is_group: Option<bool>,
    pub is_bot: bool,
    pub context_only: bool,
    pub sent_at: Option<Timestamp>,
    /// Set by a built-in connector, whose messages have a debounce by default.
    pub is_from_connector: bool,
}

/// A valid message. `row` is what will be stored, except for what routing adds.
#[derive(Clone, Debug)]
pub struct Inbound {
    pub row: message::Model,
    pub chat: ChatAddress,
    pub chat_name: Option<String>,
    pub sender: Option<Address>,
    pub sender_roles: Vec<String>,
    pub sent_at: Option<Timestamp>,
    /// The approximate size of its text, attachments and metadata.
    pub content_bytes: usize,
    pub is_from_connector: bool,
    fingerprint_text: Option<String>,
    /// Set by a replay in place of a missing text: the triggers that the text is assumed to match.
    pub assumed_matches: Option<Vec<Arc<Trigger>>>,
}

impl MessageInput {
    pub fn validate(self) -> Result<Inbound> {
        let chat = ChatAddress::parse(&self.chat, self.account.as_deref())?;
        limits::check_limit(
            "senderRoles",
            self.sender_roles.len(),
            limits::MAX_BATCH_SIZE,
            "roles",
        )?;
        limits::check_limit(
            "attachments",
            self.attachments.len(),
            limits::MAX_LIST_LENGTH,
            "attachments",
        )?;
        let roles =
            self.sender_roles.iter().map(|role| parse_optional_id("senderRoles", Some(role)));
        let roles: Vec<_> = roles.filter_map(Result::transpose).collect::<Result<_>>()?;
        let attachments = self.attachments.into_iter().map(validate_attachment);
        let attachments: Vec<_> = attachments.collect::<Result<_>>()?;
        let metadata = self.metadata.filter(|json| !json.is_null());
        let metadata_bytes = metadata.as_ref().map_or(0, |json| json.to_string().len());
        limits::check_limit("metadata", metadata_bytes, MAX_METADATA_BYTES, "bytes")?;
        let fields =
            attachments.iter().flat_map(|it| [&it.name, &it.mime_type, &it.url, &it.file_id]);
        let quotations = validate_quotations(self.quotations)?;
        let quoted_bytes: usize = quotations.iter().flat_map(|it| &it.text).map(String::len).sum();
        let content_bytes = self.text.len()
            + quoted_bytes
            + metadata_bytes
            + fields.flatten().map(String::len).sum::<usize>();
        let row = message::Model {
            thread_id: parse_optional_id("threadId", self.thread_id.as_deref())?,
            thread_root: parse_optional_id("threadRoot", self.thread_root.as_deref())?,
            subthread_id: parse_optional_id("subthreadId", self.subthread_id.as_deref())?,
            external_id: parse_optional_id("externalId", self.external_id.as_deref())?,
            sender: parse_optional_id("sender", self.sender.as_deref())?,
            sender_name: sanitize_optional_text("senderName", self.sender_name, MAX_NAME_BYTES)?,
            sender_roles: wrap_unless_empty(roles),
            space: parse_optional_id("space", self.space.as_deref())?,
            text: Some(limits::sanitize_text("text", self.text, limits::MAX_TEXT_BYTES)?),
            attachments: wrap_unless_empty(attachments),
            quotations: wrap_unless_empty(quotations),
            metadata: metadata.map(JsonText),
            is_mention: self.is_mention,
            is_group: self.is_group,
            is_bot: self.is_bot,
            context_only: self.context_only,
            ..build_message(MessageKind::Chat, &chat)
        };
        let chat_name = sanitize_optional_text("chatName", self.chat_name, MAX_NAME_BYTES)?;
        Ok(Inbound {
            chat_name,
            sent_at: self.sent_at,
            content_bytes,
            is_from_connector: self.is_from_connector,
            fingerprint_text: self.fingerprint_text,
            ..Inbound::from(row)
        })
    }
}

pub(super) fn validate_attachment(input: Attachment) -> Result<Attachment> {
    let checked = Attachment {
        name: sanitize_optional_text("attachments", input.name, MAX_NAME_BYTES)?,
        mime_type: sanitize_optional_text("attachments", input.mime_type, MAX_NAME_BYTES)?,
        url: sanitize_optional_text("attachments", input.url, 8 * MAX_NAME_BYTES)?,
        file_id: parse_optional_id("attachments", input.file_id.as_deref())?,
    };
    match checked.url.is_some() || checked.file_id.is_some() {
        true => Ok(checked),
        false => Err(Error::bad_input("attachments", "each needs a `url` or a `fileId`")),
    }
}

/// A stored message, to be routed again.
impl From<message::Model> for Inbound {
    fn from(row: message::Model) -> Self {
        Self {
            chat: row.address(),
            chat_name: None,
            sender: row.sender.as_ref().map(|id| Address::new(&row.channel_type, id)),
            sender_roles: row.sender_roles.clone().unwrap_or_default().0,
            content_bytes: 0,
            is_from_connector: false,
            fingerprint_text: None,
            assumed_matches: None,
            sent_at: Some(row.sent_at),
            row,
        }
    }
}

impl Inbound {
    /// Whether it has a row already, as a held message has.
    pub fn is_stored(&self) -> bool {
        self.row.id.0 != 0
    }

    /// Whether the text has the pattern of `trigger` or, if it engages on mentions, one of its names.
    pub fn matches_text(&self, trigger: &Trigger) -> bool {
        match (&self.assumed_matches, trigger.engage) {
            (Some(matches), _) => {
                matches.iter().any(|it| it.get_text_test() == trigger.get_text_test())
            }
            (None, Engage::Pattern) => trigger.finds_pattern_in(&self.get_text_with_forwards()),
            (None, _) => trigger.is_named_in(self.text()),
        }
    }

    pub fn text(&self) -> &str {
        self.row.text.as_deref().unwrap_or_default()
    }

    pub fn get_text_with_forwards(&self) -> Cow<'_, str> {
        format_text_with_forwards(&self.row).unwrap_or_default()
    }

    pub fn get_fingerprint_text(&self) -> Cow<'_, str> {
        self.fingerprint_text.as_deref().map_or_else(|| self.get_text_with_forwards(), Cow::from)
    }
}

/// Returns a delivered message at `chat` that has no content yet.
pub fn build_message(kind: MessageKind, chat: &ChatAddress) -> message::Model {
    message::Model {
        kind,
        channel_type: chat.platform.clone(),
        account: chat.account.clone(),
        platform_id: chat.id.clone(),
        ..Default::default()
    }
}

/// Removes what the sender wrote, and keeps the record that they did.
pub fn clear_content(row: &mut message::Model) {
    (row.text, row.attachments, row.metadata, row.fingerprint) = (None, None, None, None);
    row.quotations = None;
}

fn wrap_unless_empty<T>(items: Vec<T>) -> Option<JsonText<Vec<T>>> {
    (!items.is_empty()).then_some(JsonText(items))
}
