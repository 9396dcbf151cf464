//! Isolation policies.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct IsolationPolicy {
    pub id: Id,
    pub name: String,
    pub first: ChatSelector,
    pub second: ChatSelector,
    pub min_level: i32,
    pub error: Option<String>,
    pub violation: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChatSelector {
    pub chats: Option<Vec<String>>,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub classification: Option<Classification>,
    pub is_open: Option<bool>,
}

#[derive(cynic::QueryFragment)]
pub struct IsolationPolicyConnection {
    pub nodes: Vec<IsolationPolicy>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct ChatSelectorInput {
    pub chats: Option<Vec<String>>,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub classification: Option<Classification>,
    pub is_open: Option<bool>,
}

#[derive(cynic::InputObject, Clone)]
pub struct CreateIsolationPolicyInput {
    pub name: String,
    pub first: ChatSelectorInput,
    pub second: ChatSelectorInput,
    pub min_level: Option<i32>,
}

#[derive(cynic::InputObject, Clone)]
pub struct UpdateIsolationPolicyInput {
    pub first: Option<ChatSelectorInput>,
    pub second: Option<ChatSelectorInput>,
    pub min_level: Option<i32>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct IsolationPolicyFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListPolicies: isolation_policies(IsolationPolicyFilter) -> "IsolationPolicyConnection" of IsolationPolicy ordered by ConfigurationOrder
}

operation! {
    query GetPolicy { pub name: String }
    isolation_policy(name: $name) -> Option<IsolationPolicy>
}

operation! {
    mutation CreatePolicy { pub input: CreateIsolationPolicyInput }
    create_isolation_policy(input: $input) -> IsolationPolicy
}

operation! {
    mutation UpdatePolicy { pub id: Id, pub input: UpdateIsolationPolicyInput }
    update_isolation_policy(id: $id, input: $input) -> IsolationPolicy
}

operation! {
    mutation DeletePolicy { pub id: Id }
    delete_isolation_policy(id: $id) -> Id
}
