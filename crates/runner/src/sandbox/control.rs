//! The private directory of one command, with the sockets through which it reaches the runner.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use tempfile::TempDir;
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;

pub const CONTROL_SOCKET: &str = "control.sock";
pub const MCP_SOCKET: &str = "mcp.sock";
pub const FREEZE: u8 = b'F';
pub const THAW: u8 = b'T';

pub fn create_private_directory() -> io::Result<TempDir> {
    let owner_only = std::os::unix::fs::PermissionsExt::from_mode(0o700);
    tempfile::Builder::new().prefix("patchbay-").permissions(owner_only).tempdir()
}

/// Dropping it closes the control socket, at which [`super::init`] ends the command.
pub struct ProcessControl {
    dir: TempDir,
    is_frozen: watch::Sender<bool>,
    task: Option<AbortOnDropHandle<io::Result<()>>>,
}

impl ProcessControl {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self {
            dir: create_private_directory()?,
            is_frozen: watch::Sender::new(false),
            task: None,
        })
    }

    pub(super) fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub fn bind_mcp_socket(&self) -> io::Result<UnixListener> {
        UnixListener::bind(self.dir().join(MCP_SOCKET))
    }

    /// Sends to the first connection `variables` as a line of JSON, and then a byte for each signal.
    pub(super) fn serve(&mut self, variables: &BTreeMap<&str, &str>) -> io::Result<()> {
        let listener = UnixListener::bind(self.dir().join(CONTROL_SOCKET))?;
        let (line, mut is_frozen) =
            (serde_json::to_string(variables)? + "\n", self.is_frozen.subscribe());
        self.task = Some(AbortOnDropHandle::new(tokio::spawn(async move {
            let (mut stream, _) = listener.accept().await?;
            drop(listener);
            stream.write_all(line.as_bytes()).await?;
            while is_frozen.changed().await.is_ok() {
                let signal = if *is_frozen.borrow_and_update() { FREEZE } else { THAW };
                stream.write_u8(signal).await?;
            }
            Ok(())
        })));
        Ok(())
    }

    /// Stops or continues every process in the sandbox. Without a sandbox it has no effect.
    pub fn set_frozen(&self, is_frozen: bool) {
        self.is_frozen.send_replace(is_frozen);
    }
}
