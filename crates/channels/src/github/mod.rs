//! GitHub: a repository is a chat, and an issue or a pull request is a thread.

mod history;
mod inbound;
mod mentions;
mod model;
mod renames;
mod setup;

use std::time::Duration;

use async_trait::async_trait;
use reqwest::{Method, RequestBuilder};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use self::model::{ErrorResponse, Identified, Payload, User};
use crate::config::Settings;
use crate::connector::{
    Bot, Connector, Event, History, Limits, MessageChunk, WebhookContent, WebhookRequest,
};
use crate::decode::{decode_value, parse_payload};
use crate::error::{ConnectorError, Retry, WebhookError};
use crate::inbox::Inbox;
use crate::mentions::replace_with_names;
use crate::platform::{Platform, Setting};
use crate::platform_client::{PlatformClient, PlatformResponse};
use crate::signature::verify_hub_signature;

pub const PLATFORM: Platform = Platform {
    name: "github",
    base_url: "https://api.github.com",
    file_domains: &[],
    settings: &[
        Setting::secret(
            "token",
            "Classic token with the scope repo, of the bot's own GitHub account",
        ),
        Setting::secret("webhook_secret", "Webhook secret, of your own choice"),
    ],
    webhook_secret: Some("webhook_secret"),
    connect: |settings: &Settings| {
        Ok(Box::new(GitHub {
            client: settings.create_client()?,
            webhook_secret: settings.get("webhook_secret"),
            rename_lock: Mutex::new(()),
        }))
    },
};

/// GitHub's recommended delay after a rate limit error that has no time.
const DEFAULT_RATE_LIMIT_DELAY: Duration = Duration::from_mins(1);

struct GitHub {
    client: PlatformClient,
    webhook_secret: Option<SecretString>,
    /// Serializes this node's updates of the recorded repository names.
    rename_lock: Mutex<()>,
}

impl GitHub {
    async fn call<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ConnectorError> {
        self.send_request(request).await?.decode()
    }

    async fn send_request(
        &self,
        request: RequestBuilder,
    ) -> Result<PlatformResponse, ConnectorError> {
        let request = request.bearer_auth(self.client.expose_token());
        let response =
            self.client.send(request.header("accept", "application/vnd.github+json")).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        let message = response.decode::<ErrorResponse>().ok().map(|error| error.message);
        let delay = get_rate_limit_delay(&response, message.as_deref());
        Err(response.to_error(message.as_deref(), delay.map(Retry::AccountAfter)))
    }

    /// `subpath` is below the repository of `chunk`.
    async fn post_comment(
        &self,
        chunk: &MessageChunk<'_>,
        subpath: &[&str],
    ) -> Result<Option<String>, ConnectorError> {
        let repository_path = build_repository_path(chunk.chat)?;
        let segments = repository_path.iter().map(String::as_str).chain(subpath.iter().copied());
        let request = self.client.build_request(Method::POST, &segments.collect::<Vec<_>>());
        let text = replace_with_names(chunk.text, chunk.participants);
        let body = json!({ "body": mentions::escape_team_mentions(&text) });
        Ok(Some(self.call::<Identified>(request.json(&body)).await?.id.to_string()))
    }
}

/// A rate limit error can have HTTP status 403, like a missing permission.
fn get_rate_limit_delay(response: &PlatformResponse, message: Option<&str>) -> Option<Duration> {
    let get_time_until_reset = || {
        let is_exhausted = response.get_numeric_header("x-ratelimit-remaining") == Some(0.0);
        let reset = response.get_numeric_header("x-ratelimit-reset").filter(|_| is_exhausted)?;
        response.get_retry_after(Some((reset - chrono::Utc::now().timestamp() as f64).max(1.0)))
    };
    let is_rate_limit = message.is_some_and(|message| message.contains("rate limit"));
    (response.get_retry_after(None).or_else(get_time_until_reset))
        .or(is_rate_limit.then_some(DEFAULT_RATE_LIMIT_DELAY))
}

/// Returns the API path of the repository of the chat `chat_id`.
fn build_repository_path(chat_id: &str) -> Result<Vec<String>, ConnectorError> {
    let chat_id = chat_id.to_ascii_lowercase();
    let segments = match (chat_id.split_once(renames::ID_SEPARATOR), chat_id.split_once('/')) {
        (Some((_, id)), _) => vec!["repositories", id],
        (None, Some((owner, name))) => vec!["repos", owner, name],
        (None, None) => return Err(ConnectorError::permanent("a GitHub chat is OWNER/REPOSITORY")),
    };
    Ok(segments.into_iter().map(str::to_owned).collect())
}

#[async_trait]
impl Connector for GitHub {
    fn get_limits(&self) -> Limits {
        Limits {
            // GitHub accepts 65,536 characters, and escaping mentions can double the length.
            max_chunk_length: 32_768,
            chat_send_interval: Duration::ZERO,
            account_send_interval: Duration::from_secs(1),
            typing_interval: None,
            accepts_files: false,
            // GitHub e-mails the first version of a comment, which could not be retracted.
            draft_intervals: None,
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let user: User = self.call(self.client.build_request(Method::GET, &["user"])).await?;
        Ok(Bot::new(user.id, Some(user.login)))
    }

    async fn find_setup_problem(&self) -> Result<Option<String>, ConnectorError> {
        self.find_token_problem().await
    }

    fn read_webhook(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        verify_hub_signature(
            request,
            self.webhook_secret.as_ref().ok_or(WebhookError::NoEndpoint)?,
        )?;
        // A form is the default content type of a new webhook.
        let form =
            url::form_urlencoded::parse(request.body).next().filter(|(key, _)| key == "payload");
        let body = form.as_ref().map_or(request.body, |(_, json)| json.as_bytes());
        Ok(WebhookContent::from_payloads(vec![json!({
            "event": request.get_header("x-github-event"),
            "delivery": request.get_header("x-github-delivery"),
            "payload": parse_payload(body),
        })]))
    }

    async fn parse_event(&self, json: &Value, inbox: &Inbox) -> Result<Vec<Event>, ConnectorError> {
        let [event_name, delivery_id] =
            ["event", "delivery"].map(|key| json[key].as_str().unwrap_or_default());
        let body = &json["payload"];
        if event_name == "organization" && body["action"] == "renamed" {
            let from: &str = decode_value(&body["changes"]["login"]["from"])?;
            let to: &str = decode_value(&body["organization"]["login"])?;
            inbox.service.rename_owner(&inbox.key, from, to).await?;
        }
        if event_name != "repository" && !inbound::MESSAGE_EVENTS.contains(&event_name) {
            return Ok(Vec::new());
        }
        let payload: Payload = decode_value(body)?;
        let renamed_from =
            renames::find_previous_name(&payload).filter(|_| event_name == "repository");
        let repository_name = {
            let _guard = self.rename_lock.lock().await;
            renames::track_repository(inbox, &payload.repository, renamed_from.as_deref()).await?
        };
        if event_name == "repository" {
            return Ok(Vec::new());
        }
        let bot = inbox.get_bot().await?;
        let message =
            inbound::parse_message(event_name, delivery_id, &payload, &repository_name, &bot)?;
        Ok(Vec::from_iter(message.map(Event::from)))
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        payload.pointer("/payload/sender/id")
    }

    fn as_history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let thread = chunk.thread.unwrap_or_default();
        let subject = match thread.strip_prefix("commit/") {
            Some(sha) if hex::decode(sha).is_ok() => ["commits", sha],
            None if thread.parse::<u64>().is_ok() => ["issues", thread],
            _ => {
                return Err(ConnectorError::permanent(
                    "the thread of a reply on GitHub must be the number of an issue or pull request, \
                     or commit/SHA",
                ));
            }
        };
        if let Some(comment_id) = chunk.subthread {
            match self
                .post_comment(chunk, &["pulls", thread, "comments", comment_id, "replies"])
                .await
            {
                // The review comment has been deleted, so the reply goes to the conversation.
                Err(error) if error.is_permanent() => {}
                result => return result,
            }
        }
        self.post_comment(chunk, &[&subject[..], &["comments"]].concat()).await
    }
}
