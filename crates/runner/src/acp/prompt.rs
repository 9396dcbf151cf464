//! Runs one `session/prompt`, and handles what the agent sends until it responds.

use std::pin::pin;
use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, PromptRequest, ToolCallStatus};
use futures_util::future::BoxFuture;
use futures_util::stream::{FuturesUnordered, StreamExt};
use serde_json::Value;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior, sleep_until};
use tokio_util::sync::CancellationToken;

use super::connection::{AgentConnection, Event};
use super::permission::{PermissionRequest, decide_by_policy, describe_call, wait_for_approval};
use super::transcript::Transcript;
use crate::Runner;
use crate::api::Turn;
use crate::process::CommandError;
use crate::tool_policy::{ToolDecision, ToolPolicyError};

/// How long the agent may take to respond to a prompt after `session/cancel`.
const CANCEL_GRACE_PERIOD: Duration = Duration::from_secs(1);
const DRAFT_INTERVAL: Duration = Duration::from_millis(200);
const MAX_PENDING_APPROVALS: usize = 10;

/// The agent has cancelled its prompt on request, so its process can serve the next turn.
#[derive(Debug, thiserror::Error)]
#[error("the runner cancelled the prompt")]
pub struct PromptCancelled;

type PendingApprovals<'a> = FuturesUnordered<BoxFuture<'a, ()>>;

pub struct PromptRun<'a> {
    pub runner: &'a Runner,
    pub turn: &'a Turn,
    pub connection: &'a AgentConnection,
    pub events: &'a mut UnboundedReceiver<Event>,
    pub session_id: &'a str,
    pub transcript: &'a mut Transcript,
    pub draft: &'a watch::Sender<Vec<u8>>,
    /// Time spent waiting for a person moves it.
    pub deadline: Instant,
    pub stop: &'a CancellationToken,
    /// Cancelled once a follow-up has been injected into a prompt.
    pub has_follow_up: CancellationToken,
    /// Cancelled once a request has expired. Further ones would keep the runner's slot for hours.
    pub has_expired_request: CancellationToken,
}

impl<'a> PromptRun<'a> {
    /// Returns the stop reason.
    pub async fn send_prompt(&mut self, blocks: Vec<ContentBlock>) -> anyhow::Result<String> {
        let (connection, stop) = (self.connection, self.stop);
        let request = PromptRequest::new(self.session_id.to_owned(), blocks);
        let mut response = pin!(connection.request_untyped("session/prompt", request));
        let (mut approvals, mut is_cancelled) = (PendingApprovals::new(), false);
        let mut draft_timer = tokio::time::interval(DRAFT_INTERVAL);
        draft_timer.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let response = loop {
            let (started_at, is_waiting) = (Instant::now(), !approvals.is_empty());
            tokio::select! {
                biased;
                () = stop.cancelled(), if !is_cancelled => {
                    connection.cancel_prompt(self.session_id);
                    approvals.clear();
                    (is_cancelled, self.deadline) = (true, Instant::now() + CANCEL_GRACE_PERIOD);
                    continue;
                }
                () = sleep_until(self.deadline), if !is_waiting => return Err(match is_cancelled {
                    true => CommandError::Stopped,
                    false => CommandError::TimedOut(self.runner.options.timeout),
                }.into()),
                response = &mut response => break response,
                Some(()) = approvals.next() => {}
                _ = draft_timer.tick() => self.update_draft(is_waiting),
                Some(event) = self.events.recv() => {
                    self.handle_event(event, (!is_cancelled).then_some(&mut approvals))?;
                }
            }
            if is_waiting {
                self.deadline += started_at.elapsed();
            }
        };
        drop(approvals);
        // The updates that preceded the response are queued already.
        for _ in 0..self.events.len() {
            let Ok(event) = self.events.try_recv() else { break };
            self.handle_event(event, None)?;
        }
        if let Ok(response) = &response {
            self.transcript.finish_prompt(response, self.has_follow_up.is_cancelled());
        }
        if is_cancelled && connection.is_open() {
            return Err(PromptCancelled.into());
        }
        Ok(response?["stopReason"].as_str().unwrap_or_default().to_owned())
    }

    /// While a request waits, the draft is retracted, so that the reply will follow the request.
    fn update_draft(&self, is_waiting: bool) {
        let text =
            if is_waiting { Vec::new() } else { self.transcript.render_draft().into_bytes() };
        self.draft.send_if_modified(|draft| std::mem::replace(draft, text) != *draft);
    }

    /// Without `approvals`, a permission request is cancelled.
    fn handle_event(
        &mut self,
        event: Event,
        approvals: Option<&mut PendingApprovals<'a>>,
    ) -> anyhow::Result<()> {
        match event {
            // An update of another session is a subagent's.
            Event::Update(params) if params["sessionId"] != self.session_id => Ok(()),
            Event::Update(params) => self.handle_update(&params["update"]),
            Event::PermissionRequest(params, responder) => {
                let request = PermissionRequest::new(&params, *responder);
                approvals.map_or(Ok(()), |approvals| {
                    self.decide(request, &params["toolCall"], approvals)
                })
            }
        }
    }

    fn handle_update(&mut self, update: &Value) -> anyhow::Result<()> {
        if let Some(call) = self.transcript.apply_update(update)?
            && call.status == ToolCallStatus::Completed
            && !call.was_requested
            && decide_by_policy(&self.turn.tools, call) == ToolDecision::Deny
        {
            self.connection.append_log_line(&format!("forbidden tool: {:?}", call.list_names()));
            return Err(ToolPolicyError::Violated.into());
        }
        Ok(())
    }

    fn decide(
        &mut self,
        request: PermissionRequest,
        tool_call: &Value,
        approvals: &mut PendingApprovals<'a>,
    ) -> anyhow::Result<()> {
        let Self { runner, turn, connection, .. } = *self;
        let call = self.transcript.update_tool_call(tool_call)?;
        call.was_requested = true;
        let denial_cause = match decide_by_policy(&turn.tools, call) {
            ToolDecision::Deny => "the tool policy forbids it",
            _ if !request.can_allow() => "the agent offers no `allow_once`",
            ToolDecision::Allow => {
                request.answer(true);
                return Ok(());
            }
            _ if approvals.len() == MAX_PENDING_APPROVALS => "too many requests are pending",
            _ if self.has_expired_request.is_cancelled() => "an earlier request got no answer",
            ToolDecision::Unspecified => {
                let has_expired_request = self.has_expired_request.clone();
                let (description, timeout) =
                    (describe_call(call), runner.options.acp.approval_timeout);
                approvals.push(Box::pin(async move {
                    let status = wait_for_approval(&runner.api, turn, description, timeout).await;
                    if let Err(error) = &status {
                        connection.append_log_line(&format!("cannot request an approval: {error}"));
                    }
                    if status.as_ref().is_ok_and(|status| status == "EXPIRED") {
                        has_expired_request.cancel();
                    }
                    request.answer(status.is_ok_and(|status| status == "APPROVED"));
                }));
                return Ok(());
            }
        };
        connection.append_log_line(&format!("denied {:?}: {denial_cause}", call.list_names()[0]));
        request.answer(false);
        Ok(())
    }
}
