use serde_json::{Value, json};

use super::mock_server::MockServer;
use super::payloads::{telegram_file, telegram_user};
use super::platforms::{TELEGRAM, telegram_error};
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{merge_json, select_values, wait_until};

/// A message from Ada in the group -100.
pub fn build_update(id: i64, fields: Value) -> Value {
    let message = json!({
        "message_id": id, "date": 1_700_000_000,
        "chat": { "id": -100, "type": "group", "title": "Team" },
        "from": { "id": 7, "is_bot": false, "first_name": "Ada", "last_name": "L" },
    });
    json!({ "update_id": id, "message": merge_json(message, fields) })
}

/// Offers updates, and waits until the bot has confirmed them.
pub async fn deliver_updates(telegram: &MockServer, updates: impl IntoIterator<Item = Value>) {
    telegram.lock_state().pending_updates.extend(updates);
    wait_until("a confirming offset", async || {
        telegram.lock_state().pending_updates.is_empty().then_some(())
    })
    .await;
}

#[tokio::test]
async fn entities_and_replies_determine_is_mention() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let entity =
        |kind, offset, length| json!([{ "type": kind, "offset": offset, "length": length }]);
    let bot = telegram_user(4711, "Wren", true);
    let cases = [
        (json!({ "text": "😀😀 @Wren_bot hi", "entities": entity("mention", 5, 9) }), true),
        (json!({ "caption": "@wren_bot", "caption_entities": entity("mention", 0, 9) }), true),
        (json!({ "text": "yes", "reply_to_message": { "from": bot } }), true),
        (json!({ "text": "/new@wren_bot", "entities": entity("bot_command", 0, 13) }), true),
        (json!({ "text": "@wren_bot", "entities": entity("code", 0, 9) }), false),
        (json!({ "text": "@wren_bot2", "entities": entity("mention", 0, 10) }), false),
        (json!({ "text": "hi", "entities": entity("mention", 1, 99) }), false),
        (
            json!({ "text": "hi", "reply_to_message": { "from": bot, "forum_topic_created": {} } }),
            false,
        ),
    ];
    deliver_updates(
        &fixture.platform,
        cases.iter().zip(1..).map(|((fields, _), id)| build_update(id, fields.clone())),
    )
    .await;
    let messages = fixture.list_messages().await;
    assert_eq!(select_values(&messages, "/isMention"), cases.map(|(_, expected)| expected));
    assert_eq!(messages[3]["text"], "/new");
    let first = json!({ "chat": "tg:-100", "sender": "7", "senderName": "Ada L", "isGroup": true, "sentAt": "2023-11-14T22:13:20+00:00" });
    assert_has_fields(
        &messages[0],
        merge_json(first, json!({ "messagingGroup": { "name": "Team" } })),
    );
}

#[tokio::test]
async fn topics_edits_media_and_minimal_payloads_are_stored() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let size = |id, width| telegram_file(id, json!({ "width": width, "height": width }));
    let updates = [
        build_update(
            1,
            json!({ "text": "in a topic", "message_thread_id": 5, "is_topic_message": true }),
        ),
        build_update(2, json!({ "text": "a reply chain", "message_thread_id": 1 })),
        json!({ "update_id": 3, "edited_message": build_update(2, json!({ "text": "edited", "edit_date": 1 }))["message"] }),
        build_update(4, json!({ "photo": [size("small", 90), size("large", 800)] })),
        build_update(5, json!({ "text": "our own", "from": telegram_user(4711, "Wren", true) })),
        build_update(6, json!({ "new_chat_members": [telegram_user(8, "Bo", false)] })),
        json!({ "update_id": 7, "unknown_type_kind": { "a": 1 } }),
        json!({ "update_id": 8, "message": { "chat": { "id": -100 }, "text": "bare", "date": [], "entities": 5, "new": {} } }),
        build_update(9, json!({ "document": telegram_file("\u{0}", json!({})) })),
        build_update(
            10,
            json!({ "text": "as the group", "from": telegram_user(1, "Group", true), "sender_chat": { "id": -100, "type": "group" } }),
        ),
    ];
    deliver_updates(&fixture.platform, updates).await;
    let messages = fixture.wait_for_messages(6).await;
    assert_has_fields(&messages[0], json!({ "threadId": "5", "contextOnly": false }));
    assert_has_fields(&messages[1], json!({ "threadId": null }));
    assert_has_fields(
        &messages[2],
        json!({ "text": "edited", "contextOnly": true, "externalId": messages[1]["externalId"] }),
    );
    assert_has_fields(&messages[3]["attachments"][0], json!({ "fileId": "large", "url": null }));
    assert_has_fields(&messages[4], json!({ "text": "bare", "outcome": "DELIVERED" }));
    assert_has_fields(&messages[5], json!({ "sender": "-100", "isBot": false }));
    fixture.wait_for_connector("default", "CONNECTED", "an event failed").await;
}

#[tokio::test]
async fn each_content_field_is_rendered_as_text_or_attachment() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let file = |id| telegram_file(id, json!({ "duration": 1, "width": 9, "height": 9 }));
    let sticker = merge_json(file("s"), json!({ "type": "regular", "emoji": "🐦" }));
    let cases = [
        (json!({ "voice": file("v"), "caption": "listen" }), "listen", Some("v")),
        (json!({ "animation": file("g"), "document": file("g") }), "", Some("g")),
        (json!({ "sticker": sticker }), "🐦", Some("s")),
        (json!({ "dice": { "emoji": "🎲", "value": 4 } }), "[dice: 4, 🎲]", None),
        (json!({ "location": { "latitude": 1.5, "longitude": -2 } }), "[location: 1.5, -2]", None),
        (
            json!({ "contact": { "first_name": "Bo", "phone_number": "+44" } }),
            "[contact: Bo, +44]",
            None,
        ),
        (json!({ "poll": { "id": "1", "question": "Lunch?" } }), "[poll: Lunch?]", None),
    ];
    deliver_updates(
        &fixture.platform,
        cases.iter().zip(1..).map(|(case, id)| build_update(id, case.0.clone())),
    )
    .await;
    for (message, (_, text, file)) in fixture.wait_for_messages(cases.len()).await.iter().zip(cases)
    {
        assert_eq!(message["text"], text);
        assert_eq!(message["attachments"][0]["fileId"].as_str(), file);
    }
}

#[tokio::test]
async fn unknown_value_is_accepted_and_invalid_update_does_not_affect_others() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let buttons = json!({ "inline_keyboard": [[{ "text": "Go", "style": "unknown_type" }]] });
    let earlier =
        build_update(1, json!({ "text": "choose", "reply_markup": buttons }))["message"].take();
    let changes = [
        json!({ "reply_to_message": earlier }),
        json!({ "forward_origin": { "type": "unknown_type", "date": 1 } }),
        json!({ "chat": { "id": -100, "type": "unknown_type" } }),
    ];
    let mut updates: Vec<_> = (changes.into_iter().zip(1..))
        .map(|(new, id)| build_update(id, merge_json(new, json!({ "text": "hello" }))))
        .collect();
    updates.push(build_update(4, json!({ "text": "lost", "chat": { "id": "private words" } })));
    updates.push(build_update(5, json!({ "text": "after it" })));
    deliver_updates(&fixture.platform, updates).await;
    assert_eq!(
        select_values(&fixture.list_messages().await, "/text"),
        ["hello", "[forwarded]\nhello", "hello", "after it"]
    );
    let cause = "cannot decode the event: chat.id: invalid type: string …, expected i64";
    fixture.wait_for_connector("default", "CONNECTED", cause).await;
}

#[tokio::test]
async fn update_is_confirmed_only_after_it_is_stored() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture.set_storage_available(false).await;
    fixture.platform.lock_state().pending_updates.push(build_update(1, json!({ "text": "hello" })));
    fixture.platform.wait_for_requests("/getMe", 3).await;
    assert_eq!(fixture.platform.lock_state().pending_updates.len(), 1);
    fixture.set_storage_available(true).await;
    deliver_updates(&fixture.platform, []).await;
    fixture.wait_for_messages(1).await;
}

#[tokio::test]
async fn polling_recovers_from_a_conflict_and_records_it() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let conflict = "Conflict: terminated by other getUpdates request";
    fixture
        .platform
        .queue_responses("/getUpdates", [Some(telegram_error(409, conflict, json!({})))]);
    deliver_updates(&fixture.platform, [build_update(1, json!({ "text": "hello" }))]).await;
    assert_eq!(
        fixture.wait_for_connector("default", "CONNECTED", conflict).await["botName"],
        "wren_bot"
    );
}

#[tokio::test]
async fn group_migrated_to_supergroup_keeps_wirings_and_sessions() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture.create_chat("tg:-100", json!({})).await;
    fixture.create_wiring("wren", "tg:-100", json!({})).await;
    let moved = json!({ "id": -100_900, "type": "supergroup" });
    let updates = [
        build_update(1, json!({ "text": "hello" })),
        build_update(2, json!({ "migrate_to_chat_id": -100_900 })),
        build_update(3, json!({ "chat": moved, "migrate_from_chat_id": -100 })),
        build_update(4, json!({ "chat": moved, "message_id": 1, "text": "hello" })),
    ];
    deliver_updates(&fixture.platform, updates).await;
    assert_eq!(select_values(&fixture.list_messages().await, "/chat"), ["tg:-100", "tg:-100900"]);
    assert_eq!(
        (
            fixture.get_total_count("messagingGroups").await,
            fixture.get_total_count("sessions").await
        ),
        (1, 1)
    );
    let chat = fixture
        .gql(r#"{ messagingGroup(chat: "tg:-100") { jid wirings { totalCount } } }"#, json!({}))
        .await;
    assert_has_fields(&chat, json!({ "jid": "tg:-100900", "wirings": { "totalCount": 1 } }));
}

#[tokio::test]
async fn reply_to_a_migrated_group_is_sent_to_its_new_id() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let moved = telegram_error(
        400,
        "Bad Request: group chat was upgraded",
        json!({ "migrate_to_chat_id": -100_900 }),
    );
    fixture.platform.queue_responses("/sendMessage", [Some(moved)]);
    fixture.wait_until_sent(&fixture.send_operator_reply("tg:-100", None, "hello").await).await;
    assert_eq!(fixture.platform.get_requests("/sendMessage")[1].body["chat_id"], "-100900");
    assert_eq!(fixture.db.sql("SELECT platform_id FROM messaging_groups").await, ["-100900"]);
}

#[tokio::test]
async fn reply_has_its_topic_and_entities() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let reply = fixture
        .wait_until_sent(
            &fixture.send_operator_reply("tg:-100", Some("5"), "😀 **bold** <b>_x_").await,
        )
        .await;
    assert_eq!(reply["externalId"], "900");
    fixture
        .wait_until_sent(&fixture.send_operator_reply("tg:-100", Some("1"), "in General").await)
        .await;
    let entities = json!([{ "type": "bold", "offset": 3, "length": 4 }]);
    let expected = json!({ "message_thread_id": 5, "text": "😀 bold <b>_x_", "entities": entities, "parse_mode": null });
    assert_has_fields(&fixture.platform.get_requests("/sendMessage")[0].body, expected);
}
