//! The history of the configuration, and reverting it.

use async_graphql::{Context, InputObject, Object, SimpleObject};
use futures_util::future::BoxFuture;

use super::audit::AuditAction;
use super::document::TopologyPlan;
use crate::arguments::{Time, time};
use crate::connection::{Connection, connection, page_request};
use crate::ordering::{EventOrder, TimeRangeInput};
use crate::service;
use patchbay_core::error::Result;
use patchbay_core::limits::parse_optional_id;
use patchbay_service::revisions::{self, RevertRequest};
use patchbay_store::repositories::lists::Order;

pub struct ChangeSet(pub revisions::ChangeSet);

/// The audit entries of one transaction. For an outside SQLite writer, they are those of one statement.
#[Object]
impl ChangeSet {
    /// The revision of its first entry.
    #[allow(clippy::wrong_self_convention, reason = "this is the name of the field")]
    async fn from_revision(&self) -> i64 {
        *self.0.revisions.start()
    }

    /// The revision of its last entry.
    async fn to_revision(&self) -> i64 {
        *self.0.revisions.end()
    }

    /// When its last entry was made.
    async fn changed_at(&self) -> Time {
        time(self.0.changed_at)
    }

    /// Who made it, as in `AuditEntry.actor`.
    async fn actor(&self) -> &str {
        &self.0.actor
    }

    /// How many entries it has for each table and action.
    async fn totals(&self, ctx: &Context<'_>) -> Result<Vec<AuditTotal>> {
        let totals = service(ctx).count_audit_entries(&self.0).await?.into_iter();
        let totals = totals.map(|(table, existed, remains, count)| AuditTotal {
            table,
            action: AuditAction::new(existed, remains),
            count,
        });
        Ok(totals.collect())
    }
}

/// The entries of one change set that have the same table and action.
#[derive(SimpleObject)]
struct AuditTotal {
    /// The table, such as `messaging_group_agents`.
    table: String,
    /// What was done.
    action: AuditAction,
    /// The number of entries.
    count: i64,
}

connection! {
    /// A page of change sets.
    ChangeSetConnection(ChangeSet)
}

/// Narrows a list of change sets.
#[derive(Default, InputObject)]
struct ChangeSetFilter {
    /// Also lists what routing recorded, such as new chats.
    include_router: Option<bool>,
    /// Who made the change.
    actor: Option<String>,
    #[graphql(flatten)]
    range: TimeRangeInput,
}

#[derive(Default)]
pub struct RevisionQuery;

#[Object]
impl RevisionQuery {
    /// The audit log, grouped by transaction, newest first.
    async fn change_sets(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<ChangeSetFilter>,
        order_by: Option<EventOrder>,
    ) -> Result<ChangeSetConnection> {
        let (service, filter) = (service(ctx).clone(), filter.unwrap_or_default());
        let filter = revisions::ChangeSetFilter {
            include_router: filter.include_router.unwrap_or(false),
            actor: parse_optional_id("actor", filter.actor.as_deref())?,
            range: filter.range.into(),
        };
        let is_ascending = order_by.is_some_and(|order| Order::from(order).is_ascending);
        let request = page_request(first, after, |revision| revision.parse().ok())?;
        let page = service.list_change_sets(&filter, is_ascending, &request).await?.map(ChangeSet);
        let count = move || -> BoxFuture<'static, _> {
            let (service, filter) = (service.clone(), filter.clone());
            Box::pin(async move { service.count_change_sets(&filter).await })
        };
        Ok(ChangeSetConnection(Connection::new(page, Box::new(count))))
    }

    /// The changes that lead from the configuration after one revision to that after another.
    async fn diff_topology(
        &self,
        ctx: &Context<'_>,
        from_revision: i64,
        #[graphql(desc = "By default the newest.")] to_revision: Option<i64>,
    ) -> Result<TopologyPlan> {
        service(ctx).diff_revisions(from_revision, to_revision).await.map(TopologyPlan)
    }
}

#[derive(Default)]
pub struct RevisionMutation;

#[Object]
impl RevisionMutation {
    /// Applies the inverse of a range of revisions as a new change, with the same ids. The result is
    /// CONFLICT if a later change has altered the same field. A revoked token stays revoked.
    async fn revert_changes(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "The first revision to revert.")] from_revision: i64,
        #[graphql(
            desc = "The last one. Without it, the whole change set of `fromRevision` is reverted."
        )]
        to_revision: Option<i64>,
        #[graphql(desc = "Only makes the plan. A VIEWER may do this too.")] dry_run: Option<bool>,
        #[graphql(
            desc = "Allows deleting agents and chats that have sessions, with those sessions."
        )]
        cascade: Option<bool>,
        #[graphql(desc = "A dry run's `digest`. The result is CONFLICT if the plan has changed.")]
        expected_digest: Option<String>,
    ) -> Result<TopologyPlan> {
        let (cascade, dry_run) = (cascade.unwrap_or(false), dry_run.unwrap_or(false));
        let request =
            RevertRequest { from_revision, to_revision, cascade, dry_run, expected_digest };
        service(ctx).revert(request).await.map(TopologyPlan)
    }
}
