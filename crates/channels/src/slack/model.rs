//! The fields of Slack's objects that routing depends on. `content` reads the rest as JSON.

use entity::Millis;
use serde::Deserialize;
use serde_json::Value;

use crate::decode::Lenient;

/// The fields of a message event that are outside the message itself in a `message_changed`.
#[derive(Deserialize)]
pub struct Conversation {
    pub channel: String,
    pub channel_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub ts: String,
    pub thread_ts: Option<String>,
    pub subtype: Option<String>,
    pub user: Option<String>,
    pub bot_id: Option<String>,
    #[serde(default, with = "Lenient")]
    pub bot_profile: Option<Named>,
    pub username: Option<String>,
    pub parent_user_id: Option<String>,
    pub edited: Option<Timestamped>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct Timestamped {
    pub ts: String,
}

#[derive(Deserialize)]
pub struct Named {
    pub name: Option<String>,
}

/// Converts a `ts`, which is decimal seconds.
pub fn parse_timestamp(ts: &str) -> Option<Millis> {
    Some((ts.parse::<f64>().ok()? * 1000.0) as Millis)
}

#[derive(Deserialize)]
pub struct ResponseStatus {
    pub ok: bool,
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct UploadTarget {
    pub upload_url: String,
    pub file_id: String,
}

#[derive(Deserialize)]
pub struct AuthInfo {
    pub user_id: String,
    pub user: Option<String>,
    pub bot_id: Option<String>,
    pub team_id: Option<String>,
}

/// A page of `users.conversations`, `conversations.history` or `conversations.replies`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Page {
    #[serde(alias = "channels", alias = "messages")]
    pub items: Vec<Value>,
    pub response_metadata: PageMetadata,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageMetadata {
    pub next_cursor: String,
}
