use serde_json::{Value, json};

use super::platforms::{
    SECRET, WHATSAPP, build_hub_webhook, create_http_client, send_and_get_status,
};
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{merge_json, select_values};

pub fn build_message(id: &str, fields: Value) -> Value {
    merge_json(
        json!({ "id": id, "from": "44", "timestamp": "1700000000", "type": "text", "text": { "body": id } }),
        fields,
    )
}

async fn post_and_get_status(fixture: &ConnectorFixture, number: &str, value: Value) -> u16 {
    let contacts = json!([{ "wa_id": "44", "profile": { "name": "Ada" } }]);
    let value = merge_json(
        json!({ "metadata": { "phone_number_id": number }, "contacts": contacts }),
        value,
    );
    let payload = json!({ "entry": [{ "changes": [{ "field": "messages", "value": value }] }] });
    send_and_get_status(build_hub_webhook(
        &fixture.server.url,
        "whatsapp/default",
        payload.to_string(),
    ))
    .await
}

pub async fn post_event(fixture: &ConnectorFixture, number: &str, value: Value) {
    assert_eq!(post_and_get_status(fixture, number, value).await, 200);
}

#[tokio::test]
async fn storage_failure_returns_503() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    for (is_available, expected) in [(false, 503), (true, 200)] {
        fixture.set_storage_available(is_available).await;
        assert_eq!(
            post_and_get_status(
                &fixture,
                "100",
                json!({ "messages": [build_message("a", json!({}))] })
            )
            .await,
            expected
        );
    }
    fixture.wait_for_messages(1).await;
}

#[tokio::test]
async fn handshake_requires_the_verify_token_and_post_requires_a_signature() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let url = &fixture.server.url;
    let handshake = |token| {
        let query =
            [("hub.mode", "subscribe"), ("hub.verify_token", token), ("hub.challenge", "158")];
        create_http_client(url).get(format!("{url}/webhooks/whatsapp/default")).query(&query)
    };
    assert_eq!(handshake(SECRET).send().await.unwrap().text().await.unwrap(), "158");
    assert_eq!(send_and_get_status(handshake("wrong")).await, 401);
    assert_eq!(
        send_and_get_status(build_hub_webhook(url, "whatsapp/default", "{}".into()).body("{ }"))
            .await,
        401
    );
    assert_eq!(
        send_and_get_status(build_hub_webhook(url, "whatsapp/default", "{".into())).await,
        200
    );
    assert_eq!(fixture.wait_for_failed_events(1).await[0]["payload"], r#""{""#);
}

#[tokio::test]
async fn messages_are_stored_and_statuses_are_not() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let messages = [
        build_message("hello", json!({})),
        build_message(
            "b",
            json!({ "type": "image", "text": null, "image": { "id": "F1", "caption": "look", "url": "x" } }),
        ),
        build_message(
            "c",
            json!({ "type": "reaction", "text": null, "reaction": { "emoji": "👍" } }),
        ),
        build_message("d", json!({ "type": "hologram", "text": null })),
    ];
    let statuses = json!([{ "status": "read" }, { "status": "failed", "errors": [{ "code": 131_047, "title": "Re-engagement" }] }]);
    post_event(&fixture, "100", json!({ "messages": messages, "statuses": statuses })).await;
    let messages = fixture.list_messages().await;
    assert_eq!(select_values(&messages, "/text"), ["hello", "look", "👍", "[hologram]"]);
    assert_eq!(select_values(&messages, "/contextOnly"), [false, false, true, false]);
    assert_has_fields(
        &messages[0],
        json!({ "chat": "whatsapp:44", "isGroup": false, "messagingGroup": { "name": "Ada" } }),
    );
    assert_has_fields(&messages[1]["attachments"][0], json!({ "fileId": "F1", "url": null }));
    fixture.wait_for_connector("default", "CONNECTED", "Re-engagement").await;
}

#[tokio::test]
async fn each_content_type_is_rendered_and_invalid_message_does_not_affect_others() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let choice = json!({ "type": "list_reply", "list_reply": { "id": "1", "title": "Tea" } });
    let card = json!({ "name": { "formatted_name": "Bo" }, "phones": [{ "phone": "+44" }] });
    let contents = [
        ("button", json!({ "payload": "1", "text": "Yes" })),
        ("image", json!("unreadable")),
        ("interactive", choice),
        ("location", json!({ "latitude": 1.5, "longitude": -2 })),
        ("contacts", json!([card])),
        (
            "edit",
            json!({ "original_message_id": "button", "message": { "type": "text", "text": { "body": "edited" } } }),
        ),
    ];
    let messages = contents.map(|(kind, content)| {
        build_message(kind, json!({ "type": kind, "text": null, kind: content }))
    });
    post_event(&fixture, "100", json!({ "messages": messages })).await;
    let messages = fixture.list_messages().await;
    let texts = ["Yes", "Tea", "[location: 1.5, -2]", "[contacts: Bo, +44]", "edited"];
    assert_eq!(select_values(&messages, "/text"), texts);
    assert_has_fields(
        &messages[4],
        json!({ "contextOnly": true, "externalId": "button", "sentAt": "2023-11-14T22:13:20+00:00" }),
    );
    fixture.wait_for_connector("default", "CONNECTED", "cannot decode the event").await;
}

#[tokio::test]
async fn redelivered_full_batch_is_stored_once() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let from = |n: usize| json!({ "from": (n % 100).to_string(), "from_user_id": format!("GB.{}", n % 100) });
    let messages: Vec<_> = (0..1000).map(|n| build_message(&n.to_string(), from(n))).collect();
    for _ in 0..2 {
        post_event(&fixture, "100", json!({ "messages": messages })).await;
    }
    assert_eq!(
        (
            fixture.get_total_count("messages").await,
            fixture.get_total_count("messagingGroups").await
        ),
        (1000, 100)
    );
}

#[tokio::test]
async fn phone_number_and_user_id_are_one_person_in_one_chat() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let both = |id, phone: &str| {
        build_message(id, json!({ "from": phone, "from_user_id": format!("GB.{phone}") }))
    };
    let hidden = |id, phone: &str| {
        build_message(id, json!({ "from": null, "from_user_id": format!("GB.{phone}") }))
    };
    for message in [both("a", "44"), hidden("b", "44"), hidden("c", "55"), both("d", "55")] {
        post_event(&fixture, "100", json!({ "messages": [message] })).await;
    }
    let chats = select_values(&fixture.list_messages().await, "/messagingGroup/id");
    assert!(chats[0] == chats[1] && chats[1] != chats[2] && chats[2] == chats[3], "{chats:?}");
    assert_eq!(fixture.get_total_count("sessions").await, 2);
    let person = fixture.gql(r#"{ person(identity: "wa:44") { identities } }"#, json!({})).await;
    assert_eq!(person["identities"], json!(["whatsapp:44", "whatsapp:GB.44"]));

    for chat in ["wa:44", "wa:GB.55"] {
        fixture.wait_until_sent(&fixture.send_operator_reply(chat, None, "hello").await).await;
    }
    let requests = fixture.platform.get_requests("/100/messages");
    assert_has_fields(
        &requests[0].body,
        json!({ "to": "44", "recipient": null, "text": { "body": "hello" } }),
    );
    assert_has_fields(&requests[1].body, json!({ "to": null, "recipient": "GB.55" }));
}

#[tokio::test]
async fn shared_webhook_routes_each_number_to_its_account() {
    let second = |toml: String| toml.replace("default", "sales").replace("= 100", "= 200") + &toml;
    let fixture = ConnectorFixture::start_with(&WHATSAPP, second).await;
    for number in ["100", "200", "300"] {
        post_event(&fixture, number, json!({ "messages": [build_message(number, json!({}))] }))
            .await;
    }
    assert_eq!(select_values(&fixture.list_messages().await, "/account"), ["default", "sales"]);
}

#[tokio::test]
async fn message_for_a_misconfigured_account_returns_503() {
    // It lacks its token, or its secret is not the app's.
    for (right, wrong) in [("'token'", "'missing'"), ("'secret'", "'token'")] {
        let second = |toml: String| {
            toml.replace("default", "sales").replace("= 100", "= 200").replace(right, wrong) + &toml
        };
        let fixture = ConnectorFixture::start_with(&WHATSAPP, second).await;
        for (number, expected) in [("100", 200), ("200", 503)] {
            let message = json!({ "messages": [build_message(number, json!({}))] });
            assert_eq!(post_and_get_status(&fixture, number, message).await, expected, "{wrong}");
        }
    }
}

#[tokio::test]
async fn failed_status_marks_a_sent_reply_as_failed() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let id = fixture.send_operator_reply("wa:44", None, "a late reminder").await;
    fixture.wait_until_sent(&id).await;
    let errors = json!([{ "code": 131_047, "title": "Re-engagement" }]);
    post_event(
        &fixture,
        "100",
        json!({ "statuses": [{ "id": "wamid.900", "status": "failed", "errors": errors }] }),
    )
    .await;
    fixture.wait_for_reply(&id, json!({ "status": "FAILED", "error": "Re-engagement" })).await;
}
