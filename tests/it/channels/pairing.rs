//! The first five minutes: `patchbay init`, and the code that it prints.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use patchbay_core::routing::MINUTE;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::mock_server::MockServer;
use super::platforms::*;
use super::telegram::{build_update, deliver_updates};
use super::{ConnectorFixture, slack};
use crate::support::{
    TestApp, as_array, as_string, assert_contains_all, select_values, wait_until,
};

pub fn build_direct_message(id: i64, from: i64, text: &str) -> Value {
    let person = json!({ "id": from, "type": "private", "is_bot": false, "first_name": "Ada" });
    build_update(id, json!({ "chat": person, "from": person, "text": text }))
}

/// Runs `init` with these answers, and returns what it printed.
async fn run_init(app: &TestApp, at: &MockServer, responses: &str) -> Result<String, String> {
    run_init_with(app, &["--base-url", &at.url], &[], responses).await
}

pub async fn run_init_with(
    app: &TestApp,
    arguments: &[&str],
    variables: &[(&str, &str)],
    responses: &str,
) -> Result<String, String> {
    let mut command = app.command(&["init", "--database-url", &app.db.url]);
    let mut child = command
        .args(arguments)
        .envs(variables.iter().copied())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(responses.as_bytes()).await.unwrap();
    let output = child.wait_with_output().await.unwrap();
    let printed = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
    assert!(!printed.contains(TOKEN) && !printed.contains(SECRET));
    if output.status.success() { Ok(printed) } else { Err(printed) }
}

async fn create_pairing_code(fixture: &ConnectorFixture, platform: &str) -> String {
    let query = r#"mutation($p: String!) { createPairingCode(input: { channelType: $p, agent: "wren" }) { code } }"#;
    as_string(&fixture.gql(query, json!({ "p": platform })).await["code"])
}

async fn list_owners(app: &TestApp) -> Vec<String> {
    app.db.sql("SELECT platform_id FROM identities i JOIN person_roles r ON r.person_id = i.person_id WHERE role = 'owner'").await
}

#[tokio::test]
async fn init_and_pairing_code_connect_the_owner_to_an_agent() {
    let fixture = ConnectorFixture {
        app: TestApp::empty().await,
        platform: MockServer::start(TELEGRAM.handler).await,
    };
    let printed =
        run_init(&fixture, &fixture.platform, &format!("Telegram\r\n {TOKEN} \r\n")).await.unwrap();
    let code = printed.split_whitespace().last().unwrap();
    let secret = fixture.data_dir.path().join("secrets/telegram.default.token");
    assert_eq!(secret.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(
        !std::fs::read_to_string(fixture.data_dir.path().join("patchbay.toml"))
            .unwrap()
            .contains(TOKEN)
    );

    deliver_updates(
        &fixture.platform,
        [
            build_direct_message(1, 7, code),
            build_direct_message(2, 8, code),
            build_direct_message(3, 7, "Hello?"),
        ],
    )
    .await;
    assert_eq!(list_owners(&fixture).await, ["7"]);
    fixture.platform.wait_for_requests("/sendMessage", 1).await;
    let claim = async || Some(fixture.claim("assistant").await).filter(|turns| !turns.is_empty());
    let turns = wait_until("the debounce to end", claim).await;
    assert_eq!(
        (turns.len(), select_values(&as_array(&turns[0]["deliveries"]), "/message/text")),
        (1, vec![json!("Hello?")])
    );
    fixture.complete(&turns[0], json!([{ "text": "Hello!" }])).await;
    // The second person is held and told so, and the owner is asked.
    let sent = fixture.platform.wait_for_requests("/sendMessage", 4).await;
    let list_texts = |chat_id: &str| {
        let requests = sent.iter().filter(|request| request.body["chat_id"] == chat_id);
        Vec::from_iter(requests.map(|request| as_string(&request.body["text"]))).concat()
    };
    assert_contains_all(&list_texts("7"), &["Paired", "/approve", "Hello!"]);
    assert_contains_all(&list_texts("8"), &["approval"]);
    assert_eq!(fixture.query_column("approvals", "sender").await.len(), 1);

    let again = run_init(&fixture, &fixture.platform, "telegram\n").await.unwrap();
    assert!(again.contains("Using [telegram.default]") && !again.contains(code), "{again}");
    let other_server = MockServer::start(TELEGRAM.handler).await;
    assert_eq!(fixture.get_total_count("routingRules").await, 1);
    assert!(
        run_init(&fixture, &other_server, "telegram\n")
            .await
            .unwrap_err()
            .contains("another base_url")
    );
    assert_eq!(
        (
            fixture.get_total_count("agentGroups").await,
            fixture.get_total_count("channelAccounts").await
        ),
        (1, 1)
    );
}

#[tokio::test]
async fn init_with_invalid_input_names_the_cause_and_saves_nothing() {
    let (app, telegram) = (TestApp::empty().await, MockServer::start(TELEGRAM.handler).await);
    for (responses, expected) in [
        ("telegram\nwrong\n", "Unauthorized"),
        ("telegram\n", "set PATCHBAY_TELEGRAM_TOKEN"),
        ("slack\nxoxb\n\n\n", "app_token (Socket Mode) or signing_secret"),
        ("irc\n", "choose from"),
    ] {
        let error = run_init(&app, &telegram, responses).await.unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    assert!(!app.data_dir.path().join("patchbay.toml").exists());
    assert_eq!(app.get_total_count("agentGroups").await, 0);
}

#[tokio::test]
async fn pairing_code_is_rejected_after_expiry_or_too_many_attempts() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let expired = create_pairing_code(&fixture, "tg").await;
    fixture.clock.advance(16 * MINUTE);
    deliver_updates(&fixture.platform, [build_direct_message(1, 7, &expired)]).await;
    let code = create_pairing_code(&fixture, "tg").await;
    let attempts = (2..7).map(|id| build_direct_message(id, 8, &format!("pair-0000-000{id}")));
    deliver_updates(&fixture.platform, attempts.chain([build_direct_message(7, 8, &code)])).await;
    assert_eq!(list_owners(&fixture).await, [""; 0]);
    deliver_updates(&fixture.platform, [build_direct_message(8, 7, &code)]).await;
    assert_eq!(list_owners(&fixture).await, ["7"]);
    // What did not pair was an ordinary message.
    assert_eq!(fixture.db.count("messages WHERE text LIKE '%pair-%'").await, 7);
}

#[tokio::test]
async fn duplicate_slack_events_with_a_pairing_code_reach_no_agent() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let text = format!("<@UBOT> {}", create_pairing_code(&fixture, "slack").await);
    for kind in ["app_mention", "message"] {
        let duplicate = slack::build_callback("1.1", json!({ "type": kind, "text": text }));
        assert_eq!(
            send_and_get_status(build_slack_webhook(&fixture.server.url, &duplicate, 0)).await,
            200
        );
    }
    assert_eq!(list_owners(&fixture).await, ["U1"]);
    assert_eq!(
        (fixture.get_total_count("wirings").await, fixture.db.count("deliveries").await),
        (1, 0)
    );
    assert_eq!(fixture.db.sql("SELECT text FROM messages").await, ["[Pairing code]"]);
}
