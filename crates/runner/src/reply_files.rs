//! Reads the files that a command sends. It follows no link, so that a command cannot make the
//! runner read a file that the sandbox hides.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use patchbay_core::limits::MAX_FILE_BYTES;
use patchbay_workspace::open_without_following;
use rustix::fs::{CWD, OFlags};
use rustix::io::Errno;

use crate::sandbox::{TurnPaths, VisiblePaths};

/// The directories from which a command may send files.
#[derive(Clone)]
pub struct FileSource {
    /// Each as the command sees it, and on the host.
    roots: [(PathBuf, PathBuf); 3],
    /// Where a relative path starts.
    base_dir: PathBuf,
}

impl FileSource {
    pub(crate) fn new(paths: &TurnPaths, visible: &VisiblePaths, base_dir: PathBuf) -> Self {
        let roots = [
            (visible.home_dir(), paths.session.home_dir()),
            (visible.session.join("attachments"), paths.session.dir().join("attachments")),
            (visible.work.writable.clone(), paths.work.writable.clone()),
        ];
        Self { roots, base_dir }
    }

    /// `path` is the command's own.
    pub fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        let outside =
            || io::Error::other("it is not inside $HOME or $PATCHBAY_WORK_DIR; copy it there");
        let absolute = self.base_dir.join(path);
        let (relative, host_root) = (self.roots.iter())
            .find_map(|(root, host_root)| Some((absolute.strip_prefix(root).ok()?, host_root)))
            .ok_or_else(outside)?;
        let mut file = open_without_following(CWD, host_root.as_os_str(), OFlags::DIRECTORY)?;
        for component in relative.components() {
            let Component::Normal(name) = component else { return Err(outside()) };
            file = open_without_following(&file, name, OFlags::RDONLY).map_err(|error| {
                match Errno::from_io_error(&error) {
                    Some(Errno::LOOP) => io::Error::other("its path has a symlink"),
                    _ => error,
                }
            })?;
        }
        read_reply_file(file)
    }
}

/// Reads a regular file that is within the size limit of a reply's file.
pub fn read_reply_file(file: File) -> io::Result<Vec<u8>> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut content = Vec::new();
    if file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut content)? > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(content)
}
