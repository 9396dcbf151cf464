//! The dashboard's static files: the bundle that is built from `dashboard/` and committed.

use axum::Router;
use axum::http::header::{
    ACCEPT, CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use rust_embed::Embed;
use tower_http::compression::CompressionLayer;

use super::App;

#[derive(Embed)]
#[folder = "dashboard/dist"]
struct Bundle;

/// Nothing from another origin, nothing inline, and no framing.
const CSP: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub fn build_router() -> Router<App> {
    // An asset's name holds a hash of its content.
    let asset =
        async |uri: Uri| serve_file(&uri.path()[1..], "public, max-age=31536000, immutable");
    Router::new()
        .route("/", get(async || serve_index()))
        .route("/assets/{name}", get(asset))
        .layer(CompressionLayer::new())
}

/// Whether a browser is following a link, which may be to any of the dashboard's pages.
pub fn is_navigation(method: &Method, headers: &HeaderMap) -> bool {
    let accepts = headers.get(ACCEPT).and_then(|accept| accept.to_str().ok());
    method == Method::GET && accepts.is_some_and(|types| types.starts_with("text/html"))
}

/// The one HTML file, whose script shows the page that the address names.
pub fn serve_index() -> Response {
    serve_file("index.html", "no-cache")
}

fn serve_file(path: &str, caching: &str) -> Response {
    let Some(file) = Bundle::get(path) else { return StatusCode::NOT_FOUND.into_response() };
    let headers = [
        (CONTENT_TYPE, file.metadata.mimetype()),
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, CSP),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (REFERRER_POLICY, "no-referrer"),
    ];
    (headers, file.data).into_response()
}
