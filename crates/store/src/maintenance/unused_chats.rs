//! Deletes the chats that routing registered, that nobody edited and that hold no history, and then
//! their audit entries. Otherwise anyone who can write to a bot could grow the configuration for ever.

use entity::{
    Millis, audit_entry, audit_transaction, message, messaging_group, outbound, topology_revision,
};
use patchbay_core::error::Result;
use patchbay_core::routing::MINUTE;
use patchbay_core::routing::topology::TableName;
use sea_orm::sea_query::{Condition, Expr, Query};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select,
};

use super::ROWS_PER_TRANSACTION;
use crate::Store;
use crate::database::with_long_timeout;
use crate::query::{are_equal, exists, has_any, inline};
use crate::tables::TABLES;
use crate::writer::{Actor, ROUTER_ACTOR, Tx};

const EXPIRY_ACTOR: &str = "expiry";
/// Long enough for every node to have replayed a deletion. One that has not reloads the tables.
const AUDIT_ENTRY_RETENTION: Millis = MINUTE;

impl Store {
    pub(super) async fn delete_unused_chats(&self) -> Result<()> {
        use messaging_group::Column::Id;
        let db = &self.node.readers;
        // No index leads from a chat to its replies, so this is not checked again under the lock.
        let chats_with_replies =
            outbound::Entity::find().select_only().column(outbound::Column::PlatformId);
        let has_no_reply = messaging_group::Column::PlatformId
            .into_expr()
            .not_in_subquery(chats_with_replies.into_query());
        let mut ids: Vec<String> =
            with_long_timeout(select_unused_ids().into_tuple().all(db)).await?;
        if !ids.is_empty() {
            let select = select_unused_ids().filter(has_any(db, Id, ids)).filter(has_no_reply);
            ids = with_long_timeout(select.into_tuple().all(db)).await?;
        }
        for ids in ids.chunks(ROWS_PER_TRANSACTION).map(<[_]>::to_vec) {
            self.writer
                .transact(&Actor::internal(EXPIRY_ACTOR), |tx| Box::pin(delete_chats(tx, ids)))
                .await?;
        }
        self.delete_audit_entries().await
    }

    /// Deletes the starts of the transactions whose entries have all been deleted.
    async fn delete_empty_change_sets(&self) -> Result<()> {
        use audit_transaction::Column::FirstRevision;
        let is_empty = Expr::cust(
            "(SELECT min(later.first_revision) FROM audit_transactions later
              WHERE later.first_revision > audit_transactions.first_revision)
             <= (SELECT min(revision) FROM audit_log
                 WHERE revision >= audit_transactions.first_revision)",
        );
        let (db, select) = (
            &self.node.readers,
            audit_transaction::Entity::find().select_only().column(FirstRevision).filter(is_empty),
        );
        let starts: Vec<i64> = with_long_timeout(select.into_tuple().all(db)).await?;
        for starts in starts.chunks(ROWS_PER_TRANSACTION) {
            let is_listed = has_any(db, FirstRevision, starts.iter().copied());
            self.execute_in_transaction(audit_transaction::Entity::delete_many().filter(is_listed))
                .await?;
        }
        Ok(())
    }

    async fn delete_audit_entries(&self) -> Result<()> {
        use audit_entry::Column::{Actor, ChangedAt, NewRow, Revision, RowId, TableName as Table};
        let db = &self.node.readers;
        let newest = topology_revision::Entity::find()
            .select_only()
            .column(topology_revision::Column::Revision);
        let deletions = audit_entry::Entity::find()
            .select_only()
            .column(RowId)
            .filter(NewRow.is_null())
            .filter(Table.eq(TableName::Chat.as_str()))
            .filter(Actor.eq(EXPIRY_ACTOR))
            .filter(ChangedAt.lt(self.node.clock.now() - AUDIT_ENTRY_RETENTION))
            // The newest entry identifies the state of the tables.
            .filter(Revision.into_expr().lt(newest.into_query()))
            .order_by_asc(Revision);
        let ids: Vec<String> = with_long_timeout(deletions.into_tuple().all(db)).await?;
        for ids in ids.chunks(ROWS_PER_TRANSACTION) {
            let entries = audit_entry::Entity::delete_many()
                .filter(has_any(db, RowId, ids))
                .filter(Actor.is_in([ROUTER_ACTOR, EXPIRY_ACTOR]));
            self.execute_in_transaction(entries).await?;
        }
        if !ids.is_empty() {
            self.delete_empty_change_sets().await?;
        }
        Ok(())
    }
}

async fn delete_chats(tx: &mut Tx, ids: Vec<String>) -> Result<()> {
    let select = select_unused_ids().filter(has_any(&tx.db, messaging_group::Column::Id, ids));
    let ids: Vec<String> = select.into_tuple().all(&tx.db).await?;
    tx.edit(|draft| ids.iter().try_for_each(|id| draft.delete_chat(id, None, false))).await
}

fn select_unused_ids() -> Select<messaging_group::Entity> {
    use messaging_group::Column::{Account, ChannelType, Id, Paused, PlatformId};
    let entries = audit_entry::Entity::find().filter(are_equal(audit_entry::Column::RowId, Id));
    let messages = message::Entity::find()
        .filter(are_equal(message::Column::PlatformId, PlatformId))
        .filter(are_equal(message::Column::ChannelType, ChannelType))
        .filter(are_equal(message::Column::Account, Account));
    let mut condition = Condition::all()
        .add(Paused.eq(false))
        .add(exists(entries.clone().filter(audit_entry::Column::OldRow.is_null())))
        .add(exists(entries.filter(audit_entry::Column::Actor.ne(ROUTER_ACTOR))).not())
        .add(exists(messages).not());
    for table in TABLES.iter() {
        for key in
            table.foreign_keys.iter().filter(|key| key.parent_table == TableName::Chat.as_str())
        {
            let refers_to_chat = Expr::col((table.name, key.column.clone())).eq(Id.into_expr());
            let rows =
                Query::select().expr(inline(1)).from(table.name).and_where(refers_to_chat).take();
            condition = condition.add(Expr::exists(rows).not());
        }
    }
    messaging_group::Entity::find().select_only().column(Id).filter(condition)
}
