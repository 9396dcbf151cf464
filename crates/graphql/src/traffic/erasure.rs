//! Erasing a person.

use std::path::PathBuf;

use async_graphql::{Context, Object, SimpleObject};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;

use super::sessions::Session;
use crate::service;

/// The result of an erasure.
#[derive(SimpleObject)]
pub struct Erasure {
    /// How many messages were erased.
    pub message_count: usize,
    /// The sessions that held any of them, or a question that they led to.
    pub sessions: Vec<Session>,
    /// The memory files of these sessions' agents that await review, as in `Query.quarantinedFiles`.
    pub quarantined_files: Vec<String>,
    /// How many sessions still have files in the server's data directory, because a command is
    /// running in them or the server cannot remove them. Their runner completes the erasure.
    pub pending_session_count: usize,
}

#[derive(Default)]
pub struct ErasureQuery;

#[Object]
impl ErasureQuery {
    /// The paths of the memory files that erasures have moved to `quarantine/` in the server's data
    /// directory, because they may hold other people's data too. Restore or delete each. For admins.
    async fn quarantined_files(&self, ctx: &Context<'_>) -> Result<Vec<String>> {
        service(ctx).list_quarantined_files().await.map(format_paths)
    }
}

#[derive(Default)]
pub struct ErasureMutation;

#[Object]
impl ErasureMutation {
    /// Erases the text, files and sender of every message from this identity and those linked to it.
    /// The turns that held them lose their replies, their questions to other agents and their
    /// schedules, and the memory files that they wrote are deleted or quarantined. The sessions lose
    /// their state, run logs and directories, a turn in flight is requeued, and per-person ones are closed.
    async fn erase_person(&self, ctx: &Context<'_>, identity: String) -> Result<Erasure> {
        let identity = Address::parse("identity", &identity)?;
        let (erased, files) = service(ctx).erase_person(&identity).await?;
        Ok(Erasure {
            message_count: erased.messages,
            sessions: erased.sessions.into_iter().map(Session::from).collect(),
            quarantined_files: format_paths(files.quarantined_files),
            pending_session_count: files.pending_session_count,
        })
    }
}

fn format_paths(paths: Vec<PathBuf>) -> Vec<String> {
    paths.iter().map(|path| path.display().to_string()).collect()
}
