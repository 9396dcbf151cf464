//! What a runner stores on disk: a workspace for each agent and a directory for each session.
//!
//! A sandboxed command can write only inside leaf directories that are its mount points. It cannot
//! replace those directories, so their paths are trusted and their contents are not.

mod copy;
pub mod data_dir;
mod erasure;
mod files;
mod ipc;
mod memory;
mod quarantine;
mod session;
mod walk;
mod work;
mod workspace;

use std::path::{Path, PathBuf};
use std::{fs, io};

pub use copy::{SkippedPaths, copy_missing};
pub use erasure::{Erasure, ErasureReport};
use files::{check_name, create_private_dir};
pub use files::{ignore_not_found, remove_path, replace_file};
pub use ipc::create_ipc_directories;
pub use memory::{ActiveRun, MemoryIndex};
pub use quarantine::list_quarantined_files;
pub use session::{SessionAccess, SessionDirectory};
pub use walk::open_without_following;
pub use work::{WORK_DIR, WorkInterval};
pub use workspace::{Memory, Workspace};

const WORKSPACES: &str = "workspaces";
const SESSIONS: &str = "sessions";
const QUARANTINE: &str = "quarantine";
/// Identifies the agent or session that owns a directory, since slugs and ids can be reused.
const OWNER_FILE: &str = ".owner";

/// The part of a data directory that belongs to one agent.
#[derive(Clone, Debug)]
pub struct AgentDirectories {
    data_dir: PathBuf,
    slug: String,
}

impl AgentDirectories {
    /// Creates the agent's directories, first retiring those of an earlier agent with this `slug`.
    pub fn open(data_dir: &Path, slug: &str, agent_id: &str) -> io::Result<Self> {
        let agent = Self { data_dir: data_dir.to_owned(), slug: check_name(slug)?.to_owned() };
        agent.claim_dir(&agent.workspace_dir(), agent_id)?;
        agent.claim_dir(&agent.sessions_dir(), agent_id)?;
        Ok(agent)
    }

    /// Returns `None` unless a runner has created the directories of `agent_id` in `data_dir`.
    pub fn open_existing(data_dir: &Path, slug: &str, agent_id: &str) -> io::Result<Option<Self>> {
        let agent = Self { data_dir: data_dir.to_owned(), slug: check_name(slug)?.to_owned() };
        Ok(read_owner(&agent.sessions_dir())?.filter(|owner| owner == agent_id).map(|_| agent))
    }

    fn workspace_dir(&self) -> PathBuf {
        self.data_dir.join(WORKSPACES).join(&self.slug)
    }

    fn memory_dir(&self) -> PathBuf {
        self.workspace_dir().join("memory")
    }

    fn sessions_dir(&self) -> PathBuf {
        self.data_dir.join(SESSIONS).join(&self.slug)
    }

    fn session_dir(&self, session_id: &str) -> io::Result<PathBuf> {
        Ok(self.sessions_dir().join(check_name(session_id)?))
    }

    /// Assigns `dir` to `owner`. A directory without an owner is adopted, so that an operator can
    /// add skills first. Another owner's directory is moved to `retired/`.
    fn claim_dir(&self, dir: &Path, owner: &str) -> io::Result<()> {
        if read_owner(dir)?.as_deref() == Some(owner) {
            return Ok(());
        }
        create_private_dir(&self.data_dir)?;
        // Two runners that start concurrently must not retire each other's new directory.
        let lock = fs::File::create(self.data_dir.join(".folders.lock"))?;
        lock.lock()?;
        if read_owner(dir)?.is_some_and(|current| current != owner) {
            let retired = self.data_dir.join("retired");
            create_private_dir(&retired)?;
            let target = retired.join(format!("{}-{}", self.slug, uuid::Uuid::now_v7()));
            fs::rename(dir, &target)?;
            tracing::warn!(from = %dir.display(), to = %target.display(), "retired the directory of an earlier owner");
        }
        create_private_dir(dir)?;
        replace_file(&dir.join(OWNER_FILE), owner.as_bytes())
    }
}

fn read_owner(dir: &Path) -> io::Result<Option<String>> {
    ignore_not_found(fs::read_to_string(dir.join(OWNER_FILE)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reused_slug_or_session_id_starts_empty() {
        let data_dir = tempfile::tempdir().unwrap();
        let check_and_create_files = |agent_id, created_at| {
            let agent = AgentDirectories::open(data_dir.path(), "wren", agent_id).unwrap();
            let workspace = agent.prepare_workspace("").unwrap();
            let session = agent.open_session("7", created_at, None, SessionAccess::Shared).unwrap();
            let memory = workspace.shared_memory(entity::Classification::Public);
            [memory.writable, session.home_dir()].map(|dir| {
                let existed = dir.join("note").exists();
                fs::write(dir.join("note"), "").unwrap();
                existed
            })
        };
        assert_eq!(check_and_create_files("first", "monday"), [false, false]);
        assert_eq!(check_and_create_files("first", "monday"), [true, true]);
        assert_eq!(check_and_create_files("first", "tuesday"), [true, false]);
        assert_eq!(check_and_create_files("second", "tuesday"), [false, false]);
        assert_eq!(fs::read_dir(data_dir.path().join("retired")).unwrap().count(), 3);
    }

    #[test]
    fn symlink_in_session_directory_is_replaced_and_not_followed() {
        let (data_dir, outside) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let agent = AgentDirectories::open(data_dir.path(), "wren", "id").unwrap();
        let open_session = |id| agent.open_session(id, "monday", None, SessionAccess::Shared);
        let ipc_dir = open_session("7").unwrap().ipc_dir();
        remove_path(&ipc_dir).unwrap();
        std::os::unix::fs::symlink(outside.path(), &ipc_dir).unwrap();
        open_session("7").unwrap();
        assert!(!ipc_dir.is_symlink());
        assert_eq!(fs::read_dir(outside.path()).unwrap().count(), 0);
        assert!(open_session("../7").is_err());
    }
}
