//! Trigger rules: as they are written, and compiled.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock, OnceLock};

use quick_cache::sync::Cache;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use super::address::Address;
use super::mention;
use crate::error::{Error, Result};
use crate::limits;

pub const STICKY_SECONDS: i32 = 10 * 60;
pub const STICKY_THREAD_SECONDS: i32 = 24 * 60 * 60;
const MAX_DEBOUNCE_MS: i32 = 60_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Engage {
    Always,
    Mention,
    MentionSticky,
    Pattern,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SenderScope {
    #[default]
    All,
    Known,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum WhenIgnored {
    #[default]
    Drop,
    Accumulate,
}

/// The `trigger_rules` column. What is unset has its default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TriggerRules {
    pub engage: Option<Engage>,
    pub pattern: Option<String>,
    pub names: Option<Vec<String>>,
    pub include_senders: Option<Vec<String>>,
    pub exclude_senders: Option<Vec<String>>,
    pub sender_scope: Option<SenderScope>,
    pub when_ignored: Option<WhenIgnored>,
    pub allow_bots: Option<bool>,
    pub sticky_seconds: Option<i32>,
    pub sticky_thread_seconds: Option<i32>,
    /// How long a turn waits for a further message. Default: 500 with a built-in connector, else 0.
    pub debounce_ms: Option<i32>,
}

impl TriggerRules {
    /// The text for the column, without the keys that are unset.
    pub fn to_json(&self) -> String {
        entity::JsonDocument::from(serde_json::json!(self)).as_str().to_owned()
    }
}

/// Rules that are ready to evaluate a message, with every default filled in.
#[derive(Debug)]
pub struct Trigger {
    pub written: TriggerRules,
    pub engage: Engage,
    pub include: HashSet<Address>,
    pub exclude: HashSet<Address>,
    pub sender_scope: SenderScope,
    pub when_ignored: WhenIgnored,
    pub allow_bots: bool,
    pub sticky_seconds: i32,
    pub sticky_thread_seconds: i32,
    folded_names: Vec<String>,
    /// A compiled pattern takes many kilobytes, so it is kept only once a message needs it.
    pattern: OnceLock<Option<Regex>>,
}

/// What a trigger looks for in a message's text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextTest<'a> {
    Pattern(&'a str),
    Names(&'a [String]),
}

/// A trigger, or why its rules are broken.
pub type Compiled = Result<Arc<Trigger>>;

impl Trigger {
    /// Many wirings have the same rules, and a compiled pattern is large, so they share one.
    pub fn compile(json: &str) -> Compiled {
        static COMPILED: LazyLock<Cache<String, Compiled>> = LazyLock::new(|| Cache::new(32_768));
        COMPILED.get(json).unwrap_or_else(|| {
            let compiled = parse(json).and_then(Self::new).map(Arc::new);
            COMPILED.insert(json.to_owned(), compiled.clone());
            compiled
        })
    }

    fn new(rules: TriggerRules) -> Result<Self> {
        let pattern = rules.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let pattern = pattern.map(compile_pattern).transpose()?;
        let implied = if pattern.is_some() { Engage::Pattern } else { Engage::Mention };
        let engage = rules.engage.unwrap_or(implied);
        if engage == Engage::Pattern && pattern.is_none() {
            return Err(Error::bad_input(
                "pattern",
                "a trigger that engages on a pattern needs one",
            ));
        }
        let names = rules.names.as_deref().unwrap_or_default();
        limits::check_limit("names", names.len(), limits::MAX_LIST_LENGTH, "names")?;
        limits::check_range("debounceMs", rules.debounce_ms.unwrap_or(0), 0..=MAX_DEBOUNCE_MS)?;
        let fold = |name: &String| {
            limits::parse_id("names", name.trim().trim_start_matches('@'))
                .map(|name| mention::fold(&name))
        };
        let seconds = |field, given: Option<i32>, default| {
            limits::check_range(field, given.unwrap_or(default), 0..=i32::MAX)
        };
        Ok(Self {
            engage,
            pattern: OnceLock::new(),
            folded_names: names.iter().map(fold).collect::<Result<_>>()?,
            include: senders("includeSenders", rules.include_senders.as_deref())?,
            exclude: senders("excludeSenders", rules.exclude_senders.as_deref())?,
            sender_scope: rules.sender_scope.unwrap_or_default(),
            when_ignored: rules.when_ignored.unwrap_or_default(),
            allow_bots: rules.allow_bots.unwrap_or_default(),
            sticky_seconds: seconds("stickySeconds", rules.sticky_seconds, STICKY_SECONDS)?,
            sticky_thread_seconds: seconds(
                "stickyThreadSeconds",
                rules.sticky_thread_seconds,
                STICKY_THREAD_SECONDS,
            )?,
            written: rules,
        })
    }

    pub fn finds_pattern_in(&self, text: &str) -> bool {
        let written = self.written.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let compile = || compile_pattern(written?).ok();
        self.pattern.get_or_init(compile).as_ref().is_some_and(|pattern| pattern.is_match(text))
    }

    /// Returns `None` if the trigger does not read the text.
    pub fn get_text_test(&self) -> Option<TextTest<'_>> {
        match self.engage {
            Engage::Pattern => self.written.pattern.as_deref().map(TextTest::Pattern),
            Engage::Mention | Engage::MentionSticky if !self.folded_names.is_empty() => {
                Some(TextTest::Names(&self.folded_names))
            }
            _ => None,
        }
    }

    pub fn is_named_in(&self, text: &str) -> bool {
        mention::mentions(text, &self.folded_names)
    }
}

fn parse(json: &str) -> Result<TriggerRules> {
    // Serde would read a struct from an array too.
    if !json.trim_start().starts_with('{') {
        return Err(Error::bad_input("triggerRules", "must be a JSON object"));
    }
    serde_json::from_str(json).map_err(|error| Error::bad_input("triggerRules", error.to_string()))
}

fn senders(field: &'static str, list: Option<&[String]>) -> Result<HashSet<Address>> {
    let list = list.unwrap_or_default();
    limits::check_limit(field, list.len(), limits::MAX_SENDER_LIST_LENGTH, "senders")?;
    list.iter().map(|sender| Address::parse(field, sender)).collect()
}

pub fn compile_pattern(pattern: &str) -> Result<Regex> {
    limits::check_limit("pattern", pattern.len(), limits::MAX_PATTERN_BYTES, "bytes")?;
    // There may be thousands, each for short texts. The aids that speed a search through a long
    // one would take most of a pattern's memory, and of the time to compile it.
    let lean = Regex::config()
        .auto_prefilter(false)
        .dfa(false)
        .pool_capacity(1)
        .onepass(false)
        .which_captures(WhichCaptures::Implicit)
        .nfa_size_limit(Some(limits::MAX_COMPILED_PATTERN_BYTES));
    Regex::builder().configure(lean).build(pattern).map_err(|error| {
        let report = match (error.syntax_error(), error.size_limit()) {
            (Some(syntax), _) => syntax.to_string(),
            (_, Some(limit)) => format!("it would take more than {limit} bytes"),
            _ => error.to_string(),
        };
        // A syntax error draws the pattern over several lines; the last one names the cause.
        let cause = report.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Error::bad_input("pattern", format!("does not compile: {cause}"))
    })
}
