//! Selects the rows that depend on deleted agents and chats.

use patchbay_core::draft::{Change, Draft};
use patchbay_core::error::Result;
use patchbay_core::routing::topology::TableName;
use sea_orm::sea_query::{Asterisk, Expr, Func, Query, SelectStatement};
use sea_orm::{ConnectionTrait, ExprTrait};

use crate::database::with_long_timeout;
use crate::query::is_in_list;
use crate::tables::{TABLES, Table};

/// The agents and chats that are deleted.
#[derive(Default)]
pub struct DeletedIds<'a> {
    pub agents: Vec<&'a str>,
    pub chats: Vec<&'a str>,
}

impl<'a> DeletedIds<'a> {
    pub fn of(draft: &'a Draft) -> Option<Self> {
        let mut ids = Self::default();
        for change in draft.changes() {
            match change {
                Change::Delete(row) if row.table() == TableName::Agent => ids.agents.push(row.id()),
                Change::Delete(row) if row.table() == TableName::Chat => ids.chats.push(row.id()),
                _ => {}
            }
        }
        (!ids.agents.is_empty() || !ids.chats.is_empty()).then_some(ids)
    }

    /// Returns the condition for the rows of `table` that refer, directly or not, to a deleted row.
    /// It follows the entities' foreign keys, so it covers a new table without a change here.
    pub fn build_condition(&self, db: &impl ConnectionTrait, table: &Table) -> Option<Expr> {
        let conditions = table.foreign_keys.iter().filter_map(|key| {
            let column = Expr::col((table.name, key.column.clone()));
            let ids = match TableName::named(&key.parent_table) {
                Some(TableName::Agent) => &self.agents,
                Some(TableName::Chat) => &self.chats,
                _ => {
                    return Some(
                        column.in_subquery(self.select(db, &key.parent_table)?.column("id").take()),
                    );
                }
            };
            (!ids.is_empty()).then(|| is_in_list(db, column, ids.iter().copied()))
        });
        conditions.reduce(ExprTrait::or)
    }

    /// Selects from those rows, with no columns yet.
    pub fn select(&self, db: &impl ConnectionTrait, table_name: &str) -> Option<SelectStatement> {
        let table = TABLES.iter().find(|table| table.name == table_name)?;
        Some(Query::select().from(table.name).and_where(self.build_condition(db, table)?).take())
    }

    pub async fn count(
        &self,
        db: &impl ConnectionTrait,
        table: &str,
        filter: Option<Expr>,
    ) -> Result<i64> {
        let Some(mut select) = self.select(db, table) else { return Ok(0) };
        select.expr(Func::count(Expr::col(Asterisk))).and_where_option(filter);
        read_count(db, &select).await
    }
}

pub async fn read_count(db: &impl ConnectionTrait, select: &SelectStatement) -> Result<i64> {
    let row = with_long_timeout(db.query_one(select)).await?;
    Ok(row.map_or(Ok(0), |row| row.try_get_by_index(0))?)
}
