//! Long polls.

use std::pin::pin;
use std::time::Duration;

use entity::Millis;

use super::Service;
use super::leases::Leased;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::{self, check_range};
use patchbay_core::routing::SECOND;
use patchbay_store::events::Queue;
use patchbay_store::writer::Operation;

/// The size, lease duration and wait of a claim. `None` means the default.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClaimOptions {
    pub limit: Option<i32>,
    pub lease_seconds: Option<i32>,
    pub wait_seconds: Option<i32>,
}

pub fn parse_lease(seconds: Option<i32>) -> Result<Millis> {
    Ok(Millis::from(check_range("leaseSeconds", seconds.unwrap_or(60), 1..=24 * 60 * 60)?) * SECOND)
}

impl Service {
    /// Resolves when the caller's token is revoked or expires, with an error, or when the server stops.
    pub async fn wait_for_revocation_or_shutdown(&self) -> Result<()> {
        let expiry = async {
            match self.actor.token.as_ref().and_then(|token| token.expires_at) {
                Some(expires_at) => {
                    let remaining = u64::try_from(expires_at - self.now()).unwrap_or(0);
                    tokio::time::sleep(Duration::from_millis(remaining)).await;
                }
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = self.stopping.cancelled() => Ok(()),
            () = expiry => Err(Error::Unauthenticated),
            () = self.store.node.wait_for_revocation(|topology| self.actor.verify(topology).is_ok()) => Err(Error::Unauthenticated),
        }
    }

    /// Claims until the claim returns work or `wait_seconds` have elapsed. `claim` takes the limit and the lease.
    pub(super) async fn poll<T: Leased, O: Operation<Output = Vec<T>> + Clone>(
        &self,
        queue: Queue,
        options: ClaimOptions,
        default_limit: i32,
        claim: impl Fn(usize, Millis) -> O,
    ) -> Result<Vec<T>> {
        let limit = check_range(
            "limit",
            options.limit.unwrap_or(default_limit),
            1..=limits::MAX_PAGE_SIZE as i32,
        )? as usize;
        let (lease, wait) = (
            parse_lease(options.lease_seconds)?,
            check_range("waitSeconds", options.wait_seconds.unwrap_or(0), 0..=300)?,
        );
        if wait == 0 {
            return self.claim(claim(limit, lease)).await;
        }
        let notifier = self.store.node.event_bus.get_notifier(queue);
        let mut deadline = pin!(tokio::time::sleep(Duration::from_secs(wait as u64)));
        loop {
            // The notifier stores one permit, so work that arrives during the claim is not missed.
            let claimed = self.claim(claim(limit, lease)).await?;
            if claimed.len() == limit {
                notifier.notify_one();
            }
            if !claimed.is_empty() {
                return Ok(claimed);
            }
            tokio::select! {
                () = notifier.notified() => {}
                () = &mut deadline => return Ok(claimed),
                result = self.wait_for_revocation_or_shutdown() => return result.map(|()| claimed),
            }
        }
    }
}
