//! Sets of ids, split into batches so that no statement's work grows with the size of a table.

use std::collections::VecDeque;

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, DbBackend};

use crate::query::is_in_list_on;

/// A page is often filled by the first few rows, so batches start small and grow.
const FIRST_BATCH_WIDTH: i64 = 512;
const MAX_BATCH_WIDTH: i64 = 32_768;
/// Batches become wider rather than more numerous, because ids can have large gaps.
const MAX_BATCH_COUNT: i64 = 2000;
/// A scan reads this many rows in the time of one lookup by id.
const ROWS_PER_LOOKUP: i64 = 4;

/// Disjoint ranges in ascending order, each with its first and its last id.
#[derive(Default)]
pub(super) struct IdRanges(VecDeque<(i64, i64)>);

impl IdRanges {
    /// `ranges` must be sorted, and may overlap.
    pub fn new(ranges: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let mut merged = VecDeque::<(i64, i64)>::new();
        for (first, last) in ranges.into_iter().filter(|(first, last)| first <= last) {
            match merged.back_mut().filter(|previous| first - 1 <= previous.1) {
                Some(previous) => previous.1 = previous.1.max(last),
                None => merged.push_back((first, last)),
            }
        }
        Self(merged)
    }

    pub fn clamp(self, min_id: i64, max_id: i64) -> Self {
        Self::new(self.0.into_iter().map(|(first, last)| (first.max(min_id), last.min(max_id))))
    }

    /// Returns the smallest and the largest id.
    pub fn get_bounds(&self) -> Option<(i64, i64)> {
        Some((self.0.front()?.0, self.0.back()?.1))
    }

    /// Returns conditions on `id_column` that select disjoint parts, in order, and together all ids.
    pub fn into_batches<C: ColumnTrait>(
        mut self,
        backend: DbBackend,
        id_column: C,
        is_ascending: bool,
    ) -> impl Iterator<Item = Expr> + use<C> {
        let max_width = MAX_BATCH_WIDTH.max(self.count_ids() / MAX_BATCH_COUNT);
        let mut width = FIRST_BATCH_WIDTH;
        std::iter::from_fn(move || {
            let batch = self.take_ids(width, is_ascending);
            width = max_width.min(2 * width);
            let (first, last) = batch.get_bounds()?;
            let id_count = batch.count_ids();
            if last - first < id_count * ROWS_PER_LOOKUP || id_count > MAX_BATCH_WIDTH {
                return Some(id_column.between(first, last));
            }
            let ids = batch.0.into_iter().flat_map(|(first, last)| first..=last);
            Some(is_in_list_on(backend, id_column.into_expr(), ids))
        })
    }

    /// As [`Self::into_batches`] with one batch for each range, for a statement that reads an index.
    pub fn into_whole_ranges(self, id_column: impl ColumnTrait, is_ascending: bool) -> Vec<Expr> {
        let conditions = self.0.into_iter().map(|(first, last)| id_column.between(first, last));
        if is_ascending { conditions.collect() } else { conditions.rev().collect() }
    }

    pub fn count_ranges(&self) -> usize {
        self.0.len()
    }

    fn count_ids(&self) -> i64 {
        self.0.iter().map(|(first, last)| last - first + 1).sum()
    }

    /// Removes and returns up to `id_count` of the smallest or the largest ids.
    fn take_ids(&mut self, mut id_count: i64, is_ascending: bool) -> Self {
        let mut taken = VecDeque::new();
        while id_count > 0
            && let Some((first, last)) =
                if is_ascending { self.0.pop_front() } else { self.0.pop_back() }
        {
            let length = id_count.min(last - first + 1);
            let has_remainder = length <= last - first;
            id_count -= length;
            if is_ascending {
                taken.push_back((first, first + length - 1));
                if has_remainder {
                    self.0.push_front((first + length, last));
                }
            } else {
                taken.push_front((last - length + 1, last));
                if has_remainder {
                    self.0.push_back((first, last - length));
                }
            }
        }
        Self(taken)
    }
}
