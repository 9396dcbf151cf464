//! The three jobs of `docs/walkthroughs.md`, done with the page's own commands.
#![cfg(target_os = "linux")]

use std::path::Path;
use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use crate::manual::{blocks, in_project};
use crate::support::*;

/// Answers with all that it can see of its conversation and its memory, and takes a note.
const TELLS_ALL: &str = r#"
heard=$(sed -n 's/.*<content>\(.*\)<\/content>.*/\1/p')
echo "$PATCHBAY_AGENT:" $heard / $(cat /workspace/memory/*/notes 2>/dev/null)
echo "$heard" | tail -n 1 >> "$PATCHBAY_MEMORY_DIR/notes"
"#;

/// Runs the shell blocks of a section, but for those that start something, and gives their output.
async fn follow(app: &TestApp, heading: &str) -> String {
    let page = std::fs::read_to_string(in_project("docs/walkthroughs.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let script: String = blocks(section)
        .into_iter()
        .filter(|block| block.language == "sh" && !block.text.ends_with("&\n"))
        .map(|block| block.text)
        .collect();
    let binary = Path::new(env!("CARGO_BIN_EXE_patchbay"));
    let mut shell = Command::new("/bin/sh");
    shell.args(["-ec", &script]).env_clear().env("PATH", binary.parent().unwrap());
    shell.env("PATCHBAY_URL", &app.server.url).env("PATCHBAY_TOKEN", ADMIN_TOKEN);
    let output = shell.env("PATCHBAY_DATA_DIR", app.data_dir.path()).output().await.unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn start_runner(app: &TestApp, agent: &str, script: &str) -> Child {
    let line = ["run", "--agent", agent, "--log-level", "off", "--", "sh", "-c", script];
    app.command(&line).stdout(Stdio::null()).spawn().unwrap()
}

/// Mentions the bot, and gives the reply, which must go to the chat that asked.
async fn reply_to(app: &TestApp, chat: &str, text: &str, overrides: Value) -> String {
    app.route(chat, text, merge_json(json!({ "isMention": true }), overrides.clone())).await;
    let platform = chat.split(':').next().unwrap();
    let reply = wait_until(text, async || app.claim_outbound(platform).await.pop()).await;
    let account = overrides["account"].as_str().unwrap_or("default");
    assert_eq!((&reply["chat"], &reply["account"]), (&json!(chat), &json!(account)));
    app.ack(&reply).await;
    as_string(&reply["text"])
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_personal_a_work_and_a_public_agent_share_nothing() {
    let app = TestApp::empty().await;
    // What `init` and the pairing code leave.
    for line in [
        "agent create personal",
        "agent create support",
        "wire tg:42 personal",
        "person grant tg:42 owner",
    ] {
        app.cli(line).await;
    }
    assert_contains_all(&follow(&app, "A personal").await, &["They share: level 3"]);
    let _runners =
        ["personal", "work", "support"].map(|agent| start_runner(&app, agent, TELLS_ALL));

    let customer = |id| json!({ "sender": id, "account": "support", "isGroup": false });
    for (chat, text, from, reply) in [
        ("tg:42", "dentist", json!({ "sender": "42" }), "personal: dentist /"),
        ("tg:-500", "roadmap", json!({ "sender": "42" }), "work: roadmap /"),
        ("tg:-500", "budget", json!({ "sender": "43" }), "/ roadmap"),
        ("tg:77", "card", customer("77"), "support: card /"),
        ("tg:78", "refund", customer("78"), "support: refund /"),
        ("tg:42", "again", json!({ "sender": "42" }), "again / dentist"),
    ] {
        let told = reply_to(&app, chat, text, from).await;
        assert!(told.ends_with(reply), "{text}: {told}");
    }
    let colleague = json!({ "sender": "43", "isMention": true });
    assert_eq!(app.route("tg:42", "hello", colleague).await["outcome"], "HELD");
}

#[tokio::test]
#[ignore = "needs bubblewrap"]
async fn a_team_has_one_conversation_and_its_confidential_channel_does_not_leak() {
    let app = TestApp::empty().await;
    app.cli("agent create team").await;
    assert_contains_all(&follow(&app, "Slack and GitHub").await, &["They share: level 3"]);
    assert_contains_all(&app.cli("chat compare slack:C0ENG github:acme/shop").await, &["level 1"]);
    let _runners = ["team", "hr"].map(|agent| start_runner(&app, agent, TELLS_ALL));

    let mistake = app.try_cli("wire slack:C0HR team --mode agent-shared --session-name shop").await;
    assert_contains_all(&mistake.stderr, &["New isolation findings", "ceiling"]);
    let owner = json!({ "sender": "U1" });
    assert_eq!(reply_to(&app, "slack:C0HR", "salaries", owner.clone()).await, "hr: salaries /");
    app.route("slack:C0ENG", "flaky", owner).await;
    let as_github_sends = json!({ "sender": "583231", "senderName": "octocat" });
    let told = reply_to(&app, "github:acme/shop", "why", as_github_sends).await;
    assert_eq!(told, "team: flaky why /");
}

#[tokio::test]
async fn an_operator_follows_a_message_through_each_stage_on_the_command_line() {
    let app = TestApp::new().await;
    let send = async |text| {
        let overrides = json!({ "sender": "7", "isMention": text != "unaddressed" });
        format!("explain {}", as_string(&app.route("tg:1", text, overrides).await["messageId"]))
    };
    let assert_prints = async |line: &str, parts: &[&str]| {
        assert_contains_all(&app.try_cli(line).await.stdout, parts)
    };

    assert_prints(&send("anyone?").await, &["patchbay wire"]).await;
    app.cli("wire tg:1 wren").await;
    let asked = send("hello?").await;
    assert_prints(&asked, &["patchbay approval list"]).await;
    app.cli(&format!("approval approve {}", app.query_column("approvals", "id").await[0])).await;
    assert_prints(&send("unaddressed").await, &["patchbay wiring edit CHAT wren --engage"]).await;
    assert_prints(&asked, &["wren: No worker has claimed it"]).await;
    assert_prints("session list --waiting", &["wren"]).await;

    let turn = app.claim_single_turn("wren").await;
    assert_prints(&asked, &["has not finished"]).await;
    let fail = r#"mutation { failTurn(id: $id, retry: false, report: {log: "start\nno credit\n"}) { id } }"#;
    app.execute_with_id(turn["id"].clone(), fail).await;
    assert_prints(&asked, &["failed for good", "  no credit", "patchbay failure list"]).await;
    app.cli("failure retry --all").await;
    assert_prints(&asked, &["No worker has claimed it"]).await;

    let turn = app.claim_single_turn("wren").await;
    let session = as_string(&turn["session"]["id"]);
    app.execute_with_id(
        &*session,
        "mutation { raiseTaint(sessionId: $id, level: INTERNAL) { id } }",
    )
    .await;
    app.complete(&turn, json!([{ "text": "secret" }])).await;
    assert_prints(&asked, &["until the session is reset"]).await;
    app.cli(&format!("session reset {session}")).await;

    let silent = send("thanks").await;
    app.complete(&app.claim_single_turn("wren").await, json!([])).await;
    let answered = send("and now?").await;
    app.complete(&app.claim_single_turn("wren").await, json!([{ "text": "yes" }])).await;
    assert_prints(&answered, &["in the outbox"]).await;
    // The notices about the approval and the dead turn come first.
    while let Some(reply) = app.claim_outbound("telegram").await.pop() {
        app.ack(&reply).await;
    }
    assert_prints(&answered, &["The reply was sent."]).await;
    assert_prints(&silent, &["finished without a reply"]).await;
}

#[tokio::test]
async fn operator_finds_and_fixes_the_cause_in_sql() {
    let app = TestApp::empty().await;
    let page = std::fs::read_to_string(in_project("docs/schema.md")).unwrap();
    let examples = blocks(&page).into_iter().filter(|block| block.language == "sql");
    let [wire, decisions, mend, afterwards] =
        examples.map(|block| block.text).collect::<Vec<_>>().try_into().unwrap();
    let send = async || app.route("tg:-1001", "hello?", json!({ "sender": "43" })).await;

    app.db.sql(&wire).await;
    send().await;
    assert_eq!(app.db.sql(&decisions).await, ["dropped"]);
    app.db.sql(&mend).await;
    send().await;
    assert_eq!(app.db.sql(&decisions).await, ["delivered", "dropped"]);
    assert_eq!(app.db.sql(&afterwards).await, ["no turn"]);
    app.complete(&app.claim_single_turn("desk").await, json!([{ "text": "hello" }])).await;
    assert_eq!(app.db.sql(&afterwards).await, ["completed"]);
}
