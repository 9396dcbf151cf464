//! Wirings and their trigger rules.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Wiring {
    pub id: Id,
    pub messaging_group: WiredChat,
    pub agent_group: AgentSlug,
    pub session_mode: SessionMode,
    pub session_name: Option<String>,
    pub priority: i32,
    pub fallthrough: bool,
    pub enabled: bool,
    pub version: i32,
    pub trigger_rules: TriggerRules,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessagingGroup")]
#[serde(rename_all = "camelCase")]
pub struct WiredChat {
    pub jid: String,
    pub account: String,
    pub sender_policy: SenderPolicy,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Wiring")]
#[serde(rename_all = "camelCase")]
pub struct WiringSummary {
    pub id: Id,
    pub messaging_group: ChatAddress,
    pub agent_group: AgentSlug,
    pub session_mode: SessionMode,
    pub session_name: Option<String>,
    pub priority: i32,
    pub fallthrough: bool,
    pub enabled: bool,
    pub trigger_rules: TriggerSummary,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TriggerRules {
    pub error: Option<String>,
    pub engage: Engage,
    pub pattern: Option<String>,
    pub names: Vec<String>,
    pub include_senders: Vec<String>,
    pub exclude_senders: Vec<String>,
    pub sender_scope: SenderScope,
    pub when_ignored: WhenIgnored,
    pub allow_bots: bool,
    pub sticky_seconds: i32,
    pub sticky_thread_seconds: i32,
    pub debounce_ms: Option<i32>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "TriggerRules")]
pub struct TriggerSummary {
    pub engage: Engage,
    pub pattern: Option<String>,
    pub error: Option<String>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct WiringFilter {
    pub search: Option<String>,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct TriggerRulesInput {
    pub engage: Option<Engage>,
    pub pattern: Option<String>,
    pub names: Option<Vec<String>>,
    pub include_senders: Option<Vec<String>>,
    pub exclude_senders: Option<Vec<String>>,
    pub sender_scope: Option<SenderScope>,
    pub when_ignored: Option<WhenIgnored>,
    pub allow_bots: Option<bool>,
    pub sticky_seconds: Option<i32>,
    pub sticky_thread_seconds: Option<i32>,
    pub debounce_ms: Option<i32>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct CreateWiringInput {
    pub agent: String,
    pub chat: String,
    pub account: Option<String>,
    pub fallthrough: Option<bool>,
    pub session_mode: Option<SessionMode>,
    pub session_name: Option<String>,
    pub trigger_rules: Option<TriggerRulesInput>,
    pub priority: Option<i32>,
    pub enabled: Option<bool>,
}

#[derive(cynic::InputObject, Clone)]
pub struct UpdateWiringInput {
    pub fallthrough: Option<bool>,
    pub session_mode: Option<SessionMode>,
    pub session_name: Option<String>,
    pub trigger_rules: Option<TriggerRulesInput>,
    pub priority: Option<i32>,
    pub enabled: Option<bool>,
    pub expected_version: Option<i32>,
}

list_operation! {
    ListWirings: wirings(WiringFilter) -> "WiringConnection" of WiringSummary ordered by RouteOrder
}

list_operation! {
    FindWirings: wirings(WiringFilter) -> "WiringConnection" of Wiring ordered by RouteOrder
}

operation! {
    mutation UpdateWiring { pub id: Id, pub input: UpdateWiringInput }
    update_wiring(id: $id, input: $input) -> Wiring
}

operation! {
    mutation DeleteWiring { pub id: Id }
    delete_wiring(id: $id) -> Id
}
