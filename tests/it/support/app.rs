//! The real server, in the test's process, on a port and a database of its own.

use std::ops::Deref;
use std::sync::Arc;

use patchbay::server::{Options, Server};
use patchbay_store::clock::Clock;
use patchbay_workspace::data_dir::DataDir;
use tempfile::TempDir;

use super::{Api, TestDatabase};

pub const ADMIN_TOKEN: &str = "test-admin-token";

/// It dereferences to the API as an admin sees it.
pub struct TestApp {
    pub server: Server,
    pub clock: Clock,
    pub data_dir: DataDir,
    pub db: Arc<TestDatabase>,
    admin: Api,
    directory: Arc<TempDir>,
}

impl TestApp {
    /// With nothing configured.
    pub async fn empty() -> Self {
        let (db, directory) = (TestDatabase::migrated().await, TempDir::new().unwrap());
        Self::on(Arc::new(db), Clock::default(), Arc::new(directory)).await
    }

    /// With the agents `wren` and `moss`.
    pub async fn new() -> Self {
        let app = Self::empty().await;
        for slug in ["wren", "moss"] {
            app.create_agent(slug, serde_json::json!({})).await;
        }
        app
    }

    /// Another node on the same database and clock.
    pub async fn start_second_node(&self) -> Self {
        Self::on(self.db.clone(), self.clock.clone(), Arc::new(TempDir::new().unwrap())).await
    }

    /// Stops the server, and starts a new one on the same data directory and database.
    pub async fn restart(self) -> Self {
        self.server.stop().await;
        Self::on(self.db.clone(), self.clock.clone(), self.directory.clone()).await
    }

    pub async fn on(db: Arc<TestDatabase>, clock: Clock, directory: Arc<TempDir>) -> Self {
        let data_dir = DataDir::locate(Some(directory.path().join("data"))).unwrap();
        let options = Options {
            listen: "127.0.0.1:0".to_owned(),
            data_dir: data_dir.clone(),
            database: Some(db.database()),
            admin_token: Some(ADMIN_TOKEN.to_owned()),
            clock: clock.clone(),
            allowed_origins: Default::default(),
            oidc: None,
        };
        let server = Server::start(options).await.unwrap();
        Self { admin: Api::new(&server.url, ADMIN_TOKEN), server, clock, data_dir, db, directory }
    }

    /// Runs the background jobs once, now.
    pub async fn run_maintenance(&self) {
        self.try_run_maintenance().await.unwrap();
    }

    pub async fn try_run_maintenance(&self) -> patchbay_core::error::Result<()> {
        let service = self
            .server
            .authenticator
            .create_internal_service("test", patchbay_service::Access::Admin);
        service.sample_activity().await?;
        service.delete_expired_data().await
    }

    /// The `patchbay` binary, set up as a client of this server.
    pub fn command(&self, arguments: &[&str]) -> tokio::process::Command {
        let mut command = patchbay_command(arguments);
        command.env("PATCHBAY_URL", &self.server.url).env("PATCHBAY_TOKEN", ADMIN_TOKEN);
        command.env("PATCHBAY_DATA_DIR", self.data_dir.path());
        command
    }
}

/// The `patchbay` binary, with none of the developer's own settings.
pub fn patchbay_command(arguments: &[&str]) -> tokio::process::Command {
    let mut command = tokio::process::Command::new(env!("CARGO_BIN_EXE_patchbay"));
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("PATCHBAY_")) {
        command.env_remove(name);
    }
    command.args(arguments).stdin(std::process::Stdio::null()).kill_on_drop(true);
    command
}

impl Deref for TestApp {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.admin
    }
}
