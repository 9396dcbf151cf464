//! Identifies the caller, by a bearer token or by a browser's session.

use axum::extract::FromRequestParts;
use axum::http::HeaderMap;
use axum::http::header::{AUTHORIZATION, COOKIE};
use axum::http::request::Parts;

use super::App;
use super::error::HttpError;
use patchbay_core::error::{Error, Result};
use patchbay_service::{Authenticator, Service, tokens};

/// The caller's service. A handler that reads calls [`Service::refresh`] first.
pub struct Caller(pub Service);

impl FromRequestParts<App> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, HttpError> {
        let credential = Credential::from_headers(&parts.headers)?;
        Ok(Self(credential.authenticate(&app.authenticator).await?))
    }
}

pub enum Credential<'a> {
    /// `Authorization: Bearer TOKEN`.
    Token(&'a str),
    /// `Authorization: Session CSRF_TOKEN`, together with the session's cookie.
    Session(SessionSecret),
}

impl<'a> Credential<'a> {
    pub fn from_headers(headers: &'a HeaderMap) -> Result<Self> {
        Self::parse(get_authorization(headers), headers)
    }

    /// `headers` supplies the cookies.
    pub fn parse(authorization: Option<&'a str>, headers: &HeaderMap) -> Result<Self> {
        match authorization.and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Self::Token(token.trim()))
            }
            Some((scheme, csrf_token)) if scheme.eq_ignore_ascii_case("session") => {
                let cookie = find_cookie(headers, &build_cookie_name(csrf_token));
                let cookie = cookie.ok_or(Error::Unauthenticated)?.to_owned();
                Ok(Self::Session(SessionSecret { cookie, csrf_token: csrf_token.to_owned() }))
            }
            _ => Err(Error::Unauthenticated),
        }
    }

    pub async fn authenticate(&self, authenticator: &Authenticator) -> Result<Service> {
        match self {
            Self::Token(token) => authenticator.authenticate(token).await,
            // Boxed, so that this future stays small for the requests that have a token.
            Self::Session(secret) => {
                Box::pin(authenticator.authenticate_session(&secret.join_parts())).await
            }
        }
    }
}

/// The two parts of a session's secret. A script cannot read `cookie`. Another site, and a server on
/// another port that receives the cookie, cannot read `csrf_token`.
pub struct SessionSecret {
    pub cookie: String,
    pub csrf_token: String,
}

impl SessionSecret {
    pub fn generate() -> Self {
        Self { cookie: tokens::new_secret(), csrf_token: tokens::new_secret() }
    }

    pub fn join_parts(&self) -> String {
        format!("{} {}", self.cookie, self.csrf_token)
    }
}

/// Cookies are not specific to a port, so a fixed name would let two servers on one host sign each other out.
pub fn build_cookie_name(csrf_token: &str) -> String {
    format!("patchbay_session_{}", &tokens::hash(csrf_token)[..8])
}

pub fn get_authorization(headers: &HeaderMap) -> Option<&str> {
    str::from_utf8(headers.get(AUTHORIZATION)?.as_bytes()).ok()
}

pub fn find_cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lists = headers
        .get_all(COOKIE)
        .into_iter()
        .filter_map(|value| str::from_utf8(value.as_bytes()).ok());
    lists
        .flat_map(|list| list.split(';'))
        .find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}
