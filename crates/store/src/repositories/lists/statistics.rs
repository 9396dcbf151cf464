//! Reads the rows that statistics count.
//!
//! Each statement covers a range of ids, and returns each column as one JSON array. That is several
//! times faster than GROUP BY or than reading rows, and leaves time zones and percentiles to `core`.

use std::borrow::Cow;
use std::sync::Arc;

use entity::{
    OutboundStatus, Timestamp, TurnStatus, agent_group, message, outbound, session, turn,
};
use futures_util::stream::{self, StreamExt};
use patchbay_core::error::{Error, Result};
use patchbay_core::statistics::{Aggregator, Dimension, Group, Grouping, Labels, check_row_count};
use sea_orm::sea_query::{Asterisk, Condition, Expr, Func, Query};
use sea_orm::{
    ColumnTrait, ConnectionTrait, DbBackend, EntityTrait, ExprTrait, QueryFilter, QuerySelect,
    QueryTrait, Select,
};
use serde::Deserialize;
use tokio::task::spawn_blocking;

use super::filters::select_message_of_turn;
use super::id_ranges::IdRanges;
use super::text_match::build_address;
use super::{MessageFilter, TurnFilter};
use crate::Store;
use crate::database::with_timeout;
use crate::query::{cast_to_bytes, inline};

const CONCURRENT_STATEMENT_COUNT: usize = 2;

pub struct StatisticsRequest {
    pub grouping: Grouping,
    /// Whether to measure the time to the first reply of messages.
    pub needs_reply_times: bool,
    /// Rows with a larger id are ignored, so that all pages count the same rows.
    pub max_id: i64,
}

pub struct Statistics {
    pub groups: Vec<Group>,
    /// The `max_id` for the next page.
    pub max_id: i64,
}

/// The result of one statement. A column that was not selected is empty.
struct Batch {
    row_count: usize,
    columns: Vec<String>,
}

impl Batch {
    fn parse_column<'a, T: Deserialize<'a>>(&'a self, index: usize) -> Result<Vec<T>> {
        match self.columns[index].as_str() {
            "" => Ok(Vec::new()),
            json => serde_json::from_str(json).map_err(Error::internal),
        }
    }

    /// Parses the columns from `first_index` on, which are in the order of [`Labels`].
    fn parse_labels(&self, first_index: usize) -> Result<Vec<Vec<Option<String>>>> {
        (first_index..self.columns.len()).map(|index| self.parse_column(index)).collect()
    }
}

fn get_labels(columns: &[Vec<Option<String>>], row: usize) -> Labels<&str> {
    std::array::from_fn(|index| columns[index].get(row).and_then(Option::as_deref).unwrap_or(""))
}

/// The members of `entity::Decision` that statistics need.
#[derive(Deserialize)]
struct Decision<'a> {
    #[serde(borrow)]
    agent: Cow<'a, str>,
    #[serde(borrow)]
    verdict: Cow<'a, str>,
    session: Option<i64>,
}

/// A reply's `in_reply_to`, `created_at` and `session_id`.
type Reply = (i64, Timestamp, Option<i64>);

struct MessageCounter {
    grouping: Grouping,
    filter: MessageFilter,
    uses_decisions: bool,
    /// Sorted.
    replies: Vec<Reply>,
}

impl MessageCounter {
    fn count_batch(&self, aggregator: &mut Aggregator, batch: &Batch) -> Result<()> {
        let (ids, times) = (batch.parse_column::<i64>(0)?, batch.parse_column::<Timestamp>(1)?);
        let (decisions, label_columns) = (batch.parse_column::<Vec<_>>(2)?, batch.parse_labels(3)?);
        for row in 0..batch.row_count {
            let (time, mut labels) = (times.get(row).copied(), get_labels(&label_columns, row));
            let replies = ids.get(row).map_or(&[][..], |id| self.find_replies(*id));
            let get_delay = |reply: Option<&Reply>| Some(reply?.1 - time?);
            let decisions: &[Decision] = decisions.get(row).map_or(&[], Vec::as_slice);
            if !self.uses_decisions || decisions.is_empty() {
                aggregator.add_row(time, &labels, get_delay(replies.first()), false)?;
                continue;
            }
            for (index, decision) in decisions.iter().enumerate() {
                let Some(key) = self.get_key(decision) else { continue };
                let is_in_group = |other: &&Decision| self.get_key(other) == Some(key);
                if decisions[..index].iter().any(|earlier| is_in_group(&earlier)) {
                    continue;
                }
                let reply = replies.iter().find(|(_, _, session)| {
                    let mut group = decisions.iter().filter(is_in_group);
                    session.is_some() && group.any(|decision| decision.session == *session)
                });
                (labels[Dimension::Agent as usize], labels[Dimension::Verdict as usize]) = key;
                aggregator.add_row(time, &labels, get_delay(reply), false)?;
            }
        }
        Ok(())
    }

    /// Returns the agent and the verdict that label its group, unless the filter excludes it.
    fn get_key<'a>(
        &self,
        Decision { agent, verdict, .. }: &'a Decision,
    ) -> Option<(&'a str, &'a str)> {
        let is_selected = self.filter.agent_slug.as_ref().is_none_or(|slug| slug == agent)
            && self.filter.verdict.is_none_or(|expected| expected.as_str() == verdict);
        let label = |dimension, text| if self.grouping.has(dimension) { text } else { "" };
        is_selected
            .then(|| (label(Dimension::Agent, &**agent), label(Dimension::Verdict, &**verdict)))
    }

    fn find_replies(&self, message_id: i64) -> &[Reply] {
        let later = &self.replies[self.replies.partition_point(|reply| reply.0 < message_id)..];
        &later[..later.iter().take_while(|reply| reply.0 == message_id).count()]
    }
}

fn count_turn_batch(aggregator: &mut Aggregator, batch: &Batch) -> Result<()> {
    let (times, durations) = (batch.parse_column(0)?, batch.parse_column::<Option<i64>>(1)?);
    let (failures, label_columns) = (batch.parse_column::<u8>(2)?, batch.parse_labels(6)?);
    let usage: [Vec<Option<i64>>; 3] =
        [batch.parse_column(3)?, batch.parse_column(4)?, batch.parse_column(5)?];
    (0..batch.row_count).try_for_each(|row| {
        let labels = get_labels(&label_columns, row);
        let time = times.get(row).copied();
        let totals = aggregator.add_row(time, &labels, durations[row], failures[row] == 1)?;
        totals.add_usage(usage.each_ref().map(|column| column[row]));
        Ok(())
    })
}

/// Returns a message's value of `dimension`, if a column has it.
fn build_message_label(dimension: Dimension) -> Option<Expr> {
    use message::Column::{Account, ChannelType, Outcome, PlatformId, Sender};
    match dimension {
        Dimension::Chat => Some(build_address(ChannelType, PlatformId)),
        Dimension::Account => Some(Account.into_expr()),
        Dimension::Sender => Some(build_address(ChannelType, Sender)),
        Dimension::ChannelType => Some(ChannelType.into_expr()),
        Dimension::Outcome => Some(Outcome.into_expr()),
        _ => None,
    }
}

fn build_turn_label(dimension: Dimension) -> Option<Expr> {
    let select = match dimension {
        Dimension::Status => return Some(turn::Column::Status.into_expr()),
        Dimension::Agent => session::Entity::find()
            .inner_join(agent_group::Entity)
            .filter(session::Column::Id.into_expr().eq(turn::Column::SessionId.into_expr()))
            .select_only()
            .column(agent_group::Column::Slug)
            .into_query(),
        _ => select_message_of_turn()
            .select_only()
            .expr(build_message_label(dimension)?)
            .into_query(),
    };
    Some(select.into())
}

impl Store {
    pub async fn compute_message_statistics(
        &self,
        filter: MessageFilter,
        StatisticsRequest { grouping, needs_reply_times, max_id }: StatisticsRequest,
    ) -> Result<Statistics> {
        use message::Column::{Decisions, Id, ReceivedAt};
        let listing = filter.clone().listing(self.node.database.backend())?;
        let index_query = listing.index_query.clone().unwrap_or_default();
        let ids = index_query.find_candidates(&self.node.readers).await?.clamp(i64::MIN, max_id);
        let bounds = ids.get_bounds();
        let replies = match bounds {
            Some(bounds) if needs_reply_times => self.load_reply_times(bounds).await?,
            _ => Vec::new(),
        };
        let uses_decisions = grouping.has(Dimension::Agent)
            || grouping.has(Dimension::Verdict)
            || (filter.agent_slug.is_some() && needs_reply_times);
        let decisions = Func::cust("string_agg").args([Decisions.into_expr(), inline(",")]);
        let decisions = Func::cust("concat").args([inline("["), decisions.into(), inline("]")]);
        let has_replies = !replies.is_empty();
        let mut columns = vec![
            has_replies.then(|| self.aggregate(Id.into_expr())),
            (has_replies || grouping.has_time()).then(|| self.aggregate(ReceivedAt.into_expr())),
            uses_decisions.then(|| decisions.into()),
        ];
        columns.extend(self.aggregate_labels(&grouping, build_message_label));
        let aggregator = Aggregator::new(grouping.clone());
        let counter = MessageCounter { grouping, filter, uses_decisions, replies };
        let count = move |aggregator: &mut _, batch: &_| counter.count_batch(aggregator, batch);
        let aggregator = self.fold_batches(listing.select(), Id, ids, columns, aggregator, count);
        self.finish_statistics(aggregator.await?, bounds).await
    }

    pub async fn compute_turn_statistics(
        &self,
        filter: TurnFilter,
        StatisticsRequest { grouping, max_id, .. }: StatisticsRequest,
    ) -> Result<Statistics> {
        use turn::Column::{
            ClaimedAt, CostMicros, FinishedAt, Id, InputTokens, OutputTokens, Status,
        };
        let is_in_range = filter.range.overlaps(ClaimedAt.into_expr(), ClaimedAt.into_expr());
        let ids = self.find_id_range(Id, is_in_range).await?.clamp(i64::MIN, max_id);
        let bounds = ids.get_bounds();
        let has_failed = Status.is_in([
            TurnStatus::Failed,
            TurnStatus::Dead,
            TurnStatus::Retried,
            TurnStatus::Discarded,
        ]);
        let mut columns = vec![
            grouping.has_time().then(|| self.aggregate(ClaimedAt.into_expr())),
            Some(self.aggregate(FinishedAt.into_expr().sub(ClaimedAt.into_expr()))),
            Some(self.aggregate(Expr::case(has_failed, inline(1)).finally(inline(0)).into())),
        ];
        let usage = [InputTokens, OutputTokens, CostMicros];
        columns.extend(usage.map(|column| Some(self.aggregate(column.into_expr()))));
        columns.extend(self.aggregate_labels(&grouping, build_turn_label));
        let select = filter.listing(self.node.database.backend()).select();
        let aggregator = Aggregator::new(grouping);
        let aggregator = self.fold_batches(select, Id, ids, columns, aggregator, count_turn_batch);
        self.finish_statistics(aggregator.await?, bounds).await
    }

    /// Returns the replies that are on their way to a chat or sent, to the messages in this range.
    async fn load_reply_times(&self, (first_id, last_id): (i64, i64)) -> Result<Vec<Reply>> {
        use outbound::Column::{ChannelType, CreatedAt, Id, InReplyTo, SessionId, Status};
        // All ids come from one counter, so a reply's id is larger than its message's.
        let ids = self.find_id_range(Id, Condition::all()).await?.clamp(first_id, i64::MAX);
        let select = outbound::Entity::find()
            .filter(InReplyTo.between(first_id, last_id))
            .filter(Status.is_in([OutboundStatus::Pending, OutboundStatus::Sent]))
            .filter(outbound::Column::NoticeKind.is_null())
            .filter(ChannelType.ne("agent"));
        let columns =
            [InReplyTo, CreatedAt, SessionId].map(|it| Some(self.aggregate(it.into_expr())));
        let collect = |replies: &mut Vec<Reply>, batch: &Batch| {
            let message_ids = batch.parse_column(0)?.into_iter();
            let rows = message_ids.zip(batch.parse_column(1)?).zip(batch.parse_column(2)?);
            replies.extend(rows.map(|((id, time), session_id)| (id, time, session_id)));
            Ok(())
        };
        let mut replies =
            self.fold_batches(select, Id, ids, columns.into(), Vec::new(), collect).await?;
        let sort = move || {
            replies.sort_unstable();
            replies
        };
        spawn_blocking(sort).await.map_err(Error::internal)
    }

    /// Returns the range from the first to the last id of the rows that match `condition`.
    async fn find_id_range(
        &self,
        id_column: impl ColumnTrait,
        condition: Condition,
    ) -> Result<IdRanges> {
        // The addition makes the planner use the index of `condition`, not the primary key.
        let id = id_column.into_expr();
        let id = if condition.is_empty() { id } else { id.add(inline(0)) };
        let bounds = [Func::min(id.clone()), Func::max(id)].map(|bound| {
            let table = id_column.entity_name();
            Query::select().expr(bound).from(table).cond_where(condition.clone()).take()
        });
        let row = with_timeout(self.node.readers.query_one(Query::select().exprs(bounds))).await?;
        let (first, last): (Option<i64>, Option<i64>) =
            row.map_or(Ok((None, None)), |row| row.try_get_many_by_index())?;
        Ok(IdRanges::new(first.zip(last)))
    }

    /// Returns the aggregate that makes a JSON array of `value`.
    fn aggregate(&self, value: Expr) -> Expr {
        match self.node.database.backend() {
            DbBackend::Postgres => {
                Func::cust("array_to_json").arg(Func::cust("array_agg").arg(value)).cast_as("TEXT")
            }
            _ => Func::cust("json_group_array").arg(value).into(),
        }
    }

    fn aggregate_labels(
        &self,
        grouping: &Grouping,
        build_label: fn(Dimension) -> Option<Expr>,
    ) -> Labels<Option<Expr>> {
        std::array::from_fn(|index| {
            let dimension = grouping.dimensions.iter().find(|it| **it as usize == index)?;
            build_label(*dimension).map(|label| self.aggregate(label))
        })
    }

    /// Selects the aggregates in `columns` for each batch of `ids`, and passes them to `fold`.
    async fn fold_batches<E: EntityTrait, State: Send + 'static>(
        &self,
        select: Select<E>,
        id_column: E::Column,
        ids: IdRanges,
        columns: Vec<Option<Expr>>,
        mut state: State,
        fold: impl Fn(&mut State, &Batch) -> Result<()> + Send + Sync + 'static,
    ) -> Result<State> {
        let (db, backend) = (&self.node.readers, self.node.database.backend());
        let column_count = columns.len();
        let columns =
            columns.into_iter().map(|it| cast_to_bytes(backend, it.unwrap_or(inline(""))));
        let select = self
            .reads
            .hide_deleted_rows(select)
            .select_only()
            .expr(Func::count(Expr::col(Asterisk)))
            .exprs(columns);
        let statements = ids.into_batches(backend, id_column, true);
        let statements = statements.map(move |batch| select.clone().filter(batch).build(backend));
        let results = statements.map(move |statement| with_timeout(db.query_one_raw(statement)));
        let mut results = stream::iter(results).buffered(CONCURRENT_STATEMENT_COUNT).boxed();
        let (fold, mut total_count) = (Arc::new(fold), 0);
        while let Some(result) = results.next().await {
            let row = result?.ok_or_else(|| Error::internal("an aggregate returned no row"))?;
            let row_count = row.try_get_by_index::<i64>(0)? as usize;
            total_count += row_count;
            check_row_count(total_count)?;
            let columns = (1..=column_count).map(|index| row.try_get_by_index(index));
            let columns: Vec<Option<Vec<u8>>> = columns.collect::<Result<_, _>>()?;
            let fold = fold.clone();
            let process = move || {
                let columns = columns.into_iter().map(Option::unwrap_or_default);
                let columns = columns.map(String::from_utf8_lossy_owned).collect();
                fold(&mut state, &Batch { row_count, columns }).map(|()| state)
            };
            state = spawn_blocking(process).await.map_err(Error::internal)??;
        }
        Ok(state)
    }

    async fn finish_statistics(
        &self,
        aggregator: Aggregator,
        id_bounds: Option<(i64, i64)>,
    ) -> Result<Statistics> {
        let topology = self.topology();
        let groups = spawn_blocking(move || aggregator.finish(&topology)).await;
        let max_id = id_bounds.map_or(0, |(_, max_id)| max_id);
        Ok(Statistics { groups: groups.map_err(Error::internal)??, max_id })
    }
}
