//! `patchbay bench`.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use super::serve::stop_signal;
use crate::bench;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    options: bench::Options,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> anyhow::Result<()> {
    // A thousand long polls are more connections than many shells allow at first.
    let files = getrlimit(Resource::Nofile);
    let _ = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files });
    // On one thread, a response wakes its client directly, and the server keeps the other processors.
    let report = tokio::task::block_in_place(|| {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async { bench::run(&args.options, stop_signal()?).await })
    })?;
    println!(
        "{}",
        if args.json { serde_json::to_string_pretty(&report)? } else { report.to_string() }
    );
    Ok(())
}
