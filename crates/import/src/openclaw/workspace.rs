//! Locates an agent's workspace, whose configured path may be from another machine.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

/// Matches the home directory of Linux, macOS or Windows at the start of a path.
static HOME_PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let pattern =
        r"(?i)^(~|\$HOME|\$\{HOME\}|%USERPROFILE%|/root|([a-z]:|/mnt/[a-z])?/(home|Users)/[^/]+)/";
    Regex::new(pattern).expect("the pattern is valid")
});

fn is_state_directory(name: &str) -> bool {
    [".openclaw", ".clawdbot", ".moltbot"].iter().any(|prefix| name.starts_with(prefix))
}

/// Returns the directories that `configured_path` may refer to, most likely first. A relative one
/// is relative to `source_directory`, which is usually a child of the home directory.
pub fn list_candidates(configured_path: &str, source_directory: &Path) -> Vec<PathBuf> {
    let path = configured_path.trim().replace('\\', "/");
    let source_name = source_directory.file_name().unwrap_or_default().to_string_lossy();
    let components: Vec<_> = path.split('/').collect();
    let resolve_inside = |is_root: &dyn Fn(&str) -> bool| {
        let index = components.iter().rposition(|name| is_root(name))?;
        Some(PathBuf::from_iter(&components[index + 1..]))
    };
    // A copy may have any name, but the workspace of another profile must not resolve to this one's.
    let in_source = resolve_inside(&|name| {
        is_state_directory(name) && (name == source_name || !is_state_directory(&source_name))
    });
    let in_home = HOME_PREFIX.find(&path).map(|prefix| Path::new("..").join(&path[prefix.end()..]));
    let in_same_name = resolve_inside(&|name| name == source_name);
    [in_source, Some(PathBuf::from(&path)), in_home, in_same_name].into_iter().flatten().collect()
}
