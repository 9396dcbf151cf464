//! The isolation level of two chats, with its reasons.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::MAX_LISTED_ITEMS;
use super::history::{History, SessionRecord};
use super::known_senders::KnownSenders;
use super::route::{Conversation, Route, format_rule};
use super::rules::{can_select_rule, find_fallback_rule};
use super::sharing::Level;
use crate::routing::address::{Address, Addressed};
use crate::routing::topology::{Agent, Chat, Topology};

pub struct Relation<'a> {
    /// The level for messages that match no conditional rule.
    pub level: Level,
    /// The lowest level for any sender, role or space. It is never above `level`.
    pub closest: Level,
    /// The agents that the chats have in common, lowest level first.
    pub agents: Vec<&'a Arc<Agent>>,
    /// The first sentence is the reason for `level`.
    pub reasons: Vec<String>,
}

/// A route, and whether it applies to every sender.
pub(super) type PossibleRoute<'a> = (Route<'a>, bool);

/// An agent that receives one chat through `route`, and has messages of the other chat too.
struct CommonAgent<'a> {
    route: Route<'a>,
    other: OtherChat<'a>,
    level: Level,
    is_certain: bool,
}

enum OtherChat<'a> {
    Route(Route<'a>),
    Past(&'a SessionRecord),
}

/// Returns the ids of the agents whose history [`compare_chats`] reads.
pub fn find_possible_agents(topology: &Topology, chats: [&Arc<Chat>; 2]) -> Vec<String> {
    let routes = chats.into_iter().flat_map(|chat| list_possible_routes(topology, chat));
    let ids: BTreeSet<_> = routes.map(|(route, _)| route.agent.id.to_string()).collect();
    ids.into_iter().collect()
}

/// Either of `chats` may be a row that `topology` does not contain.
pub fn compare_chats<'a>(
    topology: &'a Topology,
    history: &'a History,
    chats: [&'a Arc<Chat>; 2],
) -> Relation<'a> {
    let routes = chats.map(|chat| list_possible_routes(topology, chat));
    let mut common = find_common_agents(&routes, is_same_person(topology, chats));
    for (own_routes, other_chat) in [(&routes[0], chats[1]), (&routes[1], chats[0])] {
        common.extend(find_past_agents(history, own_routes, other_chat));
    }
    common.sort_by_key(|one| (one.level, !one.is_certain));
    let usual = common.iter().find(|one| one.is_certain);
    let level = usual.map_or(Level::Separate, |one| one.level);
    let closer = common.first().filter(|one| one.level < level);

    let separate = || "No agent receives messages from both chats.".to_owned();
    let mut reasons = vec![usual.map_or_else(separate, |one| one.format_reason(topology))];
    reasons.extend(closer.map(|one| one.format_reason(topology)));
    let [first, second] = chats.map(|chat| topology.classification(chat));
    if first != second && !common.is_empty() {
        reasons.push(format!(
            "One chat is {first} and the other {second}. Taint follows a session, and does not \
             limit what the agent's tools can reach."
        ));
    }
    let certain = routes.iter().flatten().filter(|(_, is_certain)| *is_certain);
    let inactive = certain.filter_map(|(route, _)| {
        route.inactive_reason().map(|reason| format!("{route} does not count, because {reason}."))
    });
    reasons.extend(inactive.take(MAX_LISTED_ITEMS));
    if level == Level::Separate {
        reasons.extend(describe_agent_link(topology, &routes));
    }

    let mut seen = BTreeSet::new();
    let agents = common.iter().map(|one| one.route.agent);
    let agents = agents.filter(|agent| seen.insert(&agent.id)).take(MAX_LISTED_ITEMS).collect();
    Relation { level, closest: closer.map_or(level, |one| one.level), agents, reasons }
}

pub(super) fn list_possible_routes<'a>(
    topology: &'a Topology,
    chat: &'a Arc<Chat>,
) -> Vec<PossibleRoute<'a>> {
    if topology.is_wired(&chat.id) {
        let wirings = topology.wirings_of_chat(&chat.id);
        return wirings
            .filter_map(|one| Some((Route::from_wiring(topology, one)?, true)))
            .collect();
    }
    let fallback = find_fallback_rule(topology, chat);
    let rules = topology.rules.iter().filter(|rule| can_select_rule(topology, rule, chat));
    let routes = rules.filter_map(|rule| {
        let is_fallback = fallback.is_some_and(|fallback| fallback.id == rule.id);
        Some((Route::from_rule(topology, rule, Some(chat))?, is_fallback))
    });
    routes.collect()
}

/// On Telegram and WhatsApp, the id of a direct chat is the id of its person.
fn is_same_person(topology: &Topology, chats: [&Arc<Chat>; 2]) -> bool {
    let [first, second] = chats.map(|chat| Address::new(&chat.channel_type, &chat.platform_id));
    chats.iter().all(|chat| chat.is_group == Some(false))
        && topology.linked(&first).contains(&second)
}

fn find_common_agents<'a>(
    [first, second]: &[Vec<PossibleRoute<'a>>; 2],
    is_same_person: bool,
) -> Vec<CommonAgent<'a>> {
    // The key without a conversation represents the agent itself.
    let list_keys = |route: &Route<'a>| {
        let shared = Some(route.conversation).filter(|shared| *shared != Conversation::PerChat);
        let conversations = [None].into_iter().chain(shared.map(Some));
        conversations.map(|key| (&route.agent.id, key)).collect::<Vec<_>>()
    };
    // Certain routes are inserted last, so that they replace the others.
    let mut ordered: Vec<_> = first.iter().filter(|(route, _)| route.is_active).collect();
    ordered.sort_by_key(|(_, is_certain)| *is_certain);
    let first_by_key: BTreeMap<_, _> = ordered
        .into_iter()
        .flat_map(|one| list_keys(&one.0).into_iter().map(move |key| (key, one)))
        .collect();

    let mut common = Vec::new();
    for (other, is_other_certain) in second.iter().filter(|(route, _)| route.is_active) {
        for key in list_keys(other) {
            let Some((route, is_certain)) = first_by_key.get(&key) else { continue };
            let is_for_anyone = is_same_person || key.1 != Some(Conversation::PerPerson);
            common.push(CommonAgent {
                route: *route,
                other: OtherChat::Route(*other),
                level: key.1.map_or(Level::OneAgent, |_| Level::OneConversation),
                is_certain: *is_certain && *is_other_certain && is_for_anyone,
            });
        }
    }
    common
}

/// Returns the agents of `routes` whose stored sessions have received messages from `other_chat`.
fn find_past_agents<'a>(
    history: &'a History,
    routes: &[PossibleRoute<'a>],
    other_chat: &Chat,
) -> Vec<CommonAgent<'a>> {
    let (mut common, other_address) = (Vec::new(), other_chat.address());
    for &(route, is_certain) in routes.iter().filter(|(route, _)| route.is_active) {
        let records = history.get_records(&route.agent.id);
        let is_other_chat = |record: &&SessionRecord| {
            other_chat.id == record.chat_id || record.chat_address == other_address
        };
        for record in records.iter().filter(is_other_chat) {
            let mut push = |level, is_certain| {
                common.push(CommonAgent {
                    route,
                    other: OtherChat::Past(record),
                    level,
                    is_certain,
                })
            };
            push(Level::OneAgent, is_certain);
            let is_same_session = |own: &SessionRecord| {
                (own.conversation(), &own.label) == (record.conversation(), &record.label)
                    && own.chat_id == route.chat_key()
            };
            match route.conversation {
                conversation if conversation != record.conversation() => {}
                Conversation::PerChat => {}
                Conversation::AgentShared(_) => push(Level::OneConversation, is_certain),
                Conversation::PerPerson => {
                    push(Level::OneConversation, records.iter().any(is_same_session));
                }
            }
        }
    }
    common
}

impl CommonAgent<'_> {
    fn format_reason(&self, topology: &Topology) -> String {
        let (route, slug) = (self.route, &self.route.agent.slug);
        let receives = if self.is_certain { "receives" } else { "can receive" };
        let other = match self.other {
            OtherChat::Route(other) => other,
            OtherChat::Past(record) => {
                let location = match self.level {
                    Level::OneConversation => "in a conversation that holds earlier messages from",
                    _ => "and its memory can hold notes on earlier messages from",
                };
                let (chat, other_chat) = (route.format_chat(), record.format_chat(topology));
                return format!("{slug} {receives} {chat} {location} {other_chat}.");
            }
        };
        let conversation = match (self.level, route.conversation) {
            (Level::OneConversation, Conversation::AgentShared(None)) => {
                "in one conversation".to_owned()
            }
            (Level::OneConversation, Conversation::AgentShared(Some(name))) => {
                format!("in one conversation, named {name:?}")
            }
            (Level::OneConversation, _) if self.is_certain => {
                "in one conversation, since they are one person's direct messages".to_owned()
            }
            (Level::OneConversation, _) => {
                "in one conversation if they are one person's direct messages".to_owned()
            }
            _ => "in separate conversations".to_owned(),
        };
        let rules = [route, other].into_iter().filter_map(|one| one.source.rule());
        let mut rules: Vec<_> = rules.map(|rule| format_rule(rule)).collect();
        rules.dedup();
        let through = match rules.is_empty() {
            true => String::new(),
            false => format!(", through {}", rules.join(" and ")),
        };
        let known_senders = KnownSenders::new(topology);
        let untrusted =
            [route, other].into_iter().find(|one| !known_senders.has_trusted_sender(one));
        let memory = match (self.level, untrusted) {
            (Level::OneConversation, _) => String::new(),
            (_, None) => " Those whose senders are all trusted share its memory.".to_owned(),
            (_, Some(one)) => format!(
                " No sender in {} is trusted, so that chat does not reach the shared memory.",
                one.format_chat()
            ),
        };
        format!("{slug} {receives} both chats {conversation}{through}.{memory}")
    }
}

/// Separate agents can still exchange messages, along a link or as the main agent.
fn describe_agent_link(topology: &Topology, routes: &[Vec<PossibleRoute>; 2]) -> Option<String> {
    let [first, second] = routes.each_ref().map(|routes| {
        let active = routes.iter().filter(|(route, _)| route.is_active);
        active.map(|(route, _)| (&route.agent.id, route.agent)).collect::<BTreeMap<_, _>>()
    });
    [(&first, &second), (&second, &first)].into_iter().find_map(|(sources, targets)| {
        sources.values().find_map(|agent| {
            if agent.is_main {
                return Some(format!(
                    "{} is the main agent, which may write to any chat.",
                    agent.slug
                ));
            }
            let mut links = topology.links_from(&agent.id);
            let target = links.find_map(|link| targets.get(&link.to_agent_group_id))?;
            Some(format!("{} may send questions to {} along a link.", agent.slug, target.slug))
        })
    })
}
