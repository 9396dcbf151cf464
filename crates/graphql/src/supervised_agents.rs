//! The agents of `patchbay.toml`.

use async_graphql::{Context, Enum, Object, SimpleObject};
use patchbay_core::error::Result;

use super::service;

/// The state of an agent that a node supervises.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::SupervisedAgentState")]
pub enum SupervisedAgentState {
    /// It claims turns.
    Running,
    /// It cannot start, or its last turn failed; `lastError` has the cause.
    Failing,
    /// Its node has stopped.
    Stopped,
}

/// An agent of one node's patchbay.toml, which that node runs.
#[derive(SimpleObject)]
pub struct SupervisedAgent {
    /// The agent's slug.
    agent: String,
    /// The node's host name.
    node: String,
    /// `stdio` or `acp`.
    protocol: String,
    /// `bubblewrap`, `container` or `none`.
    sandbox: String,
    /// The current state.
    state: SupervisedAgentState,
    /// How often it has been restarted after an error, since its settings last changed.
    restart_count: i32,
    /// The most recent error, even if it has recovered. It contains no message text.
    last_error: Option<String>,
}

#[derive(Default)]
pub struct SupervisedAgentQuery;

#[Object]
impl SupervisedAgentQuery {
    /// The agents that the nodes run, by slug and node.
    async fn supervised_agents(&self, ctx: &Context<'_>) -> Result<Vec<SupervisedAgent>> {
        let rows = service(ctx).list_supervised_agents().await?.into_iter();
        let agents = rows.map(|row| SupervisedAgent {
            agent: row.agent_slug,
            node: row.node_name,
            protocol: row.protocol,
            sandbox: row.sandbox,
            state: row.state.into(),
            restart_count: row.restart_count,
            last_error: row.last_error,
        });
        Ok(agents.collect())
    }
}
