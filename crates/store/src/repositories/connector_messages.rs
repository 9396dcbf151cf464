//! The stored messages that a connector reads to address a reply or to find its users.

use std::collections::HashSet;

use entity::{MessageKind, message, outbound};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use super::connectors::AccountKey;
use crate::Store;
use crate::database::with_timeout;
use patchbay_core::error::Result;

/// The chat of mail without an authenticated sender is `ADDRESS/unverified/TOKEN`.
pub const UNVERIFIED_CHAT_INFIX: &str = "/unverified/";
/// The number of newest messages of a chat that are searched for a thread.
const THREAD_SEARCH_WINDOW: u64 = 1000;
/// The number of newest messages of all chats that are searched for senders.
const SENDER_SEARCH_WINDOW: u64 = 20_000;

impl Store {
    /// Returns the message that `reply` answers, or else the newest one of its thread. The result is
    /// always in the chat of `reply`, although `in_reply_to` need not be.
    pub async fn find_answered_message(
        &self,
        reply: &outbound::Model,
    ) -> Result<Option<message::Model>> {
        use message::Column::{Account, ChannelType, Id, Kind, PlatformId, ThreadId};
        let db = &self.node.readers;
        let in_chat = message::Entity::find().filter(PlatformId.eq(&reply.platform_id));
        let in_thread = (in_chat.clone())
            .filter(ChannelType.eq(&reply.channel_type))
            .filter(Account.eq(&reply.account))
            .filter(Kind.eq(MessageKind::Chat))
            .apply_if(reply.thread_id.as_ref(), |query, id| query.filter(ThreadId.eq(id)));
        if let Some(id) = reply.in_reply_to
            && let Some(message) = with_timeout(in_thread.clone().filter(Id.eq(id)).one(db)).await?
        {
            return Ok(Some(message));
        }
        if reply.thread_id.is_none() {
            return Ok(None);
        }
        let recent_ids =
            in_chat.select_only().column(Id).order_by_desc(Id).limit(THREAD_SEARCH_WINDOW);
        let newest = in_thread.filter(Id.in_subquery(recent_ids.into_query())).order_by_desc(Id);
        with_timeout(newest.one(db)).await
    }

    /// Returns up to `limit` people who recently wrote in the account's groups, latest first.
    pub async fn list_recent_senders(&self, key: &AccountKey, limit: usize) -> Result<Vec<String>> {
        use message::Column::{Account, ChannelType, Id, IsBot, IsGroup, Sender};
        let recent_ids = message::Entity::find()
            .select_only()
            .column(Id)
            .order_by_desc(Id)
            .limit(SENDER_SEARCH_WINDOW);
        let select = message::Entity::find()
            .select_only()
            .column(Sender)
            .filter(Id.in_subquery(recent_ids.into_query()))
            .filter(ChannelType.eq(&key.platform))
            .filter(Account.eq(&key.account))
            .filter(IsGroup.eq(true))
            .filter(IsBot.eq(false))
            .filter(Sender.is_not_null())
            .order_by_desc(Id);
        let senders: Vec<String> =
            with_timeout(select.into_tuple().all(&self.node.readers)).await?;
        let mut seen = HashSet::new();
        Ok(senders.into_iter().filter(|sender| seen.insert(sender.clone())).take(limit).collect())
    }
}
