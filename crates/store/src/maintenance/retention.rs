//! Deletes history that is older than `retention_days`. Unfinished work is never deleted.
//!
//! A schedule keeps its session, and the turn and messages that created it, because a block or an
//! erasure finds the schedule through them.

use entity::{
    Millis, OutboundStatus, ScheduleStatus, Timestamp, TurnStatus, delivery, erased_message,
    event_log_entry, inbound_message, message, outbound, schedule, session, turn,
};
use patchbay_core::error::Result;
use patchbay_core::routing::DAY;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, ModelTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
};

use super::ROWS_PER_TRANSACTION;
use crate::Store;
use crate::database::with_timeout;
use crate::query::{ColumnOf, are_equal, exists, get_id_column, has_any, inline};

impl Store {
    pub async fn apply_retention(&self) -> Result<()> {
        let Some(days) = self.refresh_topology().await?.settings().retention_days else {
            return Ok(());
        };
        let cutoff = self.node.clock.now() - Millis::from(days) * DAY;
        let last_run = schedule::Column::LastRunAt;
        let is_done = (schedule::Column::Status.eq(ScheduleStatus::Done))
            .and(last_run.is_null().or(last_run.lt(cutoff)));
        let is_finished =
            outbound::Column::Status.is_in([OutboundStatus::Sent, OutboundStatus::Discarded]);
        let is_invalid = inbound_message::Column::Error.is_not_null();
        self.prune::<inbound_message::Model>(
            inbound_message::Column::CreatedAt,
            cutoff,
            is_invalid,
        )
        .await?;
        let logged_at = event_log_entry::Column::CreatedAt;
        self.prune::<event_log_entry::Model>(logged_at, cutoff, inline(true)).await?;
        let received_at = erased_message::Column::ReceivedAt;
        self.prune::<erased_message::Model>(received_at, cutoff, inline(true)).await?;
        self.prune::<schedule::Model>(schedule::Column::CreatedAt, cutoff, is_done).await?;
        self.prune::<message::Model>(message::Column::ReceivedAt, cutoff, is_message_unneeded())
            .await?;
        self.prune::<outbound::Model>(outbound::Column::CreatedAt, cutoff, is_finished).await?;
        self.delete_unused_files().await?;
        self.prune::<turn::Model>(turn::Column::ClaimedAt, cutoff, is_turn_unneeded(cutoff))
            .await?;
        self.prune::<session::Model>(
            session::Column::CreatedAt,
            cutoff,
            is_session_unneeded(cutoff),
        )
        .await
    }

    /// Deletes the rows that match `condition` and whose `time_column`, which grows with the id,
    /// is before `cutoff`.
    async fn prune<M: ModelTrait>(
        &self,
        time_column: ColumnOf<M>,
        cutoff: Timestamp,
        condition: Expr,
    ) -> Result<()> {
        let (db, id_column) = (&self.node.readers, get_id_column::<M>());
        let is_deletable = time_column.lt(cutoff).and(condition);
        let mut after_id = 0_i64;
        loop {
            let page = M::Entity::find()
                .select_only()
                .columns([id_column, time_column])
                .expr(Expr::case(is_deletable.clone(), inline(true)).finally(inline(false)))
                .filter(id_column.gt(after_id))
                .order_by_asc(id_column)
                .limit(ROWS_PER_TRANSACTION as u64);
            let rows: Vec<(i64, Timestamp, bool)> = with_timeout(page.into_tuple().all(db)).await?;
            let ids = Vec::from_iter(rows.iter().filter(|row| row.2).map(|row| row.0));
            if !ids.is_empty() {
                let delete = M::Entity::delete_many().filter(has_any(db, id_column, ids));
                self.execute_in_transaction(delete.filter(is_deletable.clone())).await?;
            }
            match rows.last() {
                Some(&(id, time, _)) if time < cutoff => after_id = id,
                _ => return Ok(()),
            }
        }
    }
}

fn is_message_unneeded() -> Expr {
    let seq = || delivery::Column::Seq.into_expr();
    let is_waiting = (seq().gt(session::Column::DoneSeq.into_expr()))
        .and(seq().lte(session::Column::LastWakeSeq.into_expr()));
    let turns = turn::Entity::find()
        .filter(are_equal(turn::Column::SessionId, delivery::Column::SessionId))
        .filter(seq().lte(turn::Column::LastSeq.into_expr()));
    let dead_turns = turns
        .clone()
        .filter(turn::Column::Status.into_expr().eq(inline(TurnStatus::Dead)))
        .filter(seq().gte(turn::Column::FirstSeq.into_expr()));
    // The attempts at a message are among the first turns after it, so no later one is read.
    let attempts = turns
        .select_only()
        .columns([turn::Column::Id, turn::Column::FirstSeq])
        .filter(turn::Column::Id.into_expr().gt(delivery::Column::MessageId.into_expr()))
        .order_by_asc(turn::Column::Id)
        .limit(10);
    let attempts_with_schedule = Query::select()
        .expr(inline(1))
        .from_subquery(attempts.into_query(), "attempt")
        .and_where(seq().gte(Expr::col(("attempt", "first_seq"))))
        .and_where(exists(
            schedule::Entity::find()
                .filter(schedule::Column::FromTurnId.into_expr().equals(("attempt", "id"))),
        ))
        .take();
    let needed_deliveries = delivery::Entity::find()
        .inner_join(session::Entity)
        .filter(are_equal(delivery::Column::MessageId, message::Column::Id))
        .filter(is_waiting.or(exists(dead_turns)).or(Expr::exists(attempts_with_schedule)));
    (message::Column::ApprovalId.is_null())
        .and(has_no::<schedule::Entity>(schedule::Column::CauseId, message::Column::Id))
        .and(exists(needed_deliveries).not())
}

fn is_turn_unneeded(cutoff: Timestamp) -> Expr {
    (turn::Column::Status.is_not_in([TurnStatus::Leased, TurnStatus::Dead]))
        .and(turn::Column::FinishedAt.lt(cutoff))
        .and(has_no::<schedule::Entity>(schedule::Column::FromTurnId, turn::Column::Id))
}

fn is_session_unneeded(cutoff: Timestamp) -> Expr {
    (session::Column::ClosedAt.lt(cutoff))
        .and(has_no::<delivery::Entity>(delivery::Column::SessionId, session::Column::Id))
        .and(has_no::<outbound::Entity>(outbound::Column::SessionId, session::Column::Id))
        .and(has_no::<schedule::Entity>(schedule::Column::SessionId, session::Column::Id))
}

/// Returns the condition that no row of `E` has `outer_column`'s value in `column`.
fn has_no<E: EntityTrait>(column: E::Column, outer_column: impl ColumnTrait) -> Expr {
    exists(E::find().filter(are_equal(column, outer_column))).not()
}
