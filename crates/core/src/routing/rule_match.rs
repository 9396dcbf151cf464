//! Selects the routing rule for a message. The router and the isolation report both call this.

use std::sync::Arc;

use entity::SenderPolicy;

use super::address::Address;
use super::topology::{Chat, Rule, RuleField, Topology};

/// The values that a rule's conditions are compared with. An unset value matches no condition.
#[derive(Clone, Copy, Default)]
pub struct RuleQuery<'a> {
    pub platform: Option<&'a str>,
    pub account: Option<&'a str>,
    pub is_group: Option<bool>,
    pub space: Option<&'a str>,
    pub sender_roles: &'a [String],
    /// The sender and the identities that are linked to the sender.
    pub identities: &'a [Address],
}

impl<'a> RuleQuery<'a> {
    /// Returns the query for a message in `chat` that has no sender, role or space.
    pub fn for_chat(chat: &'a Chat, is_group: bool) -> Self {
        Self {
            platform: Some(&chat.channel_type),
            account: Some(&chat.account),
            is_group: Some(is_group),
            ..Self::default()
        }
    }

    /// Returns the query that satisfies the conditions of `rule` and has no other value.
    pub fn for_rule(rule: &'a Rule) -> Self {
        Self {
            platform: rule.channel_type.as_deref(),
            account: rule.account.as_deref(),
            is_group: rule.is_group,
            space: rule.space.as_deref(),
            sender_roles: rule.sender_role.as_slice(),
            identities: rule.contact.as_slice(),
        }
    }

    pub fn matches(&self, rule: &Rule) -> bool {
        let allows = |condition: &Option<String>, value| {
            condition.is_none() || condition.as_deref() == value
        };
        let is_sender = |contact| self.identities.contains(contact);
        (rule.sender.is_none() || rule.contact.as_ref().is_some_and(is_sender))
            && rule.sender_role.as_ref().is_none_or(|role| self.sender_roles.contains(role))
            && rule.matches_space(self.platform.unwrap_or_default(), self.space)
            && allows(&rule.account, self.account)
            && allows(&rule.channel_type, self.platform)
            && (rule.is_group.is_none() || rule.is_group == self.is_group)
    }

    /// Returns the matching rule with the lowest rank, enabled or not. Rules are indexed by their
    /// narrowest condition, so only those that could match are read.
    pub fn find_best_rule<'t>(&self, topology: &'t Topology) -> Option<&'t Arc<Rule>> {
        let fields = (self.identities.iter().map(RuleField::Sender))
            .chain(self.sender_roles.iter().map(|role| RuleField::Role(role)))
            .chain(self.space.map(RuleField::Space))
            .chain(self.account.map(RuleField::Account))
            .chain(self.platform.map(RuleField::Platform))
            .chain([RuleField::None]);
        let find_first = |field| topology.rules_under(field).find(|rule| self.matches(rule));
        fields.filter_map(find_first).min_by_key(|rule| &rule.rank)
    }
}

/// Returns the sender policy of a wiring (`rule` is `None`) or of `rule`, in a chat whose own
/// policy is `chat_policy`. A chat can tighten a rule's policy, but cannot relax it.
pub fn get_sender_policy(rule: Option<&Rule>, chat_policy: Option<SenderPolicy>) -> SenderPolicy {
    match rule {
        Some(rule) => rule.sender_policy.max(chat_policy.unwrap_or(SenderPolicy::Public)),
        None => chat_policy.unwrap_or_default(),
    }
}
