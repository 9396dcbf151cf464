//! Applies and undoes migrations, one node at a time.

use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use entity::{message, topology_revision};
use migration::{HISTORY_TABLE, Migrator, MigratorTrait};
use patchbay_core::error::Error;
use sea_orm::sea_query::{Expr, Func, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    EntityTrait, ExprTrait, QueryFilter, QuerySelect, SqliteTransactionMode, TransactionOptions,
    TransactionTrait,
};

use super::Database;
use crate::query::{exists, inline};

/// On PostgreSQL, waits until no other transaction of this installation writes. Advisory locks are
/// shared by all schemas of a database, so the key is "patb" in ASCII and the OID of one table.
pub const ACQUIRE_WRITE_LOCK_SQL: &str =
    "SELECT pg_advisory_xact_lock(1885434978, to_regclass('id_counter')::oid::int)";
/// Serialises migrations even before that table exists.
const ACQUIRE_SCHEMA_LOCK_SQL: &str = "SELECT pg_advisory_xact_lock(1885434978, oid::int) \
                                       FROM pg_namespace WHERE nspname = current_schema()";

#[derive(Debug, thiserror::Error)]
pub enum SchemaError {
    #[error(
        "the database is from a newer release of Patchbay, or from before the first (it has the migration {0}); see the changelog"
    )]
    Newer(String),
    #[error(
        "the database holds data, which undoing its last migration can delete; pass --yes to continue"
    )]
    HoldsData,
    #[error("the database is from an older release of Patchbay; run `patchbay migrate up` first")]
    Older,
    #[error("there is no Patchbay database there")]
    Absent,
    #[error("that database is not empty, and nothing is ever overwritten; name a new one")]
    NotEmpty,
    #[error(
        "the installation has moved to {0}; set PATCHBAY_DATABASE_URL, or go back with `patchbay db reopen`"
    )]
    Moved(String),
    #[error("cannot create the database's file")]
    File(#[from] std::io::Error),
    #[error(
        "cannot copy these user-defined columns: {0}. Nothing was copied; run `patchbay migrate up` on the target, add the columns there, and try again"
    )]
    UserColumns(String),
    #[error("the database is not responding")]
    Unreachable(#[source] DbErr),
    /// Only an operator sees it, so the database's own message is shown.
    #[error(transparent)]
    Database(DbErr),
    #[error(transparent)]
    Load(#[from] Error),
}

impl From<DbErr> for SchemaError {
    fn from(error: DbErr) -> Self {
        match error {
            DbErr::ConnectionAcquire(_) => Self::Unreachable(error),
            _ => Self::Database(error),
        }
    }
}

impl From<sqlx::Error> for SchemaError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(DbErr::Exec(sea_orm::RuntimeErr::SqlxError(error.into())))
    }
}

/// Each migration of this release, and whether it has been applied.
pub type Status = Vec<(&'static str, bool)>;

pub async fn load_status(database: &Database) -> Result<Status, SchemaError> {
    let connection = connect(database).await?;
    let status = read_status(&connection).await;
    connection.close().await?;
    status
}

/// Returns the migrations that it applied. With none pending, it needs no right to change the schema.
pub async fn up(database: &Database) -> Result<Vec<&'static str>, SchemaError> {
    let pending =
        |status: Status| status.into_iter().filter(|(_, applied)| !applied).map(|(name, _)| name);
    if pending(load_status(database).await?).next().is_none() {
        return Ok(Vec::new());
    }
    run_exclusively(database, async |tx| {
        // Another node may have done the work while this one waited.
        let names: Vec<_> = pending(read_status(tx).await?).collect();
        Migrator::up(tx, None).await?;
        Ok(names)
    })
    .await
}

/// Undoes the last migration, and returns its name.
pub async fn down(
    database: &Database,
    delete_data: bool,
) -> Result<Option<&'static str>, SchemaError> {
    run_exclusively(database, async |tx| {
        let Some((last, _)) = read_status(tx).await?.into_iter().rfind(|(_, applied)| *applied)
        else {
            return Ok(None);
        };
        if !delete_data && holds_data(tx).await? {
            return Err(SchemaError::HoldsData);
        }
        Migrator::down(tx, Some(1)).await?;
        Ok(Some(last))
    })
    .await
}

pub(crate) async fn holds_data(db: &impl ConnectionTrait) -> Result<bool, SchemaError> {
    let revision = topology_revision::Entity::find().select_only();
    let is_used = topology_revision::Column::Revision.gt(0).or(exists(message::Entity::find()));
    let revision = revision.column(topology_revision::Column::Revision).filter(is_used);
    Ok(revision.into_tuple::<i64>().one(db).await?.is_some())
}

/// Returns where `patchbay db copy` took the installation.
pub(crate) async fn read_move_target(
    db: &impl ConnectionTrait,
) -> Result<Option<String>, SchemaError> {
    let row = topology_revision::Entity::find().one(db).await?;
    Ok(row.and_then(|row| row.moved_to_database))
}

/// Runs `work` in a transaction that excludes the writers and migrations of every node.
pub(crate) async fn run_exclusively<T>(
    database: &Database,
    work: impl AsyncFnOnce(&DatabaseTransaction) -> Result<T, SchemaError>,
) -> Result<T, SchemaError> {
    let connection = connect(database).await?;
    let immediate = Some(SqliteTransactionMode::Immediate);
    let options = TransactionOptions { sqlite_transaction_mode: immediate, ..Default::default() };
    let tx = connection.begin_with_options(options).await?;
    if database.backend() == DbBackend::Postgres {
        tx.execute_unprepared(&format!("{ACQUIRE_SCHEMA_LOCK_SQL}; {ACQUIRE_WRITE_LOCK_SQL}"))
            .await?;
    }
    let output = work(&tx).await?;
    tx.commit().await?;
    connection.close().await?;
    Ok(output)
}

/// Two processes that switch a new SQLite file to WAL can collide, and SQLite does not wait then.
async fn connect(database: &Database) -> Result<DatabaseConnection, SchemaError> {
    database.create_file()?;
    let connection = database.connect_for_maintenance();
    let delay = ConstantBuilder::new().with_delay(Duration::from_millis(25)).with_jitter();
    (|| connection.ping())
        .retry(delay.with_max_times(20))
        .when(|_| database.backend() == DbBackend::Sqlite)
        .await?;
    Ok(connection)
}

async fn read_status(db: &impl ConnectionTrait) -> Result<Status, SchemaError> {
    let mut history_table = Query::select();
    history_table.expr(inline(1));
    match db.get_database_backend() {
        DbBackend::Postgres => {
            history_table.and_where(Func::cust("to_regclass").arg(HISTORY_TABLE).is_not_null())
        }
        _ => history_table.from("sqlite_schema").and_where(Expr::col("name").eq(HISTORY_TABLE)),
    };
    let mut applied: Vec<String> = Vec::new();
    if db.query_one(&history_table).await?.is_some() {
        for row in db.query_all(Query::select().column("version").from(HISTORY_TABLE)).await? {
            applied.push(row.try_get_by_index(0)?);
        }
    }
    if let Some(unknown) = applied.iter().find(|name| !migration::names().any(|it| it == *name)) {
        return Err(SchemaError::Newer(unknown.clone()));
    }
    Ok(migration::names().map(|name| (name, applied.iter().any(|it| it == name))).collect())
}
