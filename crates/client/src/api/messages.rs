//! Routing, stored messages and their decisions.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RouteResult {
    pub message_id: Option<Id>,
    pub outcome: Outcome,
    pub reason: Option<DropReason>,
    pub decisions: Vec<Decision>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Decision {
    pub agent: String,
    pub verdict: Verdict,
    pub stored: bool,
    pub session_id: Option<Id>,
    pub session_created: bool,
    pub routing_rule_id: Option<Id>,
    pub explanation: String,
}

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub id: Id,
    pub received_at: Timestamp,
    pub chat: String,
    pub account: String,
    pub thread_id: Option<String>,
    pub sender: Option<String>,
    pub sender_name: Option<String>,
    pub text: Option<String>,
    pub outcome: Outcome,
    pub reason: Option<DropReason>,
    pub decisions: Vec<Decision>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Message")]
pub struct MessageExplanation {
    pub outcome: Outcome,
    pub reason: Option<DropReason>,
    pub decisions: Vec<Decision>,
    pub answers: Vec<DeliveryResult>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Answer")]
pub struct DeliveryResult {
    pub progress: AnswerProgress,
    pub explanation: String,
    pub session: SessionAgent,
    pub turn: Option<TurnOutput>,
    pub replies: Vec<ReplyError>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Session")]
#[serde(rename_all = "camelCase")]
pub struct SessionAgent {
    pub agent_group: AgentSlug,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "Turn")]
pub struct TurnOutput {
    pub error: Option<String>,
    pub log: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "OutboundMessage")]
pub struct ReplyError {
    pub error: Option<String>,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct MessageFilter {
    pub search: Option<String>,
    pub sender: Option<String>,
    pub verdict: Option<Verdict>,
    pub outcome: Option<Outcome>,
    pub agent: Option<String>,
    pub chat: Option<String>,
    pub account: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct MessageInput {
    pub chat: String,
    pub account: Option<String>,
    pub text: String,
    pub sender: Option<String>,
    pub sender_roles: Option<Vec<String>>,
    pub thread_id: Option<String>,
    pub external_id: Option<String>,
    pub space: Option<String>,
    pub is_mention: Option<bool>,
    pub is_group: Option<bool>,
    pub is_bot: Option<bool>,
}

list_operation! {
    ListMessages: messages(MessageFilter) -> "MessageConnection" of Message ordered by EventOrder
}

operation! {
    query ExplainMessage { pub id: Id }
    message(id: $id) -> Option<MessageExplanation>
}

operation! {
    query ExplainRoute { pub input: MessageInput }
    explain_route(input: $input) -> RouteResult
}

operation! {
    mutation RouteMessage { pub input: MessageInput }
    route_message(input: $input) -> RouteResult
}
