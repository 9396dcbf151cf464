//! Converts a row of `inbound_messages` to a message.

use chrono::{DateTime, NaiveDateTime};
use entity::{Timestamp, inbound_message};
use serde::de::DeserializeOwned;

use super::message::MessageInput;
use crate::error::{Error, Result};

impl TryFrom<inbound_message::Model> for MessageInput {
    type Error = Error;

    fn try_from(row: inbound_message::Model) -> Result<Self> {
        Ok(Self {
            chat: row.chat,
            account: row.account,
            chat_name: row.chat_name,
            thread_id: row.thread_id,
            thread_root: row.thread_root,
            subthread_id: row.subthread_id,
            external_id: row.external_id,
            sender: row.sender,
            sender_name: row.sender_name,
            is_from_connector: false,
            sender_roles: parse_json("sender_roles", row.sender_roles)?,
            space: row.space,
            text: row.text,
            attachments: parse_json("attachments", row.attachments)?,
            quotations: parse_json("quotations", row.quotations)?,
            fingerprint_text: None,
            metadata: parse_json("metadata", row.metadata)?,
            is_mention: row.is_mention.unwrap_or(false),
            is_group: row.is_group,
            is_bot: row.is_bot.unwrap_or(false),
            context_only: row.context_only.unwrap_or(false),
            sent_at: row.sent_at.as_deref().map(parse_sent_at).transpose()?,
        })
    }
}

fn parse_json<T: DeserializeOwned + Default>(
    column: &'static str,
    json: Option<String>,
) -> Result<T> {
    let value = serde_json::from_str::<Option<T>>(json.as_deref().unwrap_or("null"));
    value
        .map(Option::unwrap_or_default)
        .map_err(|error| Error::bad_input(column, format!("invalid JSON: {error}")))
}

/// Accepts what either database stores for its own time values. A time without an offset is UTC.
fn parse_sent_at(text: &str) -> Result<Timestamp> {
    let iso_text = text.trim().replacen(' ', "T", 1);
    let with_offset = DateTime::parse_from_str(&iso_text, "%FT%T%.f%#z").map(Timestamp::from);
    let without_offset = iso_text.parse::<NaiveDateTime>().map(|time| time.and_utc().into());
    let milliseconds = text.parse().map(Timestamp).ok().filter(|it| it.to_date_time().is_some());
    with_offset.or(without_offset).ok().or(milliseconds).ok_or_else(|| {
        Error::bad_input("sent_at", "expected an ISO 8601 time or Unix milliseconds")
    })
}
