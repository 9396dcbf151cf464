//! Past messages, and the decisions that were made about them.

use entity::message;

use super::{Access, AuthorizedListing, Redacted, Service};
use entity::{Decision, MessageId, Verdict};
use patchbay_core::error::Result;
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::message::clear_content;
use patchbay_store::repositories::lists::MessageFilter;

impl Redacted for message::Model {
    fn redacted(mut self, reader: &Service) -> Self {
        if !reader.access.can_read_text() {
            clear_content(&mut self);
        }
        self
    }
}

impl Service {
    pub fn list_messages(
        &self,
        filter: MessageFilter,
    ) -> Result<AuthorizedListing<message::Model>> {
        self.authorize_message_filter(filter)?.listing(self.get_backend()).map(AuthorizedListing)
    }

    pub(super) fn authorize_message_filter(&self, filter: MessageFilter) -> Result<MessageFilter> {
        self.access.require_admin_or_viewer()?;
        Ok(MessageFilter { search_text: self.access.can_read_text(), ..filter })
    }

    /// An agent reads messages through its deliveries only.
    pub async fn get_message(&self, id: MessageId) -> Result<Option<message::Model>> {
        self.access.require_admin_or_viewer()?;
        self.read(id).await
    }

    /// An agent learns nothing of the other agents in a chat.
    pub fn get_decisions(&self, message: &message::Model) -> Vec<Decision> {
        let mut decisions = message.decisions.0.clone();
        if let Access::Agent(id) = &self.access {
            let topology = self.topology();
            decisions.retain(|decision| {
                topology.agents.get(id).is_some_and(|own| own.slug == decision.agent)
            });
            for decision in decisions.iter_mut().filter(|one| one.verdict == Verdict::Outranked) {
                decision.explanation = "A wiring of higher priority woke.".to_owned();
            }
        }
        decisions
    }

    /// All the addresses under which traffic of this chat may be stored.
    pub fn addresses_of(&self, address: ChatAddress) -> Vec<ChatAddress> {
        let topology = self.topology();
        let Some(chat) = topology.chat_at(&address) else { return vec![address] };
        topology.aliases_of(&chat.id).map(|alias| alias.address()).chain([chat.address()]).collect()
    }
}
