//! Applies the database's erasures and deletions to the files on disk.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use crate::files::{ignore_not_found, remove_path, replace_file, try_lock};
use crate::memory::{ErasedSession, MemoryIndex};
use crate::session::format_session_key;
use crate::{AgentDirectories, OWNER_FILE, list_quarantined_files, read_owner};

/// Holds `erased_at` of the last erasure that was applied to a session's directory.
const ERASED_AT_FILE: &str = ".erased";
/// Holds `message_ids` of that erasure, one per line.
const ERASED_MESSAGES_FILE: &str = ".erased-messages";

/// The erased messages of one session.
pub struct Erasure {
    pub session_id: String,
    /// In milliseconds since the Unix epoch.
    pub erased_at: i64,
    /// Includes the messages of earlier erasures.
    pub message_ids: HashSet<String>,
}

#[derive(Debug, Default)]
pub struct ErasureReport {
    /// All of the agent's, since a runner may have applied the same erasure first.
    pub quarantined_files: Vec<PathBuf>,
    /// Sessions in which a command is still running. Their erasure must be applied again.
    pub pending_session_count: usize,
}

impl AgentDirectories {
    /// Clears shared memory of what these sessions wrote, and empties those that are idle.
    ///
    /// Pass all sessions of one erasure together, so that a file which only they wrote is deleted
    /// instead of quarantined.
    pub fn apply_erasures(&self, erasures: &[Erasure]) -> io::Result<ErasureReport> {
        let (mut idle, mut pending_session_count) = (Vec::new(), 0);
        for erasure in erasures {
            match ignore_not_found(File::open(self.session_dir(&erasure.session_id)?))? {
                Some(lock) if try_lock(&lock)? => idle.push((erasure, lock)),
                Some(_) => pending_session_count += 1,
                None => {}
            }
        }
        self.erase_memory(erasures)?;
        for (erasure, _lock) in idle {
            self.clear_session(erasure)?;
        }
        let quarantined_files = list_quarantined_files(&self.data_dir, Some(&self.slug))?;
        Ok(ErasureReport { quarantined_files, pending_session_count })
    }

    /// Removes the files of a deleted session, unless a command is running in it.
    pub fn remove_session(&self, session_id: &str) -> io::Result<()> {
        let dir = self.session_dir(session_id)?;
        match ignore_not_found(File::open(&dir))? {
            Some(lock) if try_lock(&lock)? => {
                remove_path(&self.trusted_homes_dir(session_id))?;
                remove_path(&dir)
            }
            _ => Ok(()),
        }
    }

    pub fn has_session(&self, session_id: &str) -> io::Result<bool> {
        self.session_dir(session_id)?.try_exists()
    }

    /// Returns whether the erasure at `erased_at` has been applied to the session's directory.
    pub fn is_erased(&self, session_id: &str, erased_at: i64) -> io::Result<bool> {
        let applied_at = read_or_empty(&self.session_dir(session_id)?.join(ERASED_AT_FILE))?;
        Ok(applied_at.parse().ok() >= Some(erased_at))
    }

    /// Returns the sessions whose directories a runner has used.
    pub fn list_session_ids(&self) -> io::Result<Vec<String>> {
        let mut ids = Vec::new();
        for entry in fs::read_dir(self.sessions_dir())? {
            let entry = entry?;
            if entry.path().join(OWNER_FILE).exists() {
                ids.extend(entry.file_name().into_string());
            }
        }
        Ok(ids)
    }

    pub(crate) fn erase_memory(&self, erasures: &[Erasure]) -> io::Result<()> {
        let (mut sessions, quarantine_dir) = (Vec::new(), self.new_quarantine_dir());
        for Erasure { session_id, message_ids, .. } in erasures {
            let dir = self.session_dir(session_id)?;
            let applied = read_or_empty(&dir.join(ERASED_MESSAGES_FILE))?;
            let message_ids = message_ids - &applied.lines().map(str::to_owned).collect();
            if !message_ids.is_empty() {
                self.quarantine_work_files(&dir, &message_ids, &quarantine_dir)?;
                let key = format_session_key(session_id, &read_owner(&dir)?.unwrap_or_default());
                sessions.push(ErasedSession { key, message_ids });
            }
        }
        if sessions.is_empty() {
            return Ok(());
        }
        self.open_journal(&MemoryIndex::default())?.erase(&sessions, &quarantine_dir)
    }

    /// Empties the whole directory, since a command may have stored a message anywhere in it.
    /// The caller holds the session's lock.
    pub(crate) fn clear_session(&self, erasure: &Erasure) -> io::Result<()> {
        let Erasure { session_id, erased_at, message_ids } = erasure;
        if self.is_erased(session_id, *erased_at)? {
            return Ok(());
        }
        let dir = self.session_dir(session_id)?;
        remove_path(&self.trusted_homes_dir(session_id))?;
        for entry in fs::read_dir(&dir)? {
            let entry = entry?;
            if entry.file_name() != OWNER_FILE {
                remove_path(&entry.path())?;
            }
        }
        let lines: String = message_ids.iter().flat_map(|id| [id, "\n"]).collect();
        replace_file(&dir.join(ERASED_MESSAGES_FILE), lines.as_bytes())?;
        replace_file(&dir.join(ERASED_AT_FILE), erased_at.to_string().as_bytes())
    }
}

fn read_or_empty(path: &Path) -> io::Result<String> {
    ignore_not_found(fs::read_to_string(path)).map(Option::unwrap_or_default)
}
