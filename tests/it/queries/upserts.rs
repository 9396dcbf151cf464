//! Upserts of agents, chats and wirings.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn upsert_keeps_omitted_fields_clears_nulls_and_skips_unchanged_rows() {
    let app = TestApp::empty().await;
    let agents = r#"mutation { upsertAgentGroups(inputs: $id) { slug name model } }"#;
    let chats =
        r#"mutation { upsertMessagingGroups(inputs: $id) { name classification senderPolicy } }"#;
    let wirings = r#"mutation { upsertWirings(inputs: $id) { sessionMode priority triggerRules { engage } } }"#;
    let cases = [
        (
            agents,
            r#"[{slug: "wren", name: "Wren", model: "small"}]"#,
            r#"[{slug: "wren", model: null}, {slug: "moss", name: "Moss"}]"#,
            json!([
                { "slug": "wren", "name": "Wren", "model": null },
                { "slug": "moss", "name": "Moss", "model": null },
            ]),
        ),
        (
            chats,
            r#"[{chat: "tg:1", classification: INTERNAL, senderPolicy: STRICT}]"#,
            r#"[{chat: "telegram:1", name: "Team"}]"#,
            json!([{ "name": "Team", "classification": "INTERNAL", "senderPolicy": "STRICT" }]),
        ),
        (
            wirings,
            r#"[{agent: "wren", chat: "tg:1", priority: 7, triggerRules: {engage: NEVER}}]"#,
            r#"[{agent: "wren", chat: "tg:1", sessionMode: PER_THREAD}]"#,
            json!([{ "sessionMode": "PER_THREAD", "priority": 7, "triggerRules": { "engage": "NEVER" } }]),
        ),
    ];
    for (mutation, first_inputs, second_inputs, expected) in cases {
        app.execute(&mutation.replace("$id", first_inputs)).await;
        let second_mutation = mutation.replace("$id", second_inputs);
        assert_eq!(app.execute(&second_mutation).await, expected);
        let entry_count = app.db.count("audit_log").await;
        assert_eq!(app.execute(&second_mutation).await, expected);
        assert_eq!(app.db.count("audit_log").await, entry_count);
    }
}

#[tokio::test]
async fn upsert_with_an_invalid_item_writes_nothing_and_names_its_index() {
    let app = TestApp::with_wren_in(&["tg:1"], json!({})).await;
    let mutation = "mutation($i: [CreateWiringInput!]!) { upsertWirings(inputs: $i) { id } }";
    let valid = json!({ "agent": "moss", "chat": "tg:1" });
    let inputs = json!({ "i": [valid, { "agent": "absent", "chat": "tg:1" }] });
    let error = app.try_gql(mutation, inputs).await.unwrap_err();
    assert_eq!(error.code(), Some("NOT_FOUND"));
    assert_contains_all(&error.to_string(), &["absent", "inputs[1]"]);
    let too_many = json!({ "i": vec![&valid; 1001] });
    assert_eq!(app.expect_error_code(mutation, too_many).await, "LIMIT_EXCEEDED");
    assert_eq!(app.get_total_count("wirings").await, 1);

    let repeated = json!({ "i": [valid, { "agent": "moss", "chat": "tg:1", "priority": 3 }] });
    app.gql(mutation, repeated).await;
    assert_eq!(app.db.count("wiring_list WHERE agent = 'moss' AND priority = 3").await, 1);
}
