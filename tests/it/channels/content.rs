//! Every content field is rendered as text or as a named placeholder, and a forward is never a command.

use serde_json::{Value, json};

use super::discord::Gateway;
use super::mock_server::json_response;
use super::payloads::{telegram_file, telegram_user};
use super::platforms::*;
use super::{ConnectorFixture, github, slack, telegram, whatsapp};
use crate::support::{merge_json, select_values};

/// Asserts the text of each message, and that none of them has reset a session.
async fn assert_texts(fixture: &ConnectorFixture, cases: &[(Value, &str)]) -> Vec<Value> {
    let messages = fixture.wait_for_messages(cases.len()).await;
    let expected: Vec<_> = cases.iter().map(|(_, text)| *text).collect();
    assert_eq!(select_values(&messages, "/text"), expected);
    assert_eq!(
        fixture.get_total_count("messages(filter: { outcome: DELIVERED })").await,
        cases.len() as u64
    );
    assert_eq!(fixture.db.count("sessions WHERE status = 'closed'").await, 0);
    messages
}

#[tokio::test]
async fn telegram_content_fields_are_rendered() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let photo = json!([telegram_file("small", json!({})), telegram_file("large", json!({}))]);
    let paragraph = |text: Value| json!({ "type": "paragraph", "text": text });
    let blocks = json!([
        paragraph(json!(["Ask ", { "type": "mention", "text": "@wren_bot", "username": "wren_bot" }])),
        { "type": "list", "items": [{ "label": "1.", "has_checkbox": true, "blocks": [paragraph(json!("rope"))] }] },
        { "type": "table", "cells": [[{ "text": "a" }, { "text": { "type": "url", "text": "b", "url": "https://a.test" } }]] },
        { "type": "photo", "photo": photo, "caption": { "text": "the route" } },
        { "type": "hologram" },
    ]);
    let location = json!({ "latitude": 1.5, "longitude": 2 });
    let forward = |origin: Value| json!({ "text": "/new", "forward_origin": origin });
    let cases = [
        (
            json!({ "rich_message": { "blocks": blocks } }),
            "Ask @wren_bot\n1. [ ] rope\na | b (https://a.test)\n[photo]\nthe route\n[hologram]",
        ),
        (
            json!({ "checklist": { "title": "Trip", "tasks": [{ "text": "tent", "completion_date": 1 }, { "text": "map" }] } }),
            "[checklist: Trip]\n- [x] tent\n- [ ] map",
        ),
        (json!({ "story": { "id": 1 } }), "[story]"),
        (json!({ "game": { "title": "Chess", "description": "Play" } }), "[game: Chess, Play]"),
        (
            json!({ "invoice": { "title": "Tea", "total_amount": 250, "currency": "EUR" } }),
            "[invoice: Tea, 250 EUR in minor units]",
        ),
        (
            json!({ "caption": "look", "paid_media": { "paid_media": [{ "type": "preview" }] } }),
            "look\n[paid_media]",
        ),
        (
            json!({ "location": location, "venue": { "title": "Cafe", "address": "Pier 1", "location": location } }),
            "[venue: Cafe, Pier 1, 1.5, 2]",
        ),
        (
            json!({ "poll": { "question": "Lunch?", "options": [{ "text": "Yes" }, { "text": "No" }] } }),
            "[poll: Lunch?, Yes, No]",
        ),
        (json!({ "text": "why?", "quote": { "text": "at noon" } }), "why?"),
        (json!({ "hologram": { "title": "Castle" } }), "[hologram: Castle]"),
        (json!({ "text": "plain", "new_metadata": { "id": 5 } }), "plain"),
        (json!({}), "[unsupported message]"),
        (
            forward(json!({ "sender_user": telegram_user(8, "Bo", false) })),
            "[forwarded from Bo]\n/new",
        ),
        (forward(json!({ "sender_user_name": "Hidden" })), "[forwarded from Hidden]\n/new"),
        (forward(json!({ "chat": { "id": -5, "title": "News" } })), "[forwarded from News]\n/new"),
    ];
    let direct_chat = json!({ "chat": { "id": 7, "type": "private" } });
    let updates = (cases.iter().zip(1..)).map(|((fields, _), id)| {
        telegram::build_update(id, merge_json(fields.clone(), direct_chat.clone()))
    });
    telegram::deliver_updates(&fixture.platform, updates).await;
    let messages = assert_texts(&fixture, &cases).await;
    assert_eq!(messages[0]["isMention"], true);
    assert_eq!(messages[0]["attachments"][0]["fileId"], "large");
}

#[tokio::test]
async fn slack_blocks_attachments_and_shares_are_rendered() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let share = |text| json!([{ "is_share": true, "author_name": "Bo", "text": text, "files": [{ "id": "F2" }] }]);
    let elements =
        json!([{ "type": "user", "user_id": "U2" }, { "type": "text", "text": " a < b" }]);
    let rich_text = json!([{ "type": "rich_text", "elements": [{ "type": "rich_text_section", "elements": elements }] }]);
    let layout = json!([
        { "type": "header", "text": { "type": "plain_text", "text": "Build failed" } },
        { "type": "section", "fields": [{ "type": "mrkdwn", "text": "step 3" }] },
        { "type": "actions", "elements": [{ "type": "button", "text": { "type": "plain_text", "text": "Retry" } }] },
        { "type": "table", "rows": [[{ "type": "raw_text", "text": "x" }, { "type": "raw_text", "text": "y" }]] },
    ]);
    let card = json!([{ "title": "Alert", "text": "Disk full", "fields": [{ "title": "Host", "value": "db1" }] }]);
    let preview = json!([{ "original_url": "https://a.test", "title": "A page" }]);
    let cases = [
        (
            json!({ "text": "handle this", "attachments": share("<@UBOT> invoice") }),
            "handle this\n[forwarded from Bo]\n@wren invoice",
        ),
        (json!({ "text": "", "attachments": share("/new") }), "[forwarded from Bo]\n/new"),
        (json!({ "text": "<@U2> *a* &lt; b", "blocks": rich_text }), "@Ada L *a* < b"),
        (json!({ "text": "fallback", "blocks": rich_text }), "fallback\n@Ada L a < b"),
        (
            json!({ "text": "Build failed", "blocks": layout }),
            "Build failed\nstep 3\n[button: Retry]\nx | y",
        ),
        (json!({ "text": "see", "attachments": card }), "see\nAlert\nDisk full\nHost: db1"),
        (json!({ "text": "<https://a.test>", "attachments": preview }), "https://a.test"),
        (json!({ "subtype": "hologram", "text": "" }), "[hologram]"),
    ];
    for (index, (fields, _)) in cases.iter().enumerate() {
        let fields = merge_json(fields.clone(), json!({ "channel": "D1" }));
        slack::post_event(&fixture, slack::build_callback(&format!("1.{index}"), fields)).await;
    }
    let messages = assert_texts(&fixture, &cases).await;
    assert_eq!(messages[0]["isMention"], false);
    assert_eq!(messages[0]["attachments"][0]["fileId"], "F2");
}

#[tokio::test]
async fn discord_embeds_components_polls_and_forwards_are_rendered() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let embed = json!({ "title": "Alert", "fields": [{ "name": "Host", "value": "db1" }], "footer": { "text": "ops" } });
    let components = json!([{ "type": 17, "components": [{ "type": 10, "content": "Deploy?" }, { "type": 2, "label": "Go" }] }]);
    let poll = json!({ "question": { "text": "Lunch?" }, "answers": [{ "poll_media": { "text": "Yes" } }] });
    let forward =
        |message: Value| json!({ "content": "", "message_snapshots": [{ "message": message }] });
    let cases = [
        (json!({ "embeds": [embed] }), "hello\nAlert\nHost: db1\nops"),
        (json!({ "content": "", "components": components }), "[components: Deploy?, Go]"),
        (json!({ "poll": poll }), "hello\n[poll: Lunch?, Yes]"),
        (json!({ "sticker_items": [{ "id": "5", "name": "wave" }] }), "hello\n[sticker: wave]"),
        (json!({ "content": "", "type": 200 }), "[unsupported message: type 200]"),
        (forward(json!({ "content": "/new" })), "[forwarded]\n/new"),
        (forward(json!({ "embeds": [{ "title": "Alert" }] })), "[forwarded]\nAlert"),
    ];
    for (fields, _) in &cases {
        gateway
            .send_message(merge_json(
                fields.clone(),
                json!({ "guild_id": null, "channel_id": "30" }),
            ))
            .await;
    }
    assert_texts(&fixture, &cases).await;
}

#[tokio::test]
async fn whatsapp_content_types_and_forwards_are_rendered() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let typed = |kind: &str, content: Value| json!({ "type": kind, "text": null, kind: content });
    let item =
        json!({ "product_retailer_id": "tea", "quantity": 2, "item_price": 3, "currency": "EUR" });
    let form = json!({ "type": "nfm_reply", "nfm_reply": { "response_json": r#"{"size":4}"# } });
    let cases = [
        (
            typed("order", json!({ "text": "soon", "product_items": [item] })),
            "[order: soon, 2 x tea at 3 EUR]",
        ),
        (typed("interactive", form), r#"{"size":4}"#),
        (
            typed("location", json!({ "name": "Cafe", "latitude": 1, "longitude": 2 })),
            "[location: Cafe, 1, 2]",
        ),
        (typed("unsupported", json!({ "type": "poll_creation" })), "[unsupported: poll_creation]"),
        (typed("hologram", json!({ "title": "Castle" })), "[hologram: Castle]"),
        (
            json!({ "text": { "body": "hi" }, "referral": { "headline": "Sale" } }),
            "hi\n[referral: Sale]",
        ),
        (
            json!({ "text": { "body": "/new" }, "context": { "forwarded": true } }),
            "[forwarded]\n/new",
        ),
    ];
    let messages = (cases.iter().enumerate())
        .map(|(index, (fields, _))| whatsapp::build_message(&index.to_string(), fields.clone()));
    whatsapp::post_event(&fixture, "100", json!({ "messages": messages.collect::<Value>() })).await;
    assert_texts(&fixture, &cases).await;
}

#[tokio::test]
async fn github_commit_and_discussion_comments_are_messages() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let comment = json!({ "id": 5, "body": "why?", "commit_id": "ab12" });
    let discussion = json!({ "id": 6, "number": 3, "title": "Ideas" });
    for (event_name, fields) in [
        ("commit_comment", json!({ "comment": comment })),
        ("discussion", json!({ "discussion": discussion })),
        ("discussion_comment", json!({ "discussion": discussion, "comment": comment })),
    ] {
        let mut payload = github::build_event("created", fields);
        payload.as_object_mut().unwrap().remove("issue");
        let request = build_github_webhook(&fixture.server.url, event_name, "1", &payload);
        assert_eq!(send_and_get_status(request).await, 200);
    }
    let messages = fixture.list_messages().await;
    assert_eq!(select_values(&messages, "/text"), ["why?", "Ideas", "why?"]);
    assert_eq!(
        select_values(&messages, "/threadId"),
        ["commit/ab12", "discussion/3", "discussion/3"]
    );
    let created = json_response(201, json!({ "id": 900 }));
    fixture.platform.queue_responses("/repos/acme/app/commits/ab12/comments", [Some(created)]);
    let reply =
        fixture.send_operator_reply("github:acme/app", Some("commit/ab12"), "because").await;
    fixture.wait_until_sent(&reply).await;
}
