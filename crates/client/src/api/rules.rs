//! Routing rules.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "RoutingRule")]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    pub id: Id,
    pub agent_group: AgentSlug,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub space: Option<String>,
    pub sender_role: Option<String>,
    pub sender: Option<String>,
    pub is_group: Option<bool>,
    pub priority: i32,
    pub session_mode: SessionMode,
    pub session_name: Option<String>,
    pub sender_policy: SenderPolicy,
    pub enabled: bool,
    pub version: i32,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "RoutingRule")]
#[serde(rename_all = "camelCase")]
pub struct RuleDetails {
    #[cynic(spread)]
    #[serde(flatten)]
    pub rule: Rule,
    pub trigger_rules: TriggerRules,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct RoutingRuleFilter {
    pub search: Option<String>,
    pub agent: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone)]
pub struct CreateRoutingRuleInput {
    pub agent: String,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub space: Option<String>,
    pub sender_role: Option<String>,
    pub sender: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: Option<SenderPolicy>,
    pub session_mode: Option<SessionMode>,
    pub session_name: Option<String>,
    pub trigger_rules: Option<TriggerRulesInput>,
    pub priority: Option<i32>,
    pub enabled: Option<bool>,
}

#[derive(cynic::InputObject, Clone)]
pub struct UpdateRoutingRuleInput {
    pub agent: Option<String>,
    pub channel_type: Option<String>,
    pub account: Option<String>,
    pub space: Option<String>,
    pub sender_role: Option<String>,
    pub sender: Option<String>,
    pub is_group: Option<bool>,
    pub sender_policy: Option<SenderPolicy>,
    pub session_mode: Option<SessionMode>,
    pub session_name: Option<String>,
    pub trigger_rules: Option<TriggerRulesInput>,
    pub priority: Option<i32>,
    pub enabled: Option<bool>,
    pub expected_version: Option<i32>,
}

list_operation! {
    ListRules: routing_rules(RoutingRuleFilter) -> "RoutingRuleConnection" of Rule ordered by RouteOrder
}

operation! {
    query GetRule { pub id: Id }
    routing_rule(id: $id) -> Option<RuleDetails>
}

operation! {
    mutation CreateRule { pub input: CreateRoutingRuleInput }
    create_routing_rule(input: $input) -> RuleDetails
}

operation! {
    mutation UpdateRule { pub id: Id, pub input: UpdateRoutingRuleInput }
    update_routing_rule(id: $id, input: $input) -> RuleDetails
}

operation! {
    mutation DeleteRule { pub id: Id }
    delete_routing_rule(id: $id) -> Id
}
