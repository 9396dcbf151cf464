//! The longest time for which this node has recently held the write lock.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

const WINDOW: Duration = Duration::from_mins(1);

/// The start and the maximum of the two latest windows that had a transaction, newest first.
#[derive(Default)]
pub struct LongestTransaction(Mutex<[Option<(Instant, Duration)>; 2]>);

impl LongestTransaction {
    /// Covers at least the last minute, and at most the last two.
    pub fn get_duration(&self) -> Duration {
        let windows = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let recent =
            windows.into_iter().flatten().filter(|(start, _)| start.elapsed() < 2 * WINDOW);
        recent.map(|(_, maximum)| maximum).max().unwrap_or_default()
    }

    /// The result records a transaction when it is dropped.
    pub(super) fn start_timer(&self) -> impl Drop {
        Timer(self, Instant::now())
    }
}

struct Timer<'a>(&'a LongestTransaction, Instant);

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        let (now, mut windows) =
            (Instant::now(), self.0.0.lock().unwrap_or_else(PoisonError::into_inner));
        match &mut windows[0] {
            Some((start, maximum)) if now - *start < WINDOW => {
                *maximum = Ord::max(*maximum, now - self.1)
            }
            _ => *windows = [Some((now, now - self.1)), windows[0]],
        }
    }
}
