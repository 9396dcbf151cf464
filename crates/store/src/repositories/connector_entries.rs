//! The connectors' key-value state, and the queries of their catch-up and id changes.

use std::collections::HashSet;

use entity::connector_entry::{Column, Entity, Model};
use entity::{Timestamp, approval, failed_event, message};
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{
    ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use super::connectors::AccountKey;
use crate::Store;
use crate::writer::Tx;
use patchbay_core::error::Result;
use patchbay_core::limits::MAX_BATCH_SIZE;
use patchbay_core::routing::address::ChatAddress;

impl Store {
    pub async fn get_connector_entry(
        &self,
        key: &AccountKey,
        entry_key: &str,
    ) -> Result<Option<String>> {
        let id = (key.platform.clone(), key.account.clone(), entry_key.to_owned());
        Ok(Entity::find_by_id(id).one(&self.node.readers).await?.map(|entry| entry.value))
    }

    /// Returns those of `external_ids` that the account has received from `since` on, in the chat
    /// `chat_id` if that is set.
    pub async fn find_stored_external_ids(
        &self,
        key: &AccountKey,
        chat_id: Option<String>,
        external_ids: Vec<String>,
        since: Timestamp,
    ) -> Result<HashSet<String>> {
        let (db, mut stored_ids) = (&self.node.readers, HashSet::new());
        if external_ids.is_empty() {
            return Ok(stored_ids);
        }
        // Ids grow with time, so both queries read only the end of the primary key.
        let last_older_id: Option<i64> = message::Entity::find()
            .select_only()
            .column(message::Column::Id)
            .filter(message::Column::ReceivedAt.lt(since))
            .order_by_desc(message::Column::Id)
            .into_tuple()
            .one(db)
            .await?;
        for batch in external_ids.chunks(MAX_BATCH_SIZE) {
            let query = message::Entity::find()
                .select_only()
                .column(message::Column::ExternalId)
                .filter(message::Column::Id.gt(last_older_id.unwrap_or(0)))
                .filter(message::Column::ChannelType.eq(&key.platform))
                .filter(message::Column::Account.eq(&key.account))
                .apply_if(chat_id.as_ref(), |query, id| {
                    query.filter(message::Column::PlatformId.eq(id))
                })
                .filter(message::Column::ExternalId.is_in(batch));
            stored_ids.extend(query.into_tuple::<String>().all(db).await?);
        }
        Ok(stored_ids)
    }
}

impl Tx {
    pub async fn set_connector_entry(&mut self, entry: Model) -> Result<()> {
        let mut conflict =
            OnConflict::columns([Column::ChannelType, Column::Account, Column::EntryKey]);
        Entity::insert(entry.into_active_model())
            .on_conflict(conflict.update_column(Column::Value).to_owned())
            .exec_without_returning(&self.db)
            .await?;
        Ok(())
    }

    /// Attributes the traffic of the direct chat `from` to the sender `to_id`, so that an erasure or
    /// an approval under the new id covers it.
    pub async fn reassign_sender(&mut self, from: &ChatAddress, to_id: &str) -> Result<()> {
        failed_event::Entity::update_many()
            .col_expr(failed_event::Column::Sender, Expr::val(to_id))
            .filter(failed_event::Column::ChannelType.eq(&from.platform))
            .filter(failed_event::Column::Sender.eq(&from.id))
            .exec(&self.db)
            .await?;
        let Some(chat_id) = self.topology.chat_at(from).map(|chat| chat.id.clone()) else {
            return Ok(());
        };
        message::Entity::update_many()
            .col_expr(message::Column::Sender, Expr::val(to_id))
            .filter(message::Column::MessagingGroupId.eq(&chat_id))
            .filter(message::Column::Sender.eq(&from.id))
            .exec(&self.db)
            .await?;
        let of_sender = |id: &str| {
            sea_orm::Condition::all()
                .add(approval::Column::MessagingGroupId.eq(&chat_id))
                .add(approval::Column::Sender.eq(id))
        };
        // A chat has at most one approval for each sender.
        if approval::Entity::find().filter(of_sender(to_id)).one(&self.db).await?.is_none() {
            approval::Entity::update_many()
                .col_expr(approval::Column::Sender, Expr::val(to_id))
                .filter(of_sender(&from.id))
                .exec(&self.db)
                .await?;
        }
        Ok(())
    }
}
