//! A connector's access to the database: its identity and its state. `ingest` stores its events.

mod ingest;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use entity::ConnectorState;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, SetOnce};

use crate::connector::{Bot, Connector};
use crate::error::ConnectorError;
use patchbay_core::routing::address::ChatAddress;
use patchbay_service::Service;
use patchbay_service::connectors::{AccountKey, ConnectorUpdate};

/// Limits writes of the same error, which unauthenticated requests can cause.
const ERROR_REPEAT_INTERVAL: Duration = Duration::from_mins(1);
pub(crate) const CLOCK_POLL_INTERVAL: Duration = Duration::from_secs(1);

pub struct Inbox {
    pub(crate) service: Service,
    pub(crate) key: AccountKey,
    /// Identifies this instance as the holder of the account's lease.
    pub(crate) holder: String,
    /// Set once the platform has accepted the token.
    pub(crate) verified_bot: SetOnce<Bot>,
    /// Notified when a connection starts without a replay of the events that it missed.
    pub(crate) catch_up_request: Notify,
    /// Set from the creation of the catch-up checkpoint until the connection is established.
    pub(crate) is_first_connection: AtomicBool,
    /// While it is set, an open connection has the state `Failing`.
    has_setup_problem: AtomicBool,
    connector: Arc<dyn Connector>,
    state: Mutex<ConnectorState>,
    last_error: Mutex<Option<(String, Instant)>>,
}

impl Inbox {
    pub(crate) fn new(service: Service, key: AccountKey, connector: Arc<dyn Connector>) -> Self {
        Self {
            service,
            key,
            holder: uuid::Uuid::new_v4().to_string(),
            verified_bot: SetOnce::new(),
            catch_up_request: Notify::new(),
            is_first_connection: AtomicBool::new(false),
            has_setup_problem: AtomicBool::new(false),
            connector,
            state: Mutex::default(),
            last_error: Mutex::default(),
        }
    }

    /// Falls back to the stored identity, so that webhooks work while the platform's API is down.
    pub(crate) async fn get_bot(&self) -> Result<Bot, ConnectorError> {
        if let Some(bot) = self.verified_bot.get() {
            return Ok(bot.clone());
        }
        let row = self.service.get_connector(&self.key).await?.unwrap_or_default();
        match row.bot_id.zip(row.bot_name) {
            Some((id, name)) => Ok(Bot { id, name, other_id: row.bot_other_id }),
            None => self.identify().await,
        }
    }

    pub(crate) async fn identify(&self) -> Result<Bot, ConnectorError> {
        let bot = self.connector.identify().await?;
        let Bot { id, name, other_id } = bot.clone();
        self.update_connector(ConnectorUpdate::Bot { id, name, other_id }).await?;
        // A token identifies one bot, so an earlier value is equal.
        let _ = self.verified_bot.set(bot.clone());
        Ok(bot)
    }

    /// Waits by the service's clock, which can jump.
    pub(crate) async fn sleep_until(&self, time: entity::Timestamp) {
        while self.service.now() < time {
            tokio::time::sleep(CLOCK_POLL_INTERVAL).await;
        }
    }

    pub(crate) fn to_address(&self, chat_id: &str) -> ChatAddress {
        ChatAddress::new(&self.key.platform, &self.key.account, chat_id)
    }

    /// Returns `MessageChunk::answered_id` for a reply or a draft.
    pub(crate) async fn find_answered_id(
        &self,
        subthread: Option<&str>,
        in_reply_to: Option<entity::MessageId>,
    ) -> Result<Option<String>, ConnectorError> {
        let Some(message_id) = subthread.and(in_reply_to) else { return Ok(None) };
        Ok(self.service.find_answered_external_id(&self.key.platform, message_id).await?)
    }

    /// The `listen` implementation of an account that has no connection of its own.
    pub(crate) async fn wait_for_webhooks(&self) -> Result<(), ConnectorError> {
        self.set_connected().await;
        std::future::pending().await
    }

    pub(crate) fn has_setup_problem(&self) -> bool {
        self.has_setup_problem.load(Ordering::Relaxed)
    }

    pub(crate) fn set_has_setup_problem(&self, has_problem: bool) {
        self.has_setup_problem.store(has_problem, Ordering::Relaxed);
    }

    /// Records a new connection, and starts a catch-up.
    pub(crate) async fn set_connected(&self) {
        let state = match self.has_setup_problem() {
            true => ConnectorState::Failing,
            false => ConnectorState::Connected,
        };
        self.set_state(state).await;
        if !self.is_first_connection.swap(false, Ordering::Relaxed) {
            self.catch_up_request.notify_one();
        }
    }

    /// Stores `message` as the connector's last error.
    pub(crate) async fn record_error(&self, message: &str) {
        {
            let mut last_error = self.last_error.lock().unwrap_or_else(PoisonError::into_inner);
            let is_repeat = last_error.as_ref().is_some_and(|(previous, recorded_at)| {
                previous == message && recorded_at.elapsed() < ERROR_REPEAT_INTERVAL
            });
            if is_repeat {
                return;
            }
            *last_error = Some((message.to_owned(), Instant::now()));
        }
        let AccountKey { platform, account } = &self.key;
        tracing::warn!(platform, account, error = message, "connector error");
        // If the database is unavailable too, the log has the error.
        let _ = self.update_connector(ConnectorUpdate::Error(message.to_owned())).await;
    }

    /// Returns the resume state that the last holder of the lease saved.
    pub(crate) async fn load_resume_state<T: DeserializeOwned>(
        &self,
    ) -> Result<Option<T>, ConnectorError> {
        let json = self.service.get_connector(&self.key).await?.and_then(|row| row.resume_state);
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    pub(crate) async fn save_resume_state(
        &self,
        state: &Option<impl Serialize>,
    ) -> Result<(), ConnectorError> {
        let json = state.as_ref().map(|state| serde_json::json!(state).to_string());
        self.update_connector(ConnectorUpdate::ResumeState(json)).await
    }

    pub(crate) fn get_state(&self) -> ConnectorState {
        *self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn set_state(&self, state: ConnectorState) {
        let previous = std::mem::replace(
            &mut *self.state.lock().unwrap_or_else(PoisonError::into_inner),
            state,
        );
        if previous != state {
            let AccountKey { platform, account } = &self.key;
            tracing::info!(platform, account, "the connector is {state}");
            // If this write fails, the next renewal of the lease repeats it.
            let _ = self.update_connector(ConnectorUpdate::State(state)).await;
        }
    }

    async fn update_connector(&self, update: ConnectorUpdate) -> Result<(), ConnectorError> {
        Ok(self.service.update_connector(&self.key, &self.holder, update).await?)
    }
}
