//! Views for reports, the inbound table, the event log and the message search index.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000002_queries",
    conflict_query: None,
    steps: &[
        Step { description: "create tables", sql: include_sql!("tables.sql") },
        Step { description: "create the search index", sql: include_sql!("search.sql") },
        Step { description: "create views", sql: include_sql!("views.sql") },
        Step { description: "load comments", sql: include_sql!(shared "comments.sql") },
        Step { description: "apply comments", sql: include_sql!("apply_comments.sql") },
    ],
    down: include_sql!("down.sql"),
};
