//! Approvals, and the messages that are held for them.

use std::collections::HashSet;

use entity::{
    ApprovalId, DropReason, MessageOutcome, MessagingGroupId, Standing, approval, message,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Address;
use patchbay_core::routing::batch::{Outcome, RoutingResult};
use patchbay_core::routing::message::Inbound;
use sea_orm::sea_query::{Asterisk, Expr, Func};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select, UpdateMany,
};

use crate::database::with_timeout;
use crate::events::Event;
use crate::outbox::notices::withdraw_approval_requests;
use crate::query::{exists, has_any, require_row};
use crate::routing::route_batch;
use crate::writer::Tx;

/// Returns the approvals of these chats, each with its number of held messages.
pub(crate) async fn load_pending(
    db: &impl ConnectionTrait,
    chat_ids: &HashSet<&MessagingGroupId>,
) -> Result<Vec<(approval::Model, i64)>> {
    if chat_ids.is_empty() {
        return Ok(Vec::new());
    }
    let held_count = select_held_messages().select_only().expr(Func::count(Expr::col(Asterisk)));
    let select = approval::Entity::find()
        .expr_as(held_count.into_query(), "held_count")
        .filter(has_any(db, approval::Column::MessagingGroupId, chat_ids.iter().copied()));
    let rows = with_timeout(db.query_all(&select.into_query())).await?;
    let decode =
        |row| Ok((approval::Model::from_query_result(row, "")?, row.try_get("", "held_count")?));
    rows.iter().map(decode).collect()
}

/// Selects the messages of the enclosing query's approval.
fn select_held_messages() -> Select<message::Entity> {
    message::Entity::find()
        .filter(message::Column::ApprovalId.into_expr().eq(approval::Column::Id.into_expr()))
}

/// Admits or blocks the sender of an approval, and returns the result for each held message. If no
/// agent takes any of them, it is a conflict, and the sender still waits.
pub async fn resolve_approval(
    tx: &mut Tx,
    id: ApprovalId,
    standing: Standing,
) -> Result<Vec<RoutingResult>> {
    let approval: approval::Model = require_row(&tx.db, id).await?;
    let sender = Address { platform: approval.channel_type, id: approval.sender };
    let results = set_standing(tx, &approval.messaging_group_id, &sender, Some(standing)).await?;
    match results.first() {
        Some(first) if results.iter().all(|result| result.outcome == Outcome::Held) => {
            Err(Error::conflict(format!(
                "no agent takes the held messages at present, so they stay held and the sender is not approved. {}",
                explain_rejection(first)
            )))
        }
        _ => Ok(results),
    }
}

fn explain_rejection(result: &RoutingResult) -> String {
    match result.reason {
        Some(DropReason::Blocked) => "The sender or the chat is blocked.".to_owned(),
        Some(DropReason::NoRoute) => {
            "The chat has no wiring, and no routing rule matches.".to_owned()
        }
        _ => {
            let reasons =
                result.decisions.iter().map(|it| format!("{}: {}", it.agent, it.explanation));
            Vec::from_iter(reasons).join(" ")
        }
    }
}

/// Admits or blocks a sender in one chat, and routes or drops their held messages there. An admitted
/// sender's message that no agent takes stays held.
pub async fn set_standing(
    tx: &mut Tx,
    chat_id: &str,
    sender: &Address,
    standing: Option<Standing>,
) -> Result<Vec<RoutingResult>> {
    tx.edit(|draft| draft.set_standing(chat_id, sender, standing)).await?;
    let approval = approval::Entity::find()
        .filter(approval::Column::MessagingGroupId.eq(chat_id))
        .filter(approval::Column::ChannelType.eq(&sender.platform))
        .filter(approval::Column::Sender.eq(&sender.id));
    let Some((standing, approval)) = standing.zip(approval.one(&tx.db).await?) else {
        return Ok(Vec::new());
    };
    let held = message::Entity::find().filter(message::Column::ApprovalId.eq(approval.id));
    let held = held.order_by_asc(message::Column::Id).all(&tx.db).await?;
    let held: Vec<_> = held.into_iter().map(Inbound::from).collect();
    let results = if standing == Standing::Blocked {
        drop_held_messages(tx, vec![approval.id], DropReason::Blocked).await?;
        Vec::new()
    } else {
        let results = route_batch(tx, &Vec::from_iter(&held)).await?;
        delete_empty_approvals(tx, vec![approval.id]).await?;
        results
    };
    if let Some(first) = held.first()
        && results.iter().all(|result| result.outcome != Outcome::Held)
    {
        withdraw_approval_requests(tx, vec![first.row.id]).await?;
    }
    Ok(results)
}

/// Drops the held messages of chats that are about to be deleted.
pub(crate) async fn drop_held_in_chats(tx: &mut Tx, chat_ids: &[&str]) -> Result<()> {
    let ids = approval::Entity::find().select_only().column(approval::Column::Id).filter(has_any(
        &tx.db,
        approval::Column::MessagingGroupId,
        chat_ids.iter().copied(),
    ));
    let ids = ids.into_tuple().all(&tx.db).await?;
    drop_held_messages(tx, ids, DropReason::NotTaken).await
}

async fn drop_held_messages(tx: &mut Tx, ids: Vec<ApprovalId>, reason: DropReason) -> Result<()> {
    let is_held = has_any(&tx.db, message::Column::ApprovalId, ids.clone());
    build_drop_update(reason).filter(is_held).exec(&tx.db).await?;
    delete_empty_approvals(tx, ids).await
}

/// Returns an update that drops messages: their content goes, and their record stays.
pub(crate) fn build_drop_update(reason: DropReason) -> UpdateMany<message::Entity> {
    build_clear_content_update()
        .col_expr(message::Column::Outcome, MessageOutcome::Dropped.into())
        .col_expr(message::Column::Reason, reason.into())
        .col_expr(message::Column::ApprovalId, Expr::null())
}

pub(crate) fn build_clear_content_update() -> UpdateMany<message::Entity> {
    use message::Column::{Attachments, Fingerprint, Metadata, Quotations, Text};
    let clear = |update: UpdateMany<_>, column| update.col_expr(column, Expr::null());
    [Text, Attachments, Quotations, Metadata, Fingerprint]
        .into_iter()
        .fold(message::Entity::update_many(), clear)
}

/// Deletes those of these approvals that no longer hold a message.
pub(crate) async fn delete_empty_approvals(tx: &mut Tx, ids: Vec<ApprovalId>) -> Result<()> {
    approval::Entity::delete_many()
        .filter(has_any(&tx.db, approval::Column::Id, ids.clone()))
        .filter(exists(select_held_messages()).not())
        .exec(&tx.db)
        .await?;
    tx.events.extend(ids.into_iter().map(Event::Approval));
    Ok(())
}
