//! Reads missed messages from `conversations.history` and `conversations.replies`.

use async_trait::async_trait;
use entity::Millis;
use serde_json::{Value, json};

use super::Slack;
use super::model::{Page, parse_timestamp};
use crate::catch_up::{MAX_HISTORY_MESSAGES, retry_request};
use crate::connector::{FetchedHistory, History, HistoryMessage};
use crate::decode::format_scalar;
use crate::error::{ConnectorError, default_if_permanent};
use crate::inbox::Inbox;
use patchbay_core::routing::DAY;

const PAGE_SIZE: &str = "200";
/// Slack lists replies only by thread, so older top-level messages are read to find active threads.
const THREAD_LOOKBACK: Millis = 30 * DAY;
const CONVERSATION_TYPES: [&str; 2] = ["public_channel,private_channel,mpim", "im"];

impl Slack {
    /// Returns the items of all pages up to `max_count`, and whether there are more.
    async fn fetch_pages(
        &self,
        method: &str,
        parameters: &[(&str, &str)],
        max_count: usize,
    ) -> Result<(Vec<Value>, bool), ConnectorError> {
        let (mut items, mut cursor) = (Vec::new(), String::new());
        loop {
            let mut form = [parameters, &[("limit", PAGE_SIZE)]].concat();
            form.extend((!cursor.is_empty()).then_some(("cursor", cursor.as_str())));
            let page: Page = retry_request(|| self.call(method, &form)).await?;
            items.extend(page.items);
            cursor = page.response_metadata.next_cursor;
            if cursor.is_empty() || items.len() >= max_count {
                return Ok((items, !cursor.is_empty()));
            }
        }
    }

    fn to_history_message(&self, channel: &str, mut message: Value) -> Option<HistoryMessage> {
        let ts = format_scalar(&message["ts"])?;
        let to_payload = |event: &Value| json!({ "team_id": self.team_id.get(), "event": event });
        message["type"] = "message".into();
        message["channel"] = channel.into();
        // An event with `edited` is an edit.
        let edit = get_time(&message["edited"]["ts"]).map(|time| (time, to_payload(&message)));
        message["edited"] = Value::Null;
        let (sent_at, payload) = (parse_timestamp(&ts)?, to_payload(&message));
        Some(HistoryMessage { external_ids: vec![ts], sent_at, payload, edit })
    }
}

fn get_time(ts: &Value) -> Option<Millis> {
    parse_timestamp(ts.as_str()?)
}

fn format_timestamp(time: Millis) -> String {
    // `oldest` is exclusive.
    format!("{}.999999", time / 1000 - 1)
}

#[async_trait]
impl History for Slack {
    async fn list_sources(
        &self,
        mut channels: Vec<String>,
        _since: Millis,
        _inbox: &Inbox,
    ) -> Result<Vec<String>, ConnectorError> {
        // Separate requests, because the app may lack the scope `im:read`.
        for types in CONVERSATION_TYPES {
            let parameters = [("types", types), ("exclude_archived", "true")];
            let result = self.fetch_pages("users.conversations", &parameters, usize::MAX).await;
            let (listed, _) = default_if_permanent(result)?;
            channels.extend(listed.iter().filter_map(|channel| format_scalar(&channel["id"])));
        }
        Ok(channels)
    }

    async fn fetch_messages(
        &self,
        channel: &str,
        since: Millis,
        _inbox: &Inbox,
    ) -> Result<FetchedHistory, ConnectorError> {
        let oldest = format_timestamp(since - THREAD_LOOKBACK);
        let parameters = [("channel", channel), ("oldest", &oldest)];
        let (mut messages, has_more) =
            self.fetch_pages("conversations.history", &parameters, MAX_HISTORY_MESSAGES).await?;
        let is_recent = |ts: &Value| get_time(ts).is_some_and(|time| time >= since);
        let mut is_truncated =
            has_more && messages.last().is_some_and(|last| is_recent(&last["ts"]));

        let active_threads = messages.iter().filter(|message| is_recent(&message["latest_reply"]));
        let thread_ids: Vec<_> =
            active_threads.filter_map(|root| format_scalar(&root["ts"])).collect();
        let oldest = format_timestamp(since);
        for thread_id in thread_ids {
            let parameters = [("channel", channel), ("ts", &thread_id), ("oldest", &oldest)];
            let (replies, has_more) = self
                .fetch_pages("conversations.replies", &parameters, MAX_HISTORY_MESSAGES)
                .await?;
            messages.extend(replies);
            is_truncated |= has_more;
        }
        // A thread's first message, and a reply that was also sent to the channel, are in both lists.
        messages.sort_by(|first, second| first["ts"].as_str().cmp(&second["ts"].as_str()));
        messages.dedup_by(|first, second| first["ts"] == second["ts"]);
        let messages =
            messages.into_iter().filter_map(|json| self.to_history_message(channel, json));
        let chat_id = Some(channel.to_owned());
        Ok(FetchedHistory { messages: messages.collect(), chat_id, is_truncated })
    }
}
