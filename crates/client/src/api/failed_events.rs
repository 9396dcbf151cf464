//! Platform events that a connector could not read or route.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FailedEvent {
    pub id: Id,
    pub status: FailedEventStatus,
    pub channel_type: String,
    pub account: String,
    pub sender: Option<String>,
    pub error: Option<String>,
    pub created_at: Timestamp,
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum FailedEventStatus {
    Failed,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct FailedEventFilter {
    pub search: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "FailedEventConnection")]
pub struct FailedEventCount {
    pub total_count: i32,
}

list_operation! {
    ListFailedEvents: failed_events(FailedEventFilter) -> "FailedEventConnection" of FailedEvent ordered by EventOrder
}

operation! {
    mutation RetryFailedEvents { pub ids: Vec<Id> }
    retry_failed_events(ids: $ids) -> Vec<FailedEvent>
}

operation! {
    mutation DiscardFailedEvents { pub ids: Vec<Id> }
    discard_failed_events(ids: $ids) -> Vec<FailedEvent>
}
