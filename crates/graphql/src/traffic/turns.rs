//! Reading turns.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, Object};
use entity::turn;
use futures_util::future::try_join_all;
use tokio::sync::OnceCell;

use super::history::{self, Delivery, HistoryEntry};
use super::sessions::Session;
use crate::arguments::{Time, list_chat_addresses, number_or_zero, search_text, time};
use crate::configuration::agents::ToolPolicy;
use crate::configuration::referred;
use crate::connection::{Connection, connection};
use crate::enums::TurnStatus;
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use crate::subscriptions::get_event_cursor;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::budget::convert_to_usd;
use patchbay_core::routing::prompt;
use patchbay_core::routing::time_zone::{render_current_time, resolve_time_zone};
use patchbay_core::routing::topology::Agent;
use patchbay_core::routing::turn::estimate_delivery_bytes;
use patchbay_service::Service;
use patchbay_store::repositories::lists::{self, HistoryRequest, PageRequest, Position, TimeRange};
use patchbay_store::turns::Claimed;

/// A claim fills the two cells; for a listed turn they are read when first asked for.
pub struct Turn {
    row: turn::Model,
    session: OnceCell<Session>,
    deliveries: OnceCell<Vec<Delivery>>,
}

/// A lease on one session, with the deliveries to work on.
#[Object]
impl Turn {
    /// The id to complete it with. Each attempt has a new one.
    pub async fn id(&self) -> ID {
        self.row.id.into()
    }

    /// The session.
    async fn session(&self, ctx: &Context<'_>) -> Result<&Session> {
        self.read_session(service(ctx)).await
    }

    /// In a subscription, the `after` that resumes it behind this event. Null in a query.
    async fn cursor(&self, ctx: &Context<'_>) -> Option<String> {
        get_event_cursor(ctx)
    }

    /// Counts from 1. The tenth failure makes the turn dead, or the fifth if it took a minute or its lease expired.
    async fn attempt(&self) -> i32 {
        self.row.attempt
    }

    /// Where it stands.
    async fn status(&self) -> TurnStatus {
        self.row.status.into()
    }

    /// Up to 100 waking messages from one chat and thread, and up to 200 of context, in order.
    async fn deliveries(&self, ctx: &Context<'_>) -> Result<&Vec<Delivery>> {
        self.read_deliveries(service(ctx)).await
    }

    /// The deliveries as <external_message> elements, after <current_time> unless `timeZone` is UTC.
    async fn prompt(&self, ctx: &Context<'_>) -> Result<String> {
        let (service, deliveries) = (service(ctx), self.read_deliveries(service(ctx)).await?);
        try_join_all(deliveries.iter().map(|delivery| delivery.read_message(service))).await?;
        let agent = self.agent(ctx).await?;
        let current_time = render_current_time(
            resolve_time_zone(&service.topology(), &agent),
            self.row.claimed_at,
        );
        let omitted = prompt::render_omitted_context(self.row.omitted_count);
        let mut xml = Vec::from_iter(current_time.into_iter().chain(omitted)).join("\n");
        // Without this, growth and a list of elements would each double the largest prompt.
        xml.reserve(deliveries.iter().map(|it| estimate_delivery_bytes(&it.row)).sum());
        for delivery in deliveries {
            xml += if xml.is_empty() { "" } else { "\n" };
            xml += &delivery.xml(service).await?;
        }
        Ok(xml)
    }

    /// The `last` deliveries and replies before this turn, oldest first: 50 by default, at most 100.
    async fn history(&self, ctx: &Context<'_>, last: Option<i32>) -> Result<Vec<HistoryEntry>> {
        self.read_history(service(ctx), last, None).await
    }

    /// The same as <external_message> and <agent_reply> elements. `afterSeq` and `beforeSeq` restrict it
    /// to the deliveries between them, with their replies.
    async fn history_prompt(
        &self,
        ctx: &Context<'_>,
        last: Option<i32>,
        after_seq: Option<i64>,
        before_seq: Option<i64>,
    ) -> Result<String> {
        let mut entries = self.read_history(service(ctx), last, before_seq).await?;
        entries.retain(|entry| match entry {
            HistoryEntry::Delivery(delivery) => Some(delivery.row.seq) > after_seq,
            HistoryEntry::Reply(reply) => Some(reply.0.after_seq) > after_seq,
        });
        history::xml(service(ctx), &entries).await
    }

    /// The global instructions, a blank line, then the agent's own.
    async fn instructions(&self, ctx: &Context<'_>) -> Result<String> {
        Ok(service(ctx).topology().merged_instructions(&*self.agent(ctx).await?))
    }

    /// The model that the agent should use.
    async fn model(&self, ctx: &Context<'_>) -> Result<Option<String>> {
        Ok(self.agent(ctx).await?.model.clone())
    }

    /// The agent's IANA time zone.
    async fn time_zone(&self, ctx: &Context<'_>) -> Result<&'static str> {
        let agent = self.agent(ctx).await?;
        Ok(resolve_time_zone(&service(ctx).topology(), &agent).name())
    }

    /// Which tools the agent may use.
    async fn tools(&self, ctx: &Context<'_>) -> Result<ToolPolicy> {
        Ok(ToolPolicy::of(&*self.agent(ctx).await?))
    }

    /// When it was leased.
    async fn claimed_at(&self) -> Time {
        time(self.row.claimed_at)
    }

    /// When its lease ends, unless it is extended.
    async fn lease_until(&self) -> Time {
        time(self.row.lease_until)
    }

    /// When it ended.
    async fn finished_at(&self) -> Option<Time> {
        self.row.finished_at.map(time)
    }

    /// Why it failed; null for a VIEWER.
    async fn error(&self) -> Option<&str> {
        self.row.error.as_deref()
    }

    /// The exit status that its worker reported.
    async fn exit_code(&self) -> Option<i32> {
        self.row.exit_code
    }

    /// The end of the log that its worker reported; null for a VIEWER.
    async fn log(&self) -> Option<&str> {
        self.row.log.as_deref()
    }

    /// The tokens that the model read, including cached ones, if its worker reported them.
    async fn input_tokens(&self) -> Option<i32> {
        self.row.input_tokens
    }

    /// The tokens that the model wrote, if its worker reported them.
    async fn output_tokens(&self) -> Option<i32> {
        self.row.output_tokens
    }

    /// The cost in US dollars, if its worker reported it.
    async fn cost_usd(&self) -> Option<f64> {
        self.row.cost_micros.map(convert_to_usd)
    }
}

impl Turn {
    async fn read_session(&self, service: &Service) -> Result<&Session> {
        let id = self.row.session_id;
        let read = async || {
            service
                .get_session(id)
                .await?
                .map(Session::from)
                .ok_or_else(|| Error::not_found("session", id))
        };
        self.session.get_or_try_init(read).await
    }

    async fn read_deliveries(&self, service: &Service) -> Result<&Vec<Delivery>> {
        let session = self.read_session(service).await?;
        let read = async || {
            Ok(service
                .list_turn_deliveries(&self.row)
                .await?
                .into_iter()
                .map(|row| Delivery::new(session, row))
                .collect())
        };
        self.deliveries.get_or_try_init(read).await
    }

    async fn read_history(
        &self,
        service: &Service,
        last: Option<i32>,
        before_seq: Option<i64>,
    ) -> Result<Vec<HistoryEntry>> {
        let size = limits::resolve_page_size("last", last)?;
        let seq = self.row.first_seq.min(before_seq.unwrap_or(i64::MAX));
        let page = PageRequest { size, after: Some(Position { seq, reply: 0 }) };
        let request = HistoryRequest { page, is_ascending: false, range: TimeRange::default() };
        Ok(history::read(service, self.read_session(service).await?, &request)
            .await?
            .items
            .into_iter()
            .rev()
            .collect())
    }

    async fn agent(&self, ctx: &Context<'_>) -> Result<Arc<Agent>> {
        referred::<Agent>(ctx, &self.read_session(service(ctx)).await?.0.agent_group_id)
    }
}

impl From<turn::Model> for Turn {
    fn from(row: turn::Model) -> Self {
        Self { row, session: OnceCell::new(), deliveries: OnceCell::new() }
    }
}

impl From<Claimed> for Turn {
    fn from(Claimed { turn, session, deliveries }: Claimed) -> Self {
        let session = Session::from(session);
        let deliveries = deliveries
            .into_iter()
            .map(|(row, message)| Delivery::from_claim(&session, row, message));
        Self {
            row: turn,
            deliveries: deliveries.collect::<Vec<_>>().into(),
            session: session.into(),
        }
    }
}

connection! {
    /// A page of turns.
    TurnConnection(Turn)
}

/// Narrows a list of turns.
#[derive(Clone, Default, InputObject)]
pub struct TurnFilter {
    /// Text in the error or the log.
    pub search: Option<String>,
    /// The agent's slug.
    pub agent: Option<String>,
    /// DEAD lists those that need an admin.
    pub status: Option<TurnStatus>,
    /// The address of the chat that woke it.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

impl TurnFilter {
    pub async fn resolve(self, service: &Service) -> Result<lists::TurnFilter> {
        Ok(lists::TurnFilter {
            agent_id: service.resolve_agent_id(self.agent.as_deref()).await?,
            session_id: None,
            addresses: list_chat_addresses(service, self.chat.as_deref(), self.account.as_deref())?,
            status: self.status.map(Into::into),
            range: self.range.into(),
            search: search_text(self.search.as_deref())?,
        })
    }

    pub async fn page(
        self,
        ctx: &Context<'_>,
        session_id: Option<entity::SessionId>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<EventOrder>,
    ) -> Result<TurnConnection> {
        let filter = lists::TurnFilter { session_id, ..self.resolve(service(ctx)).await? };
        let turns = service(ctx).list_turns(filter)?.order_by(order_by);
        Connection::stored(service(ctx), turns, first, after, Turn::from).await.map(TurnConnection)
    }
}

#[derive(Default)]
pub struct TurnQuery;

#[Object]
impl TurnQuery {
    /// The turn with this id.
    async fn turn(&self, ctx: &Context<'_>, id: ID) -> Result<Option<Turn>> {
        Ok(service(ctx).get_turn(number_or_zero(&id)).await?.map(Turn::from))
    }

    /// Turns, newest first.
    async fn turns(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<TurnFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<TurnConnection> {
        filter.unwrap_or_default().page(ctx, None, first, after, order_by).await
    }
}
