//! The writer's own connection.
//!
//! sea-orm does not expose the sqlx connection of a transaction, and a pool pings after every
//! commit. This adapter lets sea-orm queries and the batch statements share one sqlx connection.

use entity::Timestamp;
use patchbay_core::error::{Error, Result};
use sea_orm::sea_query::{PostgresQueryBuilder, QueryBuilder};
use sea_orm::{
    ConnectionTrait, DbBackend, DbErr, ExecResult, FromQueryResult, QueryResult, RuntimeErr,
    Statement,
};
use sqlx::postgres::PgArguments;
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tokio::sync::Mutex;

use super::liveness::{Backend, limit_wait};
use crate::database::notifications::CHANNEL_SQL;
use crate::database::schema::ACQUIRE_WRITE_LOCK_SQL;
use crate::database::{
    Database, LOCK_TIMEOUT, configure_postgres, configure_sqlite, split_statement, wrap_error,
};

/// A commit that has split a page walks all of SQLite's cache, so small commits need a small one.
const SMALL_CACHE_KIB: usize = 3000;
/// Once changed pages fill the cache, every other page is read again for each use.
const LARGE_CACHE_KIB: usize = 20_000;

const POSTGRES_SETTINGS_SQL: &str = "
    SET lock_timeout = '2s'; SET statement_timeout = '5s';
    SET default_transaction_isolation = 'read committed';
    SELECT set_config('synchronous_commit', 'on', FALSE)
      WHERE current_setting('synchronous_commit') = 'off';
    -- A node that freezes, or whose machine vanishes, must not keep the write lock.
    SET idle_in_transaction_session_timeout = '15s';
    SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_user_timeout = 15000;
    -- Every statement probes an index for each of a few rows. These settings keep a plan that was
    -- made for empty tables correct when they are large.
    SET plan_cache_mode = force_generic_plan; SET jit = off;
    SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_hashjoin = off;
    SET enable_mergejoin = off; SET enable_material = off; SET enable_memoize = off";

const SAVE_POSITION_SQL: &str = "UPDATE id_counter SET last_id = $1, last_commit_at = $2";

/// What a transaction reads as it begins.
#[derive(FromQueryResult)]
pub struct InitialState {
    pub revision: i64,
    pub changed_at: Option<Timestamp>,
    pub last_id: i64,
    pub now: Timestamp,
    pub last_commit_at: Timestamp,
    pub has_moved: bool,
    pub is_deleting: bool,
}

fn build_initial_state_sql(backend: DbBackend) -> String {
    // With the write lock held, waiting for a row that direct SQL has locked stalls every caller.
    let shorten_lock_timeout = match backend {
        DbBackend::Postgres => "set_config('lock_timeout', '50ms', TRUE),",
        _ => "",
    };
    format!(
        "SELECT {shorten_lock_timeout} revision, last_id, {} AS now, last_commit_at,
           moved_to_database IS NOT NULL AS has_moved,
           EXISTS (SELECT 1 FROM pending_deletions) AS is_deleting,
           (SELECT changed_at FROM audit_log ORDER BY revision DESC LIMIT 1) AS changed_at
         FROM topology_revision, id_counter",
        migration::now_millis(backend)
    )
}

/// Dropping it rolls back its open transaction.
pub struct WriterConnection {
    /// Differs after a reconnect.
    pub id: uuid::Uuid,
    driver: Driver,
    /// Set on PostgreSQL.
    backend: Option<Backend>,
    /// Whether the open transaction may run statements that exceed the usual timeout.
    may_be_large: bool,
}

enum Driver {
    /// With the size of its cache in KiB.
    Sqlite(Mutex<SqliteConnection>, usize),
    Postgres(Mutex<PgConnection>),
}

impl WriterConnection {
    pub(super) async fn connect(database: &Database) -> Result<Self> {
        let mut backend = None;
        let connect = async {
            Ok(match database {
                Database::Sqlite(options) => {
                    // This checkpoint only bounds the WAL if the background ones fall behind.
                    let options = configure_sqlite(options).pragma("wal_autocheckpoint", "160000");
                    Driver::Sqlite(SqliteConnection::connect_with(&options).await?.into(), 0)
                }
                Database::Postgres(options) => {
                    let options = configure_postgres(options);
                    let mut connection = PgConnection::connect_with(&options).await?;
                    let process_id = sqlx::query_scalar("SELECT pg_backend_pid()")
                        .fetch_one(&mut connection)
                        .await?;
                    backend = Some(Backend { options, process_id });
                    // A script can EXECUTE these beside BEGIN or COMMIT, in the same round trip.
                    let script = format!(
                        "{POSTGRES_SETTINGS_SQL};
                         PREPARE acquire_write_lock AS {ACQUIRE_WRITE_LOCK_SQL};
                         PREPARE read_initial_state AS {};
                         PREPARE save_position AS {SAVE_POSITION_SQL};
                         PREPARE notify_nodes AS SELECT pg_notify({CHANNEL_SQL}, $1)",
                        build_initial_state_sql(DbBackend::Postgres)
                    );
                    connection.execute(AssertSqlSafe(script)).await?;
                    Driver::Postgres(connection.into())
                }
            })
        };
        let driver = tokio::time::timeout(LOCK_TIMEOUT, connect).await;
        let to_error = |error: sqlx::Error| DbErr::Conn(RuntimeErr::SqlxError(error.into()));
        let driver = driver.unwrap_or(Err(sqlx::Error::PoolTimedOut)).map_err(to_error)?;
        Ok(Self { id: uuid::Uuid::new_v4(), driver, backend, may_be_large: false })
    }

    /// Begins a transaction and waits for the installation's write lock, in one round trip.
    pub(super) async fn begin(&mut self, may_be_large: bool) -> Result<InitialState> {
        self.may_be_large = may_be_large;
        let row: Option<QueryResult> = match &mut self.driver {
            Driver::Sqlite(connection, cache_kib) => {
                let required_kib = if may_be_large { LARGE_CACHE_KIB } else { SMALL_CACHE_KIB };
                let mut script =
                    format!("BEGIN IMMEDIATE; {}", build_initial_state_sql(DbBackend::Sqlite));
                if std::mem::replace(cache_kib, required_kib) != required_kib {
                    script = format!("PRAGMA cache_size = -{required_kib}; {script}");
                }
                let rows = sqlx::query(AssertSqlSafe(script)).fetch_all(connection.get_mut());
                rows.await?.pop().map(Into::into)
            }
            Driver::Postgres(connection) => {
                // A statement sees only what was committed before it began, so the lock is separate.
                let mut script =
                    "BEGIN; EXECUTE acquire_write_lock; EXECUTE read_initial_state".to_owned();
                if may_be_large {
                    script +=
                        "; SET LOCAL statement_timeout = '10min'; SET LOCAL lock_timeout = '200ms'";
                }
                limit_wait(None, connection.get_mut().fetch_all(AssertSqlSafe(script)))
                    .await?
                    .pop()
                    .map(Into::into)
            }
        };
        let row = row.ok_or_else(|| Error::internal("id_counter or topology_revision is empty"))?;
        Ok(InitialState::from_query_result(&row, "")?)
    }

    /// Saves the last id and the time, sends `notifications` to the other nodes and commits, in one round trip.
    pub(super) async fn commit(
        &self,
        position: Option<(i64, Timestamp)>,
        notifications: Vec<String>,
    ) -> Result<()> {
        if self.get_database_backend() == DbBackend::Sqlite {
            let sql =
                position.map_or("COMMIT".to_owned(), |_| format!("{SAVE_POSITION_SQL}; COMMIT"));
            let values = position.into_iter().flat_map(|(id, now)| [id.into(), now.into()]);
            self.execute_raw(Statement::from_sql_and_values(DbBackend::Sqlite, sql, values))
                .await?;
            return Ok(());
        }
        let save = position.map(|(id, now)| format!("EXECUTE save_position({id}, {});", now.0));
        let mut script = String::from_iter(save);
        for payload in notifications {
            let literal = PostgresQueryBuilder.value_to_string(&payload.into());
            script += &format!("EXECUTE notify_nodes({literal});");
        }
        self.execute_unprepared(&(script + "COMMIT")).await?;
        Ok(())
    }

    pub(crate) async fn execute_postgres(&self, sql: String, arguments: PgArguments) -> Result<()> {
        let Driver::Postgres(connection) = &self.driver else {
            return Err(Error::internal("execute_postgres needs a PostgreSQL connection"));
        };
        let query = sqlx::query_with(AssertSqlSafe(sql), arguments);
        self.limit_wait(query.execute(&mut *connection.lock().await)).await?;
        Ok(())
    }

    async fn limit_wait<T>(
        &self,
        request: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        limit_wait(self.backend.as_ref().filter(|_| self.may_be_large), request).await
    }

    pub(super) async fn is_alive(&mut self) -> bool {
        let Driver::Postgres(connection) = &mut self.driver else { return true };
        matches!(tokio::time::timeout(LOCK_TIMEOUT, connection.get_mut().ping()).await, Ok(Ok(())))
    }

    pub(super) async fn close(self) -> sqlx::Result<()> {
        match self.driver {
            Driver::Sqlite(connection, _) => connection.into_inner().close().await,
            Driver::Postgres(connection) => limit_wait(None, connection.into_inner().close()).await,
        }
    }
}

#[async_trait::async_trait]
impl ConnectionTrait for WriterConnection {
    fn get_database_backend(&self) -> DbBackend {
        match self.driver {
            Driver::Sqlite(..) => DbBackend::Sqlite,
            Driver::Postgres(_) => DbBackend::Postgres,
        }
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        let (sql, values) = split_statement(statement);
        let result = match &self.driver {
            Driver::Sqlite(connection, _) => {
                let query = sqlx::query_with(sql, values);
                query.execute(&mut *connection.lock().await).await.map(Into::into)
            }
            Driver::Postgres(connection) => {
                let query = sqlx::query_with(sql, values);
                self.limit_wait(query.execute(&mut *connection.lock().await)).await.map(Into::into)
            }
        };
        result.map_err(wrap_error)
    }

    async fn execute_unprepared(&self, script: &str) -> Result<ExecResult, DbErr> {
        let script = AssertSqlSafe(script);
        let result = match &self.driver {
            Driver::Sqlite(connection, _) => {
                connection.lock().await.execute(script).await.map(Into::into)
            }
            Driver::Postgres(connection) => {
                self.limit_wait(connection.lock().await.execute(script)).await.map(Into::into)
            }
        };
        result.map_err(wrap_error)
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        Ok(self.query_all_raw(statement).await?.into_iter().next())
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        let (sql, values) = split_statement(statement);
        let rows = match &self.driver {
            Driver::Sqlite(connection, _) => {
                let query = sqlx::query_with(sql, values).map(QueryResult::from);
                query.fetch_all(&mut *connection.lock().await).await
            }
            Driver::Postgres(connection) => {
                let query = sqlx::query_with(sql, values).map(QueryResult::from);
                self.limit_wait(query.fetch_all(&mut *connection.lock().await)).await
            }
        };
        rows.map_err(wrap_error)
    }
}
