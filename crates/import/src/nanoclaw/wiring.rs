//! One row of `messaging_group_agents`.

use entity::{SenderPolicy, SessionMode};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::pattern;
use super::source::WiringRow;
use patchbay_core::document::{Wiring, without_defaults};
use patchbay_core::routing::address::Address;
use patchbay_core::routing::trigger::{Engage, SenderScope, TriggerRules, WhenIgnored};

const THREADED_PLATFORMS: [&str; 8] =
    ["slack", "discord", "github", "linear", "teams", "gchat", "googlechat", "webex"];

/// The properties of a chat that its wirings depend on.
pub struct ChatContext<'a> {
    pub platform: &'a str,
    pub is_group: bool,
    pub policy: SenderPolicy,
    /// An unknown column of the chat that may affect routing.
    pub unknown_column: Option<&'a String>,
    /// Whether a sender has a role that applies to the wiring's agent.
    pub has_role: &'a dyn Fn(&Address) -> bool,
}

/// The `trigger_rules` column of older files.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct LegacyRules {
    pattern: Option<String>,
    requires_trigger: Option<bool>,
    mention_only: Option<bool>,
    include_senders: Option<Vec<String>>,
    exclude_senders: Option<Vec<String>>,
}

/// Returns the wiring and its notes. Each note is the predicate of a sentence about the wiring.
pub fn convert(row: &WiringRow, context: &ChatContext) -> (Wiring, Vec<String>) {
    let mut converter = WiringConverter { row, context, notes: Vec::new(), enabled: true };
    let is_metadata = |column: &&String| *column == "id" || column.ends_with("_at");
    for column in
        row.unknown_keys.keys().filter(|column| !is_metadata(column)).chain(context.unknown_column)
    {
        converter.disable(format!("the column `{column}` is unknown"));
    }
    let mut rules = match &row.engage_mode {
        Some(mode) => converter.convert_engage_columns(mode),
        None => converter.convert_legacy_rules(),
    };
    let session_mode = Some(converter.convert_session_mode());
    if !converter.enabled {
        // Enabling the wiring without a new trigger must not admit messages that NanoClaw ignored.
        rules.engage = Some(Engage::Never);
    }
    let wiring = Wiring {
        session_mode,
        session_name: None,
        trigger_rules: without_defaults(rules),
        priority: row.priority,
        // In NanoClaw every triggered wiring wakes its agent, and priority only orders them.
        fallthrough: Some(true),
        enabled: Some(converter.enabled),
        if_missing: (!converter.enabled).then_some(true),
    };
    (wiring, converter.notes)
}

struct WiringConverter<'a> {
    row: &'a WiringRow,
    context: &'a ChatContext<'a>,
    notes: Vec<String>,
    enabled: bool,
}

impl WiringConverter<'_> {
    fn disable(&mut self, cause: String) {
        self.enabled = false;
        self.notes.push(format!("is disabled: {cause}"));
    }

    /// Maps `value` through `choices`, whose first element is the column's default.
    fn parse_choice<T: Copy>(
        &mut self,
        column: &str,
        value: Option<&str>,
        choices: &[(&str, T)],
    ) -> T {
        let value = value.unwrap_or(choices[0].0);
        let choice = choices.iter().find(|(name, _)| *name == value);
        if choice.is_none() {
            self.disable(format!("its {column} is the unknown `{value}`"));
        }
        choice.unwrap_or(&choices[0]).1
    }

    fn convert_session_mode(&mut self) -> SessionMode {
        let modes = [SessionMode::Shared, SessionMode::PerThread, SessionMode::AgentShared];
        let modes = modes.map(|mode| (mode.as_str(), mode));
        let configured =
            self.parse_choice("session_mode", self.row.session_mode.as_deref(), &modes);
        let threads = self.row.threads != Some(0);
        let threaded =
            threads && self.context.is_group && THREADED_PLATFORMS.contains(&self.context.platform);
        let mode = match configured {
            SessionMode::Shared if threaded => SessionMode::PerThread,
            SessionMode::PerThread if !threads => SessionMode::Shared,
            configured => configured,
        };
        if mode != configured {
            self.notes.push(format!(
                "is {mode}, because that is how NanoClaw ran this {configured} wiring"
            ));
        }
        mode
    }

    fn convert_engage_columns(&mut self, mode: &str) -> TriggerRules {
        let row = self.row;
        let modes = [("mention", Engage::Mention), ("mention-sticky", Engage::MentionSticky)];
        let rules = match mode {
            "pattern" => self.convert_pattern(row.engage_pattern.as_deref().unwrap_or("")),
            _ => build_trigger_rules(self.parse_choice("engage_mode", Some(mode), &modes)),
        };
        let scopes = [("all", SenderScope::All), ("known", SenderScope::Known)];
        let policies = [("drop", WhenIgnored::Drop), ("accumulate", WhenIgnored::Accumulate)];
        let policy = row.ignored_message_policy.as_deref();
        TriggerRules {
            sender_scope: Some(self.parse_choice(
                "sender_scope",
                row.sender_scope.as_deref(),
                &scopes,
            )),
            when_ignored: Some(self.parse_choice("ignored_message_policy", policy, &policies)),
            ..rules
        }
    }

    fn convert_legacy_rules(&mut self) -> TriggerRules {
        let (legacy, scope) = (self.parse_legacy_rules(), self.row.response_scope.as_deref());
        let always = legacy.requires_trigger == Some(false) || scope == Some("all");
        let rules = match legacy.pattern.as_deref().filter(|pattern| !pattern.is_empty()) {
            Some(pattern) => self.convert_pattern(pattern),
            None if always && legacy.mention_only != Some(true) => {
                build_trigger_rules(Engage::Always)
            }
            None => build_trigger_rules(Engage::Mention),
        };
        let (all, known) = (SenderScope::All, SenderScope::Known);
        let scopes = [("all", all), ("triggered", all), ("allowlisted", known)];
        let sender_scope = self.parse_choice("response_scope", scope, &scopes);

        let mut included = self.parse_senders(legacy.include_senders);
        // `includeSenders` makes a sender known in Patchbay, while NanoClaw also required a role.
        if !included.is_empty()
            && (self.context.policy != SenderPolicy::Public || sender_scope == known)
        {
            for unknown_sender in included.extract_if(.., |sender| !(self.context.has_role)(sender))
            {
                self.notes.push(format!("does not include {unknown_sender}, who has no role"));
            }
            if included.is_empty() {
                self.disable("NanoClaw rejected all of its includeSenders".to_owned());
            }
        }
        let format_addresses =
            |list: Vec<Address>| Some(list.iter().map(ToString::to_string).collect());
        TriggerRules {
            sender_scope: Some(sender_scope),
            include_senders: format_addresses(included),
            exclude_senders: format_addresses(self.parse_senders(legacy.exclude_senders)),
            ..rules
        }
    }

    fn parse_legacy_rules(&mut self) -> LegacyRules {
        let json = self.row.trigger_rules.as_deref().filter(|json| !json.trim().is_empty());
        let Ok(object) = serde_json::from_str::<Map<String, Value>>(json.unwrap_or("{}")) else {
            self.notes.push("ignores its malformed trigger_rules, as NanoClaw did".to_owned());
            return LegacyRules::default();
        };
        serde_path_to_error::deserialize(Value::Object(object)).unwrap_or_else(|error| {
            self.disable(format!("in its trigger_rules, {error}"));
            LegacyRules::default()
        })
    }

    fn parse_senders(&mut self, list: Option<Vec<String>>) -> Vec<Address> {
        let platform = self.context.platform;
        let addresses = list.into_iter().flatten().filter_map(|sender| {
            let bare = |_| Address::parse("sender", &format!("{platform}:{sender}"));
            let address = Address::parse("sender", &sender).or_else(bare);
            address.map_err(|_| self.disable(format!("{sender:?} is not a valid sender"))).ok()
        });
        addresses.collect()
    }

    fn convert_pattern(&mut self, source: &str) -> TriggerRules {
        if matches!(source, "" | ".") {
            return build_trigger_rules(Engage::Always);
        }
        let pattern = pattern::from_javascript(source);
        let pattern =
            pattern.map_err(|cause| self.disable(format!("its pattern `{source}` {cause}")));
        TriggerRules { pattern: pattern.ok(), ..Default::default() }
    }
}

fn build_trigger_rules(engage: Engage) -> TriggerRules {
    TriggerRules { engage: Some(engage), ..Default::default() }
}
