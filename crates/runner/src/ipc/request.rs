//! A command's requests. The directory identifies the caller; the file never does.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::api::Usage;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(
    tag = "type",
    rename_all = "snake_case",
    rename_all_fields = "camelCase",
    deny_unknown_fields
)]
pub enum Request {
    Message {
        text: Option<String>,
        #[serde(default)]
        files: Vec<PathBuf>,
        chat_jid: Option<String>,
        account: Option<String>,
        thread_id: Option<String>,
    },
    ScheduleTask(NewTask),
    PauseTask {
        #[serde(deserialize_with = "deserialize_scalar")]
        task_id: String,
    },
    ResumeTask {
        #[serde(deserialize_with = "deserialize_scalar")]
        task_id: String,
    },
    CancelTask {
        #[serde(deserialize_with = "deserialize_scalar")]
        task_id: String,
    },
    ListTasks {
        after: Option<String>,
    },
    ListChats {
        after: Option<String>,
    },
    ReadHistory {
        before_seq: Option<i64>,
    },
    AskAgent {
        agent: String,
        text: String,
    },
    Escalate {
        text: String,
    },
    Usage(Usage),
}

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewTask {
    pub prompt: String,
    pub schedule_type: String,
    #[serde(deserialize_with = "deserialize_scalar")]
    pub schedule_value: String,
    pub timezone: Option<String>,
    #[serde(rename = "targetJid")]
    pub target_jid: Option<String>,
    pub account: Option<String>,
    /// For the main agent: the agent to wake in the target chat.
    pub agent: Option<String>,
}

impl Request {
    /// A file that is truncated, at any byte, returns an error for which `is_eof` is true.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let bom = "\u{feff}".as_bytes();
        let json =
            if bom.starts_with(bytes) { &[] } else { bytes.strip_prefix(bom).unwrap_or(bytes) };
        let JsonObject(mut members) = serde_json::from_slice(json)?;
        members.retain(|key, value| !is_metadata(key, value));
        serde_json::from_value(members.into_iter().collect())
    }
}

#[derive(Deserialize)]
struct JsonObject(
    #[serde(with = "serde_with::rust::maps_duplicate_key_is_error")] BTreeMap<String, Value>,
);

/// Programs written for NanoClaw add these members, and none of them changes the request.
fn is_metadata(key: &str, value: &Value) -> bool {
    matches!(key, "createdBy" | "groupFolder" | "isMain" | "timestamp")
        || (key == "context_mode" && value == "group")
}

fn deserialize_scalar<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    match Value::deserialize(deserializer)? {
        Value::String(text) => Ok(text),
        Value::Number(number) => Ok(number.to_string()),
        _ => Err(serde::de::Error::custom("expected a string or a number")),
    }
}
