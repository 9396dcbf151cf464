use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::tests::import_config;
use patchbay_core::document::Tools;

const TOOLS: [&str; 8] =
    ["read", "write", "exec", "web_search", "web_fetch", "message", "session_status", "docs__read"];

/// Each entry that a list may contain, with those of `TOOLS` that it matches in OpenClaw.
const ENTRIES: [(&str, &[&str]); 11] = [
    ("read", &["read"]),
    ("Write", &["write"]),
    ("exec", &["exec"]),
    ("bash", &["exec"]),
    ("message", &["message"]),
    ("docs__read", &["docs__read"]),
    ("group:fs", &["read", "write"]),
    ("group:web", &["web_search", "web_fetch"]),
    ("web_*", &["web_search", "web_fetch"]),
    ("docs__*", &["docs__read"]),
    ("*", &TOOLS),
];

fn generate_level(rng: &mut StdRng) -> Value {
    let mut level = json!({});
    for (key, probability, max_length) in [("allow", 0.4, 7), ("deny", 0.25, 2)] {
        if rng.random_bool(probability) {
            let entries =
                (0..rng.random_range(0..=max_length)).map(|_| ENTRIES.choose(rng).unwrap().0);
            level[key] = entries.collect();
        }
    }
    level
}

fn list_matches(list: &Value, tool: &str) -> bool {
    let mut entries = list.as_array().into_iter().flatten();
    entries.any(|entry| ENTRIES.iter().any(|(name, tools)| entry == name && tools.contains(&tool)))
}

fn level_permits(level: &Value, tool: &str) -> bool {
    let has_allow_list = level["allow"].as_array().is_some_and(|list| !list.is_empty());
    (!has_allow_list || list_matches(&level["allow"], tool)) && !list_matches(&level["deny"], tool)
}

fn profile_permits(profile: Option<&str>, tool: &str) -> bool {
    match profile {
        Some("minimal") => tool == "session_status",
        Some("messaging") => ["message", "session_status"].contains(&tool),
        Some("coding") => !["message", "docs__read"].contains(&tool),
        _ => true,
    }
}

#[tokio::test]
async fn random_policy_permits_exactly_the_tools_that_every_level_permits() {
    let mut rng = StdRng::seed_from_u64(16);
    let mut counts = [0, 0];
    for _ in 0..300 {
        let levels: [Value; 7] = std::array::from_fn(|_| generate_level(&mut rng));
        let [
            mut global,
            mut own,
            global_provider,
            own_provider,
            global_sender,
            own_sender,
            mut sandbox,
        ] = levels.clone();
        let profiles =
            [None, None, None, Some("full"), Some("coding"), Some("messaging"), Some("minimal")];
        let [global_profile, own_profile] =
            std::array::from_fn(|_| *profiles.choose(&mut rng).unwrap());
        for key in ["allow", "deny"] {
            sandbox.as_object_mut().unwrap().entry(key).or_insert(json!([]));
        }
        global["profile"] = json!(global_profile);
        global["byProvider"] = json!({"acme": global_provider});
        global["toolsBySender"] = json!({"*": global_sender});
        global["sandbox"] = json!({"tools": sandbox});
        own["profile"] = json!(own_profile);
        own["byProvider"] = json!({"acme/large": own_provider});
        own["toolsBySender"] = json!({"id:1": own_sender});
        let agent = json!({"id": "a", "tools": own, "sandbox": {"mode": "non-main"}});
        let config = json!({"tools": global, "agents": {"list": [agent]}});

        let fixture = import_config(&config.to_string()).await;
        let imported = fixture.document.agents["a"].tools.clone().unwrap_or_default();
        for tool in TOOLS {
            let expected = profile_permits(own_profile.or(global_profile), tool)
                && levels.iter().all(|level| level_permits(level, tool));
            assert_eq!(imported.permits(tool), expected, "{tool}\n{config}\n{imported:?}");
            // A command that compares names literally must not permit another built-in tool.
            let is_listed = |list: &[String]| list.iter().any(|name| name == tool);
            let is_permitted_literally = (imported.allow.is_empty() || is_listed(&imported.allow))
                && !is_listed(&imported.deny);
            assert!(
                expected || !is_permitted_literally || tool == "docs__read",
                "{tool}\n{config}"
            );
            counts[usize::from(expected)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count > 100), "{counts:?}");
}

#[tokio::test]
async fn each_restriction_is_applied_and_reported() {
    for (config, permitted, denied, expected_note) in [
        (
            "tools: {allow: ['read']}, agents: {list: [{id: 'main', tools: {allow: ['read', 'exec']}}]}",
            "read",
            "exec",
            "",
        ),
        (
            "tools: {allow: ['read']}, agents: {list: [{id: 'main', tools: {alsoAllow: ['exec']}}]}",
            "read",
            "exec",
            "",
        ),
        ("tools: {profile: 'minimal', alsoAllow: ['read']}", "read", "exec", ""),
        (
            "tools: {toolsBySender: {'id:1': {deny: ['exec']}}}",
            "read",
            "exec",
            "`tools.toolsBySender`",
        ),
        (
            "tools: {byProvider: {acme: {profile: 'messaging'}}}",
            "message",
            "exec",
            "`tools.byProvider`",
        ),
        ("agents: {defaults: {sandbox: {mode: 'all'}}}", "exec", "browser", "`sandbox.mode`"),
        ("tools: {deny: ['group:plugins']}", "exec", "docs__read", ""),
        (
            "tools: {gatewayPolicy: {allow: ['read', 'cron'], actions: {cron: ['list']}}}",
            "read",
            "cron",
            "actions`",
        ),
        ("tools: {exec: {security: 'allowlist'}}", "read", "exec", "`tools.exec`"),
        ("tools: {web: {fetch: {enabled: false}}}", "web_search", "web_fetch", "`tools.web.fetch`"),
    ] {
        let fixture = import_config(&format!("{{{config}}}")).await;
        let tools = fixture.document.agents["main"].tools.clone().unwrap();
        assert_eq!([tools.permits(permitted), tools.permits(denied)], [true, false], "{config}");
        fixture.assert_notes(&[expected_note]);
    }
}

#[tokio::test]
async fn empty_intersection_or_unknown_restriction_denies_all_tools() {
    for tools in [
        "{allow: ['read'], byProvider: {acme: {allow: ['exec']}}}",
        "{allow: ['read'], deny: ['group:fs']}",
        "{profile: 'newer'}",
        "{deny: ['group:newer']}",
        "{byChannel: {slack: {deny: ['exec']}}}",
        "{gatewayPolicy: {allow: []}}",
    ] {
        let fixture = import_config(&format!("{{tools: {tools}}}")).await;
        let actual = fixture.document.agents["main"].tools.clone().unwrap();
        assert_eq!(actual, Tools::deny_all(), "{tools}");
        fixture.assert_notes(&["`main` is denied all tools"]);
    }
}

#[tokio::test]
async fn chat_with_its_own_tool_policy_is_disabled() {
    let fixture = import_config(
        "{channels: {telegram: {groupPolicy: 'open', groups: {
        '-1': {tools: {deny: ['exec']}}, '-2': {toolsBySender: {'*': {deny: ['exec']}}}, '-3': {},
    }}}}",
    )
    .await;
    fixture.assert_verdicts(&[
        ("tg:-1 1", "main Disabled"),
        ("tg:-2 1", "main Disabled"),
        ("tg:-3 1", "main Woke"),
    ]);
    fixture.assert_notes(&["`channels.telegram.groups.-2.toolsBySender`"]);
}
