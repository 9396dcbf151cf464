//! The fields of the Cloud API's objects that routing depends on. `inbound` reads content as JSON.

use serde::Deserialize;
use serde_with::{As, DefaultOnError, DisplayFromStr};

use crate::decode::Lenient;
use crate::text_format::join;

/// A payload: one item of a notification, with the parts of the notification that describe it.
#[derive(Deserialize)]
pub struct Payload {
    pub metadata: Metadata,
    #[serde(default, with = "Lenient")]
    pub contact: Option<Contact>,
    pub message: Option<Message>,
    pub status: Option<Status>,
    pub user_id_update: Option<UserIdUpdate>,
    pub error: Option<ApiError>,
}

#[derive(Deserialize)]
pub struct Metadata {
    pub phone_number_id: String,
}

#[derive(Deserialize)]
pub struct Contact {
    pub user_id: Option<String>,
    pub profile: Option<Profile>,
}

#[derive(Deserialize)]
pub struct Profile {
    pub name: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: String,
    pub from: Option<String>,
    pub from_user_id: Option<String>,
    pub group_id: Option<String>,
    #[serde(default, with = "As::<DefaultOnError<Option<DisplayFromStr>>>")]
    pub timestamp: Option<u32>,
    pub system: Option<SystemNotice>,
}

#[derive(Deserialize)]
pub struct SystemNotice {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(alias = "new_wa_id")]
    pub wa_id: Option<String>,
    pub user_id: Option<String>,
    pub previous_user_id: Option<String>,
}

#[derive(Deserialize)]
pub struct UserIdUpdate {
    pub user_id: IdChange,
}

#[derive(Deserialize)]
pub struct IdChange {
    pub previous: String,
    pub current: String,
}

#[derive(Deserialize)]
pub struct Media {
    pub id: String,
    pub filename: Option<String>,
    pub mime_type: Option<String>,
}

#[derive(Deserialize)]
pub struct Status {
    pub id: Option<String>,
    #[serde(default)]
    pub errors: Vec<ApiError>,
}

#[derive(Deserialize)]
pub struct ApiError {
    pub code: u32,
    pub message: Option<String>,
    pub title: Option<String>,
    #[serde(default, with = "Lenient")]
    pub error_data: Option<ErrorData>,
}

impl ApiError {
    pub fn describe(&self) -> String {
        let summary = self.message.as_ref().or(self.title.as_ref());
        join([summary, self.error_data.as_ref().map(|data| &data.details)], ": ")
            .unwrap_or_else(|| format!("error {}", self.code))
    }
}

#[derive(Deserialize)]
pub struct ErrorData {
    pub details: String,
}

#[derive(Deserialize)]
pub struct ErrorResponse {
    pub error: ApiError,
}

#[derive(Deserialize)]
pub struct SendResponse {
    pub messages: Vec<Status>,
}

#[derive(Deserialize)]
pub struct PhoneNumber {
    pub display_phone_number: Option<String>,
}

#[derive(Deserialize)]
pub struct MediaLink {
    pub url: Option<String>,
}

#[derive(Deserialize)]
pub struct UploadedMedia {
    pub id: String,
}
