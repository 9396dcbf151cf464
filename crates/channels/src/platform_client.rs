//! A platform's HTTP API. Requests go only to that platform, and errors contain no secret.

use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, redirect};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;

use crate::decode::decode_text;
use crate::error::{ConnectorError, Retry};

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// For the download or upload of a file.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_mins(2);
const MAX_RETRY_AFTER: Duration = Duration::from_hours(24);
const MAX_REDIRECTS: usize = 5;

pub struct PlatformClient {
    http: reqwest::Client,
    base_url: Url,
    file_domains: &'static [&'static str],
    token: SecretString,
}

impl PlatformClient {
    /// `file_domains` are the domains, besides `base_url`, that host the platform's files.
    pub fn new(
        base_url: Url,
        file_domains: &'static [&'static str],
        token: SecretString,
    ) -> Result<Self, String> {
        let allowed_origin = base_url.clone();
        let redirect_policy = redirect::Policy::custom(move |attempt| {
            if attempt.previous().len() <= MAX_REDIRECTS
                && is_platform_url(attempt.url(), &allowed_origin, file_domains)
            {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let http = patchbay_client::http_builder_for(base_url.as_str())
            .redirect(redirect_policy)
            // Telegram's URLs contain the token, which the `Referer` header would disclose.
            .referer(false)
            .timeout(REQUEST_TIMEOUT)
            .build()
            .map_err(|error| format!("cannot create an HTTP client: {error}"))?;
        Ok(Self { http, base_url, file_domains, token })
    }

    pub fn expose_token(&self) -> &str {
        self.token.expose_secret()
    }

    /// Builds a request for `path` below the base URL. Each segment is percent-encoded.
    pub fn build_request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.base_url.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(path);
        }
        self.http.request(method, url)
    }

    /// Builds a request for a file URL that the platform returned.
    pub fn build_file_request(&self, url: Option<&str>) -> Result<RequestBuilder, ConnectorError> {
        Ok(self.http.get(self.parse_file_url(url)?))
    }

    /// Builds a request that posts `content` to an upload URL that the platform returned.
    pub fn build_upload_request(
        &self,
        url: &str,
        content: Vec<u8>,
    ) -> Result<RequestBuilder, ConnectorError> {
        let request = self.http.post(self.parse_file_url(Some(url))?).timeout(TRANSFER_TIMEOUT);
        Ok(request.header("content-type", "application/octet-stream").body(content))
    }

    fn parse_file_url(&self, url: Option<&str>) -> Result<Url, ConnectorError> {
        let url = url.and_then(|url| Url::parse(url).ok());
        let url =
            url.ok_or_else(|| ConnectorError::permanent("the platform no longer has the file"))?;
        if !is_platform_url(&url, &self.base_url, self.file_domains) {
            return Err(ConnectorError::permanent("the file is not on the platform's own servers"));
        }
        Ok(url)
    }

    pub async fn download(&self, request: RequestBuilder) -> Result<Response, ConnectorError> {
        let response = request.timeout(TRANSFER_TIMEOUT).send().await?;
        let status = response.status();
        if !status.is_success() {
            let message = format!("the download failed with HTTP {status}");
            return Err(ConnectorError::new(message, classify_status(status)));
        }
        Ok(response)
    }

    /// Returns the response, whatever its status.
    pub async fn send(&self, request: RequestBuilder) -> Result<PlatformResponse, ConnectorError> {
        let response = request.send().await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = response.text().await?;
        if !status.is_success() {
            // Some errors quote the rejected token.
            body = body.replace(self.expose_token(), "[token]");
        }
        Ok(PlatformResponse { status, headers, body })
    }
}

pub struct PlatformResponse {
    pub status: StatusCode,
    headers: HeaderMap,
    body: String,
}

impl PlatformResponse {
    /// Returns the status and headers of `response`, whose body is not read.
    pub fn from_head(response: &Response) -> Self {
        Self { status: response.status(), headers: response.headers().clone(), body: String::new() }
    }

    /// A body that is not JSON comes from a proxy, so the status decides whether to retry.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, ConnectorError> {
        decode_text(&self.body).map_err(|error| {
            let retry = error.is_json.then_some(Retry::Never);
            self.to_error(Some("cannot decode the response"), retry).with_source(error)
        })
    }

    pub fn get_header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn get_numeric_header(&self, name: &str) -> Option<f64> {
        self.get_header(name)?.parse().ok()
    }

    /// Returns `seconds`, or else the `Retry-After` header, limited to `MAX_RETRY_AFTER`.
    pub fn get_retry_after(&self, seconds: Option<f64>) -> Option<Duration> {
        let seconds = seconds.or_else(|| self.get_numeric_header("retry-after"))?;
        Some(Duration::try_from_secs_f64(seconds).ok()?.min(MAX_RETRY_AFTER))
    }

    /// If `retry` is `None`, the status decides whether to retry.
    pub fn to_error(&self, description: Option<&str>, retry: Option<Retry>) -> ConnectorError {
        let description = description.or(self.status.canonical_reason()).unwrap_or("rejected");
        let message = format!("{description} (HTTP {})", self.status.as_u16());
        ConnectorError::new(message, retry.unwrap_or_else(|| classify_status(self.status)))
    }
}

/// HTTP 401 is retried, because the operator can replace the token while replies are pending.
fn classify_status(status: StatusCode) -> Retry {
    match status.as_u16() {
        401 | 408 | 409 | 429 => Retry::WithBackoff,
        300..=499 => Retry::Never,
        _ => Retry::WithBackoff,
    }
}

fn is_platform_url(url: &Url, base_url: &Url, file_domains: &[&str]) -> bool {
    let is_within = |domain: &&str| {
        let prefix = url.domain().and_then(|host| host.strip_suffix(*domain));
        prefix.is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('.'))
    };
    url.origin() == base_url.origin()
        || (url.scheme() == "https" && file_domains.iter().any(is_within))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_base_origin_and_https_file_domains_are_platform_urls() {
        let base_url = Url::parse("http://127.0.0.1:9000/api").unwrap();
        for (url, expected) in [
            ("http://127.0.0.1:9000/files/1", true),
            ("https://chat.example/a", true),
            ("https://files.chat.example/a", true),
            ("http://127.0.0.1:9001/files/1", false),
            ("http://files.chat.example/a", false),
            ("https://notchat.example/a", false),
            ("https://chat.example.test/a", false),
            ("https://chat.example@other.test/a", false),
        ] {
            let actual = is_platform_url(&url.parse().unwrap(), &base_url, &["chat.example"]);
            assert_eq!(actual, expected, "{url}");
        }
    }
}
