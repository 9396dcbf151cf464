//! Agents' requests to use a tool.

use super::*;

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum ToolApprovalStatus {
    Pending,
    Approved,
    Denied,
    Expired,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ToolApproval {
    pub id: Id,
    pub turn: RequestingTurn,
    pub title: String,
    pub detail: Option<String>,
    pub status: ToolApprovalStatus,
    pub decided_by: Option<String>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Turn")]
pub struct RequestingTurn {
    pub id: Id,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct ToolApprovalFilter {
    pub search: Option<String>,
    pub status: Option<ToolApprovalStatus>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListToolApprovals: tool_approvals(ToolApprovalFilter) -> "ToolApprovalConnection" of ToolApproval ordered by EventOrder
}

operation! {
    query GetToolApproval { pub id: Id }
    tool_approval(id: $id) -> Option<ToolApproval>
}

operation! {
    mutation ResolveToolApproval { pub id: Id, pub is_approved: bool }
    resolve_tool_approval(id: $id, isApproved: $is_approved) -> ToolApproval
}
