//! `patchbay wire` and `patchbay wiring`.

use std::{fmt, io};

use clap::{Args, Subcommand};
use patchbay_client::ListOperation;
use patchbay_client::api::*;
use patchbay_core::error::Error;
use patchbay_core::routing::address::DEFAULT_ACCOUNT;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::effects::edit_and_warn;
use super::flags::{AgentChatFilter, ArgExt, ChatArgs};
use super::output::{Field, ToText, field, print_details};
use super::route_settings::{RouteSettings, format_trigger_rules};

#[derive(Subcommand)]
pub enum Command {
    /// List wirings
    #[command(alias = "ls")]
    List {
        #[command(flatten)]
        filter: AgentChatFilter,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a wiring
    #[command(alias = "view")]
    Show(WiringKey),
    /// The same as `patchbay wire`
    #[command(alias = "add")]
    Create(Wire),
    /// Change a wiring; omitted settings are kept
    Edit(WiringArgs),
    /// Delete a wiring; its sessions stay
    #[command(alias = "rm")]
    Delete(WiringKey),
}

#[derive(Args)]
pub struct WiringKey {
    #[command(flatten)]
    target: ChatArgs,
    /// The agent's slug
    #[arg(value_parser = parse_slug)]
    agent: String,
}

fn parse_slug(text: &str) -> Result<String, &'static str> {
    if text.contains(':') {
        return Err("that is a chat; name the chat first, then the agent");
    }
    Ok(text.to_owned())
}

#[derive(Args)]
pub struct WiringArgs {
    #[command(flatten)]
    key: WiringKey,
    /// Let wirings of lower priority wake too
    #[arg(long, optional_bool())]
    fallthrough: Option<bool>,
    #[command(flatten)]
    settings: RouteSettings,
}

#[derive(Args)]
pub struct Wire {
    /// What the chat does with unknown senders [default: request-approval]
    #[arg(long, value_name = "POLICY", ignore_case = true)]
    sender_policy: Option<SenderPolicy>,
    #[command(flatten)]
    args: WiringArgs,
}

impl Default for Command {
    fn default() -> Self {
        Self::List { filter: AgentChatFilter::default(), options: ListOptions::default() }
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List { filter: AgentChatFilter { agent, chat, account }, options } => {
                let filter = WiringFilter {
                    search: options.search.clone(),
                    agent,
                    chat,
                    account,
                    ..Default::default()
                };
                api.print_list::<ListWirings>(filter, &options).await
            }
            Self::Show(key) => api.print(&find_wiring(api, &key).await?, print_wiring),
            Self::Create(wire) => wire.run(api).await,
            Self::Edit(args) => update_wiring(api, args).await,
            Self::Delete(key) => {
                let id = find_wiring(api, &key).await?.id;
                let edit = api.mutate(DeleteWiring { id: id.clone() }, format!("Deleted {key}."));
                edit_and_warn(api, [ChangeInput::DeleteWiring(id)], edit).await
            }
        }
    }
}

impl Run for Wire {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        let Self { sender_policy, args: WiringArgs { key, fallthrough, settings } } = self;
        let ChatArgs { chat, account } = &key.target;
        let mut changes = Vec::new();
        if api.execute(GetChat { chat: chat.clone(), account: account.clone() }).await?.is_none() {
            changes.push(ChangeInput::CreateMessagingGroup(CreateMessagingGroupInput {
                chat: chat.clone(),
                account: account.clone(),
                ..Default::default()
            }));
        }
        if sender_policy.is_some() {
            changes.push(ChangeInput::UpdateMessagingGroup(MessagingGroupChange {
                chat: chat.clone(),
                account: account.clone(),
                input: UpdateMessagingGroupInput { sender_policy, ..Default::default() },
            }));
        }
        changes.push(ChangeInput::CreateWiring(CreateWiringInput {
            agent: key.agent.clone(),
            chat: chat.clone(),
            account: account.clone(),
            fallthrough,
            trigger_rules: settings.build_trigger_rules(None)?,
            session_mode: settings.session_mode,
            session_name: settings.session_name,
            priority: settings.priority,
            enabled: settings.enabled,
        }));
        let mutation = ApplyChanges { changes: changes.clone() };
        let edit = async {
            api.execute(mutation).await?;
            let wiring = find_wiring(api, &key).await?;
            api.print_result(&wiring, summarize_wiring(&wiring))
        };
        edit_and_warn(api, changes, edit).await
    }
}

async fn find_wiring(api: &Api, key: &WiringKey) -> anyhow::Result<Wiring> {
    let ChatArgs { chat, account } = key.target.clone();
    let filter = WiringFilter {
        search: None,
        agent: Some(key.agent.clone()),
        chat: Some(chat),
        account,
        ..Default::default()
    };
    let wiring = api.execute(FindWirings::new(filter, 1, None)).await?.nodes.pop();
    Ok(wiring.ok_or_else(|| Error::not_found("wiring", key))?)
}

async fn update_wiring(api: &Api, args: WiringArgs) -> anyhow::Result<()> {
    let WiringArgs { key, fallthrough, settings } = args;
    let current = find_wiring(api, &key).await?;
    let input = UpdateWiringInput {
        fallthrough,
        trigger_rules: settings.build_trigger_rules(Some(current.trigger_rules))?,
        session_mode: settings.session_mode,
        session_name: settings.session_name,
        priority: settings.priority,
        enabled: settings.enabled,
        expected_version: Some(current.version),
    };
    let change = WiringChange { id: current.id.clone(), input: input.clone() };
    let edit = api.mutate(UpdateWiring { id: current.id, input }, format!("Saved {key}."));
    edit_and_warn(api, [ChangeInput::UpdateWiring(change)], edit).await
}

fn summarize_wiring(wiring: &Wiring) -> String {
    let sessions = match wiring.session_mode {
        SessionMode::PerThread => "a session for each thread",
        SessionMode::PerPerson => "a session for each person",
        SessionMode::AgentShared => "the session that it shares between chats",
        SessionMode::Shared => "one session for this chat",
    };
    let policy = match wiring.messaging_group.sender_policy {
        SenderPolicy::Public => "The chat is open to anyone.",
        SenderPolicy::Strict => "Unknown senders are rejected.",
        SenderPolicy::RequestApproval => "Unknown senders wait in `patchbay approval list`.",
    };
    let (agent, chat) = (&wiring.agent_group.slug, &wiring.messaging_group.jid);
    let engage = wiring.trigger_rules.engage.to_text();
    format!("{agent} receives from {chat} (engage: {engage}), in {sessions}. {policy}")
}

fn print_wiring(wiring: &Wiring) -> io::Result<()> {
    let fields = [
        field("id", &wiring.id),
        field("messagingGroup.jid", &wiring.messaging_group.jid),
        field("messagingGroup.account", &wiring.messaging_group.account),
        field("messagingGroup.senderPolicy", wiring.messaging_group.sender_policy),
        field("agentGroup", &wiring.agent_group.slug),
        field("sessionMode", wiring.session_mode),
        field("sessionName", &wiring.session_name),
        field("priority", wiring.priority),
        field("fallthrough", wiring.fallthrough),
        field("enabled", wiring.enabled),
        field("version", wiring.version),
    ];
    print_details(fields.into_iter().chain(format_trigger_rules(&wiring.trigger_rules)))
}

/// The columns of a wiring, without its chat.
pub fn format_wiring_columns(wiring: &WiringSummary) -> Vec<Field> {
    vec![
        field("AGENT", &wiring.agent_group.slug),
        field("SESSIONS", wiring.session_mode),
        field("NAMED", &wiring.session_name),
        field("ENGAGE", wiring.trigger_rules.engage),
        field("PATTERN", &wiring.trigger_rules.pattern),
        field("PRIORITY", wiring.priority),
        field("FALLTHROUGH", wiring.fallthrough).with_default(false),
        field("ENABLED", wiring.enabled).with_default(true),
        field("ERROR", &wiring.trigger_rules.error),
    ]
}

impl TableRow for WiringSummary {
    const EMPTY_MESSAGE: &str = "No wirings yet. Add one with `patchbay wire CHAT AGENT`.";

    fn to_row(&self) -> Vec<Field> {
        let mut row = vec![
            field("CHAT", &self.messaging_group.jid),
            field("ACCOUNT", &self.messaging_group.account).with_default(DEFAULT_ACCOUNT),
        ];
        row.extend(format_wiring_columns(self));
        row
    }
}

impl fmt::Display for WiringKey {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} -> {}", self.target.chat, self.agent)
    }
}
