//! Loads what [`patchbay_core::routing::reply::decide_permission`] leaves to a session's history.

use entity::{MessageKind, MessagingGroupId, SessionId, delivery, message, schedule};
use patchbay_core::error::Result;
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::reply::{Permission, decide_permission};
use patchbay_core::routing::topology::Agent;
use sea_orm::sea_query::Query;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter};

use crate::query::{exists, inline};
use crate::writer::Tx;

pub async fn is_permitted(
    tx: &Tx,
    agent: &Agent,
    session_id: SessionId,
    address: &ChatAddress,
) -> Result<bool> {
    match decide_permission(&tx.topology, agent, address) {
        Permission::Granted => Ok(true),
        Permission::Denied => Ok(false),
        Permission::IfReceivedFrom(chat_id) => has_received_from(tx, session_id, chat_id).await,
    }
}

/// A schedule carries this over from the session before a reset. Otherwise an agent that a rule
/// chose could not send its reminder.
pub async fn has_received_from(
    tx: &Tx,
    session_id: SessionId,
    chat_id: &MessagingGroupId,
) -> Result<bool> {
    let schedules = schedule::Entity::find()
        .filter(schedule::Column::SessionId.eq(session_id))
        .filter(schedule::Column::MessagingGroupId.eq(chat_id))
        .filter(schedule::Column::ReceivedFromChat.eq(true));
    let messages = delivery::Entity::find()
        .inner_join(message::Entity)
        .filter(delivery::Column::SessionId.eq(session_id))
        .filter(message::Column::Kind.eq(MessageKind::Chat))
        .filter(message::Column::MessagingGroupId.eq(chat_id));
    let select =
        Query::select().expr(inline(1)).and_where(exists(schedules).or(exists(messages))).take();
    Ok(tx.db.query_one(&select).await?.is_some())
}
