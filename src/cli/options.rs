//! Options that several commands share.

use std::path::PathBuf;

use anyhow::Context;

use patchbay_client::{Client, DEFAULT_LISTEN};
use patchbay_store::database::Database;
use patchbay_workspace::data_dir::DataDir;

#[derive(clap::Args)]
pub struct DataDirOption {
    /// The installation's directory [default: ~/.local/share/patchbay]
    #[arg(long, env = "PATCHBAY_DATA_DIR", value_name = "DIR", global = true)]
    data_dir: Option<PathBuf>,
}

impl DataDirOption {
    pub fn locate(&self) -> anyhow::Result<DataDir> {
        DataDir::locate(self.data_dir.clone())
            .context("cannot find the data directory; pass --data-dir")
    }
}

/// How a command that opens the database itself finds it.
#[derive(clap::Args)]
pub struct DatabaseOptions {
    #[command(flatten)]
    pub data_dir: DataDirOption,
    /// postgres://… or sqlite://PATH [default: patchbay.db in the data directory]
    #[arg(
        long,
        env = "PATCHBAY_DATABASE_URL",
        hide_env_values = true,
        value_name = "URL",
        global = true
    )]
    database_url: Option<String>,
}

impl DatabaseOptions {
    /// The database that the URL names, if one was given.
    pub fn named(&self) -> anyhow::Result<Option<Database>> {
        let url = self.database_url.as_deref().filter(|url| !url.is_empty());
        url.map(Database::parse).transpose().map_err(anyhow::Error::msg).context("--database-url")
    }

    pub fn database(&self) -> anyhow::Result<Database> {
        self.named()?.map_or_else(|| Ok(Database::sqlite(&self.data_dir.locate()?.database())), Ok)
    }
}

/// How a command that is a client of the API finds its server.
#[derive(clap::Args)]
pub struct ServerOptions {
    /// The server [default: the one that runs in the data directory]
    #[arg(long, env = "PATCHBAY_URL", global = true)]
    url: Option<String>,
    /// An API token [default: the admin token in the data directory]
    #[arg(long, env = "PATCHBAY_TOKEN", hide_env_values = true, global = true)]
    token: Option<String>,
    #[command(flatten)]
    pub data_dir: DataDirOption,
}

impl ServerOptions {
    pub fn create_client(&self) -> anyhow::Result<Client> {
        let directory = self.data_dir.locate()?;
        let url = self.url.clone().or_else(|| std::fs::read_to_string(directory.server_url()).ok());
        let url = url.unwrap_or_else(|| format!("http://{DEFAULT_LISTEN}"));
        let token = self.token.clone().or_else(|| std::env::var("PATCHBAY_ADMIN_TOKEN").ok());
        let token = token.or_else(|| std::fs::read_to_string(directory.admin_token()).ok());
        let token = token.with_context(|| {
            let directory = directory.path().display();
            format!("no token in {directory}; start `patchbay serve` there, or set PATCHBAY_TOKEN")
        })?;
        Ok(Client::new(url.trim(), token.trim())?)
    }
}
