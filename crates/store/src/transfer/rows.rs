//! Copies every table. Rows are encoded as JSON, which each database converts to its own types.

use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use sea_orm::sea_query::{Expr, Func, Query, SelectStatement};
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, ExprTrait};
use sqlx::{AssertSqlSafe, Postgres, Sqlite, Transaction};

use super::columns::{Column, TablePlan, list_omitted_objects, plan_tables};
use crate::database::Database;
use crate::database::schema::SchemaError;
use crate::query::{cast_to_bytes, inline};

const BYTES_PER_STATEMENT: usize = 2 << 20;

/// Receives the table that is being copied, and the number of rows so far.
pub type Progress<'a> = &'a (dyn Fn(&str, u64) + Sync);

/// The source at one moment.
enum Source {
    Sqlite(Transaction<'static, Sqlite>),
    Postgres(Transaction<'static, Postgres>),
}

pub async fn copy_all(
    from: &Database,
    to: &DatabaseTransaction,
    progress: Progress<'_>,
) -> Result<u64, SchemaError> {
    let connection = from.connect_for_maintenance();
    let tables = plan_tables(&connection, to).await?;
    for name in list_omitted_objects(&connection, to).await? {
        tracing::warn!("not copying the user-defined table, view or index {name}");
    }
    let mut source = match from {
        Database::Sqlite(_) => {
            Source::Sqlite(connection.get_sqlite_connection_pool().begin().await?)
        }
        Database::Postgres(_) => {
            let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
            Source::Postgres(connection.get_postgres_connection_pool().begin_with(begin).await?)
        }
    };
    if to.get_database_backend() == DbBackend::Postgres {
        // The audit triggers must have written their entries before those are replaced.
        to.execute_unprepared("SET CONSTRAINTS ALL IMMEDIATE").await?;
    }
    let mut row_count = 0;
    for table in tables {
        // This removes the rows that the migrations and the triggers have written.
        to.execute(&Query::delete().from_table(table.name).take()).await?;
        let mut rows = source.stream_rows(&table).fuse().boxed();
        while let Some(array) = read_next_array(&mut rows).await? {
            let mut insert = Query::insert();
            insert.into_table(table.name).columns(table.columns.iter().map(|it| it.name.clone()));
            insert
                .select_from(select_from_json(to.get_database_backend(), &table, array))
                .expect("one value for each column");
            row_count += to.execute(&insert).await?.rows_affected();
            progress(table.name, row_count);
        }
    }
    drop(source);
    connection.close().await?;
    Ok(row_count)
}

async fn read_next_array(
    rows: &mut BoxStream<'_, sqlx::Result<Vec<u8>>>,
) -> sqlx::Result<Option<String>> {
    let mut array = String::new();
    while array.len() < BYTES_PER_STATEMENT
        && let Some(row) = rows.try_next().await?
    {
        array.push(if array.is_empty() { '[' } else { ',' });
        array += &String::from_utf8_lossy(&row);
    }
    Ok((!array.is_empty()).then(|| array + "]"))
}

impl Source {
    /// Returns each row as a JSON array.
    fn stream_rows(&mut self, table: &TablePlan) -> BoxStream<'_, sqlx::Result<Vec<u8>>> {
        let build_sql = |backend: DbBackend, array_function| {
            let fields =
                table.columns.iter().map(|definition @ Column { name, source_type, .. }| {
                    let column = Expr::col(name.clone());
                    if definition.is_binary() {
                        return encode_hex(backend, column);
                    }
                    // Every other PostgreSQL type survives as its text, which JSON numbers might not.
                    let is_json_scalar =
                        ["text", "bigint", "integer", "boolean"].contains(&&**source_type);
                    if backend == DbBackend::Sqlite || is_json_scalar {
                        column
                    } else {
                        column.cast_as("TEXT")
                    }
                });
            let json = Func::cust(array_function).args(fields).cast_as("TEXT");
            let select = Query::select().expr(cast_to_bytes(backend, json)).from(table.name).take();
            AssertSqlSafe(backend.build(&select).sql)
        };
        match self {
            Self::Sqlite(tx) => {
                sqlx::query_scalar(build_sql(DbBackend::Sqlite, "json_array")).fetch(&mut **tx)
            }
            Self::Postgres(tx) => {
                sqlx::query_scalar(build_sql(DbBackend::Postgres, "json_build_array"))
                    .fetch(&mut **tx)
            }
        }
    }
}

fn encode_hex(backend: DbBackend, column: Expr) -> Expr {
    match backend {
        DbBackend::Postgres => Func::cust("encode").args([column, inline("hex")]).into(),
        // SQLite's `hex` returns an empty string for NULL.
        _ => Expr::case(column.clone().is_not_null(), Func::cust("hex").arg(column)).into(),
    }
}

fn select_from_json(backend: DbBackend, table: &TablePlan, array: String) -> SelectStatement {
    let is_postgres = backend == DbBackend::Postgres;
    let fields = (0..).zip(&table.columns).map(|(index, column): (i32, _)| {
        let field =
            Expr::col("value").binary(sea_orm::sea_query::BinOper::Custom("->>"), inline(index));
        match (is_postgres, column.is_binary()) {
            (true, true) => Func::cust("decode").args([field, inline("hex")]).into(),
            (true, false) => field.cast_as(column.target_type.clone()),
            (false, true) => Func::cust("unhex").arg(field).into(),
            (false, false) => field,
        }
    });
    let rows = match is_postgres {
        true => Func::cust("jsonb_array_elements").arg(Expr::val(array).cast_as("jsonb")),
        false => Func::cust("jsonb_each").arg(array),
    };
    Query::select().exprs(fields).from_function(rows, "rows").take()
}
