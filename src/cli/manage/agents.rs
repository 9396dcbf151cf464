//! `patchbay agent`.

use std::io;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::effects::{edit_and_warn, edit_or_plan, warn_and_delete};
use super::flags::{ArgExt, DeleteOptions};
use super::output::{Field, field, print_details, print_line, sanitize};
use super::topology::read_input;

#[derive(Subcommand)]
pub enum Command {
    /// List agents
    #[command(alias = "ls")]
    List(ListOptions),
    /// Show an agent and its instructions
    #[command(alias = "view")]
    Show { slug: String },
    /// Create an agent
    #[command(alias = "add")]
    Create(AgentArgs),
    /// Change an agent; an empty value clears a text
    Edit(AgentArgs),
    /// Delete an agent
    #[command(alias = "rm")]
    Delete {
        slug: String,
        #[command(flatten)]
        options: DeleteOptions,
    },
    /// Let one agent ask another
    Link { from: String, to: String },
    /// Remove a link
    Unlink { from: String, to: String },
}

#[derive(Args)]
pub struct AgentArgs {
    /// Lower-case letters, digits, _ and -
    slug: String,
    /// Its display name [default: the slug]
    #[arg(long)]
    name: Option<String>,
    /// What it is for
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// The instructions that it receives with every turn
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    instructions: Option<String>,
    /// Read the instructions from a file, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "instructions")]
    instructions_file: Option<PathBuf>,
    /// The model that its worker should use
    #[arg(long)]
    model: Option<String>,
    /// The highest classification of chat that it may receive from [default: restricted]
    #[arg(long = "ceiling", value_name = "LEVEL", ignore_case = true)]
    classification_ceiling: Option<Classification>,
    /// Make it the main agent, which may write to any chat
    #[arg(long = "main", optional_bool())]
    is_main: Option<bool>,
    /// Text in a reply that escalates the chat to an operator
    #[arg(long, value_name = "TEXT")]
    escalation_marker: Option<String>,
    /// The IANA zone of its schedules and prompts [default: its reset policy's, else the installation's]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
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
                    AgentGroupFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListAgents>(filter, &options).await
            }
            Self::Show { slug } => api.print(&find_agent(api, &slug).await?, print_agent),
            Self::Create(args) => create_agent(api, args).await,
            Self::Edit(args) => update_agent(api, args).await,
            Self::Delete { slug, options } => {
                find_agent(api, &slug).await?;
                let deletion = ChangeInput::DeleteAgentGroup(slug.clone());
                warn_and_delete(api, deletion, async {
                    options.confirm(&slug)?;
                    let message = format!("Deleted {slug}.");
                    api.mutate(DeleteAgent { slug, cascade: options.cascade }, message).await
                })
                .await
            }
            Self::Link { from, to } => {
                let message = format!("{from} may ask {to}.");
                let change = LinkChange { from: from.clone(), to: to.clone() };
                let edit = api.mutate(LinkAgents { from, to }, message);
                edit_and_warn(api, [ChangeInput::LinkAgents(change)], edit).await
            }
            Self::Unlink { from, to } => {
                let message = format!("{from} may no longer ask {to}.");
                let change = LinkChange { from: from.clone(), to: to.clone() };
                let edit = api.mutate(UnlinkAgents { from, to }, message);
                edit_and_warn(api, [ChangeInput::UnlinkAgents(change)], edit).await
            }
        }
    }
}

pub async fn find_agent(api: &Api, slug: &str) -> anyhow::Result<Agent> {
    api.find("agent", slug, GetAgent { slug: slug.to_owned() }).await
}

async fn create_agent(api: &Api, args: AgentArgs) -> anyhow::Result<()> {
    let message =
        format!("Created {0}. Connect it to a chat with `patchbay wire CHAT {0}`.", args.slug);
    let input = CreateAgentGroupInput {
        instructions: args.read_instructions()?,
        slug: args.slug,
        name: args.name,
        description: args.description,
        model: args.model,
        classification_ceiling: args.classification_ceiling,
        is_main: args.is_main,
        escalation_marker: args.escalation_marker,
        time_zone: args.time_zone,
    };
    let change = ChangeInput::CreateAgentGroup(input.clone());
    edit_or_plan(api, change, api.mutate(CreateAgent { input }, message)).await
}

async fn update_agent(api: &Api, args: AgentArgs) -> anyhow::Result<()> {
    let input = UpdateAgentGroupInput {
        instructions: args.read_instructions()?,
        name: args.name,
        description: args.description,
        model: args.model,
        classification_ceiling: args.classification_ceiling,
        is_main: args.is_main,
        escalation_marker: args.escalation_marker,
        time_zone: args.time_zone,
    };
    let change = AgentGroupChange { slug: args.slug.clone(), input: input.clone() };
    let message = format!("Saved {}.", args.slug);
    let edit = api.mutate(UpdateAgent { slug: args.slug, input }, message);
    edit_and_warn(api, [ChangeInput::UpdateAgentGroup(change)], edit).await
}

impl AgentArgs {
    fn read_instructions(&self) -> anyhow::Result<Option<String>> {
        match &self.instructions_file {
            Some(path) => read_input(path).map(Some),
            None => Ok(self.instructions.clone()),
        }
    }
}

fn print_agent(agent: &Agent) -> io::Result<()> {
    print_details([
        field("slug", &agent.slug),
        field("name", &agent.name),
        field("description", &agent.description),
        field("model", &agent.model),
        field("classificationCeiling", agent.classification_ceiling),
        field("isMain", agent.is_main),
        field("escalationMarker", &agent.escalation_marker),
        field("effectiveTimeZone", &agent.effective_time_zone),
        field("links", &agent.links),
        field("tools.profile", &agent.tools.profile),
        field("tools.allow", &agent.tools.allow),
        field("tools.deny", &agent.tools.deny),
        field("resetPolicy.idleMinutes", agent.reset_policy.idle_minutes),
        field("resetPolicy.dailyHour", agent.reset_policy.daily_hour),
        field("resetPolicy.timeZone", &agent.reset_policy.time_zone),
    ])?;
    let Some(instructions) = &agent.instructions else { return Ok(()) };
    print_line("")?;
    instructions.lines().try_for_each(|line| print_line(sanitize(line)))
}

impl TableRow for AgentSummary {
    const EMPTY_MESSAGE: &str = "No agents yet. Add one with `patchbay agent create SLUG`.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("AGENT", &self.slug),
            field("NAME", &self.name),
            field("MODEL", &self.model),
            field("CEILING", self.classification_ceiling),
            field("MAIN", self.is_main).with_default(false),
            field("WIRINGS", self.wirings.total_count),
        ]
    }
}
