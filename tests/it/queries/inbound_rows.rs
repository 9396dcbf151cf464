//! Messages that are submitted by inserting into `inbound_messages`.

use serde_json::json;

use crate::support::*;

async fn wait_until_processed(app: &TestApp) {
    let is_empty = async || app.db.count("inbound_messages WHERE error IS NULL").await == 0;
    wait_until("no pending inbound rows", is_empty).await;
}

#[tokio::test]
async fn committed_rows_are_routed_once_and_in_order_by_two_nodes() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let _second_node = app.start_second_node().await;
    let insert = "INSERT INTO inbound_messages (chat, sender, text) VALUES";
    app.db.sql(&format!("BEGIN; {insert} ('irc:a', 'u1', 'rolled back'); ROLLBACK")).await;
    let texts = Vec::from_iter((0..450).map(|index| index.to_string()));
    let rows = Vec::from_iter(texts.iter().map(|text| format!("('irc:a', 'u1', '{text}')")));
    app.db.sql(&format!("{insert} {}", rows.join(", "))).await;
    wait_until_processed(&app).await;
    assert_eq!(app.db.sql("SELECT text FROM conversation_log ORDER BY seq").await, texts);
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await)[0], "0");
}

#[tokio::test]
async fn optional_columns_reach_the_message() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let times = ["2027-01-02T04:04:05+01:00", "2027-01-02 03:04:05+00", "2027-01-02 03:04:05"];
    for time in times.into_iter().chain(["2027-01-02T03:04:05.000Z", "1798859045000"]) {
        app.db.sql(&format!(
            r#"INSERT INTO inbound_messages (chat, text, thread_id, sender_roles, attachments, metadata, is_mention, sent_at)
               VALUES ('irc:a', 'x', 't', '["staff"]', '[{{"fileId": "f"}}]', '{{"order": 7}}', TRUE, '{time}')"#
        )).await;
    }
    wait_until_processed(&app).await;
    let fields = "threadId senderRoles attachments { fileId } metadata isMention sentAt";
    let expected = json!({
        "threadId": "t", "senderRoles": ["staff"], "attachments": [{ "fileId": "f" }],
        "metadata": { "order": 7 }, "isMention": true, "sentAt": "2027-01-02T03:04:05+00:00",
    });
    let page = app.execute(&format!("{{ messages {{ nodes {{ {fields} }} }} }}")).await;
    assert_eq!(as_array(&page["nodes"]), vec![expected; 5]);
}

#[tokio::test]
async fn invalid_row_keeps_its_error_blocks_nothing_and_is_erased() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let failure =
        "INSERT INTO id_counter (id, last_id) SELECT 1, 0 FROM messages WHERE length(text) = 7";
    app.db.add_trigger("reject_text", "INSERT ON messages", failure).await;
    let rows = "INSERT INTO inbound_messages (chat, sender, text, metadata) VALUES
        ('no platform', 'u1', 'first', NULL), ('irc:a', 'u2', 'second', '{'),
        ('irc:a', 'u1', 'failing', NULL), ('irc:a', 'u2', 'third', NULL)";
    app.db.sql(rows).await;
    wait_until_processed(&app).await;
    let errors = app.db.sql("SELECT error FROM inbound_messages ORDER BY id").await;
    assert!(errors[0].starts_with("chat: ") && errors[1].starts_with("metadata: "), "{errors:?}");
    assert_eq!(errors.len(), 3);

    app.db
        .sql("UPDATE inbound_messages SET metadata = NULL, error = NULL WHERE sender = 'u2'")
        .await;
    wait_until_processed(&app).await;
    assert_eq!(app.query_column("messages", "text").await, ["second", "third"]);
    let quoting = r#"INSERT INTO inbound_messages (chat, sender, text, error, quotations) VALUES
        ('irc:a', 'u2', 'own', 'failed', '[{"sender":"u1","text":"secret"},{"sender":"u12"}]')"#;
    app.db.sql(quoting).await;
    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    assert_eq!(
        app.db.sql("SELECT quotations FROM inbound_messages").await,
        [r#"[{"sender":"u12"}]"#]
    );
}

#[tokio::test]
async fn insert_succeeds_in_a_copy_that_holds_rows() {
    let (source, target) = (TestDatabase::migrated_sqlite().await, TestDatabase::new().await);
    let insert = "INSERT INTO inbound_messages (chat, text) VALUES ('irc:a', 'x')";
    source.sql(insert).await;
    patchbay_store::transfer::copy(&source.database(), &target.database(), &|_, _| ())
        .await
        .unwrap();
    target.sql(insert).await;
    assert_eq!(target.count("inbound_messages").await, 2);
}
