//! Routes stored messages again under two configurations, and compares the results.
//!
//! A message without text is routed once for each way in which its text could have matched the
//! triggers. Each leaves its own sticky mentions and wake counts, so a chat can have several
//! possible states. A message is unknown if they disagree on whether it changes.

mod missing_text;
mod report;
mod simulator;

use std::hash::BuildHasher;
use std::sync::Arc;

use entity::{Timestamp, message};
use foldhash::quality::FixedState;

pub use self::missing_text::depends_on_missing_text;
pub use self::report::{ChangeKind, ChangedMessage, MAX_LISTED_MESSAGES, Report, RouteSummary};
use self::simulator::{ChatState, Simulator};
use super::address::{Addressed, ChatAddress};
use super::candidate::{Candidate, RoutingContext};
use super::message::Inbound;
use super::topology::{QuickMap, QuickSet, Topology};

/// More possible states than this are not followed, and the chat is uncertain until they expire.
const MAX_STATES_PER_CHAT: usize = 32;
/// Expired counters are removed after this many messages.
const MESSAGES_PER_SWEEP: usize = 10_000;

#[derive(Default)]
struct PossibleStates {
    /// Each is a state under the current configuration, and one under the proposed configuration.
    pairs: Vec<[ChatState; 2]>,
    uncertain_until: Timestamp,
}

/// What a replay must know before its first message.
pub struct ReplayContext {
    /// The `external_id`s of the messages that a later one edits.
    pub edited_ids: QuickSet<String>,
    /// The platform and the account of each built-in connector.
    pub connector_accounts: Vec<(String, String)>,
}

pub struct Replay {
    /// For the current configuration, and for the proposed one.
    simulators: [Simulator; 2],
    context: ReplayContext,
    states_by_chat: QuickMap<u64, PossibleStates>,
    has_moved_addresses: bool,
    report: Report,
}

impl Replay {
    pub fn new(current: &Topology, proposed: &Topology, context: ReplayContext) -> Self {
        Self {
            simulators: [Simulator::new(current, proposed), Simulator::new(proposed, current)],
            context,
            states_by_chat: QuickMap::default(),
            has_moved_addresses: !current.aliases.is_same(&proposed.aliases),
            report: Report::default(),
        }
    }

    /// `row` must be newer than every earlier one. It needs `decisions` only if it has no text.
    pub fn add_message(&mut self, mut row: message::Model) {
        // The router treats a message that has an id as a held one.
        let message_id = std::mem::take(&mut row.id);
        let (now, mut message) = (row.received_at, Inbound::from(row));
        let mut accounts = self.context.connector_accounts.iter();
        message.is_from_connector =
            accounts.any(|it| it.0 == message.chat.platform && it.1 == message.chat.account);
        let is_edited =
            message.row.external_id.as_ref().is_some_and(|it| self.context.edited_ids.contains(it));
        let chats = self.simulators.each_mut().map(|simulator| simulator.resolve_chat(&message));
        let chat_key = self.get_chat_key(&message.chat);
        let (mut assumptions, mut has_same_routes) = (vec![None], None);
        let list_routes = |message| -> [_; 2] {
            std::array::from_fn(|side| {
                let context =
                    RoutingContext::new(&self.simulators[side].topology, &chats[side], message);
                (context.candidates(), context)
            })
        };
        let states = self.states_by_chat.entry(chat_key).or_default();
        if message.row.text.is_none() || now < states.uncertain_until {
            let routes = list_routes(&message);
            has_same_routes = Some(are_routes_equal(&routes));
            if message.row.text.is_none() {
                match missing_text::list_assumptions(&routes) {
                    Some(possible) => assumptions = possible.into_iter().map(Some).collect(),
                    None => states.uncertain_until = states.uncertain_until.max(now + super::DAY),
                }
            }
        }

        if states.pairs.is_empty() {
            states.pairs.push(Default::default());
        }
        let state_count = states.pairs.len();
        for _ in 1..assumptions.len() {
            states.pairs.extend_from_within(..state_count);
        }
        let mut results = Vec::with_capacity(states.pairs.len());
        for (assumption, pairs) in assumptions.into_iter().zip(states.pairs.chunks_mut(state_count))
        {
            message.assumed_matches = assumption;
            results.extend(pairs.iter_mut().map(|pair| -> [_; 2] {
                std::array::from_fn(|side| {
                    self.simulators[side].route(&chats[side], &message, &mut pair[side], is_edited)
                })
            }));
        }
        for (side, simulator) in self.simulators.iter_mut().enumerate() {
            simulator.apply_reset_policies(results.iter_mut().map(|pair| &mut pair[side]), now);
        }
        let is_uncertain = has_same_routes == Some(false)
            && (now < states.uncertain_until || missing_text::is_indeterminate(&message.row));
        states.merge_equal(now);
        self.report.add(message_id, results, is_uncertain);
        if self.report.message_count.is_multiple_of(MESSAGES_PER_SWEEP) {
            self.states_by_chat.retain(|_, states| states.remove_expired(now));
        }
    }

    pub fn into_report(self) -> Report {
        self.report
    }

    /// Addresses that are one chat under either configuration have the same key.
    fn get_chat_key(&self, address: &ChatAddress) -> u64 {
        let [current, proposed] = self.simulators.each_ref().map(|it| &it.topology);
        let hasher = FixedState::default();
        if current.aliases.is_empty() && !self.has_moved_addresses {
            return hasher.hash_one(address);
        }
        let resolve = |address: ChatAddress, topology: &Topology| {
            topology.chat_at(&address).map_or(address, |chat| chat.address())
        };
        hasher.hash_one([proposed, current].into_iter().fold(address.clone(), resolve))
    }
}

impl PossibleStates {
    fn merge_equal(&mut self, now: Timestamp) {
        if self.pairs.len() < 2 {
            return;
        }
        self.remove_expired(now);
        let mut distinct: Vec<[ChatState; 2]> = Vec::new();
        for pair in std::mem::take(&mut self.pairs) {
            if distinct.contains(&pair) {
                continue;
            } else if distinct.len() < MAX_STATES_PER_CHAT {
                distinct.push(pair);
            } else {
                let expiries = pair.iter().map(ChatState::get_last_expiry);
                self.uncertain_until = expiries.fold(self.uncertain_until, Ord::max);
            }
        }
        self.pairs = distinct;
    }

    /// Returns whether anything remains that a later message can depend on.
    fn remove_expired(&mut self, now: Timestamp) -> bool {
        self.pairs.iter_mut().flatten().for_each(|state| state.counters.remove_expired(now));
        now < self.uncertain_until
            || self.pairs.iter().flatten().any(|it| *it != ChatState::default())
    }
}

/// Whether both configurations evaluate the message with the same rows.
fn are_routes_equal(routes: &[(Vec<Candidate>, RoutingContext); 2]) -> bool {
    let [(current, current_context), (proposed, proposed_context)] = routes;
    let is_equal = |(first, second): (&Candidate, &Candidate)| {
        std::ptr::eq(first.trigger, second.trigger) && Arc::ptr_eq(first.agent, second.agent)
    };
    let list_inputs = |context: &RoutingContext| {
        let chat = context.chat;
        (
            (
                chat.sender_policy,
                chat.paused,
                chat.sender_wakes_per_minute,
                chat.chat_wakes_per_minute,
            ),
            (context.is_group, context.is_blocked(), context.topology.classification(chat)),
        )
    };
    current.len() == proposed.len()
        && current.iter().zip(proposed).all(is_equal)
        && list_inputs(current_context) == list_inputs(proposed_context)
        && current_context.topology.settings() == proposed_context.topology.settings()
}
