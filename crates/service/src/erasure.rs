//! Erasing a person, from the database and from this node's data directory.

use std::collections::BTreeMap;
use std::path::PathBuf;

use entity::session;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::Address;
use patchbay_store::maintenance::Erased;
use patchbay_workspace::{AgentDirectories, Erasure, ErasureReport, list_quarantined_files};
use tokio::task::spawn_blocking;

use super::Service;

impl Service {
    /// Erases the messages of `identity`, and of the identities linked to it.
    pub async fn erase_person(&self, identity: &Address) -> Result<(Erased, ErasureReport)> {
        self.access.require_admin()?;
        self.refresh().await?;
        self.store.erase_failed_events(&self.actor, &self.topology().linked(identity)).await?;
        self.store.erase_inbound_rows(&self.actor, &self.topology().linked(identity)).await?;
        let erased = self.store.erase(&self.actor, &self.topology().linked(identity)).await?;
        let report = self.erase_files(&erased.sessions).await?;
        tracing::info!(messages = erased.messages, by = ?self.caller(), "a person's messages were erased");
        Ok((erased, report))
    }

    /// Returns the files in this node's quarantine directory.
    pub async fn list_quarantined_files(&self) -> Result<Vec<PathBuf>> {
        self.access.require_admin()?;
        let data_dir = self.data_dir.clone();
        let list = spawn_blocking(move || list_quarantined_files(data_dir.path(), None));
        list.await.map_err(Error::internal)?.map_err(Error::internal)
    }

    /// Covers this node's data directory even when no runner is up. Runners cover the sessions with
    /// a turn in flight, and the data directories on other machines.
    async fn erase_files(&self, sessions: &[session::Model]) -> Result<ErasureReport> {
        let mut erasures_by_agent = BTreeMap::<_, Vec<_>>::new();
        for session in sessions {
            let agent = self.topology().agents.get(&session.agent_group_id).cloned();
            let (Some(agent), Some(erased_at)) = (agent, session.erased_at) else { continue };
            let message_ids = self.list_erased_messages(session).await?;
            erasures_by_agent.entry((agent.slug.clone(), agent.id.to_string())).or_default().push(
                Erasure {
                    session_id: session.id.to_string(),
                    erased_at: erased_at.0,
                    message_ids: message_ids.iter().map(ToString::to_string).collect(),
                },
            );
        }

        let mut total = ErasureReport::default();
        for ((slug, agent_id), erasures) in erasures_by_agent {
            let (data_dir, session_count) = (self.data_dir.clone(), erasures.len());
            let apply =
                move || match AgentDirectories::open_existing(data_dir.path(), &slug, &agent_id)? {
                    Some(agent) => agent.apply_erasures(&erasures),
                    None => Ok(ErasureReport::default()),
                };
            match spawn_blocking(apply).await.map_err(Error::internal)? {
                Ok(report) => {
                    total.quarantined_files.extend(report.quarantined_files);
                    total.pending_session_count += report.pending_session_count;
                }
                // The runner may be another user, whose files only it can remove.
                Err(error) => {
                    tracing::warn!(%error, session_count, "cannot erase session files; their runner will");
                    total.pending_session_count += session_count;
                }
            }
        }
        Ok(total)
    }
}
