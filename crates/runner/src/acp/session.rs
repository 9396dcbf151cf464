//! One ACP session in its process: starting it, resuming it and configuring it.

use std::path::PathBuf;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{McpServer as McpServerConfig, McpServerStdio};
use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::mpsc::UnboundedReceiver;

use super::connection::{AgentConnection, Event};
use crate::api::Turn;
use crate::limits::Limits;
use crate::mcp::{McpServer, SERVER_NAME};
use crate::sandbox::{Launch, ProcessControl, VisiblePaths};
use crate::tool_policy::ToolPolicy;

/// In this mode Claude, Gemini and Qwen ask before they act. Some start in one where a model decides.
const ASKING_MODE: &str = "default";

/// What `Session.state` holds between turns.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SessionState {
    pub acp_session_id: String,
    /// The last delivery that the agent has received.
    pub last_seq: i64,
    /// Identifies the instructions that the agent has received.
    pub instructions_digest: String,
    /// The session's cumulative cost, as the agent last reported it.
    pub cost_usd: f64,
    pub is_trusted: bool,
}

pub struct AgentSession {
    pub connection: AgentConnection,
    pub events: UnboundedReceiver<Event>,
    pub control: ProcessControl,
    pub mcp_server: McpServer,
    mcp_command: (PathBuf, [String; 2]),
    /// Identifies the mounts and the environment that the process was started with.
    pub fingerprint: String,
    /// `Session.state` as this process last read or wrote it. Another value means another runner.
    pub stored_state: Option<String>,
    /// Its `acp_session_id` is empty until the session is open.
    pub state: SessionState,
    pub accepts_images: bool,
    pub supports_steering: bool,
}

impl AgentSession {
    pub async fn spawn(
        Launch { command, control, mcp_command }: Launch,
        limits: Limits,
        turn: &Turn,
        fingerprint: String,
    ) -> anyhow::Result<Self> {
        let mcp_server = McpServer::start(control.bind_mcp_socket()?, &turn.tools);
        let (connection, events) = AgentConnection::start(command, limits).await?;
        Ok(Self {
            connection,
            events,
            control,
            mcp_server,
            mcp_command,
            fingerprint,
            stored_state: turn.stored.state.clone(),
            state: SessionState::default(),
            accepts_images: false,
            supports_steering: false,
        })
    }

    pub fn is_open(&self) -> bool {
        !self.state.acp_session_id.is_empty()
    }

    /// Resumes the stored session, or else creates one. `fresh_state` has no id yet, and the digest
    /// of `instructions`.
    pub async fn open(
        &mut self,
        turn: &Turn,
        paths: &VisiblePaths,
        instructions: &str,
        mode: Option<&str>,
        fresh_state: SessionState,
    ) -> anyhow::Result<()> {
        // Neither `fs` nor `terminal` is advertised, because they would run outside the sandbox.
        let initialize = json!({
            "protocolVersion": ProtocolVersion::V1,
            "clientCapabilities": { "session": { "tokenUsage": {} } },
            "clientInfo": { "name": "patchbay", "version": env!("CARGO_PKG_VERSION") },
        });
        let agent = self.connection.request_untyped("initialize", initialize).await?;
        ensure!(agent["protocolVersion"] == 1, "the agent does not support version 1 of ACP");
        let capabilities = &agent["agentCapabilities"];
        let supports = |name: &str| capabilities["sessionCapabilities"][name].is_object();
        self.accepts_images = capabilities["promptCapabilities"]["image"] == true;
        self.supports_steering = agent["_meta"]["steering"]["supported"] == true;

        let (program, args) = self.mcp_command.clone();
        let mcp_server =
            McpServerConfig::Stdio(McpServerStdio::new(SERVER_NAME, program).args(args.into()));
        let mut params = json!({
            "cwd": paths.work.writable.to_string_lossy(), "mcpServers": [mcp_server],
            "_meta": { "claudeCode": { "options": build_claude_options(&turn.tools) } },
        });
        if supports("additionalDirectories") {
            params["additionalDirectories"] =
                json!([&paths.workspace, &paths.session].map(|dir| dir.to_string_lossy()));
        }
        if supports("systemPrompt") {
            params["systemPrompt"] =
                json!({ "mode": "append", "content": [{ "type": "text", "text": instructions }] });
        }

        // A session that has read shared memory must not continue with an untrusted sender.
        let stored = self.stored_state.as_deref().and_then(|json| serde_json::from_str(json).ok());
        let stored =
            stored.filter(|state: &SessionState| state.is_trusted == fresh_state.is_trusted);
        let methods = [
            ("session/resume", supports("resume")),
            ("session/load", capabilities["loadSession"] == true),
        ];
        let (response, state) = match self.resume(stored, methods, &params).await {
            Some(resumed) => resumed,
            None => {
                let response = self.connection.request_untyped("session/new", params).await?;
                let id = response["sessionId"].as_str().filter(|id| !id.is_empty());
                let acp_session_id = id.context("session/new returned no sessionId")?.to_owned();
                let mut state = SessionState { acp_session_id, ..fresh_state };
                if !supports("systemPrompt") {
                    state.instructions_digest.clear();
                }
                (response, state)
            }
        };
        self.select_mode(&state.acp_session_id, &response, mode).await?;
        if let Some(model) = &turn.model {
            self.select_model(&state.acp_session_id, &response, model).await?;
        }
        self.state = state;
        // The history that `session/load` replays is not this turn's output.
        self.connection.reset_output_limit();
        Ok(())
    }

    async fn resume(
        &self,
        stored: Option<SessionState>,
        methods: [(&str, bool); 2],
        params: &Value,
    ) -> Option<(Value, SessionState)> {
        let (stored, mut params) = (stored?, params.clone());
        params["sessionId"] = json!(stored.acp_session_id);
        for (method, _) in methods.into_iter().filter(|(_, is_supported)| *is_supported) {
            match self.connection.request_untyped(method, &params).await {
                Ok(response) => return Some((response, stored)),
                Err(error) => tracing::info!(%error, "cannot continue the agent's session"),
            }
        }
        None
    }

    async fn select_mode(
        &self,
        session_id: &str,
        session: &Value,
        mode: Option<&str>,
    ) -> anyhow::Result<()> {
        let modes = session["modes"]["availableModes"].as_array().map_or(&[][..], Vec::as_slice);
        let is_available = |id: &&str| modes.iter().any(|mode| mode["id"] == *id);
        let mode = mode.or(Some(ASKING_MODE).filter(is_available));
        if let Some(mode) = mode.filter(|mode| session["modes"]["currentModeId"] != *mode) {
            let params = json!({ "sessionId": session_id, "modeId": mode });
            let request = self.connection.request_untyped("session/set_mode", params);
            request.await.with_context(|| format!("cannot select the mode {mode:?}"))?;
        }
        Ok(())
    }

    /// An agent that offers no choice finds the model in `PATCHBAY_MODEL`.
    async fn select_model(
        &self,
        session_id: &str,
        session: &Value,
        model: &str,
    ) -> anyhow::Result<()> {
        let list = |value: &'_ Value| value.as_array().cloned().unwrap_or_default();
        let options = list(&session["configOptions"]);
        let Some(option) = options.iter().find(|option| option["category"] == "model") else {
            return Ok(());
        };
        let groups = list(&option["options"]);
        let choices =
            Vec::from_iter(groups.iter().flat_map(|it| list(&it["options"])).chain(groups.clone()));
        // Imported agents name the provider too.
        let bare_name = model.split_once('/').map_or(model, |(_, name)| name);
        let find = |name: &str| choices.iter().find(|it| it["value"] == name || it["name"] == name);
        let choice = find(model).or_else(|| find(bare_name));
        let value = choice.map_or_else(
            || json!(model.trim_start_matches("anthropic/")),
            |it| it["value"].clone(),
        );
        if option["currentValue"] != value {
            let params =
                json!({ "sessionId": session_id, "configId": option["id"], "value": value });
            let request = self.connection.request_untyped("session/set_config_option", params);
            request.await.with_context(|| format!("cannot select the model {model:?}"))?;
        }
        Ok(())
    }

    /// Returns the exit code and the log.
    pub async fn terminate(self) -> (Option<i32>, String) {
        self.connection.terminate().await
    }
}

/// Claude runs read-only tools without asking, so its adapter is told the policy in advance.
fn build_claude_options(policy: &ToolPolicy) -> Value {
    // Its own timers would not fire in a frozen process.
    let mut denied = vec!["CronCreate", "ScheduleWakeup"];
    denied.extend(policy.deny.iter().map(String::as_str));
    // The model can write every source of settings, and could add hooks or permissions there.
    let mut options =
        json!({ "disallowedTools": denied, "settingSources": [], "strictMcpConfig": true });
    let built_in = Vec::from_iter(policy.allow.iter().filter(|rule| !rule.starts_with("mcp__")));
    if !policy.allow.is_empty() && built_in.iter().all(|rule| rule.starts_with(char::is_uppercase))
    {
        options["tools"] = built_in.iter().filter_map(|rule| rule.split('(').next()).collect();
    }
    options
}
