//! Walks a directory tree that a command may be modifying concurrently.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat, openat, readlinkat, statat};
use rustix::io::Errno;

const MAX_DEPTH: usize = 64;

/// Pipes and sockets are skipped.
pub enum Entry<'a> {
    File(FileEntry<'a>),
    Directory,
    Symlink(&'a OsStr),
    Unreadable(io::Error),
}

pub struct FileEntry<'a> {
    pub parent: &'a File,
    pub name: &'a OsStr,
    /// Relative to the root of the walk.
    pub path: &'a Path,
    pub stat: Stat,
}

impl FileEntry<'_> {
    pub fn open(&self) -> io::Result<File> {
        open_without_following(self.parent, self.name, OFlags::RDONLY)
    }
}

/// Follows no symlink at `name`, and does not block if it is a pipe.
pub fn open_without_following(parent: impl AsFd, name: &OsStr, access: OFlags) -> io::Result<File> {
    let flags = access | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    Ok(openat(parent, name, flags, Mode::empty())?.into())
}

/// Each step is relative to an open directory, so replacing one with a symlink has no effect.
pub fn walk_tree(
    root: &Path,
    mut visit: impl FnMut(&Path, Entry) -> io::Result<()>,
) -> io::Result<()> {
    walk_directory(&File::open(root)?, Path::new(""), &mut visit)
}

/// Visits the regular files below `root`, if `root` exists.
pub fn walk_files(
    root: &Path,
    mut visit: impl FnMut(FileEntry) -> io::Result<()>,
) -> io::Result<()> {
    if !root.try_exists()? {
        return Ok(());
    }
    walk_tree(root, |_, entry| if let Entry::File(file) = entry { visit(file) } else { Ok(()) })
}

fn walk_directory(
    parent: &File,
    parent_path: &Path,
    visit: &mut impl FnMut(&Path, Entry) -> io::Result<()>,
) -> io::Result<()> {
    for entry in Dir::read_from(parent)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name == "." || name == ".." {
            continue;
        }
        let path = &parent_path.join(name);
        let stat = match statat(parent, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => stat,
            Err(Errno::NOENT) => continue,
            Err(error) => {
                visit(path, Entry::Unreadable(error.into()))?;
                continue;
            }
        };
        match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => {
                visit(path, Entry::File(FileEntry { parent, name, path, stat }))
            }
            FileType::Symlink => match readlinkat(parent, name, Vec::new()) {
                Ok(target) => visit(path, Entry::Symlink(OsStr::from_bytes(target.as_bytes()))),
                Err(error) => visit(path, Entry::Unreadable(error.into())),
            },
            FileType::Directory if path.components().count() > MAX_DEPTH => {
                let error = io::Error::other(format!("nested deeper than {MAX_DEPTH} levels"));
                visit(path, Entry::Unreadable(error))
            }
            FileType::Directory => match open_without_following(parent, name, OFlags::DIRECTORY) {
                Ok(directory) => visit(path, Entry::Directory)
                    .and_then(|()| walk_directory(&directory, path, visit)),
                Err(error) => visit(path, Entry::Unreadable(error)),
            },
            _ => Ok(()),
        }?;
    }
    Ok(())
}
