//! A server in a process of its own, so that it can be killed.

use std::fs;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::support::wait_until;
use crate::support::{ADMIN_TOKEN, Api};

/// Where clients find the node, while it runs.
pub type Address = Arc<Mutex<Option<Api>>>;

pub struct Node {
    pub address: Address,
    pub directory: TempDir,
    pub child: Child,
    url: String,
}

impl Node {
    pub async fn start(database_url: &str) -> Self {
        Self::start_with_prelude("true", database_url).await
    }

    /// Started by a shell that has run `prelude`.
    pub async fn start_with_prelude(prelude: &str, database_url: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let child = spawn(prelude, database_url, &directory);
        let mut node =
            Self { address: Address::default(), directory, child, url: database_url.into() };
        node.wait_until_listening().await;
        node
    }

    pub async fn restart(&mut self) {
        fs::remove_file(self.directory.path().join("server-url")).unwrap();
        self.child = spawn("true", &self.url, &self.directory);
        self.wait_until_listening().await;
    }

    async fn wait_until_listening(&mut self) {
        let file = self.directory.path().join("server-url");
        wait_until("the node listens", async || {
            assert_eq!(self.child.try_wait().unwrap(), None, "the node did not start");
            file.exists()
        })
        .await;
        let api = Api::new(fs::read_to_string(file).unwrap().trim(), ADMIN_TOKEN);
        *self.address.lock().unwrap() = Some(api);
    }

    /// Sends `signal`, and returns whether the process exited with status 0.
    pub async fn end(&mut self, signal: Signal) -> bool {
        self.signal(signal);
        self.address.lock().unwrap().take();
        self.child.wait().await.unwrap().success()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().unwrap() as i32).unwrap()
    }

    pub fn api(&self) -> Api {
        self.address.lock().unwrap().clone().unwrap()
    }

    pub async fn get_status(&self, path: &str) -> u16 {
        self.api().client.request(Method::GET, path).send().await.unwrap().status().as_u16()
    }

    pub async fn wait_until_ready(&self) {
        wait_until("the node is ready", async || self.get_status("/readyz").await == 200).await;
    }

    /// The process's peak resident memory.
    #[cfg(target_os = "linux")]
    pub fn peak_megabytes(&self) -> usize {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id().unwrap()));
        let status = status.unwrap();
        let kilobytes = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next();
        kilobytes.unwrap().parse::<usize>().unwrap() >> 10
    }
}

fn spawn(prelude: &str, database_url: &str, directory: &TempDir) -> Child {
    Command::new("/bin/sh")
        .args(["-c", &format!("{prelude} && exec \"$0\" serve"), env!("CARGO_BIN_EXE_patchbay")])
        .env_clear()
        .env("PATCHBAY_LISTEN", "127.0.0.1:0")
        .env("PATCHBAY_ADMIN_TOKEN", ADMIN_TOKEN)
        .env("PATCHBAY_DATABASE_URL", database_url)
        .env("PATCHBAY_DATA_DIR", directory.path())
        .env("PATCHBAY_LOG_LEVEL", "error")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .spawn()
        .unwrap()
}
