//! Deletes sessions with their deliveries, turns and replies, a bounded part at a time.

use std::collections::{BTreeSet, HashSet};

use entity::{
    SessionId, agent_group, delivery, file, message, messaging_group, outbound, session, turn,
};
use patchbay_core::error::Result;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::deleted_ids::DeletedIds;
use crate::outbox::ordering;
use crate::query::{are_equal, exists, has_any, limit_rows};
use crate::writer::Tx;

/// A row counts once, and a message once more for each [`BYTES_PER_ROW`].
const ROWS_PER_TRANSACTION: usize = 1000;
const BYTES_PER_ROW: usize = 8192;
const SESSIONS_PER_STATEMENT: u64 = 200;

/// Returns whether no session of `ids` is left.
pub async fn delete_next_part(tx: &mut Tx, ids: &DeletedIds<'_>) -> Result<bool> {
    let mut row_budget = ROWS_PER_TRANSACTION;
    // One condition with OR would use neither index.
    for (column, owner_ids) in [
        (session::Column::AgentGroupId, &ids.agents),
        (session::Column::MessagingGroupId, &ids.chats),
    ] {
        let sessions = session::Entity::find()
            .select_only()
            .column(session::Column::Id)
            .filter(has_any(&tx.db, column, owner_ids.iter().copied()))
            .order_by_asc(column)
            .limit(SESSIONS_PER_STATEMENT);
        while let session_ids @ [_, ..] =
            sessions.clone().into_tuple().all(&tx.db).await?.as_slice()
        {
            if row_budget == 0 {
                return Ok(false);
            }
            delete_sessions(tx, session_ids, &mut row_budget).await?;
        }
    }
    Ok(true)
}

/// The foreign keys would delete the dependent rows too, but in one statement of unbounded duration.
async fn delete_sessions(tx: &mut Tx, ids: &[SessionId], row_budget: &mut usize) -> Result<()> {
    *row_budget = row_budget.saturating_sub(delete_deliveries(tx, ids, *row_budget).await?);
    *row_budget -= delete_replies(tx, ids, *row_budget).await?;
    *row_budget = row_budget.saturating_sub(delete_files(tx, ids, *row_budget).await?);
    let is_own_turn = has_any(&tx.db, turn::Column::SessionId, ids.to_vec());
    let turns =
        turn::Entity::delete_many().filter(limit_rows::<turn::Model>(is_own_turn, *row_budget));
    *row_budget -= turns.exec(&tx.db).await?.rows_affected as usize;
    if *row_budget > 0 {
        let has_id = has_any(&tx.db, session::Column::Id, ids.to_vec());
        session::Entity::delete_many().filter(has_id).exec(&tx.db).await?;
        *row_budget = row_budget.saturating_sub(ids.len());
    }
    Ok(())
}

/// Also deletes the messages that no other session holds. Returns the part of `row_budget` that it
/// used, which is all of it unless no delivery is left.
async fn delete_deliveries(tx: &Tx, session_ids: &[SessionId], row_budget: usize) -> Result<usize> {
    use delivery::Column::{MessageId, Seq, SessionId};
    let db = &tx.db;
    // The order makes both statements choose the same rows.
    let next = delivery::Entity::find()
        .filter(has_any(db, SessionId, session_ids.to_vec()))
        .order_by_asc(SessionId)
        .order_by_asc(Seq);
    let (mut weight, mut message_ids) = (0, Vec::new());
    for delivery in next.clone().limit(row_budget as u64).all(db).await? {
        if weight < row_budget {
            weight += 1 + delivery.content_bytes.unsigned_abs() as usize / BYTES_PER_ROW;
            message_ids.push(delivery.message_id);
        }
    }
    let keys = next.select_only().columns([SessionId, Seq]).limit(message_ids.len() as u64);
    let key = Expr::tuple([SessionId.into_expr(), Seq.into_expr()]);
    delivery::Entity::delete_many().filter(key.in_subquery(keys.into_query())).exec(db).await?;
    let is_delivered =
        exists(delivery::Entity::find().filter(are_equal(MessageId, message::Column::Id)));
    message::Entity::delete_many()
        .filter(has_any(db, message::Column::Id, message_ids))
        .filter(is_delivered.not())
        .exec(db)
        .await?;
    Ok(weight)
}

/// Returns the part of `row_budget` that it used, which is all of it unless no file is left.
async fn delete_files(tx: &Tx, session_ids: &[SessionId], row_budget: usize) -> Result<usize> {
    let files = file::Entity::find()
        .select_only()
        .columns([file::Column::Id, file::Column::ByteCount])
        .filter(has_any(&tx.db, file::Column::SessionId, session_ids.to_vec()))
        .limit(row_budget as u64);
    let (mut weight, mut ids) = (0, Vec::new());
    for (id, byte_count) in files.into_tuple::<(i64, i64)>().all(&tx.db).await? {
        if weight < row_budget {
            weight += 1 + byte_count as usize / BYTES_PER_ROW;
            ids.push(id);
        }
    }
    if !ids.is_empty() {
        file::Entity::delete_many()
            .filter(has_any(&tx.db, file::Column::Id, ids))
            .exec(&tx.db)
            .await?;
    }
    Ok(weight)
}

/// Returns the number of deleted rows.
async fn delete_replies(tx: &mut Tx, session_ids: &[SessionId], limit: usize) -> Result<usize> {
    use outbound::Column::{Id, OrderingKey, ReadyAt, SessionId};
    let replies = outbound::Entity::find()
        .select_only()
        .columns([Id, OrderingKey])
        .expr(ReadyAt.is_not_null())
        .filter(has_any(&tx.db, SessionId, session_ids.to_vec()))
        .limit(limit as u64);
    let rows: Vec<(i64, String, bool)> = replies.into_tuple().all(&tx.db).await?;
    let has_id = has_any(&tx.db, Id, rows.iter().map(|row| row.0));
    outbound::Entity::delete_many().filter(has_id).exec(&tx.db).await?;
    let heads = rows.iter().filter(|(.., is_head)| *is_head);
    ordering::promote_queue_heads(tx, &BTreeSet::from_iter(heads.map(|row| row.1.clone()))).await?;
    Ok(rows.len())
}

pub async fn list_owners_with_sessions(tx: &Tx, ids: &DeletedIds<'_>) -> Result<HashSet<String>> {
    use session::Column::{AgentGroupId, MessagingGroupId};
    let agents = agent_group::Entity::find()
        .select_only()
        .column(agent_group::Column::Id)
        .filter(has_any(&tx.db, agent_group::Column::Id, ids.agents.iter().copied()))
        .filter(exists(
            session::Entity::find().filter(are_equal(AgentGroupId, agent_group::Column::Id)),
        ));
    let chats = messaging_group::Entity::find()
        .select_only()
        .column(messaging_group::Column::Id)
        .filter(has_any(&tx.db, messaging_group::Column::Id, ids.chats.iter().copied()))
        .filter(exists(
            session::Entity::find()
                .filter(are_equal(MessagingGroupId, messaging_group::Column::Id)),
        ));
    let mut owner_ids = HashSet::from_iter(agents.into_tuple::<String>().all(&tx.db).await?);
    owner_ids.extend(chats.into_tuple::<String>().all(&tx.db).await?);
    Ok(owner_ids)
}
