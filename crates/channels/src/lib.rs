//! The built-in connectors: Telegram, Slack, Discord, WhatsApp, GitHub, Linear, e-mail and webhooks.
//!
//! Each platform implements [`connector::Connector`], and passes the events that it receives to an
//! `Inbox`. The rest is shared: `supervisor` holds an account's lease and keeps its connection
//! open, `catch_up` fetches missed messages, `outbox` sends replies, `drafts` shows drafts, and `typing` shows typing
//! indicators.

mod catch_up;
pub mod config;
pub mod connector;
mod decode;
mod drafts;
pub mod error;
mod failed_events;
mod inbox;
mod markdown;
mod mentions;
mod multipart;
mod outbox;
pub mod platform;
mod platform_client;
mod rate_limiter;
mod reload;
pub mod setup;
mod setup_check;
mod signature;
mod split;
mod supervisor;
mod text_format;
mod ttl_cache;
mod typing;
mod websocket;

mod discord;
mod email;
mod github;
mod linear;
mod slack;
mod telegram;
mod webhook;
mod whatsapp;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use arc_swap::ArcSwap;
use serde_json::Value;
use tokio::sync::Semaphore;

use self::connector::{Connector, WebhookContent, WebhookRequest};
use self::error::{ConnectorError, DownloadError, WebhookError};
use self::inbox::Inbox;
use self::platform::Platform;
use patchbay_service::Authenticator;
use patchbay_service::connectors::AccountKey;

/// Bounds memory use: a file is buffered until it is known to be within the size limit.
const MAX_CONCURRENT_DOWNLOADS: usize = 8;

/// The accounts of one node.
pub struct Channels {
    authenticator: Authenticator,
    data_directory: PathBuf,
    registry: ArcSwap<AccountRegistry>,
    download_permits: Semaphore,
}

#[derive(Default)]
struct AccountRegistry {
    accounts: BTreeMap<AccountKey, Account>,
    /// The accounts in `patchbay.toml` whose settings are invalid.
    invalid_accounts: Vec<AccountKey>,
    max_attachment_bytes: u64,
}

#[derive(Clone)]
struct Account {
    connector: Arc<dyn Connector>,
    inbox: Arc<Inbox>,
}

impl Channels {
    /// Verifies `request` and stores its events. Returns the response body.
    pub async fn handle_webhook(
        &self,
        platform: &str,
        account: &str,
        request: &WebhookRequest<'_>,
    ) -> Result<String, WebhookError> {
        let platform = Platform::named(platform).or(Err(WebhookError::NoEndpoint))?;
        let registry = self.registry.load_full();
        let key = AccountKey::new(platform.name, account);
        let receiver = registry.accounts.get(&key).ok_or(WebhookError::NoEndpoint)?;
        let WebhookContent { response_body, payloads } = receiver.read_webhook(request).await?;

        let mut payloads_by_account: BTreeMap<Option<&AccountKey>, Vec<Value>> = BTreeMap::new();
        for payload in payloads {
            let recipient = registry.find_recipient(receiver, &payload);
            let recipient_key = recipient.map(|account| &account.inbox.key);
            payloads_by_account.entry(recipient_key).or_default().push(payload);
        }
        let unaddressed_payloads = payloads_by_account.remove(&None);
        for (recipient_key, payloads) in payloads_by_account {
            let recipient = recipient_key.map_or(receiver, |key| &registry.accounts[key]);
            // Another account accepts the request only if its own secret signed it.
            if recipient.inbox.key != key {
                recipient.read_webhook(request).await.map_err(|error| {
                    let account = &recipient.inbox.key.account;
                    ConnectorError::transient(format!("account {account} rejected the request"))
                        .with_source(error)
                })?;
            }
            recipient.inbox.ingest(&payloads).await?;
        }
        if let Some(payloads) = unaddressed_payloads {
            if registry.invalid_accounts.iter().any(|invalid| invalid.platform == key.platform) {
                let message = "the request may be for an account whose settings are invalid";
                return Err(ConnectorError::transient(message).into());
            }
            // The receiver cannot parse them, and therefore stores them as failed events.
            receiver.inbox.ingest(&payloads).await?;
        }
        Ok(response_body)
    }

    pub async fn download(
        &self,
        key: &AccountKey,
        file_id: &str,
    ) -> Result<Vec<u8>, DownloadError> {
        let registry = self.registry.load_full();
        let account = registry.accounts.get(key).ok_or(DownloadError::NoConnector)?;
        let _permit = self.download_permits.acquire().await;
        let mut response = account.connector.open_file(file_id).await?;
        let limit = registry.max_attachment_bytes;
        let mut file = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(ConnectorError::from)? {
            if (file.len() + chunk.len()) as u64 > limit {
                return Err(DownloadError::TooLarge(limit));
            }
            file.extend_from_slice(&chunk);
        }
        Ok(file)
    }
}

impl Account {
    async fn read_webhook(
        &self,
        request: &WebhookRequest<'_>,
    ) -> Result<WebhookContent, WebhookError> {
        let result = self.connector.read_webhook(request);
        if let Err(error @ WebhookError::InvalidSignature) = &result {
            self.inbox.record_error(&format!("a webhook request was rejected: {error}")).await;
        }
        result
    }
}

impl AccountRegistry {
    /// Returns the account that `payload` is addressed to: `receiver`, or another account on its
    /// platform. A WhatsApp app has one webhook for all of its phone numbers.
    fn find_recipient<'a>(&'a self, receiver: &'a Account, payload: &Value) -> Option<&'a Account> {
        let platform = &receiver.inbox.key.platform;
        let siblings = self.accounts.values().filter(|other| other.inbox.key.platform == *platform);
        std::iter::once(receiver)
            .chain(siblings)
            .find(|account| account.connector.is_recipient(payload))
    }
}
