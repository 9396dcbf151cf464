//! The bytes of the files in replies, which are too large for GraphQL.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::http::header::{CONTENT_DISPOSITION, X_CONTENT_TYPE_OPTIONS};
use axum::response::IntoResponse;
use entity::{OutboundId, TurnId};
use patchbay_core::error::Error;
use patchbay_service::files::FileInput;
use serde::Deserialize;
use serde_json::json;

use super::auth::Caller;
use super::error::HttpError;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UploadParameters {
    turn_id: Option<TurnId>,
    name: String,
    mime_type: Option<String>,
}

pub async fn upload_file(
    Caller(service): Caller,
    parameters: Result<Query<UploadParameters>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<impl IntoResponse, HttpError> {
    let Query(UploadParameters { turn_id, name, mime_type }) =
        parameters.map_err(|rejection| Error::bad_input("query", rejection.body_text()))?;
    let input = FileInput { turn_id, name, mime_type, content: body?.into() };
    let id = service.upload_file(input).await?;
    Ok((StatusCode::CREATED, Json(json!({ "id": id.to_string() }))))
}

pub async fn download_file(
    Caller(service): Caller,
    Path(reply_id): Path<i64>,
) -> Result<impl IntoResponse, HttpError> {
    service.refresh().await?;
    Ok(build_download_response(service.download_file(OutboundId(reply_id)).await?.content))
}

/// The content is untrusted, so a browser must not render it in the dashboard's origin.
pub fn build_download_response(content: Vec<u8>) -> impl IntoResponse {
    ([(CONTENT_DISPOSITION, "attachment"), (X_CONTENT_TYPE_OPTIONS, "nosniff")], content)
}
