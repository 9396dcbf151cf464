//! `patchbay run`.

use std::path::Path;

use super::logging::LogOptions;
use super::options::ServerOptions;
use super::serve::stop_signal;
use patchbay_runner::Runner;
use patchbay_runner::sandbox::init::InitOptions;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: patchbay_runner::Options,
    #[command(flatten)]
    server: ServerOptions,
    #[command(flatten)]
    log: LogOptions,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    args.log.start();
    let stop = stop_signal()?;
    let runner =
        Runner::new(args.server.create_client()?, &args.server.data_dir.locate()?, args.options)
            .await?;
    Ok(runner.run(stop).await?)
}

pub async fn init(options: InitOptions) -> anyhow::Result<()> {
    std::process::exit(patchbay_runner::sandbox::init::init(options).await?)
}

pub async fn relay_mcp(socket: &Path) -> anyhow::Result<()> {
    patchbay_runner::mcp::relay_stdio(socket).await?;
    // The runtime would wait for a pending read of standard input.
    std::process::exit(0)
}
