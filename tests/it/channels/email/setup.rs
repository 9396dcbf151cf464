//! `patchbay init`, TLS and OAuth.

use axum::response::Response;

use super::*;
use crate::channels::mock_server::{MockState, RecordedRequest, json_response};
use crate::channels::pairing::run_init_with;
use crate::channels::platforms::{SECRET, TOKEN};
use crate::support::{TestApp, assert_contains_all};

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn init_verifies_both_servers_and_the_pairing_code_makes_the_owner() {
    let (servers, app) = (MailServers::start().await, TestApp::empty().await);
    let (ca_file, dns_server) = (servers.get_path("ca.pem"), servers.dns.address.to_string());
    let variables = [
        ("PATCHBAY_EMAIL_DNS_SERVER", &*dns_server),
        ("PATCHBAY_EMAIL_CA_FILE", ca_file.to_str().unwrap()),
    ];
    let run_init = async |variables: &[(&str, &str)], smtp_port: u16, password: &str| {
        let responses = format!(
            "email\nwork@patchbay.test\n127.0.0.1:{}\n127.0.0.1:{smtp_port}\n\n{password}\n",
            servers.ports.imaps
        );
        run_init_with(&app, &["--account", "work"], variables, &responses).await
    };
    for (variables, smtp_port, password, expected) in [
        (&variables[..1], servers.ports.smtps, SECRET, "invalid peer certificate"),
        (&variables[..], servers.ports.smtps, "wrong", "Authentication failed"),
        (&variables[..], servers.ports.smtps, "", "one of password and oauth_refresh_token"),
        (&variables[..], servers.ports.smtp, SECRET, "replies cannot be sent"),
    ] {
        assert_contains_all(
            &run_init(variables, smtp_port, password).await.unwrap_err(),
            &[expected],
        );
    }
    assert!(!app.data_dir.path().join("patchbay.toml").exists());

    let printed = run_init(&variables, servers.ports.smtps, SECRET).await.unwrap();
    let node = ConnectorFixture { app, platform: MockServer::start(LINEAR.handler).await };
    node.wait_for_connector("work", "CONNECTED", "").await;
    let fixture = MailFixture { node, servers };
    fixture
        .receive_signed(&build_mail("pair", "", printed.split_whitespace().last().unwrap()))
        .await;
    let confirmation = fixture.servers.wait_for_mail("ada", 1).await;
    assert_eq!(confirmation.subject(), Some("Re: Plan"));
    assert_contains_all(&confirmation.body_text(0).unwrap(), &["You are the owner"]);
}

/// Accepts each refresh token once.
fn respond_to_token_request(request: &RecordedRequest, state: &mut MockState) -> Option<Response> {
    let expected = state.pending_updates.last().cloned().unwrap_or(json!(TOKEN));
    if request.body["refresh_token"] != expected || request.body["client_id"] != "client" {
        return Some(json_response(400, json!({ "error": "invalid_grant" })));
    }
    let rotated = json!(format!("rotated-{}", state.pending_updates.len()));
    state.pending_updates.push(rotated.clone());
    Some(json_response(
        200,
        json!({ "access_token": SECRET, "expires_in": 3600, "refresh_token": rotated }),
    ))
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn oauth_logs_in_to_both_servers_and_a_rotated_refresh_token_survives_a_restart() {
    let servers = MailServers::start_with("auth_mechanisms = xoauth2\n").await;
    let provider = MockServer::start(respond_to_token_request).await;
    let toml = format!(
        "{}oauth_token_url = '{}/token'\noauth_client_id = 'client'\noauth_refresh_token.file = 'token'",
        servers.format_account_without_credentials("work"),
        provider.url
    );
    let node = ConnectorFixture::start_on(provider, &toml).await;
    node.wait_for_connector("work", "CONNECTED", "").await;
    let fixture = MailFixture { node: node.restart().await, servers };
    fixture.receive(&build_mail("first", "", "Hello")).await;
    fixture.complete_and_send(&fixture.wait_for_turn().await, build_text_reply("Noted")).await;
    fixture.servers.wait_for_mail("ada", 1).await;
    let requests = fixture.platform.get_requests("/token");
    assert_eq!(
        Vec::from_iter(requests.iter().map(|it| &it.body["refresh_token"])),
        [TOKEN, "rotated-0"]
    );
}
