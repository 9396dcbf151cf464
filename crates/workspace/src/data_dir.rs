//! The directory that holds an installation's files.

use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

#[derive(Clone, Debug)]
pub struct DataDir(PathBuf);

impl DataDir {
    /// The directory at `path`, or else `patchbay` in the user's data directory.
    pub fn locate(path: Option<PathBuf>) -> io::Result<Self> {
        let path = match path {
            Some(path) => path,
            None => etcetera::choose_base_strategy()
                .map_err(io::Error::other)?
                .data_dir()
                .join("patchbay"),
        };
        std::path::absolute(path).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Creates the directory if it is missing, with mode 0700.
    pub fn create(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
        fs::set_permissions(&self.0, Permissions::from_mode(0o700))
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("patchbay.db")
    }

    /// The admin token that the first start created.
    pub fn admin_token(&self) -> PathBuf {
        self.0.join("admin-token")
    }

    /// The URL of the server that last ran in this directory.
    pub fn server_url(&self) -> PathBuf {
        self.0.join("server-url")
    }
}

/// Replaces a file atomically, with mode 0600.
pub fn write_private(path: &Path, line: &str) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    writeln!(file, "{line}")?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}
