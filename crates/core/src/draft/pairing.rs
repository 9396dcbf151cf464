//! What a redeemed pairing code changes.

use entity::Role;

use super::Draft;
use crate::error::Result;
use crate::routing::message::Inbound;
use crate::routing::topology::{Chat, Person, defaults};

impl Draft {
    /// Makes the message's sender the owner, and wires its chat to the agent.
    pub fn welcome_owner(&mut self, message: &Inbound, agent_id: &str) -> Result<()> {
        if let Some(sender) = &message.sender {
            let person_id = self.ensure_person(sender)?;
            self.grant_role(&person_id, Role::Owner, None)?;
            self.update(&person_id, None, |person: &mut Person| {
                person.name = person.name.take().or(message.row.sender_name.clone());
                Ok(())
            })?;
        }
        let chat_id = self.ensure_chat(&message.chat)?;
        self.update(&chat_id, None, |chat: &mut Chat| {
            chat.name = chat.name.take().or(message.chat_name.clone());
            chat.is_group = chat.is_group.or(message.row.is_group);
            Ok(())
        })?;
        if self.wiring_between(agent_id, &chat_id).is_none() {
            self.create(defaults::wiring(agent_id, &chat_id))?;
        }
        Ok(())
    }
}
