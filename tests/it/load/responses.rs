//! The limits on the size of responses, and claims whose response fails.

use patchbay_client::ClientError;
use serde_json::json;

use super::{MAX_TEXT_BYTES, route_copies};
use crate::support::*;

fn repeat_alias(field: &str, count: usize) -> String {
    (0..count).map(|index| format!("alias{index}: {field} ")).collect()
}

async fn assert_exceeds_limit(api: &Api, query: &str, expected_field: &str) {
    let Err(ClientError::Api(error)) = api.try_gql(query, json!({})).await else {
        panic!("no API error for {query:.80}");
    };
    let actual = (error.extensions.code.as_str(), error.extensions.field.as_deref());
    assert_eq!(actual, ("LIMIT_EXCEEDED", Some(expected_field)), "{error}");
}

#[tokio::test]
async fn aliases_of_fields_and_of_rows_are_refused_at_the_limit_of_a_request() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let text = "\u{1}".repeat(MAX_TEXT_BYTES);
    let id = as_string(&app.route("irc:a", &text, json!({})).await["messageId"]);
    let select_text =
        |count| format!("{{ message(id: {id}) {{ {} }} }}", repeat_alias("text", count));
    assert_eq!(app.execute(&select_text(2)).await["alias1"], text);
    // Each character takes six bytes in JSON.
    assert_exceeds_limit(&app, &select_text(43), "response").await;
    for list in ["messages { nodes { id } }".to_owned(), format!("message(id: {id}) {{ id }}")] {
        assert_exceeds_limit(&app, &format!("{{ {} }}", repeat_alias(&list, 300)), "response")
            .await;
    }

    app.update_agent("wren", json!({ "instructions": "\"".repeat(MAX_TEXT_BYTES) })).await;
    let aliases = repeat_alias("mergedInstructions", 200);
    let viewer = app.create_token("VIEWER", json!({})).await;
    assert_exceeds_limit(
        &viewer,
        &format!(r#"{{ agentGroup(slug: "wren") {{ {aliases} }} }}"#),
        "response",
    )
    .await;
}

#[tokio::test]
async fn claim_whose_response_is_refused_costs_no_attempt() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let text = "\u{1}".repeat(MAX_TEXT_BYTES);
    app.route("irc:a", &text, json!({})).await;
    let aliases = repeat_alias("text", 120);
    let claim = format!(
        "mutation {{ claimTurns(limit: 1) {{ deliveries {{ message {{ {aliases} }} }} }} }}"
    );
    assert_exceeds_limit(&app, &claim, "response").await;
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(turn["attempt"], 1);

    app.complete(&turn, json!([{ "text": text }])).await;
    let claim = format!(r#"mutation {{ claimOutbound(channelType: "irc") {{ {aliases} }} }}"#);
    assert_exceeds_limit(&app, &claim, "response").await;
    let reply = app.claim_outbound("irc").await.remove(0);
    assert_eq!(reply["attempts"], 1);
    let ack = "mutation { ackOutbound(id: $id) { text } }";
    assert_eq!(app.execute_with_id(reply["id"].clone(), ack).await["text"], text);
}

#[tokio::test]
async fn claim_whose_history_cannot_be_read_returns_no_turn_and_costs_no_attempt() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.route("irc:a", "hello", json!({})).await;
    app.db.sql("ALTER TABLE session_states RENAME TO unreadable").await;
    let claim = "mutation { claimTurns { id session { state } } }";
    assert_eq!(app.get_error_code(claim).await, "INTERNAL");
    app.db.sql("ALTER TABLE unreadable RENAME TO session_states").await;
    assert_eq!(app.claim_single_turn("wren").await["attempt"], 1);
}

#[tokio::test]
async fn claim_takes_large_turns_one_at_a_time_and_each_is_whole() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    // Each counts as 1.5 MiB, so the third is loaded after the commit.
    let text = "<".repeat(MAX_TEXT_BYTES);
    for chat in ["irc:a", "irc:b"] {
        route_copies(&app, json!({ "chat": chat, "text": text }), 6).await;
    }
    for _ in 0..2 {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), vec![text.clone(); 6]);
        assert_eq!(as_string(&turn["prompt"]).matches("&lt;").count(), 6 * MAX_TEXT_BYTES);
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
#[ignore = "long"]
async fn long_form_largest_turn_is_claimed_within_512_mb() {
    let db = TestDatabase::migrated().await;
    let node = crate::faults::node::Node::start(&db.url).await;
    let api = node.api();
    api.create_agent("wren", json!({})).await;
    api.create_rule(
        "wren",
        json!({ "triggerRules": { "engage": "MENTION", "whenIgnored": "ACCUMULATE" } }),
    )
    .await;
    for (is_mention, count) in [(false, 200), (true, 100)] {
        let text = "x".repeat(MAX_TEXT_BYTES);
        route_copies(
            &api,
            json!({ "chat": "irc:a", "text": text, "isGroup": true, "isMention": is_mention }),
            count,
        )
        .await;
    }
    let turn = api.claim_single_turn("wren").await;
    assert_eq!(as_array(&turn["deliveries"]).len(), 300);
    assert!(as_string(&turn["prompt"]).len() > 300 * MAX_TEXT_BYTES);
    assert!(node.peak_megabytes() < 512, "{} MB", node.peak_megabytes());
}
