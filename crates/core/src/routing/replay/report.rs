//! The result of a replay.

use std::collections::VecDeque;
use std::sync::Arc;

use entity::{AgentGroupId, MessageId, MessageOutcome, Verdict};

use crate::routing::address::Addressed;
use crate::routing::evaluator::CandidateResult;
use crate::routing::topology::Chat;

/// The report lists at most this many changed messages, and as many unknown ones.
pub const MAX_LISTED_MESSAGES: usize = 1000;

/// What one configuration does with one message.
pub struct RouteSummary {
    pub outcome: MessageOutcome,
    pub results: Vec<CandidateResult>,
    pub(super) chat: Arc<Chat>,
    /// The agents whose reset policy starts a new session with this message.
    pub(super) expired_agent_ids: Vec<AgentGroupId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChangeKind {
    Rerouted,
    NoLongerAnswered,
    NewlyAnswered,
    Other,
    Unknown,
}

pub struct ChangedMessage {
    pub message_id: MessageId,
    pub kind: ChangeKind,
    /// `None` if it depends on a missing text.
    pub before: Option<RouteSummary>,
    pub after: Option<RouteSummary>,
}

#[derive(Default)]
pub struct Report {
    pub message_count: usize,
    /// Indexed by kind.
    counts: [usize; 5],
    /// The newest, oldest first.
    pub changed: VecDeque<ChangedMessage>,
    pub unknown: VecDeque<ChangedMessage>,
}

impl RouteSummary {
    fn list_woken(&self) -> impl Iterator<Item = &AgentGroupId> {
        let woken = self.results.iter().filter(|it| it.decision.verdict == Verdict::Woke);
        woken.map(|result| &result.agent.id)
    }

    /// Returns how `after` differs, if it does. The order of the candidates does not matter.
    fn compare(&self, after: &Self) -> Option<ChangeKind> {
        let counts = [self, after].map(|summary| summary.list_woken().count());
        let wakes_same_agents = counts[0] == counts[1]
            && self.list_woken().all(|id| after.list_woken().any(|other| other == id));
        match counts {
            _ if wakes_same_agents => {
                let is_same = self.outcome == after.outcome
                    && self.has_sessions_of(after)
                    && after.has_sessions_of(self);
                (!is_same).then_some(ChangeKind::Other)
            }
            [_, 0] => Some(ChangeKind::NoLongerAnswered),
            [0, _] => Some(ChangeKind::NewlyAnswered),
            _ => Some(ChangeKind::Rerouted),
        }
    }

    fn has_sessions_of(&self, other: &Self) -> bool {
        // Each configuration gives a chat that it registers an id of its own.
        let is_same_chat =
            self.chat.id == other.chat.id || self.chat.address() == other.chat.address();
        let mut keys = other.results.iter().filter_map(|it| it.session_key.as_ref());
        other.expired_agent_ids.iter().all(|id| self.expired_agent_ids.contains(id))
            && keys.all(|key| {
                self.results.iter().filter_map(|it| it.session_key.as_ref()).any(|own| {
                    (&own.agent_id, own.mode, &own.label) == (&key.agent_id, key.mode, &key.label)
                        && own.chat_id.is_some() == key.chat_id.is_some()
                        && (own.chat_id.is_none() || is_same_chat)
                })
            })
    }
}

impl Report {
    pub fn get_count(&self, kind: ChangeKind) -> usize {
        self.counts[kind as usize]
    }

    pub fn get_changed_count(&self) -> usize {
        self.counts.iter().sum::<usize>() - self.get_count(ChangeKind::Unknown)
    }

    /// `results` has the summaries from before and after for each possible state. `is_uncertain`
    /// states that they do not cover every state.
    pub(super) fn add(
        &mut self,
        message_id: MessageId,
        mut results: Vec<[RouteSummary; 2]>,
        is_uncertain: bool,
    ) {
        self.message_count += 1;
        let Some([before, after]) = results.pop() else { return };
        let mut other_kinds = results.iter().map(|[before, after]| before.compare(after));
        let kind = match before.compare(&after) {
            kind if is_uncertain
                || other_kinds.clone().any(|it| it.is_some() != kind.is_some()) =>
            {
                ChangeKind::Unknown
            }
            None => return,
            Some(kind) if other_kinds.all(|it| it == Some(kind)) => kind,
            Some(_) => ChangeKind::Other,
        };
        self.counts[kind as usize] += 1;
        let keep_if_certain = |summary: RouteSummary, side: usize| {
            let is_certain = results.iter().all(|pair| pair[side].compare(&summary).is_none());
            (is_certain && !is_uncertain).then_some(summary)
        };
        let (before, after) = (keep_if_certain(before, 0), keep_if_certain(after, 1));
        let list = if kind == ChangeKind::Unknown { &mut self.unknown } else { &mut self.changed };
        if list.len() == MAX_LISTED_MESSAGES {
            list.pop_front();
        }
        list.push_back(ChangedMessage { message_id, kind, before, after });
    }
}
