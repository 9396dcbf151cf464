use std::path::Path;

use entity::SessionMode;
use sqlx::sqlite::{SqliteConnectOptions, SqliteConnection, SqliteJournalMode};
use sqlx::{ConnectOptions, Connection};

use crate::testing::{ImportFixture, create_directory};
use crate::{System, load};

const COMMON: &str = "
    CREATE TABLE agent_groups (id, name, folder);
    INSERT INTO agent_groups VALUES ('a', 'Wren', 'wren'), ('b', 'Moss', 'Moss Two'), ('c', 'G', 'global');
    CREATE TABLE messaging_groups (id, channel_type, platform_id, is_group, unknown_sender_policy, instance, denied_at);
    INSERT INTO messaging_groups VALUES
      ('s', 'slack', 'slack:C1', 1, 'strict', 'slack', 'once'),
      ('d', 'discord', 'discord:7:8', 1, 'public', 'second-bot', NULL),
      ('t', 'telegram', 'telegram:-5', 1, 'public', NULL, NULL),
      ('x', 'telegram', '-6', 1, 'public', NULL, 'once');
    CREATE TABLE agent_group_members (user_id, agent_group_id);
    INSERT INTO agent_group_members VALUES ('slack:U1', 'a'), ('slack:U9', 'gone');
    CREATE TABLE user_roles (user_id, role, agent_group_id);
    INSERT INTO user_roles VALUES ('slack:U0', 'owner', NULL);
    CREATE TABLE agent_destinations (agent_group_id, target_type, target_id);
    INSERT INTO agent_destinations VALUES ('a', 'agent', 'b'), ('a', 'agent', 'b');";

const CURRENT: &str = "
    CREATE TABLE messaging_group_agents
      (messaging_group_id, agent_group_id, session_mode, priority, threads, engage_mode, engage_pattern);
    INSERT INTO messaging_group_agents VALUES
      ('s', 'a', 'shared', 9, NULL, 'pattern', '.'),
      ('s', 'b', 'shared', 0, 0, 'mention', NULL),
      ('d', 'a', 'agent-shared', 0, NULL, 'pattern', '^go\\b'),
      ('t', 'a', 'shared', 0, NULL, 'pattern', '^(?!bot)');";

const LEGACY: &str = r#"
    CREATE TABLE messaging_group_agents (messaging_group_id, agent_group_id, trigger_rules, response_scope);
    INSERT INTO messaging_group_agents VALUES
      ('s', 'a', '{"includeSenders":["U1","slack:U2"]}', 'all'),
      ('s', 'b', '{"includeSenders":["slack:U2"]}', 'all'),
      ('d', 'a', '{oops', 'all'),
      ('d', 'b', '{"mentionOnly":true,"excludeSenders":["discord:3"]}', 'all'),
      ('t', 'a', '{"onlyOnTuesdays":true}', 'all');"#;

/// The connection stays open, so the rows are in the WAL alone.
async fn open_live_database(root: &Path, wirings: &'static str) -> SqliteConnection {
    std::fs::create_dir_all(root.join("data")).unwrap();
    let options =
        SqliteConnectOptions::new().filename(root.join("data/v2.db")).create_if_missing(true);
    let mut connection = options.journal_mode(SqliteJournalMode::Wal).connect().await.unwrap();
    for statements in [COMMON, wirings] {
        sqlx::raw_sql(statements).execute(&mut connection).await.unwrap();
    }
    connection
}

#[tokio::test]
async fn live_database_is_imported_with_the_same_routing_and_is_not_modified() {
    let root = create_directory(&[
        ("groups/wren/CLAUDE.md", "<!-- Composed at spawn -->"),
        ("groups/wren/CLAUDE.local.md", "Be kind.\r\nBe quick.\r\n"),
        (".env", "SECRET=1"),
        ("groups/Moss Two/notes", ""),
    ]);
    std::os::unix::fs::symlink("../../.env", root.path().join("groups/Moss Two/CLAUDE.md"))
        .unwrap();
    let _nanoclaw = open_live_database(root.path(), CURRENT).await;
    let files = || {
        ["data/v2.db", "data/v2.db-wal"].map(|name| std::fs::read(root.path().join(name)).unwrap())
    };
    let before = files();
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    assert!(before == files());

    fixture.assert_verdicts(&[
        ("slack:C1 U0", "wren Woke, moss-two Woke"),
        ("slack:C1 U1", "wren Woke, moss-two SenderRefused"),
        ("slack:C1 U9", "wren SenderRefused, moss-two SenderRefused"),
        ("discord:8 1 account=second-bot text=go吧", "wren Woke"),
        ("discord:8 1 text=go", ""),
        ("tg:-5 1", "wren Disabled"),
    ]);
    fixture.assert_notes(&[
        "uses look-around",
        "how NanoClaw ran",
        "`global-agent`",
        "outside its directory",
    ]);
    let chat = |name: &str| fixture.document.chats.iter().find(|chat| chat.chat == name).unwrap();
    let modes = ["wren", "moss-two"].map(|slug| chat("slack:C1").wirings[slug].session_mode);
    assert_eq!(modes, [Some(SessionMode::PerThread), None]);
    assert_eq!([chat("slack:C1").blocked, chat("tg:-6").blocked], [None, Some(true)]);
    let agents = &fixture.document.agents;
    assert_eq!(agents["wren"].instructions.as_deref(), Some("Be kind.\nBe quick."));
    assert_eq!(agents["wren"].links, ["moss-two"]);
    assert_eq!(agents["moss-two"].instructions, None);
}

#[tokio::test]
async fn legacy_trigger_rules_admit_no_additional_sender() {
    let root = create_directory(&[]);
    open_live_database(root.path(), LEGACY).await.close().await.unwrap();
    let fixture = ImportFixture::load(System::Nanoclaw, &root.path().join("data/v2.db")).await;
    assert_eq!(std::fs::read_dir(root.path().join("data")).unwrap().count(), 1);
    fixture.assert_verdicts(&[
        ("slack:C1 U1 quiet", "moss-two Disabled, wren Woke"),
        ("slack:C1 U2", "moss-two Disabled, wren SenderRefused"),
        ("discord:8 1 account=second-bot quiet", "moss-two NotTriggered, wren Woke"),
        ("discord:8 3 account=second-bot", "moss-two SenderRefused, wren Woke"),
        ("tg:-5 1", "wren Disabled"),
    ]);
    fixture.assert_notes(&["onlyOnTuesdays", "malformed", "does not include slack:U2"]);
}

#[tokio::test]
async fn file_that_is_not_the_central_database_is_rejected_with_the_cause() {
    let root = create_directory(&[("text", "This is no database at all."), ("empty", "")]);
    for (name, cause) in
        [("text", "not a database"), ("empty", "usually data/v2.db"), ("none", "No such file")]
    {
        let error = load(System::Nanoclaw, &root.path().join(name)).await.unwrap_err();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}

#[tokio::test]
async fn a_repeated_import_lifts_a_denial_that_the_source_had_set() {
    let root = create_directory(&[]);
    let mut nanoclaw = open_live_database(root.path(), CURRENT).await;
    let detach =
        "ALTER TABLE messaging_groups ADD detached_at; UPDATE messaging_groups SET detached_at = 1";
    sqlx::raw_sql(detach).execute(&mut nanoclaw).await.unwrap();
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    assert!(fixture.document.chats.iter().all(|chat| chat.listen_only == Some(true)));

    let lift = "UPDATE messaging_groups SET denied_at = NULL, detached_at = NULL";
    sqlx::raw_sql(lift).execute(&mut nanoclaw).await.unwrap();
    let fixture = fixture.import_again("{}", System::Nanoclaw, root.path()).await;
    assert!(fixture.document.chats.iter().all(|chat| chat.listen_only.or(chat.blocked).is_none()));
}

#[tokio::test]
async fn a_repeated_import_keeps_a_repair_and_a_block_until_the_source_changes() {
    let root = create_directory(&[]);
    let mut nanoclaw = open_live_database(root.path(), CURRENT).await;
    let edits = "chats:
      - {chat: 'tg:-5', senderPolicy: public, wirings: {wren: {triggerRules: {pattern: ^go}}}}
      - {chat: 'slack:C1', blocked: true, listenOnly: true}";
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    let fixture = fixture.import_again(edits, System::Nanoclaw, root.path()).await;
    fixture.assert_verdicts(&[
        ("tg:-5 1 text=go", "wren Woke"),
        ("tg:-5 1 text=no", "wren NotTriggered"),
    ]);
    let slack = fixture.document.chats.iter().find(|chat| chat.chat == "slack:C1").unwrap();
    assert_eq!([slack.blocked, slack.listen_only], [Some(true); 2]);

    let untranslatable =
        "UPDATE messaging_group_agents SET engage_pattern = '(?!x)' WHERE messaging_group_id = 'd'";
    sqlx::raw_sql(untranslatable).execute(&mut nanoclaw).await.unwrap();
    let fixture = fixture.import_again("{}", System::Nanoclaw, root.path()).await;
    fixture.assert_verdicts(&[("discord:8 1 account=second-bot text=go", "wren Disabled")]);
}

#[tokio::test]
async fn a_repeated_import_deletes_the_roles_and_links_that_the_source_withdrew() {
    let root = create_directory(&[]);
    let mut nanoclaw = open_live_database(root.path(), CURRENT).await;
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    let withdraw = "DELETE FROM agent_group_members; DELETE FROM agent_destinations";
    sqlx::raw_sql(withdraw).execute(&mut nanoclaw).await.unwrap();
    let own = "people: [{identities: ['slack:U5'], roles: [{role: member}]}]";
    let fixture = fixture.import_again(own, System::Nanoclaw, root.path()).await;
    fixture.assert_verdicts(&[
        ("slack:C1 U1", "wren SenderRefused, moss-two SenderRefused"),
        ("slack:C1 U5", "wren Woke, moss-two Woke"),
    ]);
    assert!(fixture.document.agents["wren"].links.is_empty());
}

#[tokio::test]
async fn current_instructions_are_imported_and_other_files_are_reported() {
    let root = create_directory(&[
        ("groups/wren/instructions.prepend.md", "Be kind."),
        ("groups/wren/CLAUDE.md", "<!-- Composed at spawn -->\nGenerated."),
        ("groups/wren/memory/index.md", "A note."),
    ]);
    let _nanoclaw = open_live_database(root.path(), CURRENT).await;
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    assert_eq!(fixture.document.agents["wren"].instructions.as_deref(), Some("Be kind."));
    fixture.assert_notes(&["groups/wren: `memory`.", "No instructions were found for `moss-two`"]);
}

#[tokio::test]
async fn unimported_tables_columns_and_unreachable_ids_are_reported() {
    let root = create_directory(&[]);
    let mut nanoclaw = open_live_database(root.path(), CURRENT).await;
    let additions = r#"
        CREATE TABLE container_configs (agent_group_id, env, packages_apt, denied_tools);
        INSERT INTO container_configs VALUES ('a', 'secret-1', '[]', '["Bash"]'), ('b', NULL, '[]', '[]');
        CREATE TABLE "new ""table" (value);
        INSERT INTO "new ""table" VALUES ('secret-2');
        CREATE TABLE empty_table (value);
        INSERT INTO messaging_groups (id, channel_type, platform_id) VALUES
          ('w', 'whatsapp', '155@s.whatsapp.net'), ('g', 'whatsapp', '12@g.us'), ('n', 'whatsapp', '156');
        INSERT INTO agent_group_members VALUES ('github:login', 'a');"#;
    sqlx::raw_sql(additions).execute(&mut nanoclaw).await.unwrap();
    let fixture = ImportFixture::load(System::Nanoclaw, root.path()).await;
    fixture.assert_notes(&[
        "`container_configs.env`",
        "`new \"table`",
        "`whatsapp:12@g.us`, `whatsapp:155@s.whatsapp.net`.",
        "`github:login`",
    ]);
    for text in ["secret-", "packages_apt", "empty_table", "`slack:C1`"] {
        assert!(!fixture.notes.contains(text), "{text}\n{}", fixture.notes);
    }
    let tools = ["wren", "moss-two"].map(|slug| fixture.document.agents[slug].tools.clone());
    assert_eq!(tools, [Some(patchbay_core::document::Tools::deny_all()), None]);
}
