//! `patchbay turn`.

use clap::{Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, field};

#[derive(Subcommand)]
pub enum Command {
    /// List turns, newest first
    #[command(alias = "ls")]
    List(ListArgs),
    /// End a turn that runs or waits for a retry; it sends nothing more
    Cancel { id: String },
}

#[derive(Args, Default)]
pub struct ListArgs {
    /// Only those that a worker has leased
    #[arg(long)]
    running: bool,
    #[command(flatten)]
    options: ListOptions,
}

impl Default for Command {
    fn default() -> Self {
        Self::List(ListArgs::default())
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List(ListArgs { running, options }) => {
                let (search, status) =
                    (options.search.clone(), running.then_some(TurnStatus::Leased));
                api.print_list::<ListTurnSummaries>(
                    TurnFilter { search, status, ..Default::default() },
                    &options,
                )
                .await
            }
            Self::Cancel { id } => {
                api.mutate(CancelTurn { id: Id::new(&id) }, format!("Cancelled turn {id}.")).await
            }
        }
    }
}

impl TableRow for TurnSummary {
    const EMPTY_MESSAGE: &str = "No turns yet. A turn starts when a worker claims a message.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("AGENT", &self.session.agent_group.slug),
            field("SESSION", &self.session.id),
            field("STATUS", &self.status),
            field("ATTEMPT", self.attempt),
            field("STARTED", &self.claimed_at),
            field("FINISHED", &self.finished_at),
        ]
    }
}
