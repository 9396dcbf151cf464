//! Edits of budgets.

use entity::{BudgetId, BudgetScope};

use super::{Checked, Draft};
use crate::document;
use crate::error::{Error, Result};
use crate::limits::check_range;
use crate::routing::address::{Address, ChatAddress};
use crate::routing::budget::parse_cost;
use crate::routing::topology::{Budget, Topology};

impl Checked for Budget {
    fn check(&mut self, _: &Topology) -> Result<()> {
        self.max_tokens.map(|count| check_range("maxTokens", count, 1..=i32::MAX)).transpose()?;
        if self.max_cost_micros == Some(0) {
            return Err(Error::bad_input("maxCostUsd", "must be at least 0.000001"));
        }
        let has_limit = self.max_tokens.is_some() || self.max_cost_micros.is_some();
        (has_limit || self.get_subject().is_some()).ok_or_else(|| {
            Error::bad_input("maxTokens", "a default budget needs `maxTokens` or `maxCostUsd`")
        })
    }
}

impl Draft {
    /// Creates the budget for the subject and period of `entry`, or replaces its limits.
    pub fn set_budget(&mut self, entry: &document::Budget) -> Result<BudgetId> {
        let new_row = self.build_budget(entry)?;
        let subject = new_row.get_subject().unwrap_or_default();
        let Some(existing) = self.find_budget(new_row.scope, subject, new_row.period) else {
            return self.create(new_row);
        };
        let id = existing.id.clone();
        self.update(&id, None, |row: &mut Budget| {
            (row.max_tokens, row.max_cost_micros) = (new_row.max_tokens, new_row.max_cost_micros);
            Ok(())
        })?;
        Ok(id)
    }

    fn build_budget(&self, entry: &document::Budget) -> Result<Budget> {
        let max_cost_micros =
            entry.max_cost_usd.map(|cost| parse_cost("maxCostUsd", cost)).transpose()?;
        let (period, max_tokens) = (entry.period, entry.max_tokens);
        let row = Budget { period, max_tokens, max_cost_micros, ..Default::default() };
        match (entry.each, &entry.agent, &entry.chat, &entry.sender) {
            (_, _, None, _) if entry.account.is_some() => {
                Err(Error::bad_input("account", "needs a `chat`"))
            }
            (Some(scope), None, None, None) => Ok(Budget { scope, ..row }),
            (None, Some(slug), None, None) => {
                let agent_group_id = Some(self.agent(slug)?.id.clone());
                Ok(Budget { scope: BudgetScope::Agent, agent_group_id, ..row })
            }
            (None, None, Some(chat), None) => {
                let address = ChatAddress::parse(chat, entry.account.as_deref())?;
                let messaging_group_id = Some(self.chat(&address)?.id.clone());
                Ok(Budget { scope: BudgetScope::Chat, messaging_group_id, ..row })
            }
            (None, None, None, Some(sender)) => {
                let sender = Some(Address::parse("sender", sender)?.to_string());
                Ok(Budget { scope: BudgetScope::Sender, sender, ..row })
            }
            _ => Err(Error::bad_input(
                "each",
                "a budget needs exactly one of `agent`, `chat`, `sender` and `each`",
            )),
        }
    }

    /// A budget that `to` already has stays.
    pub(super) fn move_sender_budgets(&mut self, from: &Address, to: &Address) -> Result<()> {
        let (before, to) = (self.topology.clone(), to.to_string());
        for budget in before.list_budgets_of(BudgetScope::Sender, &from.to_string()) {
            if before.find_budget(BudgetScope::Sender, &to, budget.period).is_some() {
                self.delete::<Budget>(&budget.id, None)?;
                continue;
            }
            self.update(&budget.id, None, |row: &mut Budget| {
                row.sender = Some(to.clone());
                Ok(())
            })?;
        }
        Ok(())
    }
}
