//! Snapshots of the command line's output and of the API's errors. To accept a deliberate change,
//! run these tests with `INSTA_UPDATE=always` and review the diff of `snapshots/`.

use std::fmt::Write;

use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};

use crate::support::*;

/// Replaces the values that differ between runs, and the padding that depends on their width.
fn redact(text: &str) -> String {
    let replacements = [
        (r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "[uuid]"),
        (r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[0-9.:+Z]*", "[time]"),
        (r"127\.0\.0\.1:\d+", "[address]"),
        (r#"("(id|messageId|sessionId)": ?)"\d+""#, r#"$1"[id]""#),
        (r"(?m)(\S) {2,}", "$1  "),
    ];
    replacements.iter().fold(text.to_owned(), |text, (pattern, replacement)| {
        Regex::new(pattern).unwrap().replace_all(&text, *replacement).into_owned()
    })
}

/// Sorts object keys, whose order depends on the features of `serde_json`.
fn format_json(mut value: Value) -> String {
    value.sort_all_objects();
    format!("{value:#}\n")
}

async fn run_transcript(app: &TestApp, lines: &[&str]) -> String {
    let mut transcript = String::new();
    for line in lines {
        let CliOutput { exit_code, mut stdout, stderr } = app.try_cli(line).await;
        if line.ends_with("--json") {
            stdout = format_json(serde_json::from_str(&stdout).expect(&stderr));
        }
        write!(transcript, "$ patchbay {line}\n{stdout}").unwrap();
        stderr.lines().for_each(|line| writeln!(transcript, "stderr: {line}").unwrap());
        writeln!(transcript, "exit code: {exit_code}\n").unwrap();
    }
    redact(&transcript)
}

async fn create_configured_app() -> (TestApp, String) {
    let app = TestApp::empty().await;
    let lines = [
        "agents",
        "agent create wren --model small --instructions Brief.",
        "wire slack:C1 wren --mode per-thread --pattern ^go",
        "chat admit slack:C1 slack:U2",
        "person grant slack:U1 admin --agent wren",
        "rule create wren --platform tg --group=false",
    ];
    let transcript = run_transcript(&app, &lines).await;
    (app, transcript)
}

#[tokio::test]
async fn cli_text_output_matches_snapshot() {
    let (app, setup) = create_configured_app().await;
    let lines = [
        "agents",
        "agent show wren",
        "chats",
        "chat show slack:C1",
        "wirings",
        "wiring show slack:C1 wren",
        "rules",
        "people",
        "person show slack:U1",
        "chat list --search absent",
        "explain slack:C1 hello --sender U1",
        "explain irc:a hello",
        "doctor",
    ];
    insta::assert_snapshot!("cli_text", setup + &run_transcript(&app, &lines).await);
}

#[tokio::test]
async fn cli_json_output_matches_snapshot() {
    let (app, _) = create_configured_app().await;
    let lines = [
        "agents --json",
        "chat show slack:C1 --json",
        "wiring edit slack:C1 wren --allow-bots --json",
        "people --json",
        "route slack:C1 go --sender U1 --json",
        "sessions --json",
        "doctor --json",
    ];
    insta::assert_snapshot!("cli_json", run_transcript(&app, &lines).await);
}

#[tokio::test]
async fn cli_errors_match_snapshot() {
    let (app, _) = create_configured_app().await;
    let lines = [
        "agent create wren",
        "agent delete wren",
        "agent delete wren --yes",
        "agent show wern",
        "agent edit wern --name Wren",
        "wire slack:C1 wren",
        "wire C1 wren",
        "rule delete 7",
        "failure retry 99",
        "schedule pause 99",
        "agents --token wrong",
    ];
    insta::assert_snapshot!("cli_errors", run_transcript(&app, &lines).await);
}

#[tokio::test]
async fn api_errors_match_snapshot() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let viewer = app.create_token("VIEWER", json!({})).await;
    let anonymous = Api::new(app.client.url(), "wrong");
    let create_wren = r#"mutation { createAgentGroup(input: {slug: "wren"}) { id } }"#;
    let cases: [(&Api, &str); _] = [
        (&app, "{ agentGroups {"),
        (&app, r#"{ messagingGroup(chat: "C1") { id } }"#),
        (&app, r#"mutation { deleteAgentGroup(slug: "wern") }"#),
        (&app, create_wren),
        (&app, r#"mutation { deleteAgentGroup(slug: "wren") }"#),
        (&app, r#"mutation { deleteAgentGroup(slug: "moss", expectedVersion: 9) }"#),
        (&app, "{ agentGroups(first: 101) { totalCount } }"),
        (&app, "{ ...a } fragment a on Query { ...a }"),
        (&viewer, create_wren),
        (&anonymous, create_wren),
    ];
    let mut transcript = String::new();
    for (api, query) in cases {
        let request = api.client.request(Method::POST, "/graphql").json(&json!({ "query": query }));
        let response = request.send().await.unwrap();
        let status = response.status();
        let error = &response.json::<Value>().await.unwrap()["errors"][0];
        let (message, extensions) = (&error["message"], format_json(error["extensions"].clone()));
        writeln!(transcript, "{query}\n{status}: {message}\n{extensions}").unwrap();
    }
    insta::assert_snapshot!("api_errors", transcript);
}
