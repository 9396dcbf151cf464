//! Reading replies.

use std::borrow::Cow;

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};
use entity::outbound;

use super::sessions::Session;
use crate::arguments::{Time, list_chat_addresses, number_or_zero, platform, search_text, time};
use crate::connection::{Connection, connection};
use crate::enums::{BlockReason, NoticeKind, OutboundStatus};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use crate::subscriptions::get_event_cursor;
use patchbay_core::error::Result;
use patchbay_core::routing::address::jid;
use patchbay_core::routing::tool_request::list_buttons;
use patchbay_service::{AuthorizedListing, Service};
use patchbay_store::repositories::lists;

/// The file of a reply.
#[derive(SimpleObject)]
pub struct OutboundFile {
    /// The name to show.
    name: String,
    /// Its media type.
    mime_type: String,
    /// Its size.
    byte_count: i64,
    /// The path on this server from which a GET with the same token returns its bytes.
    path: String,
}

/// A participant that a reply mentions.
#[derive(SimpleObject)]
pub struct Mention {
    /// The bare id on the chat's platform.
    sender: String,
    /// The name in their latest message.
    sender_name: Option<String>,
}

/// A button under a message.
#[derive(SimpleObject)]
pub struct ReplyButton {
    /// The text to show.
    label: &'static str,
    /// The text to route, as a message of the person who presses it.
    command: String,
}

pub struct OutboundMessage(pub outbound::Model);

/// A reply on its way to a chat.
#[Object]
impl OutboundMessage {
    /// Its id.
    pub async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The chat's address; `agent:SLUG` for a message to another agent.
    async fn chat(&self) -> String {
        jid(&self.0.channel_type, &self.0.platform_id)
    }

    /// In a subscription, the `after` that resumes it behind this event. Null in a query.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// The chat's platform.
    async fn channel_type(&self) -> &str {
        &self.0.channel_type
    }

    /// The chat's id on the platform.
    async fn platform_id(&self) -> &str {
        &self.0.platform_id
    }

    /// The bot to send it with.
    async fn account(&self) -> &str {
        &self.0.account
    }

    /// The thread to send it to.
    async fn thread_id(&self) -> Option<&str> {
        self.0.thread_id.as_deref()
    }

    /// The `subthreadId` of the message that it answers.
    async fn subthread_id(&self) -> Option<&str> {
        self.0.subthread_id.as_deref()
    }

    /// The text; empty for a VIEWER. With a `file` it is a label, and is not to be sent.
    async fn text(&self, ctx: &Context<'_>) -> Result<Cow<'_, str>> {
        service(ctx).get_reply_text(&self.0).await
    }

    /// The file to send; null for a VIEWER.
    async fn file(&self, ctx: &Context<'_>) -> Result<Option<OutboundFile>> {
        Ok(service(ctx).get_file_metadata(&self.0).await?.map(|file| OutboundFile {
            name: file.name,
            mime_type: file.mime_type,
            byte_count: file.byte_count,
            path: format!("/outbox/{}/file", self.0.id),
        }))
    }

    /// The participants of the chat that `text` mentions as `<@SENDER>`. No other text may notify anyone.
    async fn mentions(&self, ctx: &Context<'_>) -> Result<Vec<Mention>> {
        let participants = service(ctx).list_mentioned_participants(&self.0).await?.into_iter();
        Ok(participants.map(|it| Mention { sender: it.sender, sender_name: it.name }).collect())
    }

    /// The buttons to show, where the platform has them. `text` names the same commands.
    async fn buttons(&self) -> Vec<ReplyButton> {
        let buttons = list_buttons(&self.0).into_iter();
        buttons.map(|button| ReplyButton { label: button.label, command: button.command }).collect()
    }

    /// In a claim with `replacesDrafts`: the platform's id of the draft's message, which the text replaces.
    async fn replaces_external_id(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        service(ctx).find_replaced_message(&self.0).await
    }

    /// Where it stands.
    async fn status(&self) -> OutboundStatus {
        self.0.status.into()
    }

    /// Why it is blocked.
    async fn block_reason(&self) -> Option<BlockReason> {
        self.0.block_reason.map(Into::into)
    }

    /// Set if Patchbay itself wrote it.
    async fn notice_kind(&self) -> Option<NoticeKind> {
        self.0.notice_kind.map(Into::into)
    }

    /// The session that wrote it; null for an operator's own reply, and for a notice other than TOOL_REQUEST.
    async fn session(&self, ctx: &Context<'_>) -> Result<Option<Session>> {
        Ok(service(ctx)
            .get_session(self.0.session_id.unwrap_or_default())
            .await?
            .map(Session::from))
    }

    /// The id of the message that it answers.
    async fn in_reply_to(&self) -> Option<ID> {
        self.0.in_reply_to.map(ID::from)
    }

    /// How often it has been leased. The twelfth failure is the last.
    async fn attempts(&self) -> i32 {
        self.0.attempts
    }

    /// How many parts of it a channel has sent, where it had to be split.
    async fn parts_sent(&self) -> i32 {
        self.0.parts_sent
    }

    /// Why its last attempt failed.
    async fn error(&self) -> Option<&str> {
        self.0.error.as_deref()
    }

    /// The platform's id of it, once sent.
    async fn external_id(&self) -> Option<&str> {
        self.0.external_id.as_deref()
    }

    /// When it was written.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it left the queue.
    async fn finished_at(&self) -> Option<Time> {
        self.0.finished_at.map(time)
    }
}

connection! {
    /// A page of replies.
    OutboundMessageConnection(OutboundMessage)
}

/// Narrows a list of replies.
#[derive(Clone, Default, InputObject)]
pub struct OutboundMessageFilter {
    /// Text in the reply or its error.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// The session that wrote it.
    pub session_id: Option<ID>,
    /// The platform.
    pub channel_type: Option<String>,
    /// The chat's address.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// FAILED and BLOCKED list those that need an admin.
    pub status: Option<OutboundStatus>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl OutboundMessageFilter {
    pub async fn into_listing(
        self,
        service: &Service,
    ) -> Result<AuthorizedListing<outbound::Model>> {
        service.list_outbound_messages(lists::OutboundFilter {
            agent_id: service.resolve_agent_id(self.agent.as_deref()).await?,
            session_id: self.session_id.as_ref().map(number_or_zero),
            platform: platform(self.channel_type.as_deref())?,
            addresses: list_chat_addresses(service, self.chat.as_deref(), self.account.as_deref())?,
            status: self.status.map(Into::into),
            range: self.range.into(),
            search: search_text(self.search.as_deref())?,
        })
    }
}

#[derive(Default)]
pub struct OutboxQuery;

#[Object]
impl OutboxQuery {
    /// The reply with this id.
    async fn outbound_message(&self, ctx: &Context<'_>, id: ID) -> Result<Option<OutboundMessage>> {
        Ok(service(ctx).get_outbound_message(number_or_zero(&id)).await?.map(OutboundMessage))
    }

    /// Replies, newest first.
    async fn outbound_messages(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<OutboundMessageFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<OutboundMessageConnection> {
        let service = service(ctx);
        let replies = filter.unwrap_or_default().into_listing(service).await?.order_by(order_by);
        Connection::stored(service, replies, first, after, OutboundMessage)
            .await
            .map(OutboundMessageConnection)
    }
}
