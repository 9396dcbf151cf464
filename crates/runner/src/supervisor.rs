//! Keeps one runner alive for each configured agent.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use clap::ValueEnum;
use entity::{SupervisedAgentState, supervised_agent};
use futures_util::future::join_all;
use patchbay_client::Client;
use patchbay_workspace::data_dir::DataDir;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::config::AgentConfig;
use crate::{Options, Runner};

const MAX_RESTART_DELAY: Duration = Duration::from_secs(10);
const RESTART_BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(500))
    .with_max_delay(MAX_RESTART_DELAY)
    .with_jitter()
    .without_max_times();
/// A runner that has run for this long has recovered.
const STABLE_DURATION: Duration = Duration::from_mins(1);

/// By slug. An error is only that agent's state, so that the other agents start.
pub type AgentConfigs = BTreeMap<String, Result<AgentConfig, String>>;
type Status = watch::Sender<supervised_agent::Model>;

struct AgentTask {
    config: Result<AgentConfig, String>,
    status: Status,
    stop: CancellationToken,
    handle: JoinHandle<()>,
}

pub struct Supervisor {
    client: Client,
    data_dir: DataDir,
    tasks: BTreeMap<String, AgentTask>,
}

impl Supervisor {
    pub fn new(client: Client, data_dir: DataDir) -> Self {
        Self { client, data_dir, tasks: BTreeMap::new() }
    }

    /// Stops the agents whose settings differ from `configs`, and starts the missing ones.
    pub async fn apply_configs(&mut self, configs: AgentConfigs) {
        let outdated =
            self.tasks.extract_if(.., |slug, task| configs.get(slug) != Some(&task.config));
        let handles = Vec::from_iter(outdated.map(|(_, task)| {
            task.stop.cancel();
            task.handle
        }));
        join_all(handles).await;
        for (slug, config) in configs {
            self.tasks.entry(slug.clone()).or_insert_with(|| {
                let status =
                    Status::new(supervised_agent::Model { agent_slug: slug, ..Default::default() });
                let stop = CancellationToken::new();
                let (client, data_dir) = (self.client.clone(), self.data_dir.clone());
                let task =
                    supervise_agent(client, data_dir, config.clone(), status.clone(), stop.clone());
                AgentTask { config, status, stop, handle: tokio::spawn(task) }
            });
        }
    }

    /// An agent that is still starting for the first time is left out.
    pub fn list_statuses(&self) -> Vec<supervised_agent::Model> {
        let statuses = self.tasks.values().map(|task| task.status.borrow().clone());
        statuses.filter(|status| status.state != SupervisedAgentState::Stopped).collect()
    }
}

async fn supervise_agent(
    client: Client,
    data_dir: DataDir,
    config: Result<AgentConfig, String>,
    status: Status,
    stop: CancellationToken,
) {
    let mut delays = RESTART_BACKOFF.build();
    loop {
        let started_at = Instant::now();
        let result = match config.as_ref().map_err(String::clone).and_then(AgentConfig::to_options)
        {
            // A task of its own turns a panic into an error.
            Ok(options) => {
                let task = run_agent(
                    client.clone(),
                    data_dir.clone(),
                    options,
                    status.clone(),
                    stop.clone(),
                );
                tokio::spawn(task).await.unwrap_or_else(|panic| Err(panic.to_string()))
            }
            Err(error) => Err(error),
        };
        let Err(error) = result else { return };
        status.send_modify(|status| {
            if status.last_error.as_ref() != Some(&error) {
                tracing::error!(agent = status.agent_slug, error, "the agent cannot run; retrying");
            }
            (status.state, status.last_error) = (SupervisedAgentState::Failing, Some(error));
        });
        if started_at.elapsed() > STABLE_DURATION {
            delays = RESTART_BACKOFF.build();
        }
        let delay = tokio::time::sleep(delays.next().unwrap_or(MAX_RESTART_DELAY));
        if stop.run_until_cancelled(delay).await.is_none() {
            return;
        }
        status.send_modify(|status| status.restart_count = status.restart_count.saturating_add(1));
    }
}

/// Returns without an error only after `stop`.
async fn run_agent(
    client: Client,
    data_dir: DataDir,
    options: Options,
    status: Status,
    stop: CancellationToken,
) -> Result<(), String> {
    status.send_modify(|status| {
        (status.protocol, status.sandbox) =
            (get_name(options.protocol), get_name(options.sandbox.kind));
    });
    let start = async {
        let runner = Runner::new(client, &data_dir, options).await?;
        runner.fetch_own_agent().await.map(|_| runner)
    };
    let Some(runner) = stop.run_until_cancelled(start).await else { return Ok(()) };
    let runner = runner.map_err(|error| error.to_string())?;
    let mut failed_turn_id = runner.failed_turn_id.subscribe();
    let report_turns = async {
        loop {
            let error =
                failed_turn_id.borrow_and_update().as_ref().map(|id| format!("turn {id} failed"));
            status.send_modify(|status| {
                status.state = if error.is_some() {
                    SupervisedAgentState::Failing
                } else {
                    SupervisedAgentState::Running
                };
                status.last_error = error.or(status.last_error.take());
            });
            if failed_turn_id.changed().await.is_err() {
                return std::future::pending().await;
            }
        }
    };
    tokio::select! {
        result = runner.run(stop.cancelled()) => result.map_err(|error| error.to_string()),
        never = report_turns => never,
    }
}

fn get_name(value: impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
