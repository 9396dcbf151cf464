//! Sessions and their history.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: Id,
    pub agent_group: AgentSlug,
    pub mode: SessionMode,
    pub messaging_group: Option<ChatJid>,
    pub label: Option<String>,
    pub status: SessionStatus,
    pub taint: Classification,
    pub last_seq: i32,
    pub waiting: bool,
    pub last_message_at: Timestamp,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Session")]
pub struct SessionId {
    pub id: Id,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Session", variables = "GetSession")]
pub struct SessionDetails {
    #[cynic(spread)]
    #[serde(flatten)]
    pub session: Session,
    #[arguments(first: $last)]
    pub history: HistoryConnection,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct HistoryConnection {
    pub nodes: Vec<HistoryEntry>,
}

#[derive(cynic::InlineFragments, Serialize)]
#[serde(untagged)]
pub enum HistoryEntry {
    Delivery(Delivery),
    Reply(HistoryReply),
    #[cynic(fallback)]
    Other,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct Delivery {
    pub wake: bool,
    pub message: DeliveredMessage,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Message")]
#[serde(rename_all = "camelCase")]
pub struct DeliveredMessage {
    pub chat: String,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    pub text: Option<String>,
    pub received_at: Timestamp,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "OutboundMessage")]
#[serde(rename_all = "camelCase")]
pub struct HistoryReply {
    pub chat: String,
    pub text: String,
    pub status: OutboundStatus,
    pub created_at: Timestamp,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct SessionFilter {
    pub search: Option<String>,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub status: Option<SessionStatus>,
    pub waiting: Option<bool>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListSessions: sessions(SessionFilter) -> "SessionConnection" of Session ordered by SessionOrder
}

operation! {
    query GetSession { pub id: Id, pub last: i32 }
    session(id: $id) -> Option<SessionDetails>
}

operation! {
    mutation ResetSession { pub id: Id }
    reset_session(id: $id) -> Session
}
