//! The generic webhook.

use axum::response::Response;
use hmac::{Hmac, KeyInit, Mac};
use patchbay_workspace::data_dir::write_private;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::mock_server::{MockServer, MockState, RecordedRequest, json_response};
use super::pairing::run_init_with;
use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{TestApp, as_string, reply_statuses, select_values, wait_until};

/// The secret and the signature of the test vector in the Standard Webhooks libraries.
const STANDARD_SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
const STANDARD_KEY: &str = "31f290f6bf06298aab4f08d43c3f082cf648a362da2da4b0";
const VECTOR_SIGNATURE: &str = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";

fn accept_reply(_: &RecordedRequest, _: &mut MockState) -> Option<Response> {
    Some(json_response(200, json!({})))
}

fn compute_standard_signature(id: &str, timestamp: i64, body: &str) -> String {
    use base64::Engine;
    let mac = Hmac::<sha2::Sha256>::new_from_slice(&hex::decode(STANDARD_KEY).unwrap()).unwrap();
    let digest = mac.chain_update(format!("{id}.{timestamp}.{body}")).finalize().into_bytes();
    format!("v1,{}", base64::prelude::BASE64_STANDARD.encode(digest))
}

fn build_request(app: &TestApp, account: &str) -> RequestBuilder {
    create_http_client(&app.server.url)
        .post(format!("{}/webhooks/webhook/{account}", app.server.url))
}

fn build_signed_request(app: &TestApp, id: &str, age_seconds: i64, body: &str) -> RequestBuilder {
    let timestamp = chrono::Utc::now().timestamp() - age_seconds;
    // The first signature is that of a previous secret.
    let signatures =
        format!("{VECTOR_SIGNATURE} {}", compute_standard_signature(id, timestamp, body));
    let request =
        build_request(app, "ci").header("webhook-id", id).header("webhook-timestamp", timestamp);
    request.header("webhook-signature", signatures).body(body.to_owned())
}

async fn post_event(app: &TestApp, id: &str, body: &str) {
    assert_eq!(send_and_get_status(build_signed_request(app, id, 0, body)).await, 200);
}

/// Restarts the server with the account `ci`. `$URL` in `settings` is the mock server.
async fn configure(fixture: ConnectorFixture, settings: &str) -> ConnectorFixture {
    let toml = format!(
        "[webhook.ci]\nsecret.file = 'standard'\n{}",
        settings.replace("$URL", &fixture.platform.url)
    );
    for (name, content) in [("standard", STANDARD_SECRET), ("patchbay.toml", &toml)] {
        write_private(&fixture.data_dir.path().join(name), content).unwrap();
    }
    let fixture = fixture.restart().await;
    fixture.wait_for_connector("ci", "CONNECTED", "").await;
    fixture
}

async fn start_fixture(settings: &str) -> ConnectorFixture {
    configure(ConnectorFixture::start_on(MockServer::start(accept_reply).await, "").await, settings)
        .await
}

#[tokio::test]
async fn signed_body_is_routed_once_as_readable_text() {
    let signature = compute_standard_signature(
        "msg_p5jXN8AQM9LWM0D4loKWxJek",
        1_614_265_330,
        r#"{"test": 2432232314}"#,
    );
    assert_eq!(signature, VECTOR_SIGNATURE);
    let fixture = start_fixture("").await;
    for request in [
        build_signed_request(&fixture, "e0", 400, "expired"),
        build_signed_request(&fixture, "e0", -400, "early"),
        build_signed_request(&fixture, "e0", 0, "signed").body("altered"),
        build_request(&fixture, "ci").bearer_auth(STANDARD_SECRET),
    ] {
        assert_eq!(send_and_get_status(request).await, 401);
    }
    let json =
        r#"{"data":{"log":"a\nb: c","none":null,"steps":[{"ok":false}]},"type":"build.failed"}"#;
    for (id, body) in [("e1", json), ("e1", r#"{"attempt":2}"#), ("e2", "Disk full"), ("e3", "")] {
        post_event(&fixture, id, body).await;
    }
    let form = build_signed_request(&fixture, "e4", 0, "a=1+2&b=%C3%BC");
    send_and_get_status(form.header("content-type", "application/x-www-form-urlencoded")).await;
    let messages = fixture.wait_for_messages(4).await;
    let lines = "data.log: a\n  b: c\ndata.steps[0].ok: false\ntype: build.failed";
    assert_eq!(
        select_values(&messages, "/text"),
        [lines, "Disk full", "[empty body]", "a: 1 2\nb: ü"]
    );
    assert_has_fields(
        &messages[0],
        json!({ "chat": "webhook:ci", "account": "ci", "sender": "ci", "externalId": "e1" }),
    );

    post_event(&fixture, "e5", &json!({ "k".repeat(100_000): vec![0; 20_000] }).to_string()).await;
    assert!(as_string(&fixture.wait_for_failed_events(1).await[0]["error"]).contains("text"));
}

#[tokio::test]
async fn hmac_and_bearer_schemes_verify_their_header_and_invalid_settings_are_named() {
    let accounts = [
        ("hmac", "scheme = 'hmac'\nheader = 'X-Signature'", ""),
        ("bearer", "scheme = 'bearer'", ""),
        ("gitlab", "scheme = 'bearer'\nheader = 'X-Gitlab-Token'", ""),
        ("a", "", "must be a Standard Webhooks secret"),
        ("b", "scheme = 'hmac'", "needs the setting header"),
        ("c", "scheme = 'bearer'\ntext_pointer = 'data.text'", "must be a JSON pointer"),
        ("d", "scheme = 'bearer'\nreply_url = 'http://127.0.0.1:1'", "needs reply_secret"),
    ];
    let toml = accounts.map(|(name, settings, _)| {
        format!("[webhook.{name}]\nsecret.file = 'secret'\n{settings}\n")
    });
    let fixture =
        ConnectorFixture::start_on(MockServer::start(accept_reply).await, &toml.concat()).await;
    for (name, _, error) in &accounts[3..] {
        fixture.wait_for_connector(name, "FAILING", error).await;
    }
    for (account, header, value, expected) in [
        ("hmac", "x-signature", compute_signature("body"), 200),
        ("hmac", "x-signature", format!("sha256={}", compute_signature("body")), 200),
        ("hmac", "x-signature", compute_signature("other"), 401),
        ("hmac", "x-other", compute_signature("body"), 401),
        ("bearer", "authorization", format!("Bearer {SECRET}"), 200),
        ("bearer", "authorization", "Bearer ".to_owned(), 401),
        ("gitlab", "x-gitlab-token", SECRET.to_owned(), 200),
        ("gitlab", "authorization", format!("Bearer {SECRET}"), 401),
    ] {
        let request = build_request(&fixture, account).header(header, &value).body("body");
        assert_eq!(send_and_get_status(request).await, expected, "{account} {value}");
    }
    fixture.wait_for_messages(4).await;
}

#[tokio::test]
async fn chat_is_listen_only_until_it_has_a_reply_url_and_replies_are_then_retried() {
    let pointers = "text_pointer = '/text'\nsender_pointer = '/user/id'\nthread_pointer = '/build'\nid_pointer = '/id'\n";
    let fixture = start_fixture(pointers).await;
    post_event(&fixture, "e1", r#"{"other":1}"#).await;
    let replies =
        fixture.complete(&fixture.wait_for_turn().await, json!([{ "text": "Seen" }])).await;
    assert_eq!(reply_statuses(&replies), ["LISTEN_ONLY"]);

    let fixture = configure(fixture, &format!("{pointers}reply_url = '$URL/replies'")).await;
    let is_writable = async || fixture.db.count("messaging_groups WHERE listen_only").await == 0;
    wait_until("the chat to take replies", is_writable).await;
    for id in ["e2", "e3"] {
        post_event(&fixture, id, r#"{"id":"x","text":"Failed","user":{"id":7},"build":12}"#).await;
    }
    let messages = fixture.wait_for_messages(2).await;
    assert_has_fields(
        &messages[0],
        json!({ "text": "other: 1", "sender": "ci/", "externalId": "e1" }),
    );
    assert_has_fields(
        &messages[1],
        json!({ "text": "Failed", "sender": "ci/7", "threadId": "12" }),
    );
    fixture.platform.queue_responses("/replies", [Some(json_response(404, json!({})))]);
    fixture.complete_and_send(&fixture.wait_for_turn().await, json!({ "text": "Retrying" })).await;
    let requests = fixture.platform.wait_for_requests("/replies", 2).await;
    let data =
        json!({ "chat": "webhook:ci", "thread": "12", "inReplyTo": "x", "text": "Retrying" });
    assert_eq!(requests[1].body, json!({ "type": "patchbay.reply", "data": data }));
    let get_header = |index: usize, name: &str| requests[index].headers[name].to_str().unwrap();
    let (id, timestamp) =
        (get_header(0, "webhook-id"), get_header(1, "webhook-timestamp").parse().unwrap());
    let body = str::from_utf8(&requests[1].raw_body).unwrap();
    assert_eq!(get_header(1, "webhook-signature"), compute_standard_signature(id, timestamp, body));
}

#[tokio::test]
#[ignore = "needs Python's standardwebhooks"]
async fn signatures_agree_with_the_reference_library_in_both_directions() {
    let run_python = async |statement: &str, arguments: [String; 2]| {
        let script = format!(
            "import sys, json, datetime, standardwebhooks\nhook = standardwebhooks.Webhook('{STANDARD_SECRET}')\n{statement}"
        );
        let output = tokio::process::Command::new("python3")
            .args(["-c", &script])
            .args(arguments)
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    };
    let fixture = start_fixture("reply_url = '$URL/replies'").await;
    let timestamp = chrono::Utc::now().timestamp().to_string();
    let sign = "print(hook.sign('e1', datetime.datetime.fromtimestamp(int(sys.argv[1]), datetime.timezone.utc), sys.argv[2]))";
    let signature = run_python(sign, [timestamp.clone(), "Grüße".to_owned()]).await;
    let request = build_request(&fixture, "ci")
        .header("webhook-id", "e1")
        .header("webhook-timestamp", timestamp);
    assert_eq!(
        send_and_get_status(request.header("webhook-signature", signature).body("Grüße")).await,
        200
    );

    fixture.complete_and_send(&fixture.wait_for_turn().await, json!({ "text": "Danke ✓" })).await;
    let request = fixture.platform.get_requests("/replies").remove(0);
    let headers = Value::from_iter(
        request.headers.iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap())),
    );
    let verify = "print(hook.verify(sys.argv[1], json.loads(sys.argv[2]))['data']['text'])";
    let body = String::from_utf8(request.raw_body.to_vec()).unwrap();
    assert_eq!(run_python(verify, [body, headers.to_string()]).await, "Danke ✓");
}

#[tokio::test]
async fn init_wires_the_feed_to_its_agent_without_a_pairing_code() {
    let app = TestApp::empty().await;
    let responses = format!("webhook\n{STANDARD_SECRET}\n\n");
    let printed = run_init_with(&app, &["--account", "ci"], &[], &responses).await.unwrap();
    assert!(printed.trim_end().ends_with("/webhooks/webhook/ci"), "{printed}");
    let app = app.restart().await;
    post_event(&app, "e1", "Disk full").await;
    let turn = wait_until("a turn", async || app.claim("assistant").await.pop()).await;
    assert_eq!(turn["deliveries"][0]["message"]["text"], "Disk full");
}
