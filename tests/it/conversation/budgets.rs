//! Usage and budgets.

use patchbay_core::routing::{DAY, MINUTE};

use super::*;

async fn set_budget(app: &TestApp, input: &str) {
    app.execute(&format!("mutation {{ setBudget(input: {{ {input} }}) {{ id }} }}")).await;
}

/// Runs a turn that reports 70 input and 30 output tokens and $0.25, twice.
async fn run_paid_turn(app: &TestApp, sender: &str, chat: &str) {
    route_from(app, sender, chat, "hello").await;
    let turn = app.claim_single_turn("wren").await;
    let record = "mutation { recordUsage(turnId: $id, inputTokens: 70, outputTokens: 30, costUsd: 0.25) { id } }";
    app.execute_with_id(turn["id"].clone(), record).await;
    app.complete(&turn, json!([])).await;
    app.execute_with_id(turn["id"].clone(), record).await;
}

async fn explain(app: &TestApp, sender: &str, chat: &str) -> String {
    let query =
        "query($m: MessageInput!) { explainRoute(input: $m) { decisions { agent verdict } } }";
    let message = json!({ "chat": chat, "sender": sender, "text": "hello" });
    format_verdicts(&app.gql(query, json!({ "m": message })).await).concat()
}

/// Starts an app whose clock is at 01:00 UTC, so that no test spans two days.
async fn start_app() -> TestApp {
    let app = TestApp::with_wren_in(&["irc:a", "irc:b"], json!({})).await;
    app.clock.advance(DAY - app.clock.now().0 % DAY + 60 * MINUTE);
    app
}

#[tokio::test]
async fn exhausted_budget_throttles_until_its_period_ends_and_tells_the_chat_once() {
    let app = start_app().await;
    run_paid_turn(&app, "bo", "irc:a").await;
    set_budget(&app, r#"agent: "wren", period: DAY, maxCostUsd: 0.5"#).await;
    run_paid_turn(&app, "bo", "irc:b").await;

    for _ in 0..3 {
        let decision = &route_from(&app, "bo", "irc:a", "more").await["decisions"][0];
        assert_eq!(decision["verdict"], "THROTTLED");
        assert_eq!(decision["explanation"], "The agent has used its budget of 0.5 USD per day.");
    }
    let [notice] = drain_texts(&app).await.try_into().unwrap();
    assert_contains_all(&notice, &["budget is exhausted", "00:00 UTC"]);
    let budgets = app.execute("{ budgets { nodes { usage { tokens costUsd } } } }").await;
    assert_eq!(budgets["nodes"], json!([{ "usage": { "tokens": 200.0, "costUsd": 0.5 } }]));
    let stats = app.execute("{ turnStats { nodes { inputTokens outputTokens costUsd } } }").await;
    assert_eq!(
        stats["nodes"],
        json!([{ "inputTokens": 140.0, "outputTokens": 60.0, "costUsd": 0.5 }])
    );

    app.clock.advance(DAY);
    assert_eq!(explain(&app, "bo", "irc:a").await, "wren WOKE");
    app.clock.advance(33 * DAY);
    app.run_maintenance().await;
    assert_eq!(app.db.count("usage_totals").await, 0);
}

#[tokio::test]
async fn default_budget_applies_to_each_sender_or_chat_without_one_of_its_own() {
    let app = start_app().await;
    app.link_identities(&["irc:bo", "irc:bo2"]).await;
    set_budget(&app, "each: SENDER, period: MONTH, maxTokens: 100").await;
    set_budget(&app, r#"sender: "irc:ines", period: MONTH"#).await;
    for sender in ["bo", "ines"] {
        run_paid_turn(&app, sender, "irc:a").await;
    }
    for (sender, verdict) in
        [("bo", "THROTTLED"), ("bo2", "THROTTLED"), ("ines", "WOKE"), ("cy", "WOKE")]
    {
        assert_eq!(explain(&app, sender, "irc:b").await, format!("wren {verdict}"), "{sender}");
    }
    app.db.sql("INSERT INTO budgets (scope, period, max_tokens) VALUES ('chat', 'day', 200)").await;
    assert_eq!(explain(&app, "cy", "irc:a").await, "wren THROTTLED");
    assert_eq!(explain(&app, "cy", "irc:b").await, "wren WOKE");
}

#[tokio::test]
async fn exhausted_budget_postpones_a_schedule() {
    let app = start_app().await;
    run_paid_turn(&app, "bo", "irc:a").await;
    let due = (app.clock.now() + MINUTE).to_date_time().unwrap().to_rfc3339();
    let input = json!({ "agent": "wren", "chat": "irc:a", "prompt": "remind", "kind": "ONCE", "value": due });
    app.create("Schedule", input).await;
    set_budget(&app, r#"chat: "irc:a", period: DAY, maxTokens: 100"#).await;
    app.clock.advance(2 * MINUTE);
    wait_until("the notice", async || app.db.count("outbox").await == 1).await;
    assert_eq!(claim_texts(&app).await.len(), 0);
    app.clock.advance(DAY);
    assert_eq!(wait_until("the run", async || claim_texts(&app).await.pop()).await, ["remind"]);
}

#[tokio::test]
async fn budgets_are_validated_exported_and_deleted_with_their_agent() {
    let app = start_app().await;
    for input in [
        "period: DAY, maxTokens: 1",
        "each: CHAT, period: DAY",
        r#"agent: "wren", sender: "irc:bo", period: DAY, maxTokens: 1"#,
        r#"agent: "wren", period: DAY, maxTokens: 0"#,
        r#"agent: "wren", period: DAY, maxCostUsd: -1"#,
    ] {
        let mutation = format!("mutation {{ setBudget(input: {{ {input} }}) {{ id }} }}");
        assert_eq!(app.get_error_code(&mutation).await, "BAD_INPUT", "{input}");
    }
    set_budget(&app, r#"agent: "moss", period: MONTH, maxCostUsd: 19.99"#).await;
    set_budget(&app, r#"chat: "irc:a", period: DAY, maxTokens: 5"#).await;
    let exported = app.cli("export").await;
    assert_contains_all(&exported, &["budgets:", "maxCostUsd: 19.99"]);
    app.cli("agent delete moss --yes").await;
    assert_eq!(app.get_total_count("budgets").await, 1);
    std::fs::write(app.data_dir.path().join("topology.yaml"), &exported).unwrap();
    app.cli("apply topology.yaml --yes").await;
    assert_eq!(app.cli("export").await, exported);
}
