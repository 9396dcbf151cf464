//! IPC directories for a session that a caller of the REST API names, and that no runner manages.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, mkdirat};
use rustix::io::Errno;

use crate::SESSIONS;
use crate::files::{check_name, create_private_dir};
use crate::walk::open_without_following;

/// Creates `sessions/SLUG/SESSION/ipc` with its three directories, and returns its path. An agent can write
/// below its session's directory, so a symlink or file on the path is `NotADirectory`.
pub fn create_ipc_directories(data_dir: &Path, slug: &str, session: &str) -> io::Result<PathBuf> {
    let root = data_dir.join(SESSIONS).join(check_name(slug)?);
    create_private_dir(&root)?;
    let ipc = open_or_create_dir(&open_or_create_dir(&File::open(&root)?, session)?, "ipc")?;
    for name in ["input", "messages", "tasks"] {
        open_or_create_dir(&ipc, name)?;
    }
    Ok(root.join(session).join("ipc"))
}

fn open_or_create_dir(parent: &File, name: &str) -> io::Result<File> {
    match mkdirat(parent, name, Mode::RWXU) {
        Ok(()) | Err(Errno::EXIST) => {}
        Err(error) => return Err(error.into()),
    }
    open_without_following(parent, name.as_ref(), OFlags::DIRECTORY).map_err(|error| {
        let is_symlink = Errno::from_io_error(&error) == Some(Errno::LOOP);
        if is_symlink { ErrorKind::NotADirectory.into() } else { error }
    })
}
