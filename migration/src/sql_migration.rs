//! A sea-orm migration whose statements are SQL files, so that they can also be printed for a DBA.

use sea_orm_migration::sea_orm::{ConnectionTrait, DbBackend, Statement};
use sea_orm_migration::{DbErr, MigrationName, MigrationTrait, SchemaManager, async_trait};

/// One script in both dialects. Each statement in it ends with a semicolon.
#[derive(Clone, Copy)]
pub struct DialectSql {
    pub sqlite: &'static str,
    pub postgres: &'static str,
}

impl DialectSql {
    pub fn for_backend(self, backend: DbBackend) -> &'static str {
        if backend == DbBackend::Postgres { self.postgres } else { self.sqlite }
    }
}

/// Includes `sqlite/FILE` and `postgres/FILE`, or with `shared` the one file `FILE`.
macro_rules! include_sql {
    (shared $file:literal) => {
        $crate::sql_migration::DialectSql {
            sqlite: include_str!($file),
            postgres: include_str!($file),
        }
    };
    ($file:literal) => {
        $crate::sql_migration::DialectSql {
            sqlite: include_str!(concat!("sqlite/", $file)),
            postgres: include_str!(concat!("postgres/", $file)),
        }
    };
}
pub(crate) use include_sql;

#[derive(Clone, Copy)]
pub struct Step {
    /// Logged when the step starts.
    pub description: &'static str,
    pub sql: DialectSql,
}

#[derive(Clone, Copy)]
pub struct SqlMigration {
    pub name: &'static str,
    /// Returns one text row for each user-defined object that `steps` would destroy.
    pub conflict_query: Option<DialectSql>,
    pub steps: &'static [Step],
    pub down: DialectSql,
}

impl SqlMigration {
    async fn check_conflicts(&self, db: &impl ConnectionTrait) -> Result<(), DbErr> {
        let Some(query) = self.conflict_query else { return Ok(()) };
        let backend = db.get_database_backend();
        let rows = db.query_all_raw(Statement::from_string(backend, query.for_backend(backend)));
        let objects = rows.await?.into_iter().map(|row| row.try_get_by_index(0));
        let objects: Vec<String> = objects.collect::<Result<_, _>>()?;
        if objects.is_empty() {
            return Ok(());
        }
        Err(DbErr::Migration(format!(
            "{} cannot keep these user-defined objects: {}. The database is unchanged; \
             drop them, migrate, and create them again",
            self.name,
            objects.join("; ")
        )))
    }
}

impl MigrationName for SqlMigration {
    fn name(&self) -> &str {
        self.name
    }
}

#[async_trait::async_trait]
impl MigrationTrait for SqlMigration {
    async fn up(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let db = manager.get_connection();
        self.check_conflicts(db).await?;
        for (number, Step { description, sql }) in (1..).zip(self.steps) {
            tracing::info!("{}, step {number} of {}: {description}", self.name, self.steps.len());
            db.execute_unprepared(sql.for_backend(db.get_database_backend())).await?;
        }
        Ok(())
    }

    async fn down(&self, manager: &SchemaManager) -> Result<(), DbErr> {
        let script = self.down.for_backend(manager.get_database_backend());
        manager.get_connection().execute_unprepared(script).await.map(drop)
    }

    fn use_transaction(&self) -> Option<bool> {
        Some(true)
    }
}
