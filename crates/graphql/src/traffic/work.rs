//! What workers, and admins, do with turns.

use async_graphql::{Context, ID, InputObject, Object, SimpleObject};

use super::ItemError;
use super::outbox::OutboundMessage;
use super::turns::Turn;
use crate::arguments::{number, number_or_zero, numbers};
use crate::enums::Classification;
use crate::service;
use patchbay_core::error::Result;
use patchbay_service::long_poll::ClaimOptions;
use patchbay_service::turns::{self, Completion};
use patchbay_store::turns::steering::Steering;
use patchbay_store::turns::{Report, Updated};

/// With none of `inReplyTo`, `chat` and `agent`, it answers the turn's last waking message.
#[derive(InputObject)]
pub struct ReplyInput {
    /// Up to 256 KiB. `<internal>`, `<think>` and `<thinking>` spans are removed. An empty reply, or exactly `NO_REPLY`, is no message.
    pub text: String,
    /// Up to 10 files that this turn uploaded to `POST /files`. Each follows the text as an outbound message of its own.
    pub files: Option<Vec<ID>>,
    /// A message of this session, whose account, chat and thread the reply takes.
    pub in_reply_to: Option<ID>,
    /// Sends it to this chat instead.
    pub chat: Option<String>,
    /// The account of `chat`.
    pub account: Option<String>,
    /// The thread in `chat`; by default none.
    pub thread_id: Option<String>,
    /// Puts it as a question to the agent with this slug. A reply to that agent's answer goes where
    /// a reply to the message at hand would have gone.
    pub agent: Option<String>,
    /// Escalates the chat to a person, as the agent's `escalationMarker` in `text` does.
    pub escalate: Option<bool>,
}

/// How a worker's run ended, for the operator.
#[derive(InputObject)]
pub struct RunReportInput {
    /// The command's exit status.
    pub exit_code: Option<i32>,
    /// Its log; the last 64 KiB are kept.
    pub log: Option<String>,
    /// When the turn completes, this replaces the session's `state` in the same transaction.
    pub session_state: Option<String>,
}

/// One turn of a batch.
#[derive(InputObject)]
pub struct CompleteTurnInput {
    /// The turn's id.
    pub id: ID,
    /// Its replies.
    pub replies: Option<Vec<ReplyInput>>,
    /// How the run ended.
    pub report: Option<RunReportInput>,
}

/// What became of one turn of a batch.
#[derive(SimpleObject)]
pub struct CompleteTurnResult {
    /// The replies that were written.
    pub replies: Vec<OutboundMessage>,
    /// Why the turn was not completed.
    pub error: Option<ItemError>,
}

fn reply_inputs(replies: Vec<ReplyInput>) -> Vec<turns::ReplyInput> {
    let convert = |reply| {
        let ReplyInput { text, files, in_reply_to, chat, account, thread_id, agent, escalate } =
            reply;
        turns::ReplyInput {
            text,
            file_ids: files.iter().flatten().map(number_or_zero).collect(),
            in_reply_to: in_reply_to.as_ref().map(number_or_zero),
            chat,
            account,
            thread_id,
            agent,
            escalates: escalate.unwrap_or(false),
        }
    };
    replies.into_iter().map(convert).collect()
}

fn run_report(report: Option<RunReportInput>) -> Report {
    let convert =
        |RunReportInput { exit_code, log, session_state }| Report { exit_code, log, session_state };
    report.map(convert).unwrap_or_default()
}

fn completion(CompleteTurnInput { id, replies, report }: CompleteTurnInput) -> Completion {
    Completion {
        id: number_or_zero(&id),
        replies: reply_inputs(replies.unwrap_or_default()),
        report: run_report(report),
    }
}

fn written(updated: Updated) -> Vec<OutboundMessage> {
    updated.replies.into_iter().map(OutboundMessage).collect()
}

async fn settle(ctx: &Context<'_>, ids: &[ID], status: entity::TurnStatus) -> Result<Vec<Turn>> {
    Ok(service(ctx)
        .resolve_dead_turns(numbers("turn", ids)?, status)
        .await?
        .into_iter()
        .map(Turn::from)
        .collect())
}

#[derive(Default)]
pub struct WorkMutation;

#[Object]
impl WorkMutation {
    /// Leases up to `limit` turns (1 by default, at most 100) for `leaseSeconds` (60), and waits up to
    /// `waitSeconds` (0, at most 300) for the first. Without `agent`, an admin gets any agent's in rotation.
    async fn claim_turns(
        &self,
        ctx: &Context<'_>,
        agent: Option<String>,
        limit: Option<i32>,
        lease_seconds: Option<i32>,
        wait_seconds: Option<i32>,
    ) -> Result<Vec<Turn>> {
        let claimed = service(ctx)
            .claim_turns(agent.as_deref(), ClaimOptions { limit, lease_seconds, wait_seconds })
            .await?;
        Ok(claimed.into_iter().map(Turn::from).collect())
    }

    /// Finishes the turn's deliveries and writes its replies, together. Repeated, it returns the same
    /// replies and writes nothing. LEASE_LOST once the turn has been leased again.
    async fn complete_turn(
        &self,
        ctx: &Context<'_>,
        id: ID,
        replies: Option<Vec<ReplyInput>>,
        report: Option<RunReportInput>,
    ) -> Result<Vec<OutboundMessage>> {
        service(ctx)
            .complete_turn(completion(CompleteTurnInput { id, replies, report }))
            .await
            .map(written)
    }

    /// Completes up to 1,000 turns; one that is rejected harms no other.
    async fn complete_turns(
        &self,
        ctx: &Context<'_>,
        inputs: Vec<CompleteTurnInput>,
    ) -> Result<Vec<CompleteTurnResult>> {
        let results =
            service(ctx).complete_turns(inputs.into_iter().map(completion).collect()).await?;
        let convert = |result: Result<Updated>| CompleteTurnResult {
            error: result.as_ref().err().map(Into::into),
            replies: result.map(written).unwrap_or_default(),
        };
        Ok(results.into_iter().map(convert).collect())
    }

    /// Writes replies in mid-turn. A repeat writes them again, but one that an earlier attempt at
    /// this turn wrote is returned, and not sent twice.
    async fn send_replies(
        &self,
        ctx: &Context<'_>,
        turn_id: ID,
        replies: Vec<ReplyInput>,
    ) -> Result<Vec<OutboundMessage>> {
        service(ctx)
            .send_replies(number("turn", &turn_id)?, reply_inputs(replies))
            .await
            .map(written)
    }

    /// For the main agent, in mid-turn: writes to every chat that has an enabled wiring and takes replies.
    async fn broadcast(
        &self,
        ctx: &Context<'_>,
        turn_id: ID,
        text: String,
        channel_type: Option<String>,
    ) -> Result<Vec<OutboundMessage>> {
        service(ctx)
            .broadcast(number("turn", &turn_id)?, text, channel_type.as_deref())
            .await
            .map(written)
    }

    /// Makes the lease end `leaseSeconds` (60) from now.
    async fn extend_turn(
        &self,
        ctx: &Context<'_>,
        id: ID,
        lease_seconds: Option<i32>,
    ) -> Result<Turn> {
        Ok(service(ctx).extend_turn(number("turn", &id)?, lease_seconds).await?.turn.into())
    }

    /// Adds to a running turn the follow-ups of its sender, unless the session's `taint` or `heardStranger`
    /// has changed. Returns the turn with only its deliveries after `afterSeq`, or null if it has none.
    async fn steer_turn(
        &self,
        ctx: &Context<'_>,
        id: ID,
        after_seq: i64,
        taint: Classification,
        heard_stranger: bool,
    ) -> Result<Option<Turn>> {
        let steering = Steering {
            turn_id: number("turn", &id)?,
            after_seq,
            taint: taint.into(),
            has_untrusted_sender: heard_stranger,
        };
        Ok(service(ctx).steer_turn(steering).await?.map(Turn::from))
    }

    /// Records a turn's usage so far, also after it has ended. A value never falls, so a repeat adds nothing.
    async fn record_usage(
        &self,
        ctx: &Context<'_>,
        turn_id: ID,
        input_tokens: Option<i32>,
        output_tokens: Option<i32>,
        cost_usd: Option<f64>,
    ) -> Result<Turn> {
        let turn_id = number("turn", &turn_id)?;
        Ok(service(ctx).record_usage(turn_id, input_tokens, output_tokens, cost_usd).await?.into())
    }

    /// Releases the turn, to be retried after a back-off. With `retry: false` it is dead at once.
    async fn fail_turn(
        &self,
        ctx: &Context<'_>,
        id: ID,
        error: Option<String>,
        retry: Option<bool>,
        report: Option<RunReportInput>,
    ) -> Result<Turn> {
        Ok(service(ctx)
            .fail_turn(number("turn", &id)?, error, retry.unwrap_or(true), run_report(report))
            .await?
            .turn
            .into())
    }

    /// Ends a turn that runs or waits for a retry. Its lease is lost, its unsent replies
    /// are discarded, and it is not retried. CONFLICT if it has ended otherwise.
    async fn cancel_turn(&self, ctx: &Context<'_>, id: ID) -> Result<Turn> {
        Ok(service(ctx).cancel_turn(number("turn", &id)?).await?.into())
    }

    /// Delivers the messages of up to 1,000 dead turns again, at the end of their sessions.
    async fn retry_turns(&self, ctx: &Context<'_>, ids: Vec<ID>) -> Result<Vec<Turn>> {
        settle(ctx, &ids, entity::TurnStatus::Retried).await
    }

    /// Discards up to 1,000 dead turns.
    async fn discard_turns(&self, ctx: &Context<'_>, ids: Vec<ID>) -> Result<Vec<Turn>> {
        settle(ctx, &ids, entity::TurnStatus::Discarded).await
    }
}
