//! `patchbay rule`.

use std::io;

use clap::{Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::effects::edit_and_warn;
use super::flags::ArgExt;
use super::output::{Field, ToText, field, print_details};
use super::route_settings::{RouteSettings, format_trigger_rules};

#[derive(Subcommand)]
pub enum Command {
    /// List rules in order of precedence
    #[command(alias = "ls")]
    List {
        /// Only this agent's
        #[arg(long)]
        agent: Option<String>,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Show a rule
    #[command(alias = "view")]
    Show { id: String },
    /// Create a rule; with no condition, it sets the default agent
    #[command(alias = "add")]
    Create {
        /// The agent's slug
        agent: String,
        #[command(flatten)]
        args: RuleArgs,
    },
    /// Change a rule; omitted settings are kept
    Edit {
        id: String,
        /// Route to this agent instead
        #[arg(long)]
        agent: Option<String>,
        #[command(flatten)]
        args: RuleArgs,
    },
    /// Delete a rule
    #[command(alias = "rm")]
    Delete { id: String },
}

#[derive(Args)]
pub struct RuleArgs {
    /// Only on this platform
    #[arg(long = "platform", value_name = "PLATFORM", value_parser = parse_condition)]
    channel_type: Option<String>,
    /// Only for this bot
    #[arg(long, value_parser = parse_condition)]
    account: Option<String>,
    /// Only in this Discord guild or Slack workspace
    #[arg(long, value_parser = parse_condition)]
    space: Option<String>,
    /// Only from senders with this role on the platform
    #[arg(long, value_name = "ROLE", value_parser = parse_condition)]
    sender_role: Option<String>,
    /// Only from this identity, such as tg:123
    #[arg(long, value_name = "IDENTITY", value_parser = parse_condition)]
    sender: Option<String>,
    /// Only in groups, or with =false only in DMs
    #[arg(long = "group", optional_bool())]
    is_group: Option<bool>,
    /// What happens to unknown senders [default: request-approval]
    #[arg(long, value_name = "POLICY", ignore_case = true)]
    sender_policy: Option<SenderPolicy>,
    #[command(flatten)]
    settings: RouteSettings,
}

/// Rejects an empty `text`: an unset shell variable would otherwise widen the rule.
fn parse_condition(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() { Err("a condition cannot be empty") } else { Ok(text.to_owned()) }
}

impl Default for Command {
    fn default() -> Self {
        Self::List { agent: None, options: ListOptions::default() }
    }
}

impl Run for Command {
    async fn run(self, api: &Api) -> anyhow::Result<()> {
        match self {
            Self::List { agent, options } => {
                let filter = RoutingRuleFilter {
                    search: options.search.clone(),
                    agent,
                    ..Default::default()
                };
                api.print_list::<ListRules>(filter, &options).await
            }
            Self::Show { id } => api.print(&find_rule(api, &id).await?, print_rule),
            Self::Create { agent, args } => create_rule(api, agent, args).await,
            Self::Edit { id, agent, args } => update_rule(api, &id, agent, args).await,
            Self::Delete { id } => {
                let edit = api.mutate(DeleteRule { id: Id::new(&id) }, "Deleted the rule.");
                edit_and_warn(api, [ChangeInput::DeleteRoutingRule(id.into())], edit).await
            }
        }
    }
}

async fn find_rule(api: &Api, id: &str) -> anyhow::Result<RuleDetails> {
    api.find("routing rule", id, GetRule { id: id.into() }).await
}

async fn create_rule(api: &Api, agent: String, args: RuleArgs) -> anyhow::Result<()> {
    let input = CreateRoutingRuleInput {
        agent,
        trigger_rules: args.settings.build_trigger_rules(None)?,
        channel_type: args.channel_type,
        account: args.account,
        space: args.space,
        sender_role: args.sender_role,
        sender: args.sender,
        is_group: args.is_group,
        sender_policy: args.sender_policy,
        session_mode: args.settings.session_mode,
        session_name: args.settings.session_name,
        priority: args.settings.priority,
        enabled: args.settings.enabled,
    };
    let change = ChangeInput::CreateRoutingRule(input.clone());
    let edit = async {
        let created = api.execute(CreateRule { input }).await?;
        api.print_result(&created, format!("Created the rule {}.", created.rule.id.to_text()))
    };
    edit_and_warn(api, [change], edit).await
}

async fn update_rule(
    api: &Api,
    id: &str,
    agent: Option<String>,
    args: RuleArgs,
) -> anyhow::Result<()> {
    let RuleDetails { rule, trigger_rules } = find_rule(api, id).await?;
    let input = UpdateRoutingRuleInput {
        agent,
        trigger_rules: args.settings.build_trigger_rules(Some(trigger_rules))?,
        channel_type: args.channel_type,
        account: args.account,
        space: args.space,
        sender_role: args.sender_role,
        sender: args.sender,
        is_group: args.is_group,
        sender_policy: args.sender_policy,
        session_mode: args.settings.session_mode,
        session_name: args.settings.session_name,
        priority: args.settings.priority,
        enabled: args.settings.enabled,
        expected_version: Some(rule.version),
    };
    let change = RoutingRuleChange { id: rule.id.clone(), input: input.clone() };
    let edit = api.mutate(UpdateRule { id: rule.id, input }, "Saved the rule.");
    edit_and_warn(api, [ChangeInput::UpdateRoutingRule(change)], edit).await
}

fn print_rule(RuleDetails { rule, trigger_rules }: &RuleDetails) -> io::Result<()> {
    let fields = [
        field("id", &rule.id),
        field("agentGroup", &rule.agent_group.slug),
        field("channelType", &rule.channel_type),
        field("account", &rule.account),
        field("space", &rule.space),
        field("senderRole", &rule.sender_role),
        field("sender", &rule.sender),
        field("isGroup", rule.is_group),
        field("priority", rule.priority),
        field("sessionMode", rule.session_mode),
        field("sessionName", &rule.session_name),
        field("senderPolicy", rule.sender_policy),
        field("enabled", rule.enabled),
        field("version", rule.version),
    ];
    print_details(fields.into_iter().chain(format_trigger_rules(trigger_rules)))
}

impl TableRow for Rule {
    const EMPTY_MESSAGE: &str =
        "No rules yet. `patchbay rule create AGENT` makes that agent the default.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("AGENT", &self.agent_group.slug),
            field("PLATFORM", &self.channel_type),
            field("ACCOUNT", &self.account),
            field("SPACE", &self.space),
            field("ROLE", &self.sender_role),
            field("SENDER", &self.sender),
            field("GROUP", self.is_group),
            field("PRIORITY", self.priority),
            field("SENDERS", self.sender_policy),
            field("ENABLED", self.enabled).with_default(true),
        ]
    }
}
