//! People, their identities and their roles.

use std::sync::Arc;

use async_graphql::{Context, ID, InputObject, MaybeUndefined, Object, SimpleObject};
use entity::PersonId;

use super::edited;
use crate::arguments::{Search, Time, set, set_or_clear, time};
use crate::connection::{Connection, connection};
use crate::enums::Role;
use crate::ordering::{ConfigurationOrder, TimeRangeInput, is_created_within};
use crate::service;
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::topology::{self, Grant, Selection, Topology};

/// A role that a person holds.
#[derive(SimpleObject)]
pub struct RoleGrant {
    /// The role.
    pub role: Role,
    /// The slug of the agent that it holds with; null for every agent.
    pub agent: Option<String>,
}

pub struct Person(pub Arc<topology::Person>);

/// One human, behind one or more identities.
#[Object]
impl Person {
    /// Its UUID.
    pub async fn id(&self) -> ID {
        ID::from(&self.0.id)
    }

    /// Their name.
    async fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// Whether all their messages are dropped.
    async fn blocked(&self) -> bool {
        self.0.blocked
    }

    /// Their addresses.
    async fn identities(&self, ctx: &Context<'_>) -> Vec<String> {
        printed_identities(&service(ctx).topology(), &self.0.id)
    }

    /// Their roles.
    async fn roles(&self, ctx: &Context<'_>) -> Vec<RoleGrant> {
        let topology = service(ctx).topology();
        let slug =
            |grant: &Grant| Some(topology.agents.get(grant.agent_group_id.as_ref()?)?.slug.clone());
        topology
            .grants_of(&self.0.id)
            .map(|grant| RoleGrant { role: grant.role.into(), agent: slug(grant) })
            .collect()
    }

    /// Rises with every change; pass it as `expectedVersion` to reject a stale edit.
    async fn version(&self) -> i64 {
        self.0.version
    }

    /// When it was created.
    async fn created_at(&self) -> Time {
        time(self.0.created_at)
    }

    /// When it last changed.
    async fn updated_at(&self) -> Time {
        time(self.0.updated_at)
    }
}

connection! {
    /// A page of people.
    PersonConnection(Person)
}

/// Narrows a list of people.
#[derive(Default, InputObject)]
pub struct PersonFilter {
    /// Text in the name or an identity.
    pub search: Option<String>,
    /// A role that they hold.
    pub role: Option<Role>,
    /// The slug of an agent that they hold a role with, globally or not.
    pub agent: Option<String>,
    /// Whether they are blocked.
    pub blocked: Option<bool>,
    #[graphql(flatten)]
    pub range: TimeRangeInput,
}

/// A new person.
#[derive(InputObject)]
pub struct CreatePersonInput {
    /// At least one address, none of which belongs to a person yet.
    pub identities: Vec<String>,
    /// Their name.
    pub name: Option<String>,
    /// Drops all their messages.
    pub blocked: Option<bool>,
}

/// An omitted field stays as it is.
#[derive(InputObject)]
pub struct UpdatePersonInput {
    /// Their name.
    pub name: MaybeUndefined<String>,
    /// Drops all their messages.
    pub blocked: Option<bool>,
    /// Refuses the edit with CONFLICT unless the row is still at this version.
    pub expected_version: Option<i64>,
}

impl UpdatePersonInput {
    pub fn apply(self, draft: &mut Draft, id: &str) -> Result<()> {
        draft.update(id, self.expected_version, |person: &mut topology::Person| {
            set_or_clear(&mut person.name, self.name);
            set(&mut person.blocked, self.blocked);
            Ok(())
        })
    }
}

/// The arguments of `grantRole` and `revokeRole`.
#[derive(InputObject)]
pub struct RoleChange {
    /// An identity of the person.
    identity: String,
    /// The role.
    role: Role,
    /// The slug of the agent that it holds with; by default every agent.
    agent: Option<String>,
}

impl RoleChange {
    pub fn grant(self, draft: &mut Draft) -> Result<PersonId> {
        let id = draft.ensure_person(&Address::parse("identity", &self.identity)?)?;
        let agent_id = scope(draft, self.agent.as_deref())?;
        draft.grant_role(&id, self.role.into(), agent_id.as_deref()).map(|()| id)
    }

    pub fn revoke(self, draft: &mut Draft) -> Result<PersonId> {
        let address = Address::parse("identity", &self.identity)?;
        let person =
            draft.person_of(&address).ok_or_else(|| Error::not_found("identity", &address))?;
        let (id, agent_id) = (person.id.clone(), scope(draft, self.agent.as_deref())?);
        draft.revoke_role(&id, self.role.into(), agent_id.as_deref()).map(|()| id)
    }
}

/// The arguments of `linkIdentities`.
#[derive(InputObject)]
pub struct IdentityLinkChange {
    /// The identities that become one person.
    identities: Vec<String>,
    /// Allows identities of different people.
    merge: Option<bool>,
}

impl IdentityLinkChange {
    pub fn apply(self, draft: &mut Draft) -> Result<PersonId> {
        draft.link_identities(&addresses(&self.identities)?, self.merge.unwrap_or(false).into())
    }
}

fn printed_identities(topology: &Topology, person_id: &str) -> Vec<String> {
    topology.addresses_of(person_id).iter().map(Address::to_string).collect()
}

fn addresses(identities: &[String]) -> Result<Vec<Address>> {
    limits::check_limit("identities", identities.len(), limits::MAX_LIST_LENGTH, "identities")?;
    match identities {
        [] => Err(Error::bad_input("identities", "name at least one")),
        _ => identities.iter().map(|identity| Address::parse("identities", identity)).collect(),
    }
}

fn scope(topology: &Topology, agent: Option<&str>) -> Result<Option<entity::AgentGroupId>> {
    agent.map(|slug| topology.agent(slug).map(|agent| agent.id.clone())).transpose()
}

async fn edit(
    ctx: &Context<'_>,
    edit: impl FnOnce(&mut Draft) -> Result<PersonId> + Send + 'static,
) -> Result<Person> {
    edited::<topology::Person>(ctx, edit).await.map(Person)
}

#[derive(Default)]
pub struct PersonQuery;

#[Object]
impl PersonQuery {
    /// The person with this id, or with this identity.
    async fn person(
        &self,
        ctx: &Context<'_>,
        id: Option<ID>,
        identity: Option<String>,
    ) -> Result<Option<Person>> {
        let topology = service(ctx).get_configuration()?;
        let person = match (id, identity) {
            (Some(id), None) => topology.people.get(&id),
            (None, Some(identity)) => topology.person_of(&Address::parse("identity", &identity)?),
            _ => return Err(Error::bad_input("id", "give either `id` or `identity`")),
        };
        Ok(person.cloned().map(Person))
    }

    /// People.
    async fn people(
        &self,
        ctx: &Context<'_>,
        first: Option<i32>,
        after: Option<String>,
        filter: Option<PersonFilter>,
        order_by: Option<ConfigurationOrder>,
    ) -> Result<PersonConnection> {
        let (filter, topology) = (filter.unwrap_or_default(), service(ctx).get_configuration()?);
        let (role, agent_id) = (filter.role, scope(&topology, filter.agent.as_deref())?);
        let by_role = (role.is_some() || agent_id.is_some()).then(|| topology.clone());
        let fits = move |grant: &Grant| {
            role.is_none_or(|role| grant.role == role.into())
                && grant
                    .agent_group_id
                    .as_ref()
                    .zip(agent_id.as_ref())
                    .is_none_or(|(actual, expected)| actual == expected)
        };
        let people = Selection::from(topology.people.all())
            .keep(filter.blocked, |person, blocked| person.blocked == *blocked)
            .keep(by_role, move |person, topology| {
                topology.grants_of(&person.id).any(|grant| fits(grant))
            })
            .keep(Search::new(filter.search.as_deref())?, move |person, search| {
                search.finds([person.name.as_deref()])
                    || search
                        .finds(printed_identities(&topology, &person.id).iter().map(String::as_str))
            })
            .keep(filter.range.into_bounded(), is_created_within);
        Connection::in_order(people, first, after, order_by, Person).map(PersonConnection)
    }
}

#[derive(Default)]
pub struct PersonMutation;

#[Object]
impl PersonMutation {
    /// Creates a person.
    async fn create_person(&self, ctx: &Context<'_>, input: CreatePersonInput) -> Result<Person> {
        edit(ctx, move |draft| {
            let person = topology::Person {
                name: input.name,
                blocked: input.blocked.unwrap_or(false),
                ..Default::default()
            };
            let id = draft.create(person)?;
            addresses(&input.identities)?
                .iter()
                .try_for_each(|address| draft.add_identity(&id, address))?;
            Ok(id)
        })
        .await
    }

    /// Renames, blocks or unblocks a person.
    async fn update_person(
        &self,
        ctx: &Context<'_>,
        id: ID,
        input: UpdatePersonInput,
    ) -> Result<Person> {
        edit(ctx, move |draft| input.apply(draft, &id).map(|()| id.0.into())).await
    }

    /// Deletes a person with their identities and roles. Their messages stay. A blocked person is a CONFLICT.
    async fn delete_person(
        &self,
        ctx: &Context<'_>,
        id: ID,
        expected_version: Option<i64>,
    ) -> Result<ID> {
        service(ctx)
            .edit(move |draft| draft.delete_person(&id, expected_version).map(|()| id))
            .await
    }

    /// Grants a role to the person behind an identity. Without `agent`, the role holds for every agent.
    async fn grant_role(
        &self,
        ctx: &Context<'_>,
        identity: String,
        role: Role,
        agent: Option<String>,
    ) -> Result<Person> {
        edit(ctx, move |draft| RoleChange { identity, role, agent }.grant(draft)).await
    }

    /// Takes a role away.
    async fn revoke_role(
        &self,
        ctx: &Context<'_>,
        identity: String,
        role: Role,
        agent: Option<String>,
    ) -> Result<Person> {
        edit(ctx, move |draft| RoleChange { identity, role, agent }.revoke(draft)).await
    }

    /// Makes these identities one person. Of their per-person sessions the oldest continues, and the others close.
    async fn link_identities(
        &self,
        ctx: &Context<'_>,
        identities: Vec<String>,
        #[graphql(
            desc = "Allows identities of different people, who become one with the roles of all. Without it, that is a CONFLICT."
        )]
        merge: Option<bool>,
    ) -> Result<Person> {
        edit(ctx, move |draft| IdentityLinkChange { identities, merge }.apply(draft)).await
    }

    /// Takes an identity from its person, whose per-person sessions close. Returns that person. A blocked identity stays blocked.
    async fn unlink_identity(&self, ctx: &Context<'_>, identity: String) -> Result<Person> {
        edit(ctx, move |draft| draft.unlink_identity(&Address::parse("identity", &identity)?)).await
    }
}
