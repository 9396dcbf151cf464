//! `patchbay tool-approval`.

use clap::Subcommand;
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, field, print_details, truncate};

#[derive(Subcommand)]
pub enum Command {
    /// List the requests that wait for an answer
    #[command(alias = "ls")]
    List {
        /// Include the requests that were answered or have expired
        #[arg(long)]
        all: bool,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a request in full
    #[command(alias = "view")]
    Show { id: String },
    /// Let the agent make this one call
    Approve { id: String },
    /// Refuse the call
    Deny { id: String },
}

impl Default for Command {
    fn default() -> Self {
        Self::List { all: false, options: ListOptions::default() }
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let build_answer =
            |id: String, is_approved| ResolveToolApproval { id: id.into(), is_approved };
        match self {
            Self::List { all, options } => {
                let (search, status) =
                    (options.search.clone(), (!all).then_some(ToolApprovalStatus::Pending));
                let is_filtered = search.is_some();
                let filter = ToolApprovalFilter { search, status, ..Default::default() };
                let requests = api.fetch_nodes::<ListToolApprovals>(filter, &options).await?;
                api.print_rows(requests, is_filtered, &options)
            }
            Self::Show { id } => {
                let request = api
                    .find("tool approval", &id, GetToolApproval { id: id.clone().into() })
                    .await?;
                api.print(&request, |request| {
                    print_details([
                        field("id", &request.id),
                        field("turn", &request.turn.id),
                        field("status", request.status),
                        field("decidedBy", &request.decided_by),
                        field("expiresAt", &request.expires_at),
                        field("title", &request.title),
                        field("detail", &request.detail),
                    ])
                })
            }
            Self::Approve { id } => api.mutate(build_answer(id, true), "Approved.").await,
            Self::Deny { id } => api.mutate(build_answer(id, false), "Denied.").await,
        }
    }
}

impl TableRow for ToolApproval {
    const EMPTY_MESSAGE: &str = "No agent is waiting.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("TURN", &self.turn.id),
            field("STATUS", self.status),
            field("SINCE", &self.created_at),
            field("DECIDED_BY", &self.decided_by),
            field("TITLE", truncate(&self.title)),
        ]
    }
}
