//! What an agent's updates add up to in one turn: the reply, the tool calls and the usage.

use std::collections::{BTreeMap, HashSet};

use agent_client_protocol::v1::schema::{
    ContentBlock, ContentChunk, SessionUpdate, ToolCallStatus, ToolCallUpdate,
};
use anyhow::ensure;
use patchbay_core::limits::MAX_TEXT_BYTES;
use patchbay_core::routing::reply::NO_REPLY;
use serde::Deserialize;
use serde_json::Value;

use crate::api::Usage;

const MAX_TOOL_CALLS: usize = 10_000;
const MAX_PROGRESS_CHARS: usize = 80;

#[derive(Default)]
pub struct ToolCall {
    pub title: String,
    pub name: Option<String>,
    pub kind: String,
    pub input: Option<Value>,
    pub status: ToolCallStatus,
    /// Whether the agent has requested permission for it.
    pub was_requested: bool,
}

impl ToolCall {
    /// Returns what a tool policy may call it. A model can influence the title, so that only stands
    /// in for a missing name.
    pub fn list_names(&self) -> [&str; 2] {
        [self.name.as_deref().unwrap_or(&self.title), &self.kind]
    }
}

#[derive(Default)]
pub struct Transcript {
    text: String,
    /// Where the agent's last message starts in `text`.
    last_message_start: usize,
    /// Where the answer to the current prompt starts in `text`.
    answer_start: usize,
    /// Whether the next text belongs to a new message.
    is_message_complete: bool,
    message_id: Option<String>,
    tool_calls: BTreeMap<String, ToolCall>,
    running_call_ids: HashSet<String>,
    /// The session's cumulative cost.
    pub session_cost_usd: f64,
    pub usage: Usage,
    /// Whether updates have reported tokens during this prompt. Its response would repeat them.
    has_token_updates: bool,
    pub omitted_block_count: usize,
}

impl Transcript {
    pub fn new(session_cost_usd: f64) -> Self {
        Self { session_cost_usd, ..Self::default() }
    }

    /// Returns the tool call that `update` changes, if any. An unknown kind of update is ignored.
    pub fn apply_update(&mut self, update: &Value) -> anyhow::Result<Option<&mut ToolCall>> {
        if matches!(update["sessionUpdate"].as_str(), Some("tool_call" | "tool_call_update")) {
            return self.update_tool_call(update).map(Some);
        }
        match SessionUpdate::deserialize(update) {
            Ok(SessionUpdate::AgentMessageChunk(chunk)) => {
                // Qwen reports each model call here.
                self.has_token_updates |= self.add_tokens(&update["_meta"]["usage"]);
                self.append_chunk(chunk)?;
            }
            Ok(SessionUpdate::TokenUsage(_)) => {
                self.has_token_updates |= self.add_tokens(&update["usage"])
            }
            Ok(SessionUpdate::UsageUpdate(usage)) => {
                if let Some(cost) =
                    usage.cost.filter(|cost| cost.currency == "USD" && cost.amount >= 0.0)
                {
                    // A lower total means that the agent has restarted its count.
                    let is_reset = cost.amount < self.session_cost_usd;
                    let increase = cost.amount - if is_reset { 0.0 } else { self.session_cost_usd };
                    *self.usage.cost_usd.get_or_insert_default() += increase;
                    self.session_cost_usd = cost.amount;
                }
            }
            Err(_) if update["sessionUpdate"] == "agent_message_chunk" => {
                anyhow::bail!("the agent sent an invalid agent_message_chunk")
            }
            _ => {}
        }
        Ok(None)
    }

    fn append_chunk(&mut self, chunk: ContentChunk) -> anyhow::Result<()> {
        let ContentBlock::Text(content) = chunk.content else {
            self.omitted_block_count += 1;
            return Ok(());
        };
        if content.text.is_empty() {
            return Ok(());
        }
        let message_id = chunk.message_id.map(|id| id.to_string());
        let is_new_message = message_id.is_some() && self.message_id != message_id;
        if (std::mem::take(&mut self.is_message_complete) || is_new_message)
            && !self.text.is_empty()
        {
            self.text.truncate(self.text.trim_end().len());
            self.text += "\n\n";
            self.last_message_start = self.text.len();
        }
        self.message_id = message_id.or(self.message_id.take());
        self.text += &content.text;
        ensure!(
            self.text.len() <= MAX_TEXT_BYTES,
            "the agent's reply exceeds {} KiB",
            MAX_TEXT_BYTES >> 10
        );
        Ok(())
    }

    /// `json` is a `ToolCallUpdate`, or a `ToolCall`, which has the same members.
    pub fn update_tool_call(&mut self, json: &Value) -> anyhow::Result<&mut ToolCall> {
        let update = ToolCallUpdate::deserialize(json);
        let ToolCallUpdate { tool_call_id, fields, .. } =
            update.map_err(|_| anyhow::anyhow!("the agent sent an invalid tool call"))?;
        let id = tool_call_id.to_string();
        ensure!(
            self.tool_calls.len() < MAX_TOOL_CALLS,
            "the agent made more than {MAX_TOOL_CALLS} tool calls"
        );
        self.is_message_complete |= !self.tool_calls.contains_key(&id);
        let call = self.tool_calls.entry(id.clone()).or_default();
        let extension_name = json["_meta"]["toolName"].as_str().map(str::to_owned);
        call.name = fields.name.or(extension_name).or(call.name.take());
        call.title = fields.title.unwrap_or_else(|| std::mem::take(&mut call.title));
        call.input = fields.raw_input.or(call.input.take());
        call.status = fields.status.unwrap_or(call.status);
        if let Some(kind) = json["kind"].as_str() {
            kind.clone_into(&mut call.kind);
        }
        if matches!(call.status, ToolCallStatus::Completed | ToolCallStatus::Failed) {
            call.input = None;
            self.running_call_ids.remove(&id);
        } else {
            self.running_call_ids.insert(id);
        }
        Ok(call)
    }

    /// Returns whether `usage` has counts. Agents disagree on whether `inputTokens` includes cached
    /// tokens, but all include those in `totalTokens`.
    fn add_tokens(&mut self, usage: &Value) -> bool {
        let output_count = usage["outputTokens"].as_u64();
        let input_count = usage["totalTokens"]
            .as_u64()
            .map(|total| total.saturating_sub(output_count.unwrap_or(0)));
        let input_count = input_count.or(usage["inputTokens"].as_u64());
        let Usage { input_tokens, output_tokens, .. } = &mut self.usage;
        for (sum, count) in [(input_tokens, input_count), (output_tokens, output_count)] {
            let total = count.map(|count| count.saturating_add(sum.unwrap_or(0).into()));
            *sum = total.map(|total| total.min(i32::MAX as u64) as u32).or(*sum);
        }
        input_count.or(output_count).is_some()
    }

    pub fn finish_prompt(&mut self, response: &Value, was_steered: bool) {
        if !std::mem::take(&mut self.has_token_updates) {
            self.add_tokens(&response["usage"]);
        }
        if was_steered {
            self.keep_earlier_messages();
        }
        self.remove_declined_answer();
        self.is_message_complete = true;
    }

    /// Returns the text so far, and a line for a tool that is running.
    pub fn render_draft(&self) -> String {
        let running = self.running_call_ids.iter().min().and_then(|id| self.tool_calls.get(id));
        let Some(call) = running else { return self.text.clone() };
        // No character of the title may open or close markup, or a hidden span.
        let is_plain = |c: char| c.is_alphanumeric() || ".,:/-".contains(c);
        let title =
            call.title.chars().take(MAX_PROGRESS_CHARS).map(|c| if is_plain(c) { c } else { ' ' });
        format!("{}\n\n🔧 {}", self.text.trim_end(), String::from_iter(title)).trim().to_owned()
    }

    /// If the last message is `NO_REPLY`, removes it with the remarks that led up to it. The answer
    /// to an earlier prompt of the turn stays.
    fn remove_declined_answer(&mut self) {
        if self.text[self.last_message_start..].trim() == NO_REPLY {
            self.text.truncate(self.answer_start);
            self.last_message_start = self.answer_start;
        }
        self.answer_start = self.text.trim_end().len();
    }

    /// Keeps the text before the last message, which may answer what preceded a follow-up.
    fn keep_earlier_messages(&mut self) {
        self.answer_start =
            self.text[..self.last_message_start].trim_end().len().max(self.answer_start);
    }

    pub fn into_reply(self) -> String {
        self.text
    }
}
