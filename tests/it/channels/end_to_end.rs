//! From a platform to a sandboxed command and back. These tests need bubblewrap.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Stdio;

use serde_json::json;
use tokio::process::Child;

use super::mock_server::MockServer;
use super::payloads::telegram_file;
use super::platforms::*;
use super::telegram::{build_update, deliver_updates};
use super::{ConnectorFixture, assert_has_fields, github, slack, write_config};
use crate::support::{ADMIN_TOKEN, Api, TestDatabase, as_string, patchbay_command, wait_until};

/// The server as a process that can be killed, and its URL.
pub async fn start_server(directory: &Path, db: &TestDatabase, listen: &str) -> (Child, String) {
    let url_file = directory.join("server-url");
    let _ = std::fs::remove_file(&url_file);
    let mut command = patchbay_command(&["serve", "--listen", listen, "--database-url", &db.url]);
    command.env("PATCHBAY_DATA_DIR", directory).env("PATCHBAY_ADMIN_TOKEN", ADMIN_TOKEN);
    let server = command.stderr(Stdio::null()).spawn().unwrap();
    let url = wait_until("the server", async || std::fs::read_to_string(&url_file).ok()).await;
    (server, url.trim().to_owned())
}

async fn start_runner(admin: &Api, directory: &Path, script: &str) -> Child {
    let agent = admin.create_token("AGENT", json!({ "agent": "wren" })).await;
    let mut command = patchbay_command(&[
        "run",
        "--agent",
        "wren",
        "--url",
        admin.client.url(),
        "--",
        "sh",
        "-c",
        script,
    ]);
    command.env("PATCHBAY_DATA_DIR", directory).env("PATCHBAY_TOKEN", agent.client.token());
    command.stderr(Stdio::null()).spawn().unwrap()
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn agent_shared_session_of_github_and_slack_survives_a_crash() {
    let (on_github, on_slack) =
        (MockServer::start(GITHUB.handler).await, MockServer::start(SLACK_EVENTS.handler).await);
    let (directory, db) = (tempfile::tempdir().unwrap(), TestDatabase::migrated().await);
    let accounts = GITHUB.format_account("default", &on_github)
        + &SLACK_EVENTS.format_account("default", &on_slack);
    write_config(directory.path(), &format!("takeover_seconds = 2\n{accounts}"));
    let (mut server, url) = start_server(directory.path(), &db, "127.0.0.1:0").await;
    let admin = Api::new(&url, ADMIN_TOKEN);
    admin.create_agent("wren", json!({})).await;
    for chat in ["github:acme/app", "slack:C1"] {
        admin.create_chat(chat, json!({})).await;
        admin
            .create_wiring(
                "wren",
                chat,
                json!({ "sessionMode": "AGENT_SHARED", "triggerRules": { "engage": "MENTION" } }),
            )
            .await;
    }
    // It lists the errors that it has received of, provided that the bots' token is out of its sight.
    let token = directory.path().join("token");
    let script =
        format!("test ! -e {} && echo Known: $(grep -o 'error-[0-9]*' | sort -u)", token.display());
    let _runner = start_runner(&admin, directory.path(), &script).await;

    let comment = github::build_comment(5, "@wren-bot the build dies with error-41");
    assert_eq!(
        send_and_get_status(build_github_webhook(&url, "issue_comment", "d1", &comment)).await,
        200
    );
    wait_until("the first answer", async || {
        (db.count("outbox WHERE status = 'sent'").await == 1).then_some(())
    })
    .await;

    server.kill().await.unwrap();
    let (_server, url) =
        start_server(directory.path(), &db, url.trim_start_matches("http://")).await;
    assert_eq!(
        send_and_get_status(build_github_webhook(&url, "issue_comment", "d1", &comment)).await,
        200
    );
    let mention = json!({ "type": "app_mention", "thread_ts": "1.1", "text": "<@UBOT> is error-42 the same?" });
    assert_eq!(
        send_and_get_status(build_slack_webhook(&url, &slack::build_callback("1.2", mention), 0))
            .await,
        200
    );

    let posts = on_slack.wait_for_requests("/chat.postMessage", 1).await;
    assert_has_fields(
        &posts[0].body,
        json!({ "channel": "C1", "thread_ts": "1.1", "text": "Known: error-41 error-42" }),
    );
    let comments = on_github.get_requests("/12/comments");
    assert_eq!(comments[0].path, "/repos/acme/app/issues/12/comments");
    assert_eq!(comments[0].body["body"], "Known: error-41");
    assert_eq!((comments.len(), db.count("outbox").await, db.count("sessions").await), (1, 2, 1));
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runner_downloads_attachments_into_the_session_directory() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture
        .platform
        .queue_responses("/file_1.pdf", [Some(telegram_error(502, "Bad Gateway", json!({})))]);
    let document = |id, file| {
        build_update(
            id,
            json!({ "document": telegram_file(file, json!({ "file_name": "../../a b.pdf" })) }),
        )
    };
    deliver_updates(&fixture.platform, [document(1, "F1"), document(2, "gone")]).await;
    let script = r#"prompt=$(cat); path=$(echo "$prompt" | sed -n 's/.* path="\(.*\)".*/\1/p')
        echo "$path"; cat "$path"; echo; echo "$prompt" | grep -o 'file_id="gone" error='"#;
    let _runner = start_runner(&fixture, fixture.data_dir.path(), script).await;

    let answer =
        as_string(&fixture.platform.wait_for_requests("/sendMessage", 1).await[0].body["text"]);
    let path = format!(
        "/session/attachments/{}-0-.._.._a_b.pdf",
        as_string(&fixture.list_messages().await[0]["id"])
    );
    assert_eq!(answer, format!("{path}\n{FILE}\nfile_id=\"gone\" error="));
}
