//! Finds the ids at which matching messages can be, with the full-text index.
//!
//! The index has one document for each block of consecutive ids, so that its posting lists stay
//! short. It only excludes blocks: the listing's own condition decides about each message, and a
//! block that is stale or not yet indexed is never excluded.

use entity::message;
use patchbay_core::error::{Error, Result};
use patchbay_core::search::IndexKey;
use sea_orm::sea_query::{Condition, Expr, Func, Query, SelectStatement};
use sea_orm::{ConnectionTrait, DbBackend, ExprTrait, Statement};

use super::TimeRange;
use super::id_ranges::IdRanges;
use super::text_match::build_address;
use crate::database::with_timeout;
use crate::query::inline;

/// The triggers on `messages` divide by the same number.
pub const BLOCK_SIZE: i64 = 64;
pub const BLOCKS_TABLE: &str = "message_search_blocks";
/// The only term of a block that cannot be indexed. Every query matches it.
pub const WILDCARD_TERM: &str = "wildcard";
/// Further keys would exclude few further blocks.
const MAX_KEY_GROUPS: usize = 32;

const SQLITE_MATCH_SQL: &str =
    "SELECT string_agg(rowid, ',') FROM message_search_terms WHERE message_search_terms MATCH $1";
/// The subquery hides a common term from the planner, which would otherwise read every document.
const POSTGRES_MATCH_SQL: &str = "SELECT string_agg(block::text, ',') FROM message_search_terms \
                                  WHERE terms @@ (SELECT $1::tsquery)";

#[derive(Clone, Default)]
pub(super) struct IndexQuery {
    /// A matching message has a key of each group.
    pub key_groups: Vec<Vec<IndexKey>>,
    pub range: TimeRange,
    /// Whether an index of the table finds the messages within a range of ids.
    pub has_table_index: bool,
}

/// Returns the text that a VIEWER may search, with a space before each part.
pub fn build_header_parts() -> Vec<Expr> {
    use message::Column::{ChannelType, PlatformId, Sender, SenderName};
    let addresses = [PlatformId, Sender].map(|id| build_address(ChannelType, id));
    let parts = addresses.into_iter().chain([Expr::col((message::Entity, SenderName))]);
    parts.flat_map(|part| [inline(" "), part]).collect()
}

/// Returns the message's text and the texts that it forwards, with a space before each part.
pub fn build_text_parts(backend: DbBackend) -> Vec<Expr> {
    let quotations = match backend {
        DbBackend::Postgres => "json_array_elements(CAST(messages.quotations AS JSON))",
        _ => "json_each(messages.quotations)",
    };
    let forwards = Expr::cust(format!(
        "CASE WHEN messages.quotations IS NOT NULL THEN (SELECT string_agg(value ->> 'text', ' ') \
         FROM {quotations} WHERE value ->> 'kind' = 'forward') END"
    ));
    vec![inline(" "), Expr::col((message::Entity, message::Column::Text)), inline(" "), forwards]
}

/// The condition of the partial index `message_search_blocks_stale`.
pub fn is_stale() -> Expr {
    Expr::col("indexed_version").lt(Expr::col("version"))
}

/// Returns the first id after the blocks that the index covers.
pub fn select_unindexed_id() -> SelectStatement {
    let next_block = Func::coalesce([Func::max(Expr::col("block")).add(inline(1)), inline(0)]);
    Query::select().expr(next_block.mul(inline(BLOCK_SIZE))).from(BLOCKS_TABLE).take()
}

impl IndexQuery {
    pub async fn find_candidates(&self, db: &impl ConnectionTrait) -> Result<IdRanges> {
        let select_blocks = |aggregate: Expr, condition: Condition| {
            Query::select().expr(aggregate).from(BLOCKS_TABLE).cond_where(condition).take()
        };
        let block_list =
            Func::cust("string_agg").args([Expr::col("block").cast_as("TEXT"), inline(",")]);
        let overlaps =
            self.range.overlaps(Expr::col("min_received_at"), Expr::col("max_received_at"));
        let select_id = |aggregate| Query::select().expr(aggregate).from(message::Entity).take();
        let state = Query::select()
            .expr(select_id(Func::min(Expr::col("id"))))
            .expr(select_id(Func::max(Expr::col("id"))))
            .expr(select_unindexed_id())
            .expr(select_blocks(block_list.into(), is_stale().into()))
            .expr(select_blocks(Func::min(Expr::col("block")).into(), overlaps.clone()))
            .expr(select_blocks(Func::max(Expr::col("block")).into(), overlaps))
            .take();
        // This precedes the match, so that a block that is indexed in between counts as stale.
        let row = with_timeout(db.query_one(&state)).await?;
        let row = row.ok_or_else(|| Error::internal("the index state query returned no row"))?;
        let (min_id, max_id, unindexed_id, stale_blocks, first_block, last_block) = row
            .try_get_many_by_index::<(Option<i64>, Option<i64>, i64, _, Option<i64>, Option<i64>)>(
            )?;
        let Some((min_id, max_id)) = min_id.zip(max_id) else { return Ok(IdRanges::default()) };

        let mut blocks = Vec::from_iter(parse_blocks(stale_blocks).into_iter().map(|it| (it, it)));
        match first_block.zip(last_block) {
            Some((first, last)) if !self.key_groups.is_empty() => {
                let matches = self.match_blocks(db).await?.into_iter();
                blocks.extend(matches.filter(|it| (first..=last).contains(it)).map(|it| (it, it)));
            }
            all_blocks => blocks.extend(all_blocks),
        }
        blocks.sort_unstable();
        let to_ids = |(first, last): (i64, i64)| (first * BLOCK_SIZE, (last + 1) * BLOCK_SIZE - 1);
        let ranges = blocks.into_iter().map(to_ids).chain([(unindexed_id, max_id)]);
        Ok(IdRanges::new(ranges).clamp(min_id, max_id))
    }

    async fn match_blocks(&self, db: &impl ConnectionTrait) -> Result<Vec<i64>> {
        let backend = db.get_database_backend();
        let (sql, and, or) = match backend {
            DbBackend::Postgres => (POSTGRES_MATCH_SQL, " & ", " | "),
            _ => (SQLITE_MATCH_SQL, " AND ", " OR "),
        };
        let groups = self.key_groups.iter().take(MAX_KEY_GROUPS).map(|keys| {
            format!("({})", Vec::from_iter(keys.iter().map(IndexKey::to_string)).join(or))
        });
        let query = format!("({}){or}{WILDCARD_TERM}", Vec::from_iter(groups).join(and));
        let statement = Statement::from_sql_and_values(backend, sql, [query.into()]);
        let row = with_timeout(db.query_one_raw(statement)).await?;
        Ok(parse_blocks(row.map_or(Ok(None), |row| row.try_get_by_index(0))?))
    }
}

fn parse_blocks(list: Option<String>) -> Vec<i64> {
    list.iter().flat_map(|list| list.split(',')).filter_map(|block| block.parse().ok()).collect()
}
