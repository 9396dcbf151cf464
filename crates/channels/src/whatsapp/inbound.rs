//! Splits a WhatsApp notification into payloads, and converts each to events.

use std::collections::HashMap;

use entity::{Millis, Quotation, QuotationKind};
use serde_json::{Value, json};

use super::model::{Contact, IdChange, Media, Message, Payload, SystemNotice};
use crate::connector::Event;
use crate::decode::{decode_value, format_scalar, get_elements};
use crate::error::ConnectorError;
use crate::text_format::{describe_content, extract_text, format_placeholder, join};
use patchbay_core::routing::message::{Attachment, MessageInput};

/// Returns one payload for each message, failed status, id change and error. A part with an
/// unexpected structure is returned unchanged, and becomes a failed event.
pub fn split_notification(notification: Value) -> Vec<Value> {
    let entries = notification["entry"].as_array();
    if !entries.is_some_and(|entries| entries.iter().all(|entry| entry["changes"].is_array())) {
        return vec![notification];
    }
    let changes = entries.into_iter().flatten().flat_map(|entry| get_elements(&entry["changes"]));
    changes
        .filter(|change| change["field"] == "messages" || change["field"] == "user_id_update")
        .flat_map(|change| split_change(&change["value"]))
        .collect()
}

fn split_change(value: &Value) -> Vec<Value> {
    let contacts: HashMap<&str, &Value> = (get_elements(&value["contacts"]).iter())
        .flat_map(|contact| ["wa_id", "user_id"].map(|key| Some((contact[key].as_str()?, contact))))
        .flatten()
        .collect();
    let mut payloads = Vec::new();
    for (list_name, item_name) in [
        ("user_id_update", "user_id_update"),
        ("messages", "message"),
        ("statuses", "status"),
        ("errors", "error"),
    ] {
        let items = match &value[list_name] {
            Value::Null => &[],
            Value::Array(items) => items.as_slice(),
            item => std::slice::from_ref(item),
        };
        // A status without errors is a delivery or read receipt.
        for item in items.iter().filter(|item| item_name != "status" || !item["errors"].is_null()) {
            let contact = find_sender(item).and_then(|id| contacts.get(id.as_str()?));
            payloads.push(
                json!({ "metadata": value["metadata"], "contact": contact, item_name: item }),
            );
        }
    }
    payloads
}

/// A person with a username may have no phone number in a message.
pub fn find_sender(message: &Value) -> Option<&Value> {
    [&message["from"], &message["from_user_id"]].into_iter().find(|id| format_scalar(id).is_some())
}

pub fn parse_payload(json: &Value, phone_number_id: &str) -> Result<Vec<Event>, ConnectorError> {
    let payload: Payload = decode_value(json)?;
    if payload.metadata.phone_number_id != phone_number_id {
        let recipient = payload.metadata.phone_number_id;
        return Err(ConnectorError::permanent(format!(
            "no account has phone_number_id {recipient}"
        )));
    }
    if let Some(error) = payload.error {
        return Err(ConnectorError::permanent(format!("WhatsApp reported {}", error.describe())));
    }
    if let Some(update) = payload.user_id_update {
        let IdChange { previous, current } = update.user_id;
        return Ok(vec![Event::UserIdChanged { from: previous, to: current }]);
    }
    if let Some(status) = payload.status {
        let cause = status.errors.first().map(|error| error.describe());
        let external_id = status.id;
        return Ok(Vec::from_iter(cause.map(|cause| Event::ReplyBounced { external_id, cause })));
    }
    let message =
        payload.message.ok_or_else(|| ConnectorError::permanent("the event has no message"))?;
    match &message.system {
        Some(notice) => parse_system_notice(&message, notice),
        None => parse_message(&message, &json["message"], payload.contact),
    }
}

fn parse_system_notice(
    message: &Message,
    notice: &SystemNotice,
) -> Result<Vec<Event>, ConnectorError> {
    if !notice.kind.contains("changed_number") && notice.kind != "user_changed_user_id" {
        return Ok(Vec::new());
    }
    let previous_user_id = notice.previous_user_id.as_ref().or(message.from_user_id.as_ref());
    let changes = [(message.from.as_ref(), &notice.wa_id), (previous_user_id, &notice.user_id)];
    let changes: Vec<_> = (changes.into_iter())
        .filter_map(|(from, to)| from.cloned().zip(to.clone()))
        .filter(|(from, to)| !from.is_empty() && !to.is_empty())
        .collect();
    // With an unchanged phone number, the next message links the new user id to it.
    if changes.is_empty() && message.from.is_none() {
        return Err(ConnectorError::permanent(format!("{} has no previous id", notice.kind)));
    }
    let changes = changes.into_iter().filter(|(from, to)| from != to);
    Ok(changes.map(|(from, to)| Event::UserIdChanged { from, to }).collect())
}

fn parse_message(
    message: &Message,
    json: &Value,
    contact: Option<Contact>,
) -> Result<Vec<Event>, ConnectorError> {
    // A reply to a group's message would go to its author alone.
    if message.group_id.is_some() {
        return Err(ConnectorError::permanent("WhatsApp groups are not supported"));
    }
    let sender = (find_sender(json).and_then(format_scalar))
        .ok_or_else(|| ConnectorError::permanent("the message has no `from` or `from_user_id`"))?;
    let (contact_user_id, profile) =
        contact.map(|contact| (contact.user_id, contact.profile)).unwrap_or_default();
    let name = profile.and_then(|profile| profile.name);
    let user_id = message.from_user_id.clone().or(contact_user_id);
    let link = (user_id.filter(|id| !id.is_empty() && *id != sender))
        .map(|user_id| Event::IdentitiesLinked([sender.clone(), user_id]));

    let kind = message.kind.as_str();
    let content = if kind == "edit" { &json["edit"]["message"] } else { json };
    let (text, attachment) = render_content(content)?;
    let original_id = format_scalar(&json[kind]["original_message_id"]);
    let mut input = MessageInput {
        chat: format!("whatsapp:{sender}"),
        chat_name: name.clone(),
        external_id: Some(original_id.unwrap_or_else(|| message.id.clone())),
        sender: Some(sender),
        sender_name: name,
        text,
        attachments: Vec::from_iter(attachment),
        is_group: Some(false),
        context_only: matches!(kind, "edit" | "reaction" | "revoke"),
        sent_at: message
            .timestamp
            .map(|seconds| Millis::from(seconds) * 1000)
            .map(entity::Timestamp),
        ..MessageInput::default()
    };
    let context = &json["context"];
    // WhatsApp sends only the id of a quoted message, by which routing finds its text.
    if let Some(id) =
        format_scalar(&context["id"]).filter(|_| context["referred_product"].is_null())
    {
        input.quotations.push(Quotation { external_id: Some(id), ..Quotation::default() });
    }
    // WhatsApp does not disclose the author of a forwarded message.
    if context["forwarded"] == true || context["frequently_forwarded"] == true {
        input.quotations.push(Quotation {
            kind: QuotationKind::Forward,
            text: Some(std::mem::take(&mut input.text)),
            attachments: std::mem::take(&mut input.attachments),
            ..Quotation::default()
        });
    }
    Ok(link.into_iter().chain([input.into()]).collect())
}

/// The content of a message is in the field that its `type` names.
fn render_content(message: &Value) -> Result<(String, Option<Attachment>), ConnectorError> {
    let kind = message["type"].as_str().unwrap_or("unsupported");
    let content = &message[kind];
    let is_media = matches!(kind, "audio" | "document" | "image" | "sticker" | "video")
        || content["mime_type"].is_string();
    let media: Option<Media> = is_media.then(|| decode_value(content)).transpose()?;
    let text = match kind {
        _ if is_media => Some(format_scalar(&content["caption"]).unwrap_or_default()),
        // The id of one of our buttons is its command.
        "interactive"
            if let Some(id) = content["button_reply"]["id"].as_str()
                && id.starts_with('/') =>
        {
            Some(id.to_owned())
        }
        "text" | "button" | "reaction" | "interactive" => extract_text(content),
        "order" => Some(render_order(content)),
        "revoke" => Some("[message deleted]".to_owned()),
        "unsupported" => Some(format_placeholder(kind, format_scalar(&content["type"]))),
        _ => None,
    };
    let context = &message["context"];
    let annotations = [("referral", message), ("referred_product", context)]
        .map(|(key, parent)| parent.get(key).map(|value| describe_content(key, value)));
    let text = text.unwrap_or_else(|| describe_content(kind, content));
    let text = join([Some(text)].into_iter().chain(annotations), "\n").unwrap_or_default();
    let attachment = media.map(|media| Attachment {
        file_id: Some(media.id),
        name: media.filename,
        mime_type: media.mime_type,
        url: None,
    });
    Ok((text, attachment))
}

fn render_order(order: &Value) -> String {
    let items = get_elements(&order["product_items"]).iter().map(|item| {
        let [quantity, product, price, currency] =
            ["quantity", "product_retailer_id", "item_price", "currency"]
                .map(|key| format_scalar(&item[key]).unwrap_or_default());
        Some(format!("{quantity} x {product} at {price} {currency}"))
    });
    format_placeholder(
        "order",
        join([format_scalar(&order["text"])].into_iter().chain(items), ", "),
    )
}
