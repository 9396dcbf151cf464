//! sea-query expressions and sea-orm queries that apply to any entity.

use std::collections::HashMap;

use patchbay_core::error::{Error, Result};
use patchbay_core::unit_of_work::{ChangeTracker, HasIntegerId};
use sea_orm::sea_query::extension::postgres::PgFunc;
use sea_orm::sea_query::{CaseStatement, Condition, Func, Query, SelectStatement};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityName, EntityTrait, ExprTrait, FromQueryResult,
    Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter, QueryResult, QuerySelect, QueryTrait,
    Value, prelude::Expr,
};

use crate::batch_sql::JsonScalar;
use crate::database::with_timeout;

/// Keeps a statement far below the limit on parameters and the statement timeout.
const ROWS_PER_STATEMENT: usize = 250;

pub type ColumnOf<M> = <<M as ModelTrait>::Entity as EntityTrait>::Column;

pub trait ReadableModel: ModelTrait + FromQueryResult + Clone + Send + Sync + 'static {}

impl<M: ModelTrait + FromQueryResult + Clone + Send + Sync + 'static> ReadableModel for M {}

/// Returns `column IN values`. Unlike `is_in`, it binds the list as one parameter, so a list of
/// any length has the same prepared statement.
pub fn is_in_list<V: Into<Value>>(
    db: &impl ConnectionTrait,
    column: impl ExprTrait,
    values: impl IntoIterator<Item = V>,
) -> Expr {
    is_in_list_on(db.get_database_backend(), column, values)
}

/// As [`is_in_list`], where no connection is at hand.
pub fn is_in_list_on<V: Into<Value>>(
    backend: DbBackend,
    column: impl ExprTrait,
    values: impl IntoIterator<Item = V>,
) -> Expr {
    let values: Vec<Value> = values.into_iter().map(Into::into).collect();
    let Some(first) = values.first() else { return Expr::Constant(false.into()) };
    if backend == DbBackend::Postgres {
        return column.eq(PgFunc::any(Value::Array(first.array_type(), Some(values.into()))));
    }
    let json = serde_json::to_string(&Vec::from_iter(values.iter().map(JsonScalar)));
    let list = Func::cust("json_each").arg(json.expect("scalars serialize"));
    column.in_subquery(Query::select().column("value").from_function(list, "list").take())
}

/// As [`is_in_list`], for a column of an entity.
pub fn has_any<V: Into<Value>>(
    db: &impl ConnectionTrait,
    column: impl ColumnTrait,
    values: impl IntoIterator<Item = V>,
) -> Expr {
    is_in_list(db, column.into_expr(), values)
}

/// Returns `value` as a literal. A partial index applies only if the statement's text implies its
/// condition.
pub fn inline(value: impl Into<Value>) -> Expr {
    Expr::Constant(value.into())
}

/// Returns `column = value`, with `value` as a literal.
pub fn equals_literal(column: impl ColumnTrait, value: impl Into<Value>) -> Expr {
    column.into_expr().eq(inline(value))
}

pub fn are_equal(left: impl ColumnTrait, right: impl ColumnTrait) -> Expr {
    left.into_expr().eq(right.into_expr())
}

pub fn exists(select: impl QuerySelect<QueryStatement = SelectStatement>) -> Expr {
    Expr::exists(select.select_only().expr(inline(1)).query().take())
}

/// Returns `text` as bytes. Direct SQL can store invalid UTF-8 in SQLite, which the driver rejects.
pub fn cast_to_bytes(backend: DbBackend, text: impl Into<Expr>) -> Expr {
    match backend {
        DbBackend::Postgres => Func::cust("convert_to").args([text.into(), inline("UTF8")]).into(),
        _ => text.into().cast_as("BLOB"),
    }
}

/// Returns the functions that build a JSON array from their arguments, and from the rows of a group.
pub fn get_json_array_functions(backend: DbBackend) -> (&'static str, &'static str) {
    match backend {
        DbBackend::Postgres => ("json_build_array", "json_agg"),
        _ => ("json_array", "json_group_array"),
    }
}

pub fn get_id_column<M: ModelTrait>() -> ColumnOf<M> {
    let mut primary_key = <M::Entity as EntityTrait>::PrimaryKey::iter();
    primary_key.next().expect("every table has a primary key").into_column()
}

/// Decodes a row of `M`'s table. The error names the table and the row.
pub fn decode_row<M: ReadableModel>(row: &QueryResult) -> Result<M> {
    M::from_query_result(row, "").map_err(|cause| {
        let (table, column) = (M::Entity::default().table_name(), get_id_column::<M>());
        let id = row.try_get_by::<i64, _>(sea_orm::IdenStatic::as_str(&column)).unwrap_or_default();
        Error::internal(format!("row {id} of table {table} cannot be decoded: {cause}"))
    })
}

/// A row that cannot be decoded is logged and left out, so that it does not fail the other rows.
pub async fn load_by_ids<M: ReadableModel + HasIntegerId>(
    db: &impl ConnectionTrait,
    ids: Vec<M::Id>,
) -> Result<HashMap<M::Id, M>> {
    if ids.is_empty() {
        return Ok(HashMap::new());
    }
    let has_id = has_any(db, get_id_column::<M>(), ids.into_iter().map(Into::<i64>::into));
    let rows = with_timeout(db.query_all(&M::Entity::find().filter(has_id).into_query())).await?;
    Ok(rows.iter().flat_map(decode_row::<M>).map(|row| (row.id(), row)).collect())
}

/// Returns the row with this id, or `NOT_FOUND`.
pub async fn require_row<M: ReadableModel + HasIntegerId>(
    db: &impl ConnectionTrait,
    id: M::Id,
) -> Result<M> {
    let row = load_by_ids(db, vec![id]).await?.remove(&id);
    row.ok_or_else(|| Error::not_found(M::RESOURCE_TYPE, id))
}

/// Loads those of the rows that `tracker` does not have yet.
pub async fn track_by_ids<M: ReadableModel + HasIntegerId>(
    db: &impl ConnectionTrait,
    tracker: &mut ChangeTracker<M>,
    mut ids: Vec<M::Id>,
) -> Result<()> {
    ids.retain(|id| tracker.get(*id).is_none());
    load_by_ids(db, ids).await?.into_values().for_each(|row| tracker.track(row));
    Ok(())
}

pub async fn insert_models<M: ModelTrait + Sync>(
    db: &impl ConnectionTrait,
    models: &[M],
) -> Result<()> {
    for chunk in models.chunks(ROWS_PER_STATEMENT) {
        let mut insert = Query::insert();
        insert.into_table(M::Entity::default()).columns(ColumnOf::<M>::iter());
        for model in chunk {
            insert.values_panic(ColumnOf::<M>::iter().map(|column| model.get(column).into()));
        }
        db.execute(&insert).await?;
    }
    Ok(())
}

/// Writes the columns in which the second model of each pair differs from the first. Many rows
/// share a statement, because the audit triggers cost the same for each statement.
pub async fn update_models<M: ModelTrait + Sync>(
    db: &impl ConnectionTrait,
    pairs: &[[M; 2]],
) -> Result<()> {
    let id_column = get_id_column::<M>();
    for chunk in pairs.chunks(ROWS_PER_STATEMENT) {
        let mut update = Query::update();
        for column in ColumnOf::<M>::iter() {
            let changed = chunk.iter().filter(|[old, new]| old.get(column) != new.get(column));
            let mut values = None::<CaseStatement>;
            for [_, new] in changed {
                let is_row = id_column.into_expr().eq(new.get(id_column));
                values = Some(values.unwrap_or_default().case(is_row, new.get(column)));
            }
            if let Some(values) = values {
                update.value(column, values.finally(column.into_expr()));
            }
        }
        if !update.get_values().is_empty() {
            let ids = chunk.iter().map(|[old, _]| old.get(id_column));
            update.table(M::Entity::default()).and_where(has_any(db, id_column, ids));
            db.execute(&update).await?;
        }
    }
    Ok(())
}

/// Returns a condition that selects at most `limit` of the rows of `M` that match `condition`.
pub fn limit_rows<M: ModelTrait>(condition: impl Into<Condition>, limit: usize) -> Expr {
    let id_column = get_id_column::<M>();
    let ids = M::Entity::find().select_only().column(id_column).filter(condition.into());
    id_column.into_expr().in_subquery(ids.limit(limit as u64).into_query())
}
