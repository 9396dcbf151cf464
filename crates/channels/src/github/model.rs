//! The fields of GitHub's webhook payloads that the connector reads.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::decode::Lenient;

#[derive(Deserialize)]
pub struct Payload {
    pub action: String,
    pub repository: Repository,
    pub sender: User,
    #[serde(alias = "pull_request", alias = "discussion")]
    pub issue: Option<Post>,
    #[serde(alias = "review")]
    pub comment: Option<Post>,
    pub requested_reviewer: Option<User>,
    pub assignee: Option<User>,
    #[serde(default)]
    pub changes: Value,
}

#[derive(Deserialize)]
pub struct Repository {
    pub id: Option<u64>,
    pub full_name: String,
    #[serde(default, with = "Lenient")]
    pub owner: Option<Identified>,
    #[serde(default, with = "Lenient")]
    pub created_at: Option<DateTime<Utc>>,
}

#[derive(Deserialize)]
pub struct User {
    pub id: u64,
    pub login: String,
    #[serde(rename = "type")]
    pub kind: Option<String>,
}

/// An issue, a pull request, a discussion, a comment or a review.
#[derive(Deserialize)]
pub struct Post {
    pub id: u64,
    pub number: Option<u64>,
    pub title: Option<String>,
    pub body: Option<String>,
    #[serde(default, with = "Lenient")]
    pub user: Option<Identified>,
    pub author_association: Option<String>,
    pub commit_id: Option<String>,
    /// On a review comment: the first comment of its thread.
    pub in_reply_to_id: Option<u64>,
    pub path: Option<String>,
    pub line: Option<u64>,
    #[serde(default, with = "Lenient")]
    pub state: Option<String>,
    pub submitted_at: Option<DateTime<Utc>>,
    pub updated_at: Option<DateTime<Utc>>,
}

impl Post {
    pub fn is_by(&self, user: &User) -> bool {
        self.user.as_ref().is_some_and(|author| author.id == user.id)
    }
}

/// Any object of which only the id is needed.
#[derive(Deserialize)]
pub struct Identified {
    pub id: u64,
}

#[derive(Deserialize)]
pub struct ErrorResponse {
    pub message: String,
}
