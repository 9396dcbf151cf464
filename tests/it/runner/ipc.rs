//! Messages and tasks that a command writes as files.

use super::*;
use crate::support::select_values;

/// A shell command that writes a request, waits for the response and prints it.
pub fn build_request_command(directory: &str, body: Value) -> String {
    format!(
        "cd $PATCHBAY_IPC_DIR; echo '{body}' > {directory}/1.tmp; mv {directory}/1.tmp {directory}/1.json; \
         until [ -e answers/1.json ]; do sleep 0.02; done; cat answers/1.json"
    )
}

async fn send_task_request(app: &TestApp, chat: &str, body: Value) -> Value {
    serde_json::from_str(&run_shell(app, chat, &build_request_command("tasks", body)).await)
        .unwrap()
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn message_request_is_sent_during_the_turn_under_the_reply_policy() {
    let app = start_wired_app().await;
    wire_chat(&app, "moss", "tg:2", json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let message = |chat| {
        build_request_command(
            "messages",
            json!({ "type": "message", "chatJid": chat, "text": "early", "groupFolder": "moss" }),
        )
    };
    assert!(run_shell(&app, "tg:1", &message("tg:2")).await.contains("NOT_PERMITTED"));

    app.route("tg:1", &format!("{}; sleep 600", message("tg:1")), json!({ "threadId": "7" })).await;
    let early = claim_reply(&app).await;
    assert_eq!([&early["text"], &early["chat"], &early["threadId"]], ["early", "tg:1", "7"]);
    assert_eq!(list_turns(&app).await[0]["status"], "LEASED");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn symlink_request_is_rejected_unread_and_the_turn_completes() {
    let (app, outside) = (start_wired_app().await, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&outside, r#"{"type":"message","text":"a secret"}"#).unwrap();
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let command = format!(
        "cd /session/ipc; ln -s {} messages/1.json; rmdir tasks; ls input | wc -l",
        outside.path().display()
    );
    let turn = run_turn(&app, "tg:1", &command, json!({})).await;
    assert!(as_string(&turn["log"]).contains(r#"rejected "1.json": not a regular file"#), "{turn}");
    assert_eq!(app.db.sql("SELECT text FROM outbox").await, ["2"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn schedule_wakes_its_session_and_replies_in_its_thread() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let hourly = json!({
        "type": "schedule_task", "prompt": "cat ~/kept", "schedule_type": "interval", "schedule_value": 3_600_000, "targetJid": "tg:1",
    });
    let command = format!("echo tick > ~/kept; {}", build_request_command("tasks", hourly));
    let made: Value = serde_json::from_str(
        &run_shell_with(&app, "tg:1", &command, json!({ "threadId": "7" })).await,
    )
    .unwrap();
    app.clock.advance(3_600_000);
    let reply = claim_reply(&app).await;
    assert_eq!([&reply["text"], &reply["threadId"]], ["tick", "7"]);

    for (action, status) in
        [("pause_task", "PAUSED"), ("resume_task", "ACTIVE"), ("cancel_task", "DONE")]
    {
        assert_eq!(
            send_task_request(&app, "tg:1", json!({ "type": action, "taskId": made["id"] })).await
                ["status"],
            status
        );
    }
    assert_eq!(
        send_task_request(&app, "tg:1", json!({ "type": "list_tasks" })).await["nodes"],
        json!([])
    );
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn only_the_main_agent_lists_chats_and_manages_the_tasks_of_others() {
    let app = start_wired_app().await;
    app.create_agent("boss", json!({ "isMain": true })).await;
    wire_chat(&app, "boss", "tg:2", json!({})).await;
    let _runners =
        (spawn_shell_runner(&app, "wren", &[]).await, spawn_shell_runner(&app, "boss", &[]).await);
    let daily = |agent, chat| json!({ "type": "schedule_task", "prompt": "true", "schedule_type": "interval", "schedule_value": "1d", "agent": agent, "targetJid": chat });
    let chats = send_task_request(&app, "tg:2", json!({ "type": "list_chats" })).await;
    assert_eq!(select_values(&as_array(&chats["nodes"]), "/jid"), ["tg:1", "tg:2"]);
    assert_eq!(send_task_request(&app, "tg:2", daily("wren", "tg:1")).await["agent"], "wren");
    let own = send_task_request(&app, "tg:2", daily("boss", "tg:2")).await;

    for forbidden in [
        json!({ "type": "list_chats" }),
        daily("boss", "tg:2"),
        json!({ "type": "cancel_task", "taskId": own["id"] }),
    ] {
        assert!(
            send_task_request(&app, "tg:1", forbidden.clone()).await["error"].is_string(),
            "{forbidden}"
        );
    }
    let listed = async |chat| {
        select_values(
            &as_array(
                &send_task_request(&app, chat, json!({ "type": "list_tasks" })).await["nodes"],
            ),
            "/agent",
        )
    };
    assert_eq!(listed("tg:1").await, ["wren"]);
    assert_eq!(listed("tg:2").await, ["boss", "wren"]);
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn message_request_uses_the_turns_account_and_is_not_repeated_on_retry() {
    let app = start_wired_app().await;
    app.create_rule("wren", json!({})).await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let message = build_request_command(
        "messages",
        json!({ "type": "message", "chatJid": "telegram:7", "text": "early" }),
    );
    let command = format!("({message}) >&2; [ $PATCHBAY_ATTEMPT = 2 ] && echo done");
    app.route("tg:7", &command, json!({ "account": "work", "threadId": "5" })).await;
    for expected in ["early", "done"] {
        let reply = claim_reply(&app).await;
        assert_eq!(
            [&reply["text"], &reply["account"], &reply["threadId"]],
            [expected, "work", "5"]
        );
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn unfinished_request_fails_the_turn_and_withholds_the_reply() {
    for (file, content) in
        [("tasks/a.tmp", r#"{"type":"list_tasks"}"#), ("messages/a.json", r#"{"type":"#)]
    {
        let app = start_wired_app().await;
        let _runner = spawn_shell_runner(&app, "wren", &[]).await;
        let turn = run_turn(
            &app,
            "tg:1",
            &format!("echo '{content}' > /session/ipc/{file}; echo done"),
            json!({}),
        )
        .await;
        assert_eq!(turn["status"], "FAILED");
        assert!(as_string(&turn["error"]).contains(file), "{turn}");
        assert_eq!(app.db.count("outbox").await, 0);
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn request_with_unknown_key_is_rejected_by_name_and_has_no_effect() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &[]).await;
    let body = json!({
        "type": "schedule_task", "prompt": "true", "schedule_type": "cron", "schedule_value": "@daily", "tz": "Europe/Oslo",
    });
    assert!(
        as_string(&send_task_request(&app, "tg:1", body).await["error"])
            .contains("unknown field `tz`")
    );
    assert!(as_string(&list_turns(&app).await[0]["log"]).contains("unknown field `tz`"));
    assert_eq!(app.db.count("schedules").await, 0);
}
