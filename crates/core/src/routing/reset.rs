//! When an agent's reset policy ends a session.

use chrono::{TimeDelta, TimeZone};
use chrono_tz::Tz;
use entity::{Millis, Timestamp, session};

use super::MINUTE;
use super::topology::Agent;

/// Whether the agent's policy ends this session before a message that arrives `now`.
pub fn is_due(agent: &Agent, session: &session::Model, now: Timestamp) -> bool {
    let idle = |minutes| now - session.last_message_at >= Millis::from(minutes) * MINUTE;
    let zone = || agent.reset_time_zone.parse().unwrap_or(Tz::UTC);
    let daily = agent.reset_daily_hour.and_then(|hour| last_daily_reset(hour, zone(), now));
    agent.reset_idle_minutes.is_some_and(idle)
        || daily.is_some_and(|reset| session.created_at < reset)
}

/// An hour that the clocks skip resets when they land; one that they repeat resets the first time.
fn last_daily_reset(hour: i32, zone: Tz, now: Timestamp) -> Option<Timestamp> {
    let today = now.to_date_time()?.with_timezone(&zone).date_naive();
    let resets = [today, today.pred_opt()?].into_iter().filter_map(|day| {
        let local_time = day.and_hms_opt(hour.try_into().ok()?, 0, 0)?;
        let mut times = (0..=96).map(|quarter| local_time + TimeDelta::minutes(15 * quarter));
        times.find_map(|time| zone.from_local_datetime(&time).earliest())
    });
    resets.map(Timestamp::from).find(|reset| *reset <= now)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(time: &str) -> Timestamp {
        chrono::DateTime::parse_from_rfc3339(time).unwrap().into()
    }

    #[test]
    fn the_daily_reset_happens_once_on_the_days_that_clocks_change() {
        for (now, reset) in [
            ("2027-03-28T00:59:00Z", "2027-03-27T01:00:00Z"),
            ("2027-03-28T01:00:00Z", "2027-03-28T01:00:00Z"),
            ("2027-03-29T00:30:00Z", "2027-03-29T00:00:00Z"),
            ("2027-10-31T01:30:00Z", "2027-10-31T00:00:00Z"),
            ("2027-11-01T00:30:00Z", "2027-10-31T00:00:00Z"),
        ] {
            assert_eq!(last_daily_reset(2, Tz::Europe__Berlin, at(now)), Some(at(reset)), "{now}");
        }
    }
}
