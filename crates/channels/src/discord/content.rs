//! Renders the content fields of a Discord message.

use serde_json::Value;

use crate::decode::{format_scalar, get_elements};
use crate::text_format::{describe_content, format_placeholder, join};

/// Content fields that are rendered as placeholders, each with its name there.
const PLACEHOLDER_FIELDS: [(&str, &str); 5] = [
    ("poll", "poll"),
    ("sticker_items", "sticker"),
    ("components", "components"),
    ("activity", "activity"),
    ("shared_client_theme", "theme"),
];

pub fn list_snapshots(message: &Value) -> impl Iterator<Item = &Value> {
    get_elements(&message["message_snapshots"]).iter().map(|snapshot| &snapshot["message"])
}

/// Returns the attachments of `message` and of the messages that it forwards.
pub fn list_files(message: &Value) -> impl Iterator<Item = &Value> {
    let bodies = std::iter::once(message).chain(list_snapshots(message));
    bodies.flat_map(|body| get_elements(&body["attachments"]))
}

pub fn render_body(body: &Value) -> Option<String> {
    let content = body["content"].as_str().unwrap_or_default();
    // Discord adds a link preview later, so rendering it would make one message differ from itself.
    let is_link_preview =
        |embed: &Value| embed["url"].as_str().is_some_and(|url| content.contains(url));
    let embeds = get_elements(&body["embeds"]).iter().filter(|embed| !is_link_preview(embed));
    let placeholders = PLACEHOLDER_FIELDS.map(|(key, kind)| {
        let value = &body[key];
        (value.is_object() || !get_elements(value).is_empty())
            .then(|| describe_content(kind, value))
    });
    let parts = [Some(content.to_owned())].into_iter().chain(embeds.map(render_embed));
    join(parts.chain(placeholders), "\n")
}

fn render_embed(embed: &Value) -> Option<String> {
    let get_text = |pointer: &str| embed.pointer(pointer).and_then(format_scalar);
    let heading = ["/author/name", "/title", "/url", "/description"].map(get_text);
    let fields = get_elements(&embed["fields"])
        .iter()
        .map(|field| join(["name", "value"].map(|key| format_scalar(&field[key])), ": "));
    let media = ["image", "thumbnail", "video"].map(|kind| {
        format_scalar(&embed[kind]["url"]).map(|url| format_placeholder(kind, Some(url)))
    });
    let parts = heading.into_iter().chain(fields).chain(media).chain([get_text("/footer/text")]);
    join(parts, "\n").or_else(|| Some(describe_content("embed", embed)))
}
