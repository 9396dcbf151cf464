//! Replay, and a past message under the current configuration.

use patchbay_core::routing::{DAY, MINUTE};
use serde_json::{Value, json};

use super::*;

const CHAT: &str = "irc:a";

async fn start_with_trigger(trigger_rules: Value) -> (TestApp, String) {
    let app = TestApp::new().await;
    app.create_chat(CHAT, json!({})).await;
    let wiring_id = app.create_wiring("wren", CHAT, json!({ "triggerRules": trigger_rules })).await;
    (app, wiring_id)
}

async fn route_texts(app: &TestApp, texts: &[&str]) -> Vec<Value> {
    app.route_batch(
        texts.iter().map(|text| json!({ "chat": CHAT, "sender": "u1", "text": text })).collect(),
    )
    .await
}

fn set_trigger(wiring_id: &str, trigger_rules: Value) -> Value {
    json!({ "updateWiring": { "id": wiring_id, "input": { "triggerRules": trigger_rules } } })
}

async fn query_replay(api: &Api, changes: Value, fields: &str) -> Value {
    let query = format!(
        "query($c: [ChangeInput!]!) {{ previewChanges(changes: $c) {{ replay {{ {fields} }} }} }}"
    );
    api.gql(&query, json!({ "c": changes })).await["replay"].take()
}

/// Returns the numbers of all, of changed and of unknown messages.
async fn count_replayed(api: &Api, changes: Value) -> [u64; 3] {
    let names = ["messageCount", "changedCount", "unknownCount"];
    let replay = query_replay(api, changes, &names.join(" ")).await;
    names.map(|name| replay[name].as_u64().unwrap())
}

#[tokio::test]
async fn replay_lists_last_weeks_changed_messages_and_writes_nothing() {
    let (app, wiring_id) = start_with_trigger(json!({ "engage": "ALWAYS" })).await;
    route_texts(&app, &["invoice from last month"]).await;
    app.clock.advance(8 * DAY);
    let long_text = "x".repeat(5000) + " invoice";
    route_texts(&app, &["invoice 1", "lunch?", "hello", &long_text]).await;
    let revision = get_revision(&app).await;

    let changes = json!([
        build_wiring(
            "moss",
            CHAT,
            json!({ "priority": 5, "triggerRules": { "pattern": "invoice" } })
        ),
        set_trigger(&wiring_id, json!({ "pattern": "lunch" })),
    ]);
    let fields = "messageCount reroutedCount noLongerAnsweredCount
        changes { nodes { kind message { text } before { wokenAgents } after { outcome sessions } } }";
    let replay = query_replay(&app, changes, fields).await;
    assert_eq!(
        [&replay["messageCount"], &replay["reroutedCount"], &replay["noLongerAnsweredCount"]],
        [4, 2, 1]
    );
    let nodes = as_array(&replay["changes"]["nodes"]);
    assert_eq!(select_strings(&nodes, "/kind"), ["REROUTED", "NO_LONGER_ANSWERED", "REROUTED"]);
    assert_eq!(
        nodes[2],
        json!({ "kind": "REROUTED", "message": { "text": "invoice 1" }, "before": { "wokenAgents": ["wren"] },
            "after": { "outcome": "DELIVERED", "sessions": ["moss (shared)"] } })
    );
    assert_eq!(
        (get_revision(&app).await, app.db.count("sessions").await, app.db.count("messages").await),
        (revision, 1, 5)
    );
}

#[tokio::test]
async fn dropped_message_is_unknown_only_if_the_change_depends_on_its_text() {
    let (app, wiring_id) = start_with_trigger(json!({ "pattern": "invoice" })).await;
    route_texts(&app, &["invoice", "lunch?"]).await;
    assert_eq!(
        count_replayed(&app, json!({ "createAgentGroup": { "slug": "fern" } })).await,
        [2, 0, 0]
    );
    assert_eq!(
        count_replayed(&app, set_trigger(&wiring_id, json!({ "engage": "ALWAYS" }))).await,
        [2, 1, 0]
    );
    assert_eq!(
        count_replayed(&app, set_trigger(&wiring_id, json!({ "pattern": "invoice|lunch" }))).await,
        [2, 0, 1]
    );
    assert_eq!(count_replayed(&app, json!({ "deleteWiring": wiring_id })).await, [2, 1, 0]);
}

#[tokio::test]
async fn messages_after_a_possible_sticky_mention_are_unknown_until_it_expires() {
    let (app, wiring_id) = start_with_trigger(json!({ "pattern": "kept" })).await;
    route_texts(&app, &["@wren dropped", "kept 1"]).await;
    app.clock.advance(10 * MINUTE);
    route_texts(&app, &["kept 2"]).await;
    let sticky = json!({ "engage": "MENTION_STICKY", "names": ["wren"], "stickySeconds": 60 });
    assert_eq!(count_replayed(&app, set_trigger(&wiring_id, sticky)).await, [3, 1, 2]);
}

#[tokio::test]
async fn changed_wake_limit_or_reset_policy_changes_later_messages() {
    let (app, _) = start_with_trigger(json!({ "engage": "ALWAYS" })).await;
    route_texts(&app, &["1", "2", "3"]).await;
    app.clock.advance(10 * MINUTE);
    route_texts(&app, &["4"]).await;
    assert_eq!(
        count_replayed(&app, json!({ "updateSettings": { "chatWakesPerMinute": 1 } })).await,
        [4, 2, 0]
    );
    let reset = json!({ "slug": "wren", "input": { "resetPolicy": { "idleMinutes": 5 } } });
    assert_eq!(count_replayed(&app, json!({ "updateAgentGroup": reset })).await, [4, 1, 0]);
}

#[tokio::test]
async fn new_alias_answers_the_messages_that_had_no_route() {
    let (app, _) = start_with_trigger(json!({ "engage": "ALWAYS" })).await;
    app.route("irc:b", "hello", json!({})).await;
    let alias = json!({ "addChatAlias": { "chat": CHAT, "alias": "irc:b" } });
    assert_eq!(query_replay(&app, alias, "newlyAnsweredCount").await["newlyAnsweredCount"], 1);
}

#[tokio::test]
async fn continued_paste_is_replayed_as_a_wake_and_an_erased_message_is_unknown() {
    let (app, wiring_id) =
        start_with_trigger(json!({ "pattern": "invoice", "debounceMs": 100 })).await;
    route_texts(&app, &[&"invoice ".repeat(300), "the rest"]).await;
    let deletion = json!({ "deleteWiring": wiring_id });
    assert_eq!(
        query_replay(&app, deletion.clone(), "noLongerAnsweredCount").await["noLongerAnsweredCount"],
        2
    );
    app.execute(r#"mutation { erasePerson(identity: "irc:u1") { messageCount } }"#).await;
    assert_eq!(count_replayed(&app, deletion).await, [2, 0, 2]);
}

#[tokio::test]
async fn viewer_cannot_probe_hidden_text_with_a_pattern() {
    let (app, wiring_id) = start_with_trigger(json!({ "engage": "ALWAYS" })).await;
    route_texts(&app, &["secret", &"secret".repeat(1000)]).await;
    let viewer = app.create_token("VIEWER", json!({})).await;
    for pattern in ["secret", "other"] {
        assert_eq!(
            count_replayed(&viewer, set_trigger(&wiring_id, json!({ "pattern": pattern }))).await,
            [2, 0, 2]
        );
    }
    assert_eq!(count_replayed(&viewer, json!({ "deleteWiring": wiring_id })).await, [2, 2, 0]);
}

#[tokio::test]
async fn past_message_shows_its_route_as_it_was_and_an_unknown_verdict_as_null() {
    let (app, wiring_id) = start_with_trigger(json!({ "pattern": "invoice" })).await;
    let revision = get_revision(&app).await;
    let ids = select_strings(&route_texts(&app, &["invoice", "lunch?"]).await, "/messageId");
    let stored =
        app.execute_with_id(&*ids[0], "{ message(id: $id) { decisions { revision } } }").await;
    assert_eq!(stored["decisions"][0]["revision"], revision);
    assert_eq!(app.db.count(&format!("decision_log WHERE revision = {revision}")).await, 2);

    let get_verdict = async |api: &Api, id: &str| {
        let now = api
            .execute_with_id(id, "{ explainMessage(id: $id) { now { decisions { verdict } } } }")
            .await;
        now["now"]["decisions"][0]["verdict"].clone()
    };
    assert_eq!(get_verdict(&app, &ids[1]).await, "NOT_TRIGGERED");
    apply(&app, set_trigger(&wiring_id, json!({ "pattern": "invoice|lunch" }))).await;
    assert_eq!(get_verdict(&app, &ids[0]).await, "WOKE");
    assert_eq!(get_verdict(&app, &ids[1]).await, Value::Null);
    let viewer = app.create_token("VIEWER", json!({})).await;
    assert_eq!(get_verdict(&viewer, &ids[0]).await, Value::Null);
    assert_contains_all(
        &app.cli(&format!("explain {}", ids[0])).await,
        &["pattern: invoice (now invoice|lunch)", "wren woke"],
    );

    apply(&app, json!({ "deleteWiring": wiring_id })).await;
    let query = "{ explainMessage(id: $id) { routes { agent isDeleted fields { name value } } } }";
    assert_eq!(
        app.execute_with_id(&*ids[1], query).await["routes"],
        json!([{ "agent": "wren", "isDeleted": true, "fields": [{ "name": "pattern", "value": "invoice" }] }])
    );
}
