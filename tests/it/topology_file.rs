//! Export, apply and import, through the command line and the API.

use serde_json::json;

use crate::support::*;

const EXAMPLE: &str = include_str!("../../examples/topology.yaml");
const APPLY: &str =
    "mutation($i: ApplyTopologyInput!) { applyTopology(input: $i) { digest changes { kind } } }";

fn write_file(app: &TestApp, name: &str, bytes: impl AsRef<[u8]>) {
    std::fs::write(app.data_dir.path().join(name), bytes).unwrap();
}

#[tokio::test]
async fn an_export_applied_elsewhere_exports_the_same() {
    let (app, other) = (TestApp::empty().await, TestApp::empty().await);
    write_file(&app, "t.yaml", EXAMPLE);
    let unconfirmed = app.try_cli("apply t.yaml").await;
    assert_eq!((unconfirmed.exit_code, app.get_total_count("agentGroups").await), (2, 0));
    assert_contains_all(&unconfirmed.stdout, &["+ wiring slack:C0ENG -> wren", "2 agents"]);
    app.cli("apply t.yaml --yes").await;
    let exported = app.cli("export").await;

    let windows = format!("\u{FEFF}{}", exported.replace('\n', "\r\n"));
    write_file(
        &other,
        "t.yaml",
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    assert_eq!(other.try_cli("apply t.yaml --check").await.exit_code, 6);
    other.cli("apply t.yaml --yes").await;
    let other = other.restart().await;
    assert_eq!(other.cli("export").await, exported);
    let entries = other.get_total_count("auditLog").await;
    assert_contains_all(&other.cli("apply t.yaml --prune").await, &["Nothing to change"]);
    assert_eq!(other.get_total_count("auditLog").await, entries);
}

#[tokio::test]
async fn validation_error_in_the_last_section_applies_nothing() {
    let app = TestApp::empty().await;
    write_file(&app, "t.yaml", "agents:\n  wren:\nrules:\n  - agent: wern\n");
    let output = app.try_cli("apply t.yaml --yes").await;
    assert_eq!(output.stderr, "error: t.yaml:4: there is no agent `wern`; did you mean `wren`?\n");
    assert_eq!((output.exit_code, app.get_total_count("agentGroups").await), (2, 0));
}

#[tokio::test]
async fn the_plan_names_new_findings_and_the_history_that_prune_deletes() {
    let app = TestApp::new().await;
    app.create_rule("moss", json!({})).await;
    for chat in ["irc:1", "irc:1", "irc:2"] {
        app.route(chat, "hello", json!({})).await;
    }
    let secret = "chat: x:1\n  classification: confidential\n  wirings: {wren: {}}";
    write_file(
        &app,
        "t.yaml",
        format!("agents: {{wren: {{classificationCeiling: public}}}}\nchats:\n- {secret}\n"),
    );
    assert_contains_all(
        &app.cli("apply t.yaml --yes").await,
        &["New isolation findings", "ceiling", "--prune"],
    );
    assert_eq!(app.get_total_count("sessions").await, 2);

    let plan = app.cli("apply t.yaml --prune --dry-run").await;
    assert_contains_all(&plan, &["- agent moss", "- chat irc:2", "2 sessions with 3 messages"]);
    assert_eq!(app.get_total_count("sessions").await, 2);
    app.cli("apply t.yaml --prune --yes").await;
    assert_eq!(
        (app.get_total_count("sessions").await, app.get_total_count("agentGroups").await),
        (0, 1)
    );
}

#[tokio::test]
async fn only_an_admin_applies_and_only_the_plan_that_was_shown() {
    let app = TestApp::new().await;
    let input = |more| json!({ "i": merge_json(json!({ "document": "agents: {wren: {}}", "prune": true }), more) });
    let viewer = app.create_token("VIEWER", json!({})).await;
    let digest = viewer.gql(APPLY, input(json!({ "dryRun": true }))).await["digest"].take();
    assert_eq!(viewer.expect_error_code(APPLY, input(json!({}))).await, "FORBIDDEN");
    let agent = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    assert_eq!(agent.expect_error_code(APPLY, input(json!({ "dryRun": true }))).await, "FORBIDDEN");
    assert_eq!(agent.expect_error_code("{ exportTopology }", json!({})).await, "FORBIDDEN");

    let shown = input(json!({ "expectedDigest": digest }));
    app.db.sql("INSERT INTO agent_groups (slug) VALUES ('late')").await;
    assert_eq!(app.expect_error_code(APPLY, shown.clone()).await, "CONFLICT");
    app.db.sql("DELETE FROM agent_groups WHERE slug = 'late'").await;
    assert_eq!(app.gql(APPLY, shown).await["changes"], json!([{ "kind": "agent" }]));
}

#[tokio::test]
async fn one_file_can_reassign_every_unique_key() {
    let app = TestApp::empty().await;
    let first = json!({
        "agents": { "a": { "isMain": true }, "b": {} },
        "chats": [{ "chat": "x:1", "aliases": [{ "chat": "x:2" }, { "chat": "x:3" }] }, { "chat": "x:4" }],
        "rules": [{ "agent": "a", "senderRole": "p" }, { "agent": "b", "senderRole": "q" }],
        "people": [{ "identities": ["x:5", "x:6"] }, { "identities": ["x:7"], "roles": [{ "role": "owner" }] }],
    });
    let second = json!({
        "agents": { "a": {}, "b": { "isMain": true } },
        "chats": [{ "chat": "x:1", "aliases": [{ "chat": "x:4" }] }, { "chat": "x:2", "aliases": [{ "chat": "x:3" }] }],
        "rules": [{ "agent": "b", "senderRole": "q" }, { "agent": "a", "senderRole": "p" }],
        "people": [{ "identities": ["x:5"] }, { "identities": ["x:6", "x:7"] }],
    });
    for file in [&first, &second, &first] {
        app.gql(APPLY, json!({ "i": { "document": file.to_string(), "prune": true } })).await;
        assert_eq!(app.cli_json("export").await, *file);
    }
}

#[tokio::test]
async fn repeated_import_keeps_keys_that_the_source_omits() {
    let app = TestApp::empty().await;
    let source = "{channels: {slack: {botToken: 'hush', channels: {C1: {users: ['U1']}}}},
                   bindings: [{agentId: 'odd', match: {channel: 'irc', weekday: 1}}]}";
    write_file(&app, "openclaw.json", source);
    assert_contains_all(
        &app.cli("import openclaw . --yes").await,
        &["bindings[0] is disabled", "Applied"],
    );
    for (sender, verdict) in [("U1", "WOKE"), ("U2", "SENDER_REFUSED")] {
        let result =
            app.route("slack:C1", "hi", json!({ "sender": sender, "isMention": true })).await;
        assert_eq!(result["decisions"][0]["verdict"], verdict);
    }
    app.cli("chat edit slack:C1 --classification confidential").await;
    assert_contains_all(&app.cli("import openclaw openclaw.json").await, &["Nothing to change"]);
    assert!(!app.cli("export").await.contains("hush"));
}

#[tokio::test]
async fn repeated_import_deletes_withdrawn_access_and_prune_deletes_local_access() {
    let app = TestApp::empty().await;
    let source = |senders: &str, agent: &str| {
        let peer = "peer: {kind: 'group', id: '-1'}";
        format!(
            "{{agents: {{list: [{{id: 'a'}}, {{id: 'b'}}]}}, channels: {{telegram: {{allowFrom: {senders}}}}},
              bindings: [{{agentId: '{agent}', match: {{channel: 'telegram', {peer}}}}}]}}"
        )
    };
    let dm = |sender: &str| json!({ "sender": sender, "isGroup": false });
    write_file(&app, "openclaw.json", source("[1, 2]", "a"));
    app.cli("import openclaw . --yes").await;
    app.route("tg:1", "hello", dm("1")).await;
    for line in [
        "person grant tg:7 member",
        "chat admit tg:-1 tg:8",
        "chat admit tg:1 tg:9",
        "person block tg:6",
    ] {
        app.cli(line).await;
    }

    write_file(&app, "openclaw.json", source("[1]", "b"));
    let plan = app.cli("import openclaw . --yes").await;
    assert_contains_all(&plan, &["- rule for DMs on telegram", "from tg:2", "- wiring tg:-1 -> a"]);
    assert_contains_all(&plan, &["! role member of every agent: tg:7", "! sender tg:8 in tg:-1"]);
    assert_eq!(app.route("tg:2", "hello", dm("2")).await["outcome"], "HELD");

    app.cli("import openclaw . --yes --prune").await;
    assert_eq!(
        (app.get_total_count("sessions").await, app.get_total_count("wirings").await),
        (1, 1)
    );
    let exported = app.cli("export").await;
    assert_contains_all(&exported, &["tg:9", "tg:6"]);
    assert!(!exported.contains("tg:7") && !exported.contains("tg:8"), "{exported}");
    assert!(!app.cli("import openclaw .").await.contains("Warning"));
}

#[tokio::test]
async fn a_repaired_rule_lasts_until_the_source_closes_its_channel() {
    let app = TestApp::empty().await;
    let source = |enabled: bool| {
        format!(
            "channels: {{telegram: {{enabled: {enabled}, respond_to_unclassified: true, dmPolicy: odd}}}}"
        )
    };
    let verdict = async || app.route_and_get_verdicts("tg:1", "hello", json!({})).await;
    write_file(&app, "triggerfish.yaml", source(true));
    app.cli("import triggerfish . --yes").await;
    assert_eq!(verdict().await, "main DISABLED");
    app.db.sql("UPDATE routing_rules SET enabled = TRUE").await;
    assert_contains_all(&app.cli("import triggerfish . --yes").await, &["Nothing to change"]);
    assert_eq!(verdict().await, "main WOKE");

    write_file(&app, "triggerfish.yaml", source(false));
    app.cli("import triggerfish . --yes").await;
    assert_eq!(verdict().await, "main DISABLED");
}

#[tokio::test]
async fn an_import_admits_no_blocked_sender_and_unlinks_what_its_source_has_unlinked() {
    let app = TestApp::empty().await;
    let import = async |identities: &[&str]| {
        let file = json!({
            "chats": [{ "chat": "irc:a", "admittedSenders": ["irc:1"] }],
            "people": [{ "identities": identities, "roles": [{ "role": "owner" }] }],
        });
        app.gql(APPLY, json!({ "i": { "document": file.to_string(), "source": "other" } })).await;
    };
    import(&["irc:2", "irc:3"]).await;
    app.cli("chat block irc:a irc:1").await;
    import(&["irc:2"]).await;
    let exported = app.cli_json("export").await;
    assert_eq!(exported["chats"], json!([{ "chat": "irc:a", "blockedSenders": ["irc:1"] }]));
    assert_eq!(exported["people"][0]["identities"], json!(["irc:2"]));
}

async fn import_from(app: &TestApp, source: &str, yaml: &str) {
    app.gql(APPLY, json!({ "i": { "document": yaml, "source": source } })).await;
}

#[tokio::test]
async fn an_import_withdraws_nothing_that_was_created_manually_or_that_another_source_lists() {
    let app = TestApp::new().await;
    for line in ["wire irc:a wren", "person grant irc:1 owner"] {
        app.cli(line).await;
    }
    let manual_topology = app.cli_json("export").await;
    let listed = "chats: [{chat: 'irc:a', wirings: {wren: {}, moss: {}}}]
people: [{identities: ['irc:1'], roles: [{role: owner}, {role: member}]}]";
    import_from(&app, "first", listed).await;
    import_from(&app, "second", listed).await;
    let with_imports = app.cli_json("export").await;
    assert_ne!(with_imports, manual_topology);

    import_from(&app, "first", "{}").await;
    assert_eq!(app.cli_json("export").await, with_imports);
    import_from(&app, "second", "{}").await;
    assert_eq!(app.cli_json("export").await, manual_topology);
}

#[tokio::test]
async fn imported_identity_link_is_deleted_even_if_another_source_lists_the_identity() {
    let app = TestApp::empty().await;
    app.cli("person grant irc:1 member").await;
    import_from(&app, "second", "people: [{identities: ['irc:1']}]").await;
    for identities in ["'irc:1', 'irc:2'", "'irc:2'"] {
        let people = format!("people: [{{identities: [{identities}], roles: [{{role: owner}}]}}]");
        import_from(&app, "first", &people).await;
    }
    assert_eq!(app.cli_json("export").await["people"][0]["identities"], json!(["irc:2"]));
}

#[tokio::test]
async fn an_import_that_changes_nothing_is_recorded_except_in_a_dry_run() {
    let app = TestApp::empty().await;
    let source = |senders: &str| format!("{{channels: {{telegram: {{allowFrom: {senders}}}}}}}");
    let lists = async |sender| app.cli("export").await.contains(sender);
    for name in ["a.json", "b.json"] {
        write_file(&app, name, source("[1, 2]"));
    }
    app.cli("import openclaw a.json --yes").await;
    app.cli("import openclaw b.json --dry-run").await;
    assert_eq!(app.db.count("imports").await, 1);
    assert_contains_all(&app.cli("import openclaw b.json").await, &["Nothing to change"]);

    for (name, is_kept) in [("a.json", true), ("b.json", false)] {
        write_file(&app, name, source("[1]"));
        app.cli(&format!("import openclaw {name} --yes")).await;
        assert_eq!(lists("tg:2").await, is_kept, "{name}");
    }
}

#[tokio::test]
async fn a_rule_that_its_source_moves_down_stays_disabled() {
    let app = TestApp::new().await;
    let rules = |first, second| {
        format!(
            "rules: [{{agent: wren, senderRole: {first}}}, {{agent: wren, senderRole: {second}}}]"
        )
    };
    import_from(&app, "other", &rules("p", "q")).await;
    app.db.sql("UPDATE routing_rules SET enabled = FALSE WHERE sender_role = 'p'").await;
    import_from(&app, "other", &rules("q", "p")).await;
    let moved = json!({ "agent": "wren", "senderRole": "p", "enabled": false });
    assert_eq!(app.cli_json("export").await["rules"][1], moved);
    import_from(&app, "other", "{}").await;
    assert_eq!(app.db.count("routing_rules").await, 0);
}

#[tokio::test]
async fn unconvertible_rule_or_wiring_disables_the_existing_row() {
    let app = TestApp::empty().await;
    let source = "channels: {telegram: {respond_to_unclassified: true, groups: {'-1': {}}";
    write_file(&app, "triggerfish.yaml", format!("{source}}}}}"));
    write_file(&app, "t.yaml", app.cli("import triggerfish . --print").await);
    app.cli("apply t.yaml --yes").await;
    let enabled = async || {
        [
            app.db.count("routing_rules WHERE enabled AND channel_type = 'telegram'").await,
            app.db.count("messaging_group_agents WHERE enabled").await,
        ]
    };
    assert!(!enabled().await.contains(&0));

    write_file(&app, "triggerfish.yaml", format!("{source}, dmPolicy: odd}}}}"));
    app.cli("import triggerfish . --yes").await;
    assert_eq!(enabled().await, [0, 0]);
}

#[tokio::test]
async fn repeated_import_does_not_restore_access_revoked_by_sql_and_reports_it() {
    let app = TestApp::empty().await;
    let import = async |priority: i32| {
        let document = json!({
            "agents": { "wren": { "tools": { "allow": ["read", "exec"] } } },
            "chats": [{ "chat": "irc:a", "admittedSenders": ["irc:1"], "wirings": { "wren": { "priority": priority } } }],
            "rules": [{ "agent": "wren", "priority": priority }],
            "people": [{ "identities": ["irc:2"], "roles": [{ "role": "owner" }] }],
        });
        let query =
            "mutation($i: ApplyTopologyInput!) { applyTopology(input: $i) { localOverrides } }";
        app.gql(query, json!({ "i": { "document": document.to_string(), "source": "other" } }))
            .await
    };
    import(1).await;
    for statement in [
        "DELETE FROM routing_rules",
        "UPDATE messaging_group_agents SET enabled = FALSE",
        "UPDATE agent_groups SET tools_allow = '[\"read\"]'",
    ] {
        app.db.sql(statement).await;
    }
    app.cli("person revoke irc:2 owner").await;
    let mut expected = app.cli_json("export").await;

    let overrides = import(2).await.to_string();
    expected["chats"][0]["wirings"]["wren"]["priority"] = json!(2);
    assert_eq!(app.cli_json("export").await, expected);
    assert_contains_all(
        &overrides,
        &["rule for chats is skipped", "role owner of every agent: irc:2"],
    );
}

#[test]
fn import_has_id_formats_for_every_built_in_connector() {
    let platforms = patchbay_channels::platform::PLATFORMS.iter().map(|platform| platform.name);
    let expected: Vec<_> = platforms.collect();
    assert_eq!(patchbay_import::ID_FORMATS.map(|formats| formats.platform)[..], expected);
}

#[tokio::test]
async fn import_plan_reports_unconfigured_accounts_and_locally_deleted_rules() {
    let app = TestApp::empty().await;
    write_file(
        &app,
        "triggerfish.yaml",
        "agents: {list: [{id: home}, {id: forum, channels: [discord-server]}]}",
    );
    assert_contains_all(
        &app.cli("import triggerfish . --yes").await,
        &["No connector is configured for the discord account `server`"],
    );
    let result = app.route("discord:1", "hello", json!({})).await;
    assert_eq!(result["decisions"][0]["agent"], "forum");

    app.db.sql("DELETE FROM routing_rules WHERE account = 'server'").await;
    assert_contains_all(
        &app.cli("import triggerfish . --yes").await,
        &["rule for chats on discord of account server is skipped", "Nothing to change"],
    );
}
