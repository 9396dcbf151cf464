//! Routing rules. A rule has no name, so it is identified by its conditions.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use entity::{RoutingRuleId, Timestamp};

use super::{Applier, ApplyResult, apply_each, get_changed_trigger_rules};
use crate::document::conditions::Conditions;
use crate::document::model as file;
use crate::document::validation::WithPath;
use crate::draft::Checked;
use crate::routing::topology::{Rule, RuleRow, defaults};

impl Applier<'_> {
    pub(super) fn apply_rules(&mut self, rules: &[file::Rule]) -> ApplyResult {
        let mut oldest_first: Vec<_> = self.draft.rules.iter().cloned().collect();
        oldest_first.sort_by(|a, b| get_creation_order(a).cmp(&get_creation_order(b)));
        let mut unmatched_rules: HashMap<_, VecDeque<Arc<Rule>>> = HashMap::new();
        for rule in oldest_first {
            unmatched_rules.entry(Conditions::of_row(&rule)).or_default().push_back(rule);
        }

        let mut newest_tied_rule: HashMap<_, Arc<Rule>> = HashMap::new();
        apply_each(rules, |entry| {
            let new_row = self.build_rule_row(entry)?;
            let tie_key = Conditions::get_tie_key(&new_row);
            let existing =
                unmatched_rules.get_mut(&Conditions::of_row(&new_row)).and_then(|candidates| {
                    let same_agent =
                        |rule: &Arc<Rule>| rule.agent_group_id == new_row.agent_group_id;
                    candidates.remove(candidates.iter().position(same_agent).unwrap_or(0))
                });
            let is_preserved = existing.is_some() && entry.if_missing == Some(true);
            let stored = existing.as_ref().map(|rule| &rule.trigger);
            let trigger_rules = get_changed_trigger_rules(&entry.trigger_rules, stored);
            let mut existing_id = existing.as_ref().map(|rule| rule.id.clone());
            // The older rule wins a tie, so a rule that moved down in the file is recreated.
            let previous_rule = newest_tied_rule.get(&tie_key);
            if let Some(moved) = existing.filter(|rule| {
                previous_rule.is_some_and(|a| get_creation_order(rule) < get_creation_order(a))
            }) {
                existing_id = Some(self.recreate_rule(&moved)?);
            }
            let id = self.upsert(existing_id, new_row.clone(), |row| {
                if is_preserved {
                    return;
                }
                row.agent_group_id = new_row.agent_group_id;
                row.priority = new_row.priority;
                row.session_mode = entry.session_mode.unwrap_or_default();
                row.session_name = entry.session_name.clone();
                row.sender_policy = entry.sender_policy.unwrap_or_default();
                row.enabled = entry.enabled.unwrap_or(true);
                if let Some(rules) = trigger_rules {
                    row.trigger_rules = rules.into();
                }
            })?;
            newest_tied_rule.extend(self.draft.rules.get(&id).map(|rule| (tie_key, rule.clone())));
            self.rule_ids.push(id.into());
            Ok(())
        })
    }

    /// Replaces `rule` with a copy that has the current creation time. Returns the new id.
    fn recreate_rule(&mut self, rule: &RuleRow) -> ApplyResult<RoutingRuleId> {
        self.draft.delete::<RuleRow>(&rule.id, None)?;
        let id = self.draft.create(RuleRow { id: Default::default(), ..rule.clone() })?;
        self.recreated_ids.insert(id.to_string(), rule.id.to_string());
        Ok(id)
    }

    /// Returns a row with the agent, priority and conditions of `entry`, in canonical form.
    fn build_rule_row(&self, entry: &file::Rule) -> ApplyResult<RuleRow> {
        let mut row = RuleRow {
            channel_type: entry.channel_type.clone(),
            account: entry.account.clone(),
            space: entry.space.clone(),
            sender_role: entry.sender_role.clone(),
            sender: entry.sender.clone(),
            is_group: entry.is_group,
            priority: entry.priority.unwrap_or_default(),
            ..defaults::rule(&self.get_agent_id(&entry.agent).at_path("agent")?)
        };
        row.check(self.draft)?;
        Ok(row)
    }
}

fn get_creation_order(rule: &Rule) -> (Timestamp, &str) {
    (rule.created_at, &rule.id)
}
