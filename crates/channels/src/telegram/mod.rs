//! Telegram's Bot API, by long polling.

mod albums;
mod buttons;
mod content;
mod inbound;
mod model;
mod outbound;
mod quotations;
mod rich_message;

use std::time::{Duration, Instant};

use async_trait::async_trait;
use entity::file;
use reqwest::{Method, RequestBuilder};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use self::albums::{ALBUM_POLL_INTERVAL, AlbumBuffer};
use self::model::{ErrorResponse, File, SentMessage, SuccessResponse, UpdateId, User};
use self::outbound::{DIRECT_TOPIC_PREFIX, build_destination, build_text_parameters, parse_number};
use crate::config::Settings;
use crate::connector::{Bot, Connector, DraftIntervals, Event, Limits, MessageChunk, TypingTarget};
use crate::decode::{decode_text, parse_payload};
use crate::error::{ConnectorError, Retry};
use crate::inbox::Inbox;
use crate::multipart::{FilePart, attach_form, is_photo};
use crate::platform::{Platform, Setting};
use crate::platform_client::{PlatformClient, REQUEST_TIMEOUT};
use crate::ttl_cache::TtlCache;

pub const PLATFORM: Platform = Platform {
    name: "telegram",
    base_url: "https://api.telegram.org",
    file_domains: &[],
    settings: &[Setting::secret("token", "Bot token, from @BotFather")],
    webhook_secret: None,
    connect: |settings: &Settings| {
        Ok(Box::new(Telegram {
            client: settings.create_client()?,
            discussion_groups: TtlCache::default(),
        }))
    },
};

const POLL_SECONDS: u64 = 25;
const CHAT_TTL: Duration = Duration::from_mins(10);

struct Telegram {
    client: PlatformClient,
    /// By chat id: whether the chat holds the comments of a channel.
    discussion_groups: TtlCache<bool>,
}

impl Telegram {
    /// Null fields of `parameters` are omitted.
    fn build_request(&self, method: &str, mut parameters: Value) -> RequestBuilder {
        if let Some(fields) = parameters.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
        }
        let path = [&self.format_token_segment(), method];
        self.client.build_request(Method::POST, &path).json(&parameters)
    }

    async fn call<T: DeserializeOwned>(
        &self,
        request: RequestBuilder,
    ) -> Result<T, ConnectorError> {
        let response = self.client.send(request).await?;
        if response.status.is_success() {
            return Ok(response.decode::<SuccessResponse<T>>()?.result);
        }
        let ErrorResponse { description, parameters } = response.decode().unwrap_or_default();
        let retry_after = response.get_retry_after(parameters.retry_after).map(Retry::ChatAfter);
        let new_id = parameters.migrate_to_chat_id.map(|id| Retry::AtNewId(id.to_string()));
        Err(response.to_error(description.as_deref(), retry_after.or(new_id)))
    }

    async fn upload_file(
        &self,
        method: &str,
        field_name: &str,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        let destination = build_destination(chunk)?;
        let format_value =
            |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let values = Vec::from_iter(destination.values().map(format_value));
        let fields = Vec::from_iter(
            destination.keys().zip(&values).map(|(name, value)| (&**name, &**value)),
        );
        let request =
            self.client.build_request(Method::POST, &[&self.format_token_segment(), method]);
        let part = FilePart { field_name, mime_type: &file.mime_type, file };
        let sent: SentMessage = self.call(attach_form(request, &fields, part)).await?;
        Ok(Some(sent.message_id.to_string()))
    }

    /// Returns `true` if the lookup fails, so that a comment is still answered among the comments.
    async fn is_discussion_group(&self, chat_id: &str) -> bool {
        if let Some(cached) = self.discussion_groups.get(chat_id) {
            return cached;
        }
        let request = self.build_request("getChat", json!({ "chat_id": chat_id }));
        let chat = self.call::<serde_json::Map<String, Value>>(request).await.ok();
        let is_linked = chat.is_none_or(|chat| chat.contains_key("linked_chat_id"));
        self.discussion_groups.insert(chat_id, is_linked, CHAT_TTL)
    }

    fn format_token_segment(&self) -> String {
        format!("bot{}", self.client.expose_token())
    }
}

#[async_trait]
impl Connector for Telegram {
    fn get_limits(&self) -> Limits {
        Limits {
            max_chunk_length: 4096,
            chat_send_interval: Duration::from_secs(1),
            account_send_interval: Duration::from_millis(35),
            typing_interval: Some(Duration::from_secs(4)),
            accepts_files: true,
            // A group takes 20 messages and edits per minute.
            draft_intervals: Some(DraftIntervals {
                per_draft: Duration::from_secs(3),
                per_account: Duration::from_millis(100),
            }),
        }
    }

    async fn identify(&self) -> Result<Bot, ConnectorError> {
        let user: User = self.call(self.build_request("getMe", json!({}))).await?;
        Ok(Bot::new(user.id, user.names.username))
    }

    async fn listen(&self, inbox: &Inbox) -> Result<(), ConnectorError> {
        // The first poll returns immediately, to verify that polling works.
        let (mut offset, mut poll_seconds) = (None, 0);
        let mut albums = AlbumBuffer::default();
        loop {
            let parameters = json!({
                "offset": offset, "timeout": poll_seconds, "allowed_updates": inbound::UPDATE_TYPES,
            });
            let timeout = Duration::from_secs(poll_seconds) + REQUEST_TIMEOUT;
            let request = self.build_request("getUpdates", parameters).timeout(timeout);
            // Raw, so that an update that cannot be parsed does not fail the others.
            let updates: Vec<Box<RawValue>> = self.call(request).await?;
            inbox.set_connected().await;
            let mut payloads: Vec<_> =
                updates.iter().map(|update| parse_payload(update.get())).collect();
            let press_ids = Vec::from_iter(payloads.iter_mut().filter_map(buttons::convert_press));
            let ready = albums.take_ready(payloads, Instant::now());
            inbox.ingest(&ready.payloads).await?;
            for id in press_ids {
                // It only ends the button's spinner, so its failure does not matter.
                let parameters = json!({ "callback_query_id": id });
                let _ = self
                    .call::<IgnoredAny>(self.build_request("answerCallbackQuery", parameters))
                    .await;
            }
            // An offset confirms all earlier updates, so it advances only after the commit. It is
            // sent once, because after an idle week the ids restart at a random, possibly lower, value.
            let ids =
                updates.iter().filter_map(|update| decode_text::<UpdateId>(update.get()).ok());
            offset = ready.first_deferred_id.or(ids.map(|id| id.update_id + 1).max());
            if ready.first_deferred_id.is_some() {
                tokio::time::sleep(ALBUM_POLL_INTERVAL).await;
            }
            poll_seconds = POLL_SECONDS;
        }
    }

    async fn parse_event(
        &self,
        payload: &Value,
        inbox: &Inbox,
    ) -> Result<Vec<Event>, ConnectorError> {
        let mut event = albums::parse_with_album(payload, &inbox.get_bot().await?)?;
        // Only comments need a subthread. In another group it would split a burst into two turns.
        if let Some(Event::Message(message)) = &mut event
            && message.subthread_id.is_some()
            && !inbound::is_post_or_direct_comment(payload)
            && !self.is_discussion_group(message.chat.trim_start_matches("telegram:")).await
        {
            message.subthread_id = None;
        }
        Ok(Vec::from_iter(event))
    }

    fn find_sender<'a>(&self, payload: &'a Value) -> Option<&'a Value> {
        let (_, message) = inbound::find_message(payload)?;
        message.pointer("/sender_chat/id").or(message.pointer("/from/id"))
    }

    async fn send(&self, chunk: &MessageChunk<'_>) -> Result<Option<String>, ConnectorError> {
        let mut parameters = build_text_parameters(chunk);
        parameters.extend(build_destination(chunk)?);
        parameters.insert("reply_markup".to_owned(), buttons::build_keyboard(chunk.buttons));
        let sent: SentMessage =
            self.call(self.build_request("sendMessage", parameters.into())).await?;
        Ok(Some(sent.message_id.to_string()))
    }

    async fn send_file(
        &self,
        chunk: &MessageChunk<'_>,
        file: &file::Model,
    ) -> Result<Option<String>, ConnectorError> {
        if is_photo(file) {
            match self.upload_file("sendPhoto", "photo", chunk, file).await {
                // Telegram limits the dimensions of a photo, but not those of a document.
                Err(error) if error.is_permanent() => {}
                result => return result,
            }
        }
        self.upload_file("sendDocument", "document", chunk, file).await
    }

    async fn edit_message(&self, chunk: &MessageChunk<'_>, id: &str) -> Result<(), ConnectorError> {
        let mut parameters = Value::from(build_text_parameters(chunk));
        parameters["chat_id"] = chunk.chat.into();
        parameters["message_id"] = parse_number(id)?.into();
        match self.call::<IgnoredAny>(self.build_request("editMessageText", parameters)).await {
            Err(error) if error.message.contains("message is not modified") => Ok(()),
            result => result.map(drop),
        }
    }

    async fn delete_message(
        &self,
        chunk: &MessageChunk<'_>,
        id: &str,
    ) -> Result<(), ConnectorError> {
        let parameters = json!({ "chat_id": chunk.chat, "message_id": parse_number(id)? });
        self.call::<IgnoredAny>(self.build_request("deleteMessage", parameters)).await.map(drop)
    }

    async fn show_typing(&self, target: &TypingTarget) -> Result<(), ConnectorError> {
        // A channel's direct messages have no typing indicator.
        if target.thread.as_ref().is_some_and(|thread| thread.starts_with(DIRECT_TOPIC_PREFIX)) {
            return Ok(());
        }
        let topic = target.thread.as_deref().map(parse_number).transpose()?;
        let parameters =
            json!({ "chat_id": target.chat, "message_thread_id": topic, "action": "typing" });
        self.call::<IgnoredAny>(self.build_request("sendChatAction", parameters)).await.map(drop)
    }

    async fn open_file(&self, file_id: &str) -> Result<reqwest::Response, ConnectorError> {
        let file: File =
            self.call(self.build_request("getFile", json!({ "file_id": file_id }))).await?;
        let path = (file.file_path)
            .ok_or_else(|| ConnectorError::permanent("Telegram no longer has the file"))?;
        let token_segment = self.format_token_segment();
        let segments: Vec<_> =
            ["file", &token_segment].into_iter().chain(path.split('/')).collect();
        self.client.download(self.client.build_request(Method::GET, &segments)).await
    }
}
