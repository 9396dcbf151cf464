//! Chat lookups on platforms whose ids are case-insensitive.
//!
//! The tables' unique indexes are case-sensitive, so several stored chats can have one address.
//! Each of them stays reachable by its exact id, and messages go to the one that is configured.

use std::sync::Arc;

use super::entries::{Alias, Chat};
use super::key::Key;
use super::table::{Indexed, Table};
use super::tables::Topology;
use crate::error::{Error, Result};
use crate::routing::address::{Addressed, ChatAddress, fold_case, is_case_insensitive};
use crate::routing::message::Inbound;

const CHAT_FOLDED_INDEX: usize = 1;
const ALIAS_FOLDED_INDEX: usize = 2;

impl Indexed for Chat {
    fn keys(&self) -> Vec<Key> {
        let mut keys = vec![Key::of(&[&self.channel_type, &self.account, &self.platform_id])];
        keys.extend(build_folded_key(&self.channel_type, &self.account, &self.platform_id));
        keys
    }
}

impl Indexed for Alias {
    fn keys(&self) -> Vec<Key> {
        let mut keys = vec![
            Key::of(&[&self.channel_type, &self.account, &self.platform_id]),
            Key::of(&[&self.messaging_group_id, &self.id]),
        ];
        keys.extend(build_folded_key(&self.channel_type, &self.account, &self.platform_id));
        keys
    }
}

fn build_folded_key(platform: &str, account: &str, id: &str) -> Option<Key> {
    is_case_insensitive(platform)
        .then(|| Key::of(&[platform, account, &fold_case(platform, id), id]))
}

fn find_ignoring_case<'a, T: Indexed>(
    table: &'a Table<T>,
    index: usize,
    ChatAddress { platform, account, id }: &ChatAddress,
) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
    is_case_insensitive(platform)
        .then(|| table.under(index, &[platform, account, &fold_case(platform, id)]).rows())
        .into_iter()
        .flatten()
}

impl Topology {
    /// Returns the chats whose own id is `address.id` in any letter case. The result is empty on
    /// a case-sensitive platform.
    pub fn find_chats_ignoring_case(
        &self,
        address: &ChatAddress,
    ) -> impl Iterator<Item = &Arc<Chat>> + use<'_> {
        find_ignoring_case(&self.chats, CHAT_FOLDED_INDEX, address)
    }

    pub(super) fn find_aliases_ignoring_case(
        &self,
        address: &ChatAddress,
    ) -> impl Iterator<Item = &Arc<Alias>> + use<'_> {
        find_ignoring_case(&self.aliases, ALIAS_FOLDED_INDEX, address)
    }

    /// Returns the chat that receives messages for `address` on a case-insensitive platform. Of
    /// several, a blocked or wired one is preferred, then an exact match, then a blocked one.
    pub fn select_case_variant(&self, address: &ChatAddress) -> Option<&Arc<Chat>> {
        self.find_chats_ignoring_case(address).max_by_key(|chat| {
            (chat.blocked || self.is_wired(&chat.id), chat.platform_id == address.id, chat.blocked)
        })
    }

    /// Sets the chat id of `message` to the stored id of its chat or alias, so that its row and its replies refer
    /// to exactly that chat.
    pub fn resolve_letter_case(&self, message: &mut Inbound) {
        let chat_id = self.select_case_variant(&message.chat).map(|chat| &chat.platform_id);
        let alias = || self.find_aliases_ignoring_case(&message.chat).next();
        if let Some(stored_id) = chat_id.or_else(|| Some(&alias()?.platform_id)) {
            message.chat.id.clone_from(stored_id);
            message.row.platform_id.clone_from(stored_id);
        }
    }

    /// Rejects a new `chat` whose id differs from a stored chat's only in letter case.
    pub(crate) fn check_no_case_variant(&self, chat: &Chat) -> Result<()> {
        let is_new = self.chats.get(&chat.id).is_none();
        match self.find_chats_ignoring_case(&chat.address()).find(|_| is_new) {
            Some(stored) => {
                Err(Error::conflict(format!("the chat `{}` already exists", stored.address())))
            }
            None => Ok(()),
        }
    }
}
