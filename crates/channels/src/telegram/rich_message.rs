//! Renders a `RichMessage` as plain text. Blocks and inline elements are read by their fields
//! rather than by their `type`, so the text of a new type is rendered too.

use serde_json::Value;

use crate::connector::Bot;
use crate::decode::{format_scalar, get_elements};
use crate::text_format::{describe_content, join};

/// The fields of an element that hold inline text, in output order.
const INLINE_FIELDS: [&str; 5] = ["summary", "text", "expression", "alternative_text", "button"];

pub fn render_rich_message(message: &Value) -> Option<String> {
    render_blocks(&message["blocks"]).or_else(|| Some(describe_content("rich_message", message)))
}

fn render_blocks(blocks: &Value) -> Option<String> {
    join(get_elements(blocks).iter().map(render_element), "\n")
}

/// Renders a block, a list item, a table cell, a caption or a `RichText`.
fn render_element(element: &Value) -> Option<String> {
    let kind = element["type"].as_str();
    match element {
        Value::Array(parts) => return join(parts.iter().map(render_element), ""),
        Value::Object(_) if kind == Some("anchor") => return None,
        Value::Object(_) if kind == Some("divider") => return Some("---".to_owned()),
        Value::Object(_) => {}
        scalar => return format_scalar(scalar),
    }
    let url = element["url"].as_str().map(|url| format!("({url})"));
    let inline_parts = INLINE_FIELDS.iter().map(|key| render_element(&element[key]));
    let rows = get_elements(&element["cells"]).iter().map(|row| {
        let cells = get_elements(row).iter().map(|cell| render_element(cell).unwrap_or_default());
        Some(cells.collect::<Vec<_>>().join(" | "))
    });
    let nested_blocks = ["blocks", "items", "buttons"].map(|key| render_blocks(&element[key]));
    let body = [join(inline_parts.chain([url]), " ")].into_iter().chain(nested_blocks).chain(rows);
    let annotations = ["caption", "credit"].map(|key| render_element(&element[key]));
    // A block without a body is a map, a file or of a new type.
    let body = join(body, "\n").or_else(|| {
        let mut fields = element.as_object()?.clone();
        fields.retain(|name, _| name != "caption" && name != "credit");
        Some(describe_content(kind?, &fields.into()))
    });
    let checkbox = (element["has_checkbox"] == true)
        .then(|| if element["is_checked"] == true { "[x]" } else { "[ ]" }.to_owned());
    let first_line = join([format_scalar(&element["label"]), checkbox, body], " ");
    join([first_line].into_iter().chain(annotations), "\n")
}

pub fn contains_mention(element: &Value, bot: &Bot) -> bool {
    match element {
        Value::Array(elements) => elements.iter().any(|element| contains_mention(element, bot)),
        Value::Object(fields) => match element["type"].as_str() {
            Some("mention") => element["username"]
                .as_str()
                .is_some_and(|name| name.trim_start_matches('@').eq_ignore_ascii_case(&bot.name)),
            Some("text_mention") => bot.has_id(&element["user"]["id"]),
            _ => fields.values().any(|field| contains_mention(field, bot)),
        },
        _ => false,
    }
}
