//! Converts the body of a request to a message.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::replies::REPLY_EVENT_TYPE;
use crate::config::Settings;
use crate::connector::WebhookRequest;
use crate::decode::{format_scalar, parse_payload};
use patchbay_core::limits::{MAX_TEXT_BYTES, check_json_value_count};
use patchbay_core::routing::message::MessageInput;

#[derive(Deserialize, Serialize)]
pub struct Payload {
    /// The `webhook-id` header.
    id: Option<String>,
    /// A body that is neither JSON nor a form is a string.
    body: Value,
}

impl Payload {
    pub fn read(request: &WebhookRequest) -> Self {
        let bytes = request.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(request.body);
        let mut body = match check_json_value_count(bytes) {
            Ok(()) => parse_payload(bytes),
            Err(_) => String::from_utf8_lossy(bytes).into(),
        };
        // curl sends this content type with any body.
        let is_form =
            request.get_header("content-type").starts_with("application/x-www-form-urlencoded")
                && body.as_str().is_some_and(|text| {
                    text.len() <= MAX_TEXT_BYTES
                        && text.contains('=')
                        && !text.contains(char::is_whitespace)
                });
        if is_form {
            body = parse_form(bytes);
        }
        Self {
            id: Some(request.get_header("webhook-id").to_owned()).filter(|id| !id.is_empty()),
            body,
        }
    }
}

/// The values of a repeated name are joined with commas.
fn parse_form(body: &[u8]) -> Value {
    let mut fields = serde_json::Map::new();
    for (name, value) in url::form_urlencoded::parse(body) {
        match fields.get_mut(&*name) {
            Some(Value::String(text)) => text.extend([", ", &value]),
            _ => drop(fields.insert(name.into_owned(), value.into())),
        }
    }
    fields.into()
}

/// JSON pointers into the body.
pub struct Mapping {
    text: Option<String>,
    sender: Option<String>,
    thread: Option<String>,
    id: Option<String>,
}

impl Mapping {
    pub fn new(settings: &Settings) -> Result<Self, String> {
        let read = |key: &str| match settings.get_text(key) {
            Some(pointer) if !pointer.starts_with('/') => {
                Err(format!("{key} must be a JSON pointer, such as /data/text"))
            }
            pointer => Ok(pointer.map(str::to_owned)),
        };
        Ok(Self {
            text: read("text_pointer")?,
            sender: read("sender_pointer")?,
            thread: read("thread_pointer")?,
            id: read("id_pointer")?,
        })
    }

    pub fn build_message(&self, Payload { id, body }: &Payload, account: &str) -> MessageInput {
        let select = |pointer: &Option<String>| body.pointer(pointer.as_deref()?);
        let select_id =
            |pointer| select(pointer).and_then(format_scalar).filter(|it| !it.trim().is_empty());
        let (sender_name, body_id) = (select_id(&self.sender), select_id(&self.id));
        // The prefix keeps one service from naming a sender of another.
        let sender = match (&self.sender, &sender_name) {
            (None, _) => account.to_owned(),
            (Some(_), name) => format!("{account}/{}", name.as_deref().unwrap_or_default()),
        };
        let selected_text =
            select(&self.text).filter(|it| !it.is_null() && it.as_str() != Some(""));
        MessageInput {
            chat: format!("webhook:{account}"),
            thread_id: select_id(&self.thread),
            // `webhook-id` identifies one event, whose body may differ between attempts.
            fingerprint_text: body_id.is_none().then(String::new),
            external_id: body_id.or_else(|| id.clone()),
            sender: Some(sender),
            sender_name,
            text: render_text(selected_text.unwrap_or(body)),
            is_mention: true,
            is_group: Some(true),
            is_bot: body["type"] == REPLY_EVENT_TYPE,
            ..MessageInput::default()
        }
    }
}

/// Returns a string as it is, and other JSON as one `path: value` line for each scalar.
fn render_text(value: &Value) -> String {
    let mut text = value.as_str().unwrap_or_default().to_owned();
    if !value.is_string() {
        write_lines(value, &mut String::new(), &mut text);
    }
    match text.trim() {
        "" => "[empty body]".to_owned(),
        // The router rejects it, also if `write_lines` stopped just past the limit.
        _ if text.len() > MAX_TEXT_BYTES => text,
        trimmed => trimmed.to_owned(),
    }
}

/// Stops once `text` exceeds the limit, because repeated paths can be far longer than the body.
fn write_lines(value: &Value, path: &mut String, text: &mut String) {
    let parent_length = path.len();
    let mut write_child = |segment: &str, child| {
        path.push_str(segment);
        write_lines(child, path, text);
        path.truncate(parent_length);
    };
    match value {
        Value::Object(fields) => {
            let separator = if parent_length == 0 { "" } else { "." };
            fields.iter().for_each(|(key, field)| write_child(&format!("{separator}{key}"), field));
        }
        Value::Array(elements) => {
            elements
                .iter()
                .enumerate()
                .for_each(|(index, it)| write_child(&format!("[{index}]"), it));
        }
        _ if text.len() > MAX_TEXT_BYTES || value.is_null() => {}
        scalar => {
            let scalar = scalar.as_str().map_or_else(|| scalar.to_string(), str::to_owned);
            let separator = if path.is_empty() { "" } else { ": " };
            // The indentation keeps a line of a value from looking like another field.
            *text += &format!("{path}{separator}{scalar}").replace('\n', "\n  ");
            text.push('\n');
        }
    }
}
