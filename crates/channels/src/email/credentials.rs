//! The password of a mailbox, or the OAuth access tokens that its refresh token yields.

use std::fs::DirBuilder;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::{Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;
use tokio::sync::Mutex;

use super::address::compute_token;
use crate::config::{Settings, parse_http_url};
use crate::decode::{format_scalar, parse_payload};
use crate::error::ConnectorError;
use crate::platform_client::REQUEST_TIMEOUT;
use crate::setup::SECRETS_DIRECTORY;
use patchbay_workspace::data_dir::write_private;

/// An access token is replaced this long before it expires.
const EXPIRY_MARGIN: Duration = Duration::from_mins(1);
const DEFAULT_LIFETIME_SECONDS: u32 = 600;

pub struct Credentials {
    pub username: String,
    method: Method,
}

enum Method {
    Password(SecretString),
    OAuth(Arc<OAuthClient>),
}

struct OAuthClient {
    http: reqwest::Client,
    token_url: Url,
    client_id: String,
    client_secret: Option<SecretString>,
    configured_refresh_token: SecretString,
    /// Holds the provider's latest replacement for `configured_refresh_token`. The file name is a
    /// hash of that token, so a newly configured one takes effect.
    rotated_token_path: PathBuf,
    /// With the time at which it is replaced.
    access_token: Mutex<Option<(SecretString, Instant)>>,
}

impl Credentials {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let method = match (settings.get("password"), settings.get("oauth_refresh_token")) {
            (Some(password), None) => Method::Password(password),
            (None, Some(token)) => Method::OAuth(Arc::new(OAuthClient::new(settings, token)?)),
            _ => return Err("set exactly one of password and oauth_refresh_token".into()),
        };
        let username = settings.get_text("username").unwrap_or(settings.require_text("address")?);
        Ok(Self { username: username.to_owned(), method })
    }

    pub fn uses_oauth(&self) -> bool {
        matches!(self.method, Method::OAuth(_))
    }

    /// Returns the password, or an access token.
    pub async fn get_secret(&self) -> Result<SecretString, ConnectorError> {
        match &self.method {
            Method::Password(password) => Ok(password.clone()),
            // A task of its own, so that a cancelled caller cannot lose a rotated refresh token.
            Method::OAuth(client) => (tokio::spawn(client.clone().get_access_token()).await)
                .map_err(|error| {
                    ConnectorError::transient("cannot refresh the token").with_source(error)
                })?,
        }
    }

    /// Called after a server has rejected the result of [`Self::get_secret`].
    pub async fn discard_access_token(&self) {
        if let Method::OAuth(client) = &self.method {
            *client.access_token.lock().await = None;
        }
    }
}

impl OAuthClient {
    fn new(settings: &Settings, refresh_token: SecretString) -> Result<Self, String> {
        let token_url =
            parse_http_url("oauth_token_url", settings.require_text("oauth_token_url")?)?;
        let is_loopback = matches!(token_url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        if token_url.scheme() != "https" && !is_loopback {
            return Err("oauth_token_url must start with https://".into());
        }
        let http = patchbay_client::http_builder_for(token_url.as_str())
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .build()
            .map_err(|error| format!("cannot create an HTTP client: {error}"))?;
        let token_hash = compute_token(&[refresh_token.expose_secret()]);
        Ok(Self {
            http,
            token_url,
            client_id: settings.require_text("oauth_client_id")?.to_owned(),
            client_secret: settings.get("oauth_client_secret"),
            configured_refresh_token: refresh_token,
            rotated_token_path: settings
                .resolve_path(&format!("{SECRETS_DIRECTORY}/oauth.{token_hash}")),
            access_token: Mutex::default(),
        })
    }

    async fn get_access_token(self: Arc<Self>) -> Result<SecretString, ConnectorError> {
        let mut cached = self.access_token.lock().await;
        if let Some((token, _)) = cached.as_ref().filter(|(_, expiry)| Instant::now() < *expiry) {
            return Ok(token.clone());
        }
        let to_file_error = |error: io::Error| {
            let path = self.rotated_token_path.display();
            ConnectorError::transient(format!("cannot access {path}")).with_source(error)
        };
        let refresh_token = self.read_refresh_token().map_err(to_file_error)?;
        let response = self.request_tokens(&refresh_token).await?;
        if let Some(rotated) = response["refresh_token"].as_str().filter(|it| *it != refresh_token)
        {
            self.write_refresh_token(rotated).map_err(to_file_error)?;
        }
        let token = response["access_token"].as_str().map(SecretString::from);
        let token = token
            .ok_or_else(|| ConnectorError::transient("the OAuth response has no access_token"))?;
        let seconds = format_scalar(&response["expires_in"]).and_then(|text| text.parse().ok());
        let lifetime = Duration::from_secs(seconds.unwrap_or(DEFAULT_LIFETIME_SECONDS).into());
        *cached = Some((token.clone(), Instant::now() + lifetime.saturating_sub(EXPIRY_MARGIN)));
        Ok(token)
    }

    async fn request_tokens(&self, refresh_token: &str) -> Result<Value, ConnectorError> {
        let mut form = vec![
            ("grant_type", "refresh_token"),
            ("refresh_token", refresh_token),
            ("client_id", &self.client_id),
        ];
        form.extend(self.client_secret.as_ref().map(|it| ("client_secret", it.expose_secret())));
        let response = self.http.post(self.token_url.clone()).form(&form).send().await?;
        let (status, body) = (response.status(), parse_payload(response.bytes().await?));
        if status.is_success() {
            return Ok(body);
        }
        // Only the code, because `error_description` may quote the token.
        let code = body["error"].as_str().unwrap_or("no error code");
        let message =
            format!("the OAuth server rejected oauth_refresh_token: {code} (HTTP {status})");
        Err(ConnectorError::transient(message))
    }

    fn read_refresh_token(&self) -> io::Result<String> {
        match std::fs::read_to_string(&self.rotated_token_path) {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Ok(self.configured_refresh_token.expose_secret().to_owned())
            }
            result => Ok(result?.trim().to_owned()),
        }
    }

    fn write_refresh_token(&self, token: &str) -> io::Result<()> {
        let directory = self.rotated_token_path.parent().expect("the path has a directory");
        DirBuilder::new().recursive(true).mode(0o700).create(directory)?;
        write_private(&self.rotated_token_path, token)
    }
}
