//! The file's structure. The doc comments on these types are the descriptions in its JSON Schema.

use std::collections::BTreeMap;

use entity::{
    BudgetPeriod, BudgetScope, Classification, NoticeKind, Role, SenderPolicy, SessionMode,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::non_empty::{deserialize_condition, deserialize_non_null, deserialize_trigger_rules};
use crate::routing::address::ChatAddress;
use crate::routing::topology::ChatSelector;
use crate::routing::trigger::TriggerRules;

/// Every section rejects unknown keys and omits unset ones.
macro_rules! sections {
    ($($section:item)+) => {$(
        #[skip_serializing_none]
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "camelCase", deny_unknown_fields)]
        $section
    )+};
}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

sections! {
    /// A Patchbay topology: which agents receive which chats, and with which settings.
    pub struct Document {
        pub settings: Option<Settings>,
        /// The agents, by slug: up to 64 lower-case letters, digits, `_` and `-`.
        #[serde(default, skip_serializing_if = "is_default")]
        pub agents: BTreeMap<String, Agent>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub accounts: Vec<Account>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub chats: Vec<Chat>,
        /// Select the agent for a chat that has no wiring. Of two equal rules, the first wins.
        #[serde(default, skip_serializing_if = "is_default")]
        pub rules: Vec<Rule>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub people: Vec<Person>,
        /// The isolation policies, by name.
        #[serde(default, skip_serializing_if = "is_default")]
        pub policies: BTreeMap<String, Policy>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub budgets: Vec<Budget>,
    }

    /// A limit on usage. It has exactly one of `agent`, `chat`, `sender` and `each`.
    pub struct Budget {
        /// The agent's slug.
        pub agent: Option<String>,
        /// The chat's address.
        pub chat: Option<String>,
        /// The account of `chat`.
        pub account: Option<String>,
        /// An identity, such as `tg:123`.
        pub sender: Option<String>,
        /// Applies it to each agent, chat or sender that has no budget of its own for `period`.
        pub each: Option<BudgetScope>,
        pub period: BudgetPeriod,
        /// Input and output tokens.
        pub max_tokens: Option<i32>,
        /// In US dollars.
        pub max_cost_usd: Option<f64>,
    }

    /// Keeps every chat of `first` isolated from every other chat of `second`.
    pub struct Policy {
        pub first: ChatSelector,
        pub second: ChatSelector,
        /// 2 for separate conversations, or 3 for separate agents. Default: 3.
        pub min_level: Option<i32>,
    }

    /// Settings for the whole installation.
    pub struct Settings {
        /// Prepended to every agent's own instructions.
        pub global_instructions: Option<String>,
        /// How long messages are kept. Default: indefinitely.
        pub retention_days: Option<i32>,
        /// How many wakes by bots in a row trip the loop guard. Default: 10.
        pub loop_guard_limit: Option<i32>,
        pub sender_wakes_per_minute: Option<i32>,
        pub chat_wakes_per_minute: Option<i32>,
        /// The IANA zone of agents that have none. Default: UTC.
        pub time_zone: Option<String>,
        /// Replacements for the texts that Patchbay sends to chats. An empty text disables its notice.
        pub notices: Option<BTreeMap<NoticeKind, String>>,
    }

    /// One workspace, one memory, one set of instructions.
    pub struct Agent {
        /// Default: the slug.
        pub name: Option<String>,
        pub description: Option<String>,
        pub model: Option<String>,
        pub tools: Option<Tools>,
        /// The highest classification of a chat that it may receive. Default: restricted.
        pub classification_ceiling: Option<Classification>,
        /// The one main agent may write to any chat and ask any agent.
        pub is_main: Option<bool>,
        /// Text in a reply, such as `[ESCALATE]`, that escalates the chat to a person.
        pub escalation_marker: Option<String>,
        pub reset: Option<Reset>,
        /// The IANA zone of its schedules and prompts. Default: `reset.timeZone`, else the installation's.
        pub time_zone: Option<String>,
        /// The slugs of the agents that it may ask.
        #[serde(default, skip_serializing_if = "is_default")]
        pub links: Vec<String>,
        pub instructions: Option<String>,
    }

    /// The tools that an agent may use. `deny` wins.
    pub struct Tools {
        pub profile: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub allow: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub deny: Vec<String>,
    }

    /// When an agent's sessions are reset. Default: never.
    pub struct Reset {
        pub idle_minutes: Option<i32>,
        /// From 0 to 23.
        pub daily_hour: Option<i32>,
        /// An IANA zone for `dailyHour`. Default: UTC.
        pub time_zone: Option<String>,
    }

    /// One bot on one platform. Its secrets do not belong here.
    pub struct Account {
        /// The platform, such as `slack`.
        pub channel_type: String,
        /// Default: `default`.
        pub account: Option<String>,
        pub name: Option<String>,
        /// The classification of its chats that set none.
        pub classification: Option<Classification>,
    }

    /// A chat, as one bot sees it.
    pub struct Chat {
        /// Its address, such as `slack:C01` or `tg:-100123`.
        pub chat: String,
        /// Which bot. Default: `default`.
        pub account: Option<String>,
        pub name: Option<String>,
        /// If omitted, it is set from the chat's messages.
        pub is_group: Option<bool>,
        /// What happens to unknown senders. Default: request-approval.
        pub sender_policy: Option<SenderPolicy>,
        /// Default: its account's classification, else public.
        pub classification: Option<Classification>,
        /// Agents receive its messages, but nothing is sent to it.
        pub listen_only: Option<bool>,
        /// Whether it shows drafts while an agent writes. Default: true.
        pub streaming: Option<bool>,
        pub blocked: Option<bool>,
        pub sender_wakes_per_minute: Option<i32>,
        pub chat_wakes_per_minute: Option<i32>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub aliases: Vec<Alias>,
        /// Identities that are known in this chat alone.
        #[serde(default, skip_serializing_if = "is_default")]
        pub admitted_senders: Vec<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub blocked_senders: Vec<String>,
        /// The agents that receive its messages, by slug.
        #[serde(default, skip_serializing_if = "is_default")]
        pub wirings: BTreeMap<String, Wiring>,
    }

    /// A second address of a chat.
    pub struct Alias {
        pub chat: String,
        pub account: Option<String>,
    }

    /// The settings with which one agent receives one chat.
    pub struct Wiring {
        /// Default: shared, which is one session for each chat.
        pub session_mode: Option<SessionMode>,
        /// With agent-shared: only the chats with this name share the conversation.
        pub session_name: Option<String>,
        /// By default, the agent wakes when it is mentioned.
        #[serde(default, deserialize_with = "deserialize_trigger_rules")]
        pub trigger_rules: Option<TriggerRules>,
        /// The highest priority that triggers answers. Default: 0.
        pub priority: Option<i32>,
        /// Lets wirings of lower priority answer too.
        pub fallthrough: Option<bool>,
        pub enabled: Option<bool>,
        /// Only creates the wiring: one that exists stays as it is.
        pub if_missing: Option<bool>,
    }

    /// The fallback for a chat without a wiring. Every condition that it sets must match; with none it is the default.
    pub struct Rule {
        pub agent: String,
        /// The platform, such as `slack`.
        #[serde(default, deserialize_with = "deserialize_condition")]
        pub channel_type: Option<String>,
        #[serde(default, deserialize_with = "deserialize_condition")]
        pub account: Option<String>,
        /// A Discord guild or Slack workspace.
        #[serde(default, deserialize_with = "deserialize_condition")]
        pub space: Option<String>,
        #[serde(default, deserialize_with = "deserialize_condition")]
        pub sender_role: Option<String>,
        /// An identity, such as `tg:123`.
        #[serde(default, deserialize_with = "deserialize_condition")]
        pub sender: Option<String>,
        #[serde(default, deserialize_with = "deserialize_non_null")]
        pub is_group: Option<bool>,
        pub priority: Option<i32>,
        /// Default: shared, which is one session for each chat.
        pub session_mode: Option<SessionMode>,
        pub session_name: Option<String>,
        /// What happens to unknown senders. Default: request-approval.
        pub sender_policy: Option<SenderPolicy>,
        #[serde(default, deserialize_with = "deserialize_trigger_rules")]
        pub trigger_rules: Option<TriggerRules>,
        pub enabled: Option<bool>,
        /// Only creates the rule: one with these conditions stays as it is.
        pub if_missing: Option<bool>,
    }

    /// One human.
    pub struct Person {
        /// Such as `tg:123` and `slack:U1`.
        pub identities: Vec<String>,
        pub name: Option<String>,
        pub blocked: Option<bool>,
        /// Allows identities that belong to different people, who become one with the roles of all.
        pub merge: Option<bool>,
        #[serde(default, skip_serializing_if = "is_default")]
        pub roles: Vec<Grant>,
    }

    /// A role with one agent or, without `agent`, with all.
    pub struct Grant {
        pub role: Role,
        pub agent: Option<String>,
    }
}

impl Chat {
    /// Returns `None` for an invalid address. Applying the entry reports the error.
    pub(super) fn address(&self) -> Option<ChatAddress> {
        ChatAddress::parse(&self.chat, self.account.as_deref()).ok()
    }
}

impl Document {
    pub(super) fn chat_addresses(&self) -> impl Iterator<Item = ChatAddress> {
        self.chats.iter().filter_map(Chat::address)
    }

    pub(super) fn alias_addresses(&self) -> impl Iterator<Item = ChatAddress> {
        let aliases = self.chats.iter().flat_map(|chat| &chat.aliases);
        aliases.filter_map(|alias| ChatAddress::parse(&alias.chat, alias.account.as_deref()).ok())
    }
}
