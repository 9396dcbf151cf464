//! The HMAC-SHA256 signatures of webhook requests.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use secrecy::{ExposeSecret, SecretString};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::connector::WebhookRequest;
use crate::error::WebhookError;

const MAX_SIGNATURE_AGE_SECONDS: u64 = 300;

/// Verifies `X-Hub-Signature-256`, which GitHub and WhatsApp compute from the raw body.
pub fn verify_hub_signature(
    request: &WebhookRequest,
    secret: &SecretString,
) -> Result<(), WebhookError> {
    let signature = request.get_header("x-hub-signature-256").strip_prefix("sha256=");
    verify_hmac(signature, secret, &[request.body])
}

/// Verifies `X-Slack-Signature`, which covers the timestamp header and the raw body.
pub fn verify_slack_signature(
    request: &WebhookRequest,
    secret: &SecretString,
    now_seconds: i64,
) -> Result<(), WebhookError> {
    let timestamp = request.get_header("x-slack-request-timestamp");
    let signature = request.get_header("x-slack-signature").strip_prefix("v0=");
    let parts = [b"v0:", timestamp.as_bytes(), b":", request.body];
    verify_hmac(signature.filter(|_| is_recent(timestamp, now_seconds)), secret, &parts)
}

/// Verifies `webhook-signature` of the Standard Webhooks scheme. During the rotation of a secret,
/// the header has several signatures.
pub fn verify_standard_signature(
    request: &WebhookRequest,
    key: &[u8],
    now_seconds: i64,
) -> Result<(), WebhookError> {
    let [id, timestamp, signatures] =
        ["webhook-id", "webhook-timestamp", "webhook-signature"].map(|it| request.get_header(it));
    let expected = compute_standard_signature(key, id, timestamp, request.body);
    let is_valid = !id.is_empty()
        && is_recent(timestamp, now_seconds)
        && signatures.split(' ').any(|signature| is_equal_secret(signature, &expected));
    is_valid.ok_or(WebhookError::InvalidSignature)
}

pub fn compute_standard_signature(key: &[u8], id: &str, timestamp: &str, body: &[u8]) -> String {
    let parts = [id.as_bytes(), b".", timestamp.as_bytes(), b".", body];
    format!("v1,{}", BASE64_STANDARD.encode(compute_hmac(key, &parts)))
}

/// Verifies a signature of the raw body, in hexadecimal or Base64, with or without `sha256=`.
pub fn verify_body_signature(
    request: &WebhookRequest,
    header: &str,
    secret: &SecretString,
) -> Result<(), WebhookError> {
    let signature = request.get_header(header).trim_start_matches("sha256=");
    let digest = compute_hmac(secret.expose_secret().as_bytes(), &[request.body]);
    let is_valid = is_equal_secret(&signature.to_ascii_lowercase(), &hex::encode(&digest))
        || is_equal_secret(signature, &BASE64_STANDARD.encode(&digest));
    is_valid.ok_or(WebhookError::InvalidSignature)
}

/// Compares in constant time.
pub fn is_equal_secret(actual: &str, expected: &str) -> bool {
    actual.as_bytes().ct_eq(expected.as_bytes()).into()
}

fn is_recent(timestamp: &str, now_seconds: i64) -> bool {
    timestamp
        .parse()
        .is_ok_and(|seconds| now_seconds.abs_diff(seconds) <= MAX_SIGNATURE_AGE_SECONDS)
}

fn compute_hmac(key: &[u8], parts: &[&[u8]]) -> Vec<u8> {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC accepts a key of any length");
    parts.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().to_vec()
}

fn verify_hmac(
    hex_signature: Option<&str>,
    secret: &SecretString,
    parts: &[&[u8]],
) -> Result<(), WebhookError> {
    let expected = hex::encode(compute_hmac(secret.expose_secret().as_bytes(), parts));
    hex_signature
        .is_some_and(|signature| is_equal_secret(&signature.to_ascii_lowercase(), &expected))
        .ok_or(WebhookError::InvalidSignature)
}

#[cfg(test)]
mod tests {
    use axum::http::HeaderMap;

    use super::*;

    #[test]
    fn hub_signature_accepts_only_the_documented_test_vector() {
        let is_valid = |signature: &str, body: &[u8]| {
            let mut headers = HeaderMap::new();
            headers.insert("x-hub-signature-256", signature.parse().unwrap());
            let request = WebhookRequest { is_get: false, query: &[], headers: &headers, body };
            verify_hub_signature(&request, &"It's a Secret to Everybody".into()).is_ok()
        };
        let valid = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(is_valid(valid, b"Hello, World!"));
        assert!(!is_valid(valid, b"Hello, World! "));
        assert!(!is_valid(&valid[..valid.len() - 2], b"Hello, World!"));
        assert!(!is_valid("sha256=", b"Hello, World!"));
    }
}
