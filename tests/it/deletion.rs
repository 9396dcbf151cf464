//! The preview of a deletion, compared with what the deletion then does.

use std::collections::BTreeMap;

use sea_orm::EntityTrait;
use serde_json::json;

use crate::support::*;

fn get_table_name<E: EntityTrait>() -> &'static str {
    E::default().table_name()
}

async fn count_all_rows(app: &TestApp) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for table in entity::map_entities!(get_table_name) {
        counts.insert(table, app.db.count(table).await);
    }
    counts
}

async fn create_app_with_schedule() -> TestApp {
    let app =
        TestApp::with_wren_in(&["irc:a", "irc:b"], json!({ "sessionMode": "AGENT_SHARED" })).await;
    let session_id = app.route_and_get_session_id("irc:b", json!({})).await;
    let schedule = json!({ "prompt": "x", "kind": "CRON", "value": "0 9 * * *", "sessionId": session_id, "chat": "irc:a" });
    app.create("Schedule", schedule).await;
    app
}

#[tokio::test]
async fn preview_lists_every_table_that_loses_rows() {
    for (preview, delete) in [
        (
            r#"previewAgentDeletion(slug: "wren")"#,
            r#"deleteAgentGroup(slug: "wren", cascade: true)"#,
        ),
        (
            r#"previewChatDeletion(chat: "irc:a")"#,
            r#"deleteMessagingGroup(chat: "irc:a", cascade: true)"#,
        ),
    ] {
        let app = create_app_with_schedule().await;
        app.create_wiring("moss", "irc:a", json!({})).await;
        app.route_and_complete("wren", "irc:a", json!([{ "text": "yes" }])).await;
        app.create_token("AGENT", json!({ "agent": "wren" })).await;
        let preview = app
            .execute(&format!("{{ {preview} {{ schedules messages rows {{ table count }} }} }}"))
            .await;
        assert_eq!(preview["schedules"], 1);

        let mut expected = count_all_rows(&app).await;
        for row in as_array(&preview["rows"]) {
            *expected.get_mut(&*as_string(&row["table"])).unwrap() -=
                row["count"].as_u64().unwrap() as usize;
        }
        *expected.get_mut("messages").unwrap() -= preview["messages"].as_u64().unwrap() as usize;
        app.execute(&format!("mutation {{ {delete} }}")).await;
        let mut actual = count_all_rows(&app).await;
        for counts in [&mut expected, &mut actual] {
            counts.retain(|table, _| {
                !["audit_log", "audit_transactions", "agent_groups", "messaging_groups"]
                    .contains(table)
            });
        }
        assert_eq!(actual, expected, "{delete}");
    }
}

#[tokio::test]
async fn chat_with_only_a_schedule_is_not_deleted_without_cascade() {
    let app = create_app_with_schedule().await;
    app.db.sql("DELETE FROM messaging_group_agents").await;
    assert_eq!(
        app.get_error_code(r#"mutation { deleteMessagingGroup(chat: "irc:a") }"#).await,
        "CONFLICT"
    );
    assert_eq!(app.get_total_count("schedules").await, 1);
}
