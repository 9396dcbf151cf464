//! Moves SQLite's WAL into its file concurrently with the writer, which waits only for the last few pages.
//!
//! SQLite syncs the file, and restarts the WAL, only when a checkpoint reaches the WAL's end.
//! Under load none would, until the writer had to stop and sync everything at once.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use sea_orm::{ConnectionTrait, DatabaseConnection, DbBackend, Statement};
use sqlx::Sqlite;
use tokio::sync::Mutex;

use super::{Database, build_pool, configure_sqlite, with_timeout};
use patchbay_core::error::{Error, Result};

/// Long enough for a page that changes often to be copied once for many commits.
pub const PERIOD: Duration = Duration::from_secs(2);
/// So many pages are copied and synced in a few milliseconds.
const FINAL_PASS_PAGES: i64 = 1500;
const MAX_PASSES: usize = 4;

pub struct Checkpoints {
    /// Held by the writer for each transaction, and by a checkpoint that needs it to wait.
    pub committing: Mutex<()>,
    /// Unset on PostgreSQL. SQLite rejects a second checkpoint rather than waiting for the first.
    wal: Option<Mutex<Wal>>,
}

struct Wal {
    /// Not one of the readers', so that the writer never waits behind a slow query.
    connection: DatabaseConnection,
    needs_truncation: bool,
    database_path: PathBuf,
    /// Never closed, because closing any handle of a file drops SQLite's locks on it.
    database_file: Option<&'static File>,
}

struct Progress {
    was_blocked: bool,
    /// The number of pages that are only in the WAL.
    backlog: i64,
}

impl Checkpoints {
    pub fn new(database: &Database) -> Self {
        let wal = match database {
            Database::Postgres(_) => None,
            Database::Sqlite(options) => Some(Mutex::new(Wal {
                connection: build_pool::<Sqlite>(1)
                    // The writer waits for this connection, so it waits only briefly for readers.
                    .connect_lazy_with(
                        configure_sqlite(options).busy_timeout(Duration::from_millis(20)),
                    )
                    .into(),
                needs_truncation: false,
                database_path: options.get_filename().to_owned(),
                database_file: None,
            })),
        };
        Self { committing: Mutex::default(), wal }
    }

    pub async fn run(&self) -> Result<()> {
        let Some(wal) = &self.wal else { return Ok(()) };
        let mut wal = wal.lock().await;
        let mut backlog = wal.read_backlog().await?;
        if !wal.needs_truncation && backlog == 0 {
            return Ok(());
        }
        // Each pass has only what was committed during the one before.
        for _ in 0..MAX_PASSES {
            if backlog <= FINAL_PASS_PAGES {
                break;
            }
            wal.checkpoint("PASSIVE").await?;
            let synced = wal.sync_database().await;
            synced.map_err(Error::internal)?;
            backlog = wal.read_backlog().await?;
        }
        let _no_commits = self.committing.lock().await;
        let mode = if wal.needs_truncation { "TRUNCATE" } else { "PASSIVE" };
        wal.needs_truncation &= wal.checkpoint(mode).await?.was_blocked;
        Ok(())
    }

    /// Truncates the WAL, which still holds rows as they were before they changed. While a reader
    /// needs them, or the disk fails, that is left to later runs.
    pub async fn truncate_wal(&self) {
        let Some(wal) = &self.wal else { return };
        wal.lock().await.needs_truncation = true;
        let _ = self.run().await;
    }

    pub async fn close(&self) {
        if let Some(wal) = &self.wal {
            let _ = with_timeout(wal.lock().await.connection.close_by_ref()).await;
        }
    }
}

impl Wal {
    async fn read_backlog(&self) -> Result<i64> {
        Ok(self.checkpoint("NOOP").await?.backlog)
    }

    async fn checkpoint(&self, mode: &str) -> Result<Progress> {
        let pragma = format!("PRAGMA wal_checkpoint({mode})");
        let row = self.connection.query_one_raw(Statement::from_string(DbBackend::Sqlite, pragma));
        let row = row.await?.ok_or_else(|| Error::internal("wal_checkpoint returned no row"))?;
        let (was_blocked, logged, copied): (_, i64, i64) = row.try_get_many_by_index()?;
        Ok(Progress { was_blocked, backlog: logged - copied })
    }

    async fn sync_database(&mut self) -> std::io::Result<()> {
        let file = match self.database_file {
            Some(file) => file,
            None => *self.database_file.insert(Box::leak(File::open(&self.database_path)?.into())),
        };
        tokio::task::spawn_blocking(|| file.sync_data()).await?
    }
}
