//! An agent's process, and the JSON-RPC connection to it.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error as RpcError, JsonRpcRequest, Lines, UntypedMessage,
    on_receive_notification, on_receive_request,
};
use anyhow::anyhow;
use futures_util::{SinkExt, StreamExt};
use serde::de::IgnoredAny;
use serde_json::Value;
use tokio::process::{ChildStdin, ChildStdout, Command};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_util::codec::{FramedRead, FramedWrite, LinesCodec, LinesCodecError};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::limits::{Limits, estimate_parsed_bytes};
use crate::process::{ChildProcess, CommandError, EXIT_GRACE_PERIOD, LogTail};

const MAX_LINE_BYTES: usize = 16 << 20;
/// From the start of one turn to the start of the next. The SDK's queues have no bound of their own.
const MAX_RECEIVED_BYTES: usize = 128 << 20;
/// What a message costs in those queues, beyond its text.
const LINE_OVERHEAD_BYTES: usize = 256;

pub enum Event {
    /// The parameters of `session/update`.
    Update(Value),
    /// The parameters of `session/request_permission`.
    PermissionRequest(Value, Box<Responder<Value>>),
}

#[derive(Default)]
struct ProcessState {
    /// Why the process ended. The first cause is kept.
    failure: OnceLock<String>,
    exit_code: OnceLock<i32>,
    has_ended: CancellationToken,
    received_bytes: AtomicUsize,
    log: LogTail,
}

/// Dropping it terminates the process.
pub struct AgentConnection {
    rpc: ConnectionTo<Agent>,
    state: Arc<ProcessState>,
    stop: DropGuard,
}

impl AgentConnection {
    pub async fn start(
        command: Command,
        limits: Limits,
    ) -> anyhow::Result<(Self, mpsc::UnboundedReceiver<Event>)> {
        let (mut child, stdin, stdout, stderr) = ChildProcess::spawn(command, limits)?;
        let (state, stop) = (Arc::new(ProcessState::default()), CancellationToken::new());
        let ((rpc_sender, rpc), (event_sender, events)) =
            (oneshot::channel(), mpsc::unbounded_channel());
        let mut connection =
            Box::pin(run_connection(stdin, stdout, state.clone(), event_sender, rpc_sender));
        let log = state.log.clone();
        let mut read_log = tokio::spawn(async move { log.read_from(stderr).await });
        let (task_state, task_stop) = (state.clone(), stop.clone());
        tokio::spawn(async move {
            let failure = tokio::select! {
                exceeded = child.wait() => {
                    if exceeded.is_none() {
                        // Its last messages may still be in the pipe.
                        let _ = timeout(EXIT_GRACE_PERIOD, &mut connection).await;
                    }
                    exceeded.map(CommandError::Exceeded)
                }
                () = &mut connection => {
                    if task_state.failure.get().is_none() {
                        let _ = timeout(EXIT_GRACE_PERIOD, child.wait()).await;
                    }
                    None
                }
                () = task_stop.cancelled() => Some(CommandError::Stopped),
            };
            let exit_code = child.terminate().await.unwrap_or(-1);
            task_state.exit_code.get_or_init(|| exit_code);
            task_state
                .failure
                .get_or_init(|| failure.unwrap_or(CommandError::Exited(exit_code)).to_string());
            let _ = timeout(EXIT_GRACE_PERIOD, &mut read_log).await;
            read_log.abort();
            task_state.has_ended.cancel();
        });
        let stop = stop.drop_guard();
        Ok((Self { rpc: rpc.await?, state, stop }, events))
    }

    /// The agent's error message can quote the prompt, so it goes only into the turn's log.
    pub async fn request<R: JsonRpcRequest>(&self, request: R) -> anyhow::Result<R::Response> {
        let method = request.method().to_owned();
        let response = self.rpc.send_request(request).block_task();
        let error = match self.state.has_ended.run_until_cancelled(response).await {
            Some(Ok(response)) => return Ok(response),
            Some(Err(error)) if self.is_open() => error,
            _ => {
                self.wait_until_ended().await;
                return Err(anyhow!("{}", self.state.failure.get().map_or("", String::as_str)));
            }
        };
        let data = error.data.as_ref().map(Value::to_string).unwrap_or_default();
        self.append_log_line(&format!("{method} failed: {} {data}", error.message));
        Err(anyhow!(
            "{method} failed with error {}; the turn's log has its message",
            i32::from(error.code)
        ))
    }

    /// For the requests whose responses have members that the SDK's types omit.
    pub async fn request_untyped(
        &self,
        method: &str,
        params: impl serde::Serialize,
    ) -> anyhow::Result<Value> {
        self.request(UntypedMessage::new(method, params)?).await
    }

    pub fn cancel_prompt(&self, session_id: &str) {
        let notification =
            agent_client_protocol::v1::schema::CancelNotification::new(session_id.to_owned());
        // After a failure, the prompt's own request reports the closed connection.
        let _ = self.rpc.send_notification(notification);
    }

    pub fn is_open(&self) -> bool {
        self.state.failure.get().is_none()
            && !self.rpc.is_incoming_closed()
            && self.rpc.termination().is_none()
    }

    pub fn reset_output_limit(&self) {
        self.state.received_bytes.store(0, Ordering::Relaxed);
    }

    pub fn append_log_line(&self, line: &str) {
        self.state.log.append(format!("patchbay: {line}\n").as_bytes());
    }

    pub fn take_log(&self) -> String {
        self.state.log.take()
    }

    pub async fn wait_until_ended(&self) {
        self.state.has_ended.cancelled().await;
    }

    /// Returns the exit code and the log.
    pub async fn terminate(self) -> (Option<i32>, String) {
        drop(self.stop);
        self.state.has_ended.cancelled().await;
        (self.state.exit_code.get().copied(), self.state.log.take())
    }
}

/// Returns once the agent closes its output, or violates the protocol.
async fn run_connection(
    stdin: ChildStdin,
    stdout: ChildStdout,
    state: Arc<ProcessState>,
    events: mpsc::UnboundedSender<Event>,
    rpc_sender: oneshot::Sender<ConnectionTo<Agent>>,
) {
    let outgoing = FramedWrite::new(stdin, LinesCodec::new());
    let outgoing = SinkExt::<String>::sink_map_err(outgoing, io::Error::other);
    let incoming = FramedRead::new(stdout, LinesCodec::new_with_max_length(MAX_LINE_BYTES));
    let incoming = incoming.map(move |line| {
        check_line(line, &state)
            .map_err(|cause| io::Error::other(state.failure.get_or_init(|| cause).clone()))
    });
    let update_events = events.clone();
    // Neither handler waits, because it would hold the dispatch loop.
    let _ = Client
        .v1()
        .on_receive_notification(
            async move |message: UntypedMessage, _| {
                if message.method == "session/update" {
                    let _ = update_events.send(Event::Update(message.params));
                }
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |message: UntypedMessage, responder: Responder<Value>, _| {
                if message.method != "session/request_permission" {
                    return responder.respond_with_error(RpcError::method_not_found());
                }
                let _ = events.send(Event::PermissionRequest(message.params, responder.into()));
                Ok(())
            },
            on_receive_request!(),
        )
        .connect_with(Lines::new(outgoing, incoming), async |rpc: ConnectionTo<Agent>| {
            let _ = rpc_sender.send(rpc.clone());
            rpc.incoming_closed().await;
            Ok(())
        })
        .await;
}

/// The SDK would respond to invalid JSON and continue, which leaves a prompt waiting for ever.
fn check_line(
    line: Result<String, LinesCodecError>,
    state: &ProcessState,
) -> Result<String, String> {
    let line = line.map_err(|error| match error {
        LinesCodecError::Io(error) => format!("cannot read the agent's output: {error}"),
        _ => format!("the agent wrote a line of more than {} MiB", MAX_LINE_BYTES >> 20),
    })?;
    let byte_count = estimate_parsed_bytes(&line) + LINE_OVERHEAD_BYTES;
    if state.received_bytes.fetch_add(byte_count, Ordering::Relaxed) + byte_count
        > MAX_RECEIVED_BYTES
    {
        return Err(format!(
            "the agent's output in one turn needs more than {} MiB of memory",
            MAX_RECEIVED_BYTES >> 20
        ));
    }
    let is_object =
        || line.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(&line).is_ok();
    if line.trim().is_empty() || is_object() {
        return Ok(line);
    }
    let excerpt = &line[..line.floor_char_boundary(200)];
    state.log.append(format!("patchbay: not a JSON object: {excerpt}\n").as_bytes());
    Err("the agent wrote invalid JSON to standard output; the turn's log has the line".to_owned())
}
