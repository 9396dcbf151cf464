//! Runs the agents of `patchbay.toml` in the server's process, and reports their state.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant};

use entity::supervised_agent;
use patchbay_channels::config::{Config, FILE_NAME, read_value};
use patchbay_client::Client;
use patchbay_core::draft::check_slug;
use patchbay_runner::config::AgentConfig;
use patchbay_runner::supervisor::{AgentConfigs, Supervisor};
use patchbay_service::{Access, Service, tokens};
use patchbay_workspace::data_dir::DataDir;
use toml::Value;

use crate::server::Server;

const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A third of the time for which a report is valid.
const REPORT_INTERVAL: Duration = Duration::from_secs(10);
const FINAL_REPORT_TIMEOUT: Duration = Duration::from_secs(2);

pub struct Supervision {
    supervisor: Supervisor,
    service: Service,
    data_dir: DataDir,
    node_name: String,
    /// The same after a restart, so that a report replaces those of the earlier process.
    node_key: String,
}

impl Supervision {
    pub fn new(server: &Server, data_dir: DataDir) -> anyhow::Result<Self> {
        let client = Client::new(&server.url, &server.admin_token)?;
        let node_name = whoami::hostname()?;
        Ok(Self {
            supervisor: Supervisor::new(client, data_dir.clone()),
            service: server.authenticator.create_internal_service("agents", Access::Admin),
            node_key: tokens::hash(&format!("{node_name}:{}", data_dir.path().display())),
            data_dir,
            node_name,
        })
    }

    pub async fn follow_config(&mut self) -> ! {
        let mut last_report: Option<(Instant, Vec<supervised_agent::Model>)> = None;
        loop {
            // An invalid file changes no agent. The connectors' reload logs its error.
            if let Ok(configs) = load_agent_configs(self.data_dir.path()) {
                self.supervisor.apply_configs(configs).await;
            }
            let statuses = self.supervisor.list_statuses();
            let is_reported = last_report.as_ref().is_some_and(|(time, reported)| {
                *reported == statuses && (statuses.is_empty() || time.elapsed() < REPORT_INTERVAL)
            });
            if !is_reported && self.report_statuses(statuses.clone()).await {
                last_report = Some((Instant::now(), statuses));
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    pub async fn stop_agents(&mut self) {
        let mut statuses = self.supervisor.list_statuses();
        self.supervisor.apply_configs(AgentConfigs::new()).await;
        statuses.iter_mut().for_each(|status| status.state = entity::SupervisedAgentState::Stopped);
        if !statuses.is_empty() {
            let _ =
                tokio::time::timeout(FINAL_REPORT_TIMEOUT, self.report_statuses(statuses)).await;
        }
    }

    /// Returns whether the report was stored.
    async fn report_statuses(&self, mut statuses: Vec<supervised_agent::Model>) -> bool {
        statuses.iter_mut().for_each(|status| status.node_name.clone_from(&self.node_name));
        let result = self.service.report_supervised_agents(self.node_key.clone(), statuses).await;
        result
            .inspect_err(|error| tracing::debug!(%error, "cannot store the agents' state"))
            .is_ok()
    }
}

fn load_agent_configs(directory: &Path) -> Result<AgentConfigs, String> {
    let tables = Config::load(directory)?.agents;
    let metadata = std::fs::metadata(directory.join(FILE_NAME));
    let is_world_writable = metadata.is_ok_and(|it| it.permissions().mode() & 0o002 != 0);
    let parse_table = |slug: &str, table: Value| {
        if is_world_writable {
            return Err("all users can change its commands; run chmod o-w on it".to_owned());
        }
        check_slug(slug).map_err(|error| error.to_string())?;
        let table = table.try_into().map_err(|_| "expected a table")?;
        AgentConfig::parse(slug, &table, directory, &|value| read_value(true, value, directory))
    };
    let configs = tables.into_iter().map(|(slug, table)| {
        let config = parse_table(&slug, table);
        let config = config.map_err(|cause| format!("{FILE_NAME}, [agents.{slug}]: {cause}"));
        (slug, config)
    });
    Ok(configs.collect())
}
