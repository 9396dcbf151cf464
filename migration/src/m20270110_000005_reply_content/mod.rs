//! Quotations, subthreads, files in replies, and drafts.

use crate::sql_migration::{SqlMigration, Step, include_sql};

pub const MIGRATION: SqlMigration = SqlMigration {
    name: "m20270110_000005_reply_content",
    conflict_query: None,
    steps: &[
        Step { description: "add tables and columns", sql: include_sql!("tables.sql") },
        Step { description: "update the chats' triggers", sql: include_sql!("chat_triggers.sql") },
        Step { description: "show forwards in views", sql: include_sql!("views.sql") },
        Step { description: "add comments", sql: include_sql!("comments.sql") },
    ],
    down: include_sql!("down.sql"),
};
