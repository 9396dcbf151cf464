use super::*;

/// The direct chat `irc:D1` belongs to the owner `ines`, and unknown senders are held.
async fn start_app_with_owner() -> TestApp {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "senderPolicy": "REQUEST_APPROVAL" })).await;
    app.grant_role("irc:ines", "OWNER", None).await;
    app.route("irc:D1", "/status", json!({ "sender": "ines", "isGroup": false })).await;
    drain_outbox(&app).await;
    app
}

/// Returns the id of the approval.
async fn hold_sender(app: &TestApp, sender: &str, chat: &str) -> String {
    let fields = json!({ "sender": sender, "senderName": "Bo` [x](y)\n{id}", "isGroup": false });
    assert_eq!(app.route(chat, "private words", fields).await["outcome"], "HELD");
    let ids = app
        .db
        .sql(&format!("SELECT CAST(id AS TEXT) FROM approvals WHERE sender = '{sender}'"))
        .await;
    ids[0].clone()
}

#[tokio::test]
async fn held_sender_is_told_once_and_the_owner_approves_in_their_direct_chat() {
    let app = start_app_with_owner().await;
    let id = hold_sender(&app, "bo", "irc:D2").await;
    hold_sender(&app, "bo", "irc:D2").await;
    let notices = drain_outbox(&app).await;
    assert_eq!(select_strings(&notices, "/chat"), ["irc:D2", "irc:D1"]);
    let (request, command) = (as_string(&notices[1]["text"]), format!("/approve {id}"));
    assert_contains_all(&request, &["`Bo x(y)id` (`irc:bo`) wrote in `irc:D2`", &command]);
    assert!(!request.contains("private"));

    // Not the held sender, a member, another agent's admin, or the owner in a group.
    app.grant_role("irc:member", "MEMBER", None).await;
    app.grant_role("irc:other", "ADMIN", Some("moss")).await;
    for (sender, chat) in
        [("bo", "irc:D2"), ("member", "irc:D3"), ("other", "irc:D4"), ("ines", "irc:group")]
    {
        app.route(chat, &command, json!({ "sender": sender, "isGroup": chat == "irc:group" }))
            .await;
        assert_eq!(app.get_total_count("approvals").await, 1, "{sender}");
    }
    assert_eq!(drain_texts(&app).await, ["No such request is waiting for your approval."; 2]);
    app.claim("wren").await;

    route_from(&app, "ines", "irc:D1", &command).await;
    assert_eq!(drain_texts(&app).await, [format!("Request {id} is approved.")]);
    assert_eq!(claim_texts(&app).await, [["private words", "private words", &command]]);
    assert_eq!(app.db.count("audit_log WHERE actor LIKE 'person:%'").await, 1);
}

#[tokio::test]
async fn command_without_an_id_lists_several_requests_and_resolves_a_single_one() {
    let app = start_app_with_owner().await;
    let first_id = hold_sender(&app, "bo", "irc:D2").await;
    let second_id = hold_sender(&app, "cy", "irc:D3").await;
    drain_outbox(&app).await;
    route_from(&app, "ines", "irc:D1", "/approve").await;
    assert_contains_all(&drain_texts(&app).await.concat(), &["irc:bo", "irc:cy"]);
    route_from(&app, "ines", "irc:D1", &format!("/deny {first_id}")).await;
    assert_eq!(route_from(&app, "bo", "irc:D2", "again").await["reason"], "BLOCKED");

    app.db.sql("UPDATE routing_rules SET enabled = FALSE").await;
    route_from(&app, "ines", "irc:D1", "/approve").await;
    assert_contains_all(&drain_texts(&app).await[1], &[&second_id, "not approved"]);
    assert_eq!(app.db.count("chat_senders WHERE platform_id = 'cy'").await, 0);
    app.db.sql("UPDATE routing_rules SET enabled = TRUE").await;
    route_from(&app, "ines", "irc:D1", "/approve").await;
    assert_eq!(claim_texts(&app).await, [["private words"]]);
}

#[tokio::test]
async fn requests_obey_classification_rate_limits_and_erasure() {
    let app = start_app_with_owner().await;
    let secret = json!({ "classification": "CONFIDENTIAL", "senderPolicy": "REQUEST_APPROVAL" });
    app.create_chat("irc:secret", secret).await;
    hold_sender(&app, "cy", "irc:secret").await;
    assert_eq!(select_strings(&drain_outbox(&app).await, "/chat"), ["irc:secret"]);

    hold_sender(&app, "bo", "irc:D2").await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%irc:bo%'").await, 1);
    app.cli("person erase irc:bo --yes").await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%irc:bo%'").await, 0);

    let build = |index| json!({ "chat": format!("irc:flood{index}"), "sender": format!("s{index}"), "text": "hi" });
    app.route_batch((0..60).map(build).collect()).await;
    for (kind, expected_count) in [("approval-pending", 30), ("approval-request", 10)] {
        assert_eq!(
            app.db.count(&format!("outbox WHERE notice_kind = '{kind}'")).await,
            expected_count
        );
    }
}

#[tokio::test]
async fn unsent_request_is_withdrawn_when_the_approval_is_resolved() {
    let app = start_app_with_owner().await;
    let id = hold_sender(&app, "bo", "irc:D2").await;
    app.execute_with_id(id, "mutation { approveSender(id: $id) { outcome } }").await;
    assert_eq!(select_strings(&drain_outbox(&app).await, "/chat"), ["irc:D2"]);
}

#[tokio::test]
async fn request_loses_its_text_when_the_held_message_expires() {
    let app = start_app_with_owner().await;
    hold_sender(&app, "bo", "irc:D2").await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%irc:bo%'").await, 1);
    app.clock.advance(8 * patchbay_core::routing::DAY);
    app.run_maintenance().await;
    assert_eq!(app.db.count("outbox WHERE text LIKE '%irc:bo%'").await, 0);
}
