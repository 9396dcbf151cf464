//! Reading and editing the configuration.

use std::sync::Arc;

use super::{Access, Service};
use entity::AgentGroupId;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::ChatAddress;
use patchbay_core::routing::topology::{Agent, Chat, Id, QuickSet, Selection, Topology, Wiring};

impl Service {
    /// Applies `edit` to the newest configuration, in one transaction, unless it would violate
    /// an isolation policy.
    pub async fn edit<T: Send + 'static>(
        &self,
        edit: impl FnOnce(&mut Draft) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.access.require_admin()?;
        self.transact(|tx| Box::pin(tx.edit(|draft| draft.edit_within_policies(edit)))).await
    }

    /// A draft for a dry run.
    pub fn create_draft(&self) -> Result<Draft> {
        Ok(Draft::new(self.get_configuration()?, self.now()))
    }

    /// For a caller that may read all of it.
    pub fn get_configuration(&self) -> Result<Arc<Topology>> {
        self.access.require_admin_or_viewer().map(|()| self.topology())
    }

    /// The id of the agent that a request names. Its own agent is all that an agent may name.
    pub async fn resolve_agent_id(&self, slug: Option<&str>) -> Result<Option<AgentGroupId>> {
        let (own, Some(slug)) = (self.access.require_agent_read()?, slug) else {
            return self.access.require_agent_read();
        };
        if self.topology().agent_named(slug).is_none() {
            self.refresh().await?;
        }
        match self.topology().agent(slug) {
            Ok(agent) => super::access::restrict_to_agent(own, Some(agent.id.clone())),
            Err(_) if own.is_some() => Err(Error::forbidden("this token is for another agent")),
            Err(unknown) => Err(unknown),
        }
    }

    pub fn list_agents(&self) -> Result<Selection<Agent>> {
        Ok(Selection::from(self.topology().agents.all())
            .keep(self.access.require_agent_read()?, |agent, own| agent.id == *own))
    }

    /// An agent that the caller may not see is none.
    pub fn get_agent(&self, slug: &str) -> Result<Option<Arc<Agent>>> {
        let own = self.access.require_agent_read()?;
        Ok(self
            .topology()
            .agent_named(slug)
            .filter(|agent| own.is_none_or(|own| own == agent.id))
            .cloned())
    }

    /// An agent sees the chats that are wired to it; the main agent, which may write to any, sees all.
    pub fn list_chats(&self) -> Result<Selection<Chat>> {
        let (topology, own) = (self.topology(), self.restrict_to_wired_chats()?);
        let wired = own.map(|own| topology.agent_wirings(&own).rows().map(|w| w.chat).collect());
        Ok(Selection::from(topology.chats.all())
            .keep(wired, |chat, wired: &QuickSet<Id>| wired.contains(&Id::of(&chat.id))))
    }

    pub fn get_chat(&self, address: &ChatAddress) -> Result<Option<Arc<Chat>>> {
        let (topology, own) = (self.topology(), self.restrict_to_wired_chats()?);
        let is_visible = |chat: &&Arc<Chat>| {
            own.is_none_or(|own| topology.wiring_between(&own, &chat.id).is_some())
        };
        Ok(topology.chat_at(address).filter(is_visible).cloned())
    }

    pub fn list_wirings(
        &self,
        agent_id: Option<AgentGroupId>,
        chat_id: Option<&str>,
    ) -> Result<Selection<Wiring>> {
        let (topology, agent_id) = (
            self.topology(),
            super::access::restrict_to_agent(self.access.require_agent_read()?, agent_id)?,
        );
        Ok(match (chat_id, agent_id) {
            (Some(chat_id), agent_id) => Selection::from(topology.chat_wirings(chat_id))
                .keep(agent_id, |wiring, id| wiring.agent_group_id == *id),
            (None, Some(agent_id)) => topology.agent_wirings(&agent_id).into(),
            (None, None) => topology.wirings_by_id().into(),
        })
    }

    pub fn get_wiring(&self, id: &str) -> Result<Option<Arc<Wiring>>> {
        let own = self.access.require_agent_read()?;
        Ok(self
            .topology()
            .wirings
            .get(id)
            .filter(|wiring| own.is_none_or(|own| own == wiring.agent_group_id))
            .cloned())
    }

    fn restrict_to_wired_chats(&self) -> Result<Option<AgentGroupId>> {
        let is_main = self
            .topology()
            .main_agent()
            .is_some_and(|main| self.access == Access::Agent(main.id.clone()));
        Ok(self.access.require_agent_read()?.filter(|_| !is_main))
    }
}
