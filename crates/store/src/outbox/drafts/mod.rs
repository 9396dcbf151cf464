//! Drafts: unfinished replies that a chat shows while a turn runs.
//!
//! | `turn_id` | `reply_id` | State |
//! |---|---|---|
//! | set | unset | Shown while that turn is leased |
//! | unset | set | Unchanged while that reply is pending; the reply then replaces its message |
//! | unset | unset | Retracted |
//!
//! A claim retracts every draft whose turn or reply has ended, so no code that ends one needs to.
//! A draft's message is leased to one channel at a time, so a stale edit cannot overwrite the reply.

mod channel;
mod update;

use entity::{DraftId, Millis, OutboundId, OutboundStatus, SessionId, TurnId, draft, outbound};
use patchbay_core::error::Result;
use patchbay_core::routing::DAY;
use patchbay_core::routing::participant_mentions::list_mentioned_senders;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, UpdateMany};

pub(crate) use self::channel::select_due_drafts;
pub use self::channel::{DraftClaim, DraftOutcome, DraftReport};
pub use self::update::DraftUpdate;
use crate::Store;
use crate::database::with_timeout;
use crate::query::{has_any, limit_rows, update_models};
use crate::writer::Tx;

/// How long an ended draft waits for a channel that can retract it.
const RETRACTION_RETENTION: Millis = 7 * DAY;
const ROWS_PER_CLEANUP: usize = 1000;

/// Ends the updates of the matching drafts, and removes their text. Without `reply_id` they are
/// retracted.
fn build_detach_update(condition: Expr, reply_id: Option<OutboundId>) -> UpdateMany<draft::Entity> {
    use draft::Column::{Failures, IsChanged, ReplyId, Text, TurnId as TurnIdColumn};
    draft::Entity::update_many()
        .col_expr(TurnIdColumn, Expr::null())
        .col_expr(Text, Expr::null())
        .col_expr(ReplyId, Expr::val(reply_id.map(i64::from)))
        .col_expr(IsChanged, true.into())
        .col_expr(Failures, 0.into())
        .filter(condition)
}

async fn find_draft(tx: &Tx, condition: Expr) -> Result<Option<draft::Model>> {
    Ok(draft::Entity::find().filter(condition).one(&tx.db).await?)
}

async fn delete_draft(tx: &Tx, id: DraftId) -> Result<()> {
    draft::Entity::delete_by_id(id).exec(&tx.db).await?;
    Ok(())
}

/// Assigns the draft of `turn_id` to the new `reply`, if that is text for the same destination.
pub(super) async fn assign_to_reply(
    tx: &Tx,
    turn_id: TurnId,
    reply: &mut outbound::Model,
) -> Result<()> {
    if reply.file_id.is_some() {
        return Ok(());
    }
    let subthread = draft::Column::SubthreadId;
    let has_same_destination = (draft::Column::TurnId.eq(turn_id))
        .and(draft::Column::OrderingKey.eq(&reply.ordering_key))
        .and(reply.subthread_id.as_ref().map_or(subthread.is_null(), |id| subthread.eq(id)));
    // A mention that an edit adds notifies nobody, so such a reply is sent as a new message.
    let reply_id = list_mentioned_senders(&reply.text).is_empty().then_some(reply.id);
    let result = build_detach_update(has_same_destination, reply_id).exec(&tx.db).await?;
    reply.has_draft = result.rows_affected > 0 && reply_id.is_some();
    Ok(())
}

/// Reserves the message of the draft for its claimed reply, or has it retracted unless
/// `can_replace`. Returns `false` while a channel is still posting or editing that message.
pub(super) async fn reserve_for_reply(
    tx: &Tx,
    reply_id: OutboundId,
    can_replace: bool,
) -> Result<bool> {
    let Some(stored) = find_draft(tx, draft::Column::ReplyId.eq(reply_id)).await? else {
        return Ok(true);
    };
    if stored.is_leased && stored.ready_at > tx.now {
        return Ok(false);
    }
    if stored.external_id.is_none() {
        return delete_draft(tx, stored.id).await.map(|()| true);
    }
    // A higher `attempts` rejects the late report of a channel whose lease has expired.
    let reserved = draft::Model {
        reply_id: can_replace.then_some(reply_id),
        is_leased: false,
        is_changed: true,
        attempts: stored.attempts + 1,
        ..stored.clone()
    };
    update_models(&tx.db, &[[stored, reserved]]).await.map(|()| true)
}

/// Deletes the drafts whose messages now hold the replies in `work`, or their first parts.
pub(super) async fn delete_replaced_drafts(tx: &Tx, work: &UnitOfWork) -> Result<()> {
    let replies = work.replies.updates().map(|(_, reply)| reply);
    let started = replies
        .filter(|it| it.has_draft && (it.status == OutboundStatus::Sent || it.parts_sent > 0));
    let reply_ids = Vec::from_iter(started.map(|reply| reply.id));
    if !reply_ids.is_empty() {
        let is_replaced = has_any(&tx.db, draft::Column::ReplyId, reply_ids);
        draft::Entity::delete_many().filter(is_replaced).exec(&tx.db).await?;
    }
    Ok(())
}

pub(crate) async fn retract_drafts_of_sessions(tx: &Tx, ids: Vec<SessionId>) -> Result<()> {
    let is_in_sessions = has_any(&tx.db, draft::Column::SessionId, ids);
    let condition = is_in_sessions.and(draft::Column::TurnId.is_not_null());
    build_detach_update(condition, None).exec(&tx.db).await?;
    Ok(())
}

impl Store {
    /// Returns the platform's id of the message that the claimed reply replaces.
    pub async fn find_replaced_message(&self, reply_id: OutboundId) -> Result<Option<String>> {
        let select = draft::Entity::find().filter(draft::Column::ReplyId.eq(reply_id));
        Ok(with_timeout(select.one(&self.node.readers)).await?.and_then(|it| it.external_id))
    }

    /// Covers the platforms on which no channel claims drafts.
    pub(crate) async fn delete_ended_drafts(&self) -> Result<()> {
        use draft::Column::{CreatedAt, ExternalId, IsLeased, Text};
        let now = self.node.clock.now();
        let has_ended = channel::has_ended(Expr::val(now));
        let is_unshown = ExternalId.is_null().and(IsLeased.eq(false));
        let is_unneeded = is_unshown.or(CreatedAt.lt(now - RETRACTION_RETENTION));
        let unneeded =
            limit_rows::<draft::Model>(has_ended.clone().and(is_unneeded), ROWS_PER_CLEANUP);
        self.execute_in_transaction(draft::Entity::delete_many().filter(unneeded)).await?;
        let with_text =
            limit_rows::<draft::Model>(has_ended.and(Text.is_not_null()), ROWS_PER_CLEANUP);
        self.execute_in_transaction(build_detach_update(with_text, None)).await
    }
}
