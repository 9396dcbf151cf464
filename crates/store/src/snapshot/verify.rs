//! Detects changes that bypassed the audit triggers, by comparing the snapshot with the tables.
//!
//! Only rows that may have changed are read. On PostgreSQL those have a recent `xmin`. On SQLite
//! no row is read unless another connection has written to the file.

use std::sync::atomic::Ordering;

use entity::topology_revision;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{TableName, Topology};
use sea_orm::sea_query::{Asterisk, Expr, Func, Query};
use sea_orm::{ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, TryGetable};

use super::{catch_up, load, read_state_id};
use crate::Store;
use crate::database::with_timeout;
use crate::repositories::deletion::build_visibility_filter;
use crate::writer::{Actor, Operation, Tx};

impl Store {
    /// If the tables differ from the snapshot, or a restore has reused revision numbers, skips to
    /// an unused revision. The gap in the audit log makes every node load the tables again.
    pub async fn verify_snapshot(&self) -> Result<()> {
        let (snapshot, actor) = (&self.node.snapshot, Actor::internal("maintenance"));
        let mut last_verified = snapshot.last_verified.lock().await;
        let (marker, is_equal) = match self.node.database.backend() {
            DbBackend::Postgres => {
                // Any transaction that the comparison does not see has at least this id.
                let oldest_open = Expr::cust("pg_snapshot_xmin(pg_current_snapshot())::xid::text");
                let marker =
                    select_value(&self.node.readers, Query::select().expr(oldest_open)).await?;
                let is_recent = |xid| Expr::cust_with_values("age(xmin) <= age($1::xid)", [xid]);
                (marker, self.compare_tables(last_verified.as_ref().map(is_recent)).await?)
            }
            _ => {
                let marker = self.writer.write_one(&actor, ReadDataVersion).await?;
                let is_unchanged = last_verified.as_ref() == Some(&marker);
                (marker, is_unchanged || self.compare_tables(None).await?)
            }
        };
        let used_revision = snapshot.revision_before_restore.load(Ordering::Relaxed);
        if !is_equal || used_revision >= 0 {
            tracing::warn!(
                "the configuration was restored or changed without its triggers; reloading it"
            );
            self.writer
                .transact(&actor, move |tx| Box::pin(skip_revision(tx, used_revision)))
                .await?;
            self.refresh_topology().await?;
            snapshot.revision_before_restore.store(-1, Ordering::Relaxed);
        }
        *last_verified = Some(marker);
        Ok(())
    }

    /// Compares the row counts, and the rows that match `filter`, at one moment.
    async fn compare_tables(&self, filter: Option<Expr>) -> Result<bool> {
        let known = self.topology();
        let tx = with_timeout(self.node.readers.begin_snapshot()).await?;
        let topology = catch_up(&tx, &known, read_state_id(&tx).await?).await?;
        self.node.publish_topology(&known, &topology);
        for &table in TableName::ALL {
            if !is_table_equal(&tx, &topology, table, filter.clone()).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

async fn is_table_equal(
    db: &impl ConnectionTrait,
    topology: &Topology,
    table: TableName,
    filter: Option<Expr>,
) -> Result<bool> {
    let mut count = Query::select();
    count.expr(Func::count(Expr::col(Asterisk))).from(table.as_str());
    count.and_where_option(build_visibility_filter(table.as_str()));
    let mut is_equal =
        select_value::<i64>(db, &count).await? as usize == topology.count_rows(table);
    let compare = |id: &str, json: &str| {
        is_equal &= match table.parse(json) {
            Ok(row) => topology.contains(&row),
            Err(_) => topology.is_invalid(table, id),
        };
    };
    load::scan_table(db, table, filter, compare).await?;
    Ok(is_equal)
}

async fn skip_revision(tx: &mut Tx, used_revision: i64) -> Result<()> {
    let revision = topology_revision::Column::Revision;
    let highest = Func::greatest([revision.into_expr(), Expr::val(used_revision)]);
    topology_revision::Entity::update_many()
        .col_expr(revision, highest.add(1))
        .exec(&tx.db)
        .await?;
    Ok(())
}

/// Returns a value that changes when any other connection writes to the SQLite file.
struct ReadDataVersion;

impl Operation for ReadDataVersion {
    type Output = String;

    async fn perform(tx: &mut Tx, items: &[&Self]) -> Result<Vec<Result<String>>> {
        let mut select = Query::select();
        select.column("data_version").from("pragma_data_version");
        let version = format!("{}/{}", tx.db.id, select_value::<i64>(&tx.db, &select).await?);
        Ok(vec![Ok(version); items.len()])
    }
}

async fn select_value<T: TryGetable>(
    db: &impl ConnectionTrait,
    select: &sea_orm::sea_query::SelectStatement,
) -> Result<T> {
    let row = with_timeout(db.query_one(select)).await?;
    Ok(row.ok_or_else(|| Error::internal("query returned no row"))?.try_get_by_index(0)?)
}
