//! Converts a mail to events.
//!
//! Only an authenticated mail has a sender, and reaches the chat of its address. Any other mail has
//! no sender, so no role, approval or sender list applies to it, and it starts a chat of its own.

use entity::{Quotation, QuotationKind, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::address::{format_unverified_chat, is_reply_id};
use super::automation::Origin;
use super::mail::{Location, Mail, format_header_text};
use crate::connector::Event;
use crate::inbox::Inbox;
use crate::text_format::{format_placeholder, join};
use patchbay_core::routing::message::MessageInput;
use patchbay_core::routing::pairing;

/// The address in the chat id of a mail that has no valid `From`.
const UNKNOWN_ADDRESS: &str = "unknown@patchbay.invalid";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Mail(Box<Mail>),
    /// A mail that could not be read.
    Location(Location),
}

/// What a reply needs of the mail that it answers. It is the message's `metadata`.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub subject: String,
    pub message_id: Option<String>,
    pub references: Vec<String>,
}

pub async fn build_events(mail: Mail, own_address: &str, inbox: &Inbox) -> Vec<Event> {
    if matches!(mail.origin, Origin::Patchbay) && mail.from.as_deref() == Some(own_address) {
        return Vec::new();
    }
    let mut message = build_message(&mail);
    if let Some(reason) = &mail.unverified_reason
        && pairing::hash_in(&message.text).is_some()
    {
        inbox.record_error(&format!("a pairing code came in an unverified mail: {reason}")).await;
    }
    let Origin::Report { reply_id, has_failed, status } = mail.origin else {
        return vec![message.into()];
    };
    // The report contains the reply, which must not reach the session of another chat.
    message.text = format_placeholder("delivery report", status.clone());
    (message.attachments, message.quotations, message.metadata) = (Vec::new(), Vec::new(), None);
    // The agent reads the cause, so it has no text from the report.
    let cause =
        format!("the mail bounced{}", status.map_or_default(|it| format!(" with status {it}")));
    let bounce = has_failed.then_some(Event::ReplyBounced { external_id: Some(reply_id), cause });
    bounce.into_iter().chain([message.into()]).collect()
}

fn build_message(mail: &Mail) -> MessageInput {
    let address = mail.from.as_deref().unwrap_or(UNKNOWN_ADDRESS);
    let (chat_id, sender, sender_name, chat_name) = match &mail.unverified_reason {
        None => {
            let name = mail.from_name.clone();
            (address.to_owned(), Some(address.to_owned()), name.clone(), name)
        }
        // The display name is omitted, because it could imitate anyone.
        Some(reason) => {
            let name = format_header_text(&format!("{address} (unverified: {reason})"));
            (format_unverified_chat(address, &mail.chat_token), None, Some(name), None)
        }
    };
    let is_automatic_response = match mail.origin {
        Origin::Person => false,
        Origin::Program => mail.references.iter().any(|id| is_reply_id(id)),
        Origin::Patchbay | Origin::Report { .. } => true,
    };
    let thread_id = mail.references.first().or(mail.message_id.as_ref()).cloned();
    let forward = mail.body.forwarded_text.clone().map(|text| Quotation {
        kind: QuotationKind::Forward,
        text: Some(text),
        ..Quotation::default()
    });
    MessageInput {
        chat: format!("email:{chat_id}"),
        chat_name,
        thread_id: Some(thread_id.unwrap_or_else(|| format!("{}@patchbay.invalid", mail.id))),
        external_id: Some(mail.id.clone()),
        fingerprint_text: Some(String::new()),
        sender,
        sender_name,
        text: format_text(mail),
        attachments: mail.attachments.clone(),
        quotations: Vec::from_iter(forward),
        metadata: Some(json!(Metadata {
            subject: mail.subject.clone(),
            message_id: mail.message_id.clone(),
            references: mail.references.clone(),
        })),
        is_group: Some(false),
        is_bot: !matches!(mail.origin, Origin::Person),
        // It wakes no agent even with `allowBots`, so two mailboxes cannot answer each other.
        context_only: is_automatic_response || mail.from.is_none(),
        // The `Date` header is only a claim.
        sent_at: (mail.stored_at > 0).then_some(Timestamp(mail.stored_at)),
        ..MessageInput::default()
    }
}

fn format_text(mail: &Mail) -> String {
    if let Some(command) = mail.body.find_command() {
        return command.to_owned();
    }
    let subject = (!mail.subject.is_empty()).then(|| format!("Subject: {}", mail.subject));
    let omitted = Some(mail.omitted_attachment_count).filter(|count| *count > 0);
    let omitted = omitted.map(|it| format_placeholder("omitted attachments", Some(it.to_string())));
    join([subject, Some(mail.body.text.clone()), omitted], "\n\n").unwrap_or_default()
}
