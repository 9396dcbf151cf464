//! Configuration changes as data, and their effects on isolation.

use super::*;

#[derive(cynic::InputObject, Clone)]
pub enum ChangeInput {
    CreateAgentGroup(CreateAgentGroupInput),
    UpdateAgentGroup(AgentGroupChange),
    DeleteAgentGroup(String),
    LinkAgents(LinkChange),
    UnlinkAgents(LinkChange),
    CreateMessagingGroup(CreateMessagingGroupInput),
    UpdateMessagingGroup(MessagingGroupChange),
    DeleteMessagingGroup(ChatInput),
    CreateWiring(CreateWiringInput),
    UpdateWiring(WiringChange),
    DeleteWiring(Id),
    CreateRoutingRule(CreateRoutingRuleInput),
    UpdateRoutingRule(RoutingRuleChange),
    DeleteRoutingRule(Id),
    PauseChat(PauseChange),
    ResumeChat(ChatInput),
    SetChatSender(ChatSenderChange),
    GrantRole(RoleChange),
    RevokeRole(RoleChange),
    LinkIdentities(IdentityLinkChange),
    UnlinkIdentity(String),
    UpdatePerson(PersonChange),
    DeletePerson(Id),
    UpdateSettings(UpdateSettingsInput),
    CreateIsolationPolicy(CreateIsolationPolicyInput),
    UpdateIsolationPolicy(IsolationPolicyChange),
    DeleteIsolationPolicy(Id),
}

#[derive(cynic::InputObject, Clone)]
pub struct PauseChange {
    pub chat: String,
    pub account: Option<String>,
    pub minutes: Option<i32>,
    pub reason: Option<String>,
}

#[derive(cynic::InputObject, Clone)]
pub struct ChatSenderChange {
    pub chat: String,
    pub account: Option<String>,
    pub sender: String,
    pub standing: Option<Standing>,
}

#[derive(cynic::InputObject, Clone)]
pub struct RoleChange {
    pub identity: String,
    pub role: Role,
    pub agent: Option<String>,
}

#[derive(cynic::InputObject, Clone)]
pub struct IdentityLinkChange {
    pub identities: Vec<String>,
    pub merge: Option<bool>,
}

#[derive(cynic::InputObject, Clone)]
pub struct PersonChange {
    pub identity: String,
    pub input: UpdatePersonInput,
}

#[derive(cynic::InputObject, Clone)]
pub struct IsolationPolicyChange {
    pub id: Id,
    pub input: UpdateIsolationPolicyInput,
}

#[derive(cynic::InputObject, Clone)]
pub struct AgentGroupChange {
    pub slug: String,
    pub input: UpdateAgentGroupInput,
}

#[derive(cynic::InputObject, Clone)]
pub struct LinkChange {
    pub from: String,
    pub to: String,
}

#[derive(cynic::InputObject, Clone)]
pub struct MessagingGroupChange {
    pub chat: String,
    pub account: Option<String>,
    pub input: UpdateMessagingGroupInput,
}

#[derive(cynic::InputObject, Clone)]
pub struct WiringChange {
    pub id: Id,
    pub input: UpdateWiringInput,
}

#[derive(cynic::InputObject, Clone)]
pub struct RoutingRuleChange {
    pub id: Id,
    pub input: UpdateRoutingRuleInput,
}

#[derive(cynic::QueryFragment)]
pub struct ChangePreview {
    #[arguments(first: 10)]
    pub findings_added: FindingConnection,
    #[arguments(first: 10)]
    pub fallen_chats: ReroutedChats,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FindingConnection {
    pub total_count: i32,
    pub nodes: Vec<Finding>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    pub message: String,
    pub fix: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "FallenChatConnection")]
#[serde(rename_all = "camelCase")]
pub struct ReroutedChats {
    pub total_count: i32,
    pub nodes: Vec<ReroutedChat>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "FallenChat")]
#[serde(rename_all = "camelCase")]
pub struct ReroutedChat {
    pub chat: ChatLabel,
    pub agent: Option<String>,
    pub public_rule: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct ChatLabel {
    pub jid: String,
}

operation! {
    query PreviewChanges { pub changes: Vec<ChangeInput> }
    preview_changes(changes: $changes) -> ChangePreview
}

operation! {
    mutation ApplyChanges { pub changes: Vec<ChangeInput> }
    apply_changes(changes: $changes) -> i32
}
