//! People, their identities and their roles.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Applier, ApplyResult, apply_each, document_error};
use crate::document::model as file;
use crate::document::validation::WithPath;
use crate::error::Result;
use crate::routing::address::Address;
use crate::routing::topology::{Grant, Person};

impl Applier<'_> {
    pub(super) fn apply_people(&mut self, people: &[file::Person]) -> ApplyResult {
        let mut entry_indexes = HashMap::new();
        let mut identities = Vec::new();
        for (index, person) in people.iter().enumerate() {
            let mut own = Vec::new();
            apply_each(&person.identities, |text| {
                let address = Address::parse("identities", text)?;
                if entry_indexes.insert(address.clone(), index).is_some_and(|other| other != index)
                {
                    let message = format!("`{address}` belongs to two people; merge their entries");
                    return Err(document_error(message).into());
                }
                own.push(address);
                Ok(())
            })
            .at_path("identities")
            .at_path(index)?;
            identities.push(own);
        }
        for (index, own) in identities.iter().enumerate() {
            own.iter()
                .try_for_each(|address| self.split_linked_person(address, index, &entry_indexes))
                .at_path(index)?;
        }
        let mut entries = people.iter().zip(&identities).enumerate();
        entries.try_for_each(|(index, (person, own))| self.apply_person(person, own).at_path(index))
    }

    /// Handles a person whose identities are in several entries. The existing roles cannot be
    /// attributed to one entry, so `prune` deletes the person and each entry creates a new one.
    fn split_linked_person(
        &mut self,
        address: &Address,
        index: usize,
        entry_indexes: &HashMap<Address, usize>,
    ) -> Result<()> {
        // An import never lifts a local block.
        let is_deletable =
            |person: &&Arc<Person>| !(person.blocked && self.options.preserve_omitted);
        let Some(id) =
            self.draft.person_of(address).filter(is_deletable).map(|person| person.id.clone())
        else {
            return Ok(());
        };
        let is_in_other_entry =
            |linked: &Address| entry_indexes.get(linked).is_some_and(|other| *other != index);
        match self.draft.addresses_of(&id).into_iter().find(is_in_other_entry) {
            Some(_) if self.options.prune => self.split_person(&id, entry_indexes),
            Some(linked) if !self.options.preserve_omitted => Err(document_error(format!(
                "`{address}` and `{linked}` are linked as one person; \
                 list them in one entry, or prune to split them"
            ))),
            _ => Ok(()),
        }
    }

    /// Deletes a person whose identities are in several entries. Those that are in no entry keep
    /// the person's block.
    fn split_person(&mut self, id: &str, entry_indexes: &HashMap<Address, usize>) -> Result<()> {
        let is_blocked = self.draft.row::<Person>(id)?.blocked;
        let mut unlisted = self.draft.addresses_of(id);
        unlisted.retain(|address| is_blocked && !entry_indexes.contains_key(address));
        self.draft.delete_person_rows(id)?;
        unlisted.iter().try_for_each(|address| {
            let person_id = self.draft.create(Person { blocked: true, ..Default::default() })?;
            self.draft.add_identity(&person_id, address)
        })
    }

    /// An import has no `merge` key. It may merge people who have no role that `entry` omits.
    fn may_merge(&self, entry: &file::Person, identities: &[Address]) -> bool {
        let draft = &*self.draft;
        let people = identities.iter().filter_map(|address| draft.person_of(address));
        let mut grants = people.flat_map(|person| draft.grants_of(&person.id));
        let is_listed = |grant: &Arc<Grant>| {
            let agent = grant.agent_group_id.as_ref().and_then(|id| draft.agents.get(id));
            let slug = agent.map(|agent| &agent.slug);
            entry.roles.iter().any(|one| one.role == grant.role && one.agent.as_ref() == slug)
        };
        entry.merge.unwrap_or_else(|| self.options.preserve_omitted && grants.all(is_listed))
    }

    fn apply_person(&mut self, entry: &file::Person, identities: &[Address]) -> ApplyResult {
        let on_several_people = self.may_merge(entry, identities).into();
        let (id, options) =
            (self.draft.link_identities(identities, on_several_people)?, self.options);
        self.draft.update(&id, None, |row: &mut Person| {
            // Two entries of an import may be one person here, so an existing name is kept.
            if row.name.is_none() || !options.preserve_omitted {
                row.name = entry.name.clone();
            }
            options.set(&mut row.blocked, entry.blocked, false);
            Ok(())
        })?;
        let rows = identities.iter().filter_map(|address| self.draft.identity(address));
        self.listed_ids.extend(rows.map(|row| row.id.to_string()).chain([id.to_string()]));
        apply_each(&entry.roles, |grant| {
            let agent_id = grant.agent.as_ref().map(|slug| self.get_agent_id(slug)).transpose();
            let agent_id = agent_id.at_path("agent")?;
            self.draft.grant_role(&id, grant.role, agent_id.as_deref())?;
            let row = self.draft.grant(&id, agent_id.as_deref(), grant.role);
            self.listed_ids.extend(row.map(|row| row.id.to_string()));
            Ok(())
        })
        .at_path("roles")
    }
}
