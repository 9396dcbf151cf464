//! The configuration as a file.

use async_graphql::{Context, InputObject, Object, SimpleObject};

use super::audit::AuditAction;
use crate::isolation::previews::ChangePreview;
use crate::service;
use patchbay_core::document::{self, Options};
use patchbay_core::error::Result;
use patchbay_service::document::{ApplyRequest, Plan};

/// A topology file, and how to apply it.
#[derive(InputObject)]
pub struct ApplyTopologyInput {
    /// The file's text, in YAML or JSON.
    pub document: String,
    /// The file name that an error message shows before the line number.
    pub file_name: Option<String>,
    /// Also deletes what the file does not list, with its sessions.
    pub prune: Option<bool>,
    /// A key that an agent, account, chat or person leaves out keeps its value, not its default.
    /// `prune` then preserves blocks, and unlisted chats that have no wiring.
    pub keep_unstated: Option<bool>,
    /// Identifies the source that the file was converted from, and implies `keepUnstated`. Only the
    /// changes since this source's previous file are applied. Access that the source has withdrawn
    /// is deleted, and access that was revoked on this server is not restored.
    pub source: Option<String>,
    /// Only makes the plan. A VIEWER may do this too.
    pub dry_run: Option<bool>,
    /// A dry run's `digest`. The request fails with CONFLICT if the plan has changed.
    pub expected_digest: Option<String>,
}

pub struct TopologyPlan(pub Plan);

/// What a topology file or a revert changed or would change, or how two revisions differ.
#[Object]
impl TopologyPlan {
    /// One for each row; none if the configuration matches the file.
    async fn changes(
        &self,
        #[graphql(desc = "Lists only this many of the new rows.")] creations: Option<usize>,
    ) -> Vec<TopologyChange<'_>> {
        let mut remaining_creations = 0..creations.unwrap_or(usize::MAX);
        let listed = self
            .0
            .changes
            .iter()
            .filter(|change| change.existed || remaining_creations.next().is_some());
        listed.map(TopologyChange::from).collect()
    }

    /// How many changes there are of each action and kind.
    async fn totals(&self) -> Vec<TopologyTotal> {
        let mut totals: Vec<TopologyTotal> = Vec::new();
        for change in &self.0.changes {
            let (action, kind) = (get_action(change), change.kind);
            match totals.iter_mut().find(|total| (total.action, total.kind) == (action, kind)) {
                Some(total) => total.count += 1,
                None => totals.push(TopologyTotal { action, kind, count: 1 }),
            }
        }
        totals
    }

    /// Identifies these changes, for `expectedDigest`.
    async fn digest(&self) -> &str {
        &self.0.digest
    }

    /// How many rows stay although the file does not list them; `prune` would delete them.
    async fn unlisted(&self) -> usize {
        self.0.unlisted.len()
    }

    /// Names the rules, wirings, roles, admitted senders and links among those rows.
    async fn unlisted_access(&self) -> Vec<String> {
        document::list_access_rows(&self.0.draft, &self.0.unlisted)
    }

    /// With `source`: describes each local deletion or restriction that overrides the file.
    async fn local_overrides(&self) -> &[String] {
        &self.0.local_overrides
    }

    /// For a revert: a sentence for each thing that it cannot restore.
    async fn unrecoverable(&self) -> &[String] {
        &self.0.unrecoverable
    }

    /// What the changes do to isolation, such as the findings that they add.
    async fn effects(&self) -> ChangePreview {
        ChangePreview::new(self.0.draft.clone())
    }

    /// How many sessions are deleted with the agents and chats.
    async fn deleted_sessions(&self) -> i64 {
        self.0.history.sessions
    }

    /// How many messages those sessions hold.
    async fn deleted_deliveries(&self) -> i64 {
        self.0.history.deliveries
    }
}

/// One row's part in a plan.
#[derive(SimpleObject)]
pub struct TopologyChange<'a> {
    /// What happens to it.
    action: AuditAction,
    /// What it is, such as `agent`, `chat`, `wiring` or `rule`.
    kind: &'a str,
    /// Which one, for a person to read.
    name: &'a str,
    /// The keys that differ.
    fields: Vec<TopologyField<'a>>,
}

/// One key of the file that a change sets.
#[derive(SimpleObject)]
struct TopologyField<'a> {
    /// The key.
    name: &'a str,
    /// Its old value; null is the default.
    before: Option<&'a str>,
    /// Its new value; null is the default.
    after: Option<&'a str>,
}

/// The changes of one action to one kind of row.
#[derive(SimpleObject)]
struct TopologyTotal {
    /// What happens to them.
    action: AuditAction,
    /// What they are.
    kind: &'static str,
    /// How many there are.
    count: usize,
}

fn get_action(change: &document::Change) -> AuditAction {
    AuditAction::new(change.existed, change.remains)
}

impl<'a> From<&'a document::Change> for TopologyChange<'a> {
    fn from(change: &'a document::Change) -> Self {
        let fields = change.fields.iter().map(|field| TopologyField {
            name: &field.name,
            before: field.before.as_deref(),
            after: field.after.as_deref(),
        });
        Self {
            action: get_action(change),
            kind: change.kind,
            name: &change.name,
            fields: fields.collect(),
        }
    }
}

#[derive(Default)]
pub struct DocumentQuery;

#[Object]
impl DocumentQuery {
    /// The whole configuration as a YAML topology file, with no ids, defaults or secrets.
    async fn export_topology(
        &self,
        ctx: &Context<'_>,
        #[graphql(desc = "Exports the configuration as it was after this revision.")]
        revision: Option<i64>,
    ) -> Result<String> {
        service(ctx).export(revision).await
    }
}

#[derive(Default)]
pub struct DocumentMutation;

#[Object]
impl DocumentMutation {
    /// Makes the configuration match a topology file, in one transaction. An invalid file fails
    /// with BAD_INPUT and a line number, and changes nothing.
    async fn apply_topology(
        &self,
        ctx: &Context<'_>,
        input: ApplyTopologyInput,
    ) -> Result<TopologyPlan> {
        let request = ApplyRequest {
            yaml: input.document,
            file_name: input.file_name.unwrap_or_else(|| "topology.yaml".to_owned()),
            options: Options {
                prune: input.prune.unwrap_or(false),
                preserve_omitted: input.keep_unstated.unwrap_or(false),
            },
            source: input.source,
            dry_run: input.dry_run.unwrap_or(false),
            expected_digest: input.expected_digest,
        };
        service(ctx).apply(request).await.map(TopologyPlan)
    }
}
