//! Rows that are loaded, changed in memory, and compared with their stored form.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::hash::Hash;

use entity::*;

use crate::error::{Error, Result};

/// A traffic row.
pub trait HasIntegerId: Clone + PartialEq + Send + Sync + 'static {
    type Id: Copy + Ord + Hash + Display + From<i64> + Into<i64> + Send + Sync + 'static;
    /// What error messages call the row.
    const RESOURCE_TYPE: &'static str;

    fn id(&self) -> Self::Id;
}

macro_rules! impl_has_integer_id {
    ($($table:ident: $id:ty, $resource_type:literal;)+) => {$(
        impl HasIntegerId for $table::Model {
            type Id = $id;
            const RESOURCE_TYPE: &'static str = $resource_type;

            fn id(&self) -> $id {
                self.id
            }
        }
    )+};
}

impl_has_integer_id! {
    approval: ApprovalId, "waiting approval";
    draft: DraftId, "draft";
    message: MessageId, "message";
    outbound: OutboundId, "outbound message";
    schedule: ScheduleId, "schedule";
    session: SessionId, "session";
    tool_approval: ApprovalId, "tool approval";
    turn: TurnId, "turn";
}

pub struct ChangeTracker<M: HasIntegerId> {
    /// Each row as it is stored, unless it is new, and as it is now.
    rows: BTreeMap<M::Id, (Option<M>, M)>,
}

impl<M: HasIntegerId> Default for ChangeTracker<M> {
    fn default() -> Self {
        Self { rows: BTreeMap::new() }
    }
}

impl<M: HasIntegerId> ChangeTracker<M> {
    /// Adds a row as it is stored. A row that is already tracked keeps its changes.
    pub fn track(&mut self, row: M) {
        self.rows.entry(row.id()).or_insert_with(|| (Some(row.clone()), row));
    }

    /// Adds a new row, or replaces a tracked one.
    pub fn put(&mut self, row: M) {
        match self.get_mut(row.id()) {
            Some(current) => *current = row,
            None => drop(self.rows.insert(row.id(), (None, row))),
        }
    }

    pub fn get(&self, id: M::Id) -> Option<&M> {
        self.rows.get(&id).map(|(_, current)| current)
    }

    pub fn get_mut(&mut self, id: M::Id) -> Option<&mut M> {
        self.rows.get_mut(&id).map(|(_, current)| current)
    }

    /// Returns the row, or `NOT_FOUND`.
    pub fn require_mut(&mut self, id: M::Id) -> Result<&mut M> {
        self.get_mut(id).ok_or_else(|| Error::not_found(M::RESOURCE_TYPE, id))
    }

    /// Returns each new or changed row after its stored form, in id order.
    pub fn changes(&self) -> impl Iterator<Item = (Option<&M>, &M)> {
        let rows = self.rows.values().map(|(stored, current)| (stored.as_ref(), current));
        rows.filter(|(stored, current)| *stored != Some(current))
    }

    pub fn inserts(&self) -> impl Iterator<Item = &M> {
        self.rows.values().filter(|(stored, _)| stored.is_none()).map(|(_, current)| current)
    }

    pub fn updates(&self) -> impl Iterator<Item = (&M, &M)> {
        self.changes().filter_map(|(stored, current)| Some((stored?, current)))
    }
}
