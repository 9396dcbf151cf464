//! `patchbay session`.

use std::io;

use clap::{Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::flags::AgentChatFilter;
use super::output::{Field, ToText, field, print_details, print_line};

#[derive(Subcommand)]
pub enum Command {
    /// List sessions, newest first
    #[command(alias = "ls")]
    List(ListArgs),
    /// Show a session and its latest messages
    #[command(alias = "view")]
    Show {
        id: String,
        /// How many messages, up to 100
        #[arg(long, short = 'n', default_value_t = 20)]
        last: i32,
    },
    /// Close a session and keep its history; the next message opens a new one
    Reset { id: String },
}

#[derive(Args, Default)]
pub struct ListArgs {
    #[command(flatten)]
    filter: AgentChatFilter,
    /// Only those with this status
    #[arg(long, ignore_case = true)]
    status: Option<SessionStatus>,
    /// Only those with a message that their agent has not yet answered
    #[arg(long)]
    waiting: bool,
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
            Self::List(ListArgs { filter, status, waiting, options }) => {
                let AgentChatFilter { agent, chat, account } = filter;
                let (search, waiting) = (options.search.clone(), waiting.then_some(true));
                let filter = SessionFilter {
                    search,
                    agent,
                    chat,
                    account,
                    status,
                    waiting,
                    ..Default::default()
                };
                api.print_list::<ListSessions>(filter, &options).await
            }
            Self::Show { id, last } => {
                let query = GetSession { id: Id::new(&id), last };
                api.print(&api.find("session", id, query).await?, print_session)
            }
            Self::Reset { id } => {
                api.mutate(ResetSession { id: Id::new(&id) }, format!("Closed session {id}.")).await
            }
        }
    }
}

fn print_session(SessionDetails { session, history }: &SessionDetails) -> io::Result<()> {
    print_details([
        field("id", &session.id),
        field("agentGroup", &session.agent_group.slug),
        field("mode", session.mode),
        field("messagingGroup", session.messaging_group.as_ref().map(|chat| &chat.jid)),
        field("label", &session.label),
        field("status", session.status),
        field("taint", session.taint),
        field("lastSeq", session.last_seq),
        field("waiting", session.waiting),
        field("lastMessageAt", &session.last_message_at),
    ])?;
    print_line("")?;
    history.nodes.iter().rev().filter_map(format_history_entry).try_for_each(print_line)
}

fn format_history_entry(entry: &HistoryEntry) -> Option<String> {
    let line = match entry {
        HistoryEntry::Delivery(Delivery { wake, message }) => format!(
            "{}  < {} in {}{}: {}",
            message.received_at.to_text(),
            message.sender.to_text(),
            message.chat,
            if *wake { "" } else { " (context)" },
            message.text.to_text(),
        ),
        HistoryEntry::Reply(HistoryReply { chat, text, status, created_at }) => {
            format!("{}  > to {chat} ({}): {text}", created_at.to_text(), status.to_text())
        }
        HistoryEntry::Other => return None,
    };
    Some(line.to_text())
}

impl TableRow for Session {
    const EMPTY_MESSAGE: &str =
        "No sessions yet. The first message that reaches an agent opens one.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("AGENT", &self.agent_group.slug),
            field("MODE", self.mode),
            field("CHAT", self.messaging_group.as_ref().map(|chat| &chat.jid)),
            field("OF", &self.label),
            field("STATUS", self.status),
            field("TAINT", self.taint),
            field("MESSAGES", self.last_seq),
            field("WAITING", self.waiting),
            field("LAST", &self.last_message_at),
        ]
    }
}
