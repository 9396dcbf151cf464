//! What channels, and admins, do with replies.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::ItemError;
use super::outbox::OutboundMessage;
use crate::arguments::{chat_address, number, number_or_zero, numbers};
use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_service::long_poll::ClaimOptions;
use patchbay_service::outbox::{ChannelFeatures, Held};
use patchbay_store::outbox::operator::ReplyTarget;
use patchbay_store::outbox::recovery::RecoveryAction;

/// One acknowledgement of a batch.
#[derive(InputObject)]
pub struct AckOutboundInput {
    /// The reply's id.
    pub id: ID,
    /// The platform's id of what was sent.
    pub external_id: Option<String>,
}

/// What became of one acknowledgement of a batch.
#[derive(SimpleObject)]
pub struct AckOutboundResult {
    /// The reply.
    pub message: Option<OutboundMessage>,
    /// Why it was not acknowledged.
    pub error: Option<ItemError>,
}

/// Why a reply could not be sent, and when to try again.
#[derive(InputObject)]
pub struct FailOutboundInput {
    /// The cause. An agent may read it, so it must hold no secret.
    pub error: String,
    /// True if another attempt cannot help.
    pub permanent: Option<bool>,
    /// The wait that the platform asked for, in place of the back-off.
    pub retry_after_seconds: Option<i32>,
    /// How many parts of a split reply have gone out.
    pub parts_sent: Option<i32>,
    /// The reply's `attempts` when it was claimed; LEASE_LOST if it has been claimed again since.
    pub attempt: Option<i32>,
}

/// An operator's reply. It names the message that it answers (`inReplyTo`), a `chat` or a `sessionId`.
#[derive(InputObject)]
pub struct OperatorReplyInput {
    /// The text. It may be empty if there are files.
    pub text: String,
    /// Up to 10 files that were uploaded to `POST /files` without a turn. Each is an outbound message of its own.
    pub files: Option<Vec<ID>>,
    /// The chat's address.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// The thread in `chat`.
    pub thread_id: Option<String>,
    /// The session that must contain `inReplyTo`. Without `inReplyTo`, all of its messages must be from one chat and thread.
    pub session_id: Option<ID>,
    /// The message to answer. The reply goes to that message's chat and thread.
    pub in_reply_to: Option<ID>,
    /// Makes a retry safe: for a day, the same request with the same key returns the first reply and writes nothing.
    pub idempotency_key: Option<String>,
}

async fn settle(
    ctx: &Context<'_>,
    ids: &[ID],
    action: RecoveryAction,
) -> Result<Vec<OutboundMessage>> {
    Ok(service(ctx)
        .resolve_failed_replies(numbers("outbound message", ids)?, action)
        .await?
        .into_iter()
        .map(OutboundMessage)
        .collect())
}

#[derive(Default)]
pub struct SendingMutation;

#[Object]
impl SendingMutation {
    /// Leases up to `limit` replies (10 by default, at most 100), one for each chat and thread, for
    /// `leaseSeconds` (60), and waits up to `waitSeconds` (0, at most 300). Without `account`, of every account.
    /// Without `acceptsFiles`, a file fails and the chat is told. Without `replacesDrafts`, a draft is retracted.
    #[expect(clippy::too_many_arguments, reason = "they are the arguments of the field")]
    async fn claim_outbound(
        &self,
        ctx: &Context<'_>,
        channel_type: String,
        account: Option<String>,
        limit: Option<i32>,
        lease_seconds: Option<i32>,
        wait_seconds: Option<i32>,
        accepts_files: Option<bool>,
        replaces_drafts: Option<bool>,
    ) -> Result<Vec<OutboundMessage>> {
        let options = ClaimOptions { limit, lease_seconds, wait_seconds };
        let features = ChannelFeatures {
            accepts_files: accepts_files.unwrap_or(false),
            replaces_drafts: replaces_drafts.unwrap_or(false),
        };
        Ok(service(ctx)
            .claim_outbound(&channel_type, account.as_deref(), options, features)
            .await?
            .into_iter()
            .map(OutboundMessage)
            .collect())
    }

    /// Records that a reply was sent, which frees the next in its chat and thread. It may be repeated.
    async fn ack_outbound(
        &self,
        ctx: &Context<'_>,
        id: ID,
        external_id: Option<String>,
    ) -> Result<OutboundMessage> {
        service(ctx)
            .ack_outbound(number("outbound message", &id)?, external_id.as_deref())
            .await
            .map(OutboundMessage)
    }

    /// Acknowledges up to 1,000 replies; one that is rejected harms no other.
    async fn ack_outbounds(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<AckOutboundInput>,
    ) -> Result<Vec<AckOutboundResult>> {
        let acks =
            inputs.into_iter().map(|ack| (number_or_zero(&ack.id), ack.external_id)).collect();
        let convert = |result: Result<_>| AckOutboundResult {
            error: result.as_ref().err().map(Into::into),
            message: result.ok().map(OutboundMessage),
        };
        Ok(service(ctx).ack_all(acks).await?.into_iter().map(convert).collect())
    }

    /// Records that a reply could not be sent.
    async fn fail_outbound(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: FailOutboundInput,
    ) -> Result<OutboundMessage> {
        let held = Held {
            id: number("outbound message", &id)?,
            attempt: input.attempt,
            parts_sent: input.parts_sent,
        };
        let permanent = input.permanent.unwrap_or(false);
        service(ctx)
            .fail_outbound(held, input.error, permanent, input.retry_after_seconds)
            .await
            .map(OutboundMessage)
    }

    /// Makes a reply's lease end `leaseSeconds` (60) from now, and records how many of its parts have gone out.
    /// With `partExternalId`, a quotation of that part finds the reply.
    async fn extend_outbound(
        &self,
        ctx: &Context<'_>,
        id: ID,
        lease_seconds: Option<i32>,
        parts_sent: Option<i32>,
        attempt: Option<i32>,
        part_external_id: Option<String>,
    ) -> Result<OutboundMessage> {
        let held = Held { id: number("outbound message", &id)?, attempt, parts_sent };
        service(ctx)
            .extend_outbound(held, lease_seconds, part_external_id.as_deref())
            .await
            .map(OutboundMessage)
    }

    /// Queues up to 1,000 failed replies again.
    async fn retry_outbound(
        &self,
        ctx: &Context<'_>,
        ids: Vec<ID>,
    ) -> Result<Vec<OutboundMessage>> {
        settle(ctx, &ids, RecoveryAction::Retry).await
    }

    /// Queues up to 1,000 blocked replies, despite their `blockReason` and despite any pause. One
    /// that has another block stays BLOCKED with that reason, until it is released again.
    async fn release_outbound(
        &self,
        ctx: &Context<'_>,
        ids: Vec<ID>,
    ) -> Result<Vec<OutboundMessage>> {
        settle(ctx, &ids, RecoveryAction::Release).await
    }

    /// Discards up to 1,000 unsent replies.
    async fn discard_outbound(
        &self,
        ctx: &Context<'_>,
        ids: Vec<ID>,
    ) -> Result<Vec<OutboundMessage>> {
        settle(ctx, &ids, RecoveryAction::Discard).await
    }

    /// Writes in a chat in the agent's place. It passes a pause, and the chat's agents get it as context.
    async fn send_operator_reply(
        &self,
        ctx: &Context<'_>,
        input: OperatorReplyInput,
    ) -> Result<OutboundMessage> {
        let chat = chat_address(input.chat.as_deref(), input.account.as_deref())?;
        let thread_id = limits::parse_optional_id("threadId", input.thread_id.as_deref())?;
        let session_id = input.session_id.map(|id| number("session", &id)).transpose()?;
        let message_id = input.in_reply_to.as_ref().map(number_or_zero);
        let target = match (chat, message_id, session_id) {
            (Some(chat), None, None) => ReplyTarget::Chat(chat, thread_id),
            (None, ..) if thread_id.is_some() => {
                return Err(Error::bad_input("threadId", "requires `chat`"));
            }
            (None, Some(message_id), _) => ReplyTarget::Message { message_id, session_id },
            (None, None, Some(session_id)) => ReplyTarget::Session(session_id),
            _ => {
                return Err(Error::bad_input(
                    "chat",
                    "set either `chat`, or one or both of `inReplyTo` and `sessionId`",
                ));
            }
        };
        let file_ids = input.files.iter().flatten().map(number_or_zero).collect();
        let key = input.idempotency_key.as_deref();
        service(ctx).reply_as_operator(target, input.text, file_ids, key).await.map(OutboundMessage)
    }
}
