//! Drafts on each platform that can edit a message.

use patchbay_core::routing::SECOND;
use serde_json::{Value, json};

use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{as_string, wait_until};

/// Updates the draft, and waits until the connector has recorded that it is shown.
async fn show_draft(fixture: &ConnectorFixture, turn: &Value, text: &str) {
    assert!(fixture.update_draft(turn, text).await);
    fixture.clock.advance(3 * SECOND);
    let shown = "drafts WHERE external_id IS NOT NULL AND NOT is_changed AND NOT is_leased";
    wait_until("a shown draft", async || fixture.db.count(shown).await == 1).await;
}

/// Streams a turn that completes, then one that fails.
async fn stream_two_turns(platform: &Platform, chat: &str) -> ConnectorFixture {
    let fixture = ConnectorFixture::start(platform).await;
    let turn = fixture.start_turn(chat, json!({})).await;
    show_draft(&fixture, &turn, "The <thi").await;
    show_draft(&fixture, &turn, "The <think>plan</think>build").await;
    fixture.complete_and_send(&turn, json!({ "text": "The build is green." })).await;

    let turn = fixture.start_turn(chat, json!({})).await;
    show_draft(&fixture, &turn, "Half").await;
    fixture.execute_with_id(turn["id"].clone(), "mutation { failTurn(id: $id) { id } }").await;
    fixture.clock.advance(3 * SECOND);
    wait_until("the retraction", async || fixture.db.count("drafts").await == 0).await;
    fixture
}

fn list_texts(fixture: &ConnectorFixture, path: &str, field: &str) -> Vec<String> {
    let requests = fixture.platform.get_requests(path);
    requests.iter().filter_map(|request| request.body.get(field)).map(as_string).collect()
}

const POSTED_TEXTS: [&str; 2] = ["The ⏳…", "Half ⏳…"];
const EDITED_TEXTS: [&str; 2] = ["The build ⏳…", "The build is green."];

#[tokio::test]
async fn telegram_draft_is_posted_edited_replaced_and_retracted() {
    let fixture = stream_two_turns(&TELEGRAM, "tg:-100").await;
    assert_eq!(list_texts(&fixture, "/sendMessage", "text"), POSTED_TEXTS);
    assert_eq!(list_texts(&fixture, "/editMessageText", "text"), EDITED_TEXTS);
    let deletion = &fixture.platform.get_requests("/deleteMessage")[0];
    assert_eq!(deletion.body, json!({ "chat_id": "-100", "message_id": 900 }));
}

#[tokio::test]
async fn slack_draft_is_posted_edited_replaced_and_retracted() {
    let fixture = stream_two_turns(&SLACK_EVENTS, "slack:C1").await;
    assert_eq!(list_texts(&fixture, "/chat.postMessage", "text"), POSTED_TEXTS);
    assert_eq!(list_texts(&fixture, "/chat.update", "text"), EDITED_TEXTS);
    assert_eq!(list_texts(&fixture, "/chat.delete", "ts"), ["900.1"]);
}

#[tokio::test]
async fn discord_draft_is_posted_edited_replaced_and_retracted() {
    let fixture = stream_two_turns(&DISCORD, "discord:10").await;
    assert_eq!(list_texts(&fixture, "/channels/10/messages", "content"), POSTED_TEXTS);
    assert_eq!(list_texts(&fixture, "/messages/900", "content"), EDITED_TEXTS);
    let requests = fixture.platform.get_requests("/messages/900");
    assert_eq!(
        Vec::from_iter(requests.iter().map(|it| it.method.as_str())),
        ["PATCH", "PATCH", "DELETE"]
    );
    assert_has_fields(&requests[1].body, json!({ "allowed_mentions": { "parse": [] } }));
}

#[tokio::test]
async fn long_reply_replaces_the_draft_with_its_first_part_or_is_posted_if_the_draft_is_gone() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let (first_part, second_part) = ("a".repeat(4000), "b".repeat(1000));
    let text = format!("{first_part}\n\n{second_part}");
    let turn = fixture.start_turn("tg:-100", json!({})).await;
    show_draft(&fixture, &turn, &text).await;
    fixture.complete_and_send(&turn, json!({ "text": text })).await;
    assert_eq!(list_texts(&fixture, "/editMessageText", "text"), [first_part]);
    assert_eq!(list_texts(&fixture, "/sendMessage", "text")[1..], [second_part]);

    let turn = fixture.start_turn("tg:-200", json!({})).await;
    show_draft(&fixture, &turn, "Half").await;
    let error = telegram_error(400, "Bad Request: message to edit not found", json!({}));
    fixture.platform.queue_responses("/editMessageText", [Some(error)]);
    fixture.complete_and_send(&turn, json!({ "text": "Whole" })).await;
    assert_eq!(list_texts(&fixture, "/sendMessage", "text")[2..], ["Half ⏳…", "Whole"]);
    assert_eq!(fixture.db.count("drafts").await, 0);
}
