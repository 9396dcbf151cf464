//! How busy the installation is: its queues now, and its traffic by minute.

use std::collections::BTreeMap;

use entity::{
    MessageId, MessageKind, MessageOutcome, Millis, OutboundStatus, Timestamp, TurnStatus,
    activity_sample, approval, message, outbound, session, turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::{DAY, MINUTE};
use sea_orm::sea_query::{Asterisk, Expr, Func, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select,
};

use super::lists::is_undeliverable;
use crate::Store;
use crate::clock::build_ready_cutoff;
use crate::database::{with_long_timeout, with_timeout};
use crate::query::{equals_literal, has_any, inline, insert_models};
use crate::writer::{Actor, Tx};

pub type Sample = activity_sample::Model;

pub const SAMPLE_RETENTION: Millis = 7 * DAY;

#[derive(Clone, Debug, FromQueryResult)]
pub struct Queues {
    /// Sessions that a worker could claim now.
    pub waiting_turns: i64,
    pub longest_turn_wait: Millis,
    pub leased_turns: i64,
    pub dead_turns: i64,
    pub pending_replies: i64,
    /// Of a reply that a channel could claim now.
    pub longest_reply_wait: Millis,
    pub stuck_replies: i64,
    pub approvals: i64,
}

impl Store {
    pub async fn measure_queues(&self) -> Result<Queues> {
        let now = &build_ready_cutoff(self.node.clock.now().into());
        let is_due = || Expr::col("ready_at").lte(now.clone());
        let due_sessions = self.reads.hide_deleted_rows(session::Entity::find().filter(is_due()));
        let due_replies = self.reads.hide_deleted_rows(outbound::Entity::find().filter(is_due()));
        let count_turns = |status: TurnStatus| {
            count_rows(turn::Entity::find().filter(equals_literal(turn::Column::Status, status)))
        };
        let count_replies =
            |condition: Expr| count_rows(outbound::Entity::find().filter(condition));
        let is_pending = equals_literal(outbound::Column::Status, OutboundStatus::Pending);
        let select = Query::select()
            .expr_as(count_rows(due_sessions.clone()), "waiting_turns")
            .expr_as(measure_longest_wait(due_sessions, now), "longest_turn_wait")
            .expr_as(count_turns(TurnStatus::Leased), "leased_turns")
            .expr_as(count_turns(TurnStatus::Dead), "dead_turns")
            .expr_as(count_replies(is_pending), "pending_replies")
            .expr_as(measure_longest_wait(due_replies, now), "longest_reply_wait")
            .expr_as(count_replies(is_undeliverable()), "stuck_replies")
            .expr_as(count_rows(approval::Entity::find()), "approvals")
            .take();
        let row = with_timeout(self.node.readers.query_one(&select)).await?;
        let row = row.ok_or_else(|| Error::internal("the queue query returned no row"))?;
        Ok(Queues::from_query_result(&row, "")?)
    }

    /// Returns one sample for each of the last `minute_count` minutes, oldest first.
    pub async fn load_activity(&self, minute_count: i64) -> Result<Vec<Sample>> {
        let first = truncate_to_minute(self.node.clock.now()) - (minute_count - 1) * MINUTE;
        let (_, mut samples) = self.load_samples_since(first).await?;
        let minutes = (0..minute_count).map(|minute| first + minute * MINUTE);
        Ok(minutes.map(|minute| get_sample(&mut samples, minute).clone()).collect())
    }

    /// Saves what has happened since the last call on any node.
    pub async fn sample_activity(&self) -> Result<()> {
        let newest = load_newest_sample(&self.node.readers).await?;
        let first = Ord::min(truncate_to_minute(self.node.clock.now()), newest.started_at) - MINUTE;
        let (counted_id, samples) = self.load_samples_since(first).await?;
        let is_idle = |last: &Sample| last.last_message_id == counted_id && last.waiting_turns == 0;
        if samples.values().next_back().is_none_or(is_idle) {
            return Ok(());
        }
        let (actor, samples) = (Actor::internal("maintenance"), samples.into_values().collect());
        self.writer
            .transact(&actor, move |tx| Box::pin(save_samples(tx, counted_id, samples)))
            .await
    }

    /// Returns the id of the last message that is counted in a stored sample, and the samples from
    /// `first` on with the later messages added.
    async fn load_samples_since(
        &self,
        first: Timestamp,
    ) -> Result<(MessageId, BTreeMap<Timestamp, Sample>)> {
        use activity_sample::Column::StartedAt;
        let db = &self.node.readers;
        let newest =
            activity_sample::Entity::find().select_only().expr(Func::max(StartedAt.into_expr()));
        let is_needed = StartedAt.gte(first).or(StartedAt.into_expr().eq(newest.into_query()));
        let stored =
            with_timeout(activity_sample::Entity::find().filter(is_needed).all(db)).await?;
        let counted_id = stored.iter().map(|it| it.last_message_id).max().unwrap_or_default();
        let mut samples: BTreeMap<_, _> =
            stored.into_iter().map(|it| (it.started_at, it)).collect();

        let minute =
            message::Column::ReceivedAt.into_expr().div(inline(MINUTE)).mul(inline(MINUTE));
        let counts = message::Entity::find()
            .select_only()
            .expr(minute.clone())
            .column(message::Column::Outcome)
            .expr(Func::count(Expr::col(Asterisk)))
            .expr(Func::max(message::Column::Id.into_expr()))
            .filter(message::Column::Id.gt(counted_id))
            .filter(message::Column::Kind.eq(MessageKind::Chat))
            .group_by(minute)
            .group_by(message::Column::Outcome)
            .into_tuple::<(Timestamp, MessageOutcome, i64, MessageId)>();
        let mut last_id = counted_id;
        for (minute, outcome, count, max_id) in with_long_timeout(counts.all(db)).await? {
            let sample = get_sample(&mut samples, minute);
            *match outcome {
                MessageOutcome::Delivered => &mut sample.delivered,
                MessageOutcome::Held => &mut sample.held,
                MessageOutcome::Dropped => &mut sample.dropped,
            } += count;
            last_id = Ord::max(last_id, max_id);
        }
        let queues = self.measure_queues().await?;
        let current = get_sample(&mut samples, truncate_to_minute(self.node.clock.now()));
        current.waiting_turns = Ord::max(current.waiting_turns, queues.waiting_turns);
        current.longest_wait = Ord::max(current.longest_wait, queues.longest_turn_wait);
        samples.values_mut().for_each(|sample| sample.last_message_id = last_id);
        Ok((counted_id, samples))
    }
}

fn count_rows<E: EntityTrait>(select: Select<E>) -> Expr {
    select.select_only().expr(Func::count(Expr::col(Asterisk))).into_query().into()
}

fn measure_longest_wait<E: EntityTrait>(due_rows: Select<E>, now: &Expr) -> Expr {
    let earliest = due_rows.select_only().expr(Func::min(Expr::col("ready_at"))).into_query();
    now.clone().sub(Func::coalesce([earliest.into(), now.clone()]))
}

/// It has the highest `last_message_id`, because every save writes the current minute.
async fn load_newest_sample(db: &impl ConnectionTrait) -> Result<Sample> {
    let samples = activity_sample::Entity::find().order_by_desc(activity_sample::Column::StartedAt);
    Ok(with_timeout(samples.one(db)).await?.unwrap_or_default())
}

/// Saves samples that continue from `counted_id`, unless another node has done so meanwhile.
async fn save_samples(tx: &Tx, counted_id: MessageId, samples: Vec<Sample>) -> Result<()> {
    use activity_sample::Column::StartedAt;
    if load_newest_sample(&tx.db).await?.last_message_id != counted_id {
        return Ok(());
    }
    let is_replaced = has_any(&tx.db, StartedAt, samples.iter().map(|sample| sample.started_at));
    activity_sample::Entity::delete_many().filter(is_replaced).exec(&tx.db).await?;
    insert_models(&tx.db, &samples).await?;
    let is_expired = StartedAt.lt(tx.now - SAMPLE_RETENTION);
    activity_sample::Entity::delete_many().filter(is_expired).exec(&tx.db).await?;
    Ok(())
}

fn get_sample(samples: &mut BTreeMap<Timestamp, Sample>, started_at: Timestamp) -> &mut Sample {
    samples.entry(started_at).or_insert(Sample { started_at, ..Sample::default() })
}

fn truncate_to_minute(time: Timestamp) -> Timestamp {
    Timestamp(time.0 / MINUTE * MINUTE)
}
