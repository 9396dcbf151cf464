//! Bindings, in the order in which OpenClaw tries them.

use entity::SessionMode;

use super::access::{Access, Senders, strip_id_prefix};
use super::agents::{AgentList, ImportedAgent};
use super::config::{Binding, Config, DmScope, GroupScope, Id, Scopes};
use crate::{Import, may_affect_routing, slugify};
use patchbay_core::routing::address::{self, DEFAULT_ACCOUNT};
use patchbay_core::routing::trigger::{Engage, TriggerRules, WhenIgnored};

/// A binding, or the default agent. What is `None` or empty matches everything.
#[derive(Clone)]
pub struct Route {
    pub agent: ImportedAgent,
    pub platform: Option<String>,
    pub account: Option<String>,
    pub is_group: Option<bool>,
    pub peer: Option<String>,
    pub space: Option<String>,
    pub roles: Vec<String>,
    pub enabled: bool,
    scopes: Scopes,
    tier: u8,
}

pub fn normalize_account_id(id: &str) -> String {
    Some(slugify(id)).filter(|name| !name.is_empty()).unwrap_or_else(|| DEFAULT_ACCOUNT.to_owned())
}

pub fn build_routes(import: &mut Import, config: &Config, agent_list: &AgentList) -> Vec<Route> {
    let mut routes = Vec::new();
    for (index, binding) in config.bindings.iter().enumerate() {
        let mut note = |text: String| import.add_note(format!("bindings[{index}] {text}."));
        match Route::from_binding(binding, config, agent_list) {
            Ok((route, disable_reason)) => {
                if route.account.is_none() && route.peer.is_some() && route.is_group == Some(true) {
                    note("covers only the accounts that the file names; wire its group manually on any other".into());
                }
                routes.push(Route { enabled: disable_reason.is_none(), ..route });
                disable_reason
                    .into_iter()
                    .for_each(|disable_reason| note(format!("is disabled: {disable_reason}")));
            }
            Err(cause) => note(format!("is not imported: {cause}")),
        }
    }
    routes.sort_by_key(|route| route.tier);
    routes.extend(agent_list.default.iter().map(|agent| Route::match_all(agent, config)));
    if config.routing.is_some() {
        import.add_note(
            "Everything is disabled: `routing` is an older format; run `openclaw doctor --fix`."
                .into(),
        );
        routes.iter_mut().for_each(|route| route.enabled = false);
    }
    routes
}

impl Route {
    /// A route that matches every message.
    pub fn match_all(agent: &ImportedAgent, config: &Config) -> Self {
        Self {
            agent: agent.clone(),
            platform: None,
            account: None,
            is_group: None,
            peer: None,
            space: None,
            roles: Vec::new(),
            enabled: true,
            scopes: Scopes {
                dm_scope: config.session.dm_scope,
                group_scope: config.session.group_scope,
            },
            tier: u8::MAX,
        }
    }

    /// Returns the route and any reason to disable it, or the reason that it can never match.
    fn from_binding(
        binding: &Binding,
        config: &Config,
        agent_list: &AgentList,
    ) -> Result<(Self, Option<String>), String> {
        let matcher = &binding.r#match;
        let platform =
            address::platform("channel", &matcher.channel).map_err(|_| "it names no channel")?;
        let get_non_empty = |id: &Option<Id>| id.clone().map(|id| id.0).filter(|id| !id.is_empty());
        let (guild, team) = (get_non_empty(&matcher.guild_id), get_non_empty(&matcher.team_id));
        if guild.is_some() && team.is_some() && guild != team {
            return Err("no message is in both a guild and a team".to_owned());
        }
        let peer =
            matcher.peer.as_ref().map(|peer| match peer.kind.trim().to_lowercase().as_str() {
                _ if strip_id_prefix(&platform, &peer.id.0).is_empty() => Err("its peer has no id"),
                "direct" | "dm" => Ok((false, strip_id_prefix(&platform, &peer.id.0))),
                "group" | "channel" => Ok((true, strip_id_prefix(&platform, &peer.id.0))),
                _ => Err("its peer has an unknown kind"),
            });
        let (is_group, peer) = peer.transpose()?.unzip();
        let topic_of =
            peer.as_ref().and_then(|peer| Some(peer.split_once(":topic:")?.0.to_owned()));
        let account = get_non_empty(&matcher.account_id).unwrap_or_default();
        let account = (account != "*").then(|| normalize_account_id(&account));
        let roles: Vec<_> =
            matcher.roles.iter().map(|id| id.0.clone()).filter(|id| !id.is_empty()).collect();
        let tiers = [
            topic_of.is_some(),
            peer.as_ref().is_some_and(|peer| peer != "*"),
            peer.is_some(),
            guild.is_some() && !roles.is_empty(),
            guild.is_some(),
            team.is_some(),
            account.is_some(),
        ];

        let agent = agent_list.get(&binding.agent_id);
        let of_peer = matcher.peer.iter().flat_map(|peer| peer.unknown_keys.keys());
        let of_binding = binding.unknown_keys.keys().filter(|key| may_affect_routing(key));
        let unknown = matcher.unknown_keys.keys().chain(of_peer).chain(of_binding).next();
        let disable_reason = (unknown.map(|key| format!("its key `{key}` is unknown")))
            .or(binding
                .r#type
                .as_ref()
                .filter(|kind| *kind != "route")
                .map(|kind| format!("it is of type `{kind}`")))
            .or(topic_of
                .as_ref()
                .map(|_| "a topic cannot have an agent apart from its group".to_owned()))
            .or(agent.is_none().then(|| format!("there is no agent `{}`", binding.agent_id)));
        let (own, all) = (&binding.session, &config.session);
        let route = Self {
            platform: Some(platform),
            account,
            // A DM is in no guild.
            is_group: is_group.or(guild.is_some().then_some(true)),
            peer: topic_of.or(peer).filter(|peer| peer != "*"),
            space: guild.or(team),
            roles,
            scopes: Scopes {
                dm_scope: own.dm_scope.or(all.dm_scope),
                group_scope: own.group_scope.or(all.group_scope),
            },
            tier: tiers.iter().take_while(|matches| !**matches).count() as u8,
            ..Self::match_all(agent.unwrap_or(&agent_list.placeholder), config)
        };
        Ok((route, disable_reason))
    }

    /// An `account` of `None` means any account that the configuration does not name.
    pub fn matches_scope(
        &self,
        platform: Option<&str>,
        account: Option<&str>,
        is_group: bool,
    ) -> bool {
        self.platform.as_deref().is_none_or(|own| Some(own) == platform)
            && self.account.as_deref().is_none_or(|own| Some(own) == account)
            && self.is_group.is_none_or(|own| own == is_group)
    }

    pub fn get_session_mode(&self, is_group: bool) -> SessionMode {
        match (is_group, self.scopes.dm_scope.unwrap_or(DmScope::Main)) {
            (true, _) if self.scopes.group_scope == Some(GroupScope::Main) => {
                SessionMode::AgentShared
            }
            // A thread or a topic has its own session in OpenClaw.
            (true, _) => SessionMode::PerThread,
            (false, DmScope::Main) => SessionMode::AgentShared,
            (false, DmScope::PerPeer) => SessionMode::PerPerson,
            (false, DmScope::PerChannelPeer | DmScope::PerAccountChannelPeer) => {
                SessionMode::Shared
            }
        }
    }

    /// Whether a group's messages between mentions would be stored in sessions that never wake.
    fn loses_context(&self, access: &Access) -> bool {
        access.threads_everything && self.get_session_mode(true) == SessionMode::PerThread
    }

    /// Whether OpenClaw gives a person one session across a platform's accounts.
    pub fn joins_accounts(&self) -> bool {
        matches!(self.scopes.dm_scope, Some(DmScope::PerChannelPeer))
    }

    pub fn build_trigger_rules(&self, access: &Access) -> TriggerRules {
        let mut rules = TriggerRules { allow_bots: Some(access.allow_bots), ..Default::default() };
        if let Senders::Listed(senders) = &access.senders {
            rules.include_senders = Some(senders.iter().map(ToString::to_string).collect());
        }
        match access.needs_mention {
            true => {
                rules.names = Some(self.agent.names.clone());
                let accumulates = self.agent.keeps_context && !self.loses_context(access);
                rules.when_ignored = accumulates.then_some(WhenIgnored::Accumulate);
            }
            false => rules.engage = Some(Engage::Always),
        }
        rules
    }
}
