//! Wirings and roles follow a renamed GitHub repository or owner, and a changed WhatsApp id.

use serde_json::{Value, json};

use super::mock_server::json_response;
use super::platforms::*;
use super::whatsapp::{build_message, post_event};
use super::{ConnectorFixture, github};
use crate::support::{merge_json, select_values};

async fn post_github_event(fixture: &ConnectorFixture, event_name: &str, payload: Value) {
    let request = build_github_webhook(&fixture.server.url, event_name, "1", &payload);
    assert_eq!(send_and_get_status(request).await, 200);
}

fn build_repository(id: u32, name: &str) -> Value {
    json!({ "repository": { "id": id, "full_name": name, "owner": { "id": 3 } } })
}

/// Posts a comment, and returns the id of the chat that received it.
async fn post_comment(fixture: &ConnectorFixture, repository_id: u32, name: &str) -> Value {
    let comment_id = fixture.get_total_count("messages").await as u32;
    let payload =
        merge_json(github::build_comment(comment_id, "hi"), build_repository(repository_id, name));
    post_github_event(fixture, "issue_comment", payload).await;
    fixture.wait_for_messages(comment_id as usize + 1).await.pop().unwrap()["messagingGroup"]["id"]
        .take()
}

async fn list_chat_names(fixture: &ConnectorFixture) -> Vec<String> {
    fixture.db.sql("SELECT platform_id FROM messaging_groups ORDER BY platform_id").await
}

#[tokio::test]
async fn renamed_organization_keeps_its_chats_and_rules() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let chat_id = fixture.create_chat("github:Acme/app", json!({})).await;
    fixture.create_chat("github:acme-labs/app", json!({})).await;
    fixture.create_rule("wren", json!({ "space": "acme" })).await;
    let rename = json!({
        "action": "renamed", "changes": { "login": { "from": "acme" } }, "organization": { "login": "corp" },
    });
    post_github_event(&fixture, "organization", rename).await;
    assert_eq!(list_chat_names(&fixture).await, ["acme-labs/app", "corp/app"]);
    assert_eq!(fixture.db.count("routing_rules WHERE space = 'corp'").await, 1);
    assert_eq!(post_comment(&fixture, 1, "corp/app").await, chat_id);
}

#[tokio::test]
async fn owner_rename_without_an_event_is_detected_by_repository_id() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    fixture.create_chat("github:acme/docs", json!({})).await;
    let chat_id = post_comment(&fixture, 1, "acme/app").await;
    assert_eq!(post_comment(&fixture, 1, "corp/app").await, chat_id);
    // A late delivery has the old name.
    assert_eq!(post_comment(&fixture, 1, "acme/app").await, chat_id);
    assert_eq!(list_chat_names(&fixture).await, ["corp/app", "corp/docs"]);
}

#[tokio::test]
async fn repository_that_reuses_a_name_before_the_rename_arrives_is_another_chat() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let first_chat = post_comment(&fixture, 1, "acme/app").await;
    let second_chat = post_comment(&fixture, 2, "acme/app").await;
    assert_ne!(first_chat, second_chat);
    let created = json_response(201, json!({ "id": 900 }));
    fixture.platform.queue_responses("/repositories/1/issues/12/comments", [Some(created)]);
    let reply = fixture.send_operator_reply("github:acme/app#1", Some("12"), "hello").await;
    fixture.wait_until_sent(&reply).await;

    let changes = json!({ "changes": { "repository": { "name": { "from": "app" } } } });
    let rename =
        github::build_event("renamed", merge_json(build_repository(1, "acme/legacy"), changes));
    for _ in 0..2 {
        post_github_event(&fixture, "repository", rename.clone()).await;
    }
    assert_eq!(list_chat_names(&fixture).await, ["acme/app", "acme/legacy"]);
    assert_eq!(post_comment(&fixture, 1, "acme/legacy").await, first_chat);
    assert_eq!(post_comment(&fixture, 2, "acme/app").await, second_chat);
    assert_eq!(fixture.get_total_count("failedEvents").await, 0);
}

#[tokio::test]
async fn changed_whatsapp_id_keeps_wirings_and_roles_and_the_old_id_keeps_nothing() {
    let build_notice = |from: Value, system: Value| {
        let fields = json!({ "type": "system", "text": null, "from": from, "system": system });
        json!({ "messages": [build_message("notice", fields)] })
    };
    let cases = [
        (
            "44",
            "55",
            build_notice(json!("44"), json!({ "type": "user_changed_number", "wa_id": "55" })),
        ),
        (
            "GB.1",
            "GB.2",
            build_notice(
                Value::Null,
                json!({ "type": "user_changed_user_id", "previous_user_id": "GB.1", "user_id": "GB.2" }),
            ),
        ),
        (
            "GB.1",
            "GB.2",
            json!({ "user_id_update": [{ "user_id": { "previous": "GB.1", "current": "GB.2" } }] }),
        ),
    ];
    for (old_id, new_id, change) in cases {
        let fixture = ConnectorFixture::start(&WHATSAPP).await;
        let [old_address, new_address] = [old_id, new_id].map(|id| format!("whatsapp:{id}"));
        let chat_id = fixture.create_chat(&old_address, json!({ "senderPolicy": "STRICT" })).await;
        let trigger_rules = json!({ "includeSenders": [old_address] });
        fixture.create_wiring("wren", &old_address, json!({ "triggerRules": trigger_rules })).await;
        fixture.grant_role(&old_address, "OWNER", None).await;
        let build_text =
            |text, from| json!({ "messages": [build_message(text, json!({ "from": from }))] });
        for value in [
            build_text("before", old_id),
            change,
            build_text("after", new_id),
            build_text("reused", old_id),
        ] {
            post_event(&fixture, "100", value).await;
        }

        let messages = fixture.wait_for_messages(3).await;
        let chat_ids = select_values(&messages, "/messagingGroup/id");
        assert!(chat_ids[0] == chat_id && chat_ids[1] == chat_id && chat_ids[2] != chat_id);
        assert_eq!(messages[1]["outcome"], "DELIVERED");
        // Replies to the first message, and an erasure of its sender, use the new id.
        assert_eq!(
            (&messages[0]["chat"], &messages[0]["sender"]),
            (&json!(new_address), &json!(new_id))
        );
        let owners = "SELECT platform_id FROM identities JOIN person_roles USING (person_id)";
        assert_eq!(fixture.db.sql(owners).await, [new_id]);
        assert_eq!(fixture.get_total_count("failedEvents").await, 0);
    }
}
