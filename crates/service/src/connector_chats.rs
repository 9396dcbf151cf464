//! What the built-in connectors read and change about their own chats.

use entity::{message, outbound};

use super::Service;
use super::connectors::AccountKey;
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::Chat;
pub use patchbay_store::repositories::connector_messages::UNVERIFIED_CHAT_INFIX;

impl Service {
    /// Returns the message that `reply` answers in its own chat, or else the newest of its thread.
    pub async fn find_answered_message(
        &self,
        reply: &outbound::Model,
    ) -> Result<Option<message::Model>> {
        self.access.require_channel_of(&reply.channel_type)?;
        self.store.find_answered_message(reply).await
    }

    /// Returns up to `limit` people who recently wrote in the account's groups, latest first.
    pub async fn list_recent_senders(&self, key: &AccountKey, limit: usize) -> Result<Vec<String>> {
        self.access.require_channel_of(&key.platform)?;
        self.store.list_recent_senders(key, limit).await
    }

    /// Sets `listen_only` of the chat at `address`, which is created if necessary.
    pub async fn set_listen_only(&self, address: ChatAddress, listen_only: bool) -> Result<()> {
        self.access.require_channel_of(&address.platform)?;
        self.transact(move |tx| {
            Box::pin(async move {
                tx.edit(|draft| {
                    let chat_id = draft.ensure_chat(&address)?;
                    draft.update(&chat_id, None, |chat: &mut Chat| {
                        chat.listen_only = listen_only;
                        Ok(())
                    })
                })
                .await
            })
        })
        .await
    }
}
