//! Returns claimed work to its queue if the claim's caller never gets the response.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use entity::{draft, outbound};
use patchbay_core::error::{Error, Result};
use patchbay_store::outbox::drafts::{DraftOutcome, DraftReport};
use patchbay_store::outbox::{OutboundAction, OutboundUpdate};
use patchbay_store::request::{LeaseGuard, RequestScope};
use patchbay_store::turns::{Claimed, ReleaseTurn};
use patchbay_store::writer::{Actor, CLAIM_INCOMPLETE, Operation};

use super::Service;

/// After a longer outage the lease expires instead.
const RELEASE_RETRIES: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_secs(2)).with_max_times(25);

/// An item that a claim returns.
pub(super) trait Leased: Send + 'static {
    type Release: Operation + Clone;

    /// Returns the write that ends the lease without counting an attempt.
    fn build_release(&self) -> Self::Release;
}

impl Leased for Claimed {
    type Release = ReleaseTurn;

    fn build_release(&self) -> ReleaseTurn {
        ReleaseTurn(self.turn.id)
    }
}

impl Leased for outbound::Model {
    type Release = OutboundUpdate;

    fn build_release(&self) -> OutboundUpdate {
        OutboundUpdate {
            id: self.id,
            only_platform: None,
            attempt: Some(self.attempts),
            parts_sent: None,
            part_external_id: None,
            action: OutboundAction::Postpone(0),
        }
    }
}

impl Leased for draft::Model {
    type Release = DraftReport;

    fn build_release(&self) -> DraftReport {
        let outcome = DraftOutcome::Failed { is_permanent: false, retry_after: Some(0) };
        DraftReport { id: self.id, attempt: self.attempts, only_platform: None, outcome }
    }
}

impl Service {
    /// Repeats `claim` until it has passed over all unusable work.
    pub(super) async fn claim<T: Leased, O: Operation<Output = Vec<T>> + Clone>(
        &self,
        claim: O,
    ) -> Result<Vec<T>> {
        loop {
            // A task sees the commit even if the caller disconnects, and then drops the guard.
            let (service, claim) = (self.clone(), claim.clone());
            let task = tokio::spawn(async move {
                let items = service.write(claim).await?;
                Ok::<_, Error>((service.guard_leases(&items), items))
            });
            let (guard, items) = match task.await.map_err(Error::internal)? {
                Err(error) if error == CLAIM_INCOMPLETE => continue,
                result => result?,
            };
            match (guard, RequestScope::current()) {
                (Some(guard), Some(scope)) => scope.add_lease(guard),
                (guard, _) => guard.into_iter().for_each(LeaseGuard::confirm),
            }
            return Ok(items);
        }
    }

    fn guard_leases<T: Leased>(self, items: &[T]) -> Option<LeaseGuard> {
        let releases = Vec::from_iter(items.iter().map(T::build_release));
        (!releases.is_empty()).then(|| {
            LeaseGuard::new(Box::pin(async move {
                let actor = Actor::internal("leases");
                let release = || self.store.writer.write_many(&actor, releases.clone());
                let may_retry = |error: &Error| {
                    matches!(error, Error::Unavailable { .. }) && !self.stopping.is_cancelled()
                };
                let _ = release.retry(RELEASE_RETRIES).when(may_retry).await;
            }))
        })
    }
}
