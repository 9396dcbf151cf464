//! Converts the bytes of a mail to the fields that routing needs.

use std::fmt;
use std::sync::Arc;

use entity::Millis;
use mail_parser::{Message, MessageParser, MessagePart, PartKind};
use serde::{Deserialize, Serialize};
use tokio_util::task::AbortOnDropHandle;

use super::address::{
    compute_token, find_chat_token, is_valid_message_id, normalize_address, sign_chat_token,
};
use super::authentication::SenderVerifier;
use super::automation::{Origin, classify_origin};
use super::body::{self, Body};
use crate::error::ConnectorError;
use patchbay_core::limits::{MAX_LIST_LENGTH, MAX_NAME_BYTES};
use patchbay_core::routing::SECOND;
use patchbay_core::routing::message::Attachment;

/// The first entry of `References` is kept, and this many of the last.
const MAX_RECENT_REFERENCES: usize = 20;
/// The bytes of each text part that [`compute_mail_id`] covers.
const HASHED_TEXT_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Deserialize, Serialize)]
pub struct Location {
    pub uid_validity: u32,
    pub uid: u32,
}

#[derive(Deserialize, Serialize)]
pub struct Mail {
    /// The id of the valid DKIM signature, or else the result of [`compute_mail_id`].
    pub id: String,
    /// Every value that `id` can have, whatever the result of the verification.
    pub possible_ids: Vec<String>,
    pub location: Location,
    /// `None` unless `From` has a valid address.
    pub from: Option<String>,
    pub from_name: Option<String>,
    /// Why `from` is only a claim. `None` if the mail is authenticated for its domain.
    pub unverified_reason: Option<String>,
    /// Names the chat if the mail is unverified.
    pub chat_token: String,
    pub origin: Origin,
    pub message_id: Option<String>,
    /// The thread's earlier message ids, oldest first.
    pub references: Vec<String>,
    pub subject: String,
    pub body: Body,
    pub attachments: Vec<Attachment>,
    pub omitted_attachment_count: usize,
    pub stored_at: Millis,
    /// The time of the newest `Received` header, or else `stored_at`.
    pub received_at: Millis,
}

/// `UIDVALIDITY/UID/INDEX/MAIL_ID/MESSAGE_ID`.
pub struct FileId<'a> {
    pub location: Location,
    pub index: usize,
    pub mail_id: &'a str,
    pub message_id: &'a str,
}

impl<'a> FileId<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let [uid_validity, uid, index, mail_id, message_id] =
            Vec::from_iter(text.splitn(5, '/'))[..]
        else {
            return None;
        };
        let location =
            Location { uid_validity: uid_validity.parse().ok()?, uid: uid.parse().ok()? };
        Some(Self { location, index: index.parse().ok()?, mail_id, message_id })
    }
}

impl fmt::Display for FileId<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { location: Location { uid_validity, uid }, index, mail_id, message_id } = self;
        write!(f, "{uid_validity}/{uid}/{index}/{mail_id}/{message_id}")
    }
}

/// Parses and authenticates `content`, which is `None` if the server did not deliver it. It runs
/// in a task of its own, so that a large mail does not delay the renewal of the account's lease.
pub async fn read_mail(
    content: Option<Vec<u8>>,
    location: Location,
    stored_at: Millis,
    verifier: Arc<SenderVerifier>,
    salt: String,
) -> Result<Mail, ConnectorError> {
    let context = format!("the mail with UID {}", location.uid);
    let build_parse_error = || ConnectorError::permanent("it cannot be parsed");
    let task = tokio::spawn(async move {
        let content = content
            .ok_or_else(|| ConnectorError::transient("the IMAP server did not deliver it"))?;
        let message = MessageParser::new().parse(&content).ok_or_else(build_parse_error)?;
        let mut mail = convert_message(&message, location, stored_at, &salt);
        let from = mail.from.as_deref();
        let verdict = verifier.verify(&message, &content, from, stored_at).await?;
        mail.unverified_reason = verdict.unverified_reason.map(str::to_owned);
        mail.possible_ids.extend(verdict.candidate_ids);
        if let Some(id) = verdict.signature_id {
            mail.id = id;
        }
        Ok(mail)
    });
    let result = AbortOnDropHandle::new(task).await.unwrap_or_else(|_| Err(build_parse_error()));
    result.map_err(|error| error.with_context(&context))
}

fn convert_message(message: &Message, location: Location, stored_at: Millis, salt: &str) -> Mail {
    let (id, references) = (compute_mail_id(message), list_references(message));
    let author = message.from().and_then(|list| list.first());
    let from = author.and_then(|author| normalize_address(author.address()?));
    let message_id = message.message_id().filter(|id| is_valid_message_id(id));
    let subject = format_header_text(message.subject().unwrap_or_default());
    let build_attachment = |(index, part): (usize, MessagePart)| {
        let message_id = message_id.unwrap_or_default();
        let mime_type = part.content_type().map(|it| {
            format_header_text(&format!(
                "{}/{}",
                it.ctype(),
                it.subtype().unwrap_or("octet-stream")
            ))
        });
        let name = part.attachment_name().or(part.is_message().then_some("message.eml"));
        Attachment {
            name: name.map(format_header_text),
            mime_type,
            url: None,
            file_id: Some(FileId { location, index, mail_id: &id, message_id }.to_string()),
        }
    };
    let parts = list_attachment_parts(message).take(MAX_LIST_LENGTH);
    let attachments: Vec<_> = parts.enumerate().map(build_attachment).collect();
    let mut tokens = references.iter().rev().filter_map(|id| find_chat_token(id));
    let received_at = message.all_received().next().and_then(|header| header.date());
    let address = from.as_ref().map_or_default(ToString::to_string);
    let is_issued = |token: &&str| *token == sign_chat_token(token, &address, salt);
    let continued_token = tokens.find(is_issued).map(str::to_owned);
    Mail {
        possible_ids: vec![id.clone()],
        location,
        from_name: author.and_then(|author| author.name()).map(format_header_text),
        unverified_reason: None,
        chat_token: continued_token
            .unwrap_or_else(|| sign_chat_token(&compute_token(&[salt, &id]), &address, salt)),
        origin: classify_origin(message),
        from: from.map(|address| address.to_string()),
        message_id: message_id.map(str::to_owned),
        body: body::extract_body(message, &subject, !references.is_empty()),
        omitted_attachment_count: list_attachment_parts(message).count() - attachments.len(),
        attachments,
        stored_at,
        received_at: received_at.map_or(stored_at, |date| date.to_timestamp() * SECOND),
        subject,
        references,
        id,
    }
}

/// Returns an id that every copy of the mail has. `Message-ID` is not enough, because it is
/// optional and some programs reuse one.
pub fn compute_mail_id(message: &Message) -> String {
    let date = message.date().map_or_default(|date| date.to_rfc3339());
    let from = message.from().and_then(|list| list.first()?.address());
    let headers = [message.message_id(), from, message.subject(), Some(&date)];
    let mut parts = Vec::from_iter(headers.map(|text| text.unwrap_or_default().to_owned()));
    let texts = message.text_body().filter_map(|part| part.text_prefix_bytes(HASHED_TEXT_BYTES));
    parts.extend(texts.map(|text| compute_token(&[&text])));
    parts.extend(list_attachment_parts(message).map(|part| {
        format!("{}/{}", part.attachment_name().unwrap_or_default(), part.decoded_len())
    }));
    compute_token(&Vec::from_iter(parts.iter().map(String::as_str)))
}

/// Includes inline images.
pub fn list_attachment_parts<'a>(message: &'a Message) -> impl Iterator<Item = MessagePart<'a>> {
    message.root().parts().filter(|part| {
        let is_text = matches!(part.kind(), PartKind::Text | PartKind::Html);
        !part.is_multipart() && (part.is_attachment() || !is_text)
    })
}

fn list_references(message: &Message) -> Vec<String> {
    let list = message.references().filter(|list| !list.is_empty()).or(message.in_reply_to());
    let ids = list.iter().flat_map(|list| list.iter()).filter(|id| is_valid_message_id(id));
    let mut ids = Vec::from_iter(ids.map(str::to_owned));
    if ids.len() > MAX_RECENT_REFERENCES {
        ids.drain(1..ids.len() - MAX_RECENT_REFERENCES);
    }
    ids
}

/// Returns `text` as one line that is within the limit for names.
pub fn format_header_text(text: &str) -> String {
    text[..text.floor_char_boundary(MAX_NAME_BYTES)]
        .replace(char::is_control, " ")
        .trim()
        .to_owned()
}
