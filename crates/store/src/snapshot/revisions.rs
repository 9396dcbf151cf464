//! Reads earlier states of the configuration, by applying the audit log backwards.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use entity::audit_entry::Column::{Actor, NewRow, OldRow, Revision, RowId, TableName as Table};
use entity::{audit_entry, audit_transaction, message};
use patchbay_core::draft::RowChange;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::topology::{Row, TableName, Topology};
use sea_orm::sea_query::Expr;
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
};

use super::load::put_row;
use crate::Store;
use crate::database::with_long_timeout;
use crate::query::cast_to_bytes;
use crate::writer::{ROUTER_ACTOR, Tx};

const PAGE_SIZE: u64 = 1000;
/// A revert holds its entries in memory, and writes their inverse in one transaction.
const MAX_REVERTED_REVISIONS: usize = 500_000;

/// The revision, actor, table name, row id, old row and new row of an audit entry.
type AuditRow = (i64, String, String, String, Option<Vec<u8>>, Option<Vec<u8>>);

pub struct RevertibleChanges {
    /// Oldest first.
    pub changes: Vec<RowChange>,
    /// The later edits of the same rows, except those that have been reverted, and their reverts.
    pub later_updates: Vec<RowChange>,
    /// A sentence for each kind of change in the range that cannot be reverted.
    pub notes: Vec<String>,
}

impl Store {
    /// Returns `topology` as it was at `revision`, and the rows that have changed since.
    pub async fn rewind_topology(
        &self,
        topology: &Topology,
        revision: i64,
    ) -> Result<(Topology, Vec<(TableName, String)>)> {
        self.rewind_rows(topology, revision, None).await
    }

    /// As [`Self::rewind_topology`], but only for the agents and for the routes of `message`.
    pub async fn rewind_routes(
        &self,
        topology: &Topology,
        revision: i64,
        message: &message::Model,
    ) -> Result<Topology> {
        let chat_id = message.messaging_group_id.as_deref().unwrap_or_default();
        let rule_ids = message.decisions.iter().filter_map(|it| it.rule_id.as_deref());
        let is_wiring_of_chat = (Table.eq(TableName::Wiring.as_str()))
            .and(OldRow.contains(chat_id).or(NewRow.contains(chat_id)));
        let filter = (Table.eq(TableName::Agent.as_str()))
            .or(RowId.is_in(rule_ids.chain([chat_id])))
            .or(is_wiring_of_chat);
        Ok(self.rewind_rows(topology, revision, Some(filter)).await?.0)
    }

    async fn rewind_rows(
        &self,
        topology: &Topology,
        revision: i64,
        filter: Option<Expr>,
    ) -> Result<(Topology, Vec<(TableName, String)>)> {
        let (mut past, mut rows) = (topology.clone(), Vec::new());
        let undo = |(_, _, table_name, id, old_row, _): AuditRow| {
            let Some(table) = TableName::named(&table_name) else { return Ok(()) };
            match old_row {
                Some(json) => put_row(&mut past, table, &id, &String::from_utf8_lossy(&json)),
                None => past.remove(table, &id),
            }
            rows.push((table, id));
            Ok(())
        };
        scan_backwards(&self.node.readers, revision + 1..=topology.revision, filter, undo).await?;
        past.revision = revision;
        rows.reverse();
        let mut seen = HashSet::new();
        rows.retain(|row| seen.insert(row.clone()));
        Ok((past, rows))
    }

    /// Leaves out what routing recorded, unless `revisions` holds nothing else.
    pub async fn load_revertible_changes(
        &self,
        revisions: RangeInclusive<i64>,
    ) -> Result<RevertibleChanges> {
        let revision_count = (revisions.end() - revisions.start() + 1) as usize;
        limits::check_limit("toRevision", revision_count, MAX_REVERTED_REVISIONS, "revisions")?;
        let (mut edits, mut routed) = (Vec::new(), Vec::new());
        let (first, mut has_erasure) = (*revisions.start(), false);
        // SQLite's REPLACE skips a revision before the entry of the row that it inserts.
        let (mut sql_insert, mut may_have_replaced) = (None, false);
        let collect = |(revision, actor, table_name, _, old_row, new_row): AuditRow| {
            may_have_replaced |= sql_insert.take().is_some_and(|next| next != revision + 1);
            if revision < first {
                return Ok(());
            }
            sql_insert = (actor == "sql" && old_row.is_none()).then_some(revision);
            let table = TableName::named(&table_name);
            has_erasure |= table_name == super::ERASURES_TABLE_NAME;
            let Some(table) = table.filter(|it| *it != TableName::Exposure) else { return Ok(()) };
            let change = decode_change(revision, table, [old_row, new_row])?;
            if actor == ROUTER_ACTOR { &mut routed } else { &mut edits }.push(change);
            Ok(())
        };
        scan_backwards(&self.node.readers, first - 1..=*revisions.end(), None, collect).await?;
        let notes = [
            (has_erasure, "Erased messages and names do not return."),
            (
                may_have_replaced || sql_insert.is_some_and(|revision| revision > 1),
                "If SQLite's REPLACE removed a row here, it has no audit entry and does not return.",
            ),
        ];
        let notes = notes.into_iter().filter(|note| note.0).map(|note| note.1.to_owned()).collect();
        let mut changes = if edits.is_empty() { routed } else { edits };
        changes.reverse();
        let later_updates = self.load_later_updates(*revisions.end(), &changes).await?;
        Ok(RevertibleChanges { changes, later_updates, notes })
    }

    async fn load_later_updates(
        &self,
        revision: i64,
        changes: &[RowChange],
    ) -> Result<Vec<RowChange>> {
        use audit_transaction::Column::{FirstRevision, RevertedFrom};
        let (db, newest) = (&self.node.readers, self.topology().revision);
        let reverts = audit_transaction::Entity::find()
            .filter(FirstRevision.gt(revision))
            .filter(RevertedFrom.gt(revision))
            .order_by_desc(FirstRevision);
        let mut cancelled: Vec<RangeInclusive<i64>> = Vec::new();
        for revert in with_long_timeout(reverts.all(db)).await? {
            if !cancelled.iter().any(|range| range.contains(&revert.first_revision)) {
                cancelled.extend(
                    self.find_change_set(revert.first_revision).await?.map(|it| it.revisions),
                );
                cancelled.extend(
                    revert.reverted_from.zip(revert.reverted_to).map(|(from, to)| from..=to),
                );
            }
        }
        let row_ids: HashSet<_> =
            changes.iter().filter_map(|it| it.after.as_ref()).map(Row::id).collect();
        let mut updates = Vec::new();
        let collect = |(revision, _, table_name, id, old_row, new_row): AuditRow| {
            if let Some(table) = TableName::named(&table_name)
                && row_ids.contains(id.as_str())
                && !cancelled.iter().any(|range| range.contains(&revision))
            {
                updates.push(decode_change(revision, table, [old_row, new_row])?);
            }
            Ok(())
        };
        let is_edit = OldRow.is_not_null().and(NewRow.is_not_null()).and(Actor.ne(ROUTER_ACTOR));
        scan_backwards(db, revision + 1..=newest, Some(is_edit), collect).await?;
        Ok(updates)
    }
}

impl Tx {
    /// Records that this transaction's edit, which followed `base_revision`, undid `revisions`.
    pub async fn record_revert(
        &self,
        base_revision: i64,
        revisions: RangeInclusive<i64>,
    ) -> Result<()> {
        use audit_transaction::Column::{FirstRevision, RevertedFrom, RevertedTo};
        audit_transaction::Entity::update_many()
            .col_expr(RevertedFrom, Expr::val(*revisions.start()))
            .col_expr(RevertedTo, Expr::val(*revisions.end()))
            .filter(FirstRevision.eq(base_revision + 1))
            .exec(&self.db)
            .await?;
        Ok(())
    }
}

fn decode_change(revision: i64, table: TableName, rows: [Option<Vec<u8>>; 2]) -> Result<RowChange> {
    let [before, after] = rows.map(|json| {
        let row = json.map(|json| table.parse(&String::from_utf8_lossy(&json))).transpose();
        row.map_err(|cause| {
            Error::conflict(format!("revision {revision} cannot be decoded: {cause}"))
        })
    });
    Ok(RowChange { revision, before: before?, after: after? })
}

async fn scan_backwards(
    db: &impl ConnectionTrait,
    revisions: RangeInclusive<i64>,
    filter: Option<Expr>,
    mut visit: impl FnMut(AuditRow) -> Result<()>,
) -> Result<()> {
    let (first, mut last) = revisions.into_inner();
    while first <= last {
        let page = audit_entry::Entity::find()
            .select_only()
            .columns([Revision, Actor, Table, RowId])
            .exprs(
                [OldRow, NewRow].map(|it| cast_to_bytes(db.get_database_backend(), it.into_expr())),
            )
            .filter(Revision.between(first, last))
            .apply_if(filter.clone(), QueryFilter::filter)
            .order_by_desc(Revision)
            .limit(PAGE_SIZE);
        let entries: Vec<AuditRow> = with_long_timeout(page.into_tuple().all(db)).await?;
        last = entries.get(PAGE_SIZE as usize - 1).map_or(first, |entry| entry.0) - 1;
        entries.into_iter().try_for_each(&mut visit)?;
    }
    Ok(())
}
