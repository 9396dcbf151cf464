//! The settings that apply to each platform and account.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::access::is_tool_policy;
use super::config::{Channel, Id, Policy};
use super::routes::{Route, normalize_account_id};
use super::source::Source;
use crate::{Import, may_affect_routing};
use patchbay_core::routing::address::{self, DEFAULT_ACCOUNT};

/// One account, or with `None`, all the accounts or platforms that the configuration does not name.
pub struct Scope<'a> {
    pub source: &'a Source,
    pub platform: Option<String>,
    pub account: Option<String>,
    pub channel: Channel,
}

/// Returns the global scope, then each platform followed by its accounts.
pub fn build_scopes<'a>(
    import: &mut Import,
    source: &'a Source,
    routes: &[Route],
) -> Vec<Scope<'a>> {
    let channels = &source.config.channels;
    let configured = channels
        .iter()
        .filter(|(name, _)| !["defaults", "modelByChannel"].contains(&name.as_str()));
    let mut roots = BTreeMap::new();
    for (name, root) in configured {
        match address::platform("channel", name) {
            Ok(platform) => roots.extend([(platform, root)]),
            Err(_) => {
                import.add_note(format!("Not imported: `channels.{name}`, whose name is invalid."))
            }
        }
    }
    let broadcast = source.config.broadcast.keys().filter(|key| *key != "strategy");
    let broadcast = broadcast
        .filter_map(|key| super::chats::parse_broadcast_key(key))
        .map(|chat| chat.platform);
    for platform in routes.iter().filter_map(|route| route.platform.clone()).chain(broadcast) {
        roots.entry(platform).or_insert(&Value::Null);
    }

    let mut scopes =
        vec![Scope { source, platform: None, account: None, channel: Channel::default() }];
    for (platform, root) in roots {
        let listed = root["accounts"].as_object().into_iter().flatten();
        let listed: BTreeMap<_, _> =
            listed.map(|(id, own)| (normalize_account_id(id), own)).collect();
        let bound = routes.iter().filter(|route| route.platform.as_ref() == Some(&platform));
        let accounts: BTreeSet<_> = (bound.filter_map(|route| route.account.clone()))
            .chain(listed.keys().cloned())
            .chain([DEFAULT_ACCOUNT.to_owned()])
            .collect();
        for account in [None].into_iter().chain(accounts.into_iter().map(Some)) {
            let own = account.as_ref().and_then(|account| listed.get(account).copied());
            // WhatsApp's accounts inherit from its default account too.
            let inherited = listed.get(DEFAULT_ACCOUNT).copied().filter(|_| platform == "whatsapp");
            let defaults = channels.get("defaults").filter(|_| !root.is_null());
            let defaults =
                defaults.map(|defaults| json!({ "groupPolicy": defaults["groupPolicy"] }));
            let layers = [defaults.as_ref(), Some(root), inherited, own];
            let channel = merge_settings(&platform, root, layers.into_iter().flatten())
                .unwrap_or_else(|cause| {
                    let name = account.as_ref().filter(|_| own.is_some());
                    let name = name
                        .map_or(platform.clone(), |name| format!("{platform} account `{name}`"));
                    import.add_note(format!("The rules for {name} are disabled: {cause}."));
                    Channel { enabled: Some(false), ..Default::default() }
                });
            if channel.allow_bots.is_string() {
                import.add_note(format!(
                    "Bots on {platform} are ignored: `allowBots` is imported only if it is `true`."
                ));
            }
            scopes.push(Scope { source, platform: Some(platform.clone()), account, channel });
        }
    }
    scopes
}

/// A key in a later layer replaces the whole value of an earlier layer.
fn merge_settings<'a>(
    platform: &str,
    root: &Value,
    layers: impl Iterator<Item = &'a Value>,
) -> Result<Channel, String> {
    let merged: Map<_, _> = layers.flat_map(|layer| normalize_keys(platform, layer)).collect();
    let channel = serde_path_to_error::deserialize(Value::Object(merged));
    let mut channel: Channel = channel.map_err(|error| error.to_string())?;
    if let Some(key) = channel.unknown_keys.keys().find(|key| may_affect_routing(key)) {
        return Err(format!("its key `{key}` is unknown"));
    }
    if let Some(key) = channel.unknown_keys.keys().find(|key| is_tool_policy(key)) {
        return Err(format!("it has its own `{key}`, and an agent has one tool policy"));
    }
    if root["enabled"] == false {
        channel.enabled = Some(false);
    }
    // On Telegram, an account's `*` does not override the channel's `allowFrom`.
    let everyone = Id("*".to_owned());
    if platform == "telegram"
        && let Ok(channel_list) = serde_json::from_value::<Vec<Id>>(root["allowFrom"].clone())
        && !channel_list.is_empty()
        && !channel_list.contains(&everyone)
        && channel.allow_from.as_ref().is_some_and(|own| own.contains(&everyone))
    {
        channel.allow_from = Some(channel_list);
    }
    Ok(channel)
}

/// Renames the keys that differ between platforms and releases.
fn normalize_keys(platform: &str, layer: &Value) -> Map<String, Value> {
    let mut keys = layer.as_object().cloned().unwrap_or_default();
    let rooms = if platform == "slack" { "channels" } else { "rooms" };
    let dm = &layer["dm"];
    for (key, older) in
        [("dmPolicy", &dm["policy"]), ("allowFrom", &dm["allowFrom"]), ("groups", &layer[rooms])]
    {
        keys.entry(key).or_insert_with(|| older.clone());
    }
    if dm["enabled"] == false {
        keys.insert("dmPolicy".to_owned(), "disabled".into());
    }
    keys.retain(|_, value| !value.is_null());
    keys
}

impl Scope<'_> {
    pub fn platform(&self) -> &str {
        self.platform.as_deref().unwrap_or_default()
    }

    pub fn get_group_policy(&self) -> Policy {
        self.channel.group_policy.unwrap_or(Policy::Allowlist)
    }

    /// The routes that can match a DM or a group message in this scope, in order of precedence.
    pub fn filter_routes<'r>(&self, routes: &'r [Route], is_group: bool) -> Vec<&'r Route> {
        let (platform, account) = (self.platform.as_deref(), self.account.as_deref());
        routes.iter().filter(|route| route.matches_scope(platform, account, is_group)).collect()
    }
}
