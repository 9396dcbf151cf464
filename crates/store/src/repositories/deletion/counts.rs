//! Counts the history that goes with an agent or a chat.

use entity::{OutboundStatus, delivery, outbound, session};
use patchbay_core::draft::Draft;
use patchbay_core::error::Result;
use sea_orm::sea_query::{Expr, Func, Query};
use sea_orm::{ColumnTrait, ConnectionTrait, ExprTrait};

use super::deleted_ids::{DeletedIds, read_count};
use crate::Store;
use crate::query::{equals_literal, inline};
use crate::tables::TABLES;

/// The id of an agent or a chat.
pub enum Owner {
    Agent(String),
    Chat(String),
}

#[derive(Default)]
pub struct DeletionCounts {
    pub sessions: i64,
    pub waiting_sessions: i64,
    /// Those that no other session holds.
    pub messages: i64,
    pub unsent_replies: i64,
    pub schedules: i64,
    /// Each table that loses rows through a foreign key, with their number.
    pub rows: Vec<(&'static str, i64)>,
}

/// What all the deletions of a draft delete with them.
#[derive(Default)]
pub struct History {
    pub sessions: i64,
    pub deliveries: i64,
    pub schedules: i64,
}

impl Store {
    pub async fn count_deleted_history(&self, draft: &Draft) -> Result<History> {
        let (db, Some(ids)) = (&self.node.readers, DeletedIds::of(draft)) else {
            return Ok(History::default());
        };
        Ok(History {
            sessions: ids.count(db, "sessions", None).await?,
            deliveries: ids.count(db, "deliveries", None).await?,
            schedules: ids.count(db, "schedules", None).await?,
        })
    }

    pub async fn count_deleted_rows(&self, owner: &Owner) -> Result<DeletionCounts> {
        let db = &self.node.readers;
        let ids = match owner {
            Owner::Agent(id) => DeletedIds { agents: vec![id], chats: Vec::new() },
            Owner::Chat(id) => DeletedIds { agents: Vec::new(), chats: vec![id] },
        };
        let mut rows = Vec::new();
        for table in TABLES.iter() {
            rows.push((table.name, ids.count(db, table.name, None).await?));
        }
        rows.retain(|(_, row_count)| *row_count > 0);
        let get_count = |table| rows.iter().find(|(name, _)| *name == table).map_or(0, |it| it.1);
        let is_pending = equals_literal(outbound::Column::Status, OutboundStatus::Pending);
        let is_waiting = session::Column::ReadyAt.is_not_null();
        Ok(DeletionCounts {
            sessions: get_count("sessions"),
            schedules: get_count("schedules"),
            waiting_sessions: ids.count(db, "sessions", Some(is_waiting)).await?,
            unsent_replies: ids.count(db, "outbox", Some(is_pending)).await?,
            messages: count_exclusive_messages(db, &ids).await?,
            rows,
        })
    }
}

async fn count_exclusive_messages(db: &impl ConnectionTrait, ids: &DeletedIds<'_>) -> Result<i64> {
    let Some((mut deliveries, mut sessions)) =
        ids.select(db, "deliveries").zip(ids.select(db, "sessions"))
    else {
        return Ok(0);
    };
    let message_id = || delivery::Column::MessageId.into_expr();
    let in_other_session = Query::select()
        .expr(inline(1))
        .from_as(delivery::Entity, "other")
        .and_where(Expr::col(("other", "message_id")).eq(message_id()))
        .and_where(
            Expr::exists(
                sessions
                    .expr(inline(1))
                    .and_where(session::Column::Id.into_expr().equals(("other", "session_id")))
                    .take(),
            )
            .not(),
        )
        .take();
    deliveries
        .expr(Func::count_distinct(message_id()))
        .and_where(Expr::exists(in_other_session).not());
    read_count(db, &deliveries).await
}
