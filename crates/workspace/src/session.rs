//! A session's directory: its home, its own memory, its attachments and its IPC directories.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::files::{create_private_dir, ensure_real_dir, ignore_not_found, replace_file};
use crate::{AgentDirectories, Erasure, Memory};

/// For each session. Anyone who may write in its chat can send files.
const MAX_ATTACHMENT_BYTES: u64 = 512 << 20;
const HOME: &str = "home";
const IPC: &str = "ipc";
const OWN_MEMORY: &str = "own";
/// The working directory of an isolated session, and the mount point of a shared one.
const OWN_WORK: &str = "work";
const ATTACHMENTS: &str = "attachments";
const WRITABLE_DIRS: [&str; 4] = [HOME, "ipc/input", "ipc/messages", "ipc/tasks"];
/// Holds the [`SessionAccess`] of the session's last turn. Version 0.1 did not write it.
const ACCESS_FILE: &str = ".access";

/// Whether a turn reaches the agent's shared memory and writable mounts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SessionAccess {
    Shared,
    Isolated { agent_has_writable_mounts: bool },
}

/// Locked by one turn at a time, across all runners on the machine.
#[derive(Debug)]
pub struct SessionDirectory {
    dir: PathBuf,
    key: String,
    _lock: File,
}

/// `created_at` distinguishes a session from one that had its `id` before a database restore.
pub(crate) fn format_session_key(id: &str, created_at: &str) -> String {
    format!("{id}@{created_at}")
}

impl AgentDirectories {
    /// Opens a session's directory, waiting for any command whose lease expired to exit.
    pub fn open_session(
        &self,
        id: &str,
        created_at: &str,
        erasure: Option<&Erasure>,
        access: SessionAccess,
    ) -> io::Result<SessionDirectory> {
        let dir = self.session_dir(id)?;
        self.claim_dir(&dir, created_at)?;
        let lock = File::open(&dir)?;
        lock.lock()?;
        if let Some(erasure) = erasure {
            self.erase_memory(std::slice::from_ref(erasure))?;
            self.clear_session(erasure)?;
        }
        self.update_access(id, access)?;
        for name in [IPC, OWN_MEMORY, OWN_WORK].iter().chain(&WRITABLE_DIRS) {
            ensure_real_dir(&dir.join(name))?;
        }
        Ok(SessionDirectory { dir, key: format_session_key(id, created_at), _lock: lock })
    }

    /// Holds the home directories that a session had before it lost access to shared data.
    pub(crate) fn trusted_homes_dir(&self, session_id: &str) -> PathBuf {
        self.sessions_dir().join(".trusted-homes").join(session_id)
    }

    /// When a session loses access to shared data, moves away the directories in which its
    /// command may have kept a copy, such as a transcript of the notes that it read.
    fn update_access(&self, session_id: &str, access: SessionAccess) -> io::Result<()> {
        let dir = self.session_dir(session_id)?;
        let current = if access == SessionAccess::Shared { "shared" } else { "isolated" };
        let previous = ignore_not_found(fs::read_to_string(dir.join(ACCESS_FILE)))?;
        if previous.as_deref() == Some(current) {
            return Ok(());
        }
        if let SessionAccess::Isolated { agent_has_writable_mounts } = access
            && dir.join(HOME).try_exists()?
            && (previous.is_some() || agent_has_writable_mounts || self.has_used_memory()?)
        {
            let target = self.trusted_homes_dir(session_id).join(uuid::Uuid::now_v7().to_string());
            create_private_dir(&target)?;
            for name in [IPC, HOME] {
                ensure_real_dir(&dir.join(name))?;
                fs::rename(dir.join(name), target.join(name))?;
            }
            tracing::warn!(to = %target.display(), "the session has an untrusted sender; moved its home directory out of reach");
        }
        replace_file(&dir.join(ACCESS_FILE), current.as_bytes())
    }
}

impl SessionDirectory {
    /// Read-only to a sandboxed command, except for [`Self::writable_dirs`].
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn home_dir(&self) -> PathBuf {
        self.dir.join(HOME)
    }

    pub fn ipc_dir(&self) -> PathBuf {
        self.dir.join(IPC)
    }

    pub fn writable_dirs(&self) -> impl Iterator<Item = PathBuf> {
        WRITABLE_DIRS.iter().map(|name| self.dir.join(name))
    }

    /// The memory of an isolated session.
    pub fn own_memory(&self) -> Memory {
        Memory { writable: self.dir.join(OWN_MEMORY), read_only: Vec::new() }
    }

    /// The working directory of an isolated session.
    pub fn own_work(&self) -> Memory {
        Memory { writable: self.dir.join(OWN_WORK), read_only: Vec::new() }
    }

    pub(crate) fn key(&self) -> String {
        self.key.clone()
    }

    /// Returns the file's path relative to the session's directory.
    pub async fn save_attachment(&self, name: &str, content: Vec<u8>) -> io::Result<PathBuf> {
        let relative_path = Path::new(ATTACHMENTS).join(name);
        let (dir, path) = (self.dir.join(ATTACHMENTS), self.dir.join(&relative_path));
        let save = move || {
            ensure_real_dir(&dir)?;
            evict_oldest_files(&dir, MAX_ATTACHMENT_BYTES.saturating_sub(content.len() as u64))?;
            replace_file(&path, &content)
        };
        tokio::task::spawn_blocking(save).await?.map(|()| relative_path)
    }
}

/// Deletes the oldest files in `dir` until the rest fit in `capacity` bytes.
fn evict_oldest_files(dir: &Path, mut capacity: u64) -> io::Result<()> {
    let describe_file = |entry: io::Result<fs::DirEntry>| {
        let entry = entry.ok()?;
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((std::cmp::Reverse(metadata.modified().ok()?), metadata.len(), entry.path()))
    };
    let mut files: Vec<_> = fs::read_dir(dir)?.filter_map(describe_file).collect();
    files.sort();
    for (_, size, path) in files {
        match capacity.checked_sub(size) {
            Some(remaining) => capacity = remaining,
            None => drop(ignore_not_found(fs::remove_file(path))?),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, UNIX_EPOCH};

    use super::*;

    #[test]
    fn oldest_attachments_are_evicted_over_capacity() {
        let dir = tempfile::tempdir().unwrap();
        for (name, modified_at) in [("old", 1), ("newer", 2), ("newest", 3)] {
            let file = File::create(dir.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(UNIX_EPOCH + Duration::from_secs(modified_at)).unwrap();
        }
        evict_oldest_files(dir.path(), 25).unwrap();
        assert_eq!(
            ["old", "newer", "newest"].map(|name| dir.path().join(name).exists()),
            [false, true, true]
        );
    }

    #[test]
    fn isolated_session_of_version_0_1_keeps_its_home_only_without_shared_data() {
        for (has_note, agent_has_writable_mounts) in [(false, false), (true, false), (false, true)]
        {
            let data_dir = tempfile::tempdir().unwrap();
            let agent = AgentDirectories::open(data_dir.path(), "wren", "id").unwrap();
            agent.prepare_workspace("").unwrap();
            if has_note {
                fs::write(agent.memory_dir().join("public/note"), "note").unwrap();
            }
            let transcript = data_dir.path().join("sessions/wren/7/home/transcript");
            fs::create_dir_all(transcript.parent().unwrap()).unwrap();
            fs::write(&transcript, "note").unwrap();

            let access = SessionAccess::Isolated { agent_has_writable_mounts };
            agent.open_session("7", "monday", None, access).unwrap();
            let is_moved = has_note || agent_has_writable_mounts;
            assert_eq!(transcript.exists(), !is_moved);
            assert_eq!(agent.trusted_homes_dir("7").exists(), is_moved);
        }
    }
}
