//! The command's parent process.
//!
//! In a sandbox, it relays loopback ports to the proxy's socket, and obeys the runner's control
//! socket. Without a sandbox, it replaces the PID namespace by killing whatever the command leaves
//! running.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

use rustix::process::{self, Pid, Signal, WaitOptions};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::{TcpListener, UnixStream};
use tokio::signal::unix::{SignalKind, signal};

use super::control::FREEZE;

/// The hidden subcommand of our binary that calls [`init`].
pub const SUBCOMMAND: &str = "run-init";
pub(super) const PROXY_PORT: u16 = 3128;
/// It differs from the proxy's address, so that `NO_PROXY` can name it alone.
pub(super) const GATEWAY_ADDRESS: Ipv4Addr = Ipv4Addr::new(127, 0, 0, 2);

#[derive(clap::Args)]
pub struct InitOptions {
    #[arg(long)]
    proxy: Option<PathBuf>,
    /// Requires a PID namespace.
    #[arg(long)]
    control: Option<PathBuf>,
    program: OsString,
    args: Vec<OsString>,
}

/// Runs the command and returns its exit code.
pub async fn init(InitOptions { proxy, control, program, args }: InitOptions) -> io::Result<i32> {
    let (mut terminate, mut child_signal) =
        (signal(SignalKind::terminate())?, signal(SignalKind::child())?);
    #[cfg(target_os = "linux")]
    orphans::become_subreaper()?;
    if let Some(socket) = proxy {
        for address in [Ipv4Addr::LOCALHOST, GATEWAY_ADDRESS] {
            let listener = TcpListener::bind((address, PROXY_PORT)).await?;
            tokio::spawn(relay_connections(listener, socket.clone()));
        }
    }
    let (mut command, mut control_stream) = (Command::new(&program), None);
    if let Some(socket) = control {
        // Under bubblewrap we are process 2, and in a container process 1.
        if std::process::id() > 2 {
            return Err(io::Error::other("--control requires a PID namespace of its own"));
        }
        let (mut stream, mut line) =
            (BufReader::new(UnixStream::connect(socket).await?), String::new());
        stream.read_line(&mut line).await?;
        command.envs(serde_json::from_str::<BTreeMap<String, String>>(&line)?);
        control_stream = Some(stream);
    }
    let child = command.args(args).spawn();
    let child =
        child.map_err(|error| io::Error::other(format!("{}: {error}", program.display())))?;
    let child_pid = Pid::from_child(&child);
    let wait_for_child = async {
        loop {
            // Orphans become our children too, and must not remain as zombies.
            match process::wait(WaitOptions::NOHANG)? {
                Some((pid, status)) if pid == child_pid => return io::Result::Ok(status),
                Some(_) => {}
                None => drop(child_signal.recv().await),
            }
        }
    };
    let status = tokio::select! {
        status = wait_for_child => Some(status?),
        _ = terminate.recv() => None,
        () = relay_signals(control_stream) => None,
    };
    if status.is_none() {
        process::kill_process(child_pid, Signal::KILL)?;
    }
    #[cfg(target_os = "linux")]
    orphans::kill_all()?;
    let signal_number =
        status.and_then(|it| it.terminating_signal()).unwrap_or(Signal::KILL.as_raw());
    Ok(status.and_then(|status| status.exit_status()).unwrap_or(128 + signal_number))
}

/// Returns once the runner has closed `control`.
async fn relay_signals(control: Option<BufReader<UnixStream>>) {
    let Some(mut control) = control else { return std::future::pending().await };
    while let Ok(byte) = control.read_u8().await {
        let signal = if byte == FREEZE { Signal::STOP } else { Signal::CONT };
        // This is `kill(-1)`, which reaches every other process in the namespace.
        let _ = process::kill_process_group(Pid::INIT, signal);
    }
}

async fn relay_connections(mut listener: TcpListener, socket: PathBuf) {
    loop {
        let (mut client, _) = axum::serve::Listener::accept(&mut listener).await;
        let socket = socket.clone();
        tokio::spawn(async move {
            client.set_nodelay(true)?;
            tokio::io::copy_bidirectional(&mut client, &mut UnixStream::connect(socket).await?)
                .await
        });
    }
}

#[cfg(target_os = "linux")]
mod orphans {
    use std::io;

    use rustix::process::{self, Pid, Signal, WaitOptions};

    /// Makes the command's daemons our children, and requests SIGTERM when the runner dies.
    pub fn become_subreaper() -> io::Result<()> {
        process::set_child_subreaper(Some(process::getpid()))?;
        Ok(process::set_parent_process_death_signal(Some(Signal::TERM))?)
    }

    /// The children of a killed process become ours, so this repeats until none is left.
    pub fn kill_all() -> io::Result<()> {
        while process::wait(WaitOptions::NOHANG).is_ok() {
            let processes = procfs::process::all_processes().map_err(io::Error::other)?;
            for pid in processes.flatten().filter_map(|process| Pid::from_raw(process.pid)) {
                // Only a parent may wait for a process, so this selects our live children.
                if matches!(process::waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)) {
                    process::kill_process(pid, Signal::KILL)?;
                    process::waitpid(Some(pid), WaitOptions::empty())?;
                }
            }
        }
        Ok(())
    }
}
