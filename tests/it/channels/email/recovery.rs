//! No mail is lost or repeated.

use std::time::Duration;

use rustix::process::Signal;

use super::mail_servers::set_age;
use super::*;
use crate::channels::write_config;
use crate::faults::node::Node;
use crate::support::{TestDatabase, select_values, wait_until};

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn old_mail_is_skipped_and_a_new_uid_validity_neither_loses_nor_repeats_mail() {
    // Without IDLE, the connector polls.
    let servers = MailServers::start_with("imap_capability = IMAP4rev1 AUTH=PLAIN\n").await;
    let received = "Received: by mx.patchbay.test; Mon, 1 Jan 2024 10:00:00 +0000";
    servers.store(
        "work",
        "archived",
        build_mail("archived", received, "Archived"),
        Duration::from_hours(999),
    );
    servers.store("work", "recent", build_mail("recent", "", "Just before"), Duration::ZERO);
    let mut fixture = MailFixture::start(servers, "poll_seconds = 1").await;
    let first = fixture.receive(&build_mail_with_attachment("first", "AAEC")).await;
    fixture.servers.store(
        "work",
        "imported",
        build_mail("imported", "", "Imported"),
        Duration::from_hours(999),
    );
    fixture.receive(&build_mail("same", "", "One")).await;

    let servers = &mut fixture.servers;
    servers.dovecot.stop().await;
    servers.store("work", "0-missed", build_mail("same", "", "Two"), Duration::ZERO);
    servers.reset_uids("work", 7);
    let is_archived = |path: &&std::path::PathBuf| path.to_str().unwrap().contains("archived");
    set_age(servers.list_mail_files("work").iter().find(is_archived).unwrap(), Duration::ZERO);
    servers.dovecot.start().await;
    fixture.wait_for_messages(3).await;
    fixture.servers.store(
        "work",
        "late-copy",
        build_mail("copy", received, "Copy"),
        Duration::ZERO,
    );
    fixture.receive(&build_mail("last", "", "Last")).await;
    let expected =
        ["See the file.", "One", "Two", "Last"].map(|text| format!("Subject: Plan\n\n{text}"));
    assert_eq!(select_values(&fixture.list_messages().await, "/text"), expected);
    assert_eq!(
        fixture.db.count("connector_entries WHERE value LIKE '%\"uid_validity\":7,%'").await,
        1
    );
    assert_eq!(fetch_first_attachment(&fixture, &first["id"]).await, (200, vec![0, 1, 2]));
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn thousand_mails_are_routed_once_across_a_kill_and_a_large_one_in_bounded_memory() {
    let (servers, db) = (MailServers::start().await, TestDatabase::migrated().await);
    let mut node = Node::start(&db.url).await;
    node.api().create_agent("wren", json!({})).await;
    node.api().create_rule("wren", json!({})).await;
    write_config(
        node.directory.path(),
        &format!("takeover_seconds = 3\n{}", servers.format_account("work")),
    );
    wait_until("a connection", async || {
        db.count("connectors WHERE state = 'connected'").await == 1
    })
    .await;
    assert!(node.end(Signal::TERM).await);
    let initial_cursor = db.sql("SELECT value FROM connector_entries").await.remove(0);
    for index in 0..1000 {
        let mail =
            build_mail(&index.to_string(), &format!("From: user{index}@partner.test"), "Hello");
        servers.store("work", &format!("mail{index}"), mail, Duration::ZERO);
    }

    node.restart().await;
    wait_until("the first batch", async || db.count("messages").await > 0).await;
    node.end(Signal::KILL).await;
    // As if the kill had come between the commit of the messages and that of the cursor.
    db.sql(&format!("UPDATE connector_entries SET value = '{initial_cursor}'")).await;
    node.restart().await;
    let is_complete =
        async || db.count("connector_entries WHERE value LIKE '%\"last_uid\":1000,%'").await == 1;
    wait_until("the last batch", is_complete).await;
    assert_eq!((db.count("messages").await, db.count("deliveries").await), (1000, 1000));

    #[cfg(target_os = "linux")]
    let initial_megabytes = node.peak_megabytes();
    let line_count = 25_000_000 / 78;
    let mail =
        build_mail_with_attachment("large", &format!("{}\n", "A".repeat(76)).repeat(line_count));
    servers.store("work", "large", mail, Duration::ZERO);
    let find_id = async || {
        db.sql("SELECT CAST(id AS TEXT) FROM messages WHERE attachments IS NOT NULL").await.pop()
    };
    let message_id = wait_until("the large mail", find_id).await;
    #[cfg(target_os = "linux")]
    assert!(
        node.peak_megabytes() < initial_megabytes + 60,
        "{initial_megabytes} to {}",
        node.peak_megabytes()
    );
    let (status, content) = fetch_first_attachment(&node.api(), &json!(message_id)).await;
    assert_eq!((status, content.len()), (200, line_count * 57));
}

#[tokio::test]
#[ignore = "needs Dovecot, Postfix and dkimsign"]
async fn unreadable_mail_becomes_a_failed_event_and_blocks_no_other() {
    use std::os::unix::fs::PermissionsExt;
    let mut fixture = MailFixture::start(MailServers::start().await, "").await;
    let servers = &mut fixture.servers;
    servers.dovecot.stop().await;
    servers.store("work", "1", build_mail("unreadable", "", "One"), Duration::ZERO);
    let permissions = std::fs::Permissions::from_mode(0o000);
    std::fs::set_permissions(&servers.list_mail_files("work")[0], permissions).unwrap();
    servers.store("work", "2", build_mail("readable", "", "Two"), Duration::ZERO);
    servers.dovecot.start().await;
    assert_eq!(fixture.wait_for_messages(1).await[0]["text"], "Subject: Plan\n\nTwo");
    fixture.wait_for_connector("work", "CONNECTED", "did not deliver it").await;
    fixture.clock.advance(61 * patchbay_core::routing::MINUTE);
    fixture.wait_for_failed_events(1).await;
}
