//! Triggerfish, whose `triggerfish.yaml` assigns channels to each agent.

mod people;
mod schema;
mod source;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use entity::{SenderPolicy, SessionMode};

pub use source::read;

use self::source::{AgentEntry, Agents, Channel, GroupMode, Source};
use super::{Import, InstructionSource, may_affect_routing, omit_default_account};
use patchbay_core::document::{Account, Agent, Chat, Rule, Wiring};
use patchbay_core::routing::address::{self, Address, DEFAULT_ACCOUNT};
use patchbay_core::routing::trigger::{Engage, TriggerRules};

pub fn convert(source: &Source) -> Import {
    let mut import = Import::default();
    let no_agents = Agents::default();
    let agents = source.agents.as_ref().unwrap_or(&no_agents);
    let (mut targets, default) = add_agents(&mut import, source, agents);

    // The top-level `policy` restricts tools, not routing.
    let mut keys =
        source.unknown_keys.keys().filter(|key| *key != "policy").chain(agents.unknown_keys.keys());
    let unknown = keys.find(|key| may_affect_routing(key));
    if let Some(key) = unknown {
        import.add_note(format!(
            "Every rule is disabled: `{key}` may route messages in a way that is unknown here."
        ));
    }
    let mut channels = BTreeMap::new();
    for (name, channel) in source.channels.iter().flatten() {
        channels.extend(parse_channel_name(&mut import, name).map(|key| (key, channel)));
    }
    route_default_accounts(&mut import, &mut targets, &mut channels);
    for key @ (platform, _) in channels.keys() {
        let platform_target = targets.get(&(platform.clone(), None)).unwrap_or(&default).clone();
        targets.entry(key.clone()).or_insert(platform_target);
    }
    targets.insert((None, None), default);

    let (unconfigured, mut accounts) = (Channel::default(), BTreeSet::new());
    let routes = targets.into_iter().map(|((platform, account), target)| {
        let configured = |account| channels.get(&(platform.clone(), account)).copied();
        let channel = configured(account.clone()).or(configured(None)).unwrap_or(&unconfigured);
        let people = people::list_people(platform.as_deref().unwrap_or_default(), channel);
        Route { platform, account, target, channel, people }
    });
    let routes: Vec<_> = routes.collect();
    for route in &routes {
        let Route { platform, account, target, channel, .. } = route;
        // The default account's own route takes precedence over the route of its platform.
        let own = Some(route.get_account_name().to_owned());
        let has_account_route = *account != own
            && routes.iter().any(|other| other.platform == *platform && other.account == own);
        let mut enabled = target.enabled && unknown.is_none() && !route.is_disabled_in_source();
        if let Some(name) = platform {
            if let Some(key) = channel.unknown_keys.keys().find(|key| may_affect_routing(key)) {
                import.add_note(format!(
                    "The rules for {name} are disabled: its key `{key}` is unknown."
                ));
                enabled = false;
            }
            let level = channel.classification.map(|level| level.0);
            if !has_account_route {
                accounts.insert((name.clone(), route.get_account_name().to_owned(), level));
            }
        }
        let rule = Rule {
            agent: target.slug.clone(),
            channel_type: platform.clone(),
            account: account.clone(),
            session_mode: Some(SessionMode::PerPerson),
            sender_policy: Some(choose_sender_policy(&mut import, channel)),
            trigger_rules: Some(build_trigger_rules(GroupMode::Always, &[])),
            enabled: Some(enabled),
            if_missing: (!enabled && !route.is_disabled_in_source()).then_some(true),
            ..Default::default()
        };
        let named_senders = people::grant_roles(&mut import, route, &routes);
        tools::restrict_for_non_owners(&mut import, route);
        if !has_account_route {
            add_groups(&mut import, &rule, route, &named_senders);
        }
        let group_rule = route.get_default_group_mode().map(|mode| Rule {
            is_group: Some(true),
            trigger_rules: Some(build_trigger_rules(mode, &route.list_owner_identities())),
            ..rule.clone()
        });
        // A rule that names a sender outranks every account's rule, so it needs an account too.
        for rule in group_rule.into_iter().chain([rule]) {
            let named = named_senders.iter().filter(|_| !has_account_route).map(|sender| Rule {
                sender: Some(sender.clone()),
                account: own.clone(),
                ..rule.clone()
            });
            import.document.rules.extend(named);
            import.document.rules.push(rule);
        }
    }
    let accounts = accounts.into_iter().map(|(channel_type, account, classification)| Account {
        channel_type,
        account: omit_default_account(&account),
        name: None,
        classification,
    });
    import.document.accounts = accounts.collect();
    import.report_unimported_keys("", &source.tree, &schema::CONFIG);
    import
}

#[derive(Clone)]
struct Target {
    slug: String,
    enabled: bool,
    /// The agent is disabled in Triggerfish itself.
    is_disabled_in_source: bool,
}

/// A platform and account, with its agent and the settings that apply to it.
struct Route<'a> {
    platform: Option<String>,
    account: Option<String>,
    target: Target,
    channel: &'a Channel,
    people: people::People,
}

impl Route<'_> {
    fn get_account_name(&self) -> &str {
        self.account.as_deref().unwrap_or(DEFAULT_ACCOUNT)
    }

    fn get_default_group_mode(&self) -> Option<GroupMode> {
        let is_google_chat = self.platform.as_deref() == Some("googlechat");
        self.channel.default_group_mode.or(is_google_chat.then_some(GroupMode::MentionedOnly))
    }

    fn list_owner_identities(&self) -> Vec<Address> {
        people::list_owner_identities(self.platform.as_deref().unwrap_or_default(), self.channel)
    }

    fn is_disabled_in_source(&self) -> bool {
        self.target.is_disabled_in_source || self.channel.enabled == Some(false)
    }
}

/// A platform and an account; `None` is any.
type AccountKey = (Option<String>, Option<String>);
type Targets = BTreeMap<AccountKey, Target>;

/// Parses `PLATFORM` or `PLATFORM-ACCOUNT`.
fn parse_channel_name(import: &mut Import, channel: &str) -> Option<AccountKey> {
    let (platform, account) = channel.split_once('-').unwrap_or((channel, ""));
    let account = Some(account.trim().to_owned()).filter(|account| !account.is_empty());
    let platform = address::platform("channels", platform).ok();
    if platform.is_none() {
        import.add_note(format!("The channel `{channel}` is not imported: it names no platform."));
    }
    platform.is_some().then_some((platform, account))
}

/// Returns the agent of each channel that an agent lists, and the default agent.
fn add_agents(import: &mut Import, source: &Source, agents: &Agents) -> (Targets, Target) {
    let implicit_entries =
        [AgentEntry { id: agents.default.clone().unwrap_or("main".into()), ..Default::default() }];
    let entries = if agents.list.is_empty() { &implicit_entries[..] } else { &agents.list };
    let primary_model = source.tree["models"]["primary"]["model"].as_str();
    import.unsupported_paths.extend(["TRIGGER.md", "skills"]);
    import.unsupported_paths.extend((entries.len() > 1).then_some("SPINE.md"));
    let (mut targets, mut agent_targets) = (Targets::new(), Vec::new());
    for entry in entries {
        let slug = import.allocate_slug(&entry.id);
        let agent = Agent {
            name: entry.name.clone(),
            description: entry.description.clone(),
            model: entry.model.as_deref().or(primary_model).map(str::to_owned),
            classification_ceiling: entry.classification_ceiling.map(|level| level.0),
            ..Default::default()
        };
        import.document.agents.insert(slug.clone(), agent);
        tools::convert_tools(import, source, entry, &slug);
        let names = [&entry.id, &slug].map(|name| Path::new(name).file_name().unwrap_or_default());
        let own_directories = ["workspace", "workspaces"]
            .into_iter()
            .flat_map(|parent| names.map(|name| Path::new(parent).join(name)));
        import.instruction_sources.push(InstructionSource {
            agent: Some(slug.clone()),
            directories: own_directories.chain((entries.len() == 1).then(PathBuf::new)).collect(),
            file_names: &[&["SPINE.md"]],
            configured_path: format!("workspace/{}/SPINE.md", entry.id),
        });

        let is_disabled_in_source = entry.enabled == Some(false);
        let mut target = Target { slug: slug.clone(), enabled: true, is_disabled_in_source };
        if let Some(key) = entry.unknown_keys.keys().find(|key| may_affect_routing(key)) {
            import.add_note(format!(
                "The rules for `{slug}` are disabled: its key `{key}` is unknown."
            ));
            target.enabled = false;
        }
        for name in &entry.channels {
            let Some(account_key) = parse_channel_name(import, name) else { continue };
            let first = targets.entry(account_key).or_insert_with(|| target.clone());
            if first.slug != slug {
                import.add_note(format!(
                    "`{name}` goes to `{}`, which lists it before `{slug}`.",
                    first.slug
                ));
            }
        }
        agent_targets.push(target);
    }
    let Some(name) = &agents.default else { return (targets, agent_targets.swap_remove(0)) };
    let position = entries.iter().position(|entry| entry.id.eq_ignore_ascii_case(name));
    let mut default = agent_targets.swap_remove(position.unwrap_or(0));
    if position.is_none() {
        import.add_note(format!("The default rule is disabled: no agent is called `{name}`."));
        default.enabled = false;
    }
    (targets, default)
}

/// `discord-server` is often only a label for the one Discord bot, to which `patchbay init` gives
/// the account `default`. Messages to that account must not fall back to the default agent.
fn route_default_accounts(
    import: &mut Import,
    targets: &mut Targets,
    channels: &mut BTreeMap<AccountKey, &Channel>,
) {
    let mut by_platform: BTreeMap<String, Vec<(Option<String>, Target)>> = BTreeMap::new();
    for ((platform, account), target) in targets.iter() {
        let claims = by_platform.entry(platform.clone().unwrap_or_default()).or_default();
        claims.push((account.clone(), target.clone()));
    }
    for (platform, claims) in by_platform {
        let build_key =
            |account: Option<&str>| (Some(platform.clone()), account.map(str::to_owned));
        let default_key = build_key(Some(DEFAULT_ACCOUNT));
        let is_claimed =
            targets.contains_key(&build_key(None)) || targets.contains_key(&default_key);
        let is_separate_bot = channels.contains_key(&default_key)
            || (channels.contains_key(&build_key(None))
                && claims
                    .iter()
                    .all(|(account, _)| channels.contains_key(&build_key(account.as_deref()))));
        if is_claimed || is_separate_bot {
            continue;
        }
        let (account, mut target) = claims[0].clone();
        if claims.len() == 1 {
            let (name, slug) = (account.as_deref().unwrap_or_default(), &target.slug);
            import.add_note(format!(
                "The {platform} accounts `{name}` and `default` both go to `{slug}`, \
                 because `{platform}-{name}` is the only {platform} channel that an agent lists."
            ));
            if let Some(channel) = channels.get(&build_key(Some(name))).copied() {
                channels.insert(default_key.clone(), channel);
            }
        } else {
            import.add_note(format!(
                "The rule for the {platform} account `default` is disabled: \
                 it could be any of the {platform} accounts that the agents list."
            ));
            target.enabled = false;
        }
        targets.insert(default_key, target);
    }
}

fn choose_sender_policy(import: &mut Import, channel: &Channel) -> SenderPolicy {
    match channel.respond_to_unclassified {
        Some(true) if !channel.pairing => SenderPolicy::Public,
        Some(false) if !channel.pairing => SenderPolicy::Strict,
        // Triggerfish denies tools to unknown senders; a Patchbay agent has one policy for all.
        _ => {
            import.add_note(
                "Unknown senders wait for approval, unless their channel sets \
                 `respond_to_unclassified`. An approved sender can use the agent's tools."
                    .into(),
            );
            SenderPolicy::RequestApproval
        }
    }
}

/// Adds a chat for each group that the channel names.
fn add_groups(import: &mut Import, rule: &Rule, route: &Route, admitted: &[String]) {
    let Route { platform: Some(platform), channel, .. } = route else { return };
    let (owner, default_mode) = (route.list_owner_identities(), route.get_default_group_mode());
    for (id, group) in &channel.groups {
        let chat = address::jid(platform, id);
        let unknown = group.unknown_keys.keys().find(|key| may_affect_routing(key));
        if let Some(key) = unknown {
            import.add_note(format!("{chat} is disabled: its key `{key}` is unknown."));
        }
        let is_disabled_in_source = route.is_disabled_in_source() || group.enabled == Some(false);
        let enabled = rule.enabled == Some(true) && unknown.is_none() && !is_disabled_in_source;
        let mode = group.mode.or(default_mode).unwrap_or(GroupMode::Always);
        let wiring = Wiring {
            session_mode: rule.session_mode,
            trigger_rules: Some(build_trigger_rules(mode, &owner)),
            enabled: Some(enabled),
            if_missing: (!enabled && !is_disabled_in_source).then_some(true),
            ..Default::default()
        };
        import.document.chats.push(Chat {
            chat,
            account: rule.account.clone(),
            is_group: Some(true),
            sender_policy: rule.sender_policy,
            classification: group.classification.map(|level| level.0),
            admitted_senders: admitted.to_vec(),
            wirings: [(rule.agent.clone(), wiring)].into(),
            ..Default::default()
        });
    }
}

fn build_trigger_rules(mode: GroupMode, owner: &[Address]) -> TriggerRules {
    let (engage, include_senders) = match mode {
        GroupMode::Always => (Engage::Always, None),
        GroupMode::MentionedOnly => (Engage::Mention, None),
        GroupMode::OwnerOnly if owner.is_empty() => (Engage::Never, None),
        GroupMode::OwnerOnly => {
            (Engage::Always, Some(owner.iter().map(ToString::to_string).collect()))
        }
    };
    TriggerRules { engage: Some(engage), include_senders, ..Default::default() }
}
