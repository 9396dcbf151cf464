//! Deserializes a platform's JSON, with the path of the invalid field in each error.

use entity::Millis;
use serde::Deserialize;
use serde_json::Value;
use serde_with::{As, DefaultOnError};

use crate::error::ConnectorError;

/// For a supplementary field, whose invalid value must not drop the message:
/// `#[serde(default, with = "Lenient")]`.
pub type Lenient = As<DefaultOnError>;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct DecodeError {
    message: String,
    /// Whether the input was syntactically valid JSON.
    pub is_json: bool,
}

impl From<serde_path_to_error::Error<serde_json::Error>> for DecodeError {
    fn from(error: serde_path_to_error::Error<serde_json::Error>) -> Self {
        let mut message = error.to_string();
        // Serde quotes the string that it rejects, which may be a secret or message text. That is
        // also the reason that `error` is not kept as the source.
        if let Some((start, end)) = message.find('"').zip(message.rfind('"')) {
            message.replace_range(start..=end, "…");
        }
        Self { message, is_json: error.inner().is_data() }
    }
}

impl From<DecodeError> for ConnectorError {
    fn from(error: DecodeError) -> Self {
        Self::permanent("cannot decode the event").with_source(error)
    }
}

pub fn decode_text<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, DecodeError> {
    Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))?)
}

pub fn decode_value<'a, T: Deserialize<'a>>(value: &'a Value) -> Result<T, DecodeError> {
    Ok(serde_path_to_error::deserialize(value)?)
}

/// Input that is not JSON becomes a JSON string, so that it can be stored as a failed event.
pub fn parse_payload(input: impl AsRef<[u8]>) -> Value {
    let input = input.as_ref();
    serde_json::from_slice(input).unwrap_or_else(|_| String::from_utf8_lossy(input).into())
}

/// Returns the elements of an array, and none for any other value.
pub fn get_elements(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Returns a non-empty string or a number as text.
pub fn format_scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) if !text.is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    }
}

pub fn parse_rfc3339(value: &Value) -> Option<Millis> {
    Some(chrono::DateTime::parse_from_rfc3339(value.as_str()?).ok()?.timestamp_millis())
}
