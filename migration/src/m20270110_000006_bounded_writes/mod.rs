//! What keeps write transactions short: deletions in several parts, the sizes of deliveries, and
//! audit entries that are written at the commit. It also records the time of the last write.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000006_bounded_writes",
    conflict_query: None,
    steps: &[
        Step { description: "add tables and columns", sql: include_sql!("up.sql") },
        Step {
            description: "audit direct SQL at its commit",
            sql: include_sql!("staged_audit.sql"),
        },
    ],
    down: include_sql!("down.sql"),
};
