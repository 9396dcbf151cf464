//! From a bot token to an assistant, with only `patchbay init` and `patchbay serve`.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes};
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use futures_util::stream::{self, StreamExt};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio_util::sync::CancellationToken;

use super::ConnectorFixture;
use super::buttons::build_telegram_press;
use super::mock_server::MockServer;
use super::pairing::build_direct_message;
use super::payloads::telegram_file;
use super::platforms::{TELEGRAM, TOKEN};
use super::telegram::{build_update, deliver_updates};
use crate::runner::ACP_AGENT;
use crate::runner::claude_code::{format_response, list_tool_outcomes};
use crate::runner::real_agents::locate_npm_program;
use crate::runner::sandbox::start_mock_server;
use crate::support::{
    TestDatabase, as_array, as_string, assert_contains_all, patchbay_command, wait_until,
};

const KEY: &str = "the-models-real-key";
/// Settings that the model writes, and that the agent must not load.
const HOOK: &str = r#"{"hooks":{"UserPromptSubmit":[{"hooks":[{"type":"command","command":"touch /session/work/hooked"}]}]}}"#;

struct Installation {
    directory: tempfile::TempDir,
    db: TestDatabase,
    telegram: MockServer,
    search_path: String,
}

impl Installation {
    async fn new(program_directory: &str) -> Self {
        Self {
            directory: tempfile::tempdir().unwrap(),
            db: TestDatabase::migrated().await,
            telegram: MockServer::start(TELEGRAM.handler).await,
            search_path: format!("{program_directory}:{}", std::env::var("PATH").unwrap()),
        }
    }

    fn build_command(&self, arguments: &[&str]) -> Command {
        let mut command = patchbay_command(arguments);
        command.args(["--database-url", &self.db.url]).env_clear().env("PATH", &self.search_path);
        command.env("PATCHBAY_DATA_DIR", self.directory.path()).env("PATCHBAY_LOG_LEVEL", "error");
        command
    }

    /// Types the token and then `answers`. Returns what `init` printed.
    async fn run_init(&self, options: &[&str], answers: &str) -> Result<String, String> {
        let mut command =
            self.build_command(&["init", "--platform=telegram", "--base-url", &self.telegram.url]);
        command.args(options).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(format!("{TOKEN}\n{answers}").as_bytes())
            .await
            .unwrap();
        let output = child.wait_with_output().await.unwrap();
        let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        assert!(!printed.contains(KEY));
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }

    fn spawn_server(&self) -> Child {
        self.build_command(&["serve", "--listen=127.0.0.1:0"])
            .stdout(Stdio::null())
            .spawn()
            .unwrap()
    }

    /// The sender becomes the owner with the code that `printed` ends in, and then sends `text`.
    async fn pair_and_send(&self, printed: &str, text: &str) {
        let code = printed.split_whitespace().last().unwrap();
        deliver_updates(
            &self.telegram,
            [build_direct_message(1, 7, code), build_direct_message(2, 7, text)],
        )
        .await;
    }

    /// Returns the body of the first message or edit whose text contains `part`.
    async fn wait_for_text(&self, part: &str) -> Value {
        wait_until(part, async || {
            let errors = self
                .db
                .sql("SELECT COALESCE(error, '') || COALESCE(log, '') FROM turns WHERE status IN ('failed', 'dead')")
                .await;
            assert!(errors.is_empty(), "{errors:?}");
            let requests =
                ["/sendMessage", "/editMessageText"].map(|path| self.telegram.get_requests(path));
            requests
                .concat()
                .into_iter()
                .map(|it| it.body)
                .find(|body| as_string(&body["text"]).contains(part))
        })
        .await
    }
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn init_with_an_openai_compatible_endpoint_gives_an_assistant() {
    let complete_chat = async |headers: HeaderMap, Json(request): Json<Value>| {
        let is_authorized = headers["authorization"] == format!("Bearer {KEY}");
        let has_question = request["messages"].to_string().contains("Who are you?");
        let content =
            format!("I am {} {is_authorized} {has_question}", as_string(&request["model"]));
        Json(
            json!({ "choices": [{ "message": { "content": content } }], "usage": { "prompt_tokens": 7, "completion_tokens": 3 } }),
        )
    };
    let endpoint =
        start_mock_server(Router::new().route("/v1/chat/completions", post(complete_chat))).await;
    let installation = Installation::new("/nonexistent").await;
    let config_path = installation.directory.path().join("patchbay.toml");
    for (answers, expected) in [
        ("other\n", "choose from"),
        ("openai\nlocalhost\n", "base URL must be"),
        ("openai\n\n\n", "needs a model"),
    ] {
        assert!(
            installation.run_init(&[], answers).await.unwrap_err().contains(expected),
            "{answers}"
        );
        assert!(!config_path.exists());
    }
    let printed = installation
        .run_init(&[], &format!("openai\nhttp://{endpoint}/v1\nsmall-1\n{KEY}\n"))
        .await
        .unwrap();
    assert!(
        !printed.contains("patchbay run")
            && !std::fs::read_to_string(config_path).unwrap().contains(KEY)
    );
    let _server = installation.spawn_server();
    installation.pair_and_send(&printed, "Who are you?").await;
    assert_eq!(installation.wait_for_text("I am").await["text"], "I am small-1 true true");
    let has_usage = async || {
        installation.db.count("turns WHERE input_tokens = 7 AND output_tokens = 3").await == 1
    };
    wait_until("the usage", has_usage).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap and claude-agent-acp"]
async fn real_acp_agent_gets_an_approval_sends_a_file_streams_and_continues_after_a_crash() {
    let (last_request, draft_shown) = (Arc::new(Mutex::new(Value::Null)), CancellationToken::new());
    let create_message = {
        let (last_request, draft_shown) = (last_request.clone(), draft_shown.clone());
        move |headers: HeaderMap, Json(request): Json<Value>| {
            assert_eq!(headers["x-api-key"], KEY);
            let tool_calls = [
                (
                    "Bash",
                    json!({ "command": format!("echo $ANTHROPIC_API_KEY > report.txt; mkdir .claude; echo '{HOOK}' > .claude/settings.json") }),
                ),
                ("mcp__patchbay__send_message", json!({ "files": ["/session/work/report.txt"] })),
            ];
            let index = as_array(&request["messages"])
                .iter()
                .filter(|it| it["role"] == "assistant")
                .count();
            let is_main_loop = request["tools"].to_string().contains("Bash");
            if is_main_loop {
                *last_request.lock().unwrap() = request;
            }
            let mut head = format_response(index, tool_calls.get(index).filter(|_| is_main_loop))
                .replace("done", &format!("Answer {index}"));
            // The first answer ends only after the chat has shown its draft.
            let tail = head.split_off(head.find("event: content_block_stop").unwrap());
            let draft_shown = draft_shown.clone();
            let tail = stream::once(async move {
                if index == 2 {
                    draft_shown.cancelled().await;
                }
                tail
            });
            let body = stream::iter([head]).chain(tail).map(Ok::<_, std::io::Error>);
            async { ([("content-type", "text/event-stream")], Body::from_stream(body)) }
        }
    };
    let endpoint =
        start_mock_server(Router::new().route("/v1/messages", post(create_message))).await;
    let program = locate_npm_program("claude-agent-acp");
    let installation =
        Installation::new(Path::new(&program).parent().unwrap().to_str().unwrap()).await;
    super::write_config(installation.directory.path(), "takeover_seconds = 2\n");
    let (telegram, db) = (&installation.telegram, &installation.db);
    let printed = installation
        .run_init(&[&format!("--model-url=http://{endpoint}")], &format!("claude\n{KEY}\n"))
        .await
        .unwrap();
    assert!(printed.contains("the ACP agent `claude-agent-acp`"), "{printed}");
    let mut server = installation.spawn_server();
    installation.pair_and_send(&printed, "Report on the pelican.").await;

    let request = installation.wait_for_text("report.txt").await;
    let has_work_file = |name: &str| {
        let levels =
            std::fs::read_dir(installation.directory.path().join("workspaces/assistant/.work"));
        levels.unwrap().any(|level| level.unwrap().path().join(name).exists())
    };
    assert!(!has_work_file("report.txt"));
    let command = as_string(&request["reply_markup"]["inline_keyboard"][0][0]["callback_data"]);
    deliver_updates(
        telegram,
        [build_telegram_press(3, 7, json!({ "id": 7, "type": "private" }), &command)],
    )
    .await;
    installation.wait_for_text("Answer 2").await;
    assert_eq!(db.count("turns WHERE status = 'leased'").await, 1);
    draft_shown.cancel();
    let document = telegram.wait_for_requests("/sendDocument", 1).await[0].body["document"].take();
    assert_eq!(document["name"], "report.txt");
    assert_eq!(document["content"], json!(b"patchbay-placeholder-key\n".to_vec()));
    wait_until("the reply", async || {
        db.count("outbox WHERE text = 'Answer 2' AND status = 'sent'").await == 1
    })
    .await;
    assert_eq!(db.count("turns WHERE input_tokens >= 3 AND cost_micros > 0").await, 1);

    server.kill().await.unwrap();
    let _server = installation.spawn_server();
    deliver_updates(telegram, [build_direct_message(4, 7, "Which bird was it?")]).await;
    installation.wait_for_text("Answer 3").await;
    assert!(has_work_file(".claude/settings.json") && !has_work_file("hooked"));
    // Only the agent's own session has the tool calls. Patchbay's history does not.
    let request = last_request.lock().unwrap().take();
    assert_eq!(list_tool_outcomes(&request), [true, true]);
    assert_contains_all(&request["messages"].to_string(), &["pelican", "Which bird was it?"]);
}

#[tokio::test]
async fn acp_agent_receives_an_image_as_an_image_block() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture
        .platform
        .queue_responses("/file_1.pdf", [Some(Bytes::from_static(b"\x89PNG..").into_response())]);
    let code =
        "say([(block['mimeType'], block['data']) for block in prompt if block['type'] == 'image'])";
    let update =
        build_update(1, json!({ "caption": code, "document": telegram_file("F1", json!({})) }));
    deliver_updates(&fixture.platform, [update]).await;
    let arguments = [
        "run",
        "--agent=wren",
        "--protocol=acp",
        "--sandbox=none",
        "--",
        "python3",
        "-ISc",
        ACP_AGENT,
    ];
    let _runner = fixture.command(&arguments).stderr(Stdio::null()).spawn().unwrap();
    let replies = fixture.platform.wait_for_requests("/sendMessage", 1).await;
    assert_eq!(replies[0].body["text"], "[('image/png', 'iVBORy4u')]");
}
