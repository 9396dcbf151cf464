//! Limits an account's send rate with the generic cell rate algorithm (GCRA).
//!
//! A send takes from the chat's and the account's quota together or from neither, and a platform's
//! `Retry-After` can postpone either. The `governor` crate supports neither operation.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::connector::Limits;
use crate::error::Retry;

/// The number of sends that need no delay after an idle period.
const BURST_SIZE: u32 = 3;

pub struct RateLimiter {
    limits: Limits,
    states: Mutex<RateStates>,
}

struct RateStates {
    account: RateState,
    chats: HashMap<String, RateState>,
}

/// The time at which the quota is full again. Each send adds one interval.
#[derive(Clone, Copy)]
struct RateState(Instant);

impl RateState {
    fn get_delay(self, interval: Duration, now: Instant) -> Duration {
        self.0.saturating_duration_since(now + interval * (BURST_SIZE - 1))
    }

    fn record_send(&mut self, interval: Duration, now: Instant) {
        self.0 = self.0.max(now) + interval;
    }

    fn block_until(&mut self, interval: Duration, deadline: Instant) {
        self.0 = self.0.max(deadline + interval * (BURST_SIZE - 1));
    }
}

impl RateLimiter {
    pub fn new(limits: Limits, now: Instant) -> Self {
        let states = RateStates { account: RateState(now), chats: HashMap::new() };
        Self { limits, states: Mutex::new(states) }
    }

    /// Takes a permit to send to `chat`, or returns the delay until one is available.
    pub fn try_acquire(&self, chat: &str, now: Instant) -> Result<(), Duration> {
        let Limits { chat_send_interval, account_send_interval, .. } = self.limits;
        let RateStates { account, chats } = &mut *self.lock_states();
        chats.retain(|_, state| state.0 > now);
        let chat = chats.entry(chat.to_owned()).or_insert(RateState(now));
        let chat_delay = chat.get_delay(chat_send_interval, now);
        let delay = chat_delay.max(account.get_delay(account_send_interval, now));
        if !delay.is_zero() {
            return Err(delay);
        }
        chat.record_send(chat_send_interval, now);
        account.record_send(account_send_interval, now);
        Ok(())
    }

    /// Returns the delay until the account may send to any chat.
    pub fn get_account_delay(&self, now: Instant) -> Duration {
        self.lock_states().account.get_delay(self.limits.account_send_interval, now)
    }

    pub fn apply_retry_after(&self, chat: &str, retry: &Retry, now: Instant) {
        let RateStates { account, chats } = &mut *self.lock_states();
        match *retry {
            Retry::AccountAfter(delay) => {
                account.block_until(self.limits.account_send_interval, now + delay);
            }
            Retry::ChatAfter(delay) => {
                let chat = chats.entry(chat.to_owned()).or_insert(RateState(now));
                chat.block_until(self.limits.chat_send_interval, now + delay);
            }
            _ => {}
        }
    }

    fn lock_states(&self) -> MutexGuard<'_, RateStates> {
        self.states.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn create_limiter() -> (RateLimiter, Instant) {
        let limits = Limits {
            max_chunk_length: 100,
            chat_send_interval: SECOND,
            account_send_interval: SECOND / 100,
            typing_interval: None,
            accepts_files: false,
            draft_intervals: None,
        };
        let now = Instant::now();
        (RateLimiter::new(limits, now), now)
    }

    #[test]
    fn after_a_burst_one_send_is_allowed_per_interval() {
        let (limiter, now) = create_limiter();
        let burst = [(); 4].map(|()| limiter.try_acquire("a", now));
        assert_eq!(burst, [Ok(()), Ok(()), Ok(()), Err(SECOND)]);
        assert_eq!(limiter.try_acquire("b", now), Err(SECOND / 100));
        assert_eq!([(); 2].map(|()| limiter.try_acquire("a", now + SECOND)), [Ok(()), Err(SECOND)]);
    }

    #[test]
    fn retry_after_delays_one_chat_or_the_whole_account() {
        let (limiter, now) = create_limiter();
        limiter.apply_retry_after("a", &Retry::ChatAfter(30 * SECOND), now);
        let results = ["a", "b"].map(|chat| limiter.try_acquire(chat, now));
        assert_eq!(results, [Err(30 * SECOND), Ok(())]);
        limiter.apply_retry_after("a", &Retry::AccountAfter(60 * SECOND), now);
        assert_eq!(limiter.try_acquire("b", now), Err(60 * SECOND));
        assert_eq!(limiter.try_acquire("a", now + 60 * SECOND), Ok(()));
    }
}
