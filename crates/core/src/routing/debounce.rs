//! How long a turn waits for the rest of a burst.
//!
//! Each waking delivery stores its debounce, and a claim postpones a turn that is not due. So a
//! burst needs no timer and no state in memory.

use entity::{Millis, Timestamp};

use super::SECOND;
use super::candidate::{Candidate, RoutingContext};
use super::counters::{Counter, CounterKey};
use super::trigger::Engage;

const CONNECTOR_DEBOUNCE_MS: i32 = 500;
/// A burst lasts at most this many times its debounce, or `MIN_BURST_LIMIT` if that is longer.
const BURST_LIMIT_FACTOR: Millis = 5;
const MIN_BURST_LIMIT: Millis = 5 * SECOND;
/// Chat clients split a paste at about 4,096 characters, or at a line break after half of that.
const MIN_FRAGMENT_CHARS: usize = 2048;
const FRAGMENT_DEBOUNCE_MS: i32 = 1500;

/// Returns the debounce of the message, if it wakes the candidate's agent.
pub(super) fn get_debounce_ms(context: &RoutingContext, candidate: &Candidate) -> i32 {
    match get_configured_debounce_ms(context, candidate) {
        debounce_ms if debounce_ms > 0 && may_be_fragment(context) => {
            debounce_ms.max(FRAGMENT_DEBOUNCE_MS)
        }
        debounce_ms => debounce_ms,
    }
}

fn get_configured_debounce_ms(context: &RoutingContext, candidate: &Candidate) -> i32 {
    let message = context.message;
    let default = if message.is_from_connector { CONNECTOR_DEBOUNCE_MS } else { 0 };
    let trigger = candidate.trigger.as_ref().ok().filter(|_| !message.is_stored());
    trigger.map_or(0, |trigger| trigger.written.debounce_ms.unwrap_or(default))
}

fn may_be_fragment(context: &RoutingContext) -> bool {
    context.message.text().chars().nth(MIN_FRAGMENT_CHARS - 1).is_some()
}

/// Only the first fragment of a paste has the mention. While the counter with this key exists, the
/// sender's next message continues the paste. Returns `None` if the candidate needs no counter.
pub(super) fn build_paste_key<'a>(
    context: &RoutingContext<'a>,
    candidate: &Candidate<'a>,
) -> Option<CounterKey<'a>> {
    let engage = candidate.trigger.as_ref().ok()?.engage;
    let is_needed = !matches!(engage, Engage::Always | Engage::Never)
        && get_configured_debounce_ms(context, candidate) > 0;
    is_needed.then_some(CounterKey::Paste {
        candidate: candidate.id,
        chat: &context.chat.id,
        thread: context.message.row.thread_id.as_deref(),
        sender: context.message.sender.as_ref()?,
    })
}

/// Returns the counter to save after the message has woken the candidate's agent.
pub(super) fn build_paste_counter<'a>(
    context: &RoutingContext<'a>,
    candidate: &Candidate<'a>,
    now: Timestamp,
) -> Option<Counter> {
    let key = build_paste_key(context, candidate).filter(|_| may_be_fragment(context))?;
    Some(key.build_counter(1, now, FRAGMENT_DEBOUNCE_MS.into()))
}

/// Returns when a turn may start, or `None` if it has no debounce. `wakes` has the `received_at` and
/// the `debounce_ms` of each of its waking deliveries, in order.
pub fn compute_start_time(mut wakes: impl Iterator<Item = (Timestamp, i32)>) -> Option<Timestamp> {
    let first @ (first_received_at, _) = wakes.next()?;
    let (last_received_at, debounce_ms) = wakes.last().unwrap_or(first);
    let debounce = Millis::from(debounce_ms);
    let burst_limit = (BURST_LIMIT_FACTOR * debounce).max(MIN_BURST_LIMIT);
    (debounce > 0).then(|| (last_received_at + debounce).min(first_received_at + burst_limit))
}
