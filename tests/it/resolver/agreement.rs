//! A preview, a message on its own and the same message in a batch are judged alike.

use patchbay_core::routing::MINUTE;
use rand::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

const CHATS: [&str; 4] = ["irc:plain", "irc:named", "irc:sticky", "irc:limited"];

async fn installation() -> TestApp {
    let app = TestApp::new().await;
    for (chat, engage) in CHATS.into_iter().zip(["ALWAYS", "MENTION", "MENTION_STICKY", "ALWAYS"]) {
        let limit = (chat == "irc:limited").then_some(2);
        app.create_chat(chat, json!({ "chatWakesPerMinute": limit })).await;
        app.create_wiring("wren", chat, json!({ "triggerRules": { "engage": engage } })).await;
    }
    app
}

fn any_message(random: &mut StdRng) -> Value {
    json!({
        "chat": CHATS.choose(random),
        "text": "hello",
        "sender": "u1",
        "externalId": random.random_range(0..100).to_string(),
        "isMention": random.random_ratio(1, 4),
        "isGroup": random.random_ratio(1, 4).then(|| random.random_ratio(2, 3)),
    })
}

fn gist(result: &Value) -> (Value, Vec<String>) {
    (result["outcome"].clone(), format_verdicts(result))
}

#[tokio::test]
async fn through_pauses_limits_and_what_messages_tell_about_their_chat() {
    let explain = format!("query($m: MessageInput!) {{ explainRoute(input: $m) {{ {RESULT} }} }}");
    let mut seen = std::collections::BTreeSet::new();
    for seed in 0..4 {
        let mut random = StdRng::seed_from_u64(seed);
        let (singly, batched) = (installation().await, installation().await);
        for _ in 0..5 {
            let paused = CHATS.choose(&mut random).unwrap();
            let wait = *[2 * MINUTE, 61 * MINUTE].choose(&mut random).unwrap();
            for app in [&singly, &batched] {
                app.execute_with_id(
                    *paused,
                    "mutation { pauseChat(chat: $id, minutes: 30) { id } }",
                )
                .await;
                app.clock.advance(wait);
            }
            let messages: Vec<_> = (0..12).map(|_| any_message(&mut random)).collect();
            let results = batched.route_batch(messages.clone()).await;
            for (message, in_batch) in messages.into_iter().zip(results) {
                let preview = singly.gql(&explain, json!({ "m": message })).await;
                let alone = singly.route("", "", message.clone()).await;
                assert_eq!(gist(&alone), gist(&preview), "seed {seed}: {message}");
                assert_eq!(gist(&in_batch), gist(&preview), "seed {seed}: {message}");
                seen.extend(select_strings(&as_array(&alone["decisions"]), "/verdict"));
            }
        }
    }
    assert_eq!(Vec::from_iter(seen), ["NOT_TRIGGERED", "PAUSED", "THROTTLED", "WOKE"]);
}
