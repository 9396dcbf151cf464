//! Retries of API calls.

use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use patchbay_client::ClientError;

const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(250))
    .with_max_delay(Duration::from_secs(1))
    .with_jitter()
    .without_max_times();

/// Repeats `call` for as long as the server is unreachable or unavailable.
pub async fn retry_transient<T, F>(call: impl FnMut() -> F) -> Result<T, ClientError>
where
    F: Future<Output = Result<T, ClientError>>,
{
    retry_while(call, ClientError::is_transient).await
}

/// Also repeats `call` after an internal server error, or while the server has no memory for the
/// response.
pub async fn retry_server_errors<T, F>(call: impl FnMut() -> F) -> Result<T, ClientError>
where
    F: Future<Output = Result<T, ClientError>>,
{
    retry_while(call, |error| {
        error.is_transient() || matches!(error.code(), Some("INTERNAL" | "LIMIT_EXCEEDED"))
    })
    .await
}

async fn retry_while<T, F>(
    call: impl FnMut() -> F,
    is_retryable: fn(&ClientError) -> bool,
) -> Result<T, ClientError>
where
    F: Future<Output = Result<T, ClientError>>,
{
    let mut has_warned = false;
    let warn_once = move |error: &ClientError, _| {
        if !std::mem::replace(&mut has_warned, true) {
            tracing::warn!(%error, "an API call failed; retrying until it succeeds");
        }
    };
    call.retry(BACKOFF).when(is_retryable).notify(warn_once).await
}
