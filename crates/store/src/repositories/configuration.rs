//! Writes a draft's changes to the configuration tables.

use std::collections::{BTreeMap, HashSet};

use entity::topology_revision;
use futures_util::future::BoxFuture;
use patchbay_core::draft::{Change, Draft};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{Configuration, Row, TableName, Visitor};
use sea_orm::sea_query::{Expr, Query};
use sea_orm::{ConnectionTrait, EntityTrait};

use super::{deletion, sessions};
use crate::query::{insert_models, is_in_list, update_models};
use crate::snapshot;
use crate::writer::{Tx, WriterConnection};

const DELETES_PER_STATEMENT: usize = 1000;

impl Tx {
    /// Runs `edit` on the newest topology, and writes what it changed.
    pub async fn edit<T>(&mut self, edit: impl FnOnce(&mut Draft) -> Result<T>) -> Result<T> {
        // This locks the revision, so direct SQL cannot change a row between the check and the write.
        self.set_audit_actor(Some(self.actor.to_string())).await?;
        let mut draft = Draft::new(self.topology.clone(), self.now);
        let output = edit(&mut draft)?;
        let deferred_ids = deletion::delete_history(self, &draft).await?;
        for group in group_changes(draft.changes()) {
            group.write(&self.db, &deferred_ids).await?;
        }
        sessions::follow_identities(self, &draft).await?;
        self.set_audit_actor(None).await?;
        Ok(output)
    }

    /// Sets the actor that the audit triggers record, and catches up with the tables.
    pub(crate) async fn set_audit_actor(&mut self, actor: Option<String>) -> Result<()> {
        let update = topology_revision::Entity::update_many();
        let update = update.col_expr(topology_revision::Column::Actor, actor.into());
        let row = update.exec_with_returning(&self.db).await?.pop();
        let row = row.ok_or_else(|| Error::internal("table topology_revision is empty"))?;
        if row.revision != self.topology.revision {
            self.topology = snapshot::advance_to(&self.db, &self.topology, row.revision).await?;
        }
        Ok(())
    }
}

/// Consecutive changes whose order matters only between tables.
#[derive(Default)]
struct ChangeGroup {
    deleted: BTreeMap<TableName, Vec<String>>,
    /// By id: the stored row, unless it is new, and the row to store.
    written: BTreeMap<TableName, BTreeMap<String, (Option<Row>, Row)>>,
}

/// Groups changes so that they take few statements, in an order that the constraints accept.
fn group_changes(changes: &[Change]) -> Vec<ChangeGroup> {
    let (mut groups, mut group) = (Vec::new(), ChangeGroup::default());
    for change in changes {
        let (before, after) = match change {
            Change::Insert(row) => (None, row),
            Change::Update { before, after, .. } => (Some(before), after),
            Change::Delete(row) => {
                if !group.written.is_empty() {
                    groups.push(std::mem::take(&mut group));
                }
                group.deleted.entry(row.table()).or_default().push(row.id().to_owned());
                continue;
            }
        };
        let entry = group.written.entry(after.table()).or_default().entry(after.id().to_owned());
        entry.or_insert_with(|| (before.cloned(), after.clone())).1 = after.clone();
        if matches!(change, Change::Update { moves_key: true, .. }) {
            groups.push(std::mem::take(&mut group));
        }
    }
    groups.push(group);
    groups
}

impl ChangeGroup {
    /// The rows in `deferred_ids` still have history, so they are only marked as deleted.
    async fn write(self, db: &WriterConnection, deferred_ids: &HashSet<String>) -> Result<()> {
        for (table, ids) in self.deleted.into_iter().rev() {
            let (deferred, ids): (Vec<_>, _) =
                ids.into_iter().partition(|id| deferred_ids.contains(id));
            deletion::mark_deleted(db, table, deferred).await?;
            for ids in ids.chunks(DELETES_PER_STATEMENT) {
                let has_id = is_in_list(db, Expr::col("id"), ids);
                db.execute(&Query::delete().from_table(table.as_str()).and_where(has_id).take())
                    .await?;
            }
        }
        for (table, rows) in self.written {
            let (mut updated, mut inserted) = (Vec::new(), Vec::new());
            for row in rows.into_values() {
                match row {
                    (Some(before), after) => updated.extend([before, after]),
                    (None, after) => inserted.push(after),
                }
            }
            table.visit(updated, UpdateRows(db)).await?;
            table.visit(inserted, InsertRows(db)).await?;
        }
        Ok(())
    }
}

struct InsertRows<'a>(&'a WriterConnection);

impl<'a> Visitor for InsertRows<'a> {
    type Output = BoxFuture<'a, Result<()>>;

    fn visit<M: Configuration>(self, rows: Vec<M>) -> Self::Output {
        Box::pin(async move { insert_models(self.0, &rows).await })
    }
}

/// Takes each row twice: as it is stored, then as it is to be stored.
struct UpdateRows<'a>(&'a WriterConnection);

impl<'a> Visitor for UpdateRows<'a> {
    type Output = BoxFuture<'a, Result<()>>;

    fn visit<M: Configuration>(self, rows: Vec<M>) -> Self::Output {
        Box::pin(async move { update_models(self.0, rows.as_chunks().0).await })
    }
}
