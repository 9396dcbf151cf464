//! Reads missed messages from the REST API, for outages that a resumed session does not cover.

use std::collections::HashMap;

use async_trait::async_trait;
use entity::Millis;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Discord;
use super::direct_chats::{USER_SOURCE_PREFIX, list_user_sources};
use super::inbound::{MESSAGE_CREATE, MESSAGE_UPDATE};
use super::model::{Channel, Identified};
use crate::catch_up::{MAX_HISTORY_MESSAGES, retry_request};
use crate::connector::{FetchedHistory, History, HistoryMessage};
use crate::decode::{decode_value, format_scalar, get_elements, parse_rfc3339};
use crate::error::{ConnectorError, default_if_permanent};
use crate::inbox::Inbox;

const MESSAGE_PAGE_SIZE: usize = 100;
const GUILD_PAGE_SIZE: usize = 200;
/// The Unix time of the timestamp 0 in an id.
const DISCORD_EPOCH: Millis = 1_420_070_400_000;
/// Categories, forums and media channels, which hold no messages themselves.
const CONTAINER_TYPES: [u32; 3] = [4, 15, 16];

impl Discord {
    async fn get_with_retry<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, String)],
    ) -> Result<T, ConnectorError> {
        let send = || self.call(self.client.build_request(Method::GET, path).query(query));
        retry_request(send).await?.decode()
    }

    async fn list_guild_ids(&self) -> Result<Vec<String>, ConnectorError> {
        let mut ids: Vec<String> = Vec::new();
        loop {
            let mut query = vec![("limit", GUILD_PAGE_SIZE.to_string())];
            query.extend(ids.last().map(|id| ("after", id.clone())));
            let page: Vec<Identified> =
                self.get_with_retry(&["users", "@me", "guilds"], &query).await?;
            let is_last_page = page.len() < GUILD_PAGE_SIZE;
            ids.extend(page.into_iter().map(|guild| guild.id));
            if is_last_page {
                return Ok(ids);
            }
        }
    }

    /// Returns the channels and the active threads of a guild.
    async fn list_channels(&self, guild_id: &str) -> Result<Vec<Channel>, ConnectorError> {
        let channels: Value = default_if_permanent(
            self.get_with_retry(&["guilds", guild_id, "channels"], &[]).await,
        )?;
        let path = ["guilds", guild_id, "threads", "active"];
        let active: Value = default_if_permanent(self.get_with_retry(&path, &[]).await)?;
        let listed = get_elements(&channels).iter().chain(get_elements(&active["threads"]));
        Ok(listed.filter_map(|channel| decode_value(channel).ok()).collect())
    }

    /// Returns messages newest first, back to `since`, and whether the size limit ended the list.
    async fn fetch_pages(
        &self,
        channel_id: &str,
        since: Millis,
    ) -> Result<(Vec<Value>, bool), ConnectorError> {
        let mut messages: Vec<Value> = Vec::new();
        while messages.len() < MAX_HISTORY_MESSAGES {
            let mut query = vec![("limit", MESSAGE_PAGE_SIZE.to_string())];
            query.extend(
                messages.last().and_then(|last| Some(("before", format_scalar(&last["id"])?))),
            );
            let page: Vec<Value> =
                self.get_with_retry(&["channels", channel_id, "messages"], &query).await?;
            let is_last_page = page.len() < MESSAGE_PAGE_SIZE
                || page.last().is_some_and(|last| parse_rfc3339(&last["timestamp"]) < Some(since));
            messages.extend(page);
            if is_last_page {
                return Ok((messages, false));
            }
        }
        Ok((messages, true))
    }
}

/// Returns the creation time that an id encodes.
fn get_id_time(id: &str) -> Option<Millis> {
    Some((id.parse::<Millis>().ok()? >> 22) + DISCORD_EPOCH)
}

#[async_trait]
impl History for Discord {
    async fn list_sources(
        &self,
        mut channel_ids: Vec<String>,
        since: Millis,
        inbox: &Inbox,
    ) -> Result<Vec<String>, ConnectorError> {
        for guild_id in default_if_permanent(self.list_guild_ids().await)? {
            for channel in self.list_channels(&guild_id).await? {
                if CONTAINER_TYPES.contains(&channel.kind) {
                    channel_ids.retain(|id| *id != channel.id);
                } else if channel.last_message_id.as_deref().and_then(get_id_time) >= Some(since) {
                    channel_ids.push(channel.id);
                }
            }
        }
        channel_ids.extend(list_user_sources(inbox).await?);
        Ok(channel_ids)
    }

    fn omits_new_direct_chats(&self) -> bool {
        true
    }

    async fn fetch_messages(
        &self,
        source: &str,
        since: Millis,
        inbox: &Inbox,
    ) -> Result<FetchedHistory, ConnectorError> {
        let channel_id = match source.strip_prefix(USER_SOURCE_PREFIX) {
            Some(user_id) => self.open_direct_chat(user_id).await?,
            None => Some(source.to_owned()),
        };
        let Some(channel_id) = channel_id.as_deref() else { return Ok(FetchedHistory::default()) };
        let result = self.fetch_pages(channel_id, since).await;
        // A guild also lists the channels that are hidden from the bot.
        let is_stored = inbox.service.topology().chat_at(&inbox.to_address(channel_id)).is_some();
        let (fetched, is_truncated) =
            if is_stored { result } else { default_if_permanent(result) }?;
        let mut members: HashMap<String, Value> = HashMap::new();
        let mut messages = Vec::new();
        for mut message in fetched.into_iter().rev() {
            let [sent_at, edited_at] =
                ["timestamp", "edited_timestamp"].map(|key| parse_rfc3339(&message[key]));
            let Some(sent_at) = sent_at.filter(|_| sent_at.max(edited_at) >= Some(since)) else {
                continue;
            };
            // The REST API omits `guild_id` and `member`, on which spaces and roles depend.
            if let Some(guild_id) = retry_request(|| self.get_channel(channel_id)).await?.guild_id {
                let author_id = format_scalar(&message["author"]["id"]).unwrap_or_default();
                if !members.contains_key(&author_id) {
                    let path = ["guilds", &guild_id, "members", &author_id];
                    let member = default_if_permanent(self.get_with_retry(&path, &[]).await)?;
                    members.insert(author_id.clone(), member);
                }
                message["member"] = members[&author_id].clone();
                message["guild_id"] = guild_id.into();
            }
            messages.push(HistoryMessage {
                external_ids: Vec::from_iter(format_scalar(&message["id"])),
                sent_at,
                edit: edited_at.map(|time| (time, json!({ "t": MESSAGE_UPDATE, "d": message }))),
                payload: json!({ "t": MESSAGE_CREATE, "d": message }),
            });
        }
        Ok(FetchedHistory { messages, chat_id: None, is_truncated })
    }
}
