//! The usage that workers report, and its totals for budgets.

use entity::{AgentGroupId, MessageKind, TurnId, session, turn, usage_total};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::budget::{BudgetNotice, Consumer, UsageTotals};
use patchbay_core::routing::notice::try_acquire;
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter};

use super::sessions::check_owner;
use crate::Store;
use crate::database::with_timeout;
use crate::outbox::notices::{find_origin, save_notices, track_counters};
use crate::query::{has_any, limit_rows, load_by_ids, require_row, update_models};
use crate::writer::{Operation, Tx};

const ROWS_PER_DELETION: usize = 1000;

/// The usage of a turn so far. A value that is unset, or lower than the stored one, changes nothing.
pub struct UsageReport {
    pub turn_id: TurnId,
    /// Set if the caller is restricted to this agent's turns.
    pub only_agent: Option<AgentGroupId>,
    pub input_tokens: Option<i32>,
    pub output_tokens: Option<i32>,
    pub cost_micros: Option<i64>,
}

impl Operation for UsageReport {
    type Output = turn::Model;

    async fn perform(tx: &mut Tx, reports: &[&Self]) -> Result<Vec<Result<turn::Model>>> {
        let mut results = Vec::new();
        for report in reports {
            results.push(match load_turn(tx, report.turn_id, &report.only_agent).await? {
                Ok((turn, session)) => Ok(report.apply(tx, turn, &session).await?),
                Err(rejection) => Err(rejection),
            });
        }
        Ok(results)
    }
}

/// The inner error rejects the caller; the outer one is the database's.
async fn load_turn(
    tx: &Tx,
    id: TurnId,
    only_agent: &Option<AgentGroupId>,
) -> Result<Result<(turn::Model, session::Model)>> {
    let Some(turn) = load_by_ids::<turn::Model>(&tx.db, vec![id]).await?.remove(&id) else {
        return Ok(Err(patchbay_core::error::Error::not_found("turn", id)));
    };
    let session = require_row::<session::Model>(&tx.db, turn.session_id).await?;
    Ok(check_owner(&session, only_agent.as_deref()).map(|()| (turn, session)))
}

impl UsageReport {
    async fn apply(
        &self,
        tx: &Tx,
        before: turn::Model,
        session: &session::Model,
    ) -> Result<turn::Model> {
        let after = turn::Model {
            input_tokens: Ord::max(before.input_tokens, self.input_tokens),
            output_tokens: Ord::max(before.output_tokens, self.output_tokens),
            cost_micros: Ord::max(before.cost_micros, self.cost_micros),
            ..before.clone()
        };
        let count_tokens = |turn: &turn::Model| -> i64 {
            [turn.input_tokens, turn.output_tokens].into_iter().flatten().map(i64::from).sum()
        };
        let tokens = count_tokens(&after) - count_tokens(&before);
        let cost_micros = after.cost_micros.unwrap_or(0) - before.cost_micros.unwrap_or(0);
        update_models(&tx.db, &[[before, after.clone()]]).await?;

        let mut origin = find_origin(tx, after.message_id, session.mode).await?.map(|it| it.0);
        let chat_id = origin.as_ref().and_then(|message| message.messaging_group_id.clone());
        // A scheduled turn is attributed to the sender who asked for the schedule.
        if let Some(wake) = origin.take_if(|message| message.kind == MessageKind::Schedule) {
            let cause_id = wake.cause_id.unwrap_or_default().into();
            origin = find_origin(tx, cause_id, session.mode).await?.map(|it| it.0);
        }
        let sender =
            origin.and_then(|it| Some(Address::new(&it.channel_type, it.sender.as_ref()?)));
        let consumer = Consumer {
            topology: &tx.topology,
            agent_id: &session.agent_group_id,
            chat_id: chat_id.as_deref(),
            senders: sender.as_slice(),
        };
        let totals = consumer.list_totals(tx.now).into_iter();
        let totals = totals.map(|row| usage_total::Model { tokens, cost_micros, ..row });
        let mut add = OnConflict::column(usage_total::Column::UsageKey);
        for column in [usage_total::Column::Tokens, usage_total::Column::CostMicros] {
            add.value(column, column.into_expr().add(Expr::col(("excluded", column))));
        }
        usage_total::Entity::insert_many(totals.map(IntoActiveModel::into_active_model))
            .on_conflict(add)
            .exec_without_returning(&tx.db)
            .await?;
        Ok(after)
    }
}

/// Without `keys`, no statement runs.
pub(crate) async fn load_totals(
    db: &impl ConnectionTrait,
    keys: Vec<String>,
) -> Result<UsageTotals> {
    if keys.is_empty() {
        return Ok(UsageTotals::new());
    }
    let select =
        usage_total::Entity::find().filter(has_any(db, usage_total::Column::UsageKey, keys));
    let rows = with_timeout(select.all(db)).await?;
    Ok(rows.into_iter().map(|row| (row.usage_key.clone(), row)).collect())
}

/// Sends those of `notices` that their chats have not received. Without any, no statement runs.
pub(crate) async fn send_budget_notices(tx: &mut Tx, mut notices: Vec<BudgetNotice>) -> Result<()> {
    if notices.is_empty() {
        return Ok(());
    }
    let mut work = UnitOfWork::new(tx.now);
    let limits = Vec::from_iter(notices.iter().map(BudgetNotice::build_rate_limit));
    track_counters(tx, &mut work, &limits).await?;
    notices.retain(|notice| try_acquire(&mut work.counters, &[notice.build_rate_limit()], tx.now));
    save_notices(tx, work, &Vec::from_iter(notices.into_iter().map(|it| it.notice))).await
}

impl Store {
    pub async fn load_usage_totals(&self, keys: Vec<String>) -> Result<UsageTotals> {
        load_totals(&self.node.readers, keys).await
    }

    pub(crate) async fn delete_expired_usage_totals(&self) -> Result<()> {
        let is_expired = usage_total::Column::ExpiresAt.lt(self.node.clock.now());
        let expired = usage_total::Entity::find().filter(is_expired.clone());
        let batch = limit_rows::<usage_total::Model>(is_expired, ROWS_PER_DELETION);
        while with_timeout(expired.clone().one(&self.node.readers)).await?.is_some() {
            self.execute_in_transaction(usage_total::Entity::delete_many().filter(batch.clone()))
                .await?;
        }
        Ok(())
    }
}
