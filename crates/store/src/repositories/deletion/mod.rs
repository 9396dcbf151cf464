//! Deletes the history that goes with an agent or a chat.
//!
//! A long history takes many transactions. The first one marks the agent or chat as deleted, which
//! hides it and its history. Any node can then remove the rest, also after a crash.

mod counts;
mod deleted_ids;
mod history;
mod pending;
mod visibility;

use std::collections::HashSet;

use patchbay_core::draft::Draft;
use patchbay_core::error::{ConflictReason, Result};

pub use self::counts::{DeletionCounts, History, Owner};
use self::deleted_ids::DeletedIds;
pub(crate) use self::pending::mark_deleted;
pub(crate) use self::visibility::{DeletionFlag, build_visibility_filter};
use super::approvals;
use crate::writer::Tx;

/// Deletes as much history of the agents and chats that `draft` deletes as fits in a transaction.
/// Returns the ids of those that still have some.
pub(crate) async fn delete_history(tx: &mut Tx, draft: &Draft) -> Result<HashSet<String>> {
    let Some(ids) = DeletedIds::of(draft) else { return Ok(HashSet::new()) };
    if !draft.erases_history() {
        let session_count = ids.count(&tx.db, "sessions", None).await?;
        let schedule_count = ids.count(&tx.db, "schedules", None).await?;
        if session_count + schedule_count > 0 {
            return Err(ConflictReason::InUse.into_error(format!(
                "{session_count} sessions and {schedule_count} schedules would be deleted with it; pass `cascade` to allow that"
            )));
        }
    }
    approvals::drop_held_in_chats(tx, &ids.chats).await?;
    if history::delete_next_part(tx, &ids).await? {
        return Ok(HashSet::new());
    }
    (tx.is_deleting, tx.has_deferred_deletion) = (true, true);
    history::list_owners_with_sessions(tx, &ids).await
}
