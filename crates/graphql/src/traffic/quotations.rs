//! Quoted and forwarded messages.

use async_graphql::{Enum, InputObject, SimpleObject};

use super::routing::AttachmentInput;

/// How a message refers to another.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::QuotationKind")]
pub enum QuotationKind {
    /// The sender replied to it, or quoted it.
    Reply,
    /// The sender forwarded or shared it.
    Forward,
    /// It is the first message of the thread that the sender wrote in.
    ThreadRoot,
}

/// A message that the routed message quotes or forwards.
#[derive(InputObject)]
pub struct QuotationInput {
    /// By default REPLY.
    kind: Option<QuotationKind>,
    /// The address of the chat that it was written in, if that is another chat of this account.
    chat: Option<String>,
    /// The platform's id of it. It finds a reply or a stored message of this chat.
    external_id: Option<String>,
    /// Its author's bare id on the platform. An unknown author is untrusted.
    sender: Option<String>,
    /// Its author's name for people.
    sender_name: Option<String>,
    /// Whether the account's own bot wrote it.
    is_own: Option<bool>,
    /// By default the text that `externalId` finds.
    text: Option<String>,
    /// Its files.
    attachments: Option<Vec<AttachmentInput>>,
}

impl From<QuotationInput> for entity::Quotation {
    fn from(input: QuotationInput) -> Self {
        Self {
            kind: input.kind.map_or_default(Into::into),
            chat: input.chat,
            external_id: input.external_id,
            sender: input.sender,
            sender_name: input.sender_name,
            is_own: input.is_own.unwrap_or_default(),
            text: input.text,
            attachments: input.attachments.into_iter().flatten().map(Into::into).collect(),
            ..Self::default()
        }
    }
}

/// A quoted or forwarded message. One that is withheld from a session or erased has only its `kind`.
#[derive(SimpleObject)]
pub struct Quotation {
    /// How the message refers to it.
    kind: QuotationKind,
    /// The chat that it was written in, if that is another chat.
    chat: Option<String>,
    /// The platform's id of it.
    external_id: Option<String>,
    /// Its author's bare id on the platform.
    sender: Option<String>,
    /// Its author's name for people.
    sender_name: Option<String>,
    /// Whether the account's own bot wrote it.
    is_own: bool,
    /// Its text.
    text: Option<String>,
}

impl From<entity::Quotation> for Quotation {
    fn from(row: entity::Quotation) -> Self {
        let entity::Quotation {
            kind, chat, external_id, sender, sender_name, is_own, text, ..
        } = row;
        Self { kind: kind.into(), chat, external_id, sender, sender_name, is_own, text }
    }
}
