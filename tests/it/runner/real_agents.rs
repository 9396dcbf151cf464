//! Real ACP agents and the MCP inspector, from npm, with a scripted model on loopback.

use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};

use super::*;
use crate::support::assert_contains_all;

/// Returns the path of a program that npm has installed.
pub fn locate_npm_program(name: &str) -> String {
    let directory = std::env::var("PATCHBAY_TEST_NODE_MODULES")
        .expect("PATCHBAY_TEST_NODE_MODULES must be a node_modules directory with the test agents");
    format!("{directory}/.bin/{name}")
}

#[tokio::test]
#[ignore = "needs the MCP inspector"]
async fn mcp_inspector_lists_the_tools_and_calls_one() {
    let app = start_wired_app().await;
    let _runner = spawn_shell_runner(&app, "wren", &["--sandbox=none"]).await;
    let inspect = format!(
        r#"echo "$PATCHBAY_MCP_CONFIG" > ~/mcp.json; {} --cli --config ~/mcp.json --server patchbay --method"#,
        locate_npm_program("mcp-inspector")
    );
    let tools = run_shell(&app, "tg:1", &format!("{inspect} tools/list")).await;
    assert_contains_all(
        &tools,
        &["send_message", "schedule_task", "read_history", "ask_agent", "escalate"],
    );
    let call = format!(
        "{inspect} tools/call --tool-name send_message --tool-arg text=inspected >/dev/null"
    );
    assert_eq!(request_reply(&app, "tg:1", &call).await, "inspected");
}

/// Formats a streamed chat completion with one tool call, or else with the final text.
fn format_completion(index: usize, tool_call: Option<&(&str, Value)>) -> String {
    let (delta, finish_reason) = match tool_call {
        Some((name, input)) => {
            let function = json!({ "name": name, "arguments": input.to_string() });
            let call = json!({ "index": 0, "id": format!("call_{index}"), "type": "function", "function": function });
            (json!({ "role": "assistant", "tool_calls": [call] }), "tool_calls")
        }
        None => (json!({ "role": "assistant", "content": "done" }), "stop"),
    };
    let usage = json!({ "prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15 });
    let chunks = [
        json!({ "id": "c", "choices": [{ "index": 0, "delta": delta }] }),
        json!({ "id": "c", "choices": [{ "index": 0, "delta": {}, "finish_reason": finish_reason }], "usage": usage }),
    ];
    chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n"
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_qwen_code_asks_for_approval_calls_a_tool_and_resumes() {
    let last_request = Arc::new(Mutex::new(String::new()));
    let complete_chat = {
        let last_request = last_request.clone();
        move |Json(request): Json<Value>| {
            let tool_calls = [
                ("run_shell_command", json!({ "command": "touch approved" })),
                ("mcp__patchbay__send_message", json!({ "text": "early" })),
            ];
            let index =
                as_array(&request["messages"]).iter().filter(|it| it["role"] == "tool").count();
            let is_main_loop = request["tools"].to_string().contains("run_shell_command");
            if is_main_loop {
                *last_request.lock().unwrap() += &request["messages"].to_string();
            }
            let body = format_completion(index, tool_calls.get(index).filter(|_| is_main_loop));
            async { ([("content-type", "text/event-stream")], body) }
        }
    };
    let endpoint = sandbox::start_mock_server(
        Router::new().route("/v1/chat/completions", post(complete_chat)),
    )
    .await;
    let app = start_wired_app().await;
    app.grant_role("tg:u1", "OWNER", None).await;
    app.update_agent("wren", json!({ "model": "small-1" })).await;
    let (secret, program) = (
        format!("--secret=OPENAI_API_KEY:OPENAI_BASE_URL=http://{endpoint}/v1"),
        locate_npm_program("qwen"),
    );
    let arguments = [
        "--protocol=acp",
        &secret,
        "--env=OPENAI_API_KEY=none",
        "--env=OPENAI_MODEL=small-1",
        "--",
        &program,
        "--acp",
    ];
    let mut runner = build_runner_command(&app, "wren", &arguments).await.spawn().unwrap();

    app.route("tg:1", "Remember the pelican.", json!({})).await;
    let request = claim_text(&app).await;
    assert!(request.contains("touch approved"), "{request}\n{:?}", list_turns(&app).await);
    app.route("tg:1", "/approve", json!({})).await;
    wait_until("the reply", async || claim_text(&app).await == "done").await;
    assert_eq!(
        app.db.count("outbox WHERE text = 'early'").await,
        1,
        "{}",
        last_request.lock().unwrap()
    );
    assert!(app.data_dir.path().join("workspaces/wren/.work/public/approved").exists());
    assert_eq!(app.db.count("turns WHERE input_tokens >= 30").await, 1);

    stop_runner(&mut runner).await;
    last_request.lock().unwrap().clear();
    let _runner = build_runner_command(&app, "wren", &arguments).await.spawn().unwrap();
    assert_eq!(request_reply(&app, "tg:1", "Which bird?").await, "done");
    assert_contains_all(&last_request.lock().unwrap(), &["pelican", "call_0", "Which bird?"]);
}
