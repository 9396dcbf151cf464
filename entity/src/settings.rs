//! The installation's settings: at most one row.

use std::collections::BTreeMap;

use sea_orm::JsonValue;
use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{JsonText, NoticeKind, SettingsId, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, DeriveEntityModel, Deserialize)]
#[sea_orm(table_name = "settings")]
pub struct Model {
    #[sea_orm(primary_key, auto_increment = false)]
    pub id: SettingsId,
    /// Always true; its unique index allows one row.
    pub singleton: bool,
    pub global_instructions: String,
    /// Unset keeps messages indefinitely.
    pub retention_days: Option<i32>,
    pub loop_guard_limit: i32,
    pub sender_wakes_per_minute: Option<i32>,
    pub chat_wakes_per_minute: Option<i32>,
    /// The IANA zone of agents that have none.
    pub time_zone: Option<String>,
    pub notices: Option<JsonText<NoticeTexts>>,
    pub version: i64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

impl Model {
    pub fn get_notice_texts(&self) -> BTreeMap<NoticeKind, String> {
        self.notices.clone().unwrap_or_default().0.0
    }

    pub fn set_notice_texts(&mut self, texts: BTreeMap<NoticeKind, String>) {
        self.notices = (!texts.is_empty()).then_some(JsonText(NoticeTexts(texts)));
    }
}

/// The texts that replace the default ones. An empty text disables its notice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "BTreeMap<String, JsonValue>")]
pub struct NoticeTexts(pub BTreeMap<NoticeKind, String>);

/// An invalid entry from direct SQL is ignored, so that it does not disable the other settings.
impl From<BTreeMap<String, JsonValue>> for NoticeTexts {
    fn from(entries: BTreeMap<String, JsonValue>) -> Self {
        let parse_entry = |(kind, text): (String, JsonValue)| {
            Some((NoticeKind::try_from_value(&kind).ok()?, text.as_str()?.to_owned()))
        };
        Self(entries.into_iter().filter_map(parse_entry).collect())
    }
}

#[derive(Clone, Copy, Debug, EnumIter, DeriveRelation)]
pub enum Relation {}

impl ActiveModelBehavior for ActiveModel {}
