//! A route: one wiring or rule through which an agent receives a chat's messages.

use std::fmt;
use std::sync::Arc;

use entity::{Classification, SenderPolicy, SessionMode};

use crate::routing::address::{Addressed, ChatAddress, DEFAULT_ACCOUNT};
use crate::routing::rule_match::get_sender_policy;
use crate::routing::topology::{Agent, Chat, Rule, Topology, Wiring};
use crate::routing::trigger::{Compiled, Engage, SenderScope, Trigger, WhenIgnored};

#[derive(Clone, Copy)]
pub enum RouteSource<'a> {
    Wiring(&'a Arc<Wiring>),
    Rule(&'a Arc<Rule>),
}

/// The session that a chat's messages may share with those of other chats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Conversation<'a> {
    /// No other chat enters this chat's sessions.
    PerChat,
    /// The agent-shared session with this name.
    AgentShared(Option<&'a str>),
    /// One session for each person, across that person's direct messages.
    PerPerson,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(session: (SessionMode, Option<&'a str>), is_group: Option<bool>) -> Self {
        match session {
            (SessionMode::AgentShared, name) => Self::AgentShared(name),
            (SessionMode::PerPerson, _) if is_group != Some(true) => Self::PerPerson,
            _ => Self::PerChat,
        }
    }
}

pub(super) fn accepts_unknown_senders(
    policy: SenderPolicy,
    rule: Option<&Rule>,
    trigger: &Compiled,
) -> bool {
    policy == SenderPolicy::Public
        && !names_senders(rule, trigger)
        && trigger.as_ref().is_ok_and(|trigger| trigger.sender_scope == SenderScope::All)
}

fn names_senders(rule: Option<&Rule>, trigger: &Compiled) -> bool {
    rule.is_some_and(|rule| rule.sender.is_some())
        || trigger.as_ref().is_ok_and(|trigger| !trigger.include.is_empty())
}

#[derive(Clone, Copy)]
pub struct Route<'a> {
    pub agent: &'a Arc<Agent>,
    /// `None` represents every chat that the rule in `source` will match.
    pub chat: Option<&'a Arc<Chat>>,
    pub source: RouteSource<'a>,
    pub classification: Classification,
    pub conversation: Conversation<'a>,
    pub policy: SenderPolicy,
    /// Whether any message can enter a session through this route.
    pub is_active: bool,
    pub accepts_unknown_senders: bool,
}

impl<'a> RouteSource<'a> {
    pub fn id(self) -> &'a str {
        match self {
            Self::Wiring(wiring) => &wiring.id,
            Self::Rule(rule) => &rule.id,
        }
    }

    pub fn wiring(self) -> Option<&'a Arc<Wiring>> {
        if let Self::Wiring(wiring) = self { Some(wiring) } else { None }
    }

    pub fn rule(self) -> Option<&'a Arc<Rule>> {
        if let Self::Rule(rule) = self { Some(rule) } else { None }
    }

    pub(super) fn enabled(self) -> bool {
        match self {
            Self::Wiring(wiring) => wiring.enabled,
            Self::Rule(rule) => rule.enabled,
        }
    }

    pub(super) fn trigger(self) -> &'a Compiled {
        match self {
            Self::Wiring(wiring) => &wiring.trigger,
            Self::Rule(rule) => &rule.trigger,
        }
    }

    /// Returns the session mode and the session name.
    pub fn session(self) -> (SessionMode, Option<&'a str>) {
        match self {
            Self::Wiring(wiring) => (wiring.session_mode, wiring.session_name.as_deref()),
            Self::Rule(rule) => (rule.session_mode, rule.session_name.as_deref()),
        }
    }
}

impl<'a> Route<'a> {
    pub(super) fn new(
        agent: &'a Arc<Agent>,
        chat: Option<&'a Arc<Chat>>,
        source: RouteSource<'a>,
        classification: Classification,
    ) -> Self {
        let rule = source.rule().map(Arc::as_ref);
        let is_group = chat.and_then(|chat| chat.is_group).or(rule.and_then(|rule| rule.is_group));
        let conversation = Conversation::new(source.session(), is_group);
        let mut route = Self {
            agent,
            chat,
            source,
            classification,
            conversation,
            policy: get_sender_policy(rule, chat.and_then(|chat| chat.sender_policy)),
            is_active: false,
            accepts_unknown_senders: false,
        };
        route.is_active = route.inactive_reason().is_none();
        route.accepts_unknown_senders =
            accepts_unknown_senders(route.policy, rule, source.trigger());
        route
    }

    pub(super) fn from_wiring(topology: &'a Topology, wiring: &'a Arc<Wiring>) -> Option<Self> {
        let agent = topology.agents.at(wiring.agent)?;
        let chat = topology.chats.at(wiring.chat)?;
        let classification = topology.classification(chat);
        Some(Self::new(agent, Some(chat), RouteSource::Wiring(wiring), classification))
    }

    /// If `chat` is `None`, the classification is that of a new chat on the rule's account.
    pub(super) fn from_rule(
        topology: &'a Topology,
        rule: &'a Arc<Rule>,
        chat: Option<&'a Arc<Chat>>,
    ) -> Option<Self> {
        let classify_new_chat = || {
            let contact_platform = rule.contact.as_ref().map(|contact| contact.platform.as_str());
            let platform = rule.channel_type.as_deref().or(contact_platform).unwrap_or_default();
            let account = rule.account.as_deref().unwrap_or(DEFAULT_ACCOUNT);
            topology.classification_at(&ChatAddress::new(platform, account, ""))
        };
        let classification =
            chat.map_or_else(classify_new_chat, |chat| topology.classification(chat));
        let agent = topology.agents.get(&rule.agent_group_id)?;
        Some(Self::new(agent, chat, RouteSource::Rule(rule), classification))
    }

    /// Returns the active routes of `wirings`.
    pub(super) fn list_active(
        topology: &'a Topology,
        wirings: impl Iterator<Item = &'a Arc<Wiring>>,
    ) -> impl Iterator<Item = Self> {
        let enabled = wirings.filter(|wiring| wiring.enabled);
        enabled.filter_map(|wiring| Self::from_wiring(topology, wiring)).filter(|one| one.is_active)
    }

    /// Returns this route, followed by the active routes of its chat's other wirings.
    pub(super) fn list_chat_routes(self, topology: &'a Topology) -> impl Iterator<Item = Self> {
        let wirings = self.chat.into_iter().flat_map(|chat| topology.wirings_of_chat(&chat.id));
        let others = wirings.filter(move |wiring| wiring.id != self.source.id());
        [self].into_iter().chain(Self::list_active(topology, others))
    }

    pub(super) fn trigger(&self) -> Option<&'a Trigger> {
        self.source.trigger().as_deref().ok()
    }

    /// Whether `includeSenders` or the rule's `sender` limits the route to named senders.
    pub(super) fn names_its_senders(&self) -> bool {
        names_senders(self.source.rule().map(Arc::as_ref), self.source.trigger())
    }

    /// Whether its source is disabled or its chat is blocked.
    pub(super) fn is_disabled(&self) -> bool {
        !self.source.enabled() || self.chat.is_some_and(|chat| chat.blocked)
    }

    pub(super) fn is_above_ceiling(&self) -> bool {
        self.classification > self.agent.classification_ceiling
    }

    pub(super) fn can_wake(&self) -> bool {
        self.is_active && self.trigger().is_some_and(|trigger| trigger.engage != Engage::Never)
    }

    /// Returns why no message can enter a session through this route, or `None` if one can.
    pub(super) fn inactive_reason(&self) -> Option<&'static str> {
        let Some(trigger) = self.trigger() else { return Some("its trigger rules are invalid") };
        if self.chat.is_some_and(|chat| chat.blocked) {
            Some("the chat is blocked")
        } else if !self.source.enabled() {
            Some("it is disabled")
        } else if self.is_above_ceiling() {
            Some("the chat is above the agent's ceiling")
        } else if trigger.engage == Engage::Never && trigger.when_ignored == WhenIgnored::Drop {
            Some("its trigger never fires, and it keeps no context")
        } else if !trigger.include.is_empty() && trigger.include.is_subset(&trigger.exclude) {
            Some("everyone in includeSenders is also in excludeSenders")
        } else {
            None
        }
    }

    /// Returns the chat's id, or the rule's id if `chat` is `None`.
    pub fn chat_key(&self) -> &'a str {
        self.chat.map_or(self.source.id(), |chat| &chat.id)
    }

    /// Returns the chat's address, or a phrase for the rule's chats if `chat` is `None`.
    pub fn format_chat(&self) -> String {
        match (self.chat, self.source.rule()) {
            (Some(chat), _) => chat.address().to_string(),
            (None, rule) => format!("chats under {}", rule.map_or_default(|one| format_rule(one))),
        }
    }
}

/// Describes `rule` by its conditions, since a rule has no name.
pub fn format_rule(rule: &Rule) -> String {
    let kind = rule.is_group.map(|is_group| if is_group { "group" } else { "DM" }.to_owned());
    let fields = [
        ("sender", &rule.sender),
        ("role", &rule.sender_role),
        ("space", &rule.space),
        ("account", &rule.account),
        ("platform", &rule.channel_type),
        ("kind", &kind),
    ];
    let conditions =
        fields.iter().filter_map(|(field, value)| Some(format!("{field} {}", value.as_ref()?)));
    match conditions.collect::<Vec<_>>().join(", ") {
        conditions if conditions.is_empty() => "the default rule".to_owned(),
        conditions => format!("the rule for {conditions}"),
    }
}

/// Formats the route as the subject of a sentence.
impl fmt::Display for Route<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (agent, chat) = (&self.agent.slug, self.format_chat());
        match (self.source.rule().map(|rule| format_rule(rule)), self.chat) {
            (None, _) => write!(f, "The wiring of {chat} to {agent}"),
            (Some(rule), None) => write!(f, "The route to {agent} by {rule}"),
            (Some(rule), Some(_)) => write!(f, "The route of {chat} to {agent} by {rule}"),
        }
    }
}
