//! The directories that a turn holds, from before its command runs until it can no longer write.

use std::io;
use std::sync::Arc;

use patchbay_workspace::{
    ActiveRun, AgentDirectories, Erasure, Memory, MemoryIndex, SessionAccess, SessionDirectory,
    WorkInterval, Workspace,
};
use tokio::task::spawn_blocking;

use crate::Runner;
use crate::api::Turn;
use crate::ipc::IpcDirectory;
use crate::sandbox::{MountAccess, TurnPaths};

/// Holds the session's lock.
pub struct TurnDirectories {
    agent: AgentDirectories,
    memory_index: Arc<MemoryIndex>,
    workspace: Workspace,
    pub session: SessionDirectory,
    memory: Memory,
    work: Memory,
    pub access: MountAccess,
    /// Set if the turn can write to shared directories.
    shared_run: Option<(ActiveRun, WorkInterval)>,
}

impl TurnDirectories {
    pub fn get_paths(&self) -> TurnPaths<'_> {
        let Self { workspace, session, memory, work, .. } = self;
        TurnPaths { workspace, session, memory, work }
    }

    /// Records what the turn wrote, and releases the lock.
    pub async fn release(mut self) -> io::Result<()> {
        let Some((run, interval)) = self.shared_run.take() else { return Ok(()) };
        let end_run = move || {
            // The session stays locked until its changes are recorded.
            let directories = self;
            interval.end().and_then(|()| directories.agent.end_run(&directories.memory_index, run))
        };
        spawn_blocking(end_run).await?
    }
}

impl Runner {
    pub(crate) async fn open_directories(
        self: &Arc<Self>,
        turn: &Arc<Turn>,
    ) -> anyhow::Result<(TurnDirectories, IpcDirectory)> {
        let (slug, session) = (&self.options.agent, &turn.session);
        let agent = AgentDirectories::open(&self.data_dir, slug, &session.agent_group.id)?;
        let erasure = self.fetch_pending_erasure(&agent, &session.id, session.erased_at).await?;
        let (runner, turn, span) = (self.clone(), turn.clone(), tracing::Span::current());
        let prepare = move || span.in_scope(|| runner.prepare_directories(&turn, agent, erasure));
        Ok(spawn_blocking(prepare).await??)
    }

    fn prepare_directories(
        &self,
        turn: &Turn,
        agent: AgentDirectories,
        erasure: Option<Erasure>,
    ) -> io::Result<(TurnDirectories, IpcDirectory)> {
        let workspace = agent.prepare_workspace(&turn.instructions)?;
        let taint = turn.session.taint;
        let is_trusted =
            !turn.session.has_untrusted_sender || self.options.share_memory_with_untrusted_senders;
        let agent_has_writable_mounts = self.options.sandbox.has_writable_mounts();
        let session_access = match is_trusted {
            true => SessionAccess::Shared,
            false => SessionAccess::Isolated { agent_has_writable_mounts },
        };
        let (id, created_at) = (&turn.session.id, &turn.session.created_at);
        let session = agent.open_session(id, created_at, erasure.as_ref(), session_access)?;
        let (memory, work, shared_run) = if is_trusted {
            let interval = WorkInterval::begin(&session, &turn.message_ids(), taint)?;
            let run = agent.begin_run(&self.memory_index, &session, turn.message_ids(), taint)?;
            (workspace.shared_memory(taint), workspace.shared_work(taint), Some((run, interval)))
        } else {
            (session.own_memory(), session.own_work(), None)
        };
        let ipc = IpcDirectory::open(session.ipc_dir())?;
        let (memory_index, access) = (self.memory_index.clone(), MountAccess { is_trusted, taint });
        let directories = TurnDirectories {
            agent,
            memory_index,
            workspace,
            session,
            memory,
            work,
            access,
            shared_run,
        };
        Ok((directories, ipc))
    }
}
