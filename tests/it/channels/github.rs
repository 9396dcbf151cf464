use serde_json::{Value, json};

use super::mock_server::json_response;
use super::payloads::github_user;
use super::platforms::{GITHUB, build_github_webhook, build_hub_webhook, send_and_get_status};
use super::{ConnectorFixture, assert_has_fields};
use crate::support::{as_string, merge_json, select_values};

/// An event by `ada` on issue 12 of `acme/app`.
pub fn build_event(action: &str, fields: Value) -> Value {
    let base = json!({
        "action": action, "repository": { "full_name": "acme/app" }, "sender": github_user(7, "ada"),
        "issue": { "id": 1, "number": 12, "title": "Crash", "body": null, "state": "open", "user": null },
    });
    merge_json(base, fields)
}

pub fn build_comment(id: u32, body: &str) -> Value {
    build_event(
        "created",
        json!({ "comment": { "id": id, "body": body, "author_association": "MEMBER" } }),
    )
}

#[tokio::test]
async fn comments_reviews_and_opened_issues_are_stored_once() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let pull = |action, fields| {
        let subject = json!({ "pull_request": { "id": 2, "number": 13, "title": "Fix", "body": "@wren-bot" } });
        let mut payload = build_event(action, merge_json(subject, fields));
        payload.as_object_mut().unwrap().remove("issue");
        payload
    };
    let events = [
        ("ping", json!({ "zen": "Keep it simple." })),
        ("issues", build_event("opened", json!({}))),
        ("issues", build_event("labeled", json!({}))),
        ("issue_comment", build_comment(5, "@Wren-Bot why?")),
        (
            "issue_comment",
            merge_json(
                build_comment(6, "our own"),
                json!({ "sender": github_user(99, "wren-bot") }),
            ),
        ),
        ("issue_comment", merge_json(build_comment(5, "edited"), json!({ "action": "edited" }))),
        ("pull_request", pull("opened", json!({}))),
        (
            "pull_request",
            pull("review_requested", json!({ "requested_reviewer": github_user(8, "bo") })),
        ),
        (
            "pull_request",
            pull("review_requested", json!({ "requested_reviewer": github_user(99, "wren-bot") })),
        ),
        ("issues", build_event("assigned", json!({ "assignee": github_user(99, "wren-bot") }))),
        (
            "pull_request_review",
            pull("submitted", json!({ "review": { "id": 7, "body": null, "state": "approved" } })),
        ),
        (
            "pull_request_review_comment",
            pull(
                "created",
                json!({ "comment": { "id": 8, "body": "Why?", "path": "a.rs", "line": 3 } }),
            ),
        ),
    ];
    // The second round is a redelivery.
    for (delivery, (kind, payload)) in events.iter().enumerate().cycle().take(2 * events.len()) {
        assert_eq!(
            send_and_get_status(build_github_webhook(
                &fixture.server.url,
                kind,
                &delivery.to_string(),
                payload
            ))
            .await,
            200
        );
    }
    let messages = fixture.list_messages().await;
    let texts = [
        "Crash",
        "@Wren-Bot why?",
        "edited",
        "Fix\n\n@wren-bot",
        "Review requested: Fix\n\n@wren-bot",
        "Assigned to you: Crash",
        "[review: approved]",
        "Why?\n\n[on a.rs:3]",
    ];
    assert_eq!(select_values(&messages, "/text"), texts);
    assert_eq!(
        select_values(&messages, "/isMention"),
        [false, true, false, true, true, true, false, false]
    );
    assert_eq!(
        select_values(&messages, "/threadId"),
        ["12", "12", "12", "13", "13", "12", "13", "13"]
    );
    assert_has_fields(
        &messages[1],
        json!({ "chat": "github:acme/app", "sender": "7", "senderName": "ada", "senderRoles": ["MEMBER"] }),
    );
    assert_eq!(messages[1]["messagingGroup"]["name"], "acme/app");
    assert_has_fields(
        &messages[2],
        json!({ "contextOnly": true, "externalId": messages[1]["externalId"] }),
    );
}

#[tokio::test]
async fn unknown_action_is_ignored_and_invalid_event_is_stored_as_failed() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let post = async |kind, payload| {
        send_and_get_status(build_github_webhook(&fixture.server.url, kind, "1", &payload)).await
    };
    assert_eq!(post("issues", build_event("unknown_type", json!({}))).await, 200);
    assert_eq!(post("unknown_type", json!({ "action": 5 })).await, 200);
    assert_eq!(
        post("issue_comment", merge_json(build_comment(5, "lost"), json!({ "repository": {} })))
            .await,
        200
    );
    fixture
        .wait_for_connector("default", "CONNECTED", "repository: missing field `full_name`")
        .await;
    assert_eq!(fixture.get_total_count("messages").await, 0);
}

#[tokio::test]
async fn roles_follow_the_user_id_when_a_login_is_reused() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    fixture.create_chat("github:acme/app", json!({ "senderPolicy": "STRICT" })).await;
    fixture
        .create_wiring("wren", "github:acme/app", json!({ "triggerRules": { "engage": "ALWAYS" } }))
        .await;
    fixture
        .gql(r#"mutation { grantRole(identity: "github:7", role: OWNER) { id } }"#, json!({}))
        .await;
    for (id, sender) in (1..).zip([(7, "ada"), (7, "ada-renamed"), (8, "ada")]) {
        let payload = merge_json(
            build_comment(id, "hi"),
            json!({ "sender": github_user(sender.0, sender.1) }),
        );
        assert_eq!(
            send_and_get_status(build_github_webhook(
                &fixture.server.url,
                "issue_comment",
                "1",
                &payload
            ))
            .await,
            200
        );
    }
    let outcomes = select_values(&fixture.wait_for_messages(3).await, "/outcome");
    assert_eq!(outcomes, ["DELIVERED", "DELIVERED", "DROPPED"]);
}

#[tokio::test]
async fn form_body_is_accepted_and_invalid_signature_is_rejected() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let (url, payload) = (&fixture.server.url, build_comment(5, "a + b & c"));
    assert_eq!(
        send_and_get_status(
            build_github_webhook(url, "issue_comment", "1", &payload).body(payload.to_string())
        )
        .await,
        401
    );
    fixture.wait_for_connector("default", "CONNECTED", "signature").await;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &payload.to_string())
        .finish();
    assert_eq!(
        send_and_get_status(
            build_hub_webhook(url, "github/default", form)
                .header("x-github-event", "issue_comment")
        )
        .await,
        200
    );
    assert_eq!(select_values(&fixture.list_messages().await, "/text"), ["a + b & c"]);
    assert_eq!(send_and_get_status(build_hub_webhook(url, "github/other", "{}".into())).await, 404);
}

#[tokio::test]
async fn storage_failure_returns_503() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    for (is_available, expected) in [(false, 503), (true, 200)] {
        fixture.set_storage_available(is_available).await;
        let request = build_github_webhook(
            &fixture.server.url,
            "issue_comment",
            "1",
            &build_comment(5, "hi"),
        );
        assert_eq!(send_and_get_status(request).await, expected);
    }
    fixture.wait_for_messages(1).await;
}

#[tokio::test]
async fn webhook_is_stored_while_the_api_is_down() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    fixture.wait_for_connector("default", "CONNECTED", "").await;
    fixture.platform.queue_responses("/user", (0..20).map(|_| Some(json_response(503, json!({})))));
    let fixture = fixture.restart().await;
    fixture.wait_for_connector("default", "FAILING", "503").await;
    assert_eq!(
        send_and_get_status(build_github_webhook(
            &fixture.server.url,
            "issue_comment",
            "1",
            &build_comment(5, "@wren-bot")
        ))
        .await,
        200
    );
    assert_eq!(select_values(&fixture.list_messages().await, "/isMention"), [true]);
}

#[tokio::test]
async fn reply_is_a_comment_with_team_mentions_escaped() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    fixture
        .wait_until_sent(
            &fixture.send_operator_reply("github:acme/app", Some("12"), "@ada, cc @acme/all").await,
        )
        .await;
    assert_eq!(
        fixture.platform.get_requests("/repos/acme/app/issues/12/comments")[0].body["body"],
        "@ada, cc @\u{2060}acme/all"
    );
    for thread in [None, Some("../../other/issues/1")] {
        let failed = fixture
            .wait_for_reply(
                &fixture.send_operator_reply("github:acme/app", thread, "hi").await,
                json!({ "status": "FAILED" }),
            )
            .await;
        assert!(as_string(&failed["error"]).contains("number of an issue"));
    }
}

#[tokio::test]
async fn renamed_or_transferred_repository_keeps_its_session() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let at = |name: &str| json!({ "repository": { "full_name": name } });
    let renamed = json!({ "changes": { "repository": { "name": { "from": "app" } } } });
    let transferred = json!({ "changes": { "owner": { "from": { "organization": { "id": 3, "login": "acme" } } } } });
    for (kind, payload) in [
        ("issue_comment", build_comment(1, "before")),
        ("repository", build_event("renamed", merge_json(at("acme/shop"), renamed))),
        ("repository", build_event("transferred", merge_json(at("corp/shop"), transferred))),
        ("issue_comment", merge_json(build_comment(2, "after"), at("corp/shop"))),
    ] {
        assert_eq!(
            send_and_get_status(build_github_webhook(&fixture.server.url, kind, "1", &payload))
                .await,
            200
        );
    }
    assert_eq!(
        (fixture.get_total_count("messages").await, fixture.get_total_count("sessions").await),
        (2, 1)
    );
}

#[tokio::test]
async fn repository_that_reuses_an_alias_is_another_chat() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    let at = |name: &str, year: u32| json!({ "repository": { "full_name": name, "created_at": format!("{year}-01-01T00:00:00Z") } });
    let rename = |from: &str, to: &str, year| {
        let changes = json!({ "changes": { "repository": { "name": { "from": from } } } });
        ("repository", build_event("renamed", merge_json(at(to, year), changes)))
    };
    let send_operator_reply =
        |id, place| ("issue_comment", merge_json(build_comment(id, "hi"), place));
    for (kind, payload) in [
        send_operator_reply(1, at("acme/app", 2020)),
        rename("app", "acme/second", 2020),
        rename("second", "acme/third", 2020),
        send_operator_reply(2, at("acme/app", 2020)),
        rename("app", "acme/young", 2999),
        send_operator_reply(3, at("acme/young", 2999)),
        rename("unheard", "acme/second", 2020),
        send_operator_reply(4, at("acme/second", 2020)),
        rename("third", "acme/fourth", 2020),
        send_operator_reply(5, at("acme/fourth", 2020)),
        send_operator_reply(6, at("acme/third", 2999)),
    ] {
        assert_eq!(
            send_and_get_status(build_github_webhook(&fixture.server.url, kind, "1", &payload))
                .await,
            200
        );
    }
    let chats = select_values(&fixture.list_messages().await, "/messagingGroup/id");
    assert_eq!(fixture.list_messages().await[0]["chat"], "github:acme/fourth");
    assert_eq!(
        chats.iter().map(|id| *id == chats[0]).collect::<Vec<_>>(),
        [true, true, false, false, true, false]
    );
}

#[tokio::test]
async fn assignment_from_two_webhooks_is_stored_once() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    for (delivery, minute) in [("a", 1), ("b", 1), ("c", 2)] {
        let issue =
            json!({ "id": 1, "number": 12, "updated_at": format!("2027-01-01T00:0{minute}:00Z") });
        let payload = build_event(
            "assigned",
            json!({ "assignee": github_user(99, "wren-bot"), "issue": issue }),
        );
        assert_eq!(
            send_and_get_status(build_github_webhook(
                &fixture.server.url,
                "issues",
                delivery,
                &payload
            ))
            .await,
            200
        );
    }
    fixture.wait_for_messages(2).await;
}
