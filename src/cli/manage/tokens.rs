//! `patchbay token`.

use clap::{Args, Subcommand};
use patchbay_client::api::*;
use patchbay_core::error::Error;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::exit::bad_input;
use super::output::{Field, ToText, field, print_line};

#[derive(Subcommand)]
pub enum Command {
    /// List tokens
    #[command(alias = "ls")]
    List(ListOptions),
    /// Create a token, and print its secret once
    #[command(alias = "add")]
    Create(CreateArgs),
    /// Revoke a token immediately
    #[command(alias = "delete", alias = "rm")]
    Revoke {
        /// Its name or id
        name: String,
    },
}

#[derive(Args)]
pub struct CreateArgs {
    /// Its name in the audit log
    name: String,
    /// What it may do [default: agent with --agent, channel with --platform]
    #[arg(long, required_unless_present_any = ["agent", "channel_type"], ignore_case = true)]
    role: Option<TokenRole>,
    /// The agent whose turns it may run
    #[arg(long)]
    agent: Option<String>,
    /// The platform whose messages it may route and send
    #[arg(long = "platform", value_name = "PLATFORM")]
    channel_type: Option<String>,
    /// How long it works, such as 90d [default: until it is revoked]
    #[arg(long, value_name = "DURATION", value_parser = parse_expiry)]
    expires_in: Option<String>,
}

/// Returns the time, in RFC 3339, that is the duration `text` from now.
fn parse_expiry(text: &str) -> anyhow::Result<String> {
    let lifetime = chrono::TimeDelta::from_std(humantime::parse_duration(text)?)?;
    let time = chrono::Utc::now().checked_add_signed(lifetime);
    Ok(time.ok_or_else(|| anyhow::anyhow!("the duration is too long"))?.to_rfc3339())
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
                let filter = TokenFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListTokens>(filter, &options).await
            }
            Self::Create(CreateArgs { name, role, agent, channel_type, expires_in }) => {
                let default = if agent.is_some() { TokenRole::Agent } else { TokenRole::Channel };
                let role = role.unwrap_or(default);
                let expires_at = expires_in.map(Timestamp);
                let input = CreateTokenInput { name, role, agent, channel_type, expires_at };
                api.print(&api.execute(CreateToken { input }).await?, |token| {
                    eprintln!("Keep this secret; it is not shown again.");
                    print_line(token.secret.to_text())
                })
            }
            Self::Revoke { name } => {
                let id = find_token_id(api, &name).await?;
                api.mutate(RevokeToken { id }, format!("Revoked {name}.")).await
            }
        }
    }
}

async fn find_token_id(api: &Api, name_or_id: &str) -> anyhow::Result<Id> {
    let mut tokens = api.fetch_nodes::<ListTokens>(Default::default(), &ListOptions::ALL).await?;
    tokens.retain(|token| token.id.inner() == name_or_id || token.name == name_or_id);
    match tokens.as_slice() {
        [] => Err(Error::not_found("token", name_or_id).into()),
        [token] => Ok(token.id.clone()),
        _ => Err(bad_input(format!(
            "several tokens are named `{name_or_id}`; pass an id from `patchbay token list`"
        ))),
    }
}

impl TableRow for Token {
    const EMPTY_MESSAGE: &str =
        "No tokens but the admin's. Add one with `patchbay token create NAME --role ROLE`.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("ID", &self.id),
            field("NAME", &self.name),
            field("ROLE", self.role),
            field("AGENT", self.agent_group.as_ref().map(|agent| &agent.slug)),
            field("PLATFORM", &self.channel_type),
            field("CREATED", &self.created_at),
            field("EXPIRES", &self.expires_at),
            field("LAST USED", &self.last_used_at),
        ]
    }
}
