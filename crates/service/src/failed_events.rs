//! Platform events that a connector could not read or route.

use entity::failed_event::Model;

use super::connectors::{AccountKey, truncate_error};
use super::{AuthorizedListing, Redacted, Service};
use patchbay_core::error::Result;
use patchbay_core::limits::{self, MAX_BATCH_SIZE};
pub use patchbay_store::repositories::failed_events::NewFailedEvent;
use patchbay_store::repositories::lists::{self, TimeRange};

/// The error can quote the payload.
impl Redacted for Model {
    fn redacted(self, reader: &Service) -> Self {
        match reader.access.can_read_text() {
            true => self,
            false => Self { payload: None, error: String::new(), ..self },
        }
    }
}

impl Service {
    pub fn list_failed_events(
        &self,
        search: Option<&str>,
        range: TimeRange,
    ) -> Result<AuthorizedListing<Model>> {
        self.access.require_admin_or_viewer()?;
        let searches_error = self.access.can_read_text();
        Ok(AuthorizedListing(lists::list_failed_events(
            self.get_backend(),
            search,
            searches_error,
            range,
        )))
    }

    /// Queues the events for their connectors.
    pub async fn retry_failed_events(&self, ids: Vec<i64>) -> Result<Vec<Model>> {
        self.access.require_admin()?;
        limits::check_limit("ids", ids.len(), MAX_BATCH_SIZE, "ids")?;
        self.transact(|tx| Box::pin(tx.request_failed_event_retries(ids))).await
    }

    pub async fn discard_failed_events(&self, ids: Vec<i64>) -> Result<Vec<Model>> {
        self.access.require_admin()?;
        limits::check_limit("ids", ids.len(), MAX_BATCH_SIZE, "ids")?;
        self.transact(|tx| Box::pin(tx.discard_failed_events(ids))).await
    }

    /// Returns how many older events the account's storage limit evicted.
    pub async fn insert_failed_events(
        &self,
        key: &AccountKey,
        mut events: Vec<NewFailedEvent>,
    ) -> Result<usize> {
        self.access.require_channel_of(&key.platform)?;
        for event in &mut events {
            event.sender =
                limits::parse_optional_id("sender", event.sender.as_deref()).unwrap_or(None);
            event.error = truncate_error(&event.error);
        }
        let key = key.clone();
        self.transact(|tx| Box::pin(tx.insert_failed_events(key, events))).await
    }

    pub async fn find_pending_failed_event(&self, key: &AccountKey) -> Result<Option<Model>> {
        self.access.require_channel_of(&key.platform)?;
        self.store.find_pending_failed_event(key).await
    }

    /// `error` is `None` if the retry succeeded.
    pub async fn finish_failed_event_retry(
        &self,
        event: &Model,
        error: Option<&str>,
    ) -> Result<()> {
        self.access.require_channel_of(&event.channel_type)?;
        let (id, error) = (event.id, error.map(truncate_error));
        self.transact(move |tx| Box::pin(tx.finish_failed_event_retry(id, error))).await
    }
}
