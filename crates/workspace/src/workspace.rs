//! An agent's workspace: instructions, skills and memory.

use std::path::{Path, PathBuf};
use std::{fs, io};

use entity::Classification;
use sea_orm::Iterable;

use crate::files::{create_private_dir, ensure_real_dir, ignore_not_found, replace_file};
use crate::{AgentDirectories, WORK_DIR};

/// The names under which coding agents look for instructions.
const INSTRUCTION_FILES: [&str; 3] = ["AGENTS.md", "CLAUDE.md", "GEMINI.md"];
/// The directories in which they look for `skills`.
const SKILL_PARENTS: [&str; 2] = [".agents", ".claude"];

#[derive(Debug)]
pub struct Workspace {
    dir: PathBuf,
    memory_dir: PathBuf,
}

/// The memory directories, or the working directories, of one turn.
#[derive(Clone, Debug)]
pub struct Memory {
    pub writable: PathBuf,
    pub read_only: Vec<PathBuf>,
}

impl AgentDirectories {
    /// Creates what is missing in the workspace, and updates its instruction files.
    pub fn prepare_workspace(&self, instructions: &str) -> io::Result<Workspace> {
        let workspace = Workspace { dir: self.workspace_dir(), memory_dir: self.memory_dir() };
        let dir = &workspace.dir;
        create_private_dir(&dir.join("skills"))?;
        for level in Classification::iter() {
            ensure_real_dir(&workspace.memory_dir.join(level.as_str()))?;
            ensure_real_dir(&self.work_dir().join(level.as_str()))?;
        }
        for parent in SKILL_PARENTS.map(|name| dir.join(name)) {
            create_private_dir(&parent)?;
            match std::os::unix::fs::symlink("../skills", parent.join("skills")) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                other => other?,
            }
        }
        let files = INSTRUCTION_FILES.map(|name| (name, instructions));
        for (name, text) in files.into_iter().chain([("PATCHBAY.md", include_str!("guide.md"))]) {
            let path = dir.join(name);
            if ignore_not_found(fs::read(&path))?.as_deref() != Some(text.as_bytes()) {
                replace_file(&path, text.as_bytes())?;
            }
        }
        Ok(workspace)
    }
}

impl Workspace {
    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn shared_memory(&self, taint: Classification) -> Memory {
        select_levels(&self.memory_dir, taint)
    }

    pub fn shared_work(&self, taint: Classification) -> Memory {
        select_levels(&self.dir.join(WORK_DIR), taint)
    }
}

/// A session writes at its taint and reads the levels below.
fn select_levels(parent: &Path, taint: Classification) -> Memory {
    let below = Classification::iter().filter(|level| *level < taint);
    Memory {
        writable: parent.join(taint.as_str()),
        read_only: below.map(|level| parent.join(level.as_str())).collect(),
    }
}
