//! The WhatsApp Cloud API.

mod inbound;
mod model;
mod setup;

use std::time::Duration;

use async_trait::async_trait;
use entity::file;
use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use self::model::{ApiError, ErrorResponse, MediaLink, PhoneNumber, SendResponse, UploadedMedia};
use crate::config::Settings;
use crate::connector::{
    Bot, Connector, Event, Limits, MessageChunk, TypingTarget, WebhookContent, WebhookRequest,
};
use crate::decode::parse_payload;
use crate::error::{ConnectorError, Retry, WebhookError};
use crate::inbox::Inbox;
use crate::markdown;
use crate::mentions::replace_with_names;
use crate::multipart::{FilePart, attach_form, is_photo};
use crate::platform::{Platform, Setting};
use crate::platform_client::PlatformClient;
use crate::signature::{is_equal_secret, verify_hub_signature};

pub const PLATFORM: Platform = Platform {
    name: "whatsapp",
    base_url: "https://graph.facebook.com/v25.0",
    file_domains: &["fbsbx.com", "whatsapp.net"],
    settings: &[
        Setting::secret("token", "Access token of a system user"),
        Setting::plain("phone_number_id", "Phone number ID"),
        Setting::secret("app_secret", "App secret"),
        Setting::secret("verify_token", "Verify token, of your own choice"),
    ],
    webhook_secret: Some("app_secret"),
    connect: |settings: &Settings| {
        Ok(Box::new(WhatsApp {
            client: settings.create_client()?,
            phone_number_id: settings.require("phone_number_id")?.expose_secret().to_owned(),
            app_secret: settings.get("app_secret"),
            verify_token: settings.get("verify_token"),
        }))
    },
};

const MAX_IMAGE_BYTES: usize = 5_000_000;

/// The limit of a text that has buttons.
const MAX_INTERACTIVE_LENGTH: usize = 1024;

struct WhatsApp {
    client: PlatformClient,
    phone_number_id: String,
    app_secret: Option<SecretString>,
    verify_token: Option<SecretString>,
}

impl WhatsApp {
    async fn call<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ConnectorError> {
        let response = self.client.send(request.bearer_auth(self.client.expose_token())).await?;
        if response.status.is_success() {
            return response.decode();
        }
        let error = response.decode::<ErrorResponse>().ok().map(|response| response.error);
        let retry_after = response.get_retry_after(None);
        let get_delay =
            |default_seconds| retry_after.unwrap_or(Duration::from_secs(default_seconds));
        // Nearly every error has HTTP status 400, so the error code decides.
        let retry = match error.as_ref().map(|error| error.code) {
            Some(131_056) => Some(Retry::ChatAfter(get_delay(6))),
            Some(130_429) => Some(Retry::AccountAfter(get_delay(2))),
            Some(4 | 80_007) => Some(Retry::AccountAfter(get_delay(60))),
            Some(1 | 2 | 190 | 131_000 | 131_016 | 131_057 | 133_004) => Some(Retry::WithBackoff),
            _ => retry_after.map(Retry::AccountAfter),
        };
        Err(response.to_error(error.as_ref().map(ApiError::describe).as_deref(), retry))
    }

    async fn post_message<T: DeserializeOwned>(
        &self,
        mut body: Value,
    ) -> Result<T, ConnectorError> {
        body["messaging_product"] = "whatsapp".into();
        let request = self.client.build_request(Method::POST, &[&self.phone_number_id, "messages"]);
        self.call(request.json(&body)).await
    }

    async fn send_content(
        &self,
        chat: &str,
        kind: &str,
        content: Value,
    ) -> Result<Option<String>, ConnectorError> {
        // A user id such as `US.1349` in `to` is accepted, but never delivered.
        let recipient_field =
            if chat.starts_with(char::is_alphabetic) { "recipient" } else { "to" };
        let body = json!({ "recipient_type": "individual", recipient_field: chat, "type": kind, kind: content });
        let response: SendResponse = self.post_message(body).await?;
        Ok(response.messages.into_iter().find_map(|message| message.id))
    }

    fn verify_handshake(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        let expected = self.verify_token.as_ref().ok_or(WebhookError::InvalidSignature)?;
        let actual = request.get_parameter("hub.verify_token");
        let is_equal = is_equal_secret(actual, expected.expose_secret());
        if !is_equal || request.get_parameter("hub.mode") != "subscribe" {
            return Err(WebhookError::InvalidSignature);
        }
        Ok(WebhookContent::from_challenge(request.get_parameter("hub.challenge")))
    }
}

#[async_trait]
impl Connector for WhatsApp {
    fn get_limits(&self) -> Limits {
        Limits {
            max_chunk_length: 4096,
            chat_send_interval: Duration::from_secs(1),
            account_send_interval: Duration::from_millis(15),
            typing_interval: Some(Duration::from_secs(20)),
            accepts_files: true,
            draft_intervals: None,
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let request = self.client.build_request(Method::GET, &[&self.phone_number_id]);
        let number: PhoneNumber = self.call(request).await?;
        Ok(Bot::new(&self.phone_number_id, number.display_phone_number))
    }

    async fn find_setup_problem(&self) -> Result<Option<String>, ConnectorError> {
        self.find_missing_subscription().await
    }

    fn read_webhook(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        let secret = self.app_secret.as_ref().ok_or(WebhookError::NoEndpoint)?;
        if request.is_get {
            return self.verify_handshake(request);
        }
        verify_hub_signature(request, secret)?;
        Ok(WebhookContent::from_payloads(inbound::split_notification(parse_payload(request.body))))
    }

    fn is_recipient(&self, payload: &Value) -> bool {
        payload["metadata"]["phone_number_id"].as_str().is_none_or(|id| id == self.phone_number_id)
    }

    async fn parse_event(&self, payload: &Value, _: &Inbox) -> Result<Vec<Event>, ConnectorError> {
        inbound::parse_payload(payload, &self.phone_number_id)
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        inbound::find_sender(&payload["message"])
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let text = markdown::to_chat_markup(&replace_with_names(chunk.text, chunk.participants));
        if !chunk.buttons.is_empty() && text.encode_utf16().count() <= MAX_INTERACTIVE_LENGTH {
            let buttons = Vec::from_iter(chunk.buttons.iter().map(|button| {
                json!({ "type": "reply", "reply": { "id": button.command, "title": button.label } })
            }));
            let content = json!({ "type": "button", "body": { "text": text }, "action": { "buttons": buttons } });
            return self.send_content(chunk.chat, "interactive", content).await;
        }
        self.send_content(chunk.chat, "text", json!({ "body": text, "preview_url": false })).await
    }

    async fn send_file(
        &self,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        // WhatsApp takes no other text type.
        let mime_type =
            if file.mime_type.starts_with("text/") { "text/plain" } else { &file.mime_type };
        let fields = [("messaging_product", "whatsapp"), ("type", mime_type)];
        let request = self.client.build_request(Method::POST, &[&self.phone_number_id, "media"]);
        let part = FilePart { field_name: "file", mime_type, file };
        let UploadedMedia { id } = self.call(attach_form(request, &fields, part)).await?;
        if is_photo(file) && file.content.len() <= MAX_IMAGE_BYTES {
            return self.send_content(chunk.chat, "image", json!({ "id": id })).await;
        }
        self.send_content(chunk.chat, "document", json!({ "id": id, "filename": file.name })).await
    }

    async fn show_typing(&self, target: &TypingTarget) -> Result<(), ConnectorError> {
        let Some(id) = &target.external_id else { return Ok(()) };
        let body =
            json!({ "status": "read", "message_id": id, "typing_indicator": { "type": "text" } });
        self.post_message::<IgnoredAny>(body).await.map(drop)
    }

    async fn open_file(&self, file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        let media: MediaLink =
            self.call(self.client.build_request(Method::GET, &[file_id])).await?;
        let request = self.client.build_file_request(media.url.as_deref())?;
        self.client.download(request.bearer_auth(self.client.expose_token())).await
    }
}
