//! Stored messages.

use std::borrow::Cow;
use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Json, Object};
use entity::{MessageOutcome, message};

use super::answers::Answer;
use super::quotations::Quotation;
use super::routing::Decision;
use crate::arguments::{Time, list_chat_addresses, number_or_zero, platform, search_text, time};
use crate::configuration::chats::MessagingGroup;
use crate::connection::{Connection, connection};
use crate::enums::{DropReason, MessageKind, Outcome, Verdict};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use crate::subscriptions::get_event_cursor;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{parse_id, parse_optional_id};
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::address::{Address, jid};
use patchbay_core::routing::message::{self as inbound};
use patchbay_core::routing::quotation::{
    format_text_with_forwards, get_quotations, list_attachments,
};
use patchbay_service::Service;
use patchbay_store::repositories::lists;

pub struct Attachment(inbound::Attachment);

/// A file that came with a message.
#[Object]
impl Attachment {
    /// The file's name.
    async fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Its media type.
    async fn mime_type(&self) -> Option<&str> {
        self.0.mime_type.as_deref()
    }

    /// Where to get it.
    async fn url(&self) -> Option<&str> {
        self.0.url.as_deref()
    }

    /// The platform's id of the file.
    async fn file_id(&self) -> Option<&str> {
        self.0.file_id.as_deref()
    }
}

pub struct Message(pub Arc<message::Model>);

/// A message, with the decisions that were made about it.
#[Object]
impl Message {
    /// Its id.
    pub async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// In a subscription, the `after` that resumes it behind this event. Null in a query.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// Who wrote it.
    async fn kind(&self) -> MessageKind {
        self.0.kind.into()
    }

    /// The address that it came from; `agent:SLUG` between agents.
    async fn chat(&self) -> String {
        jid(&self.0.channel_type, &self.0.platform_id)
    }

    /// The bot that saw it.
    async fn account(&self) -> &str {
        &self.0.account
    }

    /// Its chat, if that has a row.
    async fn messaging_group(&self, ctx: &Context<'_>) -> Result<Option<MessagingGroup>> {
        Ok(service(ctx).get_chat(&self.0.address())?.map(MessagingGroup))
    }

    /// The platform's id of it.
    async fn external_id(&self) -> Option<&str> {
        self.0.external_id.as_deref()
    }

    /// The thread that it is in.
    async fn thread_id(&self) -> Option<&str> {
        self.0.thread_id.as_deref()
    }

    /// The thread that an answer to it would open.
    async fn thread_root(&self) -> Option<&str> {
        self.0.thread_root.as_deref()
    }

    /// The part of its thread in which it is answered.
    async fn subthread_id(&self) -> Option<&str> {
        self.0.subthread_id.as_deref()
    }

    /// The sender's bare id on the chat's platform.
    async fn sender(&self) -> Option<&str> {
        self.0.sender.as_deref()
    }

    /// The sender's name for people.
    async fn sender_name(&self) -> Option<&str> {
        self.0.sender_name.as_deref()
    }

    /// The sender's roles on the platform.
    async fn sender_roles(&self) -> Vec<String> {
        self.0.sender_roles.clone().unwrap_or_default().0
    }

    /// The Discord guild or Slack workspace.
    async fn space(&self) -> Option<&str> {
        self.0.space.as_deref()
    }

    /// The sender's text, then each forwarded text after a line `[forwarded from NAME]`. Null for
    /// a VIEWER, and once the message is dropped or erased.
    async fn text(&self) -> Option<Cow<'_, str>> {
        format_text_with_forwards(&self.0)
    }

    /// The messages that it quotes or forwards; empty wherever `text` is null.
    async fn quotations(&self) -> Vec<Quotation> {
        get_quotations(&self.0).iter().cloned().map(Into::into).collect()
    }

    /// Its files, then those of its quotations; empty wherever `text` is null.
    async fn attachments(&self) -> Vec<Attachment> {
        list_attachments(&self.0).cloned().map(Attachment).collect()
    }

    /// The JSON that came with it; null wherever `text` is.
    async fn metadata(&self) -> Option<Json<serde_json::Value>> {
        self.0.metadata.clone().map(|metadata| Json(metadata.0))
    }

    /// Whether the platform said that the bot was mentioned.
    async fn is_mention(&self) -> bool {
        self.0.is_mention
    }

    /// Whether the platform said that the chat is a group.
    async fn is_group(&self) -> Option<bool> {
        self.0.is_group
    }

    /// Whether the sender is a bot.
    async fn is_bot(&self) -> bool {
        self.0.is_bot
    }

    /// Whether it could wake nobody.
    async fn context_only(&self) -> bool {
        self.0.context_only
    }

    /// When it was written.
    async fn sent_at(&self) -> Time {
        time(self.0.sent_at)
    }

    /// When it was routed.
    async fn received_at(&self) -> Time {
        time(self.0.received_at)
    }

    /// DELIVERED, HELD or DROPPED.
    async fn outcome(&self) -> Outcome {
        match self.0.outcome {
            MessageOutcome::Delivered => Outcome::Delivered,
            MessageOutcome::Held => Outcome::Held,
            MessageOutcome::Dropped => Outcome::Dropped,
        }
    }

    /// Why it was dropped.
    async fn reason(&self) -> Option<DropReason> {
        self.0.reason.map(Into::into)
    }

    /// The approval that it is held for.
    async fn approval_id(&self) -> Option<ID> {
        self.0.approval_id.map(ID::from)
    }

    /// One for each candidate, as they were made. An agent sees only its own.
    async fn decisions(&self, ctx: &Context<'_>) -> Vec<Decision> {
        service(ctx).get_decisions(&self.0).into_iter().map(Decision).collect()
    }

    /// What became of it in each session that it woke. An agent sees only its own.
    async fn answers(&self, ctx: &Context<'_>) -> Result<Vec<Answer>> {
        Ok(service(ctx).load_answers(&self.0).await?.into_iter().map(Answer::from).collect())
    }
}

impl From<message::Model> for Message {
    fn from(row: message::Model) -> Self {
        Self(Arc::new(row))
    }
}

connection! {
    /// A page of messages.
    MessageConnection(Message)
}

/// Narrows a list of messages.
#[derive(Clone, Default, InputObject)]
pub struct MessageFilter {
    /// Words or "quoted phrases", each of which starts a word in the chat's address, the sender, the
    /// sender's name or, except for a VIEWER, the text. Chinese, Japanese, Korean and Thai match anywhere.
    pub search: Option<String>,
    /// The chat's address.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// The slug of an agent that was a candidate for it.
    pub agent: Option<String>,
    /// DELIVERED, HELD or DROPPED.
    pub outcome: Option<Outcome>,
    /// The sender's whole address, or their bare id on any platform.
    pub sender: Option<String>,
    /// Its thread.
    pub thread_id: Option<String>,
    /// The platform's id of it.
    pub external_id: Option<String>,
    /// The verdict of one of its decisions; with `agent`, of that agent's.
    pub verdict: Option<Verdict>,
    /// The chat's platform.
    pub channel_type: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl MessageFilter {
    pub fn resolve(self, service: &Service) -> Result<lists::MessageFilter> {
        let agent_slug = parse_optional_id("agent", self.agent.as_deref())?;
        let (sender_platform, sender_id) = match self.sender.as_deref() {
            Some(sender) if let Ok(address) = Address::parse("sender", sender) => {
                (Some(address.platform), Some(address.id))
            }
            sender => (None, sender.map(|id| parse_id("sender", id)).transpose()?),
        };
        Ok(lists::MessageFilter {
            addresses: list_chat_addresses(service, self.chat.as_deref(), self.account.as_deref())?,
            platform: platform(self.channel_type.as_deref())?,
            agent_slug: agent_slug.map(|slug| slug.to_ascii_lowercase()),
            verdict: self.verdict.map(Into::into),
            outcome: self.outcome.map(stored_outcome).transpose()?,
            sender_platform,
            sender_id,
            thread_id: parse_optional_id("threadId", self.thread_id.as_deref())?,
            external_id: parse_optional_id("externalId", self.external_id.as_deref())?,
            range: self.range.into(),
            search: search_text(self.search.as_deref())?,
            search_text: false,
        })
    }
}

fn stored_outcome(outcome: Outcome) -> Result<MessageOutcome> {
    match outcome {
        Outcome::Delivered => Ok(MessageOutcome::Delivered),
        Outcome::Held => Ok(MessageOutcome::Held),
        Outcome::Dropped => Ok(MessageOutcome::Dropped),
        Outcome::Duplicate | Outcome::Invalid => {
            Err(Error::bad_input("outcome", "duplicates and invalid messages are not stored"))
        }
    }
}

#[derive(Default)]
pub struct MessageQuery;

#[Object]
impl MessageQuery {
    /// The message with this id. A dropped one is kept for a week.
    async fn message(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Message>> {
        Ok(service(ctx).get_message(number_or_zero(&id)).await?.map(Message::from))
    }

    /// Messages from chats, newest first.
    async fn messages(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<MessageFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<MessageConnection> {
        let service = service(ctx);
        let filter = filter.unwrap_or_default().resolve(service)?;
        let messages = service.list_messages(filter)?.order_by(order_by);
        Connection::stored(service, messages, first, after, Message::from)
            .await
            .map(MessageConnection)
    }
}
