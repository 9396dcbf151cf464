//! The isolation report and the previews of a change, for callers that may read the configuration.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{ConflictReason, Error, Result};
use patchbay_core::isolation::{
    History, HistoryScope, RouteIndex, compute_fingerprint, find_affected_agents,
};
use patchbay_core::routing::topology::Topology;
pub use patchbay_store::repositories::deletion::{DeletionCounts, Owner};

/// Limits the number of concurrent analyses, each of which reads the whole topology.
static ANALYSIS_PERMITS: Semaphore = Semaphore::const_new(2);

/// Calls `compare` with the route indexes from before and after the changes in `draft`.
pub fn compare_draft<T>(
    draft: &Draft,
    history: &History,
    compare: impl for<'a> FnOnce(&RouteIndex<'a>, &RouteIndex<'a>) -> T,
) -> T {
    compare(&RouteIndex::new(draft.base(), history), &RouteIndex::new(draft, history))
}

fn get_preview_scope(draft: &Draft) -> HistoryScope {
    HistoryScope::Agents(compare_draft(draft, History::empty(), find_affected_agents))
}

impl Service {
    /// Runs `analyze` on a temporary draft, on the blocking thread pool.
    pub async fn analyze_draft<T: Send + 'static>(
        &self,
        analyze: impl FnOnce(Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let draft = self.create_draft()?;
        let permit = ANALYSIS_PERMITS.acquire().await.map_err(Error::internal)?;
        let task = tokio::task::spawn_blocking(move || {
            let _permit = permit;
            analyze(draft)
        });
        task.await.map_err(Error::internal)?
    }

    /// Runs `analyze` with the history that `select_scope` selects. Both get the same topology.
    pub async fn analyze_with_history<T: Send + 'static>(
        &self,
        select_scope: impl FnOnce(&Topology) -> Result<HistoryScope> + Send + 'static,
        analyze: impl FnOnce(&Topology, &History) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (scope, topology) =
            self.analyze_draft(|draft| Ok((select_scope(&draft)?, draft.base().clone()))).await?;
        let history = self.store.load_session_history(&scope).await?;
        self.analyze_draft(move |_| analyze(&topology, &history)).await
    }

    /// Returns the history that a preview of `draft` depends on.
    pub async fn load_preview_history(&self, draft: Arc<Draft>) -> Result<History> {
        let scope = self.analyze_draft(move |_| Ok(get_preview_scope(&draft))).await?;
        self.store.load_session_history(&scope).await
    }

    /// Returns the history that determines the isolation level of these agents' wirings.
    pub async fn load_agent_history(&self, agent_ids: Vec<String>) -> Result<History> {
        self.store.load_session_history(&HistoryScope::Agents(agent_ids)).await
    }

    /// Returns the configuration as `edit` would leave it, and writes nothing.
    pub async fn dry_run(
        &self,
        edit: impl FnOnce(&mut Draft) -> Result<()> + Send + 'static,
    ) -> Result<Arc<Draft>> {
        self.analyze_draft(|mut draft| draft.edit_within_policies(edit).map(|()| Arc::new(draft)))
            .await
    }

    /// As [`Self::edit`], but fails with `Error::Conflict` unless a preview of `edit` has
    /// `expected_fingerprint`. The check is part of the write transaction, so no message or edit
    /// can intervene.
    pub async fn edit_as_previewed<T: Send + 'static>(
        &self,
        expected_fingerprint: String,
        edit: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.access.require_admin()?;
        let build_conflict = || {
            ConflictReason::StaleVersion.into_error(
                "what these changes would share differs from their preview; preview them again",
            )
        };
        self.transact(move |tx| {
            Box::pin(async move {
                let mut previewed = Draft::new(tx.topology.clone(), tx.now);
                let output = previewed.edit_within_policies(edit)?;
                let history = tx.load_session_history(&get_preview_scope(&previewed)).await?;
                if compare_draft(&previewed, &history, compute_fingerprint) != expected_fingerprint
                {
                    return Err(build_conflict());
                }
                let apply = move |draft: &mut Draft| {
                    // On PostgreSQL, direct SQL can commit until the edit locks the revision.
                    if draft.revision != previewed.base().revision {
                        return Err(build_conflict());
                    }
                    *draft = previewed;
                    Ok(output)
                };
                tx.edit(apply).await
            })
        })
        .await
    }

    /// The history that would go with an agent or a chat.
    pub async fn count_deleted_rows(&self, owner: &Owner) -> Result<DeletionCounts> {
        self.access.require_admin_or_viewer()?;
        self.store.count_deleted_rows(owner).await
    }
}
