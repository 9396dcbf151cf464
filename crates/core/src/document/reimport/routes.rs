//! The merge of wirings and routing rules.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::Merger;
use super::merge::RowMerge;
use super::tombstones::Entry;
use crate::document::conditions::{Conditions, normalize_identity};
use crate::document::export::{self, without_defaults};
use crate::document::model::{Chat, Document, Rule, Wiring};
use crate::routing::address::Addressed;
use crate::routing::topology;
use crate::routing::trigger::{Engage, TriggerRules};

impl Merger<'_> {
    pub(super) fn merge_wirings(
        &mut self,
        chat: &mut Chat,
        base: Option<&Chat>,
        row: &topology::Chat,
    ) {
        for (slug, source) in &mut chat.wirings {
            let base = base.and_then(|base| base.wirings.get(slug));
            let is_unchanged = base == Some(source);
            let agent = self.topology.agent_named(slug);
            let wiring = agent.and_then(|agent| self.topology.wiring_between(&agent.id, &row.id));
            if let Some(wiring) = wiring.filter(|_| self.should_merge(base.is_some())) {
                let (label, local) =
                    (format!("wiring {} -> {slug}", row.address()), export::export_wiring(wiring));
                *source = merge_wiring(RowMerge::new(
                    &mut self.state,
                    &wiring.id,
                    label,
                    base,
                    &local,
                    source,
                ));
            }
            source.if_missing = Some(is_unchanged);
        }
    }

    /// Removes the rules that were deleted locally. Returns the former index of each remaining rule.
    pub(super) fn merge_rules(
        &mut self,
        document: &mut Document,
        deleted: &BTreeSet<Entry>,
    ) -> Vec<usize> {
        // By conditions, the entries of the first record that has any, with their row ids.
        let mut bases: HashMap<Conditions, Vec<(&Rule, Option<&String>)>> = HashMap::new();
        for record in self.records.iter().rev() {
            let mut entries: HashMap<_, Vec<_>> = HashMap::new();
            for (index, rule) in record.document.rules.iter().enumerate() {
                let row_id = record.rule_ids.get(index);
                entries.entry(Conditions::of_entry(rule)).or_default().push((rule, row_id));
            }
            bases.extend(entries);
        }
        let imported_ids: HashSet<_> = self.records[0].rule_ids.iter().collect();
        let mut other_rows: HashMap<Conditions, Vec<&Arc<topology::Rule>>> = HashMap::new();
        for row in self.topology.rules.iter().filter(|row| !imported_ids.contains(&row.id.0)) {
            other_rows.entry(Conditions::of_row(row)).or_default().push(row);
        }

        let mut indexes = Vec::new();
        for (index, mut source) in std::mem::take(&mut document.rules).into_iter().enumerate() {
            let conditions = Conditions::of_entry(&source);
            let base =
                bases.get_mut(&conditions).filter(|entries| !entries.is_empty()).map(|entries| {
                    entries.remove(
                        entries
                            .iter()
                            .position(|(base, _)| base.agent == source.agent)
                            .unwrap_or(0),
                    )
                });
            let row = base.and_then(|(_, row_id)| self.topology.rules.get(row_id?));
            let row = row.or_else(|| other_rows.get_mut(&conditions)?.pop());
            let base = base.map(|(base, _)| base);
            let entry = Entry::Rule(conditions);
            let is_agent_deleted =
                |rule: &Rule| deleted.contains(&Entry::Agent(rule.agent.clone()));
            if row.is_none()
                && (base.is_some() || deleted.contains(&entry) || is_agent_deleted(&source))
            {
                self.state.overrides.push(entry.describe_deletion());
                continue;
            }
            let is_unchanged = base == Some(&source);
            if let Some(row) = row.filter(|_| self.should_merge(base.is_some())) {
                source = self.merge_rule(&source, base, row);
            }
            if let Some(row) = row.filter(|_| is_agent_deleted(&source)) {
                // Without the rule, its messages would fall back to a broader one.
                source.agent = export::get_agent_slug(self.topology, &row.agent_group_id);
                source.enabled = Some(false);
            }
            document.rules.push(Rule { if_missing: Some(is_unchanged), ..source });
            indexes.push(index);
        }
        indexes
    }

    fn merge_rule(&mut self, source: &Rule, base: Option<&Rule>, row: &topology::Rule) -> Rule {
        let (conditions, local) =
            (Conditions::of_row(row), export::export_rule(self.topology, row));
        let label = format!("rule {conditions}");
        let mut merge =
            RowMerge::new(&mut self.state, &row.id, label.clone(), base, &local, source);
        let agent = merge.merge_required("agent", |rule| rule.agent.clone(), keep_local);
        let sender_policy = merge.merge_required(
            "senderPolicy",
            |rule| rule.sender_policy.unwrap_or_default(),
            Ord::max,
        );

        let [local, source] = [&local, source].map(extract_wiring_keys);
        let base = base.map(extract_wiring_keys);
        let Wiring { session_mode, session_name, trigger_rules, priority, enabled, .. } =
            merge_wiring(RowMerge::new(
                &mut self.state,
                &row.id,
                label,
                base.as_ref(),
                &local,
                &source,
            ));
        let mut merged = Rule {
            agent,
            sender_policy: Some(sender_policy),
            session_mode,
            session_name,
            trigger_rules,
            priority,
            enabled,
            ..Default::default()
        };
        // The applier finds the row by its conditions, which may have been edited locally.
        conditions.assign_to(&mut merged);
        merged
    }
}

fn extract_wiring_keys(rule: &Rule) -> Wiring {
    let Rule { session_mode, session_name, trigger_rules, priority, enabled, if_missing, .. } =
        rule.clone();
    Wiring {
        session_mode,
        session_name,
        trigger_rules,
        priority,
        fallthrough: None,
        enabled,
        if_missing,
    }
}

/// For a key whose values have no order: any local edit counts as a restriction.
fn keep_local<T>(local: T, _source: T) -> T {
    local
}

fn get_trigger_rules(wiring: &Wiring) -> TriggerRules {
    wiring.trigger_rules.clone().and_then(without_defaults).unwrap_or_default()
}

fn normalize_senders(senders: Option<Vec<String>>) -> BTreeSet<String> {
    senders.iter().flatten().map(|sender| normalize_identity(sender)).collect()
}

fn merge_wiring(mut merge: RowMerge<Wiring>) -> Wiring {
    let enabled = merge.merge_required("enabled", |wiring| wiring.enabled != Some(false), Ord::min);
    // A local repair of a disabled entry is valid only until the source changes that entry.
    let is_disabled_again = merge.source.enabled == Some(false) && merge.base != Some(merge.source);
    let (session_mode, session_name) = merge.merge_required(
        "sessionMode",
        |wiring| (wiring.session_mode.unwrap_or_default(), wiring.session_name.clone()),
        keep_local,
    );
    let priority =
        merge.merge_required("priority", |wiring| wiring.priority.unwrap_or(0), |_, source| source);
    let fallthrough =
        merge.merge_required("fallthrough", |wiring| wiring.fallthrough == Some(true), Ord::min);
    Wiring {
        session_mode: Some(session_mode),
        session_name,
        trigger_rules: without_defaults(merge_trigger_rules(&mut merge)),
        priority: Some(priority),
        fallthrough: Some(fallthrough),
        enabled: Some(enabled && !is_disabled_again),
        if_missing: None,
    }
}

fn merge_trigger_rules(merge: &mut RowMerge<Wiring>) -> TriggerRules {
    let (engage, pattern) = merge.merge_required(
        "engage",
        |wiring| {
            let rules = get_trigger_rules(wiring);
            (rules.engage, rules.pattern)
        },
        |local, source| std::cmp::min_by_key(local, source, |(engage, _)| rank_engagement(*engage)),
    );
    let mut excluded = merge.merge_required(
        "excludeSenders",
        |wiring| normalize_senders(get_trigger_rules(wiring).exclude_senders),
        |local, source| &local | &source,
    );
    let included = merge_included_senders(merge, &mut excluded);
    // With defaults removed, `senderScope` is set only to restrict, and the other two to widen.
    let sender_scope = merge.merge_required(
        "senderScope",
        |wiring| get_trigger_rules(wiring).sender_scope,
        Option::or,
    );
    let allow_bots = merge.merge_required(
        "allowBots",
        |wiring| get_trigger_rules(wiring).allow_bots,
        Option::and,
    );
    let when_ignored = merge.merge_required(
        "whenIgnored",
        |wiring| get_trigger_rules(wiring).when_ignored,
        Option::and,
    );
    let get_other_keys = |wiring: &Wiring| TriggerRules {
        engage: None,
        pattern: None,
        include_senders: None,
        exclude_senders: None,
        sender_scope: None,
        allow_bots: None,
        when_ignored: None,
        ..get_trigger_rules(wiring)
    };
    TriggerRules {
        engage,
        pattern,
        include_senders: Some(included.into_iter().collect()),
        exclude_senders: Some(excluded.into_iter().collect()),
        sender_scope,
        allow_bots,
        when_ignored,
        ..merge.merge_required("triggerRules", get_other_keys, keep_local)
    }
}

/// A mode with a lower rank wakes the agent for fewer messages.
fn rank_engagement(engage: Option<Engage>) -> u8 {
    match engage {
        Some(Engage::Never) => 0,
        None | Some(Engage::Mention | Engage::Pattern) => 1,
        Some(Engage::MentionSticky) => 2,
        Some(Engage::Always) => 3,
    }
}

/// Merges `includeSenders` sender by sender. An empty list restricts nobody, so where the result
/// would be empty, the revoked senders are added to `excluded`.
fn merge_included_senders(
    merge: &mut RowMerge<Wiring>,
    excluded: &mut BTreeSet<String>,
) -> BTreeSet<String> {
    const KEY: &str = "includeSenders";
    let get_senders =
        |wiring: &Wiring| normalize_senders(get_trigger_rules(wiring).include_senders);
    let base = merge.base.map(get_senders).unwrap_or_default();
    let [local, source] = [merge.local, merge.source].map(get_senders);

    let stored =
        merge.restrictions.remove(KEY).and_then(|value| serde_json::from_value(value).ok());
    let (was_local_list, revoked): (bool, BTreeSet<String>) = stored.unwrap_or_default();
    let revoked = &(&revoked | &base) - &local;
    // A list that was added locally revokes every sender who is not in it.
    let is_local_list = !local.is_empty() && (was_local_list || base.is_empty());
    if is_local_list || !revoked.is_empty() {
        merge.restrictions.insert(KEY.to_owned(), json!((is_local_list, &revoked)));
    }
    if merge.base.is_some() && source == base {
        return local;
    }

    if source.is_empty() {
        if is_local_list || !revoked.is_empty() {
            merge.report_override(KEY);
        }
        excluded.extend(revoked);
        return if is_local_list { local } else { source };
    }
    let merged =
        if is_local_list { &source & &local } else { &(&source - &revoked) | &(&local - &base) };
    if !source.is_subset(&merged) {
        merge.report_override(KEY);
    }
    if merged.is_empty() && !local.is_empty() {
        excluded.extend(source.iter().cloned());
        return source;
    }
    merged
}
