//! Conversations over e-mail: routing, threading, bounces and loops.

use mail_parser::Message;
use serde_json::{Value, json};

use super::*;
use crate::channels::platforms::SLACK_EVENTS;
use crate::channels::{assert_has_fields, linear, slack};
use crate::support::{delivery_texts, select_values, wait_until};

fn list_references<'a>(mail: &'a Message) -> Vec<&'a str> {
    mail.references().unwrap().iter().collect()
}

async fn wait_for_turn_of(api: &Api, agent: &str) -> Value {
    wait_until("a turn", async || api.claim(agent).await.pop()).await
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn two_accounts_get_threaded_replies_from_two_agents_and_linear_shares_a_session_with_slack()
{
    let servers = MailServers::start().await;
    let (slack_server, linear_server) =
        (MockServer::start(SLACK_EVENTS.handler).await, MockServer::start(LINEAR.handler).await);
    let ports = &servers.ports;
    let home_with_starttls = (servers.format_account("home"))
        .replace(
            &format!("'127.0.0.1:{}'", ports.imaps),
            &format!("'imap://127.0.0.1:{}'", ports.imap),
        )
        .replace(
            &format!("'127.0.0.1:{}'", ports.smtps),
            &format!("'smtp://127.0.0.1:{}'", ports.smtp),
        );
    let toml = [
        servers.format_account("work"),
        home_with_starttls,
        SLACK_EVENTS.format_account("default", &slack_server),
        LINEAR.format_account("default", &linear_server),
    ];
    let node = ConnectorFixture::start_on(linear_server, &toml.concat()).await;
    node.create_agent("moss", json!({})).await;
    node.create_rule("moss", json!({ "channelType": "email", "account": "home" })).await;
    let mut fixture = MailFixture { node, servers };

    for (count, (account, agent)) in (1..).zip([("work", "wren"), ("home", "moss")]) {
        fixture.wait_for_connector(account, "CONNECTED", "").await;
        let headers =
            format!("To: {account}@patchbay.test\nCc: bo@partner.test\nReply-To: bo@partner.test");
        let mail =
            fixture.servers.sign("partner.test", &build_mail(account, &headers, "When?")).await;
        fixture.servers.send(account, &mail).await;
        let turn = wait_for_turn_of(&fixture, agent).await;
        assert_eq!(delivery_texts(&turn), ["Subject: Plan\n\nWhen?"]);
        fixture.complete_and_send(&turn, build_text_reply(&format!("{agent}: Friday ✓"))).await;
        let reply = fixture.servers.wait_for_mail("ada", count).await;
        assert_eq!(reply.body_text(0).unwrap().trim(), format!("{agent}: Friday ✓"));
        assert!(reply.from().unwrap().contains(&format!("{account}@patchbay.test")));
        assert_eq!(reply.subject(), Some("Re: Plan"));
        assert_eq!(list_references(&reply), [format!("{account}@partner.test")]);
    }

    // Each server is restarted in mid-conversation, and Postfix is down when the reply is written.
    let first_reply = fixture.servers.wait_for_mail("ada", 2).await;
    let first_reply_id = first_reply.message_id().unwrap();
    let headers = format!(
        "To: home@patchbay.test\nSubject: Re: Plan\nReferences: <home@partner.test> <{first_reply_id}>"
    );
    let mail = build_mail("second", &headers, "Send it.\n\nOn Monday, Moss wrote:\n> moss: Friday");
    fixture.servers.dovecot.stop().await;
    fixture.servers.send("home", &fixture.servers.sign("partner.test", &mail).await).await;
    fixture.servers.dovecot.start().await;
    let turn = wait_for_turn_of(&fixture, "moss").await;
    assert_eq!(delivery_texts(&turn), ["Subject: Re: Plan\n\nSend it."]);
    fixture.servers.postfix.stop().await;
    let file_id = fixture.upload_file(&turn, "plan ü.txt", b"one\ntwo\r\n\xff").await;
    fixture.complete(&turn, json!([{ "text": "", "files": [file_id] }])).await;
    wait_until("a failed attempt", async || {
        fixture.db.count("outbox WHERE error IS NOT NULL").await == 1
    })
    .await;
    fixture.servers.postfix.start().await;
    let reply = fixture.servers.wait_for_mail("ada", 3).await;
    assert_eq!(
        list_references(&reply),
        ["home@partner.test", first_reply_id, "second@partner.test"]
    );
    assert_eq!(reply.in_reply_to().unwrap().first(), Some("second@partner.test"));
    let attachment = reply.attachments().next().unwrap();
    assert_eq!(attachment.attachment_name(), Some("plan ü.txt"));
    assert_eq!(&*attachment.decoded(), b"one\ntwo\r\n\xff");
    assert!(fixture.servers.list_mail_files("bo").is_empty());
    let messages = fixture.wait_for_messages(3).await;
    assert_eq!(
        select_values(&messages, "/threadId"),
        ["work@partner.test", "home@partner.test", "home@partner.test"]
    );
    let home_files = fixture.servers.list_mail_files("home");
    let is_flagged = |path: &std::path::PathBuf| path.to_str().unwrap().ends_with(['S', 'T']);
    assert!(home_files.len() == 2 && !home_files.iter().any(is_flagged), "{home_files:?}");

    for chat in ["linear:ENG", "slack:C1"] {
        fixture.create_chat(chat, json!({})).await;
        let wiring = json!({ "sessionMode": "AGENT_SHARED", "triggerRules": { "engage": "MENTION", "whenIgnored": "ACCUMULATE" } });
        fixture.create_wiring("moss", chat, wiring).await;
    }
    linear::post_event(&fixture, linear::build_comment("c1", "The build is red.")).await;
    slack::post_event(&fixture, slack::build_callback("1.1", json!({ "text": "<@UBOT> why?" })))
        .await;
    let turn = wait_for_turn_of(&fixture, "moss").await;
    assert_eq!(delivery_texts(&turn), ["(The build is red.\n\n[on ENG-12])", "@wren why?"]);
    fixture.complete_and_send(&turn, build_text_reply("A test fails.")).await;
    assert_eq!(slack_server.get_requests("/chat.postMessage").len(), 1);
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn bounce_or_rejection_fails_the_reply_and_automatic_responses_wake_no_agent() {
    let servers = MailServers::start().await;
    let home = servers.format_account("home");
    let fixture = MailFixture::start(servers, &home).await;
    fixture.wait_for_connector("home", "CONNECTED", "").await;
    let send_reply = async |address: &str| {
        let chat = format!("email:{address}");
        fixture.create_chat(&chat, json!({ "account": "work" })).await;
        let query = "mutation($i: OperatorReplyInput!) { sendOperatorReply(input: $i) { id } }";
        let input = json!({ "chat": chat, "account": "work", "text": "Confidential\nBcc: bo@partner.test" });
        as_string(&fixture.gql(query, json!({ "i": input })).await["id"])
    };

    let rejected = fixture
        .wait_for_reply(&send_reply("rejected@partner.test").await, json!({ "status": "FAILED" }))
        .await;
    assert!(
        as_string(&rejected["error"]).contains("554") && rejected["attempts"] == 1,
        "{rejected}"
    );
    let bounced = fixture
        .wait_for_reply(&send_reply("gone@partner.test").await, json!({ "status": "FAILED" }))
        .await;
    assert_eq!(bounced["error"], "the mail bounced with status 5.1.1");
    let expected = json!({ "text": "[delivery report: 5.1.1]", "isBot": true, "contextOnly": true, "attachments": [] });
    assert_has_fields(&fixture.wait_for_messages(1).await[0], expected);

    // The rule allows bots, and still neither mailbox answers the other.
    send_reply("home@patchbay.test").await;
    let expected = json!({ "account": "home", "isBot": true, "contextOnly": true });
    assert_has_fields(&fixture.wait_for_messages(2).await[1], expected);
    let reply = fixture.wait_until_sent(&send_reply("ada@partner.test").await).await;
    let references = format!("In-Reply-To: <{}>", as_string(&reply["externalId"]));
    let vacation =
        build_mail("away", &format!("Auto-Submitted: auto-replied\n{references}"), "Away");
    assert_has_fields(
        &fixture.receive(&vacation).await,
        json!({ "isBot": true, "contextOnly": true }),
    );
    let headers = format!(
        "Content-Type: multipart/report; report-type=delivery-status; boundary=b\n{references}"
    );
    let delay = build_mail(
        "delay",
        &headers,
        "--b\nContent-Type: message/delivery-status\n\nAction: delayed\n--b--",
    );
    fixture.receive(&delay).await;
    assert_eq!(fixture.db.count("outbox WHERE status = 'failed'").await, 2);
    assert_eq!(fixture.db.count("deliveries WHERE wake").await, 0);
    assert!(fixture.servers.list_mail_files("bo").is_empty());

    for (header, is_bot) in [
        ("List-Id: <news.partner.test>", true),
        ("Precedence: bulk", true),
        ("Auto-Submitted: no", false),
    ] {
        let message = fixture.receive(&build_mail(&header[..4], header, "News")).await;
        assert_has_fields(&message, json!({ "isBot": is_bot, "contextOnly": false }));
    }
}
