//! A `stdio` agent for any OpenAI-compatible endpoint. It offers the model no tools.

use std::env;
use std::io::{Write, read_to_string, stdin, stdout};
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

use crate::sandbox::OWN_PROGRAM;

/// The subcommand of our binary that calls [`run_agent`].
pub const SUBCOMMAND: &str = "openai-agent";
pub const COMMAND: [&str; 2] = [OWN_PROGRAM, SUBCOMMAND];
pub const DEFAULT_BASE_URL: &str = "https://api.openai.com/v1";
const FRAMING: &str = "You are in a chat. Answer the last <external_message> in plain text.";

pub async fn run_agent() -> anyhow::Result<()> {
    let model = env::var("PATCHBAY_MODEL").context("this command runs only as an agent")?;
    let slug = env::var("PATCHBAY_AGENT")?;
    ensure!(
        !model.is_empty(),
        "the agent has no model; run `patchbay agent edit {slug} --model NAME`"
    );
    let base_url = env::var("OPENAI_BASE_URL").unwrap_or_else(|_| DEFAULT_BASE_URL.to_owned());
    let instructions = std::fs::read_to_string("AGENTS.md")?;
    let messages = json!([
        { "role": "system", "content": format!("{instructions}\n\n{FRAMING}").trim() },
        { "role": "user", "content": read_to_string(stdin())? },
    ]);
    let mut client = patchbay_client::http_builder();
    if base_url.starts_with("http:") {
        // A container's image need not have certificates.
        client = client.tls_certs_only([]);
    }
    let url = format!("{}/chat/completions", base_url.trim_end_matches('/'));
    let mut request =
        client.build()?.post(url).json(&json!({ "model": model, "messages": messages }));
    if let Ok(key) = env::var("OPENAI_API_KEY") {
        request = request.bearer_auth(key);
    }
    let response = request.send().await?;
    let (status, body) = (response.status(), response.text().await?);
    ensure!(status.is_success(), "the endpoint returned {status}: {body}");
    let completion: Value = serde_json::from_str(&body).context("the response is not JSON")?;
    let message = &completion["choices"][0]["message"];
    ensure!(message.is_object(), "the response has no message: {body}");

    let usage = &completion["usage"];
    if usage.is_object() {
        let request = json!({
            "type": "usage", "inputTokens": usage["prompt_tokens"].as_u64(),
            "outputTokens": usage["completion_tokens"].as_u64(), "costUsd": usage["cost"].as_f64(),
        });
        let path = Path::new(&env::var("PATCHBAY_IPC_DIR")?).join("tasks/usage.json");
        std::fs::write(path, request.to_string())?;
    }
    let text = message["content"].as_str().or(message["refusal"].as_str()).unwrap_or_default();
    Ok(stdout().write_all(text.as_bytes())?)
}
