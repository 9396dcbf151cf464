//! Turns and outbound messages.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: Id,
    pub status: TurnStatus,
    pub error: Option<String>,
    pub finished_at: Option<Timestamp>,
    pub session: SessionOwner,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "OutboundMessage")]
#[serde(rename_all = "camelCase")]
pub struct Reply {
    pub id: Id,
    pub status: OutboundStatus,
    pub error: Option<String>,
    pub block_reason: Option<BlockReason>,
    pub finished_at: Option<Timestamp>,
    pub chat: String,
    pub text: String,
    pub session: Option<SessionOwner>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Session")]
#[serde(rename_all = "camelCase")]
pub struct SessionOwner {
    pub id: Id,
    pub agent_group: AgentSlug,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Turn")]
pub struct TurnState {
    pub id: Id,
    pub status: TurnStatus,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "OutboundMessage")]
pub struct ReplyState {
    pub id: Id,
    pub status: OutboundStatus,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "OutboundMessage")]
pub struct ClaimedReply {
    pub id: Id,
    pub chat: String,
    pub thread_id: Option<String>,
    pub text: String,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct TurnFilter {
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub search: Option<String>,
    pub status: Option<TurnStatus>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct OutboundMessageFilter {
    pub search: Option<String>,
    pub status: Option<OutboundStatus>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListTurns: turns(TurnFilter) -> "TurnConnection" of Turn ordered by EventOrder
}

list_operation! {
    ListReplies: outbound_messages(OutboundMessageFilter) -> "OutboundMessageConnection" of Reply ordered by EventOrder
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Turn")]
#[serde(rename_all = "camelCase")]
pub struct TurnSummary {
    pub id: Id,
    pub status: TurnStatus,
    pub attempt: i32,
    pub claimed_at: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub session: SessionOwner,
}

list_operation! {
    ListTurnSummaries: turns(TurnFilter) -> "TurnConnection" of TurnSummary ordered by EventOrder
}

operation! {
    mutation CancelTurn { pub id: Id }
    cancel_turn(id: $id) -> TurnState
}

operation! {
    mutation RetryTurns { pub ids: Vec<Id> }
    retry_turns(ids: $ids) -> Vec<TurnState>
}

operation! {
    mutation DiscardTurns { pub ids: Vec<Id> }
    discard_turns(ids: $ids) -> Vec<TurnState>
}

operation! {
    mutation RetryReplies { pub ids: Vec<Id> }
    retry_outbound(ids: $ids) -> Vec<ReplyState>
}

operation! {
    mutation ReleaseReplies { pub ids: Vec<Id> }
    release_outbound(ids: $ids) -> Vec<ReplyState>
}

operation! {
    mutation DiscardReplies { pub ids: Vec<Id> }
    discard_outbound(ids: $ids) -> Vec<ReplyState>
}

operation! {
    mutation ClaimReplies { pub channel_type: String, pub wait_seconds: i32 }
    claim_outbound(channelType: $channel_type, waitSeconds: $wait_seconds) -> Vec<ClaimedReply>
}

operation! {
    mutation AckReply { pub id: Id }
    ack_outbound(id: $id) -> ReplyState
}

#[derive(cynic::InputObject, Clone)]
pub struct OperatorReplyInput {
    pub text: String,
    pub files: Option<Vec<Id>>,
    pub in_reply_to: Option<Id>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "OutboundMessage")]
#[serde(rename_all = "camelCase")]
pub struct OperatorReply {
    pub id: Id,
    pub chat: String,
    pub thread_id: Option<String>,
    pub block_reason: Option<BlockReason>,
}

operation! {
    mutation SendOperatorReply { pub input: OperatorReplyInput }
    send_operator_reply(input: $input) -> OperatorReply
}
