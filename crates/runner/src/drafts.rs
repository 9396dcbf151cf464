//! Shows a running command's standard output as its turn's draft.

use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;

use crate::api::{Api, Turn};
use crate::retry::retry_transient;

/// Also the delay of the first draft, so that a command that prints only as it exits has none.
const UPDATE_INTERVAL: Duration = Duration::from_secs(1);
const UPDATE_MUTATION: &str =
    "mutation ($id: ID!, $text: String!) { updateDraft(turnId: $id, text: $text) }";

/// Returns once the chat takes no draft, or the server rejects one. The reply is not affected.
pub async fn stream_output(api: &Api, turn: &Turn, mut output: watch::Receiver<Vec<u8>>) {
    while output.changed().await.is_ok() {
        tokio::time::sleep(UPDATE_INTERVAL).await;
        let text = String::from_utf8_lossy(&output.borrow_and_update()).into_owned();
        // The output can end inside a character.
        let text = text.trim_end_matches(char::REPLACEMENT_CHARACTER);
        let update = || api.call(UPDATE_MUTATION, json!({ "id": turn.id, "text": text }));
        match retry_transient(update).await {
            Ok(true) => {}
            Ok(false) => return,
            Err(error) => return tracing::warn!(%error, "cannot update the draft"),
        }
    }
}
