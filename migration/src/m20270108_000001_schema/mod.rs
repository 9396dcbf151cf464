//! The schema of format 1. This migration is released, so its SQL must not change.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270108_000001_schema",
    conflict_query: None,
    steps: &[
        Step { description: "create the tables", sql: include_sql!("tables.sql") },
        Step { description: "create the triggers", sql: include_sql!("triggers.sql") },
        Step {
            description: "create the counters and views",
            sql: include_sql!("rows_and_views.sql"),
        },
    ],
    down: include_sql!("down.sql"),
};
