//! Builds the command line for bubblewrap.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use tokio::process::Command;

use super::layout::{Layer, Layout, TEMPORARY, WORKSPACE, list_masks};
use super::program::{SEARCH_PATH, find_on_host};
use super::{Mount, MountAccess};
use crate::Error;

const ISOLATION: &[&str] = &[
    "--unshare-all",
    "--die-with-parent",
    "--new-session",
    "--cap-drop",
    "ALL",
    "--hostname",
    "sandbox",
];
/// Read-only `/proc`, or under a runner that is root the command could change kernel settings.
const FRESH_MOUNTS: &[&str] = &["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"];
/// The size of a tmpfs that only masks a directory.
const MASK_BYTES: u64 = 4096;
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
/// What programs need of `/etc`. The rest of it holds secrets, perhaps our own service's token.
const ETC: &[&str] = &[
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "fonts",
    "group",
    "hosts",
    "ld.so.cache",
    "localtime",
    "mime.types",
    "nsswitch.conf",
    "os-release",
    "passwd",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "protocols",
    "services",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
];
const APPARMOR_ADVICE: &str = "on Ubuntu 24.04 and later, AppArmor blocks it until you run: \
    sudo apt install apparmor-profiles && \
    sudo ln -s /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";

pub struct Bubblewrap {
    binary: PathBuf,
    /// The arguments that are the same in every turn.
    fixed_args: Vec<OsString>,
    pub system_mounts: Vec<Mount>,
}

impl Bubblewrap {
    pub fn new(temporary_bytes: u64, data_dir: &Path) -> Result<Self, Error> {
        let binary = find_on_host("bwrap".as_ref()).map_err(|_| {
            Error::NoSandbox("bwrap is not on the PATH; install bubblewrap 0.7 or later".into())
        })?;
        let mut fixed_args: Vec<OsString> =
            [ISOLATION, FRESH_MOUNTS].concat().into_iter().map(Into::into).collect();
        for dir in TEMPORARY {
            add_tmpfs(&mut fixed_args, dir.as_ref(), temporary_bytes);
        }
        let system_mounts = add_system_symlinks(&mut fixed_args)?;
        let home = env::home_dir()
            .and_then(|home| home.canonicalize().ok())
            .filter(|home| home.parent().is_some());
        for mount in &system_mounts {
            add_layer(&mut fixed_args, &Layer::ReadOnly(mount.clone()));
            let masks = list_masks(mount, home.as_deref().into_iter().chain([data_dir]));
            masks.iter().for_each(|mask| add_layer(&mut fixed_args, mask));
        }
        Ok(Self { binary, fixed_args, system_mounts })
    }

    /// Fails unless a sandbox with `layers` starts. The error names the layer that prevents it.
    pub async fn check(&self, layers: &[Layer]) -> Result<(), Error> {
        if self.run_probe(layers).await?.is_none() {
            return Ok(());
        }
        if let Some(cause) = self.run_probe(&[]).await? {
            return Err(Error::NoSandbox(format!(
                "{cause}; it needs bubblewrap 0.7 or later and user namespaces, and {APPARMOR_ADVICE}"
            )));
        }
        for count in 1..=layers.len() {
            if let Some(cause) = self.run_probe(&layers[..count]).await? {
                let path = match &layers[count - 1] {
                    Layer::ReadOnly(mount) | Layer::Writable(mount) => &mount.source,
                    Layer::Mask(target) => target,
                };
                return Err(Error::Setup(format!("cannot mount {}: {cause}", path.display())));
            }
        }
        Err(Error::Setup("bubblewrap failed once, and then succeeded".into()))
    }

    /// Returns bubblewrap's error message, if it fails.
    async fn run_probe(&self, layers: &[Layer]) -> Result<Option<String>, Error> {
        let output = self.build_base_command(layers).args(["--", "true"]).output().await?;
        let stderr = String::from_utf8_lossy(&output.stderr);
        Ok((!output.status.success()).then(|| stderr.trim().to_owned()))
    }

    /// Variables go through bubblewrap's environment, since anyone can read its arguments.
    fn build_base_command(&self, layers: &[Layer]) -> Command {
        let mut args = self.fixed_args.clone();
        layers.iter().for_each(|layer| add_layer(&mut args, layer));
        let mut command = Command::new(&self.binary);
        command.args(args).env_clear().env("PATH", SEARCH_PATH);
        command
    }

    /// Returns the masks for the hidden mounts that are inside a system directory.
    pub fn list_system_masks(&self, layout: &Layout, access: MountAccess) -> Vec<Layer> {
        let list = |mount| list_masks(mount, layout.list_hidden_paths(access));
        self.system_mounts.iter().flat_map(list).collect()
    }

    /// The caller appends the program and its arguments.
    pub fn build_command(&self, layers: &[Layer], current_dir: &Path) -> Command {
        let mut command = self.build_base_command(layers);
        for layer in layers {
            if let Layer::Mask(target) = layer
                && target.parent() == Some(WORKSPACE.as_ref())
            {
                command.arg("--remount-ro").arg(target);
            }
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "--chdir"]);
        command.arg(current_dir).arg("--");
        command
    }
}

/// Recreates the system directories that are symlinks, and returns mounts for the others.
fn add_system_symlinks(args: &mut Vec<OsString>) -> Result<Vec<Mount>, Error> {
    let mut mounts = Vec::new();
    for path in
        SYSTEM.iter().map(PathBuf::from).chain(ETC.iter().map(|name| Path::new("/etc").join(name)))
    {
        if path.is_symlink() && !path.starts_with("/etc") {
            args.extend(["--symlink".into(), fs::read_link(&path)?.into(), path.into()]);
        } else if path.exists() {
            mounts.push(Mount::read_only(&path, &path));
        }
    }
    Ok(mounts)
}

fn add_layer(args: &mut Vec<OsString>, layer: &Layer) {
    let (option, mount) = match layer {
        Layer::ReadOnly(mount) => ("--ro-bind", mount),
        Layer::Writable(mount) => ("--bind", mount),
        Layer::Mask(target) => return add_tmpfs(args, target, MASK_BYTES),
    };
    args.extend([option.into(), mount.source.clone().into(), mount.target.clone().into()]);
}

fn add_tmpfs(args: &mut Vec<OsString>, path: &Path, size_bytes: u64) {
    args.extend(["--size".into(), size_bytes.to_string().into(), "--tmpfs".into(), path.into()]);
}
