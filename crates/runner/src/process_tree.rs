//! Finds a process's descendants and their memory use, through `/proc`.

use std::collections::{HashMap, HashSet};

use procfs::WithCurrentSystemInfo;
use procfs::process::{Process, Stat, all_processes};

pub struct ProcessTree {
    root_pid: i32,
    /// The machine's other processes, whose status is read only once.
    unrelated_pids: HashSet<i32>,
}

impl ProcessTree {
    pub fn new(root_pid: i32) -> Self {
        Self { root_pid, unrelated_pids: HashSet::new() }
    }

    pub fn list_descendants(&mut self) -> Vec<Stat> {
        let mut live_pids = HashSet::new();
        let mut children: HashMap<i32, Vec<Stat>> = HashMap::new();
        // An error means that the process has exited.
        for process in all_processes().into_iter().flatten().flatten() {
            live_pids.insert(process.pid);
            if !self.unrelated_pids.contains(&process.pid)
                && let Ok(stat) = process.stat()
            {
                children.entry(stat.ppid).or_default().push(stat);
            }
        }
        let (mut descendants, mut parent_pids) = (Vec::new(), vec![self.root_pid]);
        while let Some(parent_pid) = parent_pids.pop() {
            for child in children.remove(&parent_pid).unwrap_or_default() {
                parent_pids.push(child.pid);
                descendants.push(child);
            }
        }
        // A process whose parent exited during the scan may still be a descendant.
        let is_unrelated = |stat: &Stat| stat.ppid == 0 || self.unrelated_pids.contains(&stat.ppid);
        let unrelated: Vec<_> = children.into_values().flatten().filter(is_unrelated).collect();
        self.unrelated_pids.extend(unrelated.iter().map(|stat| stat.pid));
        self.unrelated_pids.retain(|pid| live_pids.contains(pid));
        descendants
    }
}

/// Returns whether `processes` hold more than `max_bytes` of memory that no file on disk backs.
pub fn exceeds_memory(processes: &[Stat], max_bytes: u64) -> bool {
    // The first sum is cheap, but includes mapped files and counts a shared page for each process.
    processes.iter().map(|stat| stat.rss_bytes().get()).sum::<u64>() > max_bytes
        && processes.iter().filter_map(|stat| read_proportional_bytes(stat.pid)).sum::<u64>()
            > max_bytes
}

/// Divides each shared page among its processes. Returns `None` if the process has exited.
fn read_proportional_bytes(pid: i32) -> Option<u64> {
    let process = Process::new(pid).ok()?;
    let proportional_bytes = process.smaps_rollup().ok().and_then(|rollup| {
        let sizes = &rollup.memory_map_rollup.0.first()?.extension.map;
        Some(sizes.get("Pss_Anon")? + sizes.get("Pss_Shmem")?)
    });
    // A process that hides its pages counts in full.
    proportional_bytes.or_else(|| Some(process.stat().ok()?.rss_bytes().get()))
}
