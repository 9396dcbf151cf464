//! `patchbay db`.

use anyhow::{Context, anyhow};
use indicatif::ProgressBar;

use super::options::DatabaseOptions;
use super::serve::stop_signal;
use patchbay_store::database::Database;
use patchbay_store::database::schema::SchemaError;
use patchbay_store::transfer;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    storage: DatabaseOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Move the installation to an empty database, such as from SQLite to PostgreSQL
    ///
    /// The old database keeps its data, but takes no more writes, so a server that still runs on
    /// it cannot accept a message that the new one lacks.
    Copy {
        /// The new database: postgres://… or sqlite://PATH
        #[arg(long, env = "PATCHBAY_COPY_TO", hide_env_values = true, value_name = "URL")]
        to: String,
    },
    /// Let a database that was copied take writes again
    Reopen,
}

pub async fn run(Args { action, storage }: Args) -> anyhow::Result<()> {
    let database = storage.database()?;
    match action {
        Action::Copy { to } => {
            let to = Database::parse(&to).map_err(anyhow::Error::msg).context("--to")?;
            let rows = relocate(&database, &to).await?;
            println!("Copied {rows} rows to {to}.");
            println!("Start `patchbay serve` with that URL as PATCHBAY_DATABASE_URL.");
            println!("{database} takes no more writes; `patchbay db reopen` undoes that.");
        }
        Action::Reopen => {
            let reopened = transfer::set_moved_to(&database, None).await;
            reopened.with_context(|| format!("cannot reopen {database}"))?;
            println!("{database} takes writes.");
        }
    }
    Ok(())
}

async fn relocate(from: &Database, to: &Database) -> anyhow::Result<u64> {
    let unreadable = || format!("cannot copy from {from}");
    transfer::expect_installation(from).await.with_context(unreadable)?;
    transfer::expect_empty(to).await.with_context(|| format!("cannot copy to {to}"))?;
    let stop = stop_signal()?;
    // Closed first: whatever a server has acknowledged is then in the copy.
    let before =
        transfer::set_moved_to(from, Some(to.to_string())).await.with_context(unreadable)?;
    let copied = tokio::select! {
        copied = copy_with_progress(from, to) => copied.map_err(anyhow::Error::from),
        () = stop => Err(anyhow!("interrupted")),
    };
    if copied.is_err() {
        let reopened = transfer::set_moved_to(from, before).await;
        reopened.context("the copy failed; run `patchbay db reopen` to go on as before")?;
    }
    copied.with_context(|| format!("cannot copy to {to}; {from} is as it was"))
}

pub async fn copy_with_progress(from: &Database, to: &Database) -> Result<u64, SchemaError> {
    let spinner = ProgressBar::new_spinner();
    let show = |table: &str, rows| spinner.set_message(format!("{rows} rows, now {table}"));
    let copied = transfer::copy(from, to, &show).await;
    spinner.finish_and_clear();
    copied
}
