//! The demo's agents: one small script, under a runner for each.

use std::collections::HashSet;
use std::time::Duration;

use clap::Parser;
use tokio::task::JoinSet;

use patchbay_client::api::ListAgentIds;
use patchbay_client::{Client, ListOperation};
use patchbay_runner::sandbox::SandboxKind;
use patchbay_runner::{Error, Options, Runner};
use patchbay_workspace::data_dir::DataDir;

pub struct Agents {
    client: Client,
    data_dir: DataDir,
    sandbox: SandboxKind,
}

impl Agents {
    /// The script is our own, so where there is no sandbox it may run without one.
    pub async fn new(client: Client, data_dir: DataDir) -> Result<Self, Error> {
        let mut agents = Self { client, data_dir, sandbox: SandboxKind::Bubblewrap };
        match agents.create_runner("trial").await {
            Err(Error::NoSandbox(_)) => agents.sandbox = SandboxKind::None,
            trial => drop(trial?),
        }
        Ok(agents)
    }

    pub fn introduction(&self) -> &'static str {
        match self.sandbox {
            SandboxKind::Bubblewrap => {
                "Each agent is a shell script under `patchbay run`, in a bubblewrap sandbox."
            }
            SandboxKind::Container | SandboxKind::None => {
                "Each agent is a shell script under `patchbay run`. With bubblewrap it would be sandboxed."
            }
        }
    }

    /// Runs every agent, including those that the user adds, until it is dropped.
    pub async fn supervise(&self) -> anyhow::Result<!> {
        let (mut started, mut runners) = (HashSet::new(), JoinSet::new());
        loop {
            let page = self.client.execute(ListAgentIds::new(Default::default(), 100, None)).await;
            for agent in page.into_iter().flat_map(|page| page.nodes) {
                if started.insert(agent.id) {
                    runners
                        .spawn(self.create_runner(&agent.slug).await?.run(std::future::pending()));
                }
            }
            let pause = if started.is_empty() { 20 } else { 500 };
            tokio::time::sleep(Duration::from_millis(pause)).await;
        }
    }

    async fn create_runner(&self, slug: &str) -> Result<Runner, Error> {
        let mut options = Options::parse_from([
            "run",
            "--agent",
            slug,
            "--",
            "sh",
            "-c",
            include_str!("agent.sh"),
        ]);
        options.sandbox.kind = self.sandbox;
        Runner::new(self.client.clone(), &self.data_dir, options).await
    }
}
