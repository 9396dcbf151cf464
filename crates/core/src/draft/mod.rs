//! Edits of the configuration, as pure functions.
//!
//! A [`Draft`] checks each edit, applies it to a copy of the topology, and notes the rows that
//! changed. The store writes those in one transaction; a dry run only looks at the result.

mod addresses;
mod budgets;
mod chats;
mod checks;
mod pairing;
mod people;
mod references;
mod removal;
mod renames;
mod revert;

use std::borrow::Borrow;
use std::ops::Deref;
use std::sync::Arc;

use entity::Timestamp;
use uuid::Uuid;

pub use checks::{Checked, check_slug};
pub use people::OnSeveralPeople;
pub use revert::RowChange;

use crate::error::{ConflictReason, Error, Result};
use crate::isolation::policy::check_policies;
use crate::routing::topology::{
    Configuration, Indexed, Row, Settings, TableName, Topology, defaults,
};

#[derive(Clone, Debug)]
pub enum Change {
    Insert(Row),
    /// `moves_key` says that a later change may take a unique key that this one gave up.
    Update {
        before: Row,
        after: Row,
        moves_key: bool,
    },
    Delete(Row),
}

#[derive(Clone)]
pub struct Draft {
    base: Arc<Topology>,
    topology: Topology,
    changes: Vec<Change>,
    now: Timestamp,
    erases_history: bool,
}

impl Deref for Draft {
    type Target = Topology;

    fn deref(&self) -> &Topology {
        &self.topology
    }
}

pub fn new_id() -> String {
    Uuid::now_v7().to_string()
}

impl Draft {
    pub fn new(base: Arc<Topology>, now: Timestamp) -> Self {
        Self { topology: (*base).clone(), base, changes: Vec::new(), now, erases_history: false }
    }

    /// Returns the draft that turns `base` into `target`, which differ at most in `rows`.
    pub fn between(base: Topology, target: Topology, rows: &[(TableName, String)]) -> Self {
        let changes = rows.iter().filter_map(|(table, id)| {
            match (base.get_row(*table, id), target.get_row(*table, id)) {
                (Some(before), Some(after)) => revert::differs(&before, &after)
                    .then_some(Change::Update { before, after, moves_key: true }),
                (before, after) => before.map(Change::Delete).or(after.map(Change::Insert)),
            }
        });
        let (changes, now) = (changes.collect(), Timestamp::default());
        Self { base: Arc::new(base), topology: target, changes, now, erases_history: false }
    }

    /// The topology before any edit.
    pub fn base(&self) -> &Arc<Topology> {
        &self.base
    }

    pub fn changes(&self) -> &[Change] {
        &self.changes
    }

    pub fn now(&self) -> Timestamp {
        self.now
    }

    /// Whether the sessions of a deleted agent or chat may go with it.
    pub fn erases_history(&self) -> bool {
        self.erases_history
    }

    /// Runs `edit`, and fails if the draft then adds a violation of an isolation policy.
    pub fn edit_within_policies<T>(
        &mut self,
        edit: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let output = edit(self)?;
        check_policies(self).map(|()| output)
    }

    /// A copy of the row with this id.
    pub fn row<M: Configuration>(&self, id: &str) -> Result<M> {
        let entry = M::table(self).get(id).ok_or_else(|| Error::not_found(M::NOUN, id))?;
        Ok(Borrow::<M>::borrow(&**entry).clone())
    }

    /// Adds a row, and gives its id: a new one, unless it brings its own.
    pub fn create<M: Checked>(&mut self, mut row: M) -> Result<M::Id> {
        let id = if row.id().is_empty() { new_id() } else { row.id().to_owned() };
        row.stamp(id.clone(), self.now);
        self.admit(&mut row)?;
        self.topology.put(row.clone().into());
        self.changes.push(Change::Insert(row.into()));
        Ok(id.into())
    }

    /// Edits a row. An edit that changes nothing writes nothing.
    pub fn update<M: Checked>(
        &mut self,
        id: &str,
        expected_version: Option<i64>,
        edit: impl FnOnce(&mut M) -> Result<()>,
    ) -> Result<()> {
        let before = self.expect::<M>(id, expected_version)?;
        let mut after = before.clone();
        edit(&mut after)?;
        self.admit(&mut after)?;
        if after != before {
            let keys = |draft: &Self| M::table(draft).get(id).map(|entry| entry.keys());
            let old_keys = keys(self);
            self.topology.put(after.clone().into());
            let moves_key = keys(self) != old_keys;
            self.changes.push(Change::Update {
                before: before.into(),
                after: after.into(),
                moves_key,
            });
        }
        Ok(())
    }

    /// Deletes a row that no other refers to. Agents, accounts, chats and people have their own methods.
    pub fn delete<M: Configuration>(
        &mut self,
        id: &str,
        expected_version: Option<i64>,
    ) -> Result<()> {
        let row: Row = self.expect::<M>(id, expected_version)?.into();
        self.topology.remove(row.table(), id);
        self.changes.push(Change::Delete(row));
        Ok(())
    }

    /// Edits the settings, whose row exists only once they have been changed.
    pub fn update_settings(
        &mut self,
        expected_version: Option<i64>,
        edit: impl FnOnce(&mut Settings) -> Result<()>,
    ) -> Result<()> {
        let mut settings = self.settings().clone();
        if !self.settings_rows.is_empty() {
            return self.update(&settings.id, expected_version, edit);
        }
        check_version(&settings, expected_version)?;
        edit(&mut settings)?;
        if settings != defaults::settings() {
            self.create(settings)?;
        }
        Ok(())
    }

    /// The row, unless someone else has changed it since the caller read it.
    pub fn expect<M: Configuration>(&self, id: &str, expected_version: Option<i64>) -> Result<M> {
        let row: M = self.row(id)?;
        check_version(&row, expected_version)?;
        Ok(row)
    }

    fn admit<M: Checked>(&self, row: &mut M) -> Result<()> {
        row.check(self)?;
        match M::table(self).rival(row.id(), &M::Entry::from(row.clone())) {
            Some(_) => Err(ConflictReason::AlreadyExists { resource_type: M::NOUN }
                .into_error(format!("{} already exists", row.describe(self)))),
            None => Ok(()),
        }
    }
}

fn check_version<M: Configuration>(row: &M, expected: Option<i64>) -> Result<()> {
    match expected.filter(|expected| *expected != row.version()) {
        None => Ok(()),
        Some(expected) => Err(ConflictReason::StaleVersion.into_error(format!(
            "the {} has changed: it is at version {}, not {expected}; read it again",
            M::NOUN,
            row.version()
        ))),
    }
}
