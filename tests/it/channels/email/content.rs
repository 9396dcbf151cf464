//! How the content of a mail becomes a message.

use std::time::Duration;

use super::*;
use crate::channels::assert_has_fields;
use crate::support::assert_contains_all;

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn html_character_sets_quoted_history_forwards_and_attachments_are_converted() {
    let fixture = MailFixture::start(MailServers::start().await, "").await;
    const REPLY: &str = "In-Reply-To: <root@partner.test>";
    let html = format!("{REPLY}\nContent-Type: text/html");
    let encode = |charset| {
        format!(
            "Content-Type: text/plain; charset={charset}\nContent-Transfer-Encoding: quoted-printable"
        )
    };
    let cases: [(&str, &str, &str); 12] = [
        (&encode("iso-8859-1"), "Gr=FC=DFe", "Grüße"),
        (&encode("shift_jis"), "=93=FA=96=7B", "日本"),
        (&encode("koi8-r"), "=C4=C1", "да"),
        (
            &html,
            "<style>p{}</style><p>A &amp; <a href=\"https://a.test/?x=1&amp;y\">B</a></p><ul><li>one<li>two</ul>\n\
             <div>On Monday, Wren &lt;work@patchbay.test&gt; wrote:</div><blockquote type=cite><p>old</p><blockquote>older</blockquote></blockquote>",
            "A & B (https://a.test/?x=1&y)\n- one\n- two",
        ),
        (
            &html,
            "<p>Yes</p><hr><div><b>From:</b> Wren<br><b>Sent:</b> Monday</div><p>old</p>",
            "Yes",
        ),
        (
            REPLY,
            "Yes\n\nOn Mon, 4 Jan 2027 at 10:00, Wren <work@patchbay.test>\nwrote:\n\n> old\n>\n> text\n\n-- \nAda",
            "Yes\n\n\n--\nAda",
        ),
        (REPLY, "Yes\n\n________\nFrom: Wren\nSent: Monday\n\nold", "Yes"),
        (REPLY, "Ja\n\n-----Ursprüngliche Nachricht-----\nold", "Ja"),
        (REPLY, "> One?\nYes\n> Two?\nNo", "> One?\nYes\n> Two?\nNo"),
        (REPLY, "Translate this:\n> Guten Tag", "Translate this:\n> Guten Tag"),
        (REPLY, "/new\nand then this", "/new\nand then this"),
        ("", "A quote\n> not history", "A quote\n> not history"),
    ];
    let store = async |index: usize, mail: String| {
        fixture.servers.store("work", &format!("mail{index}"), mail, Duration::ZERO);
        fixture.wait_for_messages(index + 1).await.remove(index)
    };
    for (index, (headers, body, _)) in cases.iter().enumerate() {
        fixture.servers.store(
            "work",
            &format!("mail{index}"),
            build_mail(&index.to_string(), headers, body),
            Duration::ZERO,
        );
    }
    let messages = fixture.wait_for_messages(cases.len()).await;
    for (_, _, expected) in cases {
        let expected = format!("Subject: Plan\n\n{expected}");
        assert!(
            messages.iter().any(|it| it["text"] == expected),
            "{expected:?} in {:#?}",
            crate::support::select_values(&messages, "/text")
        );
    }

    let body = "FYI\n\n---------- Forwarded message ---------\nFrom: Bo\n\n/stop";
    let forward = store(12, build_mail("forward", "Subject: =?utf-8?q?Fwd:_=C3=BC?=", body)).await;
    assert!(as_string(&forward["text"]).starts_with("Subject: Fwd: ü\n\nFYI\n[forwarded]\n"));
    let quotations =
        fixture.db.sql("SELECT quotations FROM messages WHERE quotations IS NOT NULL").await;
    assert_contains_all(&quotations[0], &["forward", "/stop"]);

    let long = store(13, build_mail("long", "", &"0123456789\n".repeat(30_000))).await;
    assert!(as_string(&long["text"]).ends_with("\n[truncated]"));

    let message = store(14, build_mail_with_attachment("file", "AAEC/w==")).await;
    let attachment = &message["attachments"][0];
    assert_has_fields(
        attachment,
        json!({ "name": "data.bin", "mimeType": "application/octet-stream" }),
    );
    assert_eq!(fetch_first_attachment(&fixture, &message["id"]).await, (200, vec![0, 1, 2, 255]));
    // A file id with the right UID, and without the hash of the mail, reads nothing.
    let guessed_id =
        as_string(&attachment["fileId"]).replace(&as_string(&message["externalId"]), "0");
    let fields = json!({ "account": "work", "attachments": [{ "fileId": guessed_id }] });
    let routed = fixture.route("email:bo@partner.test", "", fields).await;
    assert_eq!(fetch_first_attachment(&fixture, &routed["messageId"]).await.0, 404);
}
