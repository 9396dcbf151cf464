//! Drafts: what workers write, and what channels show.

use entity::{DraftId, TurnId, draft, outbound};
use patchbay_core::error::Result;
use patchbay_core::limits::{self, MAX_TEXT_BYTES};
use patchbay_core::routing::draft_text::strip_unfinished_spans;
use patchbay_store::events::Queue;
pub use patchbay_store::outbox::drafts::DraftOutcome;
use patchbay_store::outbox::drafts::{DraftClaim, DraftReport, DraftUpdate};

use super::Service;
use super::long_poll::ClaimOptions;

/// It is fixed, because the final reply waits for a draft's lease.
pub const DRAFT_LEASE_SECONDS: i32 = 30;

impl Service {
    /// `text` is the whole reply so far. Returns whether the turn's chat takes drafts.
    pub async fn update_draft(&self, turn_id: TurnId, text: String) -> Result<bool> {
        let only_agent = self.access.require_worker()?;
        let text = strip_unfinished_spans(&limits::sanitize_text("text", text, MAX_TEXT_BYTES)?);
        self.write(DraftUpdate { turn_id, only_agent, text }).await
    }

    pub async fn claim_drafts(
        &self,
        platform: &str,
        account: Option<&str>,
        limit: Option<i32>,
        wait_seconds: Option<i32>,
    ) -> Result<Vec<draft::Model>> {
        let (platform, account) = self.authorize_claim(platform, account)?;
        let options =
            ClaimOptions { limit, lease_seconds: Some(DRAFT_LEASE_SECONDS), wait_seconds };
        let claim = |limit, lease| DraftClaim {
            platform: platform.clone(),
            account: account.clone(),
            limit,
            lease,
        };
        self.poll(Queue::Drafts(platform.clone(), account.clone()), options, 10, claim).await
    }

    pub async fn report_draft(
        &self,
        id: DraftId,
        attempt: i32,
        mut outcome: DraftOutcome,
    ) -> Result<()> {
        let only_platform = self.access.require_channel()?;
        if let DraftOutcome::Applied { external_id, .. } = &mut outcome {
            *external_id = limits::parse_optional_id("externalId", external_id.as_deref())?;
        }
        self.write(DraftReport { id, attempt, only_platform, outcome }).await
    }

    /// Returns the platform's id of the message that `reply`, which the caller has read, replaces.
    pub async fn find_replaced_message(&self, reply: &outbound::Model) -> Result<Option<String>> {
        if !reply.has_draft {
            return Ok(None);
        }
        self.store.find_replaced_message(reply.id).await
    }
}
