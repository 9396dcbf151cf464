//! The rules for a file in a reply. Each file is a reply of its own, so it is queued, blocked,
//! retried and erased as text is.

use entity::{OutboundId, OutboundStatus, Timestamp, file, outbound};

use crate::error::{Error, Result};
use crate::limits;

const MAX_FILE_NAME_BYTES: usize = 255;

/// Rejects a `name` that is a path, or that could end a header in a platform's request.
pub fn check_file_name(name: &str) -> Result<()> {
    limits::check_limit("name", name.len(), MAX_FILE_NAME_BYTES, "bytes")?;
    let is_forbidden = |c: char| c.is_control() || matches!(c, '/' | '\\');
    if matches!(name.trim(), "" | "." | "..") || name.contains(is_forbidden) {
        let reason = "must be a file name, without a slash, a backslash or a control character";
        return Err(Error::bad_input("name", reason));
    }
    Ok(())
}

pub fn check_mime_type(mime_type: &str) -> Result<()> {
    limits::check_limit("mimeType", mime_type.len(), MAX_FILE_NAME_BYTES, "bytes")?;
    let is_token = |part: &str| {
        !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
    };
    (mime_type.split_once('/').is_some_and(|(kind, subtype)| is_token(kind) && is_token(subtype)))
        .ok_or_else(|| Error::bad_input("mimeType", "must be TYPE/SUBTYPE, such as image/png"))
}

/// Returns the `text` of the reply that sends `file`.
pub fn format_file_label(file: &file::Metadata) -> String {
    format!("[file: {}]", file.name)
}

/// Returns the reply that informs the chat that the file of `failed` was not delivered.
pub fn build_failure_reply(
    id: OutboundId,
    failed: &outbound::Model,
    now: Timestamp,
) -> outbound::Model {
    outbound::Model {
        id,
        text: format!("{} could not be sent.", failed.text),
        file_id: None,
        completes_turn: false,
        status: OutboundStatus::Pending,
        attempts: 0,
        parts_sent: 0,
        error: None,
        external_id: None,
        created_at: now,
        finished_at: None,
        ..failed.clone()
    }
}
