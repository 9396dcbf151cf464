//! The configuration tables, compiled and indexed in memory.
//!
//! A [`Topology`] is a value: a reader keeps the one it was given while edits make new ones.

pub mod defaults;
mod entries;
mod key;
mod letter_case;
mod lookups;
mod policies;
mod table;
mod tables;

pub use entries::*;
pub use key::{Id, Key};
pub use lookups::is_paused;
pub use policies::{ChatSelector, Exposure, Policy, PolicyRow};
pub use table::{Indexed, Range, Selection, Table};
pub use tables::{Configuration, Row, TableName, Topology, Visitor};

/// For joins over a whole table, where the standard hasher would take most of the time.
pub type QuickMap<K, V> = std::collections::HashMap<K, V, foldhash::fast::RandomState>;
pub type QuickSet<K> = std::collections::HashSet<K, foldhash::fast::RandomState>;
