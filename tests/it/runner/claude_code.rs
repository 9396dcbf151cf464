//! `examples/claude-code.sh`: its arguments, and the real Claude Code against a mock API.

use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};

use super::recipes::get_example_path;
use super::*;

/// Runs the recipe with a `claude` that prints its options. Returns those, or the recipe's error.
fn run_recipe(profile: &str, allow: &[&str], deny: &[&str]) -> Result<String, String> {
    let dir = tempfile::tempdir().unwrap();
    let claude = dir.path().join("claude");
    std::fs::write(&claude, "#!/bin/sh\nprintf '%s\\n' \"$@\" | grep -E '^--(model|tools)='\n")
        .unwrap();
    std::fs::set_permissions(&claude, PermissionsExt::from_mode(0o755)).unwrap();
    std::fs::write(dir.path().join("PATCHBAY.md"), "").unwrap();
    let output = std::process::Command::new(get_example_path("claude-code.sh"))
        .current_dir(dir.path())
        .env_clear()
        .envs(
            ["HOME", "PATCHBAY_SESSION_DIR", "PATCHBAY_MEMORY_DIR", "PATCHBAY_IPC_DIR"]
                .map(|name| (name, dir.path())),
        )
        .env("PATH", format!("{}:/usr/bin:/bin", dir.path().display()))
        .env("PATCHBAY_MODEL", "anthropic/small-1")
        .env("PATCHBAY_TOOL_PROFILE", profile)
        .env("PATCHBAY_ALLOWED_TOOLS", allow.join("\n"))
        .env("PATCHBAY_DENIED_TOOLS", deny.join("\n"))
        .output()
        .unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(String::from_utf8_lossy_owned);
    if output.status.success() { Ok(stdout) } else { Err(stderr) }
}

#[test]
fn recipe_restricts_the_tools_and_removes_the_provider_from_the_model() {
    assert_eq!(run_recipe("full", &[], &[]).unwrap(), "--model=small-1\n");
    for (allow, deny, expected_tools) in [
        (&["Read"][..], &[][..], "Read"),
        (&["Read", "Write", "Bash(git log:*)"], &["Write", "Read(./secret)"], "Bash,Read"),
        (
            &[],
            &["Agent", "Bash", "Skill", "WebFetch", "WebSearch"],
            "Edit,Glob,Grep,NotebookEdit,Read,TodoWrite,Write",
        ),
        (&["*"], &["*"], ""),
    ] {
        assert_eq!(
            run_recipe("", allow, deny),
            Ok(format!("--model=small-1\n--tools={expected_tools}\n"))
        );
    }
}

#[test]
fn recipe_exits_with_an_error_that_names_a_rule_it_cannot_apply() {
    for (profile, allow, deny, expected) in [
        ("coding", &[][..], &[][..], "`coding`"),
        ("", &["read"], &[], "`read` in `allow`"),
        ("", &[], &["exec"], "`exec` in `deny`"),
        ("", &[], &["Bash Edit"], "`Bash Edit` in `deny`"),
        ("", &[], &["Write(/a)"], "`Write(/a)` in `deny`"),
        ("", &["Read(./docs/**)"], &[], "`Read(./docs/**)` in `allow`"),
        ("", &["Bash(git log:*)"], &[], "Read must be allowed"),
    ] {
        let error = run_recipe(profile, allow, deny).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}

/// Formats a streamed Messages API response with one tool call, or else with the final text.
pub fn format_response(index: usize, tool_call: Option<&(&str, Value)>) -> String {
    let (block, delta, stop_reason) = match tool_call {
        Some((name, input)) => (
            json!({ "type": "tool_use", "id": format!("call_{index}"), "name": name, "input": {} }),
            json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
            "tool_use",
        ),
        None => (
            json!({ "type": "text", "text": "" }),
            json!({ "type": "text_delta", "text": "done" }),
            "end_turn",
        ),
    };
    let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
    let message = json!({
        "id": format!("message_{index}"), "type": "message", "role": "assistant", "model": "small-1", "content": [], "usage": usage,
    });
    let events = [
        json!({ "type": "message_start", "message": message }),
        json!({ "type": "content_block_start", "index": 0, "content_block": block }),
        json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
        json!({ "type": "content_block_stop", "index": 0 }),
        json!({ "type": "message_delta", "delta": { "stop_reason": stop_reason }, "usage": usage }),
        json!({ "type": "message_stop" }),
    ];
    events.map(|event| format!("event: {}\ndata: {event}\n\n", as_string(&event["type"]))).concat()
}

/// Runs one turn of the real Claude Code, whose model makes `tool_calls`. Returns the server and
/// the last request to the model.
async fn run_claude_code(tools: Value, tool_calls: Vec<(&'static str, Value)>) -> (TestApp, Value) {
    let claude = std::env::var("PATCHBAY_TEST_CLAUDE")
        .expect("PATCHBAY_TEST_CLAUDE must be the path of the Claude Code executable");
    let last_request = Arc::new(Mutex::new(Value::Null));
    let create_message = {
        let last_request = last_request.clone();
        move |Json(request): Json<Value>| {
            let messages = as_array(&request["messages"]);
            let index = messages.iter().filter(|message| message["role"] == "assistant").count();
            *last_request.lock().unwrap() = request;
            let body = format_response(index, tool_calls.get(index));
            async { ([("content-type", "text/event-stream")], body) }
        }
    };
    let endpoint =
        sandbox::start_mock_server(Router::new().route("/v1/messages", post(create_message))).await;

    let app = start_wired_app().await;
    let settings =
        json!({ "model": "anthropic/small-1", "instructions": "Be brief.", "tools": tools });
    app.update_agent("wren", settings).await;
    let arguments = [
        &format!("--mount={claude}:/opt/claude/claude"),
        &format!("--allow-host={endpoint}"),
        &format!("--env=ANTHROPIC_BASE_URL=http://{endpoint}"),
        "--env=ANTHROPIC_API_KEY=test-key",
        "--env=PATH=/opt/claude:/usr/bin:/bin",
        &get_example_path("claude-code.sh"),
    ];
    let _runner = build_runner_command(&app, "wren", &arguments).await.spawn().unwrap();
    let turn = run_turn(&app, "tg:1", "Remind me daily.", json!({})).await;
    assert_eq!(turn["status"], "COMPLETED", "{turn}");
    let last_request = last_request.lock().unwrap().take();
    (app, last_request)
}

fn write_file(path: &str, content: impl ToString) -> (&'static str, Value) {
    ("Write", json!({ "file_path": path, "content": content.to_string() }))
}

/// Returns whether each tool call succeeded.
pub fn list_tool_outcomes(request: &Value) -> Vec<bool> {
    let messages = as_array(&request["messages"]);
    let blocks = messages.iter().filter_map(|message| message["content"].as_array()).flatten();
    let results = blocks.filter(|block| block["type"] == "tool_result");
    results.map(|result| result["is_error"] != true).collect()
}

#[tokio::test]
#[ignore = "needs bubblewrap and Claude Code"]
async fn real_claude_code_runs_only_the_tools_that_the_policy_permits() {
    for (tools, expected) in [
        (json!({ "allow": ["Read"] }), [true, false, false, false]),
        (json!({ "allow": ["Read", "Bash(uname:*)"] }), [true, false, true, false]),
        (json!({ "deny": ["Bash"] }), [true, true, false, false]),
        (json!({ "allow": ["*"], "deny": ["*"] }), [false; 4]),
    ] {
        let tool_calls = vec![
            ("Read", json!({ "file_path": "/workspace/PATCHBAY.md" })),
            write_file("/workspace/memory/public/note", "note"),
            ("Bash", json!({ "command": "uname" })),
            ("Bash", json!({ "command": "touch /workspace/memory/public/touched" })),
        ];
        let (app, request) = run_claude_code(tools.clone(), tool_calls).await;
        assert_eq!(list_tool_outcomes(&request), expected, "{tools}");
        let memory = app.data_dir.path().join("workspaces/wren/memory/public");
        assert_eq!(std::fs::read_dir(memory).unwrap().count(), usize::from(expected[1]), "{tools}");
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap and Claude Code"]
async fn real_claude_code_sends_a_message_and_creates_a_schedule_as_the_guide_says() {
    for tools in [json!({}), json!({ "allow": ["Read", "Write"] })] {
        let schedule = json!({
            "type": "schedule_task", "prompt": "Remind", "schedule_type": "interval", "schedule_value": "1d",
        });
        let tool_calls = vec![
            write_file(
                "/session/ipc/messages/a.json",
                json!({ "type": "message", "text": "early" }),
            ),
            write_file("/session/ipc/tasks/b.json", schedule),
        ];
        let (app, request) = run_claude_code(tools, tool_calls).await;
        assert_eq!(list_tool_outcomes(&request), [true, true]);
        assert_eq!(request["model"], "small-1");
        crate::support::assert_contains_all(
            &request.to_string(),
            &["Be brief.", "directly to a new file"],
        );
        assert!(!request["tools"].to_string().contains(r#""name":"ScheduleWakeup""#));
        assert_eq!(app.db.sql("SELECT text FROM outbox ORDER BY id").await, ["early", "done"]);
        assert_eq!(app.db.sql("SELECT prompt FROM schedules").await, ["Remind"]);
    }
}
