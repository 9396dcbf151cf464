//! Turns any command into an agent: claims turns through the API, and runs the command for each.

mod acp;
mod api;
mod attachments;
pub mod config;
mod drafts;
mod environment;
mod erasure;
pub mod ipc;
mod limits;
pub mod mcp;
pub mod openai;
mod process;
#[cfg(target_os = "linux")]
mod process_tree;
mod reply_files;
mod requests;
mod retry;
pub mod sandbox;
mod stdio;
pub mod supervisor;
mod tool_policy;
mod turn;
mod turn_directories;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::api::Api;
use self::limits::Limits;
pub use self::reply_files::read_reply_file;
use self::retry::{retry_server_errors, retry_transient};
use self::sandbox::{Sandbox, SandboxOptions};
use patchbay_client::{Client, ClientError};
use patchbay_workspace::data_dir::DataDir;
use patchbay_workspace::{AgentDirectories, MemoryIndex, list_quarantined_files};

/// How long running commands may take to finish after a shutdown signal.
const SHUTDOWN_GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no sandbox is available: {0}")]
    NoSandbox(String),
    #[error("{0}")]
    Setup(String),
    #[error(transparent)]
    Client(#[from] ClientError),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Protocol {
    /// One process for each turn, with the prompt on standard input and the reply on standard output
    #[default]
    Stdio,
    /// The Agent Client Protocol, with one process for each session
    Acp,
}

#[derive(Clone, Debug, clap::Parser)]
pub struct Options {
    /// The agent whose turns to run
    #[arg(long, value_name = "SLUG")]
    pub agent: String,
    /// How the runner communicates with the command
    #[arg(long, value_enum, default_value_t)]
    pub protocol: Protocol,
    /// How long the command may run for one turn
    #[arg(long, default_value = "10m", value_name = "DURATION", value_parser = parse_duration)]
    pub timeout: Duration,
    /// How many turns may run concurrently
    #[arg(long, default_value_t = 4, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub parallel: u16,
    /// How many earlier messages and replies come before the new ones; 0 for none
    #[arg(long, default_value_t = 50, value_name = "N", value_parser = clap::value_parser!(u16).range(..=100))]
    pub history: u16,
    /// How long a turn stays leased to a runner that has died
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = parse_duration)]
    pub lease: Duration,
    /// Let sessions with untrusted senders use the agent's shared memory and writable mounts
    #[arg(long = "share-memory-with-strangers")]
    pub share_memory_with_untrusted_senders: bool,
    /// Declare that the command applies the agent's tool policy, or exits with an error if it cannot
    #[arg(long)]
    pub applies_tool_policy: bool,
    /// Show the output as a draft while the command runs; it must print only its reply, and open every hidden span
    #[arg(long)]
    pub drafts: bool,
    #[command(flatten)]
    pub acp: acp::AcpOptions,
    #[command(flatten)]
    pub limits: Limits,
    #[command(flatten)]
    pub sandbox: SandboxOptions,
    /// The command, which reads the prompt from standard input and prints the reply, or speaks ACP
    #[arg(required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

/// A bare number is seconds.
fn parse_duration(text: &str) -> Result<Duration, String> {
    let duration =
        text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let duration =
        duration.map_err(|error| format!("{error}; expected a duration such as 90s or 10m"))?;
    if duration.is_zero() { Err("must be more than zero".into()) } else { Ok(duration) }
}

pub struct Runner {
    api: Api,
    sandbox: Sandbox,
    data_dir: PathBuf,
    memory_index: Arc<MemoryIndex>,
    idle_sessions: acp::SessionPool,
    /// The id of the last turn that ended, if it failed.
    failed_turn_id: watch::Sender<Option<String>>,
    applies_tool_policy: bool,
    options: Options,
}

impl Runner {
    /// Checks the sandbox and the command, so that no turn is claimed that cannot be run.
    pub async fn new(client: Client, data_dir: &DataDir, options: Options) -> Result<Self, Error> {
        data_dir.create()?;
        let data_dir = data_dir.path().canonicalize()?;
        let sandbox = Sandbox::new(&options, &data_dir).await?;
        let applies_tool_policy = options.applies_tool_policy
            || options.command == openai::COMMAND
            || tool_policy::has_declaration(sandbox.program_path());
        Ok(Self {
            api: Api::new(client, options.lease),
            sandbox,
            data_dir,
            memory_index: Arc::default(),
            idle_sessions: acp::SessionPool::new(&options.acp),
            failed_turn_id: watch::Sender::new(None),
            applies_tool_policy,
            options,
        })
    }

    /// Runs turns until `shutdown`, or until the server rejects the token.
    pub async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let runner = Arc::new(self);
        let (mut turns, stop) = (JoinSet::new(), CancellationToken::new());
        let result = tokio::select! {
            result = runner.serve_agent(&mut turns, &stop) => result,
            () = shutdown => Ok(()),
        };

        let finished = async { while turns.join_next().await.is_some() {} };
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, finished).await;
        stop.cancel();
        let _ = tokio::time::timeout(SHUTDOWN_GRACE, turns.join_all()).await;
        runner.idle_sessions.evict(None).await;
        result
    }

    async fn fetch_own_agent(&self) -> Result<api::Agent, Error> {
        let slug = &self.options.agent;
        retry_transient(|| self.api.fetch_agent(slug)).await?.ok_or_else(|| {
            Error::Setup(format!(
                "there is no agent {slug:?} that this token can see; `patchbay agent create` makes one"
            ))
        })
    }

    async fn serve_agent(
        self: &Arc<Self>,
        turns: &mut JoinSet<()>,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let (slug, agent) = (&self.options.agent, self.fetch_own_agent().await?);
        let workspace = AgentDirectories::open(&self.data_dir, slug, &agent.id)?
            .prepare_workspace(&agent.merged_instructions)?;
        for file in list_quarantined_files(&self.data_dir, Some(slug))? {
            tracing::warn!(?file, "a quarantined memory file awaits review; restore or delete it");
        }
        tracing::info!(agent = slug, workspace = %workspace.dir().display(), "waiting for turns");
        tokio::select! {
            result = self.claim_turns(turns, stop) => result,
            never = self.poll_erasures() => never,
        }
    }

    async fn claim_turns(
        self: &Arc<Self>,
        turns: &mut JoinSet<()>,
        stop: &CancellationToken,
    ) -> Result<(), Error> {
        let Options { agent: slug, parallel, history, protocol, .. } = &self.options;
        loop {
            while turns.try_join_next().is_some() {}
            let free_slots = usize::from(*parallel) - turns.len();
            if free_slots == 0 {
                turns.join_next().await;
                continue;
            }
            for turn in
                retry_server_errors(|| self.api.claim_turns(slug, free_slots, *history, *protocol))
                    .await?
            {
                turns.spawn(self.clone().run_turn(turn, stop.child_token()));
            }
        }
    }
}
