//! GitHub repository and owner names match in any letter case.

use serde_json::json;

use crate::support::{TestApp, as_array, select_values};

async fn route_and_get_agents(app: &TestApp, chat: &str, space: &str) -> Vec<serde_json::Value> {
    let result = app.route(chat, "hello", json!({ "space": space, "isMention": true })).await;
    select_values(&as_array(&result["decisions"]), "/agent")
}

#[tokio::test]
async fn wired_chat_receives_messages_in_any_letter_case() {
    let app = TestApp::new().await;
    for chat in ["github:Acme/Shop", "slack:Cabc"] {
        app.create_chat(chat, json!({})).await;
        app.create_wiring("wren", chat, json!({})).await;
    }
    for chat in ["github:acme/shop", "github:ACME/SHOP"] {
        assert_eq!(route_and_get_agents(&app, chat, "acme").await, ["wren"]);
    }
    assert_eq!(app.get_total_count("sessions").await, 1);
    assert_eq!(app.get_total_count(r#"messages(filter: { chat: "github:acme/Shop" })"#).await, 2);
    assert!(route_and_get_agents(&app, "slack:CABC", "T1").await.is_empty());
    let create = r#"mutation { createMessagingGroup(input: { chat: "github:acme/shop" }) { id } }"#;
    assert_eq!(app.expect_error_code(create, json!({})).await, "CONFLICT");
}

#[tokio::test]
async fn stored_case_variants_stay_addressable_and_the_wired_one_receives_messages() {
    let app = TestApp::new().await;
    for chat in ["github:acme/shop", "github:other/name"] {
        app.create_chat(chat, json!({})).await;
    }
    app.create_wiring("wren", "github:other/name", json!({})).await;
    let rename =
        "UPDATE messaging_groups SET platform_id = 'Acme/Shop' WHERE platform_id = 'other/name'";
    app.db.sql(rename).await;
    let app = app.restart().await;

    assert_eq!(route_and_get_agents(&app, "github:acme/shop", "acme").await, ["wren"]);
    assert_eq!(app.db.sql("SELECT platform_id FROM messages").await, ["Acme/Shop"]);
    app.gql(r#"mutation { deleteMessagingGroup(chat: "github:acme/shop") }"#, json!({})).await;
    assert_eq!(app.db.sql("SELECT platform_id FROM messaging_groups").await, ["Acme/Shop"]);
}

#[tokio::test]
async fn rule_space_ignores_letter_case_only_on_github() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "space": "Acme" })).await;
    assert_eq!(route_and_get_agents(&app, "github:ACME/shop", "ACME").await, ["wren"]);
    assert_eq!(route_and_get_agents(&app, "slack:C1", "Acme").await, ["wren"]);
    assert!(route_and_get_agents(&app, "slack:C2", "ACME").await.is_empty());
}
