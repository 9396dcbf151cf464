//! An ACP agent's permission requests, and its calls to Patchbay's MCP tools.

use super::*;
use crate::support::assert_contains_all;

async fn start_app_with_owner() -> (TestApp, Child) {
    let app = start_wired_app().await;
    app.grant_role("tg:owner", "OWNER", None).await;
    let runner = spawn_acp_runner(&app, &["--sandbox=none"], &[]).await;
    (app, runner)
}

/// Returns once the chat has received the request.
async fn request_permission(app: &TestApp, code: &str) {
    app.route("tg:1", code, json!({})).await;
    assert_contains_all(&claim_text(app).await, &["Bash: Run it", r#"{"path":"/a"}"#]);
}

async fn claim_outcome(app: &TestApp) -> String {
    wait_until("the outcome", async || {
        Some(claim_text(app).await.strip_prefix("outcome ")?.to_owned())
    })
    .await
}

#[tokio::test]
async fn request_is_allowed_once_only_by_an_approval() {
    let (app, _runner) = start_app_with_owner().await;
    let code = "say('outcome', request_permission('Bash'))";
    for (command, expected) in [("/approve", "allow_once"), ("/deny", "reject_once")] {
        request_permission(&app, code).await;
        app.route("tg:1", command, json!({ "sender": "owner" })).await;
        assert_eq!(claim_outcome(&app).await, expected);
    }

    request_permission(&app, code).await;
    let id = as_string(&app.cli_json("tool-approval list").await[0]["id"]);
    assert!(app.cli(&format!("tool-approval show {id}")).await.contains(r#"{"path":"/a"}"#));
    app.cli(&format!("tool-approval approve {id}")).await;
    assert_eq!(claim_outcome(&app).await, "allow_once");
    assert_ne!(app.try_cli(&format!("tool-approval deny {id}")).await.exit_code, 0);
}

#[tokio::test]
async fn request_without_an_answer_is_rejected_with_the_later_ones_of_its_turn() {
    let app = start_wired_app().await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none", "--approval-timeout=1s"], &[]).await;
    app.update_agent("wren", json!({ "tools": { "allow": ["Run*"] } })).await;
    // A call without a name matches the rule only by its title, so a person is asked.
    app.route(
        "tg:1",
        "say('outcome', request_permission(None), request_permission(None))",
        json!({}),
    )
    .await;
    assert_eq!(claim_outcome(&app).await, "reject_once reject_once");
    assert_eq!(app.db.count("tool_approvals").await, 1);
}

#[tokio::test]
async fn stop_cancels_the_prompt_and_its_pending_request() {
    let (app, _runner) = start_app_with_owner().await;
    request_permission(&app, "open('outcome', 'w').write(request_permission('Bash') + ' ' + str(cancelled.wait())); say('late')").await;
    app.route("tg:1", "/stop", json!({})).await;
    app.route("tg:1", "say('outcome', open('outcome').read())", json!({})).await;
    assert_eq!(claim_outcome(&app).await, "cancelled True");
    assert_eq!(app.db.count("outbox WHERE text = 'late'").await, 0);
    assert_eq!(app.query_column("toolApprovals", "status").await, ["EXPIRED"]);
}

#[tokio::test]
async fn tool_policy_decides_without_a_person_and_a_violation_fails_the_turn() {
    let (app, _runner) = start_app_with_owner().await;
    app.update_agent("wren", json!({ "tools": { "allow": ["Read", "edit"], "deny": ["Write"] } }))
        .await;
    let code = "ask = request_permission; say(ask('Read'), ask('Patch', 'edit'), ask('Write', 'edit'), ask('Bash'), call_tool('list_tasks'))";
    let outcomes = request_reply(&app, "tg:1", code).await;
    assert!(
        outcomes
            .starts_with("allow_once allow_once reject_once reject_once the tool does not exist"),
        "{outcomes}"
    );
    assert_eq!(app.db.count("tool_approvals").await, 0);

    let code = "send_update('tool_call', toolCallId='1', title='a', name='Write', status='completed'); say('done')";
    assert!(
        as_string(&run_turn(&app, "tg:1", code, json!({})).await["error"])
            .contains("tool policy forbids")
    );
}

#[tokio::test]
async fn mcp_tools_act_on_the_session_of_the_turn() {
    let (app, _runner) = start_app_with_owner().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    wire_chat(&app, "moss", "tg:3", json!({})).await;
    request_reply(&app, "tg:1", "say('pelican')").await;
    request_reply(&app, "tg:2", "say('heron')").await;
    let history = request_reply(&app, "tg:1", "say(call_tool('read_history'))").await;
    assert!(history.contains("pelican") && !history.contains("heron"), "{history}");

    let code = "say(call_tool('schedule_task', prompt='Remind', schedule_type='interval', schedule_value='1d'))";
    assert_contains_all(&request_reply(&app, "tg:1", code).await, &["Remind", "tg:1"]);
    for call in [
        "'send_message', text='a', chatJid='tg:3'",
        "'send_message', files=['/etc/passwd']",
        "'ask_agent', agent='moss', text='Why?'",
        "'schedule_task', prompt='a'",
    ] {
        let result = request_reply(&app, "tg:1", &format!("say(call_tool({call}))")).await;
        assert!(result.starts_with("error: "), "{call}: {result}");
    }

    app.execute(r#"mutation { linkAgents(from: "wren", to: "moss") { slug } }"#).await;
    request_reply(&app, "tg:2", "call_tool('ask_agent', agent='moss', text='Why?'); say('asked')")
        .await;
    assert!(as_string(&app.claim_single_turn("moss").await["prompt"]).contains("Why?"));

    let code = "call_tool('escalate', text='A person will answer.')";
    assert_eq!(request_reply(&app, "tg:1", code).await, "A person will answer.");
    assert_eq!(app.route("tg:1", "say(1)", json!({})).await["decisions"][0]["verdict"], "PAUSED");

    let code = "open('a.txt', 'w').write('a'); call_tool('send_message', files=[os.path.abspath('a.txt')])";
    run_turn(&app, "tg:2", code, json!({})).await;
    assert_eq!(app.db.sql("SELECT name FROM files").await, ["a.txt"]);
}
