//! Sessions.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object};
use entity::{AgentGroupId, MessagingGroupId, session};

use super::history::{self, Delivery, DeliveryConnection, HistoryConnection};
use super::turns::{TurnConnection, TurnFilter};
use crate::arguments::{Time, chat_id, number, number_or_zero, time};
use crate::configuration::agents::AgentGroup;
use crate::configuration::chats::MessagingGroup;
use crate::configuration::referred;
use crate::connection::{Connection, PageInfo, connection, page_request};
use crate::enums::{Classification, SessionMode, SessionStatus};
use crate::ordering::{EventOrder, SessionOrder, TimeRangeInput};
use crate::search::resolve_search;
use crate::service;
use crate::subscriptions::get_event_cursor;
use patchbay_core::error::Result;
use patchbay_core::limits;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::topology::Agent;
use patchbay_service::{AuthorizedListing, Service};
use patchbay_store::repositories::lists::{self, HistoryRequest, Order, Position};

#[derive(Clone)]
pub struct Session(pub Arc<session::Model>);

/// One conversation of one agent.
#[Object]
impl Session {
    /// Its id.
    pub async fn id(&self) -> ID {
        self.0.id.into()
    }

    /// The agent.
    async fn agent_group(&self, ctx: &Context<'_>) -> Result<AgentGroup> {
        referred::<Agent>(ctx, &self.0.agent_group_id).map(AgentGroup)
    }

    /// In a subscription, the `after` that resumes it behind this event. Null in a query.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// The mode whose key it has.
    async fn mode(&self) -> SessionMode {
        self.0.mode.into()
    }

    /// Whether it takes new messages.
    async fn status(&self) -> SessionStatus {
        self.0.status.into()
    }

    /// The one chat that feeds it; null where several may.
    async fn messaging_group(&self, ctx: &Context<'_>) -> Result<Option<MessagingGroup>> {
        let chat = self
            .0
            .messaging_group_id
            .as_ref()
            .and_then(|id| Some(service(ctx).topology().chats.get(id)?.address()));
        Ok(chat.map(|chat| service(ctx).get_chat(&chat)).transpose()?.flatten().map(MessagingGroup))
    }

    /// The rest of its key: the thread, the session name, the person's address (or `+` and a digest
    /// for linked identities), or the session of another agent whose questions it answers.
    async fn label(&self) -> Option<&str> {
        self.0.label.as_deref()
    }

    /// The highest level of anything that it has received. It never falls.
    async fn taint(&self) -> Classification {
        self.0.taint.into()
    }

    /// Whether it holds words of a sender whom the agent does not know.
    async fn heard_stranger(&self) -> bool {
        self.0.has_untrusted_sender
    }

    /// What its worker keeps on it; null for a VIEWER.
    async fn state(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        Box::pin(service(ctx).get_session_state(&self.0)).await
    }

    /// The `seq` of its newest delivery.
    async fn last_seq(&self) -> i64 {
        self.0.last_seq
    }

    /// Whether a waking message in it is not done yet.
    async fn waiting(&self) -> bool {
        self.0.ready_at.is_some()
    }

    /// When it was opened.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last received a message.
    async fn last_message_at(&self) -> Time {
        time(self.0.last_message_at)
    }

    /// When it was closed.
    async fn closed_at(&self) -> Option<Time> {
        self.0.closed_at.map(time)
    }

    /// When messages in it were last erased. A worker should then drop what it keeps of the session.
    async fn erased_at(&self) -> Option<Time> {
        self.0.erased_at.map(time)
    }

    /// The messages in it that have been erased.
    async fn erased_message_ids(&self, ctx: &Context<'_>) -> Result<Vec<ID>> {
        let ids = Box::pin(service(ctx).list_erased_messages(&self.0)).await?;
        Ok(ids.into_iter().map(Into::into).collect())
    }

    /// Its deliveries, oldest first; with `wake`, only those that woke the agent or only context.
    /// `since` and `until` apply to the time when the message was received.
    #[allow(clippy::too_many_arguments, reason = "they are the arguments of the GraphQL field")]
    async fn deliveries(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        wake: Option<bool>,
        order_by: Option<EventOrder>,
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<DeliveryConnection> {
        let range = TimeRangeInput { since, until }.into();
        let deliveries = service(ctx).list_deliveries(&self.0, wake, range).order_by(order_by);
        Connection::stored(service(ctx), deliveries, first, after, |row| Delivery::new(self, row))
            .await
            .map(DeliveryConnection)
    }

    /// Its deliveries and its own replies, by default newest first. `since` and `until` apply to the
    /// time when a message was received or a reply was written.
    async fn history(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<EventOrder>,
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<HistoryConnection> {
        let request = HistoryRequest {
            page: page_request(first, after, Position::parse)?,
            is_ascending: order_by.is_some_and(|order| Order::from(order).is_ascending),
            range: TimeRangeInput { since, until }.into(),
        };
        let page = history::read(service(ctx), self, &request).await?;
        Ok(HistoryConnection { page_info: PageInfo::of(&page), nodes: page.items })
    }

    /// Its turns, newest first.
    async fn turns(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<TurnFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<TurnConnection> {
        let filter = filter.unwrap_or_default();
        Box::pin(filter.page(ctx, Some(self.0.id), first, after, order_by)).await
    }
}

impl From<session::Model> for Session {
    fn from(row: session::Model) -> Self {
        Self(Arc::new(row))
    }
}

connection! {
    /// A page of sessions.
    SessionConnection(Session)
}

/// Narrows a list of sessions.
#[derive(Clone, Default, InputObject)]
pub struct SessionFilter {
    /// Text in the label, the chat's address or name, or the agent's slug or name.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// The address of the one chat that feeds it.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// Whether it takes new messages.
    pub status: Option<SessionStatus>,
    /// Its mode.
    pub mode: Option<SessionMode>,
    /// Whether a waking message in it is not done yet.
    pub waiting: Option<bool>,
    /// Up to 100 ids.
    pub ids: Option<Vec<ID>>,
    /// Those whose `erasedAt` is this time or later.
    pub erased_since: Option<Time>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl SessionFilter {
    /// A page of the sessions of an agent, of a chat, or of all.
    pub async fn page(
        self,
        ctx: &Context<'_>,
        agent_id: Option<AgentGroupId>,
        of_chat: Option<MessagingGroupId>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<SessionOrder>,
    ) -> Result<SessionConnection> {
        let sessions = self.into_listing(service(ctx), agent_id, of_chat).await?.order_by(order_by);
        Connection::stored(service(ctx), sessions, first, after, Session::from)
            .await
            .map(SessionConnection)
    }

    pub async fn into_listing(
        self,
        service: &Service,
        agent_id: Option<AgentGroupId>,
        of_chat: Option<MessagingGroupId>,
    ) -> Result<AuthorizedListing<session::Model>> {
        limits::check_limit(
            "ids",
            self.ids.as_ref().map_or(0, Vec::len),
            limits::MAX_PAGE_SIZE,
            "ids",
        )?;
        service.list_sessions(lists::SessionFilter {
            agent_id: agent_id.or(service.resolve_agent_id(self.agent.as_deref()).await?),
            chat_id: of_chat.or(chat_id(service, self.chat.as_deref(), self.account.as_deref())?),
            status: self.status.map(Into::into),
            mode: self.mode.map(Into::into),
            waiting: self.waiting,
            ids: self.ids.map(|ids| ids.iter().map(number_or_zero).collect()),
            erased_since: self.erased_since.map(Into::into),
            range: self.range.into(),
            search: resolve_search(service, self.search.as_deref())?,
        })
    }
}

#[derive(Default)]
pub struct SessionQuery;

#[Object]
impl SessionQuery {
    /// The session with this id.
    async fn session(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Session>> {
        Ok(service(ctx).get_session(number_or_zero(&id)).await?.map(Session::from))
    }

    /// Sessions, newest first.
    async fn sessions(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<SessionFilter>,
        order_by: Option<SessionOrder>,
    ) -> Result<SessionConnection> {
        filter.unwrap_or_default().page(ctx, None, None, first, after, order_by).await
    }
}

#[derive(Default)]
pub struct SessionMutation;

#[Object]
impl SessionMutation {
    /// Closes the session and returns it; the next message opens a fresh one.
    async fn reset_session(&self, ctx: &Context<'_>, id: ID) -> Result<Session> {
        service(ctx).reset_session(number("session", &id)?).await.map(Session::from)
    }

    /// Records that the session has learned something of this level, as from a tool. FORBIDDEN above the agent's ceiling.
    async fn raise_taint(
        &self,
        ctx: &Context<'_>,
        session_id: ID,
        level: Classification,
    ) -> Result<Session> {
        service(ctx)
            .raise_taint(number("session", &session_id)?, level.into())
            .await
            .map(Session::from)
    }

    /// Keeps up to 64 KiB on the session, such as a model's conversation id; null clears it.
    async fn set_session_state(
        &self,
        ctx: &Context<'_>,
        session_id: ID,
        state: Option<String>,
    ) -> Result<Session> {
        service(ctx)
            .set_session_state(number("session", &session_id)?, state)
            .await
            .map(Session::from)
    }
}
