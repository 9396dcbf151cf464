//! `patchbay.toml`, a connector's state, and which node holds it.

use patchbay_core::routing::MINUTE;
use patchbay_workspace::data_dir::write_private;
use serde_json::json;

use super::mock_server::MockServer;
use super::platforms::*;
use super::telegram::{build_update, deliver_updates};
use super::{ConnectorFixture, start_node, write_config};
use crate::support::{as_array, assert_contains_all, patchbay_command, wait_until};

#[tokio::test]
async fn rejected_token_is_redacted_in_the_error_and_can_be_replaced() {
    let fixture = ConnectorFixture::start_with(&WHATSAPP, |toml| {
        toml.replace("\ntoken.file = 'token'", "\ntoken.file = 'secret'")
    })
    .await;
    let connector =
        fixture.wait_for_connector("default", "FAILING", "Malformed access token [token]").await;
    assert!(!connector.to_string().contains(SECRET));
    let doctor = fixture.try_cli("doctor").await.stdout;
    assert!(doctor.contains("access token [token]") && !doctor.contains(SECRET), "{doctor}");
    let pending_updates = fixture.send_operator_reply("wa:44", None, "hello").await;

    write_private(&fixture.data_dir.path().join("secret"), TOKEN).unwrap();
    assert_eq!(fixture.wait_until_sent(&pending_updates).await["attempts"], 1);
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    let agent = fixture.create_token("AGENT", json!({ "agent": "wren" })).await;
    assert_eq!(agent.expect_error_code("{ connectors { state } }", json!({})).await, "FORBIDDEN");
}

#[tokio::test]
async fn account_without_webhook_secret_returns_404() {
    for (platform, secret) in [(GITHUB, "webhook_secret"), (WHATSAPP, "app_secret")] {
        let fixture =
            ConnectorFixture::start_with(&platform, |toml| toml.replace(secret, "# none")).await;
        fixture.wait_for_connector("default", "CONNECTED", "").await;
        let account = format!("{}/default", platform.name);
        assert_eq!(
            send_and_get_status(build_hub_webhook(&fixture.server.url, &account, "{}".into()))
                .await,
            404
        );
    }
}

#[tokio::test]
async fn connection_error_omits_the_url() {
    let ConnectorFixture { app, platform } = ConnectorFixture::start(&TELEGRAM).await;
    // The mock server's own socket, where nothing speaks TLS.
    write_config(
        app.data_dir.path(),
        &TELEGRAM.format_account("default", &platform).replace("http:", "https:"),
    );
    let fixture = ConnectorFixture { app: app.restart().await, platform };
    let connector =
        fixture.wait_for_connector("default", "FAILING", "cannot reach the platform").await;
    assert!(!connector.to_string().contains("the-bots-token"), "{connector}");
}

#[tokio::test]
async fn config_is_reloaded_and_an_invalid_account_does_not_affect_others() {
    let broken =
        |toml: String| toml.replace("default", "broken").replace("'token'", "'missing'") + &toml;
    let fixture = ConnectorFixture::start_with(&TELEGRAM, broken).await;
    fixture.wait_for_connector("broken", "FAILING", "[telegram.broken]: token: cannot read").await;
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    let doctor = fixture.try_cli("doctor").await;
    assert_eq!(doctor.exit_code, 6);
    assert_contains_all(
        &doctor.stdout,
        &[
            "telegram/default is connected, as wren_bot",
            "telegram/broken is failing",
            "cannot read",
        ],
    );

    let work = MockServer::start(TELEGRAM.handler).await;
    write_config(
        fixture.data_dir.path(),
        &(TELEGRAM.format_account("default", &fixture.platform)
            + &TELEGRAM.format_account("work", &work)),
    );
    deliver_updates(&work, [build_update(1, json!({ "text": "hello" }))]).await;
    fixture.complete(&fixture.claim("wren").await[0], json!([{ "text": "hi" }])).await;
    work.wait_for_requests("/sendMessage", 1).await;
    assert_eq!(
        (
            fixture.platform.get_requests("/getMe").len(),
            fixture.platform.get_requests("/sendMessage").len()
        ),
        (1, 0)
    );
    let both = async || {
        (as_array(&fixture.gql("{ connectors { state } }", json!({})).await).len() == 2)
            .then_some(())
    };
    wait_until("the removed account to be forgotten", both).await;
}

#[tokio::test]
async fn config_syntax_error_stops_the_server_from_starting() {
    let directory = tempfile::tempdir().unwrap();
    write_config(directory.path(), &format!("[telegram.default]\ntoken = {TOKEN}"));
    let serve = patchbay_command(&["serve", "--listen", "127.0.0.1:0"])
        .env("PATCHBAY_DATA_DIR", directory.path())
        .output();
    let error = String::from_utf8(serve.await.unwrap().stderr).unwrap();
    assert!(error.contains("patchbay.toml: line 2") && !error.contains(TOKEN), "{error}");
}

#[tokio::test]
async fn standby_node_acquires_the_lease_after_release_or_expiry() {
    // Renewals are too far apart to happen here, so to the others the holder looks dead.
    let add_long_lease = |toml| format!("takeover_seconds = 600\n{toml}");
    let first = ConnectorFixture::start_with(&TELEGRAM, add_long_lease).await;
    first.wait_for_connector("default", "CONNECTED", "").await;
    // Each node has a mock server of its own, to show which one calls.
    let standby = async || {
        let platform = MockServer::start(TELEGRAM.handler).await;
        let toml = add_long_lease(TELEGRAM.format_account("default", &platform));
        ConnectorFixture {
            app: start_node(&toml, first.db.clone(), first.clock.clone()).await,
            platform,
        }
    };
    let second = standby().await;
    second.wait_until_sent(&second.send_operator_reply("tg:1", None, "hello").await).await;
    assert_eq!(
        (first.platform.get_requests("/sendMessage").len(), second.platform.get_requests("").len()),
        (1, 0)
    );

    first.server.stop().await;
    deliver_updates(&second.platform, [build_update(1, json!({ "text": "after a stop" }))]).await;
    let third = standby().await;
    first.clock.advance(11 * MINUTE);
    deliver_updates(&third.platform, [build_update(2, json!({ "text": "after a death" }))]).await;
    third.server.stop().await;
    second.wait_for_connector("default", "STOPPED", "").await;
    second.wait_for_messages(2).await;
}
