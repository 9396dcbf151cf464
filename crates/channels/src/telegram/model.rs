//! The fields of Telegram's objects that routing depends on. `content` reads the rest as JSON.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::decode::Lenient;
use crate::text_format::join;

#[derive(Deserialize)]
pub struct Message {
    pub message_id: Option<i64>,
    pub chat: Chat,
    pub from: Option<User>,
    pub sender_chat: Option<Chat>,
    #[serde(default, with = "Lenient")]
    pub date: Option<u32>,
    #[serde(default, with = "Lenient")]
    pub edit_date: Option<u32>,
    pub message_thread_id: Option<i64>,
    #[serde(default)]
    pub is_topic_message: bool,
    #[serde(default, with = "Lenient")]
    pub reply_to_message: Option<RepliedMessage>,
    pub migrate_to_chat_id: Option<i64>,
    pub migrate_from_chat_id: Option<i64>,
    #[serde(alias = "caption")]
    pub text: Option<String>,
    #[serde(default, alias = "caption_entities", with = "Lenient")]
    pub entities: Vec<Entity>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: i64,
    #[serde(default)]
    pub is_bot: bool,
    #[serde(flatten)]
    pub names: Names,
}

#[derive(Deserialize)]
pub struct Chat {
    pub id: i64,
    #[serde(default, rename = "type", with = "Lenient")]
    pub kind: Option<String>,
    #[serde(flatten)]
    pub names: Names,
}

/// The name fields of a user or a chat.
#[derive(Deserialize)]
pub struct Names {
    pub title: Option<String>,
    pub first_name: Option<String>,
    pub last_name: Option<String>,
    pub username: Option<String>,
}

impl Names {
    pub fn to_display_name(&self) -> Option<String> {
        let full_name = || join([self.first_name.as_ref(), self.last_name.as_ref()], " ");
        self.title.clone().or_else(full_name).or_else(|| self.username.clone())
    }
}

#[derive(Deserialize)]
pub struct RepliedMessage {
    pub from: Option<User>,
    pub forum_topic_created: Option<IgnoredAny>,
}

/// `offset` and `length` count UTF-16 code units.
#[derive(Deserialize)]
pub struct Entity {
    #[serde(rename = "type")]
    pub kind: String,
    pub offset: usize,
    pub length: usize,
    pub url: Option<String>,
    pub user: Option<User>,
}

#[derive(Deserialize)]
pub struct SuccessResponse<T> {
    pub result: T,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ErrorResponse {
    pub description: Option<String>,
    pub parameters: ErrorParameters,
}

#[derive(Default, Deserialize)]
pub struct ErrorParameters {
    pub retry_after: Option<f64>,
    pub migrate_to_chat_id: Option<i64>,
}

#[derive(Deserialize)]
pub struct UpdateId {
    pub update_id: i64,
}

#[derive(Deserialize)]
pub struct SentMessage {
    pub message_id: i64,
}

#[derive(Deserialize)]
pub struct File {
    pub file_path: Option<String>,
}
