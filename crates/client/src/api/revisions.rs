//! The history of the configuration.

use super::*;

#[derive(cynic::QueryFragment, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ChangeSet {
    pub from_revision: i32,
    pub to_revision: i32,
    pub changed_at: Timestamp,
    pub actor: String,
    pub totals: Vec<AuditTotal>,
}

#[derive(cynic::QueryFragment, Serialize)]
pub struct AuditTotal {
    pub table: String,
    pub action: AuditAction,
    pub count: i32,
}

#[derive(cynic::InputObject, Clone, Default, PartialEq)]
pub struct ChangeSetFilter {
    pub include_router: Option<bool>,
    pub actor: Option<String>,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

list_operation! {
    ListChangeSets: change_sets(ChangeSetFilter) -> "ChangeSetConnection" of ChangeSet ordered by EventOrder
}

operation! {
    query DiffTopology {
        pub from_revision: i32,
        pub to_revision: Option<i32>,
        pub creations: Option<i32>,
        pub is_import: bool,
        pub has_replay: bool,
    }
    diff_topology(fromRevision: $from_revision, toRevision: $to_revision) -> TopologyPlan
}

operation! {
    mutation RevertChanges {
        pub from_revision: i32,
        pub to_revision: Option<i32>,
        pub dry_run: bool,
        pub cascade: bool,
        pub expected_digest: Option<String>,
        pub creations: Option<i32>,
        pub is_import: bool,
        pub has_replay: bool,
    }
    revert_changes(
        fromRevision: $from_revision,
        toRevision: $to_revision,
        dryRun: $dry_run,
        cascade: $cascade,
        expectedDigest: $expected_digest
    ) -> TopologyPlan
}
