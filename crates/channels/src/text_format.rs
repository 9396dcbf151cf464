//! Renders the parts of a platform's message as one text.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::decode::format_scalar;

/// The text of a message that has no content field at all.
pub const UNSUPPORTED_MESSAGE: &str = "[unsupported message]";

/// The keys under which the platforms put text for people, in output order.
const TEXT_KEYS: [&str; 29] = [
    "title",
    "headline",
    "question",
    "label",
    "formatted_name",
    "name",
    "first_name",
    "last_name",
    "username",
    "text",
    "body",
    "content",
    "caption",
    "description",
    "prize_description",
    "explanation",
    "alt_text",
    "value",
    "emoji",
    "address",
    "phone",
    "phone_number",
    "email",
    "company",
    "product_retailer_id",
    "data",
    "response_json",
    "url",
    "source_url",
];

/// Joins the parts that are present and not empty. Returns `None` if there are none.
pub fn join<T: AsRef<str>>(
    parts: impl IntoIterator<Item = Option<T>>,
    separator: &str,
) -> Option<String> {
    let parts: Vec<T> = parts.into_iter().flatten().collect();
    let texts: Vec<&str> = parts.iter().map(T::as_ref).filter(|text| !text.is_empty()).collect();
    (!texts.is_empty()).then(|| texts.join(separator))
}

/// Returns whether `text` has the form of a chat command, such as `/stop` or `/approve 7`.
pub fn is_command(text: &str) -> bool {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^\s*(@\S+\s+)?/[a-z]+(\s+[0-9]+)?\s*$").expect("a valid pattern")
    });
    COMMAND.is_match(text)
}

/// Returns 16 bytes that identify `parts`, for an id that must be equal on every attempt.
pub fn compute_id_bytes(parts: &[&str]) -> [u8; 16] {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.len() as u64).to_le_bytes());
        hasher.update(part);
    }
    *hasher.finalize().first_chunk().expect("SHA-256 has 32 bytes")
}

/// Returns `[kind]` or `[kind: details]`.
pub fn format_placeholder(kind: &str, details: Option<String>) -> String {
    match details {
        Some(details) => format!("[{kind}: {details}]"),
        None => format!("[{kind}]"),
    }
}

/// Returns the placeholder of `value`, with all the text that it contains.
pub fn describe_content(kind: &str, value: &Value) -> String {
    format_placeholder(kind, extract_text(value))
}

/// Collects the text and coordinates at any depth of `value`, whose structure need not be known.
pub fn extract_text(value: &Value) -> Option<String> {
    let mut texts = Vec::new();
    collect_text(value, true, &mut texts);
    texts.dedup();
    join(texts.into_iter().map(Some), ", ")
}

fn collect_text(value: &Value, is_text_field: bool, texts: &mut Vec<String>) {
    match value {
        Value::Array(elements) => {
            elements.iter().for_each(|element| collect_text(element, is_text_field, texts));
        }
        Value::Object(fields) => {
            for key in TEXT_KEYS {
                collect_text(&value[key], true, texts);
            }
            let coordinates = ["latitude", "longitude"].map(|key| format_scalar(&value[key]));
            texts.extend(join(coordinates, ", "));
            for (_, field) in fields.iter().filter(|(key, _)| !TEXT_KEYS.contains(&key.as_str())) {
                collect_text(field, false, texts);
            }
        }
        scalar if is_text_field => texts.extend(format_scalar(scalar)),
        _ => {}
    }
}

/// If `text` is one of `own_mentions` and a command, returns it with a mention of one word. The
/// router cannot tell where a display name with spaces ends.
pub fn format_command(
    text: &str,
    own_mentions: impl IntoIterator<Item = String>,
    bot_name: &str,
) -> Option<String> {
    let text = text.trim();
    let strip_mention =
        |mention: String| text.strip_prefix(&mention).or(text.strip_suffix(&mention));
    let command = own_mentions.into_iter().find_map(strip_mention)?.trim();
    let is_command = command
        .strip_prefix('/')
        .is_some_and(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == ' '));
    is_command.then(|| format!("@{} {command}", bot_name.replace(char::is_whitespace, "")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn unknown_content_is_named_with_its_nested_text_and_without_its_ids() {
        let value =
            json!({ "id": "x1", "items": [{ "text": "a" }, { "text": "b" }], "title": "T" });
        assert_eq!(describe_content("list", &value), "[list: T, a, b]");
        assert_eq!(describe_content("story", &json!({ "id": 5 })), "[story]");
    }
}
