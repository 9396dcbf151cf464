//! `patchbay serve`.

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use super::logging::LogOptions;
use super::options::DatabaseOptions;
use super::supervision::Supervision;
use crate::http::cors::AllowedOrigins;
use crate::http::oidc::OidcOptions;
use crate::server::{Options, Server};
use patchbay_client::DEFAULT_LISTEN;
use patchbay_store::clock::Clock;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on
    #[arg(long, env = "PATCHBAY_LISTEN", default_value = DEFAULT_LISTEN, value_name = "HOST:PORT")]
    listen: String,
    /// The origins whose pages may call the API, separated by commas [default: none]
    #[arg(long, env = "PATCHBAY_ALLOWED_ORIGINS", value_name = "ORIGINS")]
    allowed_origins: Option<AllowedOrigins>,
    #[command(flatten)]
    storage: DatabaseOptions,
    #[command(flatten)]
    log: LogOptions,
    #[command(flatten)]
    oidc: OidcOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.log.start();
    let stop = stop_signal()?;
    // Uncaught, it would end the process at a limit on the size of files.
    let _full_disk = signal(SignalKind::from_raw(Signal::XFSZ.as_raw()))?;
    // The usual soft limit of 1,024 is less than a thousand long polls need.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    let admin_token =
        std::env::var("PATCHBAY_ADMIN_TOKEN").ok().map(|token| token.trim().to_owned());
    let client_secret =
        std::env::var("PATCHBAY_OIDC_CLIENT_SECRET").ok().filter(|it| !it.is_empty());
    let data_dir = args.storage.data_dir.locate()?;
    let server = Server::start(Options {
        listen: args.listen,
        data_dir: data_dir.clone(),
        database: args.storage.named()?,
        admin_token: admin_token.filter(|token| !token.is_empty()),
        clock: Clock::default(),
        allowed_origins: args.allowed_origins.unwrap_or_default(),
        oidc: args.oidc.into_provider(client_secret)?,
    })
    .await?;
    super::sign_in::show_link(&server);
    let mut supervision = Supervision::new(&server, data_dir)?;
    tokio::select! {
        () = stop => {}
        never = supervision.follow_config() => never,
    }
    let second_signal = stop_signal()?;
    // An agent needs the server to release its turn.
    let stop_all = async {
        supervision.stop_agents().await;
        server.stop().await;
    };
    tokio::select! {
        () = stop_all => {}
        () = second_signal => tracing::warn!("stopped without waiting for clients"),
    }
    Ok(())
}

/// Catches SIGTERM and Ctrl-C from now on, and resolves at the first.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}
