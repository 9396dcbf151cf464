//! What a command can read of another session's data.

use super::*;

const SAVE: &str =
    r#"echo the-note > "$PATCHBAY_MEMORY_DIR/note"; echo at-home > ~/draft # pelican"#;
const NOTES: &str = "cat memory/*/note 2>/dev/null";

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn each_isolation_level_shares_only_its_documented_data() {
    // Whether the second chat finds the note, the conversation and the home of the first.
    for (second_agent, mode, expected) in [
        ("wren", "AGENT_SHARED", [true, true, true]),
        ("wren", "SHARED", [true, false, false]),
        ("moss", "SHARED", [false, false, false]),
    ] {
        let app = start_wired_app().await;
        for (agent, chat) in [("wren", "tg:a"), (second_agent, "tg:b")] {
            app.create_chat(chat, json!({})).await;
            app.create_wiring(agent, chat, json!({ "sessionMode": mode })).await;
        }
        let _runners = (
            spawn_shell_runner(&app, "wren", &[]).await,
            spawn_shell_runner(&app, "moss", &[]).await,
        );
        run_shell(&app, "tg:a", SAVE).await;
        let seen = run_shell(
            &app,
            "tg:b",
            "grep -o 'pel.can'; grep -rlE 'the-[n]ote|at-[h]ome' /workspace /session /tmp",
        )
        .await;
        let found = ["/note", "pelican", "/draft"].map(|part| seen.contains(part));
        assert_eq!(found, expected, "{second_agent} {mode}: {seen}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn memory_is_written_at_the_taint_and_read_downwards() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:secret", json!({ "classification": "CONFIDENTIAL" })).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    run_shell(&app, "tg:1", "echo open > $PATCHBAY_MEMORY_DIR/note").await;
    let write_everywhere =
        "for dir in . memory memory/*; do echo secret > $dir/note; done 2>/dev/null";
    assert_eq!(
        run_shell(&app, "tg:secret", &format!("{write_everywhere}; {NOTES}")).await,
        "secret\nopen"
    );
    assert_eq!(run_shell(&app, "tg:1", &format!("ls memory; {NOTES}")).await, "public\nopen");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn untrusted_session_gets_only_its_own_memory_unless_the_operator_opts_in() {
    for (options, first_sees, second_sees) in
        [(&[][..], "", ""), (&["--share-memory-with-strangers"], "staff", "the-note")]
    {
        let app = start_wired_app().await;
        for chat in ["tg:a", "tg:b"] {
            wire_chat(&app, "wren", chat, json!({})).await;
        }
        let _runner = spawn_shell_runner(&app, "wren", options).await;
        let from_sender = |sender| json!({ "sender": sender });
        run_shell(&app, "tg:1", "echo staff > $PATCHBAY_MEMORY_DIR/note").await;
        assert_eq!(
            run_shell_with(&app, "tg:a", &format!("{NOTES}; {SAVE}"), from_sender("a")).await,
            first_sees
        );
        assert_eq!(run_shell_with(&app, "tg:b", NOTES, from_sender("b")).await, second_sees);
        // A later trusted sender does not restore access.
        assert_eq!(run_shell(&app, "tg:a", NOTES).await, "the-note");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn new_agent_with_a_reused_slug_inherits_no_files() {
    let app = start_wired_app().await;
    let mut old =
        build_shell_runner_command(&app, "wren", &[]).await.stderr(Stdio::null()).spawn().unwrap();
    run_shell(&app, "tg:1", SAVE).await;
    app.gql(r#"mutation { deleteAgentGroup(slug: "wren", cascade: true) }"#, json!({})).await;
    assert!(!old.wait().await.unwrap().success());

    app.create_agent("wren", json!({})).await;
    app.create_wiring("wren", "tg:1", json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    assert_eq!(run_shell(&app, "tg:1", &format!("{NOTES}; ls ~")).await, "");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn writable_mount_is_written_at_its_level_read_above_and_hidden_from_other_sessions() {
    let (app, outside) = (start_wired_app().await, tempfile::tempdir().unwrap());
    for level in ["INTERNAL", "CONFIDENTIAL"] {
        wire_chat(&app, "wren", &format!("tg:{level}"), json!({ "classification": level })).await;
    }
    wire_chat(&app, "wren", "tg:open", json!({ "classification": "INTERNAL" })).await;
    std::fs::create_dir_all(outside.path().join("notes/inner")).unwrap();
    std::fs::write(outside.path().join("notes/inner/note"), "note\n").unwrap();
    std::fs::write(outside.path().join("file"), "file\n").unwrap();
    // The read-only mounts show the same files under other paths.
    let mounts = ["/notes:/notes:rw=internal", "/file:/file:rw", ":/parent", "/notes/inner:/inner"]
        .map(|suffix| format!("--mount={}{suffix}", outside.path().display()));
    let _runner = spawn_shell_runner(&app, "wren", &mounts.each_ref().map(String::as_str)).await;

    let probe = "{ cat /notes/inner/note /parent/notes/inner/note /inner/note /file /parent/file; \
        for path in /notes /file; do test -w $path && echo $path; done; } 2>/dev/null | xargs";
    for (chat, sender, expected) in [
        ("tg:1", "u1", "file file /file"),
        ("tg:INTERNAL", "u1", "note note note file file /notes"),
        ("tg:CONFIDENTIAL", "u1", "note note note file file"),
        ("tg:open", "unknown", ""),
    ] {
        assert_eq!(
            run_shell_with(&app, chat, probe, json!({ "sender": sender })).await,
            expected,
            "{chat}"
        );
    }
    let turn = run_turn(&app, "tg:open", "cat /file", json!({})).await;
    assert!(as_string(&turn["log"]).contains(r#"mount "/file" is hidden"#), "{turn}");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn session_that_loses_trust_keeps_no_copy_of_shared_memory_within_reach() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let save = "echo code-$((4700 + 11)) | tee $PATCHBAY_MEMORY_DIR/note ~/transcript > /session/ipc/messages/a.json";
    run_shell(&app, "tg:1", save).await;
    let search = "grep -rl 'code-471[1]' /workspace /session | wc -l";
    assert_eq!(run_shell(&app, "tg:1", search).await, "3");

    let search_and_save = format!("{search}; touch ~/new");
    assert_eq!(
        run_shell_with(&app, "tg:1", &search_and_save, json!({ "sender": "unknown" })).await,
        "0"
    );
    assert_eq!(run_shell(&app, "tg:1", "ls ~").await, "new");

    let moved = app.data_dir.path().join("sessions/wren/.trusted-homes");
    assert_eq!(std::fs::read_dir(&moved).unwrap().count(), 1);
    app.execute(r#"mutation { erasePerson(identity: "tg:u1") { messageCount } }"#).await;
    // The runner applies the erasure if it still has the session's lock.
    let is_empty = async || std::fs::read_dir(&moved).unwrap().count() == 0;
    crate::support::wait_until("the old home is removed", is_empty).await;
}
