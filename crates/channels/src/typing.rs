//! Shows a typing indicator wherever an agent has a turn. The turns are read from the database, so
//! they may have been claimed on any node.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};

use crate::Account;
use crate::connector::TypingTarget;
use crate::rate_limiter::RateLimiter;

/// With `MAX_INDICATORS_PER_TICK`, keeps indicators at a small share of any platform's rate limit.
const TICK_INTERVAL: Duration = Duration::from_millis(500);
const MAX_INDICATORS_PER_TICK: usize = 4;
/// The poll interval while no turn event arrives.
const IDLE_POLL_INTERVAL: Duration = Duration::from_secs(10);

pub async fn run(Account { connector, inbox }: &Account, limiter: &RateLimiter) {
    let Some(renewal_interval) = connector.get_limits().typing_interval else { return };
    let mut turn_events = inbox.service.subscribe_to_turns();
    let mut renewal_times: HashMap<TypingTarget, Instant> = HashMap::new();
    loop {
        let messages = inbox.service.list_messages_in_turn(&inbox.key).await.unwrap_or_default();
        let active_targets: HashSet<_> = (messages.into_iter())
            .map(|(message, thread)| TypingTarget {
                chat: message.platform_id,
                thread,
                external_id: message.external_id,
            })
            .collect();
        let ended: Vec<_> =
            renewal_times.extract_if(|target, _| !active_targets.contains(target)).collect();
        // Errors are ignored, because an indicator is optional.
        join_all(ended.iter().map(|(target, _)| connector.hide_typing(target))).await;

        let now = Instant::now();
        let may_send = limiter.get_account_delay(now) < TICK_INTERVAL;
        let due_targets = active_targets
            .iter()
            .filter(|target| may_send && renewal_times.get(target).is_none_or(|time| *time <= now));
        let renewals = join_all(due_targets.take(MAX_INDICATORS_PER_TICK).map(async |target| {
            let error = connector.show_typing(target).await.err();
            let retry_after = error.and_then(|error| error.retry.get_delay());
            (target.clone(), now + renewal_interval.max(retry_after.unwrap_or_default()))
        }));
        let renewals = renewals.await;
        renewal_times.extend(renewals);

        sleep(TICK_INTERVAL).await;
        if active_targets.is_empty() {
            let _ = timeout(IDLE_POLL_INTERVAL, turn_events.wait_for_claim()).await;
        }
    }
}
