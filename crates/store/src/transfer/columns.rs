//! Matches the columns of a source database with those of a target, including a user's own.

use sea_orm::sea_query::{ColumnDef, Table as TableStatement};
use sea_orm::{ConnectionTrait, DbBackend, Statement};

use crate::database::schema::SchemaError;
use crate::tables::{TABLES, Table};

const SQLITE_COLUMNS_SQL: &str = "SELECT name, upper(type) FROM pragma_table_info($1)";
const POSTGRES_COLUMNS_SQL: &str = "SELECT attname::text, format_type(atttypid, atttypmod) \
    FROM pg_attribute WHERE attrelid = $1::regclass AND attnum > 0 AND NOT attisdropped \
    AND attgenerated = '' ORDER BY attnum";
const SQLITE_OBJECTS_SQL: &str = "SELECT name, type = 'table' FROM sqlite_schema \
    WHERE type <> 'trigger' AND name NOT GLOB 'sqlite_*'";
const POSTGRES_OBJECTS_SQL: &str = "SELECT relname::text, relkind IN ('r', 'p') FROM pg_class \
    WHERE relkind IN ('r', 'p', 'v', 'm', 'i') \
    AND oid NOT IN (SELECT indexrelid FROM pg_index WHERE indisprimary) \
    AND relnamespace = (SELECT relnamespace FROM pg_class WHERE oid = 'id_counter'::regclass)";

pub struct Column {
    pub name: String,
    pub source_type: String,
    pub target_type: String,
}

impl Column {
    /// JSON cannot hold bytes, so such a column is transferred as hexadecimal text.
    pub fn is_binary(&self) -> bool {
        ["BLOB", "bytea"].contains(&&*self.source_type)
    }
}

pub struct TablePlan {
    pub name: &'static str,
    pub columns: Vec<Column>,
}

/// Returns the tables in the order in which to fill them. It adds to `target` each user-defined
/// column that it lacks, or fails naming those for which it cannot choose a type.
pub async fn plan_tables(
    source: &impl ConnectionTrait,
    target: &impl ConnectionTrait,
) -> Result<Vec<TablePlan>, SchemaError> {
    let backends = (source.get_database_backend(), target.get_database_backend());
    let (mut plans, mut unsupported) = (Vec::new(), Vec::new());
    for table in TABLES.iter() {
        let (target_columns, mut columns) = (load_columns(target, table).await?, Vec::new());
        for (name, source_type) in load_columns(source, table).await? {
            let existing = target_columns.iter().find(|column| column.0 == name);
            let target_type = existing.map(|column| column.1.clone());
            let target_type = target_type.or_else(|| translate_type(backends, &source_type));
            let Some(target_type) = target_type else {
                unsupported.push(format!("{}.{name} ({source_type})", table.name));
                continue;
            };
            if existing.is_none() {
                let mut definition = ColumnDef::new(name.clone());
                let mut alter = TableStatement::alter();
                alter.table(table.name).add_column(definition.custom(target_type.clone()));
                target.execute(&alter).await?;
                tracing::warn!(
                    "copying the values of the user-defined column {}.{name}, without its default, constraints and indexes",
                    table.name
                );
            }
            columns.push(Column { name, source_type, target_type });
        }
        plans.push(TablePlan { name: table.name, columns });
    }
    if !unsupported.is_empty() {
        return Err(SchemaError::UserColumns(unsupported.join(", ")));
    }
    // Filling the other tables makes the triggers write to these, in this order.
    let last_tables = ["topology_revision", "audit_log", "audit_transactions"];
    plans.sort_by_key(|plan| last_tables.iter().position(|name| *name == plan.name));
    Ok(plans)
}

/// Returns the names of the tables, views and indexes of `source` that a copy does not fill or create.
pub async fn list_omitted_objects(
    source: &impl ConnectionTrait,
    target: &impl ConnectionTrait,
) -> Result<Vec<String>, SchemaError> {
    let target_objects = load_objects(target).await?;
    let own_tables = TABLES.iter().map(|table| table.name).chain([
        migration::HISTORY_TABLE,
        "schema_comments",
        "staged_audit_entries",
    ]);
    let is_omitted = |object @ (name, is_table): &(String, bool)| match is_table {
        // The target builds its own search index.
        true if name.starts_with("message_search_") => false,
        true => own_tables.clone().all(|own| own != name),
        false => !target_objects.contains(object),
    };
    Ok(load_objects(source).await?.into_iter().filter(is_omitted).map(|(name, _)| name).collect())
}

/// Returns the name of each table, view and index, and whether it is a table.
async fn load_objects(db: &impl ConnectionTrait) -> Result<Vec<(String, bool)>, SchemaError> {
    let backend = db.get_database_backend();
    let sql =
        if backend == DbBackend::Postgres { POSTGRES_OBJECTS_SQL } else { SQLITE_OBJECTS_SQL };
    let rows = db.query_all_raw(Statement::from_string(backend, sql)).await?;
    Ok(rows.iter().map(|row| row.try_get_many_by_index()).collect::<Result<_, _>>()?)
}

/// Returns the name and type of each column that is not generated.
async fn load_columns(
    db: &impl ConnectionTrait,
    table: &Table,
) -> Result<Vec<(String, String)>, SchemaError> {
    let backend = db.get_database_backend();
    let sql =
        if backend == DbBackend::Postgres { POSTGRES_COLUMNS_SQL } else { SQLITE_COLUMNS_SQL };
    let statement = Statement::from_sql_and_values(backend, sql, [table.name.into()]);
    let rows = db.query_all_raw(statement).await?;
    Ok(rows.iter().map(|row| row.try_get_many_by_index()).collect::<Result<_, _>>()?)
}

/// A PostgreSQL type that SQLite lacks becomes `ANY` there, holding the value's text. The way back
/// needs the column to exist in the target, so that the original type is not lost silently.
fn translate_type(backends: (DbBackend, DbBackend), source_type: &str) -> Option<String> {
    let target_type = match (backends, source_type) {
        ((source, target), _) if source == target => source_type,
        ((DbBackend::Postgres, _), "text") => "TEXT",
        ((DbBackend::Postgres, _), "bigint") => "INTEGER",
        ((DbBackend::Postgres, _), "bytea") => "BLOB",
        ((DbBackend::Postgres, _), _) => "ANY",
        (_, "BLOB") => "bytea",
        (_, "TEXT") => "text",
        (_, "INT" | "INTEGER") => "bigint",
        (_, "REAL") => "double precision",
        _ => return None,
    };
    Some(target_type.to_owned())
}
