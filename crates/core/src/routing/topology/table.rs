//! One configuration table in memory. A copy costs nothing, and an edit copies only its path.

use std::ops::Bound;
use std::sync::Arc;

use imbl::OrdMap;

use super::key::{Id, Key};

pub trait Indexed {
    /// Its key in each of the table's indexes. Lists follow the first.
    fn keys(&self) -> Vec<Key>;
}

pub struct Table<T> {
    /// Ordered, because a persistent hash map takes up to five times the memory.
    by_id: OrdMap<Id, Arc<T>>,
    indexes: [OrdMap<Key, Arc<T>>; 4],
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { by_id: OrdMap::new(), indexes: Default::default() }
    }
}

impl<T> Clone for Table<T> {
    fn clone(&self) -> Self {
        Self { by_id: self.by_id.clone(), indexes: self.indexes.clone() }
    }
}

/// The rows of one index that share a prefix, in order.
pub struct Range<'a, T> {
    index: &'a OrdMap<Key, Arc<T>>,
    prefix: Key,
}

impl<T: Indexed> Table<T> {
    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn is_empty(&self) -> bool {
        self.by_id.is_empty()
    }

    /// Whether `other` is an unedited copy of this table.
    pub fn is_same(&self, other: &Self) -> bool {
        self.indexes[0].ptr_eq(&other.indexes[0])
    }

    pub fn get(&self, id: &str) -> Option<&Arc<T>> {
        self.at(Id::of(id))
    }

    pub fn at(&self, id: Id) -> Option<&Arc<T>> {
        self.by_id.get(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<T>> {
        self.indexes[0].values()
    }

    pub fn all(&self) -> Range<'_, T> {
        self.under(0, &[])
    }

    pub(super) fn find(&self, index: usize, texts: &[&str]) -> Option<&Arc<T>> {
        if self.is_empty() { None } else { self.find_key(index, &Key::of(texts)) }
    }

    pub(super) fn find_key(&self, index: usize, key: &Key) -> Option<&Arc<T>> {
        self.indexes[index].get(key)
    }

    pub(super) fn under(&self, index: usize, texts: &[&str]) -> Range<'_, T> {
        self.under_key(index, Key::of(texts))
    }

    pub(super) fn under_key(&self, index: usize, prefix: Key) -> Range<'_, T> {
        Range { index: &self.indexes[index], prefix }
    }

    /// Another row that has this row's first key.
    pub fn rival(&self, id: &str, row: &T) -> Option<&Arc<T>> {
        let holder = self.indexes[0].get(row.keys().first()?)?;
        self.get(id).is_none_or(|own| !Arc::ptr_eq(own, holder)).then_some(holder)
    }

    pub(super) fn put(&mut self, id: Id, row: T) {
        self.remove(id);
        let row = Arc::new(row);
        for (index, key) in self.indexes.iter_mut().zip(row.keys()) {
            index.insert(key, row.clone());
        }
        self.by_id.insert(id, row);
    }

    pub(super) fn remove(&mut self, id: Id) {
        let Some(row) = self.by_id.remove(&id) else { return };
        for (index, key) in self.indexes.iter_mut().zip(row.keys()) {
            // When one statement moves a key between rows, the new holder may have come first.
            if index.get(&key).is_some_and(|holder| Arc::ptr_eq(holder, &row)) {
                index.remove(&key);
            }
        }
    }
}

impl<'a, T> Range<'a, T> {
    /// The rows after the key `cursor`, each with its own key.
    pub fn after(
        &self,
        cursor: Option<&Key>,
    ) -> impl Iterator<Item = (&'a Key, &'a Arc<T>)> + use<'a, T> {
        let prefix = self.prefix.clone();
        let start = cursor.filter(|cursor| **cursor >= prefix);
        let start = start.map_or(Bound::Included(&prefix), Bound::Excluded);
        let rows = self.index.range::<_, Key>((start, Bound::Unbounded));
        rows.take_while(move |(key, _)| key.bytes().starts_with(prefix.bytes()))
    }

    pub fn rows(self) -> impl Iterator<Item = &'a Arc<T>> + use<'a, T> {
        self.after(None).map(|(_, row)| row)
    }

    pub fn count(&self) -> usize {
        if self.prefix.bytes().is_empty() { self.index.len() } else { self.after(None).count() }
    }
}

type Test<T> = Box<dyn Fn(&T) -> bool + Send + Sync>;

/// A range that outlives its topology, and can be narrowed.
pub struct Selection<T> {
    index: OrdMap<Key, Arc<T>>,
    prefix: Key,
    tests: Vec<Test<T>>,
}

impl<T> From<Range<'_, T>> for Selection<T> {
    fn from(range: Range<'_, T>) -> Self {
        Self { index: range.index.clone(), prefix: range.prefix, tests: Vec::new() }
    }
}

impl<T> Selection<T> {
    /// If `expected` is set, keeps only the rows that pass `test` for it.
    pub fn keep<W: Send + Sync + 'static>(
        mut self,
        expected: Option<W>,
        test: impl Fn(&T, &W) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.tests.extend(
            expected.map(|expected| Box::new(move |row: &T| test(row, &expected)) as Test<T>),
        );
        self
    }

    pub fn after(
        &self,
        cursor: Option<&Key>,
    ) -> impl Iterator<Item = (&Key, &Arc<T>)> + use<'_, T> {
        self.range().after(cursor).filter(|(_, row)| self.tests.iter().all(|test| test(row)))
    }

    pub fn count(&self) -> usize {
        if self.tests.is_empty() { self.range().count() } else { self.after(None).count() }
    }

    fn range(&self) -> Range<'_, T> {
        Range { index: &self.index, prefix: self.prefix.clone() }
    }
}
