//! `patchbay policy`.

use std::io;

use clap::{Args, Subcommand, ValueEnum};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow, confirm};
use super::effects::edit_or_plan;
use super::exit::bad_input;
use super::output::{Field, ToText, field, print_details, truncate};

#[derive(Subcommand)]
pub enum Command {
    /// List isolation policies
    #[command(alias = "ls")]
    List(ListOptions),
    /// Show a policy
    #[command(alias = "view")]
    Show { name: String },
    /// Create a policy, unless the configuration violates it
    #[command(alias = "add")]
    Create(PolicyArgs),
    /// Change a policy; a selector that is given is replaced as a whole
    Edit(PolicyArgs),
    /// Delete a policy
    #[command(alias = "rm")]
    Delete {
        name: String,
        /// Do not ask for confirmation
        #[arg(long, short)]
        yes: bool,
    },
}

#[derive(Args)]
pub struct PolicyArgs {
    name: String,
    /// A condition on one set of chats; may be repeated: an address such as slack:C01,
    /// platform=NAME, account=NAME, classification=LEVEL, open=BOOL, or all
    #[arg(long, value_name = "CONDITION")]
    first: Vec<String>,
    /// The same, for the other set
    #[arg(long, value_name = "CONDITION")]
    second: Vec<String>,
    /// 2 for separate conversations, or 3 for separate agents [default: 3]
    #[arg(long, value_name = "LEVEL")]
    min_level: Option<i32>,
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
                    IsolationPolicyFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListPolicies>(filter, &options).await
            }
            Self::Show { name } => api.print(&find_policy(api, &name).await?, print_policy),
            Self::Create(PolicyArgs { name, first, second, min_level }) => {
                let selectors = parse_selector(&first)?.zip(parse_selector(&second)?);
                let (first, second) =
                    selectors.ok_or_else(|| bad_input("pass both --first and --second"))?;
                let message = format!("Created the policy {name}.");
                let input = CreateIsolationPolicyInput { name, first, second, min_level };
                let change = ChangeInput::CreateIsolationPolicy(input.clone());
                edit_or_plan(api, change, api.mutate(CreatePolicy { input }, message)).await
            }
            Self::Edit(PolicyArgs { name, first, second, min_level }) => {
                let (first, second) = (parse_selector(&first)?, parse_selector(&second)?);
                let input = UpdateIsolationPolicyInput { first, second, min_level };
                let id = find_policy(api, &name).await?.id;
                let change = IsolationPolicyChange { id: id.clone(), input: input.clone() };
                let edit = api.mutate(UpdatePolicy { id, input }, format!("Saved {name}."));
                edit_or_plan(api, ChangeInput::UpdateIsolationPolicy(change), edit).await
            }
            Self::Delete { name, yes } => {
                let id = find_policy(api, &name).await?.id;
                edit_or_plan(api, ChangeInput::DeleteIsolationPolicy(id.clone()), async {
                    confirm(yes, format!("Delete the policy {name}?"))?;
                    api.mutate(DeletePolicy { id }, format!("Deleted {name}.")).await
                })
                .await
            }
        }
    }
}

async fn find_policy(api: &Api, name: &str) -> anyhow::Result<IsolationPolicy> {
    api.find("policy", name, GetPolicy { name: name.to_owned() }).await
}

/// Returns `None` if there are no `conditions`.
fn parse_selector(conditions: &[String]) -> anyhow::Result<Option<ChatSelectorInput>> {
    let mut selector = ChatSelectorInput::default();
    for condition in conditions {
        let reject = |cause: &str| bad_input(format!("the condition `{condition}` {cause}"));
        let is_repeated = match condition.split_once('=').filter(|(key, _)| !key.contains(':')) {
            Some(("platform", name)) => selector.channel_type.replace(name.to_owned()).is_some(),
            Some(("account", name)) => selector.account.replace(name.to_owned()).is_some(),
            Some(("classification", level)) => {
                let level = Classification::from_str(level, true)
                    .map_err(|_| reject("needs public, internal, confidential or restricted"))?;
                selector.classification.replace(level).is_some()
            }
            Some(("open", flag)) => {
                let is_open = flag.parse().map_err(|_| reject("needs true or false"))?;
                selector.is_open.replace(is_open).is_some()
            }
            None if condition == "all" => false,
            None if condition.contains(':') => {
                selector.chats.get_or_insert_default().push(condition.clone());
                false
            }
            _ => {
                return Err(reject(
                    "is not an address, platform=, account=, classification=, open= or all",
                ));
            }
        };
        if is_repeated {
            return Err(reject("repeats a key; create one policy for each value"));
        }
    }
    Ok((!conditions.is_empty()).then_some(selector))
}

/// Uses the syntax of `--first` and `--second`.
fn format_selector(selector: &ChatSelector) -> String {
    let keys = [
        ("platform", selector.channel_type.clone()),
        ("account", selector.account.clone()),
        ("classification", selector.classification.map(|level| level.to_text())),
        ("open", selector.is_open.map(|is_open| is_open.to_string())),
    ];
    let keys = keys.into_iter().filter_map(|(key, value)| Some(format!("{key}={}", value?)));
    let conditions = Vec::from_iter(keys.chain(selector.chats.iter().flatten().cloned()));
    if conditions.is_empty() { "all".to_owned() } else { conditions.join(" ") }
}

fn print_policy(policy: &IsolationPolicy) -> io::Result<()> {
    print_details([
        field("id", &policy.id),
        field("name", &policy.name),
        field("first", format_selector(&policy.first)),
        field("second", format_selector(&policy.second)),
        field("minLevel", policy.min_level),
        field("error", &policy.error),
        field("violation", &policy.violation),
    ])
}

impl TableRow for IsolationPolicy {
    const EMPTY_MESSAGE: &str = "No policies yet. Add one with `patchbay policy create NAME --first CONDITION --second CONDITION`.";

    fn to_row(&self) -> Vec<Field> {
        vec![
            field("POLICY", &self.name),
            field("FIRST", truncate(&format_selector(&self.first))),
            field("SECOND", truncate(&format_selector(&self.second))),
            field("LEVEL", self.min_level),
            field("ERROR", &self.error),
            field("VIOLATION", &self.violation),
        ]
    }
}
