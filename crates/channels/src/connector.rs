//! The interface that each platform implements. Leases, retries, splitting and rate limits are shared.

use std::time::Duration;

use async_trait::async_trait;
use axum::http::HeaderMap;
use entity::{Millis, file, message};
use serde_json::Value;

use crate::error::{ConnectorError, WebhookError};
use crate::inbox::Inbox;
use patchbay_core::routing::message::MessageInput;
use patchbay_core::routing::participant_mentions::Participant;
use patchbay_core::routing::tool_request::Button;

/// A *payload* is one platform event as self-contained JSON. It is what a failed event stores, so
/// [`Connector::parse_event`] needs nothing else to process it again.
#[async_trait]
pub trait Connector: Send + Sync {
    fn get_limits(&self) -> Limits;

    /// Fetches the bot's identity, which also verifies the token.
    async fn identify(&self) -> Result<Bot, ConnectorError>;

    /// Describes a part of the setup with which messages or replies cannot arrive, although
    /// [`Self::identify`] succeeds. After an error the result is unknown.
    async fn find_setup_problem(&self) -> Result<Option<String>, ConnectorError> {
        Ok(None)
    }

    /// Receives over a polling or socket connection until it ends. The supervisor then reconnects.
    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        inbox.wait_for_webhooks().await
    }

    /// Verifies a webhook request, and splits it into payloads.
    fn read_webhook(&self, _request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        Err(WebhookError::NoEndpoint)
    }

    /// Returns `false` if `payload` is addressed to another bot that shares this account's webhook.
    fn is_recipient(&self, _payload: &Value) -> bool {
        true
    }

    /// Converts `payload` to events. A permanent error makes it a failed event.
    async fn parse_event(
        &self,
        payload: &Value,
        inbox: &Inbox,
    ) -> Result<Vec<Event>, ConnectorError>;

    /// Returns the sender's id in a `payload` that may be invalid, by which an erasure finds it.
    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value>;

    /// Returns the platform's message history, unless the platform itself queues events during an outage.
    fn as_history(&self) -> Option<&dyn History> {
        None
    }

    /// Whether [`MessageChunk::answered_message`] is needed, which costs a query for each chunk.
    fn needs_answered_message(&self) -> bool {
        false
    }

    /// Sends one chunk of a reply, and returns the platform's id for it.
    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError>;

    /// Sends `file` to the destination of `chunk`. Needed if `Limits::accepts_files` is set.
    async fn send_file(
        &self,
        _chunk: &MessageChunk<'_>,
        _file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        Err(ConnectorError::permanent("this platform takes no files"))
    }

    /// Replaces the text of the bot's message `id`. Needed if `Limits::draft_intervals` is set.
    async fn edit_message(
        &self,
        _chunk: &MessageChunk<'_>,
        _id: &str,
    ) -> Result<(), ConnectorError> {
        Err(ConnectorError::permanent("this platform cannot edit a message"))
    }

    /// Deletes the bot's message `id`. Needed if `Limits::draft_intervals` is set.
    async fn delete_message(
        &self,
        _chunk: &MessageChunk<'_>,
        _id: &str,
    ) -> Result<(), ConnectorError> {
        Err(ConnectorError::permanent("this platform cannot delete a message"))
    }

    async fn show_typing(&self, _target: &TypingTarget) -> Result<(), ConnectorError> {
        Ok(())
    }

    /// Needed only for an indicator that does not expire within seconds.
    async fn hide_typing(&self, _target: &TypingTarget) -> Result<(), ConnectorError> {
        Ok(())
    }

    /// Starts the download of an attachment.
    async fn open_file(&self, _file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        Err(ConnectorError::permanent("this platform has no attachments"))
    }
}

/// Read access to past messages.
#[async_trait]
pub trait History: Send + Sync {
    /// Returns the channels, threads or repositories that may have messages from `since` on.
    /// `stored_chats` are the ids of the account's chats in the database.
    async fn list_sources(
        &self,
        stored_chats: Vec<String>,
        since: Millis,
        inbox: &Inbox,
    ) -> Result<Vec<String>, ConnectorError>;

    /// Whether [`Self::list_sources`] can omit a direct chat in which no message is stored yet.
    fn omits_new_direct_chats(&self) -> bool {
        false
    }

    /// Fetches the messages of `source` from `since` on. The result may include older ones.
    async fn fetch_messages(
        &self,
        source: &str,
        since: Millis,
        inbox: &Inbox,
    ) -> Result<FetchedHistory, ConnectorError>;
}

#[derive(Default)]
pub struct FetchedHistory {
    pub messages: Vec<HistoryMessage>,
    /// Set if external ids are unique only within this chat.
    pub chat_id: Option<String>,
    /// Whether a size limit excluded messages from `since` on.
    pub is_truncated: bool,
}

pub struct HistoryMessage {
    /// The external ids under which the message may already be stored.
    pub external_ids: Vec<String>,
    pub sent_at: Millis,
    /// The message as a new message.
    pub payload: Value,
    /// The time of the last edit, and the message as an edit.
    pub edit: Option<(Millis, Value)>,
}

#[derive(Clone, Copy)]
pub struct Limits {
    /// In UTF-16 code units, which no platform's own count exceeds.
    pub max_chunk_length: usize,
    /// The sustained interval between two sends to one chat.
    pub chat_send_interval: Duration,
    /// The sustained interval between any two sends.
    pub account_send_interval: Duration,
    /// How often a typing indicator must be renewed, if the platform has one.
    pub typing_interval: Option<Duration>,
    pub accepts_files: bool,
    /// `None` if the platform shows no drafts.
    pub draft_intervals: Option<DraftIntervals>,
}

#[derive(Clone, Copy)]
pub struct DraftIntervals {
    /// Between two changes of one draft.
    pub per_draft: Duration,
    /// Between changes of any two drafts of the account.
    pub per_account: Duration,
}

/// The account's own identity on its platform.
#[derive(Clone, Debug)]
pub struct Bot {
    pub id: String,
    pub name: String,
    /// A second id under which its messages can appear.
    pub other_id: Option<String>,
}

impl Bot {
    pub fn new(id: impl ToString, name: Option<String>) -> Self {
        let id = id.to_string();
        Self { name: name.unwrap_or_else(|| id.clone()), id, other_id: None }
    }

    pub fn has_id(&self, id: impl ToString) -> bool {
        self.id == id.to_string()
    }
}

/// A parsed platform event. Ids have no platform prefix.
#[derive(Debug)]
pub enum Event {
    Message(Box<MessageInput>),
    /// The chat keeps `from` as an alias.
    ChatIdChanged {
        from: String,
        to: String,
    },
    /// The person and their direct chat lose `from`, which the platform may reassign.
    UserIdChanged {
        from: String,
        to: String,
    },
    /// One person, and their direct chat, has both ids.
    IdentitiesLinked([String; 2]),
    /// A reply that the platform had accepted was not delivered.
    ReplyBounced {
        external_id: Option<String>,
        cause: String,
    },
}

impl From<MessageInput> for Event {
    fn from(message: MessageInput) -> Self {
        Self::Message(Box::new(message))
    }
}

#[derive(Clone, Copy, Default)]
pub struct MessageChunk<'a> {
    pub chat: &'a str,
    pub thread: Option<&'a str>,
    pub subthread: Option<&'a str>,
    /// The external id of the message that is answered. It is set only with `subthread`.
    pub answered_id: Option<&'a str>,
    /// The message that is answered, or else the newest of the thread, if the connector needs it.
    pub answered_message: Option<&'a message::Model>,
    /// The participants whom `text` may mention.
    pub participants: &'a [Participant],
    pub text: &'a str,
    /// A platform without buttons ignores them, since `text` names their commands.
    pub buttons: &'a [Button],
    /// Equal on every attempt to send this chunk, and unique to it.
    pub idempotency_key: &'a str,
}

/// A message whose turn is in progress.
#[derive(Clone, Debug, Eq, Hash, PartialEq)]
pub struct TypingTarget {
    pub chat: String,
    pub thread: Option<String>,
    pub external_id: Option<String>,
}

pub struct WebhookRequest<'a> {
    pub is_get: bool,
    pub query: &'a [(String, String)],
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

impl WebhookRequest<'_> {
    pub fn get_header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn get_parameter(&self, name: &str) -> &str {
        self.query.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }
}

#[derive(Default)]
pub struct WebhookContent {
    pub response_body: String,
    pub payloads: Vec<Value>,
}

impl WebhookContent {
    pub fn from_payloads(payloads: Vec<Value>) -> Self {
        Self { payloads, ..Self::default() }
    }

    pub fn from_challenge(challenge: &str) -> Self {
        Self { response_body: challenge.to_owned(), ..Self::default() }
    }
}
