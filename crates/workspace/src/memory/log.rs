//! The journal's append-only log. Replaying it yields the last recorded state of memory.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::digests::Digests;

/// Version 0.1 wrote this beside the digest of a file that has no lines.
const WHOLE_FILE_MARKER: i64 = 0;

/// Digests by the path of their file below `memory/`.
pub type FileDigests = BTreeMap<String, Digests>;

/// The changes between two scans, and the turns that ran in between. Without any turn, the changes
/// are the operator's or an erasure's.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    pub messages: Vec<String>,
    /// One session key for each turn. Version 0.1 recorded none.
    #[serde(default)]
    pub sessions: Vec<String>,
    pub added: FileDigests,
    pub removed: FileDigests,
}

impl Record {
    /// Returns the changes that give the files of `state` the digests in `updates`.
    pub fn from_difference(state: &FileDigests, updates: &FileDigests) -> Self {
        let (mut record, empty) = (Self::default(), Digests::new());
        for (path, new) in updates {
            let old = state.get(path).unwrap_or(&empty);
            for (changes, digests) in
                [(&mut record.added, new - old), (&mut record.removed, old - new)]
            {
                if !digests.is_empty() {
                    changes.insert(path.clone(), digests);
                }
            }
        }
        record
    }

    /// Skips a record that a crash truncated. The next scan finds its changes again.
    pub fn parse_all(log: &[u8]) -> impl Iterator<Item = Self> {
        let lines = log.split(|byte| *byte == b'\n');
        lines.filter_map(|line| serde_json::from_slice::<Self>(line).ok()).map(|mut record| {
            record.remove_legacy_markers();
            record
        })
    }

    /// The leading line break separates the record from a truncated one.
    pub fn to_line(&self) -> serde_json::Result<String> {
        Ok(format!("\n{}", serde_json::to_string(self)?))
    }

    pub fn has_turn(&self) -> bool {
        !self.messages.is_empty() || !self.sessions.is_empty()
    }

    pub fn has_changes(&self) -> bool {
        !self.added.is_empty() || !self.removed.is_empty()
    }

    pub fn remove_legacy_markers(&mut self) {
        self.retain_digests(|digest| *digest != WHOLE_FILE_MARKER);
    }

    pub fn retain_digests(&mut self, keep: impl Fn(&i64) -> bool) {
        for digests in self.added.values_mut().chain(self.removed.values_mut()) {
            digests.retain(&keep);
        }
    }

    pub fn apply_to(&self, state: &mut FileDigests) {
        for (path, removed) in &self.removed {
            if let Some(digests) = state.get_mut(path) {
                for digest in removed {
                    digests.remove(digest);
                }
                if digests.is_empty() {
                    state.remove(path);
                }
            }
        }
        for (path, added) in self.added.iter().filter(|(_, added)| !added.is_empty()) {
            state.entry(path.clone()).or_default().extend(added);
        }
    }
}
