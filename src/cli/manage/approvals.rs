//! `patchbay approval`.

use clap::Subcommand;
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, field, format_count};

#[derive(Subcommand)]
pub enum Command {
    /// List the unknown senders who are waiting for approval
    #[command(alias = "ls")]
    List(ListOptions),
    /// Admit the sender to that chat, and deliver the held messages
    Approve { id: String },
    /// Block the sender in that chat, and delete the held messages
    Deny { id: String },
}

impl Default for Command {
    fn default() -> Self {
        Self::List(ListOptions::default())
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List(options) => {
                let filter =
                    ApprovalFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListApprovals>(filter, &options).await
            }
            Self::Approve { id } => {
                let results = api.execute(ApproveSender { id: id.into() }).await?;
                let delivered =
                    results.iter().filter(|result| result.outcome == Outcome::Delivered);
                let delivered = format_count(delivered.count(), "message");
                api.print_result(&results, format!("Admitted, and delivered {delivered}."))
            }
            Self::Deny { id } => {
                api.mutate(DenySender { id: id.into() }, "Blocked in that chat.").await
            }
        }
    }
}

impl TableRow for Approval {
    const EMPTY_MESSAGE: &str = "Nobody is waiting.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("CHAT", &self.messaging_group.jid),
            field("SENDER", &self.sender),
            field("NAME", &self.sender_name),
            field("SINCE", &self.created_at),
            field("HELD", self.messages.total_count),
            field("TEXT", self.messages.nodes.first().map(|message| &message.text)),
        ]
    }
}
