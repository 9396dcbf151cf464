//! What a backup holds besides the database.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::Context;

use patchbay_workspace::SkippedPaths;

/// The operator's own files and directories, so a symlink among them may be followed.
const SETTINGS: [&str; 3] = ["admin-token", "patchbay.toml", "secrets"];

/// Copies from one data directory to another. Overwrites nothing, and returns the paths that already existed.
pub fn copy_missing(from: &Path, to: &Path) -> anyhow::Result<Vec<PathBuf>> {
    let SkippedPaths { mut existing, unreadable } = patchbay_workspace::copy_missing(from, to)
        .context("cannot copy the workspaces, session directories and quarantined files")?;
    for (path, error) in unreadable {
        eprintln!("warning: skipped {path:?}: {error}");
    }
    for name in SETTINGS {
        let source = from.join(name);
        copy_recursively(&source, &to.join(name), &mut existing)
            .with_context(|| format!("cannot copy {}", source.display()))?;
    }
    Ok(existing)
}

fn copy_recursively(from: &Path, to: &Path, existing: &mut Vec<PathBuf>) -> io::Result<()> {
    if !from.try_exists()? {
        return Ok(());
    }
    if from.is_dir() {
        DirBuilder::new().recursive(true).mode(0o700).create(to)?;
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            copy_recursively(&from.join(&name), &to.join(&name), existing)?;
        }
    } else if to.exists() {
        existing.push(to.to_owned());
    } else {
        let mut file = tempfile::NamedTempFile::new_in(to.parent().unwrap_or(to))?;
        io::copy(&mut File::open(from)?, &mut file)?;
        file.persist_noclobber(to)?;
    }
    File::open(to)?.sync_all()
}
