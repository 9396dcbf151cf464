//! Discord: messages arrive through the gateway, and are sent through the REST API.

mod buttons;
mod content;
mod direct_chats;
mod gateway;
mod history;
mod inbound;
mod model;
mod references;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::time::Duration;

use async_trait::async_trait;
use entity::file;
use reqwest::{Method, RequestBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;
use tokio::time::Instant;

use self::model::{Channel, ErrorResponse, Identified, Role, User};
use crate::config::Settings;
use crate::connector::{
    Bot, Connector, DraftIntervals, Event, History, Limits, MessageChunk, TypingTarget,
};
use crate::error::{ConnectorError, Retry, default_if_permanent};
use crate::inbox::Inbox;
use crate::multipart::{FilePart, attach_form};
use crate::platform::{Platform, Setting};
use crate::platform_client::{PlatformClient, PlatformResponse};
use crate::ttl_cache::TtlCache;

pub const PLATFORM: Platform = Platform {
    name: "discord",
    base_url: "https://discord.com/api/v10",
    file_domains: &["cdn.discordapp.com", "media.discordapp.net"],
    settings: &[Setting::secret("token", "Bot token")],
    webhook_secret: None,
    connect: |settings: &Settings| {
        Ok(Box::new(Discord {
            client: settings.create_client()?,
            channels: TtlCache::default(),
            roles: TtlCache::default(),
            direct_chat_ids: TtlCache::default(),
            next_open_at: Mutex::new(Instant::now()),
            resume_attempts: AtomicU32::new(0),
        }))
    },
};

const CACHE_TTL: Duration = Duration::from_hours(1);
const USER_AGENT: &str = concat!("DiscordBot (patchbay, ", env!("CARGO_PKG_VERSION"), ")");
/// A rate limit on Create DM, which has HTTP status 400.
const OPENING_DIRECT_CHATS_TOO_FAST: u32 = 40003;
const SUPPRESS_EMBEDS: u32 = 1 << 2;

struct Discord {
    client: PlatformClient,
    channels: TtlCache<CachedChannel>,
    /// By guild id.
    roles: TtlCache<Arc<Vec<Role>>>,
    /// By user id.
    direct_chat_ids: TtlCache<Option<String>>,
    /// The earliest time of the next Create DM request.
    next_open_at: Mutex<Instant>,
    /// The number of gateway connections since the last `READY` or `RESUMED`.
    resume_attempts: AtomicU32,
}

#[derive(Clone, Default)]
struct CachedChannel {
    name: Option<String>,
    guild_id: Option<String>,
    /// Set only for a thread.
    parent_id: Option<String>,
}

impl Discord {
    async fn call(&self, request: RequestBuilder) -> Result<PlatformResponse, ConnectorError> {
        let authorization = format!("Bot {}", self.client.expose_token());
        let request =
            request.header("authorization", authorization).header("user-agent", USER_AGENT);
        let response = self.client.send(request).await?;
        if response.status.is_success() {
            return Ok(response);
        }
        let error: ErrorResponse = response.decode().unwrap_or_default();
        let scope =
            if error.global == Some(false) { Retry::ChatAfter } else { Retry::AccountAfter };
        let retry_after = response.get_retry_after(error.retry_after);
        let backoff =
            (error.code == Some(OPENING_DIRECT_CHATS_TOO_FAST)).then_some(Retry::WithBackoff);
        Err(response.to_error(error.message.as_deref(), retry_after.map(scope).or(backoff)))
    }

    async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, ConnectorError> {
        self.call(self.client.build_request(Method::GET, path)).await?.decode()
    }

    async fn get_channel(&self, id: &str) -> Result<CachedChannel, ConnectorError> {
        if let Some(cached) = self.channels.get(id) {
            return Ok(cached);
        }
        self.cache_channel(self.get(&["channels", id]).await?)
            .ok_or_else(|| ConnectorError::permanent("the thread has no `parent_id`"))
    }

    /// Returns `None` for a thread without a parent, which would be routed as a chat of its own.
    fn cache_channel(&self, channel: Channel) -> Option<CachedChannel> {
        // The parent of an ordinary channel is its category.
        let parent_id = if channel.is_thread() { Some(channel.parent_id?) } else { None };
        let cached = CachedChannel { name: channel.name, guild_id: channel.guild_id, parent_id };
        Some(self.channels.insert(&channel.id, cached, CACHE_TTL))
    }

    /// Returns the id of the role that Discord created for the bot.
    async fn get_own_role(
        &self,
        guild_id: &str,
        bot: &Bot,
    ) -> Result<Option<String>, ConnectorError> {
        let is_own = |role: &&Role| {
            role.tags.as_ref().is_some_and(|tags| tags.bot_id.as_ref() == Some(&bot.id))
        };
        Ok(self.list_roles(guild_id).await?.iter().find(is_own).map(|role| role.id.clone()))
    }

    async fn list_roles(&self, guild_id: &str) -> Result<Arc<Vec<Role>>, ConnectorError> {
        if let Some(cached) = self.roles.get(guild_id) {
            return Ok(cached);
        }
        let roles = default_if_permanent(self.get(&["guilds", guild_id, "roles"]).await)?;
        Ok(self.roles.insert(guild_id, Arc::new(roles), CACHE_TTL))
    }

    /// Builds a request for the messages at the destination of `chunk`, or for the message `id`.
    async fn build_message_request(
        &self,
        method: Method,
        chunk: &MessageChunk<'_>,
        id: Option<&str>,
    ) -> Result<RequestBuilder, ConnectorError> {
        let channel = self.resolve_destination(chunk.chat, chunk.thread).await?;
        let path = Vec::from_iter(["channels", channel, "messages"].into_iter().chain(id));
        Ok(self.client.build_request(method, &path))
    }

    /// Returns the channel to post in. A thread id is a channel id, so without this check an agent
    /// that may write to one chat could write to any channel by naming it as the thread.
    async fn resolve_destination<'a>(
        &self,
        chat: &'a str,
        thread: Option<&'a str>,
    ) -> Result<&'a str, ConnectorError> {
        let Some(thread) = thread else { return Ok(chat) };
        if self.get_channel(thread).await?.parent_id.as_deref() != Some(chat) {
            let message = format!("{thread} is not a thread of channel {chat}");
            return Err(ConnectorError::permanent(message));
        }
        Ok(thread)
    }
}

/// Discord notifies only the users that `allowed_mentions` lists.
fn build_content(chunk: &MessageChunk) -> Value {
    let mut body = json!({ "content": chunk.text, "allowed_mentions": { "parse": [] }, "flags": SUPPRESS_EMBEDS });
    if !chunk.participants.is_empty() {
        body["allowed_mentions"]["users"] =
            chunk.participants.iter().map(|it| &*it.sender).collect();
    }
    body
}

fn build_new_message(chunk: &MessageChunk) -> Value {
    let mut body = build_content(chunk);
    // Discord drops a second message with the same nonce, which has at most 25 characters.
    body["nonce"] = hex::encode(&Sha256::digest(chunk.idempotency_key)[..12]).into();
    body["enforce_nonce"] = true.into();
    if !chunk.buttons.is_empty() {
        body["components"] = buttons::build_components(chunk.buttons);
    }
    body
}

#[async_trait]
impl Connector for Discord {
    fn get_limits(&self) -> Limits {
        Limits {
            max_chunk_length: 2000,
            chat_send_interval: Duration::from_secs(1),
            account_send_interval: Duration::from_millis(25),
            typing_interval: Some(Duration::from_secs(8)),
            accepts_files: true,
            // A channel takes five edits in five seconds.
            draft_intervals: Some(DraftIntervals {
                per_draft: Duration::from_millis(1500),
                per_account: Duration::from_millis(100),
            }),
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let user: User = self.get(&["users", "@me"]).await?;
        Ok(Bot::new(user.id, Some(user.username)))
    }

    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        gateway::listen(self, inbox).await
    }

    async fn parse_event(
        &self,
        payload: &Value,
        inbox: &Inbox,
    ) -> Result<Vec<Event>, ConnectorError> {
        let message = inbound::parse_dispatch(self, payload, &inbox.get_bot().await?).await?;
        Ok(Vec::from_iter(message.map(Event::from)))
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        payload.pointer("/d/author/id")
    }

    fn as_history(&self) -> Option<&dyn History> {
        Some(self)
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let request = self.build_message_request(Method::POST, chunk, None).await?;
        Ok(Some(
            self.call(request.json(&build_new_message(chunk))).await?.decode::<Identified>()?.id,
        ))
    }

    async fn send_file(
        &self,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        let mut body = build_new_message(chunk);
        body["attachments"] = json!([{ "id": 0, "filename": file.name }]);
        let request = self.build_message_request(Method::POST, chunk, None).await?;
        let part = FilePart { field_name: "files[0]", mime_type: &file.mime_type, file };
        let request = attach_form(request, &[("payload_json", &body.to_string())], part);
        Ok(Some(self.call(request).await?.decode::<Identified>()?.id))
    }

    async fn edit_message(&self, chunk: &MessageChunk<'_>, id: &str) -> Result<(), ConnectorError> {
        let request = self.build_message_request(Method::PATCH, chunk, Some(id)).await?;
        self.call(request.json(&build_content(chunk))).await.map(drop)
    }

    async fn delete_message(
        &self,
        chunk: &MessageChunk<'_>,
        id: &str,
    ) -> Result<(), ConnectorError> {
        self.call(self.build_message_request(Method::DELETE, chunk, Some(id)).await?)
            .await
            .map(drop)
    }

    async fn show_typing(&self, target: &TypingTarget) -> Result<(), ConnectorError> {
        let channel = self.resolve_destination(&target.chat, target.thread.as_deref()).await?;
        let request = self.client.build_request(Method::POST, &["channels", channel, "typing"]);
        self.call(request.header("content-length", 0)).await.map(drop)
    }

    /// Attachment URLs expire, so the message is fetched again for a current one.
    async fn open_file(&self, file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        let [channel_id, message_id, id] = file_id.split('/').collect::<Vec<_>>()[..] else {
            return Err(ConnectorError::permanent(
                "a Discord file id is CHANNEL/MESSAGE/ATTACHMENT",
            ));
        };
        let message: Value = self.get(&["channels", channel_id, "messages", message_id]).await?;
        let file = content::list_files(&message).find(|file| file["id"] == id);
        let request = self.client.build_file_request(file.and_then(|file| file["url"].as_str()))?;
        self.client.download(request).await
    }
}
