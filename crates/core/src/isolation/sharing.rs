//! What one chat shares with other chats, through all of its routes and their agents' sessions.

use std::collections::BTreeSet;
use std::sync::Arc;

use entity::{SenderPolicy, SessionMode};

use super::agent_routes::AgentRoutes;
use super::history::{History, SessionRecord};
use super::known_senders::KnownSenders;
use super::route::{Conversation, Route};
use crate::routing::topology::{Agent, QuickMap, QuickSet, Topology};

/// A lower level shares more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    OneConversation = 1,
    OneAgent = 2,
    Separate = 3,
}

/// Which sessions of a route reach the agent's shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryAccess {
    AllSessions,
    TrustedSessions,
    NoSession,
}

/// A chat whose messages an agent's memory or conversation can contain.
#[derive(Clone, Copy)]
pub enum Member<'a> {
    Route(Route<'a>),
    /// A chat that has no route there, but whose messages a stored session has received.
    Past {
        chat_id: &'a str,
        record: &'a SessionRecord,
    },
}

impl<'a> Member<'a> {
    pub fn chat_key(&self) -> &'a str {
        match self {
            Self::Route(route) => route.chat_key(),
            Self::Past { chat_id, .. } => chat_id,
        }
    }

    pub fn format_chat(&self, topology: &Topology) -> String {
        match self {
            Self::Route(route) => route.format_chat(),
            Self::Past { record, .. } => record.format_chat(topology),
        }
    }

    pub fn is_past(&self) -> bool {
        matches!(self, Self::Past { .. })
    }
}

/// Returns one member for each chat of `records` that is not the chat of one of `routes`.
pub(super) fn find_past_members<'a>(
    topology: &'a Topology,
    routes: &[Route<'a>],
    records: impl Iterator<Item = &'a SessionRecord>,
) -> Vec<Member<'a>> {
    let mut seen: QuickSet<_> = routes.iter().map(Route::chat_key).collect();
    let members =
        records.map(|record| Member::Past { chat_id: record.resolve_chat_id(topology), record });
    members.filter(|member| seen.insert(member.chat_key())).collect()
}

/// Returns the ids of the agents that receive any chat of `routes`.
pub fn find_related_agents<'a>(topology: &'a Topology, routes: &[Route<'a>]) -> Vec<String> {
    let all = routes.iter().flat_map(|route| route.list_chat_routes(topology));
    let ids: BTreeSet<_> = all.map(|route| &route.agent.id).collect();
    ids.into_iter().map(ToString::to_string).collect()
}

/// What the chat of one route shares. The lists do not contain that chat.
pub struct Sharing<'a> {
    pub level: Level,
    pub conversation: Vec<Member<'a>>,
    pub memory: Vec<Member<'a>>,
    /// The agents of the chat's other wirings.
    pub other_agents: Vec<&'a Arc<Agent>>,
    pub memory_access: MemoryAccess,
}

/// The members of one agent's memory, and of each of its agent-shared conversations.
struct AgentMembers<'a> {
    memory: Vec<Member<'a>>,
    conversations: QuickMap<Conversation<'a>, Vec<Member<'a>>>,
    /// The active sessions that have had an untrusted sender, by mode and by chat id or name.
    untrusted_sessions: QuickSet<(SessionMode, Option<&'a str>)>,
}

pub struct SharingIndex<'a> {
    topology: &'a Topology,
    known_senders: KnownSenders<'a>,
    members_by_agent: QuickMap<&'a str, AgentMembers<'a>>,
}

impl<'a> SharingIndex<'a> {
    /// `agents` and `history` must cover [`find_related_agents`] of every route that is queried.
    pub fn new(
        topology: &'a Topology,
        history: &'a History,
        agents: impl IntoIterator<Item = AgentRoutes<'a>>,
    ) -> Self {
        let index_agent = |agent_routes: AgentRoutes<'a>| {
            let agent_id = agent_routes.routes().first()?.agent.id.as_str();
            let records = history.get_records(agent_id);
            let list_members = |routes: &[Route<'a>], conversation: Option<Conversation<'a>>| {
                let is_selected = |record: &&'a SessionRecord| {
                    conversation.is_none_or(|conversation| record.conversation() == conversation)
                };
                let past = find_past_members(topology, routes, records.iter().filter(is_selected));
                routes.iter().copied().map(Member::Route).chain(past).collect::<Vec<_>>()
            };
            let conversations = agent_routes
                .conversations()
                .map(|routes| (routes[0].conversation, routes))
                .filter(|(key, _)| matches!(key, Conversation::AgentShared(_)))
                .map(|(key, routes)| (key, list_members(routes, Some(key))))
                .collect();
            let memory = list_members(agent_routes.routes(), None);
            let untrusted = records.iter().filter(|one| one.is_active && one.has_untrusted_sender);
            let untrusted_sessions = untrusted
                .map(|record| match record.conversation() {
                    Conversation::AgentShared(name) => (record.mode, name),
                    _ => (record.mode, Some(record.chat_id.as_str())),
                })
                .collect();
            Some((agent_id, AgentMembers { memory, conversations, untrusted_sessions }))
        };
        let members_by_agent = agents.into_iter().filter_map(index_agent).collect();
        Self { topology, known_senders: KnownSenders::new(topology), members_by_agent }
    }

    pub fn topology(&self) -> &'a Topology {
        self.topology
    }

    /// Returns the lowest level of any route of `route.chat`.
    pub fn get_level(&self, route: &Route<'a>) -> Level {
        // A route without a chat represents many chats.
        let has_several = |members: &[Member]| {
            members.len() > 1 || matches!(members, [Member::Route(Route { chat: None, .. })])
        };
        let levels = route.list_chat_routes(self.topology).map(|one| {
            if has_several(self.get_conversation(&one)) {
                Level::OneConversation
            } else if has_several(self.get_memory(&one)) {
                Level::OneAgent
            } else {
                Level::Separate
            }
        });
        levels.min().unwrap_or(Level::Separate)
    }

    pub fn get_sharing(&self, route: &Route<'a>) -> Sharing<'a> {
        let routes: Vec<_> = route.list_chat_routes(self.topology).collect();
        let merge = |lists: Vec<&[Member<'a>]>| {
            let mut members = lists.concat();
            members.retain(|member| member.chat_key() != route.chat_key());
            if lists.len() > 1 {
                let mut seen = QuickSet::default();
                members.sort_by_key(Member::is_past);
                members.retain(|member| seen.insert(member.chat_key()));
            }
            members
        };
        Sharing {
            level: self.get_level(route),
            conversation: merge(routes.iter().map(|one| self.get_conversation(one)).collect()),
            memory: merge(routes.iter().map(|one| self.get_memory(one)).collect()),
            other_agents: routes[1..].iter().map(|one| one.agent).collect(),
            memory_access: self.get_memory_access(route),
        }
    }

    pub(super) fn get_memory(&self, route: &Route<'a>) -> &[Member<'a>] {
        self.members_by_agent.get(route.agent.id.as_str()).map_or(&[], |agent| &agent.memory)
    }

    pub(super) fn get_conversation(&self, route: &Route<'a>) -> &[Member<'a>] {
        let agent = self.members_by_agent.get(route.agent.id.as_str());
        let members = agent.and_then(|agent| agent.conversations.get(&route.conversation));
        members.map_or(&[], Vec::as_slice)
    }

    pub(super) fn get_memory_access(&self, route: &Route<'a>) -> MemoryAccess {
        let (mode, _) = route.source.session();
        let session = match route.conversation {
            Conversation::AgentShared(name) => (mode, name),
            _ => (mode, Some(route.chat_key())),
        };
        let agent = self.members_by_agent.get(route.agent.id.as_str());
        let has_untrusted_session =
            agent.is_some_and(|agent| agent.untrusted_sessions.contains(&session));

        let session_routes = || {
            let members = self.get_conversation(route).iter();
            members
                .filter_map(|member| if let Member::Route(one) = member { Some(one) } else { None })
                .chain([route])
        };
        let accepts_untrusted = |one: &Route| {
            one.accepts_unknown_senders
                || (one.policy == SenderPolicy::RequestApproval && !one.names_its_senders())
                || self.known_senders.has_untrusted_approval(one)
        };
        let has_single_session = matches!(mode, SessionMode::Shared | SessionMode::AgentShared);
        if (has_untrusted_session && has_single_session)
            || !session_routes().any(|one| self.known_senders.has_trusted_sender(one))
        {
            MemoryAccess::NoSession
        } else if has_untrusted_session || session_routes().any(accepts_untrusted) {
            MemoryAccess::TrustedSessions
        } else {
            MemoryAccess::AllSessions
        }
    }
}
