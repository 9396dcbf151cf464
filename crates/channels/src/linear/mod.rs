//! Linear: a team is a chat, and an issue is a thread.

mod history;
mod inbound;
mod model;
mod teams;

use std::time::Duration;

use async_trait::async_trait;
use reqwest::Method;
use secrecy::SecretString;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use crate::config::Settings;
use crate::connector::{
    Bot, Connector, Event, History, Limits, MessageChunk, WebhookContent, WebhookRequest,
};
use crate::decode::{decode_value, parse_payload};
use crate::error::{ConnectorError, Retry, WebhookError, default_if_permanent};
use crate::inbox::Inbox;
use crate::mentions::replace_with_names;
use crate::platform::{Platform, Setting};
use crate::platform_client::PlatformClient;
use crate::signature::verify_body_signature;
use crate::text_format::compute_id_bytes;

pub const PLATFORM: Platform = Platform {
    name: "linear",
    base_url: "https://api.linear.app",
    file_domains: &[],
    settings: &[
        Setting::secret("token", "API key of the bot's own Linear account"),
        Setting::secret("webhook_secret", "Signing secret of the webhook"),
    ],
    webhook_secret: Some("webhook_secret"),
    connect: |settings: &Settings| {
        Ok(Box::new(Linear {
            client: settings.create_client()?,
            webhook_secret: settings.get("webhook_secret"),
            team_lock: Mutex::new(()),
        }))
    },
};

/// The tolerance of Linear's SDK.
const MAX_WEBHOOK_AGE_MS: u64 = 60_000;
const DEFAULT_RATE_LIMIT_DELAY: Duration = Duration::from_mins(1);
/// The values of `extensions.type` that are transient, or that a new token fixes.
const TRANSIENT_ERRORS: [&str; 4] =
    ["authentication error", "internal error", "lock timeout", "network error"];

struct Linear {
    client: PlatformClient,
    webhook_secret: Option<SecretString>,
    /// Serializes this node's updates of the recorded team keys.
    team_lock: Mutex<()>,
}

impl Linear {
    /// Returns the `data` of a GraphQL operation.
    async fn execute(&self, operation: &str, variables: Value) -> Result<Value, ConnectorError> {
        let request = self.client.build_request(Method::POST, &["graphql"]);
        let token = self.client.expose_token();
        // An API key has no scheme.
        let request = match token.starts_with("lin_oauth_") {
            true => request.bearer_auth(token),
            false => request.header("authorization", token),
        };
        let body = json!({ "query": operation, "variables": variables });
        let response = self.client.send(request.json(&body)).await?;
        let mut body: Value = response.decode()?;
        let error = &body["errors"][0];
        if response.status.is_success() && error.is_null() && body["data"].is_object() {
            return Ok(body["data"].take());
        }
        let retry = match error["extensions"]["type"].as_str() {
            Some("ratelimited") => Some(Retry::AccountAfter(
                response.get_retry_after(None).unwrap_or(DEFAULT_RATE_LIMIT_DELAY),
            )),
            Some(kind) if TRANSIENT_ERRORS.contains(&kind) => Some(Retry::WithBackoff),
            _ => (response.status.is_success() && !error.is_null()).then_some(Retry::Never),
        };
        let description = error["extensions"]["userPresentableMessage"].as_str();
        Err(response.to_error(description.or(error["message"].as_str()), retry))
    }

    /// Linear rejects an `id` that exists, which means that an earlier attempt has succeeded.
    async fn create_comment(&self, input: &Value) -> Result<(), ConnectorError> {
        let mutation =
            "mutation($input: CommentCreateInput!) { commentCreate(input: $input) { success } }";
        let error = match self.execute(mutation, json!({ "input": input })).await {
            Ok(data) if data["commentCreate"]["success"] == true => return Ok(()),
            Ok(_) => ConnectorError::transient("commentCreate reported no success"),
            Err(error) if error.retry.get_delay().is_some() => return Err(error),
            Err(error) => error,
        };
        let query = "query($id: String!) { comment(id: $id) { id } }";
        let existing =
            default_if_permanent(self.execute(query, json!({ "id": input["id"] })).await)?;
        (existing["comment"]["id"] == input["id"]).ok_or(error)
    }
}

#[async_trait]
impl Connector for Linear {
    fn get_limits(&self) -> Limits {
        Limits {
            max_chunk_length: 32_768,
            chat_send_interval: Duration::ZERO,
            account_send_interval: Duration::from_secs(1),
            typing_interval: None,
            accepts_files: false,
            // Linear notifies subscribers of the first version of a comment.
            draft_intervals: None,
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let data = self.execute("{ viewer { id displayName } }", json!({})).await?;
        let [id, name] =
            ["id", "displayName"].map(|key| decode_value::<String>(&data["viewer"][key]));
        Ok(Bot::new(id?, Some(name?)))
    }

    fn read_webhook(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        let secret = self.webhook_secret.as_ref().ok_or(WebhookError::NoEndpoint)?;
        verify_body_signature(request, "linear-signature", secret)?;
        let payload = parse_payload(request.body);
        let sent_at = payload["webhookTimestamp"].as_f64().ok_or(WebhookError::InvalidSignature)?;
        if chrono::Utc::now().timestamp_millis().abs_diff(sent_at as i64) > MAX_WEBHOOK_AGE_MS {
            return Err(WebhookError::InvalidSignature);
        }
        Ok(WebhookContent::from_payloads(vec![payload]))
    }

    async fn parse_event(&self, json: &Value, inbox: &Inbox) -> Result<Vec<Event>, ConnectorError> {
        Ok(Vec::from_iter(self.parse_message(json, inbox).await?.map(Event::from)))
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        payload.pointer("/actor/id")
    }

    fn as_history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let thread = chunk.thread.ok_or_else(|| {
            ConnectorError::permanent("the thread of a reply on Linear must be the id of an issue")
        })?;
        // Without this check, an agent that may write to one team could comment on any issue.
        let query = "query($id: String!) { issue(id: $id) { id team { key } } }";
        let data = self.execute(query, json!({ "id": thread })).await?;
        if data["issue"]["team"]["key"] != chunk.chat {
            let message = format!("{thread} is not an issue of the team {}", chunk.chat);
            return Err(ConnectorError::permanent(message));
        }
        let id_bytes = compute_id_bytes(&[thread, chunk.idempotency_key]);
        let id = uuid::Builder::from_random_bytes(id_bytes).into_uuid().to_string();
        let body = replace_with_names(chunk.text, chunk.participants);
        let input = json!({ "id": id, "issueId": data["issue"]["id"], "body": body });
        if let Some(parent_id) = chunk.subthread {
            let mut nested = input.clone();
            nested["parentId"] = parent_id.into();
            match self.create_comment(&nested).await {
                // The answered comment has been deleted, so the reply goes to the issue.
                Err(error) if error.is_permanent() => {}
                result => return result.map(|()| Some(id)),
            }
        }
        self.create_comment(&input).await.map(|()| Some(id))
    }
}
