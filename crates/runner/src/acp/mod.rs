//! The Agent Client Protocol: one process for each session, which stays warm between turns.

mod connection;
mod content;
mod permission;
mod pool;
mod prompt;
mod session;
mod transcript;

use std::io;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

use agent_client_protocol::v1::schema::ContentBlock;
use anyhow::bail;
use patchbay_core::routing::digest;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::CancellationToken;

use self::connection::Event;
use self::content::{ContentBuilder, render_instructions};
use self::permission::PermissionRequest;
pub use self::pool::SessionPool;
use self::prompt::{PromptCancelled, PromptRun};
use self::session::{AgentSession, SessionState};
use self::transcript::Transcript;
use crate::api::{Report, Turn};
use crate::environment::{build_session_variables, truncate_history};
use crate::ipc::IpcHandler;
use crate::process::CommandError;
use crate::reply_files::FileSource;
use crate::requests::RequestExecutor;
use crate::retry::retry_transient;
use crate::sandbox::VisiblePaths;
use crate::turn::{FinalReply, PermanentError};
use crate::turn_directories::TurnDirectories;
use crate::{Runner, drafts, parse_duration};

#[derive(Clone, Debug, clap::Args)]
pub struct AcpOptions {
    /// How long an ACP agent's process waits for its session's next turn
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = parse_duration)]
    pub idle_timeout: Duration,
    /// How many such processes may wait
    #[arg(long, default_value_t = 4, value_name = "N")]
    pub max_idle: u16,
    /// How long a request to use a tool waits for a person, up to 24h
    #[arg(long, default_value = "5m", value_name = "DURATION", value_parser = parse_approval_timeout)]
    pub approval_timeout: Duration,
    /// The ACP agent's permission mode [default: `default`, if it has that one]
    #[arg(long, value_name = "ID")]
    pub mode: Option<String>,
}

fn parse_approval_timeout(text: &str) -> Result<Duration, String> {
    Some(parse_duration(text)?)
        .filter(|timeout| *timeout <= Duration::from_hours(24))
        .ok_or_else(|| "must be at most 24h".into())
}

impl Runner {
    /// Sends the turn to its session's process, which is started if necessary.
    pub(crate) async fn execute_prompt(
        self: &Arc<Self>,
        turn: &Arc<Turn>,
        report: &mut Report,
        stop: &CancellationToken,
    ) -> anyhow::Result<FinalReply> {
        turn.tools.check_for_acp(self.applies_tool_policy)?;
        let (_session_lock, idle) = self.idle_sessions.take(&turn.session.id).await;
        let (directories, ipc) = self.open_directories(turn).await?;
        let mut agent = self.reuse_or_spawn(idle, turn, &directories).await?;
        let paths = self.sandbox.locate_paths(&directories.get_paths());
        let file_source =
            FileSource::new(&directories.get_paths(), &paths, paths.work.writable.clone());
        let executor = Arc::new(RequestExecutor::new(self.api.clone(), turn.clone(), file_source));
        agent.mcp_server.bind_turn(Some(executor.clone()));

        let (mut requests, finished) = (IpcHandler::new(&executor, ipc), CancellationToken::new());
        let (draft, draft_receiver) = watch::channel(Vec::new());
        let mut transcript = Transcript::default();
        let converse = async {
            let _finished = finished.drop_guard_ref();
            let context =
                TurnContext { runner: self, turn, directories: &directories, paths: &paths, stop };
            context.converse(&mut agent, &mut transcript, &draft).await
        };
        let stream_drafts =
            finished.run_until_cancelled(drafts::stream_output(&self.api, turn, draft_receiver));
        let (stop_reason, handled, _) =
            tokio::join!(converse, requests.handle_until(&finished, stop), stream_drafts);
        agent.mcp_server.bind_turn(None);
        report.usage = transcript.usage;

        if stop_reason.is_ok() {
            agent.stored_state = Some(serde_json::to_string(&agent.state)?);
            report.session_state.clone_from(&agent.stored_state);
        }
        let unfinished;
        if stop_reason.as_ref().err().is_none_or(anyhow::Error::is::<PromptCancelled>) {
            report.log = agent.connection.take_log();
            unfinished = requests.finish(report);
            self.idle_sessions.put(&turn.session, agent, directories);
        } else {
            (report.exit_code, report.log) = agent.terminate().await;
            unfinished = requests.finish(report);
            directories.release().await?;
        }
        handled?;
        let stop_reason = stop_reason?;
        unfinished?;
        if let count @ 1.. = transcript.omitted_block_count {
            report.append_log_line(&format!(
                "omitted {count} blocks that are not text; files go through send_message"
            ));
        }
        let text = transcript.into_reply();
        match stop_reason.as_str() {
            "end_turn" => {}
            "max_tokens" | "max_turn_requests" | "refusal" if text.trim().is_empty() => {
                bail!(PermanentError(format!("the agent stopped with {stop_reason}, and no reply")))
            }
            "max_tokens" | "max_turn_requests" | "refusal" => {
                report.append_log_line(&format!("the agent stopped with {stop_reason}"));
            }
            _ => bail!("the agent's stopReason is `cancelled`, or is invalid"),
        }
        Ok(FinalReply { text, escalates: executor.has_escalated() })
    }

    async fn reuse_or_spawn(
        &self,
        idle: Option<AgentSession>,
        turn: &Turn,
        directories: &TurnDirectories,
    ) -> anyhow::Result<AgentSession> {
        let variables = build_session_variables(&self.options.agent, turn);
        let fingerprint = compute_fingerprint(turn, &variables, directories)?;
        if let Some(agent) = idle {
            let is_current =
                agent.fingerprint == fingerprint && agent.stored_state == turn.stored.state;
            if is_current && agent.connection.is_open() {
                agent.control.set_frozen(false);
                agent.connection.reset_output_limit();
                return Ok(agent);
            }
            agent.terminate().await;
        }
        let launch =
            self.sandbox.build_launch(&directories.get_paths(), directories.access, variables)?;
        AgentSession::spawn(launch, self.options.limits, turn, fingerprint).await
    }
}

/// Covers all that is fixed when a process starts. The inodes show a directory that was replaced.
fn compute_fingerprint(
    turn: &Turn,
    variables: &[(&str, String)],
    directories: &TurnDirectories,
) -> io::Result<String> {
    let paths = directories.get_paths();
    // `ipc/input` is recreated for every turn, and an ACP agent does not use it.
    let session_dirs = paths.session.writable_dirs().filter(|dir| !dir.ends_with("input"));
    let dirs = session_dirs.chain([paths.memory.writable.clone(), paths.work.writable.clone()]);
    let inodes = dirs.map(|dir| Ok(dir.metadata()?.ino())).collect::<io::Result<Vec<_>>>()?;
    let (session, is_trusted) = (&turn.session, directories.access.is_trusted);
    Ok(format!("{:?}", (variables, inodes, is_trusted, &session.created_at, session.erased_at)))
}

struct TurnContext<'a> {
    runner: &'a Runner,
    turn: &'a Turn,
    directories: &'a TurnDirectories,
    paths: &'a VisiblePaths,
    stop: &'a CancellationToken,
}

impl TurnContext<'_> {
    /// Sends the turn's messages and its follow-ups, and returns the last stop reason.
    async fn converse(
        &self,
        agent: &mut AgentSession,
        transcript: &mut Transcript,
        draft: &watch::Sender<Vec<u8>>,
    ) -> anyhow::Result<String> {
        let Self { runner, turn, stop, .. } = *self;
        let deadline = Instant::now() + runner.options.timeout;
        let preparation =
            stop.run_until_cancelled(timeout_at(deadline, self.prepare_prompt(agent)));
        let blocks = preparation.await.ok_or(CommandError::Stopped)?;
        let mut blocks = blocks.map_err(|_| CommandError::TimedOut(runner.options.timeout))??;
        // These are a replayed history, or the output of background work since the last turn.
        for _ in 0..agent.events.len() {
            if let Ok(Event::PermissionRequest(params, responder)) = agent.events.try_recv() {
                drop(PermissionRequest::new(&params, *responder));
            }
        }
        let builder = self.create_content_builder(agent);
        let AgentSession { connection, events, state, supports_steering, .. } = agent;
        *transcript = Transcript::new(state.cost_usd);
        let (connection, session_id) = (&*connection, &state.acp_session_id);
        let has_follow_up = CancellationToken::new();
        let mut run = PromptRun {
            runner,
            turn,
            connection,
            events,
            session_id,
            transcript,
            draft,
            deadline,
            stop,
            has_follow_up: has_follow_up.clone(),
            has_expired_request: CancellationToken::new(),
        };
        let result = loop {
            let has_responded = CancellationToken::new();
            let prompt = async {
                let _has_responded = has_responded.drop_guard_ref();
                run.send_prompt(blocks).await
            };
            let steering = async {
                if !*supports_steering {
                    return Ok(None);
                }
                builder
                    .steer_prompt(
                        turn,
                        (connection, session_id),
                        &mut state.last_seq,
                        &has_responded,
                        &has_follow_up,
                    )
                    .await
            };
            match tokio::try_join!(prompt, steering) {
                Ok((_, Some(follow_up))) => blocks = follow_up,
                result => break result.map(|(stop_reason, _)| stop_reason),
            }
        };
        state.cost_usd = run.transcript.session_cost_usd;
        result
    }

    /// Opens the session if necessary, and returns what the agent has not received yet.
    async fn prepare_prompt(&self, agent: &mut AgentSession) -> anyhow::Result<Vec<ContentBlock>> {
        let Self { runner: Runner { api, options, .. }, turn, .. } = *self;
        let instructions = render_instructions(turn, self.paths);
        let instructions_digest = digest::text(&[&instructions]);
        if !agent.is_open() {
            let (is_trusted, instructions_digest) =
                (self.directories.access.is_trusted, instructions_digest.clone());
            let state = SessionState { is_trusted, instructions_digest, ..Default::default() };
            agent.open(turn, self.paths, &instructions, options.acp.mode.as_deref(), state).await?;
        }
        let mut blocks = Vec::new();
        if agent.state.instructions_digest != instructions_digest {
            blocks.push(ContentBlock::from(format!(
                "<operator_instructions>\nThese replace any earlier ones.\n\n{instructions}\n</operator_instructions>"
            )));
        }
        let (known_seq, first_seq) = (agent.state.last_seq, turn.get_first_seq());
        if options.history > 0 && known_seq + 1 < first_seq {
            let history =
                retry_transient(|| api.fetch_history(turn, options.history, known_seq, first_seq))
                    .await?;
            let history = truncate_history(&history);
            blocks.extend((!history.is_empty()).then(|| ContentBlock::from(history.to_owned())));
        }
        blocks.extend(self.create_content_builder(agent).build_blocks(turn).await?);
        (agent.state.instructions_digest, agent.state.last_seq) =
            (instructions_digest, turn.get_last_seq());
        Ok(blocks)
    }

    fn create_content_builder<'b>(&'b self, agent: &AgentSession) -> ContentBuilder<'b> {
        let (api, session) = (&self.runner.api, &self.directories.session);
        ContentBuilder { api, session, paths: self.paths, accepts_images: agent.accepts_images }
    }
}
