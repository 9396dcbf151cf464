//! Paths of the host that a sandboxed command can see.

use std::path::{Component, Path, PathBuf};
use std::str::FromStr;

use entity::Classification;
use serde::Deserialize;
use serde::de::IntoDeserializer;

#[derive(Clone, Debug, PartialEq)]
pub struct Mount {
    pub(super) source: PathBuf,
    pub(super) target: PathBuf,
    /// The taint of the sessions that may write to it. `None` if it is read-only.
    pub(super) write_level: Option<Classification>,
}

/// The properties of a session that decide its access to writable mounts.
#[derive(Clone, Copy)]
pub struct MountAccess {
    pub is_trusted: bool,
    pub taint: Classification,
}

impl MountAccess {
    /// Sees every mount.
    pub(super) const FULL: Self = Self { is_trusted: true, taint: Classification::Restricted };
}

impl Mount {
    pub(super) fn read_only(source: impl Into<PathBuf>, target: impl Into<PathBuf>) -> Self {
        Self { source: source.into(), target: target.into(), write_level: None }
    }

    /// A writable mount follows the rules of shared memory: a trusted session writes at its taint
    /// and reads below it.
    pub(super) fn is_hidden_from(&self, access: MountAccess) -> bool {
        self.write_level.is_some_and(|level| !access.is_trusted || access.taint < level)
    }

    /// Returns where the command finds `host_path`, which must be canonical, if this mount shows it.
    pub(super) fn to_sandbox_path(&self, host_path: &Path) -> Option<PathBuf> {
        let rest = host_path.strip_prefix(&self.source).ok()?;
        Some(self.target.components().chain(rest.components()).collect())
    }

    /// The inverse of [`Self::to_sandbox_path`].
    pub(super) fn to_host_path(&self, inner_path: &Path) -> Option<PathBuf> {
        Self::read_only(&self.target, &self.source).to_sandbox_path(inner_path)
    }
}

/// `PATH[:TARGET][:ro|:rw|:rw=LEVEL]`
impl FromStr for Mount {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut parts: Vec<&str> = text.split(':').collect();
        let has_suffix = parts.len() > 1;
        let mode = parts
            .pop_if(|mode| has_suffix && (matches!(*mode, "ro" | "rw") || mode.starts_with("rw=")));
        let write_level = match mode.and_then(|mode| mode.strip_prefix("rw=")) {
            Some(level) => Some(parse_level(level).map_err(|error| format!("LEVEL: {error}"))?),
            None => (mode == Some("rw")).then_some(Classification::Public),
        };
        let (source, target) = match parts[..] {
            [source] => (source, None),
            [source, target] if target.starts_with('/') => (source, Some(Path::new(target))),
            _ => {
                return Err(
                    "expected PATH[:TARGET][:rw[=LEVEL]], where TARGET is an absolute path".into(),
                );
            }
        };
        let describe_error = |error| format!("{source}: {error}");
        let real = Path::new(source).canonicalize().map_err(describe_error)?;
        let mut target =
            std::path::absolute(target.unwrap_or(source.as_ref())).map_err(describe_error)?;
        if target.components().any(|part| part == Component::ParentDir) {
            target = target.canonicalize().map_err(describe_error)?;
        }
        Ok(Self { source: real, target, write_level })
    }
}

fn parse_level(text: &str) -> Result<Classification, serde::de::value::Error> {
    Classification::deserialize(text.to_lowercase().into_deserializer())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mount_is_read_only_at_its_host_path_by_default() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().canonicalize().unwrap();
        let parse = |suffix: &str| format!("{}{suffix}", path.display()).parse::<Mount>();
        assert_eq!(parse(""), Ok(Mount::read_only(&path, &path)));
        assert_eq!(parse(":/data:ro"), Ok(Mount::read_only(&path, "/data")));
        assert_eq!(parse(":rw").unwrap().write_level, Some(Classification::Public));
        assert_eq!(
            parse(":/data:rw=INTERNAL").unwrap().write_level,
            Some(Classification::Internal)
        );
        assert!(parse(":rw=secret").unwrap_err().contains("`secret`"));
        assert!(parse(":data").unwrap_err().contains("absolute"));
        assert!(parse("/missing").unwrap_err().contains("missing"));
    }
}
