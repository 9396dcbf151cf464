//! The command line's replies, merges and deletion warnings.

use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn reply_goes_to_the_named_message_and_fails_if_it_is_blocked() {
    let wiring = json!({ "sessionMode": "AGENT_SHARED" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    let routed = app.route("irc:a", "question", json!({ "threadId": "7" })).await;
    app.route("irc:b", "later", json!({})).await;
    let command = format!("reply {} hello", as_string(&routed["messageId"]));
    assert_eq!(app.cli(&command).await, "Queued for irc:a, thread 7.\n");
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/chat"), ["irc:a"]);
    app.update_chat("irc:a", json!({ "listenOnly": true })).await;
    assert_eq!(app.try_cli(&command).await.exit_code, 6);
}

#[tokio::test]
async fn person_link_merges_two_people_only_with_the_flag() {
    let app = TestApp::new().await;
    app.grant_role("tg:1", "OWNER", None).await;
    app.grant_role("tg:2", "MEMBER", None).await;
    assert_contains_all(&app.try_cli("person link tg:1 tg:2").await.stderr, &["(owner)", "merge"]);
    assert_eq!(app.get_total_count("people").await, 2);
    app.cli("person link tg:1 tg:2 --merge").await;
    assert_eq!(app.get_total_count("people").await, 1);
}

#[tokio::test]
async fn deletion_warns_of_an_opened_chat_before_it_is_confirmed() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": null })).await;
    app.create_rule("moss", json!({})).await;
    for command in ["agent delete wren --cascade", "chat delete irc:a --cascade"] {
        let stderr = app.try_cli(command).await.stderr;
        assert_contains_all(&stderr, &["irc:a opens to everyone under the default rule."]);
    }
    assert_eq!(app.get_total_count("wirings").await, 1);
}
