//! Reading `openclaw.json`, the files that it includes, and the senders who have paired.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, anyhow, bail, ensure};
use regex::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::config::{Config, Id};
use crate::files;
use crate::sqlite::Snapshot;
use patchbay_core::routing::address::DEFAULT_ACCOUNT;

const MAX_DEPTH: i32 = 64;
const MAX_FILES: usize = 100;
const MAX_SAFE_INTEGER: f64 = (1u64 << 53) as f64;
pub const STATE_DATABASE: &str = "state/openclaw.sqlite";
const PAIRED_SENDERS_TABLE: &str = "channel_pairing_allow_entries";

pub struct Source {
    pub config: Config,
    /// The whole configuration with its includes resolved, including its secrets.
    pub tree: Value,
    pub directory: PathBuf,
    pub paired: Vec<Paired>,
    /// The tables and columns of the state database that contain data.
    pub state_columns: Value,
}

/// A sender whose pairing code was approved.
#[derive(Deserialize)]
pub struct Paired {
    pub channel_key: String,
    pub account_id: String,
    pub entry: Id,
}

pub async fn read(file: &Path, directory: &Path) -> anyhow::Result<Source> {
    let directory =
        directory.canonicalize().with_context(|| format!("cannot read {}", file.display()))?;
    let mut tree = Reader { directory: &directory, file_count: 0 }.read_file(file, 0)?;
    tree.sort_all_objects();
    ensure!(
        tree.is_object(),
        "{} does not contain an object; is it openclaw.json?",
        file.display()
    );
    let config = serde_path_to_error::deserialize(&tree);
    let config = config.map_err(|error| anyhow!("{}: {error}", file.display()))?;

    let (mut paired, mut state_columns) = (None, Value::Null);
    if directory.join(STATE_DATABASE).is_file() {
        let mut database = Snapshot::open(&directory.join(STATE_DATABASE)).await?;
        state_columns = database.list_used_columns().await?;
        if database.has_table(PAIRED_SENDERS_TABLE) {
            paired = Some(database.read_rows(PAIRED_SENDERS_TABLE).await?);
        }
    }
    let paired = paired.map_or_else(|| read_pairing_files(&directory, &config), Ok)?;
    Ok(Source { config, tree, directory, paired, state_columns })
}

/// Releases without the table of paired senders kept one file for each account.
fn read_pairing_files(directory: &Path, config: &Config) -> anyhow::Result<Vec<Paired>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Store {
        allow_from: Vec<Id>,
    }
    let mut paired = Vec::new();
    for (channel, settings) in &config.channels {
        let accounts = settings["accounts"].as_object().into_iter().flat_map(|map| map.keys());
        let accounts = accounts.map(String::as_str).chain([DEFAULT_ACCOUNT]);
        let stems = accounts.map(|account| (account, format!("{channel}-{account}")));
        for (account, stem) in stems.chain([(DEFAULT_ACCOUNT, channel.clone())]) {
            let file = directory.join(format!("credentials/{stem}-allowFrom.json"));
            if file.is_file() {
                let store: Store = serde_json::from_str(&files::read_text(&file)?)
                    .with_context(|| format!("cannot read {}", file.display()))?;
                paired.extend(store.allow_from.into_iter().map(|entry| Paired {
                    channel_key: channel.clone(),
                    account_id: account.to_owned(),
                    entry,
                }));
            }
        }
    }
    Ok(paired)
}

struct Reader<'a> {
    directory: &'a Path,
    file_count: usize,
}

impl Reader<'_> {
    /// `depth` is the nesting depth at which the file is included.
    fn read_file(&mut self, path: &Path, depth: i32) -> anyhow::Result<Value> {
        self.file_count += 1;
        ensure!(
            self.file_count <= MAX_FILES,
            "over {MAX_FILES} files are included; is there an include cycle?"
        );
        let (name, text) = (path.display(), files::read_text(path)?);
        ensure!(!text.trim().is_empty(), "{name} is empty");
        ensure!(
            depth + measure_nesting_depth(&text) <= MAX_DEPTH,
            "{name} nests over {MAX_DEPTH} deep"
        );
        let mut value = json5::from_str(&text).map_err(|error| anyhow!("{name}: {error}"))?;
        self.resolve_includes(&mut value, path, depth)?;
        Ok(value)
    }

    /// Replaces each `$include` by its files, and merges its sibling keys over them.
    fn resolve_includes(
        &mut self,
        value: &mut Value,
        file: &Path,
        depth: i32,
    ) -> anyhow::Result<()> {
        let object = match value {
            Value::Array(items) => {
                return items
                    .iter_mut()
                    .try_for_each(|item| self.resolve_includes(item, file, depth + 1));
            }
            Value::Object(object) => object,
            // JavaScript does not distinguish `60.0` from `60`. A larger number has lost digits.
            Value::Number(number) if number.is_f64() => {
                let is_integer =
                    |float: &f64| float.fract() == 0.0 && float.abs() < MAX_SAFE_INTEGER;
                if let Some(float) = number.as_f64().filter(is_integer) {
                    *number = (float as i64).into();
                }
                return Ok(());
            }
            _ => return Ok(()),
        };
        let included = object.remove("$include");
        object.retain(|_, member| !member.is_null());
        object
            .values_mut()
            .try_for_each(|member| self.resolve_includes(member, file, depth + 1))?;
        let names = match included {
            None => return Ok(()),
            Some(Value::Array(names)) => names,
            Some(name) => vec![name],
        };
        let mut merged = Value::Null;
        for name in names {
            let Some(name) = name.as_str() else {
                bail!("{}: `$include` takes a file's name, or a list of them", file.display());
            };
            let path = file.with_file_name(name).canonicalize();
            let path = path.with_context(|| format!("cannot include {name}"))?;
            ensure!(
                path.starts_with(self.directory),
                "cannot include {name}: it is outside the directory"
            );
            merge(&mut merged, self.read_file(&path, depth)?);
        }
        if !object.is_empty() {
            merge(&mut merged, value.take());
        }
        *value = merged;
        Ok(())
    }
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (Value::Array(base), Value::Array(overlay)) => base.extend(overlay),
        (base, overlay) => *base = overlay,
    }
}

/// The JSON5 parser recurses without a limit of its own.
fn measure_nesting_depth(json5: &str) -> i32 {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        let token =
            r#"(?s)"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|//[^\n\r\u{2028}\u{2029}]*|/\*.*?\*/|[\[\]{}]"#;
        Regex::new(token).expect("the pattern is valid")
    });
    let depths = TOKEN.find_iter(json5).scan(0, |depth, token| {
        *depth += match token.as_str() {
            "[" | "{" => 1,
            "]" | "}" => -1,
            _ => 0,
        };
        Some(*depth)
    });
    depths.max().unwrap_or(0)
}
