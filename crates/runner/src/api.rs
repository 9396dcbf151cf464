//! The runner's side of the API.

use std::time::Duration;

use entity::Classification;
use serde::de::{DeserializeOwned, IgnoredAny, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Value, json};

use patchbay_client::{Client, ClientError};
use patchbay_core::routing::message::Attachment;

use crate::Protocol;
use crate::tool_policy::ToolPolicy;

const LONG_POLL_SECONDS: u64 = 20;
/// A call without a response after this long is retried.
const CALL_TIMEOUT: Duration = Duration::from_secs(LONG_POLL_SECONDS + 10);
/// Longer than the server's own timeout for a platform.
const DOWNLOAD_TIMEOUT: Duration = Duration::from_secs(180);
const MAX_CLAIM_COUNT: usize = 20;

const TURN_FRAGMENT: &str = "fragment TurnFields on Turn {
  id attempt prompt instructions model timeZone
  tools { profile allow deny }
  session { id createdAt erasedAt taint heardStranger agentGroup { id isMain } }
  deliveries { seq wake message { id kind text chat account attachments { name mimeType fileId } } }
}";
const CLAIM_MUTATION: &str = "mutation (
  $agent: String, $limit: Int, $lease: Int, $wait: Int, $history: Int, $withHistory: Boolean!, $withState: Boolean!
) {
  claimTurns(agent: $agent, limit: $limit, leaseSeconds: $lease, waitSeconds: $wait) {
    ...TurnFields
    historyPrompt(last: $history) @include(if: $withHistory)
    stored: session @include(if: $withState) { state }
  }
}";
const STEER_MUTATION: &str = "mutation ($id: ID!, $afterSeq: Int!, $taint: Classification!, $untrusted: Boolean!) {
  steerTurn(id: $id, afterSeq: $afterSeq, taint: $taint, heardStranger: $untrusted) { ...TurnFields }
}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agent {
    pub id: String,
    pub is_main: bool,
    #[serde(default)]
    pub merged_instructions: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Turn {
    pub id: String,
    pub attempt: i32,
    pub prompt: String,
    #[serde(default)]
    pub history_prompt: String,
    pub instructions: String,
    pub model: Option<String>,
    pub time_zone: String,
    pub tools: ToolPolicy,
    pub session: Session,
    #[serde(default)]
    pub stored: StoredSession,
    deliveries: Vec<Delivery>,
}

#[derive(Default, Deserialize)]
pub struct StoredSession {
    pub state: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Session {
    pub id: String,
    pub created_at: String,
    pub erased_at: Option<chrono::DateTime<chrono::Utc>>,
    #[serde(deserialize_with = "deserialize_classification")]
    pub taint: Classification,
    #[serde(rename = "heardStranger")]
    pub has_untrusted_sender: bool,
    pub agent_group: Agent,
}

#[derive(Deserialize)]
struct Delivery {
    seq: i64,
    wake: bool,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    id: String,
    kind: String,
    /// Unset once it is erased.
    text: Option<serde::de::IgnoredAny>,
    chat: String,
    account: String,
    attachments: Vec<Attachment>,
}

/// An attachment that the server can fetch from its platform.
pub struct File {
    pub id: String,
    pub message_id: i64,
    pub index: usize,
    pub name: Option<String>,
    pub mime_type: Option<String>,
}

impl Turn {
    /// Omits erased messages, which the command cannot read.
    pub fn message_ids(&self) -> Vec<String> {
        let messages = self.deliveries.iter().map(|delivery| &delivery.message);
        messages
            .filter(|message| message.text.is_some())
            .map(|message| message.id.clone())
            .collect()
    }

    pub fn get_first_seq(&self) -> i64 {
        self.deliveries.first().map_or(0, |delivery| delivery.seq)
    }

    pub fn get_last_seq(&self) -> i64 {
        self.deliveries.last().map_or(0, |delivery| delivery.seq)
    }

    /// Whether a plain reply goes to another agent.
    pub fn is_agent_question(&self) -> bool {
        self.last_waking_message().is_some_and(|message| message.kind == "AGENT_QUESTION")
    }

    /// Oldest first.
    pub fn files(&self) -> Vec<File> {
        let files = self.deliveries.iter().flat_map(|Delivery { message, .. }| {
            message.attachments.iter().cloned().enumerate().filter_map(|(index, attachment)| {
                let Attachment { name, mime_type, file_id, .. } = attachment;
                Some(File {
                    id: file_id?,
                    message_id: message.id.parse().ok()?,
                    index,
                    name,
                    mime_type,
                })
            })
        });
        files.collect()
    }

    /// The chat that a plain reply goes to.
    pub fn chat(&self) -> Option<&str> {
        self.last_waking_message().map(|message| &*message.chat)
    }

    /// The bot that a plain reply goes through.
    pub fn account(&self) -> Option<&str> {
        self.last_waking_message().map(|message| &*message.account)
    }

    fn last_waking_message(&self) -> Option<&Message> {
        self.deliveries.iter().rfind(|delivery| delivery.wake).map(|delivery| &delivery.message)
    }
}

fn deserialize_classification<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Classification, D::Error> {
    Classification::deserialize(
        String::deserialize(deserializer)?.to_lowercase().into_deserializer(),
    )
}

/// What the dashboard shows of a run.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub exit_code: Option<i32>,
    pub log: String,
    pub session_state: Option<String>,
    #[serde(skip)]
    pub usage: Usage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Usage {
    pub input_tokens: Option<u32>,
    pub output_tokens: Option<u32>,
    pub cost_usd: Option<f64>,
}

impl Report {
    /// Adds a line from the runner after the command's own standard error.
    pub fn append_log_line(&mut self, line: &str) {
        if !self.log.is_empty() && !self.log.ends_with('\n') {
            self.log.push('\n');
        }
        self.log += &format!("patchbay: {line}\n");
    }
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    lease_seconds: u64,
}

impl Api {
    pub fn new(client: Client, lease: Duration) -> Self {
        Self { client, lease_seconds: lease.as_secs().max(1) }
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
    ) -> Result<T, ClientError> {
        tokio::time::timeout(CALL_TIMEOUT, self.client.call(query, variables))
            .await
            .map_err(|_| ClientError::Timeout)?
    }

    pub async fn fetch_agent(&self, slug: &str) -> Result<Option<Agent>, ClientError> {
        self.call(
            "query ($slug: String!) { agentGroup(slug: $slug) { id isMain mergedInstructions } }",
            json!({ "slug": slug }),
        )
        .await
    }

    pub async fn claim_turns(
        &self,
        agent: &str,
        limit: usize,
        history: u16,
        protocol: Protocol,
    ) -> Result<Vec<Turn>, ClientError> {
        // An ACP agent usually has the history already.
        let is_acp = protocol == Protocol::Acp;
        let variables = json!({
            "agent": agent, "limit": limit.min(MAX_CLAIM_COUNT), "lease": self.lease_seconds, "wait": LONG_POLL_SECONDS,
            "history": history, "withHistory": history > 0 && !is_acp, "withState": is_acp,
        });
        self.call(&format!("{CLAIM_MUTATION} {TURN_FRAGMENT}"), variables).await
    }

    /// Returns the last `count` entries before `turn` that are between these two `seq`s.
    pub async fn fetch_history(
        &self,
        turn: &Turn,
        count: u16,
        after_seq: i64,
        before_seq: i64,
    ) -> Result<String, ClientError> {
        let query = "query ($id: ID!, $count: Int, $after: Int, $before: Int) {
          turn(id: $id) { historyPrompt(last: $count, afterSeq: $after, beforeSeq: $before) }
        }";
        let variables =
            json!({ "id": turn.id, "count": count, "after": after_seq, "before": before_seq });
        let mut found: Value = self.call(query, variables).await?;
        Ok(serde_json::from_value(found["historyPrompt"].take())?)
    }

    /// Returns the `seq` of the session's newest delivery.
    pub async fn fetch_last_seq(&self, turn: &Turn) -> Result<i64, ClientError> {
        let query = "query ($id: ID!) { session(id: $id) { lastSeq } }";
        let session: Value = self.call(query, json!({ "id": turn.session.id })).await?;
        Ok(session["lastSeq"].as_i64().unwrap_or(0))
    }

    /// Adds follow-ups to `turn`, and returns it with only its deliveries after `after_seq`.
    pub async fn steer_turn(
        &self,
        turn: &Turn,
        after_seq: i64,
    ) -> Result<Option<Turn>, ClientError> {
        let variables = json!({
            "id": turn.id, "afterSeq": after_seq, "taint": turn.session.taint.as_str().to_uppercase(),
            "untrusted": turn.session.has_untrusted_sender,
        });
        self.call(&format!("{STEER_MUTATION} {TURN_FRAGMENT}"), variables).await
    }

    pub async fn record_usage(&self, turn: &Turn, usage: Usage) -> Result<Value, ClientError> {
        let query = "mutation ($id: ID!, $inputTokens: Int, $outputTokens: Int, $costUsd: Float) {
          recordUsage(turnId: $id, inputTokens: $inputTokens, outputTokens: $outputTokens, costUsd: $costUsd) {
            inputTokens outputTokens costUsd
          }
        }";
        let mut variables = json!(usage);
        variables["id"] = json!(turn.id);
        self.call(query, variables).await
    }

    pub async fn download_file(&self, file: &File) -> Result<Vec<u8>, ClientError> {
        let path = format!("/attachments/{}/{}", file.message_id, file.index);
        self.client.download(&path, DOWNLOAD_TIMEOUT).await
    }

    pub async fn upload_file(
        &self,
        turn: &Turn,
        name: &str,
        content: Vec<u8>,
    ) -> Result<String, ClientError> {
        self.client.upload_file(Some(&turn.id), name, content).await
    }

    pub async fn extend_lease(&self, turn: &Turn) -> Result<IgnoredAny, ClientError> {
        let query =
            "mutation ($id: ID!, $lease: Int) { extendTurn(id: $id, leaseSeconds: $lease) { id } }";
        self.call(query, json!({ "id": turn.id, "lease": self.lease_seconds })).await
    }

    /// Returns `false` once `turn` is cancelled, deleted or has lost its lease.
    pub async fn is_turn_leased(&self, turn: &Turn) -> Result<bool, ClientError> {
        let query = "query ($id: ID!) { turn(id: $id) { status } }";
        let found: Value = self.call(query, json!({ "id": turn.id })).await?;
        Ok(found["status"] == "LEASED")
    }

    pub async fn complete_turn(
        &self,
        turn: &Turn,
        reply: &str,
        escalates: bool,
        report: &Report,
    ) -> Result<IgnoredAny, ClientError> {
        let query = "mutation ($id: ID!, $reply: ReplyInput!, $report: RunReportInput) {
          completeTurn(id: $id, replies: [$reply], report: $report) { id }
        }";
        let reply = json!({ "text": reply, "escalate": escalates });
        self.call(query, json!({ "id": turn.id, "reply": reply, "report": report })).await
    }

    pub async fn fail_turn(
        &self,
        turn: &Turn,
        error: &str,
        should_retry: bool,
        report: &Report,
    ) -> Result<IgnoredAny, ClientError> {
        let query =
            "mutation ($id: ID!, $error: String!, $retry: Boolean!, $report: RunReportInput) {
          failTurn(id: $id, error: $error, retry: $retry, report: $report) { id }
        }";
        self.call(
            query,
            json!({ "id": turn.id, "error": error, "retry": should_retry, "report": report }),
        )
        .await
    }
}
