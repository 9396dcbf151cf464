//! `patchbay chat`.

use std::io;

use clap::{Args, Subcommand};
use patchbay_client::api::*;
use serde::Serialize;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::effects::{edit_and_warn, edit_or_plan, warn_and_delete};
use super::flags::{ArgExt, ChatArgs, DeleteOptions};
use super::output::{Field, ToText, field, print_details, print_line, print_table};
use super::wirings::format_wiring_columns;

#[derive(Subcommand)]
pub enum Command {
    /// List chats
    #[command(alias = "ls")]
    List {
        /// Only this platform's
        #[arg(long)]
        platform: Option<String>,
        /// Only those that no wiring or rule matches
        #[arg(long)]
        unrouted: bool,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a chat and its wirings
    #[command(alias = "view")]
    Show(ChatArgs),
    /// Show what two chats share: a conversation, an agent's memory, or nothing
    Compare {
        #[command(flatten)]
        first: ChatArgs,
        /// The other chat's address
        other: String,
        /// The other chat's bot [default: default]
        #[arg(long, value_name = "ACCOUNT")]
        other_account: Option<String>,
    },
    /// Create a chat
    #[command(alias = "add")]
    Create(ChatSettings),
    /// Change a chat
    Edit(ChatSettings),
    /// Delete a chat
    #[command(alias = "rm")]
    Delete {
        #[command(flatten)]
        target: ChatArgs,
        #[command(flatten)]
        options: DeleteOptions,
    },
    /// Take over a chat: its agents still receive messages, but do not wake
    Pause {
        #[command(flatten)]
        target: ChatArgs,
        /// Resume automatically after this many minutes
        #[arg(long)]
        minutes: Option<i32>,
        /// A reason, for other operators
        #[arg(long)]
        reason: Option<String>,
    },
    /// Return a paused chat to its agents
    Resume(ChatArgs),
    /// Accept a sender's messages in this chat
    Admit(SenderArgs),
    /// Drop a sender's messages in this chat
    Block(SenderArgs),
    /// Make an admitted or blocked sender unknown again
    Forget(SenderArgs),
}

#[derive(Args)]
pub struct ChatSettings {
    #[command(flatten)]
    target: ChatArgs,
    /// Its display name
    #[arg(long)]
    name: Option<String>,
    /// What happens to unknown senders [default: request-approval]
    #[arg(long, value_name = "POLICY", ignore_case = true)]
    sender_policy: Option<SenderPolicy>,
    /// Its classification [default: its account's, else public]
    #[arg(long, value_name = "LEVEL", ignore_case = true)]
    classification: Option<Classification>,
    /// It is a group, or with =false a DM [default: taken from its messages]
    #[arg(long = "group", optional_bool())]
    is_group: Option<bool>,
    /// Agents receive its messages, but nothing is sent to it
    #[arg(long, optional_bool())]
    listen_only: Option<bool>,
    /// Show drafts while an agent writes, or with =false none [default: true]
    #[arg(long, optional_bool())]
    streaming: Option<bool>,
    /// Drop all of its messages
    #[arg(long, optional_bool())]
    blocked: Option<bool>,
}

#[derive(Args)]
pub struct SenderArgs {
    #[command(flatten)]
    target: ChatArgs,
    /// An identity, such as slack:U1
    sender: String,
}

impl Default for Command {
    fn default() -> Self {
        Self::List { platform: None, unrouted: false, options: ListOptions::default() }
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List { platform, unrouted, options } => {
                let filter = MessagingGroupFilter {
                    search: options.search.clone(),
                    channel_type: platform,
                    has_route: unrouted.then_some(false),
                    ..Default::default()
                };
                api.print_list::<ListChats>(filter, &options).await
            }
            Self::Show(target) => show_chat(api, target).await,
            Self::Compare { first, other, other_account } => {
                let second = ChatInput { chat: other, account: other_account };
                let query = GetChatIsolation { first: first.into(), second };
                api.print(&api.execute(query).await?, print_isolation)
            }
            Self::Create(settings) => create_chat(api, settings).await,
            Self::Edit(settings) => update_chat(api, settings).await,
            Self::Delete { target, options } => {
                find_chat(api, target.clone()).await?;
                let ChatArgs { chat, account } = target;
                let input = ChatInput { chat: chat.clone(), account: account.clone() };
                warn_and_delete(api, ChangeInput::DeleteMessagingGroup(input), async {
                    options.confirm(&chat)?;
                    let message = format!("Deleted {chat}.");
                    api.mutate(DeleteChat { chat, account, cascade: options.cascade }, message)
                        .await
                })
                .await
            }
            Self::Pause { target: ChatArgs { chat, account }, minutes, reason } => {
                let message = format!("Paused {chat}.");
                let change = PauseChange { chat, account, minutes, reason };
                let PauseChange { chat, account, minutes, reason } = change.clone();
                let edit = api.mutate(PauseChat { chat, account, minutes, reason }, message);
                edit_or_plan(api, ChangeInput::PauseChat(change), edit).await
            }
            Self::Resume(target) => {
                let ChatArgs { chat, account } = target.clone();
                let message = format!("Resumed {chat}.");
                let edit = api.mutate(ResumeChat { chat, account }, message);
                edit_or_plan(api, ChangeInput::ResumeChat(target.into()), edit).await
            }
            Self::Admit(args) => set_sender_status(api, args, Some(Standing::Admitted)).await,
            Self::Block(args) => set_sender_status(api, args, Some(Standing::Blocked)).await,
            Self::Forget(args) => set_sender_status(api, args, None).await,
        }
    }
}

async fn find_chat(api: &Api, ChatArgs { chat, account }: ChatArgs) -> anyhow::Result<ChatDetails> {
    api.find("chat", chat.clone(), GetChat { chat, account }).await
}

async fn create_chat(api: &Api, settings: ChatSettings) -> anyhow::Result<()> {
    let ChatArgs { chat, account } = settings.target;
    let message = format!("Created {chat}. Give it an agent with `patchbay wire {chat} AGENT`.");
    let input = CreateMessagingGroupInput {
        chat,
        account,
        name: settings.name,
        is_group: settings.is_group,
        sender_policy: settings.sender_policy,
        classification: settings.classification,
        listen_only: settings.listen_only,
        streaming: settings.streaming,
        blocked: settings.blocked,
    };
    let change = ChangeInput::CreateMessagingGroup(input.clone());
    edit_and_warn(api, [change], api.mutate(CreateChat { input }, message)).await
}

async fn update_chat(api: &Api, settings: ChatSettings) -> anyhow::Result<()> {
    let ChatArgs { chat, account } = settings.target;
    let message = format!("Saved {chat}.");
    let input = UpdateMessagingGroupInput {
        name: settings.name,
        is_group: settings.is_group,
        sender_policy: settings.sender_policy,
        classification: settings.classification,
        listen_only: settings.listen_only,
        streaming: settings.streaming,
        blocked: settings.blocked,
    };
    let change =
        MessagingGroupChange { chat: chat.clone(), account: account.clone(), input: input.clone() };
    let edit = api.mutate(UpdateChat { chat, account, input }, message);
    edit_and_warn(api, [ChangeInput::UpdateMessagingGroup(change)], edit).await
}

async fn set_sender_status(
    api: &Api,
    SenderArgs { target: ChatArgs { chat, account }, sender }: SenderArgs,
    standing: Option<Standing>,
) -> anyhow::Result<()> {
    let status = standing.map_or("an unknown sender".to_owned(), |standing| standing.to_text());
    let message = format!("{sender} is {status} in {chat}.");
    let change = ChatSenderChange { chat, account, sender, standing };
    let ChatSenderChange { chat, account, sender, standing } = change.clone();
    let edit = api.mutate(SetChatSender { chat, account, sender, standing }, message);
    edit_or_plan(api, ChangeInput::SetChatSender(change), edit).await
}

#[derive(Serialize)]
struct ChatWithWirings {
    #[serde(flatten)]
    details: ChatDetails,
    wirings: Vec<WiringSummary>,
}

async fn show_chat(api: &Api, target: ChatArgs) -> anyhow::Result<()> {
    let details = find_chat(api, target.clone()).await?;
    let filter =
        WiringFilter { chat: Some(target.chat), account: target.account, ..Default::default() };
    let wirings = api.fetch_nodes::<ListWirings>(filter, &ListOptions::ALL).await?;
    api.print(&ChatWithWirings { details, wirings }, print_chat)
}

fn print_chat(ChatWithWirings { details, wirings }: &ChatWithWirings) -> io::Result<()> {
    let ChatDetails { chat, aliases, senders } = details;
    let format_sender =
        |entry: &ChatSender| format!("{} {}", entry.sender, entry.standing.to_text());
    print_details([
        field("jid", &chat.jid),
        field("account", &chat.account),
        field("name", &chat.name),
        field("isGroup", chat.is_group),
        field("senderPolicy", chat.sender_policy),
        field("classification", chat.classification),
        field("listenOnly", chat.listen_only),
        field("streaming", chat.streaming),
        field("blocked", chat.blocked),
        field("paused", chat.paused),
        field("pausedUntil", &chat.paused_until),
        field("pauseReason", &chat.pause_reason),
        field("aliases", aliases.iter().map(|alias| &alias.jid).collect::<Vec<_>>()),
        field("senders", senders.nodes.iter().map(format_sender).collect::<Vec<_>>()),
    ])?;
    print_line("")?;
    if wirings.is_empty() {
        return print_line("It has no wiring, so only a routing rule can match its messages.");
    }
    print_table(wirings.iter().map(format_wiring_columns))
}

fn print_isolation(isolation: &ChatIsolation) -> io::Result<()> {
    let describe_level = |level| match level {
        1 => "level 1, one conversation",
        2 => "level 2, one agent",
        _ => "level 3, nothing",
    };
    print_line(format!("They share: {}.", describe_level(isolation.level)))?;
    if isolation.closest_level != isolation.level {
        print_line(format!("For some senders: {}.", describe_level(isolation.closest_level)))?;
    }
    isolation.reasons.iter().try_for_each(|reason| print_line(reason.to_text()))
}

impl TableRow for ChatSummary {
    const EMPTY_MESSAGE: &str = "No chats yet. Add one with `patchbay wire CHAT AGENT`.";

    fn to_row(&self) -> Vec<Field> {
        let agents = self.wirings.nodes.iter().map(|wiring| &wiring.agent_group.slug);
        vec![
            field("CHAT", &self.jid),
            field("ACCOUNT", &self.account),
            field("NAME", &self.name),
            field("SENDERS", self.sender_policy),
            field("LEVEL", self.classification),
            field("AGENTS", agents.collect::<Vec<_>>()),
            field("ROUTED", self.has_route).with_default(true),
            field("LISTEN-ONLY", self.listen_only).with_default(false),
            field("PAUSED", self.paused).with_default(false),
            field("BLOCKED", self.blocked).with_default(false),
        ]
    }
}
