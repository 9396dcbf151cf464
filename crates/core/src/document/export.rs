//! Converts rows to document entries, without ids or default values.

use entity::{PolicySide, Standing};

use super::model::{self as file, Document, is_default};
use crate::routing::address::{Addressed, DEFAULT_ACCOUNT, jid};
use crate::routing::budget::convert_to_usd;
use crate::routing::topology::*;
use crate::routing::trigger::{
    Compiled, Engage, STICKY_SECONDS, STICKY_THREAD_SECONDS, TriggerRules,
};

/// The result is deterministic and does not depend on row ids.
pub fn export(topology: &Topology) -> Document {
    let mut rules: Vec<_> = topology.rules.iter().collect();
    rules.sort_by_key(|row| (row.created_at, &row.id));
    let people = topology.people.iter().map(|row| export_person(topology, row));
    let mut people: Vec<_> = people.filter(|person| !person.identities.is_empty()).collect();
    people.sort_by(|a, b| a.identities.cmp(&b.identities));
    let agents = topology
        .agents
        .iter()
        .map(|row| (row.slug.clone(), export_agent_with_children(topology, row)));
    let mut budgets: Vec<_> =
        topology.budgets.iter().map(|row| export_budget(topology, row)).collect();
    budgets.sort_by_cached_key(|entry| (name_budget(entry), entry.period));
    Document {
        budgets,
        settings: omit_default(export_settings(topology.settings())),
        agents: agents.collect(),
        accounts: topology.accounts.iter().map(|row| export_account(row)).collect(),
        chats: topology.chats.iter().map(|row| export_chat_with_children(topology, row)).collect(),
        rules: rules.into_iter().map(|row| export_rule(topology, row)).collect(),
        people,
        policies: topology
            .policies
            .iter()
            .map(|row| (row.name.clone(), export_policy(row)))
            .collect(),
    }
}

pub fn export_budget(topology: &Topology, row: &Budget) -> file::Budget {
    let chat = row.messaging_group_id.as_ref().and_then(|id| topology.chats.get(id));
    file::Budget {
        agent: row.agent_group_id.as_ref().map(|id| get_agent_slug(topology, id)),
        chat: chat.map(|chat| chat.address().jid()),
        account: chat.and_then(|chat| export_account_name(&chat.account)),
        sender: row.sender.clone(),
        each: row.get_subject().is_none().then_some(row.scope),
        period: row.period,
        max_tokens: row.max_tokens,
        max_cost_usd: row.max_cost_micros.map(convert_to_usd),
    }
}

/// Returns a phrase such as "agent wren" or "each sender".
pub fn name_budget(entry: &file::Budget) -> String {
    let each = entry.each.map(|scope| scope.to_string());
    let parts = [
        ("each", &each),
        ("agent", &entry.agent),
        ("chat", &entry.chat),
        ("on", &entry.account),
        ("sender", &entry.sender),
    ];
    let parts = parts.iter().filter_map(|(key, value)| Some(format!("{key} {}", value.as_ref()?)));
    Vec::from_iter(parts).join(" ")
}

pub(super) fn export_policy(row: &Policy) -> file::Policy {
    file::Policy {
        first: row.get_selector(PolicySide::First).clone(),
        second: row.get_selector(PolicySide::Second).clone(),
        min_level: omit_if_equal(row.min_level, defaults::POLICY_LEVEL),
    }
}

fn export_agent_with_children(topology: &Topology, row: &Agent) -> file::Agent {
    let links =
        topology.links_from(&row.id).map(|link| get_agent_slug(topology, &link.to_agent_group_id));
    let mut links: Vec<_> = links.collect();
    links.sort();
    file::Agent { links, ..export_agent(row) }
}

fn export_chat_with_children(topology: &Topology, row: &Chat) -> file::Chat {
    let mut aliases: Vec<_> = topology.aliases_of(&row.id).map(|alias| alias.address()).collect();
    aliases.sort();
    let aliases = aliases.iter().map(|address| file::Alias {
        chat: address.jid(),
        account: export_account_name(&address.account),
    });
    let senders = |standing| {
        let senders = topology.senders_of(&row.id).rows().filter(|row| row.standing == standing);
        senders.map(|row| jid(&row.channel_type, &row.platform_id)).collect()
    };
    let wirings = topology.wirings_of_chat(&row.id);
    file::Chat {
        aliases: aliases.collect(),
        admitted_senders: senders(Standing::Admitted),
        blocked_senders: senders(Standing::Blocked),
        wirings: wirings
            .map(|row| (get_agent_slug(topology, &row.agent_group_id), export_wiring(row)))
            .collect(),
        ..export_chat(row)
    }
}

fn export_person(topology: &Topology, row: &Person) -> file::Person {
    let mut roles: Vec<_> =
        topology.grants_of(&row.id).map(|row| export_grant(topology, row)).collect();
    roles.sort_by(|a, b| (&a.agent, a.role).cmp(&(&b.agent, b.role)));
    file::Person {
        merge: None,
        identities: topology.addresses_of(&row.id).iter().map(ToString::to_string).collect(),
        name: row.name.clone(),
        blocked: omit_default(row.blocked),
        roles,
    }
}

pub(super) fn export_settings(row: &Settings) -> file::Settings {
    file::Settings {
        global_instructions: omit_default(row.global_instructions.clone()),
        retention_days: row.retention_days,
        loop_guard_limit: omit_if_equal(
            row.loop_guard_limit,
            defaults::settings().loop_guard_limit,
        ),
        sender_wakes_per_minute: row.sender_wakes_per_minute,
        chat_wakes_per_minute: row.chat_wakes_per_minute,
        time_zone: row.time_zone.clone(),
        notices: omit_default(row.get_notice_texts()),
    }
}

pub(super) fn export_agent(row: &Agent) -> file::Agent {
    let default = defaults::agent(&row.slug);
    file::Agent {
        name: row.name.clone().filter(|name| *name != row.slug),
        description: row.description.clone(),
        model: row.model.clone(),
        tools: omit_default(file::Tools {
            profile: row.tool_profile.clone(),
            allow: row.tools_allow.to_vec(),
            deny: row.tools_deny.to_vec(),
        }),
        classification_ceiling: omit_if_equal(
            row.classification_ceiling,
            default.classification_ceiling,
        ),
        is_main: omit_default(row.is_main),
        escalation_marker: row.escalation_marker.clone(),
        reset: omit_default(file::Reset {
            idle_minutes: row.reset_idle_minutes,
            daily_hour: row.reset_daily_hour,
            time_zone: omit_if_equal(row.reset_time_zone.clone(), default.reset_time_zone),
        }),
        time_zone: row.time_zone.clone(),
        links: Vec::new(),
        instructions: row.instructions.clone(),
    }
}

pub(super) fn export_account(row: &Account) -> file::Account {
    file::Account {
        channel_type: row.channel_type.clone(),
        account: export_account_name(&row.account),
        name: row.name.clone(),
        classification: row.classification,
    }
}

pub(super) fn export_chat(row: &Chat) -> file::Chat {
    file::Chat {
        chat: row.address().jid(),
        account: export_account_name(&row.account),
        name: row.name.clone(),
        is_group: row.is_group,
        sender_policy: row.sender_policy,
        classification: row.classification,
        listen_only: omit_default(row.listen_only),
        streaming: (!row.streaming).then_some(false),
        blocked: omit_default(row.blocked),
        sender_wakes_per_minute: row.sender_wakes_per_minute,
        chat_wakes_per_minute: row.chat_wakes_per_minute,
        ..Default::default()
    }
}

pub(super) fn export_wiring(row: &Wiring) -> file::Wiring {
    file::Wiring {
        session_mode: omit_default(row.session_mode),
        session_name: row.session_name.clone(),
        trigger_rules: export_trigger_rules(&row.trigger),
        priority: omit_default(row.priority),
        fallthrough: omit_default(row.fallthrough),
        enabled: omit_if_equal(row.enabled, true),
        if_missing: None,
    }
}

pub(super) fn export_rule(topology: &Topology, row: &Rule) -> file::Rule {
    file::Rule {
        agent: get_agent_slug(topology, &row.agent_group_id),
        channel_type: row.channel_type.clone(),
        account: row.account.clone(),
        space: row.space.clone(),
        sender_role: row.sender_role.clone(),
        sender: row.contact.as_ref().map(ToString::to_string).or_else(|| row.sender.clone()),
        is_group: row.is_group,
        priority: omit_default(row.priority),
        session_mode: omit_default(row.session_mode),
        session_name: row.session_name.clone(),
        sender_policy: omit_default(row.sender_policy),
        trigger_rules: export_trigger_rules(&row.trigger),
        enabled: omit_if_equal(row.enabled, true),
        if_missing: None,
    }
}

fn export_grant(topology: &Topology, row: &Grant) -> file::Grant {
    file::Grant {
        role: row.role,
        agent: row.agent_group_id.as_ref().map(|id| get_agent_slug(topology, id)),
    }
}

/// Invalid rules, which only direct SQL can store, are exported as `never`, as in the API.
pub(super) fn export_trigger_rules(trigger: &Compiled) -> Option<TriggerRules> {
    match trigger {
        Ok(trigger) => without_defaults(trigger.written.clone()),
        Err(_) => Some(TriggerRules { engage: Some(Engage::Never), ..Default::default() }),
    }
}

pub fn without_defaults(rules: TriggerRules) -> Option<TriggerRules> {
    let pattern = rules.pattern.and_then(omit_default);
    let implied = if pattern.is_some() { Engage::Pattern } else { Engage::Mention };
    omit_default(TriggerRules {
        engage: rules.engage.filter(|engage| *engage != implied),
        pattern,
        names: rules.names.and_then(omit_default),
        include_senders: rules.include_senders.and_then(omit_default),
        exclude_senders: rules.exclude_senders.and_then(omit_default),
        sender_scope: rules.sender_scope.and_then(omit_default),
        when_ignored: rules.when_ignored.and_then(omit_default),
        allow_bots: rules.allow_bots.and_then(omit_default),
        sticky_seconds: rules.sticky_seconds.filter(|seconds| *seconds != STICKY_SECONDS),
        sticky_thread_seconds: rules
            .sticky_thread_seconds
            .filter(|seconds| *seconds != STICKY_THREAD_SECONDS),
        debounce_ms: rules.debounce_ms,
    })
}

pub(super) fn get_agent_slug(topology: &Topology, agent_id: &str) -> String {
    topology.agents.get(agent_id).map(|agent| agent.slug.clone()).unwrap_or_default()
}

fn export_account_name(account: &str) -> Option<String> {
    omit_if_equal(account, DEFAULT_ACCOUNT).map(str::to_owned)
}

fn omit_default<T: Default + PartialEq>(value: T) -> Option<T> {
    (!is_default(&value)).then_some(value)
}

fn omit_if_equal<T: PartialEq>(value: T, default: T) -> Option<T> {
    (value != default).then_some(value)
}
