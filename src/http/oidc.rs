//! An OpenID Connect relying party: the authorization code flow with PKCE.
//!
//! The ID token comes straight from the token endpoint, so TLS authenticates it in place of its
//! signature (OpenID Connect Core 1.0, section 3.1.3.7).

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use entity::TokenRole;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use sha2::{Digest, Sha256};
use url::{Host, Url, form_urlencoded};

use patchbay_core::error::{Error, Result};
use patchbay_core::routing::digest;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);
/// For the difference between the provider's clock and this node's.
const CLOCK_TOLERANCE_SECONDS: f64 = 60.0;

#[derive(clap::Args)]
#[command(next_help_heading = "Single sign-on")]
pub struct OidcOptions {
    /// The issuer URL of an OpenID Connect provider. The client's secret is read from PATCHBAY_OIDC_CLIENT_SECRET
    #[arg(long, env = "PATCHBAY_OIDC_ISSUER", value_name = "URL")]
    oidc_issuer: Option<String>,
    /// The client that is registered with the provider
    #[arg(long, env = "PATCHBAY_OIDC_CLIENT_ID", value_name = "ID")]
    oidc_client_id: Option<String>,
    /// The groups whose members are admins, separated by commas
    #[arg(long, env = "PATCHBAY_OIDC_ADMIN_GROUPS", value_name = "GROUPS", value_delimiter = ',')]
    oidc_admin_groups: Vec<String>,
    /// The groups whose members are viewers, separated by commas
    #[arg(long, env = "PATCHBAY_OIDC_VIEWER_GROUPS", value_name = "GROUPS", value_delimiter = ',')]
    oidc_viewer_groups: Vec<String>,
    /// The claim that lists a user's groups
    #[arg(long, env = "PATCHBAY_OIDC_GROUPS_CLAIM", value_name = "NAME", default_value = "groups")]
    oidc_groups_claim: String,
    /// The scopes to request, separated by spaces
    #[arg(
        long,
        env = "PATCHBAY_OIDC_SCOPES",
        value_name = "SCOPES",
        default_value = "openid profile email groups"
    )]
    oidc_scopes: String,
}

pub struct Provider {
    issuer: String,
    client_id: String,
    client_secret: Option<String>,
    /// The groups of each role, the highest role first.
    groups: [(TokenRole, Vec<String>); 2],
    groups_claim: String,
    scopes: String,
    http: reqwest::Client,
}

/// One sign-in. Its `state` and `nonce` derive from `verifier`, so that any node can finish it.
pub struct Attempt<'a> {
    pub verifier: &'a str,
    pub redirect_uri: String,
}

impl Attempt<'_> {
    fn derive_value(&self, purpose: &str) -> String {
        digest::text(&[purpose, self.verifier])
    }
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    authorization_endpoint: String,
    token_endpoint: String,
    userinfo_endpoint: Option<String>,
}

#[derive(Deserialize)]
struct TokenResponse {
    id_token: String,
    access_token: String,
}

fn parse_secure_url(text: &str) -> anyhow::Result<Url> {
    let url = Url::parse(text).with_context(|| format!("{text:?} is not a URL"))?;
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    };
    ensure!(
        url.scheme() == "https" || (url.scheme() == "http" && is_loopback),
        "{text} must use https"
    );
    Ok(url)
}

/// Returns the values of a claim that is a string or an array of strings.
fn list_strings(claim: &Value) -> Vec<&str> {
    let values = claim.as_array().map_or(std::slice::from_ref(claim), Vec::as_slice);
    values.iter().filter_map(Value::as_str).collect()
}

async fn fetch_json<T: DeserializeOwned>(request: reqwest::RequestBuilder) -> anyhow::Result<T> {
    let response = request.send().await?;
    let (status, url) = (response.status(), response.url().clone());
    if !status.is_success() {
        let body: Value = response.json().await.unwrap_or_default();
        bail!("{url} returned HTTP {status} with the error {}", body["error"]);
    }
    Ok(response.json().await?)
}

/// The cause can name internal hosts, so only the log has it.
fn report_failure(error: anyhow::Error) -> Error {
    tracing::warn!(cause = ?format!("{error:#}"), "OpenID Connect sign-in failed");
    Error::unavailable("the identity provider failed, and the server's log has the cause")
}

impl OidcOptions {
    /// Returns `None` if no issuer is set.
    pub fn into_provider(self, client_secret: Option<String>) -> anyhow::Result<Option<Provider>> {
        let Some(issuer) = self.oidc_issuer.filter(|issuer| !issuer.is_empty()) else {
            return Ok(None);
        };
        parse_secure_url(&issuer).context("--oidc-issuer is invalid")?;
        let trim = |groups: Vec<String>| -> Vec<String> {
            groups.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()).collect()
        };
        let groups = [
            (TokenRole::Admin, trim(self.oidc_admin_groups)),
            (TokenRole::Viewer, trim(self.oidc_viewer_groups)),
        ];
        ensure!(
            groups.iter().any(|(_, names)| !names.is_empty()),
            "--oidc-issuer needs --oidc-admin-groups or --oidc-viewer-groups"
        );
        let http = patchbay_client::http_builder_for(&issuer).timeout(REQUEST_TIMEOUT);
        Ok(Some(Provider {
            http: http.redirect(reqwest::redirect::Policy::none()).build()?,
            client_id: self.oidc_client_id.context("--oidc-issuer needs --oidc-client-id")?,
            groups_claim: self.oidc_groups_claim,
            scopes: self.oidc_scopes,
            issuer,
            client_secret,
            groups,
        }))
    }
}

impl Provider {
    async fn fetch_metadata(&self) -> anyhow::Result<Metadata> {
        let issuer = self.issuer.trim_end_matches('/');
        let metadata: Metadata =
            fetch_json(self.http.get(format!("{issuer}/.well-known/openid-configuration"))).await?;
        ensure!(
            metadata.issuer.trim_end_matches('/') == issuer,
            "the provider's issuer is {:?}",
            metadata.issuer
        );
        Ok(metadata)
    }

    pub async fn build_authorization_url(&self, attempt: &Attempt<'_>) -> Result<String> {
        let metadata = self.fetch_metadata().await.map_err(report_failure)?;
        let mut url = parse_secure_url(&metadata.authorization_endpoint).map_err(report_failure)?;
        url.query_pairs_mut()
            .append_pair("response_type", "code")
            .append_pair("client_id", &self.client_id)
            .append_pair("redirect_uri", &attempt.redirect_uri)
            .append_pair("scope", &self.scopes)
            .append_pair("state", &attempt.derive_value("state"))
            .append_pair("nonce", &attempt.derive_value("nonce"))
            .append_pair(
                "code_challenge",
                &BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(attempt.verifier)),
            )
            .append_pair("code_challenge_method", "S256");
        Ok(url.into())
    }

    /// Redeems `code`, and returns the user's name and role.
    pub async fn authenticate_user(
        &self,
        attempt: &Attempt<'_>,
        code: &str,
        state: &str,
    ) -> Result<(String, TokenRole)> {
        if state != attempt.derive_value("state") {
            return Err(Error::forbidden(
                "this sign-in is not the last one that this browser started",
            ));
        }
        let claims = self.fetch_claims(attempt, code).await.map_err(report_failure)?;
        // A user can choose an address that is not verified, and could then pose as a colleague in the audit log.
        let email = claims["email"].as_str().filter(|_| claims["email_verified"] == true);
        let name = email
            .or(claims["preferred_username"].as_str())
            .or(claims["sub"].as_str())
            .unwrap_or_default();
        let user_groups = list_strings(&claims[&self.groups_claim]);
        let is_member =
            |names: &[String]| names.iter().any(|name| user_groups.contains(&name.as_str()));
        match self.groups.iter().find(|(_, names)| is_member(names)) {
            Some((role, _)) => Ok((name.to_owned(), *role)),
            None => Err(Error::forbidden(format!(
                "{name} is in no group that has access, by the claim `{}`",
                self.groups_claim
            ))),
        }
    }

    async fn fetch_claims(&self, attempt: &Attempt<'_>, code: &str) -> anyhow::Result<Value> {
        let metadata = self.fetch_metadata().await?;
        let mut form = vec![
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", attempt.redirect_uri.as_str()),
            ("code_verifier", attempt.verifier),
        ];
        let mut request = self.http.post(parse_secure_url(&metadata.token_endpoint)?);
        let encode =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        match &self.client_secret {
            Some(secret) => {
                request = request.basic_auth(encode(&self.client_id), Some(encode(secret)))
            }
            None => form.push(("client_id", self.client_id.as_str())),
        }
        let tokens: TokenResponse = fetch_json(request.form(&form)).await?;
        let mut claims = self.validate_id_token(&tokens.id_token, &metadata, attempt)?;

        // Many providers put only the subject in the ID token.
        let is_complete = !claims[&self.groups_claim].is_null() && !claims["email"].is_null();
        if let Some(endpoint) = metadata.userinfo_endpoint.filter(|_| !is_complete) {
            let request =
                self.http.get(parse_secure_url(&endpoint)?).bearer_auth(&tokens.access_token);
            let user_info: serde_json::Map<String, Value> = fetch_json(request).await?;
            ensure!(
                user_info.get("sub") == claims.get("sub"),
                "the user info has another `sub` than the ID token"
            );
            for (name, value) in user_info {
                claims[name] = value;
            }
        }
        Ok(claims)
    }

    fn validate_id_token(
        &self,
        id_token: &str,
        metadata: &Metadata,
        attempt: &Attempt<'_>,
    ) -> anyhow::Result<Value> {
        let payload = id_token.split('.').nth(1).context("the ID token is not a JWT")?;
        let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload)?)?;
        let earliest_expiry = chrono::Utc::now().timestamp() as f64 - CLOCK_TOLERANCE_SECONDS;
        let checks = [
            ("iss", claims["iss"] == metadata.issuer.as_str()),
            ("aud", list_strings(&claims["aud"]).contains(&self.client_id.as_str())),
            ("azp", claims["azp"].is_null() || claims["azp"] == self.client_id.as_str()),
            ("exp", claims["exp"].as_f64().is_some_and(|expiry| expiry > earliest_expiry)),
            ("nonce", claims["nonce"] == attempt.derive_value("nonce").as_str()),
            ("sub", claims["sub"].is_string()),
        ];
        match checks.into_iter().find(|(_, is_valid)| !is_valid) {
            Some((name, _)) => bail!("the ID token's `{name}` is invalid"),
            None => Ok(claims),
        }
    }
}
