//! Reads the directories that a command writes to, trusting nothing in them.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use patchbay_workspace::{ignore_not_found, open_without_following, remove_path, replace_file};
use rustix::fs::{CWD, OFlags};
use rustix::io::Errno;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Request;

const REQUEST_DIRS: [&str; 2] = ["messages", "tasks"];
/// Fits the longest text, even with every character escaped.
const MAX_FILE_BYTES: u64 = 2 * 1024 * 1024;
/// In one turn, and also in one directory at a time.
const MAX_FILE_COUNT: usize = 1000;
const MAX_REJECTED_COUNT: usize = 100;

/// A session's `ipc` directory during one turn.
pub struct IpcDirectory {
    dir: PathBuf,
    read_count: usize,
}

/// A file from the command, with its request or the reason why it is invalid.
pub struct RequestFile {
    path: PathBuf,
    pub request: Result<Request, String>,
}

impl RequestFile {
    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or_default()
    }
}

impl IpcDirectory {
    /// Removes the previous turn's files.
    pub fn open(dir: PathBuf) -> io::Result<Self> {
        let ipc = Self { dir, read_count: 0 };
        for name in ["input", "answers"] {
            remove_path(&ipc.dir.join(name))?;
            fs::create_dir(ipc.dir.join(name))?;
        }
        // A crashed run's requests would now reply to the wrong message. Its turn is retried.
        for dir in REQUEST_DIRS.map(|name| ipc.dir.join(name)) {
            if fs::read_dir(&dir)?.next().is_some() {
                tracing::warn!(dir = %dir.display(), "moved the IPC requests of an interrupted run to ipc/rejected");
                ipc.move_to_rejected(&dir, "left by an interrupted run")?;
                fs::create_dir(dir)?;
            }
        }
        Ok(ipc)
    }

    /// Writes the turn's messages to `input/`.
    pub fn write_input(&self, prompt: &str) -> io::Result<()> {
        let input = self.dir.join("input");
        let message = json!({ "type": "message", "text": prompt });
        replace_file(
            &input.join(format!("{}.json", Uuid::now_v7())),
            message.to_string().as_bytes(),
        )?;
        replace_file(&input.join("_close"), b"")
    }

    /// Returns the `.json` files, each directory's in the order of their names.
    pub fn list_pending(&self) -> io::Result<Vec<PathBuf>> {
        let mut paths = self.list_entries()?;
        paths.retain(|path| path.extension() == Some("json".as_ref()));
        Ok(paths)
    }

    fn list_entries(&self) -> io::Result<Vec<PathBuf>> {
        let mut all_paths = Vec::new();
        for name in REQUEST_DIRS {
            let dir = self.dir.join(name);
            if !fs::symlink_metadata(&dir)?.is_dir() {
                return Err(io::Error::other(format!("ipc/{name} is no longer a directory")));
            }
            let paths = list_sorted(&dir, MAX_FILE_COUNT + 1)?;
            check_file_count(paths.len())?;
            all_paths.extend(paths);
        }
        Ok(all_paths)
    }

    /// Returns `None` for a file that is incomplete, since the command may still be writing it.
    pub fn read_request(&mut self, path: PathBuf) -> io::Result<Option<RequestFile>> {
        let request = match read_regular_file(&path).map(|bytes| Request::parse(&bytes)) {
            Ok(Err(error)) if error.is_eof() => return Ok(None),
            Ok(parsed) => parsed.map_err(|error| error.to_string()),
            Err(error) => Err(error.to_string()),
        };
        self.read_count += 1;
        check_file_count(self.read_count)?;
        Ok(Some(RequestFile { path, request }))
    }

    /// Removes `file` from its directory, and writes `result` to `answers/` under its name.
    pub fn write_response(
        &self,
        file: &RequestFile,
        result: Result<Value, String>,
    ) -> io::Result<()> {
        let response = match result {
            Ok(response) => ignore_not_found(fs::remove_file(&file.path)).map(|_| response)?,
            Err(reason) => {
                self.move_to_rejected(&file.path, &reason).map(|()| json!({ "error": reason }))?
            }
        };
        replace_file(&self.dir.join("answers").join(file.name()), response.to_string().as_bytes())
    }

    /// Rejects whatever is left after the command's exit and the last response, and returns its
    /// paths relative to the `ipc` directory.
    pub fn reject_remaining(&self) -> io::Result<Vec<PathBuf>> {
        let reject_path = |path: PathBuf| {
            self.move_to_rejected(
                &path,
                "incomplete, or not named NAME.json, when the command exited",
            )?;
            Ok(path.strip_prefix(&self.dir).unwrap_or(&path).to_owned())
        };
        self.list_entries()?.into_iter().map(reject_path).collect()
    }

    /// Moves `path` to a new directory under `rejected/`, beside a file that holds `reason`.
    fn move_to_rejected(&self, path: &Path, reason: &str) -> io::Result<()> {
        let rejected = self.dir.join("rejected");
        let target = rejected.join(Uuid::now_v7().to_string());
        fs::create_dir_all(&target)?;
        ignore_not_found(fs::rename(path, target.join(path.file_name().unwrap_or_default())))?;
        // The command may have left a directory with this name.
        remove_path(&target.join("reason.txt"))?;
        replace_file(&target.join("reason.txt"), reason.as_bytes())?;
        let oldest_first = list_sorted(&rejected, usize::MAX)?;
        oldest_first.iter().rev().skip(MAX_REJECTED_COUNT).try_for_each(|old| remove_path(old))
    }
}

fn list_sorted(dir: &Path, limit: usize) -> io::Result<Vec<PathBuf>> {
    let entries = fs::read_dir(dir)?.take(limit);
    let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn check_file_count(count: usize) -> io::Result<()> {
    if count > MAX_FILE_COUNT {
        return Err(io::Error::other(format!(
            "the command wrote more than {MAX_FILE_COUNT} IPC files"
        )));
    }
    Ok(())
}

fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    let not_regular = || io::Error::other("not a regular file");
    let file = match open_without_following(CWD, path.as_os_str(), OFlags::RDONLY) {
        Err(error) if Errno::from_io_error(&error) == Some(Errno::LOOP) => {
            return Err(not_regular());
        }
        result => result?,
    };
    if !file.metadata()?.is_file() {
        return Err(not_regular());
    }
    let mut bytes = Vec::new();
    if file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("larger than {} MiB", MAX_FILE_BYTES >> 20)));
    }
    Ok(bytes)
}
