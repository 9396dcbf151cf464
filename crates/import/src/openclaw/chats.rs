//! The chats that the configuration names, with their wirings.

use std::collections::{BTreeMap, BTreeSet};

use super::access::{Access, Senders, strip_id_prefix};
use super::agents::AgentList;
use super::config::Broadcast;
use super::routes::Route;
use super::rules::take_until_unconditional;
use super::scope::Scope;
use crate::{Import, list_id_forms, omit_default_account};
use patchbay_core::document::{Alias, Chat, Wiring, without_defaults};
use patchbay_core::routing::address::{Address, jid};

/// A key of `broadcast` that names no channel is on WhatsApp.
pub fn parse_broadcast_key(key: &str) -> Option<Address> {
    let address = Address::parse("broadcast", key).ok();
    address.or_else(|| list_id_forms("whatsapp", key).into_iter().next())
}

fn is_group_address(Address { platform, id }: &Address) -> bool {
    match platform.as_str() {
        "whatsapp" => id.ends_with("@g.us"),
        "telegram" => id.starts_with('-'),
        "slack" => !id.starts_with(['D', 'U']),
        _ => !id.starts_with('+'),
    }
}

pub fn add_chats(import: &mut Import, scope: &Scope, routes: &[Route], agent_list: &AgentList) {
    let (platform, Some(account)) = (scope.platform(), &scope.account) else { return };
    let broadcasts = collect_broadcasts(import, scope, agent_list);
    let routes = scope.filter_routes(routes, true);
    let mut by_peer: BTreeMap<_, Vec<_>> = BTreeMap::new();
    routes.iter().for_each(|route| by_peer.entry(route.peer.as_ref()).or_default().push(*route));

    // Each chat's id, with the guild that lists it.
    let mut named: BTreeMap<String, Option<&str>> = BTreeMap::new();
    named.extend(
        by_peer.keys().flatten().copied().chain(broadcasts.keys()).map(|id| (id.clone(), None)),
    );
    let guilds =
        scope.channel.guilds.iter().map(|(id, guild)| (Some(id.as_str()), &guild.channels));
    for (guild, rooms) in guilds.chain([(None, &scope.channel.groups)]) {
        let keys = rooms.keys().filter(|key| *key != "*");
        for name in keys.clone().map(String::as_str).chain(guild).filter(|key| scope.is_name(key)) {
            import.add_note(format!(
                "`{name}` on {platform} looks like a name; only an id will match here."
            ));
        }
        named.extend(
            keys.map(|key| (strip_id_prefix(platform, key), guild.filter(|id| *id != "*"))),
        );
    }

    for (id, guild) in named.iter().filter(|(id, _)| !id.is_empty()) {
        let name = jid(platform, id);
        let (bound, broadcast) = (by_peer.get(&Some(id)), broadcasts.get(id));
        let is_group = broadcast.is_none() || is_group_address(&Address::new(platform, id));
        let guild = guild.or_else(|| bound?.iter().find_map(|route| route.space.as_deref()));
        let mut access = if is_group {
            resolve_chat_access(import, scope, guild, id)
        } else {
            scope.get_dm_access(import)
        };
        if bound.is_none()
            && broadcast.is_none()
            && access == scope.get_group_access(import, guild, None)
        {
            continue;
        }
        if !access.roles.is_empty() {
            import.add_note(format!(
                "{name} admits only its listed users: a wiring cannot admit a role."
            ));
            access.enabled &= access.senders != Senders::NOBODY;
        } else if access.enabled && access.senders == Senders::NOBODY {
            import.add_note(format!("{name} admits nobody, as in OpenClaw."));
        }
        let matching_routes = [bound, by_peer.get(&None)].into_iter().flatten().flatten().copied();
        let routes = broadcast.cloned().unwrap_or_else(|| {
            select_route(import, &name, matching_routes, guild).into_iter().collect()
        });
        let mut chat = build_chat(&routes, &access, is_group);
        let mut addresses =
            if is_group { vec![Address::new(platform, id)] } else { list_id_forms(platform, id) };
        let account = omit_default_account(account);
        chat.aliases = addresses
            .drain(1..)
            .map(|other| Alias { chat: other.to_string(), account: account.clone() })
            .collect();
        import.document.chats.push(Chat { chat: addresses[0].to_string(), account, ..chat });
    }
}

/// Returns a route for each agent of each broadcast, by chat id.
fn collect_broadcasts(
    import: &mut Import,
    scope: &Scope,
    agent_list: &AgentList,
) -> BTreeMap<String, Vec<Route>> {
    let config = &scope.source.config;
    let mut broadcasts = BTreeMap::new();
    for (key, entry) in &config.broadcast {
        let (Broadcast::Agents(agents) | Broadcast::Thread { agents }) = entry else { continue };
        let Some(address) =
            parse_broadcast_key(key).filter(|address| address.platform == scope.platform())
        else {
            continue;
        };
        if agents.len() > 1 && key.contains(':') {
            import.add_note(format!(
                "In {address} all agents answer once, whichever of them is mentioned."
            ));
        }
        let mut routes = Vec::new();
        for id in agents {
            match agent_list.get(id) {
                Some(agent) => routes.push(Route::match_all(agent, config)),
                None => import.add_note(format!(
                    "The broadcast to {address} omits the unknown agent `{id}`."
                )),
            }
        }
        if let Some(address) = list_id_forms(&address.platform, &address.id)
            .into_iter()
            .next()
            .filter(|_| !routes.is_empty())
        {
            broadcasts.insert(address.id, routes);
        }
    }
    broadcasts
}

/// A Discord channel of an unknown guild has a known access only if all guilds agree.
fn resolve_chat_access(
    import: &mut Import,
    scope: &Scope,
    guild: Option<&str>,
    id: &str,
) -> Access {
    let guilds = scope.channel.guilds.iter().filter(|_| guild.is_none());
    let possible = guilds.filter(|(_, guild)| {
        guild.channels.is_empty() || ["*", id].iter().any(|key| guild.channels.contains_key(*key))
    });
    let mut each: Vec<_> =
        possible.map(|(guild, _)| scope.get_group_access(import, Some(guild), Some(id))).collect();
    each.dedup();
    match each.pop() {
        None => scope.get_group_access(import, guild, Some(id)),
        Some(access) if each.is_empty() => access,
        Some(access) => {
            import.add_note(format!(
                "{}:{id} is disabled: its guild is not named, and guilds admit different senders.",
                scope.platform()
            ));
            Access { enabled: false, ..access }
        }
    }
}

/// A wiring cannot depend on the sender's role or the space, so it is disabled if its agent would.
fn select_route<'a>(
    import: &mut Import,
    name: &str,
    matching_routes: impl Iterator<Item = &'a Route> + Clone,
    guild: Option<&str>,
) -> Option<Route> {
    // A Slack bot is in one workspace, so a single workspace in its bindings is the chat's.
    let spaces: BTreeSet<_> =
        matching_routes.clone().filter_map(|route| route.space.as_deref()).collect();
    let workspace =
        spaces.first().copied().filter(|_| spaces.len() == 1 && name.starts_with("slack:"));
    let mut possible = take_until_unconditional(matching_routes, guild.or(workspace));
    let exact = possible.iter().position(|route| route.peer.is_some() && route.roles.is_empty());
    possible.truncate(exact.map_or(usize::MAX, |index| index + 1));
    let first = *possible.first()?;
    let last = *possible.last()?;
    let is_unambiguous =
        last.roles.is_empty() && possible.iter().all(|route| route.agent.slug == first.agent.slug);
    if !is_unambiguous {
        import.add_note(format!(
            "{name} is disabled: its agent depends on the sender's role or the space."
        ));
    }
    let mut route = first.clone();
    route.enabled = is_unambiguous && possible.iter().all(|route| route.enabled);
    Some(route)
}

fn build_chat(routes: &[Route], access: &Access, is_group: bool) -> Chat {
    let wirings = routes.iter().map(|route| {
        let disabled = !route.enabled || !access.enabled;
        let wiring = Wiring {
            session_mode: Some(route.get_session_mode(is_group)),
            trigger_rules: without_defaults(route.build_trigger_rules(access)),
            enabled: disabled.then_some(false),
            if_missing: (disabled && !access.is_disabled_in_source).then_some(true),
            ..Default::default()
        };
        (route.agent.slug.clone(), wiring)
    });
    let admitted_senders = match &access.senders {
        Senders::Paired(paired) => paired.iter().map(ToString::to_string).collect(),
        _ => Vec::new(),
    };
    Chat {
        is_group: Some(is_group),
        sender_policy: Some(access.senders.get_policy()),
        admitted_senders,
        wirings: wirings.collect(),
        ..Default::default()
    }
}
