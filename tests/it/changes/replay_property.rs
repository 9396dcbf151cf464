//! A replay predicts what a second server does with the same messages.

use std::collections::{BTreeSet, HashMap};

use patchbay_core::routing::{DAY, SECOND};
use rand::prelude::*;
use serde_json::{Value, json};

use super::*;

const AGENTS: [&str; 2] = ["wren", "moss"];
const CHAT_COUNT: usize = 6;

/// The outcome, the agents that woke, and the keys of the sessions.
type Effect = (String, BTreeSet<String>, BTreeSet<String>);

fn choose<T: Clone>(random: &mut StdRng, items: &[T]) -> T {
    items.choose(random).unwrap().clone()
}

fn generate_route(random: &mut StdRng) -> Value {
    let trigger = choose(
        random,
        &[
            json!({ "engage": "ALWAYS" }),
            json!({ "pattern": "invoice" }),
            json!({ "pattern": "lunch|invoice", "allowBots": true }),
            json!({ "engage": "MENTION", "names": ["wren"] }),
            json!({ "engage": "MENTION_STICKY", "names": ["wren"], "stickySeconds": 60, "stickyThreadSeconds": 60 }),
        ],
    );
    json!({
        "agent": choose(random, &AGENTS),
        "priority": random.random_range(0..2),
        "sessionMode": choose(random, &["SHARED", "PER_THREAD", "PER_PERSON", "AGENT_SHARED"]),
        "triggerRules": merge_json(trigger, json!({ "whenIgnored": choose(random, &["DROP", "ACCUMULATE"]) })),
    })
}

fn generate_change(random: &mut StdRng, platform: &str) -> Value {
    let chat = format!("{platform}:{}", random.random_range(0..CHAT_COUNT));
    let update_chat = |input| json!({ "updateMessagingGroup": { "chat": chat, "input": input } });
    match random.random_range(0..10) {
        0 => update_chat(json!({ "chatWakesPerMinute": random.random_range(1..5) })),
        1 => {
            update_chat(json!({ "senderPolicy": choose(random, &["STRICT", "REQUEST_APPROVAL"]) }))
        }
        2 => {
            json!({ "addChatAlias": { "chat": chat, "alias": format!("{platform}:{CHAT_COUNT}") } })
        }
        3 => {
            json!({ "linkIdentities": { "identities": [format!("{platform}:u0"), format!("{platform}:u1")] } })
        }
        4 => {
            let conditions = json!({ "channelType": platform, "senderPolicy": "PUBLIC" });
            json!({ "createRoutingRule": merge_json(generate_route(random), conditions) })
        }
        _ => json!({ "createWiring": merge_json(generate_route(random), json!({ "chat": chat })) }),
    }
}

fn generate_message(random: &mut StdRng, platform: &str, index: usize) -> Value {
    json!({
        "chat": format!("{platform}:{}", random.random_range(0..CHAT_COUNT + 2)),
        "sender": format!("u{}", random.random_range(0..3)),
        "text": choose(random, &["invoice", "lunch", "@wren hello", "hello"]),
        "threadId": choose(random, &[None, Some("t")]),
        "externalId": index.to_string(),
        "isBot": random.random_bool(0.05),
        "isMention": random.random_bool(0.1),
    })
}

async fn list_effects(app: &TestApp, results: &[Value]) -> Vec<Effect> {
    let select = "SELECT s.id || '=' || a.slug || s.mode || coalesce(s.label, '') || '@' || coalesce(m.platform_id, '')
        FROM sessions s JOIN agent_groups a ON a.id = s.agent_group_id
        LEFT JOIN messaging_groups m ON m.id = s.messaging_group_id";
    let rows = app.db.sql(select).await;
    let keys: HashMap<_, _> = rows.iter().filter_map(|row| row.split_once('=')).collect();
    let to_effect = |result: &Value| {
        let decisions = as_array(&result["decisions"]);
        let woken =
            decisions.iter().filter(|it| it["verdict"] == "WOKE").map(|it| as_string(&it["agent"]));
        let sessions =
            decisions.iter().filter_map(|it| Some(keys[it["sessionId"].as_str()?].to_owned()));
        (as_string(&result["outcome"]), woken.collect(), sessions.collect())
    };
    results.iter().map(to_effect).collect()
}

/// Returns the numbers of changed and of unknown messages.
async fn compare_prediction([current, proposed]: &[TestApp; 2], seed: u64) -> (usize, usize) {
    let (mut random, platform) = (StdRng::seed_from_u64(seed), format!("p{seed}"));
    let chats = (0..CHAT_COUNT)
        .map(|id| json!({ "chat": format!("{platform}:{id}"), "senderPolicy": "PUBLIC" }));
    let chats = Value::from_iter(chats.map(|chat| json!({ "createMessagingGroup": chat })));
    for app in [current, proposed] {
        app.clock.advance(DAY);
        apply(app, chats.clone()).await;
    }
    let mut changes = Vec::new();
    for index in 0..16 {
        let change = generate_change(&mut random, &platform);
        // Routing can register the alias as a chat, and the preview would then reject it.
        if index >= 10 && change.get("addChatAlias").is_some() {
            continue;
        }
        match try_apply(proposed, change.clone()).await {
            Ok(_) if index < 10 => apply(current, change).await,
            Ok(_) => changes.push(change),
            Err(error) => assert_eq!(error.code(), Some("CONFLICT"), "{error}"),
        }
    }

    let (since, mut results) =
        (current.clock.now().to_date_time().unwrap(), [Vec::new(), Vec::new()]);
    for batch in 0..5 {
        let mut messages = Vec::from_iter(
            (0..19).map(|it| generate_message(&mut random, &platform, 100 * batch + it)),
        );
        messages.push(merge_json(
            messages[0].clone(),
            json!({ "text": "edited", "contextOnly": true }),
        ));
        for (app, results) in [current, proposed].into_iter().zip(&mut results) {
            // No multiple of this is near the end of a window of 60 seconds.
            app.clock.advance(35 * SECOND);
            results.extend(app.route_batch(messages.clone()).await);
        }
    }
    let query = "query($c: [ChangeInput!]!, $s: DateTime) { previewChanges(changes: $c) { replay(since: $s) {
        messageCount unknownMessages(first: 100) { nodes { messageId } }
        changes(first: 100) { nodes { messageId after { outcome wokenAgents } } } } } }";
    let replay =
        current.gql(query, json!({ "c": changes, "s": since.to_rfc3339() })).await["replay"].take();
    assert_eq!(replay["messageCount"], 100);
    let (changed, unknown) =
        (as_array(&replay["changes"]["nodes"]), as_array(&replay["unknownMessages"]["nodes"]));

    let effects = list_effects(current, &results[0])
        .await
        .into_iter()
        .zip(list_effects(proposed, &results[1]).await);
    for (result, (before, after)) in results[0].iter().zip(effects) {
        let is_message = |node: &&Value| node["messageId"] == result["messageId"];
        let prediction = changed.iter().find(is_message);
        if unknown.iter().find(is_message).is_none() {
            assert_eq!(
                prediction.is_some(),
                before != after,
                "seed {seed}: {result}: {before:?}, {after:?}"
            );
        }
        if let Some(predicted) = prediction.map(|it| &it["after"]).filter(|it| !it.is_null()) {
            let woken = as_array(&predicted["wokenAgents"]).iter().map(as_string).collect();
            assert_eq!(
                (as_string(&predicted["outcome"]), woken),
                (after.0, after.1),
                "seed {seed}: {result}"
            );
        }
    }
    (changed.len(), unknown.len())
}

async fn compare_predictions(seeds: std::ops::Range<u64>) {
    let apps = [TestApp::new().await, TestApp::new().await];
    let (mut changed_count, mut unknown_count) = (0, 0);
    for seed in seeds.clone() {
        let (changed, unknown) = compare_prediction(&apps, seed).await;
        (changed_count, unknown_count) = (changed_count + changed, unknown_count + unknown);
    }
    assert!(
        changed_count > 10 * seeds.count() && (1..changed_count).contains(&unknown_count),
        "{changed_count}, {unknown_count}"
    );
}

#[tokio::test]
async fn replay_predicts_what_a_second_server_does() {
    compare_predictions(0..6).await;
}

#[tokio::test]
#[ignore = "long"]
async fn long_form_replay_predicts_what_a_second_server_does() {
    compare_predictions(6..106).await;
}
