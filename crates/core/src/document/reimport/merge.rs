//! The three-way merge of one row's keys.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

/// By row id and key, the values that a local restriction produced. Without them, a restriction
/// would be indistinguishable from the base once the source had the same value.
pub(in crate::document) type Restrictions = BTreeMap<String, BTreeMap<String, Value>>;

pub(super) struct MergeState {
    pub restrictions: Restrictions,
    /// Describes each change of the source that a local edit overrode.
    pub overrides: Vec<String>,
}

/// The three versions of one document entry of type `E`.
pub(super) struct RowMerge<'a, E> {
    pub restrictions: &'a mut BTreeMap<String, Value>,
    overrides: &'a mut Vec<String>,
    label: String,
    /// `None` if the source lists the row for the first time.
    pub base: Option<&'a E>,
    pub local: &'a E,
    pub source: &'a E,
}

impl<'a, E> RowMerge<'a, E> {
    pub fn new(
        state: &'a mut MergeState,
        row_id: &str,
        label: String,
        base: Option<&'a E>,
        local: &'a E,
        source: &'a E,
    ) -> Self {
        let restrictions = state.restrictions.entry(row_id.to_owned()).or_default();
        Self { restrictions, overrides: &mut state.overrides, label, base, local, source }
    }

    /// Merges a key that keeps its value when it is omitted. Returns `None` to keep the local value.
    ///
    /// `restrict(local, other)` returns a value that grants no more than either argument. It
    /// decides whether the local value is a restriction, and if so, combines it with the source's.
    pub fn merge_optional<T: Clone + PartialEq + Serialize>(
        &mut self,
        key: &str,
        get: impl Fn(&E) -> Option<T>,
        default: T,
        restrict: impl Fn(T, T) -> T,
    ) -> Option<T> {
        let (source, base) = (get(self.source)?, self.base.and_then(&get));
        let local = get(self.local).unwrap_or_else(|| default.clone());
        let is_unchanged = base.as_ref() == Some(&source);
        let base = base.unwrap_or(default);
        let was_restricted =
            self.restrictions.remove(key).is_some_and(|value| value == json!(local));
        let is_restricted =
            was_restricted || (local != base && restrict(local.clone(), base.clone()) != base);
        if !is_restricted {
            return (!is_unchanged).then_some(source);
        }
        let merged = (!is_unchanged).then(|| restrict(local.clone(), source.clone()));
        if merged.as_ref().is_some_and(|merged| *merged != source) {
            self.report_override(key);
        }
        self.restrictions.insert(key.to_owned(), json!(merged.as_ref().unwrap_or(&local)));
        merged
    }

    /// As [`Self::merge_optional`], for a key that returns to its default when it is omitted.
    pub fn merge_required<T: Clone + PartialEq + Serialize>(
        &mut self,
        key: &str,
        get: impl Fn(&E) -> T,
        restrict: impl Fn(T, T) -> T,
    ) -> T
    where
        E: Default,
    {
        self.merge_optional(key, |entry| Some(get(entry)), get(&E::default()), restrict)
            .unwrap_or_else(|| get(self.local))
    }

    pub fn report_override(&mut self, key: &str) {
        self.overrides.push(format!("{}: `{key}` keeps its local restriction", self.label));
    }
}
