//! Bursts on Telegram: albums, and the connectors' default debounce.

use serde_json::{Value, json};

use super::ConnectorFixture;
use super::payloads::telegram_file;
use super::platforms::TELEGRAM;
use super::telegram::{build_update, deliver_updates};
use crate::support::*;

fn build_album_part(id: i64, fields: Value) -> Value {
    let photo = telegram_file(&format!("photo{id}"), json!({ "width": 90, "height": 90 }));
    build_update(id, merge_json(json!({ "media_group_id": "7", "photo": [photo] }), fields))
}

#[tokio::test]
async fn album_is_one_message_and_stays_unconfirmed_until_it_is_stored() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    fixture.db.sql("UPDATE routing_rules SET trigger_rules = '{}'").await;
    let mention = json!([{ "type": "mention", "offset": 0, "length": 9 }]);
    let other_chat = json!({ "text": "elsewhere", "chat": { "id": -200, "type": "group" } });
    let updates = [
        build_album_part(1, json!({})),
        build_update(2, other_chat),
        build_album_part(3, json!({ "caption": "@wren_bot which?", "caption_entities": mention })),
        build_album_part(4, json!({})),
        build_update(5, json!({ "text": "after the album" })),
    ];
    deliver_updates(&fixture.platform, updates).await;
    let messages = fixture.list_messages().await;
    assert_eq!(select_strings(&messages, "/externalId"), ["-200/2", "-100/3", "-100/5"]);
    let file_ids = select_strings(&as_array(&messages[1]["attachments"]), "/fileId");
    assert_eq!(file_ids, ["photo1", "photo3", "photo4"]);
    let requests = fixture.platform.get_requests("getUpdates");
    assert!(requests.iter().any(|request| request.body["offset"] == 1));
    assert_eq!(fixture.db.count("deliveries WHERE debounce_ms = 500").await, 1);
    let turn = wait_until("the turn", async || fixture.claim("wren").await.pop()).await;
    assert_eq!(delivery_texts(&turn), ["@wren_bot which?"]);
}
