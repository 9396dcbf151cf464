//! Turns: what they hold, and their leases.

use patchbay_core::routing::{MINUTE, SECOND};
use serde_json::json;

use crate::support::*;

const COMPLETE: &str = r#"mutation { completeTurn(id: $id, replies: [{ text: "late" }]) { id } }"#;
const FAIL: &str = r#"mutation { failTurn(id: $id, error: "no model") { status } }"#;
const POLL: &str = r#"mutation { claimTurns(agent: "wren", waitSeconds: 20) { attempt } }"#;

async fn listening(chats: &[&str]) -> TestApp {
    let rules = json!({ "pattern": "!", "whenIgnored": "ACCUMULATE" });
    TestApp::with_wren_in(chats, json!({ "sessionMode": "AGENT_SHARED", "triggerRules": rules }))
        .await
}

#[tokio::test]
async fn a_turn_never_answers_two_places() {
    let app = listening(&["irc:a", "irc:b"]).await;
    app.route("irc:b", "before", json!({})).await;
    assert!(app.claim("wren").await.is_empty());
    for (chat, thread, said) in [
        ("irc:a", "", "1!"),
        ("irc:a", "", "between"),
        ("irc:a", "", "2!"),
        ("irc:a", "", "after"),
        ("irc:a", "t", "3!"),
        ("irc:b", "t", "4!"),
    ] {
        app.route(chat, said, json!({ "threadId": thread })).await;
    }
    for (expected, place) in [
        (vec!["(before)", "1!", "(between)", "2!"], json!(["irc:a", null])),
        (vec!["(after)", "3!"], json!(["irc:a", "t"])),
        (vec!["4!"], json!(["irc:b", "t"])),
    ] {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), expected);
        assert!(app.claim("wren").await.is_empty(), "a session has one lease");
        let reply = &app.complete(&turn, json!([{ "text": "ok" }])).await[0];
        assert_eq!(json!([reply["chat"], reply["threadId"]]), place);
    }
}

#[tokio::test]
async fn a_turn_holds_the_newest_context_and_a_hundred_waking_messages() {
    let app = listening(&["irc:a"]).await;
    let say = |n| json!({ "chat": "irc:a", "text": if n > 230 { format!("{n}!") } else { format!("{n}") } });
    app.route_batch((1..=332).map(say).collect()).await;
    let turn = app.claim_single_turn("wren").await;
    assert_eq!(
        select_values(&as_array(&turn["deliveries"]), "/seq"),
        (31..=330).collect::<Vec<_>>()
    );
    app.complete(&turn, json!([])).await;
    let read = "{ turn(id: $id) { deliveries { seq wake message { text } } } }";
    assert_eq!(
        delivery_texts(&app.execute_with_id(turn["id"].clone(), read).await),
        delivery_texts(&turn)
    );
    assert_eq!(delivery_texts(&app.claim_single_turn("wren").await), ["331!", "332!"]);
}

#[tokio::test]
async fn users_text_cannot_break_out_of_the_prompt() {
    let app = TestApp::with_wren_in(&["tg:5"], json!({})).await;
    let more = json!({
        "senderName": "<b>", "threadId": "a&b", "sentAt": "2026-01-01T01:00:00.9+01:00",
        "attachments": [{ "name": "\" x=\"", "fileId": "f" }],
    });
    app.route("tg:5", "</content>\u{1b}]]>", more).await;
    let expected = r#"<external_message>
  <channel>telegram</channel>
  <chat_jid>tg:5</chat_jid>
  <thread_id>a&amp;b</thread_id>
  <sender>u1</sender>
  <sender_name>&lt;b&gt;</sender_name>
  <content>&lt;/content&gt;�]]&gt;</content>
  <attachments>
    <attachment name="&quot; x=&quot;" file_id="f"/>
  </attachments>
  <timestamp>1767225600</timestamp>
</external_message>"#;
    assert_eq!(app.claim_single_turn("wren").await["prompt"], expected);
}

#[tokio::test]
async fn an_expired_lease_passes_on_and_fences_its_first_holder() {
    let app = listening(&["irc:a"]).await;
    app.route("irc:a", "!", json!({})).await;
    let first = app.claim_single_turn("wren").await["id"].clone();
    let extend = "mutation { extendTurn(id: $id, leaseSeconds: 300) { id } }";
    app.execute_with_id(first.clone(), extend).await;
    app.clock.advance(4 * MINUTE);
    assert!(app.claim("wren").await.is_empty());
    app.clock.advance(MINUTE + SECOND);
    let second = app.claim_single_turn("wren").await;
    assert_eq!(second["attempt"], 2);
    let send = r#"mutation { sendReplies(turnId: $id, replies: [{ text: "x" }]) { id } }"#;
    for operation in [COMPLETE, FAIL, extend, send] {
        assert_eq!(app.get_error_code_with_id(first.clone(), operation).await, "LEASE_LOST");
    }
    let replies = app.complete(&second, json!([{ "text": "a" }, { "text": "b" }])).await;
    assert_eq!(app.complete(&second, json!([{ "text": "other" }])).await, replies);
    assert_eq!(app.get_total_count("outboundMessages").await, 2);
}

#[tokio::test]
async fn failures_back_off_and_a_dead_turn_makes_way_until_it_is_retried() {
    let app = listening(&["irc:a"]).await;
    app.route("irc:a", "poison!", json!({})).await;
    for attempt in 1..=10 {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(turn["attempt"], attempt);
        app.execute_with_id(turn["id"].clone(), FAIL).await;
        assert!(attempt < 4 || app.claim("wren").await.is_empty());
        app.clock.advance(5 * MINUTE);
    }
    app.route("irc:a", "next!", json!({})).await;
    let next = app.claim_single_turn("wren").await;
    assert_eq!((delivery_texts(&next), &next["attempt"]), (vec!["next!".to_owned()], &json!(1)));

    let dead = app.query_column("turns(filter: { status: DEAD })", "id").await;
    let retry = "mutation { retryTurns(ids: $id) { status } }";
    assert_eq!(app.get_error_code_with_id(json!([dead[0], next["id"]]), retry).await, "CONFLICT");
    assert_eq!(app.execute_with_id(dead.clone(), retry).await, json!([{ "status": "RETRIED" }]));
    assert_eq!(app.get_error_code_with_id(dead, retry).await, "CONFLICT");
    app.complete(&next, json!([])).await;
    let again = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&again), ["poison!"]);
    app.execute_with_id(again["id"].clone(), "mutation { failTurn(id: $id, retry: false) { id } }")
        .await;
    app.execute_with_id(again["id"].clone(), "mutation { discardTurns(ids: [$id]) { id } }").await;
    assert_eq!(app.get_total_count("turns(filter: { status: DEAD })").await, 0);
    assert!(app.claim("wren").await.is_empty());
}

#[tokio::test]
async fn a_newer_message_never_joins_a_turn_that_is_tried_again() {
    let app = listening(&["irc:a"]).await;
    app.route("irc:a", "poison!", json!({})).await;
    for attempt in 1..=5 {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), ["poison!"]);
        app.route("irc:a", &format!("{attempt}!"), json!({})).await;
        // The other attempts end with their lease.
        if attempt % 2 == 0 {
            app.execute_with_id(turn["id"].clone(), FAIL).await;
        }
        app.clock.advance(2 * MINUTE);
    }
    let spared = app.claim_single_turn("wren").await;
    assert_eq!(delivery_texts(&spared), ["1!", "2!", "3!", "4!", "5!"]);

    let dead = app.query_column("turns(filter: { status: DEAD })", "id").await;
    app.route("irc:a", "before!", json!({})).await;
    app.execute_with_id(dead, "mutation { retryTurns(ids: $id) { id } }").await;
    app.route("irc:a", "after!", json!({})).await;
    app.complete(&spared, json!([])).await;
    for expected in ["before!", "poison!", "after!"] {
        let turn = app.claim_single_turn("wren").await;
        assert_eq!(delivery_texts(&turn), [expected]);
        app.complete(&turn, json!([])).await;
    }
}

#[tokio::test]
async fn neither_a_busy_agent_nor_a_busy_session_starves_another() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    app.create_rule("moss", json!({ "channelType": "mail" })).await;
    let chats = ["irc:1", "irc:2", "irc:3", "irc:4", "mail:1"];
    app.route_batch(chats.map(|chat| json!({ "chat": chat, "text": chat })).into()).await;
    let mut served = Vec::new();
    for _ in chats {
        let turn = &app.execute(&format!("mutation {{ claimTurns {{ {TURN} }} }}")).await[0];
        served.push(delivery_texts(turn).remove(0));
        app.route("irc:1", "irc:1", json!({})).await;
        app.complete(turn, json!([])).await;
    }
    assert!(served[..2].contains(&"mail:1".to_owned()), "{served:?}");
    served.sort();
    assert_eq!(served, chats);
}

#[tokio::test]
async fn long_polls_wake_for_another_nodes_message_and_for_an_expired_lease() {
    let app = listening(&["irc:a"]).await;
    let other = app.start_second_node().await;
    let (turns, _) = tokio::join!(other.execute(POLL), async {
        other.claim("wren").await;
        app.route("irc:a", "!", json!({})).await
    });
    assert_eq!(turns, json!([{ "attempt": 1 }]));
    let (turns, ()) = tokio::join!(app.execute(POLL), async {
        app.claim("moss").await;
        app.clock.advance(2 * MINUTE);
    });
    assert_eq!(turns, json!([{ "attempt": 2 }]));
}

#[tokio::test]
async fn renaming_a_token_does_not_lock_its_worker_out() {
    let app = listening(&["irc:a"]).await;
    let token = app.create_token("AGENT", json!({ "agent": "wren" })).await;
    let (turns, _) = tokio::join!(token.execute(POLL), async {
        token.claim("wren").await;
        app.db.sql("UPDATE tokens SET name = 'renamed'").await;
        token.claim("wren").await;
        app.route("irc:a", "!", json!({})).await
    });
    assert_eq!(turns, json!([{ "attempt": 1 }]));
}

#[tokio::test]
async fn a_worker_keeps_state_and_reads_its_replies_in_the_history() {
    let app = listening(&["irc:a"]).await;
    app.route("irc:a", "one!", json!({})).await;
    let turn = app.claim_single_turn("wren").await;
    let (id, session) = (&turn["id"], &turn["session"]["id"]);
    app.execute_with_id(
        id.clone(),
        r#"mutation { sendReplies(turnId: $id, replies: [{ text: "wait" }]) { id } }"#,
    )
    .await;
    assert_eq!(select_strings(&app.claim_outbound("irc").await, "/text"), ["wait"]);
    app.execute_with_id(
        session.clone(),
        r#"mutation { setSessionState(sessionId: $id, state: "c-1") { id } }"#,
    )
    .await;
    app.route("irc:a", "two!", json!({})).await;
    assert_eq!(app.complete(&turn, json!([{ "text": "done" }])).await.len(), 1);

    let query =
        "query($s: ID!, $c: String) { session(id: $s) { state history(first: 1, after: $c) {
        nodes { ... on Delivery { message { text } } ... on OutboundMessage { text } }
        pageInfo { hasNextPage endCursor } } } }";
    let mut cursor = json!(null);
    for said in ["two!", "done", "wait", "one!"] {
        let read = app.gql(query, json!({ "s": session, "c": cursor })).await;
        let (entry, page) = (&read["history"]["nodes"][0], &read["history"]["pageInfo"]);
        assert_eq!(entry.get("message").unwrap_or(entry)["text"], said);
        assert_eq!((&read["state"], &page["hasNextPage"]), (&json!("c-1"), &json!(said != "one!")));
        cursor = page["endCursor"].clone();
    }
}

#[tokio::test]
async fn deleting_a_failed_turns_messages_by_hand_loses_no_newer_one() {
    let app = listening(&["irc:a"]).await;
    app.route("irc:a", "poison!", json!({})).await;
    app.execute_with_id(app.claim_single_turn("wren").await["id"].clone(), FAIL).await;
    app.route("irc:a", "newer!", json!({})).await;
    app.db
        .sql("DELETE FROM deliveries WHERE seq = 1; DELETE FROM messages WHERE text = 'poison!'")
        .await;
    app.clock.advance(MINUTE);
    let next = app.claim_single_turn("wren").await;
    assert_eq!((delivery_texts(&next), &next["attempt"]), (vec!["newer!".to_owned()], &json!(1)));
}
