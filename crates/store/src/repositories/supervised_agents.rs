//! The state of the agents that each node supervises.

use entity::{Millis, SupervisedAgentState, supervised_agent};
use patchbay_core::error::Result;
use patchbay_core::routing::{DAY, SECOND};
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::Store;
use crate::database::with_timeout;
use crate::query::{has_any, insert_models};
use crate::writer::Tx;

/// How long a report is valid.
pub const REPORT_LEASE: Millis = 30 * SECOND;
const MAX_LISTED_AGENTS: u64 = 1000;

/// Replaces the rows of the node `node_key`. A row of a stopped node is deleted when another node
/// reports its agent, or a day later.
pub async fn replace_node_agents(
    tx: &mut Tx,
    node_key: String,
    mut agents: Vec<supervised_agent::Model>,
) -> Result<()> {
    use supervised_agent::Column::{AgentSlug, LeaseUntil, NodeKey};
    let is_reported = has_any(&tx.db, AgentSlug, agents.iter().map(|it| it.agent_slug.clone()));
    let is_stale = LeaseUntil.lt(tx.now).and(is_reported.or(LeaseUntil.lt(tx.now - DAY)));
    let delete = supervised_agent::Entity::delete_many().filter(NodeKey.eq(&node_key).or(is_stale));
    delete.exec(&tx.db).await?;
    for agent in &mut agents {
        (agent.node_key, agent.lease_until) = (node_key.clone(), tx.now + REPORT_LEASE);
    }
    insert_models(&tx.db, &agents).await
}

impl Store {
    pub async fn list_supervised_agents(&self) -> Result<Vec<supervised_agent::Model>> {
        let select = supervised_agent::Entity::find()
            .order_by_asc(supervised_agent::Column::AgentSlug)
            .order_by_asc(supervised_agent::Column::NodeName)
            .limit(MAX_LISTED_AGENTS);
        let mut agents = with_timeout(select.all(&self.node.readers)).await?;
        for agent in agents.iter_mut().filter(|agent| agent.lease_until < self.node.clock.now()) {
            agent.state = SupervisedAgentState::Stopped;
        }
        Ok(agents)
    }
}
