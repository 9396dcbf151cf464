//! An installation's state.

use super::*;

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "Query", variables = "GetHealth")]
pub struct Health {
    pub viewer: Viewer,
    pub connectors: Vec<Connector>,
    pub supervised_agents: Vec<SupervisedAgent>,
    #[arguments(filter: { status: PENDING })]
    pub tool_approvals: ToolApprovalCount,
    #[arguments(first: 100)]
    pub findings: FindingConnection,
    #[arguments(first: 100)]
    pub isolation_policies: IsolationPolicyConnection,
    pub agent_groups: AgentGroupCount,
    pub messaging_groups: MessagingGroupCount,
    pub wirings: WiringCount,
    pub routing_rules: RoutingRuleCount,
    pub approvals: ApprovalCount,
    #[cynic(rename = "turns", alias)]
    #[arguments(filter: { status: DEAD })]
    pub dead_turns: TurnCount,
    pub failed_events: FailedEventCount,
    #[cynic(rename = "outboundMessages", alias)]
    #[arguments(filter: { status: FAILED })]
    pub failed_replies: OutboundMessageCount,
    #[cynic(rename = "outboundMessages", alias)]
    #[arguments(filter: { status: BLOCKED })]
    pub blocked_replies: OutboundMessageCount,
    #[cynic(rename = "outboundMessages", alias)]
    #[arguments(filter: { status: PENDING })]
    pub pending_replies: OutboundMessageCount,
    #[cynic(rename = "messagingGroups", alias)]
    #[arguments(filter: { hasRoute: false, blocked: false })]
    pub unrouted_chats: MessagingGroupCount,
    #[cynic(rename = "sessions", alias)]
    #[arguments(filter: { waiting: true })]
    pub waiting_sessions: SessionCount,
}

#[derive(cynic::QueryFragment)]
pub struct Viewer {
    pub server_version: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Connector {
    pub channel_type: String,
    pub account: String,
    pub state: ConnectorState,
    pub bot_name: Option<String>,
    pub last_error: Option<String>,
    pub last_error_at: Option<Timestamp>,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum SupervisedAgentState {
    Running,
    Failing,
    Stopped,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SupervisedAgent {
    pub agent: String,
    pub node: String,
    pub state: SupervisedAgentState,
    pub restart_count: i32,
    pub last_error: Option<String>,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "ToolApprovalConnection")]
pub struct ToolApprovalCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "AgentGroupConnection")]
pub struct AgentGroupCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "MessagingGroupConnection")]
pub struct MessagingGroupCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "WiringConnection")]
#[serde(rename_all = "camelCase")]
pub struct WiringCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "RoutingRuleConnection")]
pub struct RoutingRuleCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "ApprovalConnection")]
pub struct ApprovalCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "TurnConnection")]
pub struct TurnCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "OutboundMessageConnection")]
pub struct OutboundMessageCount {
    pub total_count: i32,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "SessionConnection")]
pub struct SessionCount {
    pub total_count: i32,
}

#[derive(cynic::QueryVariables)]
pub struct GetHealth {}

impl_operation!(query GetHealth, Health => Health, std::convert::identity);

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "Query", variables = "ListQuarantinedFiles")]
pub struct Quarantine {
    pub quarantined_files: Vec<String>,
}

#[derive(cynic::QueryVariables)]
pub struct ListQuarantinedFiles {}

impl_operation!(query ListQuarantinedFiles, Quarantine => Quarantine, std::convert::identity);
