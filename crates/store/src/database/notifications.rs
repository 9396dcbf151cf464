//! Carries events between the nodes of one PostgreSQL installation, by LISTEN and NOTIFY.

use std::sync::Arc;
use std::time::Duration;

use backon::{ConstantBuilder, Retryable};
use sqlx::AssertSqlSafe;
use sqlx::postgres::{PgConnectOptions, PgListener, PgPoolOptions};

use super::{Database, LOCK_TIMEOUT, configure_postgres};
use crate::Node;
use crate::events::Event;

/// All schemas of a database share its channels, so the name includes the OID of one table.
pub const CHANNEL_SQL: &str = "'patchbay_' || 'id_counter'::regclass::oid";
/// PostgreSQL rejects a payload of 8,000 bytes.
const MAX_PAYLOAD_BYTES: usize = 7900;
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);

/// Returns payloads that have `node_id` on their first line, and an event on each other line.
pub fn encode_payloads(node_id: &str, events: &[Event]) -> Vec<String> {
    let mut payloads: Vec<String> = Vec::new();
    for event in events {
        let line = format!("\n{}", serde_json::to_string(event).expect("events serialize"));
        match payloads.last_mut().filter(|last| last.len() + line.len() <= MAX_PAYLOAD_BYTES) {
            Some(payload) => *payload += &line,
            None => payloads.push(node_id.to_owned() + &line),
        }
    }
    payloads
}

/// A notification that is lost during a reconnect only delays work, because the poller finds it.
pub async fn listen(node: Arc<Node>) {
    let Database::Postgres(options) = &node.database else { return };
    let delay = ConstantBuilder::new().with_delay(Duration::from_millis(400)).with_jitter();
    let _ = (|| receive_events(&node, options))
        .retry(delay.without_max_times())
        .notify(|error, _| tracing::debug!(%error, "the LISTEN connection failed"))
        .await;
}

async fn receive_events(node: &Node, options: &PgConnectOptions) -> sqlx::Result<!> {
    let pool = PgPoolOptions::new().max_connections(1).acquire_timeout(LOCK_TIMEOUT);
    let pool = pool.connect_lazy_with(configure_postgres(options));
    let mut listener = PgListener::connect_with(&pool).await?;
    let channel = read_channel(&mut listener).await?;
    limit_wait(listener.listen(&channel)).await?;
    loop {
        let Ok(notification) = tokio::time::timeout(HEARTBEAT_INTERVAL, listener.recv()).await
        else {
            // This detects an unresponsive connection, and a restore that recreated the table.
            if read_channel(&mut listener).await? != channel {
                return Err(sqlx::Error::Protocol("the channel name has changed".to_owned()));
            }
            continue;
        };
        let notification = notification?;
        let mut lines = notification.payload().lines();
        if lines.next() != Some(&node.id) {
            let events = lines.filter_map(|line| serde_json::from_str(line).ok());
            node.event_bus.publish(events.collect());
        }
    }
}

async fn read_channel(listener: &mut PgListener) -> sqlx::Result<String> {
    let query = sqlx::query_scalar(AssertSqlSafe(format!("SELECT {CHANNEL_SQL}")));
    limit_wait(query.fetch_one(listener)).await
}

async fn limit_wait<T>(request: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    let response = tokio::time::timeout(HEARTBEAT_INTERVAL, request).await;
    response.unwrap_or(Err(sqlx::Error::PoolTimedOut))
}
