//! SQLite's write-ahead log.

use serde_json::json;
use sqlx::{Connection, SqliteConnection};

use super::{run_shell, start_on_sqlite};
use crate::support::*;

/// The sizes of the database's file and of its log. It opens neither, which would drop the locks.
fn get_file_sizes(file: &str) -> [u64; 2] {
    ["", "-wal"].map(|suffix| std::fs::metadata(format!("{file}{suffix}")).unwrap().len())
}

#[tokio::test]
#[ignore = "needs sqlite3"]
async fn a_large_log_is_checkpointed_and_an_exiting_shell_does_not_delete_it() {
    let app = start_on_sqlite().await;
    let file = app.db.url.strip_prefix("sqlite://").unwrap();
    let large = || vec![json!({ "chat": "irc:a", "text": "x".repeat(200_000) }); 30];
    for round in 1..=2 {
        app.route_batch(large()).await;
        let moved = async || (get_file_sizes(file)[0] > round * 6_000_000).then_some(());
        wait_until("a checkpoint", moved).await;
    }
    // A shell that finds no lock on the file deletes the log as it leaves.
    run_shell(&app.db, "SELECT count(*) FROM messages;").await;
    assert!(get_file_sizes(file)[1] > 0);
    app.route("irc:a", "last", json!({})).await;
    assert_eq!(app.restart().await.db.count("messages").await, 61);
}

#[tokio::test]
async fn erased_text_leaves_the_file_and_the_log_once_no_reader_needs_it() {
    let app = start_on_sqlite().await;
    let file = app.db.url.strip_prefix("sqlite://").unwrap();
    let is_on_disk = || {
        let search = ["-qF", "a secret", file, &format!("{file}-wal")];
        std::process::Command::new("grep").args(search).status().unwrap().success()
    };
    let erase = r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#;
    app.route("irc:a", "a secret", json!({})).await;
    let mut reader = SqliteConnection::connect(&app.db.url).await.unwrap();
    sqlx::raw_sql("BEGIN; SELECT * FROM messages").execute(&mut reader).await.unwrap();
    app.gql(erase, json!({})).await;
    assert!(is_on_disk());
    reader.close().await.unwrap();
    wait_until("an empty log", async || (!is_on_disk()).then_some(())).await;
}
