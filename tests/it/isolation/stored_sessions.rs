//! The report and the previews count stored sessions, trust, and a chat's other wirings.

use serde_json::{Value, json};

use crate::support::*;

const PREVIEW: &str = "query($c: [ChangeInput!]!) { previewChanges(changes: $c) { fingerprint
    findingsAdded { nodes { kind } }
    newlyShared { nodes { level conversationWith memoryWith pastChats otherAgents } } } }";
const APPLY: &str = "mutation($c: [ChangeInput!]!, $f: String) \
    { applyChanges(changes: $c, expectedFingerprint: $f) }";

fn build_connection(agent: &str, chat: &str, mode: &str) -> [Value; 2] {
    [
        json!({ "createMessagingGroup": { "chat": chat } }),
        json!({ "createWiring": { "agent": agent, "chat": chat, "sessionMode": mode } }),
    ]
}

async fn preview_changes(app: &TestApp, changes: &[Value]) -> Value {
    app.gql(PREVIEW, json!({ "c": changes })).await
}

async fn delete_all_wirings(app: &TestApp) {
    for id in app.query_column("wirings", "id").await {
        app.execute_with_id(id, "mutation { deleteWiring(id: $id) }").await;
    }
}

/// Returns `chatIsolation.level` of the two chats, after comparing it with that of every wiring.
async fn get_level(app: &TestApp, first: &str, second: &str) -> Value {
    let query = "query($a: String!, $b: String!) \
        { chatIsolation(first: { chat: $a }, second: { chat: $b }) { level } }";
    let level = app.gql(query, json!({ "a": first, "b": second })).await["level"].clone();
    let wirings = app.execute("{ wirings { nodes { isolationLevel } } }").await;
    assert_eq!(wirings["nodes"], json!([{ "isolationLevel": level }]));
    level
}

#[tokio::test]
async fn active_session_of_unwired_chats_counts_until_it_is_reset() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    let session_id = app.route_and_get_session_id("irc:a", json!({})).await;
    delete_all_wirings(&app).await;

    let pair = ["irc:c", "irc:d"].map(|chat| build_connection("wren", chat, "AGENT_SHARED"));
    let preview = preview_changes(&app, pair.as_flattened()).await;
    let shared = &preview["newlyShared"]["nodes"][0];
    assert_eq!(shared["conversationWith"], json!(["irc:d", "irc:a"]));
    assert_eq!(shared["pastChats"], json!(["irc:a"]));
    assert_eq!(preview["findingsAdded"]["nodes"], json!([{ "kind": "PAST_CONVERSATION" }]));

    app.gql(APPLY, json!({ "c": pair[0] })).await;
    assert_eq!(get_level(&app, "irc:c", "irc:a").await, 1);
    assert_eq!(app.query_column("findings", "kind").await, ["PAST_CONVERSATION"]);

    app.execute_with_id(session_id, "mutation { resetSession(id: $id) { id } }").await;
    assert_eq!(get_level(&app, "irc:c", "irc:a").await, 2);
    assert_eq!(app.get_total_count("findings").await, 0);
}

#[tokio::test]
async fn blocked_reply_does_not_make_its_chat_part_of_the_conversation() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a"], wiring.clone()).await;
    app.create_chat("irc:b", json!({})).await;
    app.route_and_complete("wren", "irc:a", json!([{ "text": "x", "chat": "irc:b" }])).await;
    assert_eq!(app.db.count("messages WHERE kind = 'notice' AND platform_id = 'b'").await, 1);
    let count_findings = async || {
        let kinds = app.query_column("findings", "kind").await;
        kinds.iter().filter(|kind| *kind == "PAST_CONVERSATION").count()
    };
    assert_eq!(count_findings().await, 0);

    app.create_wiring("wren", "irc:b", wiring).await;
    app.route("irc:b", "secret", json!({})).await;
    let unwire = "DELETE FROM messaging_group_agents
        WHERE messaging_group_id IN (SELECT id FROM messaging_groups WHERE platform_id = 'b')";
    app.db.sql(unwire).await;
    assert_eq!(count_findings().await, 1);
}

#[tokio::test]
async fn unwired_chat_counts_in_memory_for_every_session_mode() {
    for mode in ["SHARED", "PER_THREAD", "PER_PERSON", "AGENT_SHARED"] {
        let app =
            TestApp::with_wren_in(&["irc:a", "irc:unused"], json!({ "sessionMode": mode })).await;
        app.route("irc:a", "a secret", json!({ "isGroup": false })).await;
        delete_all_wirings(&app).await;
        let changes = build_connection("wren", "irc:c", "SHARED");
        let expected = json!([{ "level": 2, "conversationWith": [], "memoryWith": ["irc:a"],
            "pastChats": ["irc:a"], "otherAgents": [] }]);
        assert_eq!(
            preview_changes(&app, &changes).await["newlyShared"]["nodes"],
            expected,
            "{mode}"
        );
        app.gql(APPLY, json!({ "c": changes })).await;
        assert_eq!(get_level(&app, "irc:a", "irc:c").await, 2, "{mode}");
    }
}

#[tokio::test]
async fn wired_chat_keeps_its_level_when_it_gets_a_second_agent() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    let changes = [json!({ "createWiring": { "agent": "moss", "chat": "irc:a" } })];
    let expected = json!([{ "level": 1, "conversationWith": ["irc:b"], "memoryWith": ["irc:b"],
        "pastChats": [], "otherAgents": ["wren"] }]);
    assert_eq!(preview_changes(&app, &changes).await["newlyShared"]["nodes"], expected);
}

#[tokio::test]
async fn preview_that_an_edit_or_a_session_made_untrue_is_a_conflict() {
    let app = TestApp::new().await;
    let mut changes = build_connection("fern", "irc:new", "SHARED").to_vec();
    app.create_agent("fern", json!({})).await;
    app.create_chat("irc:other", json!({})).await;
    let original =
        json!({ "c": changes, "f": preview_changes(&app, &changes).await["fingerprint"] });

    app.create_wiring("fern", "irc:other", json!({})).await;
    assert_eq!(app.expect_error_code(APPLY, original.clone()).await, "CONFLICT");

    // The configuration returns to the previewed one, and only the session differs.
    app.route("irc:other", "a secret", json!({})).await;
    delete_all_wirings(&app).await;
    assert_eq!(app.expect_error_code(APPLY, original).await, "CONFLICT");
    assert_eq!(app.get_total_count("wirings").await, 0);

    changes.push(json!({ "createAgentGroup": { "slug": "second" } }));
    changes.push(json!({ "createWiring": { "agent": "second", "chat": "irc:new" } }));
    let current =
        json!({ "c": changes, "f": preview_changes(&app, &changes).await["fingerprint"] });
    app.create_wiring("moss", "irc:other", json!({})).await;
    assert_eq!(app.gql(APPLY, current).await, 4, "an unrelated edit is no conflict");
    assert_eq!(app.get_total_count("wirings").await, 3);
}

#[tokio::test]
async fn approval_gives_no_memory_access_and_is_a_finding_in_a_shared_conversation() {
    let app = TestApp::new().await;
    for chat in ["irc:a", "irc:b"] {
        app.create_chat(chat, json!({ "senderPolicy": "STRICT" })).await;
        app.create_wiring("wren", chat, json!({ "sessionMode": "AGENT_SHARED" })).await;
    }
    let get_access =
        async || app.query_column(r#"agentChats(agent: "wren")"#, "memoryAccess").await;
    assert_eq!(get_access().await, ["NO_SESSION"; 2]);
    app.grant_role("irc:owner", "OWNER", None).await;
    assert_eq!(get_access().await, ["ALL_SESSIONS"; 2]);

    let approve = r#"mutation { setChatSender(chat: "irc:a", sender: "irc:guest", standing: ADMITTED) { id } }"#;
    app.execute(approve).await;
    assert_eq!(get_access().await, ["TRUSTED_SESSIONS"; 2]);
    assert_eq!(app.query_column("findings", "kind").await, ["UNTRUSTED_CONVERSATION"]);

    app.update_chat("irc:a", json!({ "senderPolicy": "PUBLIC" })).await;
    app.route("irc:a", "hello", json!({ "sender": "unknown" })).await;
    assert_eq!(get_access().await, ["NO_SESSION"; 2]);
}

#[tokio::test]
async fn deleted_chat_counts_in_the_memory_of_its_agent_only() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "a secret", json!({})).await;
    app.execute(r#"mutation { deleteMessagingGroup(chat: "irc:a", cascade: true) }"#).await;
    for (agent, expected) in [("wren", json!(["irc:a"])), ("moss", json!([]))] {
        let preview = preview_changes(&app, &build_connection(agent, "irc:c", "SHARED")).await;
        assert_eq!(preview["newlyShared"]["nodes"][0]["pastChats"], expected);
    }
}
