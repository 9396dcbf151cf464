//! Polling for a condition that a server or another process brings about.

use std::time::{Duration, Instant};

pub const TIMEOUT: Duration = Duration::from_mins(2);

/// The result of one poll: a `bool`, or an `Option` of the awaited value.
pub trait PollResult {
    type Output;

    fn into_option(self) -> Option<Self::Output>;
}

impl PollResult for bool {
    type Output = ();

    fn into_option(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> PollResult for Option<T> {
    type Output = T;

    fn into_option(self) -> Self {
        self
    }
}

/// Calls `poll` until it returns `true` or `Some`. Panics with `condition` after [`TIMEOUT`].
pub async fn wait_until<R: PollResult>(
    condition: &str,
    mut poll: impl AsyncFnMut() -> R,
) -> R::Output {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(output) = poll().await.into_option() {
            return output;
        }
        assert!(Instant::now() < deadline, "timed out waiting for: {condition}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}
