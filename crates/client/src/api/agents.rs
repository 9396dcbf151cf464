//! Agent groups and the links between them.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "AgentGroup")]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub slug: String,
    pub name: String,
    pub description: Option<String>,
    pub model: Option<String>,
    pub classification_ceiling: Classification,
    pub is_main: bool,
    pub escalation_marker: Option<String>,
    pub links: Vec<String>,
    pub tools: ToolPolicy,
    pub instructions: Option<String>,
    pub reset_policy: ResetPolicy,
    pub time_zone: Option<String>,
    pub effective_time_zone: String,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct ToolPolicy {
    pub profile: Option<String>,
    pub allow: Vec<String>,
    pub deny: Vec<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ResetPolicy {
    pub idle_minutes: Option<i32>,
    pub daily_hour: Option<i32>,
    pub time_zone: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "AgentGroup")]
#[serde(rename_all = "camelCase")]
pub struct AgentSummary {
    pub slug: String,
    pub name: String,
    pub model: Option<String>,
    pub classification_ceiling: Classification,
    pub is_main: bool,
    #[arguments(first: 1)]
    pub wirings: WiringCount,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "AgentGroup")]
pub struct AgentSlug {
    pub slug: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "AgentGroup")]
pub struct AgentLinks {
    pub slug: String,
    pub links: Vec<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "AgentGroup")]
pub struct AgentId {
    pub id: Id,
    pub slug: String,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct AgentGroupFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone)]
pub struct CreateAgentGroupInput {
    pub slug: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub instructions: Option<String>,
    pub model: Option<String>,
    pub classification_ceiling: Option<Classification>,
    pub is_main: Option<bool>,
    pub escalation_marker: Option<String>,
    pub time_zone: Option<String>,
}

#[derive(cynic::InputObject, Clone)]
pub struct UpdateAgentGroupInput {
    pub name: Option<String>,
    pub description: Option<String>,
    pub instructions: Option<String>,
    pub model: Option<String>,
    pub classification_ceiling: Option<Classification>,
    pub is_main: Option<bool>,
    pub escalation_marker: Option<String>,
    pub time_zone: Option<String>,
}

list_operation! {
    ListAgents: agent_groups(AgentGroupFilter) -> "AgentGroupConnection" of AgentSummary ordered by ConfigurationOrder
}

list_operation! {
    ListAgentIds: agent_groups(AgentGroupFilter) -> "AgentGroupConnection" of AgentId ordered by ConfigurationOrder
}

operation! {
    query GetAgent { pub slug: String }
    agent_group(slug: $slug) -> Option<Agent>
}

operation! {
    mutation CreateAgent { pub input: CreateAgentGroupInput }
    create_agent_group(input: $input) -> Agent
}

operation! {
    mutation UpdateAgent { pub slug: String, pub input: UpdateAgentGroupInput }
    update_agent_group(slug: $slug, input: $input) -> Agent
}

operation! {
    mutation DeleteAgent { pub slug: String, pub cascade: bool }
    delete_agent_group(slug: $slug, cascade: $cascade) -> Id
}

operation! {
    mutation LinkAgents { pub from: String, pub to: String }
    link_agents(from: $from, to: $to) -> AgentLinks
}

operation! {
    mutation UnlinkAgents { pub from: String, pub to: String }
    unlink_agents(from: $from, to: $to) -> AgentLinks
}
