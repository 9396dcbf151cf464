//! Quoted and forwarded messages: their validation, and how a session reads them.

use std::borrow::Cow;

use entity::{Quotation, QuotationKind, SessionId, message};

use super::address::ChatAddress;
use super::message::{Attachment, validate_attachment};
use crate::error::Result;
use crate::limits::{self, MAX_NAME_BYTES, parse_optional_id, sanitize_optional_text};

pub(super) const MAX_QUOTATION_COUNT: usize = 20;
const FIELD: &str = "quotations";

/// Validates a channel's `quotations`. The fields that routing sets are reset.
pub(super) fn validate_quotations(quotations: Vec<Quotation>) -> Result<Vec<Quotation>> {
    limits::check_limit(FIELD, quotations.len(), MAX_QUOTATION_COUNT, "quotations")?;
    let text_bytes = quotations.iter().flat_map(|it| &it.text).map(String::len).sum();
    limits::check_limit(FIELD, text_bytes, limits::MAX_TEXT_BYTES, "bytes of text")?;
    let attachment_count = quotations.iter().map(|it| it.attachments.len()).sum();
    limits::check_limit(FIELD, attachment_count, limits::MAX_LIST_LENGTH, "attachments")?;
    let validate = |input: Quotation| {
        let chat = input.chat.map(|chat| ChatAddress::parse(&chat, None)).transpose()?;
        let text = input.text.map(|text| limits::sanitize_text(FIELD, text, usize::MAX));
        let attachments = input.attachments.into_iter().map(validate_attachment);
        Ok(Quotation {
            kind: input.kind,
            chat: chat.map(|chat| chat.jid()),
            external_id: parse_optional_id(FIELD, input.external_id.as_deref())?,
            sender: parse_optional_id(FIELD, input.sender.as_deref())?,
            sender_name: sanitize_optional_text(FIELD, input.sender_name, MAX_NAME_BYTES)?,
            is_own: input.is_own,
            text: text.transpose()?,
            attachments: attachments.collect::<Result<_>>()?,
            ..Quotation::default()
        })
    };
    quotations.into_iter().map(validate).collect()
}

pub fn get_quotations(message: &message::Model) -> &[Quotation] {
    message.quotations.as_deref().map_or(&[], Vec::as_slice)
}

/// Removes the content and the author. Blank attachments keep the indexes of the later ones.
fn withhold_quotation(quotation: &mut Quotation) {
    *quotation = Quotation {
        kind: quotation.kind,
        attachments: vec![Attachment::default(); quotation.attachments.len()],
        is_erased: quotation.is_erased,
        ..Quotation::default()
    };
}

pub fn erase_quotation(quotation: &mut Quotation) {
    quotation.is_erased = true;
    withhold_quotation(quotation);
}

/// Withholds the quotations of `message` that none of `session_ids` may read.
pub fn restrict_to_sessions(message: &mut message::Model, session_ids: &[SessionId]) {
    let quotations = message.quotations.iter_mut().flat_map(|list| list.iter_mut());
    quotations
        .filter(|quotation| !quotation.session_ids.iter().any(|id| session_ids.contains(id)))
        .for_each(withhold_quotation);
}

/// Returns the attachments of `message`, then those of its quotations.
pub fn list_attachments(message: &message::Model) -> impl Iterator<Item = &Attachment> {
    let own = message.attachments.iter().flat_map(|list| list.iter());
    own.chain(get_quotations(message).iter().flat_map(|quotation| &quotation.attachments))
}

/// Returns the sender's text, then each forwarded text after a line that names its author.
pub fn format_text_with_forwards(message: &message::Model) -> Option<Cow<'_, str>> {
    let mut text = Cow::from(message.text.as_deref()?);
    for forward in get_quotations(message).iter().filter(|it| it.kind == QuotationKind::Forward) {
        let author = forward.sender_name.as_ref().map_or_default(|name| format!(" from {name}"));
        let label = format!("[forwarded{author}]");
        let parts = [&*text, &label, forward.text.as_deref().unwrap_or_default()];
        text = Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n").into();
    }
    Some(text)
}
