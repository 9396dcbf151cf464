//! Runs one command to completion, within its limits.

use std::collections::VecDeque;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::limits::{LimitExceeded, Limits};

const MAX_OUTPUT_BYTES: usize = patchbay_core::limits::MAX_TEXT_BYTES;
const LOG_TAIL_BYTES: usize = 4 * 1024;
/// How long the process may take to exit after SIGTERM, and its pipes to close after that.
pub const EXIT_GRACE_PERIOD: Duration = Duration::from_secs(2);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum CommandError {
    #[error("the command exited with status {0}")]
    Exited(i32),
    #[error("the command exceeded its timeout of {0:?}")]
    TimedOut(Duration),
    #[error("the command wrote more than {} KiB to standard output", MAX_OUTPUT_BYTES / 1024)]
    TooMuchOutput,
    #[error(transparent)]
    Exceeded(LimitExceeded),
    #[error("the runner stopped the command")]
    Stopped,
}

#[derive(Debug)]
pub struct CommandResult {
    pub output: Result<String, CommandError>,
    pub exit_code: i32,
    /// The end of standard error.
    pub log: String,
}

/// Maps termination by a signal to 128 plus its number, as a shell does.
fn get_exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or_default())
}

/// Kills a process group when dropped, so that not even a panic leaves it running.
struct ProcessGroup(Pid);

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // It fails only when the group is already empty.
        let _ = kill_process_group(self.0, Signal::KILL);
    }
}

/// A command in a process group of its own.
pub struct ChildProcess {
    child: Child,
    group: ProcessGroup,
    limits: Limits,
}

impl ChildProcess {
    pub fn spawn(
        mut command: Command,
        limits: Limits,
    ) -> io::Result<(Self, ChildStdin, ChildStdout, ChildStderr)> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        limits.limit_file_size(&mut command);
        let mut child = command.spawn()?;
        let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let (Some(pid), Some(stdin), Some(stdout), Some(stderr)) =
            (pid, child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("a new child has an id and the pipes it was given");
        };
        Ok((Self { child, group: ProcessGroup(pid), limits }, stdin, stdout, stderr))
    }

    /// Resolves when it exits, or with the limit that it exceeds.
    pub async fn wait(&mut self) -> Option<LimitExceeded> {
        tokio::select! {
            biased;
            _ = self.child.wait() => None,
            error = self.limits.wait_until_exceeded(self.group.0.as_raw_pid()) => Some(error),
        }
    }

    /// Ends it, if it still runs, with all that it started. Returns its exit code.
    pub async fn terminate(mut self) -> io::Result<i32> {
        if self.child.id().is_some() {
            // The child is bubblewrap, a container engine or our init, and each ends its descendants.
            let _ = kill_process(self.group.0, Signal::TERM);
            let _ = timeout(EXIT_GRACE_PERIOD, self.child.wait()).await;
        }
        drop(self.group);
        self.child.wait().await.map(get_exit_code)
    }
}

/// `output` receives standard output as it arrives.
pub async fn run_command(
    command: Command,
    input: &str,
    command_timeout: Duration,
    limits: Limits,
    stop: &CancellationToken,
    output: &watch::Sender<Vec<u8>>,
) -> io::Result<CommandResult> {
    let (mut child, mut stdin, stdout, stderr) = ChildProcess::spawn(command, limits)?;
    let log = LogTail::default();
    let (overflowed, ended) = (CancellationToken::new(), CancellationToken::new());
    let pipes = async {
        // A command need not read its input.
        let feed = async move { drop(stdin.write_all(input.as_bytes()).await) };
        let collect = async {
            let read = read_output(stdout.take(MAX_OUTPUT_BYTES as u64 + 1), output).await;
            if output.borrow().len() > MAX_OUTPUT_BYTES {
                overflowed.cancel();
            }
            read
        };
        tokio::select! {
            (_, read, tail) = async { tokio::join!(feed, collect, log.read_from(stderr)) } => read.and(tail),
            () = async { ended.cancelled().await; sleep(EXIT_GRACE_PERIOD).await } => Ok(()),
        }
    };
    let supervise = async {
        let _ended = ended.drop_guard_ref();
        let interruption = tokio::select! {
            biased;
            exceeded = child.wait() => exceeded.map(CommandError::Exceeded),
            () = overflowed.cancelled() => Some(CommandError::TooMuchOutput),
            () = sleep(command_timeout) => Some(CommandError::TimedOut(command_timeout)),
            () = stop.cancelled() => Some(CommandError::Stopped),
        };
        child.terminate().await.map(|exit_code| (exit_code, interruption))
    };
    let (piped, supervised) = tokio::join!(pipes, supervise);
    let (exit_code, interruption) = piped.and(supervised)?;

    let output = match interruption {
        _ if overflowed.is_cancelled() => Err(CommandError::TooMuchOutput),
        Some(failure) => Err(failure),
        None if exit_code != 0 => Err(CommandError::Exited(exit_code)),
        None => Ok(String::from_utf8_lossy(&output.borrow()).into_owned()),
    };
    Ok(CommandResult { output, exit_code, log: log.take() })
}

async fn read_output(
    mut pipe: impl AsyncRead + Unpin,
    output: &watch::Sender<Vec<u8>>,
) -> io::Result<()> {
    let mut chunk = Vec::with_capacity(16 << 10);
    while pipe.read_buf(&mut chunk).await? > 0 {
        output.send_modify(|output| output.append(&mut chunk));
    }
    Ok(())
}

/// The end of a command's standard error.
#[derive(Clone, Default)]
pub struct LogTail(Arc<Mutex<VecDeque<u8>>>);

impl LogTail {
    pub async fn read_from(&self, mut pipe: impl AsyncRead + Unpin) -> io::Result<()> {
        let mut chunk = Vec::with_capacity(4 * LOG_TAIL_BYTES);
        while pipe.read_buf(&mut chunk).await? > 0 {
            self.append(&chunk);
            chunk.clear();
        }
        Ok(())
    }

    pub fn append(&self, bytes: &[u8]) {
        let mut tail = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(LOG_TAIL_BYTES);
        tail.drain(..excess);
    }

    /// Returns the text, and empties it.
    pub fn take(&self) -> String {
        let tail = std::mem::take(&mut *self.0.lock().unwrap_or_else(PoisonError::into_inner));
        String::from_utf8_lossy_owned(tail.into())
    }
}
