//! Builds the command line for Docker or Podman.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{getegid, geteuid};
use tokio::process::Command;

use super::SandboxOptions;
use super::layout::{Layer, OWN_BINARY};
use super::program::find_on_host;
use crate::Error;
use crate::limits::Limits;

const ISOLATION: &[&str] = &[
    "--rm",
    "--interactive",
    "--pull=never",
    "--network=none",
    "--read-only",
    "--cap-drop=ALL",
    "--security-opt=no-new-privileges",
    // SELinux would deny every mount, and relabelling would change the operator's files.
    "--security-opt=label=disable",
    // The engine's log would keep a copy of every reply.
    "--log-driver=none",
    "--hostname=sandbox",
];
/// Podman would add writable directories, and pass on the host's proxy variables.
const PODMAN_ISOLATION: &[&str] = &["--read-only-tmpfs=false", "--http-proxy=false"];

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum ContainerEngine {
    #[default]
    Docker,
    Podman,
}

pub struct Container {
    binary: PathBuf,
    /// The arguments that are the same in every turn.
    fixed_args: Vec<OsString>,
    image: String,
}

impl Container {
    pub fn new(options: &SandboxOptions, limits: Limits) -> Result<Self, Error> {
        let image = options.image.clone().ok_or_else(|| {
            Error::Setup("the container sandbox needs --image, which must be pulled already".into())
        })?;
        let has_podman = || find_on_host("podman".as_ref()).is_ok();
        let is_podman = options.engine.map_or_else(has_podman, |it| it == ContainerEngine::Podman);
        let binary = find_on_host(if is_podman { "podman" } else { "docker" }.as_ref())
            .map_err(|error| Error::NoSandbox(format!("{error}; install Podman or Docker")))?;
        let (file_bytes, Limits { max_memory, max_processes, .. }) =
            (limits.max_file_bytes(), limits);
        let mut args = Vec::from_iter(ISOLATION.iter().map(|arg| arg.to_string()));
        args.extend([
            format!("--user={}:{}", geteuid().as_raw(), getegid().as_raw()),
            format!("--memory={max_memory}m"),
            format!("--memory-swap={max_memory}m"),
            format!("--pids-limit={max_processes}"),
            format!("--ulimit=fsize={file_bytes}:{file_bytes}"),
            format!("--shm-size={file_bytes}"),
            format!("--tmpfs=/tmp:rw,exec,mode=1777,size={file_bytes}"),
            format!("--entrypoint={OWN_BINARY}"),
        ]);
        if is_podman {
            args.extend(PODMAN_ISOLATION.iter().map(|arg| arg.to_string()));
            args.extend((!geteuid().is_root()).then(|| "--userns=keep-id".to_owned()));
        }
        args.extend_from_slice(&options.container_args);
        Ok(Self { binary, fixed_args: args.into_iter().map(Into::into).collect(), image })
    }

    /// Fails unless a container with `layers` starts, and can run our binary.
    pub async fn check(&self, layers: &[Layer]) -> Result<(), Error> {
        let masks_dir = tempfile::tempdir()?;
        let mut command = self.build_command(layers, Path::new("/"), masks_dir.path())?;
        let output = command.arg("--version").output().await?;
        output.status.success().ok_or_else(|| {
            let (engine, stderr) = (self.binary.display(), String::from_utf8_lossy(&output.stderr));
            let (image, cause) = (&self.image, stderr.trim());
            Error::Setup(format!("{engine} cannot run the patchbay binary in {image}: {cause}"))
        })
    }

    /// The caller appends the arguments of our binary. `masks_dir` must outlive the container.
    pub fn build_command(
        &self,
        layers: &[Layer],
        current_dir: &Path,
        masks_dir: &Path,
    ) -> Result<Command, Error> {
        let mut command = Command::new(&self.binary);
        // Podman leaves a file named `oom` in its current directory when it exceeds the memory limit.
        command.current_dir(masks_dir);
        command.arg("run").args(&self.fixed_args).arg("--workdir").arg(current_dir);
        // An engine rejects two mounts on one target, and orders them by depth itself.
        let by_target = BTreeMap::from_iter(layers.iter().map(|layer| (layer.get_target(), layer)));
        for (index, (target, layer)) in by_target.iter().enumerate() {
            let (source, mode) = match layer {
                Layer::ReadOnly(mount) => (mount.source.clone(), "ro"),
                Layer::Writable(mount) => (mount.source.clone(), "rw"),
                // Not a tmpfs, into which Podman would copy the files that it is to hide.
                Layer::Mask(_) => {
                    (create_mask(masks_dir.join(format!("mask-{index}")), target, layers)?, "ro")
                }
            };
            let [source, target] =
                [&*source, target].map(|path| path.to_str().filter(|it| !it.contains(':')));
            let (source, target) = source.zip(target).ok_or_else(|| {
                let target = layer.get_target().display();
                Error::Setup(format!(
                    "cannot mount {target}: its path has a colon, or is not UTF-8"
                ))
            })?;
            command.arg(format!("--volume={source}:{target}:{mode}"));
        }
        command.arg("--").arg(&self.image);
        Ok(command)
    }
}

/// Creates `dir` with only the mount points of the `layers` that are below `target`.
fn create_mask(dir: PathBuf, target: &Path, layers: &[Layer]) -> Result<PathBuf, Error> {
    fs::create_dir_all(&dir)?;
    for layer in layers {
        let Ok(relative_path) = layer.get_target().strip_prefix(target) else { continue };
        let mount_point = dir.join(relative_path);
        match layer {
            Layer::ReadOnly(mount) | Layer::Writable(mount) if !mount.source.is_dir() => {
                fs::create_dir_all(mount_point.parent().unwrap_or(&dir))?;
                fs::write(mount_point, "")?;
            }
            _ => fs::create_dir_all(mount_point)?,
        }
    }
    Ok(dir)
}
