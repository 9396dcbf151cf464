//! The order, the cursor and the time range of a list.

use std::fmt;

use entity::Timestamp;
use sea_orm::sea_query::{Condition, Expr, ExprTrait};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SortField {
    CreatedAt,
    UpdatedAt,
    Name,
    Priority,
    LastMessageAt,
    NextRunAt,
    Severity,
    Count,
    Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Order {
    pub field: SortField,
    pub is_ascending: bool,
}

/// A row's position in a stored list. `sort_value` is set if the list is not ordered by id alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub sort_value: Option<i64>,
    pub id: i64,
}

impl Cursor {
    pub fn parse(text: &str) -> Option<Self> {
        let Some((value, id)) = text.split_once(':') else {
            return text.parse::<i64>().ok().map(Self::from);
        };
        Some(Self { sort_value: Some(value.parse().ok()?), id: id.parse().ok()? })
    }
}

impl From<i64> for Cursor {
    fn from(id: i64) -> Self {
        Self { sort_value: None, id }
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.sort_value {
            Some(value) => write!(f, "{value}:{}", self.id),
            None => write!(f, "{}", self.id),
        }
    }
}

/// `since` is inclusive, and `until` is exclusive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeRange {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

impl TimeRange {
    pub fn is_bounded(self) -> bool {
        self != Self::default()
    }

    pub fn contains(self, time: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= time) && self.until.is_none_or(|until| time < until)
    }

    /// Returns the condition that the interval from `earliest` to `latest` overlaps this range.
    pub(super) fn overlaps(self, earliest: Expr, latest: Expr) -> Condition {
        Condition::all()
            .add_option(self.since.map(|since| latest.gte(since)))
            .add_option(self.until.map(|until| earliest.lt(until)))
    }
}
