//! Deletes what is only kept for a limited time: dropped and held messages, routing counters and
//! unused chats.

use entity::{
    ApprovalId, MessageId, MessageOutcome, Millis, Timestamp, message, outbound, routing_counter,
};
use patchbay_core::error::Result;
use patchbay_core::routing::DAY;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use super::ROWS_PER_TRANSACTION;
use crate::Store;
use crate::database::{with_long_timeout, with_timeout};
use crate::outbox::notices::{is_approval_request, withdraw_approval_requests};
use crate::query::{equals_literal, has_any};
use crate::repositories::approvals::delete_empty_approvals;
use crate::repositories::lists::is_undelivered;
use crate::writer::{Actor, Tx};

const UNDELIVERED_RETENTION: Millis = 7 * DAY;

impl Store {
    pub async fn delete_expired_rows(&self) -> Result<()> {
        self.delete_expired_messages(MessageOutcome::Held).await?;
        self.delete_expired_messages(MessageOutcome::Dropped).await?;
        self.delete_expired_counters().await?;
        self.delete_expired_usage_totals().await?;
        self.delete_ended_drafts().await?;
        self.delete_unused_files().await?;
        self.delete_unused_chats().await
    }

    async fn delete_expired_messages(&self, outcome: MessageOutcome) -> Result<()> {
        let cutoff = self.node.clock.now() - UNDELIVERED_RETENTION;
        let oldest = message::Entity::find()
            .select_only()
            .columns([message::Column::Id, message::Column::ReceivedAt])
            .filter(equals_literal(message::Column::Outcome, outcome))
            .filter(is_undelivered())
            .order_by_asc(message::Column::Id)
            .limit(ROWS_PER_TRANSACTION as u64);
        loop {
            let rows: Vec<(MessageId, Timestamp)> =
                with_timeout(oldest.clone().into_tuple().all(&self.node.readers)).await?;
            let ids =
                Vec::from_iter(rows.into_iter().filter(|row| row.1 < cutoff).map(|row| row.0));
            if ids.is_empty() {
                return Ok(());
            }
            let actor = Actor::internal("maintenance");
            self.writer.transact(&actor, |tx| Box::pin(delete_undelivered(tx, ids))).await?;
        }
    }

    async fn delete_expired_counters(&self) -> Result<()> {
        use routing_counter::Column::{CounterKey, ExpiresAt};
        let (db, is_expired) = (&self.node.readers, ExpiresAt.lt(self.node.clock.now()));
        let mut after_key = String::new();
        loop {
            let page = routing_counter::Entity::find()
                .select_only()
                .column(CounterKey)
                .filter(CounterKey.gt(&after_key))
                .filter(is_expired.clone())
                .order_by_asc(CounterKey)
                .limit(ROWS_PER_TRANSACTION as u64);
            let keys: Vec<String> = with_long_timeout(page.into_tuple().all(db)).await?;
            let Some(last_key) = keys.last() else { return Ok(()) };
            after_key.clone_from(last_key);
            let delete =
                routing_counter::Entity::delete_many().filter(has_any(db, CounterKey, keys));
            self.execute_in_transaction(delete.filter(is_expired.clone())).await?;
        }
    }
}

/// Deletes those of these messages that are in no session, and the approvals that they leave empty.
async fn delete_undelivered(tx: &mut Tx, ids: Vec<MessageId>) -> Result<()> {
    let approval_ids = list_approvals_of(tx, ids.clone()).await?;
    // An erasure finds these requests only through the messages, so they cannot outlast them.
    withdraw_approval_requests(tx, ids.clone()).await?;
    outbound::Entity::update_many()
        .col_expr(outbound::Column::Text, "".into())
        .filter(is_approval_request(&tx.db, ids.clone()))
        .exec(&tx.db)
        .await?;
    message::Entity::delete_many()
        .filter(has_any(&tx.db, message::Column::Id, ids))
        .filter(message::Column::Outcome.ne(MessageOutcome::Delivered))
        .exec(&tx.db)
        .await?;
    delete_empty_approvals(tx, approval_ids).await
}

pub(super) async fn list_approvals_of(tx: &Tx, ids: Vec<MessageId>) -> Result<Vec<ApprovalId>> {
    let select = message::Entity::find().select_only().column(message::Column::ApprovalId);
    let select = select.filter(has_any(&tx.db, message::Column::Id, ids));
    let approval_ids: Vec<Option<ApprovalId>> = select.into_tuple().all(&tx.db).await?;
    Ok(approval_ids.into_iter().flatten().collect())
}
