//! Isolation policies, the transactions of the audit log, and the revision in `decision_log`.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000003_changes",
    conflict_query: None,
    steps: &[
        Step { description: "add isolation policies", sql: include_sql!("policies.sql") },
        Step { description: "group new audit entries", sql: include_sql!("transactions.sql") },
        Step { description: "group old audit entries", sql: include_sql!(shared "backfill.sql") },
        Step { description: "extend decision_log", sql: include_sql!("decision_log.sql") },
        Step { description: "add comments", sql: include_sql!("comments.sql") },
    ],
    down: include_sql!("down.sql"),
};
