//! `patchbay run`, as a process of its own, with real sandboxes.
#![cfg(target_os = "linux")]

mod acp;
mod acp_tools;
pub mod claude_code;
mod container;
mod erasure;
mod ipc;
mod isolation;
pub mod real_agents;
mod recipes;
mod replies;
pub mod sandbox;
mod secrets;
mod supervision;
mod turns;
mod work_directory;

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::support::{OUTBOUND, TestApp, as_array, as_string, wait_until};

/// Runs the last message as a shell command, so that a test can inspect the sandbox.
const SHELL_AGENT: &str = r#"
import html, re, subprocess, sys
prompt = sys.stdin.read()
command = html.unescape(re.findall("<content>(.*?)</content>", prompt, re.S)[-1])
sys.exit(subprocess.run(["sh", "-c", command], input=prompt, text=True).returncode)
"#;

/// Runs the last message as Python, so that a test can script the protocol.
pub const ACP_AGENT: &str = include_str!("acp_agent.py");

/// A server on which `wren` is wired to `tg:1`, and trusts the sender `u1`.
async fn start_wired_app() -> TestApp {
    let app = TestApp::new().await;
    app.gql(r#"mutation { grantRole(identity: "tg:u1", role: MEMBER) { id } }"#, json!({})).await;
    wire_chat(&app, "wren", "tg:1", json!({})).await;
    app
}

async fn wire_chat(app: &TestApp, agent: &str, chat: &str, chat_fields: Value) {
    app.create_chat(chat, chat_fields).await;
    app.create_wiring(agent, chat, json!({})).await;
}

/// `patchbay run` with the agent's own token.
async fn build_runner_command(app: &TestApp, agent: &str, arguments: &[&str]) -> Command {
    let token = app.create_token("AGENT", json!({ "agent": agent })).await;
    let mut command = app.command(&["run", "--agent", agent]);
    command.args(container::SANDBOX_OPTIONS.get());
    command.env("PATCHBAY_LOG_LEVEL", "error");
    command.env("PATCHBAY_TOKEN", token.client.token()).args(arguments).stdout(Stdio::null());
    command
}

async fn build_shell_runner_command(app: &TestApp, agent: &str, options: &[&str]) -> Command {
    build_runner_command(app, agent, &[options, &["--", "python3", "-ISc", SHELL_AGENT]].concat())
        .await
}

async fn spawn_shell_runner(app: &TestApp, agent: &str, options: &[&str]) -> Child {
    build_shell_runner_command(app, agent, options).await.spawn().unwrap()
}

fn send_signal(runner: &Child, signal: Signal) {
    kill_process(Pid::from_raw(runner.id().unwrap().cast_signed()).unwrap(), signal).unwrap();
}

const TURN_FIELDS: &str = "id status attempt exitCode error log";

async fn list_turns(app: &TestApp) -> Vec<Value> {
    as_array(
        &app.gql(&format!("{{ turns {{ nodes {{ {TURN_FIELDS} }} }} }}"), json!({})).await["nodes"],
    )
}

/// Sends a message, and returns the first turn after it once that has ended.
async fn run_turn(app: &TestApp, chat: &str, message: &str, more: Value) -> Value {
    let id = |id: &Value| as_string(id).parse::<i64>().unwrap();
    let sent = id(&app.route(chat, message, more).await["messageId"]);
    let ended = async || {
        let first = list_turns(app).await.into_iter().rfind(|turn| id(&turn["id"]) > sent);
        first.filter(|turn| turn["status"] != "LEASED")
    };
    wait_until(message, ended).await
}

async fn claim_reply(app: &TestApp) -> Value {
    let claim = format!(
        r#"mutation {{ claimOutbound(channelType: "tg", limit: 1, waitSeconds: 60) {{ {OUTBOUND} }} }}"#
    );
    let reply = as_array(&app.gql(&claim, json!({})).await).pop().expect("a reply");
    app.ack(&reply).await;
    reply
}

/// Returns the standard output and error of `command` under the shell agent.
async fn run_shell_with(app: &TestApp, chat: &str, command: &str, more: Value) -> String {
    let turn =
        run_turn(app, chat, &format!("printf '['; {{ {command}\n}} 2>&1; printf ']'"), more).await;
    assert_eq!(turn["status"], "COMPLETED", "{turn}");
    let reply = as_string(&claim_reply(app).await["text"]);
    reply[1..reply.len() - 1].trim().to_owned()
}

async fn run_shell(app: &TestApp, chat: &str, command: &str) -> String {
    run_shell_with(app, chat, command, json!({})).await
}

async fn spawn_acp_runner(app: &TestApp, options: &[&str], capabilities: &[&str]) -> Child {
    let arguments =
        [options, &["--protocol=acp", "--", "python3", "-ISc", ACP_AGENT], capabilities];
    build_runner_command(app, "wren", &arguments.concat()).await.spawn().unwrap()
}

/// Returns the first reply to the message `code`, whose turn must complete.
async fn request_reply(app: &TestApp, chat: &str, code: &str) -> String {
    let turn = run_turn(app, chat, code, json!({})).await;
    assert_eq!(turn["status"], "COMPLETED", "{turn}");
    claim_text(app).await
}

async fn claim_text(app: &TestApp) -> String {
    as_string(&claim_reply(app).await["text"])
}

async fn stop_runner(runner: &mut Child) {
    send_signal(runner, Signal::TERM);
    assert!(runner.wait().await.unwrap().success());
}
