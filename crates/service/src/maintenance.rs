//! Periodic background jobs.

use std::time::Duration;

use entity::Timestamp;

use super::Service;
use patchbay_core::error::Result;
use patchbay_store::conversation;

const SAMPLING_PERIOD: Duration = Duration::from_secs(10);
/// With the time that a comparison takes, a change is noticed within 15 seconds.
const VERIFICATION_PERIOD: Duration = Duration::from_secs(8);
const DELAY_SCAN_PERIOD: Duration = Duration::from_secs(10);
const TOKEN_USE_PERIOD: Duration = Duration::from_secs(60);
const CLEANUP_PERIOD: Duration = Duration::from_secs(5 * 60);

impl Service {
    /// Runs the jobs until the server stops. A failure is logged, and the job runs again in the next period.
    pub async fn run_maintenance(self) {
        let sampling = async {
            loop {
                tokio::time::sleep(SAMPLING_PERIOD).await;
                super::telemetry::flush_histograms();
                let _ = self.sample_activity().await;
            }
        };
        let cleanup = async {
            // Soon after the start, so that a server that is often restarted cleans up too.
            tokio::time::sleep(SAMPLING_PERIOD).await;
            loop {
                let _ = self.delete_expired_data().await;
                tokio::time::sleep(CLEANUP_PERIOD).await;
            }
        };
        let verifying = async {
            loop {
                tokio::time::sleep(VERIFICATION_PERIOD).await;
                let _ = self.verify_snapshot().await;
            }
        };
        let deleting = async {
            loop {
                let _ = self.store.finish_deletions().await;
                tokio::time::sleep(SAMPLING_PERIOD).await;
            }
        };
        let delay_scan = async {
            let mut scanned_until = Timestamp::default();
            loop {
                tokio::time::sleep(DELAY_SCAN_PERIOD).await;
                scanned_until =
                    self.send_delay_notices(scanned_until).await.unwrap_or(scanned_until);
            }
        };
        let token_uses = async {
            loop {
                tokio::time::sleep(TOKEN_USE_PERIOD).await;
                let _ = self.save_token_uses().await;
            }
        };
        let jobs = async {
            tokio::join!(
                sampling,
                cleanup,
                verifying,
                deleting,
                token_uses,
                delay_scan,
                self.poll_inbound_rows(),
                self.store.maintain_search_index()
            )
        };
        self.stopping.run_until_cancelled(jobs).await;
    }

    /// Reloads the configuration if it has changed without its triggers.
    pub async fn verify_snapshot(&self) -> Result<()> {
        self.access.require_admin()?;
        self.store.verify_snapshot().await
    }

    /// Tells the chats whose messages no worker has claimed. Returns the next `scanned_until`.
    pub async fn send_delay_notices(&self, scanned_until: Timestamp) -> Result<Timestamp> {
        self.access.require_admin()?;
        conversation::send_delay_notices(&self.store, scanned_until).await
    }

    /// Brings the message index up to date now, instead of in the background.
    pub async fn update_search_index(&self) -> Result<()> {
        self.access.require_admin()?;
        self.store.update_search_index().await
    }

    pub async fn sample_activity(&self) -> Result<()> {
        self.access.require_admin()?;
        self.store.sample_activity().await
    }

    /// Deletes what has expired, and what is older than the retention period.
    pub async fn delete_expired_data(&self) -> Result<()> {
        self.access.require_admin()?;
        self.store.finish_deletions().await?;
        self.store.delete_expired_rows().await?;
        self.store.delete_expired_failed_events().await?;
        self.store.apply_retention().await
    }
}
