//! What follows when a platform gives a chat or a person another id.

use entity::{PolicySide, Timestamp};

use super::{Draft, OnSeveralPeople};
use crate::error::Result;
use crate::routing::address::{Address, Addressed, ChatAddress};
use crate::routing::topology::{Alias, Chat, ChatSelector, PolicyRow, defaults};

impl Draft {
    /// The chat at `from` is at `to` from now on, and keeps its old address as an alias.
    pub fn move_chat(&mut self, from: &ChatAddress, to: &ChatAddress) -> Result<()> {
        let chat = self.chat_at(from).cloned();
        // The address is this chat's now, whichever had it before.
        self.delete_alias_older_than(to, Timestamp(i64::MAX))?;
        let Some(chat) = chat else { return Ok(()) };
        if chat.address() == *to {
            return Ok(());
        }
        // A message at the new address may have arrived before this event, and created a row.
        if let Some(newcomer) = self.chat_at(to).map(|other| other.id.clone()) {
            self.delete_chat(&newcomer, None, false)?;
        }
        self.update(&chat.id, None, |row: &mut Chat| {
            row.platform_id.clone_from(&to.id);
            Ok(())
        })?;
        self.move_in_policies(&chat.address(), to)?;
        self.create(defaults::alias(&chat.id, &chat.address())).map(drop)
    }

    /// Replaces `from` in each policy's `chats`, because the platform may give it to another chat.
    fn move_in_policies(&mut self, from: &ChatAddress, to: &ChatAddress) -> Result<()> {
        for policy in self.policies.clone().iter().filter(|policy| policy.error.is_none()) {
            let [first, second] = [PolicySide::First, PolicySide::Second].map(|side| {
                let move_address = |it: &ChatAddress| if it == from { to.jid() } else { it.jid() };
                let listed = policy.get_listed_addresses(side);
                let chats = listed.map(|listed| listed.iter().map(move_address).collect());
                ChatSelector { chats, ..policy.get_selector(side).clone() }.to_json()
            });
            self.update(&policy.id, None, |row: &mut PolicyRow| {
                (row.first_selector, row.second_selector) = (first, second);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// An alias that is older than the chat at `address` belonged to another chat, whose id the platform has reused.
    pub fn delete_alias_older_than(
        &mut self,
        address: &ChatAddress,
        chat_created_at: Timestamp,
    ) -> Result<()> {
        let outdated = self.alias_at(address).filter(|alias| alias.created_at < chat_created_at);
        outdated.map(|alias| alias.id.clone()).map_or(Ok(()), |id| self.delete::<Alias>(&id, None))
    }

    /// Both addresses are the direct chat with one person, whose ids they also are.
    /// Someone with no chat yet leaves no trace.
    pub fn join_direct_chats(&mut self, addresses: &[ChatAddress; 2]) -> Result<()> {
        let known = addresses.iter().find_map(|address| self.chat_at(address));
        let Some(chat_id) = known.map(|chat| chat.id.clone()) else { return Ok(()) };
        for address in addresses {
            if self.chat_at(address).is_none() {
                self.create(defaults::alias(&chat_id, address))?;
            }
        }
        let identities = addresses.each_ref().map(|chat| Address::new(&chat.platform, &chat.id));
        self.link_identities(&identities, OnSeveralPeople::Merge).map(drop)
    }
}
