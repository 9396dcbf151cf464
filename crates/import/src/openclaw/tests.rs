use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::testing::{ImportFixture, create_directory};
use crate::{System, load};

pub(super) async fn import_config(config: &str) -> ImportFixture {
    ImportFixture::load(System::Openclaw, create_directory(&[("openclaw.json", config)]).path())
        .await
}

/// OpenClaw's order of precedence, stated directly.
fn select_agent<'a>(
    bindings: &'a [Value],
    account: &str,
    dm: bool,
    peer: &str,
    guild: &str,
    role: &str,
) -> &'a str {
    let matching = bindings.iter().filter(|binding| {
        let expected = &binding["match"];
        let matches_value =
            |value: &Value, actual: &str| value.is_null() || value == "*" || value == actual;
        [account, "*"].contains(&expected["accountId"].as_str().unwrap_or("default"))
            && matches_value(&expected["peer"]["kind"], if dm { "direct" } else { "channel" })
            && matches_value(&expected["peer"]["id"], peer)
            && matches_value(&expected["guildId"], guild)
            && matches_value(&expected["roles"][0], role)
    });
    let best = matching.min_by_key(|binding| {
        let expected = &binding["match"];
        match (expected["peer"]["id"].as_str(), expected["guildId"].is_string()) {
            (Some("*"), _) => 1,
            (Some(_), _) => 0,
            (None, true) => 2 + i32::from(expected["roles"].is_null()),
            (None, false) => 4 + i32::from(expected["accountId"] == "*"),
        }
    });
    best.map_or("main", |binding| binding["agentId"].as_str().unwrap())
}

#[tokio::test]
async fn random_bindings_choose_the_agent_that_openclaw_would() {
    let mut rng = StdRng::seed_from_u64(6);
    let shapes = [
        json!({}),
        json!({"peer": {"kind": "direct", "id": "1"}}),
        json!({"peer": {"kind": "direct", "id": "*"}}),
        json!({"peer": {"kind": "channel", "id": "8"}}),
        json!({"peer": {"kind": "channel", "id": "*"}, "guildId": "20"}),
        json!({"guildId": "10"}),
        json!({"guildId": "20"}),
        json!({"guildId": "10", "roles": ["a"]}),
        json!({"guildId": "10", "roles": ["b"]}),
    ];
    for _ in 0..150 {
        let bindings = (0..rng.random_range(0..8)).map(|index| {
            let mut expected = shapes.choose(&mut rng).unwrap().clone();
            expected["channel"] = "discord".into();
            expected["accountId"] = json!([None, Some("*"), Some("two")].choose(&mut rng));
            json!({"agentId": format!("agent{index}"), "match": expected})
        });
        let bindings: Vec<_> = bindings.collect();
        let channels =
            json!({"discord": {"allowFrom": ["2"], "guilds": {"10": {}}, "accounts": {"two": {}}}});
        let fixture =
            import_config(&json!({"bindings": bindings, "channels": channels}).to_string()).await;
        let dms = ["1", "2", "3"].map(|peer| (true, peer, "", ""));
        let rooms = [
            ("8", "10", "a"),
            ("9", "10", "a"),
            ("9", "10", "b"),
            ("9", "10", ""),
            ("7", "20", "a"),
            ("6", "30", ""),
        ];
        for (dm, peer, guild, role) in
            dms.into_iter().chain(rooms.map(|(a, b, c)| (false, a, b, c)))
        {
            for account in ["default", "two"] {
                let kind = if dm { " dm" } else { "" };
                let message = format!(
                    "discord:{peer} {peer} account={account} space={guild} role={role}{kind}"
                );
                let decision = &fixture.route_message(&message).results[0].decision;
                let expected = (
                    select_agent(&bindings, account, dm, peer, guild, role),
                    peer == "2" || guild == "10",
                );
                assert_eq!(
                    (decision.agent.as_str(), decision.stored),
                    expected,
                    "{message} {bindings:?}"
                );
            }
        }
    }
}

#[tokio::test]
async fn binding_admits_no_sender_that_the_channel_rejects() {
    let fixture = import_config(r#"{
        bindings: [{agentId: "VIP", match: {channel: "telegram", peer: {kind: "dm", id: 3}}}],
        accessGroups: {staff: {type: "message.senders", members: {telegram: ["tg:2"]}}},
        session: {identityLinks: {kai: ["telegram:1", "telegram:4", "slack:U1"]}},
        channels: {
          telegram: {
            botToken: "hush", dmPolicy: "allowlist", allowFrom: [1, "accessGroup:staff", "@kai"],
            groupAllowFrom: [2],
            groups: {"-1": {requireMention: false}, "-2": {allowFrom: ["*"]}, "-3": {topics: {"7": {agentId: "vip"}}}},
            accounts: {wide: {dmPolicy: "open", allowFrom: ["*"]}, shut: {dmPolicy: "disabled"}},
          },
          slack: {dm: {policy: "open", allowFrom: ["*"]}, channels: {C1: {users: ["U1"]}, C2: {allow: false}}},
          whatsapp: {allowFrom: ["+44 20001"], groups: {"*": {}}},
          signal: {groupPolicy: "open", denyFrom: ["+1"]},
        },
    }"#).await;
    fixture.assert_verdicts(&[
        ("tg:1 1 dm", "main Woke"),
        ("tg:2 2 dm", "main Woke"),
        ("tg:3 3 dm", "vip SenderRefused"),
        ("tg:4 4 dm", "main SenderRefused"),
        ("tg:4 4 dm account=wide", "main SenderRefused"),
        ("tg:1 1 dm account=shut", "main Disabled"),
        ("tg:-1 2 quiet", "main Woke"),
        ("tg:-1 1", "main SenderRefused"),
        ("tg:-2 9 quiet", "main NotTriggered"),
        ("tg:-3 2", "main Disabled"),
        ("tg:-4 2", "main SenderRefused"),
        ("slack:D1 U7 dm", "main Woke"),
        ("slack:C1 U1", "main Woke"),
        ("slack:C1 U7", "main SenderRefused"),
        ("slack:C2 U1", "main Disabled"),
        ("slack:C3 U1", "main SenderRefused"),
        ("wa:1 4420001 dm", "main Woke"),
        ("wa:1 +4420002 dm", "held"),
        ("wa:5@g.us +4420001", "main Woke"),
        ("wa:5@g.us +4420002", "main SenderRefused"),
        ("signal:1 +1", "main Disabled"),
    ]);
    fixture.assert_notes(&[
        "`@kai`",
        "`telegram:4` is not linked",
        "`topics`",
        "`denyFrom`",
        "telegram:3 is bound",
    ]);
    assert!(!fixture.document.to_yaml().contains("hush"));
}

#[tokio::test]
async fn guilds_and_broadcasts_route_and_unknown_keys_disable_their_binding() {
    let fixture = import_config(r#"{
        agents: {entries: {home: {default: true, groupChat: {mentionPatterns: ["@home\\b", "^hey"]}}, mods: {}}},
        bindings: [
          {agentId: "mods", match: {channel: "discord", guildId: "1", roles: ["5"]}},
          {agentId: "mods", match: {channel: "irc", weekday: "mon"}},
          {agentId: "ghost", match: {channel: "line"}},
          {agentId: "mods", match: {channel: "slack", teamId: "T1"}},
        ],
        broadcast: {strategy: "parallel", "9@g.us": ["home", "mods"], "+4420001": ["mods"]},
        channels: {
          discord: {guilds: {
            "1": {users: ["7"], roles: ["5", "6"]},
            "2": {channels: {"20": {requireMention: false}}},
            "3": {channels: {"*": {}, private: {enabled: false}}},
          }},
          slack: {channels: {C1: {}}},
          whatsapp: {groupPolicy: "open", allowFrom: ["+4420001"]},
        },
    }"#).await;
    fixture.assert_verdicts(&[
        ("discord:10 8 space=1 role=5", "mods Woke"),
        ("discord:10 8 space=1 role=6", "home Woke"),
        ("discord:10 7 space=1 quiet text=@Home", "home Woke"),
        ("discord:10 8 space=1", "home SenderRefused"),
        ("discord:20 8 space=2 quiet", "home Woke"),
        ("discord:21 8 space=2", "home SenderRefused"),
        ("discord:30 8 space=3", "home Disabled"),
        ("slack:C1 U1 space=T1", "mods Woke"),
        ("wa:9@g.us 1", "home Woke, mods Woke"),
        ("wa:4420001 4420001 dm", "mods Woke"),
        ("irc:1 1", "mods Disabled"),
        ("line:1 1", "home Disabled"),
    ]);
    fixture.assert_notes(&["`weekday`", "`ghost`", "`^hey`", "`private`"]);
}

#[tokio::test]
async fn scopes_decide_which_dms_share_a_session() {
    for (scope, [unlinked, linked, with_group]) in [
        ("", [true, true, false]),
        ("groupScope: 'main'", [true, true, true]),
        ("dmScope: 'per-peer'", [false, true, false]),
        ("dmScope: 'per-channel-peer'", [false, false, false]),
    ] {
        let open = "{dmPolicy: 'open', allowFrom: ['*'], groupPolicy: 'open'}";
        let links = "identityLinks: {kai: ['telegram:1', 'slack:U1']}";
        let fixture = import_config(&format!(
            "{{session: {{{links}, {scope}}}, channels: {{telegram: {open}, slack: {open}}}}}"
        ))
        .await;
        let session =
            |message| fixture.route_message(message).results[0].session_key.clone().unwrap();
        let shared = ["tg:2 2 dm", "slack:D1 U1 dm", "tg:-1 1"]
            .map(|other| session(other) == session("tg:1 1 dm"));
        assert_eq!(shared, [unlinked, linked, with_group], "{scope}");
    }
}

#[tokio::test]
async fn includes_workspaces_and_pairing_files_are_imported() {
    let root = create_directory(&[
        ("openclaw.json", "{agents: {$include: './parts/agents.json5'}, channels: {telegram: {}}}"),
        (
            "parts/agents.json5",
            "{list: [{id: 'one'}, {id: 'two', workspace: '~/.openclaw/elsewhere'}]}",
        ),
        ("workspace/AGENTS.md", "Work.\n"),
        ("workspace/SOUL.md", "Be warm.\n"),
        ("elsewhere/SOUL.md", "Be dry."),
        ("credentials/telegram-allowFrom.json", r#"{"allowFrom": ["5"]}"#),
    ]);
    let fixture = ImportFixture::load(System::Openclaw, root.path()).await;
    let instructions =
        ["one", "two"].map(|slug| fixture.document.agents[slug].instructions.as_deref());
    assert_eq!(instructions, [Some("Work.\n\nBe warm."), Some("Be dry.")]);
    fixture.assert_verdicts(&[
        ("tg:5 5 dm", "one Woke"),
        ("tg:5 5 dm account=other", "held"),
        ("tg:-1 5", "one SenderRefused"),
    ]);
}

#[tokio::test]
async fn invalid_file_is_rejected_with_the_cause() {
    for (config, cause) in [
        ("{\n  bindings: [,]\n}", "line 2"),
        ("\n", "openclaw.json is empty"),
        ("{session: {dmScope: 'each'}}", "session.dmScope: unknown variant `each`"),
        ("{$include: 'openclaw.json'}", "include cycle"),
        (&"[']',".repeat(100_000), "nests over 64"),
    ] {
        let error =
            load(System::Openclaw, create_directory(&[("openclaw.json", config)]).path()).await;
        let error = format!("{:#}", error.unwrap_err());
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_slack_channel_closed_by_its_bare_name_stays_closed() {
    let channels = "{hr: {allow: false}, C1: {}}";
    let fixture = import_config(&format!(
        "{{channels: {{slack: {{groupPolicy: 'open', channels: {channels}}}}}}}"
    ))
    .await;
    fixture.assert_verdicts(&[("slack:C9 U1", "main Disabled"), ("slack:C1 U1", "main Woke")]);
    fixture.assert_notes(&["`hr` is restricted by name"]);
}

#[tokio::test]
async fn notes_report_differences_in_accounts_and_sessions() {
    let fixture = import_config(r#"{
        session: {dmScope: "per-channel-peer"},
        bindings: [{agentId: "ops", match: {channel: "slack", accountId: "*", peer: {kind: "channel", id: "C1"}}}],
        channels: {
          slack: {groupPolicy: "open", accounts: {two: {}}},
          telegram: {groupPolicy: "open", errorPolicy: "silent", groups: {"*": {topics: {"7": {enabled: true}}}}},
        },
    }"#).await;
    fixture.assert_notes(&[
        "bindings[0] covers only",
        "each top-level message",
        "two slack accounts",
    ]);
    let kept = ["slack:C1 U1 quiet", "slack:C2 U1 quiet", "tg:-1 1 quiet"]
        .map(|message| fixture.route_message(message).results[0].decision.stored);
    assert_eq!(kept, [false, false, true]);
}

/// Returns the JSON pointer of every object in `value`.
fn list_object_pointers(value: &Value, pointer: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(members) => members.iter().map(|(key, child)| (key.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, child)| (index.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    let nested = children
        .iter()
        .flat_map(|(key, child)| list_object_pointers(child, &format!("{pointer}/{key}")));
    nested.chain(value.is_object().then(|| pointer.to_owned())).collect()
}

#[tokio::test]
async fn new_key_in_any_object_is_reported_without_its_value() {
    let config = json!({
        "agents": {
            "defaults": {"model": {"primary": "a/b"}, "sandbox": {"mode": "all"}},
            "list": [{"id": "one", "identity": {"name": "One"}, "tools": {"allow": ["read"]}}],
        },
        "bindings": [{"agentId": "one", "match": {"channel": "slack", "peer": {"kind": "channel", "id": "C1"}}}],
        "session": {"reset": {"idleMinutes": 5}},
        "messages": {"groupChat": {"historyLimit": 0}},
        "commands": {"ownerAllowFrom": []},
        "channels": {"defaults": {}, "slack": {"dm": {"policy": "pairing"}}, "discord": {"allowFrom": ["1"]}},
    });
    assert!(!import_config(&config.to_string()).await.notes.contains("Not imported"));
    for pointer in list_object_pointers(&config, "") {
        let mut config = config.clone();
        config.pointer_mut(&pointer).unwrap()["newKey"] = "secret-value".into();
        let notes = import_config(&config.to_string()).await.notes;
        let is_reported = |note: &str| note.starts_with("Not imported") && note.contains("newKey`");
        assert!(
            notes.lines().any(is_reported) && !notes.contains("secret-value"),
            "{pointer}: {notes}"
        );
    }
}

#[tokio::test]
async fn heartbeat_group_prompt_and_unreachable_ids_are_reported() {
    let fixture = import_config(
        r#"{
        agents: {defaults: {heartbeat: {every: "45m"}}},
        channels: {
          telegram: {accounts: {two: {groups: {"-5": {systemPrompt: "Only kettles."}}}}},
          whatsapp: {allowFrom: ["+4420001", "7@s.whatsapp.net"], groups: {"9@g.us": {}}},
        },
    }"#,
    )
    .await;
    fixture.assert_notes(&[
        "`agents.defaults.heartbeat`",
        "`channels.telegram.accounts.two.groups.-5.systemPrompt`",
        ": `whatsapp:7@s.whatsapp.net`.",
        ": `whatsapp:9@g.us`.",
    ]);
}

#[tokio::test]
async fn workspace_path_from_another_machine_resolves_inside_the_copy() {
    for (source_name, workspace, expected) in [
        (".openclaw-shop", "/nonexistent/.openclaw-shop/agent", Some("Inside.")),
        ("copy", "/nonexistent/.openclaw-shop/agent", Some("Inside.")),
        (".openclaw", r"C:\Users\user\.openclaw\agent", Some("Inside.")),
        ("state", "/nonexistent/state/agent", Some("Inside.")),
        (".openclaw", r"C:\Users\user\notes", Some("Beside.")),
        (".openclaw", "~/notes", Some("Beside.")),
        (".openclaw", "~/.openclaw-other/agent", None),
        (".openclaw", "/nonexistent/agent", None),
    ] {
        let config = json!({"agents": {"defaults": {"workspace": workspace}}}).to_string();
        let root = create_directory(&[
            (&format!("{source_name}/openclaw.json"), &config),
            (&format!("{source_name}/agent/SOUL.md"), "Inside."),
            ("notes/SOUL.md", "Beside."),
        ]);
        let fixture = ImportFixture::load(System::Openclaw, &root.path().join(source_name)).await;
        assert_eq!(
            fixture.document.agents["main"].instructions.as_deref(),
            expected,
            "{workspace}"
        );
        assert_eq!(fixture.notes.contains(workspace), expected.is_none(), "{}", fixture.notes);
    }
}

#[tokio::test]
async fn owner_gets_the_role_but_no_additional_access() {
    let fixture = import_config(r#"{
        commands: {ownerAllowFrom: ["telegram:42", "discord:7", "43"]},
        session: {identityLinks: {kai: ["telegram:42", "slack:U1"]}},
        channels: {
          telegram: {allowFrom: [42], groups: {"-1": {}}, accounts: {two: {dmPolicy: "allowlist", allowFrom: []}}},
          discord: {},
        },
    }"#).await;
    fixture.assert_verdicts(&[
        ("tg:42 42 dm text=/new", "main Reset"),
        ("tg:-1 42", "main Woke"),
        ("tg:-2 42", "main SenderRefused"),
        ("tg:42 42 dm account=two", "main SenderRefused"),
        ("discord:1 7 dm", "held"),
        ("slack:D1 U1 dm", "held"),
    ]);
    fixture.assert_notes(&[
        "`discord:7` in `commands.ownerAllowFrom`",
        "`43` in",
        "`slack:U1` is not linked",
    ]);
}

#[tokio::test]
async fn open_dm_policy_without_a_wildcard_is_not_public() {
    let fixture = import_config("{channels: {telegram: {dmPolicy: 'open'}}}").await;
    fixture.assert_verdicts(&[("tg:1 1 dm", "main SenderRefused")]);
    fixture.assert_notes(&["`dmPolicy: open`"]);
}

#[tokio::test]
async fn whole_number_with_a_decimal_point_is_read_as_an_integer() {
    let fixture = import_config("{session: {reset: {idleMinutes: 60.0}}}").await;
    assert_eq!(fixture.document.agents["main"].reset.as_ref().unwrap().idle_minutes, Some(60));
}
