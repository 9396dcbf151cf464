//! The platforms' webhooks, and the files that their messages hold.

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{Path, Query, State};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::IntoResponse;

use super::App;
use super::auth::Caller;
use super::error::HttpError;
use super::files::build_download_response;
use patchbay_channels::connector::WebhookRequest;
use patchbay_channels::error::{DownloadError, Retry, WebhookError};
use patchbay_core::error::Error;

/// The platform's signature replaces the bearer token.
pub async fn handle_webhook(
    State(app): State<App>,
    Path((platform, account)): Path<(String, String)>,
    Query(query): Query<Vec<(String, String)>>,
    method: Method,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, String), HttpError> {
    let request = WebhookRequest {
        is_get: method != Method::POST,
        query: &query,
        headers: &headers,
        body: &body?,
    };
    let result = app.channels.handle_webhook(&platform, &account, &request).await;
    let status = match &result {
        Ok(_) => StatusCode::OK,
        Err(WebhookError::NoEndpoint) => StatusCode::NOT_FOUND,
        Err(WebhookError::InvalidSignature) => StatusCode::UNAUTHORIZED,
        Err(WebhookError::NotStored(_)) => StatusCode::SERVICE_UNAVAILABLE,
    };
    Ok((status, result.unwrap_or_else(|error| error.to_string())))
}

pub async fn get_attachment(
    State(app): State<App>,
    Caller(service): Caller,
    Path((message_id, index)): Path<(i64, usize)>,
) -> Result<impl IntoResponse, HttpError> {
    service.refresh().await?;
    let (account, file_id) =
        service.locate_attachment(entity::MessageId(message_id), index).await?;
    let file = app.channels.download(&account, &file_id).await.map_err(|error| match &error {
        DownloadError::TooLarge(limit) => {
            Error::limit_exceeded("attachment", None, *limit as usize, "bytes")
        }
        DownloadError::Platform(failure) if failure.retry != Retry::Never => {
            tracing::warn!(%failure, message_id, "cannot fetch an attachment");
            Error::unavailable("the platform did not deliver the file")
        }
        _ => Error::NotFound {
            resource_type: "attachment",
            id: format!("{message_id}/{index}"),
            message: error.to_string(),
        },
    })?;
    Ok(build_download_response(file))
}
