//! Schedules, through the API.

use patchbay_client::ClientError;
use patchbay_core::routing::{DAY, MINUTE};
use patchbay_service::Access;
use serde_json::{Value, json};

use crate::support::{Api, TestApp, as_array, as_string, merge_json, select_values};

const FIELDS: &str = "id agent sessionId prompt status error runs nextRunAt";

async fn wired() -> TestApp {
    let app = TestApp::new().await;
    for (agent, chat) in [("wren", "tg:1"), ("moss", "tg:2")] {
        app.create_chat(chat, json!({})).await;
        app.create_wiring(agent, chat, json!({})).await;
    }
    app
}

/// Every ten minutes, unless `more` says otherwise.
async fn create(api: &Api, turn: &Value, more: Value) -> Result<Value, ClientError> {
    let query = format!(
        "mutation($i: CreateScheduleInput!, $t: ID) {{ createSchedule(input: $i, turnId: $t) {{ {FIELDS} }} }}"
    );
    let input = merge_json(json!({ "prompt": "tick", "kind": "INTERVAL", "value": "10m" }), more);
    api.try_gql(&query, json!({ "i": input, "t": turn["id"] })).await
}

async fn for_wren(api: &Api, more: Value) -> Result<Value, ClientError> {
    create(api, &Value::Null, merge_json(json!({ "agent": "wren", "chat": "tg:1" }), more)).await
}

async fn change(api: &Api, verb: &str, schedule: &Value) -> Result<Value, ClientError> {
    let query = format!("mutation($i: ID!) {{ {verb}Schedule(id: $i) {{ {FIELDS} }} }}");
    api.try_gql(&query, json!({ "i": schedule["id"] })).await
}

async fn listed(api: &Api, turn: &Value) -> Vec<Value> {
    let query = format!("query($t: ID) {{ schedules(turnId: $t) {{ nodes {{ {FIELDS} }} }} }}");
    as_array(&api.gql(&query, json!({ "t": turn["id"] })).await["nodes"])
}

fn code(result: Result<Value, ClientError>) -> String {
    result.unwrap_err().code().unwrap().to_owned()
}

async fn fire(app: &TestApp) {
    app.server
        .authenticator
        .create_internal_service("test", Access::Admin)
        .fire_schedules()
        .await
        .unwrap();
}

/// Moves the clock, and gives the number of wakes so far.
async fn wakes_after(app: &TestApp, time: i64) -> usize {
    app.clock.advance(time);
    fire(app).await;
    app.db.count("messages WHERE kind = 'schedule'").await
}

async fn turn_in(app: &TestApp, agent: &str, chat: &str, more: Value) -> Value {
    app.route(chat, "hello", more).await;
    app.claim(agent).await.remove(0)
}

#[tokio::test]
async fn each_time_fires_once_across_nodes_and_restarts() {
    let app = wired().await;
    let other = app.start_second_node().await;
    for_wren(&app, json!({})).await.unwrap();
    assert_eq!(wakes_after(&app, 9 * MINUTE).await, 0);
    for expected in 1..=3 {
        app.clock.advance(10 * MINUTE);
        tokio::join!(fire(&app), fire(&other), fire(&app));
        assert_eq!(wakes_after(&app, 0).await, expected);
    }
    other.server.stop().await;
    let app = app.restart().await;
    assert_eq!(wakes_after(&app, 0).await, 3);
    assert_eq!(wakes_after(&app, DAY).await, 4, "missed times make one wake");
}

#[tokio::test]
async fn a_single_time_runs_once_and_a_cron_expression_daily() {
    let app = wired().await;
    let soon = chrono::DateTime::from_timestamp_millis(app.clock.now().0 + MINUTE).unwrap();
    for_wren(&app, json!({ "kind": "ONCE", "value": soon.to_rfc3339(), "threadId": "7" }))
        .await
        .unwrap();
    assert_eq!([wakes_after(&app, MINUTE).await, wakes_after(&app, DAY).await], [1, 1]);
    assert_eq!(listed(&app, &Value::Null).await[0]["status"], "DONE");
    let turn = app.claim("wren").await.remove(0);
    assert!(as_string(&turn["prompt"]).starts_with(r#"<external_message kind="schedule">"#));
    let reply = app.complete(&turn, json!([{ "text": "now" }])).await.remove(0);
    assert_eq!([&reply["chat"], &reply["threadId"], &reply["status"]], ["tg:1", "7", "PENDING"]);

    let daily =
        for_wren(&app, json!({ "kind": "CRON", "value": "0 9 * * *", "timeZone": "Asia/Tokyo" }))
            .await
            .unwrap();
    assert!(as_string(&daily["nextRunAt"]).contains("T00:00:00"), "{daily}");
    assert_eq!([wakes_after(&app, DAY).await, wakes_after(&app, DAY).await], [2, 3]);
}

#[tokio::test]
async fn a_pause_skips_times_and_an_absent_agent_gets_no_flood() {
    let app = wired().await;
    let schedule = for_wren(&app, json!({})).await.unwrap();
    change(&app, "pause", &schedule).await.unwrap();
    assert_eq!(wakes_after(&app, 25 * MINUTE).await, 0);
    change(&app, "resume", &schedule).await.unwrap();
    assert_eq!(wakes_after(&app, 0).await, 0);
    for expected in (1..=10).chain([10, 10]) {
        assert_eq!(wakes_after(&app, 10 * MINUTE).await, expected);
    }
    app.complete(&app.claim("wren").await[0], json!([])).await;
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 11);
    change(&app, "cancel", &schedule).await.unwrap();
    assert_eq!(wakes_after(&app, DAY).await, 11);
}

#[tokio::test]
async fn it_outlives_a_reset_with_what_its_session_knew() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({})).await;
    app.create_chat("tg:1", json!({ "classification": "INTERNAL" })).await;
    let turn = turn_in(&app, "wren", "tg:1", json!({})).await;
    create(&app, &turn, json!({})).await.unwrap();
    app.complete(&turn, json!([])).await;
    app.gql(
        "mutation($s: ID!) { resetSession(id: $s) { id } }",
        json!({ "s": turn["session"]["id"] }),
    )
    .await;

    wakes_after(&app, 10 * MINUTE).await;
    let woken = app.claim("wren").await.remove(0);
    assert_ne!(woken["session"]["id"], turn["session"]["id"]);
    assert_eq!(app.db.count("sessions WHERE taint = 'internal' AND has_untrusted_sender").await, 2);
    assert_eq!(app.complete(&woken, json!([{ "text": "now" }])).await[0]["status"], "PENDING");
    assert_eq!(app.route_and_get_session_id("tg:1", json!({})).await, woken["session"]["id"]);
}

#[tokio::test]
async fn its_replies_obey_the_rules() {
    let app = wired().await;
    app.create_chat("tg:secret", json!({ "classification": "CONFIDENTIAL" })).await;
    app.create_wiring("wren", "tg:secret", json!({})).await;
    let turn = turn_in(&app, "wren", "tg:secret", json!({})).await;
    assert_eq!(code(create(&app, &turn, json!({ "chat": "tg:2" })).await), "FORBIDDEN");
    assert_eq!(
        code(create(&app, &turn, json!({ "agent": "wren", "chat": "tg:1" })).await),
        "FORBIDDEN"
    );
    create(&app, &turn, json!({ "chat": "tg:1" })).await.unwrap();
    app.complete(&turn, json!([])).await;
    wakes_after(&app, 10 * MINUTE).await;
    let reply = app.complete(&app.claim("wren").await[0], json!([{ "text": "secret" }])).await;
    assert_eq!(reply[0]["blockReason"], "WRITE_DOWN");

    app.db.sql("UPDATE agent_groups SET classification_ceiling = 'internal'").await;
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 1);
    assert!(as_string(&listed(&app, &Value::Null).await[0]["error"]).contains("ceiling"));
}

#[tokio::test]
async fn each_token_reaches_only_its_own() {
    let app = wired().await;
    app.create_agent("boss", json!({ "isMain": true })).await;
    let (moss, boss) = (
        app.create_token("AGENT", json!({ "agent": "moss" })).await,
        app.create_token("AGENT", json!({ "agent": "boss" })).await,
    );
    let viewer = app.create_token("VIEWER", json!({})).await;
    let schedule = for_wren(&boss, json!({})).await.unwrap();

    for api in [&moss, &viewer] {
        assert_eq!(code(for_wren(api, json!({})).await), "FORBIDDEN");
        assert_eq!(
            code(create(api, &Value::Null, json!({ "sessionId": schedule["sessionId"] })).await),
            "FORBIDDEN"
        );
        assert_eq!(code(change(api, "cancel", &schedule).await), "FORBIDDEN");
    }
    assert!(listed(&moss, &Value::Null).await.is_empty());
    assert!(
        moss.gql("query($i: ID!) { node(id: $i) { id } }", json!({ "i": schedule["id"] }))
            .await
            .is_null()
    );
    assert_eq!(select_values(&listed(&viewer, &Value::Null).await, "/prompt"), [Value::Null]);
    assert_eq!(change(&boss, "pause", &schedule).await.unwrap()["status"], "PAUSED");
}

#[tokio::test]
async fn a_turn_sees_no_other_customers_schedules_and_none_above_its_taint() {
    let app = wired().await;
    app.gql(r#"mutation { grantRole(identity: "tg:staff", role: MEMBER) { id } }"#, json!({}))
        .await;
    let mut turns = Vec::new();
    for (chat, level, sender) in
        [("tg:a", "PUBLIC", "a"), ("tg:b", "PUBLIC", "staff"), ("tg:c", "INTERNAL", "staff")]
    {
        app.create_chat(chat, json!({ "classification": level })).await;
        app.create_wiring("wren", chat, json!({})).await;
        let turn = turn_in(&app, "wren", chat, json!({ "sender": sender })).await;
        create(&app, &turn, json!({ "prompt": chat })).await.unwrap();
        turns.push(turn);
    }
    for (turn, expected) in
        turns.iter().zip([&["tg:a"][..], &["tg:b", "tg:a"], &["tg:c", "tg:b", "tg:a"]])
    {
        assert_eq!(select_values(&listed(&app, turn).await, "/prompt"), expected);
    }
    assert_eq!(
        code(create(&app, &turns[0], json!({ "agent": "wren", "chat": "tg:b" })).await),
        "FORBIDDEN"
    );
}

#[tokio::test]
async fn a_retried_turn_makes_no_second_schedule_and_no_turn_makes_too_many() {
    let app = wired().await;
    let turn = turn_in(&app, "wren", "tg:1", json!({})).await;
    let first = create(&app, &turn, json!({})).await.unwrap();
    app.clock.advance(2 * MINUTE);
    let again = app.claim("wren").await.remove(0);
    assert_eq!(code(create(&app, &turn, json!({})).await), "LEASE_LOST");
    assert_eq!(create(&app, &again, json!({})).await.unwrap(), first);
    for n in 1..100 {
        create(&app, &again, json!({ "prompt": n.to_string() })).await.unwrap();
    }
    assert_eq!(code(create(&app, &again, json!({ "prompt": "one more" })).await), "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn bad_input_names_its_field() {
    let app = wired().await;
    for (more, field) in [
        (json!({ "prompt": " " }), "prompt"),
        (json!({ "value": "often" }), "value"),
        (json!({ "timeZone": "Mars" }), "timeZone"),
        (json!({ "agent": null }), "sessionId"),
        (json!({ "chat": "tg:2" }), "chat"),
    ] {
        assert!(for_wren(&app, more).await.unwrap_err().to_string().starts_with(field), "{field}");
    }
    assert_eq!(app.get_total_count("sessions").await, 0);
}

#[tokio::test]
async fn the_command_line_creates_lists_and_cancels() {
    let app = wired().await;
    let schedule = async |arguments: &[&str]| {
        let output = app.command(&["schedules"]).args(arguments).output().await.unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    let session = app.route_and_get_session_id("tg:1", json!({})).await;
    schedule(&["create", "--agent", "moss", "--chat", "tg:2", "--every", "1h", "stretch"]).await;
    let made =
        schedule(&["create", "--session", &session, "--cron", "0 9 * * MON", "--json", "plan"])
            .await;
    let table = schedule(&[]).await;
    assert!(
        ["0 9 * * MON", "tg:1", "plan", "stretch"].iter().all(|cell| table.contains(cell)),
        "{table}"
    );

    schedule(&["cancel", &as_string(&serde_json::from_str::<Value>(&made).unwrap()["id"])]).await;
    assert_eq!(schedule(&["list", "--agent", "wren", "--json"]).await.trim(), "[]");
}

#[tokio::test]
async fn erasing_a_person_takes_the_schedules_they_asked_for() {
    let app = wired().await;
    for (agent, chat, sender) in [("wren", "tg:1", "gone"), ("moss", "tg:2", "stays")] {
        let turn = turn_in(&app, agent, chat, json!({ "sender": sender })).await;
        create(&app, &turn, json!({ "prompt": sender })).await.unwrap();
    }
    wakes_after(&app, 10 * MINUTE).await;
    app.gql(r#"mutation { erasePerson(identity: "tg:gone") { messageCount } }"#, json!({})).await;
    assert_eq!(select_values(&listed(&app, &Value::Null).await, "/prompt"), ["stays"]);
    assert_eq!(
        app.db.sql("SELECT text FROM messages WHERE kind = 'schedule' AND text IS NOT NULL").await,
        ["stays"]
    );
}

#[tokio::test]
async fn an_approved_customer_reaches_no_other_and_a_stranger_no_other_agent() {
    let app = wired().await;
    app.create_agent("boss", json!({ "isMain": true })).await;
    app.create_rule("wren", json!({})).await;
    app.create_rule("boss", json!({ "channelType": "irc" })).await;
    app.gql(r#"mutation { grantRole(identity: "wa:u1", role: MEMBER) { id } }"#, json!({})).await;
    let first = turn_in(&app, "wren", "wa:1", json!({})).await;
    create(&app, &first, json!({})).await.unwrap();
    let second = turn_in(&app, "wren", "wa:2", json!({})).await;
    let stranger = turn_in(&app, "boss", "irc:lobby", json!({})).await;
    for turn in [&second, &stranger] {
        assert_eq!(listed(&app, turn).await, [Value::Null; 0]);
        assert_eq!(
            code(create(&app, turn, json!({ "agent": "wren", "chat": "wa:1" })).await),
            "FORBIDDEN"
        );
    }
    let wired = turn_in(&app, "wren", "tg:1", json!({ "sender": "u2" })).await;
    assert_eq!(code(create(&app, &wired, json!({ "value": "5s" })).await), "LIMIT_EXCEEDED");
}

#[tokio::test]
async fn blocking_its_asker_or_unwiring_its_chat_pauses_it() {
    let app = wired().await;
    for (agent, chat, sender) in [("wren", "tg:1", "pest"), ("moss", "tg:2", "u1")] {
        create(&app, &turn_in(&app, agent, chat, json!({ "sender": sender })).await, json!({}))
            .await
            .unwrap();
    }
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 2);
    app.create("Person", json!({ "identities": ["tg:pest"], "blocked": true })).await;
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 3);
    app.db.sql("DELETE FROM messaging_group_agents").await;
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 3);
    assert_eq!(select_values(&listed(&app, &Value::Null).await, "/status"), ["PAUSED", "PAUSED"]);
    for schedule in listed(&app, &Value::Null).await {
        assert_eq!(code(change(&app, "resume", &schedule).await), "CONFLICT");
    }
}

#[tokio::test]
async fn retention_spares_it_and_what_ties_it_to_the_people_behind_it() {
    let app = wired().await;
    app.execute("mutation { updateSettings(input: { retentionDays: 30 }) { version } }").await;
    let of_admin = for_wren(&app, json!({ "value": "364d" })).await.unwrap();
    let reset = "mutation { resetSession(id: $id) { id } }";
    app.execute_with_id(of_admin["sessionId"].clone(), reset).await;
    for (chat, agent) in [("tg:1", "wren"), ("tg:2", "moss")] {
        app.route(chat, "hello", json!({ "sender": format!("before-{agent}") })).await;
        let turn = turn_in(&app, agent, chat, json!({ "sender": format!("asks-{agent}") })).await;
        create(&app, &turn, json!({ "value": "365d" })).await.unwrap();
        app.complete(&turn, json!([])).await;
    }
    app.clock.advance(31 * DAY);
    app.run_maintenance().await;

    app.create("Person", json!({ "identities": ["tg:asks-wren"], "blocked": true })).await;
    app.execute(r#"mutation { erasePerson(identity: "tg:before-moss") { messageCount } }"#).await;
    assert_eq!(wakes_after(&app, 365 * DAY).await, 1);
    assert_eq!(select_values(&listed(&app, &Value::Null).await, "/status"), ["PAUSED", "ACTIVE"]);
}

#[tokio::test]
async fn retention_takes_it_once_it_is_done() {
    let app = wired().await;
    app.execute("mutation { updateSettings(input: { retentionDays: 30 }) { version } }").await;
    for_wren(&app, json!({})).await.unwrap();
    app.db.sql("UPDATE schedules SET status = 'done', next_run_at = NULL").await;
    app.clock.advance(31 * DAY);
    app.run_maintenance().await;
    assert_eq!(app.db.count("schedules").await, 0);
}

#[tokio::test]
async fn it_follows_its_person_into_a_linked_session() {
    let app = TestApp::new().await;
    app.create_rule("wren", json!({ "sessionMode": "PER_PERSON" })).await;
    let mut sessions = Vec::new();
    for chat in ["tg:u1", "irc:u1", "slack:u1"] {
        let turn = turn_in(&app, "wren", chat, json!({ "isGroup": false })).await;
        sessions.push(create(&app, &turn, json!({})).await.unwrap()["sessionId"].clone());
        app.complete(&turn, json!([])).await;
    }
    app.execute_with_id(sessions[2].clone(), "mutation { resetSession(id: $id) { id } }").await;
    for other in ["irc:u1", "slack:u1"] {
        app.execute(&format!(
            r#"mutation {{ linkIdentities(identities: ["tg:u1", "{other}"]) {{ id }} }}"#
        ))
        .await;
    }
    let turn = turn_in(&app, "wren", "irc:u1", json!({ "isGroup": false })).await;
    assert_eq!(listed(&app, &turn).await.len(), 3);
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 3);
    assert_eq!(
        select_values(&listed(&app, &Value::Null).await, "/sessionId"),
        vec![sessions[0].clone(); 3]
    );
}

#[tokio::test]
async fn one_that_a_wake_makes_has_the_same_asker() {
    let app = wired().await;
    let mut turn = turn_in(&app, "wren", "tg:1", json!({ "sender": "pest" })).await;
    for prompt in ["first", "second"] {
        let schedule = create(&app, &turn, json!({ "prompt": prompt })).await.unwrap();
        app.complete(&turn, json!([])).await;
        wakes_after(&app, 10 * MINUTE).await;
        change(&app, "cancel", &schedule).await.unwrap();
        turn = app.claim_single_turn("wren").await;
    }
    create(&app, &turn, json!({})).await.unwrap();
    app.create("Person", json!({ "identities": ["tg:pest"], "blocked": true })).await;
    assert_eq!(wakes_after(&app, 10 * MINUTE).await, 2);
}

#[tokio::test]
async fn erasure_finds_one_for_another_chat_after_retention() {
    let app = wired().await;
    app.execute("mutation { updateSettings(input: { retentionDays: 30 }) { version } }").await;
    app.execute(r#"mutation { updateAgentGroup(slug: "wren", input: { isMain: true }) { id } }"#)
        .await;
    for sender in ["tg:before", "tg:u1"] {
        app.grant_role(sender, "OWNER", None).await;
    }
    app.route("tg:1", "hello", json!({ "sender": "before" })).await;
    let turn = turn_in(&app, "wren", "tg:1", json!({})).await;
    create(&app, &turn, json!({ "agent": "moss", "chat": "tg:2", "value": "365d" })).await.unwrap();
    app.complete(&turn, json!([])).await;
    app.clock.advance(31 * DAY);
    app.run_maintenance().await;
    app.execute(r#"mutation { erasePerson(identity: "tg:before") { messageCount } }"#).await;
    assert_eq!(app.db.count("schedules").await, 0);
}
