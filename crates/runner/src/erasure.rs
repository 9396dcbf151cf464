//! Applies the server's erasures and session deletions to this machine's data directory.

use std::time::{Duration, Instant};

use chrono::{DateTime, Utc};
use patchbay_core::limits::MAX_PAGE_SIZE;
use patchbay_workspace::{AgentDirectories, Erasure};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::task::spawn_blocking;

use crate::Runner;
use crate::retry::retry_transient;

const POLL_INTERVAL: Duration = Duration::from_secs(2);
/// Finding deleted sessions takes a lookup of every session directory.
const CLEANUP_INTERVAL: Duration = Duration::from_hours(1);
const ERASED_SESSIONS_QUERY: &str =
    "query ($filter: SessionFilter, $after: String) { sessions(filter: $filter, after: $after) {
  nodes { id erasedAt } pageInfo { hasNextPage endCursor }
} }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ErasedSession {
    id: String,
    erased_at: DateTime<Utc>,
}

impl Runner {
    pub(super) async fn poll_erasures(&self) -> ! {
        let (mut since, mut next_cleanup, mut was_ok) =
            (DateTime::UNIX_EPOCH, Instant::now(), true);
        loop {
            let poll = async {
                // The slug can be reassigned to another agent at any time.
                let query = "query ($slug: String!) { agentGroup(slug: $slug) { id } }";
                let slug = &self.options.agent;
                let response: Value = self.api.call(query, json!({ "slug": slug })).await?;
                let agent_id = response["id"].as_str().unwrap_or_default();
                let Some(agent) = AgentDirectories::open_existing(&self.data_dir, slug, agent_id)?
                else {
                    return Ok(());
                };
                since = self.apply_erasures_since(&agent, since).await?;
                if next_cleanup <= Instant::now() {
                    self.remove_deleted_sessions(&agent).await?;
                    next_cleanup = Instant::now() + CLEANUP_INTERVAL;
                }
                anyhow::Ok(())
            };
            let result = poll.await;
            if let (true, Err(error)) = (std::mem::replace(&mut was_ok, result.is_ok()), result) {
                tracing::warn!(%error, "cannot apply erasures; retrying at the next poll");
            }
            tokio::time::sleep(POLL_INTERVAL).await;
        }
    }

    /// Returns `since` for the next call.
    async fn apply_erasures_since(
        &self,
        agent: &AgentDirectories,
        since: DateTime<Utc>,
    ) -> anyhow::Result<DateTime<Utc>> {
        let filter = json!({ "agent": self.options.agent, "erasedSince": since });
        let (mut erasures, mut watermark, mut after) = (Vec::new(), None, Value::Null);
        loop {
            let variables = json!({ "filter": filter, "after": after });
            let mut page: Value = self.api.call(ERASED_SESSIONS_QUERY, variables).await?;
            let sessions: Vec<ErasedSession> = serde_json::from_value(page["nodes"].take())?;
            // An erasure that is newer than the first page may be missing from the later pages.
            watermark = watermark.or(sessions.iter().map(|session| session.erased_at).max());
            for ErasedSession { id, erased_at } in sessions {
                self.idle_sessions.evict_erased(&id, erased_at).await;
                if agent.has_session(&id)? {
                    erasures.extend(self.fetch_pending_erasure(agent, &id, Some(erased_at)).await?);
                }
            }
            if page["pageInfo"]["hasNextPage"] != true {
                break;
            }
            after = page["pageInfo"]["endCursor"].take();
        }
        if erasures.is_empty() {
            return Ok(watermark.unwrap_or(since));
        }
        let agent = agent.clone();
        let report = spawn_blocking(move || agent.apply_erasures(&erasures)).await??;
        Ok(watermark.filter(|_| report.pending_session_count == 0).unwrap_or(since))
    }

    /// Returns the session's erasure, unless it has been applied to the session's directory.
    pub(super) async fn fetch_pending_erasure(
        &self,
        agent: &AgentDirectories,
        session_id: &str,
        erased_at: Option<DateTime<Utc>>,
    ) -> anyhow::Result<Option<Erasure>> {
        let Some(erased_at) = erased_at.map(|time| time.timestamp_millis()) else {
            return Ok(None);
        };
        if agent.is_erased(session_id, erased_at)? {
            return Ok(None);
        }
        let query = "query ($id: ID!) { session(id: $id) { erasedMessageIds } }";
        let mut session: Value =
            retry_transient(|| self.api.call(query, json!({ "id": session_id }))).await?;
        let message_ids = serde_json::from_value(session["erasedMessageIds"].take())?;
        Ok(Some(Erasure { session_id: session_id.to_owned(), erased_at, message_ids }))
    }

    async fn remove_deleted_sessions(&self, agent: &AgentDirectories) -> anyhow::Result<()> {
        let list_ids = {
            let agent = agent.clone();
            move || agent.list_session_ids()
        };
        for ids in spawn_blocking(list_ids).await??.chunks(MAX_PAGE_SIZE) {
            let query = "query ($filter: SessionFilter, $first: Int) { sessions(filter: $filter, first: $first) { nodes { id } } }";
            let filter = json!({ "agent": self.options.agent, "ids": ids });
            let mut page: Value =
                self.api.call(query, json!({ "filter": filter, "first": MAX_PAGE_SIZE })).await?;
            let existing: Vec<Value> = serde_json::from_value(page["nodes"].take())?;
            for id in ids.iter().filter(|id| !existing.iter().any(|session| session["id"] == **id))
            {
                self.idle_sessions.evict(Some(id)).await;
                let (agent, id) = (agent.clone(), id.clone());
                spawn_blocking(move || agent.remove_session(&id)).await??;
            }
        }
        Ok(())
    }
}
