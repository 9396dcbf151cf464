//! The flags that wirings and routing rules have in common.

use clap::Args;
use patchbay_client::api::{
    Engage, SenderScope, SessionMode, TriggerRules, TriggerRulesInput, WhenIgnored,
};

use super::exit::bad_input;
use super::flags::ArgExt;
use super::output::{Field, field};

#[derive(Args)]
pub struct RouteSettings {
    /// Which messages share a session
    #[arg(long, visible_alias = "mode", value_name = "MODE", ignore_case = true)]
    pub session_mode: Option<SessionMode>,
    /// With agent-shared: only the chats with this name share the session
    #[arg(long, value_name = "NAME")]
    pub session_name: Option<String>,
    /// Of those that trigger, the one with the highest priority wakes [default: 0]
    #[arg(long, allow_negative_numbers = true, value_name = "N")]
    pub priority: Option<i32>,
    /// Enable it, or with =false disable it
    #[arg(long, optional_bool())]
    pub enabled: Option<bool>,
    #[command(flatten, next_help_heading = "Trigger")]
    trigger: TriggerFlags,
    /// Start from the default trigger instead of the current one
    #[arg(long, help_heading = "Trigger")]
    replace_trigger: bool,
}

#[derive(Args, Clone)]
struct TriggerFlags {
    /// When the agent wakes [default: mention, or pattern if one is given]
    #[arg(long, value_name = "WHEN", ignore_case = true)]
    engage: Option<Engage>,
    /// A regular expression to find in the text
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// Names that count as a mention after an @
    #[arg(long, value_delimiter = ',', num_args = 0..=1)]
    names: Option<Vec<String>>,
    /// Accept only these senders, such as slack:U1,slack:U2; with no value, accept all again
    #[arg(long, value_delimiter = ',', num_args = 0..=1, value_name = "IDENTITIES")]
    include_senders: Option<Vec<String>>,
    /// Reject these senders
    #[arg(long, value_delimiter = ',', num_args = 0..=1, value_name = "IDENTITIES")]
    exclude_senders: Option<Vec<String>>,
    /// Whether only known senders are accepted, even in a public chat
    #[arg(long, value_name = "SCOPE", ignore_case = true)]
    sender_scope: Option<SenderScope>,
    /// What happens to a message that does not wake the agent
    #[arg(long, value_name = "ACTION", ignore_case = true)]
    when_ignored: Option<WhenIgnored>,
    /// Accept messages from other bots
    #[arg(long, optional_bool())]
    allow_bots: Option<bool>,
    /// How long a turn waits for a further message [default: 500 with a built-in connector, else 0]
    #[arg(long, value_name = "MILLISECONDS")]
    debounce_ms: Option<i32>,
}

impl RouteSettings {
    /// The API replaces trigger rules as a whole, so the flags are merged into `current`. Returns
    /// `None` if no trigger flag was passed.
    pub fn build_trigger_rules(
        &self,
        current: Option<TriggerRules>,
    ) -> anyhow::Result<Option<TriggerRulesInput>> {
        let flags = self.trigger.clone();
        let input = TriggerRulesInput {
            engage: flags.engage,
            pattern: flags.pattern,
            names: flags.names,
            include_senders: flags.include_senders,
            exclude_senders: flags.exclude_senders,
            sender_scope: flags.sender_scope,
            when_ignored: flags.when_ignored,
            allow_bots: flags.allow_bots,
            debounce_ms: flags.debounce_ms,
            ..Default::default()
        };
        if input == TriggerRulesInput::default() && !self.replace_trigger {
            return Ok(None);
        }
        let Some(current) = current.filter(|_| !self.replace_trigger) else {
            return Ok(Some(input));
        };
        if let Some(error) = current.error {
            return Err(bad_input(format!(
                "the stored trigger is invalid ({error}), so none of it can be kept; pass the \
                 whole trigger, with any sender lists, and --replace-trigger"
            )));
        }
        Ok(Some(TriggerRulesInput {
            // A new pattern without `engage` makes the server choose PATTERN.
            engage: input.engage.or(input.pattern.is_none().then_some(current.engage)),
            pattern: input.pattern.or(current.pattern),
            names: input.names.or(Some(current.names)),
            include_senders: input.include_senders.or(Some(current.include_senders)),
            exclude_senders: input.exclude_senders.or(Some(current.exclude_senders)),
            sender_scope: input.sender_scope.or(Some(current.sender_scope)),
            when_ignored: input.when_ignored.or(Some(current.when_ignored)),
            allow_bots: input.allow_bots.or(Some(current.allow_bots)),
            sticky_seconds: Some(current.sticky_seconds),
            sticky_thread_seconds: Some(current.sticky_thread_seconds),
            debounce_ms: input.debounce_ms.or(current.debounce_ms),
        }))
    }
}

pub fn format_trigger_rules(rules: &TriggerRules) -> Vec<Field> {
    vec![
        field("triggerRules.error", &rules.error),
        field("triggerRules.engage", rules.engage),
        field("triggerRules.pattern", &rules.pattern),
        field("triggerRules.names", &rules.names),
        field("triggerRules.includeSenders", &rules.include_senders),
        field("triggerRules.excludeSenders", &rules.exclude_senders),
        field("triggerRules.senderScope", rules.sender_scope),
        field("triggerRules.whenIgnored", rules.when_ignored),
        field("triggerRules.allowBots", rules.allow_bots),
        field("triggerRules.stickySeconds", rules.sticky_seconds),
        field("triggerRules.stickyThreadSeconds", rules.sticky_thread_seconds),
        field("triggerRules.debounceMs", rules.debounce_ms),
    ]
}
