//! What the server leaves on disk and in its log.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};

use crate::support::*;

#[tokio::test]
async fn the_log_holds_no_text_or_token_and_the_data_folder_is_private() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = patchbay_command(&[
        "serve",
        "--listen=127.0.0.1:0",
        "--log-level=debug",
        "--log-format=json",
    ]);
    command.env("PATCHBAY_DATA_DIR", folder.path()).env("RUST_LOG", "trace").stderr(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let (mut stderr, mut log) = (BufReader::new(server.stderr.take().unwrap()), String::new());
    while !log.contains("serving") {
        assert_ne!(stderr.read_line(&mut log).await.unwrap(), 0, "{log}");
    }
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap().trim().to_owned();
    let api = Api::new(&read("server-url"), &read("admin-token"));

    api.create_agent("wren", json!({ "instructions": "CANARY" })).await;
    api.create_rule("wren", json!({})).await;
    let worker = api.create_token("AGENT", json!({ "agent": "wren" })).await;
    api.route("irc:a", "CANARY", json!({ "senderName": "CANARY" })).await;
    let replies = json!([{ "text": "CANARY" }, { "text": "CANARY", "chat": "irc:b" }]);
    worker.complete(&worker.claim_single_turn("wren").await, replies).await;
    api.get_error_code(
        r#"mutation { routeMessage(input: { chat: "CANARY", text: "CANARY" }) { outcome } }"#,
    )
    .await;
    api.get_error_code("{ CANARY").await;
    Api::new(api.client.url(), "CANARY").get_error_code("{ __typename }").await;

    let files = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    for path in files.chain([folder.path().to_owned()]) {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    kill_process(Pid::from_raw(server.id().unwrap() as i32).unwrap(), Signal::TERM).unwrap();
    stderr.read_to_string(&mut log).await.unwrap();
    assert!(server.wait().await.unwrap().success());
    assert!(log.contains("routed") && log.lines().all(|line| line.starts_with('{')), "{log}");
    for secret in ["CANARY", api.client.token(), worker.client.token()] {
        assert!(!log.contains(secret), "{log}");
    }
    let database = std::fs::read(folder.path().join("patchbay.db")).unwrap();
    assert!(!String::from_utf8_lossy(&database).contains(worker.client.token()));
}

#[tokio::test]
async fn an_agent_is_not_told_who_outranked_it() {
    let listens = json!({ "triggerRules": { "engage": "ALWAYS", "whenIgnored": "ACCUMULATE" } });
    let app = TestApp::with_wren_in(&["tg:1"], listens).await;
    app.create_wiring("moss", "tg:1", json!({ "priority": 5 })).await;
    app.route("tg:1", "hello", json!({})).await;
    let wren = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    let read = "{ sessions { nodes { deliveries { nodes { message { decisions { verdict explanation } } } } } } }";
    let seen = wren.execute(read).await.to_string();
    assert!(seen.contains("OUTRANKED") && !seen.contains("moss"), "{seen}");
}
