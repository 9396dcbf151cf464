//! Edits a draft until it matches a document.

mod agents;
mod chats;
mod people;
mod policies;
mod rules;
mod unlisted;

use std::collections::{BTreeSet, HashMap, HashSet};

use super::export;
use super::model::Document;
use super::reimport::{self, Imported};
use super::validation::{ValidationError, WithPath, find_closest_name};
use crate::draft::{Checked, Draft};
use crate::error::{Error, Result};
use crate::routing::topology::Row;
use crate::routing::trigger::{Compiled, Trigger, TriggerRules};

type ApplyResult<T = ()> = Result<T, ValidationError>;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Deletes the rows that the document does not list.
    pub prune: bool,
    /// A key that an agent, account, chat or person omits keeps its value instead of returning to
    /// its default, because an import sets only some keys. `prune` then preserves blocks and the
    /// chats that routing registered, which no source lists.
    pub preserve_omitted: bool,
}

#[derive(Default)]
pub struct Outcome {
    /// The rows that remain although the document does not list them.
    pub unlisted: Vec<Row>,
    /// For an import: describes each local deletion or restriction that overrode the document.
    pub local_overrides: Vec<String>,
    /// For an import: the record that the next import from the same source is compared with.
    pub record: Option<Imported>,
}

pub fn apply(draft: &mut Draft, document: &Document, options: Options) -> ApplyResult<Outcome> {
    let unlisted = Applier::apply_document(draft, document, options)?.prune_unlisted()?;
    Ok(Outcome { unlisted, ..Default::default() })
}

/// Applies the changes that `document` has made since `previous`, the record of the same source.
/// Access that the source has withdrawn is deleted, unless it was created manually or one of
/// `other_records` lists it too.
pub fn import(
    draft: &mut Draft,
    document: &Document,
    prune: bool,
    previous: &Imported,
    other_records: &[Imported],
) -> ApplyResult<Outcome> {
    let merged = reimport::merge(document, draft, previous, other_records);
    let options = Options { prune, preserve_omitted: true };
    let mut applier = Applier::apply_document(draft, &merged.document, options)?;
    let row_ids: BTreeSet<_> = applier.listed_ids.iter().cloned().collect();
    let created_ids = applier.collect_created_ids(previous, other_records);
    applier.delete_withdrawn_rows(previous, other_records)?;
    let unlisted = applier.prune_unlisted()?;

    let mut rule_ids = vec![String::new(); document.rules.len()];
    for (index, id) in merged.rule_indexes.into_iter().zip(applier.rule_ids) {
        rule_ids[index] = id;
    }
    let mut restrictions = merged.restrictions;
    restrictions.retain(|row_id, keys| row_ids.contains(row_id) && !keys.is_empty());
    let record = Imported {
        document: document.clone(),
        row_ids,
        created_ids,
        rule_ids,
        tombstones: merged.tombstones,
        restrictions,
    };
    Ok(Outcome { unlisted, local_overrides: merged.local_overrides, record: Some(record) })
}

struct Applier<'a> {
    draft: &'a mut Draft,
    options: Options,
    /// The ids of the rows that the document has listed so far.
    listed_ids: HashSet<String>,
    /// Maps the id of each rule that was recreated, to reorder it, to its former id.
    recreated_ids: HashMap<String, String>,
    /// The ids of the rules applied so far, in document order.
    rule_ids: Vec<String>,
}

impl<'a> Applier<'a> {
    fn apply_document(
        draft: &'a mut Draft,
        document: &Document,
        options: Options,
    ) -> ApplyResult<Self> {
        let (listed_ids, recreated_ids, rule_ids) = Default::default();
        let mut applier = Self { draft, options, listed_ids, recreated_ids, rule_ids };
        if options.prune {
            applier.prune_agents(&document.agents)?;
            applier.prune_chats(document)?;
        }
        applier.apply_settings(document.settings.as_ref()).at_path("settings")?;
        applier.apply_agents(&document.agents).at_path("agents")?;
        apply_each(&document.accounts, |account| Ok(applier.apply_account(account)?))
            .at_path("accounts")?;
        apply_each(&document.chats, |chat| applier.apply_chat(chat)).at_path("chats")?;
        applier.apply_rules(&document.rules).at_path("rules")?;
        applier.apply_people(&document.people).at_path("people")?;
        applier.apply_policies(&document.policies).at_path("policies")?;
        apply_each(&document.budgets, |budget| Ok(applier.apply_budget(budget)?))
            .at_path("budgets")?;
        Ok(applier)
    }

    fn apply_budget(&mut self, entry: &super::model::Budget) -> Result<()> {
        let id = self.draft.set_budget(entry)?;
        self.listed_ids.insert(id.into()).ok_or_else(|| {
            let name = export::name_budget(entry);
            document_error(format!("the budget of {name} is listed twice; merge the two entries"))
        })
    }

    /// Applies `edit` to the row with the id `existing`, or else to `new_row`. Returns the row's id.
    fn upsert<M: Checked>(
        &mut self,
        existing: Option<M::Id>,
        mut new_row: M,
        edit: impl FnOnce(&mut M),
    ) -> Result<M::Id> {
        let id = match existing {
            Some(id) if self.listed_ids.contains(&*id) => {
                let description = self.draft.row::<M>(&id)?.describe(self.draft);
                return Err(document_error(format!(
                    "{description} is listed twice; merge the two entries"
                )));
            }
            Some(id) => {
                self.draft.update(&id, None, |row| {
                    edit(row);
                    Ok(())
                })?;
                id
            }
            None => {
                edit(&mut new_row);
                self.draft.create(new_row)?
            }
        };
        self.listed_ids.insert(id.to_string());
        Ok(id)
    }

    fn get_agent_id(&self, slug: &str) -> Result<entity::AgentGroupId> {
        self.draft.agent_named(slug).map(|agent| agent.id.clone()).ok_or_else(|| {
            let slugs = self.draft.agents.iter().map(|agent| agent.slug.as_str());
            let hint =
                find_closest_name(slug, slugs).map(|closest| format!("did you mean `{closest}`?"));
            let hint = hint.unwrap_or_else(|| "add it under `agents`".to_owned());
            document_error(format!("there is no agent `{slug}`; {hint}"))
        })
    }
}

impl Options {
    /// Assigns `entry` to `slot`. An omitted key assigns `default`, unless `preserve_omitted` is set.
    fn set<T>(self, slot: &mut T, entry: Option<T>, default: T) {
        if entry.is_some() || !self.preserve_omitted {
            *slot = entry.unwrap_or(default);
        }
    }

    fn set_optional<T: Clone>(self, slot: &mut Option<T>, entry: &Option<T>) {
        self.set(slot, entry.clone().map(Some), None);
    }
}

fn apply_each<T>(items: &[T], mut apply: impl FnMut(&T) -> ApplyResult) -> ApplyResult {
    items.iter().enumerate().try_for_each(|(index, item)| apply(item).at_path(index))
}

fn document_error(message: String) -> Error {
    Error::bad_input("document", message)
}

/// Returns the value for a `trigger_rules` column, or `None` if `stored` is equivalent.
fn get_changed_trigger_rules(
    entry: &Option<TriggerRules>,
    stored: Option<&Compiled>,
) -> Option<String> {
    let entry = entry.clone().unwrap_or_default();
    let json = entry.to_json();
    let same = |stored| {
        export::export_trigger_rules(stored) == export::without_defaults(entry)
            && Trigger::compile(&json).is_ok()
    };
    (!stored.is_some_and(same)).then_some(json)
}
