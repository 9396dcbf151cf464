//! Reads missed events from the REST API, as the payloads that their webhooks would have had.
//!
//! The list of webhook deliveries is not used, because only an admin of the repository can read it.

use std::collections::HashMap;

use async_trait::async_trait;
use chrono::{DateTime, SecondsFormat};
use entity::Millis;
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::inbound::{format_post_id, format_request_id};
use super::renames::find_repository_id;
use super::{GitHub, build_repository_path};
use crate::catch_up::{MAX_HISTORY_MESSAGES, retry_request};
use crate::connector::{FetchedHistory, History, HistoryMessage};
use crate::decode::parse_rfc3339;
use crate::error::{ConnectorError, default_if_permanent};
use crate::inbox::Inbox;
use patchbay_core::routing::SECOND;

const PAGE_SIZE: usize = 100;
/// The time of an issue event can differ from `updated_at` in its webhook by this many seconds.
const REQUEST_TIME_TOLERANCE: i64 = 5;

impl GitHub {
    async fn get_with_retry<T: DeserializeOwned>(
        &self,
        repository: &str,
        subpath: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, ConnectorError> {
        let repository_path = build_repository_path(repository)?;
        let path: Vec<_> =
            repository_path.iter().map(String::as_str).chain(subpath.iter().copied()).collect();
        retry_request(|| self.call(self.client.build_request(Method::GET, &path).query(query)))
            .await
    }

    /// Returns the repository of the chat `name`, even if another repository now has that name.
    async fn fetch_repository(&self, name: &str, inbox: &Inbox) -> Result<Value, ConnectorError> {
        let repository: Value = default_if_permanent(self.get_with_retry(name, &[], &[]).await)?;
        match find_repository_id(inbox, name).await? {
            id if repository.is_null() => Ok(json!({ "id": id, "full_name": name })),
            Some(id) if repository["id"] != id => {
                self.get_with_retry(&format!("{name}#{id}"), &[], &[]).await
            }
            _ => Ok(repository),
        }
    }
}

/// The state of one pass over one repository.
struct RepositoryReader<'a> {
    github: &'a GitHub,
    repository: Value,
    since: Millis,
    history: FetchedHistory,
}

impl RepositoryReader<'_> {
    async fn get<T: DeserializeOwned>(
        &self,
        subpath: &[&str],
        query: &[(&str, &str)],
    ) -> Result<T, ConnectorError> {
        let name = self.repository["full_name"].as_str().unwrap_or_default();
        self.github.get_with_retry(name, subpath, query).await
    }

    /// Fetches the pages of a list. If `order_field` is set, the list is in descending order of
    /// that time, and ends at `since`.
    async fn fetch_list(
        &mut self,
        subpath: &[&str],
        query: &[(&str, &str)],
        order_field: Option<&str>,
    ) -> Result<Vec<Value>, ConnectorError> {
        let (mut items, page_size) = (Vec::new(), PAGE_SIZE.to_string());
        for page_number in 1..=MAX_HISTORY_MESSAGES / PAGE_SIZE {
            let page_number = page_number.to_string();
            let query = [query, &[("per_page", &page_size), ("page", &page_number)]].concat();
            let page: Vec<Value> = self.get(subpath, &query).await?;
            let oldest_time = order_field.and_then(|field| parse_rfc3339(&page.last()?[field]));
            let is_last_page =
                page.len() < PAGE_SIZE || oldest_time.is_some_and(|time| time < self.since);
            items.extend(page);
            if is_last_page {
                return Ok(items);
            }
        }
        self.history.is_truncated = true;
        Ok(items)
    }

    /// Fetches the items of a list that were updated from `since` on, oldest first.
    async fn fetch_updated(&mut self, subpath: &[&str]) -> Result<Vec<Value>, ConnectorError> {
        let since = DateTime::from_timestamp_millis(self.since - SECOND).unwrap_or_default();
        let since = since.to_rfc3339_opts(SecondsFormat::Secs, true);
        let query = [
            ("since", since.as_str()),
            ("state", "all"),
            ("sort", "updated"),
            ("direction", "desc"),
        ];
        let mut items = self.fetch_list(subpath, &query, None).await?;
        items.reverse();
        Ok(items)
    }

    fn build_payload(
        &self,
        event_name: &str,
        action: &str,
        sender: &Value,
        fields: &Value,
    ) -> Value {
        let mut payload = fields.clone();
        payload["action"] = action.into();
        payload["sender"] = sender.clone();
        payload["repository"] = self.repository.clone();
        json!({ "event": event_name, "payload": payload })
    }

    /// Adds `post`. `fields` are the parts of the payload that hold it and its subject.
    fn add_post(&mut self, event_name: &str, action: &str, post: &Value, fields: &Value) {
        let sent_at = parse_rfc3339(&post["created_at"]).or(parse_rfc3339(&post["submitted_at"]));
        // A pending review has no time.
        let Some(sent_at) = sent_at else { return };
        // An issue's `updated_at` also changes with each comment and label.
        let edited_at = parse_rfc3339(&post["updated_at"])
            .filter(|time| *time > sent_at && event_name.ends_with("_comment"));
        let build_payload = |action| self.build_payload(event_name, action, &post["user"], fields);
        let message = HistoryMessage {
            external_ids: vec![format_post_id(event_name, &post["id"])],
            sent_at,
            payload: build_payload(action),
            edit: edited_at.map(|time| (time, build_payload("edited"))),
        };
        self.history.messages.push(message);
    }

    /// Adds opened issues and pull requests, and reviews. Returns the pull requests by number.
    async fn read_subjects(&mut self) -> Result<HashMap<String, Value>, ConnectorError> {
        let mut pull_requests = HashMap::new();
        for issue in default_if_permanent(self.fetch_updated(&["issues"]).await)? {
            if issue["pull_request"].is_null() {
                self.add_post("issues", "opened", &issue, &json!({ "issue": issue }));
                continue;
            }
            // A pull request's id differs from the id of its issue.
            let number = issue["number"].to_string();
            let pull: Value = default_if_permanent(self.get(&["pulls", &number], &[]).await)?;
            self.add_post("pull_request", "opened", &pull, &json!({ "pull_request": pull }));
            let reviews = self.fetch_list(&["pulls", &number, "reviews"], &[], None).await;
            for review in default_if_permanent(reviews)? {
                let fields = json!({ "pull_request": pull, "review": review });
                self.add_post("pull_request_review", "submitted", &review, &fields);
            }
            pull_requests.insert(number, pull);
        }
        Ok(pull_requests)
    }

    async fn read_comments(
        &mut self,
        event_name: &str,
        collection: &str,
        url_field: &str,
    ) -> Result<(), ConnectorError> {
        for comment in self.fetch_updated(&[collection, "comments"]).await? {
            let url = comment[url_field].as_str().unwrap_or_default();
            let number = url.rsplit('/').next().and_then(|number| number.parse::<u64>().ok());
            // Only the number of a comment's subject is used.
            let fields = json!({ "issue": { "id": 0, "number": number }, "comment": comment });
            self.add_post(event_name, "created", &comment, &fields);
        }
        Ok(())
    }

    /// Adds assignments and review requests.
    async fn read_requests(
        &mut self,
        pull_requests: &HashMap<String, Value>,
    ) -> Result<(), ConnectorError> {
        for event in self.fetch_list(&["issues", "events"], &[], Some("created_at")).await? {
            let action = event["event"].as_str().unwrap_or_default();
            let sender = match action {
                "assigned" => event.get("assigner").unwrap_or(&event["actor"]),
                "review_requested" => event.get("review_requester").unwrap_or(&event["actor"]),
                _ => continue,
            };
            let Some(sent_at) = parse_rfc3339(&event["created_at"]) else { continue };
            let pull_request = pull_requests.get(&event["issue"]["number"].to_string());
            let Value::Object(mut subject) = pull_request.unwrap_or(&event["issue"]).clone() else {
                continue;
            };
            subject.insert("updated_at".to_owned(), event["created_at"].clone());
            let fields = json!({
                "issue": subject,
                "assignee": event["assignee"],
                "requested_reviewer": event["requested_reviewer"],
            });
            let external_ids = (-REQUEST_TIME_TOLERANCE..=REQUEST_TIME_TOLERANCE)
                .map(|offset| format_request_id(&fields["issue"]["id"], sent_at / SECOND + offset))
                .collect();
            let payload = self.build_payload("issues", action, sender, &fields);
            self.history.messages.push(HistoryMessage {
                external_ids,
                sent_at,
                payload,
                edit: None,
            });
        }
        Ok(())
    }
}

#[async_trait]
impl History for GitHub {
    /// The token's other repositories are not read, because they may have no webhook.
    async fn list_sources(
        &self,
        stored_chats: Vec<String>,
        _since: Millis,
        _inbox: &Inbox,
    ) -> Result<Vec<String>, ConnectorError> {
        Ok(stored_chats)
    }

    async fn fetch_messages(
        &self,
        name: &str,
        since: Millis,
        inbox: &Inbox,
    ) -> Result<FetchedHistory, ConnectorError> {
        let repository = self.fetch_repository(name, inbox).await?;
        let fields = ["id", "full_name", "owner", "created_at"];
        let repository = fields.into_iter().map(|key| (key, repository[key].clone())).collect();
        let mut reader = RepositoryReader {
            github: self,
            repository,
            since,
            history: FetchedHistory::default(),
        };
        let pull_requests = reader.read_subjects().await?;
        reader.read_comments("issue_comment", "issues", "issue_url").await?;
        let event_name = "pull_request_review_comment";
        default_if_permanent(reader.read_comments(event_name, "pulls", "pull_request_url").await)?;
        default_if_permanent(reader.read_requests(&pull_requests).await)?;
        Ok(reader.history)
    }
}
