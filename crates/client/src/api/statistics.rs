//! Statistics of messages and turns.

use clap::ValueEnum;

use super::*;
use crate::{ListOperation, Page};

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum MessageGroupBy {
    Chat,
    Agent,
    Sender,
    ChannelType,
    Outcome,
    Verdict,
    Hour,
    Day,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum TurnGroupBy {
    Chat,
    Agent,
    Sender,
    ChannelType,
    Status,
    Hour,
    Day,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MessageStats {
    pub day: Option<Timestamp>,
    pub hour: Option<Timestamp>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub channel_type: Option<String>,
    pub agent: Option<String>,
    pub sender: Option<String>,
    pub outcome: Option<Outcome>,
    pub verdict: Option<Verdict>,
    pub count: i32,
    pub replied_count: i32,
    pub median_reply_ms: Option<f64>,
    pub p95_reply_ms: Option<f64>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TurnStats {
    pub day: Option<Timestamp>,
    pub hour: Option<Timestamp>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub channel_type: Option<String>,
    pub agent: Option<String>,
    pub sender: Option<String>,
    pub status: Option<TurnStatus>,
    pub count: i32,
    pub failure_count: i32,
    pub median_duration_ms: Option<f64>,
    pub p95_duration_ms: Option<f64>,
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub cost_usd: Option<Dollars>,
}

/// Which rows are counted, and how they are grouped.
#[derive(Clone, PartialEq)]
pub struct StatsSelection<Filter, GroupBy> {
    pub filter: Filter,
    pub group_by: Vec<GroupBy>,
    pub time_zone: Option<String>,
}

impl<Filter: Default, GroupBy> Default for StatsSelection<Filter, GroupBy> {
    fn default() -> Self {
        Self { filter: Filter::default(), group_by: Vec::new(), time_zone: None }
    }
}

/// As `list_operation!`, for a field that also takes `groupBy` and `timeZone`.
macro_rules! stats_operation {
    ($name:ident: $field:ident($filter_type:ident, $group_type:ident) -> $connection_type:tt of $node:ident) => {
        #[derive(cynic::QueryVariables)]
        pub struct $name {
            filter: $filter_type,
            group_by: Option<Vec<$group_type>>,
            time_zone: Option<String>,
            first: i32,
            after: Option<String>,
            order_by: Option<StatsOrder>,
        }

        const _: () = {
            #[derive(cynic::QueryFragment)]
            #[cynic(graphql_type = "Query", variables = $name)]
            struct Root {
                #[arguments(
                                    filter: $filter, groupBy: $group_by, timeZone: $time_zone,
                                    first: $first, after: $after, orderBy: $order_by
                                )]
                $field: Connection,
            }

            #[derive(cynic::QueryFragment)]
            #[cynic(graphql_type = $connection_type)]
            struct Connection {
                nodes: Vec<$node>,
                page_info: PageInfo,
            }

            impl_operation!(query $name, Root => Page<$node>, |root| {
                root.$field.page_info.into_page(root.$field.nodes)
            });
        };

        impl ListOperation for $name {
            type Filter = StatsSelection<$filter_type, $group_type>;
            type Node = $node;
            type SortField = StatsOrderField;

            fn new(selection: Self::Filter, first: i32, after: Option<String>) -> Self {
                let StatsSelection { filter, group_by, time_zone } = selection;
                Self { filter, group_by: Some(group_by), time_zone, first, after, order_by: None }
            }

            impl_list_setters!(StatsOrder);
        }
    };
}

stats_operation! {
    ListMessageStats: message_stats(MessageFilter, MessageGroupBy) -> "MessageStatsConnection" of MessageStats
}

stats_operation! {
    ListTurnStats: turn_stats(TurnFilter, TurnGroupBy) -> "TurnStatsConnection" of TurnStats
}
