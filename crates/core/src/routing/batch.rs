//! Routes a batch of messages in order, each seeing what the earlier ones changed.
//!
//! The store loads what [`RoutingBatch::list_state_keys`] names, calls [`RoutingBatch::decide`]
//! once, and writes the result. Real messages, previews and approvals all take this path.

use std::collections::{BTreeMap, HashMap, HashSet};

use entity::{
    Decision, DropReason, JsonText, MessageId, MessageOutcome, MessagingGroupId, Timestamp,
    Verdict, approval, message, session,
};

use super::approvals::PendingApprovals;
use super::budget::{BudgetNotice, UsageTotals};
use super::candidate::{Candidate, RoutingContext};
use super::counters::{Counter, Counters};
use super::duplicates::{
    ErasedMessage, ErasedMessages, MessageKey, MessageVersion, Original, OriginalMessage,
    OriginalMessages,
};
use super::evaluator::{self, Action, CandidateResult, EditedMessage, Evaluation};
use super::message::{Inbound, clear_content};
use super::quotation_access::QuotedRows;
use super::registration::ResolvedChat;
use super::session_key::SessionKey;
use super::topology::{Chat, Exposure, Topology};
use crate::isolation::policy::list_new_exposures;
use crate::unit_of_work::{DeliveryOptions, IdAllocator, UnitOfWork};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Delivered,
    Duplicate,
    Held,
    Dropped,
}

#[derive(Clone, Debug)]
pub struct RoutingResult {
    pub outcome: Outcome,
    pub reason: Option<DropReason>,
    /// `None` in a preview of a new message.
    pub message_id: Option<MessageId>,
    pub decisions: Vec<Decision>,
}

/// The keys of all stored rows that a batch can depend on.
#[derive(Default)]
pub struct StateKeys<'a> {
    pub sessions: HashSet<SessionKey>,
    pub counters: HashSet<String>,
    /// The `external_id`, `fingerprint` and `platform_id` of each message.
    pub fingerprints: HashSet<(&'a str, i64, &'a str)>,
    pub approval_chats: HashSet<&'a MessagingGroupId>,
    pub edited_messages: HashSet<&'a MessageKey>,
}

/// The rows that exist for some [`StateKeys`].
#[derive(Default)]
pub struct StoredState {
    /// Active sessions, including those in `edited_messages`.
    pub sessions: Vec<session::Model>,
    pub counters: Vec<Counter>,
    pub originals: Vec<OriginalMessage>,
    pub erased_messages: Vec<ErasedMessage>,
    /// Each with its number of held messages.
    pub approvals: Vec<(approval::Model, i64)>,
    pub edited_messages: HashMap<MessageKey, EditedMessage>,
    pub quoted_rows: QuotedRows,
    pub usage: UsageTotals,
}

/// Everything that a batch changes.
pub struct RoutedBatch {
    /// One for each message, in order.
    pub results: Vec<RoutingResult>,
    pub work: UnitOfWork,
    /// The chats that are new, or whose name or `is_group` is.
    pub chats: Vec<Chat>,
    pub exposures: Vec<Exposure>,
    pub new_approvals: Vec<approval::Model>,
    /// Held messages that are now delivered.
    pub released_messages: Vec<message::Model>,
    pub budget_notices: Vec<BudgetNotice>,
}

pub struct RoutingBatch<'a>(Vec<ResolvedMessage<'a>>);

struct ResolvedMessage<'a> {
    chat: &'a ResolvedChat,
    context: RoutingContext<'a>,
    candidates: Vec<Candidate<'a>>,
    /// With the fingerprint of this version.
    identity: Option<(MessageKey, i64)>,
}

impl<'a> RoutingBatch<'a> {
    /// `chats` is the result of [`super::registration::resolve_chats`] for `messages`.
    pub fn new(
        topology: &'a Topology,
        messages: &[&'a Inbound],
        chats: &'a [ResolvedChat],
    ) -> Self {
        let resolve = |(message, chat): (&&'a Inbound, &'a ResolvedChat)| {
            let context = RoutingContext::new(topology, &chat.chat, message);
            let identity = MessageKey::new(&chat.chat.id, &message.row).map(|key| {
                let fingerprint = key.to_fingerprint(&message.get_fingerprint_text());
                (key, fingerprint)
            });
            ResolvedMessage { chat, candidates: context.candidates(), context, identity }
        };
        Self(messages.iter().zip(chats).map(resolve).collect())
    }

    pub fn list_state_keys(&self) -> StateKeys<'_> {
        let mut keys = StateKeys::default();
        for ResolvedMessage { context, candidates, identity, .. } in &self.0 {
            keys.sessions.extend(candidates.iter().map(|it| context.session_key(it)));
            let counter_keys = evaluator::list_counter_keys(context, candidates);
            keys.counters.extend(counter_keys.into_iter().map(|key| key.to_hash()));
            if evaluator::may_need_approval(context, candidates) {
                keys.approval_chats.insert(&context.chat.id);
            }
            if let Some((key, fingerprint)) = identity {
                let platform_id = &context.message.row.platform_id;
                keys.fingerprints.insert((&key.external_id, *fingerprint, platform_id));
                keys.edited_messages.extend(context.message.row.context_only.then_some(key));
            }
        }
        keys
    }

    /// Returns the keys of [`StoredState::usage`]. There are none unless a budget applies.
    pub fn list_usage_keys(&self, now: Timestamp) -> Vec<String> {
        let mut keys = Vec::new();
        for ResolvedMessage { context, candidates, .. } in &self.0 {
            let consumers = candidates.iter().map(|candidate| context.build_consumer(candidate));
            keys.extend(consumers.flat_map(|consumer| consumer.list_usage_keys(now)));
        }
        keys
    }

    pub fn decide(
        &self,
        stored: StoredState,
        ids: &mut IdAllocator,
        now: Timestamp,
    ) -> RoutedBatch {
        let mut work = UnitOfWork::new(now);
        work.counters = Counters::new(stored.counters);
        work.counters.usage = stored.usage;
        work.track_active_sessions(stored.sessions);
        let mut state = BatchState {
            work,
            ids,
            originals: OriginalMessages::default(),
            erased_messages: ErasedMessages::new(stored.erased_messages),
            approvals: PendingApprovals::new(stored.approvals),
            edited_messages: stored.edited_messages,
            quoted_rows: stored.quoted_rows,
            chats: BTreeMap::new(),
            exposures: Vec::new(),
            released_messages: Vec::new(),
            budget_notices: Vec::new(),
        };
        stored.originals.into_iter().for_each(|original| state.originals.insert(original));
        // An edit can follow its original within one batch.
        for message in self.0.iter().filter(|it| it.context.message.row.context_only) {
            if let Some((key, _)) = &message.identity {
                state.edited_messages.entry(key.clone()).or_default();
            }
        }
        let results = self.0.iter().map(|message| state.route(message)).collect();
        RoutedBatch {
            results,
            work: state.work,
            chats: state.chats.into_values().cloned().collect(),
            exposures: state.exposures,
            new_approvals: state.approvals.created,
            released_messages: state.released_messages,
            budget_notices: state.budget_notices,
        }
    }
}

struct BatchState<'a> {
    work: UnitOfWork,
    ids: &'a mut IdAllocator,
    originals: OriginalMessages,
    erased_messages: ErasedMessages,
    approvals: PendingApprovals,
    edited_messages: HashMap<MessageKey, EditedMessage>,
    quoted_rows: QuotedRows,
    chats: BTreeMap<&'a MessagingGroupId, &'a Chat>,
    exposures: Vec<Exposure>,
    released_messages: Vec<message::Model>,
    budget_notices: Vec<BudgetNotice>,
}

impl<'a> BatchState<'a> {
    fn route(&mut self, resolved: &'a ResolvedMessage) -> RoutingResult {
        let ResolvedMessage { chat, context, candidates, identity } = resolved;
        let (message, now) = (context.message, self.work.now);
        let fingerprint = match self.check_duplicate(resolved) {
            Ok(fingerprint) => fingerprint,
            Err((original_id, decisions)) => {
                return RoutingResult {
                    outcome: Outcome::Duplicate,
                    reason: None,
                    message_id: Some(original_id),
                    decisions: decisions.to_vec(),
                };
            }
        };
        if chat.is_changed {
            self.chats.insert(&chat.chat.id, &chat.chat);
        }

        let edit_key = identity.as_ref().filter(|_| message.row.context_only);
        let edited = edit_key.and_then(|(key, _)| self.edited_messages.get(key));
        let Evaluation { action, results } =
            evaluator::evaluate(context, candidates, edited, &mut self.work.counters, now);
        for (candidate, _) in candidates.iter().zip(&results).filter(|it| it.1.decision.stored) {
            self.exposures.extend(list_new_exposures(context, candidate));
        }
        let mut row = message.row.clone();
        if !message.is_stored() {
            row.id = self.ids.allocate();
            row.messaging_group_id = chat.has_row.then(|| chat.chat.id.clone());
            row.fingerprint = fingerprint;
            (row.sent_at, row.received_at) = (message.sent_at.unwrap_or(now), now);
        }
        let key = identity.as_ref().map(|(key, _)| key);
        if let Some(edited) = key.and_then(|key| self.edited_messages.get_mut(key)) {
            edited.session_keys.extend(results.iter().filter_map(|it| it.session_key.clone()));
            edited.is_held = action == Action::Hold;
            MessageVersion::new(&row, row.sent_at).record_in(&mut edited.latest_version);
        }
        for (candidate, result) in candidates.iter().zip(&results) {
            // If another agent answers, the chat needs no notice.
            let exceeded =
                result.exceeded_budget.clone().filter(|_| !evaluator::has_wake(&results));
            self.budget_notices.extend(
                exceeded.map(|it| BudgetNotice::new(context.topology, *it, &row, candidate.mode)),
            );
        }
        let decisions = results.into_iter().map(|result| self.deliver(context, &row, result));
        row.decisions = JsonText(decisions.collect());
        self.quoted_rows.deliver_quotations(context, candidates, &mut row, &mut self.work);
        self.store(context, row, action)
    }

    /// Returns the fingerprint to store with the message, or else the message that it repeats.
    fn check_duplicate(&self, resolved: &ResolvedMessage) -> Result<Option<i64>, Original<'_>> {
        let message = resolved.context.message;
        let identity = resolved.identity.as_ref().filter(|_| !message.is_stored());
        let Some((key, fingerprint)) = identity else { return Ok(None) };
        if let Some(erased) = self.erased_messages.find(&message.row) {
            return Err(erased);
        }
        let Some(original) = self.originals.find(&key.external_id, *fingerprint) else {
            return Ok(Some(*fingerprint));
        };
        let edited_at = message.sent_at.filter(|_| message.row.context_only);
        let version = edited_at.map(|edited_at| MessageVersion::new(&message.row, edited_at));
        match version.zip(self.edited_messages.get(key).and_then(|edited| edited.latest_version)) {
            Some((version, latest)) if version.supersedes(latest) => {
                Ok(Some(version.to_fingerprint(*fingerprint)))
            }
            _ => Err((original.id, &original.decisions)),
        }
    }

    /// Appends the message to the candidate's session, if the candidate stores it.
    fn deliver(
        &mut self,
        context: &RoutingContext,
        row: &message::Model,
        result: CandidateResult,
    ) -> Decision {
        let Some(session_key) = &result.session_key else { return result.decision };
        let (session_id, session_created) =
            self.work.open_session(self.ids, &result.agent, session_key);
        let options = DeliveryOptions {
            wake: result.decision.verdict == Verdict::Woke,
            classification: context.topology.classification(context.chat),
            has_untrusted_sender: !result.is_sender_trusted,
            debounce_ms: result.debounce_ms,
        };
        self.work.deliver(session_id, row, options);
        if result.decision.verdict == Verdict::Reset {
            self.work.close_session(session_id);
        }
        Decision { session_id: Some(session_id), session_created, ..result.decision }
    }

    fn store(
        &mut self,
        context: &RoutingContext,
        mut row: message::Model,
        mut action: Action,
    ) -> RoutingResult {
        let message = context.message;
        if action == Action::Hold && !message.is_stored() {
            row.approval_id =
                self.approvals.hold(&context.chat.id, message, self.ids, self.work.now);
            if row.approval_id.is_none() {
                action = Action::Drop(DropReason::NotTaken);
                for decision in row.decisions.iter_mut() {
                    decision.explanation +=
                        " Too many messages wait for approval to hold this one.";
                }
            }
        }
        let (outcome, stored_outcome, reason) = match action {
            Action::Deliver => (Outcome::Delivered, MessageOutcome::Delivered, None),
            Action::Hold => (Outcome::Held, MessageOutcome::Held, None),
            // An approval must not destroy a held message that no agent takes at present.
            Action::Drop(reason) if message.is_stored() => {
                (Outcome::Held, MessageOutcome::Held, Some(reason))
            }
            Action::Drop(reason) => (Outcome::Dropped, MessageOutcome::Dropped, Some(reason)),
        };
        (row.outcome, row.reason) = (stored_outcome, reason);
        let decisions = row.decisions.0.clone();
        let result = RoutingResult { outcome, reason, message_id: Some(row.id), decisions };

        if message.is_stored() {
            self.released_messages.extend((outcome == Outcome::Delivered).then_some(row));
            return result;
        }
        if outcome == Outcome::Dropped {
            clear_content(&mut row);
        }
        if let (Some(external_id), Some(fingerprint)) = (row.external_id.clone(), row.fingerprint) {
            let decisions = row.decisions.clone();
            self.originals.insert(OriginalMessage {
                id: row.id,
                external_id,
                fingerprint,
                decisions,
            });
        }
        self.work.new_messages.push(row);
        result
    }
}
