//! Decides from the journal which memory files an erasure affects. It does no I/O.

use std::collections::{HashMap, HashSet};

use super::log::{FileDigests, Record};

pub struct ErasedSession {
    pub key: String,
    /// The messages that this erasure adds to those of earlier ones.
    pub message_ids: HashSet<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum FileAction {
    /// Only the erased person's turns wrote the file.
    Delete,
    /// The file may hold both the erased person's data and someone else's.
    Quarantine,
}

/// How the turns of a record relate to the erased messages.
#[derive(Clone, Copy, PartialEq)]
enum Involvement {
    /// They held erased messages and no others.
    Exclusive,
    /// They held other messages too, or had an erased one in their session's history.
    Partial,
    None,
}

#[derive(Default)]
pub struct ErasurePlan {
    pub actions: HashMap<String, FileAction>,
    /// Content that first appeared in an involved turn. A copy of it affects any other file.
    pub erased_digests: HashSet<i64>,
    /// The log after the erasure, without digests from which erased text could be guessed.
    pub remaining_records: Vec<Record>,
}

pub fn plan_erasure(
    records: impl Iterator<Item = Record>,
    sessions: &[ErasedSession],
) -> ErasurePlan {
    let scope = Scope::new(sessions);
    let mut plan = ErasurePlan::default();
    let (mut state, mut seen_digests) = (FileDigests::new(), HashSet::new());
    for record in records {
        let involvement = scope.get_involvement(&record);
        plan.update_actions(&record, involvement, &state);
        for digest in record.added.values().flatten() {
            if seen_digests.insert(*digest) && involvement != Involvement::None {
                plan.erased_digests.insert(*digest);
            }
        }
        record.apply_to(&mut state);
        // A file that a turn deleted is gone, whereas the operator may restore one.
        for path in record.removed.keys().filter(|path| !state.contains_key(*path)) {
            if record.has_turn() {
                plan.actions.remove(path);
            }
        }
        if involvement != Involvement::Exclusive {
            plan.remaining_records.push(record);
        }
    }
    for record in &mut plan.remaining_records {
        record.retain_digests(|digest| !plan.erased_digests.contains(digest));
        // A file's name can identify the person too.
        record.removed.retain(|_, digests| !digests.is_empty());
    }
    plan
}

impl ErasurePlan {
    /// `state` is memory before `record`.
    fn update_actions(&mut self, record: &Record, involvement: Involvement, state: &FileDigests) {
        let is_exclusive = |path: &String| self.actions.get(path) == Some(&FileAction::Delete);
        // Otherwise the turn may have moved someone else's content into the files that it wrote.
        let removes_only_own_content = record.removed.keys().all(is_exclusive);

        let (mut moved_digests, mut may_be_reworded_elsewhere) = (HashSet::<i64>::new(), false);
        for (path, removed) in
            record.removed.iter().filter(|(path, _)| self.actions.contains_key(*path))
        {
            moved_digests.extend(removed);
            let loses_erased_content = state.get(path) == Some(removed)
                || removed.iter().any(|digest| self.erased_digests.contains(digest));
            may_be_reworded_elsewhere |=
                record.has_turn() && loses_erased_content && !record.added.contains_key(path);
        }

        let actions = record.added.iter().filter_map(|(path, added)| {
            let is_affected = involvement != Involvement::None
                || self.actions.contains_key(path)
                || may_be_reworded_elsewhere
                || added.iter().any(|digest| moved_digests.contains(digest));
            let can_delete = involvement == Involvement::Exclusive
                && removes_only_own_content
                && (is_exclusive(path) || !state.contains_key(path));
            let action = if can_delete { FileAction::Delete } else { FileAction::Quarantine };
            is_affected.then(|| (path.clone(), action))
        });
        let actions: Vec<_> = actions.collect();
        self.actions.extend(actions);
    }
}

struct Scope<'a> {
    message_ids: HashSet<&'a String>,
    /// The lowest erased message id, by session key.
    first_message_ids: HashMap<&'a String, i64>,
}

impl<'a> Scope<'a> {
    fn new(sessions: &'a [ErasedSession]) -> Self {
        let first_message_ids = sessions
            .iter()
            .filter_map(|session| Some((&session.key, parse_ids(&session.message_ids).min()?)));
        Self {
            message_ids: sessions.iter().flat_map(|session| &session.message_ids).collect(),
            first_message_ids: first_message_ids.collect(),
        }
    }

    fn get_involvement(&self, record: &Record) -> Involvement {
        let erased_count =
            record.messages.iter().filter(|id| self.message_ids.contains(id)).count();
        let mut first_ids = record.sessions.iter().map(|key| self.first_message_ids.get(key));
        // A restored database can reuse message ids, so the sessions must match too.
        if erased_count > 0
            && erased_count == record.messages.len()
            && first_ids.clone().all(|id| id.is_some())
        {
            return Involvement::Exclusive;
        }
        let last_id = parse_ids(&record.messages).max();
        if erased_count > 0 || first_ids.any(|id| id.is_some_and(|id| last_id > Some(*id))) {
            Involvement::Partial
        } else {
            Involvement::None
        }
    }
}

fn parse_ids<'a>(ids: impl IntoIterator<Item = &'a String>) -> impl Iterator<Item = i64> {
    ids.into_iter().filter_map(|id| id.parse().ok())
}
