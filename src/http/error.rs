//! Errors as HTTP responses, with a body in GraphQL's error format.

use axum::Json;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use axum::http::header::{CONNECTION, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use patchbay_core::error::Error;
use patchbay_core::limits::MAX_BODY_BYTES;
use patchbay_graphql::Api;
use serde_json::json;

pub struct HttpError(pub StatusCode, pub Error);

impl HttpError {
    /// The response to a request that is rejected to shed load.
    pub fn into_retry_response(self) -> Response {
        ([(RETRY_AFTER, "1"), (CONNECTION, "close")], self).into_response()
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        let status = match error {
            Error::BadInput { .. } => StatusCode::BAD_REQUEST,
            Error::NotFound { .. } => StatusCode::NOT_FOUND,
            Error::Conflict { .. } | Error::PolicyViolation { .. } | Error::LeaseLost => {
                StatusCode::CONFLICT
            }
            Error::Unauthenticated => StatusCode::UNAUTHORIZED,
            Error::Forbidden(_) => StatusCode::FORBIDDEN,
            Error::LimitExceeded { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            Error::Unavailable { .. } => StatusCode::SERVICE_UNAVAILABLE,
            Error::Internal { .. } => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl From<BytesRejection> for HttpError {
    fn from(rejection: BytesRejection) -> Self {
        Self::from(match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                Error::limit_exceeded("body", None, MAX_BODY_BYTES, "bytes")
            }
            _ => Error::bad_input("body", "the request body is incomplete"),
        })
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        let body = json!({ "errors": Api::error_response(error).errors });
        (status, challenge, Json(body)).into_response()
    }
}
