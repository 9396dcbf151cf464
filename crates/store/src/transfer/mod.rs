//! A whole database at once: backups, restores and moves.

mod columns;
mod rows;

use std::path::Path;

use entity::topology_revision;
use sea_orm::{ConnectionTrait, DatabaseTransaction, DbBackend, EntityTrait, Statement};

pub use self::rows::Progress;
use crate::database::Database;
use crate::database::schema::{self, SchemaError, holds_data, run_exclusively};

/// Rows that are copied with their ids do not advance the identity column.
const ADVANCE_INBOUND_ID_SQL: &str = "SELECT setval(pg_get_serial_sequence('inbound_messages', 'id'), max(id)) \
     FROM inbound_messages WHERE id > 0";

/// Writes `from`, as it is at one moment, to a new SQLite file. Its server keeps working.
pub async fn snapshot(from: &Database, file: &Path) -> Result<(), SchemaError> {
    expect_installation(from).await?;
    let to = Database::sqlite(file);
    if from.backend() == DbBackend::Postgres {
        return copy(from, &to, &|_, _| ()).await.map(drop);
    }
    to.create_file()?;
    let connection = from.connect_for_maintenance();
    let name = file.to_string_lossy().into_owned();
    let vacuum = Statement::from_sql_and_values(DbBackend::Sqlite, "VACUUM INTO $1", [name.into()]);
    connection.execute_raw(vacuum).await?;
    Ok(connection.close().await?)
}

/// Fills `to`, which must hold no data, in one transaction. Returns the number of rows.
pub async fn copy(
    from: &Database,
    to: &Database,
    progress: Progress<'_>,
) -> Result<u64, SchemaError> {
    expect_installation(from).await?;
    if schema::load_status(from).await?.iter().any(|(_, applied)| !applied) {
        return Err(SchemaError::Older);
    }
    expect_empty(to).await?;
    run_exclusively(to, async |tx| {
        if holds_data(tx).await? {
            return Err(SchemaError::NotEmpty);
        }
        let row_count = rows::copy_all(from, tx, progress).await?;
        write_move_target(tx, None).await?;
        if to.backend() == DbBackend::Postgres {
            tx.execute_unprepared(ADVANCE_INBOUND_ID_SQL).await?;
            // A table without statistics is planned as if it had ten pages. That is too few for a
            // large one, and far safer for a small one than the truth, which soon goes stale.
            let large = "SELECT format('ANALYZE %I;', relname) FROM pg_stat_user_tables \
                         WHERE schemaname = current_schema() AND pg_relation_size(relid) > 10 * 8192";
            for row in tx.query_all_raw(Statement::from_string(DbBackend::Postgres, large)).await? {
                tx.execute_unprepared(&row.try_get_by_index::<String>(0)?).await?;
            }
        }
        Ok(row_count)
    })
    .await
}

/// Closes a database to every server's writes, from the next transaction on, or opens it again.
/// Returns the previous target.
pub async fn set_moved_to(
    database: &Database,
    target: Option<String>,
) -> Result<Option<String>, SchemaError> {
    expect_installation(database).await?;
    run_exclusively(database, async |tx| {
        let before = schema::read_move_target(tx).await?;
        write_move_target(tx, target).await?;
        Ok(before)
    })
    .await
}

async fn write_move_target(
    tx: &DatabaseTransaction,
    target: Option<String>,
) -> Result<(), SchemaError> {
    let column = topology_revision::Column::MovedToDatabase;
    topology_revision::Entity::update_many().col_expr(column, target.into()).exec(tx).await?;
    Ok(())
}

/// Migrates the database, and fails if it has been used.
pub async fn expect_empty(database: &Database) -> Result<(), SchemaError> {
    schema::up(database).await?;
    match run_exclusively(database, async |tx| holds_data(tx).await).await? {
        true => Err(SchemaError::NotEmpty),
        false => Ok(()),
    }
}

/// A mistyped path must not be taken for an installation with nothing in it.
pub async fn expect_installation(database: &Database) -> Result<(), SchemaError> {
    let missing = matches!(database, Database::Sqlite(file) if !file.get_filename().exists());
    match missing || schema::load_status(database).await?.iter().all(|(_, applied)| !applied) {
        true => Err(SchemaError::Absent),
        false => Ok(()),
    }
}
