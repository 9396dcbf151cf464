//! The fields of Discord's objects that routing depends on. `content` reads the rest as JSON.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use crate::decode::Lenient;

/// Announcement, public and private threads.
const THREAD_TYPES: [u32; 3] = [10, 11, 12];

#[derive(Deserialize)]
pub struct Message {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: u32,
    pub channel_id: String,
    pub guild_id: Option<String>,
    pub author: User,
    pub member: Option<Member>,
    pub webhook_id: Option<String>,
    pub timestamp: DateTime<Utc>,
    pub edited_timestamp: Option<DateTime<Utc>>,
    #[serde(default)]
    pub mentions: Vec<User>,
    #[serde(default)]
    pub mention_roles: Vec<String>,
    #[serde(default, with = "Lenient")]
    pub referenced_message: Option<RepliedMessage>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: String,
    pub username: String,
    pub global_name: Option<String>,
    #[serde(default)]
    pub bot: bool,
}

impl User {
    pub fn get_display_name(&self) -> &str {
        self.global_name.as_deref().unwrap_or(&self.username)
    }
}

#[derive(Deserialize)]
pub struct Member {
    pub nick: Option<String>,
    pub roles: Vec<String>,
}

#[derive(Deserialize)]
pub struct RepliedMessage {
    pub author: User,
}

#[derive(Deserialize)]
pub struct Channel {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: u32,
    #[serde(default, with = "Lenient")]
    pub name: Option<String>,
    pub guild_id: Option<String>,
    pub parent_id: Option<String>,
    pub last_message_id: Option<String>,
}

impl Channel {
    pub fn is_thread(&self) -> bool {
        THREAD_TYPES.contains(&self.kind)
    }
}

#[derive(Deserialize)]
pub struct Role {
    pub id: String,
    #[serde(default, with = "Lenient")]
    pub name: Option<String>,
    pub tags: Option<RoleTags>,
}

#[derive(Deserialize)]
pub struct RoleTags {
    pub bot_id: Option<String>,
}

/// Any object of which only the id is needed.
#[derive(Deserialize)]
pub struct Identified {
    pub id: String,
}

#[derive(Default, Deserialize)]
pub struct ErrorResponse {
    pub message: Option<String>,
    pub code: Option<u32>,
    pub retry_after: Option<f64>,
    pub global: Option<bool>,
}
