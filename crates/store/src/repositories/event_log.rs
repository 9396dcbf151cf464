//! The stored events that subscriptions follow.
//!
//! Ids come from one counter and commit in order, so an id is a cursor. A new message or session is
//! its own event, which keeps `event_log` off the routing path. Every other event gets a row there.

use entity::event_log_entry::{Column, Entity, EventKind, Model};
use entity::{MessageKind, MessagingGroupId, audit_entry, id_counter, message, session};
use patchbay_core::error::Result;
use sea_orm::sea_query::{Asterisk, Expr, Query, SelectStatement, UnionType};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};

use crate::Store;
use crate::database::with_timeout;
use crate::events::Event;
use crate::query::{equals_literal, exists, inline, insert_models};
use crate::writer::Tx;

/// The events of one subscription.
#[derive(Clone, Copy, PartialEq)]
pub enum EventSource {
    Messages,
    Sessions,
    Approvals,
    Failures,
    Escalations,
    /// The audit log, whose cursor is the revision.
    Topology,
}

impl EventSource {
    fn list_kinds(self) -> &'static [EventKind] {
        match self {
            Self::Messages => &[EventKind::Message],
            Self::Sessions => &[EventKind::Session],
            Self::Approvals => &[EventKind::Approval],
            Self::Failures => &[EventKind::DeadTurn, EventKind::UndeliverableReply],
            Self::Escalations => &[EventKind::Escalation],
            Self::Topology => &[EventKind::Topology],
        }
    }

    pub fn includes(self, event: &Event) -> bool {
        describe_event(event).is_some_and(|(kind, ..)| self.list_kinds().contains(&kind))
    }
}

/// Returns the `kind`, `row_id` and `messaging_group_id` of an event that a subscription reports.
fn describe_event(event: &Event) -> Option<(EventKind, i64, Option<&MessagingGroupId>)> {
    Some(match event {
        Event::Routed(id) => (EventKind::Message, id.0, None),
        Event::Session(id) => (EventKind::Session, id.0, None),
        Event::Approval(id) => (EventKind::Approval, id.0, None),
        Event::TurnDead(id) => (EventKind::DeadTurn, id.0, None),
        Event::ReplyUndeliverable(id) => (EventKind::UndeliverableReply, id.0, None),
        Event::Escalated { chat_id, session_id } => {
            (EventKind::Escalation, session_id.0, Some(chat_id))
        }
        Event::Topology { revision } => (EventKind::Topology, *revision, None),
        _ => return None,
    })
}

/// Logs the transaction's events. Rows with an id above `initial_last_id` are new in it.
pub(crate) async fn save_events(tx: &mut Tx, initial_last_id: i64) -> Result<()> {
    let mut entries = Vec::new();
    for (kind, row_id, chat_id) in tx.events.iter().filter_map(describe_event) {
        if !matches!(kind, EventKind::Message | EventKind::Session) || row_id <= initial_last_id {
            let (id, messaging_group_id) = (tx.ids.allocate(), chat_id.cloned());
            entries.push(Model { id, kind, row_id, messaging_group_id, created_at: tx.now });
        }
    }
    insert_models(&tx.db, &entries).await
}

/// Presents the rows of another table as entries of the log.
fn select_as_entries<E: EntityTrait>(rows: Select<E>, id: E::Column, kind: EventKind) -> Select<E> {
    rows.select_only()
        .expr_as(id.into_expr(), "id")
        .expr_as(inline(kind), "kind")
        .expr_as(id.into_expr(), "row_id")
        .expr_as(Expr::null().cast_as("TEXT"), "messaging_group_id")
        .expr_as(inline(0).cast_as("BIGINT"), "created_at")
}

impl Store {
    /// Returns the id of the newest traffic row.
    pub async fn load_last_id(&self) -> Result<i64> {
        let counter = with_timeout(id_counter::Entity::find().one(&self.node.readers)).await?;
        Ok(counter.map_or(0, |counter| counter.last_id))
    }

    /// Returns the first `limit` events after `cursor`, in order.
    pub async fn load_events(
        &self,
        source: EventSource,
        cursor: i64,
        limit: usize,
    ) -> Result<Vec<Model>> {
        fn select_page<E: EntityTrait>(
            rows: Select<E>,
            id: E::Column,
            (cursor, limit): (i64, u64),
        ) -> SelectStatement {
            let page = rows.filter(id.gt(cursor)).order_by_asc(id).limit(limit).into_query();
            Query::select().column(Asterisk).from_subquery(page, "page").take()
        }
        fn select_new_rows<E: EntityTrait>(
            rows: Select<E>,
            id: E::Column,
            kind: EventKind,
            page: (i64, u64),
        ) -> SelectStatement {
            select_page(select_as_entries(rows, id, kind), id, page)
        }
        let (page, kinds) = ((cursor, limit as u64), source.list_kinds());
        let new_rows = match source {
            EventSource::Messages => {
                let is_from_chat = equals_literal(message::Column::Kind, MessageKind::Chat);
                // Both events of a released message would show it as it is now.
                let releases = Entity::find()
                    .filter(equals_literal(Column::Kind, EventKind::Message))
                    .filter(Column::RowId.into_expr().eq(message::Column::Id.into_expr()));
                let messages =
                    message::Entity::find().filter(is_from_chat.and(exists(releases).not()));
                Some(select_new_rows(messages, message::Column::Id, kinds[0], page))
            }
            EventSource::Sessions => {
                Some(select_new_rows(session::Entity::find(), session::Column::Id, kinds[0], page))
            }
            EventSource::Topology => Some(select_new_rows(
                audit_entry::Entity::find(),
                audit_entry::Column::Revision,
                kinds[0],
                page,
            )),
            _ => None,
        };
        // One statement reads both tables, so that it sees the same commits in each.
        let logged = Entity::find().filter(Column::Kind.is_in(kinds.iter().copied()));
        let mut union = select_page(logged, Column::Id, page);
        union.unions(new_rows.map(|rows| (UnionType::All, rows)));
        let mut select = Entity::find().order_by_asc(Column::Id).limit(page.1);
        QuerySelect::query(&mut select).from_clear().from_subquery(union, Entity);
        let mut entries: Vec<Model> = self.reads.load_rows(select).await?;
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }
}
