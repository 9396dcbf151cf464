//! The options that choose and configure a sandbox.

use std::path::Path;

use super::container::ContainerEngine;
use super::gateway::Secret;
use super::{AllowedHost, Mount, MountAccess, Variable};
use crate::Error;

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum SandboxKind {
    /// Its own view of files, processes and the network
    #[default]
    Bubblewrap,
    /// The same in a Docker or Podman container, which needs --image
    Container,
    /// The command can do whatever you can
    None,
}

#[derive(Clone, Debug, Default, clap::Args)]
pub struct SandboxOptions {
    /// How to confine the command
    #[arg(long = "sandbox", value_enum, default_value_t)]
    pub kind: SandboxKind,
    /// Pass a variable on to the command, or set one
    #[arg(long = "env", value_name = "NAME[=VALUE]")]
    pub variables: Vec<Variable>,
    /// Show a file or directory to the command; with `:rw`, trusted sessions at LEVEL (public) may write to it
    #[arg(long = "mount", value_name = "PATH[:TARGET][:rw[=LEVEL]]")]
    pub mounts: Vec<Mount>,
    /// Let the command reach a host through the proxy; `*.DOMAIN` allows its subdomains
    #[arg(long = "allow-host", value_name = "HOST[:PORT]", value_delimiter = ',')]
    pub allowed_hosts: Vec<AllowedHost>,
    /// Give the command a placeholder key and a local URL, and add the real key on the way to URL
    #[arg(long = "secret", value_name = "KEY_VARIABLE:URL_VARIABLE=URL")]
    pub secrets: Vec<Secret>,
    /// The image of the container sandbox
    #[arg(long)]
    pub image: Option<String>,
    /// The program that runs containers [default: podman if it is installed, else docker]
    #[arg(long, value_enum)]
    pub engine: Option<ContainerEngine>,
    /// A further argument for the engine's `run` command
    #[arg(long = "container-arg", value_name = "ARGUMENT", allow_hyphen_values = true)]
    pub container_args: Vec<String>,
}

impl SandboxOptions {
    /// Rejects the options that the chosen sandbox would ignore.
    pub(super) fn check(&self) -> Result<(), Error> {
        let is_confining =
            !self.mounts.is_empty() || !self.allowed_hosts.is_empty() || !self.secrets.is_empty();
        let is_for_container =
            self.image.is_some() || self.engine.is_some() || !self.container_args.is_empty();
        let cause = match self.kind {
            SandboxKind::None if is_confining => {
                "--mount, --allow-host and --secret need a sandbox: without one, the command can reach everything"
            }
            SandboxKind::None | SandboxKind::Bubblewrap if is_for_container => {
                "--image, --engine and --container-arg need --sandbox container"
            }
            _ => return Ok(()),
        };
        Err(Error::Setup(cause.into()))
    }

    pub(crate) fn has_writable_mounts(&self) -> bool {
        self.mounts.iter().any(|mount| mount.write_level.is_some())
    }

    pub(crate) fn list_hidden_targets(&self, access: MountAccess) -> impl Iterator<Item = &Path> {
        let hidden = self.mounts.iter().filter(move |mount| mount.is_hidden_from(access));
        hidden.map(|mount| mount.target.as_path())
    }
}
