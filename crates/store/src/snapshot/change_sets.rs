//! The audit log, grouped by transaction.

use std::ops::RangeInclusive;

use entity::audit_entry::Column::{Actor, ChangedAt, NewRow, OldRow, Revision, TableName};
use entity::audit_transaction::Column::FirstRevision;
use entity::{Timestamp, audit_entry, audit_transaction};
use patchbay_core::error::Result;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, Order, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
};

use crate::Store;
use crate::database::{with_long_timeout, with_timeout};
use crate::query::exists;
use crate::repositories::lists::{Page, PageRequest, TimeRange};
use crate::writer::ROUTER_ACTOR;

/// The entries of one transaction.
pub struct ChangeSet {
    pub revisions: RangeInclusive<i64>,
    pub changed_at: Timestamp,
    pub actor: String,
}

#[derive(Clone)]
pub struct ChangeSetFilter {
    /// Also selects what routing recorded.
    pub include_router: bool,
    pub actor: Option<String>,
    pub range: TimeRange,
}

/// The table name, whether the rows existed before, whether they exist after, and their number.
pub type AuditTotal = (String, bool, bool, i64);

impl Store {
    /// Returns the transaction that contains `revision`, or `None` if it has no entry.
    pub async fn find_change_set(&self, revision: i64) -> Result<Option<ChangeSet>> {
        let db = &self.node.readers;
        let previous =
            select_starts().filter(FirstRevision.lte(revision)).order_by_desc(FirstRevision);
        let next = select_starts().filter(FirstRevision.gt(revision)).order_by_asc(FirstRevision);
        let start: Option<i64> = with_timeout(previous.into_tuple().one(db)).await?;
        // Read before `next_start`, so that it excludes a transaction that commits meanwhile.
        let newest = Ord::max(self.topology().revision, revision);
        let next_start: Option<i64> = with_timeout(next.into_tuple().one(db)).await?;
        let entries = audit_entry::Entity::find()
            .select_only()
            .columns([Revision, ChangedAt, Actor])
            .filter(Revision.between(start.unwrap_or(0), next_start.map_or(newest, |it| it - 1)));
        let last = entries.order_by_desc(Revision).into_tuple::<(i64, Timestamp, String)>();
        let last = with_timeout(last.one(db)).await?;
        Ok(start.zip(last).map(|(start, (end, changed_at, actor))| ChangeSet {
            revisions: start..=end,
            changed_at,
            actor,
        }))
    }

    pub async fn list_change_sets(
        &self,
        filter: &ChangeSetFilter,
        is_ascending: bool,
        request: &PageRequest<i64>,
    ) -> Result<Page<ChangeSet, i64>> {
        let starts = select_listed_starts(filter)
            .apply_if(request.after, |select, after| {
                select.filter(if is_ascending {
                    FirstRevision.gt(after)
                } else {
                    FirstRevision.lt(after)
                })
            })
            .order_by(FirstRevision, if is_ascending { Order::Asc } else { Order::Desc })
            .limit(request.size as u64 + 1);
        let starts: Vec<i64> =
            with_long_timeout(starts.into_tuple().all(&self.node.readers)).await?;
        self.refresh_topology().await?;
        let mut change_sets = Vec::new();
        for start in starts {
            change_sets.extend(self.find_change_set(start).await?.map(|it| (start, it)));
        }
        Ok(Page::of(change_sets, request.size))
    }

    pub async fn count_change_sets(&self, filter: &ChangeSetFilter) -> Result<i64> {
        let count = select_listed_starts(filter).select_only().expr(FirstRevision.count());
        Ok(with_long_timeout(count.into_tuple().one(&self.node.readers)).await?.unwrap_or(0))
    }

    pub async fn count_audit_entries(
        &self,
        revisions: RangeInclusive<i64>,
    ) -> Result<Vec<AuditTotal>> {
        let keys = [TableName.into_expr(), OldRow.is_not_null(), NewRow.is_not_null()];
        let mut select = audit_entry::Entity::find()
            .select_only()
            .exprs(keys.clone())
            .expr(Revision.count())
            .filter(Revision.between(*revisions.start(), *revisions.end()));
        QuerySelect::query(&mut select).add_group_by(keys);
        let mut totals: Vec<AuditTotal> =
            with_long_timeout(select.into_tuple().all(&self.node.readers)).await?;
        totals.sort();
        Ok(totals)
    }
}

fn select_starts() -> Select<audit_transaction::Entity> {
    audit_transaction::Entity::find().select_only().column(FirstRevision)
}

/// On SQLite, an edit that changed nothing leaves a start that has no entry.
fn select_listed_starts(filter: &ChangeSetFilter) -> Select<audit_transaction::Entity> {
    let first_entry = audit_entry::Entity::find()
        .filter(Revision.into_expr().eq(FirstRevision.into_expr()))
        .apply_if((!filter.include_router).then(|| Actor.ne(ROUTER_ACTOR)), QueryFilter::filter)
        .apply_if(filter.actor.as_ref().map(|actor| Actor.eq(actor)), QueryFilter::filter)
        .apply_if(filter.range.since.map(|since| ChangedAt.gte(since)), QueryFilter::filter)
        .apply_if(filter.range.until.map(|until| ChangedAt.lt(until)), QueryFilter::filter);
    select_starts().filter(exists(first_entry))
}
