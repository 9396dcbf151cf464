//! The decision about one message: a verdict for each candidate, and the outcome that follows.

use std::sync::Arc;

use entity::{Decision, DropReason, Millis, SenderPolicy, Timestamp, Verdict};

use super::budget::ExceededBudget;
use super::candidate::{Candidate, RoutingContext};
use super::command::{Command, ParsedCommand, parse_command};
use super::counters::{Counter, CounterKey, Counters};
use super::duplicates::MessageVersion;
use super::message::Inbound;
use super::session_key::{SessionKey, thread_of};
use super::topology::{Agent, Chat, Topology, is_paused};
use super::trigger::{Engage, SenderScope, Trigger, WhenIgnored};
use super::{SECOND, debounce, throttle};
use crate::isolation::policy::find_blocking_policy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Deliver,
    Hold,
    Drop(DropReason),
}

#[derive(Clone, Debug)]
pub struct Evaluation {
    pub action: Action,
    /// In the order of the candidates.
    pub results: Vec<CandidateResult>,
}

#[derive(Clone, Debug)]
pub struct CandidateResult {
    pub agent: Arc<Agent>,
    /// Its `session_id` is set later, when the session is opened.
    pub decision: Decision,
    /// The session that stores the message, if any does.
    pub session_key: Option<SessionKey>,
    pub is_sender_trusted: bool,
    /// Zero unless the agent wakes.
    pub debounce_ms: i32,
    /// Set if a budget throttles the agent.
    pub exceeded_budget: Option<Box<ExceededBudget>>,
    /// Saved if the agent wakes, so that it stays engaged.
    engagement_counters: [Option<Counter>; 2],
}

/// Where the message that an edit changes is stored.
#[derive(Clone, Debug, Default)]
pub struct EditedMessage {
    /// Only sessions that are still active.
    pub session_keys: Vec<SessionKey>,
    pub is_held: bool,
    pub latest_version: Option<MessageVersion>,
}

/// Decides about the message of `context`, and updates `counters`.
pub fn evaluate(
    context: &RoutingContext,
    candidates: &[Candidate],
    edited: Option<&EditedMessage>,
    counters: &mut Counters,
    now: Timestamp,
) -> Evaluation {
    if context.is_blocked() {
        return Evaluation { action: Action::Drop(DropReason::Blocked), results: Vec::new() };
    }
    let command = parse_command(&context.message.row);
    let resolves_approval = command.is_some_and(|it| {
        matches!(it.command, Command::ResolveApproval(..))
            && (context.accepts_approval_commands()
                || candidates.iter().any(|candidate| context.is_sender_admin(candidate)))
    });
    if candidates.is_empty() && !resolves_approval {
        return Evaluation { action: Action::Drop(DropReason::NoRoute), results: Vec::new() };
    }
    let is_admitted = context.is_sender_admitted();
    let evaluator = CandidateEvaluator {
        context,
        edited,
        counters,
        now,
        is_admitted,
        command,
        resolves_approval,
    };
    let mut results = evaluator.evaluate_all(candidates);
    let is_worth_holding = || {
        let after_approval = CandidateEvaluator { is_admitted: true, ..evaluator };
        edited.is_some_and(|edited| edited.is_held)
            || has_wake(&after_approval.evaluate_all(candidates))
    };
    let is_accepted =
        |it: &CandidateResult| it.decision.stored || it.decision.verdict == Verdict::Command;
    let action = if resolves_approval || results.iter().any(is_accepted) {
        Action::Deliver
    } else if may_need_approval(context, candidates) && is_worth_holding() {
        Action::Hold
    } else {
        Action::Drop(DropReason::NotTaken)
    };
    for counter in results.iter_mut().flat_map(|result| &mut result.engagement_counters) {
        counter.take().into_iter().for_each(|counter| counters.put(counter));
    }
    throttle::count_message(context, counters, now, has_wake(&results));
    Evaluation { action, results }
}

/// Evaluates `message` as if no message had come before it, which needs no stored state.
pub fn evaluate_first_message(topology: &Topology, chat: &Chat, message: &Inbound) -> Evaluation {
    let context = RoutingContext::new(topology, chat, message);
    evaluate(&context, &context.candidates(), None, &mut Counters::default(), Timestamp::default())
}

/// Whether [`evaluate`] can return [`Action::Hold`] for this message.
pub(super) fn may_need_approval(context: &RoutingContext, candidates: &[Candidate]) -> bool {
    let needs_approval = |candidate: &Candidate| {
        candidate.sender_policy == SenderPolicy::RequestApproval
            && !context.is_sender_trusted(candidate)
    };
    context.message.sender.is_some()
        && candidates.iter().any(needs_approval)
        && !context.is_sender_admitted()
}

/// Returns the keys of the counters that [`evaluate`] can read for this message.
pub(super) fn list_counter_keys<'a>(
    context: &RoutingContext<'a>,
    candidates: &[Candidate<'a>],
) -> Vec<CounterKey<'a>> {
    let is_sticky = |candidate: &&Candidate| {
        candidate.trigger.as_ref().is_ok_and(|trigger| trigger.engage == Engage::MentionSticky)
    };
    let mut keys = throttle::list_counter_keys(context);
    keys.extend(candidates.iter().filter(is_sticky).map(|it| build_sticky_key(context, it)));
    keys.extend(candidates.iter().filter_map(|it| debounce::build_paste_key(context, it)));
    keys
}

fn build_sticky_key<'a>(context: &RoutingContext<'a>, candidate: &Candidate<'a>) -> CounterKey<'a> {
    let thread = thread_of(&context.message.row, candidate.mode);
    CounterKey::Sticky { candidate: candidate.id, chat: &context.chat.id, thread }
}

pub(super) fn has_wake(results: &[CandidateResult]) -> bool {
    results.iter().any(|result| result.decision.verdict == Verdict::Woke)
}

#[derive(Clone, Copy)]
struct CandidateEvaluator<'a> {
    context: &'a RoutingContext<'a>,
    edited: Option<&'a EditedMessage>,
    counters: &'a Counters,
    now: Timestamp,
    is_admitted: bool,
    command: Option<ParsedCommand>,
    /// Whether `command` is `/approve` or `/deny`, from a sender who may use them here.
    resolves_approval: bool,
}

/// Whether a trigger fires, the explanation, and the counter to save if the agent wakes.
type TriggerMatch = (bool, &'static str, Option<Counter>);

impl CandidateEvaluator<'_> {
    fn evaluate_all(&self, candidates: &[Candidate]) -> Vec<CandidateResult> {
        let mut first_exclusive_wake: Option<&Candidate> = None;
        let mut results = Vec::with_capacity(candidates.len());
        for candidate in candidates {
            let outranked_by = first_exclusive_wake.filter(|it| it.priority > candidate.priority);
            let result = self.evaluate_one(candidate, outranked_by);
            if result.decision.verdict == Verdict::Woke && !candidate.fallthrough {
                first_exclusive_wake.get_or_insert(candidate);
            }
            results.push(result);
        }
        results
    }

    /// The first condition that applies decides.
    fn evaluate_one(
        &self,
        candidate: &Candidate,
        outranked_by: Option<&Candidate>,
    ) -> CandidateResult {
        let RoutingContext { chat, message, .. } = *self.context;
        let is_sender_trusted = self.context.is_sender_trusted(candidate);
        let decide = |verdict, explanation: &str, stored: bool| CandidateResult {
            agent: candidate.agent.clone(),
            decision: Decision {
                agent: candidate.agent.slug.clone(),
                verdict,
                stored,
                session_id: None,
                session_created: false,
                rule_id: candidate.rule.map(|rule| rule.id.clone()),
                explanation: explanation.to_owned(),
                revision: Some(self.context.topology.revision),
            },
            session_key: stored.then(|| self.context.session_key(candidate)),
            is_sender_trusted,
            debounce_ms: 0,
            exceeded_budget: None,
            engagement_counters: [None, None],
        };
        if self.resolves_approval {
            return decide(Verdict::Command, "The sender answered a request for approval.", false);
        }
        let trigger = match self.check_access(candidate, is_sender_trusted) {
            Ok(trigger) => trigger,
            Err((verdict, explanation)) => return decide(verdict, &explanation, false),
        };
        let mut edited_keys = self.edited.iter().flat_map(|edited| &edited.session_keys);
        if let Some(key) = edited_keys.find(|key| key.agent_id == candidate.agent.id) {
            let explanation = "The message is an edit of one that this agent has stored.";
            let result = decide(Verdict::NotTriggered, explanation, true);
            return CandidateResult { session_key: Some(key.clone()), ..result };
        }
        let accumulates = trigger.when_ignored == WhenIgnored::Accumulate;
        if message.row.context_only {
            let explanation = "The message is context only, such as an edit.";
            return decide(Verdict::NotTriggered, explanation, accumulates);
        }
        let (fires, explanation, sticky_counter) = self.match_trigger(candidate, trigger);
        if let Some((verdict, explanation)) = self.match_command(candidate, trigger, fires) {
            return decide(verdict, explanation, verdict == Verdict::Reset);
        }
        if !fires {
            return decide(Verdict::NotTriggered, explanation, accumulates);
        }
        if is_paused(chat, self.now) {
            return decide(Verdict::Paused, "A person has taken this chat over.", true);
        }
        if let Some(reason) = throttle::find_throttle_reason(self.context, self.counters, self.now)
        {
            return decide(Verdict::Throttled, &reason, true);
        }
        if let Some(Candidate { agent, priority, .. }) = outranked_by {
            let explanation = format!(
                "{} woke at the higher priority {priority}, with no fallthrough.",
                agent.slug
            );
            return decide(Verdict::Outranked, &explanation, accumulates);
        }
        let consumer = self.context.build_consumer(candidate);
        if let Some(exceeded) = consumer.find_exceeded_budget(&self.counters.usage, self.now) {
            let result = decide(Verdict::Throttled, &exceeded.explanation, true);
            return CandidateResult { exceeded_budget: Some(exceeded.into()), ..result };
        }
        let paste_counter = debounce::build_paste_counter(self.context, candidate, self.now);
        CandidateResult {
            debounce_ms: debounce::get_debounce_ms(self.context, candidate),
            engagement_counters: [sticky_counter, paste_counter],
            ..decide(Verdict::Woke, explanation, true)
        }
    }

    /// Returns the candidate's trigger, or why its agent may not receive the message at all.
    fn check_access<'a>(
        &self,
        candidate: &Candidate<'a>,
        is_sender_trusted: bool,
    ) -> Result<&'a Trigger, (Verdict, String)> {
        let RoutingContext { topology, chat, message, .. } = *self.context;
        let noun = if candidate.rule.is_some() { "routing rule" } else { "wiring" };
        let trigger = candidate.trigger.as_ref().map_err(|cause| {
            (Verdict::Disabled, format!("The {noun}'s trigger rules are invalid ({cause})."))
        })?;
        if !candidate.enabled {
            return Err((Verdict::Disabled, format!("The {noun} is disabled.")));
        }
        let (level, ceiling) =
            (topology.classification(chat), candidate.agent.classification_ceiling);
        if level > ceiling {
            let reason = format!("The chat is {level}, above the agent's ceiling of {ceiling}.");
            return Err((Verdict::AboveCeiling, reason));
        }
        if let Some(policy) = find_blocking_policy(self.context, candidate) {
            let reason = format!(
                "The isolation policy `{}` separates this chat from another that reaches the agent.",
                policy.name
            );
            return Err((Verdict::Disabled, reason));
        }
        if message.row.is_bot && !trigger.allow_bots {
            let reason = format!("The sender is a bot, and the {noun} does not allow bots.");
            return Err((Verdict::BotIgnored, reason));
        }
        match self.find_sender_rejection(candidate, trigger, is_sender_trusted) {
            Some(reason) => Err((Verdict::SenderRefused, reason.to_owned())),
            None => Ok(trigger),
        }
    }

    fn find_sender_rejection(
        &self,
        candidate: &Candidate,
        trigger: &Trigger,
        is_sender_trusted: bool,
    ) -> Option<&'static str> {
        if self.context.is_sender_listed(&trigger.exclude) {
            return Some("The sender is in excludeSenders.");
        }
        if !trigger.include.is_empty() && !self.context.is_sender_listed(&trigger.include) {
            return Some("The sender is not in includeSenders.");
        }
        match (candidate.sender_policy, trigger.sender_scope) {
            _ if is_sender_trusted || self.is_admitted => None,
            (SenderPolicy::Strict, _) => {
                Some("The sender is not known, and the sender policy is strict.")
            }
            (SenderPolicy::RequestApproval, _) => {
                Some("The sender is not known, and needs approval.")
            }
            (SenderPolicy::Public, SenderScope::Known) => {
                Some("The sender is not known, and senderScope is known.")
            }
            (SenderPolicy::Public, SenderScope::All) => None,
        }
    }

    fn match_trigger(&self, candidate: &Candidate, trigger: &Trigger) -> TriggerMatch {
        let RoutingContext { message, is_group, .. } = *self.context;
        let is_mentioned = || message.row.is_mention || message.matches_text(trigger);
        let paste_key = debounce::build_paste_key(self.context, candidate);
        let continues_paste =
            paste_key.is_some_and(|key| self.counters.get_hit_count(key, self.now) > 0);
        match trigger.engage {
            _ if continues_paste => (true, "The message continues a long paste.", None),
            Engage::Always => (true, "It wakes on every message.", None),
            Engage::Never => (false, "Its trigger never fires.", None),
            Engage::Pattern if message.matches_text(trigger) => {
                (true, "The text matches the pattern.", None)
            }
            Engage::Pattern => (false, "The text does not match the pattern.", None),
            _ if !is_group => (true, "A direct message needs no mention.", None),
            Engage::Mention if is_mentioned() => (true, "The agent was mentioned.", None),
            Engage::Mention => (false, "The agent was not mentioned.", None),
            Engage::MentionSticky => self.match_sticky(candidate, trigger, is_mentioned()),
        }
    }

    fn match_sticky(
        &self,
        candidate: &Candidate,
        trigger: &Trigger,
        is_mentioned: bool,
    ) -> TriggerMatch {
        let is_in_thread = thread_of(&self.context.message.row, candidate.mode).is_some();
        let seconds =
            if is_in_thread { trigger.sticky_thread_seconds } else { trigger.sticky_seconds };
        let lifetime = Millis::from(seconds) * SECOND;
        let key = build_sticky_key(self.context, candidate);
        let renew = || Some(key.build_counter(1, self.now, lifetime));
        if is_mentioned {
            return (true, "The agent was mentioned.", renew());
        }
        let counter = self.counters.get_unexpired(key, self.now);
        match counter.is_some_and(|counter| self.now - counter.started_at < lifetime) {
            true if is_in_thread => (true, "The agent is engaged in this thread.", renew()),
            true => (true, "The agent was mentioned a short while ago.", None),
            false => (false, "The agent was not mentioned, and is not engaged here.", None),
        }
    }

    /// Returns the verdict and its explanation, unless the message is ordinary text to `candidate`.
    fn match_command(
        &self,
        candidate: &Candidate,
        trigger: &Trigger,
        trigger_fires: bool,
    ) -> Option<(Verdict, &'static str)> {
        let (ParsedCommand { command, has_mention }, message) =
            (self.command?, self.context.message);
        // A command never matches the pattern that woke the agent, so there a mention is enough.
        let is_addressed = !has_mention
            || trigger_fires
            || trigger.engage == Engage::Pattern
                && (message.row.is_mention || trigger.is_named_in(message.text()));
        match command {
            Command::Reset => (is_addressed && self.context.may_reset_session(candidate))
                .then_some((Verdict::Reset, "The sender asked for a fresh session.")),
            Command::ResolveApproval(..) => None,
            _ if !is_addressed || trigger.engage == Engage::Never => {
                Some((Verdict::NotTriggered, "The message is a command for another agent."))
            }
            Command::Stop => Some((Verdict::Command, "The sender asked to stop the agent.")),
            Command::Status => Some((Verdict::Command, "The sender asked what is running.")),
        }
    }
}
