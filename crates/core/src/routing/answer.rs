//! How far an agent has got with a message that woke it.

use entity::{BlockReason, OutboundStatus, TurnStatus, outbound, turn};

/// The later of two is the one that an operator needs to hear of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Sent,
    Unanswered,
    Waiting,
    Stuck,
}

/// With the reason, for a person. `turn` is the last one that held the message, and `is_passed`
/// whether its session has moved on from it.
pub fn progress(
    turn: Option<&turn::Model>,
    is_passed: bool,
    replies: &[outbound::Model],
) -> (Progress, &'static str) {
    let Some(turn) = turn else {
        let why = "No worker has claimed it. If that lasts, check that one runs for this agent.";
        return (Progress::Waiting, why);
    };
    match turn.status {
        TurnStatus::Leased => (Progress::Waiting, "A worker has claimed it, and has not finished."),
        TurnStatus::Failed if is_passed => {
            (Progress::Unanswered, "Its turn failed or was ended, and the message has been erased.")
        }
        TurnStatus::Failed | TurnStatus::Retried => {
            (Progress::Waiting, "Its turn failed, and waits for another attempt.")
        }
        TurnStatus::Dead => (Progress::Stuck, "Its turn failed for good. Retry or discard it."),
        TurnStatus::Discarded => (Progress::Unanswered, "Its turn failed, and was discarded."),
        TurnStatus::Cancelled => (Progress::Unanswered, "Its turn was cancelled."),
        TurnStatus::Completed => {
            let gravest = replies.iter().map(of_reply).max_by_key(|(progress, _)| *progress);
            gravest.unwrap_or((Progress::Unanswered, "The agent finished without a reply."))
        }
    }
}

fn of_reply(reply: &outbound::Model) -> (Progress, &'static str) {
    match reply.status {
        OutboundStatus::Sent => (Progress::Sent, "The reply was sent."),
        OutboundStatus::Pending => (
            Progress::Waiting,
            "The reply is in the outbox. If that lasts, check the platform's connector or bridge.",
        ),
        OutboundStatus::Failed => {
            (Progress::Stuck, "The reply could not be sent. Retry or discard it.")
        }
        OutboundStatus::Blocked => {
            (Progress::Stuck, reply.block_reason.map_or("The reply is blocked.", why_blocked))
        }
        OutboundStatus::Discarded => (Progress::Unanswered, "The reply was discarded."),
    }
}

fn why_blocked(reason: BlockReason) -> &'static str {
    match reason {
        BlockReason::WriteDown => {
            "The reply is blocked: the session has heard something above the chat's \
             classification. So is every later one, until the session is reset."
        }
        BlockReason::NotPermitted => "The reply is blocked: the agent may not write there.",
        BlockReason::ListenOnly => "The reply is blocked: the chat is listen-only.",
        BlockReason::Paused => "The reply is blocked: a person had taken the chat over.",
        BlockReason::AboveCeiling => "The reply is blocked: it is above the other agent's ceiling.",
        BlockReason::HopLimit => {
            "The reply is blocked: the agents have asked each other too often."
        }
    }
}
