//! How a chat shows a turn's request to use a tool, and when the request can be answered.

use entity::{NoticeKind, Timestamp, TurnStatus, outbound, tool_approval, turn};

use super::notice::render_text;
use super::topology::{Agent, Topology};

/// With the rest of the notice, it fits in one message on every platform.
const MAX_SHOWN_CHARS: usize = 700;

/// Whether `request` still waits for an answer. `turn` is the one that made it.
pub fn is_pending(request: &tool_approval::Model, turn: &turn::Model, now: Timestamp) -> bool {
    request.is_approved.is_none() && now < request.expires_at && turn.status == TurnStatus::Leased
}

pub fn render_request(
    topology: &Topology,
    agent: &Agent,
    request: &tool_approval::Model,
) -> String {
    let parts = [Some(&request.title), request.detail.as_ref()];
    let call = Vec::from_iter(parts.into_iter().flatten().map(String::as_str)).join("\n");
    let (name, id) = (agent.name.as_deref().unwrap_or(&agent.slug), request.id.to_string());
    let values = [("agent", name), ("tool", &quote_tool_call(&call)), ("id", &id)];
    render_text(topology.settings(), NoticeKind::ToolRequest, &values)
}

/// Returns `call` as a code block that it cannot close, and in which no character is invisible.
fn quote_tool_call(call: &str) -> String {
    let escape = |character: char| match character {
        '`' => "ˋ".to_owned(),
        '\n' | '\\' | '"' | '\'' => character.to_string(),
        _ => character.escape_debug().to_string(),
    };
    let escaped: String = call.chars().map(escape).collect();
    let shown: String = escaped.chars().take(MAX_SHOWN_CHARS).collect();
    match escaped.chars().count().saturating_sub(MAX_SHOWN_CHARS) {
        0 => format!("```\n{shown}\n```"),
        count => format!("```\n{shown}\n```\n**{count} more characters are not shown here.**"),
    }
}

/// Pressing it sends `command` as a message of the person who pressed it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Button {
    pub label: &'static str,
    pub command: String,
}

/// A tool request's notice has the id of the request.
pub fn list_buttons(reply: &outbound::Model) -> Vec<Button> {
    if reply.notice_kind != Some(NoticeKind::ToolRequest) {
        return Vec::new();
    }
    let build = |(label, verb)| Button { label, command: format!("/{verb} {}", reply.id) };
    [("Approve", "approve"), ("Deny", "deny")].map(build).into()
}
