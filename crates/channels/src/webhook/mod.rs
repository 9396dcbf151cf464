//! A generic webhook: the account is one chat, to which any service can POST.

mod content;
mod replies;
mod verification;

use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use self::content::{Mapping, Payload};
use self::replies::ReplyEndpoint;
use self::verification::Scheme;
use crate::connector::{
    Bot, Connector, Event, Limits, MessageChunk, WebhookContent, WebhookRequest,
};
use crate::decode::decode_value;
use crate::error::{ConnectorError, WebhookError};
use crate::inbox::Inbox;
use crate::platform::{Platform, Prompt, Setting};
use patchbay_core::limits::MAX_TEXT_BYTES;

pub const PLATFORM: Platform = Platform {
    name: "webhook",
    base_url: "",
    file_domains: &[],
    settings: &[
        Setting::secret("secret", "Signing secret (whsec_…)"),
        Setting::advanced("scheme"),
        Setting::advanced("header"),
        Setting::advanced("text_pointer"),
        Setting::advanced("sender_pointer"),
        Setting::advanced("thread_pointer"),
        Setting::advanced("id_pointer"),
        Setting::plain("reply_url", "URL for replies").optional(),
        Setting::secret("reply_secret", "").optional().with_prompt(Prompt::Never),
    ],
    webhook_secret: Some("secret"),
    connect: |settings| {
        let scheme = Scheme::new(settings)?;
        let (mapping, replies) = (Mapping::new(settings)?, ReplyEndpoint::new(settings, &scheme)?);
        Ok(Box::new(Webhook { scheme, mapping, replies }))
    },
};

/// Whether the chat is listen-only because the account had no `reply_url`.
const LISTEN_ONLY_ENTRY_KEY: &str = "has_set_listen_only";

struct Webhook {
    scheme: Scheme,
    mapping: Mapping,
    replies: Option<ReplyEndpoint>,
}

impl Webhook {
    /// Makes the chat listen-only while there is no `reply_url`. Only that change is undone later,
    /// and not an operator's own.
    async fn update_listen_only(
        &self,
        inbox: &Inbox,
        creates_chat: bool,
    ) -> Result<(), ConnectorError> {
        let (service, key, address) =
            (&inbox.service, &inbox.key, inbox.to_address(&inbox.key.account));
        service.refresh().await?;
        let is_listen_only = service.topology().chat_at(&address).map(|chat| chat.listen_only);
        if self.replies.is_none() {
            if is_listen_only.map_or(creates_chat, |is_set| !is_set) {
                service.set_connector_entry(key, LISTEN_ONLY_ENTRY_KEY, &true).await?;
                service.set_listen_only(address, true).await?;
            }
        } else if service.get_connector_entry(key, LISTEN_ONLY_ENTRY_KEY).await? == Some(true) {
            if is_listen_only == Some(true) {
                service.set_listen_only(address, false).await?;
            }
            service.set_connector_entry(key, LISTEN_ONLY_ENTRY_KEY, &false).await?;
        }
        Ok(())
    }
}

#[async_trait]
impl Connector for Webhook {
    fn get_limits(&self) -> Limits {
        Limits {
            // No reply is split.
            max_chunk_length: 2 * MAX_TEXT_BYTES,
            chat_send_interval: Duration::ZERO,
            account_send_interval: Duration::from_millis(20),
            typing_interval: None,
            accepts_files: false,
            draft_intervals: None,
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        Ok(Bot::new("patchbay", None))
    }

    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        self.update_listen_only(inbox, false).await?;
        inbox.wait_for_webhooks().await
    }

    fn read_webhook(&self, request: &WebhookRequest) -> Result<WebhookContent, WebhookError> {
        if request.is_get {
            return Err(WebhookError::NoEndpoint);
        }
        self.scheme.verify(request)?;
        Ok(WebhookContent::from_payloads(vec![serde_json::json!(Payload::read(request))]))
    }

    async fn parse_event(&self, json: &Value, inbox: &Inbox) -> Result<Vec<Event>, ConnectorError> {
        if self.replies.is_none() {
            self.update_listen_only(inbox, true).await?;
        }
        Ok(vec![self.mapping.build_message(&decode_value(json)?, &inbox.key.account).into()])
    }

    fn find_sender<'a>(&self, _payload: &'a Value) -> Option<&'a Value> {
        None
    }

    fn needs_answered_message(&self) -> bool {
        true
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let endpoint = self.replies.as_ref();
        let endpoint =
            endpoint.ok_or_else(|| ConnectorError::permanent("the account has no reply_url"))?;
        endpoint.post_reply(chunk).await.map(Some)
    }
}
