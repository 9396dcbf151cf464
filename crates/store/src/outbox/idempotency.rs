//! Applies an operator's reply once, however often its request is repeated.

use entity::{FileId, outbound, routing_counter};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};

use super::operator::{self, ReplyTarget};
use crate::query::insert_models;
use crate::writer::Tx;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::counters::CounterKey;
use patchbay_core::routing::{DAY, digest};

/// As [`operator::reply`]. If the same request was applied with `idempotency_key` within a day, returns
/// its reply and writes nothing.
pub async fn reply_once(
    tx: &mut Tx,
    idempotency_key: String,
    target: ReplyTarget,
    text: String,
    file_ids: Vec<FileId>,
) -> Result<outbound::Model> {
    let request = digest::text(&[&idempotency_key, &format!("{target:?} {file_ids:?}"), &text]);
    let counter =
        CounterKey::OperatorReply { idempotency_key: &request }.build_counter(1, tx.now, DAY);
    let stored = routing_counter::Entity::find_by_id(&counter.counter_key).one(&tx.db).await?;
    if let Some(stored) = stored {
        if stored.expires_at > tx.now {
            // The counter and the reply were written in one transaction, so they have the same time.
            let content = match file_ids.first().filter(|_| text.is_empty()) {
                Some(file_id) => outbound::Column::FileId.eq(*file_id),
                None => outbound::Column::Text.eq(text),
            };
            let reply = outbound::Entity::find()
                .filter(outbound::Column::CreatedAt.eq(stored.started_at))
                .filter(content)
                .order_by_asc(outbound::Column::Id);
            return reply.one(&tx.db).await?.ok_or_else(|| {
                Error::conflict(
                    "the reply with this `idempotencyKey` was written, and has been deleted",
                )
            });
        }
        routing_counter::Entity::delete_by_id(stored.counter_key).exec(&tx.db).await?;
    }
    let reply = operator::reply(tx, target, text, file_ids).await?;
    insert_models(&tx.db, &[counter]).await.map(|()| reply)
}
