//! Retries, batches and what is stored.

use futures_util::future::join_all;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn only_the_same_content_under_the_same_id_is_a_duplicate() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    let id = json!({ "externalId": "7" });
    let first = app.route("irc:a", "x", id.clone()).await;
    let app = app.restart().await;
    let again = app.route("irc:a", "x", id.clone()).await;
    assert_eq!(again, merge_json(first, json!({ "outcome": "DUPLICATE" })));
    for other in [
        json!({ "text": "edited" }),
        json!({ "sender": "u2" }),
        json!({ "chat": "irc:b" }),
        json!({ "externalId": "" }),
        json!({ "externalId": "" }),
    ] {
        assert_eq!(
            app.route("irc:a", "x", merge_json(id.clone(), other)).await["outcome"],
            "DELIVERED"
        );
    }
    assert_eq!(app.db.count("deliveries").await, 6);
}

#[tokio::test]
async fn a_message_that_only_shares_its_hash_with_another_is_no_duplicate() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let id = json!({ "externalId": "7" });
    app.route("irc:a", "mine", id.clone()).await;
    app.db.sql("UPDATE messages SET text = 'theirs', external_id = '8'").await;
    assert_eq!(app.route("irc:a", "mine", id).await["outcome"], "DELIVERED");
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["theirs", "mine"]);
}

#[tokio::test]
async fn a_dropped_message_is_judged_again() {
    let app = TestApp::new().await;
    assert_eq!(app.route("irc:a", "x", json!({ "externalId": "7" })).await["outcome"], "DROPPED");
    app.create_rule("wren", json!({})).await;
    assert_eq!(app.route("irc:a", "x", json!({ "externalId": "7" })).await["outcome"], "DELIVERED");
}

#[tokio::test]
async fn racing_nodes_make_one_chat_one_session_and_one_of_each_message() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    let nodes = [app.start_second_node().await, app];
    let send = |at: usize| {
        nodes[at % 2].route("irc:new", "x", json!({ "externalId": (at / 4).to_string() }))
    };
    let outcomes = select_strings(&join_all((0..24).map(send)).await, "/outcome");
    assert_eq!(outcomes.iter().filter(|outcome| *outcome == "DELIVERED").count(), 6);
    let turn = nodes[0].claim_single_turn("wren").await;
    assert_eq!(select_values(&as_array(&turn["deliveries"]), "/seq"), [1, 2, 3, 4, 5, 6]);
}

#[tokio::test]
async fn a_bad_item_of_a_batch_harms_no_other() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    let items = [
        json!({}),
        json!({ "chat": "nowhere" }),
        json!({ "threadId": "a\u{0}b" }),
        json!({ "text": "x".repeat((256 << 10) + 1) }),
        json!({ "attachments": [{ "name": "no address" }] }),
        json!({}),
    ];
    let good = json!({ "chat": "irc:a", "text": "x", "externalId": "1" });
    let results = app.route_batch(items.map(|item| merge_json(good.clone(), item)).into()).await;
    let expected = ["DELIVERED", "INVALID", "INVALID", "INVALID", "INVALID", "DUPLICATE"];
    assert_eq!(select_strings(&results, "/outcome"), expected);
    assert!(as_string(&results[2]["error"]).contains("threadId"));
    assert_eq!(results[5]["decisions"], results[0]["decisions"]);
}

#[tokio::test]
async fn what_looks_like_json_sql_or_a_number_is_stored_as_it_came() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_THREAD" })).await;
    for odd in
        ["007", "1e3", "null", r#"{"a": [1]}"#, r"'); -- $1 $rows \u0000 \", "😀\u{2028}\u{7f}é"]
    {
        let fields = json!({
            "chat": format!("irc:{odd}"), "account": odd, "threadId": odd, "externalId": odd,
            "senderName": odd, "text": odd, "metadata": { odd: [odd, "\u{0}", 1.5] },
        });
        let id = app.route("", "", fields.clone()).await["messageId"].clone();
        let read =
            "{ message(id: $id) { chat account threadId externalId senderName text metadata } }";
        assert_eq!(app.execute_with_id(id, read).await, fields);
    }
    let id = app.route("irc:a", "a\u{0}b", json!({})).await["messageId"].clone();
    assert_eq!(
        app.execute_with_id(id, "{ message(id: $id) { text } }").await["text"],
        "a\u{FFFD}b"
    );
}
