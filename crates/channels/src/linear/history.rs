//! Reads missed issues and comments from the API, and gives them the form of webhook payloads.

use async_trait::async_trait;
use chrono::DateTime;
use entity::Millis;
use serde_json::{Value, json};

use super::Linear;
use super::inbound::format_external_id;
use crate::catch_up::{MAX_HISTORY_MESSAGES, retry_request};
use crate::connector::{FetchedHistory, History, HistoryMessage};
use crate::decode::{get_elements, parse_rfc3339};
use crate::error::ConnectorError;
use crate::inbox::Inbox;

const ISSUES_QUERY: &str = "query($team: String!, $since: DateTimeOrDuration!, $after: String) {
    organization { id }
    page: issues(first: 50, after: $after, filter: { team: { key: { eq: $team } }, createdAt: { gte: $since } }) {
        nodes {
            id identifier title description createdAt updatedAt team { id key name }
            assignee { id } delegate { id } user: creator { id name } externalUser: externalUserCreator { id name }
        }
        pageInfo { hasNextPage endCursor }
    }
}";
const COMMENTS_QUERY: &str = "query($team: String!, $since: DateTimeOrDuration!, $after: String) {
    organization { id }
    page: comments(first: 50, after: $after, filter: { issue: { team: { key: { eq: $team } } }, updatedAt: { gte: $since } }) {
        nodes {
            id body createdAt updatedAt editedAt parentId parent { user { id } }
            issue { id identifier team { id key name } } user { id name } externalUser { id name }
        }
        pageInfo { hasNextPage endCursor }
    }
}";

#[async_trait]
impl History for Linear {
    /// The token may see teams that the webhook does not cover, so only stored chats are read.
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
        team_key: &str,
        since: Millis,
        _inbox: &Inbox,
    ) -> Result<FetchedHistory, ConnectorError> {
        let since = DateTime::from_timestamp_millis(since).unwrap_or_default().to_rfc3339();
        let mut history = FetchedHistory::default();
        for (entity_type, query) in [("Issue", ISSUES_QUERY), ("Comment", COMMENTS_QUERY)] {
            let (mut variables, mut count) = (json!({ "team": team_key, "since": since }), 0);
            loop {
                let data = retry_request(|| self.execute(query, variables.clone())).await?;
                let (nodes, page_info) =
                    (get_elements(&data["page"]["nodes"]), &data["page"]["pageInfo"]);
                let convert = |node| convert_node(entity_type, node, &data["organization"]["id"]);
                history.messages.extend(nodes.iter().filter_map(convert));
                count += nodes.len();
                let has_next_page = page_info["hasNextPage"] == true && !nodes.is_empty();
                if !has_next_page || count >= MAX_HISTORY_MESSAGES {
                    history.is_truncated |= has_next_page;
                    break;
                }
                variables["after"] = page_info["endCursor"].clone();
            }
        }
        Ok(history)
    }
}

fn convert_node(
    entity_type: &str,
    node: &Value,
    organization_id: &Value,
) -> Option<HistoryMessage> {
    let mut data = node.clone();
    for field in ["user", "assignee", "delegate"] {
        data[format!("{field}Id")] = node[field]["id"].clone();
    }
    data["parent"] = json!({ "userId": node["parent"]["user"]["id"] });
    let actor_type = ["user", "externalUser"].into_iter().find(|field| node[field].is_object());
    let actor =
        actor_type.map(|it| json!({ "type": it, "id": node[it]["id"], "name": node[it]["name"] }));
    let build_payload = |action: &str| {
        json!({
            "type": entity_type, "action": action, "actor": actor, "data": data,
            "organizationId": organization_id, "updatedFrom": { "body": null },
        })
    };
    Some(HistoryMessage {
        external_ids: vec![format_external_id(entity_type, node["id"].as_str()?)],
        sent_at: parse_rfc3339(&node["createdAt"])?,
        payload: build_payload("create"),
        edit: parse_rfc3339(&node["editedAt"]).map(|time| (time, build_payload("update"))),
    })
}
