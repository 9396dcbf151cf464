//! An agent's working directories, and what an erasure does to them.
//!
//! They can hold whole repositories, so no turn scans them. A turn records only when it ran, and an
//! erasure compares those intervals with the times of the files.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use entity::Classification;
use serde::{Deserialize, Serialize};

use crate::files::ignore_not_found;
use crate::quarantine::quarantine_file;
use crate::walk::{FileEntry, walk_files};
use crate::{AgentDirectories, SessionDirectory};

/// In the workspace. It has one directory for each level.
pub const WORK_DIR: &str = ".work";
/// In a session's directory. It has one [`Record`] on each line.
const INTERVALS_FILE: &str = ".work-intervals";
/// The kernel stamps files from a clock that lags by up to one tick.
const CLOCK_TICK: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
enum Record {
    Start { level: Classification, newest_message_id: i64, time: SystemTime },
    End(SystemTime),
}

/// The time in which a turn can write to a shared working directory.
pub struct WorkInterval(File);

impl WorkInterval {
    /// `message_ids` are those of the turn.
    pub fn begin(
        session: &SessionDirectory,
        message_ids: &[String],
        level: Classification,
    ) -> io::Result<Self> {
        let path = session.dir().join(INTERVALS_FILE);
        let mut interval = Self(File::options().create(true).append(true).open(path)?);
        let ids = message_ids.iter().filter_map(|id| id.parse().ok());
        let (newest_message_id, time) =
            (ids.max().unwrap_or(i64::MAX), SystemTime::now() - CLOCK_TICK);
        interval.append(&Record::Start { level, newest_message_id, time })?;
        Ok(interval)
    }

    pub fn end(mut self) -> io::Result<()> {
        self.append(&Record::End(SystemTime::now()))
    }

    fn append(&mut self, record: &Record) -> io::Result<()> {
        self.0.write_all(format!("\n{}", serde_json::to_string(record)?).as_bytes())
    }
}

impl AgentDirectories {
    pub(crate) fn work_dir(&self) -> PathBuf {
        self.workspace_dir().join(WORK_DIR)
    }

    /// Quarantines the files that were created or last changed during a turn of the session that
    /// held one of `message_ids`, or during a later one.
    pub(crate) fn quarantine_work_files(
        &self,
        session_dir: &Path,
        message_ids: &HashSet<String>,
        quarantine_dir: &Path,
    ) -> io::Result<()> {
        let oldest_id = message_ids.iter().filter_map(|id| id.parse().ok()).min().unwrap_or(0);
        let lines = ignore_not_found(fs::read_to_string(session_dir.join(INTERVALS_FILE)))?;
        let lines = lines.unwrap_or_default();
        let records = Vec::from_iter(lines.lines().flat_map(serde_json::from_str::<Record>));
        let mut intervals = Vec::new();
        for (index, record) in records.iter().enumerate() {
            if let Record::Start { level, newest_message_id, time: start } = record
                && *newest_message_id >= oldest_id
            {
                // A runner that died wrote no end.
                let end = match records.get(index + 1) {
                    Some(Record::End(time) | Record::Start { time, .. }) => *time,
                    None => SystemTime::now(),
                };
                intervals.push((level.as_str(), *start..=end));
            }
        }
        if intervals.is_empty() {
            return Ok(());
        }
        walk_files(&self.work_dir(), |file| {
            let times = list_file_times(&file);
            let is_affected = intervals.iter().any(|(level, interval)| {
                file.path.starts_with(level)
                    && times.iter().flatten().any(|it| interval.contains(it))
            });
            if is_affected {
                quarantine_file(&file, &quarantine_dir.join(WORK_DIR))
            } else {
                Ok(())
            }
        })
    }
}

/// A command can set neither the change time nor the creation time, and a restore keeps only the
/// modification time.
fn list_file_times(file: &FileEntry) -> [Option<SystemTime>; 3] {
    let changed_at = Duration::new(file.stat.st_ctime as u64, file.stat.st_ctime_nsec as u32);
    let metadata = file.open().and_then(|file| file.metadata()).ok();
    let modified_at = metadata.as_ref().and_then(|metadata| metadata.modified().ok());
    [Some(UNIX_EPOCH + changed_at), modified_at, metadata.and_then(|it| it.created().ok())]
}
