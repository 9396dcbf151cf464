//! `patchbay demo`: a server with the three isolation levels, and a conversation routed through it.

mod agent;
mod changes;
mod narrator;
mod story;

use anyhow::Context;

use super::serve::stop_signal;
use crate::server::{Options, Server};
use patchbay_client::{Client, DEFAULT_LISTEN};
use patchbay_store::clock::Clock;
use patchbay_workspace::data_dir::DataDir;

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on [default: 127.0.0.1:55765, or any free port if that is taken]
    #[arg(long, env = "PATCHBAY_LISTEN", value_name = "HOST:PORT")]
    listen: Option<String>,
}

/// Each run has a new directory, and ignores the settings that name a real installation's data.
pub async fn run(args: Args) -> anyhow::Result<()> {
    let stop = stop_signal()?;
    let directory = tempfile::Builder::new().prefix("patchbay-demo-").tempdir();
    let directory = directory.context("cannot make a directory for the demo")?;
    let data_dir = DataDir::locate(Some(directory.path().to_owned()))?;
    let server = Server::start(Options {
        allowed_origins: Default::default(),
        oidc: None,
        listen: args.listen.unwrap_or_else(|| choose_listen_address().to_owned()),
        data_dir: data_dir.clone(),
        database: None,
        admin_token: None,
        clock: Clock::default(),
    })
    .await?;
    let client = Client::new(&server.url, &server.admin_token)?;
    let agents = agent::Agents::new(client.clone(), data_dir.clone()).await?;
    println!("{}\n", agents.introduction());
    let show = async {
        narrator::play(&client).await?;
        changes::play(&client).await?;
        print_instructions(&server, &data_dir);
        super::sign_in::show_link(&server);
        std::future::pending().await
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        Err(error) = agents.supervise() => Err(error),
        () = stop => Ok(()),
    };
    server.stop().await;
    outcome
}

fn choose_listen_address() -> &'static str {
    std::net::TcpListener::bind(DEFAULT_LISTEN).map_or("127.0.0.1:0", |_| DEFAULT_LISTEN)
}

fn print_instructions(Server { url, admin_token, .. }: &Server, data_dir: &DataDir) {
    let message = r#"routeMessage(input: {chat: \"tg:1001\", sender: \"1001\", text: \"Hello\"})"#;
    println!(
        "{}

  export PATCHBAY_URL={url}
  export PATCHBAY_TOKEN={admin_token}
  curl $PATCHBAY_URL/graphql -H \"Authorization: Bearer $PATCHBAY_TOKEN\" -H 'Content-Type: application/json' \\
    -d '{{\"query\": \"mutation {{ {message} {{ decisions {{ agent explanation }} }} }}\"}}'

Its data is in {}. Ctrl-C stops it and deletes that directory.",
        narrator::format_heading(&format!("The demo keeps serving at {url}. Try it:")),
        data_dir.path().display()
    );
}
