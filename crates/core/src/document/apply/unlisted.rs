//! The rows that a document does not list.

use std::borrow::Borrow;
use std::collections::BTreeSet;

use entity::Standing;

use super::{Applier, document_error};
use crate::document::reimport::Imported;
use crate::draft::{Change, Draft};
use crate::error::Result;
use crate::routing::address::Addressed;
use crate::routing::topology::*;

impl Applier<'_> {
    /// Returns the unlisted rows, or deletes them with `prune`. Child tables are processed first.
    pub(super) fn prune_unlisted(&mut self) -> Result<Vec<Row>> {
        if self.options.preserve_omitted {
            self.mark_preserved_rows();
        }
        if self.options.prune || self.options.preserve_omitted {
            self.preserve_blocked_people();
        }
        let steps = [
            Self::prune_table::<PolicyRow>,
            Self::prune_table::<Budget>,
            Self::prune_table::<Grant>,
            Self::prune_table::<Identity>,
            Self::prune_table::<Person>,
            Self::prune_table::<RuleRow>,
            Self::prune_table::<WiringRow>,
            Self::prune_table::<ChatSender>,
            Self::prune_table::<Alias>,
            Self::prune_table::<Chat>,
            Self::prune_accounts,
            Self::prune_table::<Link>,
            Self::prune_table::<Agent>,
        ];
        let kept: Result<Vec<_>> = steps.iter().map(|step| step(self)).collect();
        Ok(kept?.concat())
    }

    fn prune_table<M: Configuration>(&mut self) -> Result<Vec<Row>> {
        self.prune_with::<M>(|draft, id| draft.delete::<M>(id, None))
    }

    /// Deleting an account must not lower the classification of its chats.
    fn prune_accounts(&mut self) -> Result<Vec<Row>> {
        let before = self.draft.chats.clone();
        let kept = self.prune_with::<Account>(|draft, id| draft.delete_account(id, None))?;
        let has_inherited = |chat: &Chat| {
            before.get(&chat.id).is_some_and(|old| old.classification != chat.classification)
        };
        match self.draft.chats.iter().find(|chat| has_inherited(chat)) {
            // Applying the same file again would reset the inherited classification.
            Some(chat) if !self.options.preserve_omitted => Err(document_error(format!(
                "`{}` has its classification from an account that would be pruned; \
                 list the account, or give the chat a `classification`",
                chat.address()
            ))),
            _ => Ok(kept),
        }
    }

    fn prune_with<M: Configuration>(
        &mut self,
        delete: impl Fn(&mut Draft, &str) -> Result<()>,
    ) -> Result<Vec<Row>> {
        let table = M::table(self.draft).clone();
        let rows = table.iter().map(|entry| Borrow::<M>::borrow(&**entry));
        let mut unlisted = rows.filter(|row| !self.listed_ids.contains(row.id()));
        if self.options.prune {
            unlisted.try_for_each(|row| delete(self.draft, row.id()))?;
        }
        Ok(unlisted.map(|row| row.clone().into()).collect())
    }

    /// Returns the ids of the listed rows that an import created, now or earlier, from any source.
    pub(super) fn collect_created_ids(
        &self,
        previous: &Imported,
        others: &[Imported],
    ) -> BTreeSet<String> {
        let (draft, base) = (&*self.draft, self.draft.base());
        let inserted = draft.changes().iter().filter_map(|change| match change {
            Change::Insert(row) => Some(row.id()),
            _ => None,
        });
        let inserted: BTreeSet<_> = inserted.collect();
        // An identity counts as created if the import linked it to another.
        let old_person = |id: &str| base.identities.get(id).map(|row| &row.person_id);
        let is_newly_linked = |identity: &Identity| {
            let mut linked = draft.identities_of(&identity.person_id);
            linked.any(|other| old_person(&other.id) != old_person(&identity.id))
        };
        let is_created = |id: &&String| {
            let id = self.recreated_ids.get(*id).unwrap_or(id);
            inserted.contains(id.as_str())
                || draft.identities.get(id).is_some_and(|identity| is_newly_linked(identity))
                || others.iter().chain([previous]).any(|source| source.created_ids.contains(id))
        };
        self.listed_ids.iter().filter(is_created).cloned().collect()
    }

    /// Deletes the rows that grant access, that an import created, and that no source lists now.
    /// Agents and chats remain, with their history.
    pub(super) fn delete_withdrawn_rows(
        &mut self,
        previous: &Imported,
        others: &[Imported],
    ) -> Result<()> {
        let draft = &mut *self.draft;
        for id in previous.created_ids.iter().filter(|id| !self.listed_ids.contains(*id)) {
            if others.iter().any(|source| source.lists_row(id, draft)) {
                continue;
            }
            let admits = |sender: &ChatSender| sender.standing == Standing::Admitted;
            // A linked identity has the access of the person's other identities.
            let is_linked = |identity: &Identity| {
                let mut others = draft.identities_of(&identity.person_id);
                draft.people.get(&identity.person_id).is_some_and(|person| !person.blocked)
                    && others.any(|other| {
                        other.id != *id && previous.row_ids.contains(other.id.as_str())
                    })
            };
            if draft.identities.get(id).is_some_and(|identity| is_linked(identity)) {
                draft.delete::<Identity>(id, None)?;
            } else if draft.chat_senders.get(id).is_some_and(|sender| admits(sender)) {
                draft.delete::<ChatSender>(id, None)?;
            } else if draft.grants.get(id).is_some() {
                draft.delete::<Grant>(id, None)?;
            } else if draft.rules.get(id).is_some() {
                draft.delete::<RuleRow>(id, None)?;
            } else if draft.wirings.get(id).is_some() {
                draft.delete::<WiringRow>(id, None)?;
            } else if draft.links.get(id).is_some() {
                draft.delete::<Link>(id, None)?;
            }
        }
        Ok(())
    }

    /// A chat without a wiring was most likely registered by routing, so no source lists it.
    fn is_unwired_and_unlisted(&self, chat_id: &str) -> bool {
        self.options.preserve_omitted
            && !self.listed_ids.contains(chat_id)
            && self.draft.base().wirings_of_chat(chat_id).next().is_none()
    }

    /// Returns whether `prune` preserves `chat`. Deleting its blocks would expose it to the rules.
    pub(super) fn is_preserved(&self, chat: &Chat) -> bool {
        let mut senders = self.draft.senders_of(&chat.id).rows();
        let has_block = chat.blocked || senders.any(|row| row.standing == Standing::Blocked);
        self.is_unwired_and_unlisted(&chat.id) || (has_block && self.options.preserve_omitted)
    }

    /// Counts blocked people and their identities as listed, so that pruning lifts no block.
    fn preserve_blocked_people(&mut self) {
        let draft = &*self.draft;
        let blocked = draft.people.iter().filter(|person| person.blocked);
        let identities = blocked.flat_map(|person| draft.identities_of(&person.id));
        self.listed_ids
            .extend(identities.flat_map(|row| [row.id.to_string(), row.person_id.to_string()]));
    }

    /// Adds the preserved chats, their aliases and senders, and every block, budget and policy to `listed_ids`.
    fn mark_preserved_rows(&mut self) {
        let draft = &*self.draft;
        let chats = draft.chats.iter().filter(|row| self.is_preserved(row));
        let aliases = draft.aliases.iter().filter(|row| {
            draft.chats.get(&row.messaging_group_id).is_some_and(|chat| self.is_preserved(chat))
        });
        let senders = draft.chat_senders.iter().filter(|row| {
            row.standing == Standing::Blocked
                || self.is_unwired_and_unlisted(&row.messaging_group_id)
        });
        let preserved: Vec<_> = (chats.map(|row| row.id.to_string()))
            .chain(aliases.map(|row| row.id.to_string()))
            .chain(senders.map(|row| row.id.to_string()))
            .chain(draft.budgets.iter().map(|row| row.id.to_string()))
            .chain(draft.policies.iter().map(|row| row.id.to_string()))
            .collect();
        self.listed_ids.extend(preserved);
    }
}
