//! The namespace REST API of Backend.AI GO, where a namespace is an agent.

mod listings;
mod namespaces;

use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::routing::{get, post};
use axum::{Json, Router};
use chrono::SecondsFormat;
use entity::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::App;
use super::auth::Caller;
use super::error::HttpError;
use patchbay_core::error::Error;
use patchbay_service::Service;

type RestResult<T = Json<Value>> = Result<T, HttpError>;

pub fn build_router() -> Router<App> {
    let instructions = get(namespaces::get_instructions).put(namespaces::set_instructions);
    Router::new()
        .route("/container/namespaces", get(namespaces::list).post(namespaces::create))
        .route("/container/namespaces/{name}/instructions", instructions)
        .route("/container/namespaces/merge-instructions", post(namespaces::merge_instructions))
        .route("/container/ipc/directories", post(namespaces::create_ipc_directories))
        .route("/container/audit-log", get(listings::list_audit_entries))
        .route("/channels", get(listings::list_channels))
        .route("/channels/sender-allowlist", get(listings::list_allowed_senders))
        .method_not_allowed_fallback(async |_: Caller| {
            let error = Error::bad_input("method", "is not allowed on this path");
            HttpError(StatusCode::METHOD_NOT_ALLOWED, error)
        })
}

/// The caller's service, refreshed to include every committed change.
struct RefreshedCaller(Service);

impl FromRequestParts<App> for RefreshedCaller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> RestResult<Self> {
        let Caller(service) = Caller::from_request_parts(parts, app).await?;
        service.refresh().await?;
        Ok(Self(service))
    }
}

/// A JSON body, whatever its content type says: `curl -d` calls it a form.
struct Body<T>(T);

impl<T: DeserializeOwned> FromRequest<App> for Body<T> {
    type Rejection = HttpError;

    async fn from_request(request: Request, app: &App) -> RestResult<Self> {
        let Json(body) = Json::from_bytes(&Bytes::from_request(request, app).await?)
            .map_err(|rejection| Error::bad_input("body", rejection.body_text()))?;
        Ok(Self(body))
    }
}

fn time(timestamp: Timestamp) -> String {
    let time = timestamp.to_date_time().unwrap_or_default();
    time.to_rfc3339_opts(SecondsFormat::Millis, true)
}
