//! Memory files that an erasure has moved out of an agent's reach, for the operator to review.

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, renameat, unlinkat};
use rustix::io::Errno;

use crate::copy::copy_file;
use crate::files::create_private_dir;
use crate::walk::{FileEntry, walk_files};
use crate::{AgentDirectories, QUARANTINE};

/// Returns the sorted paths of the quarantined files of the agent `slug`, or of all agents.
pub fn list_quarantined_files(data_dir: &Path, slug: Option<&str>) -> io::Result<Vec<PathBuf>> {
    let root = data_dir.join(QUARANTINE).join(slug.unwrap_or_default());
    let mut paths = Vec::new();
    walk_files(&root, |file| {
        paths.push(root.join(file.path));
        Ok(())
    })?;
    paths.sort();
    Ok(paths)
}

impl AgentDirectories {
    /// Returns an unused path, so that no erasure overwrites the files of an earlier one.
    pub(crate) fn new_quarantine_dir(&self) -> PathBuf {
        self.data_dir.join(QUARANTINE).join(&self.slug).join(uuid::Uuid::now_v7().to_string())
    }
}

/// Moves `file` to its relative path below `quarantine_dir`.
pub(crate) fn quarantine_file(file: &FileEntry, quarantine_dir: &Path) -> io::Result<()> {
    let target = quarantine_dir.join(file.path);
    create_private_dir(target.parent().unwrap_or(quarantine_dir))?;
    match renameat(file.parent, file.name, CWD, &target) {
        // An operator may keep workspaces on a volume of their own.
        Err(Errno::XDEV) => {
            copy_file(file.open()?, &target)?.sync_all()?;
            unlinkat(file.parent, file.name, AtFlags::empty())?;
        }
        result => result?,
    }
    tracing::warn!(file = ?target, "quarantined a memory file that may contain an erased person's data; review it, then restore or delete it");
    Ok(())
}
