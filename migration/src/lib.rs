//! Patchbay's schema migrations, for SQLite and PostgreSQL.
//!
//! Each migration is a dated directory with a `mod.rs` and the SQL files for each database. To
//! change the schema, add a directory and append it to `MIGRATIONS`. A released migration is
//! frozen. SQLite scripts use only features of version 3.40, so that an old shell can run them.

mod m20270108_000001_schema;
mod m20270110_000001_relational_schema;
mod m20270110_000002_queries;
mod m20270110_000003_changes;
mod m20270110_000004_conversation;
mod m20270110_000005_reply_content;
mod m20270110_000006_bounded_writes;
mod m20270110_000007_agents;
mod m20270110_000009_teams;
mod sql_migration;

use sea_orm_migration::MigrationTrait;
pub use sea_orm_migration::MigratorTrait;
use sea_orm_migration::sea_orm::DbBackend;

use self::sql_migration::SqlMigration;

/// Oldest first.
const MIGRATIONS: &[SqlMigration] = &[
    m20270108_000001_schema::MIGRATION,
    m20270110_000001_relational_schema::MIGRATION,
    m20270110_000002_queries::MIGRATION,
    m20270110_000003_changes::MIGRATION,
    m20270110_000004_conversation::MIGRATION,
    m20270110_000005_reply_content::MIGRATION,
    m20270110_000006_bounded_writes::MIGRATION,
    m20270110_000007_agents::MIGRATION,
    m20270110_000009_teams::MIGRATION,
];

/// The table in which sea-orm records the applied migrations.
pub const HISTORY_TABLE: &str = "seaql_migrations";

pub struct Migrator;

impl MigratorTrait for Migrator {
    fn migrations() -> Vec<Box<dyn MigrationTrait>> {
        MIGRATIONS.iter().map(|migration| Box::new(*migration) as _).collect()
    }
}

/// Returns the names of this release's migrations, oldest first.
pub fn names() -> impl Iterator<Item = &'static str> {
    MIGRATIONS.iter().map(|migration| migration.name)
}

/// Returns the SQL expression for the database's clock, in Unix milliseconds.
pub fn now_millis(backend: DbBackend) -> &'static str {
    match backend {
        DbBackend::Postgres => "CAST(date_part('epoch', clock_timestamp()) * 1000 AS BIGINT)",
        _ => "CAST(round((julianday('now') - 2440587.5) * 86400000) AS INTEGER)",
    }
}

/// Returns a script that builds the schema in an empty database and records every migration.
pub fn script(backend: DbBackend) -> String {
    let mut script = format!(
        "BEGIN;\n\nCREATE TABLE IF NOT EXISTS {HISTORY_TABLE} \
         (version VARCHAR PRIMARY KEY, applied_at BIGINT NOT NULL);\n\n"
    );
    for SqlMigration { name, steps, .. } in MIGRATIONS {
        script.extend(steps.iter().flat_map(|step| [step.sql.for_backend(backend), "\n"]));
        let now = now_millis(backend);
        script += &format!("INSERT INTO {HISTORY_TABLE} VALUES ('{name}', {now} / 1000);\n\n");
    }
    m20270110_000004_conversation::inline_turn_status_check(&script) + "COMMIT;\n"
}
