//! One running node: the store, the HTTP listener and the background jobs.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::http::cors::AllowedOrigins;
use crate::http::{self, AppState};
use patchbay_channels::Channels;
use patchbay_graphql::Api;
use patchbay_service::{Access, Authenticator, tokens};
use patchbay_store::Store;
use patchbay_store::clock::Clock;
use patchbay_store::database::Database;
use patchbay_workspace::data_dir::{DataDir, write_private};

/// How long a shutdown waits for requests in flight.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Options {
    pub listen: String,
    pub data_dir: DataDir,
    /// By default SQLite in the data directory.
    pub database: Option<Database>,
    /// By default the one in the data directory, which the first start creates.
    pub admin_token: Option<String>,
    pub clock: Clock,
    pub allowed_origins: AllowedOrigins,
    pub oidc: Option<http::oidc::Provider>,
}

pub struct Server {
    pub url: String,
    pub admin_token: String,
    pub authenticator: Authenticator,
    store: Arc<Store>,
    shutdown: CancellationToken,
    tasks: TaskTracker,
}

impl Server {
    pub async fn start(
        Options { listen, data_dir, database, admin_token, clock, allowed_origins, oidc }: Options,
    ) -> anyhow::Result<Self> {
        let directory_context =
            || format!("cannot use the data directory {}", data_dir.path().display());
        data_dir.create().with_context(directory_context)?;
        let admin_token = admin_token
            .map_or_else(|| load_or_create_admin_token(&data_dir), Ok)
            .with_context(directory_context)?;
        let database = database.unwrap_or_else(|| Database::sqlite(&data_dir.database()));
        let store = Store::open(database.clone(), clock)
            .await
            .with_context(|| format!("cannot open {database}"))?;
        let listener = TcpListener::bind(&listen)
            .await
            .with_context(|| format!("cannot listen on {listen}"))?;
        let url = format_local_url(listener.local_addr()?);
        write_private(&data_dir.server_url(), &url).with_context(directory_context)?;

        let (shutdown, tasks) = (CancellationToken::new(), TaskTracker::new());
        let authenticator =
            Authenticator::new(store.clone(), &data_dir, &admin_token, shutdown.clone());
        let (channels, connecting) =
            Channels::start(authenticator.clone(), data_dir.path(), shutdown.clone())
                .map_err(anyhow::Error::msg)?;
        tasks.spawn(connecting);
        let app = Arc::new(AppState {
            authenticator: authenticator.clone(),
            api: Api::default(),
            channels,
            allowed_origins,
            oidc,
        });
        tasks.spawn(http::serve(listener, app, shutdown.clone()));
        tasks.spawn(
            authenticator.create_internal_service("schedules", Access::Admin).run_scheduler(),
        );
        tasks.spawn(
            authenticator.create_internal_service("upkeep", Access::Admin).run_maintenance(),
        );
        tasks.close();
        tracing::info!(url, %database, "serving");
        Ok(Self { url, admin_token, authenticator, store, shutdown, tasks })
    }

    /// Stops accepting requests, and finishes those that were accepted.
    pub async fn stop(&self) {
        self.shutdown.cancel();
        if tokio::time::timeout(SHUTDOWN_TIMEOUT, self.tasks.wait()).await.is_err() {
            tracing::warn!("some clients were still connected");
        }
        self.store.close().await;
        tracing::info!("stopped");
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shutdown.cancel();
    }
}

fn load_or_create_admin_token(data_dir: &DataDir) -> std::io::Result<String> {
    match std::fs::read_to_string(data_dir.admin_token()) {
        Ok(token) if !token.trim().is_empty() => Ok(token.trim().to_owned()),
        Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(error),
        _ => {
            let token = tokens::new_secret();
            write_private(&data_dir.admin_token(), &token).map(|()| token)
        }
    }
}

/// Where a client on this machine reaches a listener.
fn format_local_url(address: SocketAddr) -> String {
    match address {
        SocketAddr::V4(address) if address.ip().is_unspecified() => {
            format!("http://127.0.0.1:{}", address.port())
        }
        SocketAddr::V6(address) if address.ip().is_unspecified() => {
            format!("http://[::1]:{}", address.port())
        }
        _ => format!("http://{address}"),
    }
}
