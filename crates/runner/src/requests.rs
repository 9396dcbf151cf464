//! Forwards a command's requests to the API, on behalf of its turn.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use patchbay_core::limits::{MAX_FILES_PER_REPLY, MAX_PAGE_SIZE, check_limit};
use patchbay_core::routing::address::Address;
use serde_json::{Value, json};

use crate::api::{Api, Turn};
use crate::environment::truncate_history;
use crate::ipc::{NewTask, Request};
use crate::reply_files::FileSource;
use crate::retry::retry_transient;

const SCHEDULE_FIELDS: &str = "id agent chat prompt kind value timeZone status nextRunAt";
const PAGE_FIELDS: &str = "pageInfo { hasNextPage endCursor }";
const SEND_MUTATION: &str = "mutation ($turn: ID!, $reply: ReplyInput!) {
  sendReplies(turnId: $turn, replies: [$reply]) { id chat threadId status blockReason }
}";
const HISTORY_PAGE_MESSAGES: i64 = 20;

/// Executes the requests of one turn, from IPC files and from MCP tools alike.
pub struct RequestExecutor {
    api: Api,
    turn: Arc<Turn>,
    file_source: FileSource,
    has_escalated: AtomicBool,
}

impl RequestExecutor {
    pub fn new(api: Api, turn: Arc<Turn>, file_source: FileSource) -> Self {
        Self { api, turn, file_source, has_escalated: AtomicBool::new(false) }
    }

    pub fn has_escalated(&self) -> bool {
        self.has_escalated.load(Ordering::Relaxed)
    }

    pub async fn execute_request(&self, request: &Request) -> Result<Value, String> {
        let build_mutation = |field: &str, id: &str| {
            let query = format!(
                "mutation ($turn: ID, $id: ID!) {{ {field}(turnId: $turn, id: $id) {{ {SCHEDULE_FIELDS} }} }}"
            );
            (query, json!({ "id": id }))
        };
        let (query, mut variables) = match request {
            Request::Message { text: None, files, .. } if files.is_empty() => {
                return Err("a message needs `text` or `files`".into());
            }
            Request::Message { text, files, chat_jid, account, thread_id } => {
                let (text, files) =
                    (text.as_deref().unwrap_or_default(), self.upload_files(files).await?);
                let (chat, account) =
                    self.resolve_destination(chat_jid, account, thread_id.is_some());
                let reply = json!({ "text": text, "files": files, "chat": chat, "account": account, "threadId": thread_id });
                (SEND_MUTATION.to_owned(), json!({ "reply": reply }))
            }
            Request::AskAgent { text, .. } | Request::Escalate { text }
                if text.trim().is_empty() =>
            {
                return Err("`text` cannot be empty".into());
            }
            Request::AskAgent { agent, text } => {
                (SEND_MUTATION.to_owned(), json!({ "reply": { "text": text, "agent": agent } }))
            }
            Request::Escalate { .. } if self.turn.is_agent_question() => {
                return Err("this turn answers another agent, so it has no chat to escalate".into());
            }
            Request::Escalate { text } => {
                (SEND_MUTATION.to_owned(), json!({ "reply": { "text": text, "escalate": true } }))
            }
            Request::ReadHistory { before_seq } => return self.read_history(*before_seq).await,
            Request::Usage(usage) => {
                let record = retry_transient(|| self.api.record_usage(&self.turn, *usage));
                return record.await.map_err(|error| error.to_string());
            }
            Request::ScheduleTask(task) => {
                let query = format!(
                    "mutation ($turn: ID, $input: CreateScheduleInput!) {{ createSchedule(turnId: $turn, input: $input) {{ {SCHEDULE_FIELDS} }} }}"
                );
                (query, json!({ "input": self.build_schedule_input(task)? }))
            }
            Request::PauseTask { task_id } => build_mutation("pauseSchedule", task_id),
            Request::ResumeTask { task_id } => build_mutation("resumeSchedule", task_id),
            Request::CancelTask { task_id } => build_mutation("cancelSchedule", task_id),
            Request::ListTasks { after } => {
                let query = format!(
                    "query ($turn: ID, $after: String) {{ schedules(turnId: $turn, first: 100, after: $after) {{ nodes {{ {SCHEDULE_FIELDS} }} {PAGE_FIELDS} }} }}"
                );
                (query, json!({ "after": after }))
            }
            Request::ListChats { .. } if !self.turn.session.agent_group.is_main => {
                return Err("only the main agent may list chats".into());
            }
            Request::ListChats { .. } if self.turn.session.has_untrusted_sender => {
                return Err("a session with an untrusted sender may not list chats".into());
            }
            Request::ListChats { after } => {
                let query = format!(
                    "query ($after: String) {{ messagingGroups(first: 100, after: $after) {{ nodes {{ jid account name }} {PAGE_FIELDS} }} }}"
                );
                (query, json!({ "after": after }))
            }
        };
        variables["turn"] = json!(self.turn.id);
        let response = retry_transient(|| self.api.call(&query, variables.clone())).await;
        let response = response.map_err(|error| error.to_string())?;
        self.has_escalated.fetch_or(matches!(request, Request::Escalate { .. }), Ordering::Relaxed);
        Ok(response)
    }

    /// Later messages are left out, since they can exceed the taint and trust of this turn.
    async fn read_history(&self, before_seq: Option<i64>) -> Result<Value, String> {
        let before_seq = before_seq.unwrap_or(i64::MAX).min(self.turn.get_first_seq()).max(1);
        let first_seq = (before_seq - HISTORY_PAGE_MESSAGES).max(1);
        let fetch =
            || self.api.fetch_history(&self.turn, MAX_PAGE_SIZE as u16, first_seq - 1, before_seq);
        let history = retry_transient(fetch).await.map_err(|error| error.to_string())?;
        let next_before_seq = (first_seq > 1).then_some(first_seq);
        Ok(json!({ "history": truncate_history(&history), "nextBeforeSeq": next_before_seq }))
    }

    /// Returns the ids of the uploaded files.
    async fn upload_files(&self, paths: &[PathBuf]) -> Result<Vec<String>, String> {
        check_limit("files", paths.len(), MAX_FILES_PER_REPLY, "files")
            .map_err(|error| error.to_string())?;
        let mut ids = Vec::new();
        for path in paths {
            let upload = async {
                let (source, owned_path) = (self.file_source.clone(), path.clone());
                let content =
                    tokio::task::spawn_blocking(move || source.read_file(&owned_path)).await??;
                let name = path.file_name().unwrap_or_default().to_string_lossy();
                anyhow::Ok(
                    retry_transient(|| self.api.upload_file(&self.turn, &name, content.clone()))
                        .await?,
                )
            };
            ids.push(upload.await.map_err(|error| format!("cannot send {path:?}: {error}"))?);
        }
        Ok(ids)
    }

    /// Returns the chat and account for the API, or `None` for the turn's own. A request that names
    /// the turn's chat keeps its thread, and one on the turn's platform keeps its account.
    fn resolve_destination<'r>(
        &'r self,
        chat: &'r Option<String>,
        account: &'r Option<String>,
        must_be_explicit: bool,
    ) -> (Option<&'r str>, Option<&'r str>) {
        let chat = chat.as_deref().filter(|chat| !chat.is_empty()).or(self.turn.chat());
        let [named, own] = [chat, self.turn.chat()].map(|chat| Address::parse("chat", chat?).ok());
        let same_platform = named
            .as_ref()
            .zip(own.as_ref())
            .is_some_and(|(named, own)| named.platform == own.platform);
        let account = account.as_deref().or(self.turn.account().filter(|_| same_platform));
        match must_be_explicit || named != own || account != self.turn.account() {
            true => (chat, account),
            false => (None, None),
        }
    }

    fn build_schedule_input(&self, task: &NewTask) -> Result<Value, String> {
        let value = &task.schedule_value;
        let (kind, value) = match task.schedule_type.to_lowercase().as_str() {
            "once" => ("ONCE", value.clone()),
            "cron" => ("CRON", value.clone()),
            "interval" if value.trim().parse::<u64>().is_ok() => {
                ("INTERVAL", format!("{}ms", value.trim()))
            }
            "interval" => ("INTERVAL", value.clone()),
            _ => return Err("schedule_type must be once, interval or cron".into()),
        };
        let (chat, account) =
            self.resolve_destination(&task.target_jid, &task.account, task.agent.is_some());
        Ok(json!({
            "prompt": task.prompt, "kind": kind, "value": value, "timeZone": task.timezone,
            "chat": chat, "account": account, "agent": task.agent,
        }))
    }
}
