//! Renders the text, blocks and attachments of a Slack message as one text in Slack's markup.

use entity::{Quotation, QuotationKind};
use serde_json::Value;

use crate::decode::{format_scalar, get_elements};
use crate::text_format::{describe_content, format_placeholder, join};
use patchbay_core::routing::message::Attachment;

/// The fields of a block or element that hold other elements, in output order.
const CHILD_FIELDS: [&str; 7] =
    ["title", "label", "text", "description", "fields", "elements", "accessory"];

/// Renders what the sender wrote: `text` and `blocks`, of which one usually repeats the other.
pub fn render_body(message: &Value) -> Option<String> {
    let text = format_scalar(&message["text"]);
    let Some(blocks) = join(get_elements(&message["blocks"]).iter().map(render_element), "\n")
    else {
        return text;
    };
    match text {
        Some(text) if contains_all_words(&text, &blocks) => Some(text),
        Some(text) if !contains_all_words(&blocks, &text) => Some(format!("{text}\n{blocks}")),
        _ => Some(blocks),
    }
}

/// Compares without markup and punctuation, in which `text` and `blocks` differ.
fn contains_all_words(haystack: &str, words: &str) -> bool {
    let haystack: String = haystack.chars().filter(|c| c.is_alphanumeric()).collect();
    words.split(|c: char| !c.is_alphanumeric()).all(|word| haystack.contains(word))
}

fn render_element(element: &Value) -> Option<String> {
    if let Value::Array(elements) = element {
        return join(elements.iter().map(render_element), "\n");
    }
    let Some(kind) = element["type"].as_str() else { return format_scalar(element) };
    let get_field = |key: &str| element[key].as_str().unwrap_or_default();
    let children = || get_elements(&element["elements"]).iter().map(render_element);
    match kind {
        "divider" => None,
        "text" | "raw_text" => Some(escape_text(get_field("text"))),
        "user" => Some(format!("<@{}>", get_field("user_id"))),
        "channel" => Some(format!("<#{}>", get_field("channel_id"))),
        "usergroup" => Some(format!("<!subteam^{}>", get_field("usergroup_id"))),
        "broadcast" => Some(format!("<!{}>", get_field("range"))),
        "emoji" => Some(format!(":{}:", get_field("name"))),
        "date" => format_scalar(&element["fallback"]).or(format_scalar(&element["timestamp"])),
        "color" => format_scalar(&element["value"]),
        "link" | "message_mention" => {
            let [url, label] = ["url", "text"].map(|key| escape_text(get_field(key)));
            Some(format!("<{url}|{label}>"))
        }
        "rich_text_section" | "rich_text_preformatted" | "rich_text_quote" => join(children(), ""),
        "table" => {
            let rows = get_elements(&element["rows"]).iter().map(|row| {
                let cells = get_elements(row).iter().map(render_element);
                Some(cells.map(Option::unwrap_or_default).collect::<Vec<_>>().join(" | "))
            });
            join(rows, "\n")
        }
        "plain_text" | "mrkdwn" | "markdown" | "header" | "section" | "context" | "actions"
        | "rich_text" | "rich_text_list" => {
            join(CHILD_FIELDS.map(|key| render_element(&element[key])), "\n")
        }
        _ => Some(describe_content(kind, element)),
    }
}

pub fn escape_text(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn is_shared_message(attachment: &Value) -> bool {
    attachment["is_share"] == true || attachment["is_msg_unfurl"] == true
}

/// Returns the shared messages in `attachments`, with their text in Slack's markup.
pub fn list_forwards(message: &Value) -> Vec<Quotation> {
    let shares = get_elements(&message["attachments"]).iter().filter(|it| is_shared_message(it));
    let to_quotation = |share: &Value| {
        let names = ["author_name", "author_subname", "author_id"];
        let original = share.pointer("/message_blocks/0/message").and_then(render_body);
        let body = format_scalar(&share["text"]).map_or(original, |_| None);
        Quotation {
            kind: QuotationKind::Forward,
            chat: format_scalar(&share["channel_id"]).map(|id| format!("slack:{id}")),
            external_id: format_scalar(&share["ts"]),
            sender: format_scalar(&share["author_id"]),
            sender_name: names.into_iter().find_map(|key| format_scalar(&share[key])),
            text: Some(body.or_else(|| render_card(share, None)).unwrap_or_default()),
            attachments: list_files(share),
            ..Quotation::default()
        }
    };
    shares.map(to_quotation).collect()
}

/// Renders the cards in `attachments`.
pub fn render_attachments(message: &Value) -> Option<String> {
    let text = message["text"].as_str().unwrap_or_default();
    let rendered = get_elements(&message["attachments"]).iter().map(|attachment| {
        if is_shared_message(attachment) {
            return None;
        }
        // Slack adds a link preview later, so rendering it would make one message differ from itself.
        let preview_url = attachment["original_url"].as_str().or(attachment["from_url"].as_str());
        if preview_url.is_some_and(|url| text.contains(url) || text.contains(&escape_text(url))) {
            return None;
        }
        let author = format_scalar(&attachment["author_name"]);
        render_card(attachment, author).or_else(|| Some(describe_content("attachment", attachment)))
    });
    join(rendered, "\n")
}

fn render_card(card: &Value, author: Option<String>) -> Option<String> {
    let heading = ["pretext", "title", "title_link"].map(|key| format_scalar(&card[key]));
    let fields = get_elements(&card["fields"])
        .iter()
        .map(|field| join(["title", "value"].map(|key| format_scalar(&field[key])), ": "));
    let media = [("image", "image_url"), ("video", "video_url")].map(|(kind, key)| {
        format_scalar(&card[key]).map(|url| format_placeholder(kind, Some(url)))
    });
    let actions = card.get("actions").map(|actions| describe_content("buttons", actions));
    let parts = heading.into_iter().chain([render_body(card)]).chain(fields).chain(media);
    let body = join(parts.chain([actions]), "\n").or_else(|| format_scalar(&card["fallback"]));
    join([author, body, format_scalar(&card["footer"])], "\n")
}

/// Returns the files of the message, and those of its cards.
pub fn list_files(message: &Value) -> Vec<Attachment> {
    let cards = get_elements(&message["attachments"]).iter().filter(|it| !is_shared_message(it));
    let owners = std::iter::once(message).chain(cards);
    let files = owners.flat_map(|owner| get_elements(&owner["files"]));
    files
        .map(|file| Attachment {
            file_id: format_scalar(&file["id"]),
            name: format_scalar(&file["name"]),
            mime_type: format_scalar(&file["mimetype"]),
            url: None,
        })
        .collect()
}
