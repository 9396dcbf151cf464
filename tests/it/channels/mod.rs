//! The built-in connectors, each against a mock server for its platform on loopback.

mod accounts;
mod agents;
mod albums;
mod attachments;
mod buttons;
mod catch_up;
mod content;
mod discord;
mod drafts;
mod email;
pub mod end_to_end;
mod failed_events;
mod files;
mod github;
mod id_changes;
mod letter_case;
mod linear;
mod mock_history;
mod mock_server;
mod pairing;
mod payloads;
mod platforms;
mod references;
mod sending;
mod setup_problems;
mod slack;
mod telegram;
mod webhook;
mod whatsapp;

use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use patchbay_store::clock::Clock;
use patchbay_workspace::data_dir::write_private;
use serde_json::{Value, json};
use tempfile::TempDir;

use self::mock_server::MockServer;
use self::platforms::{Platform, SECRET, TOKEN};
use crate::support::{TestApp, TestDatabase, as_array, as_string, wait_until};

/// A server with one account, whose every message wakes the agent `wren`.
pub struct ConnectorFixture {
    pub app: TestApp,
    pub platform: MockServer,
}

/// Writes `patchbay.toml`, and the files `token` and `secret` that it may name.
pub fn write_config(directory: &Path, toml: &str) {
    std::fs::create_dir_all(directory).unwrap();
    for (name, content) in [("token", TOKEN), ("secret", SECRET), ("patchbay.toml", toml)] {
        write_private(&directory.join(name), content).unwrap();
    }
}

pub async fn start_node(toml: &str, db: Arc<TestDatabase>, clock: Clock) -> TestApp {
    let directory = TempDir::new().unwrap();
    write_config(&directory.path().join("data"), toml);
    TestApp::on(db, clock, Arc::new(directory)).await
}

impl ConnectorFixture {
    pub async fn start(platform: &Platform) -> Self {
        Self::start_with(platform, |toml| toml).await
    }

    pub async fn start_with(platform: &Platform, edit: impl FnOnce(String) -> String) -> Self {
        let mock_server = MockServer::start(platform.handler).await;
        let toml = edit(platform.format_account("default", &mock_server));
        Self::start_on(mock_server, &toml).await
    }

    pub async fn start_on(mock_server: MockServer, toml: &str) -> Self {
        let app =
            start_node(toml, Arc::new(TestDatabase::migrated().await), Clock::default()).await;
        app.create_agent("wren", json!({})).await;
        let rules = json!({ "engage": "ALWAYS", "whenIgnored": "ACCUMULATE", "allowBots": true, "debounceMs": 0 });
        app.create_rule("wren", json!({ "triggerRules": rules })).await;
        Self { app, platform: mock_server }
    }

    /// Oldest first.
    pub async fn list_messages(&self) -> Vec<Value> {
        let query =
            "{ messages(first: 100) { nodes { id externalId chat account threadId threadRoot sender senderName
            senderRoles space text isMention isGroup isBot contextOnly outcome sentAt
            attachments { name mimeType url fileId } messagingGroup { id name } } } }";
        as_array(&self.gql(query, json!({})).await["nodes"]).into_iter().rev().collect()
    }

    pub async fn wait_for_messages(&self, count: usize) -> Vec<Value> {
        let poll = async || Some(self.list_messages().await).filter(|found| found.len() >= count);
        let messages = wait_until(&format!("{count} messages"), poll).await;
        assert_eq!(messages.len(), count, "{messages:#?}");
        messages
    }

    pub async fn wait_for_turn(&self) -> Value {
        wait_until("a turn", async || self.claim("wren").await.pop()).await
    }

    /// Routes a message through the API, and claims its turn.
    pub async fn start_turn(&self, chat: &str, fields: Value) -> Value {
        self.route(chat, "question", fields).await;
        self.wait_for_turn().await
    }

    /// Completes `turn` with one reply, and waits until all of it is sent.
    pub async fn complete_and_send(&self, turn: &Value, reply: Value) {
        for reply in self.complete(turn, json!([reply])).await {
            self.wait_until_sent(&as_string(&reply["id"])).await;
        }
    }

    /// Queues a reply, and returns its id.
    pub async fn send_operator_reply(
        &self,
        chat: &str,
        thread: Option<&str>,
        text: &str,
    ) -> String {
        if self
            .gql("query($c: String!) { messagingGroup(chat: $c) { id } }", json!({ "c": chat }))
            .await
            .is_null()
        {
            self.create_chat(chat, json!({})).await;
        }
        let query = "mutation($i: OperatorReplyInput!) { sendOperatorReply(input: $i) { id } }";
        as_string(
            &self
                .gql(query, json!({ "i": { "chat": chat, "threadId": thread, "text": text } }))
                .await["id"],
        )
    }

    pub async fn wait_for_reply(&self, id: &str, expected: Value) -> Value {
        let query = "query($i: ID!) { outboundMessage(id: $i) { status attempts partsSent error externalId } }";
        let matches = async || {
            Some(self.gql(query, json!({ "i": id })).await)
                .filter(|reply| has_fields(reply, &expected))
        };
        wait_until(&format!("a reply with {expected}"), matches).await
    }

    pub async fn wait_until_sent(&self, id: &str) -> Value {
        self.wait_for_reply(id, json!({ "status": "SENT" })).await
    }

    pub async fn wait_for_connector(&self, account: &str, state: &str, error: &str) -> Value {
        let query = "{ connectors { channelType account state botName lastError } }";
        let matches = |one: &Value| {
            one["account"] == account
                && one["state"] == state
                && one["lastError"].as_str().unwrap_or("").contains(error)
        };
        let found = async || as_array(&self.gql(query, json!({})).await).into_iter().find(matches);
        wait_until(&format!("{account} to be {state} with {error:?}"), found).await
    }

    /// Waits until exactly `count` failed events are listed, none of them pending. Newest first.
    pub async fn wait_for_failed_events(&self, count: usize) -> Vec<Value> {
        let query =
            "{ failedEvents(first: 100) { nodes { id status sender payload error attempts } } }";
        let poll = async || {
            let events = as_array(&self.execute(query).await["nodes"]);
            let is_settled = events.iter().all(|event| event["status"] == "FAILED");
            (is_settled && events.len() == count).then_some(events)
        };
        wait_until(&format!("{count} failed events"), poll).await
    }

    pub async fn retry_failed_event(&self, event: &Value) {
        let mutation = "mutation { retryFailedEvents(ids: [$id]) { status } }";
        assert_eq!(
            self.execute_with_id(event["id"].clone(), mutation).await[0]["status"],
            "PENDING"
        );
    }

    pub async fn restart(self) -> Self {
        Self { app: self.app.restart().await, ..self }
    }

    /// While the table is renamed, no message can be committed.
    pub async fn set_storage_available(&self, is_available: bool) {
        let (from, to) =
            if is_available { ("renamed", "deliveries") } else { ("deliveries", "renamed") };
        self.db.sql(&format!("ALTER TABLE {from} RENAME TO {to}")).await;
    }
}

impl Deref for ConnectorFixture {
    type Target = TestApp;

    fn deref(&self) -> &TestApp {
        &self.app
    }
}

fn has_fields(value: &Value, fields: &Value) -> bool {
    match fields.as_object() {
        Some(fields) => fields.iter().all(|(key, field)| has_fields(&value[key], field)),
        None => value == fields,
    }
}

/// Asserts that `value` has these fields, among others.
#[track_caller]
pub fn assert_has_fields(value: &Value, fields: Value) {
    assert!(has_fields(value, &fields), "expected {fields:#}\nin {value:#}");
}
