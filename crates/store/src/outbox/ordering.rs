//! Keeps one queue head for each ordering key that has pending replies.

use std::collections::{BTreeMap, BTreeSet};

use entity::{OutboundStatus, outbound};
use patchbay_core::error::Result;
use patchbay_core::unit_of_work::ChangeTracker;

use crate::batch_sql::{reads, writes};
use crate::events::Event;
use crate::writer::Tx;

/// Makes a new reply the head if its ordering key has no pending reply, which avoids an update.
/// Returns the other keys that gain or lose a pending reply, for [`promote_queue_heads`].
pub async fn mark_new_queue_heads(
    tx: &mut Tx,
    replies: &mut ChangeTracker<outbound::Model>,
) -> Result<BTreeSet<String>> {
    let is_pending = |reply: &outbound::Model| reply.status == OutboundStatus::Pending;
    let (mut first_new_ids, mut other_keys) = (BTreeMap::new(), BTreeSet::new());
    for (old, new) in replies.changes() {
        if old.is_none() && is_pending(new) {
            first_new_ids.entry(new.ordering_key.clone()).or_insert(new.id);
        } else if old.is_some_and(|old| is_pending(old) != is_pending(new)) {
            other_keys.insert(new.ordering_key.clone());
        }
    }
    other_keys
        .extend(reads::list_busy_ordering_keys(&tx.db, first_new_ids.keys().collect()).await?);
    for (_, id) in first_new_ids.into_iter().filter(|(key, _)| !other_keys.contains(key)) {
        let head = replies.require_mut(id)?;
        head.ready_at = Some(tx.now);
        let (platform, account) = (head.channel_type.clone(), head.account.clone());
        tx.events.push(Event::ReplyReady { platform, account });
    }
    Ok(other_keys)
}

/// Assigns a head to each of `ordering_keys` that has pending replies and no head.
pub async fn promote_queue_heads(tx: &mut Tx, ordering_keys: &BTreeSet<String>) -> Result<()> {
    for (platform, account) in writes::promote_queue_heads(&tx.db, ordering_keys, tx.now).await? {
        tx.events.push(Event::ReplyReady { platform, account });
    }
    Ok(())
}
