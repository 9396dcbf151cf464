//! Edits that follow a platform's change of a user id or of an owner's name.

use entity::Timestamp;

use super::{Draft, OnSeveralPeople};
use crate::error::Result;
use crate::routing::address::{Address, Addressed, ChatAddress};
use crate::routing::topology::{Alias, ChatSender, Identity, RuleRow, WiringRow, defaults};

impl Draft {
    /// Moves to `to` all that is configured for the sender `from`. `from` keeps nothing, because the
    /// platform may assign it to someone else.
    pub fn change_sender_id(&mut self, from: &Address, to: &Address) -> Result<()> {
        if let Some(identity) = self.identity(from).cloned() {
            if self.identity(to).is_some() {
                self.link_identities(&[from.clone(), to.clone()], OnSeveralPeople::Merge)?;
                self.delete::<Identity>(&identity.id, None)?;
            } else {
                self.update(&identity.id, None, |row: &mut Identity| {
                    row.platform_id.clone_from(&to.id);
                    Ok(())
                })?;
            }
        }
        let before = self.topology.clone();
        let is_from =
            |row: &ChatSender| row.channel_type == from.platform && row.platform_id == from.id;
        for row in before.chat_senders.iter().filter(|row| is_from(row)) {
            let chat_id = &row.messaging_group_id;
            let status = before.standing(chat_id, &[from.clone(), to.clone()]);
            self.set_standing(chat_id, from, None)?;
            self.set_standing(chat_id, to, status)?;
        }
        self.move_sender_budgets(from, to)?;
        for wiring in before.wirings.iter() {
            if let Some(rules) = replace_listed_sender(&wiring.trigger_rules, from, to) {
                self.update(&wiring.id, None, |row: &mut WiringRow| {
                    row.trigger_rules = rules.into();
                    Ok(())
                })?;
            }
        }
        for rule in before.rules.iter() {
            let rules = replace_listed_sender(&rule.trigger_rules, from, to);
            let sender = (rule.contact.as_ref() == Some(from)).then(|| to.to_string());
            if rules.is_some() || sender.is_some() {
                self.update(&rule.id, None, |row: &mut RuleRow| {
                    row.sender = sender.or(row.sender.take());
                    row.trigger_rules = rules.map_or_else(|| row.trigger_rules.clone(), Into::into);
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    /// Replaces the address `from` of a direct chat, whether that is its own address or an alias.
    pub fn change_direct_chat_id(&mut self, from: &ChatAddress, to: &ChatAddress) -> Result<()> {
        let Some(chat) = self.chat_at(from).cloned() else { return Ok(()) };
        if chat.address() == *from {
            self.move_chat(from, to)?;
        } else if self.chat_at(to).is_none() {
            self.create::<Alias>(defaults::alias(&chat.id, to))?;
        }
        self.delete_alias_older_than(from, Timestamp(i64::MAX))
    }

    /// Moves each of the account's chats `FROM/NAME` to `TO/NAME`, and updates the rules whose space
    /// is `from`.
    pub fn rename_owner(
        &mut self,
        platform: &str,
        account: &str,
        from: &str,
        to: &str,
    ) -> Result<()> {
        let before = self.topology.clone();
        for chat in before.chats.iter() {
            if let Some((owner, name)) = chat.platform_id.split_once('/')
                && (chat.channel_type.as_str(), chat.account.as_str()) == (platform, account)
                && owner.eq_ignore_ascii_case(from)
                && before.select_case_variant(&chat.address()).is_none_or(|used| used.id == chat.id)
            {
                let new_address = ChatAddress::new(platform, account, &format!("{to}/{name}"));
                self.move_chat(&chat.address(), &new_address)?;
            }
        }
        let rules = before.rules.iter().filter(|rule| {
            rule.space.as_ref().is_some_and(|space| space.eq_ignore_ascii_case(from))
                && rule.channel_type.as_ref().is_none_or(|own| own == platform)
                && rule.account.as_ref().is_none_or(|own| own == account)
        });
        for rule in rules {
            self.update(&rule.id, None, |row: &mut RuleRow| {
                row.space = Some(to.to_owned());
                Ok(())
            })?;
        }
        Ok(())
    }
}

/// Returns `trigger_rules` with `to` in place of `from` in its sender lists, if it lists `from`.
fn replace_listed_sender(trigger_rules: &str, from: &Address, to: &Address) -> Option<String> {
    if !trigger_rules.contains(&from.id) {
        return None;
    }
    let mut rules: serde_json::Value = serde_json::from_str(trigger_rules).ok()?;
    let mut is_changed = false;
    for key in ["includeSenders", "excludeSenders"] {
        for entry in rules.get_mut(key).and_then(|list| list.as_array_mut()).into_iter().flatten() {
            if entry.as_str().and_then(|text| Address::parse(key, text).ok()).as_ref() == Some(from)
            {
                (*entry, is_changed) = (to.to_string().into(), true);
            }
        }
    }
    is_changed.then(|| rules.to_string())
}
