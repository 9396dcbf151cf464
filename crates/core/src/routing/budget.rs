//! Budgets: which ones apply to a turn, and whether one is exhausted.
//!
//! Usage is totalled for every agent, chat and sender, so a new budget counts its whole period.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Datelike, Days, Months, TimeZone};
use chrono_tz::Tz;
use entity::{BudgetPeriod, BudgetScope, NoticeKind, SessionMode, Timestamp, message, usage_total};

use super::address::Address;
use super::counters::CounterKey;
use super::notice::{Notice, RateLimit, render_text};
use super::topology::{Budget, Topology};
use super::{DAY, digest};
use crate::error::{Error, Result};

const MICROS_PER_USD: f64 = 1e6;
const MAX_COST_USD: f64 = 1e6;
const PERIODS: [BudgetPeriod; 2] = [BudgetPeriod::Day, BudgetPeriod::Month];

/// Rows of `usage_totals`, by `usage_key`.
pub type UsageTotals = HashMap<String, usage_total::Model>;

/// Converts US dollars to millionths.
pub fn parse_cost(field: &'static str, usd: f64) -> Result<i64> {
    (0.0..=MAX_COST_USD)
        .contains(&usd)
        .then(|| (usd * MICROS_PER_USD).round() as i64)
        .ok_or_else(|| Error::bad_input(field, format!("must be from 0 to {MAX_COST_USD}")))
}

pub fn convert_to_usd(micros: i64) -> f64 {
    micros as f64 / MICROS_PER_USD
}

/// Returns the start of the next day or month in the installation's time zone.
fn compute_period_end(topology: &Topology, period: BudgetPeriod, now: Timestamp) -> DateTime<Tz> {
    let zone_name = topology.settings().time_zone.as_deref();
    let zone = zone_name.and_then(|name| name.parse().ok()).unwrap_or(Tz::UTC);
    let local = now.to_date_time().unwrap_or_default().with_timezone(&zone);
    let date = match period {
        BudgetPeriod::Day => local.date_naive() + Days::new(1),
        BudgetPeriod::Month => local.date_naive() - Days::new(local.day0().into()) + Months::new(1),
    };
    // A clock change can skip midnight.
    let mut times = (0..24).filter_map(|hour| date.and_hms_opt(hour, 0, 0));
    times.find_map(|time| zone.from_local_datetime(&time).earliest()).unwrap_or(local)
}

fn build_usage_key(
    scope: BudgetScope,
    subject: &str,
    period: BudgetPeriod,
    end: &DateTime<Tz>,
) -> String {
    digest::text(&[scope.as_str(), subject, period.as_str(), &end.date_naive().to_string()])
}

/// Returns the keys of the totals that count against `budget`, unless it is a default.
pub fn list_keys_of_budget(
    topology: &Topology,
    budget: &Budget,
    now: Timestamp,
) -> Option<Vec<String>> {
    let subjects = match budget.sender.as_ref().map(|sender| Address::parse("sender", sender)) {
        Some(sender) => topology.linked(&sender.ok()?).iter().map(Address::to_string).collect(),
        None => vec![budget.get_subject()?.to_owned()],
    };
    let end = compute_period_end(topology, budget.period, now);
    let keys = subjects.iter().map(|it| build_usage_key(budget.scope, it, budget.period, &end));
    Some(keys.collect())
}

/// Returns the tokens and the cost of the totals that have these `keys`.
pub fn sum_usage(totals: &UsageTotals, keys: &[String]) -> (i64, i64) {
    let rows = || keys.iter().filter_map(|key| totals.get(key));
    (rows().map(|row| row.tokens).sum(), rows().map(|row| row.cost_micros).sum())
}

/// Those whom a turn's usage is attributed to.
pub struct Consumer<'a> {
    pub topology: &'a Topology,
    pub agent_id: &'a str,
    pub chat_id: Option<&'a str>,
    /// To record usage, the sender. To check a budget, also the identities linked to them.
    pub senders: &'a [Address],
}

struct ApplicableBudget<'a> {
    budget: &'a Arc<Budget>,
    period_end: DateTime<Tz>,
    usage_keys: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct ExceededBudget {
    pub explanation: String,
    pub period_end: DateTime<Tz>,
    /// Identifies the subject, the period and the limits.
    digest: String,
}

impl<'a> Consumer<'a> {
    /// Returns the totals, with no usage, that a turn's usage is added to.
    pub fn list_totals(&self, now: Timestamp) -> Vec<usage_total::Model> {
        let mut totals = Vec::new();
        for period in PERIODS {
            let end = compute_period_end(self.topology, period, now);
            for (scope, subjects) in self.list_subjects() {
                totals.extend(subjects.iter().map(|subject| usage_total::Model {
                    usage_key: build_usage_key(scope, subject, period, &end),
                    expires_at: Timestamp(end.timestamp_millis()) + DAY,
                    ..Default::default()
                }));
            }
        }
        totals
    }

    /// Returns the keys of the totals that [`Self::find_exceeded_budget`] reads.
    pub fn list_usage_keys(&self, now: Timestamp) -> Vec<String> {
        self.list_budgets(now).into_iter().flat_map(|applicable| applicable.usage_keys).collect()
    }

    /// Of several exhausted budgets, it returns the one whose period ends last.
    pub fn find_exceeded_budget(
        &self,
        totals: &UsageTotals,
        now: Timestamp,
    ) -> Option<ExceededBudget> {
        let check = |ApplicableBudget { budget, period_end, usage_keys }| {
            let (tokens, cost_micros) = sum_usage(totals, &usage_keys);
            let token_limit = budget.max_tokens.filter(|max| tokens >= i64::from(*max));
            let cost_limit = budget.max_cost_micros.filter(|max| cost_micros >= *max);
            let limit = (token_limit.map(|max| format!("{max} tokens")))
                .or_else(|| cost_limit.map(|max| format!("{} USD", convert_to_usd(max))))?;
            let (scope, period) = (budget.scope, budget.period);
            Some(ExceededBudget {
                explanation: format!("The {scope} has used its budget of {limit} per {period}."),
                period_end,
                digest: digest::text(&[&usage_keys.concat(), &limit]),
            })
        };
        self.list_budgets(now).into_iter().filter_map(check).max_by_key(|it| it.period_end)
    }

    fn list_subjects(&self) -> [(BudgetScope, Vec<String>); 3] {
        [
            (BudgetScope::Agent, vec![self.agent_id.to_owned()]),
            (BudgetScope::Chat, Vec::from_iter(self.chat_id.map(str::to_owned))),
            (BudgetScope::Sender, self.senders.iter().map(Address::to_string).collect()),
        ]
    }

    fn list_budgets(&self, now: Timestamp) -> Vec<ApplicableBudget<'a>> {
        let (topology, mut applicable) = (self.topology, Vec::new());
        if topology.budgets.is_empty() {
            return applicable;
        }
        for (scope, subjects) in self.list_subjects().into_iter().filter(|it| !it.1.is_empty()) {
            for period in PERIODS {
                let find = |subject: &str| topology.find_budget(scope, subject, period);
                let own = Vec::from_iter(subjects.iter().filter_map(|subject| find(subject)));
                let default = find("").filter(|_| own.is_empty());
                for budget in own.into_iter().chain(default) {
                    let period_end = compute_period_end(topology, period, now);
                    let keys =
                        subjects.iter().map(|it| build_usage_key(scope, it, period, &period_end));
                    applicable.push(ApplicableBudget {
                        budget,
                        period_end,
                        usage_keys: keys.collect(),
                    });
                }
            }
        }
        applicable
    }
}

/// Tells a chat about an exhausted budget, once in its period.
pub struct BudgetNotice {
    pub notice: Notice,
    budget_digest: String,
}

impl BudgetNotice {
    pub fn new(
        topology: &Topology,
        exceeded: ExceededBudget,
        message: &message::Model,
        mode: SessionMode,
    ) -> Self {
        let (kind, time) = (NoticeKind::BudgetExceeded, exceeded.period_end.format("%F %R %Z"));
        let text = render_text(topology.settings(), kind, &[("time", &time.to_string())]);
        Self { notice: Notice::new(kind, text, message, mode), budget_digest: exceeded.digest }
    }

    pub fn build_rate_limit(&self) -> RateLimit<'_> {
        let Notice { kind, chat, .. } = &self.notice;
        let scope = [&*chat.platform, &*chat.account, &*chat.id, &*self.budget_digest];
        RateLimit {
            key: CounterKey::Notices { kind: *kind, scope },
            max_count: 1,
            window: 32 * DAY,
        }
    }
}
