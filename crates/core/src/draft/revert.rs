//! Applies the inverse of audit entries to a draft.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use entity::Timestamp;
use sea_orm::{EntityTrait, IdenStatic, Iterable, Value};

use super::references::{find_referrer, find_restore_conflict};
use super::{Change, Draft};
use crate::document::name_row;
use crate::error::{Error, Result};
use crate::routing::topology::{Configuration, Indexed, Key, Row, TableName, Visitor};

/// A decoded audit entry. It has at least one of the two rows.
pub struct RowChange {
    pub revision: i64,
    pub before: Option<Row>,
    pub after: Option<Row>,
}

impl RowChange {
    fn as_update(&self) -> Option<(&Row, &Row)> {
        self.before.as_ref().zip(self.after.as_ref())
    }
}

/// The row to store, or `None` to delete it.
type Targets = BTreeMap<(TableName, String), Option<Row>>;

impl Draft {
    /// Reverts `changes`, which are oldest first, unless one of `later_updates` touched the same
    /// column. With `cascade`, the agents and chats that this deletes may have sessions. Returns a
    /// sentence for each thing that it cannot restore.
    pub fn revert(
        &mut self,
        changes: &[RowChange],
        later_updates: &[RowChange],
        cascade: bool,
    ) -> Result<Vec<String>> {
        let mut touched: HashMap<&str, BTreeSet<&str>> = HashMap::new();
        for (before, after) in later_updates.iter().filter_map(RowChange::as_update) {
            touched.entry(after.id()).or_default().extend(list_changed_names(before, after));
        }
        self.erases_history |= cascade;
        let (mut targets, mut notes) = (Targets::new(), Vec::new());
        for change in changes.iter().rev() {
            let Some(row) = change.before.as_ref().or(change.after.as_ref()) else { continue };
            let target = targets
                .entry((row.table(), row.id().to_owned()))
                .or_insert_with(|| self.get_row(row.table(), row.id()));
            if let Row::Token(token) = row
                && would_revive_token(change, target.as_ref())
            {
                if change.before.is_some() {
                    notes.push(format!("The secret of the token `{}` stays revoked.", token.name));
                }
                continue;
            }
            let touched_column =
                touched.get(row.id()).and_then(|columns| match change.as_update() {
                    Some((before, after)) => list_changed_names(before, after)
                        .into_iter()
                        .find(|it| columns.contains(it)),
                    None => columns.first().copied(),
                });
            let inverted = match touched_column {
                Some(column) => Err(describe_later_change(column)),
                None => invert_change(change, target.take()),
            };
            *target = inverted.map_err(|cause| {
                let (subject, revision) = (self.name_row(row), change.revision);
                Error::conflict(format!("cannot revert revision {revision}: {subject} {cause}"))
            })?;
        }
        self.write_targets(targets)?;
        notes.extend(self.changes.iter().filter_map(|change| match change {
            Change::Insert(row @ (Row::Agent(_) | Row::Chat(_))) => Some(format!(
                "Any sessions, messages and schedules that were deleted with {} do not return.",
                self.name_row(row)
            )),
            _ => None,
        }));
        Ok(notes)
    }

    /// Writes each row once the references and unique keys allow it.
    fn write_targets(&mut self, targets: Targets) -> Result<()> {
        let (mut deletions, mut writes) = (Vec::new(), Vec::new());
        for ((table, id), target) in targets {
            match (self.get_row(table, &id), target) {
                (Some(current), None) => deletions.push(current),
                (Some(current), Some(row)) if !differs(&current, &row) => {}
                (_, row) => writes.extend(row),
            }
        }
        deletions.reverse();
        while !(deletions.is_empty() && writes.is_empty()) {
            let (pending_count, mut first_error) = (deletions.len() + writes.len(), None);
            let mut is_pending = |result: Result<()>| {
                let is_error = result.is_err();
                first_error = first_error.take().or(result.err());
                is_error
            };
            deletions.retain(|row| is_pending(self.delete_unreferenced(row)));
            writes.retain(|row| is_pending(self.restore_row(row)));
            let is_stalled = deletions.len() + writes.len() == pending_count;
            let Some(error) = first_error.filter(|_| is_stalled) else { continue };
            // Rows can wait for each other's unique keys. Deleting them first ends such a cycle.
            let change_count = self.changes.len();
            for row in writes.iter().filter(|row| !matches!(row, Row::Agent(_) | Row::Chat(_))) {
                if let Some(current) = self.get_row(row.table(), row.id()) {
                    self.delete_unreferenced(&current).ok();
                }
            }
            if self.changes.len() == change_count {
                return Err(error);
            }
        }
        Ok(())
    }

    fn delete_unreferenced(&mut self, row: &Row) -> Result<()> {
        if let Some(referrer) = find_referrer(self, row) {
            return Err(Error::conflict(format!(
                "cannot delete {}, because {referrer} refers to it; revert or delete that first",
                self.name_row(row)
            )));
        }
        self.topology.remove(row.table(), row.id());
        self.changes.push(Change::Delete(row.clone()));
        Ok(())
    }

    /// Stores `row` as it was, even if it would fail today's validation.
    fn restore_row(&mut self, row: &Row) -> Result<()> {
        if let Some(cause) = find_restore_conflict(self, row) {
            return Err(Error::conflict(format!("cannot restore {}: {cause}", self.name_row(row))));
        }
        let change = match self.get_row(row.table(), row.id()) {
            Some(before) => {
                let keys = [&before, row].map(|it| row.table().visit(vec![it.clone()], ListKeys));
                Change::Update { before, after: row.clone(), moves_key: keys[0] != keys[1] }
            }
            None => Change::Insert(row.table().visit(vec![row.clone()], BumpVersion(self.now))),
        };
        if let Change::Insert(row) | Change::Update { after: row, .. } = &change {
            self.topology.put(row.clone());
        }
        self.changes.push(change);
        Ok(())
    }

    fn name_row(&self, row: &Row) -> String {
        let mut topology = self.topology.clone();
        if !topology.contains(row) {
            topology.put(row.clone());
        }
        name_row(&topology, row)
    }
}

/// Whether undoing `change` would make a secret valid again, or `current` is already revoked.
fn would_revive_token(change: &RowChange, current: Option<&Row>) -> bool {
    match (&change.before, current) {
        (Some(Row::Token(old)), Some(Row::Token(current))) => {
            old.secret_hash != current.secret_hash
        }
        _ => current.is_none(),
    }
}

/// Returns `current` without the effect of `change`, or the later change that prevents that.
fn invert_change(change: &RowChange, current: Option<Row>) -> Result<Option<Row>, String> {
    let (after, mut current) = match (&change.after, current) {
        (None, None) => return Ok(change.before.clone()),
        (None, Some(_)) => return Err("has been created again since".to_owned()),
        (Some(_), None) => return Err("has been deleted since".to_owned()),
        (Some(after), Some(current)) => (after, current),
    };
    let Some(before) = &change.before else {
        // Routing fills these in, which is no edit.
        if let (Row::Chat(created), Row::Chat(chat)) = (after, &mut current) {
            chat.name.take_if(|_| created.name.is_none());
            chat.is_group.take_if(|_| created.is_group.is_none());
        }
        return list_changed_names(after, &current)
            .first()
            .map_or(Ok(None), |it| Err(describe_later_change(it)));
    };
    let rows = vec![before.clone(), after.clone(), current];
    after.table().visit(rows, RevertColumns).map(Some).map_err(describe_later_change)
}

pub(super) fn differs(first: &Row, second: &Row) -> bool {
    !list_changed_names(first, second).is_empty()
}

fn describe_later_change(column: &str) -> String {
    format!("has had its `{column}` changed since")
}

fn list_changed_names(first: &Row, second: &Row) -> Vec<&'static str> {
    first.table().visit(vec![first.clone(), second.clone()], ListChangedNames)
}

/// Returns the columns in which two rows differ, except those that the triggers maintain.
fn list_changed_columns<M: Configuration>(
    first: &M,
    second: &M,
) -> Vec<<M::Entity as EntityTrait>::Column> {
    let columns = <M::Entity as EntityTrait>::Column::iter();
    let columns = columns.filter(|it| !matches!(it.as_str(), "version" | "updated_at"));
    columns.filter(|column| first.get(*column) != second.get(*column)).collect()
}

struct ListChangedNames;

impl Visitor for ListChangedNames {
    type Output = Vec<&'static str>;

    fn visit<M: Configuration>(self, rows: Vec<M>) -> Self::Output {
        list_changed_columns(&rows[0], &rows[1]).iter().map(IdenStatic::as_str).collect()
    }
}

/// Takes a row from before an update, from after it, and from now. The error is a column's name.
struct RevertColumns;

impl Visitor for RevertColumns {
    type Output = Result<Row, &'static str>;

    fn visit<M: Configuration>(self, rows: Vec<M>) -> Self::Output {
        let (before, after, mut current) = (&rows[0], &rows[1], rows[2].clone());
        for column in list_changed_columns(before, after) {
            if current.get(column) != after.get(column) {
                return Err(column.as_str());
            }
            current.set(column, before.get(column));
        }
        Ok(current.into())
    }
}

/// Keeps `created_at`, which decides between equal routing rules.
struct BumpVersion(Timestamp);

impl Visitor for BumpVersion {
    type Output = Row;

    fn visit<M: Configuration>(self, mut rows: Vec<M>) -> Row {
        let mut row = rows.remove(0);
        for column in <M::Entity as EntityTrait>::Column::iter() {
            match column.as_str() {
                "version" => row.set(column, Value::from(row.version() + 1)),
                "updated_at" => row.set(column, Value::from(self.0)),
                _ => {}
            }
        }
        row.into()
    }
}

struct ListKeys;

impl Visitor for ListKeys {
    type Output = Vec<Key>;

    fn visit<M: Configuration>(self, mut rows: Vec<M>) -> Vec<Key> {
        M::Entry::from(rows.remove(0)).keys()
    }
}
