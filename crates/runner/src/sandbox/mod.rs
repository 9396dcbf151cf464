//! What a command can see and reach.

mod allowed_host;
mod bubblewrap;
mod container;
mod control;
mod gateway;
pub mod init;
mod layout;
mod mount;
mod options;
mod program;
mod proxy;
mod variable;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use patchbay_workspace::{Memory, SessionDirectory, WORK_DIR, Workspace};
use serde_json::json;
use tokio::process::Command;

pub use self::allowed_host::AllowedHost;
use self::bubblewrap::Bubblewrap;
use self::container::Container;
pub(crate) use self::control::ProcessControl;
use self::control::{CONTROL_SOCKET, MCP_SOCKET};
use self::gateway::Gateway;
pub use self::gateway::Secret;
use self::layout::{Layer, Layout, OWN_BINARY, PROCESS_DIRECTORY, PROXY_SOCKET, locate_level};
pub use self::mount::Mount;
pub(crate) use self::mount::MountAccess;
pub use self::options::{SandboxKind, SandboxOptions};
pub(crate) use self::program::OWN_PROGRAM;
pub use self::program::find_on_host;
use self::program::{PROGRAMS, Program, SEARCH_PATH, resolve_in_container, resolve_program};
use self::proxy::Proxy;
pub use self::variable::Variable;
use crate::{Error, Options, Protocol, mcp};

/// The directories of one turn, on the host.
pub(crate) struct TurnPaths<'a> {
    pub workspace: &'a Workspace,
    pub session: &'a SessionDirectory,
    pub memory: &'a Memory,
    pub work: &'a Memory,
}

/// The same directories, as the command sees them.
pub(crate) struct VisiblePaths {
    pub workspace: PathBuf,
    pub session: PathBuf,
    pub memory: Memory,
    pub work: Memory,
}

/// A command that is ready to be started.
pub(crate) struct Launch {
    pub command: Command,
    /// It must live as long as the process.
    pub control: ProcessControl,
    /// The program and the arguments with which the command starts Patchbay's MCP server.
    pub mcp_command: (PathBuf, [String; 2]),
}

/// The operator's command, ready to be started for any turn.
pub(crate) struct Sandbox {
    confinement: Confinement,
    layout: Layout,
    own_binary: PathBuf,
    program: Program,
    args: Vec<OsString>,
    variables: Vec<Variable>,
    proxy: Option<Proxy>,
    protocol: Protocol,
}

enum Confinement {
    Bubblewrap(Bubblewrap),
    Container(Container),
    None,
}

impl Sandbox {
    /// Fails unless the sandbox works on this machine. `data_dir` must be canonical.
    pub async fn new(options: &Options, data_dir: &Path) -> Result<Self, Error> {
        let Options { sandbox: options, limits, command, protocol, .. } = options;
        options.check()?;
        let (name, args) =
            command.split_first().ok_or_else(|| Error::Setup("no command was given".into()))?;
        let layout = Layout::new(&options.mounts, data_dir)?;
        let mut variables = Vec::new();
        let mut set_variable = |name: &str, value: String| {
            variables.push(Variable { name: name.into(), value: value.into() });
        };
        let (confinement, program) = match options.kind {
            SandboxKind::Bubblewrap => {
                let bubblewrap = Bubblewrap::new(limits.max_file_bytes(), data_dir)?;
                let mounts = [&bubblewrap.system_mounts[..], &options.mounts].concat();
                let program = resolve_program(name, options, &mounts, data_dir)?;
                program::warn_about_unmounted_files(args, &mounts);
                if program.mounts.len() > 1 {
                    set_variable("PATH", format!("{PROGRAMS}:{SEARCH_PATH}"));
                }
                (Confinement::Bubblewrap(bubblewrap), program)
            }
            SandboxKind::Container => {
                let program = resolve_in_container(name, &options.mounts);
                (Confinement::Container(Container::new(options, *limits)?), program)
            }
            SandboxKind::None => {
                let path = find_on_host(name)?;
                let program =
                    Program { host_path: path.clone(), sandbox_path: path, mounts: Vec::new() };
                (Confinement::None, program)
            }
        };
        if !options.allowed_hosts.is_empty() {
            for name in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
                set_variable(name, format!("http://127.0.0.1:{}", init::PROXY_PORT));
            }
            for name in ["NO_PROXY", "no_proxy"] {
                set_variable(name, init::GATEWAY_ADDRESS.to_string());
            }
            set_variable("NODE_USE_ENV_PROXY", "1".into());
        }
        variables.extend_from_slice(&options.variables);
        let gateway = Gateway::new(&options.secrets, &mut variables)?;
        let has_network = !options.allowed_hosts.is_empty() || !options.secrets.is_empty();
        let proxy =
            has_network.then(|| Proxy::start(&options.allowed_hosts, gateway)).transpose()?;
        let (own_binary, args, protocol) = (std::env::current_exe()?, args.to_vec(), *protocol);
        let sandbox =
            Self { confinement, layout, own_binary, program, args, variables, proxy, protocol };
        let layers = sandbox.list_fixed_layers(MountAccess::FULL);
        match &sandbox.confinement {
            Confinement::Bubblewrap(bubblewrap) => bubblewrap.check(&layers).await?,
            Confinement::Container(container) => container.check(&layers).await?,
            Confinement::None => {}
        }
        Ok(sandbox)
    }

    /// The program's path on the host. It is empty for a program of a container's image.
    pub fn program_path(&self) -> &Path {
        &self.program.host_path
    }

    /// Returns the layers that do not depend on the session's directories.
    fn list_fixed_layers(&self, access: MountAccess) -> Vec<Layer> {
        let mut layers = match &self.confinement {
            Confinement::Bubblewrap(bubblewrap) => {
                bubblewrap.list_system_masks(&self.layout, access)
            }
            _ => Vec::new(),
        };
        for mount in &self.program.mounts {
            layers.push(Layer::ReadOnly(mount.clone()));
            let hidden_paths = self.layout.list_hidden_paths(access);
            layers.extend(layout::list_masks(
                mount,
                hidden_paths.filter(|path| *path != mount.source),
            ));
        }
        layers.push(Layer::ReadOnly(Mount::read_only(&self.own_binary, OWN_BINARY)));
        let socket = self.proxy.as_ref().map(Proxy::socket_path);
        layers.extend(socket.map(|path| Layer::ReadOnly(Mount::read_only(path, PROXY_SOCKET))));
        layers.extend(self.layout.list_operator_layers(access));
        layers
    }

    pub fn locate_paths(&self, paths: &TurnPaths) -> VisiblePaths {
        if let Confinement::None = self.confinement {
            let [workspace, session] = [paths.workspace.dir(), paths.session.dir()].map(Into::into);
            return VisiblePaths {
                workspace,
                session,
                memory: paths.memory.clone(),
                work: paths.work.clone(),
            };
        }
        let locate_levels = |parent, levels: &Memory| {
            Vec::from_iter(levels.read_only.iter().map(|dir| locate_level(parent, dir)))
        };
        VisiblePaths {
            workspace: layout::WORKSPACE.into(),
            session: layout::SESSION.into(),
            memory: Memory {
                writable: locate_level(layout::MEMORY, &paths.memory.writable),
                read_only: locate_levels(layout::MEMORY, paths.memory),
            },
            work: Memory {
                writable: layout::WORK.into(),
                read_only: locate_levels(WORK_DIR, paths.work),
            },
        }
    }

    /// The command's environment has only its paths, `turn_variables` and the operator's variables.
    pub fn build_launch(
        &self,
        paths: &TurnPaths,
        access: MountAccess,
        turn_variables: Vec<(&'static str, String)>,
    ) -> Result<Launch, Error> {
        let (visible, mut control) = (self.locate_paths(paths), ProcessControl::new()?);
        let (own_binary, process_dir) = match self.confinement {
            Confinement::None => (self.own_binary.clone(), control.dir().to_owned()),
            _ => (OWN_BINARY.into(), PROCESS_DIRECTORY.into()),
        };
        let mcp_args =
            [mcp::SUBCOMMAND.to_owned(), process_dir.join(MCP_SOCKET).display().to_string()];
        let mcp_server = json!({ "command": own_binary.to_string_lossy(), "args": mcp_args });
        let mcp_config = json!({ "mcpServers": { mcp::SERVER_NAME: mcp_server } });
        let mut variables = BTreeMap::from_iter(visible.list_variables()?);
        variables.insert("PATCHBAY_MCP_CONFIG", mcp_config.to_string().into());
        variables.extend(turn_variables.into_iter().map(|(name, value)| (name, value.into())));
        variables.extend(self.variables.iter().map(|it| (it.name.as_str(), it.value.clone())));

        let is_acp = self.protocol == Protocol::Acp;
        let current_dir = if is_acp { &visible.work.writable } else { &visible.workspace };
        let mut layers = self.list_fixed_layers(access);
        layers.push(Layer::ReadOnly(Mount::read_only(control.dir(), PROCESS_DIRECTORY)));
        layers.extend(self.layout.list_turn_layers(paths, access));
        let mut init_args = vec![init::SUBCOMMAND.to_owned()];
        init_args.extend(self.proxy.as_ref().map(|_| format!("--proxy={PROXY_SOCKET}")));
        let control_arg = format!("--control={PROCESS_DIRECTORY}/{CONTROL_SOCKET}");
        let mut command = match &self.confinement {
            Confinement::Bubblewrap(bubblewrap) => {
                let mut command = bubblewrap.build_command(&layers, current_dir);
                if is_acp {
                    control.serve(&BTreeMap::new())?;
                    init_args.push(control_arg);
                }
                if init_args.len() > 1 {
                    command.arg(OWN_BINARY).args(init_args).arg("--");
                }
                command.envs(variables);
                command
            }
            // The engine would store the variables, and show them to anyone who may inspect it.
            Confinement::Container(container) => {
                let texts = variables.iter().map(|(name, value)| {
                    let error = || Error::Setup(format!("the variable {name} is not UTF-8"));
                    Ok((*name, value.to_str().ok_or_else(error)?))
                });
                control.serve(&texts.collect::<Result<_, Error>>()?)?;
                let mut command = container.build_command(&layers, current_dir, control.dir())?;
                command.args(init_args).args([&control_arg, "--"]);
                command
            }
            Confinement::None => {
                let mut command = Command::new(&self.own_binary);
                command.args(init_args).arg("--").current_dir(current_dir).env_clear();
                command.envs(std::env::var_os("PATH").map(|path| ("PATH", path))).envs(variables);
                command
            }
        };
        command.arg(&self.program.sandbox_path).args(&self.args);
        Ok(Launch { command, control, mcp_command: (own_binary, mcp_args) })
    }
}

impl VisiblePaths {
    pub fn home_dir(&self) -> PathBuf {
        self.session.join("home")
    }

    fn list_variables(&self) -> Result<[(&'static str, OsString); 9], Error> {
        let join_levels = |levels: &Memory| {
            std::env::join_paths(levels.read_only.iter().chain([&levels.writable]))
                .map_err(|error| Error::Setup(format!("the data directory: {error}")))
        };
        Ok([
            ("LANG", "C.UTF-8".into()),
            ("HOME", self.home_dir().into()),
            ("PATCHBAY_WORKSPACE_DIR", self.workspace.clone().into()),
            ("PATCHBAY_SESSION_DIR", self.session.clone().into()),
            ("PATCHBAY_IPC_DIR", self.session.join("ipc").into()),
            ("PATCHBAY_MEMORY_DIR", self.memory.writable.clone().into()),
            ("PATCHBAY_MEMORY_PATH", join_levels(&self.memory)?),
            ("PATCHBAY_WORK_DIR", self.work.writable.clone().into()),
            ("PATCHBAY_WORK_PATH", join_levels(&self.work)?),
        ])
    }
}
