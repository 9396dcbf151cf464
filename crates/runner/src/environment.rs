//! A command's standard input and environment variables.

use crate::api::Turn;

const MAX_HISTORY_BYTES: usize = 256 * 1024;

/// Standard input: the conversation so far, then the new messages.
pub fn build_prompt(history: &str, messages: &str) -> String {
    let parts = [truncate_history(history).trim_end(), messages.trim_end()];
    parts.iter().filter(|part| !part.is_empty()).flat_map(|part| [part, "\n"]).collect()
}

/// Returns the last whole elements that fit. Text is escaped, so only a real tag can match.
pub fn truncate_history(history: &str) -> &str {
    let Some(excess) = history.len().checked_sub(MAX_HISTORY_BYTES) else { return history };
    let tail = &history[history.ceil_char_boundary(excess)..];
    let starts = ["<external_message", "<agent_reply"].map(|tag| tail.find(tag));
    starts.into_iter().flatten().min().map_or("", |start| &tail[start..])
}

/// A variable without a value is empty rather than unset, which suits `set -u`.
pub fn build_session_variables(agent: &str, turn: &Turn) -> Vec<(&'static str, String)> {
    vec![
        ("PATCHBAY_AGENT", agent.to_owned()),
        ("PATCHBAY_SESSION_ID", turn.session.id.clone()),
        ("PATCHBAY_TAINT", turn.session.taint.to_string()),
        ("PATCHBAY_MODEL", turn.model.clone().unwrap_or_default()),
        ("PATCHBAY_TIME_ZONE", turn.time_zone.clone()),
        ("PATCHBAY_TOOL_PROFILE", turn.tools.profile.clone().unwrap_or_default()),
        // One per line, since a rule such as `Bash(git log:*)` may contain spaces and commas.
        ("PATCHBAY_ALLOWED_TOOLS", turn.tools.allow.join("\n")),
        ("PATCHBAY_DENIED_TOOLS", turn.tools.deny.join("\n")),
    ]
}

/// Returns the variables that change with each turn, which a long-lived process does not get.
pub fn build_turn_variables(turn: &Turn) -> [(&'static str, String); 3] {
    [
        ("PATCHBAY_TURN_ID", turn.id.clone()),
        ("PATCHBAY_ATTEMPT", turn.attempt.to_string()),
        ("PATCHBAY_CHAT", turn.chat().unwrap_or_default().to_owned()),
    ]
}
