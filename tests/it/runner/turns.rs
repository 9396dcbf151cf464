//! The lifecycle of a turn.

use super::*;

/// A `sleep` that no other test has, and whether one is running.
struct SleepProcess(String);

impl SleepProcess {
    fn new() -> Self {
        Self(format!("600.{}", rand::random::<u64>()))
    }

    /// Starts it as a daemon, outside the command's process group.
    fn build_daemon_command(&self) -> String {
        format!("(setsid sleep {} &); sleep 0.1", self.0)
    }

    fn is_running(&self) -> bool {
        let own = format!("sleep\0{}\0", self.0);
        let mut processes = std::fs::read_dir("/proc").unwrap().flatten();
        processes.any(|entry| {
            std::fs::read(entry.path().join("cmdline")).is_ok_and(|line| line == own.as_bytes())
        })
    }

    async fn wait_until_running(&self, running: bool) {
        wait_until("the daemon", async || self.is_running() == running).await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_output_is_the_reply_and_the_log_is_kept() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let turn = run_turn(
        &app,
        "tg:1",
        "seq 5000 >&2; printf 'h\\303\\251 \\377'",
        json!({ "threadId": "7" }),
    )
    .await;
    let (reply, log) = (claim_reply(&app).await, as_string(&turn["log"]));
    assert_eq!((&reply["text"], &reply["threadId"]), (&json!("hé \u{fffd}"), &json!("7")));
    assert_eq!(turn["exitCode"], 0);
    assert!(log.len() == 4096 && log.ends_with("4999\n5000\n"), "{log}");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn nonzero_exit_excess_output_or_timeout_fails_the_turn_and_sends_nothing() {
    for (command, limit, cause) in [
        ("echo half; echo broken >&2; exit 3", "60", "exited with status 3"),
        ("yes", "60", "more than 256 KiB"),
        ("sleep 600", "200ms", "timeout"),
    ] {
        let app = start_wired_app().await;
        let _runner = spawn_shell_runner(&app, "wren", &["--timeout", limit]).await;
        let turn = run_turn(&app, "tg:1", command, json!({})).await;
        assert_eq!(turn["status"], "FAILED");
        assert!(as_string(&turn["error"]).contains(cause), "{turn}");
        if command.ends_with("exit 3") {
            assert_eq!((&turn["exitCode"], &turn["log"]), (&json!(3), &json!("broken\n")));
        }
        assert_eq!(app.db.count("outbox").await, 0);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn command_fails_over_its_memory_process_or_file_size_limit() {
    let limits = ["--max-memory", "100", "--max-processes", "20", "--max-file-size", "1"];
    // Each stays under the limit by itself.
    let allocate = "python3 -c 'import time; held = b\"x\" * (60 << 20); time.sleep(600)'";
    for sandbox in ["bubblewrap", "none"] {
        for (command, cause) in [
            (&*format!("{allocate} & {allocate}"), "more than 100 MiB of memory"),
            ("for _ in $(seq 30); do (sleep 600 &); done; sleep 600", "more than 20 processes"),
            ("head -c 2M /dev/zero > ~/large", "exited with status 153"),
        ] {
            let app = start_wired_app().await;
            let _runner =
                spawn_shell_runner(&app, "wren", &[&limits[..], &["--sandbox", sandbox]].concat())
                    .await;
            let turn = run_turn(&app, "tg:1", command, json!({})).await;
            assert!(as_string(&turn["error"]).contains(cause), "{sandbox}: {turn}");
        }
    }
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &limits).await;
    let fill = "for file in /tmp/a /tmp/b /dev/shm/a /dev/shm/b /dev/a; \
        do (head -c 600K /dev/zero > $file) 2>/dev/null && echo $file; done";
    assert_eq!(run_shell(&app, "tg:1", fill).await, "/tmp/a\n/dev/shm/a");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn memory_that_forked_workers_share_counts_once() {
    let forks = "python3 -c 'import os, time; held = b\"x\" * (60 << 20); \
        workers = [os.fork(), os.fork()]; time.sleep(1); all(workers) and print(\"done\")'";
    for sandbox in ["bubblewrap", "none"] {
        let app = start_wired_app().await;
        let _runner =
            spawn_shell_runner(&app, "wren", &["--max-memory", "150", "--sandbox", sandbox]).await;
        assert_eq!(run_shell(&app, "tg:1", forks).await, "done", "{sandbox}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runner_with_an_empty_data_directory_receives_the_history() {
    let (app, remote_dir) = (start_wired_app().await, tempfile::tempdir().unwrap());
    let mut first = spawn_shell_runner(&app, "wren", &[]).await;
    assert_eq!(run_shell(&app, "tg:1", "echo $((6 * 7)) apples").await, "42 apples");
    stop_runner(&mut first).await;

    let mut second =
        spawn_shell_runner(&app, "wren", &["--data-dir", remote_dir.path().to_str().unwrap()])
            .await;
    let prompt = run_shell(&app, "tg:1", "cat").await;
    let order =
        ["6 * 7", "<agent_reply", "42 apples", "{ cat"].map(|part| prompt.find(part).expect(part));
    assert!(order.is_sorted(), "{prompt}");
    stop_runner(&mut second).await;

    let _third = spawn_shell_runner(&app, "wren", &["--history", "0"]).await;
    assert_eq!(run_shell(&app, "tg:1", "grep -c '^<[a-z]'").await, "1");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn the_history_is_bounded_in_bytes_and_keeps_whole_messages() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    for _ in 0..3 {
        run_shell(&app, "tg:1", "head -c 100000 /dev/zero | tr '\\0' x").await;
    }
    assert_eq!(
        run_shell(&app, "tg:1", "grep -o '^</*agent_reply' | xargs").await,
        ["<agent_reply </agent_reply"; 2].join(" ")
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn no_process_outlives_its_turn_its_lease_or_its_runner() {
    for sandbox in ["bubblewrap", "none"] {
        let app = start_wired_app().await;
        let mut runner =
            spawn_shell_runner(&app, "wren", &["--sandbox", sandbox, "--lease", "1"]).await;
        let sleep_process = SleepProcess::new();
        run_shell(&app, "tg:1", &sleep_process.build_daemon_command()).await;
        sleep_process.wait_until_running(false).await;

        let endless = format!("{}; sleep 600", sleep_process.build_daemon_command());
        app.route("tg:1", &endless, json!({})).await;
        sleep_process.wait_until_running(true).await;
        let fail_turn = "mutation($t: ID!) { failTurn(id: $t, retry: false) { id } }";
        app.gql(fail_turn, json!({ "t": list_turns(&app).await[0]["id"] })).await;
        sleep_process.wait_until_running(false).await;

        app.route("tg:1", &endless, json!({})).await;
        sleep_process.wait_until_running(true).await;
        runner.kill().await.unwrap();
        sleep_process.wait_until_running(false).await;
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn stop_ends_the_commands_processes_without_a_lease_renewal() {
    for sandbox in ["bubblewrap", "none"] {
        let app = start_wired_app().await;
        let _runner =
            spawn_shell_runner(&app, "wren", &["--sandbox", sandbox, "--lease", "1h"]).await;
        let sleep_process = SleepProcess::new();
        let command = format!("trap '' TERM; {}; sleep 600", sleep_process.build_daemon_command());
        app.route("tg:1", &command, json!({})).await;
        sleep_process.wait_until_running(true).await;
        app.route("tg:1", "/stop", json!({})).await;
        sleep_process.wait_until_running(false).await;
        assert_eq!(app.db.sql("SELECT text FROM outbox").await, ["Stopped."]);
        assert_eq!(app.db.sql("SELECT status FROM turns").await, ["cancelled"]);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_long_turn_keeps_its_lease_and_its_slot() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &["--lease", "3", "--parallel", "1"]).await;
    app.route("tg:1", "until [ -e memory/public/go ]; do sleep 0.02; done; echo one", json!({}))
        .await;
    let lease = async || app.db.sql("SELECT CAST(lease_until AS TEXT) FROM turns").await.pop();
    let first = wait_until("the claim", lease).await;
    app.route("tg:2", "echo two", json!({})).await;
    wait_until("a longer lease", async || lease().await.filter(|until| *until > first)).await;
    assert_eq!(list_turns(&app).await.len(), 1);

    std::fs::write(app.data_dir.path().join("workspaces/wren/memory/public/go"), "").unwrap();
    assert_eq!(
        [&claim_reply(&app).await["text"], &claim_reply(&app).await["text"]],
        ["one", "two"]
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runner_exits_at_startup_on_invalid_options_or_missing_sandbox() {
    let app = start_wired_app().await;
    let data = app.data_dir.path().to_str().unwrap();
    for (arguments, cause) in [
        (&["--", "no-such-program"][..], "no-such-program was not found"),
        (&["--mount", data, "--", "true"], "is the data directory"),
        (&["--env", "PATCHBAY_TOKEN", "--", "true"], "belong to the runner"),
        (&["--env", "NEVER_SET_ANYWHERE", "--", "true"], "is not set"),
        (&["--sandbox", "none", "--allow-host", "localhost", "--", "true"], "need a sandbox"),
        (&["--token", "wrong", "--", "true"], "valid token"),
    ] {
        let output = build_runner_command(&app, "wren", arguments).await.output().await.unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(cause), "{arguments:?}: {error}");
    }
    let output = build_runner_command(&app, "wren", &["/bin/true"])
        .await
        .env("PATH", data)
        .output()
        .await
        .unwrap();
    assert!(
        !output.status.success()
            && String::from_utf8_lossy(&output.stderr).contains("install bubblewrap")
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn runner_log_has_the_turns_ids_and_no_message_text() {
    let (app, log) = (start_wired_app().await, tempfile::NamedTempFile::new().unwrap());
    let mut command = build_shell_runner_command(&app, "wren", &["--log-level", "debug"]).await;
    let mut runner = command.stderr(log.reopen().unwrap()).spawn().unwrap();
    let turn = run_turn(&app, "tg:1", "echo pelican; echo pelican >&2; exit 1", json!({})).await;
    stop_runner(&mut runner).await;
    let log = std::fs::read_to_string(log).unwrap();
    let span = format!(r#"turn{{agent="wren" turn_id={} session_id="#, turn["id"]);
    assert!(log.contains(&span) && !log.contains("pelican"), "{log}");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn attachment_beyond_the_download_limit_has_an_error_in_the_prompt() {
    let app = start_wired_app().await;
    for range in [0..10, 10..20] {
        let attachments: Vec<_> =
            range.map(|index| json!({ "fileId": index.to_string() })).collect();
        app.route("tg:1", "true", json!({ "attachments": attachments })).await;
    }
    app.route("tg:1", "grep 'newest 2[0]'", json!({ "attachments": [{ "fileId": "20" }] })).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let reply = as_string(&claim_reply(&app).await["text"]);
    assert!(
        reply.lines().count() == 1 && reply.contains(r#""0" error="not downloaded"#),
        "{reply}"
    );
}
