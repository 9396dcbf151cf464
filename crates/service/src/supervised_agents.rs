//! The state of the agents that nodes supervise.

use entity::supervised_agent;
use patchbay_core::error::Result;
use patchbay_store::repositories::supervised_agents::replace_node_agents;

use super::Service;

impl Service {
    pub async fn list_supervised_agents(&self) -> Result<Vec<supervised_agent::Model>> {
        self.access.require_admin_or_viewer()?;
        self.store.list_supervised_agents().await
    }

    pub async fn report_supervised_agents(
        &self,
        node_key: String,
        agents: Vec<supervised_agent::Model>,
    ) -> Result<()> {
        self.access.require_admin()?;
        self.transact(move |tx| Box::pin(replace_node_agents(tx, node_key, agents))).await
    }
}
