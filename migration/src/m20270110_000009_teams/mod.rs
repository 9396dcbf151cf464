//! The dashboard's sessions, and the expiry and last use of tokens.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000009_teams",
    conflict_query: None,
    steps: &[Step { description: "add tables and columns", sql: include_sql!("up.sql") }],
    down: include_sql!("down.sql"),
};
