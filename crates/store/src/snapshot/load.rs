//! Reads configuration rows from their tables and from the audit log.

use entity::{Timestamp, audit_entry};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::{Configuration, TableName, Topology, Visitor};
use sea_orm::sea_query::{Expr, Func, Query, SelectStatement};
use sea_orm::{
    ColumnTrait, ColumnType, ConnectionTrait, DbBackend, EntityName, EntityTrait, ExprTrait,
    Iterable, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};
use serde_json::value::RawValue;

use super::read_state_id;
use crate::database::with_timeout;
use crate::query::{ColumnOf, cast_to_bytes, get_id_column, get_json_array_functions, inline};
use crate::repositories::deletion::build_visibility_filter;

/// The `table_name` of an audit entry that records an erasure, and changes no configuration row.
pub const ERASURES_TABLE_NAME: &str = "erasures";

/// The driver holds rows at several times their size, so few are read at a time.
const PAGE_SIZE: u64 = 250;

/// The revision, time, table name, row id and new row of an audit entry.
type AuditRow = (i64, Timestamp, String, String, Option<Vec<u8>>);
const MAX_LOAD_ATTEMPTS: usize = 5;

/// Reads every table. Replaying what changed meanwhile makes the result consistent.
pub async fn load_topology(db: &impl ConnectionTrait) -> Result<Topology> {
    for _ in 0..MAX_LOAD_ATTEMPTS {
        let (revision, changed_at) = read_state_id(db).await?;
        let mut topology = Topology::new(revision, changed_at);
        for &table in TableName::ALL {
            scan_table(db, table, None, |id, json| put_row(&mut topology, table, id, json)).await?;
        }
        if replay_audit_log(db, &mut topology).await? {
            return Ok(topology);
        }
    }
    Err(Error::unavailable("the configuration changed during each of five attempts to load it"))
}

/// Applies the entries after `topology.revision`. Returns `false` if one of them is missing.
pub async fn replay_audit_log(db: &impl ConnectionTrait, topology: &mut Topology) -> Result<bool> {
    use audit_entry::Column::{ChangedAt, NewRow, Revision, RowId, TableName as Table};
    loop {
        let select = audit_entry::Entity::find()
            .select_only()
            .columns([Revision, ChangedAt, Table, RowId])
            .expr(cast_to_bytes(db.get_database_backend(), NewRow.into_expr()))
            .filter(Revision.gt(topology.revision))
            .order_by_asc(Revision)
            .limit(PAGE_SIZE);
        let entries: Vec<AuditRow> = with_timeout(select.into_tuple().all(db)).await?;
        let is_last_page = entries.len() < PAGE_SIZE as usize;
        for (revision, changed_at, table_name, id, json) in entries {
            match (TableName::named(&table_name), json) {
                _ if revision != topology.revision + 1 => return Ok(false),
                (Some(table), Some(json)) => {
                    put_row(topology, table, &id, &String::from_utf8_lossy(&json));
                }
                (Some(table), None) => topology.remove(table, &id),
                (None, _) if table_name == ERASURES_TABLE_NAME => {}
                (None, _) => return Ok(false),
            }
            (topology.revision, topology.changed_at) = (revision, Some(changed_at));
        }
        if is_last_page {
            return Ok(true);
        }
    }
}

pub fn put_row(topology: &mut Topology, table: TableName, id: &str, json: &str) {
    match table.parse(json) {
        Ok(row) => topology.put(row),
        Err(cause) => {
            tracing::error!(table = table.as_str(), id, %cause, "row cannot be decoded and is ignored");
            topology.mark_invalid(table, id);
        }
    }
}

/// Calls `visit` with the id and the JSON of each row of `table` that matches `filter`.
pub async fn scan_table(
    db: &impl ConnectionTrait,
    table: TableName,
    filter: Option<Expr>,
    mut visit: impl FnMut(&str, &str),
) -> Result<()> {
    let mut after_id = String::new();
    loop {
        let page =
            PageQuery { backend: db.get_database_backend(), after_id: &after_id, filter: &filter };
        let row = with_timeout(db.query_one(&table.visit(Vec::new(), page))).await?;
        let bytes: Option<Vec<u8>> = row.map_or(Ok(None), |row| row.try_get_by_index(0))?;
        let json = String::from_utf8_lossy(bytes.as_deref().unwrap_or(b"[]"));
        let rows: Vec<(String, &RawValue)> =
            serde_json::from_str(&json).map_err(Error::internal)?;
        let is_last_page = rows.len() < PAGE_SIZE as usize;
        for (id, row) in rows {
            visit(&id, row.get());
            after_id = Ord::max(after_id, id);
        }
        if is_last_page {
            return Ok(());
        }
    }
}

/// Selects a page as one JSON array of `[id, [column, …]]`. SQLite's driver copies each value
/// between threads, which costs more than reading the row.
struct PageQuery<'a> {
    backend: DbBackend,
    after_id: &'a str,
    filter: &'a Option<Expr>,
}

impl Visitor for PageQuery<'_> {
    type Output = SelectStatement;

    fn visit<M: Configuration>(self, _: Vec<M>) -> SelectStatement {
        let id = get_id_column::<M>();
        let page = M::Entity::find().filter(id.gt(self.after_id)).order_by_asc(id).limit(PAGE_SIZE);
        let is_visible = build_visibility_filter(M::Entity::default().table_name());
        let page = page
            .into_query()
            .and_where_option(self.filter.clone())
            .and_where_option(is_visible)
            .take();
        let (array, aggregate) = get_json_array_functions(self.backend);
        let fields = ColumnOf::<M>::iter().map(|column| match column.def().get_column_type() {
            ColumnType::JsonBinary => Expr::col(column).cast_as("TEXT"),
            ColumnType::Boolean if self.backend == DbBackend::Sqlite => {
                let literal = Expr::case(Expr::col(column), inline("true"))
                    .case(Expr::col(column).not(), inline("false"));
                Func::cust("json").arg(literal).into()
            }
            _ => Expr::col(column),
        });
        let row = Func::cust(array).args([Expr::col(id), Func::cust(array).args(fields).into()]);
        let json = Func::cust(aggregate).arg(row).cast_as("TEXT");
        Query::select().expr(cast_to_bytes(self.backend, json)).from_subquery(page, "page").take()
    }
}
