//! The history of the configuration: its transactions, its earlier states, and reverting it.

use std::ops::RangeInclusive;
use std::sync::Arc;

use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits::MAX_LIST_LENGTH;
use patchbay_core::routing::topology::Topology;
use patchbay_store::RevertibleChanges;
use patchbay_store::repositories::lists::{Page, PageRequest};
pub use patchbay_store::{AuditTotal, ChangeSet, ChangeSetFilter};

use super::Service;
use super::document::Plan;

const MAX_REVERT_ATTEMPTS: usize = 3;

pub struct RevertRequest {
    pub from_revision: i64,
    /// If it is unset, the whole transaction that contains `from_revision` is reverted.
    pub to_revision: Option<i64>,
    /// Allows deleting agents and chats that have sessions.
    pub cascade: bool,
    pub dry_run: bool,
    pub expected_digest: Option<String>,
}

impl Service {
    pub async fn list_change_sets(
        &self,
        filter: &ChangeSetFilter,
        is_ascending: bool,
        request: &PageRequest<i64>,
    ) -> Result<Page<ChangeSet, i64>> {
        self.access.require_admin_or_viewer()?;
        self.store.list_change_sets(filter, is_ascending, request).await
    }

    pub async fn count_change_sets(&self, filter: &ChangeSetFilter) -> Result<i64> {
        self.access.require_admin_or_viewer()?;
        self.store.count_change_sets(filter).await
    }

    /// Returns the transaction that contains `revision`.
    pub async fn get_change_set(&self, revision: i64) -> Result<ChangeSet> {
        self.access.require_admin_or_viewer()?;
        let change_set = self.store.find_change_set(revision).await?;
        let change_set = change_set.filter(|it| it.revisions.contains(&revision));
        change_set.ok_or_else(|| Error::not_found("revision", revision))
    }

    pub async fn count_audit_entries(&self, change_set: &ChangeSet) -> Result<Vec<AuditTotal>> {
        self.access.require_admin_or_viewer()?;
        self.store.count_audit_entries(change_set.revisions.clone()).await
    }

    /// Returns the configuration at `revision`, by default the newest. An error names `field`.
    pub(super) async fn load_topology_at(
        &self,
        field: &'static str,
        revision: Option<i64>,
    ) -> Result<Topology> {
        let current = self.get_configuration()?;
        let revision = check_revision(&current, field, revision.unwrap_or(current.revision), 0)?;
        Ok(self.store.rewind_topology(&current, revision).await?.0)
    }

    /// Returns the changes that lead from the configuration at one revision to that at another.
    pub async fn diff_revisions(
        &self,
        from_revision: i64,
        to_revision: Option<i64>,
    ) -> Result<Plan> {
        let current = self.get_configuration()?;
        let from = check_revision(&current, "fromRevision", from_revision, 0)?;
        let to =
            check_revision(&current, "toRevision", to_revision.unwrap_or(current.revision), 0)?;
        let (newer, _) = self.store.rewind_topology(&current, from.max(to)).await?;
        let (older, rows) = self.store.rewind_topology(&newer, from.min(to)).await?;
        let (base, target) = if from <= to { (older, newer) } else { (newer, older) };
        self.analyze_draft(move |_| Plan::new(Draft::between(base, target, &rows), None)).await
    }

    /// The plan is computed outside the writer, and again if the configuration changes meanwhile.
    pub async fn revert(&self, request: RevertRequest) -> Result<Plan> {
        let dry_run = request.dry_run;
        if dry_run { self.access.require_admin_or_viewer() } else { self.access.require_admin() }?;
        if !dry_run {
            // A row whose history is still being deleted holds its id until then.
            self.store.finish_deletions().await?;
        }
        let (request, mut attempt_count) = (Arc::new(request), 0);
        loop {
            attempt_count += 1;
            // Routing may register chats continually, so the last attempt replans in the writer.
            let may_replan = attempt_count == MAX_REVERT_ATTEMPTS;
            if let Some(plan) = self.try_revert(request.clone(), may_replan).await? {
                return Ok(plan);
            }
        }
    }

    /// Returns `None` if the configuration has changed since the plan was made, unless `may_replan`.
    async fn try_revert(
        &self,
        request: Arc<RevertRequest>,
        may_replan: bool,
    ) -> Result<Option<Plan>> {
        self.refresh().await?;
        let (draft, dry_run) = (self.create_draft()?, request.dry_run);
        let revisions = self.resolve_revisions(&request).await?;
        let range = Arc::new(self.store.load_revertible_changes(revisions.clone()).await?);
        let plan_on = move |draft| plan_revert(draft, &request, &range);
        let replan_on = plan_on.clone();
        let mut plan = self.analyze_draft(move |_| plan_on(draft)).await?;
        plan.history = self.store.count_deleted_history(&plan.draft).await?;
        if dry_run || plan.draft.changes().is_empty() {
            return Ok(Some(plan));
        }
        let edit = move |draft: &mut Draft| {
            if draft.revision != plan.draft.revision {
                if !may_replan {
                    return Ok(None);
                }
                plan = Plan { history: plan.history, ..replan_on(draft.clone())? };
            }
            draft.clone_from(&plan.draft);
            Ok(Some(plan))
        };
        let write = self.transact(|tx| {
            Box::pin(async move {
                let plan = tx.edit(edit).await?;
                if let Some(plan) = plan.as_ref().filter(|it| !it.draft.changes().is_empty()) {
                    tx.record_revert(plan.draft.revision, revisions).await?;
                }
                Ok(plan)
            })
        });
        write.await
    }

    async fn resolve_revisions(&self, request: &RevertRequest) -> Result<RangeInclusive<i64>> {
        let topology = self.topology();
        let from = check_revision(&topology, "fromRevision", request.from_revision, 1)?;
        match request.to_revision {
            Some(to) => Ok(from..=check_revision(&topology, "toRevision", to, from)?),
            None => Ok(self.get_change_set(from).await?.revisions),
        }
    }
}

fn plan_revert(
    mut draft: Draft,
    request: &RevertRequest,
    range: &RevertibleChanges,
) -> Result<Plan> {
    let notes = draft.edit_within_policies(|draft| {
        draft.revert(&range.changes, &range.later_updates, request.cascade)
    })?;
    let mut unrecoverable = [range.notes.clone(), notes].concat();
    if unrecoverable.len() > MAX_LIST_LENGTH {
        let omitted_count = unrecoverable.drain(MAX_LIST_LENGTH - 1..).count();
        unrecoverable.push(format!("The same holds for {omitted_count} more."));
    }
    Ok(Plan { unrecoverable, ..Plan::new(draft, request.expected_digest.as_deref())? })
}

fn check_revision(
    topology: &Topology,
    field: &'static str,
    revision: i64,
    minimum: i64,
) -> Result<i64> {
    match revision {
        _ if revision < minimum => {
            Err(Error::bad_input(field, format!("must be at least {minimum}")))
        }
        _ if revision > topology.revision => Err(Error::not_found("revision", revision)),
        _ => Ok(revision),
    }
}
