//! The life of an ACP agent's process and session.

use super::*;

const IDENTIFY: &str = "say(PROCESS_ID, session_id, open_method)";

async fn identify_agent(app: &TestApp, chat: &str) -> Vec<String> {
    request_reply(app, chat, IDENTIFY).await.split(' ').map(str::to_owned).collect()
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn session_keeps_its_process_until_its_trust_changes_and_shares_it_with_no_other() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    let _runner = spawn_acp_runner(&app, &[], &["resume"]).await;
    let (first, other) = (identify_agent(&app, "tg:1").await, identify_agent(&app, "tg:2").await);
    assert!(first[0] != other[0] && first[1] != other[1]);
    assert_eq!(identify_agent(&app, "tg:1").await, first);

    request_reply(
        &app,
        "tg:1",
        "say(open(os.environ['PATCHBAY_MEMORY_DIR'] + '/note', 'w').write('a'))",
    )
    .await;
    let code = format!(
        "say(os.listdir(os.environ['PATCHBAY_MEMORY_DIR']), PROCESS_ID == '{}', open_method)",
        first[0]
    );
    run_turn(&app, "tg:1", &code, json!({ "sender": "unknown" })).await;
    assert_eq!(claim_text(&app).await, "[] False session/new");
}

#[tokio::test]
async fn restarted_runner_resumes_or_loads_or_else_sends_the_stored_history() {
    for (capabilities, expected) in [
        (&["resume", "load"][..], "session/resume False"),
        (&["resume", "lost", "load"], "session/load False"),
        (&["resume", "lost"], "session/new True"),
    ] {
        let app = start_wired_app().await;
        let mut runner = spawn_acp_runner(&app, &["--sandbox=none"], capabilities).await;
        request_reply(&app, "tg:1", "say('pelican')").await;
        stop_runner(&mut runner).await;
        let _runner = spawn_acp_runner(&app, &["--sandbox=none"], capabilities).await;
        let reply =
            request_reply(&app, "tg:1", "say(open_method, 'peli' + 'can' in get_text(prompt))")
                .await;
        assert_eq!(reply, expected);
    }
}

#[tokio::test]
async fn instructions_go_into_the_system_prompt_and_changed_ones_into_the_next_prompt() {
    let app = start_wired_app().await;
    app.update_agent("wren", json!({ "instructions": "Be brief." })).await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none"], &["systemPrompt"]).await;
    let code = "say('reasoning', kind='agent_thought_chunk'); say('Be ' + 'brief' in str(requests[open_method]), \
        'Be ' + 'kind' in get_text(prompt), {'fs', 'terminal'} & set(requests['initialize']['clientCapabilities']))";
    assert_eq!(request_reply(&app, "tg:1", code).await, "True False set()");
    app.update_agent("wren", json!({ "instructions": "Be kind." })).await;
    assert_eq!(request_reply(&app, "tg:1", code).await, "True True set()");
    assert_eq!(request_reply(&app, "tg:1", code).await, "True False set()");
}

#[tokio::test]
async fn agent_that_crashes_or_floods_or_writes_invalid_json_fails_only_its_own_turn() {
    let app = start_wired_app().await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none"], &[]).await;
    let healthy = identify_agent(&app, "tg:1").await;
    let faults = [
        ("say('partial'); os._exit(3)", "3"),
        ("print('{oops', flush=True); time.sleep(600)", "invalid JSON"),
        ("while True: say('x' * 9000)", "reply exceeds"),
        ("while True: os.write(1, b'x' * 65536)", "a line of more than"),
        ("send_update('plan', entries=[0] * 2_500_000); time.sleep(600)", "MiB of memory"),
        ("raise ValueError('private')", "session/prompt failed"),
        ("result['stopReason'] = 'refusal'", "refusal"),
    ];
    for (index, (code, expected)) in faults.into_iter().enumerate() {
        let chat = format!("tg:fault{index}");
        wire_chat(&app, "wren", &chat, json!({})).await;
        app.route(&chat, code, json!({})).await;
        let query = format!(r#"{{ turns(filter: {{ chat: "{chat}" }}) {{ nodes {{ error }} }} }}"#);
        let find_error = async || {
            let turns = as_array(&app.execute(&query).await["nodes"]);
            turns.iter().find_map(|turn| turn["error"].as_str()).map(str::to_owned)
        };
        let error = wait_until(code, find_error).await;
        assert!(error.contains(expected) && !error.contains("private"), "{code}: {error}");
        app.route(&chat, "/stop", json!({})).await;
    }
    app.route("tg:1", IDENTIFY, json!({})).await;
    let list_replies =
        async || app.db.sql("SELECT text FROM outbox WHERE notice_kind IS NULL").await;
    wait_until("the second reply", async || list_replies().await.len() > 1).await;
    assert_eq!(list_replies().await, [healthy.join(" "), healthy.join(" ")]);
}

#[tokio::test]
async fn agent_that_hangs_fails_at_the_timeout() {
    let app = start_wired_app().await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none", "--timeout=1s"], &[]).await;
    let turn = run_turn(&app, "tg:1", "time.sleep(600)", json!({})).await;
    assert!(as_string(&turn["error"]).contains("1s"), "{turn}");
}

#[tokio::test]
async fn follow_up_steers_the_running_turn_only_if_the_agent_supports_it() {
    let wait_for_file =
        "[time.sleep(0.02) for _ in iter(lambda: os.path.exists('go'), True)]; say('first')";
    for (capabilities, code, expected) in [
        (&["steering"][..], "say('second' in follow_ups.get())", &["True"][..]),
        (
            &["steering"],
            "say('first'); follow_ups.get(); send_update('tool_call', toolCallId='1', title='a'); say('NO_REPLY')",
            &["first"],
        ),
        (&[], wait_for_file, &["first", "second"]),
    ] {
        let app = start_wired_app().await;
        let _runner = spawn_acp_runner(&app, &["--sandbox=none"], capabilities).await;
        app.route("tg:1", &format!("call_tool('send_message', text='started'); {code}"), json!({}))
            .await;
        assert_eq!(claim_text(&app).await, "started");
        app.route("tg:1", "say('second')", json!({})).await;
        std::fs::write(app.data_dir.path().join("workspaces/wren/.work/public/go"), "").unwrap();
        for text in expected {
            assert_eq!(claim_text(&app).await, *text);
        }
        assert_eq!(list_turns(&app).await.len(), expected.len());
    }
}

#[tokio::test]
async fn draft_shows_the_text_so_far_and_the_running_tool() {
    let app = start_wired_app().await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none"], &[]).await;
    let code = "say('Looking.'); send_update('tool_call', toolCallId='1', title='Read a.txt'); time.sleep(600)";
    app.route("tg:1", code, json!({})).await;
    let has_draft = async || {
        app.db.sql("SELECT text FROM drafts WHERE text IS NOT NULL").await
            == ["Looking.\n\n🔧 Read a.txt"]
    };
    wait_until("the draft", has_draft).await;
}

#[tokio::test]
async fn turn_records_its_tokens_and_the_increase_of_the_cumulative_cost() {
    let app = start_wired_app().await;
    let _runner = spawn_acp_runner(&app, &["--sandbox=none"], &[]).await;
    app.cli("budget set --agent wren --period day --max-cost-usd 0.7").await;
    for cost in [0.25, 0.75] {
        let code = format!(
            "send_update('usage_update', used=1, size=9, cost=dict(amount={cost}, currency='USD')); \
             result['usage'] = dict(totalTokens=15, inputTokens=4, outputTokens=5); say('done')"
        );
        request_reply(&app, "tg:1", &code).await;
    }
    let turns = app.execute("{ turns { nodes { inputTokens outputTokens costUsd } } }").await;
    let expected =
        [0.5, 0.25].map(|cost| json!({ "inputTokens": 10, "outputTokens": 5, "costUsd": cost }));
    assert_eq!(turns["nodes"], json!(expected));
    assert_eq!(
        app.route("tg:1", "say(1)", json!({})).await["decisions"][0]["verdict"],
        "THROTTLED"
    );
    crate::support::assert_contains_all(
        &app.cli("budget list").await,
        &["wren", "30", "0.7500", "0.7000"],
    );
    assert!(app.cli("stats --turns --by agent").await.contains("0.7500"));
    let id = as_string(&app.cli_json("budget list").await[0]["id"]);
    app.cli(&format!("budget delete {id}")).await;
    assert_eq!(app.route("tg:1", "say(1)", json!({})).await["decisions"][0]["verdict"], "WOKE");
}

/// Returns the agent's process id, which needs `--sandbox=none`.
async fn get_process_path(app: &TestApp, chat: &str) -> std::path::PathBuf {
    request_reply(app, chat, "say(f'/proc/{os.getpid()}')").await.into()
}

#[tokio::test]
async fn idle_processes_are_bounded_in_number_and_time() {
    let app = start_wired_app().await;
    wire_chat(&app, "wren", "tg:2", json!({})).await;
    let mut runner = spawn_acp_runner(&app, &["--sandbox=none", "--max-idle=1"], &[]).await;
    let (older, newer) =
        (get_process_path(&app, "tg:1").await, get_process_path(&app, "tg:2").await);
    wait_until("the older process to end", async || !older.exists()).await;
    assert!(newer.exists());
    stop_runner(&mut runner).await;
    assert!(!newer.exists());

    let _runner = spawn_acp_runner(&app, &["--sandbox=none", "--idle-timeout=1s"], &[]).await;
    let process = get_process_path(&app, "tg:1").await;
    wait_until("the idle timeout", async || !process.exists()).await;
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
pub async fn idle_process_is_stopped_and_continues_in_the_next_turn() {
    let app = start_wired_app().await;
    let marker = uuid::Uuid::new_v4().to_string();
    let mut runner = spawn_acp_runner(&app, &[], &[&marker]).await;
    let first = identify_agent(&app, "tg:1").await;
    let list_states = async || {
        let output =
            Command::new("ps").args(["-ww", "-C", "python3", "-o", "stat=,args="]).output().await;
        let output = String::from_utf8_lossy_owned(output.unwrap().stdout);
        String::from_iter(
            output.lines().filter(|line| line.contains(&marker)).map(|line| &line[..1]),
        )
    };
    wait_until("the process to stop", async || list_states().await == "T").await;
    assert_eq!(identify_agent(&app, "tg:1").await, first);
    wait_until("the process to stop again", async || list_states().await == "T").await;
    runner.kill().await.unwrap();
    wait_until("the process to end", async || list_states().await.is_empty()).await;
}
