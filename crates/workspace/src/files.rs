//! File operations that are safe whatever a command has left at a path.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::Path;

pub const PRIVATE_MODE: u32 = 0o700;

/// Rejects a `name` that could refer to something outside its parent directory.
pub fn check_name(name: &str) -> io::Result<&str> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    if name.is_empty() || !name.chars().all(is_allowed) {
        return Err(io::Error::other(format!("{name:?} is not a valid directory name")));
    }
    Ok(name)
}

pub fn ignore_not_found<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Returns `false` if another handle holds the lock.
pub fn try_lock(file: &fs::File) -> io::Result<bool> {
    match file.try_lock() {
        Ok(()) => Ok(true),
        Err(fs::TryLockError::WouldBlock) => Ok(false),
        Err(fs::TryLockError::Error(error)) => Err(error),
    }
}

pub fn create_private_dir(dir: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_MODE).create(dir)
}

/// Makes `dir` an accessible directory, replacing any file or symlink.
pub fn ensure_real_dir(dir: &Path) -> io::Result<()> {
    match ignore_not_found(fs::symlink_metadata(dir))? {
        Some(metadata) if !metadata.is_dir() => {
            fs::remove_file(dir).and_then(|()| create_private_dir(dir))
        }
        Some(metadata) if metadata.permissions().mode() & PRIVATE_MODE != PRIVATE_MODE => {
            fs::set_permissions(dir, Permissions::from_mode(PRIVATE_MODE))
        }
        Some(_) => Ok(()),
        None => create_private_dir(dir),
    }
}

/// Writes by rename: a reader never sees a partial file, and a symlink at `path` is replaced, not followed.
pub fn replace_file(path: &Path, content: &[u8]) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().suffix(".tmp").tempfile_in(dir)?;
    file.write_all(content)?;
    file.persist(path)?;
    Ok(())
}

/// Removes a file, symlink or tree, even one that its command made read-only.
pub fn remove_path(path: &Path) -> io::Result<()> {
    match ignore_not_found(fs::symlink_metadata(path))? {
        None => Ok(()),
        Some(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Some(_) => fs::remove_dir_all(path).or_else(|_| {
            let mut pending = vec![path.to_owned()];
            while let Some(dir) = pending.pop() {
                ensure_real_dir(&dir)?;
                for entry in fs::read_dir(dir)? {
                    let entry = entry?;
                    if entry.file_type()?.is_dir() {
                        pending.push(entry.path());
                    }
                }
            }
            fs::remove_dir_all(path)
        }),
    }
}
