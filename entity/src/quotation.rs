//! A message that another message quotes or forwards.

use std::ops::Not;

use serde::{Deserialize, Serialize};

use crate::message::Attachment;
use crate::{OutboundId, SessionId};

/// The aliases are the names in the API, which a row of `inbound_messages` uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuotationKind {
    /// The sender replied to it, or quoted it.
    #[default]
    #[serde(alias = "REPLY")]
    Reply,
    #[serde(alias = "FORWARD")]
    Forward,
    /// It is the first message of the thread that the sender wrote in.
    #[serde(alias = "THREAD_ROOT")]
    ThreadRoot,
}

/// One element of `messages.quotations`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Quotation {
    pub kind: QuotationKind,
    /// The address of the chat that it was written in, if that is another chat.
    pub chat: Option<String>,
    pub external_id: Option<String>,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    /// Whether the account's own bot wrote it.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_own: bool,
    /// Unset if the text is unknown, withheld or erased.
    pub text: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Set by routing: the stored reply that it is. An erasure of that reply follows this id.
    pub reply_id: Option<OutboundId>,
    /// Set by routing: the sessions that may read it.
    pub session_ids: Vec<SessionId>,
    #[serde(skip_serializing_if = "Not::not")]
    pub is_erased: bool,
}
