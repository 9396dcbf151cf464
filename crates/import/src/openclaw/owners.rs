//! `commands.ownerAllowFrom`. In OpenClaw an owner still needs access to each chat, whereas a
//! Patchbay role makes its holder a known sender everywhere.

use entity::{Role, SenderPolicy};

use super::access::{Senders, strip_id_prefix};
use super::config::{Config, Id};
use super::scope::Scope;
use crate::{Import, list_id_forms};
use patchbay_core::document::Grant;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::trigger::TriggerRules;

/// Returns the identities of each owner whom the role would not let bypass pairing.
pub fn list_owners(import: &mut Import, config: &Config, scopes: &[Scope]) -> Vec<Vec<Address>> {
    let mut owners = Vec::new();
    for Id(id) in &config.commands.owner_allow_from {
        let identities = match Address::parse("owner", id) {
            Ok(Address { platform, id }) => {
                list_id_forms(&platform, &strip_id_prefix(&platform, &id))
            }
            Err(_) => Vec::new(),
        };
        let reason = match identities.first() {
            None => "it is not of the form `PLATFORM:ID`",
            Some(identity) if would_bypass_pairing(import, identity, scopes) => {
                "the role would admit them to an account with which they have not paired"
            }
            Some(_) => {
                owners.push(identities);
                continue;
            }
        };
        import.add_note(format!("`{id}` in `commands.ownerAllowFrom` gets no role: {reason}."));
    }
    owners
}

fn would_bypass_pairing(import: &mut Import, identity: &Address, scopes: &[Scope]) -> bool {
    let mut accounts = (scopes.iter())
        .filter(|scope| scope.platform() == identity.platform && scope.account.is_some())
        .peekable();
    accounts.peek().is_none()
        || accounts.any(|scope| {
            let access = scope.get_dm_access(import);
            access.enabled
                && matches!(access.senders, Senders::Paired(_))
                && !access.senders.admits(identity)
        })
}

/// Grants the role, and excludes each owner from the rules and wirings that admit nobody.
pub fn add_owners(import: &mut Import, owners: &[Vec<Address>]) {
    for identities in owners {
        import.add_person(identities, Some(Grant { role: Role::Owner, agent: None }));
    }
    let exclude_owners = |rules: &mut Option<TriggerRules>, platform: Option<&str>| {
        if rules.as_ref().is_some_and(|rules| rules.include_senders.is_some()) {
            return;
        }
        for owner in owners
            .iter()
            .flatten()
            .filter(|owner| platform.is_none_or(|name| name == owner.platform))
        {
            rules
                .get_or_insert_default()
                .exclude_senders
                .get_or_insert_default()
                .push(owner.to_string());
        }
    };
    let is_strict = |policy| policy == Some(SenderPolicy::Strict);
    for rule in import.document.rules.iter_mut().filter(|rule| is_strict(rule.sender_policy)) {
        exclude_owners(&mut rule.trigger_rules, rule.channel_type.as_deref());
    }
    for chat in import.document.chats.iter_mut().filter(|chat| is_strict(chat.sender_policy)) {
        let platform = Address::parse("chat", &chat.chat).ok().map(|address| address.platform);
        for wiring in chat.wirings.values_mut() {
            exclude_owners(&mut wiring.trigger_rules, platform.as_deref());
        }
    }
}
