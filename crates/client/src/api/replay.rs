//! Stored messages under another configuration.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Replay {
    pub is_truncated: bool,
    pub message_count: i32,
    pub changed_count: i32,
    pub rerouted_count: i32,
    pub no_longer_answered_count: i32,
    pub newly_answered_count: i32,
    pub unknown_count: i32,
    #[arguments(first: 20)]
    pub changes: ReplayedMessageConnection,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedMessageConnection {
    pub nodes: Vec<ReplayedMessage>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedMessage {
    pub message_id: Id,
    pub message: Option<ChatAndText>,
    pub before: Option<ReplayedRoute>,
    pub after: Option<ReplayedRoute>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Message")]
pub struct ChatAndText {
    pub chat: String,
    pub text: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ReplayedRoute {
    pub outcome: Outcome,
    pub woken_agents: Vec<String>,
    pub sessions: Vec<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessageExplanation")]
pub struct MessageRoutes {
    pub routes: Vec<PastRoute>,
    pub now: Option<RouteResult>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastRoute {
    pub agent: String,
    pub revision: i32,
    pub is_rule: bool,
    pub is_deleted: bool,
    pub fields: Vec<PastField>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PastField {
    pub name: String,
    pub value: Option<String>,
    pub current_value: Option<String>,
}

operation! {
    query GetMessageRoutes { pub id: Id }
    explain_message(id: $id) -> MessageRoutes
}
