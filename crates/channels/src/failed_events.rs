//! Processes the failed events whose retry an admin has requested.
//!
//! Any node that has the account may do so. If two do, the second routes a duplicate.

use std::time::Duration;

use crate::decode::parse_payload;
use crate::error::ConnectorError;
use crate::{Account, AccountRegistry, Channels};

const POLL_INTERVAL: Duration = Duration::from_secs(1);

impl Channels {
    pub(crate) async fn run_failed_event_retries(&self) {
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let registry = self.registry.load_full();
            for account in registry.accounts.values() {
                if let Err(error) = retry_pending_events(&registry, account).await {
                    tracing::debug!(%error, "cannot retry failed events");
                }
            }
        }
    }
}

async fn retry_pending_events(
    registry: &AccountRegistry,
    account: &Account,
) -> Result<(), ConnectorError> {
    let service = &account.inbox.service;
    while let Some(event) = service.find_pending_failed_event(&account.inbox.key).await? {
        let payload = parse_payload(event.payload.as_deref().unwrap_or_default());
        let recipient = registry.find_recipient(account, &payload).unwrap_or(account);
        let error = match recipient.inbox.apply_payloads(&[payload]).await {
            Ok(errors) => errors.into_values().next(),
            Err(error) => Some(error),
        };
        service
            .finish_failed_event_retry(&event, error.as_ref().map(|error| &*error.message))
            .await?;
    }
    Ok(())
}
