//! What a message's missing text could have matched.

use std::sync::Arc;

use entity::{Verdict, message};

use crate::routing::candidate::{Candidate, RoutingContext};
use crate::routing::debounce::build_paste_key;
use crate::routing::evaluator::evaluate_first_message;
use crate::routing::message::Inbound;
use crate::routing::topology::Topology;
use crate::routing::trigger::{Engage, Trigger};

/// Each undetermined test doubles the number of assumptions.
const MAX_UNDETERMINED_TESTS: usize = 6;

/// Returns every set of matching triggers that agrees with the message's stored decisions, or
/// `None` if there are too many.
pub fn list_assumptions(
    routes: &[(Vec<Candidate>, RoutingContext)],
) -> Option<Vec<Vec<Arc<Trigger>>>> {
    let mut tests: Vec<(&Arc<Trigger>, Option<bool>)> = Vec::new();
    for (candidates, context) in routes {
        for candidate in candidates {
            let Ok(trigger) = candidate.trigger else { continue };
            let Some(test) = trigger.get_text_test() else { continue };
            // A draft's own edits keep `updated_at`, so only the first route is evidence.
            let is_stored = std::ptr::eq(context, &routes[0].1);
            let result = if is_stored { infer_result(context, candidate, trigger) } else { None };
            match tests.iter_mut().find(|it| it.0.get_text_test() == Some(test)) {
                Some((_, known)) => *known = known.or(result),
                None => tests.push((trigger, result)),
            }
        }
    }
    if tests.iter().filter(|it| it.1.is_none()).count() > MAX_UNDETERMINED_TESTS {
        return None;
    }
    let mut assumptions = vec![Vec::new()];
    for (trigger, result) in tests {
        let first_matching = if result.is_some() { 0 } else { assumptions.len() };
        if result.is_none() {
            assumptions.extend_from_within(..);
        }
        if result != Some(false) {
            assumptions[first_matching..].iter_mut().for_each(|it| it.push(trigger.clone()));
        }
    }
    Some(assumptions)
}

/// Returns whether the text matched `trigger`, if the decision of the unchanged route shows that.
fn infer_result(
    context: &RoutingContext,
    candidate: &Candidate,
    trigger: &Trigger,
) -> Option<bool> {
    let row = &context.message.row;
    let decision = row.decisions.iter().find(|decision| {
        decision.agent == candidate.agent.slug
            && decision.rule_id.as_ref() == candidate.rule.map(|rule| &rule.id)
    })?;
    if row.context_only || candidate.updated_at > row.received_at {
        return None;
    }
    let fires_only_on_text = trigger.engage == Engage::Pattern
        || (trigger.engage == Engage::Mention && !row.is_mention && context.is_group);
    match decision.verdict {
        Verdict::NotTriggered => Some(false),
        Verdict::Woke | Verdict::Paused | Verdict::Throttled | Verdict::Outranked => {
            // The continuation of a paste fires without a match.
            (fires_only_on_text && build_paste_key(context, candidate).is_none()).then_some(true)
        }
        _ => None,
    }
}

/// Whether a message lacks more than assumed matches can replace: its text was a command, or an
/// erasure may have removed its sender.
pub fn is_indeterminate(row: &message::Model) -> bool {
    let mut verdicts = row.decisions.iter().map(|decision| decision.verdict);
    row.text.is_none()
        && (row.sender.is_none()
            || verdicts.any(|it| matches!(it, Verdict::Reset | Verdict::Command)))
}

/// Whether the verdicts on `message`, which has no text, depend on that text. If they do not, it
/// sets the `assumed_matches` with which the router gives them.
pub fn depends_on_missing_text(topology: &Topology, message: &mut Inbound) -> bool {
    let chat = super::simulator::resolve_chat(topology, message).chat;
    let context = RoutingContext::new(topology, &chat, message);
    let candidates = context.candidates();
    if is_indeterminate(&message.row) && !candidates.is_empty() {
        return true;
    }
    let Some(assumptions) = list_assumptions(&[(candidates, context)]) else {
        return true;
    };
    let mut verdicts = Vec::new();
    for assumption in assumptions {
        message.assumed_matches = Some(assumption);
        let evaluation = evaluate_first_message(topology, &chat, message);
        let results = evaluation.results.iter().map(|result| result.decision.verdict);
        verdicts.push((evaluation.action, Vec::from_iter(results)));
    }
    verdicts.iter().any(|it| *it != verdicts[0])
}
