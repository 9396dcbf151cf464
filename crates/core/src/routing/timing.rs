//! When a schedule is due.

use std::time::Duration;

use chrono::{DateTime, NaiveDateTime, TimeZone};
use chrono_tz::Tz;
use croner::Cron;
use entity::{Millis, ScheduleKind, Timestamp};

use super::{MINUTE, SECOND};
use crate::error::Error;

const MIN_INTERVAL: Duration = Duration::from_secs(1);
const MAX_INTERVAL: Duration = Duration::from_secs(10 * 366 * 24 * 3600);
const MAX_VALUE_BYTES: usize = 256;
/// A time that passed while the request was in flight still counts.
const PAST_TIME_TOLERANCE: Millis = MINUTE;

#[derive(Debug)]
pub enum Timing {
    Once(Timestamp),
    Interval(Millis),
    Cron(Box<Cron>, Tz),
}

impl Timing {
    pub fn parse(kind: ScheduleKind, value: &str, time_zone: &str) -> Result<Self, Error> {
        let zone: Tz = time_zone.parse().map_err(|_| {
            Error::bad_input("timeZone", "expected the name of a time zone, such as Europe/Oslo")
        })?;
        let timing = match kind {
            _ if value.len() > MAX_VALUE_BYTES => {
                Err(format!("the value is longer than {MAX_VALUE_BYTES} bytes"))
            }
            ScheduleKind::Once => instant(value, zone).map(Self::Once),
            ScheduleKind::Interval => interval(value).map(Self::Interval),
            ScheduleKind::Cron => match value.parse() {
                Ok(cron) => Ok(Self::Cron(Box::new(cron), zone)),
                Err(error) => Err(format!("{value:?} is not a cron expression: {error}")),
            },
        };
        timing.map_err(|cause| Error::bad_input("value", cause))
    }

    /// When a schedule that is made at `now` first runs.
    pub fn first(&self, now: Timestamp) -> Result<Timestamp, Error> {
        let (first, otherwise) = match self {
            Self::Once(at) => {
                (Some(*at).filter(|at| *at > now - PAST_TIME_TOLERANCE), "that time has passed")
            }
            _ => (self.next(now, now), "that time never comes"),
        };
        first.ok_or_else(|| Error::bad_input("value", otherwise))
    }

    /// The run after the one that was `due`. Times missed before `now` are skipped, and an
    /// interval keeps its rhythm however late a run was.
    pub fn next(&self, due: Timestamp, now: Timestamp) -> Option<Timestamp> {
        let now = now.max(due);
        match self {
            Self::Once(_) => None,
            Self::Interval(every) => Some(due + ((now - due) / every + 1) * every),
            Self::Cron(cron, zone) => {
                let now = zone.timestamp_opt(now.0.div_euclid(SECOND), 0).single()?;
                Some(cron.find_next_occurrence(&now, false).ok()?.into())
            }
        }
    }
}

fn instant(text: &str, zone: Tz) -> Result<Timestamp, String> {
    let normalized = text.replacen(' ', "T", 1);
    let with_offset = DateTime::parse_from_rfc3339(&normalized)
        .or_else(|_| DateTime::parse_from_str(&normalized, "%Y-%m-%dT%H:%M%#z"));
    if let Ok(at) = with_offset {
        return Ok(at.into());
    }
    let local = normalized
        .parse()
        .or_else(|_| NaiveDateTime::parse_from_str(&normalized, "%Y-%m-%dT%H:%M"));
    let local =
        local.map_err(|_| format!("{text:?} is not a time such as 2030-05-01T09:00:00Z"))?;
    let at = zone.from_local_datetime(&local).earliest();
    Ok(at.ok_or_else(|| format!("the clocks in {zone} skip {text}"))?.into())
}

fn interval(text: &str) -> Result<Millis, String> {
    match humantime::parse_duration(text) {
        Ok(every) if (MIN_INTERVAL..=MAX_INTERVAL).contains(&every) => {
            Ok(every.as_millis() as Millis)
        }
        Ok(_) => Err("an interval is at least a second and at most ten years".into()),
        Err(_) => Err(format!("{text:?} is not an interval such as 90s, 30m or 1d")),
    }
}

#[cfg(test)]
mod tests {
    use ScheduleKind::{Cron, Interval, Once};

    use super::*;

    fn at(text: &str) -> Timestamp {
        DateTime::parse_from_rfc3339(text).unwrap().into()
    }

    /// The first three runs, each of which fires a little late.
    fn runs(kind: ScheduleKind, value: &str, now: &str) -> Vec<Timestamp> {
        let timing = Timing::parse(kind, value, "Europe/Oslo").unwrap();
        std::iter::successors(timing.first(at(now)).ok(), |due| timing.next(*due, *due + 300))
            .take(3)
            .collect()
    }

    #[test]
    fn a_daily_time_runs_once_a_day_across_both_clock_changes() {
        let spring =
            ["2027-03-27T02:30:00+01:00", "2027-03-28T03:00:00+02:00", "2027-03-29T02:30:00+02:00"];
        assert_eq!(runs(Cron, "30 2 * * *", "2027-03-27T00:00:00.250Z"), spring.map(at));
        let autumn =
            ["2027-10-30T02:30:00+02:00", "2027-10-31T02:30:00+02:00", "2027-11-01T02:30:00+01:00"];
        assert_eq!(runs(Cron, "30 2 * * *", "2027-10-30T00:00:00Z"), autumn.map(at));
    }

    #[test]
    fn an_hourly_time_runs_in_both_of_the_repeated_hours() {
        let hours = ["2027-10-31T00:30:00Z", "2027-10-31T01:30:00Z", "2027-10-31T02:30:00Z"];
        assert_eq!(runs(Cron, "30 * * * *", "2027-10-31T00:00:00Z"), hours.map(at));
    }

    #[test]
    fn an_interval_keeps_its_rhythm_and_skips_what_was_missed() {
        let timing = Timing::parse(Interval, "1m", "UTC").unwrap();
        assert_eq!(timing.first(Timestamp(500)), Ok(Timestamp(60_500)));
        assert_eq!(timing.next(Timestamp(60_500), Timestamp(61_000)), Some(Timestamp(120_500)));
        assert_eq!(timing.next(Timestamp(60_500), Timestamp(600_500)), Some(Timestamp(660_500)));
    }

    #[test]
    fn a_single_time_is_local_unless_it_has_an_offset() {
        for value in [
            "2027-06-01T09:00:00",
            "2027-06-01 09:00",
            "2027-06-01T07:00:00.000Z",
            "2027-06-01T07:00Z",
            "2027-06-01T08:00+01:00",
        ] {
            assert_eq!(
                runs(Once, value, "2027-01-01T00:00:00Z"),
                [at("2027-06-01T07:00:00Z")],
                "{value}"
            );
        }
    }

    #[test]
    fn refusals_name_their_cause() {
        for (kind, value, cause) in [
            (Once, "tomorrow", "not a time"),
            (Once, "2026-01-01T00:00:00Z", "has passed"),
            (Once, "2027-03-28T02:30", "skip"),
            (Interval, "60", "not an interval"),
            (Interval, "10ms", "at least a second"),
            (Cron, "61 * * * *", "not a cron expression"),
            (Cron, "0 0 30 2 *", "never comes"),
        ] {
            let first = Timing::parse(kind, value, "Europe/Oslo")
                .and_then(|timing| timing.first(at("2027-01-01T00:00:00Z")));
            let error = first.unwrap_err().to_string();
            assert!(error.contains(cause), "{value}: {error}");
        }
        assert!(
            Timing::parse(Cron, "@daily", "Oslo").unwrap_err().to_string().contains("timeZone")
        );
    }
}
