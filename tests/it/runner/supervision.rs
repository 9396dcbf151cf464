//! The agents that `patchbay serve` runs.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::channels::end_to_end::start_server;
use crate::channels::write_config;
use crate::support::{ADMIN_TOKEN, Api, TestDatabase, assert_contains_all, patchbay_command};

fn format_agent(slug: &str, script: &str) -> String {
    format!("[agents.{slug}]\ncommand = ['sh', '-c', '{script}']\nsandbox = 'none'\n")
}

/// Returns the agent's status, once its state or its error contains `expected`.
async fn wait_for_status(api: &Api, slug: &str, expected: &str) -> Value {
    wait_until(&format!("{slug}: {expected}"), async || {
        let agents =
            api.gql("{ supervisedAgents { agent state restartCount lastError } }", json!({})).await;
        as_array(&agents)
            .into_iter()
            .find(|it| it["agent"] == slug && it.to_string().contains(expected))
    })
    .await
}

async fn ask_agent(api: &Api) -> String {
    api.route("tg:1", "Hello?", json!({})).await;
    let reply = wait_until("a reply", async || api.claim_outbound("tg").await.pop()).await;
    api.ack(&reply).await;
    as_string(&reply["text"])
}

#[tokio::test]
async fn server_restarts_a_failing_agent_follows_the_file_and_reports_each_state() {
    let (directory, db) = (tempfile::tempdir().unwrap(), TestDatabase::migrated().await);
    let directory = directory.path();
    let invalid = format_agent("moss", "true") + "timeuot = '1m'\n";
    write_config(
        directory,
        &(format_agent("wren", "echo $KEY") + "env.KEY = { file = 'secret' }\n" + &invalid),
    );
    let (mut server, url) = start_server(directory, &db, "127.0.0.1:0").await;
    let api = Api::new(&url, ADMIN_TOKEN);
    wait_for_status(&api, "moss", "unknown setting").await;
    wait_for_status(&api, "wren", "there is no agent").await;
    api.create_agent("wren", json!({})).await;
    api.create_rule("wren", json!({})).await;
    assert_ne!(wait_for_status(&api, "wren", "RUNNING").await["restartCount"], 0);
    assert_eq!(ask_agent(&api).await, "the-shared-secret");

    let mut doctor = patchbay_command(&["doctor", "--url", &url]);
    let output = doctor.env("PATCHBAY_TOKEN", ADMIN_TOKEN).output().await.unwrap();
    assert_eq!(output.status.code(), Some(6));
    assert_contains_all(
        &String::from_utf8_lossy(&output.stdout),
        &["wren is running", "moss is failing", "timeuot"],
    );

    write_config(directory, &format_agent("wren", "echo changed"));
    wait_until("only the new agent", async || {
        db.sql("SELECT agent_slug FROM supervised_agents").await == ["wren"]
    })
    .await;
    assert_eq!(ask_agent(&api).await, "changed");
    write_config(directory, &format_agent("wren", "exit 1"));
    std::fs::set_permissions(directory.join("patchbay.toml"), PermissionsExt::from_mode(0o666))
        .unwrap();
    wait_for_status(&api, "wren", "chmod o-w").await;
    stop_runner(&mut server).await;
    assert_eq!(db.sql("SELECT state FROM supervised_agents").await, ["stopped"]);
}
