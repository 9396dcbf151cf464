//! An agent's time zone.

use chrono_tz::Tz;
use entity::Timestamp;

use super::topology::{Agent, Topology};

pub fn is_known_time_zone(name: &str) -> bool {
    name.parse::<Tz>().is_ok()
}

/// Returns the agent's own zone, else its reset policy's, else the installation's, else UTC. UTC is
/// the default of a reset policy, so there it counts as unset.
pub fn resolve_time_zone(topology: &Topology, agent: &Agent) -> Tz {
    let reset_zone = Some(&agent.reset_time_zone).filter(|name| *name != Tz::UTC.name());
    let names = [agent.time_zone.as_ref(), reset_zone, topology.settings().time_zone.as_ref()];
    names.into_iter().flatten().find_map(|name| name.parse().ok()).unwrap_or(Tz::UTC)
}

/// Returns the prompt's `<current_time>` element, or `None` if `zone` is UTC.
pub fn render_current_time(zone: Tz, now: Timestamp) -> Option<String> {
    let local = now.to_date_time().filter(|_| zone != Tz::UTC)?.with_timezone(&zone);
    let (weekday, time) = (local.format("%A"), local.format("%FT%T%:z"));
    Some(format!(r#"<current_time zone="{zone}" weekday="{weekday}">{time}</current_time>"#))
}
