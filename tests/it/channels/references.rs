//! Quotations, mentions and subthreads on each platform.

use serde_json::{Value, json};

use super::discord::Gateway;
use super::mock_server::json_response;
use super::payloads::*;
use super::platforms::*;
use super::{ConnectorFixture, assert_has_fields, github, slack, telegram, whatsapp};
use crate::support::{as_string, assert_contains_all};

/// Claims the next turn, checks its prompt, and sends `reply_text` in answer.
async fn check_prompt_and_reply(fixture: &ConnectorFixture, parts: &[&str], reply_text: &str) {
    let turn = fixture.wait_for_turn().await;
    assert_contains_all(&as_string(&turn["prompt"]), parts);
    fixture.complete_and_send(&turn, json!({ "text": reply_text })).await;
}

fn get_last_body(fixture: &ConnectorFixture, path: &str) -> Value {
    fixture.platform.get_requests(path).pop().unwrap().body
}

#[tokio::test]
async fn telegram_comment_has_its_post_and_is_answered_among_the_comments() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let channel = json!({ "id": -5, "title": "News" });
    let post = json!({
        "message_id": 40, "sender_chat": channel, "is_automatic_forward": true, "caption": "pier 14",
        "forward_origin": { "type": "channel", "chat": channel }, "photo": [telegram_file("F1", json!({}))],
    });
    let comment = json!({ "text": "really?", "message_thread_id": 40, "reply_to_message": post });
    telegram::deliver_updates(&fixture.platform, [telegram::build_update(41, comment)]).await;
    let parts = ["<author_name>News</author_name>", "<text>pier 14</text>", r#"file_id="F1""#];
    check_prompt_and_reply(&fixture, &parts, "😀 <@7> yes, `<@7>` <@8>").await;
    let sent = get_last_body(&fixture, "/sendMessage");
    assert_has_fields(
        &sent,
        json!({ "text": "😀 Ada L yes, <@7> <@8>", "reply_parameters": { "message_id": 41 }, "message_thread_id": null }),
    );
    assert_has_fields(
        &sent["entities"][0],
        json!({ "type": "text_mention", "offset": 3, "length": 5, "user": { "id": 7 } }),
    );
    let path = format!("/attachments/{}/0", as_string(&fixture.list_messages().await[0]["id"]));
    assert_eq!(
        fixture.client.download(&path, crate::support::TIMEOUT).await.unwrap(),
        FILE.as_bytes()
    );

    let own_post = json!({ "message_id": 900, "from": telegram_user(4711, "Wren", true), "text": "yes and no" });
    let reply = json!({ "text": "why?", "reply_to_message": own_post, "quote": { "text": "yes" } });
    telegram::deliver_updates(&fixture.platform, [telegram::build_update(42, reply)]).await;
    check_prompt_and_reply(&fixture, &[r#"<quoted_message own="true">"#, "<text>yes</text>"], "")
        .await;
    let reply_id = fixture.query_column("outboundMessages", "id").await.remove(0);
    assert_eq!(
        fixture
            .db
            .count(&format!(r#"messages WHERE quotations LIKE '%"replyId":{reply_id},%'"#))
            .await,
        1
    );

    let direct = json!({ "text": "hi", "direct_messages_topic": { "topic_id": 7 } });
    telegram::deliver_updates(&fixture.platform, [telegram::build_update(43, direct)]).await;
    check_prompt_and_reply(&fixture, &["<thread_id>direct/7</thread_id>"], "hello").await;
    let expected = json!({ "direct_messages_topic_id": 7, "message_thread_id": null, "reply_parameters": null });
    assert_has_fields(&get_last_body(&fixture, "/sendMessage"), expected);

    let build_part = |id: i64| {
        let photo = [telegram_file(&format!("P{id}"), json!({}))];
        let origin = json!({ "sender_user_name": "Bo" });
        telegram::build_update(
            id,
            json!({ "media_group_id": "1", "photo": photo, "forward_origin": origin }),
        )
    };
    telegram::deliver_updates(&fixture.platform, [44, 45].map(build_part)).await;
    let album = "file_id=\"P44\"/>\n    <attachment type=\"image/jpeg\" file_id=\"P45\"/>";
    check_prompt_and_reply(&fixture, &["<forwarded_message>", album], "").await;
}

#[tokio::test]
async fn telegram_reply_chain_is_a_subthread_only_in_a_discussion_group() {
    let fixture = ConnectorFixture::start(&TELEGRAM).await;
    let updates = [(1, -100), (2, -200)].map(|(id, chat_id)| {
        let chat = json!({ "id": chat_id, "type": "supergroup" });
        telegram::build_update(id, json!({ "chat": chat, "text": "yes", "message_thread_id": 40 }))
    });
    telegram::deliver_updates(&fixture.platform, updates).await;
    let messages = fixture.execute("{ messages { nodes { subthreadId } } }").await;
    assert_eq!(messages["nodes"], json!([{ "subthreadId": "40" }, { "subthreadId": null }]));
}

#[tokio::test]
async fn slack_references_become_names_and_a_reply_mentions_only_a_participant() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let root = json!([{ "ts": "1.1", "user": "U3", "text": "pier &lt;14&gt;" }]);
    fixture.platform.lock_state().history.insert("/conversations.replies/1.1".to_owned(), root);
    let text = "<@UBOT> ask <@U2> or <!subteam^S1> in <#C2|>";
    slack::post_event(
        &fixture,
        slack::build_callback("1.2", json!({ "text": text, "thread_ts": "1.1" })),
    )
    .await;
    let parts = [
        "<content>@wren ask @Ada L or @oncall in #general</content>",
        "<thread_root>\n    <author>U3</author>\n    <author_name>Ada L</author_name>\n    <text>pier &lt;14&gt;</text>",
    ];
    check_prompt_and_reply(&fixture, &parts, "<@U1> <@U2> <!channel> `<@U1>`").await;
    let expected = "<@U1> &lt;@U2&gt; &lt;!channel&gt; `&lt;@U1&gt;`";
    assert_eq!(get_last_body(&fixture, "/chat.postMessage")["text"], expected);
}

#[tokio::test]
async fn slack_thread_under_the_first_part_of_a_split_reply_finds_that_reply() {
    let fixture = ConnectorFixture::start(&SLACK_EVENTS).await;
    let first_part = json_response(200, json!({ "ok": true, "ts": "899.1" }));
    fixture.platform.queue_responses("/chat.postMessage", [Some(first_part)]);
    let turn = fixture.start_turn("slack:C1", json!({})).await;
    fixture
        .complete_and_send(&turn, json!({ "text": format!("Order 731 {}", "word ".repeat(900)) }))
        .await;
    let fields = json!({ "thread_ts": "899.1", "parent_user_id": "UBOT" });
    slack::post_event(&fixture, slack::build_callback("901.1", fields)).await;
    check_prompt_and_reply(&fixture, &[r#"<thread_root own="true">"#, "Order 731"], "").await;
}

#[tokio::test]
async fn discord_reply_has_its_quotation_and_names_and_may_mention_a_participant() {
    let fixture = ConnectorFixture::start(&DISCORD).await;
    let mut gateway = Gateway::accept_new_session(&fixture.platform).await;
    let replied = json!({ "author": discord_user("8", "bo"), "content": "<@7> pier 14", "mentions": [discord_user("7", "ada")] });
    let content = "ask <@&70> in <#10> or <#404>";
    gateway
        .send_message(
            json!({ "content": content, "referenced_message": discord_message(5, replied) }),
        )
        .await;
    let parts =
        ["<text>@ada pier 14</text>", "<content>ask @a role in #general or &lt;#404&gt;</content>"];
    check_prompt_and_reply(&fixture, &parts, "<@7> <@8> <@&70> @everyone").await;
    let requests = fixture.platform.get_requests("/channels/10/messages");
    let sent = requests.iter().find(|request| request.method == "POST").unwrap();
    assert_eq!(sent.body["allowed_mentions"], json!({ "parse": [], "users": ["7"] }));
}

#[tokio::test]
async fn whatsapp_quotation_is_found_by_its_id() {
    let fixture = ConnectorFixture::start(&WHATSAPP).await;
    let build_reply =
        |id, quoted_id| whatsapp::build_message(id, json!({ "context": { "id": quoted_id } }));
    let messages = [whatsapp::build_message("first", json!({})), build_reply("second", "first")];
    whatsapp::post_event(&fixture, "100", json!({ "messages": messages })).await;
    check_prompt_and_reply(&fixture, &["<text>first</text>"], "<@44> pier 14").await;
    whatsapp::post_event(
        &fixture,
        "100",
        json!({ "messages": [build_reply("third", "wamid.900")] }),
    )
    .await;
    check_prompt_and_reply(&fixture, &[r#"own="true""#, "pier 14</text>"], "").await;
    let forward = whatsapp::build_message("rumour", json!({ "context": { "forwarded": true } }));
    for (message, element) in
        [(forward, "forwarded_message"), (build_reply("fourth", "rumour"), "quoted_message")]
    {
        whatsapp::post_event(&fixture, "100", json!({ "messages": [message] })).await;
        check_prompt_and_reply(&fixture, &[&format!("<{element}>\n    <text>rumour</text>")], "")
            .await;
    }
    let requests = fixture.platform.get_requests("/100/messages");
    assert!(requests.iter().any(|request| request.body["text"]["body"] == "@Ada pier 14"));
}

#[tokio::test]
async fn github_line_comment_is_answered_in_its_review_thread_unless_that_is_deleted() {
    let fixture = ConnectorFixture::start(&GITHUB).await;
    for (comment, expected_path) in [
        (
            json!({ "id": 502, "in_reply_to_id": 501, "body": "why?" }),
            "/pulls/12/comments/501/replies",
        ),
        (json!({ "id": 404, "body": "why?" }), "/issues/12/comments"),
    ] {
        let payload = github::build_event("created", json!({ "comment": comment }));
        let request =
            build_github_webhook(&fixture.server.url, "pull_request_review_comment", "1", &payload);
        assert_eq!(send_and_get_status(request).await, 200);
        check_prompt_and_reply(&fixture, &["<thread_id>12</thread_id>"], "<@7> rounding").await;
        let requests = fixture.platform.get_requests(expected_path);
        assert_eq!(Vec::from_iter(requests.iter().map(|it| &it.body["body"])), ["@ada rounding"]);
    }
}
