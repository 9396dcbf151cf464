//! `GET /attachments/MESSAGE/INDEX`.

use axum::response::{IntoResponse, Redirect};
use reqwest::Method;
use serde_json::json;

use super::ConnectorFixture;
use super::mock_server::{MockServer, json_response};
use super::platforms::*;
use crate::support::{Api, as_string};

/// Routes a message with the file, and returns the path to it.
pub async fn route_attachment(fixture: &ConnectorFixture, platform: &str, file_id: &str) -> String {
    let attachments = json!({ "attachments": [{ "fileId": file_id, "name": "a.pdf" }] });
    let routed = fixture.route(&format!("{platform}:10"), "", attachments).await;
    format!("/attachments/{}/0", as_string(&routed["messageId"]))
}

async fn fetch_file(api: &Api, path: &str) -> (u16, String) {
    let response = api.client.request(Method::GET, path).send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn attachment_is_downloaded_from_each_platform() {
    for (platform, id) in
        [(TELEGRAM, "F1"), (SLACK_EVENTS, "F1"), (DISCORD, "10/1/41"), (WHATSAPP, "F1")]
    {
        let fixture = ConnectorFixture::start(&platform).await;
        assert_eq!(
            fetch_file(&fixture, &route_attachment(&fixture, platform.name, id).await).await,
            (200, FILE.to_owned()),
            "{}",
            platform.name
        );
    }
}

#[tokio::test]
async fn attachment_is_returned_only_to_an_agent_that_received_it() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture.create_agent("moss", json!({})).await;
    let path = route_attachment(&fixture, "tg", "F1").await;
    for (role, fields, expected) in [
        ("AGENT", json!({ "agent": "wren" }), 200),
        ("AGENT", json!({ "agent": "moss", "name": "other" }), 404),
        ("VIEWER", json!({}), 403),
        ("CHANNEL", json!({ "channelType": "telegram" }), 403),
    ] {
        assert_eq!(
            fetch_file(&fixture.create_token(role, fields).await, &path).await.0,
            expected,
            "{role}"
        );
    }
    assert_eq!(fetch_file(&Api::new(&fixture.server.url, "wrong"), &path).await.0, 401);
    assert_eq!(fixture.platform.get_requests("/getFile").len(), 1);
}

#[tokio::test]
async fn oversized_or_foreign_attachment_is_rejected() {
    let fixture = ConnectorFixture::start_with(&SLACK_EVENTS, |toml| {
        format!("max_attachment_mib = 1\n{toml}")
    })
    .await;
    let other_server = MockServer::start(|_, _| Some("not the platform".into_response())).await;
    let (path, foreign) =
        (route_attachment(&fixture, "slack", "F1").await, format!("{}/a.pdf", other_server.url));

    fixture.platform.queue_responses(
        "/a.pdf",
        [1 << 20, (1 << 20) + 1].map(|size| Some("x".repeat(size).into_response())),
    );
    assert_eq!(
        (fetch_file(&fixture, &path).await.0, fetch_file(&fixture, &path).await.0),
        (200, 413)
    );
    fixture
        .platform
        .queue_responses("/a.pdf", [Some(Redirect::temporary(&foreign).into_response())]);
    assert_eq!(fetch_file(&fixture, &path).await.0, 404);
    fixture.platform.queue_responses(
        "/files.info",
        [Some(json_response(
            200,
            json!({ "ok": true, "file": { "id": "F1", "url_private": foreign } }),
        ))],
    );
    assert!(fetch_file(&fixture, &path).await.1.contains("not on the platform's own servers"));
    assert!(other_server.get_requests("").is_empty());
}
