//! Builds a reply. Its only recipient is the address of its chat: `Reply-To` and `Cc` are ignored.

use entity::file;
use lettre::Message;
use lettre::message::header::{ContentTransferEncoding, ContentType, HeaderName, HeaderValue};
use lettre::message::{Attachment, Body, Mailbox, MultiPart, SinglePart};

use super::address::{compute_token, format_reply_id, is_valid_message_id, parse_chat};
use super::automation::PATCHBAY_HEADER;
use super::inbound::Metadata;
use super::mail::format_header_text;
use crate::connector::MessageChunk;
use crate::decode::decode_value;
use crate::error::ConnectorError;
use crate::mentions::replace_with_names;
use crate::split::take_prefix;

/// For a mail that starts a thread, whose subject is its first line.
const MAX_DERIVED_SUBJECT_LENGTH: usize = 70;

/// Returns the `Message-ID` and the mail, which has `file` or else the text of `chunk`.
pub fn build_reply(
    from: &Mailbox,
    chunk: &MessageChunk,
    file: Option<&file::Model>,
) -> Result<(String, Message), ConnectorError> {
    let (recipient, chat_token) = parse_chat(chunk.chat)
        .ok_or_else(|| ConnectorError::permanent("an e-mail chat is NAME@DOMAIN"))?;
    let text = match file {
        Some(file) => file.name.clone(),
        None => replace_with_names(chunk.text, chunk.participants),
    };
    // Equal on every attempt, so that a recipient can drop a repeat. It covers the content, so that
    // nobody else can compute it and forge a bounce.
    let content_hash = file.map_or("", |file| &file.sha256);
    let reply_token = compute_token(&[chunk.idempotency_key, chunk.chat, &text, content_hash]);
    let message_id = format_reply_id(&reply_token, chat_token, from.email.domain());

    let answered = chunk.answered_message.and_then(|message| message.metadata.as_ref());
    let answered: Metadata =
        answered.and_then(|json| decode_value(&json.0).ok()).unwrap_or_default();
    let references = list_references(chunk.thread, &answered);
    let auto_submitted = if references.is_empty() { "auto-generated" } else { "auto-replied" };
    let mut builder = Message::builder()
        .from(from.clone())
        .to(Mailbox::new(None, recipient))
        .message_id(Some(format!("<{message_id}>")))
        .subject(format_subject(&answered.subject, &text));
    for (name, value) in [
        ("Auto-Submitted", auto_submitted),
        ("X-Auto-Response-Suppress", "OOF, AutoReply"),
        (PATCHBAY_HEADER, "reply"),
    ] {
        let name = HeaderName::new_from_ascii_str(name);
        builder = builder.raw_header(HeaderValue::new(name, value.to_owned()));
    }
    if let Some(parent) = references.last() {
        builder = builder.in_reply_to(parent.clone()).references(references.join(" "));
    }
    let message = match file {
        Some(file) => builder.multipart(
            MultiPart::mixed()
                .singlepart(SinglePart::plain(text))
                .singlepart(build_attachment(file)),
        ),
        None => builder.singlepart(SinglePart::plain(text)),
    };
    let message = message
        .map_err(|error| ConnectorError::permanent("cannot build the mail").with_source(error))?;
    Ok((message_id, message))
}

/// Returns the ids in angle brackets, from the thread's root to the answered mail.
fn list_references(thread: Option<&str>, answered: &Metadata) -> Vec<String> {
    let ids = answered.references.iter().chain(&answered.message_id).map(String::as_str);
    let mut ids =
        Vec::from_iter(thread.into_iter().chain(ids).filter(|id| is_valid_message_id(id)));
    ids.dedup();
    ids.iter().map(|id| format!("<{id}>")).collect()
}

fn format_subject(answered_subject: &str, text: &str) -> String {
    let first_line = text.lines().next().unwrap_or_default();
    match format_header_text(answered_subject) {
        subject if subject.is_empty() => {
            format_header_text(take_prefix(first_line, MAX_DERIVED_SUBJECT_LENGTH))
        }
        subject if subject.to_lowercase().starts_with("re:") => subject,
        subject => format!("Re: {subject}"),
    }
}

fn build_attachment(file: &file::Model) -> SinglePart {
    // Base64 keeps line endings, and is not allowed for these two types.
    let is_container = ["multipart/", "message/"].iter().any(|it| file.mime_type.starts_with(it));
    let content_type = ContentType::parse(&file.mime_type).ok().filter(|_| !is_container);
    let content_type = content_type
        .unwrap_or_else(|| ContentType::parse("application/octet-stream").expect("a valid type"));
    let body = Body::new_with_encoding(file.content.clone(), ContentTransferEncoding::Base64);
    Attachment::new(format_header_text(&file.name))
        .body(body.expect("Base64 encodes any bytes"), content_type)
}
