//! Erasure and backup of what commands leave on disk.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use tempfile::TempDir;

use super::*;
use crate::support::{TestDatabase, patchbay_command};

/// Counts the files that contain `word` and that an agent could reach.
fn count_files_containing(dir: &Path, word: &str) -> usize {
    let mut grep = std::process::Command::new("grep");
    let found =
        grep.args(["-rl", word, "workspaces", "sessions"]).current_dir(dir).output().unwrap();
    String::from_utf8(found.stdout).unwrap().lines().count()
}

/// `u1` and `u2` each leave notes, partly in the same file.
async fn write_notes(app: &TestApp) {
    app.gql(r#"mutation { grantRole(identity: "tg:u2", role: MEMBER) { id } }"#, json!({})).await;
    wire_chat(app, "wren", "tg:2", json!({})).await;
    for (chat, sender, word) in
        [("tg:2", "u2", "before"), ("tg:1", "u1", "pelican"), ("tg:2", "u2", "after")]
    {
        let save = format!(
            "cd $PATCHBAY_MEMORY_DIR; mkdir -p people; echo {word} | tee -a all people/{word} {word}.json ~/draft >/dev/null"
        );
        run_shell_with(app, chat, &save, json!({ "sender": sender })).await;
    }
}

async fn erase_person(app: &TestApp) -> Value {
    app.execute(
        r#"mutation { erasePerson(identity: "tg:u1") { quarantinedFiles pendingSessionCount } }"#,
    )
    .await
}

fn read_quarantined_files(data_dir: &Path) -> Vec<String> {
    let paths = patchbay_workspace::list_quarantined_files(data_dir, None).unwrap();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn erasure_without_runner_deletes_own_files_and_quarantines_mixed_ones() {
    let (app, outside) = (start_wired_app().await, TempDir::new().unwrap());
    let mut runner = spawn_shell_runner(&app, "wren", &[]).await;
    write_notes(&app).await;
    stop_runner(&mut runner).await;
    let (data, memory) =
        (app.data_dir.path(), app.data_dir.path().join("workspaces/wren/memory/public"));
    fs::rename(memory.join("people"), outside.path().join("people")).unwrap();
    std::os::unix::fs::symlink(outside.path().join("people"), memory.join("people")).unwrap();
    let others = count_files_containing(data, "after");
    assert!(count_files_containing(data, "pelican") >= 4);

    let result = erase_person(&app).await;
    assert_eq!(
        (count_files_containing(data, "pelican"), count_files_containing(data, "after")),
        (0, others - 1)
    );
    let [quarantined] = as_array(&result["quarantinedFiles"]).try_into().unwrap();
    assert_eq!(fs::read_to_string(as_string(&quarantined)).unwrap(), "before\npelican\nafter\n");
    assert_eq!(result["pendingSessionCount"], 0);
    assert_eq!(app.execute("{ quarantinedFiles }").await, result["quarantinedFiles"]);
    let viewer = app.create_token("VIEWER", json!({})).await;
    assert_eq!(viewer.expect_error_code("{ quarantinedFiles }", json!({})).await, "FORBIDDEN");
    assert!(outside.path().join("people/pelican").exists(), "a symlink was followed");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn second_erasure_preserves_notes_written_after_the_first() {
    let app = start_wired_app().await;
    app.grant_role("tg:u2", "MEMBER", None).await;
    app.route("tg:1", "pelican", json!({})).await;
    let save = "echo kept | tee memory/public/notes";
    app.route("tg:1", save, json!({ "sender": "u2" })).await;
    erase_person(&app).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    assert_eq!(claim_reply(&app).await["text"], "kept");

    run_shell(&app, "tg:1", "true").await;
    erase_person(&app).await;
    let notes = app.data_dir.path().join("workspaces/wren/memory/public/notes");
    assert_eq!(fs::read_to_string(notes).unwrap(), "kept\n");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn erasure_finds_notes_of_a_run_whose_runner_was_killed() {
    for is_restarted in [false, true] {
        let app = start_wired_app().await;
        wire_chat(&app, "wren", "tg:2", json!({})).await;
        app.grant_role("tg:u2", "MEMBER", None).await;
        let notes = app.data_dir.path().join("workspaces/wren/memory/public/notes");
        let mut killed = spawn_shell_runner(&app, "wren", &["--lease", "600"]).await;
        app.route("tg:1", "echo pelican >> memory/public/notes; sleep 600", json!({})).await;
        let written = async || fs::read(&notes).ok().filter(|text| !text.is_empty());
        wait_until("the note", written).await;
        killed.kill().await.unwrap();

        if is_restarted {
            let _runner = spawn_shell_runner(&app, "wren", &[]).await;
            let save = "echo other >> memory/public/notes";
            run_shell_with(&app, "tg:2", save, json!({ "sender": "u2" })).await;
        }
        erase_person(&app).await;
        assert!(!notes.exists());
        let expected = Vec::from_iter(is_restarted.then_some("pelican\nother\n"));
        assert_eq!(read_quarantined_files(app.data_dir.path()), expected);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn erasure_during_parallel_turns_deletes_no_note_and_reports_the_running_session() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    app.grant_role("tg:u2", "MEMBER", None).await;
    let runner = spawn_shell_runner(&app, "wren", &["--lease", "6"]).await;
    let data_dir = app.data_dir.path();
    app.route("tg:1", "echo pelican | tee ~/draft > memory/public/first; sleep 600", json!({}))
        .await;
    let note = data_dir.join("workspaces/wren/memory/public/first");
    wait_until("the note", async || fs::read(&note).is_ok_and(|text| !text.is_empty())).await;
    app.route("tg:2", "echo heron | tee memory/public/second", json!({ "sender": "u2" })).await;
    assert_eq!(claim_reply(&app).await["text"], "heron");

    // Otherwise the runner could end the turn before the server has looked at the session.
    send_signal(&runner, Signal::STOP);
    assert_eq!(erase_person(&app).await["pendingSessionCount"], 1);
    assert!(!note.exists());
    assert_eq!(read_quarantined_files(data_dir), ["heron\n"]);
    send_signal(&runner, Signal::CONT);
    wait_until("the session's erasure", async || count_files_containing(data_dir, "pelican") == 0)
        .await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn remote_runner_applies_erasures_and_deletions_and_logs_quarantined_files() {
    let (app, remote_dir) = (start_wired_app().await, TempDir::new().unwrap());
    let options = ["--data-dir", remote_dir.path().to_str().unwrap()];
    let log = remote_dir.path().join("log");
    let mut command = build_shell_runner_command(&app, "wren", &options).await;
    command.env("PATCHBAY_LOG_LEVEL", "warn").stderr(fs::File::create(&log).unwrap());
    let mut runner = command.spawn().unwrap();
    write_notes(&app).await;
    erase_person(&app).await;
    wait_until("the erasure", async || count_files_containing(remote_dir.path(), "pelican") == 0)
        .await;
    assert_eq!(
        run_shell(&app, "tg:1", "ls ~; ls memory/public/people; touch ~/new").await,
        "after\nbefore"
    );
    stop_runner(&mut runner).await;
    let [quarantined] = patchbay_workspace::list_quarantined_files(remote_dir.path(), None)
        .unwrap()
        .try_into()
        .unwrap();
    assert!(fs::read_to_string(log).unwrap().contains(quarantined.to_str().unwrap()));

    let deleted = remote_dir
        .path()
        .join("sessions/wren")
        .join(&app.db.sql("SELECT CAST(min(id) AS TEXT) FROM sessions").await[0]);
    assert!(deleted.exists());
    app.gql(r#"mutation { deleteMessagingGroup(chat: "tg:2", cascade: true) }"#, json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &options).await;
    wait_until("the cleanup", async || !deleted.exists()).await;
    assert_eq!(run_shell(&app, "tg:1", "ls ~").await, "new");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn remote_runner_applies_erasures_after_its_slug_is_reassigned() {
    let (app, remote_dir) = (start_wired_app().await, TempDir::new().unwrap());
    let mut command = build_shell_runner_command(
        &app,
        "wren",
        &["--data-dir", remote_dir.path().to_str().unwrap()],
    )
    .await;
    let _runner = command.env("PATCHBAY_TOKEN", app.client.token()).spawn().unwrap();
    run_shell(&app, "tg:1", "true").await;
    app.execute(r#"mutation { applyChanges(changes: [{ deleteAgentGroup: "wren" }, { createAgentGroup: { slug: "wren" } },
        { createWiring: { chat: "tg:1", agent: "wren", triggerRules: { engage: ALWAYS } } }]) }"#).await;
    run_shell(&app, "tg:1", "echo pelican > ~/note").await;
    assert!(count_files_containing(remote_dir.path(), "pelican") > 0);
    erase_person(&app).await;
    wait_until("the erasure", async || count_files_containing(remote_dir.path(), "pelican") == 0)
        .await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn restored_backup_has_memory_homes_and_quarantine_and_follows_no_symlink() {
    let (app, outside) = (start_wired_app().await, TempDir::new().unwrap());
    let (secret, backup) = (outside.path().join("secret"), outside.path().join("backup"));
    fs::write(&secret, "pelican").unwrap();
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let save = format!(
        "echo note | tee memory/public/note > /session/work/draft; cd; echo 'echo tool' > tool; chmod +x tool; mkfifo pipe; ln -s {} link",
        secret.display()
    );
    run_shell(&app, "tg:1", &save).await;
    let quarantine = app.data_dir.path().join("quarantine/wren/1/public");
    fs::create_dir_all(&quarantine).unwrap();
    fs::write(quarantine.join("notes"), "quarantined").unwrap();

    let (db, home) = (Arc::new(TestDatabase::migrated().await), Arc::new(TempDir::new().unwrap()));
    for (verb, db, data) in
        [("backup", &app.db, app.data_dir.path()), ("restore", &db, &home.path().join("data"))]
    {
        let mut command =
            patchbay_command(&[verb, backup.to_str().unwrap(), "--database-url", &db.url]);
        let output = command.env("PATCHBAY_DATA_DIR", data).output().await.unwrap();
        assert!(output.status.success(), "{output:?}");
    }
    assert_eq!(count_files_containing(&backup, "pelican"), 0);

    let restored = TestApp::on(db, app.clock.clone(), home).await;
    assert_eq!(read_quarantined_files(restored.data_dir.path()), ["quarantined"]);
    let _runner = spawn_shell_runner(&restored, "wren", &[]).await;
    assert_eq!(
        run_shell(&restored, "tg:1", "cat memory/*/note; ~/tool; ls -F ~").await,
        "note\ntool\nlink@\ntool*"
    );
    assert!(
        erase_person(&restored).await["quarantinedFiles"]
            .to_string()
            .contains(".work/public/draft")
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn person_erase_and_doctor_list_a_quarantined_file_until_it_is_deleted() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    write_notes(&app).await;
    let output = app.cli("person erase tg:u1 --yes").await;
    let path = output.lines().last().unwrap().trim();
    assert_eq!(fs::read_to_string(path).unwrap(), "before\npelican\nafter\n");
    assert!(app.cli("doctor").await.contains(path));

    let viewer = app.create_token("VIEWER", json!({})).await;
    assert!(!app.cli(&format!("doctor --token {}", viewer.client.token())).await.contains(path));
    fs::remove_file(path).unwrap();
    assert!(!app.cli("doctor").await.contains("quarantined"));
}
