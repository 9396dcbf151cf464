//! Deleting the rows that others refer to.

use std::borrow::Borrow;
use std::sync::Arc;

use entity::{BudgetScope, Classification};

use super::Draft;
use crate::error::{ConflictReason, Error, Result};
use crate::routing::address::Addressed;
use crate::routing::topology::*;

impl Draft {
    /// Its links, roles and tokens always go with it; its wirings, rules and sessions only with `cascade`.
    pub fn delete_agent(
        &mut self,
        id: &str,
        expected_version: Option<i64>,
        cascade: bool,
    ) -> Result<()> {
        let agent: Agent = self.expect(id, expected_version)?;
        let before = self.topology.clone();
        let (wirings, rules) = (before.agent_wirings(id), before.agent_rules(id));
        if !cascade && wirings.count() + rules.count() > 0 {
            return Err(ConflictReason::InUse.into_error(format!(
                "`{}` has {} wirings and {} routing rules; delete those first, or pass `cascade`",
                agent.slug,
                wirings.count(),
                rules.count()
            )));
        }
        self.erases_history |= cascade;
        self.delete_all::<WiringRow>(wirings.rows())?;
        self.delete_all::<RuleRow>(rules.rows())?;
        self.delete_all::<Link>(before.links_from(id).chain(before.links_to(id)))?;
        self.delete_all::<Grant>(before.grants_on(id))?;
        self.delete_all::<Token>(
            before.tokens.iter().filter(|token| token.agent_group_id.as_deref() == Some(id)),
        )?;
        self.delete_all::<Budget>(before.list_budgets_of(BudgetScope::Agent, id))?;
        self.delete::<Agent>(id, None)
    }

    /// Its aliases and senders always go with it; its wirings and sessions only with `cascade`.
    pub fn delete_chat(
        &mut self,
        id: &str,
        expected_version: Option<i64>,
        cascade: bool,
    ) -> Result<()> {
        let chat: Chat = self.expect(id, expected_version)?;
        let before = self.topology.clone();
        let wirings = before.chat_wirings(id);
        if !cascade && wirings.count() > 0 {
            return Err(ConflictReason::InUse.into_error(format!(
                "`{}` has {} wirings; delete those first, or pass `cascade`",
                chat.address(),
                wirings.count()
            )));
        }
        self.erases_history |= cascade;
        self.delete_all::<WiringRow>(wirings.rows())?;
        self.delete_all::<Alias>(before.aliases_of(id))?;
        self.delete_all::<ChatSender>(before.senders_of(id).rows())?;
        self.delete_all::<Budget>(before.list_budgets_of(BudgetScope::Chat, id))?;
        self.delete::<Chat>(id, None)
    }

    /// Its chats stay, and those that had their level from it keep that level as their own.
    pub fn delete_account(&mut self, id: &str, expected_version: Option<i64>) -> Result<()> {
        let account: Account = self.expect(id, expected_version)?;
        if account.classification > Some(Classification::Public) {
            let inherits = |chat: &&Arc<Chat>| {
                (&chat.channel_type, &chat.account) == (&account.channel_type, &account.account)
                    && chat.classification.is_none()
            };
            for chat in self.chats.clone().iter().filter(inherits) {
                self.update(&chat.id, None, |chat: &mut Chat| {
                    chat.classification = account.classification;
                    Ok(())
                })?;
            }
        }
        self.delete::<Account>(id, None)
    }

    /// Rejects a blocked person, whose block is stored in the row that would be deleted.
    pub fn delete_person(&mut self, id: &str, expected_version: Option<i64>) -> Result<()> {
        if self.expect::<Person>(id, expected_version)?.blocked {
            return Err(Error::conflict(
                "this person is blocked, and deleting them would lift the block; unblock them first",
            ));
        }
        self.copy_chat_blocks(id)?;
        self.delete_person_rows(id)
    }

    /// Deletes a person with their roles and identities. The caller must preserve any block.
    pub(crate) fn delete_person_rows(&mut self, id: &str) -> Result<()> {
        let before = self.topology.clone();
        self.delete_all::<Grant>(before.grants_of(id))?;
        self.delete_all::<Identity>(before.identities_of(id))?;
        self.delete::<Person>(id, None)
    }

    fn delete_all<'a, M: Configuration>(
        &mut self,
        mut entries: impl Iterator<Item = &'a Arc<M::Entry>>,
    ) -> Result<()> {
        entries.try_for_each(|entry| self.delete::<M>(Borrow::<M>::borrow(&**entry).id(), None))
    }
}
