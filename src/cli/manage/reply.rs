//! `patchbay reply`.

use std::fs::File;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;
use patchbay_client::api::*;
use patchbay_core::limits::{MAX_FILES_PER_REPLY, check_limit};
use patchbay_runner::read_reply_file;

use super::Run;
use super::api::Api;
use super::exit::exit_unless;
use super::output::ToText;

#[derive(Args)]
pub struct ReplyArgs {
    /// The id of the message to answer, as `patchbay tail` prints it
    message_id: String,
    /// The reply's text
    #[arg(required_unless_present = "files")]
    text: Option<String>,
    /// A file of up to 10 MiB to send after the text; may be repeated
    #[arg(long = "file", value_name = "PATH")]
    files: Vec<PathBuf>,
}

impl Run for ReplyArgs {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        check_limit("--file", self.files.len(), MAX_FILES_PER_REPLY, "files")?;
        let mut file_ids = Vec::new();
        for path in &self.files {
            let content = File::open(path).and_then(read_reply_file);
            let content = content.with_context(|| format!("cannot read {}", path.display()))?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            file_ids.push(api.client()?.upload_file(None, &name, content).await?.into());
        }
        let input = OperatorReplyInput {
            text: self.text.unwrap_or_default(),
            files: Some(file_ids),
            in_reply_to: Some(self.message_id.into()),
        };
        let reply = api.execute(SendOperatorReply { input }).await?;
        let thread =
            reply.thread_id.as_ref().map_or_default(|id| format!(", thread {}", id.to_text()));
        let destination = format!("{}{thread}", reply.chat.to_text());
        let message = match &reply.block_reason {
            Some(reason) => format!("Not sent to {destination}: {}.", reason.to_text()),
            None => format!("Queued for {destination}."),
        };
        api.print_result(&reply, message)?;
        exit_unless(reply.block_reason.is_none())
    }
}
