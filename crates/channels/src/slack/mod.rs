//! Slack, by Socket Mode or the Events API.

mod buttons;
mod content;
mod history;
mod inbound;
mod model;
mod references;
mod socket;

use std::sync::OnceLock;
use std::time::Duration;

use async_trait::async_trait;
use entity::file;
use reqwest::{Method, StatusCode};
use secrecy::SecretString;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::{Value, json};

use self::model::{AuthInfo, ResponseStatus, Timestamped, UploadTarget};
use crate::config::Settings;
use crate::connector::{
    Bot, Connector, DraftIntervals, Event, History, Limits, MessageChunk, TypingTarget,
    WebhookContent, WebhookRequest,
};
use crate::decode::{format_scalar, parse_payload};
use crate::error::{ConnectorError, Retry, WebhookError};
use crate::inbox::Inbox;
use crate::markdown;
use crate::mentions::split_mentions;
use crate::platform::{Platform, Setting};
use crate::platform_client::PlatformClient;
use crate::signature::verify_slack_signature;
use crate::ttl_cache::TtlCache;

pub const PLATFORM: Platform = Platform {
    name: "slack",
    base_url: "https://slack.com/api",
    file_domains: &["slack.com", "slack-edge.com", "slack-files.com"],
    settings: &[
        Setting::secret("token", "Bot token (xoxb-…)"),
        Setting::secret("app_token", "App-level token for Socket Mode (xapp-…)").optional(),
        Setting::secret("signing_secret", "Signing secret for the Events API").optional(),
    ],
    webhook_secret: Some("signing_secret"),
    connect: Slack::connect,
};

/// Slack requires a response within three seconds, and an event has two rounds of lookups.
const LOOKUP_TIMEOUT: Duration = Duration::from_secs(1);
const NAME_TTL: Duration = Duration::from_mins(10);
const MISSING_NAME_TTL: Duration = Duration::from_secs(30);
/// Errors with HTTP status 200 that are transient, or that a new token fixes.
const TRANSIENT_ERRORS: [&str; 10] = [
    "ratelimited",
    "rate_limited",
    "internal_error",
    "fatal_error",
    "service_unavailable",
    "request_timeout",
    "invalid_auth",
    "token_expired",
    "token_revoked",
    "account_inactive",
];

/// The API call that returns the name of a user or a channel.
struct NameLookup {
    method: &'static str,
    parameter: &'static str,
    /// JSON pointers to the candidates, best first.
    pointers: &'static [&'static str],
}

const USER_NAME: NameLookup = NameLookup {
    method: "users.info",
    parameter: "user",
    pointers: &["/user/profile/display_name", "/user/real_name", "/user/name"],
};
const CHANNEL_NAME: NameLookup =
    NameLookup { method: "conversations.info", parameter: "channel", pointers: &["/channel/name"] };

struct Slack {
    client: PlatformClient,
    app_token: Option<SecretString>,
    signing_secret: Option<SecretString>,
    /// The bot's workspace, which history responses omit.
    team_id: OnceLock<Option<String>>,
    names: TtlCache<Option<String>>,
    /// Messages by `CHANNEL/TS`.
    thread_roots: TtlCache<Value>,
}

impl Slack {
    fn connect(settings: &Settings) -> Result<Box<dyn Connector>, String> {
        let (app_token, signing_secret) =
            (settings.get("app_token"), settings.get("signing_secret"));
        if app_token.is_none() && signing_secret.is_none() {
            return Err("Slack needs app_token (Socket Mode) or signing_secret (Events API)".into());
        }
        Ok(Box::new(Self {
            client: settings.create_client()?,
            app_token,
            signing_secret,
            team_id: OnceLock::new(),
            names: TtlCache::default(),
            thread_roots: TtlCache::default(),
        }))
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        form: &[(&str, &str)],
    ) -> Result<T, ConnectorError> {
        self.call_with_token(self.client.expose_token(), method, form).await
    }

    /// Every method accepts a form, but only some accept JSON.
    async fn call_with_token<T: DeserializeOwned>(
        &self,
        token: &str,
        method: &str,
        form: &[(&str, &str)],
    ) -> Result<T, ConnectorError> {
        let request = self.client.build_request(Method::POST, &[method]);
        let response = self.client.send(request.bearer_auth(token).form(form)).await?;
        let error = match response.decode() {
            Ok(ResponseStatus { ok: true, .. }) => return response.decode(),
            Ok(ResponseStatus { error, .. }) => error,
            Err(_) => None,
        };
        let is_permanent = response.status == StatusCode::OK
            && error.as_deref().is_some_and(|error| !TRANSIENT_ERRORS.contains(&error));
        let retry = (response.get_retry_after(None).map(Retry::AccountAfter))
            .or(is_permanent.then_some(Retry::Never));
        Err(response.to_error(error.map(|error| format!("{method}: {error}")).as_deref(), retry))
    }

    /// Returns null if the call fails or exceeds `LOOKUP_TIMEOUT`.
    async fn call_optional(&self, method: &str, form: &[(&str, &str)]) -> Value {
        let result = tokio::time::timeout(LOOKUP_TIMEOUT, self.call(method, form)).await;
        result.ok().and_then(Result::ok).unwrap_or_default()
    }

    async fn look_up_name(&self, lookup: &NameLookup, id: Option<&str>) -> Option<String> {
        let id = id?;
        if let Some(cached) = self.names.get(id) {
            return cached;
        }
        let response = self.call_optional(lookup.method, &[(lookup.parameter, id)]).await;
        let name = lookup.pointers.iter().find_map(|path| format_scalar(response.pointer(path)?));
        let ttl = if name.is_some() { NAME_TTL } else { MISSING_NAME_TTL };
        self.names.insert(id, name, ttl)
    }

    /// Slack's equivalent of a typing indicator, which exists only in threads.
    async fn set_status(&self, target: &TypingTarget, status: &str) -> Result<(), ConnectorError> {
        let Some(thread) = &target.thread else { return Ok(()) };
        let form =
            [("channel_id", target.chat.as_str()), ("thread_ts", thread), ("status", status)];
        self.call::<IgnoredAny>("assistant.threads.setStatus", &form).await.map(drop)
    }
}

/// Every mention is in angle brackets, so only a participant's is left after escaping.
fn format_text(chunk: &MessageChunk) -> String {
    let markup = markdown::to_chat_markup(chunk.text);
    let pieces = split_mentions(&markup, chunk.participants).into_iter();
    pieces
        .map(|(piece, mention)| {
            mention.map_or_else(|| content::escape_text(piece), |_| piece.to_owned())
        })
        .collect()
}

#[async_trait]
impl Connector for Slack {
    fn get_limits(&self) -> Limits {
        Limits {
            max_chunk_length: 4000,
            chat_send_interval: Duration::from_secs(1),
            account_send_interval: Duration::from_millis(200),
            typing_interval: Some(Duration::from_mins(1)),
            accepts_files: true,
            // `chat.update` takes 50 calls per minute in a workspace, final replies included.
            draft_intervals: Some(DraftIntervals {
                per_draft: Duration::from_millis(1500),
                per_account: Duration::from_millis(1500),
            }),
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let AuthInfo { user_id, user, bot_id, team_id } = self.call("auth.test", &[]).await?;
        self.team_id.get_or_init(|| team_id);
        Ok(Bot { other_id: bot_id, ..Bot::new(user_id, user) })
    }

    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        match &self.app_token {
            Some(app_token) => socket::listen(self, app_token, inbox).await,
            None => inbox.wait_for_webhooks().await,
        }
    }

    fn read_webhook(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        let secret = self.signing_secret.as_ref().ok_or(WebhookError::NoEndpoint)?;
        verify_slack_signature(request, secret, chrono::Utc::now().timestamp())?;
        if let Some(interaction) = buttons::parse_interaction_form(request.body) {
            return Ok(WebhookContent::from_payloads(Vec::from_iter(buttons::convert_press(
                &interaction,
            ))));
        }
        let payload = parse_payload(request.body);
        Ok(match payload["type"].as_str() {
            Some("url_verification") => {
                WebhookContent::from_challenge(payload["challenge"].as_str().unwrap_or_default())
            }
            Some("event_callback") | None => WebhookContent::from_payloads(vec![payload]),
            // Such as `app_rate_limited`. The next catch-up fetches the events that Slack withheld.
            Some(_) => WebhookContent::default(),
        })
    }

    async fn parse_event(
        &self,
        payload: &Value,
        inbox: &Inbox,
    ) -> Result<Vec<Event>, ConnectorError> {
        let bot = inbox.get_bot().await?;
        let Some(mut message) = inbound::parse_callback(payload, &bot)? else {
            return Ok(Vec::new());
        };
        let is_group = message.is_group == Some(true);
        let sender = message.sender.clone().filter(|_| message.sender_name.is_none());
        let channel = message.chat.strip_prefix("slack:").filter(|_| is_group).map(str::to_owned);
        let (sender_name, channel_name, ()) = tokio::join!(
            self.look_up_name(&USER_NAME, sender.as_deref()),
            self.look_up_name(&CHANNEL_NAME, channel.as_deref()),
            self.add_thread_root(&mut message, &bot),
        );
        self.convert_references(&mut message, &bot).await;
        message.sender_name = message.sender_name.or(sender_name);
        let channel_name = channel_name.map(|name| format!("#{name}"));
        message.chat_name = if is_group { channel_name } else { message.sender_name.clone() };
        Ok(vec![message.into()])
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        payload.pointer("/event/message/user").or(payload.pointer("/event/user"))
    }

    fn as_history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let (text, attachments) = (format_text(chunk), buttons::format_attachments(chunk.buttons));
        let mut form = vec![
            ("channel", chunk.chat),
            ("text", &text),
            ("unfurl_links", "false"),
            ("unfurl_media", "false"),
        ];
        form.extend(chunk.thread.map(|thread| ("thread_ts", thread)));
        form.extend(attachments.as_deref().map(|attachments| ("attachments", attachments)));
        Ok(Some(self.call::<Timestamped>("chat.postMessage", &form).await?.ts))
    }

    /// Slack shares the file asynchronously, so the result is the file's id and not a message's.
    async fn send_file(
        &self,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        let form = [("filename", file.name.as_str()), ("length", &file.byte_count.to_string())];
        let UploadTarget { upload_url, file_id } =
            self.call("files.getUploadURLExternal", &form).await?;
        let request = self.client.build_upload_request(&upload_url, file.content.clone())?;
        let response = self.client.send(request).await?;
        if !response.status.is_success() {
            return Err(response.to_error(Some("the upload failed"), None));
        }
        let files = json!([{ "id": file_id, "title": file.name }]).to_string();
        let mut form = vec![("files", files.as_str()), ("channel_id", chunk.chat)];
        form.extend(chunk.thread.map(|thread| ("thread_ts", thread)));
        self.call::<IgnoredAny>("files.completeUploadExternal", &form).await?;
        Ok(Some(file_id))
    }

    async fn edit_message(&self, chunk: &MessageChunk<'_>, id: &str) -> Result<(), ConnectorError> {
        let text = format_text(chunk);
        // Unlike that of `chat.postMessage`, the default `parse` here is not `none`.
        let form = [
            ("channel", chunk.chat),
            ("ts", id),
            ("text", &text),
            ("parse", "none"),
            ("link_names", "false"),
        ];
        self.call::<IgnoredAny>("chat.update", &form).await.map(drop)
    }

    async fn delete_message(
        &self,
        chunk: &MessageChunk<'_>,
        id: &str,
    ) -> Result<(), ConnectorError> {
        let form = [("channel", chunk.chat), ("ts", id)];
        self.call::<IgnoredAny>("chat.delete", &form).await.map(drop)
    }

    async fn show_typing(&self, target: &TypingTarget) -> Result<(), ConnectorError> {
        self.set_status(target, "is typing…").await
    }

    async fn hide_typing(&self, target: &TypingTarget) -> Result<(), ConnectorError> {
        self.set_status(target, "").await
    }

    async fn open_file(&self, file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        let info: Value = self.call("files.info", &[("file", file_id)]).await?;
        let request = self.client.build_file_request(info["file"]["url_private"].as_str())?;
        self.client.download(request.bearer_auth(self.client.expose_token())).await
    }
}
