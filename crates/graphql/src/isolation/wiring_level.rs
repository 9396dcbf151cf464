//! `Wiring.isolationLevel`. The histories that a page of wirings needs are loaded together.

use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use async_graphql::Context;
use async_graphql::dataloader::{DataLoader, Loader};

use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::isolation::{History, WiringLevel};
use patchbay_core::routing::topology::Wiring;
use patchbay_service::Service;

pub struct HistoryLoader;

/// Keys are equal if `agent_id` is, because all services of one schema read the same database.
#[derive(Clone)]
pub struct AgentKey {
    agent_id: String,
    service: Service,
}

impl PartialEq for AgentKey {
    fn eq(&self, other: &Self) -> bool {
        self.agent_id == other.agent_id
    }
}

impl Eq for AgentKey {}

impl Hash for AgentKey {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.agent_id.hash(state);
    }
}

impl Loader<AgentKey> for HistoryLoader {
    type Value = Arc<History>;
    type Error = Error;

    async fn load(&self, keys: &[AgentKey]) -> Result<HashMap<AgentKey, Arc<History>>> {
        let Some(AgentKey { service, .. }) = keys.first() else { return Ok(HashMap::new()) };
        let agent_ids = keys.iter().map(|key| key.agent_id.clone()).collect();
        let history = Arc::new(service.load_agent_history(agent_ids).await?);
        Ok(keys.iter().map(|key| (key.clone(), history.clone())).collect())
    }
}

pub fn create_history_loader() -> DataLoader<HistoryLoader> {
    DataLoader::new(HistoryLoader, tokio::spawn)
}

pub async fn get_wiring_level(ctx: &Context<'_>, wiring: &Arc<Wiring>) -> Result<Option<u8>> {
    let (service, loader) = (service(ctx), ctx.data_unchecked::<DataLoader<HistoryLoader>>());
    let topology = service.topology();
    let Some(level) = WiringLevel::new(&topology, wiring) else { return Ok(None) };
    let mut histories = HashMap::new();
    for agent_id in level.list_required_agents() {
        let key = AgentKey { agent_id: agent_id.clone(), service: service.clone() };
        histories.insert(agent_id, loader.load_one(key).await?.unwrap_or_default());
    }
    Ok(Some(level.resolve(|agent_id| histories[agent_id].as_ref()) as u8))
}
