//! Trigger rules.

use async_graphql::{Context, InputObject, Object, SimpleObject};

use crate::enums::{Engage, SenderScope, WhenIgnored};
use crate::service;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::trigger::{self, Compiled, Trigger};

pub struct TriggerRules(pub Compiled);

/// When a wiring wakes its agent, with every default filled in.
#[Object]
impl TriggerRules {
    /// When it fires. Rules that are broken show as NEVER.
    async fn engage(&self) -> Engage {
        self.read(|trigger| trigger.engage.into()).unwrap_or(Engage::Never)
    }

    /// Why rules that came in by direct SQL are broken.
    async fn error(&self) -> Option<String> {
        self.0.as_ref().err().map(Error::to_string)
    }

    /// A pattern of Rust's `regex` crate.
    async fn pattern(&self) -> Option<&str> {
        self.read(|trigger| trigger.written.pattern.as_deref()).flatten()
    }

    /// The names that count as a mention after `@`.
    async fn names(&self) -> &[String] {
        self.read(|trigger| trigger.written.names.as_deref()).flatten().unwrap_or_default()
    }

    /// If not empty, the only senders that it accepts. They are known.
    async fn include_senders(&self) -> &[String] {
        self.read(|trigger| trigger.written.include_senders.as_deref())
            .flatten()
            .unwrap_or_default()
    }

    /// Senders that it never hears.
    async fn exclude_senders(&self) -> &[String] {
        self.read(|trigger| trigger.written.exclude_senders.as_deref())
            .flatten()
            .unwrap_or_default()
    }

    /// Which senders it accepts.
    async fn sender_scope(&self) -> SenderScope {
        self.read(|trigger| trigger.sender_scope).unwrap_or_default().into()
    }

    /// What becomes of a message that does not wake the agent.
    async fn when_ignored(&self) -> WhenIgnored {
        self.read(|trigger| trigger.when_ignored).unwrap_or_default().into()
    }

    /// Whether it accepts bots.
    async fn allow_bots(&self) -> bool {
        self.read(|trigger| trigger.allow_bots).unwrap_or_default()
    }

    /// How long a mention sticks outside a thread.
    async fn sticky_seconds(&self) -> i32 {
        self.read(|trigger| trigger.sticky_seconds).unwrap_or_default()
    }

    /// How long a thread sticks after the agent last woke in it.
    async fn sticky_thread_seconds(&self) -> i32 {
        self.read(|trigger| trigger.sticky_thread_seconds).unwrap_or_default()
    }

    /// How long a turn waits for a further message. Null is 500 with a built-in connector, else 0.
    async fn debounce_ms(&self) -> Option<i32> {
        self.read(|trigger| trigger.written.debounce_ms).flatten()
    }
}

impl TriggerRules {
    fn read<'a, T>(&'a self, field: impl FnOnce(&'a Trigger) -> T) -> Option<T> {
        self.0.as_deref().ok().map(field)
    }
}

/// When a wiring wakes its agent.
#[derive(InputObject)]
pub struct TriggerRulesInput {
    /// By default PATTERN if a pattern is given, else MENTION.
    pub engage: Option<Engage>,
    /// A pattern of Rust's `regex` crate, of up to 4,096 bytes.
    pub pattern: Option<String>,
    /// Names that count as a mention after `@`, in any letter case.
    pub names: Option<Vec<String>>,
    /// Whole addresses. If not empty, the only senders that it accepts.
    pub include_senders: Option<Vec<String>>,
    /// Whole addresses that it never hears.
    pub exclude_senders: Option<Vec<String>>,
    /// By default ALL.
    pub sender_scope: Option<SenderScope>,
    /// By default DROP.
    pub when_ignored: Option<WhenIgnored>,
    /// By default false.
    pub allow_bots: Option<bool>,
    /// How long a mention sticks outside a thread; by default ten minutes.
    pub sticky_seconds: Option<i32>,
    /// How long a thread sticks; by default a day.
    pub sticky_thread_seconds: Option<i32>,
    /// How long a turn waits for a further message, up to 60,000; by default 500 with a built-in
    /// connector, else 0. A burst lasts at most five times as long, or five seconds if that is longer.
    pub debounce_ms: Option<i32>,
}

impl TriggerRulesInput {
    /// Replaces the text of a `trigger_rules` column, if rules were given.
    pub fn write(given: Option<Self>, column: &mut entity::JsonDocument) -> Result<()> {
        let Some(input) = given else { return Ok(()) };
        let printed = |field, list: Option<Vec<String>>| {
            let print = |sender: &String| Ok(Address::parse(field, sender)?.to_string());
            list.filter(|list| !list.is_empty())
                .map(|list| list.iter().map(print).collect::<Result<_>>())
                .transpose()
        };
        let rules = trigger::TriggerRules {
            engage: input.engage.map(Into::into),
            pattern: input.pattern,
            names: input.names.filter(|names| !names.is_empty()),
            include_senders: printed("includeSenders", input.include_senders)?,
            exclude_senders: printed("excludeSenders", input.exclude_senders)?,
            sender_scope: input.sender_scope.map(Into::into),
            when_ignored: input.when_ignored.map(Into::into),
            allow_bots: input.allow_bots,
            sticky_seconds: input.sticky_seconds,
            sticky_thread_seconds: input.sticky_thread_seconds,
            debounce_ms: input.debounce_ms,
        };
        *column = rules.to_json().into();
        Ok(())
    }
}

/// How a pattern fares on a text.
#[derive(SimpleObject)]
pub struct PatternTest {
    /// Why the pattern would be rejected.
    pub error: Option<String>,
    /// The first text that it matches; null when it does not fire.
    pub matched: Option<String>,
}

#[derive(Default)]
pub struct TriggerQuery;

#[Object]
impl TriggerQuery {
    /// Tries a pattern with the engine that routing uses.
    async fn test_pattern(
        &self,
        ctx: &Context<'_>,
        pattern: String,
        text: String,
    ) -> Result<PatternTest> {
        service(ctx).access().require_admin_or_viewer()?;
        let text = limits::sanitize_text("text", text, limits::MAX_TEXT_BYTES)?;
        let found = trigger::compile_pattern(&pattern)
            .map(|regex| regex.find(&text).map(|found| text[found.range()].to_owned()));
        Ok(PatternTest {
            error: found.as_ref().err().map(Error::to_string),
            matched: found.ok().flatten(),
        })
    }
}
