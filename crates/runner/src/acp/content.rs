//! The content of prompts, and the steering of a running one.

use std::time::Duration;

use agent_client_protocol::v1::schema::{ContentBlock, ImageContent};
use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use patchbay_workspace::SessionDirectory;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::connection::AgentConnection;
use crate::api::{Api, Turn};
use crate::attachments::download_all;
use crate::retry::retry_transient;
use crate::sandbox::VisiblePaths;
use crate::turn::STATUS_POLL_INTERVAL;

/// Other images are still files, which the agent can read with its tools.
const MAX_IMAGE_COUNT: usize = 4;
/// As Base64 it is the 5 MiB that model APIs accept.
const MAX_IMAGE_BYTES: u64 = 15 << 18;
const STEERING_TIMEOUT: Duration = Duration::from_secs(30);

pub fn render_instructions(turn: &Turn, paths: &VisiblePaths) -> String {
    let guide = include_str!("guide.md")
        .replace("{workspace}", &paths.workspace.to_string_lossy())
        .replace("{memory}", &paths.memory.writable.to_string_lossy())
        .replace("{work}", &paths.work.writable.to_string_lossy());
    format!("{guide}\n{}", turn.instructions).trim_end().to_owned()
}

/// A sender's claim of a media type is not trusted, since a model API rejects a wrong one.
fn detect_image_type(content: &[u8]) -> Option<&'static str> {
    match content {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xFF, 0xD8, 0xFF, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

/// Converts the messages of a turn to content blocks.
pub struct ContentBuilder<'a> {
    pub api: &'a Api,
    pub session: &'a SessionDirectory,
    pub paths: &'a VisiblePaths,
    pub accepts_images: bool,
}

impl ContentBuilder<'_> {
    pub async fn build_blocks(&self, turn: &Turn) -> anyhow::Result<Vec<ContentBlock>> {
        let prompt = download_all(self.api, turn, self.session, &self.paths.session).await?;
        let mut blocks = vec![ContentBlock::from(prompt.text)];
        // A model API may reject an image, so a further attempt has only the files.
        let includes_images = self.accepts_images && turn.attempt <= 2;
        for path in prompt.file_paths.iter().filter(|_| includes_images) {
            let is_small =
                tokio::fs::metadata(path).await.is_ok_and(|it| it.len() <= MAX_IMAGE_BYTES);
            if is_small && blocks.len() <= MAX_IMAGE_COUNT {
                let content = tokio::fs::read(path).await?;
                if let Some(media_type) = detect_image_type(&content) {
                    let image = ImageContent::new(BASE64_STANDARD.encode(content), media_type);
                    blocks.insert(1, ContentBlock::Image(image));
                }
            }
        }
        Ok(blocks)
    }

    /// Injects follow-ups into the running prompt until `has_responded`, and advances `last_seq`.
    /// Returns one that joined the turn too late for that, and needs a prompt of its own.
    pub async fn steer_prompt(
        &self,
        turn: &Turn,
        (connection, session_id): (&AgentConnection, &str),
        last_seq: &mut i64,
        has_responded: &CancellationToken,
        has_follow_up: &CancellationToken,
    ) -> anyhow::Result<Option<Vec<ContentBlock>>> {
        let mut offered_seq = *last_seq;
        loop {
            let poll = async {
                tokio::time::sleep(STATUS_POLL_INTERVAL).await;
                self.api.fetch_last_seq(turn).await
            };
            match has_responded.run_until_cancelled(poll).await {
                None => return Ok(None),
                Some(Ok(seq)) if seq > offered_seq => offered_seq = seq,
                Some(_) => continue,
            }
            // From here on the messages belong to this turn, so no step may be abandoned.
            let follow_up = match retry_transient(|| self.api.steer_turn(turn, *last_seq)).await {
                Ok(Some(follow_up)) => follow_up,
                Ok(None) => continue,
                // The turn has ended, and its prompt is about to be cancelled.
                Err(error) if error.code() == Some("LEASE_LOST") => return Ok(None),
                Err(error) => return Err(error).context("cannot add a follow-up to the turn"),
            };
            let blocks = self.build_blocks(&follow_up).await?;
            *last_seq = follow_up.get_last_seq();
            offered_seq = *last_seq;
            if has_responded.is_cancelled() {
                return Ok(Some(blocks));
            }
            let params = json!({
                "sessionId": session_id, "prompt": blocks,
                "_meta": { "steering": { "idleBehavior": "promptRequired" } },
            });
            has_follow_up.cancel();
            let request = connection.request_untyped("_session/steering", params);
            let response = tokio::time::timeout(STEERING_TIMEOUT, request).await;
            let response = response.context("the agent did not respond to _session/steering")?;
            match response.as_ref().map(|response| response["outcome"].as_str()) {
                Ok(Some("injected")) => {}
                Ok(Some("startedNewTurn")) => {
                    // Nothing would report the end of that turn.
                    connection.cancel_prompt(session_id);
                    return Ok(Some(blocks));
                }
                _ => return Ok(Some(blocks)),
            }
        }
    }
}
