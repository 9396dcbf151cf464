//! The `orderBy`, `since` and `until` arguments of lists.

use async_graphql::{Enum, InputObject};
use entity::Timestamp;

use crate::arguments::Time;
use patchbay_core::routing::address::Addressed;
use patchbay_core::routing::topology::{
    Account, Agent, Budget, Chat, ChatSender, Person, Policy, Rule, Token, Wiring,
};
use patchbay_store::repositories::lists::{Order, SortField, TimeRange};

/// The direction of an order.
#[derive(Clone, Copy, Default, PartialEq, Eq, Enum)]
pub enum OrderDirection {
    /// The smallest or earliest first.
    #[default]
    Asc,
    /// The largest or latest first.
    Desc,
}

/// Defines an `orderBy` input, and the enum of its fields, which are variants of [`SortField`].
macro_rules! orders {
    ($($(#[$doc:meta])* $name:ident($fields:ident) { $($(#[$field_doc:meta])* $field:ident,)+ })+) => {$(
        /// What a list can be ordered by.
        #[derive(Clone, Copy, PartialEq, Eq, Enum)]
        pub enum $fields {
            $($(#[$field_doc])* $field,)+
        }

        $(#[$doc])*
        #[derive(Clone, Copy, InputObject)]
        pub struct $name {
            /// What to order by. Rows with equal values have a fixed order.
            field: $fields,
            /// Which end comes first.
            #[graphql(default)]
            direction: OrderDirection,
        }

        impl From<$name> for Order {
            fn from(order: $name) -> Self {
                let field = match order.field {
                    $($fields::$field => SortField::$field,)+
                };
                Self { field, is_ascending: order.direction == OrderDirection::Asc }
            }
        }
    )+};
}

orders! {
    /// The order of agents, chats, accounts, people, policies, senders or tokens.
    ConfigurationOrder(ConfigurationOrderField) {
        /// The name in lower case, by code point. A row without a name sorts by its slug or address.
        Name,
        /// When it was created.
        CreatedAt,
        /// When it last changed.
        UpdatedAt,
    }
    /// The order of wirings or routing rules.
    RouteOrder(RouteOrderField) {
        /// Its priority.
        Priority,
        /// When it was created.
        CreatedAt,
        /// When it last changed.
        UpdatedAt,
    }
    /// The order of messages, deliveries, turns, replies, approvals, failed events or audit entries.
    EventOrder(EventOrderField) {
        /// When it was stored.
        CreatedAt,
    }
    /// The order of sessions.
    SessionOrder(SessionOrderField) {
        /// When it was opened.
        CreatedAt,
        /// When it last received a message.
        LastMessageAt,
    }
    /// The order of schedules.
    ScheduleOrder(ScheduleOrderField) {
        /// When it was created.
        CreatedAt,
        /// When it runs next. A schedule without a next run counts as the latest.
        NextRunAt,
    }
    /// The order of findings.
    FindingOrder(FindingOrderField) {
        /// Its severity.
        Severity,
    }
    /// The order of the groups of statistics.
    StatsOrder(StatsOrderField) {
        /// Its count.
        Count,
        /// Its hour or day.
        Time,
    }
}

/// The fields that every filter has.
#[derive(Clone, Copy, Default, InputObject)]
pub struct TimeRangeInput {
    /// Only those created at this time or later: a message when received, a turn when claimed.
    pub since: Option<Time>,
    /// Only those created before this time.
    pub until: Option<Time>,
}

impl From<TimeRangeInput> for TimeRange {
    fn from(input: TimeRangeInput) -> Self {
        Self { since: input.since.map(Into::into), until: input.until.map(Into::into) }
    }
}

impl TimeRangeInput {
    /// Returns the range for [`is_created_within`], unless it is unbounded.
    pub fn into_bounded(self) -> Option<TimeRange> {
        Some(TimeRange::from(self)).filter(|range| range.is_bounded())
    }
}

pub fn is_created_within(row: &impl Sortable, range: &TimeRange) -> bool {
    range.contains(Timestamp(row.get_sort_value(SortField::CreatedAt).0))
}

/// A configuration row that a list can order.
pub trait Sortable {
    /// Returns a number or a text, with the default for the other.
    fn get_sort_value(&self, field: SortField) -> (i64, String);
}

macro_rules! impl_sortable {
    ($($row_type:ty: |$row:ident| $field:ident => $value:expr;)+) => {$(
        impl Sortable for $row_type {
            fn get_sort_value(&self, field: SortField) -> (i64, String) {
                let $row = self;
                match field {
                    SortField::$field => $value,
                    SortField::UpdatedAt => (self.updated_at.0, String::new()),
                    _ => (self.created_at.0, String::new()),
                }
            }
        }
    )+};
}

fn sort_by_name(name: &str) -> (i64, String) {
    (0, name.to_lowercase())
}

impl_sortable! {
    Agent: |row| Name => sort_by_name(row.name.as_ref().unwrap_or(&row.slug));
    Chat: |row| Name => row.name.as_deref().map_or_else(|| sort_by_name(&row.address().jid()), sort_by_name);
    Account: |row| Name => sort_by_name(row.name.as_ref().unwrap_or(&row.account));
    ChatSender: |row| Name => sort_by_name(&row.platform_id);
    Person: |row| Name => sort_by_name(row.name.as_deref().unwrap_or_default());
    Policy: |row| Name => sort_by_name(&row.name);
    Budget: |row| Name => sort_by_name(&format!("{} {}", row.scope, row.sender.as_deref().unwrap_or_default()));
    Token: |row| Name => sort_by_name(&row.name);
    Wiring: |row| Priority => (row.priority.into(), String::new());
    Rule: |row| Priority => (row.priority.into(), String::new());
}
