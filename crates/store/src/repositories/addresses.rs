//! Updates the traffic tables when a platform gives a chat's old address to another chat.

use entity::{OutboundStatus, draft, message, outbound, schedule};
use patchbay_core::draft::{Change, Draft};
use patchbay_core::error::Result;
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::topology::Row;
use sea_orm::sea_query::{Condition, Expr};
use sea_orm::{EntityTrait, ExprTrait, ModelTrait, QueryFilter};

use super::lists::is_undeliverable;
use crate::query::{equals_literal, limit_rows};
use crate::writer::Tx;

impl Tx {
    /// As [`Self::edit`]. Rows under a deleted alias move to its chat's own address, so that no
    /// reply goes to the chat that has the address now.
    pub async fn follow_platform(
        &mut self,
        edit: impl FnOnce(&mut Draft) -> Result<()>,
    ) -> Result<()> {
        let changes = self.edit(|draft| edit(draft).map(|()| draft.changes().to_vec())).await?;
        for change in changes {
            let Change::Delete(Row::Alias(alias)) = change else { continue };
            let chat = self.topology.chats.get(&alias.messaging_group_id);
            let Some(chat) = chat.filter(|chat| chat.platform_id != alias.platform_id) else {
                continue;
            };
            let addresses = [alias.address(), chat.address()];
            let is_pending = equals_literal(outbound::Column::Status, OutboundStatus::Pending);
            self.change_address::<message::Model>(&addresses, None).await?;
            self.change_address::<schedule::Model>(&addresses, None).await?;
            self.change_address::<draft::Model>(&addresses, None).await?;
            self.change_address::<outbound::Model>(&addresses, Some(is_pending)).await?;
            self.change_address::<outbound::Model>(&addresses, Some(is_undeliverable())).await?;
        }
        Ok(())
    }

    async fn change_address<M: ModelTrait>(
        &self,
        [old, new]: &[ChatAddress; 2],
        filter: Option<Expr>,
    ) -> Result<()> {
        let has_old_address = Condition::all()
            .add(Expr::col("channel_type").eq(&old.platform))
            .add(Expr::col("account").eq(&old.account))
            .add(Expr::col("platform_id").eq(&old.id))
            .add_option(filter);
        let update = M::Entity::update_many()
            .col_expr("channel_type", Expr::val(&new.platform))
            .col_expr("account", Expr::val(&new.account))
            .col_expr("platform_id", Expr::val(&new.id))
            .filter(limit_rows::<M>(has_old_address, 5000));
        while update.clone().exec(&self.db).await?.rows_affected > 0 {}
        Ok(())
    }
}
