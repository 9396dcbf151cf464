//! The recipes in `examples/`, against mock servers.

use axum::http::HeaderMap;
use axum::routing::post;
use axum::{Json, Router};

use super::*;

pub fn get_example_path(name: &str) -> String {
    format!("{}/examples/{name}", env!("CARGO_MANIFEST_DIR"))
}

async fn start_app_with_tool_policy() -> TestApp {
    let app = TestApp::empty().await;
    let tools = json!({ "allow": ["Read", "Bash(git log:*)"], "deny": ["WebFetch"] });
    app.create_agent(
        "heron",
        json!({ "model": "small-1", "instructions": "Be brief.", "tools": tools }),
    )
    .await;
    wire_chat(&app, "heron", "tg:1", json!({})).await;
    app
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn command_that_is_not_declared_to_apply_the_tool_policy_is_not_run() {
    let app = start_app_with_tool_policy().await;
    let mut undeclared = spawn_shell_runner(&app, "heron", &[]).await;
    let turn = run_turn(&app, "tg:1", "echo ran", json!({})).await;
    assert_eq!([&turn["status"], &turn["exitCode"]], [&json!("DEAD"), &Value::Null]);
    assert!(as_string(&turn["error"]).contains("--applies-tool-policy"), "{turn}");
    stop_runner(&mut undeclared).await;
    assert!(as_string(&claim_reply(&app).await["text"]).starts_with("Sorry"));

    let _declared = spawn_shell_runner(&app, "heron", &["--applies-tool-policy"]).await;
    let policy =
        run_shell(&app, "tg:1", r#"echo "$PATCHBAY_ALLOWED_TOOLS/$PATCHBAY_DENIED_TOOLS""#).await;
    assert_eq!(policy, "Read\nBash(git log:*)/WebFetch");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn openai_recipe_sends_key_model_instructions_and_prompt() {
    let complete = async |headers: HeaderMap, Json(body): Json<Value>| {
        let seen = json!([headers["authorization"].to_str().unwrap(), body]);
        Json(
            json!({ "choices": [{ "message": { "role": "assistant", "content": seen.to_string() } }] }),
        )
    };
    let endpoint =
        sandbox::start_mock_server(Router::new().route("/v1/chat/completions", post(complete)))
            .await;
    let (app, url) =
        (start_app_with_tool_policy().await, format!("OPENAI_BASE_URL=http://{endpoint}/v1"));
    let arguments = [
        "--allow-host",
        &endpoint,
        "--env",
        &url,
        "--env",
        "OPENAI_API_KEY=key",
        "--",
        &get_example_path("openai-compatible.py"),
    ];
    let _runner = build_runner_command(&app, "heron", &arguments).await.spawn().unwrap();

    app.route("tg:1", "Is it green?", json!({})).await;
    let seen: Value = serde_json::from_str(&as_string(&claim_reply(&app).await["text"])).unwrap();
    assert_eq!([&seen[0], &seen[1]["model"]], ["Bearer key", "small-1"]);
    assert!(as_string(&seen[1]["messages"][0]["content"]).starts_with("Be brief."));
    assert!(as_string(&seen[1]["messages"][1]["content"]).contains("Is it green?"));
}
