//! Keys that a command can use and cannot read.
//!
//! The command gets a placeholder and a local URL. The gateway puts the key into each request's
//! authentication header, and sends the request to the one URL that the key belongs to.

use std::ffi::OsString;
use std::str::FromStr;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use hyper::body::Incoming;
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode, Uri};
use reqwest::Url;

use super::Variable;
use super::init::{GATEWAY_ADDRESS, PROXY_PORT};
use crate::Error;

const PLACEHOLDER: &str = "patchbay-placeholder-key";
/// The key goes into no other header, since a server may reflect or store those.
const AUTHENTICATION_HEADERS: [&str; 4] =
    ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
/// A shorter key is a stand-in for an endpoint without authentication, and occurs in ordinary text.
const MIN_REDACTED_KEY_BYTES: usize = 12;

/// `KEY_VARIABLE:URL_VARIABLE=URL`
#[derive(Clone, Debug)]
pub struct Secret {
    key_variable: String,
    url_variable: String,
    url: Url,
}

impl FromStr for Secret {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_name = |name: &&str| {
            !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        };
        let parse = || {
            let (names, url) = text.split_once('=')?;
            let (key_variable, url_variable) = names.split_once(':')?;
            let url = Url::parse(url).ok().filter(|url| {
                matches!(url.scheme(), "http" | "https")
                    && url.query().is_none()
                    && url.username().is_empty()
            })?;
            let [key_variable, url_variable] = [key_variable, url_variable]
                .map(|name| Some(name).filter(is_name).map(str::to_owned));
            Some(Self { key_variable: key_variable?, url_variable: url_variable?, url })
        };
        parse().ok_or_else(|| {
            "expected KEY_VARIABLE:URL_VARIABLE=URL, where URL is http or https, without a query".into()
        })
    }
}

struct Route {
    secret: Secret,
    key: String,
    client: reqwest::Client,
}

pub struct Gateway(Vec<Route>);

#[derive(Debug, thiserror::Error)]
pub enum GatewayError {
    #[error("the path is not below the URL of a --secret, or the method is TRACE")]
    InvalidTarget,
    #[error("the request to the API failed: {0:#}")]
    Upstream(anyhow::Error),
}

impl IntoResponse for GatewayError {
    fn into_response(self) -> Response {
        tracing::warn!(error = %self, "the gateway did not forward a request");
        let status = match self {
            Self::InvalidTarget => StatusCode::FORBIDDEN,
            Self::Upstream(_) => StatusCode::BAD_GATEWAY,
        };
        (status, self.to_string()).into_response()
    }
}

impl Gateway {
    /// Takes each key from `variables`, or else from our environment, and gives `variables` its
    /// placeholder and its local URL.
    pub fn new(secrets: &[Secret], variables: &mut Vec<Variable>) -> Result<Self, Error> {
        let mut routes = Vec::new();
        for secret in secrets {
            let name = &secret.key_variable;
            let value = variables.iter().rfind(|it| it.name == *name).map(|it| it.value.clone());
            let key = value.or_else(|| std::env::var_os(name)).map(OsString::into_string);
            let key = key.and_then(Result::ok).map(|key| key.trim().to_owned());
            let key = key.filter(|key| !key.is_empty() && HeaderValue::from_str(key).is_ok());
            let key = key.ok_or_else(|| {
                Error::Setup(format!("--secret: {name} is not set, or is not one line of text"))
            })?;
            // A redirect would take the key to another host.
            let client = patchbay_client::http_builder_for(secret.url.as_str())
                .redirect(reqwest::redirect::Policy::none())
                .build();
            let client = client.map_err(|error| Error::Setup(format!("--secret: {error}")))?;
            routes.push(Route { secret: secret.clone(), key, client });
        }
        for (index, Secret { key_variable, url_variable, url }) in secrets.iter().enumerate() {
            let path = url.path().trim_end_matches('/');
            let local_url = format!("http://{GATEWAY_ADDRESS}:{PROXY_PORT}/{index}{path}");
            variables.retain(|variable| variable.name != *key_variable);
            variables.push(Variable { name: key_variable.clone(), value: PLACEHOLDER.into() });
            variables.push(Variable { name: url_variable.clone(), value: local_url.into() });
        }
        Ok(Self(routes))
    }

    /// A client that ignores `NO_PROXY` sends an absolute URL.
    pub(super) fn is_addressed_by(&self, uri: &Uri) -> bool {
        !self.0.is_empty() && uri.host().is_none_or(|host| host.parse() == Ok(GATEWAY_ADDRESS))
    }

    fn find_route(&self, uri: &Uri) -> Option<(&Route, Url)> {
        let path = uri.path().strip_prefix('/')?;
        let (index, path) = path.split_once('/').unwrap_or((path, ""));
        let route = self.0.get(index.parse::<usize>().ok()?)?;
        let mut url = route.secret.url.clone();
        // This resolves `..`, so the prefix is checked afterwards.
        url.set_path(&format!("/{path}"));
        url.set_query(uri.query());
        let rest = url.path().strip_prefix(route.secret.url.path().trim_end_matches('/'))?;
        // A server may decode the path before it resolves it.
        let rest = rest.to_ascii_lowercase().replace("%2e", ".");
        let is_below = (rest.is_empty() || rest.starts_with('/')) && !rest.contains("..");
        is_below.then_some((route, url))
    }

    pub(super) async fn forward_request(
        &self,
        request: Request<Incoming>,
    ) -> Result<Response, GatewayError> {
        let (request, body) = request.into_parts();
        let route = self.find_route(&request.uri).filter(|_| request.method != Method::TRACE);
        let (route, url) = route.ok_or(GatewayError::InvalidTarget)?;
        let mut headers = request.headers;
        for name in [header::HOST, header::CONNECTION, header::UPGRADE, header::TRANSFER_ENCODING] {
            headers.remove(name);
        }
        // The key could not be found in a compressed response.
        headers.insert(header::ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        for name in AUTHENTICATION_HEADERS {
            let value = headers.get(name).and_then(|value| value.to_str().ok());
            let scheme = value.and_then(|value| value.strip_suffix(PLACEHOLDER));
            if let Some(scheme @ ("" | "Bearer ")) = scheme
                && let Ok(value) = HeaderValue::from_str(&format!("{scheme}{}", route.key))
            {
                headers.insert(name, value);
            }
        }
        let request = route.client.request(request.method, url).headers(headers);
        let response = request.body(reqwest::Body::wrap(body)).send().await;
        let response =
            response.map_err(|error| GatewayError::Upstream(error.without_url().into()))?;
        Ok(redact_response(response, route.key.as_bytes()))
    }
}

/// Masks `key` in the headers and the body, because some APIs quote it in their errors.
fn redact_response(upstream: reqwest::Response, key: &[u8]) -> Response {
    let key = if key.len() < MIN_REDACTED_KEY_BYTES { Vec::new() } else { key.to_vec() };
    let (status, mut headers) = (upstream.status(), upstream.headers().clone());
    headers.remove(header::TRANSFER_ENCODING);
    for value in headers.values_mut() {
        let mut bytes = value.as_bytes().to_vec();
        mask_key(&mut bytes, &key);
        *value = HeaderValue::from_bytes(&bytes).unwrap_or(HeaderValue::from_static(""));
    }
    let chunks = stream::try_unfold(Some((upstream, key, Vec::new())), |state| async {
        let Some((mut upstream, key, mut buffer)) = state else { return reqwest::Result::Ok(None) };
        let Some(chunk) = upstream.chunk().await? else { return Ok(Some((buffer, None))) };
        buffer.extend_from_slice(&chunk);
        mask_key(&mut buffer, &key);
        // An end that may be the start of the key waits for the next chunk.
        let held_length = (0..key.len()).rfind(|length| buffer.ends_with(&key[..*length]));
        let held = buffer.split_off(buffer.len() - held_length.unwrap_or(0));
        Ok(Some((buffer, Some((upstream, key, held)))))
    });
    (status, headers, Body::from_stream(chunks)).into_response()
}

/// Keeps the length, and so `Content-Length`.
fn mask_key(bytes: &mut [u8], key: &[u8]) {
    for start in 0..bytes.len() {
        if !key.is_empty() && bytes[start..].starts_with(key) {
            bytes[start..start + key.len()].fill(b'*');
        }
    }
}
