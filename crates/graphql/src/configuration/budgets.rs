//! Budgets.

use std::sync::Arc;

use async_graphql::{Context, Enum, ID, InputObject, Object, SimpleObject};
use patchbay_core::document::{self, export_budget, name_budget};
use patchbay_core::error::Result;
use patchbay_core::routing::budget::convert_to_usd;
use patchbay_core::routing::topology::{self, Selection};

use super::edited;
use crate::arguments::{Search, Time, time};
use crate::connection::{Connection, connection};
use crate::ordering::{ConfigurationOrder, TimeRangeInput, is_created_within};
use crate::service;

/// Whose usage a budget limits.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::BudgetScope")]
pub enum BudgetScope {
    /// An agent, in all chats.
    Agent,
    /// A chat, with all agents.
    Chat,
    /// A sender and the identities linked to them, in all chats.
    Sender,
}

/// A calendar period in the installation's time zone.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::BudgetPeriod")]
pub enum BudgetPeriod {
    /// From midnight.
    Day,
    /// From the first of the month.
    Month,
}

/// The usage in a budget's current period.
#[derive(SimpleObject)]
pub struct BudgetUsage {
    /// Input and output tokens.
    tokens: f64,
    /// In US dollars.
    cost_usd: f64,
}

pub struct Budget {
    row: Arc<topology::Budget>,
    entry: document::Budget,
}

impl Budget {
    fn new(ctx: &Context<'_>, row: Arc<topology::Budget>) -> Self {
        Self { entry: export_budget(&service(ctx).topology(), &row), row }
    }
}

/// A limit on usage. Once it is reached, messages get the verdict THROTTLED until the period ends.
#[Object]
impl Budget {
    /// Its UUID.
    async fn id(&self) -> ID {
        ID::from(&self.row.id)
    }

    /// If `agent`, `chat` and `sender` are null, it applies to each one that has no budget of its own.
    async fn scope(&self) -> BudgetScope {
        self.row.scope.into()
    }

    /// The agent's slug.
    async fn agent(&self) -> Option<&str> {
        self.entry.agent.as_deref()
    }

    /// The chat's address.
    async fn chat(&self) -> Option<&str> {
        self.entry.chat.as_deref()
    }

    /// The account of `chat`, unless it is the default one.
    async fn account(&self) -> Option<&str> {
        self.entry.account.as_deref()
    }

    /// The sender's whole address.
    async fn sender(&self) -> Option<&str> {
        self.entry.sender.as_deref()
    }

    /// The period that it covers.
    async fn period(&self) -> BudgetPeriod {
        self.row.period.into()
    }

    /// The limit on input and output tokens.
    async fn max_tokens(&self) -> Option<i32> {
        self.row.max_tokens
    }

    /// The limit on the cost, in US dollars.
    async fn max_cost_usd(&self) -> Option<f64> {
        self.entry.max_cost_usd
    }

    /// The usage in the current period; null if it names no agent, chat or sender.
    async fn usage(&self, ctx: &Context<'_>) -> Result<Option<BudgetUsage>> {
        let usage = service(ctx).get_budget_usage(&self.row).await?;
        Ok(usage.map(|(tokens, cost_micros)| BudgetUsage {
            tokens: tokens as f64,
            cost_usd: convert_to_usd(cost_micros),
        }))
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.row.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.row.updated_at)
    }
}

connection! {
    /// A page of budgets.
    BudgetConnection(Budget)
}

/// Narrows a list of budgets.
#[derive(Default, InputObject)]
struct BudgetFilter {
    /// Text in the agent, the chat or the sender.
    search: Option<String>,
    #[graphql(flatten)]
    range: TimeRangeInput,
}

/// It has exactly one of `agent`, `chat`, `sender` and `each`.
#[derive(InputObject)]
pub struct SetBudgetInput {
    /// The agent's slug.
    agent: Option<String>,
    /// The chat's address.
    chat: Option<String>,
    /// The account of `chat`.
    account: Option<String>,
    /// An identity, such as `tg:123`.
    sender: Option<String>,
    /// Applies it to each agent, chat or sender that has no budget of its own for `period`.
    each: Option<BudgetScope>,
    /// The period that it covers.
    period: BudgetPeriod,
    /// The limit on input and output tokens. Without either limit, it is an exemption from `each`.
    max_tokens: Option<i32>,
    /// The limit on the cost, in US dollars.
    max_cost_usd: Option<f64>,
}

#[derive(Default)]
pub struct BudgetQuery;

#[Object]
impl BudgetQuery {
    /// Budgets, by scope.
    async fn budgets(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<BudgetFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<BudgetConnection> {
        let (filter, topology) = (filter.unwrap_or_default(), service(ctx).get_configuration()?);
        let budgets = Selection::from(topology.budgets.all())
            .keep(filter.range.into_bounded(), is_created_within)
            .keep(Search::new(filter.search.as_deref())?, move |row, search| {
                search.finds([name_budget(&export_budget(&topology, row)).as_str()])
            });
        Connection::in_order(budgets, first, after, order_by, |row| Budget::new(ctx, row))
            .map(BudgetConnection)
    }
}

#[derive(Default)]
pub struct BudgetMutation;

#[Object]
impl BudgetMutation {
    /// Creates a budget, or replaces both limits of the one with this subject and period.
    async fn set_budget(&self, ctx: &Context<'_>, input: SetBudgetInput) -> Result<Budget> {
        let entry = document::Budget {
            agent: input.agent,
            chat: input.chat,
            account: input.account,
            sender: input.sender,
            each: input.each.map(Into::into),
            period: input.period.into(),
            max_tokens: input.max_tokens,
            max_cost_usd: input.max_cost_usd,
        };
        let row = edited::<topology::Budget>(ctx, move |draft| draft.set_budget(&entry)).await?;
        Ok(Budget::new(ctx, row))
    }

    /// Deletes a budget.
    async fn delete_budget(&self, ctx: &Context<'_>, id: ID) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete::<topology::Budget>(&id, None).map(|()| id))
            .await
    }
}
