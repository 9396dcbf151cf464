//! The turns and replies that followed a message in the sessions that it woke.

use entity::{MessageId, delivery, outbound, turn};
use patchbay_core::error::Result;
use patchbay_core::limits::MAX_PAGE_SIZE;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use super::Reads;

impl Reads {
    /// Returns the newest in each session, because a retried turn delivers its messages again.
    pub async fn load_waking_deliveries(
        &self,
        message_id: MessageId,
    ) -> Result<Vec<delivery::Model>> {
        let select = delivery::Entity::find().filter(delivery::Column::MessageId.eq(message_id));
        let mut deliveries: Vec<delivery::Model> = self.load_rows(select).await?;
        deliveries.retain(|delivery| delivery.wake);
        deliveries.sort_by_key(|delivery| (delivery.session_id, -delivery.seq));
        deliveries.dedup_by_key(|delivery| delivery.session_id);
        Ok(deliveries)
    }

    pub async fn load_last_turn(&self, delivery: &delivery::Model) -> Result<Option<turn::Model>> {
        let may_hold_delivery = match delivery.cancelled_turn_id {
            Some(id) => turn::Column::Id.eq(id),
            // A turn that was never leased holds only the deliveries that name it.
            None => turn::Column::LeaseUntil.into_expr().ne(turn::Column::ClaimedAt.into_expr()),
        };
        let select = turn::Entity::find()
            .filter(may_hold_delivery)
            .filter(turn::Column::SessionId.eq(delivery.session_id))
            // All ids come from one counter, so this skips the session's older turns.
            .filter(turn::Column::Id.gt(delivery.message_id))
            .filter(turn::Column::FirstSeq.lte(delivery.seq))
            .filter(turn::Column::LastSeq.gte(delivery.seq))
            .order_by_desc(turn::Column::Id)
            .limit(1);
        Ok(self.load_rows(select).await?.pop())
    }

    /// Returns the first page of them, oldest first.
    pub async fn load_replies(&self, turn: &turn::Model) -> Result<Vec<outbound::Model>> {
        let select = outbound::Entity::find()
            .filter(outbound::Column::SessionId.eq(turn.session_id))
            .filter(outbound::Column::AfterSeq.eq(turn.last_seq))
            .order_by_asc(outbound::Column::Id)
            .limit(MAX_PAGE_SIZE as u64);
        let mut replies: Vec<outbound::Model> = self.load_rows(select).await?;
        replies.sort_by_key(|reply| reply.id);
        Ok(replies)
    }
}
