//! The manual's examples run, and its links lead somewhere.

use std::path::{Path, PathBuf};

use patchbay_channels::config::Config;
use patchbay_runner::config::AgentConfig;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use serde_json::{Value, json};

use crate::support::{TestApp, as_array, as_string};

pub fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn pages() -> Vec<PathBuf> {
    let docs = std::fs::read_dir(in_project("docs")).unwrap().map(|entry| entry.unwrap().path());
    let docs = docs.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    docs.chain(["README.md", "examples/README.md"].map(in_project)).collect()
}

pub struct Block {
    pub language: String,
    pub text: String,
}

pub fn blocks(markdown: &str) -> Vec<Block> {
    let (mut events, mut blocks) = (Parser::new(markdown), Vec::new());
    while let Some(event) = events.next() {
        let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event else { continue };
        let lines = events.by_ref().map_while(|event| match event {
            Event::Text(line) => Some(line.into_string()),
            _ => None,
        });
        blocks.push(Block { language: language.into_string(), text: lines.collect() });
    }
    blocks
}

#[tokio::test]
async fn every_example_runs() {
    for page in pages() {
        let app = TestApp::empty().await;
        for Block { language, text } in blocks(&std::fs::read_to_string(&page).unwrap()) {
            // A failure shows what was printed, so the last example is the one at fault.
            println!("{}:\n{text}", page.display());
            match language.as_str() {
                "graphql" => run_graphql(&app, &text).await,
                "sql" => drop(app.db.sql(&text).await),
                "yaml" if text.starts_with("display_information:") => check_slack_manifest(&text),
                "yaml" => apply_topology(&app, &text).await,
                "toml" => check_accounts(&text),
                "json" => drop(serde_json::from_str::<Value>(&text).unwrap()),
                "sh" => check_shell(&text),
                // `queries::sql_interface` runs it, on PostgreSQL.
                "pgsql" => {}
                "console" | "mermaid" | "text" | "xml" => {}
                unknown => panic!("no check knows a block marked {unknown:?}"),
            }
        }
    }
}

async fn run_graphql(app: &TestApp, operation: &str) {
    // An example may name a row that the reader has and this server does not.
    if let Err(error) = app.try_gql(operation, json!({ "id": "0", "file": "agents: {}" })).await {
        assert_eq!(error.code(), Some("NOT_FOUND"), "{error}");
    }
}

async fn apply_topology(app: &TestApp, file: &str) {
    std::fs::write(app.data_dir.path().join("example.yaml"), file).unwrap();
    assert_eq!(app.try_cli("apply example.yaml --check").await.exit_code, 6, "it changes nothing");
    app.cli("apply example.yaml --yes").await;
    app.cli("apply example.yaml --check").await;
}

/// Only Slack can run it, but it rejects an event whose scope is missing.
fn check_slack_manifest(manifest: &str) {
    let manifest: Value = serde_saphyr::from_str(manifest).unwrap();
    let scopes = as_array(&manifest["oauth_config"]["scopes"]["bot"]);
    for event in as_array(&manifest["settings"]["event_subscriptions"]["bot_events"]) {
        let scope = match as_string(&event).strip_prefix("message.") {
            Some(kind) => format!("{kind}:history"),
            None => format!("{}s:read", as_string(&event)),
        };
        assert!(scopes.contains(&json!(scope)), "{event} needs {scope}");
    }
}

/// The reader has the secrets that an example names, so each is swapped for a file that exists.
fn check_accounts(file: &str) {
    let secret = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&secret, "secret").unwrap();
    let source = regex::Regex::new(r#"\{ (env|file) = "[^"]+" \}"#).unwrap();
    let file = source.replace_all(file, format!("{{ file = {:?} }}", secret.path()));
    let config = Config::parse(&file, Path::new("/")).unwrap();
    for account in config.accounts {
        assert_eq!(account.settings.err(), None);
    }
    for (slug, table) in config.agents {
        let (table, read_secret) = (table.try_into().unwrap(), |_: &_| Ok("secret".to_owned()));
        let agent = AgentConfig::parse(&slug, &table, Path::new("/"), &read_secret).unwrap();
        // The reader has the directories that an example mounts.
        let error = agent.to_options().err().filter(|error| !error.contains("--mount"));
        assert_eq!(error, None);
    }
}

fn check_shell(script: &str) {
    let syntax = std::process::Command::new("bash").args(["-n", "-c", script]).status();
    assert!(syntax.unwrap().success());
}

#[test]
fn every_link_has_its_file_and_heading() {
    let link = regex::Regex::new(r"\]\(([^)#:]*)(?:#([^)]+))?\)").unwrap();
    let anchor = |line: &str| {
        let words = line.trim_start_matches('#').trim().to_lowercase();
        words.replace(' ', "-").replace(|c: char| !(c.is_alphanumeric() || c == '-'), "")
    };
    let mut broken = Vec::new();
    for page in pages() {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target =
                if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let has_heading = |wanted: &str| {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted)
            };
            if !target.exists()
                || found.get(2).is_some_and(|heading| !has_heading(heading.as_str()))
            {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
