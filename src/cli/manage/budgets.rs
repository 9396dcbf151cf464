//! `patchbay budget`.

use clap::{ArgGroup, Args, Subcommand};
use patchbay_client::api::*;

use super::Run;
use super::api::{Api, ListOptions, TableRow};
use super::output::{Field, ToText, field};

#[derive(Subcommand)]
pub enum Command {
    /// List budgets, with the usage in the current period
    #[command(alias = "ls")]
    List(ListOptions),
    /// Create a budget, or replace both limits of the one with this subject and period
    Set(SetArgs),
    /// Delete a budget
    #[command(alias = "rm")]
    Delete { id: String },
}

#[derive(Args)]
#[command(group = ArgGroup::new("subject").required(true))]
#[command(group = ArgGroup::new("limits").required(true).multiple(true))]
pub struct SetArgs {
    #[arg(long, group = "subject", value_name = "SLUG")]
    agent: Option<String>,
    #[arg(long, group = "subject", value_name = "ADDRESS")]
    chat: Option<String>,
    /// The account of --chat
    #[arg(long, value_name = "NAME")]
    account: Option<String>,
    #[arg(long, group = "subject", value_name = "IDENTITY")]
    sender: Option<String>,
    /// Every agent, chat or sender that has no budget of its own for the period
    #[arg(long, group = "subject", value_enum)]
    each: Option<BudgetScope>,
    #[arg(long, value_enum)]
    period: BudgetPeriod,
    /// Input and output tokens together
    #[arg(long, group = "limits", value_name = "N")]
    max_tokens: Option<i32>,
    #[arg(long, group = "limits", value_name = "DOLLARS")]
    max_cost_usd: Option<f64>,
    /// Exempt the subject from the --each budget
    #[arg(long, group = "limits", conflicts_with_all = ["max_tokens", "max_cost_usd"])]
    unlimited: bool,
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
                let filter = BudgetFilter { search: options.search.clone(), ..Default::default() };
                api.print_list::<ListBudgets>(filter, &options).await
            }
            Self::Set(args) => {
                let SetArgs {
                    agent,
                    chat,
                    account,
                    sender,
                    each,
                    period,
                    max_tokens,
                    max_cost_usd,
                    ..
                } = args;
                // JSON has no NaN or infinity, so the server would receive no limit.
                if max_cost_usd.is_some_and(|cost| !cost.is_finite()) {
                    return Err(super::exit::bad_input("--max-cost-usd must be a finite number"));
                }
                let input = SetBudgetInput {
                    agent,
                    chat,
                    account,
                    sender,
                    each,
                    period,
                    max_tokens,
                    max_cost_usd,
                };
                api.mutate(SetBudget { input }, "Saved the budget.").await
            }
            Self::Delete { id } => {
                api.mutate(DeleteBudget { id: id.into() }, "Deleted the budget.").await
            }
        }
    }
}

impl TableRow for Budget {
    const EMPTY_MESSAGE: &str = "No budgets. Add one with `patchbay budget set`.";

    fn to_row(&self) -> Vec<Field> {
        let subject = [&self.agent, &self.chat, &self.sender].into_iter().flatten().next();
        vec![
            field("ID", &self.id),
            field("SCOPE", self.scope),
            field("SUBJECT", subject.map_or_else(|| "each".to_owned(), ToText::to_text)),
            field("ACCOUNT", &self.account),
            field("PERIOD", self.period),
            field("TOKENS", self.usage.as_ref().map(|usage| usage.tokens)),
            field("MAX_TOKENS", self.max_tokens),
            field("COST_USD", self.usage.as_ref().map(|usage| usage.cost_usd)),
            field("MAX_COST_USD", self.max_cost_usd),
        ]
    }
}
