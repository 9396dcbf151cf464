//! Converts a Slack event to a message.
//!
//! A mention arrives twice, as `message` and as `app_mention`. Both must have the same id, sender
//! and `fingerprint_text` to be duplicates, so none of those may depend on an API lookup.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde_json::Value;

use super::content::{escape_text, list_files, list_forwards, render_attachments, render_body};
use super::model::{Conversation, Message, parse_timestamp};
use crate::connector::Bot;
use crate::decode::{decode_value, format_scalar};
use crate::error::ConnectorError;
use crate::text_format::{UNSUPPORTED_MESSAGE, format_placeholder, join};
use patchbay_core::routing::message::MessageInput;

/// The subtypes of notices, which nobody wrote. Any other subtype is delivered.
const NOTICE_SUBTYPES: &str = "channel_join channel_leave channel_topic channel_purpose \
    channel_name channel_archive channel_unarchive channel_convert_to_private \
    channel_convert_to_public channel_posting_permissions channel_canvas_updated \
    tabbed_canvas_updated group_join group_leave group_topic group_purpose group_name group_archive \
    group_unarchive bot_add bot_remove bot_enable bot_disable app_conversation_join \
    app_conversation_leave assistant_app_thread joiner_notification message_deleted message_replied \
    tombstone pinned_item unpinned_item reminder_add sh_room_created huddle_thread ekm_access_denied";

/// `<target>` or `<target|label>`.
pub static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"<([^<>|]+)(?:\|([^<>]*))?>").expect("a valid pattern"));

/// Returns `None` for an event that holds no message from another sender. The texts are still in
/// Slack's markup, which `references` converts.
pub fn parse_callback(callback: &Value, bot: &Bot) -> Result<Option<MessageInput>, ConnectorError> {
    let event = &callback["event"];
    let event_type = (event["type"].as_str())
        .ok_or_else(|| ConnectorError::permanent("cannot decode the event: no `event.type`"))?;
    let is_change = event["subtype"] == "message_changed";
    let json = if is_change { &event["message"] } else { event };
    let is_notice = NOTICE_SUBTYPES.split(' ').any(|subtype| json["subtype"] == subtype);
    if !matches!(event_type, "message" | "app_mention") || is_notice {
        return Ok(None);
    }
    let (conversation, message): (Conversation, Message) =
        (decode_value(event)?, decode_value(json)?);
    let sender = message.user.clone().or_else(|| message.bot_id.clone());
    let is_own_message = (message.bot_id.is_some() && message.bot_id == bot.other_id)
        || sender.as_ref() == Some(&bot.id);
    if is_own_message || (is_change && !is_content_changed(event, &message)) {
        return Ok(None);
    }

    let (body, attachments) = (render_body(json), list_files(json));
    let forwards = list_forwards(json);
    let mentions_bot = REFERENCE
        .captures_iter(body.as_deref().unwrap_or_default())
        .any(|captures| captures[1].strip_prefix('@') == Some(&bot.id));
    let text = join([body, render_attachments(json)], "\n").unwrap_or_else(|| {
        match (&message.subtype, attachments.is_empty() && forwards.is_empty()) {
            (_, false) => String::new(),
            (Some(subtype), true) => format_placeholder(subtype, None),
            (None, true) => UNSUPPORTED_MESSAGE.to_owned(),
        }
    });
    // The first message of a thread has itself as `thread_ts` once it has replies.
    let thread_id = message.thread_ts.filter(|thread| *thread != message.ts);
    // Under Slack Connect, `team_id` can be the sender's workspace.
    let workspace = callback.pointer("/authorizations/0/team_id").and_then(format_scalar);
    Ok(Some(MessageInput {
        chat: format!("slack:{}", conversation.channel),
        space: workspace.or_else(|| format_scalar(&callback["team_id"])),
        thread_root: thread_id.is_none().then(|| message.ts.clone()),
        thread_id,
        sender,
        sender_name: message.bot_profile.and_then(|profile| profile.name).or(message.username),
        text,
        quotations: forwards,
        attachments,
        is_mention: mentions_bot
            || event_type == "app_mention"
            || message.parent_user_id.is_some_and(|id| bot.has_id(id)),
        is_group: Some(match conversation.channel_type.as_deref() {
            Some(kind) => !matches!(kind, "im" | "app_home"),
            None => !conversation.channel.starts_with('D'),
        }),
        is_bot: message.bot_id.is_some(),
        context_only: is_change || message.edited.is_some(),
        sent_at: parse_timestamp(message.edited.as_ref().map_or(&message.ts, |edit| &edit.ts))
            .map(entity::Timestamp),
        external_id: Some(message.ts),
        ..MessageInput::default()
    }))
}

/// A link preview or a new reply also causes a `message_changed` event.
fn is_content_changed(event: &Value, message: &Message) -> bool {
    let render =
        |json| (render_body(json), render_attachments(json), list_files(json), list_forwards(json));
    match &event["previous_message"] {
        previous if previous["text"].is_string() && message.text.is_some() => {
            render(previous) != render(&event["message"])
        }
        _ => message.edited.is_some(),
    }
}

/// Replaces Slack's references and escapes with the text that the author saw. `names` is keyed by
/// the target of a reference, such as `@U1`.
pub fn convert_markup(text: &str, bot: &Bot, names: &HashMap<String, String>) -> String {
    let text = REFERENCE.replace_all(text, |captures: &Captures| {
        let label = captures.get(2).map(|label| label.as_str()).filter(|label| !label.is_empty());
        match (captures[1].split_at_checked(1), label) {
            (Some(("@", id)), _) if id == bot.id => format!("@{}", bot.name),
            _ if let Some(name) = names.get(&captures[1]) => escape_text(name),
            (Some(("!", _)), Some(label)) => label.to_owned(),
            (Some(("!", group)), None) => format!("@{group}"),
            (Some(("#", _)), Some(label)) => format!("#{label}"),
            (Some(("@", _)), _) | (_, None) => captures[1].to_owned(),
            (_, Some(label)) if is_autolink(label, &captures[1]) => label.to_owned(),
            (_, Some(label)) => format!("{label} ({})", &captures[1]),
        }
    });
    text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

/// Slack links an address that was typed without its scheme.
fn is_autolink(label: &str, url: &str) -> bool {
    matches!(url.strip_suffix(label), Some("" | "http://" | "https://" | "mailto:" | "tel:"))
}
