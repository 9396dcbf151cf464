//! Statistics of messages and turns.

use async_graphql::{Context, Enum, InputType, Object, SimpleObject, Value};
use chrono::{DateTime, FixedOffset};
use serde_json::json;

use super::messages::MessageFilter;
use super::turns::TurnFilter;
use crate::connection::{Connection, connection, page_request, select_page};
use crate::enums::{Outcome, TurnStatus, Verdict};
use crate::ordering::StatsOrder;
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::routing::budget::convert_to_usd;
use patchbay_core::statistics::{Dimension, Group, Grouping, Labels};
use patchbay_store::repositories::lists::{Order, SortField, Statistics, StatisticsRequest};

const MEDIAN: f64 = 0.5;
const P95: f64 = 0.95;
const REPLY_FIELDS: [&str; 3] = ["repliedCount", "medianReplyMs", "p95ReplyMs"];

/// Defines the enum of a `groupBy`, whose values are variants of [`Dimension`].
macro_rules! dimensions {
    ($(#[$doc:meta])* $name:ident { $($(#[$value_doc:meta])* $value:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Enum)]
        pub enum $name {
            $($(#[$value_doc])* $value,)+
            /// The hour in `timeZone`.
            Hour,
            /// The day in `timeZone`.
            Day,
        }

        impl From<$name> for Dimension {
            fn from(value: $name) -> Self {
                match value {
                    $($name::$value => Self::$value,)+
                    $name::Hour => Self::Hour,
                    $name::Day => Self::Day,
                }
            }
        }
    };
}

dimensions! {
    /// What messages can be grouped by.
    MessageGroupBy {
        /// The chat and its account. An alias counts as its chat.
        Chat,
        /// Each agent that was a candidate. A message counts once in each of its groups.
        Agent,
        /// The sender.
        Sender,
        /// The platform.
        ChannelType,
        /// The outcome.
        Outcome,
        /// Each verdict. A message counts once in each of its groups.
        Verdict,
    }
}

dimensions! {
    /// What turns can be grouped by.
    TurnGroupBy {
        /// The chat of the last message that woke it, and its account.
        Chat,
        /// The agent.
        Agent,
        /// The sender of the last message that woke it.
        Sender,
        /// The platform of the last message that woke it.
        ChannelType,
        /// The status.
        Status,
    }
}

/// The fields that all statistics have.
#[derive(SimpleObject)]
pub struct GroupFields {
    /// The chat's address.
    chat: Option<String>,
    /// The account of `chat`.
    account: Option<String>,
    /// The agent's slug.
    agent: Option<String>,
    /// The sender's whole address.
    sender: Option<String>,
    /// The platform.
    channel_type: Option<String>,
    /// The start of the hour, with the offset of `timeZone`.
    hour: Option<DateTime<FixedOffset>>,
    /// The start of the day, with the offset of `timeZone`.
    day: Option<DateTime<FixedOffset>>,
    /// The exact number in this group.
    count: i64,
}

/// A group of messages. A value that is not in `groupBy` is null.
#[derive(SimpleObject)]
pub struct MessageStats {
    #[graphql(flatten)]
    group: GroupFields,
    /// The outcome.
    outcome: Option<Outcome>,
    /// The verdict.
    verdict: Option<Verdict>,
    /// How many are the `inReplyTo` of a reply that is pending or sent.
    replied_count: i64,
    /// For those, the median time from `receivedAt` until the first such reply was written.
    median_reply_ms: Option<f64>,
    /// The 95th percentile of the same time.
    #[graphql(name = "p95ReplyMs")]
    p95_reply_ms: Option<f64>,
}

/// A group of turns. A value that is not in `groupBy` is null.
#[derive(SimpleObject)]
pub struct TurnStats {
    #[graphql(flatten)]
    group: GroupFields,
    /// The status.
    status: Option<TurnStatus>,
    /// How many are FAILED or DEAD, or were dead and are now RETRIED or DISCARDED.
    failure_count: i64,
    /// The median time from `claimedAt` to `finishedAt`, of those that have ended.
    median_duration_ms: Option<f64>,
    /// The 95th percentile of the same time.
    #[graphql(name = "p95DurationMs")]
    p95_duration_ms: Option<f64>,
    /// The sum of `Turn.inputTokens`; null if no turn reported any.
    input_tokens: Option<f64>,
    /// The sum of `Turn.outputTokens`; null if no turn reported any.
    output_tokens: Option<f64>,
    /// The sum of `Turn.costUsd`; null if no turn reported any.
    cost_usd: Option<f64>,
}

connection! {
    /// A page of groups of messages.
    MessageStatsConnection(MessageStats)
}

connection! {
    /// A page of groups of turns.
    TurnStatsConnection(TurnStats)
}

impl GroupFields {
    fn new(group: &Group, grouping: &Grouping) -> Self {
        let get_label = |dimension| group.get_label(dimension).map(str::to_owned);
        let find_start = |dimension| grouping.find_start(dimension, group.time?);
        Self {
            chat: get_label(Dimension::Chat),
            account: get_label(Dimension::Account),
            agent: get_label(Dimension::Agent),
            sender: get_label(Dimension::Sender),
            channel_type: get_label(Dimension::ChannelType),
            hour: find_start(Dimension::Hour),
            day: find_start(Dimension::Day),
            count: group.totals.count,
        }
    }
}

/// Converts a label, which is in kebab case, to a value of the API's enum.
fn parse_label<T: InputType>(group: &Group, dimension: Dimension) -> Option<T> {
    let name = group.get_label(dimension)?.to_uppercase().replace('-', "_");
    T::parse(Some(Value::String(name))).ok()
}

/// A group's position: two sort values, and its labels.
type GroupCursor = ([i64; 2], Labels<String>);

struct StatsPage {
    grouping: Grouping,
    order: Order,
    size: usize,
    after: Option<GroupCursor>,
    max_id: i64,
}

impl StatsPage {
    fn new(
        group_by: Option<Vec<impl Into<Dimension>>>,
        time_zone: Option<String>,
        first: Option<i32>,
        after: Option<String>,
        order: Option<StatsOrder>,
    ) -> Result<Self> {
        let dimensions = group_by.into_iter().flatten().map(Into::into).collect();
        let grouping = Grouping::new(dimensions, time_zone.as_deref())?;
        let field = if grouping.has_time() { SortField::Time } else { SortField::Count };
        let order = order.map_or(Order { field, is_ascending: grouping.has_time() }, Into::into);
        let request = page_request(first, after, |cursor| serde_json::from_str(cursor).ok())?;
        let (max_id, after) = request.after.unzip();
        Ok(Self { grouping, order, size: request.size, after, max_id: max_id.unwrap_or(i64::MAX) })
    }

    fn build_request(&self, needs_reply_times: bool) -> StatisticsRequest {
        StatisticsRequest {
            grouping: self.grouping.clone(),
            needs_reply_times,
            max_id: self.max_id,
        }
    }

    fn build_connection<T>(
        &self,
        Statistics { groups, max_id }: Statistics,
        to_node: fn(&Group, GroupFields) -> T,
    ) -> Connection<T> {
        let sign = if self.order.is_ascending { 1 } else { -1 };
        let keyed_groups = groups.iter().map(|group| {
            let (time, count) = (group.time.unwrap_or_default().0, group.totals.count);
            let is_by_time = self.order.field == SortField::Time;
            let values = if is_by_time { [sign * time, -count] } else { [sign * count, time] };
            ((values, &group.labels), group)
        });
        let after = self.after.as_ref().map(|(values, labels)| (*values, labels));
        let page = select_page(keyed_groups, self.size, after, true)
            .map(|group| to_node(group, GroupFields::new(group, &self.grouping)))
            .map_cursor(|cursor| json!([max_id, cursor]));
        let group_count = groups.len() as i64;
        Connection::new(page, Box::new(move || Box::pin(std::future::ready(Ok(group_count)))))
    }
}

#[derive(Default)]
pub struct StatisticsQuery;

#[Object]
#[allow(clippy::too_many_arguments)]
impl StatisticsQuery {
    /// The messages that `messages` lists, in groups: the largest first, or in time order if they are
    /// grouped by time. `timeZone` is an IANA name, by default UTC.
    async fn message_stats(
        &self,
        ctx: &Context<'_>,
        group_by: Option<Vec<MessageGroupBy>>,
        filter: Option<MessageFilter>,
        time_zone: Option<String>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<StatsOrder>,
    ) -> Result<MessageStatsConnection> {
        let page = StatsPage::new(group_by, time_zone, first, after, order_by)?;
        let nodes = ctx.look_ahead().field("nodes");
        let request =
            page.build_request(REPLY_FIELDS.iter().any(|name| nodes.field(name).exists()));
        let filter = filter.unwrap_or_default().resolve(service(ctx))?;
        let statistics = service(ctx).compute_message_statistics(filter, request).await?;
        Ok(MessageStatsConnection(page.build_connection(statistics, |group, fields| {
            MessageStats {
                group: fields,
                outcome: parse_label(group, Dimension::Outcome),
                verdict: parse_label(group, Dimension::Verdict),
                replied_count: group.totals.durations.len() as i64,
                median_reply_ms: group.totals.compute_percentile(MEDIAN),
                p95_reply_ms: group.totals.compute_percentile(P95),
            }
        })))
    }

    /// As `messageStats`, for the turns that `turns` lists.
    async fn turn_stats(
        &self,
        ctx: &Context<'_>,
        group_by: Option<Vec<TurnGroupBy>>,
        filter: Option<TurnFilter>,
        time_zone: Option<String>,
        first: Option<i32>,
        after: Option<String>,
        order_by: Option<StatsOrder>,
    ) -> Result<TurnStatsConnection> {
        let page = StatsPage::new(group_by, time_zone, first, after, order_by)?;
        let filter = filter.unwrap_or_default().resolve(service(ctx)).await?;
        let statistics =
            service(ctx).compute_turn_statistics(filter, page.build_request(false)).await?;
        Ok(TurnStatsConnection(page.build_connection(statistics, |group, fields| TurnStats {
            group: fields,
            status: parse_label(group, Dimension::Status),
            failure_count: group.totals.failure_count,
            median_duration_ms: group.totals.compute_percentile(MEDIAN),
            p95_duration_ms: group.totals.compute_percentile(P95),
            input_tokens: group.totals.usage[0].map(|count| count as f64),
            output_tokens: group.totals.usage[1].map(|count| count as f64),
            cost_usd: group.totals.usage[2].map(convert_to_usd),
        })))
    }
}
