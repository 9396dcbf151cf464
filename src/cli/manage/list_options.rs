//! The flags that every list takes.

use std::str::FromStr;

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Utc};
use chrono_tz::Tz;
use clap::ValueEnum;
use patchbay_client::api::{OrderDirection, Timestamp};

use super::exit::bad_input;

#[derive(Default, clap::Args)]
pub struct ListOptions {
    /// Only those that contain this text
    #[arg(long, short = 'S', value_name = "TEXT")]
    pub search: Option<String>,
    /// Only those created at this time or later: 7d (ago), 2027-01-10 or 2027-01-10T09:30
    #[arg(long, value_name = "TIME")]
    pub since: Option<TimeArgument>,
    /// Only those created before this time
    #[arg(long, value_name = "TIME")]
    pub until: Option<TimeArgument>,
    /// The order, such as created-at or name:desc
    #[arg(long, value_name = "FIELD[:desc]")]
    sort: Option<String>,
    /// How many to list; 0 for all [default: 50]
    #[arg(long, short = 'L', value_name = "N")]
    pub limit: Option<usize>,
    /// Print CSV, for a spreadsheet
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
    /// The zone of a time without an offset; by default the system's.
    #[arg(skip)]
    pub time_zone: Option<Tz>,
}

#[derive(Clone, Copy)]
pub enum TimeArgument {
    Instant(DateTime<Utc>),
    WithoutOffset(NaiveDateTime),
}

impl FromStr for TimeArgument {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let age = humantime::parse_duration(text).ok().and_then(|it| TimeDelta::from_std(it).ok());
        let instant = text.parse().ok().or_else(|| Utc::now().checked_sub_signed(age?));
        let iso_text = text.replacen(' ', "T", 1);
        let local_time = (iso_text.parse().ok())
            .or_else(|| NaiveDateTime::parse_from_str(&iso_text, "%FT%R").ok())
            .or_else(|| Some(text.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN)));
        (instant.map(Self::Instant).or(local_time.map(Self::WithoutOffset)))
            .ok_or("expected a duration such as 7d, a date such as 2027-01-10, or an ISO 8601 time")
    }
}

impl TimeArgument {
    fn resolve(self, zone: &impl TimeZone) -> anyhow::Result<Timestamp> {
        let instant = match self {
            Self::Instant(instant) => instant,
            Self::WithoutOffset(time) => {
                let error = || bad_input(format!("a clock change skips {time}; add an offset"));
                zone.from_local_datetime(&time).earliest().ok_or_else(error)?.to_utc()
            }
        };
        Ok(Timestamp(instant.to_rfc3339()))
    }
}

impl ListOptions {
    pub const ALL: Self = Self {
        search: None,
        since: None,
        until: None,
        sort: None,
        limit: Some(0),
        csv: false,
        time_zone: None,
    };

    /// Returns `since` and `until`.
    pub fn resolve_range(&self) -> anyhow::Result<[Option<Timestamp>; 2]> {
        let resolve = |time: TimeArgument| match &self.time_zone {
            Some(zone) => time.resolve(zone),
            None => time.resolve(&Local),
        };
        Ok([self.since.map(resolve).transpose()?, self.until.map(resolve).transpose()?])
    }

    pub fn parse_order<Field: ValueEnum>(&self) -> anyhow::Result<Option<(Field, OrderDirection)>> {
        let Some(sort) = &self.sort else { return Ok(None) };
        let (field, direction) = sort.split_once(':').unwrap_or((sort, "asc"));
        Ok(Some((parse_choice("--sort", field)?, parse_choice("--sort", direction)?)))
    }
}

/// Parses the value of a flag whose choices depend on the command. The error lists them.
pub fn parse_choice<T: ValueEnum>(flag: &str, text: &str) -> anyhow::Result<T> {
    T::from_str(&text.replace('_', "-"), true).map_err(|_| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let names = Vec::from_iter(choices.map(|choice| choice.get_name().to_owned()));
        bad_input(format!("{flag}: {text:?} is not one of {}", names.join(", ")))
    })
}
