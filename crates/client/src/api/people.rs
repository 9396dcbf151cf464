//! People, their identities and their roles.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
pub struct Person {
    pub id: Id,
    pub identities: Vec<String>,
    pub name: Option<String>,
    pub blocked: bool,
    pub roles: Vec<RoleGrant>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct RoleGrant {
    pub role: Role,
    pub agent: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Erasure {
    pub message_count: i32,
    pub sessions: Vec<SessionId>,
    pub quarantined_files: Vec<String>,
    pub pending_session_count: i32,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct PersonFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct UpdatePersonInput {
    pub name: Option<String>,
    pub blocked: Option<bool>,
}

list_operation! {
    ListPeople: people(PersonFilter) -> "PersonConnection" of Person ordered by ConfigurationOrder
}

operation! {
    query GetPerson { pub identity: String }
    person(identity: $identity) -> Option<Person>
}

operation! {
    mutation GrantRole { pub identity: String, pub role: Role, pub agent: Option<String> }
    grant_role(identity: $identity, role: $role, agent: $agent) -> Person
}

operation! {
    mutation RevokeRole { pub identity: String, pub role: Role, pub agent: Option<String> }
    revoke_role(identity: $identity, role: $role, agent: $agent) -> Person
}

operation! {
    mutation LinkIdentities { pub identities: Vec<String>, pub merge: bool }
    link_identities(identities: $identities, merge: $merge) -> Person
}

operation! {
    mutation UnlinkIdentity { pub identity: String }
    unlink_identity(identity: $identity) -> Person
}

operation! {
    mutation UpdatePerson { pub id: Id, pub input: UpdatePersonInput }
    update_person(id: $id, input: $input) -> Person
}

operation! {
    mutation DeletePerson { pub id: Id }
    delete_person(id: $id) -> Id
}

operation! {
    mutation ErasePerson { pub identity: String }
    erase_person(identity: $identity) -> Erasure
}
