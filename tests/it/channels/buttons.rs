//! The buttons of a tool request, on each platform that has them.

use serde_json::{Value, json};

use super::discord::Gateway;
use super::platforms::*;
use super::telegram::deliver_updates;
use super::{ConnectorFixture, whatsapp};
use crate::support::{as_string, assert_contains_all, wait_until};

/// Returns the command of the button that approves, once a request to `path` has carried it.
async fn show_request(
    fixture: &ConnectorFixture,
    chat: &str,
    owner: &str,
    path: &str,
    field: &str,
) -> String {
    fixture.grant_role(owner, "OWNER", None).await;
    let turn = fixture.start_turn(chat, json!({})).await;
    let mutation =
        r#"mutation { requestToolApproval(turnId: $id, key: "k", title: "Bash") { id } }"#;
    let id = as_string(&fixture.execute_with_id(turn["id"].clone(), mutation).await["id"]);
    let find_buttons = async || {
        let requests = fixture.platform.get_requests(path);
        requests.iter().find_map(|request| request.body.get(field)).map(Value::to_string)
    };
    let command = format!("/approve {id}");
    assert_contains_all(
        &wait_until("the buttons", find_buttons).await,
        &[&command, &format!("/deny {id}")],
    );
    command
}

async fn wait_for_approval(fixture: &ConnectorFixture) {
    let is_approved =
        async || fixture.query_column("toolApprovals", "status").await == ["APPROVED"];
    wait_until("the approval", is_approved).await;
}

pub fn build_telegram_press(update_id: i64, from: i64, chat: Value, data: &str) -> Value {
    let message = json!({ "message_id": 900, "date": 1, "chat": chat, "from": { "id": 4711, "is_bot": true } });
    let query = json!({ "id": format!("q{update_id}"), "from": { "id": from }, "message": message, "data": data });
    json!({ "update_id": update_id, "callback_query": query })
}

#[tokio::test]
async fn telegram_press_approves_only_if_an_owner_pressed() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let command =
        show_request(&fixture, "telegram:-100", "telegram:7", "/sendMessage", "reply_markup").await;
    let build_press =
        |id, from| build_telegram_press(id, from, json!({ "id": -100, "type": "group" }), &command);
    deliver_updates(&fixture.platform, [build_press(1, 8)]).await;
    assert_eq!(fixture.query_column("toolApprovals", "status").await, ["PENDING"]);
    deliver_updates(&fixture.platform, [build_press(2, 7)]).await;
    wait_for_approval(&fixture).await;
    assert_eq!(
        fixture.platform.get_requests("/answerCallbackQuery")[1].body["callback_query_id"],
        "q2"
    );
}

#[tokio::test]
async fn slack_press_approves_by_webhook_and_by_socket() {
    for platform in [&SLACK_EVENTS, &SLACK_SOCKET] {
        let fixture = ConnectorFixture::start(platform).await;
        let command =
            show_request(&fixture, "slack:C1", "slack:U1", "/chat.postMessage", "attachments")
                .await;
        let payload = json!({
            "type": "block_actions", "user": { "id": "U1" }, "team": { "id": "T1" }, "channel": { "id": "C1" },
            "message": { "ts": "900.1" }, "actions": [{ "value": command, "action_ts": "901.1" }],
        });
        if platform.settings == SLACK_EVENTS.settings {
            let form = url::form_urlencoded::Serializer::new(String::new())
                .append_pair("payload", &payload.to_string())
                .finish();
            assert_eq!(
                send_and_get_status(sign_slack_body(&fixture.server.url, form, 0)).await,
                200
            );
        } else {
            let mut socket = fixture.platform.wait_for_socket().await;
            socket
                .send(json!({ "type": "interactive", "envelope_id": "e1", "payload": payload }))
                .await;
            assert_eq!(socket.receive().await.unwrap()["envelope_id"], "e1");
        }
        wait_for_approval(&fixture).await;
    }
}

#[tokio::test]
async fn discord_press_approves_and_is_acknowledged() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let command =
        show_request(&fixture, "discord:10", "discord:7", "/10/messages", "components").await;
    let interaction = json!({
        "id": "55", "token": "t", "type": 3, "guild_id": "1", "channel_id": "10", "data": { "custom_id": command },
        "member": { "roles": [], "user": { "id": "7", "username": "ada" } },
    });
    gateway.dispatch("INTERACTION_CREATE", interaction).await;
    wait_for_approval(&fixture).await;
    assert_eq!(
        fixture.platform.wait_for_requests("/interactions/55/t/callback", 1).await[0].body["type"],
        6
    );
}

#[tokio::test]
async fn whatsapp_press_approves() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let command =
        show_request(&fixture, "whatsapp:44", "whatsapp:44", "/messages", "interactive").await;
    let reply =
        json!({ "type": "button_reply", "button_reply": { "id": command, "title": "Approve" } });
    let fields = json!({ "type": "interactive", "interactive": reply, "context": { "from": "100", "id": "wamid.1" } });
    whatsapp::post_event(
        &fixture,
        "100",
        json!({ "messages": [whatsapp::build_message("a", fields)] }),
    )
    .await;
    wait_for_approval(&fixture).await;
}
