//! What the namespace REST API needs beyond the configuration's own use cases.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;

use super::Service;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::topology::Agent;

impl Service {
    pub fn require_agent(&self, slug: &str) -> Result<Arc<Agent>> {
        self.get_agent(slug)?.ok_or_else(|| Error::not_found("agent", slug))
    }

    /// An agent may read them too, since they are part of its own.
    pub fn global_instructions(&self) -> Result<String> {
        self.access
            .require_agent_read()
            .map(|_| self.topology().settings().global_instructions.clone())
    }

    /// Creates `sessions/AGENT/SESSION/ipc` with its three directories, and returns its path.
    pub async fn create_ipc_directories(&self, slug: &str, session: &str) -> Result<PathBuf> {
        self.access.require_worker()?;
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        if !session.starts_with(|c: char| c.is_ascii_alphanumeric())
            || session.len() > 128
            || !session.bytes().all(is_allowed)
        {
            let rule =
                "use up to 128 letters, digits, `.`, `_` and `-`, starting with a letter or digit";
            return Err(Error::bad_input("sessionId", rule));
        }
        patchbay_core::draft::check_slug(slug)?;
        let agent = self.require_agent(slug)?;
        let (data_dir, session) = (self.data_dir.clone(), session.to_owned());
        let create = move || {
            patchbay_workspace::create_ipc_directories(data_dir.path(), &agent.slug, &session)
        };
        match tokio::task::spawn_blocking(create).await {
            Ok(Ok(ipc)) => Ok(ipc),
            Ok(Err(error)) if error.kind() == ErrorKind::NotADirectory => Err(Error::conflict(
                "the session's IPC path has a file or symlink where a directory is expected",
            )),
            failure => Err(Error::internal(format!(
                "cannot create IPC directories of agent `{slug}`: {failure:?}"
            ))),
        }
    }
}
