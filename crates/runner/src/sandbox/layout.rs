//! What a sandbox mounts, whichever program builds it.

use std::path::{Path, PathBuf};

use patchbay_workspace::WORK_DIR;

use super::{Mount, MountAccess, TurnPaths};
use crate::Error;

pub const WORKSPACE: &str = "/workspace";
pub const MEMORY: &str = "/workspace/memory";
pub const SESSION: &str = "/session";
pub const WORK: &str = "/session/work";
pub const OWN_BINARY: &str = "/run/patchbay/init";
pub const PROXY_SOCKET: &str = "/run/patchbay/proxy.sock";
pub const PROCESS_DIRECTORY: &str = "/run/patchbay/process";
/// The writable directories that live in memory.
pub const TEMPORARY: [&str; 2] = ["/tmp", "/dev/shm"];

/// A later layer covers an earlier one.
#[derive(Clone)]
pub enum Layer {
    ReadOnly(Mount),
    Writable(Mount),
    /// An empty directory.
    Mask(PathBuf),
}

impl Layer {
    pub fn get_target(&self) -> &Path {
        match self {
            Self::ReadOnly(mount) | Self::Writable(mount) => &mount.target,
            Self::Mask(target) => target,
        }
    }
}

/// Returns an empty directory or file for each of `host_paths` that `mount` would show.
pub fn list_masks<'a>(mount: &Mount, host_paths: impl IntoIterator<Item = &'a Path>) -> Vec<Layer> {
    let build_mask = |host_path: &Path| {
        let target = mount.to_sandbox_path(host_path)?;
        Some(match host_path.is_dir() {
            true => Layer::Mask(target),
            false => Layer::ReadOnly(Mount::read_only("/dev/null", target)),
        })
    };
    host_paths.into_iter().filter_map(build_mask).collect()
}

/// Returns where a command finds `host_dir`, which is one level of memory or of working files.
pub fn locate_level(parent: impl AsRef<Path>, host_dir: &Path) -> PathBuf {
    Path::new(WORKSPACE).join(parent).join(host_dir.file_name().unwrap_or_default())
}

/// The operator's mounts.
pub struct Layout {
    pub mounts: Vec<Mount>,
    pub data_dir: PathBuf,
}

impl Layout {
    pub fn new(mounts: &[Mount], data_dir: &Path) -> Result<Self, Error> {
        mounts.iter().try_for_each(|mount| check_mount(mount, mounts, data_dir))?;
        Ok(Self { mounts: mounts.to_vec(), data_dir: data_dir.to_owned() })
    }

    /// Returns the host paths of the writable mounts that a session must not see through any mount.
    pub fn list_hidden_paths(&self, access: MountAccess) -> impl Iterator<Item = &Path> {
        let hidden = self.mounts.iter().filter(move |mount| mount.is_hidden_from(access));
        hidden.map(|mount| mount.source.as_path())
    }

    pub fn list_operator_layers(&self, access: MountAccess) -> Vec<Layer> {
        let mut layers = Vec::new();
        for mount in &self.mounts {
            if !self.list_hidden_paths(access).any(|path| mount.source.starts_with(path)) {
                layers.push(match mount.write_level == Some(access.taint) {
                    true => Layer::Writable(mount.clone()),
                    false => Layer::ReadOnly(mount.clone()),
                });
                layers.extend(list_masks(
                    mount,
                    self.list_hidden_paths(access).chain([&*self.data_dir]),
                ));
            }
        }
        layers
    }

    pub fn list_turn_layers(&self, paths: &TurnPaths, access: MountAccess) -> Vec<Layer> {
        let workspace = Mount::read_only(paths.workspace.dir(), WORKSPACE);
        let mut layers = vec![Layer::ReadOnly(workspace.clone())];
        layers.extend(list_masks(&workspace, self.list_hidden_paths(access)));
        // Every level is masked, and those that this session may see are mounted on top.
        let mount_level = |parent, dir: &Path| Mount::read_only(dir, locate_level(parent, dir));
        for (parent, levels) in [(MEMORY, paths.memory), (WORK_DIR, paths.work)] {
            layers.push(Layer::Mask(Path::new(WORKSPACE).join(parent)));
            layers.extend(
                levels.read_only.iter().map(|dir| Layer::ReadOnly(mount_level(parent, dir))),
            );
        }
        layers.push(Layer::Writable(mount_level(MEMORY, &paths.memory.writable)));
        let session = Mount::read_only(paths.session.dir(), SESSION);
        layers.push(Layer::ReadOnly(session.clone()));
        layers.push(Layer::Writable(Mount::read_only(&paths.work.writable, WORK)));
        layers.extend(paths.session.writable_dirs().filter_map(|dir| {
            Some(Layer::Writable(Mount::read_only(&dir, session.to_sandbox_path(&dir)?)))
        }));
        layers
    }
}

fn check_mount(mount: &Mount, all_mounts: &[Mount], data_dir: &Path) -> Result<(), Error> {
    let source = mount.source.display();
    if mount.source == data_dir {
        return Err(Error::Setup(format!(
            "--mount {source} is the data directory, with the database and every session"
        )));
    }
    // The command could rename the masked directory, and find it unmasked in the next turn.
    if mount.write_level.is_some() && data_dir.starts_with(&mount.source) {
        return Err(Error::Setup(format!(
            "--mount {source} holds the data directory, so it cannot be writable"
        )));
    }
    let conflicts = |other: &&Mount| {
        mount.source.starts_with(&other.source)
            && mount.write_level.zip(other.write_level).is_some_and(|(own, other)| own != other)
    };
    if let Some(other) = all_mounts.iter().find(conflicts) {
        return Err(Error::Setup(format!(
            "--mount {source} is inside --mount {}, and they are writable at different levels",
            other.source.display()
        )));
    }
    let overlaps =
        |own: &&str| mount.target.starts_with(own) || Path::new(own).starts_with(&mount.target);
    match [WORKSPACE, SESSION, "/proc", "/run/patchbay"].into_iter().find(overlaps) {
        Some(own) => Err(Error::Setup(format!(
            "--mount {source} overlaps the sandbox's {own}; add a target, as in {source}:/mnt"
        ))),
        None => Ok(()),
    }
}
