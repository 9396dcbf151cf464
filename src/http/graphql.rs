//! GraphQL over HTTP, as the GraphQL over HTTP specification defines it.

use std::collections::HashMap;
use std::sync::Arc;

use async_graphql::{Request, Value, Variables};
use axum::Extension;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::{Query, State, WebSocketUpgrade};
use axum::http::header::{ACCEPT, ALLOW, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde::de::IgnoredAny;
use tokio::task::spawn_blocking;

use super::auth::Caller;
use super::byte_budget::{IsCounted, attach_reservation};
use super::error::HttpError;
use super::{App, websocket};
use patchbay_core::error::Error;
use patchbay_core::limits;
use patchbay_graphql::{Api, Executed};
use patchbay_store::request::{RequestClass, RequestScope};

const JSON: &str = "application/json; charset=utf-8";
const GRAPHQL_JSON: &str = "application/graphql-response+json; charset=utf-8";
/// A request up to this size is cheap to parse, so it is attempted even under overload.
const SMALL_BODY_BYTES: usize = 1024;
/// A larger response is encoded off the threads that serve other requests.
const MAX_INLINE_ENCODING_BYTES: usize = 1 << 20;

/// In a URL, `V` and `E` are JSON in a string.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameters<V, E> {
    query: String,
    operation_name: Option<String>,
    variables: Option<V>,
    /// None is supported, but one of the wrong type is an error.
    #[serde(rename = "extensions")]
    _extensions: Option<E>,
}

fn build_request(
    query: String,
    operation_name: Option<String>,
    variables: Option<Variables>,
) -> Request {
    let mut request = Request::new(query).variables(variables.unwrap_or_default());
    request.operation_name = operation_name.filter(|name| !name.is_empty());
    request
}

pub async fn handle_post(
    State(app): State<App>,
    Caller(service): Caller,
    headers: HeaderMap,
    body: Result<Bytes, BytesRejection>,
) -> Result<Response, HttpError> {
    let (body, media_type) = (body?, negotiate_media_type(&headers)?);
    if !parse_media_types(&headers, CONTENT_TYPE)
        .any(|media_type| media_type.eq_ignore_ascii_case("application/json"))
    {
        return Err(HttpError(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Error::bad_input("Content-Type", "must be application/json"),
        ));
    }
    // Parsing requests that are then rejected would take CPU time from the accepted ones.
    if body.len() > SMALL_BODY_BYTES {
        service.check_queue_capacity()?;
    }
    limits::check_json_value_count(&body)?;
    let parameters: Parameters<Variables, HashMap<String, IgnoredAny>> =
        serde_json::from_slice(&body)
            .map_err(|error| Error::bad_input("body", error.to_string()))?;
    drop(body);
    let request = build_request(parameters.query, parameters.operation_name, parameters.variables);
    match app.api.prepare(request) {
        Ok(prepared) => encode_response(app.api.execute(service, prepared).await, media_type).await,
        Err(error) => build_response(Api::error_response(error), None, media_type),
    }
}

pub async fn handle_get(
    State(app): State<App>,
    caller: Result<Caller, HttpError>,
    headers: HeaderMap,
    parameters: Result<Query<Parameters<String, String>>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, HttpError> {
    let Ok(upgrade) = upgrade else { return execute_get(app, caller?, headers, parameters).await };
    if headers.contains_key(AUTHORIZATION) {
        caller?;
    }
    Ok(websocket::accept(app, upgrade, headers))
}

async fn execute_get(
    app: App,
    Caller(service): Caller,
    headers: HeaderMap,
    parameters: Result<Query<Parameters<String, String>>, QueryRejection>,
) -> Result<Response, HttpError> {
    let media_type = negotiate_media_type(&headers)?;
    let Query(parameters) =
        parameters.map_err(|error| Error::bad_input("query", error.body_text()))?;
    let variables = parameters
        .variables
        .filter(|json| !json.is_empty())
        .map(|json| serde_json::from_str(&json));
    let variables =
        variables.transpose().map_err(|error| Error::bad_input("variables", error.to_string()))?;
    match app.api.prepare(build_request(parameters.query, parameters.operation_name, variables)) {
        Ok(prepared) if prepared.get_class() == RequestClass::Mutation => {
            let error = HttpError(
                StatusCode::METHOD_NOT_ALLOWED,
                Error::bad_input("query", "a mutation needs POST"),
            );
            Ok(([(ALLOW, "POST")], error).into_response())
        }
        Ok(prepared) => encode_response(app.api.execute(service, prepared).await, media_type).await,
        Err(error) => build_response(Api::error_response(error), None, media_type),
    }
}

fn parse_media_types(
    headers: &HeaderMap,
    name: axum::http::HeaderName,
) -> impl Iterator<Item = &str> {
    let listed = headers
        .get_all(name)
        .into_iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','));
    listed
        .filter_map(|entry| entry.split(';').next())
        .map(str::trim)
        .filter(|name| !name.is_empty())
}

/// Returns the first supported media type in `Accept`.
fn negotiate_media_type(headers: &HeaderMap) -> Result<&'static str, HttpError> {
    let to_supported = |accepted: &str| match accepted.to_ascii_lowercase().as_str() {
        "application/graphql-response+json" => Some(GRAPHQL_JSON),
        "application/json" | "application/*" | "*/*" => Some(JSON),
        _ => None,
    };
    let mut accepted = parse_media_types(headers, ACCEPT).peekable();
    let chosen =
        if accepted.peek().is_none() { Some(JSON) } else { accepted.find_map(to_supported) };
    chosen.ok_or_else(|| {
        HttpError(
            StatusCode::NOT_ACCEPTABLE,
            Error::bad_input("Accept", "must allow application/json"),
        )
    })
}

async fn encode_response(
    Executed { response, scope }: Executed,
    media_type: &'static str,
) -> Result<Response, HttpError> {
    let is_large = scope.memory.get_response_bytes() > MAX_INLINE_ENCODING_BYTES;
    let build = move || build_response(response, Some(scope), media_type);
    if is_large { spawn_blocking(build).await.map_err(Error::internal)? } else { build() }
}

/// The body counts against `scope`'s memory until it has been sent.
fn build_response(
    response: async_graphql::Response,
    scope: Option<Arc<RequestScope>>,
    media_type: &'static str,
) -> Result<Response, HttpError> {
    let failed_with = |error: Error| {
        let mut codes =
            response.errors.iter().filter_map(|error| error.extensions.as_ref()?.get("code"));
        codes.any(|code| matches!(code, Value::String(code) if code == error.code()))
    };
    // A token that was revoked a moment ago is detected only by the query or the writer.
    if failed_with(Error::Unauthenticated) && response.data == Value::Null {
        return Err(Error::Unauthenticated.into());
    }
    let is_request_error =
        response.data == Value::Null && response.errors.iter().all(|error| error.path.is_empty());
    let status = match is_request_error && media_type == GRAPHQL_JSON {
        true if failed_with(Error::unavailable("")) => StatusCode::SERVICE_UNAVAILABLE,
        true => StatusCode::BAD_REQUEST,
        false => StatusCode::OK,
    };
    let estimated_bytes =
        scope.as_ref().filter(|_| !is_request_error).map(|it| it.memory.get_response_bytes());
    let mut body = Vec::with_capacity(estimated_bytes.unwrap_or(0));
    match is_request_error {
        true => serde_json::to_writer(&mut body, &serde_json::json!({ "errors": response.errors })),
        false => serde_json::to_writer(&mut body, &response),
    }
    .map_err(Error::internal)?;
    drop(response);
    scope.iter().for_each(|scope| scope.memory.shrink_to(body.len()));
    let headers = [(CONTENT_TYPE, media_type), (CACHE_CONTROL, "no-store")];
    Ok((status, headers, Extension(IsCounted), attach_reservation(body.into(), scope))
        .into_response())
}
