//! Answers `session/request_permission`, by the tool policy or by asking a person.

use std::time::Duration;

use agent_client_protocol::v1::Responder;
use agent_client_protocol::v1::schema::{
    PermissionOption, PermissionOptionKind, RequestPermissionOutcome, RequestPermissionResponse,
    SelectedPermissionOutcome,
};
use patchbay_client::ClientError;
use patchbay_core::limits::{MAX_NAME_BYTES, MAX_TEXT_BYTES};
use serde::Deserialize;
use serde_json::{Value, json};

use super::transcript::ToolCall;
use crate::api::{Api, Turn};
use crate::mcp::TOOL_PREFIX;
use crate::retry::{retry_server_errors, retry_transient};
use crate::tool_policy::{ToolDecision, ToolPolicy};

const POLL_INTERVAL: Duration = Duration::from_millis(250);
const REQUEST_MUTATION: &str = "mutation ($turn: ID!, $key: String!, $title: String!, $detail: String, $seconds: Int) {
  requestToolApproval(turnId: $turn, key: $key, title: $title, detail: $detail, timeoutSeconds: $seconds) { id status }
}";

/// If it is dropped without an answer, the agent receives `cancelled`.
pub struct PermissionRequest {
    responder: Option<Responder<Value>>,
    options: Vec<PermissionOption>,
}

impl PermissionRequest {
    pub fn new(params: &Value, responder: Responder<Value>) -> Self {
        let options = params["options"].as_array().into_iter().flatten();
        Self {
            responder: Some(responder),
            options: options.flat_map(PermissionOption::deserialize).collect(),
        }
    }

    /// An approval covers one call, so `allow_always` is never selected.
    pub fn can_allow(&self) -> bool {
        self.find_option(PermissionOptionKind::AllowOnce).is_some()
    }

    pub fn answer(mut self, is_allowed: bool) {
        let kind = if is_allowed {
            PermissionOptionKind::AllowOnce
        } else {
            PermissionOptionKind::RejectOnce
        };
        if let Some(option_id) = self.find_option(kind).map(|option| option.option_id.clone()) {
            self.respond(RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(
                option_id,
            )));
        }
    }

    fn find_option(&self, kind: PermissionOptionKind) -> Option<&PermissionOption> {
        self.options.iter().find(|option| option.kind == kind)
    }

    fn respond(&mut self, outcome: RequestPermissionOutcome) {
        if let Some(responder) = self.responder.take() {
            // It fails only if the connection has closed, which the prompt reports.
            let _ = responder.respond(json!(RequestPermissionResponse::new(outcome)));
        }
    }
}

impl Drop for PermissionRequest {
    fn drop(&mut self) {
        self.respond(RequestPermissionOutcome::Cancelled);
    }
}

/// Patchbay's own tools need no approval, because the server authorizes each call.
pub fn decide_by_policy(policy: &ToolPolicy, call: &ToolCall) -> ToolDecision {
    let is_own_tool = call.name.as_ref().is_some_and(|name| name.starts_with(TOOL_PREFIX));
    match policy.decide(&call.list_names()) {
        ToolDecision::Unspecified if is_own_tool => ToolDecision::Allow,
        // A model can write the title, so a match with it alone allows nothing.
        ToolDecision::Allow
            if call.name.is_none() && policy.decide(&[&call.kind]) != ToolDecision::Allow =>
        {
            ToolDecision::Unspecified
        }
        decision => decision,
    }
}

/// Returns the title and the detail of the stored request.
pub fn describe_call(call: &ToolCall) -> (String, Option<String>) {
    let title = match &call.name {
        Some(name) if !call.title.starts_with(name) => format!("{name}: {}", call.title),
        _ => call.title.clone(),
    };
    let input = call.input.as_ref().filter(|input| **input != json!({})).map(Value::to_string);
    let truncate = |text: String, max_bytes: usize| match text.len() > max_bytes {
        true => format!("{} [truncated]", &text[..text.floor_char_boundary(max_bytes - 64)]),
        false => text,
    };
    (truncate(title, MAX_NAME_BYTES), input.map(|input| truncate(input, MAX_TEXT_BYTES)))
}

/// Stores a request, and returns its status once that is no longer `PENDING`.
pub async fn wait_for_approval(
    api: &Api,
    turn: &Turn,
    (title, detail): (String, Option<String>),
    timeout: Duration,
) -> Result<String, ClientError> {
    let (key, seconds) = (uuid::Uuid::now_v7().to_string(), timeout.as_secs().max(1));
    let variables = json!({ "turn": turn.id, "key": key, "title": title, "detail": detail, "seconds": seconds });
    let mut request: Value =
        retry_transient(|| api.call(REQUEST_MUTATION, variables.clone())).await?;
    while request["status"] == "PENDING" {
        tokio::time::sleep(POLL_INTERVAL).await;
        let (query, id) =
            ("query ($id: ID!) { toolApproval(id: $id) { id status } }", request["id"].take());
        request = retry_server_errors(|| api.call(query, json!({ "id": id }))).await?;
    }
    // A request also expires with its turn. The prompt is then cancelled, and so is the request.
    if request["status"] == "EXPIRED" && matches!(api.is_turn_leased(turn).await, Ok(false)) {
        return std::future::pending().await;
    }
    Ok(request["status"].as_str().unwrap_or_default().to_owned())
}
