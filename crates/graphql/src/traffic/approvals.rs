//! Unknown senders who wait to be let in.

use async_graphql::{Context, ID, InputObject, Object};
use entity::approval;

use super::messages::{Message, MessageConnection};
use super::routing::RouteResult;
use crate::arguments::{Time, chat_id, number, number_or_zero, search_text, time};
use crate::configuration::chats::MessagingGroup;
use crate::configuration::referred;
use crate::connection::{Connection, connection};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::routing::address::jid;
use patchbay_core::routing::topology::Chat;
use patchbay_service::{AuthorizedListing, Service};

pub struct Approval(pub approval::Model);

/// An unknown sender whose messages in one chat are held: at most 20, each for a week.
#[Object]
impl Approval {
    /// Its id.
    pub async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The chat.
    async fn messaging_group(&self, ctx: &Context<'_>) -> Result<MessagingGroup> {
        referred::<Chat>(ctx, &self.0.messaging_group_id).map(MessagingGroup)
    }

    /// The sender's whole address.
    async fn sender(&self) -> String {
        jid(&self.0.channel_type, &self.0.sender)
    }

    /// The name that the sender gave.
    async fn sender_name(&self) -> Option<&str> {
        self.0.sender_name.as_deref()
    }

    /// When they first wrote.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// What is held, oldest first.
    async fn messages(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<EventOrder>,
    ) -> Result<MessageConnection> {
        Connection::stored(
            service(ctx),
            service(ctx).list_held_messages(&self.0).order_by(order_by),
            first,
            after,
            Message::from,
        )
        .await
        .map(MessageConnection)
    }
}

connection! {
    /// A page of approvals.
    ApprovalConnection(Approval)
}

/// Narrows a list of approvals.
#[derive(Default, InputObject)]
pub struct ApprovalFilter {
    /// Text in the sender's id or name.
    pub search: Option<String>,
    /// The chat's address.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl ApprovalFilter {
    pub fn into_listing(self, service: &Service) -> Result<AuthorizedListing<approval::Model>> {
        let chat = chat_id(service, self.chat.as_deref(), self.account.as_deref())?;
        let search = search_text(self.search.as_deref())?;
        service.list_approvals(chat, search.as_deref(), self.range.into())
    }
}

#[derive(Default)]
pub struct ApprovalQuery;

#[Object]
impl ApprovalQuery {
    /// The approval with this id, while it waits.
    async fn approval(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Approval>> {
        Ok(service(ctx).get_approval(number_or_zero(&id)).await?.map(Approval))
    }

    /// The approvals that wait, newest first.
    async fn approvals(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<ApprovalFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<ApprovalConnection> {
        let service = service(ctx);
        let approvals = filter.unwrap_or_default().into_listing(service)?.order_by(order_by);
        Connection::stored(service, approvals, first, after, Approval).await.map(ApprovalConnection)
    }
}

#[derive(Default)]
pub struct ApprovalMutation;

#[Object]
impl ApprovalMutation {
    /// Admits the sender to that chat only, and routes what was held, in order.
    async fn approve_sender(&self, ctx: &Context<'_>, id: ID) -> Result<Vec<RouteResult>> {
        let routed = service(ctx)
            .resolve_approval(number("waiting approval", &id)?, entity::Standing::Admitted)
            .await?;
        Ok(routed.into_iter().map(Into::into).collect())
    }

    /// Blocks the sender in that chat, and deletes the text that was held.
    async fn deny_sender(&self, ctx: &Context<'_>, id: ID) -> Result<ID> {
        service(ctx)
            .resolve_approval(number("waiting approval", &id)?, entity::Standing::Blocked)
            .await
            .map(|_| id)
    }
}
