//! Files and drafts from a command.

use super::ipc::build_request_command;
use super::*;
use crate::support::{TIMEOUT, assert_contains_all};

async fn check_file_requests(options: &[&str]) {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", options).await;
    let hidden = app.data_dir.path().join("hidden.txt");
    std::fs::write(&hidden, "hidden").unwrap();
    let setup = format!(
        "cd; mkdir out; printf chart > out/a.png; ln -s {} link; ln -s {} linked; mkfifo pipe; truncate -s 11M large",
        hidden.display(),
        app.data_dir.path().display(),
    );
    run_shell(&app, "tg:1", &setup).await;
    let build_request = |path: &str| {
        build_request_command("messages", json!({ "type": "message", "files": [path] }))
    };
    let cases = [
        ("link", "has a symlink"),
        ("linked/hidden.txt", "has a symlink"),
        ("../../../../hidden.txt", "not inside $HOME"),
        (hidden.to_str().unwrap(), "not inside $HOME"),
        ("pipe", "not a regular file"),
        ("large", "larger than 10 MiB"),
    ];
    for (path, reason) in cases {
        assert_contains_all(&run_shell(&app, "tg:1", &build_request(path)).await, &[reason]);
    }
    assert_eq!(app.db.count("files").await, 0);

    run_turn(&app, "tg:1", &build_request("out/a.png"), json!({})).await;
    let reply = app.claim_outbound_with_features("tg").await.remove(0);
    assert_eq!([&reply["file"]["name"], &reply["file"]["mimeType"]], ["a.png", "image/png"]);
    let content = app.client.download(&as_string(&reply["file"]["path"]), TIMEOUT).await;
    assert_eq!(content.unwrap(), b"chart");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn sandboxed_command_sends_a_file_from_its_home_and_none_through_a_link() {
    check_file_requests(&[]).await;
}

#[tokio::test]
async fn unconfined_command_sends_a_file_from_its_home_and_none_through_a_link() {
    check_file_requests(&["--sandbox", "none"]).await;
}

#[tokio::test]
async fn output_of_a_running_command_is_its_draft() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &["--sandbox", "none", "--drafts"]).await;
    let release_file = app.data_dir.path().join("release");
    let command = format!(
        "printf 'Half <thi'; until [ -e {} ]; do sleep 0.02; done; printf 'nk>plan</think>and whole'",
        release_file.display(),
    );
    app.route("tg:1", &command, json!({})).await;
    let draft = wait_until("a draft", async || app.claim_drafts("tg").await.pop()).await;
    assert_eq!(draft["text"], "Half");
    app.ack_draft(&draft, Some("m1")).await;
    std::fs::write(release_file, "").unwrap();
    let reply =
        wait_until("a reply", async || app.claim_outbound_with_features("tg").await.pop()).await;
    assert_eq!([&reply["text"], &reply["replacesExternalId"]], ["Half and whole", "m1"]);
}
