//! Another program's SQLite file, read while that program may be running.

use std::path::Path;

use anyhow::Context;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteRow};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Row, TypeInfo, ValueRef};

/// Omits virtual tables, whose modules may be missing. Their data is in ordinary tables.
const LIST_TABLES_SQL: &str =
    "SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0";

/// A read transaction on the whole database.
pub struct Snapshot {
    connection: SqliteConnection,
    tables: Vec<String>,
}

impl Snapshot {
    pub async fn open(path: &Path) -> anyhow::Result<Self> {
        let open = async {
            let path = path.canonicalize()?;
            let has_sidecar = |suffix| Path::new(&format!("{}{suffix}", path.display())).exists();
            // Without `immutable`, a reader would create WAL files beside a closed database.
            let is_closed = !has_sidecar("-wal") && !has_sidecar("-journal");
            let options = SqliteConnectOptions::new().filename(&path).read_only(true);
            let mut connection = options.immutable(is_closed).connect().await?;
            sqlx::raw_sql("BEGIN").execute(&mut connection).await?;
            let tables = sqlx::query_scalar(LIST_TABLES_SQL);
            let tables = tables.fetch_all(&mut connection).await;
            let tables = tables.map_err(|error| match error.as_database_error() {
                Some(cause) => anyhow::anyhow!("{}", cause.message()),
                None => error.into(),
            })?;
            anyhow::Ok(Self { connection, tables })
        };
        open.await.with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.iter().any(|name| name == table)
    }

    /// Returns `{TABLE: {COLUMN: true}}` for the columns in which some row has a non-empty value.
    pub async fn list_used_columns(&mut self) -> anyhow::Result<Value> {
        let quote = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
        let mut tables = Map::new();
        for table in self.tables.iter().filter(|name| !name.starts_with("sqlite_")) {
            let query = sqlx::query_scalar::<_, String>("SELECT name FROM pragma_table_info(?)");
            for column in query.bind(table).fetch_all(&mut self.connection).await? {
                let (from, value) = (quote(table), quote(&column));
                let query =
                    format!("SELECT 1 FROM {from} WHERE {value} NOT IN ('', '[]', '{{}}') LIMIT 1");
                let row = sqlx::query(AssertSqlSafe(query)).fetch_optional(&mut self.connection);
                if row.await.with_context(|| format!("cannot read the table {table}"))?.is_some() {
                    tables.entry(table).or_insert(Value::Null)[column] = true.into();
                }
            }
        }
        Ok(tables.into())
    }

    /// A NULL is a missing field, and a missing table has no rows: versions differ in both.
    pub async fn read_rows<T: DeserializeOwned>(
        &mut self,
        table: &'static str,
    ) -> anyhow::Result<Vec<T>> {
        if !self.has_table(table) {
            return Ok(Vec::new());
        }
        let query = sqlx::query(AssertSqlSafe(format!("SELECT * FROM {table}")));
        let rows = query.fetch_all(&mut self.connection).await?;
        let rows = rows.iter().map(|row| Ok(serde_path_to_error::deserialize(to_json(row)?)?));
        rows.collect::<anyhow::Result<_>>()
            .with_context(|| format!("cannot read the table {table}"))
    }
}

fn to_json(row: &SqliteRow) -> sqlx::Result<Value> {
    let mut fields = Map::new();
    for (index, column) in row.columns().iter().enumerate() {
        let raw = row.try_get_raw(index)?;
        let value = match raw.type_info().name() {
            _ if raw.is_null() => continue,
            "INTEGER" => row.try_get_unchecked::<i64, _>(index)?.into(),
            _ => row.try_get_unchecked::<String, _>(index)?.into(),
        };
        fields.insert(column.name().to_owned(), value);
    }
    Ok(fields.into())
}
