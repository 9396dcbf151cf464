//! Unknown senders whose messages are held.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: Id,
    pub messaging_group: ChatAddress,
    pub sender: String,
    pub sender_name: Option<String>,
    pub created_at: Timestamp,
    #[arguments(first: 1)]
    pub messages: HeldMessages,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "MessageConnection")]
#[serde(rename_all = "camelCase")]
pub struct HeldMessages {
    pub total_count: i32,
    pub nodes: Vec<MessageText>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Message")]
pub struct MessageText {
    pub text: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "RouteResult")]
#[serde(rename_all = "camelCase")]
pub struct ReleasedMessage {
    pub outcome: Outcome,
    pub message_id: Option<Id>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct ApprovalFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListApprovals: approvals(ApprovalFilter) -> "ApprovalConnection" of Approval ordered by EventOrder
}

operation! {
    mutation ApproveSender { pub id: Id }
    approve_sender(id: $id) -> Vec<ReleasedMessage>
}

operation! {
    mutation DenySender { pub id: Id }
    deny_sender(id: $id) -> Id
}
