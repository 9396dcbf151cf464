//! The built-in connectors: their leases, their state, and the id changes that platforms report.

use std::collections::HashSet;
use std::sync::Arc;

use entity::{ConnectorState, MessageId, Millis, Timestamp, connector, connector_entry, message};
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::broadcast::Receiver;

use super::Service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::{Address, Addressed, ChatAddress};
use patchbay_core::routing::quotation::{list_attachments, restrict_to_sessions};
use patchbay_core::routing::topology::is_paused;
use patchbay_store::events::Event;
pub use patchbay_store::repositories::connectors::AccountKey;

/// The holder of an account that a node cannot start. Any other node may take that lease immediately.
pub const NO_HOLDER: &str = "";
const MAX_ERROR_CHARACTERS: usize = 1000;

pub enum ConnectorUpdate {
    Bot {
        id: String,
        name: String,
        other_id: Option<String>,
    },
    Error(String),
    /// Ignored unless it comes from the holder of the lease.
    State(ConnectorState),
    /// Ignored unless it comes from the holder of the lease.
    ResumeState(Option<String>),
}

pub struct TurnEvents(Receiver<Arc<[Event]>>);

impl TurnEvents {
    /// Resolves once a turn has been wait_for_claim on any node, or may have been.
    pub async fn wait_for_claim(&mut self) {
        let is_claim = |event: &Event| matches!(event, Event::TurnClaimed(_));
        while self.0.recv().await.is_ok_and(|events| !events.iter().any(is_claim)) {}
        self.0 = self.0.resubscribe();
    }
}

impl Service {
    /// Returns every connector. One whose lease has expired is `Stopped`, whatever its stored state.
    pub async fn list_connectors(&self) -> Result<Vec<connector::Model>> {
        self.access.require_admin_or_viewer()?;
        let (mut connectors, now) = self.store.connectors().await?;
        for connector in connectors.iter_mut().filter(|connector| connector.lease_until <= now) {
            connector.state = ConnectorState::Stopped;
        }
        Ok(connectors)
    }

    pub async fn get_connector(&self, key: &AccountKey) -> Result<Option<connector::Model>> {
        self.access.require_channel_of(&key.platform)?;
        self.store.connector(key).await
    }

    /// Acquires or renews the lease. Returns `true` if `holder` has it.
    pub async fn acquire_connector_lease(
        &self,
        key: &AccountKey,
        holder: &str,
        lease: Millis,
        state: ConnectorState,
    ) -> Result<bool> {
        let holder = holder.to_owned();
        let acquire = move |row: &mut connector::Model, now: Timestamp| {
            let is_own = row.holder == holder;
            let is_free = is_own || row.holder == NO_HOLDER || row.lease_until <= now;
            if is_free {
                let state = if is_own { state } else { ConnectorState::Connecting };
                (row.holder, row.lease_until, row.state) = (holder, now + lease, state);
            }
            is_free
        };
        self.edit_connector(key, acquire).await
    }

    pub async fn release_connector_lease(&self, key: &AccountKey, holder: &str) -> Result<()> {
        let holder = holder.to_owned();
        self.edit_connector(key, move |row, _| {
            if row.holder == holder {
                row.lease_until = Timestamp(0);
            }
        })
        .await
    }

    pub async fn update_connector(
        &self,
        key: &AccountKey,
        holder: &str,
        update: ConnectorUpdate,
    ) -> Result<()> {
        let holder = holder.to_owned();
        self.edit_connector(key, move |row, now| match update {
            ConnectorUpdate::Bot { id, name, other_id } => {
                (row.bot_id, row.bot_name, row.bot_other_id) = (Some(id), Some(name), other_id);
            }
            ConnectorUpdate::Error(error) => set_error(row, &error, now),
            _ if row.holder != holder => {}
            ConnectorUpdate::State(state) => row.state = state,
            ConnectorUpdate::ResumeState(state) => row.resume_state = state,
        })
        .await
    }

    /// Shows why this node cannot start the account, unless another node runs it.
    pub async fn report_invalid_account(
        &self,
        key: &AccountKey,
        error: String,
        lease: Millis,
    ) -> Result<()> {
        self.edit_connector(key, move |row, now| {
            if row.holder == NO_HOLDER || row.lease_until <= now {
                (row.holder, row.lease_until) = (NO_HOLDER.to_owned(), now + lease);
                row.state = ConnectorState::Failing;
                set_error(row, &error, now);
            }
        })
        .await
    }

    /// Deletes the stopped connectors that are not in `keep`.
    pub async fn delete_stopped_connectors(&self, keep: Vec<AccountKey>) -> Result<()> {
        self.access.require_admin()?;
        self.transact(|tx| Box::pin(async move { tx.forget_connectors(&keep).await })).await
    }

    pub async fn move_chat(&self, from: ChatAddress, to: ChatAddress) -> Result<()> {
        self.access.require_channel_of(&from.platform)?;
        self.apply_id_change(move |draft| draft.move_chat(&from, &to)).await
    }

    pub async fn delete_alias_older_than(
        &self,
        address: ChatAddress,
        time: Timestamp,
    ) -> Result<()> {
        self.access.require_channel_of(&address.platform)?;
        self.apply_id_change(move |draft| draft.delete_alias_older_than(&address, time)).await
    }

    /// Each pair is two addresses of the direct chat with one person.
    pub async fn link_direct_chats(&self, pairs: Vec<[ChatAddress; 2]>) -> Result<()> {
        pairs
            .iter()
            .flatten()
            .try_for_each(|chat| self.access.require_channel_of(&chat.platform))?;
        self.apply_id_change(move |draft| {
            pairs.iter().try_for_each(|pair| draft.join_direct_chats(pair))
        })
        .await
    }

    /// Changes the id of the person and of the direct chat at `from` to that of `to`.
    pub async fn change_user_id(&self, from: ChatAddress, to: ChatAddress) -> Result<()> {
        self.access.require_channel_of(&from.platform)?;
        let to = ChatAddress { id: limits::parse_id("user id", &to.id)?, ..to };
        if from == to {
            return Ok(());
        }
        let [old_sender, new_sender] =
            [&from, &to].map(|chat| Address::new(&chat.platform, &chat.id));
        let old_chat = from.clone();
        // A transaction of its own, so that roles move even if the chat conflicts with another.
        self.transact(|tx| {
            Box::pin(async move {
                tx.edit(|draft| draft.change_sender_id(&old_sender, &new_sender)).await?;
                tx.reassign_sender(&old_chat, &new_sender.id).await
            })
        })
        .await?;
        self.apply_id_change(move |draft| draft.change_direct_chat_id(&from, &to)).await
    }

    /// Follows the rename of the owner in the account's chat ids `OWNER/NAME`.
    pub async fn rename_owner(&self, key: &AccountKey, from: &str, to: &str) -> Result<()> {
        self.access.require_channel_of(&key.platform)?;
        let (key, from, to) = (key.clone(), from.to_owned(), limits::parse_id("owner", to)?);
        self.apply_id_change(move |draft| {
            draft.rename_owner(&key.platform, &key.account, &from, &to)
        })
        .await
    }

    pub async fn get_connector_entry<T: DeserializeOwned>(
        &self,
        key: &AccountKey,
        entry_key: &str,
    ) -> Result<Option<T>> {
        self.access.require_channel_of(&key.platform)?;
        let entry_key = limits::parse_id("entry key", entry_key)?;
        let json = self.store.get_connector_entry(key, &entry_key).await?;
        json.map(|json| serde_json::from_str(&json)).transpose().map_err(Error::internal)
    }

    pub async fn set_connector_entry(
        &self,
        key: &AccountKey,
        entry_key: &str,
        value: &impl Serialize,
    ) -> Result<()> {
        self.access.require_channel_of(&key.platform)?;
        let entry = connector_entry::Model {
            channel_type: key.platform.clone(),
            account: key.account.clone(),
            entry_key: limits::parse_id("entry key", entry_key)?,
            value: serde_json::json!(value).to_string(),
        };
        self.transact(|tx| Box::pin(tx.set_connector_entry(entry))).await
    }

    /// Returns the platform ids of the account's chats that are not blocked.
    pub async fn list_chat_ids(&self, key: &AccountKey) -> Result<Vec<String>> {
        self.access.require_channel_of(&key.platform)?;
        let topology = self.store.refresh_topology().await?;
        let chats = topology.chats.iter().filter(|chat| {
            chat.channel_type == key.platform && chat.account == key.account && !chat.blocked
        });
        Ok(chats.map(|chat| chat.platform_id.clone()).collect())
    }

    /// Returns those of `external_ids` that the account has received from `since` on.
    pub async fn find_stored_external_ids(
        &self,
        key: &AccountKey,
        chat_id: Option<String>,
        external_ids: Vec<String>,
        since: Timestamp,
    ) -> Result<HashSet<String>> {
        self.access.require_channel_of(&key.platform)?;
        self.store.find_stored_external_ids(key, chat_id, external_ids, since).await
    }

    pub fn subscribe_to_turns(&self) -> TurnEvents {
        TurnEvents(self.store.node.event_bus.subscribe())
    }

    /// Returns the messages of turns in progress, each with the thread of its reply, in the chats
    /// that accept replies.
    pub async fn list_messages_in_turn(
        &self,
        key: &AccountKey,
    ) -> Result<Vec<(message::Model, Option<String>)>> {
        self.access.require_channel_of(&key.platform)?;
        let mut messages = self.store.messages_in_turn(key, limits::MAX_PAGE_SIZE as i64).await?;
        let (topology, now) = (self.topology(), self.now());
        messages.retain(|(message, _)| {
            topology
                .chat_at(&message.address())
                .is_some_and(|chat| !chat.listen_only && !is_paused(chat, now))
        });
        Ok(messages)
    }

    /// The account and the platform's id of an attachment, for an agent only from its own sessions.
    pub async fn locate_attachment(
        &self,
        message_id: MessageId,
        index: usize,
    ) -> Result<(AccountKey, String)> {
        let not_found = || Error::not_found("attachment", format!("{message_id}/{index}"));
        let only_agent = self.access.require_worker()?;
        let mut message: message::Model = self.read(message_id).await?.ok_or_else(not_found)?;
        if let Some(agent_id) = only_agent {
            let session_ids = self.store.list_receiving_sessions(&agent_id, message_id).await?;
            (!session_ids.is_empty()).ok_or_else(not_found)?;
            restrict_to_sessions(&mut message, &session_ids);
        }
        let file_id = list_attachments(&message).nth(index).and_then(|it| it.file_id.clone());
        Ok((
            AccountKey::new(&message.channel_type, &message.account),
            file_id.ok_or_else(not_found)?,
        ))
    }

    /// Platforms repeat id changes with every message, so `edit` is written only if a dry run changes a row.
    async fn apply_id_change(
        &self,
        edit: impl Fn(&mut Draft) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let mut dry_run = Draft::new(self.store.refresh_topology().await?, self.now());
        edit(&mut dry_run)?;
        if dry_run.changes().is_empty() {
            return Ok(());
        }
        self.transact(|tx| Box::pin(tx.follow_platform(edit))).await
    }

    async fn edit_connector<T: Send + 'static>(
        &self,
        key: &AccountKey,
        edit: impl FnOnce(&mut connector::Model, Timestamp) -> T + Send + 'static,
    ) -> Result<T> {
        self.access.require_channel_of(&key.platform)?;
        let key = key.clone();
        self.transact(|tx| Box::pin(async move { tx.edit_connector(&key, edit).await })).await
    }
}

fn set_error(row: &mut connector::Model, error: &str, now: Timestamp) {
    (row.last_error, row.last_error_at) = (Some(truncate_error(error)), Some(now));
}

/// Also removes NUL characters, which PostgreSQL cannot store.
pub(super) fn truncate_error(error: &str) -> String {
    error.chars().filter(|&character| character != '\0').take(MAX_ERROR_CHARACTERS).collect()
}
