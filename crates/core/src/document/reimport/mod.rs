//! A repeated import is a three-way merge of the source's previous document (the base), the
//! current topology (local) and the source's new document. It never restores access that was
//! revoked locally: a deleted entry is skipped, and a restricted key stays restricted.

mod merge;
mod routes;
#[cfg(test)]
mod tests;
mod tombstones;

use std::collections::{BTreeSet, HashMap, HashSet};

use entity::Classification;
use serde::{Deserialize, Serialize};

use self::merge::{MergeState, Restrictions, RowMerge};
use self::tombstones::Entry;
use super::conditions::normalize_identity;
use super::export;
use super::model::{Account, Alias, Chat, Document, Tools};
use crate::routing::address::{self, Address, Addressed, ChatAddress};
use crate::routing::topology::Topology;

/// The record of one source's latest import. It is stored as JSON, so a new field needs a default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Imported {
    pub(super) document: Document,
    /// The ids of the rows that `document` listed.
    pub(super) row_ids: BTreeSet<String>,
    /// The subset of `row_ids` that an import created, and may therefore delete.
    #[serde(rename = "given")]
    pub(super) created_ids: BTreeSet<String>,
    /// The row id of each rule in `document`; empty for a rule that was skipped.
    #[serde(default)]
    pub(super) rule_ids: Vec<String>,
    /// The entries that must not be created again, even if the source removes and adds them.
    #[serde(default)]
    pub(super) tombstones: BTreeSet<Entry>,
    #[serde(default)]
    pub(super) restrictions: Restrictions,
}

impl Imported {
    /// Returns whether the source lists the row; for an identity, whether it links it to another.
    pub(super) fn lists_row(&self, row_id: &str, topology: &Topology) -> bool {
        if topology.identities.get(row_id).is_none() {
            return self.row_ids.contains(row_id);
        }
        let linked = self.document.people.iter().filter(|person| person.identities.len() > 1);
        linked
            .flat_map(|person| &person.identities)
            .filter_map(|text| topology.identity(&Address::parse("identities", text).ok()?))
            .any(|identity| identity.id == row_id)
    }
}

pub(super) struct Merged {
    /// The document to apply, with `preserve_omitted`.
    pub document: Document,
    /// For each rule in `document`, its index in the source's document.
    pub rule_indexes: Vec<usize>,
    pub tombstones: BTreeSet<Entry>,
    pub restrictions: Restrictions,
    pub local_overrides: Vec<String>,
}

/// `other_records` supply the base of an entry that `previous` lacks, because a source file that
/// has moved is a new source.
pub(super) fn merge(
    source: &Document,
    topology: &Topology,
    previous: &Imported,
    other_records: &[Imported],
) -> Merged {
    let mut merger = Merger::new(topology, previous, other_records);
    let mut own_tombstones = tombstones::find_deleted(previous, topology);
    let others = other_records.iter().flat_map(|record| tombstones::find_deleted(record, topology));
    let deleted = others.chain(own_tombstones.iter().cloned()).collect();

    own_tombstones.extend(list_restricted_routes(topology, previous));

    let mut document = source.clone();
    merger.merge_settings(&mut document);
    merger.merge_agents(&mut document);
    merger.merge_accounts(&mut document);
    merger.merge_people(&mut document);
    let rule_indexes = merger.merge_rules(&mut document, &deleted);
    merger.merge_chats(&mut document);
    let skipped = tombstones::remove_deleted(&mut document, &deleted);
    merger.follow_moved_chats(&mut document);

    let MergeState { restrictions, overrides: mut local_overrides } = merger.state;
    local_overrides.extend(skipped.iter().map(Entry::describe_deletion));
    Merged { document, rule_indexes, tombstones: own_tombstones, restrictions, local_overrides }
}

/// Returns the wirings and rules of `previous` that are restricted locally. If the source withdraws
/// one, its restriction is deleted with it, so the source must not create it again.
fn list_restricted_routes(topology: &Topology, previous: &Imported) -> Vec<Entry> {
    let (mut merger, mut document) =
        (Merger::new(topology, previous, &[]), previous.document.clone());
    merger.merge_rules(&mut document, &BTreeSet::new());
    merger.merge_chats(&mut document);
    let restricted = merger.state.restrictions.iter().filter(|(_, keys)| !keys.is_empty());
    restricted.filter_map(|(row_id, _)| Entry::for_route(topology, row_id)).collect()
}

struct Merger<'a> {
    topology: &'a Topology,
    /// The record of this source, then those of the other sources.
    records: Vec<&'a Imported>,
    state: MergeState,
}

/// Omits each of the keys whose value equals the base, so that a local edit of it remains.
macro_rules! omit_unchanged {
    ($source:expr, $base:expr, $($key:ident),+) => {{
        $($source.$key.take_if(|value| Some(&*value) == $base.$key.as_ref());)+
    }};
}

impl<'a> Merger<'a> {
    fn new(topology: &'a Topology, previous: &'a Imported, other_records: &'a [Imported]) -> Self {
        Self {
            topology,
            records: std::iter::once(previous).chain(other_records).collect(),
            state: MergeState {
                restrictions: previous.restrictions.clone(),
                overrides: Vec::new(),
            },
        }
    }

    fn get_previous_document(&self) -> &'a Document {
        &self.records[0].document
    }

    /// A source's first import overwrites the rows that no import has listed.
    fn should_merge(&self, has_base: bool) -> bool {
        has_base || !self.records[0].row_ids.is_empty()
    }

    fn merge_settings(&self, document: &mut Document) {
        if let (Some(source), Some(base)) =
            (&mut document.settings, &self.get_previous_document().settings)
        {
            omit_unchanged!(source, base, global_instructions, retention_days, loop_guard_limit);
            omit_unchanged!(source, base, sender_wakes_per_minute, chat_wakes_per_minute);
        }
    }

    fn merge_agents(&mut self, document: &mut Document) {
        for (slug, source) in &mut document.agents {
            let base = self.records.iter().find_map(|record| record.document.agents.get(slug));
            let row = self.topology.agent_named(slug).filter(|_| self.should_merge(base.is_some()));
            let Some(row) = row else { continue };
            let own_base = self.get_previous_document().agents.get(slug);
            if own_base.is_some_and(|base| base.tools.is_some()) {
                // The source has removed the policy that it set, which is a change of the key.
                source.tools.get_or_insert_default();
            }
            let local = export::export_agent(row);
            let mut merge = RowMerge::new(
                &mut self.state,
                &row.id,
                format!("agent {slug}"),
                base,
                &local,
                source,
            );
            let tools = merge.merge_optional(
                "tools",
                |agent| agent.tools.clone().map(|tools| Tools { profile: None, ..tools }),
                Tools::default(),
                |local, source| source.intersect(&local),
            );
            let profile = merge.merge_optional(
                "tools.profile",
                |agent| agent.tools.as_ref().map(|tools| tools.profile.clone()),
                None,
                Option::or,
            );
            let ceiling = merge.merge_optional(
                "classificationCeiling",
                |agent| agent.classification_ceiling,
                Classification::Restricted,
                Ord::min,
            );
            let is_main = merge.merge_optional("isMain", |agent| agent.is_main, false, Ord::min);
            let local_tools = local.tools.unwrap_or_default();
            let profile = profile.unwrap_or_else(|| local_tools.profile.clone());
            source.tools = Some(Tools { profile, ..tools.unwrap_or(local_tools) });
            (source.classification_ceiling, source.is_main) = (ceiling, is_main);
            if let Some(base) = base {
                omit_unchanged!(source, base, name, description, instructions, model);
                omit_unchanged!(source, base, escalation_marker, reset, time_zone);
            }
        }
    }

    fn merge_accounts(&mut self, document: &mut Document) {
        for source in &mut document.accounts {
            let Some(key @ (platform, name)) = &parse_account(source) else { continue };
            let mut bases = self.records.iter().flat_map(|record| &record.document.accounts);
            let base = bases.find(|base| parse_account(base).as_ref() == Some(key));
            let row = self.topology.account(platform, name);
            let Some(row) = row.filter(|_| self.should_merge(base.is_some())) else { continue };
            let (label, local) =
                (format!("account {platform} {name}"), export::export_account(row));
            source.classification =
                RowMerge::new(&mut self.state, &row.id, label, base, &local, source)
                    .merge_optional(
                        "classification",
                        |account| account.classification,
                        Classification::Public,
                        Ord::max,
                    );
            if let Some(base) = base {
                omit_unchanged!(source, base, name);
            }
        }
    }

    fn merge_people(&self, document: &mut Document) {
        let bases = self.get_previous_document().people.iter();
        let blocked: HashSet<_> = bases
            .filter(|base| base.blocked == Some(true))
            .flat_map(|base| base.identities.iter().map(|text| normalize_identity(text)))
            .collect();
        for source in &mut document.people {
            let mut identities = source.identities.iter();
            let was_blocked = identities.any(|text| blocked.contains(&normalize_identity(text)));
            source.blocked.take_if(|is_blocked| *is_blocked == was_blocked);
        }
    }

    fn merge_chats(&mut self, document: &mut Document) {
        let bases: Vec<_> =
            self.records.iter().map(|record| index_chats(&record.document)).collect();
        for source in &mut document.chats {
            let Some(address) = source.address() else { continue };
            let base = bases.iter().find_map(|chats| chats.get(&address).copied());
            // A source lifts only a block that it set itself.
            let own_base = bases[0].get(&address);
            let was_blocked = own_base.is_some_and(|base| base.blocked == Some(true));
            let was_listen_only = own_base.is_some_and(|base| base.listen_only == Some(true));
            source.blocked.take_if(|is_blocked| !*is_blocked && !was_blocked);
            source.listen_only.take_if(|is_listen_only| !*is_listen_only && !was_listen_only);

            let Some(row) = self.topology.chat_at(&address) else {
                if let Some(base) = base {
                    omit_unchanged!(source, base, blocked);
                }
                continue;
            };
            self.merge_wirings(source, base, row);
            if !self.should_merge(base.is_some()) {
                continue;
            }
            let local = export::export_chat(row);
            let mut merge = RowMerge::new(
                &mut self.state,
                &row.id,
                format!("chat {address}"),
                base,
                &local,
                source,
            );
            let sender_policy = merge.merge_optional(
                "senderPolicy",
                |chat| chat.sender_policy,
                Default::default(),
                Ord::max,
            );
            let classification = merge.merge_optional(
                "classification",
                |chat| chat.classification,
                Classification::Public,
                Ord::max,
            );
            let blocked = merge.merge_optional("blocked", |chat| chat.blocked, false, Ord::max);
            let listen_only =
                merge.merge_optional("listenOnly", |chat| chat.listen_only, false, Ord::max);
            (source.sender_policy, source.classification) = (sender_policy, classification);
            (source.blocked, source.listen_only) = (blocked, listen_only);
            if let Some(base) = base {
                omit_unchanged!(source, base, name, is_group);
                omit_unchanged!(source, base, sender_wakes_per_minute, chat_wakes_per_minute);
            }
        }
    }

    /// Updates each chat to which the platform has assigned a new address since it was imported.
    fn follow_moved_chats(&self, document: &mut Document) {
        let listed: HashSet<_> =
            document.chat_addresses().chain(document.alias_addresses()).collect();
        for chat in &mut document.chats {
            let row = chat.address().and_then(|address| self.topology.chat_at(&address));
            let row = row.filter(|row| self.records[0].row_ids.contains(row.id.as_str()));
            if let Some(current) = row.map(|row| row.address()).filter(|it| !listed.contains(it)) {
                let former = std::mem::replace(&mut chat.chat, current.jid());
                let account = chat.account.replace(current.account);
                chat.aliases.push(Alias { chat: former, account });
            }
        }
    }
}

fn index_chats(document: &Document) -> HashMap<ChatAddress, &Chat> {
    document.chats.iter().filter_map(|chat| Some((chat.address()?, chat))).collect()
}

fn parse_account(account: &Account) -> Option<(String, String)> {
    let platform = address::platform("channelType", &account.channel_type).ok()?;
    Some((platform, address::account(account.account.as_deref()).ok()?))
}
