//! What chats share.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};

use super::{ChatLabel, Paging};
use crate::connection::connection;
use crate::enums::{Classification, SessionMode};
use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::isolation::{
    self, AgentRoutes, History, HistoryScope, MAX_LISTED_ITEMS, Member, Route, RouteIndex,
    SharingIndex,
};
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::topology::{Chat, QuickSet, Topology, defaults};

/// Names a chat.
#[derive(Clone, InputObject)]
pub struct ChatInput {
    /// Its address.
    pub chat: String,
    /// Its channel account; by default `default`.
    pub account: Option<String>,
}

impl ChatInput {
    /// The id of a chat that must exist.
    pub fn id(&self, topology: &Topology) -> Result<String> {
        Ok(topology.chat(&ChatAddress::parse(&self.chat, self.account.as_deref())?)?.id.to_string())
    }

    /// Its row, or the one that its first message would give it.
    fn resolve_row(&self, topology: &Topology) -> Result<Arc<Chat>> {
        let address = ChatAddress::parse(&self.chat, self.account.as_deref())?;
        Ok(topology.chat_at(&address).cloned().unwrap_or_else(|| defaults::chat(&address).into()))
    }
}

/// How far apart two chats are.
#[derive(SimpleObject)]
pub struct ChatIsolation {
    /// 1: one conversation. 2: one agent, whose trusted sessions share its memory. 3: separate agents.
    level: u8,
    /// The lowest level that some sender, role or space can bring about.
    closest_level: u8,
    /// Sentences for a person; the first gives the reason for `level`.
    reasons: Vec<String>,
    /// The slugs of up to 20 agents that the chats have in common, the lowest level first.
    agents: Vec<String>,
}

/// Which sessions reach the agent's shared memory and writable directories. A sender is trusted
/// through a role, `includeSenders` or a rule that names the sender, and not through an approval.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "isolation::MemoryAccess")]
pub enum MemoryAccess {
    /// All do, because only trusted senders can write.
    AllSessions,
    /// A session does until an untrusted sender writes in it.
    TrustedSessions,
    /// None does: no sender is trusted, or the only session has had an untrusted sender.
    NoSession,
}

/// A chat that an agent receives, and what it shares with other chats through any of its wirings.
#[derive(SimpleObject)]
pub struct AgentChat {
    /// The agent's slug.
    agent: String,
    /// Null represents the chats that a routing rule will match.
    chat: Option<ChatLabel>,
    /// The chat's address, or a phrase for the rule's chats.
    #[graphql(name = "place")]
    chat_label: String,
    /// The wiring through which the agent receives it.
    wiring_id: Option<ID>,
    /// Or else the routing rule.
    rule_id: Option<ID>,
    /// Which messages share one session.
    session_mode: SessionMode,
    /// With AGENT_SHARED, the name of its conversation.
    session_name: Option<String>,
    /// The chat's classification.
    classification: Classification,
    /// Whether the agent accepts unknown senders there.
    #[graphql(name = "isOpen")]
    accepts_unknown_senders: bool,
    /// 1: it shares a conversation with another chat. 2: only an agent. 3: nothing.
    level: u8,
    /// Up to 20 of the other chats in its AGENT_SHARED conversations, past chats included.
    conversation_with: Vec<String>,
    /// How many of those there are.
    conversation_count: usize,
    /// Up to 20 of the other chats of its agents, past chats included. They share memory with it as
    /// far as the `memoryAccess` of each allows.
    memory_with: Vec<String>,
    /// How many of those there are.
    memory_count: usize,
    /// Which of its sessions with this agent reach the shared memory.
    memory_access: MemoryAccess,
    /// Up to 20 of the chats that count only because a stored session has received their messages.
    past_chats: Vec<String>,
    /// How many of those there are.
    past_chat_count: usize,
    /// The slugs of up to 20 other agents that the chat is wired to.
    other_agents: Vec<String>,
}

connection! {
    /// A page of the chats that agents receive.
    AgentChatConnection(AgentChat)
}

impl AgentChatConnection {
    pub(super) fn new<'a>(routes: &[Route<'a>], index: &SharingIndex<'a>, paging: &Paging) -> Self {
        Self(paging.build_page(
            routes,
            |route| (0, [route.chat_key(), &route.agent.id]),
            |route| AgentChat::new(route, index),
        ))
    }
}

impl AgentChat {
    fn new<'a>(route: &Route<'a>, index: &SharingIndex<'a>) -> Self {
        let sharing = index.get_sharing(route);
        let format_chats = |members: &[Member]| {
            let listed = members.iter().take(MAX_LISTED_ITEMS);
            listed.map(|member| member.format_chat(index.topology())).collect::<Vec<_>>()
        };
        let mut seen = QuickSet::default();
        let members = sharing.conversation.iter().chain(&sharing.memory).copied();
        let past: Vec<_> =
            members.filter(|member| member.is_past() && seen.insert(member.chat_key())).collect();
        let other_agents = sharing.other_agents.iter().take(MAX_LISTED_ITEMS);
        let (mode, name) = route.source.session();
        Self {
            agent: route.agent.slug.clone(),
            chat: route.chat.map(|chat| ChatLabel::new(chat)),
            chat_label: route.format_chat(),
            wiring_id: route.source.wiring().map(|wiring| ID::from(&wiring.id)),
            rule_id: route.source.rule().map(|rule| ID::from(&rule.id)),
            session_mode: mode.into(),
            session_name: name.map(str::to_owned),
            classification: route.classification.into(),
            accepts_unknown_senders: route.accepts_unknown_senders,
            level: sharing.level as u8,
            conversation_with: format_chats(&sharing.conversation),
            conversation_count: sharing.conversation.len(),
            memory_with: format_chats(&sharing.memory),
            memory_count: sharing.memory.len(),
            memory_access: sharing.memory_access.into(),
            past_chats: format_chats(&past),
            past_chat_count: past.len(),
            other_agents: other_agents.map(|agent| agent.slug.clone()).collect(),
        }
    }
}

fn resolve_pair(topology: &Topology, [first, second]: &[ChatInput; 2]) -> Result<[Arc<Chat>; 2]> {
    let chats = [first.resolve_row(topology)?, second.resolve_row(topology)?];
    match chats[0].address() == chats[1].address() {
        true => Err(Error::bad_input("second", "is the same chat as `first`")),
        false => Ok(chats),
    }
}

#[derive(Default)]
pub struct SharingQuery;

#[Object]
impl SharingQuery {
    /// The isolation level of two chats, and why. Either may be a chat that is not stored yet.
    async fn chat_isolation(
        &self,
        ctx: &Context<'_>,
        first: ChatInput,
        second: ChatInput,
    ) -> Result<ChatIsolation> {
        let inputs = [first, second];
        let scope_inputs = inputs.clone();
        let select_scope = move |topology: &Topology| {
            let chats = resolve_pair(topology, &scope_inputs)?;
            Ok(HistoryScope::Agents(isolation::find_possible_agents(topology, chats.each_ref())))
        };
        let analyze = move |topology: &Topology, history: &History| {
            let chats = resolve_pair(topology, &inputs)?;
            let relation = isolation::compare_chats(topology, history, chats.each_ref());
            Ok(ChatIsolation {
                level: relation.level as u8,
                closest_level: relation.closest as u8,
                agents: relation.agents.iter().map(|agent| agent.slug.clone()).collect(),
                reasons: relation.reasons,
            })
        };
        service(ctx).analyze_with_history(select_scope, analyze).await
    }

    /// The chats that this agent receives, by wiring or by rule, and what each of them shares.
    async fn agent_chats(
        &self,
        ctx: &Context<'_>,
        agent: String,
        first: Option<i32>,
        after: Option<String>,
        #[graphql(desc = "Only those at this level.")] level: Option<u8>,
    ) -> Result<AgentChatConnection> {
        let (paging, slug) = (Paging::new(first, after)?, agent.clone());
        let select_scope = move |topology: &Topology| {
            let own = AgentRoutes::collect(topology, topology.agent(&slug)?);
            Ok(HistoryScope::Agents(isolation::find_related_agents(topology, own.routes())))
        };
        let analyze = move |topology: &Topology, history: &History| {
            let mut routes =
                AgentRoutes::collect(topology, topology.agent(&agent)?).routes().to_vec();
            let index = RouteIndex::new(topology, history).build_sharing_index(&routes);
            routes.retain(|route| level.is_none_or(|level| index.get_level(route) as u8 == level));
            Ok(AgentChatConnection::new(&routes, &index, &paging))
        };
        service(ctx).analyze_with_history(select_scope, analyze).await
    }
}
