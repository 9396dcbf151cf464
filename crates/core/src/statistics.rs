//! Groups messages or turns, and computes the count and the duration percentiles of each group.

use std::collections::HashMap;

use chrono::{DateTime, FixedOffset, TimeDelta, TimeZone, Timelike};
use chrono_tz::Tz;
use entity::{Millis, Timestamp};

use crate::error::{Error, Result};
use crate::routing::MINUTE;
use crate::routing::address::{Addressed, ChatAddress};
use crate::routing::topology::Topology;

pub const MAX_GROUP_COUNT: usize = 100_000;
pub const MAX_ROW_COUNT: usize = 5_000_000;

/// What rows can be grouped by. Those before `Hour` are texts, and index [`Labels`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Chat,
    Account,
    Agent,
    Sender,
    ChannelType,
    Outcome,
    Verdict,
    Status,
    Hour,
    Day,
}

/// The value of each text dimension, or an empty text.
pub type Labels<Text> = [Text; Dimension::Hour as usize];

#[derive(Clone)]
pub struct Grouping {
    pub dimensions: Vec<Dimension>,
    time_zone: Tz,
}

impl Grouping {
    pub fn new(mut dimensions: Vec<Dimension>, time_zone: Option<&str>) -> Result<Self> {
        let time_zone = time_zone.unwrap_or("UTC").trim().parse().map_err(|_| {
            Error::bad_input("timeZone", "expected an IANA name such as Europe/Oslo")
        })?;
        if dimensions.contains(&Dimension::Chat) {
            dimensions.push(Dimension::Account);
        }
        Ok(Self { dimensions, time_zone })
    }

    pub fn has(&self, dimension: Dimension) -> bool {
        self.dimensions.contains(&dimension)
    }

    pub fn has_time(&self) -> bool {
        self.has(Dimension::Hour) || self.has(Dimension::Day)
    }

    /// Returns the start of the local hour or day that contains `time`, if rows are grouped by
    /// `dimension`. An hour that a clock change repeats has two starts, with different offsets.
    pub fn find_start(
        &self,
        dimension: Dimension,
        time: Timestamp,
    ) -> Option<DateTime<FixedOffset>> {
        let local = time.to_date_time().filter(|_| self.has(dimension))?;
        let local = local.with_timezone(&self.time_zone);
        if dimension == Dimension::Hour {
            return local.fixed_offset().with_minute(0)?.with_second(0)?.with_nanosecond(0);
        }
        // A clock change can skip midnight.
        let midnight = local.date_naive().and_hms_opt(0, 0, 0)?;
        let mut times = (0..24 * 60).map(|minute| midnight + TimeDelta::minutes(minute));
        let start = times.find_map(|time| self.time_zone.from_local_datetime(&time).earliest());
        start.map(|start| start.fixed_offset())
    }
}

#[derive(Default)]
pub struct Totals {
    pub count: i64,
    pub failure_count: i64,
    pub durations: Vec<Millis>,
    /// The input tokens, output tokens and cost of the turns that reported each.
    pub usage: [Option<i64>; 3],
}

impl Totals {
    pub fn add_usage(&mut self, usage: [Option<i64>; 3]) {
        for (sum, value) in self.usage.iter_mut().zip(usage) {
            *sum = value.map(|value| value.saturating_add(sum.unwrap_or(0))).or(*sum);
        }
    }

    /// Interpolates between the nearest ranks, as SQL's `percentile_cont` does.
    pub fn compute_percentile(&self, fraction: f64) -> Option<f64> {
        let rank = fraction * self.durations.len().checked_sub(1)? as f64;
        let [lower, upper] =
            [rank.floor(), rank.ceil()].map(|it| self.durations[it as usize] as f64);
        Some(lower + (upper - lower) * rank.fract())
    }
}

pub struct Group {
    /// A time in its hour or day, the same for the whole group.
    pub time: Option<Timestamp>,
    pub labels: Labels<String>,
    /// `durations` is sorted.
    pub totals: Totals,
}

impl Group {
    pub fn get_label(&self, dimension: Dimension) -> Option<&str> {
        Some(self.labels[dimension as usize].as_str()).filter(|label| !label.is_empty())
    }
}

pub struct Aggregator {
    grouping: Grouping,
    /// The index in `groups` for each encoded time and labels.
    indexes: HashMap<Vec<u8>, usize, foldhash::fast::RandomState>,
    groups: Vec<Group>,
    key_buffer: Vec<u8>,
    /// The minute of the last row, and the start of its hour or day.
    last_period: Option<(i64, Option<Timestamp>)>,
}

impl Aggregator {
    pub fn new(grouping: Grouping) -> Self {
        let (indexes, groups, key_buffer) = Default::default();
        Self { grouping, indexes, groups, key_buffer, last_period: None }
    }

    /// Counts one row, and returns the totals of its group.
    pub fn add_row(
        &mut self,
        time: Option<Timestamp>,
        labels: &Labels<&str>,
        duration: Option<Millis>,
        is_failure: bool,
    ) -> Result<&mut Totals> {
        let start = time.and_then(|time| self.find_period_start(time));
        let totals = self.get_totals(start, labels)?;
        totals.count += 1;
        totals.failure_count += i64::from(is_failure);
        totals.durations.extend(duration.map(|duration| duration.max(0)));
        Ok(totals)
    }

    /// Returns the groups in no particular order. Those of a chat's aliases are merged into its own.
    pub fn finish(self, topology: &Topology) -> Result<Vec<Group>> {
        let mut merged = Self::new(self.grouping);
        if merged.grouping.dimensions.is_empty() {
            merged.get_totals(None, &Labels::default())?;
        }
        for Group { time, mut labels, totals } in self.groups {
            let [chat, account, ..] = &mut labels;
            let address = Some(&*chat).filter(|chat| !chat.is_empty());
            let address = address.and_then(|chat| ChatAddress::parse(chat, Some(account)).ok());
            if let Some(row) = address.and_then(|address| topology.chat_at(&address)) {
                (*chat, *account) = (row.address().jid(), row.account.clone());
            }
            let sum = merged.get_totals(time, &labels.each_ref().map(String::as_str))?;
            sum.count += totals.count;
            sum.failure_count += totals.failure_count;
            sum.add_usage(totals.usage);
            sum.durations.extend(totals.durations);
        }
        merged.groups.iter_mut().for_each(|group| group.totals.durations.sort_unstable());
        Ok(merged.groups)
    }

    fn find_period_start(&mut self, time: Timestamp) -> Option<Timestamp> {
        let minute = time.0.div_euclid(MINUTE);
        if self.last_period.is_none_or(|(last_minute, _)| last_minute != minute) {
            let start = self.grouping.find_start(Dimension::Hour, time);
            let start = start.or_else(|| self.grouping.find_start(Dimension::Day, time));
            self.last_period = Some((minute, start.map(Timestamp::from)));
        }
        self.last_period?.1
    }

    fn get_totals(
        &mut self,
        time: Option<Timestamp>,
        labels: &Labels<&str>,
    ) -> Result<&mut Totals> {
        self.key_buffer.clear();
        self.key_buffer.extend(time.unwrap_or_default().0.to_le_bytes());
        for label in labels {
            self.key_buffer.extend_from_slice(label.as_bytes());
            self.key_buffer.push(0);
        }
        let index = self.indexes.get(&self.key_buffer).copied().unwrap_or(self.groups.len());
        if index == self.groups.len() {
            if index == MAX_GROUP_COUNT {
                return Err(Error::limit_exceeded("groupBy", None, MAX_GROUP_COUNT, "groups"));
            }
            self.indexes.insert(self.key_buffer.clone(), index);
            let labels = labels.map(str::to_owned);
            self.groups.push(Group { time, labels, totals: Totals::default() });
        }
        Ok(&mut self.groups[index].totals)
    }
}

pub fn check_row_count(row_count: usize) -> Result<()> {
    let unit = "rows; set `since` and `until` to a shorter range";
    (row_count <= MAX_ROW_COUNT)
        .ok_or_else(|| Error::limit_exceeded("filter", None, MAX_ROW_COUNT, unit))
}
