//! Tool approvals, usage, budgets and the state of supervised agents.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000007_agents",
    conflict_query: None,
    steps: &[
        Step { description: "add tables and columns", sql: include_sql!("tables.sql") },
        Step { description: "add budgets", sql: include_sql!("budgets.sql") },
        Step { description: "add comments", sql: include_sql!("comments.sql") },
    ],
    down: include_sql!("down.sql"),
};
