//! What an operator does with failed and blocked replies.

use std::collections::{BTreeSet, HashSet};

use entity::{OutboundId, OutboundStatus, Timestamp, outbound};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::reply::{apply_send_policy, finish_reply, release_reply};
use patchbay_core::unit_of_work::UnitOfWork;

use super::{between_agents, save_replies};
use crate::query::track_by_ids;
use crate::writer::Tx;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecoveryAction {
    /// Queues a failed reply again.
    Retry,
    /// Queues a blocked reply despite its block reason.
    Release,
    Discard,
}

/// Applies `action` to all of these replies, or to none.
pub async fn resolve_failed_replies(
    tx: &mut Tx,
    ids: Vec<OutboundId>,
    action: RecoveryAction,
) -> Result<Vec<outbound::Model>> {
    let (mut work, mut resolved) = (UnitOfWork::new(tx.now), Vec::new());
    track_by_ids(&tx.db, &mut work.replies, ids.clone()).await?;
    for id in BTreeSet::from_iter(ids) {
        let reply = work.replies.require_mut(id)?;
        apply_action(reply, action, tx.now)?;
        if action == RecoveryAction::Release {
            // If a second block reason applies, the response shows it.
            apply_send_policy(&tx.topology, reply, tx.now);
        }
        resolved.push(reply.clone());
    }
    save_replies(tx, work, &HashSet::new()).await?;
    Ok(resolved)
}

fn apply_action(reply: &mut outbound::Model, action: RecoveryAction, now: Timestamp) -> Result<()> {
    use RecoveryAction::{Discard, Release, Retry};
    let id = reply.id;
    let reject = |reason: &str| Err(Error::conflict(format!("outbound message {id} {reason}")));
    match (action, reply.status) {
        (Discard, OutboundStatus::Sent) => return reject("has been sent"),
        (Discard, _) => {
            finish_reply(reply, OutboundStatus::Discarded, now);
            return Ok(());
        }
        _ if reply.ordering_key == between_agents::ORDERING_KEY => {
            return reject("was for an agent; it can only be discarded");
        }
        (Retry, OutboundStatus::Failed) => {}
        (Release, OutboundStatus::Blocked) => release_reply(reply),
        (Retry, status) => return reject(&format!("is {status}, not failed")),
        (Release, status) => return reject(&format!("is {status}, not blocked")),
    }
    (reply.status, reply.block_reason, reply.attempts, reply.finished_at) =
        (OutboundStatus::Pending, None, 0, None);
    Ok(())
}
