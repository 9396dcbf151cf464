//! Groups the routes into classes that no selector can distinguish except by `chats`, so that a
//! check reads two routes of each class, however many chats there are.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use entity::Timestamp;
use foldhash::quality::FixedState;
use imbl::OrdSet;

use super::analysis::Cache;
use crate::isolation::route::{Route, RouteSource};
use crate::routing::topology::{Agent, Chat, Id, Row, TableName, Topology};

/// The owner of the chats that have no wiring and differ from an unknown chat.
pub(super) const UNWIRED: Id = Id::MIN;
/// "Any other chat" needs two distinct chats from a class.
pub(super) const SAMPLES_PER_CLASS: usize = 2;

/// The agent or [`UNWIRED`], the hash of the class, the time of the last change, and the chat.
type RouteKey = (Id, u64, Timestamp, Id);
/// The hash of two platforms, and a person who has an identity on both.
type PlatformPairKey = (u64, Id);

/// Maintained only while the topology has a policy.
#[derive(Clone, Default)]
pub struct PolicyIndex {
    routes: OrdSet<RouteKey>,
    platform_pairs: OrdSet<PlatformPairKey>,
    /// Shared by the copies of a topology, and replaced by any change that it depends on.
    pub(super) cache: Arc<Cache>,
}

/// The chats and people whose keys a change of one row can alter.
#[derive(Default)]
pub struct PendingUpdate {
    chat_ids: Vec<String>,
    person_ids: Vec<String>,
    was_empty: bool,
}

impl PolicyIndex {
    /// Removes the keys that depend on the row. Returns `None` if the change affects no policy.
    pub fn begin_update(
        topology: &mut Topology,
        table: TableName,
        id: &str,
        new_row: Option<&Row>,
    ) -> Option<PendingUpdate> {
        use TableName::{ChatSender, Grant, Person, Policy, Settings, Token};
        if topology.policies.is_empty() {
            return (table == Policy)
                .then(|| PendingUpdate { was_empty: true, ..Default::default() });
        }
        let old_row = topology.get_row(table, id);
        // Routing registers chats continually, and those were covered as unknown chats.
        let is_registration = old_row.is_none()
            && matches!(new_row, Some(Row::Chat(chat))
                if is_like_unknown(topology, chat) && !topology.is_wired(id));
        if is_registration || matches!(table, Settings | ChatSender | Person | Grant | Token) {
            return None;
        }
        let mut pending = PendingUpdate::default();
        for row in old_row.iter().chain(new_row) {
            pending.chat_ids.extend(get_chat_id(row).map(str::to_owned));
            if let Row::Identity(identity) = row {
                pending.person_ids.push(identity.person_id.to_string());
            }
        }
        let (routes, platform_pairs) = pending.list_keys(topology);
        for key in &routes {
            topology.policy_index.routes.remove(key);
        }
        for key in &platform_pairs {
            topology.policy_index.platform_pairs.remove(key);
        }
        Some(pending)
    }

    pub fn finish_update(topology: &mut Topology, pending: Option<PendingUpdate>) {
        let Some(mut pending) = pending else { return };
        if topology.policies.is_empty() {
            topology.policy_index = Self::default();
            return;
        }
        if pending.was_empty {
            pending.chat_ids = topology.chats.iter().map(|chat| chat.id.to_string()).collect();
            pending.person_ids = topology.people.iter().map(|it| it.id.to_string()).collect();
        }
        let (routes, platform_pairs) = pending.list_keys(topology);
        let index = &mut topology.policy_index;
        index.routes.extend(routes);
        index.platform_pairs.extend(platform_pairs);
        index.cache = Arc::default();
    }

    /// Returns the least recently changed chats of each class that `owner` has.
    pub(super) fn list_sample_chats(&self, owner: Id) -> Vec<Id> {
        let (mut chat_ids, mut next_class) = (Vec::new(), Some(0));
        while let Some(min_class) = next_class {
            let keys = self.routes.range((owner, min_class, Timestamp(i64::MIN), Id::MIN)..);
            let mut keys = keys.take_while(|key| key.0 == owner).take(SAMPLES_PER_CLASS).peekable();
            let Some(class) = keys.peek().map(|key| key.1) else { break };
            chat_ids.extend(keys.filter(|key| key.1 == class).map(|key| key.3));
            next_class = class.checked_add(1);
        }
        chat_ids.sort();
        chat_ids.dedup();
        chat_ids
    }

    /// Whether one person can have an identity on both platforms.
    pub(super) fn has_common_person(&self, first: &str, second: &str) -> bool {
        let pair = hash_platform_pair(first, second);
        first == second
            || self.platform_pairs.range((pair, Id::MIN)..).next().is_some_and(|key| key.0 == pair)
    }
}

impl PendingUpdate {
    fn list_keys(&self, topology: &Topology) -> (Vec<RouteKey>, Vec<PlatformPairKey>) {
        let chats = self.chat_ids.iter().filter_map(|id| topology.chats.get(id));
        let routes = chats.flat_map(|chat| list_route_keys(topology, chat));
        let mut platform_pairs = Vec::new();
        for person_id in &self.person_ids {
            let identities = topology.identities_of(person_id);
            let mut platforms = Vec::from_iter(identities.map(|row| &row.channel_type));
            platforms.dedup();
            for (index, first) in platforms.iter().enumerate() {
                let pairs =
                    platforms[..index].iter().map(|second| hash_platform_pair(first, second));
                platform_pairs.extend(pairs.map(|pair| (pair, Id::of(person_id))));
            }
        }
        (routes.collect(), platform_pairs)
    }
}

/// Returns the id of the chat whose routes depend on `row`.
pub(super) fn get_chat_id(row: &Row) -> Option<&str> {
    match row {
        Row::Chat(chat) => Some(&chat.id),
        Row::Alias(alias) => Some(&alias.messaging_group_id),
        Row::Wiring(wiring) => Some(&wiring.messaging_group_id),
        _ => None,
    }
}

/// Whether the rules treat `chat` like an unknown chat with its address.
pub(super) fn is_like_unknown(topology: &Topology, chat: &Chat) -> bool {
    !has_own_settings(chat) && topology.aliases_of(&chat.id).next().is_none()
}

pub(super) fn has_own_settings(chat: &Chat) -> bool {
    chat.classification.is_some() || chat.sender_policy.is_some() || chat.blocked
}

fn list_route_keys(topology: &Topology, chat: &Arc<Chat>) -> Vec<RouteKey> {
    // A key must not depend on the agent's row, so ceilings apply only when the samples are read.
    static ANY_AGENT: LazyLock<Arc<Agent>> = LazyLock::new(Arc::default);
    let aliases = topology.aliases_of(&chat.id);
    let alias_accounts = Vec::from_iter(aliases.map(|row| (&row.channel_type, &row.account)));
    let chat_class = (
        (&chat.channel_type, &chat.account, alias_accounts),
        (chat.classification, chat.sender_policy, chat.is_group, chat.blocked),
    );
    let (hasher, chat_id) = (FixedState::default(), Id::of(&chat.id));
    let wirings = topology.wirings_of_chat(&chat.id).flat_map(|wiring| {
        let route =
            Route::new(&ANY_AGENT, Some(chat), RouteSource::Wiring(wiring), Default::default());
        let class =
            (&chat_class, route.is_active, route.conversation, route.accepts_unknown_senders);
        // A change of the chat counts only for some policies, so each class is kept in both orders.
        [(false, wiring.updated_at), (true, wiring.updated_at.max(chat.updated_at))].map(
            |(counts_chat, time)| {
                (wiring.agent, hasher.hash_one((class, counts_chat)), time, chat_id)
            },
        )
    });
    let mut keys = Vec::from_iter(wirings);
    if keys.is_empty() && !is_like_unknown(topology, chat) {
        keys.push((UNWIRED, hasher.hash_one(&chat_class), chat.updated_at, chat_id));
    }
    keys
}

fn hash_platform_pair(first: &str, second: &str) -> u64 {
    FixedState::default().hash_one((first.min(second), first.max(second)))
}
