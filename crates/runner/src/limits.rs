//! Resource limits of one command.
//!
//! Memory and processes are polled, because their rlimits do not fit: `RLIMIT_AS` applies to each
//! process and counts the gigabytes that JavaScript runtimes only reserve, and `RLIMIT_NPROC`
//! applies to a whole user, and not to root.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::process::Command;

const MIB: u64 = 1 << 20;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Limits {
    /// How much memory a command and all that it starts may use together
    #[arg(long, default_value_t = 2048, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_memory: u32,
    /// How many processes it may run concurrently
    #[arg(long, default_value_t = 512, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_processes: u32,
    /// How large a file it may write, and how much the sandbox's /tmp holds
    #[arg(long, default_value_t = 1024, value_name = "MIB", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_file_size: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub enum LimitExceeded {
    #[error("the command used more than {0} MiB of memory; --max-memory allows more")]
    Memory(u32),
    #[error("the command had more than {0} processes; --max-processes allows more")]
    Processes(u32),
}

impl Limits {
    pub(super) fn max_file_bytes(self) -> u64 {
        u64::from(self.max_file_size) * MIB
    }

    #[allow(unsafe_code)]
    pub(super) fn limit_file_size(self, command: &mut Command) {
        let current = getrlimit(Resource::Fsize).current.unwrap_or(u64::MAX);
        let bytes = Some(self.max_file_bytes().min(current));
        let limit =
            move || Ok(setrlimit(Resource::Fsize, Rlimit { current: bytes, maximum: bytes })?);
        // SAFETY: between fork and exec it makes one system call, and neither allocates nor locks.
        unsafe { command.pre_exec(limit) };
    }

    /// Resolves once the descendants of `root_pid` exceed a limit.
    #[cfg(target_os = "linux")]
    pub(super) async fn wait_until_exceeded(self, root_pid: i32) -> LimitExceeded {
        use crate::process_tree::{ProcessTree, exceeds_memory};

        const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(100);
        let mut tree = ProcessTree::new(root_pid);
        loop {
            tokio::time::sleep(POLL_INTERVAL).await;
            let descendants = tree.list_descendants();
            if descendants.len() > self.max_processes as usize {
                return LimitExceeded::Processes(self.max_processes);
            }
            if exceeds_memory(&descendants, u64::from(self.max_memory) * MIB) {
                return LimitExceeded::Memory(self.max_memory);
            }
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub(super) async fn wait_until_exceeded(self, _root_pid: i32) -> LimitExceeded {
        std::future::pending().await
    }
}

/// Returns about how much memory `json` takes once it is parsed, which can be far more than its length.
pub(crate) fn estimate_parsed_bytes(json: &str) -> usize {
    let value_count = json.bytes().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    json.len() + value_count * size_of::<serde_json::Value>()
}
