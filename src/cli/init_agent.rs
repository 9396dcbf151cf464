//! The part of `patchbay init` that chooses the program behind the agent.

use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use patchbay_channels::setup::{append_table, save_secret};
use patchbay_runner::openai;
use patchbay_runner::sandbox::{Secret, find_on_host};
use toml::Value;

use super::init::prompt;

/// The key for an endpoint that needs none.
const NO_KEY: &str = "none";

struct Runtime {
    name: &'static str,
    command: &'static [&'static str],
    key_variable: &'static str,
    url_variable: &'static str,
    default_url: &'static str,
    /// Whether it works with any OpenAI-compatible endpoint, and so has no default model.
    is_generic: bool,
    variables: &'static [(&'static str, &'static str)],
}

const OPENAI: Runtime = Runtime {
    name: "openai",
    command: &openai::COMMAND,
    key_variable: "OPENAI_API_KEY",
    url_variable: "OPENAI_BASE_URL",
    default_url: openai::DEFAULT_BASE_URL,
    is_generic: true,
    variables: &[],
};
const QWEN: &str = "qwen";

/// All but the last use ACP.
static RUNTIMES: [Runtime; 5] = [
    Runtime {
        name: "claude",
        command: &["claude-agent-acp"],
        key_variable: "ANTHROPIC_API_KEY",
        url_variable: "ANTHROPIC_BASE_URL",
        default_url: "https://api.anthropic.com",
        is_generic: false,
        variables: &[("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1")],
    },
    Runtime { name: "codex", command: &["codex-acp"], is_generic: false, ..OPENAI },
    Runtime {
        name: "gemini",
        command: &["gemini", "--acp"],
        key_variable: "GEMINI_API_KEY",
        url_variable: "GOOGLE_GEMINI_BASE_URL",
        default_url: "https://generativelanguage.googleapis.com",
        is_generic: false,
        variables: &[],
    },
    Runtime { name: QWEN, command: &["qwen", "--acp"], ..OPENAI },
    OPENAI,
];

#[derive(clap::Args)]
#[group(skip)]
pub struct AgentArgs {
    /// What answers: an installed ACP agent (claude, codex, gemini, qwen), openai for any
    /// OpenAI-compatible endpoint, or none [default: ask]
    #[arg(long, value_name = "NAME")]
    runtime: Option<String>,
    /// The model [default: ask, unless the runtime has a default]
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The base URL of the model's API
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
}

/// An `[agents.SLUG]` table that is not saved yet.
pub struct NewAgent {
    runtime: &'static Runtime,
    pub model: Option<String>,
    secret: String,
    key: String,
}

impl AgentArgs {
    /// Returns `None` if the agent `is_configured` already, or if the user chooses no runtime.
    pub fn prompt_for_agent(&self, is_configured: bool) -> Result<Option<NewAgent>> {
        let has_options = self.model.is_some() || self.model_url.is_some();
        if is_configured {
            ensure!(
                self.runtime.is_none() && !has_options,
                "the agent is in patchbay.toml already; change it there, or pass another --agent"
            );
            return Ok(None);
        }
        let is_installed = |runtime: &&Runtime| find_on_host(runtime.command[0].as_ref()).is_ok();
        let installed = Vec::from_iter(RUNTIMES.iter().filter(is_installed));
        let names = Vec::from_iter(installed.iter().map(|runtime| runtime.name)).join(", ");
        let name = match &self.runtime {
            Some(name) => name.clone(),
            None => {
                for runtime in &installed {
                    let description = match runtime.is_acp() {
                        true => format!("the ACP agent `{}`", runtime.command.join(" ")),
                        false => "any OpenAI-compatible endpoint, without tools".to_owned(),
                    };
                    eprintln!("  {:8}{description}", runtime.name);
                }
                prompt(&format!("Agent ({names}, or none)"), false)?
            }
        };
        if matches!(&*name, "" | "none") {
            ensure!(!has_options, "--model and --model-url need a --runtime");
            return Ok(None);
        }
        let runtime =
            installed.into_iter().find(|runtime| runtime.name.eq_ignore_ascii_case(&name));
        // The answer is not quoted, since piped input may have put a key here.
        let runtime =
            runtime.with_context(|| format!("that agent is not installed; choose from {names}"))?;
        self.prompt_for_model(runtime).map(Some)
    }

    fn prompt_for_model(&self, runtime: &'static Runtime) -> Result<NewAgent> {
        let Runtime { key_variable, url_variable, default_url, .. } = runtime;
        let read_answer = |given: Option<String>, question: &str, is_asked| -> Result<_> {
            let answer =
                if given.is_none() && is_asked { Some(prompt(question, false)?) } else { given };
            Ok(answer.filter(|answer| !answer.is_empty()))
        };
        let url = self.model_url.clone().or_else(|| std::env::var(url_variable).ok());
        let url =
            read_answer(url, &format!("Base URL of the API [{default_url}]"), runtime.is_generic)?;
        let url = url.as_deref().unwrap_or(default_url);
        let secret = format!("{key_variable}:{url_variable}={url}");
        secret.parse::<Secret>().map_err(|_| {
            Error::msg("the base URL must be http or https, without a query or a password")
        })?;
        let model = read_answer(self.model.clone(), "Model", runtime.is_generic)?;
        ensure!(
            model.is_some() || !runtime.is_generic,
            "the endpoint needs a model; type it, or pass --model"
        );
        // The key in the environment must not go to another provider's URL.
        let variable_url = std::env::var(url_variable).unwrap_or_else(|_| default_url.to_string());
        let key = std::env::var(key_variable).ok().filter(|_| url == variable_url);
        let key = key.map_or_else(|| prompt("API key, if the endpoint needs one", true), Ok)?;
        let key = key.trim();
        ensure!(
            !key.is_empty() || url != *default_url,
            "{url} needs a key; type it, or set {key_variable}"
        );
        Ok(NewAgent {
            runtime,
            model,
            secret,
            key: if key.is_empty() { NO_KEY } else { key }.to_owned(),
        })
    }
}

impl Runtime {
    fn is_acp(&self) -> bool {
        self.name != OPENAI.name
    }
}

impl NewAgent {
    pub fn save(&self, slug: &str, directory: &Path) -> std::io::Result<()> {
        let Self { runtime, model, secret, key } = self;
        let mut table = format!("\n[agents.{slug}]\n");
        table += &format!("command = {}\n", Value::from(runtime.command.to_vec()));
        if runtime.is_acp() {
            table += "protocol = \"acp\"\n";
        }
        table += &format!("secret = {}\n", Value::from(&**secret));
        let key_file = save_secret(directory, &format!("agents.{slug}.key"), key)?;
        table += &format!("env.{} = {key_file}\n", runtime.key_variable);
        // Qwen offers only the models that its environment names.
        let model =
            model.as_deref().filter(|_| runtime.name == QWEN).map(|it| ("OPENAI_MODEL", it));
        for (name, value) in runtime.variables.iter().copied().chain(model) {
            table += &format!("env.{name} = {}\n", Value::from(value));
        }
        append_table(directory, &table)
    }
}
