//! Gaps of any size between ids change no result.

use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const MESSAGES: usize = 330;

/// The texts of every page of a connection, which `wrap` puts into a query.
async fn collect_texts(app: &TestApp, wrap: impl Fn(&str) -> String, node: &str) -> Vec<String> {
    let (mut texts, mut after) = (Vec::new(), Value::Null);
    loop {
        let query = wrap(&format!("first: 37, after: {after}"));
        let fields = format!("{{ nodes {{ {node} }} pageInfo {{ hasNextPage endCursor }} }}");
        let answer = app.execute(&query.replace("$page", &fields)).await;
        let page = answer.get("page").unwrap_or(&answer);
        let get_text = |node: &Value| as_string(&node.get("message").unwrap_or(node)["text"]);
        texts.extend(as_array(&page["nodes"]).iter().map(get_text));
        if page["pageInfo"]["hasNextPage"] == false {
            return texts;
        }
        after = page["pageInfo"]["endCursor"].clone();
    }
}

#[tokio::test]
async fn lists_turns_and_deletions_find_every_row_in_order() {
    let rules = json!({ "pattern": "!", "whenIgnored": "ACCUMULATE" });
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({ "triggerRules": rules })).await;
    let mut random = StdRng::seed_from_u64(7);
    let texts: Vec<_> =
        (0..MESSAGES).map(|n| format!("{n}{}", ["!", "!", ""][(n + 1) % 3])).collect();
    let mut session = Value::Null;
    for run in texts.chunks(11) {
        let both = run
            .iter()
            .flat_map(|text| ["irc:a", "irc:b"].map(|chat| json!({ "chat": chat, "text": text })));
        session = app.route_batch(both.collect()).await[0]["decisions"][0]["sessionId"].clone();
        let gap = random.random_range(0..300_000_000);
        app.db.sql(&format!("UPDATE id_counter SET last_id = last_id + {gap}")).await;
    }
    assert!(app.db.count("messages WHERE id > 3000000000").await > 0);

    let newest_first: Vec<_> = texts.iter().rev().cloned().collect();
    let of_chat =
        |page: &str| format!(r#"{{ messages(filter: {{ chat: "irc:a" }}, {page}) $page }}"#);
    assert_eq!(collect_texts(&app, of_chat, "text").await, newest_first);
    assert_eq!(
        app.get_total_count(r#"messages(filter: { chat: "irc:a" })"#).await,
        MESSAGES as u64
    );
    let of_session = |field: &'static str| {
        let session = &session;
        move |page: &str| format!("{{ session(id: {session}) {{ page: {field}({page}) $page }} }}")
    };
    assert_eq!(collect_texts(&app, of_session("deliveries"), "message { text }").await, texts);
    let delivery = "... on Delivery { message { text } }";
    assert_eq!(collect_texts(&app, of_session("history"), delivery).await, newest_first);

    // More wait than one turn holds, so each but the last has to search for its end.
    let mut turns = Vec::new();
    while let claimed @ [_, ..] = app.claim("wren").await.as_slice() {
        for turn in claimed {
            turns.extend((turn["session"]["id"] == session).then(|| delivery_texts(turn)));
            app.complete(turn, json!([])).await;
        }
    }
    assert_eq!(turns.iter().map(Vec::len).collect::<Vec<_>>(), [150, 150, 30]);
    assert_eq!(
        turns.concat().iter().map(|one| one.trim_matches(['(', ')'])).collect::<Vec<_>>(),
        texts
    );

    app.execute(r#"mutation { deleteAgentGroup(slug: "wren", cascade: true) }"#).await;
    assert_eq!((app.db.count("deliveries").await, app.db.count("messages").await), (0, 0));
}
