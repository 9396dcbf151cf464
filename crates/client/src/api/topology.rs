//! The topology file.

use cynic::queries::VariableMatch;

use super::*;

/// The variables that every operation with a [`TopologyPlan`] has.
#[derive(cynic::QueryVariables)]
pub struct PlanSelection {
    pub creations: Option<i32>,
    pub is_import: bool,
    pub has_replay: bool,
}

impl VariableMatch<PlanSelectionFields> for ApplyTopologyFields {}
impl VariableMatch<PlanSelectionFields> for PlanChangesFields {}
impl VariableMatch<PlanSelectionFields> for DiffTopologyFields {}
impl VariableMatch<PlanSelectionFields> for RevertChangesFields {}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(variables = "PlanSelection")]
#[serde(rename_all = "camelCase")]
pub struct TopologyPlan {
    pub digest: String,
    pub unlisted: i32,
    pub deleted_sessions: i32,
    pub deleted_deliveries: i32,
    pub totals: Vec<TopologyTotal>,
    #[directives(include(if: $is_import))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unlisted_access: Option<Vec<String>>,
    pub local_overrides: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unrecoverable: Vec<String>,
    #[arguments(creations: $creations)]
    pub changes: Vec<TopologyChange>,
    pub effects: TopologyEffects,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct TopologyTotal {
    pub action: AuditAction,
    pub kind: String,
    pub count: i32,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct TopologyChange {
    pub action: AuditAction,
    pub kind: String,
    pub name: String,
    pub fields: Vec<TopologyField>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct TopologyField {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(cynic::QueryFragment, Serialize)]
#[cynic(graphql_type = "ChangePreview", variables = "PlanSelection")]
#[serde(rename_all = "camelCase")]
pub struct TopologyEffects {
    #[arguments(first: 100)]
    pub findings_added: FindingConnection,
    #[arguments(first: 100)]
    pub fallen_chats: ReroutedChats,
    #[directives(include(if: $has_replay))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replay: Option<Replay>,
}

#[derive(cynic::InputObject, Clone, Default)]
pub struct ApplyTopologyInput {
    pub document: String,
    pub file_name: Option<String>,
    pub prune: Option<bool>,
    pub keep_unstated: Option<bool>,
    pub source: Option<String>,
    pub dry_run: Option<bool>,
    pub expected_digest: Option<String>,
}

operation! {
    query ExportTopology { pub revision: Option<i32> }
    export_topology(revision: $revision) -> String
}

operation! {
    query ListConnectors {}
    connectors -> Vec<Connector>
}

operation! {
    mutation ApplyTopology {
        pub input: ApplyTopologyInput,
        pub creations: Option<i32>,
        pub is_import: bool,
        pub has_replay: bool,
    }
    apply_topology(input: $input) -> TopologyPlan
}

#[derive(cynic::QueryFragment)]
#[cynic(graphql_type = "ChangePreview", variables = "PlanSelection")]
pub struct PlannedChanges {
    pub plan: TopologyPlan,
}

operation! {
    query PlanChanges {
        pub changes: Vec<ChangeInput>,
        pub creations: Option<i32>,
        pub is_import: bool,
        pub has_replay: bool,
    }
    preview_changes(changes: $changes) -> PlannedChanges
}
