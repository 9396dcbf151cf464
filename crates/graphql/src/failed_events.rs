//! Platform events that a connector could not read or route.

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use entity::failed_event;

use crate::arguments::{Time, numbers, search_text, time};
use crate::connection::{Connection, connection};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use patchbay_core::error::Result;

/// The state of a failed event.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub enum FailedEventStatus {
    /// It stays until it is retried, is discarded or expires.
    Failed,
    /// A retry is queued for a node that has the account. The event is deleted if the retry succeeds.
    Pending,
    /// It has been deleted by `discardFailedEvents`.
    Discarded,
}

/// A platform event that a built-in connector could not read or route. It is kept for 7 days.
#[derive(SimpleObject)]
pub struct FailedEvent {
    /// Its id.
    id: ID,
    /// Its state.
    status: FailedEventStatus,
    /// The platform.
    channel_type: String,
    /// The account that received it.
    account: String,
    /// The sender's id on the platform, if it could be read.
    sender: Option<String>,
    /// The event as JSON text. Null for a VIEWER, and for an event larger than 1 MiB.
    payload: Option<String>,
    /// The cause of the last failure. Null for a VIEWER.
    error: Option<String>,
    /// How often it has been processed.
    attempts: i32,
    /// When it arrived.
    created_at: Time,
}

impl From<failed_event::Model> for FailedEvent {
    fn from(row: failed_event::Model) -> Self {
        Self {
            id: row.id.into(),
            status: match row.retry_requested_at {
                Some(_) => FailedEventStatus::Pending,
                None => FailedEventStatus::Failed,
            },
            channel_type: row.channel_type,
            account: row.account,
            sender: row.sender,
            payload: row.payload,
            error: Some(row.error).filter(|error| !error.is_empty()),
            attempts: row.attempts,
            created_at: time(row.created_at),
        }
    }
}

connection! {
    /// A page of failed events.
    FailedEventConnection(FailedEvent)
}

/// Filters a list of failed events.
#[derive(Default, InputObject)]
pub struct FailedEventFilter {
    /// Text in the platform, the account, the sender or, except for a VIEWER, the error.
    search: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

#[derive(Default)]
pub struct FailedEventQuery;

#[Object]
impl FailedEventQuery {
    /// The platform events that a connector could not read or route, newest first.
    async fn failed_events(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<FailedEventFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<FailedEventConnection> {
        let (service, filter) = (service(ctx), filter.unwrap_or_default());
        let search = search_text(filter.search.as_deref())?;
        let events = service.list_failed_events(search.as_deref(), filter.range.into())?;
        Connection::stored(service, events.order_by(order_by), first, after, FailedEvent::from)
            .await
            .map(FailedEventConnection)
    }
}

#[derive(Default)]
pub struct FailedEventMutation;

#[Object]
impl FailedEventMutation {
    /// Queues up to 1,000 failed events to be processed again by their connectors.
    async fn retry_failed_events(
        &self,
        ctx: &Context<'_>,
        ids: Vec<ID>,
    ) -> Result<Vec<FailedEvent>> {
        let events = service(ctx).retry_failed_events(numbers("failed event", &ids)?).await?;
        Ok(events.into_iter().map(FailedEvent::from).collect())
    }

    /// Deletes up to 1,000 failed events.
    async fn discard_failed_events(
        &self,
        ctx: &Context<'_>,
        ids: Vec<ID>,
    ) -> Result<Vec<FailedEvent>> {
        let events = service(ctx).discard_failed_events(numbers("failed event", &ids)?).await?;
        let status = FailedEventStatus::Discarded;
        Ok(events.into_iter().map(|row| FailedEvent { status, ..row.into() }).collect())
    }
}
