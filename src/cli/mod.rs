//! The command line: one binary, whose subcommands are its roles.

mod backup;
mod bench;
mod db;
mod demo;
mod init;
mod init_agent;
mod logging;
mod manage;
mod migrate;
pub mod options;
mod run;
mod serve;
mod sign_in;
mod supervision;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use patchbay_runner::sandbox::init::InitOptions;
use patchbay_runner::{mcp, openai};

/// Routes chat messages to AI agents, and their answers back.
#[derive(Parser)]
#[command(name = "patchbay", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Connect a chat platform, and get a code that makes you the owner
    Init(init::Args),
    /// Run the server, and the agents in patchbay.toml
    Serve(serve::Args),
    /// Watch the three isolation levels at work, on a temporary server
    Demo(demo::Args),
    /// Run a command as an agent, in a sandbox, apart from the server
    Run(run::Args),
    #[command(name = patchbay_runner::sandbox::init::SUBCOMMAND, hide = true)]
    RunInit(InitOptions),
    #[command(name = mcp::SUBCOMMAND, hide = true)]
    RunMcp { socket: PathBuf },
    /// Answer one turn from an OpenAI-compatible endpoint; this is a command for an agent
    #[command(name = openai::SUBCOMMAND)]
    OpenaiAgent,
    #[command(flatten)]
    Manage(Box<manage::Command>),
    /// Apply, undo, inspect or print the database schema
    Migrate(migrate::Args),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
    /// Save the installation to a new directory, while it runs
    Backup(backup::Args),
    /// Fill a new installation from a backup
    Restore(backup::Args),
    /// Move the installation to another database
    Db(db::Args),
    /// Measure a real server on a temporary database
    Bench(bench::Args),
}

pub fn main() -> ExitCode {
    match run(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => manage::exit::report_error(&error),
    }
}

#[tokio::main]
async fn run(command: Command) -> anyhow::Result<()> {
    // These report a migration's progress, and what a copy omits, in the log.
    if let Command::Migrate(_) | Command::Backup(_) | Command::Restore(_) | Command::Db(_) = command
    {
        logging::LogOptions::default().start();
    }
    match command {
        Command::Init(args) => init::run(args).await,
        Command::Serve(args) => serve::run(args).await,
        Command::Demo(args) => demo::run(args).await,
        Command::Run(args) => run::run(args).await,
        Command::RunInit(args) => run::init(args).await,
        Command::RunMcp { socket } => run::relay_mcp(&socket).await,
        Command::OpenaiAgent => openai::run_agent().await,
        Command::Manage(command) => manage::run(*command).await,
        Command::Migrate(args) => migrate::run(args).await,
        Command::Completions { shell } => manage::print_completions(shell, Cli::command()),
        Command::Backup(args) => backup::backup(args).await,
        Command::Restore(args) => backup::restore(args).await,
        Command::Db(args) => db::run(args).await,
        Command::Bench(args) => bench::run(args),
    }
}
