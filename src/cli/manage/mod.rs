//! The commands that manage an installation, as clients of its API.

mod agents;
mod api;
mod approvals;
mod budgets;
mod chats;
mod doctor;
mod effects;
pub mod exit;
mod failures;
mod flags;
mod list_options;
mod messages;
mod output;
mod people;
mod plan;
mod policies;
pub mod replay;
mod reply;
mod reports;
mod revisions;
mod route_settings;
mod rules;
mod schedules;
mod sessions;
mod settings;
mod tail;
mod tokens;
mod tool_approvals;
mod topology;
mod turns;
mod wirings;

use clap::{Args, Subcommand};

use self::api::Api;
use super::options::ServerOptions;

#[derive(Subcommand)]
pub enum Command {
    /// Connect an agent to a chat, which is created if necessary
    Wire(Editing<wirings::Wire>),
    /// Agents: each is one workspace, one memory, one set of instructions
    #[command(alias = "agents")]
    Agent(Editing<Verb<agents::Command>>),
    /// Chats, and who may send messages in them
    #[command(alias = "chats")]
    Chat(Editing<Verb<chats::Command>>),
    /// Wirings: which agent receives from which chat, and with which settings
    #[command(alias = "wirings")]
    Wiring(Editing<Verb<wirings::Command>>),
    /// Routing rules, for the chats that have no wiring
    #[command(alias = "rules")]
    Rule(Editing<Verb<rules::Command>>),
    /// People, their identities and their roles
    #[command(alias = "people")]
    Person(Editing<Verb<people::Command>>),
    /// Isolation policies: chats that must never share an agent or a conversation
    #[command(alias = "policies")]
    Policy(Editing<Verb<policies::Command>>),
    /// Sessions: the agents' conversations
    #[command(alias = "sessions")]
    Session(Noun<sessions::Command>),
    /// Turns: the work that agents do in their sessions
    #[command(alias = "turns")]
    Turn(Noun<turns::Command>),
    /// Schedules: prompts that wake a session at set times
    #[command(alias = "schedules")]
    Schedule(Noun<schedules::Command>),
    /// Unknown senders whose messages are held
    #[command(alias = "approvals")]
    Approval(Noun<approvals::Command>),
    /// Agents' requests to use a tool
    #[command(alias = "tool-approvals")]
    ToolApproval(Noun<tool_approvals::Command>),
    /// Budgets: daily or monthly limits on tokens and cost
    #[command(alias = "budgets")]
    Budget(Noun<budgets::Command>),
    /// Dead turns, and replies that failed or were blocked
    #[command(alias = "failures")]
    Failure(Noun<failures::Command>),
    /// API tokens
    #[command(alias = "tokens")]
    Token(Noun<tokens::Command>),
    /// Show or change the installation's time zone, and the notices that chats receive
    Settings(Editing<settings::SettingsArgs>),
    /// Messages from chats
    #[command(alias = "messages")]
    Message(Noun<reports::Command>),
    /// Count messages or turns, by chat, agent, sender, verdict, hour or day
    Stats(Remote<reports::Stats>),
    /// Send a message as if it came from a chat
    Route(Remote<messages::MessageArgs>),
    /// Show which agents would receive a message and why, or what happened to a past one
    Explain(Remote<messages::Explain>),
    /// Reply to a message on the agent's behalf, in that message's chat and thread
    Reply(Remote<reply::ReplyArgs>),
    /// Follow messages and their decisions as they arrive
    Tail(Remote<tail::Tail>),
    /// Check the installation's health and its isolation
    Doctor(Remote<doctor::Doctor>),
    /// Print the whole configuration as YAML
    Export(Remote<topology::Export>),
    /// Make the configuration match a YAML file
    Apply(Remote<topology::Apply>),
    /// List the changes to the configuration, by the API or by direct SQL
    History(Remote<revisions::History>),
    /// Show how the configuration differs between two revisions
    Diff(Remote<revisions::Diff>),
    /// Undo a change to the configuration
    Revert(Remote<revisions::Revert>),
    /// Import the configuration of NanoClaw, Triggerfish or OpenClaw
    Import(Remote<topology::Import>),
}

#[derive(Args)]
pub struct Remote<T: Args> {
    #[command(flatten)]
    args: T,
    #[command(flatten, next_help_heading = "Server and output")]
    connection: Connection,
}

/// A command that can edit the configuration.
#[derive(Args)]
pub struct Editing<T: Args> {
    /// Change nothing; print the plan, and its effect on last week's messages
    #[arg(long, global = true)]
    dry_run: bool,
    #[command(flatten)]
    remote: Remote<T>,
}

#[derive(Args)]
struct Connection {
    #[command(flatten)]
    server: ServerOptions,
    /// Print JSON, with the API's names
    #[arg(long, global = true)]
    json: bool,
}

type Noun<V> = Remote<Verb<V>>;

/// Without a verb, the command is `list`.
#[derive(Args)]
pub struct Verb<V: Subcommand> {
    #[command(subcommand)]
    verb: Option<V>,
}

trait Run {
    async fn run(self, api: &Api) -> anyhow::Result<()>;
}

impl<V: Subcommand + Default + Run> Run for Verb<V> {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        self.verb.unwrap_or_default().run(api).await
    }
}

async fn run_remote<T: Args + Run>(Remote { args, connection }: Remote<T>) -> anyhow::Result<()> {
    args.run(&Api::new(connection.server, connection.json)).await
}

async fn run_editing<T: Args + Run>(Editing { dry_run, remote }: Editing<T>) -> anyhow::Result<()> {
    let mut api = Api::new(remote.connection.server, remote.connection.json);
    api.is_dry_run = dry_run;
    remote.args.run(&api).await
}

pub async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Wire(command) => run_editing(command).await,
        Command::Agent(command) => run_editing(command).await,
        Command::Chat(command) => run_editing(command).await,
        Command::Wiring(command) => run_editing(command).await,
        Command::Rule(command) => run_editing(command).await,
        Command::Person(command) => run_editing(command).await,
        Command::Policy(command) => run_editing(command).await,
        Command::Session(command) => run_remote(command).await,
        Command::Turn(command) => run_remote(command).await,
        Command::Schedule(command) => run_remote(command).await,
        Command::Approval(command) => run_remote(command).await,
        Command::ToolApproval(command) => run_remote(command).await,
        Command::Budget(command) => run_remote(command).await,
        Command::Failure(command) => run_remote(command).await,
        Command::Token(command) => run_remote(command).await,
        Command::Settings(command) => run_editing(command).await,
        Command::Message(command) => run_remote(command).await,
        Command::Stats(command) => run_remote(command).await,
        Command::Route(command) => run_remote(command).await,
        Command::Explain(command) => run_remote(command).await,
        Command::Reply(command) => run_remote(command).await,
        Command::Tail(command) => run_remote(command).await,
        Command::Doctor(command) => run_remote(command).await,
        Command::Export(command) => run_remote(command).await,
        Command::Apply(command) => run_remote(command).await,
        Command::History(command) => run_remote(command).await,
        Command::Diff(command) => run_remote(command).await,
        Command::Revert(command) => run_remote(command).await,
        Command::Import(command) => run_remote(command).await,
    }
}

pub fn print_completions(
    shell: clap_complete::Shell,
    mut command: clap::Command,
) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "patchbay", &mut script);
    Ok(output::print_line(String::from_utf8(script)?.trim_end())?)
}
