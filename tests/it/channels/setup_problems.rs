//! `init` and `doctor` detect a setup that signs in, but with which nothing arrives.

use axum::response::Response;
use patchbay_core::routing::MINUTE;
use serde_json::json;

use super::ConnectorFixture;
use super::mock_server::{MockServer, MockState, RecordedRequest, add_header, json_response};
use super::pairing::run_init_with;
use super::payloads::github_user;
use super::platforms::*;
use crate::support::{TestApp, assert_contains_all};

/// A classic token is `ghp_SCOPES`. Only `github_pat_member` has a repository.
fn respond_as_github(request: &RecordedRequest, _: &mut MockState) -> Option<Response> {
    let user = json_response(200, github_user(99, "wren-bot"));
    Some(match (request.path.as_str(), request.authorization.strip_prefix("Bearer ghp_")) {
        ("/user", Some(scopes)) => add_header("x-oauth-scopes", &scopes.replace('+', ", "), user),
        ("/user", None) => user,
        _ if request.authorization.ends_with("member") => json_response(200, json!([{ "id": 1 }])),
        _ => json_response(200, json!([])),
    })
}

#[tokio::test]
async fn init_rejects_a_github_token_that_cannot_comment() {
    let (app, github) = (TestApp::empty().await, MockServer::start(respond_as_github).await);
    for (account, token, expected_error) in [
        ("a", "github_pat_collaborator", Some("the token is fine-grained")),
        ("b", "ghp_gist+repo:status", Some("the token lacks the scope repo")),
        ("c", "ghp_gist+repo", None),
        ("d", "github_pat_member", None),
    ] {
        let arguments = ["--base-url", &github.url, "--account", account];
        let result =
            run_init_with(&app, &arguments, &[], &format!("github\n{token}\nsecret\n")).await;
        match expected_error {
            Some(error) => assert_contains_all(&result.unwrap_err(), &["nothing was saved", error]),
            None => assert_contains_all(&result.unwrap(), &["pair-"]),
        }
    }
    assert_eq!(app.get_total_count("channelAccounts").await, 2);
}

#[tokio::test]
async fn init_and_doctor_report_a_missing_whatsapp_subscription_until_it_exists() {
    let whatsapp = MockServer::start(WHATSAPP.handler).await;
    let set_subscribed_app = |server: &MockServer, id: &str| {
        let subscriptions = json!({ "data": [{ "whatsapp_business_api_data": { "id": id } }] });
        server.lock_state().history.insert("/200/subscribed_apps".to_owned(), subscriptions);
    };
    let entities =
        json!([{ "entity_type": "WABA", "id": "200" }, { "entity_type": "APP", "id": "300" }]);
    whatsapp.lock_state().history.insert(
        "/100".to_owned(),
        json!({ "id": "100", "health_status": { "entities": entities } }),
    );
    set_subscribed_app(&whatsapp, "999");
    let toml = WHATSAPP.format_account("default", &whatsapp);
    let fixture = ConnectorFixture::start_on(whatsapp, &toml).await;
    const REMEDY: &str = "POST /200/subscribed_apps";

    let arguments = ["--base-url", &fixture.platform.url, "--account", "second"];
    let responses = format!("whatsapp\n{TOKEN}\n100\nsecret\nsecret\n");
    assert_contains_all(
        &run_init_with(&fixture, &arguments, &[], &responses).await.unwrap_err(),
        &[REMEDY],
    );
    fixture.wait_for_connector("default", "FAILING", REMEDY).await;
    let doctor = fixture.try_cli("doctor").await;
    assert_eq!(doctor.exit_code, 6);
    assert_contains_all(&doctor.stdout, &[REMEDY]);
    fixture
        .wait_until_sent(&fixture.send_operator_reply("whatsapp:1555", None, "Still sent").await)
        .await;

    set_subscribed_app(&fixture.platform, "300");
    fixture.clock.advance(2 * MINUTE);
    fixture.wait_for_connector("default", "CONNECTED", "").await;
}
