//! Isolation policies, which are identified by their names.

use std::collections::BTreeMap;

use super::{Applier, ApplyResult};
use crate::document::model as file;
use crate::document::validation::WithPath;
use crate::routing::topology::{PolicyRow, defaults};

impl Applier<'_> {
    pub(super) fn apply_policies(
        &mut self,
        policies: &BTreeMap<String, file::Policy>,
    ) -> ApplyResult {
        for (name, entry) in policies {
            let existing = self.draft.find_policy(name.trim()).map(|policy| policy.id.clone());
            let new_row = PolicyRow { name: name.clone(), ..Default::default() };
            self.upsert(existing, new_row, |row| {
                row.first_selector = entry.first.to_json();
                row.second_selector = entry.second.to_json();
                row.min_level = entry.min_level.unwrap_or(defaults::POLICY_LEVEL);
            })
            .at_path(name)?;
        }
        Ok(())
    }
}
