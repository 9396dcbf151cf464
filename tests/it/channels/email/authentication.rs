//! `From` is only a claim.

use patchbay_core::routing::MINUTE;
use serde_json::json;

use super::*;
use crate::channels::assert_has_fields;
use crate::support::{assert_contains_all, delivery_texts};

const ADA: &str = "ada@partner.test";
const DMARC_PASS: &str = "dmarc=pass (p=none) header.from=partner.test";

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn only_mail_that_is_authenticated_for_its_domain_has_a_sender() {
    let settings = "trusted_authserv_id = 'mx.patchbay.test'\naliases = 'office@patchbay.test'";
    let fixture = MailFixture::start(MailServers::start().await, settings).await;
    let servers = &fixture.servers;
    let sign =
        async |id, headers| servers.sign("partner.test", &build_mail(id, headers, "Hello")).await;
    let add_results =
        |id, results: &str| build_mail(id, &format!("Authentication-Results: {results}"), "Hello");

    let signed = sign("signed", "").await;
    for mail in [
        signed.clone(),
        sign("alias", "To: bo@partner.test\nCc: Office+tag@patchbay.test").await,
        add_results("results", &format!("mx.patchbay.test; spf=pass; {DMARC_PASS}")),
    ] {
        let expected = json!({ "chat": format!("email:{ADA}"), "sender": ADA, "senderName": "Ada", "isGroup": false });
        assert_has_fields(&fixture.receive(&mail).await, expected);
    }
    // A replay with another unsigned header is a duplicate, so the next mail is the next message.
    servers.send("work", &format!("Content-Type: text/html\r\n{signed}")).await;
    let lower_results = format!(
        "mx.patchbay.test; dmarc=fail\nAuthentication-Results: mx.patchbay.test; {DMARC_PASS}"
    );
    for (mail, reason) in [
        (build_mail("unsigned", "", "Hello"), "no DKIM signature"),
        (signed.replace("Hello", "Changed"), "signature is invalid"),
        (signed.replace("Subject: Plan", "Subject: Changed"), "signature is invalid"),
        (servers.sign("other.test", &build_mail("other", "", "Hello")).await, "no DKIM signature"),
        (sign("replayed", "To: bo@partner.test").await, "neither To nor Cc"),
        (format!("From: bo@partner.test\r\n{}", sign("twice", "").await), "header is repeated"),
        (sign("two", "From: ada@partner.test, bo@partner.test").await, "not one valid address"),
        (
            build_mail("nobody", "From: Ada <\"ada x\"@partner.test>", "Hello"),
            "not one valid address",
        ),
        (add_results("host", &format!("other.test; {DMARC_PASS}")), "no DKIM signature"),
        (add_results("lower", &lower_results), "no DKIM signature"),
        (
            add_results(
                "quoted",
                &format!("mx.patchbay.test; spf=pass smtp.mailfrom=\"; {DMARC_PASS} \"@a.test"),
            ),
            "no DKIM signature",
        ),
    ] {
        let message = fixture.receive(&mail).await;
        assert_eq!(message["sender"], Value::Null, "{mail}");
        assert_contains_all(&as_string(&message["senderName"]), &[reason]);
        assert_contains_all(&as_string(&message["chat"]), &["/unverified/"]);
    }

    fixture.erase_person(&format!("email:{ADA}")).await;
    assert_eq!(
        fixture.db.sql("SELECT sender_name FROM messages WHERE text IS NOT NULL").await.len(),
        1
    );
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn forged_mail_enters_no_other_session_and_gets_no_role_or_approval() {
    let fixture = MailFixture::start(MailServers::start().await, "").await;
    let answer = async || {
        let turn = fixture.wait_for_turn().await;
        fixture.complete_and_send(&turn, build_text_reply("Noted")).await;
        turn["session"]["id"].clone()
    };
    let same_thread = "References: <first@partner.test>";
    fixture.receive_signed(&build_mail("first", "", "Hello")).await;
    let verified_session = answer().await;
    fixture
        .receive_signed(&build_mail(
            "bo",
            &format!("From: bo@partner.test\n{same_thread}"),
            "Hello",
        ))
        .await;
    let other_session = answer().await;
    fixture.receive(&build_mail("forged", same_thread, "Hello")).await;
    let unverified_session = answer().await;
    let reply = fixture.servers.wait_for_mail("ada", 2).await;
    fixture
        .receive(&build_mail(
            "forged2",
            "References: <first@partner.test> <forged@partner.test>",
            "Hello",
        ))
        .await;
    let sessions = [verified_session, other_session, unverified_session.clone(), answer().await];
    assert_eq!(std::collections::BTreeSet::from_iter(sessions.iter().map(as_string)).len(), 4);
    let invented_token = "0".repeat(32);
    let headers = format!("References: <patchbay.{invented_token}.{invented_token}@patchbay.test>");
    let message = fixture.receive(&build_mail("invented", &headers, "Hello")).await;
    assert!(!as_string(&message["chat"]).ends_with(&invented_token));
    answer().await;
    // Whoever can read the claimed mailbox continues the conversation.
    let headers = format!("{same_thread} <{}>", reply.message_id().unwrap());
    fixture.receive(&build_mail("continued", &headers, "Hello")).await;
    assert_eq!(answer().await, unverified_session);

    let rule = json!({ "channelType": "email", "senderPolicy": "REQUEST_APPROVAL" });
    fixture.create_agent("moss", json!({})).await;
    fixture.create_rule("moss", rule).await;
    let query = r#"mutation { createPairingCode(input: { channelType: "email", account: "work", agent: "wren" }) { code } }"#;
    let code = as_string(&fixture.execute(query).await["code"]);
    assert_eq!(fixture.receive(&build_mail("pair1", "", &code)).await["outcome"], "DROPPED");
    fixture
        .wait_for_connector("work", "CONNECTED", "pairing code came in an unverified mail")
        .await;
    assert_eq!(fixture.db.count("person_roles").await, 0);
    fixture.receive_signed(&build_mail("pair2", "", &code)).await;
    assert_eq!(fixture.db.count("person_roles").await, 1);

    let held = fixture.receive_signed(&build_mail("held", "From: bo@partner.test", "May I?")).await;
    assert_eq!(held["outcome"], "HELD");
    let command =
        "/approve\n\nSent from my phone\n\nOn Monday, Wren wrote:\n> Bo needs your approval.";
    assert_eq!(
        fixture.receive(&build_mail("approve1", same_thread, command)).await["outcome"],
        "DROPPED"
    );
    assert_eq!(fixture.get_total_count("approvals").await, 1);
    let id = fixture.query_column("approvals", "id").await.remove(0);
    let command = command.replace("/approve", &format!("/approve {id}"));
    fixture.receive_signed(&build_mail("approve2", same_thread, &command)).await;
    let turn =
        crate::support::wait_until("a turn", async || fixture.claim("moss").await.pop()).await;
    assert_eq!(delivery_texts(&turn), ["Subject: Plan\n\nMay I?"]);
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn dns_outage_defers_a_signed_mail_and_blocks_no_other() {
    let fixture = MailFixture::start(MailServers::start().await, "").await;
    let servers = &fixture.servers;
    servers.dns.set_failing(true);
    servers.send("work", &servers.sign("partner.test", &build_mail("old", "", "Old")).await).await;
    fixture.wait_for_connector("work", "CONNECTED", "UID 1: cannot look up the DKIM key").await;
    fixture.receive(&build_mail("unsigned", "", "Hello")).await;
    fixture.clock.advance(61 * MINUTE);
    let failed_events = fixture.wait_for_failed_events(1).await;
    servers.send("work", &servers.sign("partner.test", &build_mail("new", "", "New")).await).await;
    fixture.wait_for_connector("work", "CONNECTED", "UID 3: cannot look up the DKIM key").await;

    servers.dns.set_failing(false);
    fixture.clock.advance(2 * MINUTE);
    assert_has_fields(
        &fixture.wait_for_messages(2).await[1],
        json!({ "sender": ADA, "text": "Subject: Plan\n\nNew" }),
    );
    fixture.retry_failed_event(&failed_events[0]).await;
    assert_has_fields(
        &fixture.wait_for_messages(3).await[2],
        json!({ "sender": ADA, "text": "Subject: Plan\n\nOld" }),
    );
}
