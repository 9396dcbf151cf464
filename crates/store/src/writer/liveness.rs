//! Distinguishes a slow PostgreSQL statement from an unresponsive server or connection, which
//! `statement_timeout` cannot detect.

use std::pin::pin;

use sqlx::postgres::PgConnectOptions;
use sqlx::{Connection, PgConnection};
use tokio::time::timeout;

use crate::database::{LOCK_TIMEOUT, STATEMENT_TIMEOUT};

/// Identifies the server process behind the writer's connection.
pub struct Backend {
    pub options: PgConnectOptions,
    pub process_id: i32,
}

impl Backend {
    /// Asks on a new connection. Returns `false` if that gets no response either.
    async fn is_executing(&self) -> bool {
        let sql = "SELECT count(*) > 0 FROM pg_stat_activity WHERE pid = $1 AND state = 'active'";
        let query = async {
            let mut connection = PgConnection::connect_with(&self.options).await?;
            let query = sqlx::query_scalar(sql).bind(self.process_id);
            let is_executing = query.fetch_one(&mut connection).await?;
            connection.close().await.map(|()| is_executing)
        };
        matches!(timeout(LOCK_TIMEOUT, query).await, Ok(Ok(true)))
    }
}

/// Fails `request` after [`STATEMENT_TIMEOUT`], unless `backend` is given and still executes it.
pub async fn limit_wait<T>(
    backend: Option<&Backend>,
    request: impl Future<Output = sqlx::Result<T>>,
) -> sqlx::Result<T> {
    let mut request = pin!(request);
    let mut response = timeout(STATEMENT_TIMEOUT, &mut request).await;
    while let (Err(_), Some(backend)) = (&response, backend) {
        if !Box::pin(backend.is_executing()).await {
            // The statement may have finished during the check.
            response = timeout(LOCK_TIMEOUT / 2, &mut request).await;
            break;
        }
        response = timeout(STATEMENT_TIMEOUT, &mut request).await;
    }
    response.unwrap_or_else(|elapsed| Err(sqlx::Error::Io(elapsed.into())))
}
