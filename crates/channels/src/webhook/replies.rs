//! Posts replies to `reply_url`, signed by the Standard Webhooks scheme.

use reqwest::{StatusCode, Url, redirect};
use secrecy::{ExposeSecret, SecretSlice};
use serde_json::json;

use super::verification::{Scheme, decode_key};
use crate::config::{Settings, parse_http_url};
use crate::connector::MessageChunk;
use crate::error::{ConnectorError, Retry};
use crate::mentions::replace_with_names;
use crate::platform_client::{PlatformResponse, REQUEST_TIMEOUT};
use crate::signature::compute_standard_signature;
use crate::text_format::compute_id_bytes;

pub const REPLY_EVENT_TYPE: &str = "patchbay.reply";

pub struct ReplyEndpoint {
    http: reqwest::Client,
    url: Url,
    key: SecretSlice<u8>,
}

impl ReplyEndpoint {
    /// Returns `None` if the account has no `reply_url`.
    pub fn new(settings: &Settings, scheme: &Scheme) -> Result<Option<Self>, String> {
        let Some(url) = settings.get_text("reply_url") else { return Ok(None) };
        let url = parse_http_url("reply_url", url)?;
        let key = match (settings.get("reply_secret"), scheme) {
            (Some(secret), _) => decode_key("reply_secret", &secret)?,
            (None, Scheme::Standard { key }) => key.expose_secret().to_vec().into(),
            (None, _) => return Err("with this scheme, reply_url needs reply_secret".into()),
        };
        let http = patchbay_client::http_builder_for(url.as_str())
            .redirect(redirect::Policy::none())
            .timeout(REQUEST_TIMEOUT)
            .build()
            .map_err(|error| format!("cannot create an HTTP client: {error}"))?;
        Ok(Some(Self { http, url, key }))
    }

    /// Returns the `webhook-id`, which is equal on every attempt.
    pub async fn post_reply(&self, chunk: &MessageChunk<'_>) -> Result<String, ConnectorError> {
        let id = format!("msg_{}", hex::encode(compute_id_bytes(&[chunk.idempotency_key])));
        let data = json!({
            "chat": format!("webhook:{}", chunk.chat),
            "thread": chunk.thread,
            "inReplyTo": chunk.answered_message.and_then(|message| message.external_id.as_ref()),
            "text": replace_with_names(chunk.text, chunk.participants),
        });
        let body = json!({ "type": REPLY_EVENT_TYPE, "data": data }).to_string();
        let timestamp = chrono::Utc::now().timestamp().to_string();
        let signature =
            compute_standard_signature(self.key.expose_secret(), &id, &timestamp, body.as_bytes());
        let request = (self.http.post(self.url.clone()))
            .header("content-type", "application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", signature);
        let response = PlatformResponse::from_head(&request.body(body).send().await?);
        let retry = match response.status {
            status if status.is_success() => return Ok(id),
            StatusCode::GONE => Retry::Never,
            // A delay of zero would repeat the request without counting an attempt.
            _ => (response.get_retry_after(None).filter(|delay| delay.as_secs() > 0))
                .map_or(Retry::WithBackoff, Retry::AccountAfter),
        };
        Err(response.to_error(None, Some(retry)).with_context("reply_url rejected the reply"))
    }
}
