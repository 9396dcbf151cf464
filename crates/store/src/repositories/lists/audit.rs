//! The list of audit entries.

use entity::audit_entry::{Column, Model};
use patchbay_core::routing::address::Address;
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{ColumnTrait, DbBackend, ExprTrait};

use super::filters::{Search, equals, list_newest_first};
use super::text_match::{contains, has_literal};
use super::{Listing, TimeRange};
use crate::query::{inline, is_in_list_on};

const CHAT_KEYS: &[&str] = &["messaging_group_id"];
/// The first also finds `from_agent_group_id`.
const AGENT_KEYS: &[&str] = &["agent_group_id", "to_agent_group_id"];
const UUID_LENGTH: i32 = 36;

#[derive(Clone, Default)]
pub struct AuditFilter {
    pub table: Option<String>,
    pub row_id: Option<String>,
    pub actor: Option<String>,
    pub chat_id: Option<String>,
    pub agent_id: Option<String>,
    pub range: TimeRange,
    pub search: Option<Search>,
}

impl AuditFilter {
    pub fn listing(self, backend: DbBackend) -> Listing<Model> {
        let texts = [&self.table, &self.actor, &self.chat_id, &self.agent_id];
        let is_filtered = self.search.is_some() || texts.iter().any(|text| text.is_some());
        let needs_scan = is_filtered && self.row_id.is_none();
        let conditions = [
            equals(Column::TableName, self.table),
            equals(Column::RowId, self.row_id),
            equals(Column::Actor, self.actor),
            refers_to(backend, CHAT_KEYS, self.chat_id.as_slice()),
            refers_to(backend, AGENT_KEYS, self.agent_id.as_slice()),
            self.search.and_then(|search| build_search_condition(backend, &search)),
        ];
        list_newest_first(needs_scan, conditions).restrict_by_index(Column::ChangedAt, self.range)
    }
}

fn build_search_condition(backend: DbBackend, search: &Search) -> Option<Expr> {
    let text = Some(search.text.as_str());
    // Rows of `tokens` hold a hash, which a search could reveal.
    let in_rows = contains(backend, &[Column::OldRow, Column::NewRow], text)
        .map(|found| found.and(Column::TableName.ne("tokens")));
    // A row has an address in two columns, and a deleted chat is not among `chat_ids`.
    let has_address = Address::parse("search", &search.text).ok().map(|address| {
        let has_value = |value| has_literal(backend, build_last_row(), &format!("\"{value}\""));
        has_value(address.id).and(has_value(address.platform)).and(Column::TableName.ne("tokens"))
    });
    let conditions = [
        contains(backend, &[Column::Actor, Column::TableName], text),
        in_rows,
        has_address,
        refers_to(backend, CHAT_KEYS, &search.chat_ids),
        refers_to(backend, AGENT_KEYS, &search.agent_ids),
    ];
    conditions.into_iter().flatten().reduce(ExprTrait::or)
}

fn build_last_row() -> Expr {
    Func::coalesce([Column::NewRow.into_expr(), Column::OldRow.into_expr()]).into()
}

/// Returns the condition that the changed row has one of `ids`, as its own or under one of `keys`.
/// It finds a key by position, because parsing each row's JSON would take several times as long.
fn refers_to(backend: DbBackend, keys: &[&str], ids: &[String]) -> Option<Expr> {
    let extract_id = |key: &&str| {
        let find = if backend == DbBackend::Postgres { "strpos" } else { "instr" };
        let key_start = Func::cust(find).args([build_last_row(), inline(format!("{key}\""))]);
        let key_end = key_start.add(inline(key.len() as i32));
        let rest = Func::cust("substr").args([build_last_row(), key_end, inline(2 * UUID_LENGTH)]);
        let value = Func::cust("ltrim").args([rest.into(), inline("\": ")]);
        Expr::from(Func::cust("substr").args([value.into(), inline(1), inline(UUID_LENGTH)]))
    };
    let values = [Column::RowId.into_expr()].into_iter().chain(keys.iter().map(extract_id));
    let matches = values.map(|value| is_in_list_on(backend, value, ids));
    matches.reduce(ExprTrait::or).filter(|_| !ids.is_empty())
}
