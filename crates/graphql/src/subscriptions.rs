//! Events, each scoped as its query is.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use async_graphql::{
    ComplexObject, Context, ID, InputObject, Object, SimpleObject, Subscription, Union,
};
use futures_util::stream::BoxStream;
use futures_util::{Stream, StreamExt, TryStreamExt};

use super::configuration::audit::{AuditEntry, AuditFilter};
use super::configuration::chats::MessagingGroup;
use super::configuration::referred;
use super::traffic::approvals::{Approval, ApprovalFilter};
use super::traffic::messages::{Message, MessageFilter};
use super::traffic::outbox::{OutboundMessage, OutboundMessageFilter};
use super::traffic::sessions::{Session, SessionFilter};
use super::traffic::turns::{Turn, TurnFilter};
use crate::arguments::chat_id;
use crate::connection::decode_cursor;
use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Chat;
use patchbay_service::event_streams::{self, EventStream};
use patchbay_service::live_listing::LiveListing;
use patchbay_service::{AuthorizedListing, Service};

/// An unknown sender's message was held, or their approval was settled.
#[derive(SimpleObject)]
#[graphql(complex)]
pub struct ApprovalChange {
    /// The approval's id.
    pub id: ID,
    /// Null once it is settled or has expired.
    pub approval: Option<Approval>,
}

#[ComplexObject]
impl ApprovalChange {
    /// The `after` that resumes the subscription behind this event.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }
}

/// Work that needs an admin: a dead turn, or a reply that failed or was blocked.
#[derive(Union)]
pub enum Failure {
    Turn(Box<Turn>),
    Reply(Box<OutboundMessage>),
}

pub struct Escalation {
    chat_id: entity::MessagingGroupId,
    session: Session,
}

/// An agent has handed a chat over to a person.
#[Object]
impl Escalation {
    /// The chat, which is now paused.
    async fn messaging_group(&self, ctx: &Context<'_>) -> Result<MessagingGroup> {
        referred::<Chat>(ctx, &self.chat_id).map(MessagingGroup)
    }

    /// The `after` that resumes the subscription behind this event.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// The session that escalated.
    async fn session(&self) -> &Session {
        &self.session
    }
}

/// Filters failures and escalations.
#[derive(Default, InputObject)]
pub struct EventFilter {
    /// The agent's slug.
    agent: Option<String>,
    /// The chat's address.
    chat: Option<String>,
    /// The account of `chat`.
    account: Option<String>,
}

/// The cursor of the event that is being resolved. An operation resolves one event at a time.
#[derive(Clone, Default)]
pub struct EventCursor(Arc<AtomicI64>);

pub fn get_event_cursor(ctx: &Context<'_>) -> Option<String> {
    let cursor = ctx.data_opt::<EventCursor>()?.0.load(Ordering::Relaxed);
    (cursor > 0).then(|| cursor.to_string())
}

/// Accepts an event's cursor, and the `endCursor` of a list in the order of ids.
fn parse_after(after: Option<String>) -> Result<Option<i64>> {
    let parse = |text: String| {
        let cursor = text.parse().ok().or_else(|| decode_cursor(&text)?.parse().ok());
        cursor.ok_or_else(|| Error::bad_input("after", "is not the `cursor` of an event"))
    };
    after.map(parse).transpose()
}

fn convert_events<T: 'static, U: 'static>(
    ctx: &Context<'_>,
    events: EventStream<T>,
    to_node: fn(T) -> U,
) -> BoxStream<'static, Result<U>> {
    let current = ctx.data_opt::<EventCursor>().cloned().unwrap_or_default();
    let convert = move |(cursor, item)| {
        current.0.store(cursor, Ordering::Relaxed);
        to_node(item)
    };
    events.map_ok(convert).boxed()
}

async fn list_sessions(
    service: Service,
    filter: SessionFilter,
) -> Result<AuthorizedListing<entity::session::Model>> {
    filter.into_listing(&service, None, None).await
}

#[derive(Default)]
pub struct EventQuery;

#[Object]
impl EventQuery {
    /// The `after` that starts a subscription at this moment. `topologyChanged` takes a revision instead.
    async fn event_cursor(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(service(ctx).load_event_cursor().await?.to_string())
    }
}

pub struct Events;

/// Events from every node, in order, over graphql-transport-ws. With an event's `cursor` as `after`,
/// a subscription first replays every later event.
#[Subscription(name = "Subscription")]
impl Events {
    /// Each message from a chat, once it is stored, and again when an approval releases it.
    async fn message_routed(
        &self,
        ctx: &Context<'_>,
        filter: Option<MessageFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<Message>> + use<>> {
        let service = service(ctx);
        let messages =
            LiveListing::new(service, filter.unwrap_or_default(), |service, filter| async move {
                service.list_routed_messages(filter.resolve(&service)?).await
            });
        let events = service.subscribe_to_messages(messages.await?, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, Message::from))
    }

    /// A session that was opened or closed, or whose taint rose.
    async fn session_changed(
        &self,
        ctx: &Context<'_>,
        filter: Option<SessionFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<Session>> + use<>> {
        let service = service(ctx);
        let sessions = LiveListing::new(service, filter.unwrap_or_default(), list_sessions).await?;
        let events = service.subscribe_to_sessions(sessions, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, Session::from))
    }

    /// An approval that began, grew or ended. One that has ended passes every filter.
    async fn approval_changed(
        &self,
        ctx: &Context<'_>,
        filter: Option<ApprovalFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<ApprovalChange>> + use<>> {
        let service = service(ctx);
        let approvals = filter.unwrap_or_default().into_listing(service)?;
        let events = service.subscribe_to_approvals(approvals, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, |(id, approval)| ApprovalChange {
            id: id.into(),
            approval: approval.map(Approval),
        }))
    }

    /// A turn that died, or a reply that failed or was blocked.
    async fn failure_raised(
        &self,
        ctx: &Context<'_>,
        filter: Option<EventFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<Failure>> + use<>> {
        let service = service(ctx);
        let EventFilter { agent, chat, account } = filter.unwrap_or_default();
        let turns = TurnFilter {
            agent: agent.clone(),
            chat: chat.clone(),
            account: account.clone(),
            ..Default::default()
        };
        let turns = LiveListing::new(service, turns, |service, filter| async move {
            service.list_turns(filter.resolve(&service).await?)
        })
        .await?;
        let replies = OutboundMessageFilter { agent, chat, account, ..Default::default() };
        let replies = LiveListing::new(service, replies, |service, filter| async move {
            filter.into_listing(&service).await
        })
        .await?;
        let events = service.subscribe_to_failures(turns, replies, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, |failure| match failure {
            event_streams::Failure::Turn(turn) => Failure::Turn(Box::new(turn.into())),
            event_streams::Failure::Reply(reply) => {
                Failure::Reply(Box::new(OutboundMessage(*reply)))
            }
        }))
    }

    /// A chat that an agent has handed over.
    async fn chat_escalated(
        &self,
        ctx: &Context<'_>,
        filter: Option<EventFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<Escalation>> + use<>> {
        let service = service(ctx);
        let EventFilter { agent, chat, account } = filter.unwrap_or_default();
        let sessions = SessionFilter { agent, ..Default::default() };
        let sessions = LiveListing::new(service, sessions, list_sessions).await?;
        let chat_id = chat_id(service, chat.as_deref(), account.as_deref())?;
        let events =
            service.subscribe_to_escalations(sessions, chat_id, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, |(chat_id, session)| Escalation {
            chat_id,
            session: session.into(),
        }))
    }

    /// Each change to the configuration, also by direct SQL. Its cursor is its revision.
    async fn topology_changed(
        &self,
        ctx: &Context<'_>,
        filter: Option<AuditFilter>,
        after: Option<String>,
    ) -> Result<impl Stream<Item = Result<AuditEntry>> + use<>> {
        let service = service(ctx);
        let entries =
            LiveListing::new(service, filter.unwrap_or_default(), |service, filter| async move {
                filter.into_listing(&service).await
            })
            .await?;
        let events = service.subscribe_to_topology(entries, parse_after(after)?).await?;
        Ok(convert_events(ctx, events, AuditEntry))
    }
}
