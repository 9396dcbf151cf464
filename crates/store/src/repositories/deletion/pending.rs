//! Begins and finishes a deletion that takes several transactions.
//!
//! The audit log gets the same entry as for a deletion in one transaction, at the beginning.

use entity::{audit_entry, pending_deletion, topology_revision};
use patchbay_core::error::Result;
use patchbay_core::routing::topology::TableName;
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait,
};

use super::deleted_ids::DeletedIds;
use super::history;
use crate::Store;
use crate::database::with_timeout;
use crate::query::insert_models;
use crate::tables::TABLES;
use crate::writer::{Actor, Tx, WriterConnection};

/// Releases the unique keys of these agents or chats, and records them as deleted. Their rows stay,
/// because the foreign keys of their sessions need them.
pub async fn mark_deleted(db: &WriterConnection, table: TableName, ids: Vec<String>) -> Result<()> {
    for id in ids {
        let placeholder = format!("deleted-{}", uuid::Uuid::new_v4().simple());
        let values: Vec<(_, Expr)> = match table {
            TableName::Agent => vec![("slug", placeholder.into()), ("is_main", false.into())],
            _ => vec![("platform_id", placeholder.into())],
        };
        let has_id = Expr::col("id").eq(&id);
        db.execute(Query::update().table(table.as_str()).values(values).and_where(has_id)).await?;
        // Without `new_row`, the entry for that update is the entry for a deletion.
        let revision = topology_revision::Entity::find()
            .select_only()
            .column(topology_revision::Column::Revision);
        audit_entry::Entity::update_many()
            .col_expr(audit_entry::Column::NewRow, Expr::null())
            .filter(audit_entry::Column::Revision.into_expr().eq(revision.into_query()))
            .exec(db)
            .await?;
        let pending = pending_deletion::Model { row_id: id, table_name: table.as_str().to_owned() };
        insert_models(db, &[pending]).await?;
    }
    Ok(())
}

impl Store {
    /// Removes the remaining history of every deleted agent and chat, and then their rows.
    pub async fn finish_deletions(&self) -> Result<()> {
        let actor = Actor::internal("maintenance");
        let readers = self.node.readers.without_limits();
        let mut has_more =
            with_timeout(pending_deletion::Entity::find().one(&readers)).await?.is_some();
        while has_more {
            has_more = self.writer.transact(&actor, |tx| Box::pin(continue_deletion(tx))).await?;
        }
        Ok(())
    }
}

/// Returns `false` if no deletion is pending.
async fn continue_deletion(tx: &mut Tx) -> Result<bool> {
    let Some(pending) = pending_deletion::Entity::find().one(&tx.db).await? else {
        return Ok(false);
    };
    let mut ids = DeletedIds::default();
    match TableName::named(&pending.table_name) {
        Some(TableName::Agent) => ids.agents.push(&pending.row_id),
        _ => ids.chats.push(&pending.row_id),
    }
    if history::delete_next_part(tx, &ids).await? {
        delete_row_without_audit(tx, &pending, &ids).await?;
        pending_deletion::Entity::delete_by_id(&pending.row_id).exec(&tx.db).await?;
    }
    Ok(true)
}

async fn delete_row_without_audit(
    tx: &mut Tx,
    pending: &pending_deletion::Model,
    ids: &DeletedIds<'_>,
) -> Result<()> {
    let actor = || Some("maintenance".to_owned());
    tx.set_audit_actor(actor()).await?;
    // Direct SQL may have added a wiring or a rule for it meanwhile.
    for table in TABLES.iter().filter(|table| TableName::named(table.name).is_some()) {
        if let Some(condition) = ids.build_condition(&tx.db, table) {
            tx.db.execute(Query::delete().from_table(table.name).and_where(condition)).await?;
        }
    }
    tx.set_audit_actor(actor()).await?;
    let (revision, has_id) = (tx.topology.revision, Expr::col("id").eq(&pending.row_id));
    tx.db.execute(Query::delete().from_table(pending.table_name.clone()).and_where(has_id)).await?;
    let is_new = audit_entry::Column::Revision.gt(revision);
    audit_entry::Entity::delete_many().filter(is_new).exec(&tx.db).await?;
    topology_revision::Entity::update_many()
        .col_expr(topology_revision::Column::Revision, revision.into())
        .exec(&tx.db)
        .await?;
    tx.set_audit_actor(None).await
}
