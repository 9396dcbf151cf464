//! The fields of Linear's webhook payloads that routing depends on. Each type has the name of its
//! counterpart in Linear's SDK, without `WebhookPayload`.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entity {
    pub action: String,
    pub actor: Option<Actor>,
    pub organization_id: Option<String>,
    /// The previous values of the changed fields.
    #[serde(default)]
    pub updated_from: Value,
}

#[derive(Deserialize)]
pub struct Actor {
    pub id: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
    #[serde(alias = "service")]
    pub name: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issue {
    pub id: String,
    pub identifier: String,
    pub title: String,
    pub description: Option<String>,
    pub team: TeamChild,
    pub assignee_id: Option<String>,
    pub delegate_id: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Comment {
    pub id: String,
    pub body: String,
    /// Absent for a comment on a document or a project update.
    pub issue: Option<IssueChild>,
    pub parent_id: Option<String>,
    pub parent: Option<CommentChild>,
    pub user_id: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    pub edited_at: Option<DateTime<Utc>>,
}

#[derive(Deserialize)]
pub struct IssueChild {
    pub id: String,
    pub identifier: String,
    pub team: TeamChild,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CommentChild {
    pub user_id: Option<String>,
}

#[derive(Deserialize)]
pub struct TeamChild {
    pub id: String,
    pub key: String,
    pub name: Option<String>,
}
