//! The commands that manage an installation.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn unknown_sender_in_a_wired_chat_is_held_until_approved() {
    let app = TestApp::empty().await;
    app.cli("agent create wren").await;
    assert_contains_all(
        &app.cli("wire tg:-100 wren --mode per-thread").await,
        &["wren receives from tg:-100"],
    );
    assert_contains_all(&app.try_cli("wire tg:-100 wren").await.stderr, &["patchbay wiring edit"]);

    let held = app.try_cli("route tg:-100 hello --sender 7 --mention").await;
    assert_eq!(held.exit_code, 6);
    assert_contains_all(&held.stdout, &["held", "sender-refused"]);
    assert_contains_all(&app.cli("approvals").await, &["tg:-100", "hello"]);
    let id = as_string(&app.cli_json("approval list").await[0]["id"]);
    assert_contains_all(
        &app.cli(&format!("approval approve {id}")).await,
        &["delivered 1 message"],
    );

    let woke = app.cli_json("explain tg:-100 --sender 7 -m").await;
    let session = as_string(&woke["decisions"][0]["sessionId"]);
    app.complete(&app.claim("wren").await[0], json!([{ "text": "welcome" }])).await;
    let shown = app.cli(&format!("session show {session}")).await;
    assert_contains_all(&shown, &["7 in tg:-100: hello", "(pending): welcome"]);
    app.cli(&format!("session reset {session}")).await;
    assert_eq!(app.cli_json("session list --status closed").await[0]["id"], session);
}

#[tokio::test]
async fn url_and_token_default_to_the_data_directory() {
    let app = TestApp::new().await;
    std::fs::write(app.data_dir.admin_token(), ADMIN_TOKEN).unwrap();
    let mut command = patchbay_command(&["agents"]);
    let output = command.env("PATCHBAY_DATA_DIR", app.data_dir.path()).output().await.unwrap();
    assert_contains_all(&String::from_utf8(output.stdout).unwrap(), &["AGENT", "wren", "moss"]);
}

#[tokio::test]
async fn every_resource_can_be_created_edited_listed_and_deleted() {
    let app = TestApp::new().await;
    let before = app.cli("export").await;
    for line in [
        "agent create fern --ceiling internal --instructions Grow.",
        "agent edit fern --main --model small",
        "agent link fern wren",
        "chat create slack:C1 --account work --sender-policy strict",
        "chat edit slack:C1 --account work --listen-only --name Garden",
        "chat admit slack:C1 slack:U2 --account work",
        "chat pause slack:C1 --account work --minutes 5",
        "chat resume slack:C1 --account work",
        "wire slack:C1 fern --account work --include-senders slack:U1,slack:U2 --priority -1",
        "wiring edit slack:C1 fern --account work --pattern ^go --enabled=false",
        "person grant slack:U1 admin --agent fern",
        "person link slack:U1 tg:1",
        "person rename tg:1 Kai",
        "person block tg:1",
    ] {
        app.cli(line).await;
    }
    let rule = as_string(&app.cli_json("rule create moss --platform tg --group=false").await["id"]);
    app.cli(&format!("rule edit {rule} --agent fern --engage always")).await;

    let file = app.cli_json("export").await;
    let wiring = json!({
        "priority": -1,
        "enabled": false,
        "triggerRules": { "pattern": "^go", "includeSenders": ["slack:U1", "slack:U2"] },
    });
    assert_eq!(file["chats"][0]["wirings"]["fern"], wiring);
    assert_eq!(file["chats"][0]["admittedSenders"], json!(["slack:U2"]));
    let always = json!({ "engage": "always" });
    let moved = json!({ "agent": "fern", "channelType": "telegram", "isGroup": false, "triggerRules": always });
    assert_eq!(file["rules"], json!([moved]));
    for (line, parts) in [
        ("agent show fern", ["internal", "Grow."]),
        ("chats", ["Garden", "fern"]),
        ("chat show slack:C1 --account work", ["slack:U2", "^go"]),
        ("wiring list --agent fern", ["slack:C1", "^go"]),
        ("rules", ["telegram", "fern"]),
        ("people", ["Kai", "admin"]),
    ] {
        assert_contains_all(&app.cli(line).await, &parts);
    }

    let rule = format!("rule delete {rule}");
    let chat = "chat delete slack:C1 --account work --yes";
    for line in [
        &rule,
        "wiring delete slack:C1 fern --account work",
        chat,
        "person unblock tg:1",
        "person delete tg:1",
        "agent delete fern -y",
    ] {
        app.cli(line).await;
    }
    assert_eq!(app.cli("export").await, before);
}

#[tokio::test]
async fn each_failure_has_its_exit_code_and_a_hint() {
    let app = TestApp::new().await;
    let viewer = app.cli("token create eyes --role viewer").await;
    let as_viewer = format!("agent create fern --token {}", viewer.trim());
    for (line, code, part) in [
        ("agent create wren", 1, "already exists"),
        ("wire C1 wren", 2, "write it like"),
        ("wire slack:C1 wren --pattern (", 2, "does not compile"),
        ("explain slack:C1 hi --sender slack:U1", 6, "did you mean `--sender U1`"),
        ("chat show slack:C1", 3, "--account"),
        ("agent delete wren", 2, "--yes"),
        ("wire slack:C1 wern", 3, "patchbay agent list"),
        ("failure retry 99", 3, "patchbay failure list"),
        (&as_viewer, 4, "ADMIN"),
        ("agents --token wrong", 4, "PATCHBAY_TOKEN"),
    ] {
        let output = app.try_cli(line).await;
        assert_eq!(output.exit_code, code, "{line}: {output:?}");
        assert_contains_all(&output.stderr, &[part]);
    }
    assert_eq!(app.get_total_count("messagingGroups").await, 0);
    app.cli("token revoke eyes").await;
    assert_contains_all(&app.try_cli(&as_viewer).await.stderr, &["does not know this token"]);

    app.server.stop().await;
    let output = app.try_cli("agents").await;
    assert_eq!(output.exit_code, 5);
    assert_contains_all(&output.stderr, &["patchbay serve"]);
}

#[tokio::test]
async fn doctor_finds_a_dead_turn_until_it_is_retried() {
    let app = TestApp::new().await;
    app.cli("wire slack:C1 wren --engage always --sender-policy public").await;
    app.cli("route slack:C1 hi").await;
    let fail = "mutation($id: ID!) { failTurn(id: $id, error: \"crashed\", retry: false) { id } }";
    app.gql(fail, json!({ "id": app.claim("wren").await[0]["id"] })).await;

    let unhealthy = app.try_cli("doctor").await;
    assert_eq!(unhealthy.exit_code, 6);
    assert_contains_all(&unhealthy.stdout, &["Dead turns: 1", "patchbay failure list"]);
    assert_contains_all(&app.cli("failures").await, &["dead", "crashed"]);
    app.cli("failure retry --all").await;
    assert_eq!(app.claim("wren").await.len(), 1);

    app.cli("wire slack:C2 wren --engage never").await;
    assert_eq!(app.cli_json("doctor").await["findings"][0]["kind"], "NEVER_WAKES");
}

#[tokio::test]
async fn tail_misses_nothing_and_prints_text_as_text() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    let first = app.route("irc:1", "\u{1b}[2Jfirst\nline", json!({})).await;
    assert_contains_all(
        &app.cli("tail --no-follow").await,
        &["[wren woke]  \u{FFFD}[2Jfirst line"],
    );
    assert_contains_all(
        &app.cli(&format!("explain {}", as_string(&first["messageId"]))).await,
        &["woke"],
    );

    let mut tail = app.command(&["tail", "--json"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines();
    lines.next_line().await.unwrap().unwrap();
    let batch: Vec<_> =
        (0..250).map(|n| json!({ "chat": "irc:1", "text": n.to_string() })).collect();
    app.gql(
        "mutation($m: [MessageInput!]!) { routeMessages(inputs: $m) { outcome } }",
        json!({ "m": batch }),
    )
    .await;
    for sent in &batch {
        let line: Value = serde_json::from_str(&lines.next_line().await.unwrap().unwrap()).unwrap();
        assert_eq!(line["text"], sent["text"]);
    }
}

/// Generating them also makes clap check every command's definition.
#[tokio::test]
async fn completions_include_flags_and_values() {
    let output = patchbay_command(&["completions", "bash"]).output().await.unwrap();
    assert_contains_all(
        &String::from_utf8(output.stdout).unwrap(),
        &["--include-senders", "openclaw"],
    );
}

#[tokio::test]
async fn swapped_agent_and_chat_arguments_get_a_hint() {
    let output = TestApp::new().await.try_cli("wire wren slack:C1").await;
    assert_contains_all(&output.stderr, &["name the chat first"]);
}

#[tokio::test]
async fn edit_prints_its_new_isolation_findings() {
    let app = TestApp::with_wren_in(&["slack:C1", "slack:C2"], json!({})).await;
    app.create_rule("moss", json!({})).await;
    for (line, part) in [
        (
            "chat edit slack:C2 --classification confidential",
            "wren receives slack:C2 (confidential)",
        ),
        ("wire slack:C3 wren --sender-policy strict", "receives unknown senders"),
        ("agent edit wren --main", "main agent"),
        ("wiring delete slack:C2 wren", "slack:C2 now reaches moss"),
    ] {
        let output = app.try_cli(line).await;
        assert_eq!(output.exit_code, 0, "{line}: {output:?}");
        assert_contains_all(&output.stderr, &[part]);
    }
    assert_eq!(app.try_cli("agent edit wren --name Wren").await.stderr, "");
}

#[tokio::test]
async fn erase_requires_confirmation() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    app.route("tg:1", "my address", json!({ "sender": "7" })).await;
    assert_eq!(app.try_cli("person erase tg:7").await.exit_code, 2);
    assert_contains_all(&app.cli("tail --no-follow").await, &["my address"]);
    assert_eq!(app.cli("person erase tg:7 --yes").await, "Erased 1 message from 1 session.\n");
    assert!(!app.cli("tail --no-follow").await.contains("my address"));
}

#[tokio::test]
async fn tail_finds_the_past_messages_of_a_quiet_agent() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    app.route("tg:1", "long ago", json!({})).await;
    app.route_batch(vec![json!({ "chat": "tg:2", "text": "noise" }); 150]).await;
    assert_contains_all(&app.cli("tail --no-follow --agent wren").await, &["long ago"]);
    assert_eq!(app.cli("tail --no-follow --last 0").await, "");
}

#[tokio::test]
async fn invalid_trigger_is_replaced_only_with_replace_trigger() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let broken = r#"{"pattern":"(","includeSenders":["irc:1"]}"#;
    app.db.sql(&format!("UPDATE messaging_group_agents SET trigger_rules = '{broken}'")).await;
    let edit = "wiring edit irc:a wren --engage mention-sticky";
    assert_contains_all(
        &app.try_cli(edit).await.stderr,
        &["does not compile", "--replace-trigger"],
    );
    let saved = app.cli_json(&format!("{edit} --replace-trigger")).await;
    assert_eq!(saved["triggerRules"]["stickySeconds"], 600);
}
