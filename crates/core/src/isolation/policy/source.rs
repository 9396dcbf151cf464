//! The ways in which a chat on one side of a policy reaches an agent, and when two of them conflict.

use entity::{PolicySide, Timestamp};

use super::index::has_own_settings;
use crate::isolation::route::{Conversation, RouteSource};
use crate::routing::address::{Addressed, ChatAddress};
use crate::routing::topology::{Alias, Chat, Exposure, Policy, Topology};

pub const SIDES: [PolicySide; 2] = [PolicySide::First, PolicySide::Second];
/// The `changed_at` of an exposure, which precedes that of every route.
pub const EARLIEST: Timestamp = Timestamp(i64::MIN);
const PER_PERSON_PREFIX: &str = "per-person:";

/// One address of a chat, with the settings under which one agent receives it.
#[derive(Clone, Copy)]
pub struct Endpoint<'a> {
    /// Its `platform_id` is empty if it represents all unknown chats of its account.
    pub chat: &'a Chat,
    pub alias: Option<&'a Alias>,
    pub is_open: bool,
    pub conversation: Conversation<'a>,
}

/// A wiring or a rule.
#[derive(Clone, Copy, Default)]
pub struct RouteRow<'a> {
    pub id: &'a str,
    pub updated_at: Timestamp,
    pub is_rule: bool,
}

impl<'a> From<RouteSource<'a>> for RouteRow<'a> {
    fn from(source: RouteSource<'a>) -> Self {
        let updated_at = match source {
            RouteSource::Wiring(wiring) => wiring.updated_at,
            RouteSource::Rule(rule) => rule.updated_at,
        };
        Self { id: source.id(), updated_at, is_rule: source.rule().is_some() }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    pub agent_id: String,
    /// Indexed by side.
    pub is_on_side: [bool; 2],
    /// The id of the chat; empty for an unknown one.
    pub chat_id: String,
    /// `chat_id`, or the id of an alias that the policy counts as another chat.
    pub chat_key: String,
    /// `None` for an exposure. Its `id` is empty for all unknown chats of an account.
    pub address: Option<ChatAddress>,
    /// As in [`Exposure::conversation`].
    pub conversation: String,
    /// The id of the wiring, rule or exposure.
    pub row_id: String,
    /// When the route last changed in any of its rows, and when its wiring or rule did.
    pub changed_at: [Timestamp; 2],
}

impl Endpoint<'_> {
    /// Returns, by side, whether the selector of `policy` matches.
    pub fn match_sides(&self, topology: &Topology, policy: &Policy) -> [bool; 2] {
        let (platform, account) = self.get_account();
        SIDES.map(|side| {
            let selector = policy.get_selector(side);
            selector.is_open.is_none_or(|is_open| is_open == self.is_open)
                && selector.classification.is_none_or(|it| it == topology.classification(self.chat))
                && match policy.get_listed_addresses(side) {
                    Some(listed) => {
                        listed.contains(&self.chat.address())
                            || topology
                                .aliases_of(&self.chat.id)
                                .any(|it| listed.contains(&it.address()))
                    }
                    None => {
                        selector.channel_type.as_deref().is_none_or(|it| it == platform)
                            && selector.account.as_deref().is_none_or(|it| it == account)
                    }
                }
        })
    }

    /// Returns `None` if neither selector of `policy` matches.
    pub fn to_source(
        self,
        topology: &Topology,
        policy: &Policy,
        agent_id: &str,
        route: RouteRow,
    ) -> Option<Source> {
        let is_on_side =
            Some(self.match_sides(topology, policy)).filter(|it| it.contains(&true))?;
        let address = self.alias.map_or_else(|| self.chat.address(), Addressed::address);
        let conversation = match self.conversation {
            Conversation::PerChat => String::new(),
            Conversation::AgentShared(name) => format!("agent-shared:{}", name.unwrap_or_default()),
            Conversation::PerPerson => format!("{PER_PERSON_PREFIX}{}", address.platform),
        };
        let separate_alias = self.alias.filter(|alias| is_other_chat(policy, self.chat, alias));
        Some(Source {
            agent_id: agent_id.to_owned(),
            is_on_side,
            chat_id: self.chat.id.to_string(),
            chat_key: separate_alias.map_or(self.chat.id.as_str(), |it| it.id.as_str()).to_owned(),
            address: Some(address),
            conversation,
            row_id: route.id.to_owned(),
            changed_at: self.get_change_times(topology, policy, route),
        })
    }

    fn get_account(&self) -> (&str, &str) {
        match self.alias {
            Some(alias) => (&alias.channel_type, &alias.account),
            None => (&self.chat.channel_type, &self.chat.account),
        }
    }

    fn get_change_times(
        &self,
        topology: &Topology,
        policy: &Policy,
        route: RouteRow,
    ) -> [Timestamp; 2] {
        let (chat, selectors) = (self.chat, SIDES.map(|side| policy.get_selector(side)));
        let reads_level = selectors.iter().any(|it| it.classification.is_some());
        // Neither a setting that no selector reads nor the registration of a chat changes its route.
        let counts_chat = (reads_level || selectors.iter().any(|it| it.is_open.is_some()))
            && (!route.is_rule || has_own_settings(chat));
        let account = topology.account(&chat.channel_type, &chat.account);
        let other_times = [
            counts_chat.then_some(chat.updated_at),
            self.alias.map(|alias| alias.updated_at),
            account
                .filter(|_| reads_level && chat.classification.is_none())
                .map(|it| it.updated_at),
        ];
        [other_times.into_iter().flatten().fold(route.updated_at, Ord::max), route.updated_at]
    }
}

/// An alias is another chat if it is on another account, or if `policy` lists it.
fn is_other_chat(policy: &Policy, chat: &Chat, alias: &Alias) -> bool {
    let mut lists = SIDES.into_iter().filter_map(|side| policy.get_listed_addresses(side));
    (&alias.channel_type, &alias.account) != (&chat.channel_type, &chat.account)
        || lists.any(|listed| listed.contains(&alias.address()))
}

/// Returns the sides that `exposure` counts for. The selectors may have changed since it was recorded.
fn match_exposure(topology: &Topology, policy: &Policy, exposure: &Exposure) -> [bool; 2] {
    let has_selector =
        SIDES.map(|side| policy.get_selector_digest(side) == exposure.selector_digest);
    if has_selector.contains(&true) {
        return has_selector;
    }
    let alias = topology.aliases.get(&exposure.chat_key).map(|alias| &**alias);
    let chat_id =
        alias.map_or(exposure.chat_key.as_str(), |alias| alias.messaging_group_id.as_str());
    let matches = |side: PolicySide, chat: &Chat, is_open| {
        let endpoint = Endpoint { chat, alias, is_open, conversation: Conversation::PerChat };
        endpoint.match_sides(topology, policy)[side as usize]
    };
    let chat = topology.chats.get(chat_id);
    SIDES.map(|side| {
        side == exposure.side
            || chat.is_some_and(|it| matches(side, it, true) && matches(side, it, false))
    })
}

impl Source {
    pub fn from_exposure(topology: &Topology, policy: &Policy, exposure: &Exposure) -> Self {
        Self {
            agent_id: exposure.agent_group_id.to_string(),
            is_on_side: match_exposure(topology, policy, exposure),
            chat_id: String::new(),
            chat_key: exposure.chat_key.clone(),
            address: None,
            conversation: exposure.conversation.clone(),
            row_id: exposure.id.to_string(),
            changed_at: [EARLIEST; 2],
        }
    }

    pub fn is_exposure(&self) -> bool {
        self.address.is_none()
    }

    /// Whether `policy` forbids both sources together. If it separates agents, the caller
    /// establishes that their agents are the same or can exchange messages.
    pub fn conflicts_with(&self, other: &Self, topology: &Topology, policy: &Policy) -> bool {
        let ([first, second], [other_first, other_second]) = (self.is_on_side, other.is_on_side);
        ((first && other_second) || (second && other_first))
            && !self.is_same_chat(other)
            && (policy.separates_agents() || self.shares_conversation(other, topology))
    }

    fn is_same_chat(&self, other: &Self) -> bool {
        let is_specific = self.address.as_ref().is_some_and(|address| !address.id.is_empty());
        (!self.chat_key.is_empty() && self.chat_key == other.chat_key)
            || (is_specific && self.address == other.address)
    }

    fn shares_conversation(&self, other: &Self, topology: &Topology) -> bool {
        let platforms = [self, other].map(|it| it.conversation.strip_prefix(PER_PERSON_PREFIX));
        match platforms {
            _ if self.agent_id != other.agent_id => false,
            _ if !self.chat_id.is_empty() && self.chat_id == other.chat_id => true,
            [Some(first), Some(second)] => topology.policy_index.has_common_person(first, second),
            _ => !self.conversation.is_empty() && self.conversation == other.conversation,
        }
    }

    /// Returns a clause such as "wren receives slack:C01".
    pub fn describe(&self, topology: &Topology) -> String {
        let agent = topology.agents.get(&self.agent_id).map_or("an agent", |it| it.slug.as_str());
        match &self.address {
            Some(address) if !address.id.is_empty() => format!("{agent} receives {address}"),
            Some(_) => {
                let rule = topology.rules.get(&self.row_id);
                let rule = rule.map_or_default(|rule| crate::isolation::format_rule(rule));
                format!("{agent} receives new chats under {rule}")
            }
            None => {
                let chat = topology.chats.get(&self.chat_key).map(|it| it.address().to_string());
                let chat = chat.as_deref().unwrap_or("a chat that the policy selects");
                format!("{agent} has already received messages from {chat}")
            }
        }
    }
}
