//! Tells sessions about their undeliverable replies. A blocked backlog gets one notice.

use std::collections::{HashMap, HashSet};

use entity::{BlockReason, MessageKind, SessionId, delivery, message, outbound, session};
use patchbay_core::error::Result;
use patchbay_core::routing::reply::build_notice;
use patchbay_core::unit_of_work::{DeliveryOptions, UnitOfWork};
use sea_orm::sea_query::Query;
use sea_orm::{ColumnTrait, ConnectionTrait, ExprTrait};

use crate::query::{are_equal, has_any, track_by_ids};
use crate::writer::Tx;

/// How many of a session's newest deliveries are searched for an earlier notice.
const SEARCH_WINDOW: i64 = 50;

/// The session, the chat's `platform_id` and the reason.
type BacklogKey = (SessionId, String, BlockReason);

#[derive(Default)]
pub struct FailureNotices {
    /// Each with whether it stands for further replies.
    replies: Vec<(SessionId, outbound::Model, bool)>,
    /// The index in `replies` of the first reply of each backlog.
    backlogs: HashMap<BacklogKey, usize>,
}

impl FailureNotices {
    /// `was_queued` is false for a reply that is blocked as it is written.
    pub fn add(&mut self, reply: &outbound::Model, was_queued: bool) {
        let Some(session_id) = reply.session_id else { return };
        if let Some(reason) = reply.block_reason.filter(|_| was_queued) {
            let key = (session_id, reply.platform_id.clone(), reason);
            let index = *self.backlogs.entry(key).or_insert(self.replies.len());
            if let Some((.., has_backlog)) = self.replies.get_mut(index) {
                *has_backlog = true;
                return;
            }
        }
        self.replies.push((session_id, reply.clone(), false));
    }

    pub async fn post(self, tx: &mut Tx, work: &mut UnitOfWork) -> Result<()> {
        let reported_keys = self.list_reported_backlogs(tx).await?;
        let reported: HashSet<_> =
            reported_keys.iter().filter_map(|key| self.backlogs.get(key)).collect();
        let session_ids = self.replies.iter().map(|(id, ..)| *id).collect();
        track_by_ids(&tx.db, &mut work.sessions, session_ids).await?;
        for (index, (session_id, reply, has_backlog)) in self.replies.iter().enumerate() {
            if !reported.contains(&index) {
                let notice = build_notice(&tx.topology, reply, *has_backlog);
                work.post_message(&mut tx.ids, &[*session_id], notice, DeliveryOptions::default());
            }
        }
        Ok(())
    }

    /// Returns the backlogs that an earlier transaction has reported in a notice which still waits.
    async fn list_reported_backlogs(&self, tx: &Tx) -> Result<Vec<BacklogKey>> {
        use delivery::Column::Seq;
        if self.backlogs.is_empty() {
            return Ok(Vec::new());
        }
        let session_ids = self.backlogs.keys().map(|key| key.0);
        let select = Query::select()
            .exprs([
                session::Column::Id.into_expr(),
                outbound::Column::PlatformId.into_expr(),
                outbound::Column::BlockReason.into_expr(),
            ])
            .from(session::Entity)
            .inner_join(
                delivery::Entity,
                are_equal(delivery::Column::SessionId, session::Column::Id),
            )
            .inner_join(
                message::Entity,
                are_equal(message::Column::Id, delivery::Column::MessageId),
            )
            .inner_join(outbound::Entity, are_equal(outbound::Column::Id, message::Column::CauseId))
            .and_where(has_any(&tx.db, session::Column::Id, session_ids))
            .and_where(Seq.into_expr().gt(session::Column::LastSeq.into_expr().sub(SEARCH_WINDOW)))
            .and_where(Seq.into_expr().gt(session::Column::DoneSeq.into_expr()))
            .and_where(message::Column::Kind.eq(MessageKind::Notice))
            .and_where(outbound::Column::BlockReason.is_not_null())
            .take();
        let rows = tx.db.query_all(&select).await?;
        rows.iter().map(|row| Ok(row.try_get_many_by_index()?)).collect()
    }
}
