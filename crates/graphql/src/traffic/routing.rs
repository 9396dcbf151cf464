//! Routing a message.

use async_graphql::{Context, ID, InputObject, Json, Object, SimpleObject};

use super::quotations::QuotationInput;
use crate::arguments::Time;
use crate::enums::{DropReason, Outcome, Verdict};
use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::batch::{self, RoutingResult};
use patchbay_core::routing::message;

/// A file that came with a message. It needs a `url` or a `fileId`.
#[derive(InputObject)]
pub struct AttachmentInput {
    /// The file's name.
    pub name: Option<String>,
    /// Its media type.
    pub mime_type: Option<String>,
    /// Where to get it. It must hold no secret.
    pub url: Option<String>,
    /// The platform's id of the file.
    pub file_id: Option<String>,
}

impl From<AttachmentInput> for message::Attachment {
    fn from(AttachmentInput { name, mime_type, url, file_id }: AttachmentInput) -> Self {
        Self { name, mime_type, url, file_id }
    }
}

/// A message from a chat.
#[derive(InputObject)]
pub struct MessageInput {
    /// The chat's address, such as `tg:123`.
    pub chat: String,
    /// The bot that saw it; by default `default`.
    pub account: Option<String>,
    /// Names the chat, if it has no name yet.
    pub chat_name: Option<String>,
    /// The thread that it is in.
    pub thread_id: Option<String>,
    /// On a top-level message: the id of the thread that an answer to it would open.
    pub thread_root: Option<String>,
    /// The part of its thread to answer in, such as a review thread. A reply returns it, and it does not affect the session.
    pub subthread_id: Option<String>,
    /// The platform's id of this message. With it, a retry is safe.
    pub external_id: Option<String>,
    /// The sender's bare id on the chat's platform.
    pub sender: Option<String>,
    /// The sender's name for people.
    pub sender_name: Option<String>,
    /// The sender's roles on the platform, for routing rules.
    pub sender_roles: Option<Vec<String>>,
    /// The Discord guild or Slack workspace.
    pub space: Option<String>,
    /// Up to 256 KiB; it may be empty.
    pub text: String,
    /// Up to 100 files.
    pub attachments: Option<Vec<AttachmentInput>>,
    /// Up to 20 messages that it quotes or forwards, with 256 KiB of text and 100 files in all.
    pub quotations: Option<Vec<QuotationInput>>,
    /// Any JSON of up to 64 KiB. It is stored, and routing ignores it.
    pub metadata: Option<Json<serde_json::Value>>,
    /// Whether the platform says that the bot was mentioned.
    pub is_mention: Option<bool>,
    /// Used until the chat's row says which it is; true when omitted.
    pub is_group: Option<bool>,
    /// Whether the sender is a bot.
    pub is_bot: Option<bool>,
    /// Wakes nobody, like an edit.
    pub context_only: Option<bool>,
    /// When it was written; by default now.
    pub sent_at: Option<Time>,
}

impl From<MessageInput> for message::MessageInput {
    fn from(input: MessageInput) -> Self {
        Self {
            chat: input.chat,
            account: input.account,
            chat_name: input.chat_name,
            thread_id: input.thread_id,
            thread_root: input.thread_root,
            subthread_id: input.subthread_id,
            external_id: input.external_id,
            sender: input.sender,
            sender_name: input.sender_name,
            space: input.space,
            text: input.text,
            is_group: input.is_group,
            sender_roles: input.sender_roles.unwrap_or_default(),
            is_mention: input.is_mention.unwrap_or_default(),
            is_bot: input.is_bot.unwrap_or_default(),
            is_from_connector: false,
            context_only: input.context_only.unwrap_or_default(),

            attachments: input.attachments.into_iter().flatten().map(Into::into).collect(),
            quotations: input.quotations.into_iter().flatten().map(Into::into).collect(),
            fingerprint_text: None,
            metadata: input.metadata.map(|json| json.0),
            sent_at: input.sent_at.map(Into::into),
        }
    }
}

pub struct Decision(pub entity::Decision);

/// What one candidate made of a message.
#[Object]
impl Decision {
    /// The agent's slug.
    async fn agent(&self) -> &str {
        &self.0.agent
    }

    /// The verdict.
    async fn verdict(&self) -> Verdict {
        self.0.verdict.into()
    }

    /// True when the message enters this agent's session: to wake it, or as context.
    async fn stored(&self) -> bool {
        self.0.stored
    }

    /// Null when not stored, and in a preview of a session that does not exist yet.
    async fn session_id(&self) -> Option<ID> {
        self.0.session_id.map(ID::from)
    }

    /// Whether the message opened the session.
    async fn session_created(&self) -> bool {
        self.0.session_created
    }

    /// The routing rule that stood in for a wiring; null for a wiring.
    async fn routing_rule_id(&self) -> Option<ID> {
        self.0.rule_id.as_ref().map(ID::from)
    }

    /// One sentence for a person: why this verdict.
    async fn explanation(&self) -> &str {
        &self.0.explanation
    }

    /// The revision of the configuration that made it; null if an earlier release did.
    async fn revision(&self) -> Option<i64> {
        self.0.revision
    }
}

/// What became of a message, and why.
#[derive(SimpleObject)]
pub struct RouteResult {
    /// What became of it.
    pub outcome: Outcome,
    /// Why it was dropped.
    pub reason: Option<DropReason>,
    /// Why an item of a batch is INVALID.
    pub error: Option<String>,
    /// The id under which its decisions can be read again; null in a preview.
    pub message_id: Option<ID>,
    /// One for each candidate, in the order of evaluation.
    pub decisions: Vec<Decision>,
}

impl From<RoutingResult> for RouteResult {
    fn from(routed: RoutingResult) -> Self {
        Self {
            outcome: match routed.outcome {
                batch::Outcome::Delivered => Outcome::Delivered,
                batch::Outcome::Duplicate => Outcome::Duplicate,
                batch::Outcome::Held => Outcome::Held,
                batch::Outcome::Dropped => Outcome::Dropped,
            },
            reason: routed.reason.map(Into::into),
            error: None,
            message_id: routed.message_id.map(ID::from),
            decisions: routed.decisions.into_iter().map(Decision).collect(),
        }
    }
}

fn invalid(error: Error) -> RouteResult {
    RouteResult {
        outcome: Outcome::Invalid,
        reason: None,
        error: Some(error.to_string()),
        message_id: None,
        decisions: Vec::new(),
    }
}

#[derive(Default)]
pub struct RoutingQuery;

#[Object]
impl RoutingQuery {
    /// What routeMessage would decide now. Writes nothing.
    async fn explain_route(&self, ctx: &Context<'_>, input: MessageInput) -> Result<RouteResult> {
        service(ctx).explain(input.into()).await.map(Into::into)
    }
}

#[derive(Default)]
pub struct RoutingMutation;

#[Object]
impl RoutingMutation {
    /// Routes a message.
    async fn route_message(&self, ctx: &Context<'_>, input: MessageInput) -> Result<RouteResult> {
        service(ctx).route(input.into()).await.map(Into::into)
    }

    /// Up to 1,000, in order; the same results as one call each.
    async fn route_messages(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<MessageInput>,
    ) -> Result<Vec<RouteResult>> {
        let needs_decisions = ctx.look_ahead().field("decisions").exists();
        let inputs = inputs.into_iter().map(Into::into).collect();
        let results = service(ctx).route_batch(inputs, needs_decisions).await?;
        Ok(results.into_iter().map(|result| result.map_or_else(invalid, Into::into)).collect())
    }
}
