//! Cancelled turns, debounce, notices and time zones.

use crate::sql_migration::{DialectSql, SqlMigration, Step, include_sql};

const TURN_STATUS: DialectSql = include_sql!("turn_status.sql");

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000004_conversation",
    conflict_query: None,
    steps: &[
        Step { description: "allow cancelled turns", sql: TURN_STATUS },
        Step { description: "add columns", sql: include_sql!("columns.sql") },
        Step { description: "audit the new columns", sql: include_sql!("audit_triggers.sql") },
        Step { description: "add comments", sql: include_sql!("comments.sql") },
    ],
    down: include_sql!("down.sql"),
};

/// Recent `sqlite3` shells reject `writable_schema`, so a script for an empty database creates
/// `turns` with its final CHECK instead.
pub fn inline_turn_status_check(script: &str) -> String {
    script.replace(TURN_STATUS.sqlite, "").replace(
        "status = 'retried' OR status = 'discarded')",
        "status = 'retried' OR status = 'discarded' OR status = 'cancelled')",
    )
}
