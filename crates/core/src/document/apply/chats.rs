//! Accounts, and chats with their aliases, senders and wirings.

use std::collections::HashSet;

use entity::Standing;

use super::{Applier, ApplyResult, apply_each, get_changed_trigger_rules};
use crate::document::model as file;
use crate::document::validation::WithPath;
use crate::error::Result;
use crate::routing::address::{self, Address, Addressed, ChatAddress};
use crate::routing::topology::{Account, Alias, ChatSender, defaults};

impl Applier<'_> {
    pub(super) fn apply_account(&mut self, entry: &file::Account) -> Result<()> {
        let channel_type = address::platform("channelType", &entry.channel_type)?;
        let account = address::account(entry.account.as_deref())?;
        let existing = self.draft.account(&channel_type, &account).map(|row| row.id.clone());
        let options = self.options;
        let new_row = Account { channel_type, account, ..Default::default() };
        self.upsert(existing, new_row, |row| {
            options.set_optional(&mut row.name, &entry.name);
            options.set_optional(&mut row.classification, &entry.classification);
        })?;
        Ok(())
    }

    /// Runs first, so that an address can move from a chat to an alias, or back.
    pub(super) fn prune_chats(&mut self, document: &file::Document) -> Result<()> {
        let aliases: HashSet<_> = document.alias_addresses().collect();
        let addresses: HashSet<_> = document.chat_addresses().collect();
        for chat in self.draft.chats.clone().iter() {
            let address = chat.address();
            let preserved = self.is_preserved(chat) && !aliases.contains(&address);
            if !addresses.contains(&address) && !preserved {
                self.draft.delete_chat(&chat.id, None, true)?;
            }
        }
        for alias in self.draft.aliases.clone().iter() {
            if addresses.contains(&alias.address()) {
                self.draft.delete::<Alias>(&alias.id, None)?;
            }
        }
        Ok(())
    }

    pub(super) fn apply_chat(&mut self, entry: &file::Chat) -> ApplyResult {
        let address = ChatAddress::parse(&entry.chat, entry.account.as_deref())?;
        let existing = self.draft.chat_at(&address).filter(|chat| chat.address() == address);
        let (existing, options) = (existing.map(|chat| chat.id.clone()), self.options);
        let id = self.upsert(existing, defaults::chat(&address), |row| {
            // Routing sets `is_group` from messages, so an omitted key must not clear it.
            row.is_group = entry.is_group.or(row.is_group);
            options.set_optional(&mut row.name, &entry.name);
            options.set_optional(&mut row.sender_policy, &entry.sender_policy);
            options.set_optional(&mut row.classification, &entry.classification);
            options.set_optional(&mut row.sender_wakes_per_minute, &entry.sender_wakes_per_minute);
            options.set_optional(&mut row.chat_wakes_per_minute, &entry.chat_wakes_per_minute);
            options.set(&mut row.listen_only, entry.listen_only, false);
            options.set(&mut row.streaming, entry.streaming, true);
            options.set(&mut row.blocked, entry.blocked, false);
        })?;
        apply_each(&entry.aliases, |alias| Ok(self.apply_alias(&id, alias)?)).at_path("aliases")?;
        for (key, senders, standing) in [
            ("admittedSenders", &entry.admitted_senders, Standing::Admitted),
            ("blockedSenders", &entry.blocked_senders, Standing::Blocked),
        ] {
            apply_each(senders, |sender| Ok(self.apply_sender(&id, key, sender, standing)?))
                .at_path(key)?;
        }
        let mut wirings = entry.wirings.iter();
        wirings.try_for_each(|(slug, wiring)| {
            self.apply_wiring(&id, slug, wiring).at_path(slug).at_path("wirings")
        })
    }

    fn apply_alias(&mut self, chat_id: &str, entry: &file::Alias) -> Result<()> {
        let address = ChatAddress::parse(&entry.chat, entry.account.as_deref())?;
        let existing = self.draft.alias_at(&address).map(|alias| alias.id.clone());
        let new_row = defaults::alias(chat_id, &address);
        self.upsert(existing, new_row, |row| row.messaging_group_id = chat_id.into()).map(drop)
    }

    fn apply_sender(
        &mut self,
        chat_id: &str,
        key: &'static str,
        sender: &str,
        standing: Standing,
    ) -> Result<()> {
        let sender = Address::parse(key, sender)?;
        let existing = self.draft.chat_sender(chat_id, &sender);
        // An import never lifts a local block.
        let is_blocked = existing.is_some_and(|row| row.standing == Standing::Blocked);
        let standing =
            if is_blocked && self.options.preserve_omitted { Standing::Blocked } else { standing };
        let existing = existing.map(|row| row.id.clone());
        let new_row = ChatSender {
            messaging_group_id: chat_id.into(),
            channel_type: sender.platform,
            platform_id: sender.id,
            ..Default::default()
        };
        self.upsert(existing, new_row, |row| row.standing = standing).map(drop)
    }

    fn apply_wiring(&mut self, chat_id: &str, slug: &str, entry: &file::Wiring) -> Result<()> {
        let agent_id = self.get_agent_id(slug)?;
        let existing = self.draft.wiring_between(&agent_id, chat_id);
        let rules =
            get_changed_trigger_rules(&entry.trigger_rules, existing.map(|row| &row.trigger));
        let existing = existing.map(|row| row.id.clone());
        let is_preserved = existing.is_some() && entry.if_missing == Some(true);
        self.upsert(existing, defaults::wiring(&agent_id, chat_id), |row| {
            if is_preserved {
                return;
            }
            row.session_mode = entry.session_mode.unwrap_or_default();
            row.session_name = entry.session_name.clone();
            row.priority = entry.priority.unwrap_or_default();
            row.fallthrough = entry.fallthrough.unwrap_or_default();
            row.enabled = entry.enabled.unwrap_or(true);
            if let Some(rules) = rules {
                row.trigger_rules = rules.into();
            }
        })?;
        Ok(())
    }
}
