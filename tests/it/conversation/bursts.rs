use patchbay_core::routing::SECOND;

use super::*;

fn build_wiring(overrides: Value) -> Value {
    merge_json(json!({ "triggerRules": { "engage": "ALWAYS", "debounceMs": 60_000 } }), overrides)
}

#[tokio::test]
async fn burst_is_one_turn_after_the_debounce_and_survives_a_restart() {
    let app = TestApp::with_wren_in(&["irc:a"], build_wiring(json!({}))).await;
    for text in ["a", "b", "c"] {
        app.route("irc:a", text, json!({})).await;
        app.clock.advance(40 * SECOND);
        assert!(app.claim("wren").await.is_empty());
    }
    let app = app.restart().await;
    assert!(app.claim("wren").await.is_empty());
    app.clock.advance(20 * SECOND);
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&turn), ["a", "b", "c"]);

    // A burst that began during the turn is not cut short by the turn's end.
    app.route("irc:a", "d", json!({})).await;
    app.complete(&turn, json!([])).await;
    assert!(app.claim("wren").await.is_empty());
    app.clock.advance(60 * SECOND);
    assert_eq!(claim_texts(&app).await, [["d"]]);
}

#[tokio::test]
async fn steady_sender_postpones_a_turn_by_at_most_five_debounces() {
    let app = TestApp::with_wren_in(&["irc:a"], build_wiring(json!({}))).await;
    for _ in 0..8 {
        assert!(app.claim("wren").await.is_empty());
        app.route("irc:a", "more", json!({})).await;
        app.clock.advance(38 * SECOND);
    }
    assert_eq!(claim_texts(&app).await, [["more"; 8]]);
}

#[tokio::test]
async fn message_in_another_chat_of_the_session_does_not_postpone_a_turn() {
    let wiring = build_wiring(json!({ "sessionMode": "AGENT_SHARED" }));
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], wiring).await;
    for chat in ["irc:a", "irc:b"] {
        app.route(chat, chat, json!({})).await;
        app.clock.advance(30 * SECOND);
    }
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&turn), ["irc:a"]);
    app.complete(&turn, json!([])).await;
    assert!(app.claim("wren").await.is_empty());
}

#[tokio::test]
async fn fragments_of_a_long_paste_need_only_one_mention() {
    let rules = json!({ "triggerRules": { "engage": "MENTION", "debounceMs": 500 } });
    let app = TestApp::with_wren_in(&["irc:a"], rules).await;
    let long_text = "word ".repeat(800);
    let messages = [
        ("ada", "a short question", true),
        ("ada", "an aside", false),
        ("ada", &long_text, true),
        ("bo", "another sender", false),
        ("ada", "the last fragment", false),
    ];
    let messages = messages.map(|(sender, text, is_mention)| {
        json!({ "chat": "irc:a", "sender": sender, "text": text, "isMention": is_mention })
    });
    app.route_batch(messages.into()).await;
    app.clock.advance(2 * SECOND);
    app.route("irc:a", "a later aside", json!({ "sender": "ada" })).await;
    assert_eq!(claim_texts(&app).await, [["a short question", &long_text, "the last fragment"]]);
}

#[tokio::test]
async fn debounce_is_set_by_flag_kept_by_other_edits_exported_and_range_checked() {
    let app = TestApp::new().await;
    app.cli("wire irc:a wren --debounce-ms 0").await;
    app.cli("wiring edit irc:a wren --allow-bots").await;
    assert_contains_all(&app.cli("export").await, &["debounceMs: 0"]);
    for value in ["-1", "60001"] {
        let output = app.try_cli(&format!("wire irc:b wren --debounce-ms={value}")).await;
        assert_contains_all(&output.stderr, &["debounceMs"]);
    }
}
