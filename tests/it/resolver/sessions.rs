//! The four session modes, and people who are linked and unlinked.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn shared_is_one_session_for_each_chat_and_account() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:A"], json!({})).await;
    app.create_chat("irc:a", json!({ "account": "spare" })).await;
    app.create_wiring("wren", "irc:a", json!({ "account": "spare" })).await;
    let first = app.route_and_get_session_id("irc:a", json!({})).await;
    assert_eq!(
        app.route_and_get_session_id(" IRC:irc: a", json!({ "threadId": "t", "sender": "x" }))
            .await,
        first
    );
    assert_ne!(app.route_and_get_session_id("irc:A", json!({})).await, first);
    assert_ne!(app.route_and_get_session_id("irc:a", json!({ "account": "spare" })).await, first);
    assert_eq!(app.get_total_count("sessions").await, 3);
}

#[tokio::test]
async fn per_thread_keeps_no_thread_apart_from_the_shared_session() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let shared = app.route_and_get_session_id("irc:a", json!({ "threadRoot": "t" })).await;
    let wiring = &app.query_column("wirings", "id").await[0];
    app.update_wiring(wiring, json!({ "sessionMode": "PER_THREAD" })).await;

    let top = app.route_and_get_session_id("irc:a", json!({})).await;
    assert_eq!(app.route_and_get_session_id("irc:a", json!({ "threadId": " " })).await, top);
    let opened = app.route_and_get_session_id("irc:a", json!({ "threadRoot": "t" })).await;
    assert_eq!(
        app.route_and_get_session_id("irc:a", json!({ "threadId": "t", "threadRoot": "u" })).await,
        opened
    );
    assert_eq!(app.get_total_count("sessions").await, 3);

    app.update_wiring(wiring, json!({ "sessionMode": "SHARED" })).await;
    assert_eq!(app.route_and_get_session_id("irc:a", json!({ "threadId": "t" })).await, shared);
}

#[tokio::test]
async fn agent_shared_chats_meet_only_under_the_same_name_and_agent() {
    let app = TestApp::new().await;
    let mut sessions = Vec::new();
    for (chat, agent, name) in [
        ("irc:1", "wren", None),
        ("mail:2", "wren", Some("")),
        ("irc:3", "wren", Some("ops")),
        ("mail:4", "wren", Some("ops")),
        ("irc:5", "moss", Some("ops")),
    ] {
        app.create_chat(chat, json!({})).await;
        app.create_wiring(
            agent,
            chat,
            json!({ "sessionMode": "AGENT_SHARED", "sessionName": name }),
        )
        .await;
        sessions.push(app.route_and_get_session_id(chat, json!({})).await);
    }
    assert_eq!((&sessions[0], &sessions[2]), (&sessions[1], &sessions[3]));
    assert_eq!(app.get_total_count("sessions").await, 3);
}

async fn by_person() -> TestApp {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_PERSON" })).await;
    app
}

async fn direct(app: &TestApp, identity: &str) -> String {
    let sender = identity.split_once(':').unwrap().1;
    app.route_and_get_session_id(identity, json!({ "sender": sender, "isGroup": false })).await
}

#[tokio::test]
async fn per_person_keeps_groups_platforms_and_the_nameless_apart() {
    let app = by_person().await;
    let own = direct(&app, "irc:kai").await;
    direct(&app, "mail:kai").await;
    for (chat, sender) in [("irc:g", "kai"), ("irc:h", "kai"), ("irc:g", "irc:kai"), ("irc:g", "")]
    {
        app.route_and_get_session_id(chat, json!({ "sender": sender })).await;
    }
    assert_eq!(app.get_total_count("sessions").await, 6);
    assert_eq!(app.get_total_count("sessions(filter: { mode: SHARED })").await, 1);
    app.grant_role("irc:kai", "MEMBER", None).await;
    assert_eq!(direct(&app, "irc:kai").await, own);
}

#[tokio::test]
async fn linking_keeps_the_oldest_session_and_unlinking_ends_it() {
    let app = by_person().await;
    let oldest = direct(&app, "sms:3").await;
    direct(&app, "irc:1").await;
    direct(&app, "mail:2").await;
    let in_group = app.route_and_get_session_id("irc:g", json!({ "sender": "1" })).await;
    app.link_identities(&["irc:1", "mail:2"]).await;
    app.link_identities(&["mail:2", "sms:3"]).await;
    for identity in ["irc:1", "mail:2", "sms:3"] {
        assert_eq!(direct(&app, identity).await, oldest);
    }
    assert_eq!(app.route_and_get_session_id("irc:g", json!({ "sender": "1" })).await, in_group);
    assert_eq!(app.get_total_count("sessions(filter: { status: CLOSED })").await, 2);
    assert_eq!(app.claim("wren").await.len(), 4, "closed sessions still hand out their work");

    app.execute(r#"mutation { unlinkIdentity(identity: "sms:3") { id } }"#).await;
    let (left, stayed) = (direct(&app, "sms:3").await, direct(&app, "irc:1").await);
    assert!(left != oldest && stayed != oldest && left != stayed);
    assert_eq!(direct(&app, "mail:2").await, stayed);
}

#[tokio::test]
async fn someone_unlinked_by_sql_or_deleted_never_reaches_the_joint_session() {
    let app = by_person().await;
    app.link_identities(&["irc:1", "mail:2", "sms:3"]).await;
    let all = direct(&app, "irc:1").await;
    app.db.sql("DELETE FROM identities WHERE channel_type = 'sms'").await;
    let two = direct(&app, "irc:1").await;
    assert!(![&all, &two].contains(&&direct(&app, "sms:3").await));
    let person = app.query_column("people", "id").await.remove(0);
    app.execute_with_id(person, "mutation { deletePerson(id: $id) }").await;
    assert!(![all, two].contains(&direct(&app, "mail:2").await));
}

#[tokio::test]
async fn an_alias_is_the_same_chat_and_is_answered_at_its_own_address() {
    let app = TestApp::with_wren_in(&["wa:old"], json!({})).await;
    app.execute(r#"mutation { addChatAlias(chat: "wa:old", alias: "wa:new") { id } }"#).await;
    let session = app.route_and_get_session_id("wa:old", json!({ "externalId": "1" })).await;
    assert_eq!(
        app.route("wa:new", "hello", json!({ "externalId": "1" })).await["outcome"],
        "DUPLICATE"
    );
    assert_eq!(app.route_and_get_session_id("wa:new", json!({})).await, session);
    let replies = app.route_and_complete("wren", "wa:new", json!([{ "text": "here" }])).await;
    assert_eq!(replies[0]["chat"], "whatsapp:new");
    assert_eq!(app.get_total_count(r#"messages(filter: { chat: "wa:old" })"#).await, 3);

    let own_row = r#"mutation { createMessagingGroup(input: { chat: "wa:new" }) { id } }"#;
    assert_eq!(app.get_error_code(own_row).await, "CONFLICT");
    app.execute(r#"mutation { removeChatAlias(alias: "wa:new") { id } }"#).await;
    assert_eq!(app.route("wa:new", "hello", json!({})).await["reason"], "NO_ROUTE");
}
