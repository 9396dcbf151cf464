//! Ordinary indexes and foreign keys, JSON trigger rules, trust without approvals, the connectors'
//! tables, erased messages, and comments.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000001_relational_schema",
    conflict_query: Some(include_sql!("conflicts.sql")),
    steps: &[
        Step { description: "lock out older nodes", sql: include_sql!("lock_out.sql") },
        Step { description: "key deliveries by session", sql: include_sql!("deliveries.sql") },
        Step { description: "create indexes", sql: include_sql!(shared "indexes.sql") },
        Step { description: "change columns", sql: include_sql!(shared "columns.sql") },
        Step { description: "convert trigger rules", sql: include_sql!("trigger_rules.sql") },
        Step { description: "list trusted senders", sql: include_sql!("listed_senders.sql") },
        Step { description: "mark untrusted sessions", sql: include_sql!(shared "trust.sql") },
        Step { description: "add connector tables", sql: include_sql!("connector_tables.sql") },
        Step { description: "list erased messages", sql: include_sql!("erased_messages.sql") },
        Step { description: "load comments", sql: include_sql!(shared "comments.sql") },
        Step { description: "apply comments", sql: include_sql!("apply_comments.sql") },
    ],
    down: include_sql!("down.sql"),
};
