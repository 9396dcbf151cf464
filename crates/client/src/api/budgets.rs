//! Limits on tokens and cost.

use clap::ValueEnum;

use super::*;

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum BudgetScope {
    Agent,
    Chat,
    Sender,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum BudgetPeriod {
    Day,
    Month,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Budget {
    pub id: Id,
    pub scope: BudgetScope,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub sender: Option<String>,
    pub period: BudgetPeriod,
    pub max_tokens: Option<i32>,
    pub max_cost_usd: Option<Dollars>,
    pub usage: Option<BudgetUsage>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct BudgetUsage {
    pub tokens: f64,
    pub cost_usd: Dollars,
}

#[derive(cynic::InputObject, Clone)]
pub struct SetBudgetInput {
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub sender: Option<String>,
    pub each: Option<BudgetScope>,
    pub period: BudgetPeriod,
    pub max_tokens: Option<i32>,
    pub max_cost_usd: Option<f64>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct BudgetFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListBudgets: budgets(BudgetFilter) -> "BudgetConnection" of Budget ordered by ConfigurationOrder
}

operation! {
    mutation SetBudget { pub input: SetBudgetInput }
    set_budget(input: $input) -> Budget
}

operation! {
    mutation DeleteBudget { pub id: Id }
    delete_budget(id: $id) -> Id
}
