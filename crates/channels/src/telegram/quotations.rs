//! The message that a Telegram message replies to or forwards.

use entity::{Quotation, QuotationKind};
use serde_json::Value;

use super::content;
use super::model::Names;
use crate::connector::Bot;
use crate::decode::{decode_value, format_scalar};
use crate::text_format::join;

/// Returns a quotation without content, by the author that a `MessageOrigin` names.
pub fn parse_origin(kind: QuotationKind, origin: &Value, bot: &Bot) -> Quotation {
    let sender =
        ["sender_user", "sender_chat", "chat"].map(|key| format_scalar(&origin[key]["id"]));
    let sender = sender.into_iter().flatten().next();
    let chat_id =
        ["chat", "sender_chat"].into_iter().find_map(|key| format_scalar(&origin[key]["id"]));
    Quotation {
        kind,
        chat: chat_id.map(|id| format!("telegram:{id}")),
        is_own: sender.as_ref().is_some_and(|id| bot.has_id(id)),
        sender,
        sender_name: content::find_author(origin),
        ..Quotation::default()
    }
}

/// Returns what `message` replies to. If the sender selected a part of it, that is its text.
pub fn parse_replied_message(message: &Value, bot: &Bot) -> Option<Quotation> {
    let selected_text = format_scalar(&message["quote"]["text"]);
    if let Some(external) = message.get("external_reply").filter(|it| it.is_object()) {
        let quotation = parse_origin(QuotationKind::Reply, &external["origin"], bot);
        let chat = format_scalar(&external["chat"]["id"]).map(|id| format!("telegram:{id}"));
        let chat = chat.or_else(|| quotation.chat.clone());
        return Some(Quotation { chat, text: selected_text, ..quotation });
    }
    let replied = &message["reply_to_message"];
    // Every message in a topic is formally a reply to the topic's service message.
    if content::is_service_message(replied) || (!replied.is_object() && selected_text.is_none()) {
        return None;
    }
    let quotation = match replied.get("forward_origin").filter(|origin| origin.is_object()) {
        Some(origin) => parse_origin(QuotationKind::Reply, origin, bot),
        None => {
            let author = replied.get("sender_chat").unwrap_or(&replied["from"]);
            let is_own = bot.has_id(&author["id"]);
            Quotation {
                // A reply's own external id is the bare message id.
                external_id: format_scalar(&replied["message_id"]).filter(|_| is_own),
                sender: format_scalar(&author["id"]),
                sender_name: decode_value::<Names>(author).ok().and_then(|it| it.to_display_name()),
                is_own,
                ..Quotation::default()
            }
        }
    };
    let [text, caption] = ["text", "caption"].map(|key| format_scalar(&replied[key]));
    let text =
        selected_text.or_else(|| join([text, caption, content::render_content(replied)], "\n"));
    Some(Quotation { text, attachments: content::list_attachments(replied), ..quotation })
}
