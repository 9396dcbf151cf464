//! The senders that OpenClaw admits: in DMs, and in each guild and group.

use std::collections::{BTreeMap, BTreeSet};

use entity::SenderPolicy;
use serde_json::{Map, Value};

use super::config::{Id, Policy, Room};
use super::routes::normalize_account_id;
use super::scope::Scope;
use crate::{Import, list_id_forms, may_affect_routing};
use patchbay_core::routing::address::Address;

#[derive(Clone, PartialEq)]
pub struct Access {
    pub enabled: bool,
    /// It is disabled in OpenClaw itself, not because of an unsupported setting.
    pub is_disabled_in_source: bool,
    pub senders: Senders,
    /// The Discord roles whose holders are admitted too.
    pub roles: Vec<String>,
    pub needs_mention: bool,
    pub allow_bots: bool,
    /// Each top-level message counts as a thread of its own.
    pub threads_everything: bool,
}

#[derive(Clone, PartialEq)]
pub enum Senders {
    Everyone,
    Listed(BTreeSet<Address>),
    /// These, and whoever an operator approves.
    Paired(BTreeSet<Address>),
}

impl Senders {
    pub const NOBODY: Self = Self::Listed(BTreeSet::new());

    pub fn get_policy(&self) -> SenderPolicy {
        match self {
            Self::Everyone => SenderPolicy::Public,
            Self::Listed(_) => SenderPolicy::Strict,
            Self::Paired(_) => SenderPolicy::RequestApproval,
        }
    }

    pub fn admits(&self, sender: &Address) -> bool {
        match self {
            Self::Everyone => true,
            Self::Listed(senders) | Self::Paired(senders) => senders.contains(sender),
        }
    }
}

/// An id without the prefixes that OpenClaw accepts before it.
pub fn strip_id_prefix(platform: &str, id: &str) -> String {
    let id = Address::parse("id", &format!("{platform}:{id}"))
        .map(|address| address.id)
        .unwrap_or_default();
    let id = id.strip_circumfix("<@", '>').map_or(&*id, |id| id.trim_start_matches('!'));
    ["user:", "channel:", "group:"]
        .iter()
        .find_map(|kind| id.strip_prefix(kind))
        .unwrap_or(id)
        .to_owned()
}

/// Whether the settings of a Telegram topic or DM restrict its senders or tools, or select an agent.
fn restricts_access(settings: &Map<String, Value>) -> bool {
    settings.iter().any(|(key, value)| match key.as_str() {
        "enabled" | "allow" => *value == false,
        "agentId" | "topics" => true,
        key => may_affect_routing(key) || is_tool_policy(key),
    })
}

/// An agent has one tool policy, so a chat with a policy of its own is disabled.
pub fn is_tool_policy(key: &str) -> bool {
    matches!(key, "tools" | "toolsBySender")
}

impl Room {
    fn has_tool_policy(&self) -> bool {
        self.unknown_keys.keys().any(|key| is_tool_policy(key))
    }

    fn is_disabled(&self) -> bool {
        self.enabled == Some(false)
            || self.allow == Some(false)
            || self.group_policy == Some(Policy::Disabled)
    }

    fn get_senders(&self) -> Option<&Vec<Id>> {
        self.users.as_ref().or(self.allow_from.as_ref())
    }
}

impl Scope<'_> {
    fn build_access(&self, senders: Senders, enabled: bool, needs_mention: bool) -> Access {
        let enabled = enabled && self.channel.enabled != Some(false);
        Access {
            enabled,
            is_disabled_in_source: !enabled,
            senders,
            roles: Vec::new(),
            needs_mention,
            allow_bots: self.channel.allow_bots == true,
            threads_everything: self.platform() == "slack",
        }
    }

    pub fn get_dm_access(&self, import: &mut Import) -> Access {
        let policy = self.channel.dm_policy.unwrap_or(Policy::Pairing);
        let mut ids = self.channel.allow_from.clone().unwrap_or_default();
        if policy == Policy::Pairing {
            let paired = self.source.paired.iter().filter(|paired| {
                paired.channel_key == self.platform()
                    && Some(normalize_account_id(&paired.account_id)) == self.account
            });
            ids.extend(paired.map(|paired| paired.entry.clone()).filter(|id| id.0 != "*"));
        }
        let senders = match (policy, self.resolve_senders(import, &ids)) {
            (Policy::Pairing, Senders::Listed(listed)) => Senders::Paired(listed),
            (Policy::Disabled, _) => Senders::NOBODY,
            (_, senders) => senders,
        };
        if policy == Policy::Open && senders != Senders::Everyone {
            import.add_note(format!(
                "DMs on {} admit only listed senders: `dmPolicy: open` also requires `*` in `allowFrom`.",
                self.platform()
            ));
        }
        let is_restricted =
            self.channel.direct.values().chain(self.channel.dms.values()).any(restricts_access);
        if is_restricted {
            import.add_note(format!(
                "DMs on {} are disabled: `direct` or `dms` restricts individual DMs.",
                self.platform()
            ));
        }
        let access = self.build_access(senders, policy != Policy::Disabled, false);
        Access { enabled: access.enabled && !is_restricted, ..access }
    }

    /// `None` means a guild or a chat that the settings do not name.
    pub fn get_group_access(
        &self,
        import: &mut Import,
        guild: Option<&str>,
        chat: Option<&str>,
    ) -> Access {
        let (platform, guilds) = (self.platform(), &self.channel.guilds);
        let own_guild = guild.and_then(|id| guilds.get(id));
        let guild = own_guild.or(guilds.get("*"));
        let rooms = guild.map_or(&self.channel.groups, |guild| &guild.channels);
        let own =
            chat.and_then(|id| rooms.iter().find(|(key, _)| strip_id_prefix(platform, key) == id));
        let (own, wildcard) = (own.map(|(_, room)| room), rooms.get("*"));
        let layers: Vec<_> = [own, wildcard, guild].into_iter().flatten().collect();

        let policy =
            layers.iter().find_map(|room| room.group_policy).unwrap_or(self.get_group_policy());
        let open = policy == Policy::Open;
        let listed = own.or(wildcard).is_some();
        let admitted = match platform {
            "discord" if guilds.is_empty() => open,
            "discord" => guild.is_some() && (listed || rooms.is_empty()),
            "slack" => listed || open,
            "telegram" => listed || (open && rooms.is_empty()),
            _ => listed || rooms.is_empty(),
        };
        let roles = layers.iter().find_map(|room| room.roles.clone()).unwrap_or_default();
        let shared = self.channel.group_allow_from.as_ref().or(self.channel.allow_from.as_ref());
        let shared = shared.filter(|ids| !ids.is_empty());
        let by_rooms = matches!(platform, "discord" | "slack");
        let senders = match layers.iter().find_map(|room| room.get_senders()) {
            _ if !admitted => Senders::NOBODY,
            Some(ids) if !(by_rooms && ids.is_empty()) => self.resolve_senders(import, ids),
            _ if !roles.is_empty() => Senders::NOBODY,
            _ if open || by_rooms => Senders::Everyone,
            _ if shared.is_none() && own.is_some() && platform == "telegram" => Senders::Everyone,
            _ => shared.map_or(Senders::NOBODY, |ids| self.resolve_senders(import, ids)),
        };

        let mention =
            layers.iter().find_map(|room| room.require_mention).or(self.channel.require_mention);
        let is_disabled = policy == Policy::Disabled
            || [own.or(wildcard), guild].into_iter().flatten().any(Room::is_disabled);
        let mut access = self.build_access(senders, !is_disabled, mention.unwrap_or(true));
        if admitted && access.senders != Senders::Everyone {
            access.roles = roles.into_iter().map(|id| id.0).filter(|id| !id.is_empty()).collect();
        }
        let named = [(rooms, own.is_none()), (guilds, own_guild.is_none())];
        let by_name = named
            .into_iter()
            .filter(|(_, falls_back)| admitted && *falls_back)
            .find_map(|(map, _)| self.find_restricted_name(map));
        if let Some(cause) =
            find_unsupported_setting(&layers).or(by_name).filter(|_| access.enabled)
        {
            let subject = chat.map_or(format!("Other groups on {platform} are"), |id| {
                format!("{platform}:{id} is")
            });
            import.add_note(format!("{subject} disabled: {cause}."));
            access.enabled = false;
        }
        access
    }

    /// Messages carry ids, so an entry under a name can never be recognised.
    pub fn is_name(&self, key: &str) -> bool {
        let is_snowflake = |id: &str| id == "*" || id.bytes().all(|b| b.is_ascii_digit());
        match self.platform() {
            "discord" => !is_snowflake(key),
            "slack" => key != "*" && !is_slack_id(&strip_id_prefix("slack", key)),
            "matrix" => key.starts_with('#'),
            _ => false,
        }
    }

    fn find_restricted_name(&self, rooms: &BTreeMap<String, Room>) -> Option<String> {
        let is_restricted = |room: &Room| {
            room.is_disabled()
                || room.get_senders().is_some()
                || room.roles.is_some()
                || room.has_tool_policy()
        };
        let (name, _) =
            rooms.iter().find(|(key, room)| self.is_name(key) && is_restricted(room))?;
        Some(format!("`{name}` is restricted by name, and without its id it could be any of them"))
    }

    fn resolve_senders(&self, import: &mut Import, ids: &[Id]) -> Senders {
        let platform = self.platform();
        let mut listed = BTreeSet::new();
        for Id(id) in ids {
            let group = id.strip_prefix("accessGroup:");
            let members =
                group.and_then(|name| self.source.config.access_groups.get(name)?.members.as_ref());
            match members {
                None if id == "*" => return Senders::Everyone,
                None if group.is_some()
                    || id.contains("${")
                    || (platform == "telegram" && id.contains('@')) =>
                {
                    import.add_note(format!(
                        "`{id}` on {platform} is not admitted: only OpenClaw can resolve it to an id."
                    ));
                }
                None => listed.extend(list_id_forms(platform, &strip_id_prefix(platform, id))),
                Some(members) => {
                    let ids =
                        ["*", platform].into_iter().filter_map(|key| members.get(key)).flatten();
                    listed.extend(
                        ids.flat_map(|id| {
                            list_id_forms(platform, &strip_id_prefix(platform, &id.0))
                        }),
                    );
                }
            }
        }
        Senders::Listed(listed)
    }
}

fn is_slack_id(id: &str) -> bool {
    id.starts_with(['C', 'D', 'G'])
        && id.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit())
        && (id.len() >= 9 || id.bytes().any(|b| b.is_ascii_digit()))
}

fn find_unsupported_setting(layers: &[&Room]) -> Option<String> {
    let unknown = layers
        .iter()
        .flat_map(|room| room.unknown_keys.keys())
        .find(|key| may_affect_routing(key) || *key == "agentId");
    let by_topic = layers.iter().any(|room| room.topics.values().any(restricts_access));
    let has_tool_policy = layers.iter().any(|room| room.has_tool_policy());
    let tool_reason = "it has its own `tools` or `toolsBySender`, and an agent has one tool policy";
    (unknown.map(|key| format!("the key `{key}` is unknown")))
        .or(has_tool_policy.then(|| tool_reason.to_owned()))
        .or(by_topic.then(|| "its `topics` have agents, senders or tools of their own".to_owned()))
}
