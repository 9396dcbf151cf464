//! Usage, and how much of a budget it has consumed.

use entity::{TurnId, turn};
use patchbay_core::error::Result;
use patchbay_core::limits::check_range;
use patchbay_core::routing::budget::{list_keys_of_budget, parse_cost, sum_usage};
use patchbay_core::routing::topology::Budget;
use patchbay_store::repositories::usage::UsageReport;

use super::Service;

impl Service {
    pub async fn record_usage(
        &self,
        turn_id: TurnId,
        input_tokens: Option<i32>,
        output_tokens: Option<i32>,
        cost_usd: Option<f64>,
    ) -> Result<turn::Model> {
        let only_agent = self.access.require_worker()?;
        let check_count = |field, count: Option<i32>| {
            count.map(|count| check_range(field, count, 0..=i32::MAX)).transpose()
        };
        let report = UsageReport {
            turn_id,
            only_agent,
            input_tokens: check_count("inputTokens", input_tokens)?,
            output_tokens: check_count("outputTokens", output_tokens)?,
            cost_micros: cost_usd.map(|cost| parse_cost("costUsd", cost)).transpose()?,
        };
        self.write(report).await
    }

    /// Returns the tokens and the cost in the current period, unless `budget` is a default.
    pub async fn get_budget_usage(&self, budget: &Budget) -> Result<Option<(i64, i64)>> {
        let Some(keys) = list_keys_of_budget(&*self.get_configuration()?, budget, self.now())
        else {
            return Ok(None);
        };
        Ok(Some(sum_usage(&self.store.load_usage_totals(keys.clone()).await?, &keys)))
    }
}
