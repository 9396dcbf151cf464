//! The verdicts, the triggers and who counts as known.

use patchbay_core::routing::{DAY, MINUTE};
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn the_first_verdict_that_fits_is_given() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "priority": 1 })).await;
    let rules = json!({ "pattern": "^go", "excludeSenders": ["irc:pest"] });
    let wiring = app
        .create_wiring("moss", "irc:a", json!({ "triggerRules": rules, "enabled": false }))
        .await;
    app.update_agent("moss", json!({ "classificationCeiling": "PUBLIC" })).await;
    app.update_chat("irc:a", json!({ "classification": "INTERNAL" })).await;
    app.execute(r#"mutation { pauseChat(chat: "irc:a") { id } }"#).await;
    let moss = async |said: &str, more| {
        let decision = app.route("irc:a", said, more).await["decisions"][1].clone();
        format!("{} {}", as_string(&decision["verdict"]), decision["stored"])
    };

    let worst = json!({ "isBot": true, "sender": "pest" });
    assert_eq!(moss("no", worst.clone()).await, "DISABLED false");
    app.update_wiring(&wiring, json!({ "enabled": true })).await;
    assert_eq!(moss("no", worst.clone()).await, "ABOVE_CEILING false");
    app.update_chat("irc:a", json!({ "classification": null })).await;
    assert_eq!(moss("no", worst).await, "BOT_IGNORED false");
    assert_eq!(moss("no", json!({ "sender": "pest" })).await, "SENDER_REFUSED false");
    assert_eq!(moss("no", json!({})).await, "NOT_TRIGGERED false");
    assert_eq!(moss("go", json!({ "contextOnly": true })).await, "NOT_TRIGGERED false");
    assert_eq!(moss("go", json!({})).await, "PAUSED true");
    app.execute(r#"mutation { resumeChat(chat: "irc:a") { id } }"#).await;
    assert_eq!(moss("go", json!({})).await, "OUTRANKED false");
    app.update_wiring(&wiring, json!({ "priority": 2, "fallthrough": true })).await;
    assert_eq!(app.route_and_get_verdicts("irc:a", "go", json!({})).await, "moss WOKE, wren WOKE");
}

#[tokio::test]
async fn equals_all_answer_and_one_without_fallthrough_stops_the_rest() {
    let top = json!({ "priority": 5, "fallthrough": true });
    let app = TestApp::with_wren_in(&["irc:a"], top).await;
    app.create_agent("ash", json!({})).await;
    app.create_wiring(
        "moss",
        "irc:a",
        json!({ "priority": 5, "triggerRules": { "pattern": "moss" } }),
    )
    .await;
    let listens = json!({ "engage": "ALWAYS", "whenIgnored": "ACCUMULATE" });
    app.create_wiring("ash", "irc:a", json!({ "priority": i32::MIN, "triggerRules": listens }))
        .await;
    assert_eq!(
        app.route_and_get_verdicts("irc:a", "moss", json!({})).await,
        "moss WOKE, wren WOKE, ash OUTRANKED"
    );
    assert_eq!(
        app.route_and_get_verdicts("irc:a", "all", json!({})).await,
        "moss NOT_TRIGGERED, wren WOKE, ash WOKE"
    );
    assert_eq!(delivery_texts(&app.claim_single_turn("ash").await), ["(moss)", "all"]);
}

#[tokio::test]
async fn the_first_message_that_says_so_settles_whether_a_mention_is_needed() {
    let named = json!({ "triggerRules": { "names": ["@Wren"] } });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], named).await;
    for (chat, said, more, verdict) in [
        ("irc:a", "hi", json!({}), "NOT_TRIGGERED"),
        ("irc:a", "hi", json!({ "isGroup": false }), "WOKE"),
        ("irc:a", "hi", json!({ "isGroup": true }), "WOKE"),
        ("irc:b", "me@wren.example", json!({ "isGroup": true }), "NOT_TRIGGERED"),
        ("irc:b", "hi", json!({ "isGroup": false }), "NOT_TRIGGERED"),
        ("irc:b", "so, @wREN?", json!({}), "WOKE"),
        ("irc:b", "", json!({ "isMention": true }), "WOKE"),
    ] {
        assert_eq!(
            app.route_and_get_verdicts(chat, said, more).await,
            format!("wren {verdict}"),
            "{chat} {said}"
        );
    }
}

#[tokio::test]
async fn stickiness_renews_in_a_thread_but_not_outside_one() {
    let sticky = json!({ "engage": "MENTION_STICKY", "whenIgnored": "ACCUMULATE" });
    let app = TestApp::with_wren_in(&["irc:a"], json!({ "triggerRules": sticky })).await;
    for (wait, thread, mention, wakes) in [
        (0, "t", false, false),
        (0, "t", false, false),
        (0, "t", true, true),
        (0, "", false, false),
        (0, "other", false, false),
        (DAY - MINUTE, "t", false, true),
        (DAY - MINUTE, "t", false, true),
        (DAY, "t", false, false),
        (0, "", true, true),
        (9 * MINUTE, "", false, true),
        (2 * MINUTE, "", false, false),
    ] {
        app.clock.advance(wait);
        let verdict = app
            .route_and_get_verdicts(
                "irc:a",
                "x",
                json!({ "threadId": thread, "isMention": mention }),
            )
            .await;
        assert_eq!(verdict == "wren WOKE", wakes, "after {wait} in {thread:?}");
    }
}

#[tokio::test]
async fn only_per_thread_sticks_to_the_thread_that_an_answer_would_open() {
    let app = TestApp::new().await;
    app.create_chat("irc:a", json!({})).await;
    for (agent, mode) in [("wren", "PER_THREAD"), ("moss", "SHARED")] {
        let sticky = json!({ "sessionMode": mode, "triggerRules": { "engage": "MENTION_STICKY" } });
        app.create_wiring(agent, "irc:a", sticky).await;
    }
    let opening = json!({ "chat": "irc:a", "text": "x", "threadRoot": "1", "isMention": true });
    let inside = json!({ "chat": "irc:a", "text": "x", "threadId": "1" });
    let beside = json!({ "chat": "irc:a", "text": "x", "threadRoot": "2" });
    let results = app.route_batch(vec![opening, inside, beside]).await;
    assert_eq!(format_verdicts(&results[1]), ["moss NOT_TRIGGERED", "wren WOKE"]);
    assert_eq!(format_verdicts(&results[2]), ["moss WOKE", "wren NOT_TRIGGERED"]);
}

#[tokio::test]
async fn roles_and_sender_lists_follow_linked_identities() {
    let app = TestApp::with_wren_in(&["irc:a"], json!({})).await;
    app.update_chat("irc:a", json!({ "senderPolicy": "STRICT" })).await;
    let lists = json!({ "engage": "ALWAYS", "includeSenders": ["TG:1", "tg:2"], "excludeSenders": ["irc:two"] });
    app.create_wiring("moss", "irc:a", json!({ "triggerRules": lists })).await;
    app.link_identities(&["tg:1", "irc:one"]).await;
    app.link_identities(&["tg:2", "irc:two"]).await;
    app.grant_role("tg:2", "MEMBER", Some("wren")).await;
    app.grant_role("irc:boss", "OWNER", None).await;
    for (sender, expected) in [
        ("one", "moss WOKE, wren SENDER_REFUSED"),
        ("two", "moss SENDER_REFUSED, wren WOKE"),
        ("boss", "moss SENDER_REFUSED, wren WOKE"),
        ("tg:1", "moss SENDER_REFUSED, wren SENDER_REFUSED"),
        ("", "moss SENDER_REFUSED, wren SENDER_REFUSED"),
    ] {
        assert_eq!(
            app.route_and_get_verdicts("irc:a", "x", json!({ "sender": sender })).await,
            expected,
            "{sender}"
        );
    }
}

#[tokio::test]
async fn blocked_chats_and_people_leave_no_text() {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.update_chat("irc:b", json!({ "blocked": true })).await;
    app.create("Person", json!({ "identities": ["tg:9"], "blocked": true })).await;
    app.link_identities(&["irc:pest", "tg:9"]).await;
    for (chat, sender) in [("irc:b", "kai"), ("irc:a", "pest")] {
        let more =
            json!({ "sender": sender, "metadata": { "k": 1 }, "attachments": [{ "fileId": "f" }] });
        let result = app.route(chat, "secret", more).await;
        assert_eq!((&result["outcome"], &result["reason"]), (&json!("DROPPED"), &json!("BLOCKED")));
    }
    assert_eq!(
        app.db.count("messages WHERE coalesce(text, metadata, attachments) IS NULL").await,
        2
    );
}

#[tokio::test]
async fn a_preview_and_the_record_say_what_routing_said() {
    let sticky = json!({ "triggerRules": { "engage": "MENTION_STICKY" } });
    let app = TestApp::with_wren_in(&["irc:a"], sticky).await;
    let fields = "decisions { agent verdict stored sessionId sessionCreated explanation }";
    let preview = format!(
        r#"{{ explainRoute(input: {{ chat: "irc:a", text: "x", isMention: true }}) {{ {fields} }} }}"#
    );
    let mut foreseen = app.execute(&preview).await["decisions"].clone();
    assert_eq!(foreseen[0]["sessionId"], json!(null));
    for table in ["messages", "sessions", "routing_counters"] {
        assert_eq!(app.db.count(table).await, 0, "{table}");
    }
    let routed = app.route("irc:a", "x", json!({ "isMention": true })).await;
    foreseen[0]["sessionId"] = routed["decisions"][0]["sessionId"].clone();
    assert_eq!(foreseen, routed["decisions"]);
    let record = format!("{{ message(id: $id) {{ {fields} }} }}");
    assert_eq!(
        app.execute_with_id(routed["messageId"].clone(), &record).await["decisions"],
        foreseen
    );
}
