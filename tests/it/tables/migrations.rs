//! `patchbay migrate`, and the migration at start.

use std::sync::Arc;

use serde_json::json;

use super::{run_migrate, run_shell, start_server};
use crate::support::*;

#[tokio::test]
async fn down_requires_confirmation_to_delete_data_and_up_succeeds_afterwards() {
    let db = TestDatabase::new().await;
    assert!(run_migrate(&db, &["status"]).await.1.contains("pending"));
    assert!(run_migrate(&db, &["up"]).await.1.contains("Applied"));
    db.sql("INSERT INTO agent_groups (slug) VALUES ('ash')").await;
    let (succeeded, output) = run_migrate(&db, &["down"]).await;
    assert!(!succeeded && output.contains("--yes"), "{output}");
    assert_eq!(db.sql("SELECT slug FROM agent_groups").await, ["ash"]);
    for _ in migration::names() {
        assert!(run_migrate(&db, &["down", "--yes"]).await.0);
    }
    assert!(db.try_sql("SELECT slug FROM agent_groups").await.is_err());
    assert!(run_migrate(&db, &["up"]).await.0);
    assert_eq!(db.count("agent_groups").await, 0);
}

#[tokio::test]
#[ignore = "needs sqlite3 or psql"]
async fn the_printed_script_builds_a_database_that_needs_no_migration() {
    let db = Arc::new(TestDatabase::new().await);
    let script = run_migrate(&db, &["sql"]).await.1;
    run_shell(&db, &script).await;
    assert!(run_migrate(&db, &["up"]).await.1.contains("up to date"));
    let app = start_server(&db).await;
    app.create_agent("ash", json!({})).await;
    app.create_rule("ash", json!({})).await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "ash WOKE");
}

#[tokio::test]
async fn processes_that_start_together_migrate_once() {
    let db = TestDatabase::new().await;
    let runs = futures_util::future::join_all([(); 4].map(|()| run_migrate(&db, &["up"]))).await;
    assert!(runs.iter().all(|(succeeded, _)| *succeeded), "{runs:?}");
    assert_eq!(runs.iter().filter(|(_, output)| output.contains("Applied")).count(), 1);
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let app = TestApp::empty().await;
    app.db.sql("INSERT INTO seaql_migrations VALUES ('m29990101_000001_later', 0)").await;
    for action in [&["up"][..], &["down", "--yes"]] {
        let (succeeded, output) = run_migrate(&app.db, action).await;
        assert!(!succeeded && output.contains("newer release"), "{output}");
    }
    let opened = patchbay_store::Store::open(app.db.database(), Default::default()).await;
    assert!(opened.err().unwrap().to_string().contains("m29990101_000001_later"));
}
