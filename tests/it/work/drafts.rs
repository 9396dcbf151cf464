//! Drafts, as a worker writes them and a bridge shows them.

use patchbay_core::routing::{MINUTE, SECOND};
use serde_json::{Value, json};

use crate::support::*;

async fn start_turn(app: &TestApp) -> Value {
    app.route("irc:a", "question", json!({ "threadId": "t" })).await;
    app.claim_single_turn("wren").await
}

async fn claim_single_draft(app: &TestApp) -> Value {
    app.clock.advance(2 * SECOND);
    let mut drafts = app.claim_drafts("irc").await;
    assert_eq!(drafts.len(), 1, "{drafts:?}");
    drafts.remove(0)
}

/// Starts a turn whose draft the chat shows as the message `m1`.
async fn start_turn_with_shown_draft(app: &TestApp) -> Value {
    let turn = start_turn(app).await;
    assert!(app.update_draft(&turn, "Half").await);
    app.ack_draft(&claim_single_draft(app).await, Some("m1")).await;
    turn
}

async fn assert_retracted(app: &TestApp) {
    let draft = claim_single_draft(app).await;
    assert_eq!([&draft["text"], &draft["externalId"]], [&Value::Null, &json!("m1")]);
    app.ack_draft(&draft, None).await;
    assert_eq!(app.db.count("drafts").await, 0);
}

#[tokio::test]
async fn draft_is_paced_and_its_message_is_replaced_after_the_edit_in_flight() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let turn = start_turn(&app).await;
    app.update_draft(&turn, "<think>plan</think>The <inter").await;
    let draft = claim_single_draft(&app).await;
    assert_eq!([&draft["text"], &draft["chat"], &draft["threadId"]], ["The", "irc:a", "t"]);
    let ack = "mutation { ackDraft(id: $id, attempt: 1, externalId: \"m1\", pauseMs: 20000) }";
    app.execute_with_id(draft["id"].clone(), ack).await;
    for text in ["The build", "The build is"] {
        app.update_draft(&turn, text).await;
        assert_eq!(app.claim_drafts("irc").await, [Value::Null; 0]);
    }

    let app = app.restart().await;
    app.clock.advance(20 * SECOND);
    let edit = claim_single_draft(&app).await;
    assert_eq!([&edit["text"], &edit["externalId"]], ["The build is", "m1"]);
    app.complete(&turn, json!([{ "text": "The build is green." }])).await;
    assert_eq!(app.claim_outbound_with_features("irc").await, [Value::Null; 0]);
    app.ack_draft(&edit, None).await;
    app.clock.advance(2 * SECOND);
    let reply = app.claim_outbound_with_features("irc").await.remove(0);
    assert_eq!([&reply["replacesExternalId"], &reply["attempts"]], [&json!("m1"), &json!(1)]);
    assert_eq!(app.claim_drafts("irc").await, [Value::Null; 0]);
    app.ack(&reply).await;
    assert_eq!(app.db.count("drafts").await, 0);
    let late_update = json!({ "t": turn["id"], "x": "late" });
    assert_eq!(app.expect_error_code(UPDATE_DRAFT, late_update).await, "LEASE_LOST");
}

#[tokio::test]
async fn draft_is_retracted_however_its_turn_ends_without_a_replacement() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    for operation in [
        "mutation { completeTurn(id: $id) { id } }",
        r#"mutation { completeTurn(id: $id, replies: [{ text: "x", chat: "irc:other" }]) { id } }"#,
        "mutation { failTurn(id: $id, retry: false) { id } }",
    ] {
        let turn = start_turn_with_shown_draft(&app).await;
        app.execute_with_id(turn["id"].clone(), operation).await;
        assert_retracted(&app).await;
        for notice in app.claim_outbound("irc").await {
            app.ack(&notice).await;
        }
    }

    // The worker crashes.
    start_turn_with_shown_draft(&app).await;
    app.clock.advance(2 * MINUTE);
    assert_retracted(&app).await;
    app.complete(&app.claim_single_turn("wren").await, json!([])).await;
    for notice in app.claim_outbound("irc").await {
        app.ack(&notice).await;
    }

    // The reply is claimed without `replacesDrafts`, or has a mention.
    for (text, replaces_drafts) in [("Whole", false), ("<@u1> Whole", true)] {
        let turn = start_turn_with_shown_draft(&app).await;
        app.complete(&turn, json!([{ "text": text }])).await;
        let reply = match replaces_drafts {
            true => app.claim_outbound_with_features("irc").await.remove(0),
            false => app.claim_outbound("irc").await.remove(0),
        };
        assert!(reply["replacesExternalId"].is_null());
        app.ack(&reply).await;
        assert_retracted(&app).await;
    }

    start_turn_with_shown_draft(&app).await;
    app.erase_person("irc:u1").await;
    assert_eq!(app.db.count("drafts WHERE text IS NOT NULL").await, 0);
    assert_retracted(&app).await;
}

#[tokio::test]
async fn draft_obeys_the_streaming_setting_and_the_reply_policy() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let turn = start_turn(&app).await;
    for (input, undo) in [
        (json!({ "streaming": false }), json!({ "streaming": true })),
        (json!({ "listenOnly": true }), json!({ "listenOnly": false })),
    ] {
        assert!(app.update_draft(&turn, "Half").await);
        app.ack_draft(&claim_single_draft(&app).await, Some("m1")).await;
        // The change is made between the update and the claim.
        app.update_draft(&turn, "Half an").await;
        app.update_chat("irc:a", input).await;
        assert_retracted(&app).await;
        assert!(!app.update_draft(&turn, "Half an answer").await);
        app.update_chat("irc:a", undo).await;
    }
    app.db.sql("UPDATE messaging_groups SET streaming = FALSE").await;
    assert!(!app.update_draft(&turn, "Half").await);
    assert_contains_all(&app.cli("export").await, &["streaming: false"]);
    app.cli("chat edit irc:a --streaming").await;
    assert!(app.update_draft(&turn, "Half").await);

    let other_agent = app.create_token("AGENT", json!({ "agent": "moss" })).await;
    assert!(other_agent.try_gql(UPDATE_DRAFT, json!({ "t": turn["id"], "x": "x" })).await.is_err());
    let raise = "mutation { raiseTaint(sessionId: $id, level: CONFIDENTIAL) { id } }";
    app.execute_with_id(turn["session"]["id"].clone(), raise).await;
    assert!(!app.update_draft(&turn, "Half a secret").await);
    assert_eq!(app.claim_drafts("irc").await, [Value::Null; 0]);
    assert_eq!(app.db.count("drafts").await, 0);
}

#[tokio::test]
async fn bridge_without_drafts_gets_only_the_reply_and_leaves_no_draft_row() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    for replies in [json!([{ "text": "Whole" }]), json!([])] {
        let turn = start_turn(&app).await;
        app.update_draft(&turn, "Half").await;
        app.complete(&turn, replies).await;
    }
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["Whole"]);
    app.run_maintenance().await;
    assert_eq!(app.db.count("drafts").await, 0);
}

#[tokio::test]
async fn draft_waits_for_earlier_replies_and_survives_a_failure_and_a_lost_lease() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let earlier = start_turn(&app).await;
    app.complete(&earlier, json!([{ "text": "Earlier" }])).await;
    app.update_draft(&start_turn(&app).await, "Half").await;
    assert_eq!(app.claim_drafts("irc").await, [Value::Null; 0]);
    app.ack(&app.claim_outbound("irc").await[0]).await;

    let failed = claim_single_draft(&app).await;
    app.execute_with_id(failed["id"].clone(), "mutation { failDraft(id: $id, attempt: 1) }").await;
    let expired = claim_single_draft(&app).await;
    app.clock.advance(30 * SECOND);
    let current = claim_single_draft(&app).await;
    assert_eq!(current["text"], "Half");
    let build_ack = |draft: &Value| json!({ "i": draft["id"], "a": draft["attempt"] });
    assert_eq!(app.expect_error_code(ACK_DRAFT, build_ack(&expired)).await, "LEASE_LOST");
    assert_eq!(app.expect_error_code(ACK_DRAFT, build_ack(&current)).await, "BAD_INPUT");
    let other_platform = app.create_token("CHANNEL", json!({ "channelType": "xmpp" })).await;
    assert_eq!(other_platform.expect_error_code(ACK_DRAFT, build_ack(&current)).await, "FORBIDDEN");
}
