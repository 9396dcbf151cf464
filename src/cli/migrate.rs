//! `patchbay migrate`.

use anyhow::Context;
use sea_orm::DbBackend;

use super::options::DatabaseOptions;
use patchbay_store::database::Database;
use patchbay_store::database::schema::{self, SchemaError};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    storage: DatabaseOptions,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Apply the migrations that are pending; `serve` does this too
    Up,
    /// Undo the last migration
    Down {
        /// Continue even if data would be deleted
        #[arg(long)]
        yes: bool,
    },
    /// List the migrations, and whether each is applied
    Status,
    /// Print the SQL that builds the schema, without connecting
    Sql {
        /// [default: that of the database URL, else sqlite]
        #[arg(long)]
        dialect: Option<Dialect>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Dialect {
    Sqlite,
    Postgres,
}

pub async fn run(Args { action, storage }: Args) -> anyhow::Result<()> {
    if storage.named()?.is_none() && !matches!(action, Action::Sql { .. }) {
        storage.data_dir.locate()?.create().context("cannot create the data directory")?;
    }
    let database = storage.database()?;
    perform(action, &database).await.with_context(|| format!("cannot migrate {database}"))
}

async fn perform(action: Action, database: &Database) -> Result<(), SchemaError> {
    match action {
        Action::Up => match schema::up(database).await?.as_slice() {
            [] => println!("The schema is up to date."),
            applied => applied.iter().for_each(|name| println!("Applied {name}")),
        },
        Action::Down { yes } => match schema::down(database, yes).await? {
            Some(name) => println!("Undid {name}"),
            None => println!("No migration is applied."),
        },
        Action::Status => {
            for (name, applied) in schema::load_status(database).await? {
                println!("{name}  {}", if applied { "applied" } else { "pending" });
            }
        }
        Action::Sql { dialect } => {
            let backend = match dialect {
                Some(Dialect::Sqlite) => DbBackend::Sqlite,
                Some(Dialect::Postgres) => DbBackend::Postgres,
                None => database.backend(),
            };
            print!("{}", migration::script(backend));
        }
    }
    Ok(())
}
