//! The tracing span of a request.

use std::time::Duration;

use axum::extract::{MatchedPath, Request};
use axum::http::Response;
use tracing::Span;

/// A client or a proxy may choose the id, so its length in the log is limited.
const MAX_ID_LENGTH: usize = 64;

/// Records the route's pattern instead of the URI, whose query can hold message text or a secret.
pub fn create_span(request: &Request) -> Span {
    let id = request.headers().get("x-request-id").and_then(|id| id.to_str().ok());
    let id = id.map(|id| &id[..id.len().min(MAX_ID_LENGTH)]);
    let route = request.extensions().get::<MatchedPath>().map(MatchedPath::as_str);
    tracing::info_span!("request", id, method = %request.method(), route)
}

pub fn log_response<B>(response: &Response<B>, latency: Duration, _: &Span) {
    tracing::debug!(status = response.status().as_u16(), ?latency, "response");
}
