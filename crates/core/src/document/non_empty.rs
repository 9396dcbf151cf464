//! Keys that may be omitted but not empty. A template that left one empty would widen access.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::routing::trigger::{Engage, SenderScope, TriggerRules, WhenIgnored};

pub fn deserialize_condition<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<String>, D::Error> {
    let value = Option::<String>::deserialize(deserializer)?;
    let value = value.filter(|text| !text.trim().is_empty()).map(Some);
    value.ok_or_else(|| D::Error::custom("this condition is empty; fill it in or remove the key"))
}

pub fn deserialize_non_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let message =
        "this key has no value; fill it in or remove it, and quote text that starts with `#`";
    Option::deserialize(deserializer)?.map(Some).ok_or_else(|| D::Error::custom(message))
}

pub fn deserialize_trigger_rules<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<TriggerRules>, D::Error> {
    #[derive(Deserialize)]
    #[serde(transparent)]
    struct Wrapper(#[serde(with = "NonNullTriggerRules")] TriggerRules);

    Ok(Option::deserialize(deserializer)?.map(|Wrapper(rules)| rules))
}

/// Rejects the nulls that `TriggerRules` accepts as unset keys in the database column.
#[derive(Deserialize)]
#[serde(remote = "TriggerRules", rename_all = "camelCase", deny_unknown_fields)]
struct NonNullTriggerRules {
    #[serde(default, deserialize_with = "deserialize_non_null")]
    engage: Option<Engage>,
    #[serde(default, deserialize_with = "deserialize_non_null")]
    pattern: Option<String>,
    #[serde(default, deserialize_with = "deserialize_non_null")]
    names: Option<Vec<String>>,
    #[serde(default, deserialize_with = "deserialize_non_null")]
    include_senders: Option<Vec<String>>,
    #[serde(default, deserialize_with = "deserialize_non_null")]
    exclude_senders: Option<Vec<String>>,
    #[serde(default, deserialize_with = "deserialize_non_null")]
    sender_scope: Option<SenderScope>,
    when_ignored: Option<WhenIgnored>,
    allow_bots: Option<bool>,
    sticky_seconds: Option<i32>,
    sticky_thread_seconds: Option<i32>,
    debounce_ms: Option<i32>,
}
