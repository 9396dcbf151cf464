//! Copies workspaces, session directories and quarantined files to and from a backup.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::files::{PRIVATE_MODE, create_private_dir, ignore_not_found};
use crate::walk::{Entry, walk_tree};
use crate::{QUARANTINE, SESSIONS, WORKSPACES};

#[derive(Default)]
pub struct SkippedPaths {
    /// Agent directories that exist in the target. Merging would mix two owners' files.
    pub existing: Vec<PathBuf>,
    /// A command can make a file unreadable, and that must not fail every backup.
    pub unreadable: Vec<(PathBuf, io::Error)>,
}

/// Copies from one data directory to another. Symlinks are copied as symlinks.
pub fn copy_missing(from: &Path, to: &Path) -> io::Result<SkippedPaths> {
    let mut skipped = SkippedPaths::default();
    for kind in [WORKSPACES, SESSIONS, QUARANTINE] {
        for agent in ignore_not_found(fs::read_dir(from.join(kind)))?.into_iter().flatten() {
            let agent = agent?;
            let (source, target) = (agent.path(), to.join(kind).join(agent.file_name()));
            if target.try_exists()? {
                skipped.existing.push(target);
            } else if source.is_dir() {
                create_private_dir(&to.join(kind))?;
                let partial = tempfile::Builder::new()
                    .prefix(".partial-")
                    .permissions(PermissionsExt::from_mode(PRIVATE_MODE))
                    .tempdir_in(to)?;
                copy_tree(&source, partial.path(), &mut skipped)?;
                sync_tree(partial.path())?;
                fs::rename(partial.path(), &target)?;
                File::open(to.join(kind))?.sync_all()?;
            }
        }
    }
    Ok(skipped)
}

fn copy_tree(source: &Path, target: &Path, skipped: &mut SkippedPaths) -> io::Result<()> {
    walk_tree(source, |path, entry| {
        let mut skip_entry = |error: io::Error| {
            if error.kind() != ErrorKind::NotFound {
                skipped.unreadable.push((source.join(path), error));
            }
            Ok(())
        };
        let target = target.join(path);
        let result = match entry {
            Entry::Directory => DirBuilder::new().mode(PRIVATE_MODE).create(target),
            Entry::Symlink(destination) => symlink(destination, target),
            Entry::File(entry) => match entry.open() {
                Ok(file) => copy_file(file, &target).map(drop),
                Err(error) => skip_entry(error),
            },
            Entry::Unreadable(error) => skip_entry(error),
        };
        match result {
            Err(error) if error.kind() == ErrorKind::InvalidFilename => skip_entry(error),
            other => other,
        }
    })
}

/// Creates `target` with the content, modification time and owner permissions of `source`, and returns it.
pub fn copy_file(mut source: File, target: &Path) -> io::Result<File> {
    let metadata = source.metadata()?;
    let mode = metadata.permissions().mode() & PRIVATE_MODE;
    let mut target = File::options().write(true).create_new(true).mode(mode).open(target)?;
    io::copy(&mut source, &mut target)?;
    // An erasure finds the files of a restored working directory by this time.
    target.set_modified(metadata.modified()?)?;
    Ok(target)
}

/// Uses one system call, since a sync for each of a million small files would take hours.
fn sync_tree(dir: &Path) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    rustix::fs::syncfs(File::open(dir)?)?;
    #[cfg(not(target_os = "linux"))]
    File::open(dir).map(|_| rustix::fs::sync())?;
    Ok(())
}
