//! The endpoints under `/auth`, which start and end a browser's session.

use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::{CACHE_CONTROL, ORIGIN, SET_COOKIE};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use entity::Millis;
use serde::Deserialize;
use serde_json::{Value, json};

use super::App;
use super::auth::{Credential, SessionSecret, build_cookie_name, find_cookie};
use super::error::HttpError;
use super::oidc::{Attempt, Provider};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::MINUTE;
use patchbay_service::tokens;

/// Holds the PKCE verifier while the browser is at the provider.
const ATTEMPT_COOKIE: &str = "patchbay_sign_in";
const ATTEMPT_LIFETIME: Millis = 10 * MINUTE;

pub fn build_router() -> Router<App> {
    Router::new()
        .route("/methods", get(list_methods))
        .route("/session", post(create_session).delete(delete_session))
        .route("/oidc/start", post(start_oidc))
        .route("/oidc/finish", post(finish_oidc))
}

fn get_origin(headers: &HeaderMap) -> Option<&str> {
    headers.get(ORIGIN)?.to_str().ok()
}

/// Each of `cookies` is a name, a value and a lifetime. TLS ends at a proxy, so only `Origin` shows that it is in use.
fn build_response(headers: &HeaderMap, cookies: &[(&str, &str, Millis)], body: Value) -> Response {
    let is_secure = get_origin(headers).is_some_and(|origin| origin.starts_with("https:"));
    let attributes =
        if is_secure { "HttpOnly; SameSite=Strict; Secure" } else { "HttpOnly; SameSite=Strict" };
    let cookies = cookies.iter().map(|(name, value, lifetime)| {
        (SET_COOKIE, format!("{name}={value}; Path=/; Max-Age={}; {attributes}", lifetime / 1000))
    });
    ([(CACHE_CONTROL, "no-store")], AppendHeaders(cookies), Json(body)).into_response()
}

async fn list_methods(State(app): State<App>) -> Json<Value> {
    Json(json!({ "oidc": app.oidc.is_some() }))
}

async fn create_session(State(app): State<App>, headers: HeaderMap) -> Result<Response, HttpError> {
    // A session must not be able to extend itself.
    let Credential::Token(token) = Credential::from_headers(&headers)? else {
        return Err(Error::Unauthenticated.into());
    };
    let secret = SessionSecret::generate();
    let lifetime = app.authenticator.create_token_session(&secret.join_parts(), token).await?;
    let name = build_cookie_name(&secret.csrf_token);
    Ok(build_response(
        &headers,
        &[(&name, &secret.cookie, lifetime)],
        json!({ "csrfToken": secret.csrf_token }),
    ))
}

async fn delete_session(State(app): State<App>, headers: HeaderMap) -> Result<Response, HttpError> {
    let Credential::Session(secret) = Credential::from_headers(&headers)? else {
        return Err(Error::Unauthenticated.into());
    };
    app.authenticator.delete_session(&secret.join_parts()).await?;
    Ok(build_response(&headers, &[(&build_cookie_name(&secret.csrf_token), "", 0)], json!({})))
}

fn require_provider(app: &App) -> Result<&Provider> {
    app.oidc
        .as_ref()
        .ok_or_else(|| Error::forbidden("OpenID Connect is not configured on this server"))
}

/// The provider accepts only the redirect URIs that are registered with it, so `Origin` need not be trusted.
fn build_attempt<'a>(headers: &HeaderMap, verifier: &'a str) -> Result<Attempt<'a>> {
    let origin = get_origin(headers).ok_or_else(|| Error::bad_input("Origin", "is required"))?;
    Ok(Attempt { verifier, redirect_uri: format!("{origin}/sign-in") })
}

async fn start_oidc(State(app): State<App>, headers: HeaderMap) -> Result<Response, HttpError> {
    let verifier = tokens::new_secret();
    let url = require_provider(&app)?
        .build_authorization_url(&build_attempt(&headers, &verifier)?)
        .await?;
    Ok(build_response(
        &headers,
        &[(ATTEMPT_COOKIE, &verifier, ATTEMPT_LIFETIME)],
        json!({ "url": url }),
    ))
}

#[derive(Deserialize)]
struct AuthorizationResponse {
    code: String,
    state: String,
}

async fn finish_oidc(
    State(app): State<App>,
    headers: HeaderMap,
    Json(AuthorizationResponse { code, state }): Json<AuthorizationResponse>,
) -> Result<Response, HttpError> {
    let verifier = find_cookie(&headers, ATTEMPT_COOKIE).ok_or_else(|| {
        Error::forbidden("this sign-in has expired, or was started in another browser")
    })?;
    let attempt = build_attempt(&headers, verifier)?;
    let (name, role) = require_provider(&app)?.authenticate_user(&attempt, &code, &state).await?;
    let secret = SessionSecret::generate();
    let lifetime = app.authenticator.create_user_session(&secret.join_parts(), &name, role).await?;
    let cookie_name = build_cookie_name(&secret.csrf_token);
    let cookies =
        [(cookie_name.as_str(), secret.cookie.as_str(), lifetime), (ATTEMPT_COOKIE, "", 0)];
    Ok(build_response(&headers, &cookies, json!({ "csrfToken": secret.csrf_token })))
}
