//! Renders the content fields of a Telegram message.
//!
//! The lists here name the fields that are *not* content, so a field that Telegram adds is delivered.

use serde_json::Value;

use super::model::Names;
use super::rich_message::render_rich_message;
use crate::decode::{decode_value, format_scalar, get_elements};
use crate::text_format::{describe_content, extract_text, format_placeholder, join};
use patchbay_core::routing::message::Attachment;

/// Fields that describe a message, or that `inbound` reads.
const METADATA_FIELDS: &str = "message_id message_thread_id direct_messages_topic from sender_chat \
    sender_boost_count sender_business_bot sender_tag receiver_user ephemeral_message_id date \
    guest_query_id business_connection_id chat forward_origin forward_from forward_from_chat \
    forward_from_message_id forward_signature forward_sender_name forward_date is_topic_message \
    is_automatic_forward reply_to_message external_reply quote \
    reply_to_checklist_task_id reply_to_poll_option_id via_bot \
    guest_bot_caller_user guest_bot_caller_chat edit_date has_protected_content is_from_offline \
    is_paid_post media_group_id author_signature paid_star_count text entities caption \
    caption_entities link_preview_options suggested_post_info effect_id show_caption_above_media \
    has_media_spoiler";

/// Fields that mark a service message about the chat itself, which nobody wrote.
const SERVICE_FIELDS: &str = "new_chat_members left_chat_member chat_owner_left chat_owner_changed \
    new_chat_title new_chat_photo delete_chat_photo group_chat_created supergroup_chat_created \
    channel_chat_created message_auto_delete_timer_changed pinned_message connected_website \
    write_access_allowed proximity_alert_triggered boost_added chat_background_set \
    community_chat_added community_chat_joined community_chat_removed direct_message_price_changed \
    forum_topic_created forum_topic_edited forum_topic_closed forum_topic_reopened \
    general_forum_topic_hidden general_forum_topic_unhidden giveaway_created giveaway_completed \
    managed_bot_created paid_message_price_changed suggested_post_approved \
    suggested_post_approval_failed suggested_post_declined suggested_post_paid \
    suggested_post_refunded video_chat_scheduled video_chat_started video_chat_ended \
    video_chat_participants_invited";

/// Fields that an attachment represents completely.
const FILE_FIELDS: &str = "animation audio document photo video video_note voice";

/// Fields whose files are previews.
const PREVIEW_FIELDS: &str = "thumbnail thumb cover qualities";

fn contains_name(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}

fn list_content_fields(message: &Value) -> impl Iterator<Item = (&String, &Value)> {
    let fields = message.as_object().into_iter().flatten();
    fields.filter(|(name, value)| !value.is_null() && !contains_name(METADATA_FIELDS, name))
}

pub fn is_service_message(message: &Value) -> bool {
    list_content_fields(message).any(|(name, _)| contains_name(SERVICE_FIELDS, name))
}

/// Renders every content field but the text, the caption and the files.
pub fn render_content(message: &Value) -> Option<String> {
    let parts = list_content_fields(message).map(|(name, value)| match name.as_str() {
        "rich_message" => render_rich_message(value),
        "sticker" => format_scalar(&value["emoji"]).or_else(|| Some("[sticker]".to_owned())),
        // A venue repeats its location.
        "location" if message["venue"].is_object() => None,
        "checklist" => Some(render_checklist(value)),
        "reply_markup" => Some(describe_content("buttons", value)),
        "invoice" | "successful_payment" | "refunded_payment" => {
            let amount = ["total_amount", "currency"].map(|key| format_scalar(&value[key]));
            let amount = join(amount, " ").map(|amount| format!("{amount} in minor units"));
            Some(format_placeholder(name, join([extract_text(value), amount], ", ")))
        }
        _ if contains_name(FILE_FIELDS, name) && !list_files(name, value).is_empty() => {
            extract_text(value).map(|title| format_placeholder(name, Some(title)))
        }
        // Beside `text`, a field without text or files is new metadata. A placeholder for it would
        // stop `/new` from being a command.
        _ if message["text"].is_string()
            && name != "reply_to_story"
            && (!value.is_object() && !value.is_array()
                || extract_text(value).is_none() && list_files(name, value).is_empty()) =>
        {
            None
        }
        _ => Some(describe_content(name, value)),
    });
    join(parts, "\n")
}

fn render_checklist(checklist: &Value) -> String {
    let tasks = get_elements(&checklist["tasks"]).iter().map(|task| {
        let is_done = task["completion_date"].as_i64().is_some_and(|date| date > 0);
        Some(format!("- [{}] {}", if is_done { 'x' } else { ' ' }, task["text"].as_str()?))
    });
    let title = format_placeholder("checklist", format_scalar(&checklist["title"]));
    join([Some(title)].into_iter().chain(tasks), "\n").unwrap_or_default()
}

/// Returns the author's name in a `MessageOrigin`.
pub fn find_author(origin: &Value) -> Option<String> {
    let name = ["sender_user", "sender_chat", "chat"]
        .into_iter()
        .find_map(|key| decode_value::<Names>(&origin[key]).ok()?.to_display_name())
        .or_else(|| format_scalar(&origin["sender_user_name"]));
    join([name, format_scalar(&origin["author_signature"])], ", ")
}

/// Returns the files at any depth of the content fields.
pub fn list_attachments(message: &Value) -> Vec<Attachment> {
    let mut attachments: Vec<Attachment> = Vec::new();
    for file in list_content_fields(message).flat_map(|(name, value)| list_files(name, value)) {
        // An animation is repeated as `document`.
        if attachments.iter().all(|listed| listed.file_id != file.file_id) {
            attachments.push(file);
        }
    }
    attachments
}

fn list_files(field_name: &str, value: &Value) -> Vec<Attachment> {
    let to_attachment = |file: &Value, default_type: Option<&str>| {
        Some(Attachment {
            file_id: Some(file["file_id"].as_str()?.to_owned()),
            name: format_scalar(&file["file_name"]),
            mime_type: file["mime_type"].as_str().or(default_type).map(str::to_owned),
            url: None,
        })
    };
    match value {
        _ if contains_name(PREVIEW_FIELDS, field_name) => Vec::new(),
        // The sizes of one picture, the largest last.
        Value::Array(sizes) if field_name == "photo" => {
            Vec::from_iter(sizes.last().and_then(|size| to_attachment(size, Some("image/jpeg"))))
        }
        Value::Array(elements) => {
            elements.iter().flat_map(|element| list_files(field_name, element)).collect()
        }
        Value::Object(fields) => match to_attachment(value, None) {
            Some(file) => vec![file],
            None => fields.iter().flat_map(|(name, field)| list_files(name, field)).collect(),
        },
        _ => Vec::new(),
    }
}
