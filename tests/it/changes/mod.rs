//! Replay, history, revert and isolation policies.

mod command_line;
mod policies;
mod policy_property;
mod replay;
mod replay_property;
mod revert;
mod revert_property;

use patchbay_client::ClientError;
use serde_json::{Value, json};

use crate::support::*;

async fn get_revision(api: &Api) -> i64 {
    let newest = api.execute("{ auditLog(first: 1) { nodes { revision } } }").await;
    newest["nodes"][0]["revision"].as_i64().unwrap()
}

async fn export_topology(api: &Api, revision: Option<i64>) -> String {
    let query = "query($r: Int) { exportTopology(revision: $r) }";
    as_string(&api.gql(query, json!({ "r": revision })).await)
}

/// `changes` is one `ChangeInput`, or a list of them.
async fn try_apply(api: &Api, changes: Value) -> Result<Value, ClientError> {
    let mutation = "mutation($c: [ChangeInput!]!) { applyChanges(changes: $c) }";
    api.try_gql(mutation, json!({ "c": changes })).await
}

async fn apply(api: &Api, changes: Value) {
    try_apply(api, changes).await.unwrap();
}

/// `arguments` are those of `revertChanges`.
async fn try_revert(api: &Api, arguments: String) -> Result<Value, ClientError> {
    let fields = "digest unrecoverable deletedSessions changes { action kind name }";
    api.try_gql(&format!("mutation {{ revertChanges({arguments}) {{ {fields} }} }}"), json!({}))
        .await
}

#[track_caller]
fn assert_error(result: Result<Value, ClientError>, code: &str, text: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.code(), Some(code), "{error}");
    assert_contains_all(&error.to_string(), &[text]);
}

/// Returns SQL that wires `agent` to the chat at `address`, to wake on every message.
fn build_wiring_sql(agent: &str, address: &str) -> String {
    let (platform, id) = address.split_once(':').unwrap();
    format!(
        r#"INSERT INTO messaging_group_agents (agent_group_id, messaging_group_id, trigger_rules)
           SELECT a.id, m.id, '{{"engage": "always"}}' FROM agent_groups a, messaging_groups m
           WHERE a.slug = '{agent}' AND m.channel_type = '{platform}' AND m.platform_id = '{id}'"#
    )
}

fn build_alias_sql(chat: &str, alias: &str) -> String {
    let [(platform, id), (alias_platform, alias_id)] =
        [chat, alias].map(|it| it.split_once(':').unwrap());
    format!(
        "INSERT INTO chat_aliases (messaging_group_id, channel_type, platform_id)
         SELECT id, '{alias_platform}', '{alias_id}' FROM messaging_groups
         WHERE channel_type = '{platform}' AND platform_id = '{id}'"
    )
}

fn build_link_sql(from: &str, to: &str) -> String {
    format!(
        "INSERT INTO agent_links (from_agent_group_id, to_agent_group_id)
         SELECT a.id, b.id FROM agent_groups a, agent_groups b WHERE a.slug = '{from}' AND b.slug = '{to}'"
    )
}

fn build_wiring(agent: &str, chat: &str, overrides: Value) -> Value {
    let always = json!({ "agent": agent, "chat": chat, "triggerRules": { "engage": "ALWAYS" } });
    json!({ "createWiring": merge_json(always, overrides) })
}
