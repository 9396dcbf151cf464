//! `patchbay backup`, `restore` and `db copy`.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use patchbay_store::clock::Clock;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const AWKWARD: &str = "\"quoted\" \\u0000 \\ \n\t\u{1} {\"a\": [1]} 小满 🐦 '";

/// What the command printed: its output, or else its error.
async fn patchbay(db: &TestDatabase, data: &TempDir, arguments: &[&str]) -> Result<String, String> {
    let mut command = patchbay_command(arguments);
    command
        .env("PATCHBAY_DATABASE_URL", &db.url)
        .env("PATCHBAY_DATA_DIR", data.path().join("data"));
    let output = command.output().await.unwrap();
    match output.status.success() {
        true => Ok(String::from_utf8(output.stdout).unwrap()),
        false => Err(String::from_utf8(output.stderr).unwrap()),
    }
}

/// An installation with an edited wiring, a reply to send, a turn to claim, and a token.
async fn lived_in(db: TestDatabase) -> (TestApp, Arc<TempDir>, Api) {
    let folder = Arc::new(TempDir::new().unwrap());
    let app = TestApp::on(Arc::new(db), Clock::default(), folder.clone()).await;
    app.create_agent("wren", json!({ "instructions": AWKWARD, "isMain": true })).await;
    app.create_chat("slack:C1", json!({})).await;
    app.create_wiring("wren", "slack:C1", json!({})).await;
    app.db.sql("UPDATE messaging_group_agents SET priority = 7").await;
    app.route("slack:C1", "first", json!({ "externalId": "1" })).await;
    app.complete(&app.claim("wren").await[0], json!([{ "text": "42" }])).await;
    app.route("slack:C1", AWKWARD, json!({})).await;
    let viewer = app.create_token("VIEWER", json!({})).await;
    (app, folder, viewer)
}

/// Every row of every table, as the database itself lists them.
async fn contents(db: &TestDatabase) -> BTreeMap<String, Vec<String>> {
    let selects = match db.is_postgres() {
        true => {
            "SELECT format('%s SELECT to_json(t)::text FROM %1$s t', tablename) \
             FROM pg_tables WHERE schemaname = 'public' \
             AND tablename NOT IN ('message_search_terms', 'staged_audit_entries')"
        }
        false => {
            "SELECT t.name || ' SELECT json_object(' || group_concat(quote(c.name) || ',' || c.name) \
             || ') FROM ' || t.name FROM sqlite_schema t, pragma_table_info(t.name) c \
             WHERE t.type = 'table' AND t.name NOT GLOB 'sqlite_*' AND t.name <> 'schema_comments' AND t.name NOT GLOB 'message_search_terms*' \
             GROUP BY t.name"
        }
    };
    let plain = |row: &String| {
        let mut row: BTreeMap<String, Value> = serde_json::from_str(row).unwrap();
        row.retain(|column, _| !["moved_to_database", "applied_at"].contains(&column.as_str()));
        // PostgreSQL returns this column as JSON, and SQLite as text.
        if let Some(Value::String(text)) = row.get("trigger_rules") {
            row.insert("trigger_rules".into(), serde_json::from_str(text).unwrap());
        }
        json!(row).to_string().replace(":true", ":1").replace(":false", ":0")
    };
    let mut tables = BTreeMap::new();
    for line in db.sql(selects).await {
        let (table, select) = line.split_once(' ').unwrap();
        let mut rows: Vec<_> = db.sql(select).await.iter().map(plain).collect();
        rows.sort();
        tables.insert(table.to_owned(), rows);
    }
    tables
}

async fn assert_carries_on(db: TestDatabase, folder: Arc<TempDir>, viewer: &Api) {
    let app = TestApp::on(Arc::new(db), Clock::default(), folder).await;
    let again = app.route("slack:C1", "first", json!({ "externalId": "1" })).await;
    assert_eq!(again["outcome"], "DUPLICATE");
    assert_eq!(app.claim_outbound("slack").await[0]["text"], "42");
    assert_eq!(app.claim("wren").await[0]["deliveries"][0]["message"]["text"], AWKWARD);
    assert_eq!(app.route("slack:C1", "next", json!({})).await["outcome"], "DELIVERED");
    app.create_agent("moss", json!({})).await;
    assert_eq!(
        Api::new(&app.server.url, viewer.client.token()).get_total_count("agentGroups").await,
        2
    );
}

#[tokio::test]
async fn a_backup_restores_every_row_and_the_settings() {
    let (app, folder, viewer) = lived_in(TestDatabase::new().await).await;
    app.server.stop().await;
    fs::create_dir(app.data_dir.path().join("secrets")).unwrap();
    fs::write(app.data_dir.path().join("secrets/bot"), "hush").unwrap();
    let backup = folder.path().join("it's/tonight?");
    let name = backup.to_str().unwrap();
    patchbay(&app.db, &folder, &["backup", name]).await.unwrap();
    assert_eq!(fs::metadata(&backup).unwrap().permissions().mode() & 0o777, 0o700);
    assert!(patchbay(&app.db, &folder, &["backup", name]).await.unwrap_err().contains("exists"));

    let (db, home) = (TestDatabase::new().await, Arc::new(TempDir::new().unwrap()));
    patchbay(&db, &home, &["restore", name]).await.unwrap();
    assert_eq!(contents(&db).await, contents(&app.db).await);
    assert_eq!(fs::read_to_string(home.path().join("data/secrets/bot")).unwrap(), "hush");
    assert!(patchbay(&db, &home, &["restore", name]).await.unwrap_err().contains("not empty"));
    assert_carries_on(db, home, &viewer).await;
}

#[tokio::test]
async fn a_missing_database_or_a_damaged_backup_is_an_error() {
    let (db, folder) = (TestDatabase::new().await, TempDir::new().unwrap());
    let backup = folder.path().join("backup");
    let name = backup.to_str().unwrap();
    let refusal = patchbay(&db, &folder, &["backup", name]).await.unwrap_err();
    assert!(refusal.contains("no Patchbay database"), "{refusal}");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);

    let (app, home, _) = lived_in(TestDatabase::sqlite()).await;
    patchbay(&app.db, &home, &["backup", name]).await.unwrap();
    let whole = fs::read(backup.join("patchbay.db")).unwrap();
    for length in [0, whole.len() / 2] {
        fs::write(backup.join("patchbay.db"), &whole[..length]).unwrap();
        assert!(
            patchbay(&db, &folder, &["restore", name])
                .await
                .unwrap_err()
                .contains("cannot restore")
        );
        assert_eq!(db.count("agent_groups").await, 0);
    }
}

#[tokio::test]
async fn a_copy_keeps_every_row_and_closes_the_old_database() {
    let (app, folder, viewer) = lived_in(TestDatabase::sqlite()).await;
    let target = TestDatabase::new().await;
    patchbay(&app.db, &folder, &["db", "copy", "--to", &target.url]).await.unwrap();
    assert_eq!(contents(&target).await, contents(&app.db).await);

    let route =
        r#"mutation { routeMessage(input: { chat: "slack:C1", text: "late" }) { outcome } }"#;
    assert_eq!(app.expect_error_code(route, json!({})).await, "UNAVAILABLE");
    let start = patchbay(&app.db, &folder, &["serve", "--listen", "127.0.0.1:0"]).await;
    assert!(start.unwrap_err().contains("has moved to"));

    patchbay(&app.db, &folder, &["db", "reopen"]).await.unwrap();
    let again = patchbay(&app.db, &folder, &["db", "copy", "--to", &target.url]).await;
    assert!(again.unwrap_err().contains("not empty"));
    app.gql(route, json!({})).await;
    assert_carries_on(target, folder, &viewer).await;
}

#[tokio::test]
async fn a_copy_that_fails_leaves_both_databases_as_they_were() {
    let (app, folder, _) = lived_in(TestDatabase::sqlite()).await;
    let target = TestDatabase::new().await;
    patchbay(&target, &folder, &["migrate", "up"]).await.unwrap();
    target.sql("CREATE UNIQUE INDEX in_the_way ON messages (kind)").await;
    patchbay(&app.db, &folder, &["db", "copy", "--to", &target.url]).await.unwrap_err();
    assert_eq!(target.count("agent_groups").await, 0);
    assert_eq!(app.route("slack:C1", "on", json!({})).await["outcome"], "DELIVERED");
}
