//! Keeps queued work ready when the clock steps backward.

use entity::{Millis, Timestamp, TurnStatus, outbound, routing_counter, session, turn};
use patchbay_core::error::Result;
use patchbay_core::routing::SECOND;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter};

use super::WriterConnection;
use crate::query::equals_literal;

/// After a step of at most this much, time stands still until the clock has caught up.
const MAX_ABSORBED_STEP: Millis = SECOND;

/// Returns the time for a transaction, and whether it has moved the queues back with the clock.
/// That keeps the order of ready work, and the remaining time of each lease, back-off and limit.
pub async fn compensate(
    db: &WriterConnection,
    now: Timestamp,
    last_commit_at: Timestamp,
) -> Result<(Timestamp, bool)> {
    let step = last_commit_at.0 - now.0;
    if step <= MAX_ABSORBED_STEP {
        return Ok((Ord::max(now, last_commit_at), false));
    }
    tracing::warn!(step_ms = step, "the clock stepped backward; moving the queues back with it");
    let is_queued = || Expr::col("ready_at").is_not_null();
    let is_leased = equals_literal(turn::Column::Status, TurnStatus::Leased);
    let is_running = routing_counter::Column::ExpiresAt.gt(now);
    let counter_columns = [routing_counter::Column::StartedAt, routing_counter::Column::ExpiresAt];
    subtract::<session::Entity>(db, &[session::Column::ReadyAt], is_queued(), step).await?;
    subtract::<outbound::Entity>(db, &[outbound::Column::ReadyAt], is_queued(), step).await?;
    subtract::<turn::Entity>(db, &[turn::Column::LeaseUntil], is_leased, step).await?;
    subtract::<routing_counter::Entity>(db, &counter_columns, is_running, step).await?;
    Ok((now, true))
}

async fn subtract<E: EntityTrait>(
    db: &WriterConnection,
    columns: &[E::Column],
    condition: Expr,
    step: Millis,
) -> Result<()> {
    let mut update = E::update_many().filter(condition);
    for column in columns {
        update = update.col_expr(*column, column.into_expr().sub(step));
    }
    update.exec(db).await?;
    Ok(())
}
