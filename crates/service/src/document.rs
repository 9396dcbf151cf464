//! The configuration as a file: exporting it, and applying one.

use std::collections::HashMap;
use std::sync::Arc;

use super::Service;
use patchbay_core::document::{self, Change, Document, Imported, Options, Outcome};
use patchbay_core::draft::Draft;
use patchbay_core::error::{Error, Result};
use patchbay_core::isolation::policy::check_policies;
use patchbay_core::limits::{self, MAX_NAME_BYTES};
use patchbay_core::routing::topology::Row;
use patchbay_store::repositories::deletion::History;
use patchbay_store::repositories::imports;

pub struct ApplyRequest {
    pub yaml: String,
    /// The file name that error messages use.
    pub file_name: String,
    pub options: Options,
    /// Set for an import: identifies the source that the file was converted from.
    pub source: Option<String>,
    pub dry_run: bool,
    pub expected_digest: Option<String>,
}

pub struct Plan {
    pub changes: Vec<Change>,
    pub digest: String,
    /// The rows that stay although the file does not list them.
    pub unlisted: Vec<Row>,
    /// For an import: the local deletions and restrictions that overrode the file.
    pub local_overrides: Vec<String>,
    /// For a revert: what it cannot restore.
    pub unrecoverable: Vec<String>,
    pub history: History,
    /// The configuration before and after.
    pub draft: Arc<Draft>,
    pub(super) record: Option<Imported>,
}

impl Service {
    /// Exports the configuration as it is, or as it was at `revision`.
    pub async fn export(&self, revision: Option<i64>) -> Result<String> {
        let topology = self.load_topology_at("revision", revision).await?;
        self.analyze_draft(move |_| Ok(document::export(&topology).to_yaml())).await
    }

    /// Lists the changes of a dry run, with the history that they would delete.
    pub async fn plan_draft(&self, draft: Arc<Draft>) -> Result<Plan> {
        let history = self.store.count_deleted_history(&draft).await?;
        self.analyze_draft(move |_| Ok(Plan { history, ..Plan::new((*draft).clone(), None)? }))
            .await
    }

    /// The plan is computed outside the writer, so a large file blocks routing only while it is written.
    pub async fn apply(&self, request: ApplyRequest) -> Result<Plan> {
        let dry_run = request.dry_run;
        if dry_run { self.access.require_admin_or_viewer() } else { self.access.require_admin() }?;
        limits::check_limit("fileName", request.file_name.len(), MAX_NAME_BYTES, "bytes")?;
        self.refresh().await?;
        let source = limits::parse_optional_id("source", request.source.as_deref())?;
        let mut imports = match &source {
            Some(_) => self.store.last_imports().await?,
            None => HashMap::new(),
        };
        let last_import = source.as_ref().map(|source| imports.remove(source).unwrap_or_default());
        let planning = self.analyze_draft(|draft| {
            let file = ParsedFile::read(request, last_import, imports.into_values().collect())?;
            file.plan(draft).map(|plan| (file, plan))
        });
        let (file, mut plan) = planning.await?;
        plan.history = self.store.count_deleted_history(&plan.draft).await?;
        if dry_run || (plan.changes.is_empty() && source.is_none()) {
            return Ok(plan);
        }
        let edit = move |draft: &mut Draft| {
            if draft.revision != plan.draft.revision {
                plan = Plan { history: plan.history, ..file.plan(draft.clone())? };
            }
            draft.clone_from(&plan.draft);
            Ok(plan)
        };
        let write = self.transact(|tx| {
            Box::pin(async move {
                let plan = tx.edit(edit).await?;
                if let (Some(source), Some(record)) = (&source, &plan.record) {
                    imports::save_import(tx, source, record).await?;
                }
                Ok(plan)
            })
        });
        write.await
    }
}

struct ParsedFile {
    request: ApplyRequest,
    document: Document,
    last_import: Option<Imported>,
    other_imports: Vec<Imported>,
}

impl ParsedFile {
    fn read(
        request: ApplyRequest,
        last_import: Option<Imported>,
        other_imports: Vec<Imported>,
    ) -> Result<Self> {
        let ApplyRequest { yaml, file_name, .. } = &request;
        let document = Document::parse(yaml).map_err(|error| error.in_file(file_name, yaml))?;
        Ok(Self { request, document, last_import, other_imports })
    }

    fn plan(&self, mut draft: Draft) -> Result<Plan> {
        let ApplyRequest { yaml, file_name, options, expected_digest, .. } = &self.request;
        let outcome = match &self.last_import {
            Some(previous) => document::import(
                &mut draft,
                &self.document,
                options.prune,
                previous,
                &self.other_imports,
            ),
            None => document::apply(&mut draft, &self.document, *options),
        };
        let Outcome { unlisted, local_overrides, record } =
            outcome.map_err(|error| error.in_file(file_name, yaml))?;
        check_policies(&draft)?;
        let plan = Plan::new(draft, expected_digest.as_deref())?;
        Ok(Plan { unlisted, local_overrides, record, ..plan })
    }
}

impl Plan {
    /// Fails with `Error::Conflict` if `expected_digest` is set and differs from the plan's.
    pub(super) fn new(draft: Draft, expected_digest: Option<&str>) -> Result<Self> {
        let changes = document::plan(&draft);
        let digest = document::digest(&changes);
        if expected_digest.is_some_and(|expected| expected != digest) {
            let cause = "the configuration has changed since the plan was made; plan again";
            return Err(Error::conflict(cause.to_owned()));
        }
        Ok(Self {
            changes,
            digest,
            unlisted: Vec::new(),
            local_overrides: Vec::new(),
            unrecoverable: Vec::new(),
            history: History::default(),
            draft: Arc::new(draft),
            record: None,
        })
    }
}
