//! The schema as a DBA reads and queries it.

use std::sync::Arc;

use entity::{agent_group, delivery, message, messaging_group, messaging_group_agent};
use sea_orm::{EntityTrait, ModelTrait};
use serde_json::{Value, json};

use super::{describe_schema, start_server};
use crate::support::*;

#[tokio::test]
async fn schema_matches_its_snapshot() {
    let app = TestApp::empty().await;
    let backend = if app.db.is_postgres() { "postgres" } else { "sqlite" };
    insta::assert_snapshot!(backend, describe_schema(&app.db).await);
}

#[tokio::test]
async fn every_table_and_column_has_a_comment() {
    let app = TestApp::empty().await;
    let uncommented = if app.db.is_postgres() {
        "SELECT concat(relname, '.', attname) FROM pg_class c JOIN pg_attribute a ON attrelid = c.oid
         WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' AND relname <> 'seaql_migrations'
           AND attnum > 0 AND NOT attisdropped
           AND (col_description(c.oid, attnum) IS NULL OR obj_description(c.oid, 'pg_class') IS NULL)"
    } else {
        "SELECT t.name || '.' || c.name FROM sqlite_schema t, pragma_table_info(t.name) c
         WHERE t.type = 'table' AND t.name <> 'seaql_migrations'
           AND t.name NOT GLOB 'message_search_terms_*' AND 2 <> (SELECT count(*)
           FROM schema_comments WHERE table_name = t.name AND column_name IN ('', c.name))"
    };
    assert_eq!(app.db.sql(uncommented).await, [""; 0]);
}

#[tokio::test]
async fn obvious_queries_use_an_index() {
    let app = start_server(&Arc::new(TestDatabase::sqlite())).await;
    let mut connection =
        <sqlx::SqliteConnection as sqlx::Connection>::connect(&app.db.url).await.unwrap();
    for query in [
        "SELECT * FROM deliveries WHERE session_id = 3 ORDER BY seq",
        "SELECT * FROM deliveries WHERE message_id = 3",
        "SELECT * FROM messages WHERE platform_id = 'a' ORDER BY id DESC LIMIT 5",
        "SELECT * FROM turns WHERE session_id = 3 ORDER BY id",
    ] {
        let explain = sqlx::query_as(sqlx::AssertSqlSafe(format!("EXPLAIN QUERY PLAN {query}")));
        let steps: Vec<(i64, i64, i64, String)> = explain.fetch_all(&mut connection).await.unwrap();
        assert!(matches!(&steps[..], [only] if only.3.starts_with("SEARCH")), "{query}: {steps:?}");
    }
}

#[tokio::test]
async fn trigger_rules_are_json_in_sql_and_text_in_the_audit_log() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    assert_eq!(
        app.db.sql("SELECT trigger_rules ->> 'engage' FROM messaging_group_agents").await,
        ["always"]
    );
    assert!(app.db.try_sql("UPDATE messaging_group_agents SET trigger_rules = '{'").await.is_err());
    let entries =
        r#"{ auditLog(filter: { table: "messaging_group_agents" }) { nodes { after } } }"#;
    let logged = as_string(&app.execute(entries).await["nodes"][0]["after"]["trigger_rules"]);
    assert_eq!(serde_json::from_str::<Value>(&logged).unwrap(), json!({ "engage": "always" }));
}

#[tokio::test]
async fn another_program_can_use_the_entities_and_their_relations() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "hello", json!({ "metadata": { "n": 1 } })).await;
    let db = sea_orm::Database::connect(&app.db.url).await.unwrap();

    let chat = messaging_group::Entity::find().one(&db).await.unwrap().unwrap();
    let agents = chat.find_related(agent_group::Entity).all(&db).await.unwrap();
    assert_eq!(Vec::from_iter(agents.iter().map(|agent| &*agent.slug)), ["wren"]);
    let message = chat.find_related(message::Entity).one(&db).await.unwrap().unwrap();
    assert_eq!(message.metadata.as_deref(), Some(&json!({ "n": 1 })));
    let deliveries = message.find_related(delivery::Entity).all(&db).await.unwrap();
    assert_eq!(message.decisions[0].session_id, Some(deliveries[0].session_id));

    let rules = entity::JsonDocument::from(json!({ "engage": "never" }));
    let update = messaging_group_agent::Entity::update_many();
    update
        .col_expr(messaging_group_agent::Column::TriggerRules, rules.clone().into())
        .exec(&db)
        .await
        .unwrap();
    let wiring = messaging_group_agent::Entity::find().one(&db).await.unwrap().unwrap();
    assert_eq!(wiring.trigger_rules, rules);
    assert_eq!(app.route_and_get_verdicts("irc:a", "x", json!({})).await, "wren NOT_TRIGGERED");
}

#[tokio::test]
async fn message_with_corrupt_json_is_an_error_and_blocks_no_other_turn() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.route("irc:a", "corrupt", json!({})).await;
    app.route("irc:b", "intact", json!({})).await;
    app.db.sql("UPDATE messages SET attachments = '[' WHERE platform_id = 'a'").await;
    assert_eq!(
        app.get_error_code("{ messages { nodes { attachments { name } } } }").await,
        "INTERNAL"
    );
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["intact"]);
}
