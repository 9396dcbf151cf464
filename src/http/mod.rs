//! The HTTP server: routes, middleware and health checks.

pub mod auth;
mod byte_budget;
mod channels;
mod connections;
pub mod cors;
mod dashboard;
pub mod error;
mod files;
mod graphql;
pub mod oidc;
mod rest;
mod sign_in;
mod trace;
mod websocket;

use std::sync::Arc;

use axum::error_handling::HandleErrorLayer;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::middleware::{from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{BoxError, Router};
use patchbay_channels::Channels;
use patchbay_core::error::Error;
use patchbay_core::limits::MAX_BODY_BYTES;
use patchbay_graphql::Api;
use patchbay_service::Authenticator;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tower::ServiceBuilder;
use tower::limit::GlobalConcurrencyLimitLayer;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::request_id::{MakeRequestUuid, PropagateRequestIdLayer, SetRequestIdLayer};
use tower_http::trace::TraceLayer;

use self::auth::Caller;
use self::byte_budget::{ByteBudget, enforce_byte_budget};
use self::connections::{ConnectionHandle, Connections, LimitedListener, track_request};
use self::cors::AllowedOrigins;
use self::error::HttpError;

pub struct AppState {
    pub authenticator: Authenticator,
    pub api: Api,
    pub channels: Arc<Channels>,
    pub allowed_origins: AllowedOrigins,
    pub oidc: Option<oidc::Provider>,
}

pub type App = Arc<AppState>;

/// Serves until `shutdown` is cancelled, and then finishes the requests in flight.
pub async fn serve(listener: TcpListener, app: App, shutdown: CancellationToken) {
    let connections = Connections::new();
    let service =
        build_router(app, &connections).into_make_service_with_connect_info::<ConnectionHandle>();
    let server = axum::serve(LimitedListener::new(listener, connections.clone()), service)
        .with_graceful_shutdown(shutdown.clone().cancelled_owned());
    // A graceful shutdown would wait indefinitely for a client that stalls in a request's head.
    let evict_stalled_clients = async {
        shutdown.cancelled().await;
        loop {
            connections.evict_idle_and_wait().await;
        }
    };
    tokio::select! {
        _ = server => {}
        () = evict_stalled_clients => {}
    }
}

fn build_router(app: App, connections: &Arc<Connections>) -> Router {
    let limits = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(handle_overload))
        .load_shed()
        // With half of the connections always idle, one can be evicted for a new client.
        .layer(GlobalConcurrencyLimitLayer::new(connections.limit / 2))
        .layer(from_fn_with_state(
            ByteBudget::new(connections.clone(), app.authenticator.clone()),
            enforce_byte_budget,
        ))
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES));
    let trace = TraceLayer::new_for_http()
        .make_span_with(trace::create_span)
        .on_response(trace::log_response);
    let instrumentation = ServiceBuilder::new()
        .layer(SetRequestIdLayer::x_request_id(MakeRequestUuid))
        .layer(PropagateRequestIdLayer::x_request_id())
        .layer(trace)
        .option_layer(app.allowed_origins.clone().into_layer())
        .layer(CatchPanicLayer::custom(handle_panic));
    Router::new()
        .route("/graphql", get(graphql::handle_get).post(graphql::handle_post))
        .nest("/api/v1", rest::build_router())
        .nest("/auth", sign_in::build_router())
        .route("/readyz", get(check_readiness))
        .route("/metrics", get(get_metrics))
        .route(
            "/webhooks/{platform}/{account}",
            get(channels::handle_webhook).post(channels::handle_webhook),
        )
        .route("/attachments/{message}/{index}", get(channels::get_attachment))
        .route("/files", post(files::upload_file))
        .route("/outbox/{reply}/file", get(files::download_file))
        .merge(dashboard::build_router())
        .fallback(handle_fallback)
        .layer(limits)
        // Added after `limits`, so that it responds under overload too.
        .route("/healthz", get(async || "ok\n"))
        .layer(instrumentation)
        .layer(from_fn(track_request))
        .with_state(app)
}

async fn handle_overload(_: BoxError) -> Response {
    HttpError::from(Error::unavailable("too many requests are in flight")).into_retry_response()
}

/// The panic hook has already printed the payload.
fn handle_panic(_: Box<dyn std::any::Any + Send>) -> Response {
    HttpError::from(Error::internal("request handler panicked")).into_response()
}

async fn handle_fallback(
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    caller: Result<Caller, HttpError>,
) -> Result<Response, HttpError> {
    if dashboard::is_navigation(&method, &headers) {
        return Ok(dashboard::serve_index());
    }
    caller?;
    Err(Error::not_found("path", uri.path()).into())
}

async fn check_readiness(State(app): State<App>) -> Result<&'static str, HttpError> {
    app.authenticator.check_ready().await?;
    Ok("ready\n")
}

async fn get_metrics(Caller(service): Caller) -> Result<String, HttpError> {
    service.refresh().await?;
    Ok(service.render_metrics().await?)
}
