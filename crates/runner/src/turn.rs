//! One turn, from its claim to its completion or failure.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::api::{Report, Turn, Usage};
use crate::retry::{retry_server_errors, retry_transient};
use crate::tool_policy::ToolPolicyError;
use crate::{Protocol, Runner};

/// Bounds how long the command of a cancelled turn keeps running.
pub const STATUS_POLL_INTERVAL: Duration = Duration::from_millis(500);

pub struct FinalReply {
    pub text: String,
    /// Set if the turn has escalated its chat, whose pause would otherwise block this reply.
    pub escalates: bool,
}

/// A failure that another attempt would repeat.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PermanentError(pub String);

impl Runner {
    /// Cancelling `stop` terminates the command.
    #[tracing::instrument(name = "turn", skip_all, fields(
        agent = self.options.agent, turn_id = turn.id, session_id = turn.session.id, attempt = turn.attempt,
    ))]
    pub(super) async fn run_turn(self: Arc<Self>, turn: Turn, stop: CancellationToken) {
        let turn = Arc::new(turn);
        let mut report = Report::default();
        let has_ended = CancellationToken::new();
        let lease_renewal = async {
            tokio::select! {
                () = self.renew_lease_until_lost(&turn) => {}
                () = self.wait_until_turn_ends(&turn) => has_ended.cancel(),
            }
            stop.cancel();
            std::future::pending().await
        };
        let execution = async {
            match self.options.protocol {
                Protocol::Stdio => self.execute_command(&turn, &mut report, &stop).await,
                Protocol::Acp => self.execute_prompt(&turn, &mut report, &stop).await,
            }
        };
        let result = tokio::select! {
            result = execution => result,
            never = lease_renewal => never,
        };
        if report.usage != Usage::default()
            && let Err(error) = retry_transient(|| self.api.record_usage(&turn, report.usage)).await
        {
            tracing::warn!(%error, "cannot record the turn's usage");
        }
        if has_ended.is_cancelled() {
            return tracing::info!("the turn was cancelled or lost its lease; stopped its command");
        }
        let error = match result {
            Ok(FinalReply { text, escalates }) => {
                let escalates = escalates && !text.trim().is_empty();
                match retry_transient(|| self.api.complete_turn(&turn, &text, escalates, &report))
                    .await
                {
                    Ok(_) => {
                        self.failed_turn_id.send_replace(None);
                        return tracing::info!("turn completed");
                    }
                    Err(error) => {
                        anyhow::Error::new(error).context("the server rejected the reply")
                    }
                }
            }
            Err(error) => error,
        };
        self.failed_turn_id.send_replace(Some(turn.id.clone()));
        let should_retry = !error.is::<ToolPolicyError>() && !error.is::<PermanentError>();
        let error = format!("{error:#}");
        // The command's standard error can quote messages, so only the server receives it.
        tracing::warn!(error, exit_code = report.exit_code, "turn failed");
        let fail_turn = || self.api.fail_turn(&turn, &error, should_retry, &report);
        if let Err(error) = retry_transient(fail_turn).await {
            tracing::warn!(%error, "cannot report the turn's failure");
        }
    }

    async fn renew_lease_until_lost(&self, turn: &Turn) {
        loop {
            tokio::time::sleep(self.options.lease / 3).await;
            if let Err(error) = retry_server_errors(|| self.api.extend_lease(turn)).await {
                return tracing::warn!(%error, "lost the lease");
            }
        }
    }

    /// A failed poll is only repeated, because the lease's renewal reports permanent errors.
    async fn wait_until_turn_ends(&self, turn: &Turn) {
        loop {
            tokio::time::sleep(STATUS_POLL_INTERVAL).await;
            if let Ok(false) = self.api.is_turn_leased(turn).await {
                return;
            }
        }
    }
}
