//! `patchbay backup` and `patchbay restore`. A backup is laid out as a data directory is.

mod files;

use std::fs::{self, File};
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::db::copy_with_progress;
use super::options::DatabaseOptions;
use patchbay_store::database::Database;
use patchbay_store::database::schema;
use patchbay_store::transfer;
use patchbay_workspace::data_dir::DataDir;

#[derive(clap::Args)]
pub struct Args {
    /// The backup's directory
    folder: PathBuf,
    #[command(flatten)]
    storage: DatabaseOptions,
}

pub async fn backup(Args { folder, storage }: Args) -> anyhow::Result<()> {
    let (data_dir, database) = (storage.data_dir.locate()?, storage.database()?);
    let target = std::path::absolute(&folder)?;
    let is_free = fs::read_dir(&target).map_or(!target.exists(), |mut all| all.next().is_none());
    ensure!(is_free, "{} exists already; name a new folder", folder.display());
    let parent = target.parent().context("name a folder for the backup")?;
    let unwritable = || format!("cannot write {}", folder.display());
    fs::create_dir_all(parent).with_context(unwritable)?;

    // It gets its name only when it is whole and on disk.
    let partial =
        tempfile::TempDir::with_prefix_in(".partial-", parent).with_context(unwritable)?;
    let backup = DataDir::locate(Some(partial.path().to_owned()))?;
    backup.create().with_context(unwritable)?;
    transfer::snapshot(&database, &backup.database())
        .await
        .with_context(|| format!("cannot back up {database}"))?;
    files::copy_missing(data_dir.path(), backup.path())?;
    let publish = || {
        File::open(backup.database())?.sync_all()?;
        File::open(backup.path())?.sync_all()?;
        fs::rename(backup.path(), &target)?;
        File::open(parent)?.sync_all()
    };
    publish().with_context(unwritable)?;
    println!("Backed up {database} to {}. It holds secrets; keep it private.", folder.display());
    Ok(())
}

pub async fn restore(Args { folder, storage }: Args) -> anyhow::Result<()> {
    let (data_dir, database) = (storage.data_dir.locate()?, storage.database()?);
    let backup = DataDir::locate(Some(folder.clone()))?;
    ensure!(
        backup.database().is_file(),
        "{} is not a backup: it has no database",
        folder.display()
    );
    data_dir.create().context("cannot make the data folder")?;
    let failed = || format!("cannot restore {} into {database}", folder.display());
    transfer::expect_empty(&database).await.with_context(failed)?;

    // A backup from an older release is migrated on the way, and itself stays as it was.
    let staging = tempfile::TempDir::with_prefix_in(".partial-", data_dir.path())?;
    let file = staging.path().join("backup.db");
    // A data directory that was copied manually has its newest commits in the log.
    for suffix in ["", "-wal"] {
        let [from, to] =
            [&backup.database(), &file].map(|path| format!("{}{suffix}", path.display()));
        if fs::exists(&from)? {
            std::io::copy(&mut File::open(from)?, &mut File::create(to)?).with_context(failed)?;
        }
    }
    let staged = Database::sqlite(&file);
    transfer::expect_installation(&staged).await.with_context(failed)?;
    schema::up(&staged).await.with_context(failed)?;

    // The database comes last, so that a restore that was interrupted can be run again.
    for kept in files::copy_missing(backup.path(), data_dir.path())? {
        println!("Kept {}, which was there already.", kept.display());
    }
    let rows = copy_with_progress(&staged, &database).await.with_context(failed)?;
    println!("Restored {rows} rows into {database}.");
    Ok(())
}
