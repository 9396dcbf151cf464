//! The outbox: replies on their way to chats, at least once, and in order for each ordering key.
//!
//! Only the queue head of an ordering key has a `ready_at`. A lease or a back-off moves that into
//! the future, and the next reply gets one only when the head has left the queue.

mod backlog;
mod between_agents;
mod claim;
mod compose;
mod destination;
pub mod drafts;
mod escalation;
mod failure_notices;
pub mod files;
pub mod idempotency;
pub(crate) mod notices;
pub mod operator;
pub(crate) mod ordering;
mod participants;
mod permission;
mod preparation;
pub mod recovery;
pub mod tool_requests;
mod update;

use std::collections::HashSet;

use entity::{OutboundId, OutboundStatus, outbound};
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::reply;
use patchbay_core::unit_of_work::UnitOfWork;

pub use self::claim::OutboundClaim;
pub(crate) use self::compose::ReplyBuilder;
pub(crate) use self::destination::find_question;
pub use self::destination::{Reply, Target};
use self::failure_notices::FailureNotices;
pub(crate) use self::permission::{has_received_from, is_permitted};
pub use self::preparation::ChannelFeatures;
pub use self::update::{OutboundAction, OutboundUpdate, UPDATED_TEXT_LENGTH};
use crate::events::Event;
use crate::writer::Tx;

/// Returns a pending reply to this chat and thread, which belongs to no session yet.
fn build_reply(
    tx: &mut Tx,
    chat: &ChatAddress,
    thread: Option<&str>,
    text: String,
) -> outbound::Model {
    outbound::Model {
        id: tx.ids.allocate(),
        channel_type: chat.platform.clone(),
        account: chat.account.clone(),
        platform_id: chat.id.clone(),
        thread_id: thread.map(str::to_owned),
        ordering_key: reply::build_ordering_key(&tx.topology, chat, thread),
        text,
        created_at: tx.now,
        ..Default::default()
    }
}

/// Saves `work` with what follows from its replies: new queue heads, the loop guard's counters, and
/// a notice to the session of each undeliverable reply that is not in `skip_notice_ids`.
pub(crate) async fn save_replies(
    tx: &mut Tx,
    mut work: UnitOfWork,
    skip_notice_ids: &HashSet<OutboundId>,
) -> Result<()> {
    files::add_failure_replies(tx, &mut work);
    let changed_keys = ordering::mark_new_queue_heads(tx, &mut work.replies).await?;
    let mut notices = FailureNotices::default();
    for (old, new) in work.replies.changes() {
        match new.status {
            status if old.is_some_and(|old| old.status == status) => {}
            OutboundStatus::Pending | OutboundStatus::Sent => {
                reply::count_for_loop_guard(&tx.topology, new, tx.now, &mut work.counters);
            }
            OutboundStatus::Failed | OutboundStatus::Blocked => {
                tx.events.push(Event::ReplyUndeliverable(new.id));
                if !skip_notice_ids.contains(&new.id) {
                    notices.add(new, old.is_some());
                }
            }
            OutboundStatus::Discarded => {}
        }
    }
    notices.post(tx, &mut work).await?;
    tx.save(work).await?;
    ordering::promote_queue_heads(tx, &changed_keys).await
}
