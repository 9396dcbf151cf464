//! Reads of the traffic tables: pages, counts and rows by id.

mod answers;
mod audit;
mod batching;
mod filters;
mod history;
mod id_ranges;
pub(crate) mod message_index;
mod messages;
mod order;
mod statistics;
mod text_match;

use std::collections::HashMap;

use patchbay_core::error::{Error, Result};
use sea_orm::sea_query::{Asterisk, Condition, Expr, Func};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, ModelTrait, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Select,
};

pub use self::audit::AuditFilter;
pub use self::batching::Reads;
pub(crate) use self::batching::RowDataLoader;
pub use self::filters::*;
pub use self::history::{HistoryEntry, HistoryRequest, Position};
use self::message_index::IndexQuery;
pub use self::messages::MessageFilter;
pub use self::order::{Cursor, Order, SortField, TimeRange};
pub use self::statistics::{Statistics, StatisticsRequest};
pub use crate::query::ReadableModel;
use crate::query::{ColumnOf, has_any, inline};

/// How many rows one page searches through when no index serves its filter.
const SEARCH_WINDOW: u64 = 25_000;
/// With more ranges of candidate ids than this, several share a statement.
const MAX_WHOLE_RANGES: usize = 8;

#[derive(Clone, Debug)]
pub struct PageRequest<C> {
    pub size: usize,
    pub after: Option<C>,
}

#[derive(Clone, Debug)]
pub struct Page<T, C> {
    pub items: Vec<T>,
    pub end_cursor: Option<C>,
    pub has_next: bool,
}

impl<T, C> Page<T, C> {
    /// From up to one item more than `size`, each with its cursor.
    pub fn of(found: impl IntoIterator<Item = (C, T)>, size: usize) -> Self {
        let mut found = found.into_iter();
        let (mut cursors, items): (Vec<_>, _) = found.by_ref().take(size).unzip();
        Self { items, end_cursor: cursors.pop(), has_next: found.next().is_some() }
    }

    pub fn map_cursor<D>(self, convert: impl FnOnce(C) -> D) -> Page<T, D> {
        Page {
            items: self.items,
            end_cursor: self.end_cursor.map(convert),
            has_next: self.has_next,
        }
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U, C> {
        Page {
            items: self.items.into_iter().map(convert).collect(),
            end_cursor: self.end_cursor,
            has_next: self.has_next,
        }
    }
}

/// Some of a table's rows, in the order of `sort_column` and then of `id_column`.
#[derive(Clone)]
pub struct Listing<M: ModelTrait> {
    condition: Condition,
    /// An integer column that is unique in the list, and grows as rows are added.
    id_column: ColumnOf<M>,
    sort_column: Option<ColumnOf<M>>,
    is_ascending: bool,
    /// Whether no index serves `condition`, so that a page covers at most [`SEARCH_WINDOW`] rows.
    needs_scan: bool,
    /// For messages: what the search index can tell of the rows that match `condition`.
    index_query: Option<IndexQuery>,
}

impl<M: ReadableModel> Listing<M> {
    /// [`SortField::CreatedAt`] is the order of insertion.
    pub fn order_by(self, order: Option<Order>) -> Self {
        let Some(Order { field, is_ascending }) = order else { return self };
        let sort_column = match field {
            SortField::LastMessageAt => "last_message_at".parse().ok(),
            SortField::NextRunAt => "next_run_at".parse().ok(),
            _ => self.sort_column,
        };
        let needs_scan = self.needs_scan && !is_ascending && sort_column.is_none();
        Self { sort_column, is_ascending, needs_scan, ..self }
    }

    /// Keeps the rows whose `column` is in `range`.
    fn restrict_to(self, column: ColumnOf<M>, range: TimeRange) -> Self {
        if !range.is_bounded() {
            return self;
        }
        let condition = self.condition.add(range.overlaps(column.into_expr(), column.into_expr()));
        Self { condition, needs_scan: false, ..self }
    }

    /// As [`Self::restrict_to`], in the order of the index on `column`.
    fn restrict_by_index(self, column: ColumnOf<M>, range: TimeRange) -> Self {
        Self {
            sort_column: range.is_bounded().then_some(column),
            ..self.restrict_to(column, range)
        }
    }

    fn select(&self) -> Select<M::Entity> {
        M::Entity::find().filter(self.condition.clone())
    }

    /// NULL sorts after every value.
    fn build_sort_value(&self) -> Option<Expr> {
        self.sort_column.map(|column| match column.def().is_null() {
            true => Func::coalesce([column.into_expr(), inline(i64::MAX)]).into(),
            false => column.into_expr(),
        })
    }

    pub(crate) fn select_in_order(&self) -> Select<M::Entity> {
        let order = if self.is_ascending { sea_orm::Order::Asc } else { sea_orm::Order::Desc };
        let keys = self.build_sort_value().into_iter().chain([self.id_column.into_expr()]);
        keys.fold(self.select(), |select, key| select.order_by(key, order.clone()))
    }

    fn build_after_condition(&self, cursor: Cursor) -> Result<Expr> {
        let (id, last_id) = (self.id_column.into_expr(), Expr::val(cursor.id));
        let (key, last_key) = match (self.build_sort_value(), cursor.sort_value) {
            (None, None) => (id, last_id),
            (Some(value), Some(last)) => {
                (Expr::tuple([value, id]), Expr::tuple([last.into(), last_id]))
            }
            _ => return Err(Error::bad_input("after", "is a cursor of another order or filter")),
        };
        Ok(if self.is_ascending { key.gt(last_key) } else { key.lt(last_key) })
    }

    fn get_cursor(&self, row: &M) -> Cursor {
        let get_value = |column| row.get(column).unwrap::<Option<i64>>().unwrap_or(i64::MAX);
        Cursor { sort_value: self.sort_column.map(get_value), id: get_value(self.id_column) }
    }
}

impl Reads {
    /// A listing that needs a scan may return a short or empty page that has a next one.
    pub async fn load_page<M: ReadableModel>(
        &self,
        listing: &Listing<M>,
        request: &PageRequest<Cursor>,
    ) -> Result<Page<M, Cursor>> {
        let after_id = request.after.map(|cursor| cursor.id);
        let is_after = request.after.map(|cursor| listing.build_after_condition(cursor));
        let scan_end = self.find_scan_end(listing, after_id).await?;
        let select = listing
            .select_in_order()
            .apply_if(is_after.transpose()?, QueryFilter::filter)
            .apply_if(scan_end, |select, end| select.filter(listing.id_column.gte(end)));
        let mut rows = Vec::new();
        for batch in self.split_into_batches(listing, after_id).await? {
            let missing_count = (request.size + 1 - rows.len()) as u64;
            let select = select.clone().apply_if(batch, QueryFilter::filter).limit(missing_count);
            let found = self.load_rows::<M>(select).await?;
            rows.extend(found.into_iter().map(|row| (listing.get_cursor(&row), row)));
            if rows.len() > request.size {
                break;
            }
        }
        rows.sort_by_key(|(cursor, _)| *cursor);
        if !listing.is_ascending {
            rows.reverse();
        }
        let page = Page::of(rows, request.size);
        Ok(match scan_end {
            Some(end) if !page.has_next => {
                Page { has_next: true, end_cursor: Some(end.into()), ..page }
            }
            _ => page,
        })
    }

    pub async fn count_rows<M: ReadableModel>(&self, listing: &Listing<M>) -> Result<i64> {
        let select = self
            .hide_deleted_rows(listing.select())
            .select_only()
            .expr(Func::count(Expr::col(Asterisk)));
        let mut row_count = 0;
        for batch in self.split_into_batches(listing, None).await? {
            let select = select.clone().apply_if(batch, QueryFilter::filter);
            row_count += self.load_number(select.into_query()).await?.unwrap_or(0);
        }
        Ok(row_count)
    }

    /// Returns those rows of `listing` that have one of `ids`, by id.
    pub async fn load_listed_rows<M: ReadableModel>(
        &self,
        listing: &Listing<M>,
        ids: Vec<i64>,
    ) -> Result<HashMap<i64, M>> {
        if ids.is_empty() {
            return Ok(HashMap::new());
        }
        let has_id = has_any(self.get_connection(), listing.id_column, ids);
        let rows = self.load_rows::<M>(listing.select().filter(has_id)).await?;
        Ok(rows.into_iter().map(|row| (listing.get_cursor(&row).id, row)).collect())
    }

    /// Returns the further condition, if any, of each statement that reads a part of `listing`.
    async fn split_into_batches<M: ReadableModel>(
        &self,
        listing: &Listing<M>,
        after_id: Option<i64>,
    ) -> Result<Box<dyn Iterator<Item = Option<Expr>> + Send>> {
        let Some(query) = &listing.index_query else { return Ok(Box::new([None].into_iter())) };
        let candidates = query.find_candidates(self.get_connection()).await?;
        let candidates = match after_id {
            Some(id) if listing.is_ascending => candidates.clamp(id, i64::MAX),
            Some(id) => candidates.clamp(i64::MIN, id),
            None => candidates,
        };
        if query.has_table_index && candidates.count_ranges() <= MAX_WHOLE_RANGES {
            let ranges = candidates.into_whole_ranges(listing.id_column, listing.is_ascending);
            return Ok(Box::new(ranges.into_iter().map(Some)));
        }
        let backend = self.get_connection().get_database_backend();
        let batches = candidates.into_batches(backend, listing.id_column, listing.is_ascending);
        Ok(Box::new(batches.map(Some)))
    }

    /// Returns the cursor at which this page's scan stops, unless it reaches the oldest row.
    async fn find_scan_end<M: ReadableModel>(
        &self,
        listing: &Listing<M>,
        after: Option<i64>,
    ) -> Result<Option<i64>> {
        if !listing.needs_scan {
            return Ok(None);
        }
        let column = listing.id_column;
        let first_excluded = M::Entity::find()
            .select_only()
            .column(column)
            .apply_if(after, |select, after| select.filter(column.lt(after)))
            .order_by_desc(column)
            .limit(1)
            .offset(SEARCH_WINDOW);
        Ok(self.load_number(first_excluded.into_query()).await?.map(|cursor| cursor + 1))
    }
}
