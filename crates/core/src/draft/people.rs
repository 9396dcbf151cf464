//! People, their identities and their roles.

use entity::{PersonId, Role, Standing};

use super::Draft;
use crate::error::{ConflictReason, Error, Result};
use crate::routing::address::Address;
use crate::routing::topology::{Grant, Identity, Person};

/// What linking does when the identities belong to more than one person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnSeveralPeople {
    Reject,
    /// The oldest person gets the identities, roles and block of the others.
    Merge,
}

impl From<bool> for OnSeveralPeople {
    fn from(merge: bool) -> Self {
        if merge { Self::Merge } else { Self::Reject }
    }
}

impl Draft {
    /// Returns the id of the person who has this identity, and creates one if there is none.
    pub fn ensure_person(&mut self, address: &Address) -> Result<PersonId> {
        if let Some(identity) = self.identity(address) {
            return Ok(identity.person_id.clone());
        }
        let person_id = self.create(Person::default())?;
        self.add_identity(&person_id, address)?;
        Ok(person_id)
    }

    pub fn add_identity(&mut self, person_id: &str, address: &Address) -> Result<()> {
        let Address { platform: channel_type, id: platform_id } = address.clone();
        let person_id = person_id.to_owned();
        self.create(Identity {
            person_id: person_id.into(),
            channel_type,
            platform_id,
            ..Default::default()
        })
        .map(drop)
    }

    /// Makes `addresses`, and the identities linked to them, one person. Returns that person's id.
    pub fn link_identities(
        &mut self,
        addresses: &[Address],
        on_several_people: OnSeveralPeople,
    ) -> Result<PersonId> {
        let first =
            addresses.first().ok_or_else(|| Error::bad_input("identities", "name at least one"))?;
        if on_several_people == OnSeveralPeople::Reject {
            self.check_single_person(addresses)?;
        }
        let people = addresses.iter().filter_map(|address| self.person_of(address));
        let oldest = people
            .min_by_key(|person| (person.created_at, &person.id))
            .map(|person| person.id.clone());
        let person_id = oldest.map_or_else(|| self.ensure_person(first), Ok)?;
        for address in addresses {
            match self.identity(address).map(|identity| identity.person_id.clone()) {
                None => self.add_identity(&person_id, address)?,
                Some(other) if other != person_id => self.merge_people(&other, &person_id)?,
                Some(_) => {}
            }
        }
        Ok(person_id)
    }

    fn check_single_person(&self, addresses: &[Address]) -> Result<()> {
        let mut owned = addresses.iter().filter_map(|one| Some((one, self.person_of(one)?)));
        let Some((first, first_person)) = owned.next() else { return Ok(()) };
        let Some((second, second_person)) = owned.find(|(_, one)| one.id != first_person.id) else {
            return Ok(());
        };
        let describe = |address: &Address, person: &Person| {
            let roles = self.grants_of(&person.id).map(|grant| grant.role.as_str());
            let details = person.name.as_deref().into_iter().chain(roles);
            let details: Vec<_> = details.chain(person.blocked.then_some("blocked")).collect();
            match details.is_empty() {
                true => format!("`{address}`"),
                false => format!("`{address}` ({})", details.join(", ")),
            }
        };
        Err(ConflictReason::DifferentPeople.into_error(format!(
            "{} and {} belong to different people; set `merge` to make them one person, with the \
             roles and sessions of both",
            describe(first, first_person),
            describe(second, second_person)
        )))
    }

    fn merge_people(&mut self, from: &str, into: &str) -> Result<()> {
        let merged: Person = self.row(from)?;
        for identity in self.identities_of(from).cloned().collect::<Vec<_>>() {
            self.update(&identity.id, None, |row: &mut Identity| {
                row.person_id = into.into();
                Ok(())
            })?;
        }
        for grant in self.grants_of(from).cloned().collect::<Vec<_>>() {
            // The row moves, since an import knows the roles that it gave by their ids.
            if self.grant(into, grant.agent_group_id.as_deref(), grant.role).is_none() {
                self.update(&grant.id, None, |row: &mut Grant| {
                    row.person_id = into.into();
                    Ok(())
                })?;
            }
        }
        self.update(into, None, |person: &mut Person| {
            person.blocked |= merged.blocked;
            person.name = person.name.take().or(merged.name);
            Ok(())
        })?;
        self.delete_person_rows(from)
    }

    /// Removes one identity from its person, who keeps their roles, and returns that person's id.
    /// The identity of a blocked person becomes a blocked person of its own.
    pub fn unlink_identity(&mut self, address: &Address) -> Result<PersonId> {
        let identity =
            self.identity(address).ok_or_else(|| Error::not_found("identity", address))?.clone();
        if self.identities_of(&identity.person_id).count() == 1 {
            return Err(Error::conflict(format!(
                "`{address}` is this person's only identity; delete the person"
            )));
        }
        self.copy_chat_blocks(&identity.person_id)?;
        self.delete::<Identity>(&identity.id, None)?;
        if self.row::<Person>(&identity.person_id)?.blocked {
            let person_id = self.create(Person { blocked: true, ..Default::default() })?;
            self.add_identity(&person_id, address)?;
        }
        Ok(identity.person_id.clone())
    }

    /// A block of one identity in a chat applies to every linked identity. This gives each of
    /// them a block of its own, so that removing the link lifts none.
    pub(super) fn copy_chat_blocks(&mut self, person_id: &str) -> Result<()> {
        let addresses = self.addresses_of(person_id);
        let blocks = self.chat_senders.iter().filter(|row| {
            row.standing == Standing::Blocked
                && addresses.contains(&Address::new(&row.channel_type, &row.platform_id))
        });
        let chats = blocks.filter_map(|row| self.chats.get(&row.messaging_group_id));
        for chat in chats.cloned().collect::<Vec<_>>() {
            for address in addresses.iter().filter(|one| one.platform == chat.channel_type) {
                self.set_standing(&chat.id, address, Some(Standing::Blocked))?;
            }
        }
        Ok(())
    }

    /// Granting a role that the person has changes nothing.
    pub fn grant_role(
        &mut self,
        person_id: &str,
        role: Role,
        agent_id: Option<&str>,
    ) -> Result<()> {
        if self.grant(person_id, agent_id, role).is_none() {
            let (person_id, agent_group_id) = (person_id.to_owned(), agent_id.map(str::to_owned));
            self.create(Grant {
                person_id: person_id.into(),
                agent_group_id: agent_group_id.map(Into::into),
                role,
                ..Default::default()
            })?;
        }
        Ok(())
    }

    pub fn revoke_role(
        &mut self,
        person_id: &str,
        role: Role,
        agent_id: Option<&str>,
    ) -> Result<()> {
        let grant = self.grant(person_id, agent_id, role).map(|grant| grant.id.clone());
        let grant = grant.ok_or_else(|| Error::not_found("role grant", role))?;
        self.delete::<Grant>(&grant, None)
    }
}
