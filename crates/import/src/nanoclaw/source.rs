//! The tables of NanoClaw's central database, across its versions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::ensure;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::sqlite::Snapshot;

pub struct Source {
    pub agents: Vec<AgentRow>,
    pub chats: Vec<ChatRow>,
    pub wirings: Vec<WiringRow>,
    pub users: Vec<UserRow>,
    /// `user_roles` and `agent_group_members`.
    pub grants: Vec<GrantRow>,
    pub destinations: Vec<DestinationRow>,
    pub approved_links: Vec<ApprovedLinkRow>,
    pub containers: Vec<ContainerRow>,
    /// The tables and columns that contain data.
    pub used_columns: Value,
}

#[derive(Deserialize)]
pub struct AgentRow {
    pub id: String,
    pub name: Option<String>,
    #[serde(rename = "folder")]
    pub directory: String,
    #[serde(flatten)]
    pub unknown_keys: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub struct ChatRow {
    pub id: String,
    pub channel_type: String,
    pub platform_id: String,
    pub instance: Option<String>,
    pub name: Option<String>,
    pub is_group: Option<i64>,
    pub unknown_sender_policy: Option<String>,
    pub denied_at: Option<IgnoredAny>,
    pub detached_at: Option<IgnoredAny>,
    #[serde(flatten)]
    pub unknown_keys: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
pub struct WiringRow {
    pub messaging_group_id: String,
    pub agent_group_id: String,
    pub session_mode: Option<String>,
    pub priority: Option<i32>,
    pub threads: Option<i64>,
    pub engage_mode: Option<String>,
    pub engage_pattern: Option<String>,
    pub sender_scope: Option<String>,
    pub ignored_message_policy: Option<String>,
    pub trigger_rules: Option<String>,
    pub response_scope: Option<String>,
    #[serde(flatten)]
    pub unknown_keys: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
pub struct UserRow {
    pub id: String,
    pub display_name: Option<String>,
}

#[derive(Deserialize)]
pub struct GrantRow {
    pub user_id: String,
    /// Unset for a member.
    pub role: Option<String>,
    pub agent_group_id: Option<String>,
}

#[derive(Deserialize)]
pub struct DestinationRow {
    pub agent_group_id: String,
    pub target_type: String,
    pub target_id: String,
}

/// A link on which each message needs a person's approval.
#[derive(Deserialize)]
pub struct ApprovedLinkRow {
    pub from_agent_group_id: String,
    pub to_agent_group_id: String,
}

#[derive(Deserialize)]
pub struct ContainerRow {
    pub agent_group_id: String,
    pub model: Option<String>,
    #[serde(flatten)]
    pub unknown_keys: BTreeMap<String, Value>,
}

pub async fn read(path: &Path) -> anyhow::Result<Source> {
    let mut database = Snapshot::open(path).await?;
    ensure!(
        database.has_table("messaging_group_agents"),
        "{} is not the central database of NanoClaw v2, which is usually data/v2.db",
        path.display()
    );
    let mut grants = database.read_rows("user_roles").await?;
    grants.extend(database.read_rows::<GrantRow>("agent_group_members").await?);
    Ok(Source {
        agents: database.read_rows("agent_groups").await?,
        chats: database.read_rows("messaging_groups").await?,
        wirings: database.read_rows("messaging_group_agents").await?,
        users: database.read_rows("users").await?,
        grants,
        destinations: database.read_rows("agent_destinations").await?,
        approved_links: database.read_rows("agent_message_policies").await?,
        containers: database.read_rows("container_configs").await?,
        used_columns: database.list_used_columns().await?,
    })
}
