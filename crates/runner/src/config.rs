//! The `[agents.SLUG]` tables of `patchbay.toml`. Their keys are the options of `patchbay run`.
//!
//! No error quotes the value of a variable, because it may be a key.

use std::path::Path;

use clap::{CommandFactory, Parser};
use toml::{Table, Value};

use crate::Options;
use crate::sandbox::Variable;

/// Reads a value of the form `{ env = "NAME" }` or `{ file = "PATH" }`.
pub type SecretReader<'a> = &'a dyn Fn(&Value) -> Result<String, String>;

/// One agent's settings, with its secrets read.
#[derive(Clone, PartialEq)]
pub struct AgentConfig {
    arguments: Vec<String>,
    variables: Vec<Variable>,
}

impl AgentConfig {
    /// A relative path in `table` starts at `data_dir`.
    pub fn parse(
        slug: &str,
        table: &Table,
        data_dir: &Path,
        read_secret: SecretReader,
    ) -> Result<Self, String> {
        let definition = Options::command();
        let flags = definition.get_arguments().filter_map(|argument| argument.get_long());
        let flags = Vec::from_iter(flags.filter(|flag| !matches!(*flag, "agent" | "help")));
        let resolve_path = |path: &str| data_dir.join(path).to_string_lossy().into_owned();
        let mut arguments = vec!["run".to_owned(), format!("--agent={slug}")];
        let mut variables = Vec::new();
        for (key, value) in table.iter().filter(|(key, _)| *key != "command") {
            let flag = key.replace('_', "-");
            if !flags.contains(&flag.as_str()) {
                let keys = flags.join(", ").replace('-', "_");
                return Err(format!("unknown setting {key:?}; there are command, {keys}"));
            }
            if flag == "env" {
                variables =
                    parse_variables(value, read_secret).map_err(|cause| format!("env: {cause}"))?;
                continue;
            }
            let is_switch = definition.get_arguments().any(|argument| {
                argument.get_long() == Some(&flag) && !argument.get_action().takes_values()
            });
            for item in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice) {
                arguments.extend(match item {
                    Value::Boolean(is_set) if is_switch => is_set.then(|| format!("--{flag}")),
                    _ if is_switch => return Err(format!("{key} must be true or false")),
                    Value::String(path) if flag == "mount" => {
                        Some(format!("--mount={}", resolve_path(path)))
                    }
                    Value::String(text) => Some(format!("--{flag}={text}")),
                    Value::Integer(number) => Some(format!("--{flag}={number}")),
                    _ => return Err(format!("{key} must be a string or an integer")),
                });
            }
        }
        let command =
            table.get("command").cloned().and_then(|it| it.try_into::<Vec<String>>().ok());
        let mut command = command.filter(|command| !command.is_empty()).ok_or(
            r#"command must be a list of the program and its arguments, such as ["claude-agent-acp"]"#,
        )?;
        if command[0].contains('/') {
            command[0] = resolve_path(&command[0]);
        }
        arguments.push("--".to_owned());
        arguments.append(&mut command);
        Ok(Self { arguments, variables })
    }

    /// It is parsed at every start, since a mount that is missing now may appear later.
    pub fn to_options(&self) -> Result<Options, String> {
        let mut options = Options::try_parse_from(&self.arguments).map_err(|error| {
            let message = error.to_string();
            let cause =
                message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
            Vec::from_iter(cause.split_whitespace()).join(" ")
        })?;
        options.sandbox.variables.clone_from(&self.variables);
        Ok(options)
    }
}

/// `value` is a table by name, or a list in the syntax of `--env`.
fn parse_variables(value: &Value, read_secret: SecretReader) -> Result<Vec<Variable>, String> {
    let parse_entry = |(name, value): (&String, &Value)| {
        let value = match value {
            Value::String(text) => text.clone(),
            Value::Integer(_) | Value::Boolean(_) => value.to_string(),
            _ => read_secret(value).map_err(|cause| format!("{name}: {cause}"))?,
        };
        format!("{name}={value}").parse()
    };
    let parse_item = |item: &Value| item.as_str().ok_or("each item must be a string")?.parse();
    match value {
        Value::Table(entries) => entries.iter().map(parse_entry).collect(),
        Value::Array(items) => items.iter().map(parse_item).collect(),
        item => parse_item(item).map(|variable| vec![variable]),
    }
}
