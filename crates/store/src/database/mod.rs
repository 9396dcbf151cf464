//! Where the database is, and the settings of the connections to it.

pub(crate) mod checkpoints;
pub(crate) mod notifications;
pub(crate) mod readers;
pub mod schema;

use std::fmt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use patchbay_core::error::{Error, OUTAGE, Result};
use sea_orm::{DatabaseConnection, DbBackend, DbErr, RuntimeErr, Statement, Values};
use sea_query_sqlx::SqlxValues;
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, Postgres, Sqlite};

use self::readers::{POOL_SIZE, Readers};

/// How long to wait for a lock or a connection before failing with `UNAVAILABLE`.
pub(crate) const LOCK_TIMEOUT: Duration = Duration::from_secs(2);
pub(crate) const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
/// For a read whose work grows with the size of a table.
const LONG_STATEMENT_TIMEOUT: Duration = Duration::from_mins(10);
/// A ping before each use would cost a round trip, so only a connection this idle gets one.
pub(crate) const PING_AFTER_IDLE: Duration = Duration::from_secs(1);
const STATEMENT_CACHE_CAPACITY: usize = 256;

/// Settings are applied with `SET`, because poolers reject the `options` start-up parameter.
/// Filters differ too much for one plan to suit them all.
const READER_SETTINGS_SQL: &str = "
    SET jit = off; SET plan_cache_mode = force_custom_plan;
    -- The server stops a statement whose socket has closed. One on Windows rejects the setting.
    DO $$ BEGIN SET client_connection_check_interval = '200ms';
    EXCEPTION WHEN invalid_parameter_value OR undefined_object THEN END $$";

pub(crate) async fn with_timeout<T>(query: impl Future<Output = Result<T, DbErr>>) -> Result<T> {
    run_with_timeout(STATEMENT_TIMEOUT, query).await
}

pub(crate) async fn with_long_timeout<T>(
    query: impl Future<Output = Result<T, DbErr>>,
) -> Result<T> {
    run_with_timeout(LONG_STATEMENT_TIMEOUT, query).await
}

pub(crate) async fn run_with_timeout<T, E: Into<Error>>(
    timeout: Duration,
    query: impl Future<Output = Result<T, E>>,
) -> Result<T> {
    let Ok(result) = tokio::time::timeout(timeout, query).await else {
        tracing::warn!(?timeout, "statement timed out");
        return Err(OUTAGE);
    };
    result.map_err(Into::into)
}

pub(crate) fn split_statement(statement: Statement) -> (AssertSqlSafe<String>, SqlxValues) {
    (AssertSqlSafe(statement.sql), SqlxValues(statement.values.unwrap_or(Values(Vec::new()))))
}

pub(crate) fn wrap_error(error: sqlx::Error) -> DbErr {
    DbErr::Exec(RuntimeErr::SqlxError(error.into()))
}

#[derive(Clone)]
pub enum Database {
    Sqlite(Box<SqliteConnectOptions>),
    Postgres(Box<PgConnectOptions>),
}

impl Database {
    pub fn sqlite(file: &Path) -> Self {
        Self::Sqlite(Box::new(SqliteConnectOptions::new().filename(file)))
    }

    /// Reads `postgres://…` or `sqlite://PATH`. An error never repeats the URL, which may hold a password.
    pub fn parse(url: &str) -> Result<Self, String> {
        match url.split_once(':').map(|(scheme, _)| scheme) {
            Some("postgres" | "postgresql") => {
                url.parse().map(|options| Self::Postgres(Box::new(options)))
            }
            Some("sqlite")
                if url.contains("memory") && !url.contains('/') || url.contains("mode=memory") =>
            {
                return Err("a database in memory would lose messages; name a file".to_owned());
            }
            Some("sqlite") => url.parse().map(|options| Self::Sqlite(Box::new(options))),
            _ => return Err("a database URL starts with postgres:// or sqlite://".to_owned()),
        }
        .map_err(|error: sqlx::Error| error.to_string())
    }

    pub fn backend(&self) -> DbBackend {
        match self {
            Self::Sqlite(_) => DbBackend::Sqlite,
            Self::Postgres(_) => DbBackend::Postgres,
        }
    }

    /// Makes SQLite's file, if it is missing, readable by its owner alone.
    pub(crate) fn create_file(&self) -> std::io::Result<()> {
        let Self::Sqlite(options) = self else { return Ok(()) };
        let file = std::fs::File::options()
            .write(true)
            .create_new(true)
            .mode(0o600)
            .open(options.get_filename());
        match file {
            Err(error) if error.kind() != std::io::ErrorKind::AlreadyExists => Err(error),
            _ => Ok(()),
        }
    }

    pub(crate) fn connect_readers(&self) -> Readers {
        Readers::new(match self {
            Self::Sqlite(options) => {
                // Every commit empties a reader's cache, so a large one only takes memory.
                let options = configure_sqlite(options).pragma("cache_size", "-256");
                // Rows that wait in the driver's buffer are not counted against any request.
                let options = options.row_buffer_size(64);
                build_pool::<Sqlite>(POOL_SIZE)
                    .after_release(|connection, _| {
                        Box::pin(async {
                            connection.lock_handle().await?.remove_progress_handler();
                            Ok(true)
                        })
                    })
                    .connect_lazy_with(options)
                    .into()
            }
            Self::Postgres(options) => build_pool::<Postgres>(POOL_SIZE)
                .after_connect(|connection, _| {
                    Box::pin(async { connection.execute(READER_SETTINGS_SQL).await.map(drop) })
                })
                // The pool's own ping on release has no timeout, so connections that became
                // unresponsive during a query would occupy the pool indefinitely.
                .after_release(|connection, _| {
                    Box::pin(async {
                        let ping = tokio::time::timeout(LOCK_TIMEOUT, connection.ping());
                        ping.await.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map(|()| true)
                    })
                })
                .connect_lazy_with(configure_postgres(options))
                .into(),
        })
    }

    /// Returns one connection without statement timeouts, for migrations and transfers.
    pub(crate) fn connect_for_maintenance(&self) -> DatabaseConnection {
        let timeout = Duration::from_mins(1);
        match self {
            Self::Sqlite(options) => {
                let options = configure_sqlite(options).journal_mode(SqliteJournalMode::Wal);
                let pool = build_pool::<Sqlite>(1).acquire_timeout(timeout);
                pool.connect_lazy_with(options.busy_timeout(timeout)).into()
            }
            Self::Postgres(options) => build_pool::<Postgres>(1)
                .acquire_timeout(3 * LOCK_TIMEOUT)
                .after_connect(|connection, _| {
                    Box::pin(async { connection.execute("SET jit = off").await.map(drop) })
                })
                .connect_lazy_with(configure_postgres(options))
                .into(),
        }
    }
}

fn build_pool<D: sqlx::Database>(max_connections: u32) -> PoolOptions<D> {
    PoolOptions::<D>::new()
        .max_connections(max_connections)
        .acquire_timeout(LOCK_TIMEOUT)
        .max_lifetime(None)
        .test_before_acquire(false)
        .before_acquire(|connection, metadata| {
            Box::pin(async move {
                if metadata.idle_for > PING_AFTER_IDLE {
                    connection.ping().await?;
                }
                Ok(true)
            })
        })
}

pub(crate) fn configure_sqlite(options: &SqliteConnectOptions) -> SqliteConnectOptions {
    options
        .clone()
        // A message changes a few bytes in each of several pages, and the WAL takes whole pages.
        .page_size(2048)
        .synchronous(SqliteSynchronous::Full)
        .busy_timeout(LOCK_TIMEOUT)
        .pragma("temp_store", "MEMORY")
        // Erased text must leave the file, not only the tables.
        .pragma("secure_delete", "ON")
        .pragma("journal_size_limit", "268435456")
        .row_buffer_size(1024)
        .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
        .disable_statement_logging()
}

pub(crate) fn configure_postgres(options: &PgConnectOptions) -> PgConnectOptions {
    options
        .clone()
        .application_name(options.get_application_name().unwrap_or("patchbay"))
        // PgBouncer rejects this start-up parameter, and no column is a float.
        .extra_float_digits(None)
        .statement_cache_capacity(STATEMENT_CACHE_CAPACITY)
        .disable_statement_logging()
}

/// Names the database without its password.
impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(options) => write!(f, "SQLite at {}", options.get_filename().display()),
            Self::Postgres(options) => {
                let name = options.get_database().unwrap_or(options.get_username());
                write!(f, "PostgreSQL at {}:{}/{name}", options.get_host(), options.get_port())
            }
        }
    }
}
