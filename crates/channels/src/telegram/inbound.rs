//! Converts a Telegram update to an event.

use entity::{Quotation, QuotationKind, Timestamp};
use serde_json::Value;

use super::model::{Entity, Message, User};
use super::outbound::DIRECT_TOPIC_PREFIX;
use super::{content, quotations, rich_message};
use crate::connector::{Bot, Event};
use crate::decode::{decode_value, format_scalar};
use crate::error::ConnectorError;
use crate::text_format::{UNSUPPORTED_MESSAGE, join};
use patchbay_core::routing::message::MessageInput;

/// The update types that the connector subscribes to.
pub const UPDATE_TYPES: [&str; 5] =
    ["message", "edited_message", "channel_post", "edited_channel_post", "callback_query"];

/// Returns the type and the content of an update that holds a message of any type.
pub fn find_message(update: &Value) -> Option<(&String, &Value)> {
    let mut fields = update.as_object()?.iter();
    fields.find(|(name, _)| name.ends_with("message") || name.ends_with("_post"))
}

pub fn parse_update(update: &Value, bot: &Bot) -> Result<Option<Event>, ConnectorError> {
    decode_value::<serde_json::Map<String, Value>>(update)?;
    let Some((update_type, json)) = find_message(update) else { return Ok(None) };
    if !UPDATE_TYPES.contains(&update_type.as_str()) {
        return Err(ConnectorError::permanent(format!("unsupported update type {update_type}")));
    }
    let message: Message = decode_value(json)?;
    let chat = message.chat.id.to_string();
    if let Some(to) = message.migrate_to_chat_id {
        return Ok(Some(Event::ChatIdChanged { from: chat, to: to.to_string() }));
    }
    if let Some(from) = message.migrate_from_chat_id {
        return Ok(Some(Event::ChatIdChanged { from: from.to_string(), to: chat }));
    }
    // If `sender_chat` is set, `from` is a placeholder that all such senders share.
    let user = message.from.as_ref().filter(|_| message.sender_chat.is_none());
    if is_own_bot(user, bot) || content::is_service_message(json) {
        return Ok(None);
    }
    let sender = (user.map(|user| (user.id, &user.names)))
        .or(message.sender_chat.as_ref().map(|chat| (chat.id, &chat.names)));
    let attachments = content::list_attachments(json);
    let topic = message.message_thread_id.filter(|_| message.is_topic_message);
    let direct_topic = format_scalar(&json["direct_messages_topic"]["topic_id"]);
    let thread_id = (direct_topic.map(|id| format!("{DIRECT_TOPIC_PREFIX}{id}")))
        .or(topic.map(|id| id.to_string()));
    // Outside a topic, `message_thread_id` is the first message of a chain of replies. A channel's
    // post is the first message of its comments.
    let post_id = message.message_id.filter(|_| json["is_automatic_forward"] == true);
    let subthread_id = message.message_thread_id.or(post_id).filter(|_| thread_id.is_none());
    let mut input = MessageInput {
        chat: format!("telegram:{chat}"),
        chat_name: message.chat.names.to_display_name(),
        thread_id,
        subthread_id: subthread_id.map(|id| id.to_string()),
        quotations: Vec::from_iter(quotations::parse_replied_message(json, bot)),
        // Message ids restart when a group becomes a supergroup, which remains the same chat here.
        external_id: message.message_id.map(|id| format!("{chat}/{id}")),
        sender: sender.map(|(id, _)| id.to_string()),
        sender_name: sender.and_then(|(_, names)| names.to_display_name()),
        text: render_text(&message, json, !attachments.is_empty(), bot),
        attachments,
        is_mention: contains_mention(&message, bot)
            || rich_message::contains_mention(&json["rich_message"], bot)
            || is_reply_to_bot(&message, bot),
        is_group: Some(message.chat.kind.as_deref() != Some("private")),
        is_bot: user.is_some_and(|user| user.is_bot),
        context_only: update_type.starts_with("edited_"),
        sent_at: message
            .edit_date
            .or(message.date)
            .map(|seconds| Timestamp(i64::from(seconds) * 1000)),
        ..MessageInput::default()
    };
    if let Some(origin) = json.get("forward_origin").filter(|origin| !origin.is_null()) {
        input.quotations.push(Quotation {
            text: Some(std::mem::take(&mut input.text)),
            attachments: std::mem::take(&mut input.attachments),
            ..quotations::parse_origin(QuotationKind::Forward, origin, bot)
        });
    }
    Ok(Some(input.into()))
}

/// Whether `update` is a channel's post in its discussion group, or a reply to such a post.
pub fn is_post_or_direct_comment(update: &Value) -> bool {
    find_message(update).is_some_and(|(_, message)| {
        [message, &message["reply_to_message"]].iter().any(|it| it["is_automatic_forward"] == true)
    })
}

fn is_own_bot(user: Option<&User>, bot: &Bot) -> bool {
    user.is_some_and(|user| bot.has_id(user.id))
}

fn render_text(message: &Message, json: &Value, has_attachments: bool, bot: &Bot) -> String {
    let own_text = message.text.as_deref().map(|text| strip_command_suffix(text, bot));
    // The URL of a text link is only in its entity.
    let urls = message.entities.iter().map(|entity| entity.url.clone());
    let parts = [own_text].into_iter().chain(urls).chain([content::render_content(json)]);
    let fallback = if has_attachments { "" } else { UNSUPPORTED_MESSAGE };
    join(parts, "\n").unwrap_or_else(|| fallback.to_owned())
}

/// In a group, Telegram's apps send `/new` as `/new@BOT_NAME`.
fn strip_command_suffix(text: &str, bot: &Bot) -> String {
    let first_word = text.split(char::is_whitespace).next().unwrap_or_default();
    match first_word.split_once('@') {
        Some((command, name))
            if command.starts_with('/') && name.eq_ignore_ascii_case(&bot.name) =>
        {
            format!("{command}{}", &text[first_word.len()..])
        }
        _ => text.to_owned(),
    }
}

fn contains_mention(message: &Message, bot: &Bot) -> bool {
    let units: Vec<u16> = message.text.as_deref().unwrap_or_default().encode_utf16().collect();
    let has_bot_name = |entity: &Entity| {
        let covered = units.get(entity.offset..)?.get(..entity.length)?;
        Some(String::from_utf16_lossy(covered).split_once('@')?.1.eq_ignore_ascii_case(&bot.name))
    };
    message.entities.iter().any(|entity| match entity.kind.as_str() {
        "mention" | "bot_command" => has_bot_name(entity) == Some(true),
        "text_mention" => is_own_bot(entity.user.as_ref(), bot),
        _ => false,
    })
}

/// Every message in a topic is formally a reply to the topic's first message, which does not count.
fn is_reply_to_bot(message: &Message, bot: &Bot) -> bool {
    message.reply_to_message.as_ref().is_some_and(|replied| {
        is_own_bot(replied.from.as_ref(), bot) && replied.forum_topic_created.is_none()
    })
}
