//! Files in replies, on each platform.

use serde_json::{Value, json};

use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields};
use crate::support::as_string;

const CONTENT: &[u8] = b"\x89PNG\0\xff\r\n--";

/// Sends `chart.png` and `résumé.csv` in answer to a message in `chat` and `thread`.
async fn send_files(fixture: &ConnectorFixture, chat: &str, thread: Option<&str>) {
    let turn = fixture.start_turn(chat, json!({ "threadId": thread })).await;
    let image_id = fixture.upload_file(&turn, "chart.png", CONTENT).await;
    let table_id = fixture.upload_file(&turn, "résumé.csv", CONTENT).await;
    fixture.complete_and_send(&turn, json!({ "text": "", "files": [image_id, table_id] })).await;
}

fn build_part(name: &str, mime_type: &str) -> Value {
    json!({ "name": name, "type": mime_type, "content": CONTENT })
}

fn list_bodies(fixture: &ConnectorFixture, path: &str) -> Vec<Value> {
    fixture.platform.get_requests(path).into_iter().map(|request| request.body).collect()
}

#[tokio::test]
async fn telegram_sends_a_photo_and_falls_back_to_a_document() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let error = telegram_error(400, "Bad Request: PHOTO_INVALID_DIMENSIONS", json!({}));
    fixture.platform.queue_responses("/sendPhoto", [Some(error)]);
    send_files(&fixture, "tg:-100", Some("7")).await;
    let image = build_part("chart.png", "image/png");
    let expected = json!({ "chat_id": "-100", "message_thread_id": "7", "photo": image });
    assert_eq!(list_bodies(&fixture, "/sendPhoto"), [expected]);
    let documents = list_bodies(&fixture, "/sendDocument");
    assert_eq!(documents[0]["document"], image);
    assert_eq!(documents[1]["document"], build_part("résumé.csv", "text/csv"));
}

#[tokio::test]
async fn slack_uploads_each_file_and_shares_it_in_the_thread() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    send_files(&fixture, "slack:C1", Some("1.1")).await;
    let requests = list_bodies(&fixture, "/files.getUploadURLExternal");
    assert_eq!(requests[1], json!({ "filename": "résumé.csv", "length": "10" }));
    assert_eq!(list_bodies(&fixture, "/upload/v1"), [json!(CONTENT), json!(CONTENT)]);
    let files = r#"[{"id":"F9","title":"chart.png"}]"#;
    let expected = json!({ "files": files, "channel_id": "C1", "thread_ts": "1.1" });
    assert_eq!(list_bodies(&fixture, "/files.completeUploadExternal")[0], expected);
}

#[tokio::test]
async fn discord_attaches_each_file_to_a_message_with_its_own_nonce() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    send_files(&fixture, "discord:10", Some("11")).await;
    let bodies = list_bodies(&fixture, "/channels/11/messages");
    assert_eq!(bodies[0]["files[0]"], build_part("chart.png", "image/png"));
    let parse_payload =
        |body: &Value| serde_json::from_str::<Value>(&as_string(&body["payload_json"])).unwrap();
    let [first, second] = [&bodies[0], &bodies[1]].map(parse_payload);
    assert_has_fields(
        &second,
        json!({ "content": "", "attachments": [{ "id": 0, "filename": "résumé.csv" }] }),
    );
    assert_ne!(first["nonce"], second["nonce"]);
}

#[tokio::test]
async fn whatsapp_uploads_media_and_sends_an_image_and_a_document() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    send_files(&fixture, "whatsapp:44", None).await;
    assert_eq!(
        list_bodies(&fixture, "/100/media")[1]["file"],
        build_part("résumé.csv", "text/plain")
    );
    let messages = list_bodies(&fixture, "/100/messages");
    assert_has_fields(
        &messages[0],
        json!({ "to": "44", "type": "image", "image": { "id": "M9" } }),
    );
    assert_eq!(messages[1]["document"], json!({ "id": "M9", "filename": "résumé.csv" }));
}

#[tokio::test]
async fn github_fails_a_file_and_posts_that_it_was_not_sent() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let turn = fixture.start_turn("github:acme/app", json!({ "threadId": "12" })).await;
    let file_id = fixture.upload_file(&turn, "chart.png", CONTENT).await;
    let replies = fixture.complete(&turn, json!([{ "text": "", "files": [file_id] }])).await;
    let comments = fixture.platform.wait_for_requests("/issues/12/comments", 1).await;
    assert_eq!(comments[0].body["body"], "[file: chart.png] could not be sent.");
    fixture.wait_for_reply(&as_string(&replies[0]["id"]), json!({ "status": "FAILED" })).await;
}
