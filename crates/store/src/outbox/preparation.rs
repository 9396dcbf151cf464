//! The last step of a claim, for the replies that have a file or replace a draft.

use std::collections::HashSet;

use entity::{Millis, OutboundStatus, outbound};
use patchbay_core::error::Result;
use patchbay_core::routing::reply::finish_reply;
use patchbay_core::unit_of_work::UnitOfWork;

use super::{drafts, save_replies};
use crate::writer::Tx;

/// How long a reply waits before it checks again whether an edit of its draft has finished.
const DRAFT_WAIT: Millis = 100;

/// What a channel declares that it handles. The default is text only.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChannelFeatures {
    pub accepts_files: bool,
    pub replaces_drafts: bool,
}

/// Removes from the leased `replies` those that the channel cannot send, or cannot send yet. It
/// runs no statement for ordinary replies.
pub(super) async fn prepare_replies(
    tx: &mut Tx,
    features: ChannelFeatures,
    replies: &mut Vec<outbound::Model>,
) -> Result<()> {
    let mut work = UnitOfWork::new(tx.now);
    for reply in replies.iter().filter(|it| it.has_draft || it.file_id.is_some()) {
        let mut changed = reply.clone();
        if reply.file_id.is_some() && !features.accepts_files {
            changed.error = Some("the channel does not accept files".to_owned());
            finish_reply(&mut changed, OutboundStatus::Failed, tx.now);
        } else if reply.has_draft
            && !drafts::reserve_for_reply(tx, reply.id, features.replaces_drafts).await?
        {
            (changed.ready_at, changed.attempts) = (Some(tx.now + DRAFT_WAIT), reply.attempts - 1);
        } else {
            continue;
        }
        work.replies.track(reply.clone());
        work.replies.put(changed);
    }
    if work.replies.changes().next().is_none() {
        return Ok(());
    }
    replies.retain(|reply| work.replies.get(reply.id).is_none());
    save_replies(tx, work, &HashSet::new()).await
}
