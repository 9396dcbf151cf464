//! One agent's journal, stored where no sandboxed command can read it.
//!
//! A level of memory is scanned whenever a turn at that level starts or ends, and the changes are
//! attributed to every turn that ran since the previous scan.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use entity::Classification;
use rustix::fs::{AtFlags, unlinkat};
use sea_orm::Iterable;
use serde::{Deserialize, Serialize};

use super::digests::{Digests, FileVersion, compute_digests, get_file_version};
use super::log::{FileDigests, Record};
use super::provenance::{ErasedSession, ErasurePlan, FileAction, plan_erasure};
use crate::files::{create_private_dir, replace_file, try_lock};
use crate::quarantine::quarantine_file;
use crate::walk::{FileEntry, walk_files};
use crate::{AgentDirectories, SessionDirectory};

const LOG_FILE: &str = "log";
/// Holds a [`RunStart`] for each turn in flight, locked while its runner lives.
const RUNS_DIR: &str = "runs";
/// A shorter line, such as a heading, is too common to identify a copy.
const MIN_COPIED_LINE_BYTES: usize = 20;

/// Caches the replayed log between turns, so that a scan reads only the files that changed.
#[derive(Default)]
pub struct MemoryIndex(Mutex<Index>);

#[derive(Default)]
struct Index {
    /// Positioned after the last record in `state`.
    log: Option<File>,
    state: FileDigests,
    /// The version at which each file is known to match `state`.
    versions: HashMap<String, FileVersion>,
}

#[derive(Serialize, Deserialize)]
struct RunStart {
    messages: Vec<String>,
    level: Classification,
    #[serde(default)]
    session: String,
    /// Version 0.1 stored the whole level here, and its log omits files that no turn wrote.
    #[serde(default, skip_serializing)]
    before: Option<LevelSnapshot>,
}

#[derive(Deserialize)]
struct LevelSnapshot {
    files: HashMap<String, FileSnapshot>,
}

#[derive(Deserialize)]
struct FileSnapshot {
    lines: Digests,
}

/// Marks a turn as a possible writer to shared memory. The journal's next user records the
/// changes of a dropped run, as it does for a runner that died.
pub struct ActiveRun {
    lock: File,
}

impl AgentDirectories {
    /// Starts attributing changes at `level` to a turn of `session` that holds `message_ids`.
    pub fn begin_run(
        &self,
        index: &MemoryIndex,
        session: &SessionDirectory,
        message_ids: Vec<String>,
        level: Classification,
    ) -> io::Result<ActiveRun> {
        let mut journal = self.open_journal(index)?;
        journal.record_changes(level)?;
        let start = RunStart { messages: message_ids, level, session: session.key(), before: None };
        let name = uuid::Uuid::now_v7().to_string();
        let mut lock = File::create(journal.dir.join(RUNS_DIR).join(name))?;
        lock.lock()?;
        lock.write_all(&serde_json::to_vec(&start)?)?;
        Ok(ActiveRun { lock })
    }

    /// Records the changes of `run`.
    pub fn end_run(&self, index: &MemoryIndex, run: ActiveRun) -> io::Result<()> {
        run.lock.unlock()?;
        self.open_journal(index).map(drop)
    }

    /// Returns whether shared memory has any file, or had one during a turn.
    pub(crate) fn has_used_memory(&self) -> io::Result<bool> {
        let mut has_file =
            fs::metadata(self.journal_dir().join(LOG_FILE)).is_ok_and(|log| log.len() > 0);
        walk_files(&self.memory_dir(), |_| {
            has_file = true;
            Ok(())
        })?;
        Ok(has_file)
    }

    /// Locks the journal, and records the runs that have ended.
    pub(crate) fn open_journal<'a>(&self, index: &'a MemoryIndex) -> io::Result<Journal<'a>> {
        let dir = self.journal_dir();
        create_private_dir(&dir.join(RUNS_DIR))?;
        let lock = File::open(&dir)?;
        lock.lock()?;
        let index = index.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut journal =
            Journal { dir, memory_dir: self.memory_dir(), index, runs: Vec::new(), _lock: lock };
        journal.replay_log()?;
        journal.load_runs()?;
        Ok(journal)
    }

    fn journal_dir(&self) -> PathBuf {
        self.sessions_dir().join(".journal")
    }
}

/// Excludes other turns and processes while it exists.
pub struct Journal<'a> {
    dir: PathBuf,
    memory_dir: PathBuf,
    index: MutexGuard<'a, Index>,
    runs: Vec<(PathBuf, RunStart)>,
    _lock: File,
}

impl Journal<'_> {
    /// Applies the records that `index` lacks, or all of them if an erasure replaced the log.
    fn replay_log(&mut self) -> io::Result<()> {
        let path = self.dir.join(LOG_FILE);
        let current = File::options().create(true).read(true).append(true).open(path)?;
        let identify = |file: &File| file.metadata().map(|file| (file.dev(), file.ino()));
        let index = &mut *self.index;
        let mut log = match index.log.take() {
            Some(cached) if identify(&cached)? == identify(&current)? => cached,
            _ => {
                *index = Index::default();
                current
            }
        };
        let mut bytes = Vec::new();
        log.read_to_end(&mut bytes)?;
        for record in Record::parse_all(&bytes) {
            record.apply_to(&mut index.state);
            for path in record.added.keys().chain(record.removed.keys()) {
                index.versions.remove(path);
            }
        }
        index.log = Some(log);
        Ok(())
    }

    fn load_runs(&mut self) -> io::Result<()> {
        let mut ended_runs = Vec::new();
        for entry in fs::read_dir(self.dir.join(RUNS_DIR))? {
            let path = entry?.path();
            // No command was started after a truncated file.
            let Ok(mut start) = serde_json::from_slice::<RunStart>(&fs::read(&path)?) else {
                fs::remove_file(path)?;
                continue;
            };
            if try_lock(&File::open(&path)?)? {
                let files = start.before.take().into_iter().flat_map(|level| level.files);
                let updates = files.map(|(path, file)| (path, file.lines)).collect();
                let mut baseline = Record::from_difference(&self.index.state, &updates);
                baseline.removed.clear();
                baseline.remove_legacy_markers();
                self.append_record(&baseline)?;
                ended_runs.push((path.clone(), start.level));
            }
            self.runs.push((path, start));
        }
        for (path, level) in ended_runs {
            self.record_changes(level)?;
            fs::remove_file(&path)?;
            self.runs.retain(|(run_path, _)| *run_path != path);
        }
        Ok(())
    }

    fn record_changes(&mut self, level: Classification) -> io::Result<()> {
        let prefix = format!("{}/", level.as_str());
        let (mut updates, mut versions) = (FileDigests::new(), HashMap::new());
        walk_files(&self.memory_dir.join(level.as_str()), |file| {
            let (path, version) =
                (format!("{prefix}{}", file.path.display()), get_file_version(&file));
            if self.index.versions.get(&path) != Some(&version) {
                updates.entry(path.clone()).or_default().extend(compute_digests(&file, 1));
            }
            versions.insert(path, version);
            Ok(())
        })?;
        let is_deleted =
            |path: &&String| path.starts_with(&prefix) && !versions.contains_key(*path);
        let deleted = self.index.state.keys().filter(is_deleted);
        updates.extend(deleted.map(|path| (path.clone(), Digests::new())));

        let mut record = Record::from_difference(&self.index.state, &updates);
        for (_, run) in self.runs.iter().filter(|(_, run)| run.level == level) {
            record.messages.extend_from_slice(&run.messages);
            record.sessions.push(run.session.clone());
        }
        self.append_record(&record)?;
        self.index.versions.retain(|path, _| !path.starts_with(&prefix));
        self.index.versions.extend(versions);
        Ok(())
    }

    fn append_record(&mut self, record: &Record) -> io::Result<()> {
        if !record.has_changes() {
            return Ok(());
        }
        // After a failed write, `log` stays unset, which makes the next replay start over.
        let mut log = self.index.log.take().expect("replay_log opened the log");
        log.write_all(record.to_line()?.as_bytes())?;
        log.sync_data()?;
        record.apply_to(&mut self.index.state);
        self.index.log = Some(log);
        Ok(())
    }

    /// Deletes or quarantines the affected files.
    pub fn erase(mut self, sessions: &[ErasedSession], quarantine_dir: &Path) -> io::Result<()> {
        for level in Classification::iter() {
            self.record_changes(level)?;
        }
        let log = fs::read(self.dir.join(LOG_FILE))?;
        let plan = plan_erasure(Record::parse_all(&log), sessions);

        let mut removed_paths = Vec::new();
        walk_files(&self.memory_dir, |file| {
            match self.choose_action(&plan, &file) {
                Some(FileAction::Delete) => unlinkat(file.parent, file.name, AtFlags::empty())?,
                Some(FileAction::Quarantine) => quarantine_file(&file, quarantine_dir)?,
                None => return Ok(()),
            }
            removed_paths.push(file.path.to_owned());
            Ok(())
        })?;
        for path in &removed_paths {
            // A directory's name can identify the person. Only empty ones below the level go.
            let parents = path.ancestors().skip(1).filter(|dir| dir.components().count() > 1);
            for dir in parents {
                let _ = fs::remove_dir(self.memory_dir.join(dir));
            }
            self.index.state.remove(&*path.to_string_lossy());
        }
        self.replace_log(plan.remaining_records)
    }

    fn choose_action(&self, plan: &ErasurePlan, file: &FileEntry) -> Option<FileAction> {
        let path = file.path.to_string_lossy();
        if let Some(action) = plan.actions.get(&*path) {
            // A turn in flight may have written to the file since the scan.
            let is_unchanged = self.index.versions.get(&*path) == Some(&get_file_version(file));
            return Some(if is_unchanged { *action } else { FileAction::Quarantine });
        }
        let is_erased = |digest: &i64| plan.erased_digests.contains(digest);
        let digests = self.index.state.get(&*path).filter(|all| all.iter().any(is_erased))?;
        let is_copy = digests.iter().all(is_erased)
            || compute_digests(file, MIN_COPIED_LINE_BYTES).iter().any(is_erased);
        is_copy.then_some(FileAction::Quarantine)
    }

    /// Writes `records`, and one more that leads from them to the current state, so that the next
    /// scan does not attribute the difference to a turn.
    fn replace_log(self, mut records: Vec<Record>) -> io::Result<()> {
        let mut replayed = FileDigests::new();
        records.iter().for_each(|record| record.apply_to(&mut replayed));
        let mut updates: FileDigests =
            replayed.keys().map(|path| (path.clone(), Digests::new())).collect();
        updates.extend(self.index.state.clone());
        records.push(Record::from_difference(&replayed, &updates));
        let lines = records.iter().filter(|record| record.has_changes()).map(Record::to_line);
        replace_file(&self.dir.join(LOG_FILE), lines.collect::<Result<String, _>>()?.as_bytes())
    }
}
