//! The expiring counters behind sticky mentions, pastes, the loop guard and rate limits.

use std::collections::{BTreeMap, HashMap};

use entity::{Millis, NoticeKind, Timestamp, routing_counter};

use super::address::Address;
use super::budget::UsageTotals;
use super::{MINUTE, digest};

pub type Counter = routing_counter::Model;

/// How long after one of our replies a bot's message counts as a response to it.
pub const BOT_REPLY_WINDOW: Millis = MINUTE;
pub const LOOP_COUNTER_TTL: Millis = 10 * MINUTE;
pub const WAKE_WINDOW: Millis = MINUTE;

#[derive(Clone, Copy)]
pub enum CounterKey<'a> {
    Sticky { candidate: &'a str, chat: &'a str, thread: Option<&'a str> },
    Replied { chat: &'a str, thread: Option<&'a str> },
    BotWakes { chat: &'a str, thread: Option<&'a str> },
    ChatWakes { chat: &'a str },
    SenderWakes { chat: &'a str, sender: &'a Address },
    Paste { candidate: &'a str, chat: &'a str, thread: Option<&'a str>, sender: &'a Address },
    Notices { kind: NoticeKind, scope: [&'a str; 4] },
    OperatorReply { idempotency_key: &'a str },
}

impl CounterKey<'_> {
    /// Returns the value of the `counter_key` column.
    pub fn to_hash(self) -> String {
        digest::text(&match self {
            Self::Sticky { candidate, chat, thread } => {
                ["sticky", chat, thread.unwrap_or(""), candidate]
            }
            Self::Replied { chat, thread } => ["replied", chat, thread.unwrap_or(""), ""],
            Self::BotWakes { chat, thread } => ["bots", chat, thread.unwrap_or(""), ""],
            Self::ChatWakes { chat } => ["chat", chat, "", ""],
            Self::OperatorReply { idempotency_key } => ["operator", idempotency_key, "", ""],
            Self::SenderWakes { chat, sender } => ["sender", chat, &sender.platform, &sender.id],
            Self::Paste { candidate, chat, thread, sender } => {
                return digest::text(&["paste", chat, thread.unwrap_or(""), candidate, &sender.id]);
            }
            Self::Notices { kind, scope: [platform, account, chat, thread] } => {
                return digest::text(&["notices", kind.as_str(), platform, account, chat, thread]);
            }
        })
    }

    pub fn build_counter(self, hit_count: i32, now: Timestamp, lifetime: Millis) -> Counter {
        let counter_key = self.to_hash();
        Counter { counter_key, hit_count, started_at: now, expires_at: now + lifetime }
    }
}

/// The counters that a transaction has loaded or changed. Any other counter reads as absent.
#[derive(Clone, Default, PartialEq)]
pub struct Counters {
    stored: HashMap<String, Counter>,
    changed: BTreeMap<String, Counter>,
    /// Loaded only if a budget applies. Routing does not change it.
    pub usage: UsageTotals,
}

impl Counters {
    pub fn new(stored: Vec<Counter>) -> Self {
        let mut counters = Self::default();
        counters.track(stored);
        counters
    }

    /// Adds counters as they are stored. One that has changed keeps its change.
    pub fn track(&mut self, stored: Vec<Counter>) {
        self.stored.extend(stored.into_iter().map(|it| (it.counter_key.clone(), it)));
    }

    pub fn get_unexpired(&self, key: CounterKey, now: Timestamp) -> Option<&Counter> {
        let hash = key.to_hash();
        let counter = self.changed.get(&hash).or_else(|| self.stored.get(&hash));
        counter.filter(|counter| counter.expires_at > now)
    }

    pub fn get_hit_count(&self, key: CounterKey, now: Timestamp) -> i32 {
        self.get_unexpired(key, now).map_or(0, |counter| counter.hit_count)
    }

    pub fn put(&mut self, counter: Counter) {
        self.changed.insert(counter.counter_key.clone(), counter);
    }

    /// Adds one to a counter that expires `window` after its first hit.
    pub fn increment(&mut self, key: CounterKey, now: Timestamp, window: Millis) {
        self.put(match self.get_unexpired(key, now) {
            Some(counter) => Counter { hit_count: counter.hit_count + 1, ..counter.clone() },
            None => key.build_counter(1, now, window),
        });
    }

    pub fn remove_expired(&mut self, now: Timestamp) {
        self.changed.retain(|_, counter| counter.expires_at > now);
    }

    pub fn changes(&self) -> impl Iterator<Item = &Counter> {
        self.changed.values()
    }
}
