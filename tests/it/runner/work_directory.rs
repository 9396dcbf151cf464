//! The writable working directory.

use super::*;

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn repository_is_shared_at_its_level_read_above_and_hidden_from_other_sessions() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    wire_chat(&app, "wren", "tg:open", json!({})).await;
    wire_chat(&app, "wren", "tg:secret", json!({ "classification": "CONFIDENTIAL" })).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let commit = "cd $PATCHBAY_WORK_DIR; git init -q; echo open > note; git add note; git -c user.name=a -c user.email=a@b commit -qm first";
    assert_eq!(run_shell(&app, "tg:1", commit).await, "");
    assert_eq!(run_shell(&app, "tg:2", "git -C $PATCHBAY_WORK_DIR log --format=%s").await, "first");

    let write = "for dir in $(echo $PATCHBAY_WORK_PATH | tr : ' '); do echo secret > $dir/note; done 2>/dev/null";
    let read = "find /workspace /session -name note | sort -r | xargs -r cat";
    assert_eq!(run_shell(&app, "tg:secret", &format!("{write}; {read}")).await, "open\nsecret");
    let script = format!("{read}; {write}");
    assert_eq!(run_shell_with(&app, "tg:open", &script, json!({ "sender": "unknown" })).await, "");
    assert_eq!(run_shell(&app, "tg:1", read).await, "open");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn erasure_quarantines_only_the_files_of_the_erased_persons_turns() {
    let app = start_wired_app().await;
    app.grant_role("tg:u2", "MEMBER", None).await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    for (chat, sender, word) in
        [("tg:2", "u2", "before"), ("tg:1", "u1", "pelican"), ("tg:2", "u2", "after")]
    {
        let script = format!(
            "cd $PATCHBAY_WORK_DIR; sleep 0.05; echo {word} > {word}; touch -d 2001-01-01 {word}; sleep 0.05"
        );
        run_shell_with(&app, chat, &script, json!({ "sender": sender })).await;
    }
    let erasure =
        app.execute(r#"mutation { erasePerson(identity: "tg:u1") { quarantinedFiles } }"#).await;
    assert_eq!(as_array(&erasure["quarantinedFiles"]).len(), 1, "{erasure}");
    let names =
        run_shell_with(&app, "tg:2", "ls $PATCHBAY_WORK_DIR", json!({ "sender": "u2" })).await;
    assert_eq!(names, "after\nbefore");
}
