//! What a session holds: deliveries, and its own replies between them.

use async_graphql::Union;
use async_graphql::{Context, Object, SimpleObject};
use entity::{delivery, message};
use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use super::messages::Message;
use super::outbox::OutboundMessage;
use super::sessions::Session;
use crate::connection::{PageInfo, connection};
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::routing::prompt;
use patchbay_core::routing::quotation::restrict_to_sessions;
use patchbay_service::Service;
use patchbay_store::repositories::lists::{self, HistoryRequest, Page, Position};

/// Beside the largest `prompt`, it still fits in a response.
const MAX_HISTORY_PROMPT_BYTES: usize = 32 << 20;

pub struct Delivery {
    pub row: delivery::Model,
    pub session: Session,
    /// Set when a claim has read it already.
    message: OnceCell<Message>,
}

/// One message in one session. `seq` counts from 1 within the session, without gaps.
#[Object]
impl Delivery {
    /// The session.
    async fn session(&self) -> &Session {
        &self.session
    }

    /// Its place in the session.
    async fn seq(&self) -> i64 {
        self.row.seq
    }

    /// True if it woke the agent, false if it is context.
    async fn wake(&self) -> bool {
        self.row.wake
    }

    /// The message.
    async fn message(&self, ctx: &Context<'_>) -> Result<&Message> {
        self.read_message(service(ctx)).await
    }
}

connection! {
    /// A page of deliveries.
    DeliveryConnection(Delivery)
}

impl Delivery {
    pub fn new(session: &Session, row: delivery::Model) -> Self {
        Self { row, session: session.clone(), message: OnceCell::new() }
    }

    pub fn from_claim(
        session: &Session,
        row: delivery::Model,
        message: Option<message::Model>,
    ) -> Self {
        let message = OnceCell::new_with(message.map(|message| restrict_message(message, &row)));
        Self { row, session: session.clone(), message }
    }

    pub async fn read_message(&self, service: &Service) -> Result<&Message> {
        let read = async || {
            Ok(restrict_message(service.get_delivered_message(&self.row).await?, &self.row))
        };
        self.message.get_or_try_init(read).await
    }

    pub async fn xml(&self, service: &Service) -> Result<String> {
        Ok(prompt::message(
            &self.read_message(service).await?.0,
            self.row.wake,
            self.session.0.mode,
        ))
    }
}

/// Returns `message` as the session of `delivery` may read it.
fn restrict_message(mut message: message::Model, delivery: &delivery::Model) -> Message {
    restrict_to_sessions(&mut message, &[delivery.session_id]);
    message.into()
}

/// A message that a session received, or a reply that it wrote.
#[derive(Union)]
#[allow(clippy::large_enum_variant, reason = "a page holds at most a hundred")]
pub enum HistoryEntry {
    Delivery(Delivery),
    Reply(OutboundMessage),
}

/// A page of a session's history.
#[derive(SimpleObject)]
pub struct HistoryConnection {
    /// This page.
    pub nodes: Vec<HistoryEntry>,
    /// Where this page ends.
    pub page_info: PageInfo,
}

pub async fn read(
    service: &Service,
    session: &Session,
    request: &HistoryRequest,
) -> Result<Page<HistoryEntry, Position>> {
    Ok(Box::pin(service.load_history(&session.0, request)).await?.map(|entry| match entry {
        lists::HistoryEntry::Delivery(row) => HistoryEntry::Delivery(Delivery::new(session, row)),
        lists::HistoryEntry::Reply(row) => HistoryEntry::Reply(OutboundMessage(*row)),
    }))
}

/// Leaves out the oldest of `entries` that exceed [`MAX_HISTORY_PROMPT_BYTES`].
pub async fn xml(service: &Service, entries: &[HistoryEntry]) -> Result<String> {
    let deliveries = entries.iter().filter_map(|entry| match entry {
        HistoryEntry::Delivery(delivery) => Some(delivery.read_message(service)),
        HistoryEntry::Reply(_) => None,
    });
    try_join_all(deliveries).await?;
    let (mut elements, mut total_bytes) = (Vec::new(), 0);
    for entry in entries.iter().rev() {
        let element = match entry {
            HistoryEntry::Delivery(delivery) => delivery.xml(service).await?,
            HistoryEntry::Reply(reply) => prompt::reply(&reply.0),
        };
        total_bytes += element.len();
        if total_bytes > MAX_HISTORY_PROMPT_BYTES {
            break;
        }
        elements.push(element);
    }
    elements.reverse();
    Ok(elements.join("\n"))
}
