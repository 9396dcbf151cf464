//! Isolation policies and exposures, as the topology keeps them.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use entity::{Classification, PolicySide, isolation_exposure, isolation_policy};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::entries::compiled_from;
use super::key::Key;
use super::table::Indexed;
use super::tables::Topology;
use crate::error::{Error, Result};
use crate::limits;
use crate::routing::address::{self, ChatAddress};
use crate::routing::digest;

pub type PolicyRow = isolation_policy::Model;
pub type Exposure = isolation_exposure::Model;

/// Selects the chats, known or not, that satisfy every key that is set. With no key, it selects all.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ChatSelector {
    /// Addresses, on `account` or else on the default account.
    pub chats: Option<Vec<String>>,
    /// The platform, such as `slack`.
    pub channel_type: Option<String>,
    /// The bot.
    pub account: Option<String>,
    /// Exactly this classification.
    pub classification: Option<Classification>,
    /// Whether the chat's agent accepts unknown senders there.
    pub is_open: Option<bool>,
}

impl ChatSelector {
    /// Parses and validates a selector column, and returns it in canonical form.
    pub fn parse(field: &'static str, json: &str) -> Result<Self> {
        let mut selector: Self = serde_json::from_str(json)
            .map_err(|error| Error::bad_input(field, error.to_string()))?;
        let platform = selector.channel_type.map(|name| address::platform("channelType", &name));
        selector.channel_type = platform.transpose()?;
        selector.account =
            selector.account.map(|name| limits::parse_id("account", &name)).transpose()?;
        for address in selector.list_addresses()?.iter().flatten() {
            if let Some(platform) = &selector.channel_type
                && *platform != address.platform
            {
                let message = format!("`{address}` is not on the selector's platform `{platform}`");
                return Err(Error::bad_input("chats", message));
            }
        }
        selector.chats =
            selector.list_addresses()?.map(|it| it.iter().map(ChatAddress::jid).collect());
        Ok(selector)
    }

    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a selector is serializable")
    }

    fn list_addresses(&self) -> Result<Option<BTreeSet<ChatAddress>>> {
        let Some(chats) = &self.chats else { return Ok(None) };
        limits::check_limit("chats", chats.len(), limits::MAX_BATCH_SIZE, "chats")?;
        if chats.is_empty() {
            return Err(Error::bad_input("chats", "list at least one chat, or omit the key"));
        }
        let parse = |chat: &String| ChatAddress::parse(chat, self.account.as_deref());
        chats.iter().map(parse).collect::<Result<_>>().map(Some)
    }
}

#[derive(Debug)]
pub struct Policy {
    row: PolicyRow,
    /// By side. An invalid selector, which only direct SQL can store, selects every chat.
    selectors: [ChatSelector; 2],
    listed_addresses: [Option<BTreeSet<ChatAddress>>; 2],
    selector_digests: [String; 2],
    /// Why a selector is invalid.
    pub error: Option<Error>,
}

compiled_from!(Policy: PolicyRow);

impl From<PolicyRow> for Policy {
    fn from(row: PolicyRow) -> Self {
        let parsed = [("first", &row.first_selector), ("second", &row.second_selector)]
            .map(|(field, json)| ChatSelector::parse(field, json));
        let error = parsed.iter().find_map(|selector| selector.clone().err());
        let selectors = parsed.map(Result::unwrap_or_default);
        let listed_addresses = selectors.each_ref().map(|it| it.list_addresses().ok().flatten());
        let selector_digests = selectors.each_ref().map(|it| digest::text(&[&it.to_json()]));
        Self { row, selectors, listed_addresses, selector_digests, error }
    }
}

impl Policy {
    pub fn get_selector(&self, side: PolicySide) -> &ChatSelector {
        &self.selectors[side as usize]
    }

    pub fn get_selector_digest(&self, side: PolicySide) -> &str {
        &self.selector_digests[side as usize]
    }

    /// Returns the parsed `chats` of one selector.
    pub fn get_listed_addresses(&self, side: PolicySide) -> Option<&BTreeSet<ChatAddress>> {
        self.listed_addresses[side as usize].as_ref()
    }

    /// Whether it forbids a common agent, and not only a common conversation.
    pub fn separates_agents(&self) -> bool {
        self.min_level > 2
    }
}

impl Indexed for Policy {
    fn keys(&self) -> Vec<Key> {
        vec![Key::of(&[&self.name])]
    }
}

impl Indexed for Exposure {
    fn keys(&self) -> Vec<Key> {
        let Self { agent_group_id, isolation_policy_id, selector_digest, conversation, id, .. } =
            self;
        vec![Key::of(&[agent_group_id, isolation_policy_id, selector_digest, conversation, id])]
    }
}

impl Topology {
    pub fn find_policy(&self, name: &str) -> Option<&Arc<Policy>> {
        self.policies.find(0, &[name])
    }

    pub fn list_exposures(
        &self,
        agent_id: &str,
        policy_id: &str,
    ) -> impl Iterator<Item = &Arc<Exposure>> + use<'_> {
        self.exposures.under(0, &[agent_id, policy_id]).rows()
    }

    /// Returns the stored exposures that differ from `exposure` at most in their chat.
    pub fn list_similar_exposures(
        &self,
        exposure: &Exposure,
    ) -> impl Iterator<Item = &Arc<Exposure>> + use<'_> {
        let Exposure { agent_group_id, isolation_policy_id, selector_digest, conversation, .. } =
            exposure;
        self.exposures
            .under(0, &[agent_group_id, isolation_policy_id, selector_digest, conversation])
            .rows()
    }
}
