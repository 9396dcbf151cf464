//! A node's read connections. They are shared fairly between requests, and a statement whose
//! future is dropped is interrupted in the database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::TryStreamExt;
use patchbay_core::error::Result;
use sea_orm::{
    AccessMode, ConnectionTrait, DatabaseConnection, DatabaseTransaction, DbBackend, DbErr,
    ExecResult, IsolationLevel, QueryResult, Statement, TransactionTrait,
};
use sqlx::pool::PoolConnection;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{Postgres, Row, TypeInfo, ValueRef};

use super::{split_statement, wrap_error};
use crate::request::{FairLimiter, RequestClass, RequestScope};

const QUERY_CONNECTIONS: usize = 4;
const MUTATION_CONNECTIONS: usize = 6;
/// Two are left for the node's own reads.
pub const POOL_SIZE: u32 = (QUERY_CONNECTIONS + MUTATION_CONNECTIONS + 2) as u32;
/// How many virtual machine instructions SQLite executes between checks for an interruption.
const INTERRUPT_CHECK_INTERVAL: i32 = 10_000;
/// The memory of a decoded column, without its text.
const COLUMN_OVERHEAD_BYTES: usize = 24;

#[derive(Clone)]
pub struct Readers {
    pool: DatabaseConnection,
    /// For queries and for mutations. Unset for reads that no request may delay.
    limiters: Option<Arc<[FairLimiter; 2]>>,
}

impl Readers {
    pub fn new(pool: DatabaseConnection) -> Self {
        let limiters = [QUERY_CONNECTIONS, MUTATION_CONNECTIONS]
            .map(|total| FairLimiter::new(total, total / 2));
        Self { pool, limiters: Some(Arc::new(limiters)) }
    }

    /// For a read that other callers wait for, which must not queue behind its own caller's reads.
    pub fn without_limits(&self) -> Self {
        Self { pool: self.pool.clone(), limiters: None }
    }

    /// Begins a transaction that sees one state of the database.
    pub async fn begin_snapshot(&self) -> Result<DatabaseTransaction, DbErr> {
        let is_postgres = self.get_database_backend() == DbBackend::Postgres;
        let isolation = is_postgres.then_some(IsolationLevel::RepeatableRead);
        let access = is_postgres.then_some(AccessMode::ReadOnly);
        self.pool.begin_with_config(isolation, access).await
    }

    pub async fn close(&self) -> Result<(), DbErr> {
        self.pool.close_by_ref().await
    }

    /// Passes each row, with its size in bytes, to `visit` as it arrives. An error stops the statement.
    pub async fn visit_rows<E: From<DbErr>>(
        &self,
        statement: Statement,
        mut visit: impl FnMut(QueryResult, usize) -> Result<(), E>,
    ) -> Result<(), E> {
        let _permit = match self.limiters.as_deref().zip(RequestScope::current()) {
            Some(([queries, mutations], scope)) => {
                metrics::counter!("patchbay_request_statements_total").increment(1);
                let limiter = if scope.class == RequestClass::Query { queries } else { mutations };
                Some(limiter.acquire(&scope.caller_id).await)
            }
            None => None,
        };
        let (sql, values) = split_statement(statement);
        if self.get_database_backend() == DbBackend::Postgres {
            let connection = self.pool.get_postgres_connection_pool().acquire().await;
            let mut guard = DisconnectGuard(None);
            let connection = guard.0.insert(connection.map_err(wrap_error)?);
            let mut rows = sqlx::query_with(sql, values).fetch(&mut **connection);
            while let Some(row) = rows.try_next().await.map_err(wrap_error)? {
                let bytes = measure_postgres_row(&row);
                visit(row.into(), bytes)?;
            }
            drop(rows);
            // The statement has ended, so the connection returns to the pool.
            guard.0 = None;
            return Ok(());
        }
        let connection = self.pool.get_sqlite_connection_pool().acquire().await;
        let mut connection = connection.map_err(wrap_error)?;
        let guard = InterruptGuard(Arc::default());
        let is_dropped = guard.0.clone();
        let may_continue = move || !is_dropped.load(Ordering::Relaxed);
        (connection.lock_handle().await.map_err(wrap_error)?)
            .set_progress_handler(INTERRUPT_CHECK_INTERVAL, may_continue);
        let mut rows = sqlx::query_with(sql, values).fetch(&mut *connection);
        while let Some(row) = rows.try_next().await.map_err(wrap_error)? {
            let bytes = measure_sqlite_row(&row);
            visit(row.into(), bytes)?;
        }
        Ok(())
    }
}

/// Closes the socket of an unfinished statement. `client_connection_check_interval` then stops it.
struct DisconnectGuard(Option<PoolConnection<Postgres>>);

impl Drop for DisconnectGuard {
    fn drop(&mut self) {
        drop(self.0.take().map(PoolConnection::detach));
    }
}

struct InterruptGuard(Arc<AtomicBool>);

impl Drop for InterruptGuard {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn measure_postgres_row(row: &PgRow) -> usize {
    let measure = |index| row.try_get_raw(index).ok()?.as_bytes().ok().map(<[u8]>::len);
    (0..row.len()).map(|index| COLUMN_OVERHEAD_BYTES + measure(index).unwrap_or(0)).sum()
}

fn measure_sqlite_row(row: &SqliteRow) -> usize {
    let measure = |index| match row.try_get_raw(index).ok()?.type_info().name() {
        "TEXT" => row.try_get_unchecked::<Option<&str>, _>(index).ok()?.map(str::len),
        "BLOB" => row.try_get_unchecked::<Option<&[u8]>, _>(index).ok()?.map(<[u8]>::len),
        _ => None,
    };
    (0..row.len()).map(|index| COLUMN_OVERHEAD_BYTES + measure(index).unwrap_or(0)).sum()
}

#[async_trait::async_trait]
impl ConnectionTrait for Readers {
    fn get_database_backend(&self) -> DbBackend {
        self.pool.get_database_backend()
    }

    async fn execute_raw(&self, _: Statement) -> Result<ExecResult, DbErr> {
        Err(DbErr::Custom("a read connection cannot write".to_owned()))
    }

    async fn execute_unprepared(&self, script: &str) -> Result<ExecResult, DbErr> {
        self.execute_raw(Statement::from_string(self.get_database_backend(), script)).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        Ok(self.query_all_raw(statement).await?.into_iter().next())
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        let mut rows = Vec::new();
        let collect = |row, _| {
            rows.push(row);
            Ok::<(), DbErr>(())
        };
        self.visit_rows(statement, collect).await?;
        Ok(rows)
    }
}
