use entity::Classification;
use patchbay_core::document::Tools;

use crate::testing::{ImportFixture, create_directory};
use crate::{System, load};

const CONFIG: &str = "
agents:
  list:
    - id: Kitchen
      channels: [whatsapp, signal]
      classification_ceiling: PRIVATE
      tools: {profile: full, deny: [exec]}
    - id: shop
      channels: [whatsapp-shop-front, discord]
      classification_ceiling: public
    - id: odd
      channels: [irc]
      contacts: [someone]
channels:
  whatsapp: {accessToken: hush-1, ownerPhone: +4420001, classification: PERSONAL}
  discord: {ownerId: 1234567890123456789, respond_to_unclassified: true}
  discord-staff: {classification: INTERNAL}
  signal:
    ownerPhone: +4420001
    respond_to_unclassified: false
    user_classifications: {+4420002: INTERNAL}
    defaultGroupMode: mentioned-only
    groups: {inner: {mode: owner-only}}
";

#[tokio::test]
async fn channels_reach_the_same_agents() {
    let root = create_directory(&[
        ("triggerfish.yaml", CONFIG),
        ("workspace/Kitchen/SPINE.md", "Cook.\n"),
    ]);
    let fixture = ImportFixture::load(System::Triggerfish, root.path()).await;
    fixture.assert_verdicts(&[
        ("wa:1 +4420001 dm", "kitchen Woke"),
        ("wa:1 4420001 dm", "kitchen Woke"),
        ("wa:1 +4420009 dm", "held"),
        ("wa:1 +4420001 account=shop-front", "shop AboveCeiling"),
        ("discord:1 7 quiet", "shop Woke"),
        ("discord:1 7 account=staff", "shop AboveCeiling"),
        ("signal:1 +4420002 dm", "kitchen Woke"),
        ("signal:1 +4420009 dm", "kitchen SenderRefused"),
        ("signal:outer +4420002 quiet", "kitchen NotTriggered"),
        ("signal:inner +4420002", "kitchen SenderRefused"),
        ("signal:inner +4420001 quiet", "kitchen Woke"),
        ("irc:1 1", "odd Disabled"),
        ("matrix:1 1", "held"),
    ]);
    fixture.assert_notes(&["`contacts`"]);
    let kitchen = &fixture.document.agents["kitchen"];
    assert_eq!(kitchen.classification_ceiling, Some(Classification::Confidential));
    assert_eq!(kitchen.instructions.as_deref(), Some("Cook."));
    let yaml = fixture.document.to_yaml();
    assert!(yaml.contains("discord:1234567890123456789") && !yaml.contains("hush"), "{yaml}");
}

#[tokio::test]
async fn file_without_agents_creates_the_agent_main() {
    let config = "channels:\n  cli:\n  telegram: {ownerId: 5}\n";
    let root = create_directory(&[("triggerfish.yaml", config), ("SPINE.md", "Help.")]);
    let fixture = ImportFixture::load(System::Triggerfish, root.path()).await;
    fixture.assert_verdicts(&[("tg:5 5 dm", "main Woke")]);
    assert_eq!(fixture.document.agents["main"].instructions.as_deref(), Some("Help."));
}

#[tokio::test]
async fn unknown_level_is_rejected_with_its_line() {
    let root = create_directory(&[(
        "triggerfish.yaml",
        "channels:\n  slack:\n    classification: SECRET\n",
    )]);
    let error = load(System::Triggerfish, root.path()).await.unwrap_err().to_string();
    assert!(error.contains("triggerfish.yaml:3: `SECRET` is not PUBLIC"), "{error}");
}

async fn import_config(config: &str) -> ImportFixture {
    ImportFixture::load(
        System::Triggerfish,
        create_directory(&[("triggerfish.yaml", config)]).path(),
    )
    .await
}

#[tokio::test]
async fn users_are_known_on_their_own_account_alone() {
    let fixture = import_config("
agents: {list: [{id: home}, {id: work, channels: [slack-work]}]}
channels:
  slack: {ownerId: U1, respond_to_unclassified: false, defaultGroupMode: mentioned-only, groups: {C1: {}}}
  slack-club: {user_classifications: {U2: INTERNAL}, respond_to_unclassified: false}
  slack-work: {user_classifications: {U3: INTERNAL}, respond_to_unclassified: false}
").await;
    fixture.assert_verdicts(&[
        ("slack:D1 U1 dm", "home Woke"),
        ("slack:C1 U1", "home Woke"),
        ("slack:C2 U1 quiet", "home NotTriggered"),
        ("slack:D1 U1 dm account=club", "home SenderRefused"),
        ("slack:D1 U1 dm account=work", "work SenderRefused"),
        ("slack:D2 U2 dm account=club", "home Woke"),
        ("slack:D2 U2 dm", "home SenderRefused"),
        ("slack:C1 U2", "home SenderRefused"),
        ("slack:D3 U3 dm account=work", "work Woke"),
        ("slack:D3 U3 dm", "home SenderRefused"),
    ]);
}

#[tokio::test]
async fn one_owner_of_two_bots_is_one_person() {
    let fixture = import_config("
agents: {list: [{id: a, channels: [telegram-a]}, {id: b, channels: [telegram-b]}, {id: c}], default: c}
channels: {telegram-a: {ownerId: 5}, telegram-b: {ownerId: 5}}
").await;
    fixture.assert_verdicts(&[
        ("tg:5 5 dm account=a", "a Woke"),
        ("tg:5 5 dm account=b", "b Woke"),
        ("tg:5 5 dm", "a Disabled"),
    ]);
    let roles: Vec<_> = fixture.document.people.iter().map(|person| person.roles.len()).collect();
    assert_eq!(roles, [2]);
}

#[tokio::test]
async fn unknown_keys_disable_only_what_they_could_restrict() {
    let fixture = import_config(
        "
policy: {rules: []}
agents: {list: [{id: a, enabled: true, tools: {deny: [exec], alsoAllow: [web]}}]}
channels:
  slack:
    botToken: !secret slack
    ownerId: U1
    groups: {C1: {allowFrom: [U2]}, C2: {enabled: false}, C3: {enabled: true, label: x}}
  telegram: {ownerId: 5, dmPolicy: owner-only}
",
    )
    .await;
    fixture.assert_verdicts(&[
        ("slack:C1 U1", "a Disabled"),
        ("slack:C2 U1", "a Disabled"),
        ("slack:C3 U1", "a Woke"),
        ("tg:5 5 dm", "a Disabled"),
    ]);
    fixture.assert_notes(&["`allowFrom`", "`dmPolicy`", "`agents.list[0].tools.alsoAllow`"]);
    assert_eq!(fixture.document.agents["a"].tools.as_ref().unwrap().deny, ["exec"]);
}

#[tokio::test]
async fn default_account_goes_to_the_agent_of_the_only_named_account() {
    for channel_name in ["discord", "discord-server"] {
        let fixture = import_config(&format!(
            "
agents: {{list: [{{id: home}}, {{id: forum, channels: [discord-server]}}]}}
channels: {{{channel_name}: {{ownerId: 1, respond_to_unclassified: false, groups: {{'8': {{}}}}}}}}
"
        ))
        .await;
        fixture.assert_verdicts(&[
            ("discord:7 1", "forum Woke"),
            ("discord:8 1", "forum Woke"),
            ("discord:7 2", "forum SenderRefused"),
            ("discord:7 1 account=server", "forum Woke"),
        ]);
    }
}

#[tokio::test]
async fn account_without_a_configured_connector_is_reported() {
    let config = "agents: {list: [{id: forum, channels: [discord-server, signal-work, telegram]}]}";
    let root = create_directory(&[("triggerfish.yaml", config)]);
    for (accounts, expected) in [
        (
            &[][..],
            &[
                "discord account `default`",
                "discord account `server`",
                "telegram account `default`",
            ][..],
        ),
        (&["default"], &["discord account `server`"]),
        (&["default", "server"], &[]),
    ] {
        let connectors: Vec<_> = (accounts.iter())
            .flat_map(|account| {
                ["discord", "telegram"].map(|platform| (platform.to_owned(), account.to_string()))
            })
            .collect();
        let mut import = load(System::Triggerfish, root.path()).await.unwrap();
        import.report_unconfigured_accounts(&connectors);
        let notes = import.notes.iter();
        let reported = notes.filter_map(|note| {
            note.strip_prefix("No connector is configured for the ")?.split(',').next()
        });
        assert_eq!(reported.collect::<Vec<_>>(), expected);
        assert!(
            import
                .notes
                .join("\n")
                .contains("no built-in connector for signal (accounts: `default`, `work`)")
        );
    }
}

#[tokio::test]
async fn restriction_that_cannot_be_expressed_denies_all_tools() {
    for (tools, other_settings, expected_note) in [
        ("{only: [web]}", "", "`tools.only`"),
        ("{}", "tools: {floors: {exec: RESTRICTED}}", "`tools`"),
        ("{}", "policy: {rules: [{hook: PRE_TOOL_CALL}]}", "`policy`"),
        (
            "{}",
            "channels: {slack: {respond_to_unclassified: true}}",
            "`respond_to_unclassified` on slack",
        ),
        (
            "{}",
            "channels: {slack: {user_classifications: {U1: PUBLIC}}}",
            "`user_classifications` on slack",
        ),
    ] {
        let fixture = import_config(&format!(
            "agents: {{list: [{{id: a, tools: {tools}}}]}}\n{other_settings}"
        ))
        .await;
        let actual = fixture.document.agents["a"].tools.clone().unwrap();
        assert_eq!(actual, Tools::deny_all(), "{expected_note}");
        fixture.assert_notes(&["`a` is denied all tools", expected_note]);
    }
}

#[tokio::test]
async fn unimported_keys_are_reported_without_their_values() {
    let fixture = import_config(
        "
models: {primary: {provider: secret-1, model: large}}
scheduler: {webhook: !secret secret-2}
channels: {telegram: {botToken: secret-3, ownerId: 5, groups: {-1: {label: secret-4}}}}
",
    )
    .await;
    fixture.assert_notes(&[
        "`models.primary.provider`",
        "`scheduler`",
        "`channels.telegram.botToken`",
        "`channels.telegram.groups.-1.label`",
    ]);
    assert!(
        !fixture.notes.contains("secret-") && !fixture.notes.contains("ownerId"),
        "{}",
        fixture.notes
    );
    assert_eq!(fixture.document.agents["main"].model.as_deref(), Some("large"));
}

#[tokio::test]
async fn rejected_value_is_not_printed() {
    let root = create_directory(&[(
        "triggerfish.yaml",
        "channels:\n  slack:\n    token: 123456789012345678901234\n",
    )]);
    let error = load(System::Triggerfish, root.path()).await.unwrap_err().to_string();
    assert!(error.contains("triggerfish.yaml:3: ") && !error.contains("1234567890"), "{error}");
}
