//! What Patchbay itself sends to a chat: the texts, and their rate limits.

use std::sync::LazyLock;

use entity::{Classification, MessageId, Millis, NoticeKind, SessionMode, Timestamp, message};
use regex::{Captures, Regex};

use super::MINUTE;
use super::address::{Addressed, ChatAddress};
use super::counters::{CounterKey, Counters};
use super::session_key::thread_of;
use super::topology::Settings;
use crate::error::{Error, Result};
use crate::limits::{self, MAX_NAME_BYTES};

/// How long a message waits without an attempt before its chat gets [`NoticeKind::Delayed`].
pub const DELAY_THRESHOLD: Millis = MINUTE;
/// A chat or thread gets at most one [`NoticeKind::Delayed`] in this time.
pub const DELAY_NOTICE_WINDOW: Millis = 15 * MINUTE;
const MAX_QUOTED_CHARS: usize = 64;

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([a-z]+)\}").expect("a valid pattern"));

/// Returns the default text of `kind`, which has every placeholder that `kind` supports.
pub fn get_default_text(kind: NoticeKind) -> &'static str {
    use NoticeKind::*;
    match kind {
        TurnFailed => "Sorry, something went wrong and I could not finish. Please try again later.",
        Delayed => {
            "This is taking longer than usual. Your message is saved and still in the queue."
        }
        ApprovalPending => "Your message is waiting for the owner's approval.",
        ApprovalRequest => {
            "{sender} wrote in {chat} and needs your approval. \
             Send `/approve {id}` to admit them there, or `/deny {id}` to block them."
        }
        Approved => "Request {id} is approved.",
        Denied => "Request {id} is denied.",
        ApprovalNotFound => "No such request is waiting for your approval.",
        ApprovalFailed => "Request {id} is not approved, because no agent takes its messages now.",
        Stopped => "Stopped.",
        PartlyStopped => "Stopped the oldest {count} messages. Send /stop again for the rest.",
        NothingToStop => "There is nothing for you to stop.",
        SessionReset => "Started a new conversation.",
        StatusRunning => "{agent} is working, and has been for {duration}.",
        StatusWaiting => "Messages waiting for {agent}: {count}.",
        StatusIdle => "Nothing is running or waiting.",
        ToolRequest => {
            "{agent} asks to use a tool:\n{tool}\n\
             An owner or an admin can send `/approve {id}` or `/deny {id}`."
        }
        ApprovalIdRequired => "Send the command again with the id of a tool request: {ids}.",
        BudgetExceeded => "The usage budget is exhausted, so I cannot answer until {time}.",
    }
}

/// Validates a replacement for the text of `kind`. A blank `text` becomes empty.
pub fn parse_text(kind: NoticeKind, text: &str) -> Result<String> {
    let text = limits::sanitize_text("notices", text.trim().to_owned(), MAX_NAME_BYTES)?;
    let mut placeholders = PLACEHOLDER.find_iter(&text).map(|found| found.as_str());
    match placeholders.find(|name| !get_default_text(kind).contains(name)) {
        Some(name) => Err(Error::bad_input("notices", format!("{kind} has no placeholder {name}"))),
        None => Ok(text.clone()),
    }
}

/// Returns the text of `kind` with `values` for its placeholders. It is empty if `kind` is disabled.
pub fn render_text(settings: &Settings, kind: NoticeKind, values: &[(&str, &str)]) -> String {
    let replacement = settings.notices.as_ref().and_then(|texts| texts.0.0.get(&kind));
    let template = replacement.map_or(get_default_text(kind), |text| text.trim());
    let substitute = |captures: &Captures| {
        let value = values.iter().find(|(name, _)| *name == &captures[1]);
        value.map_or(&captures[0], |(_, value)| value).to_owned()
    };
    PLACEHOLDER.replace_all(template, substitute).into_owned()
}

/// Returns a name that a user chose as a short code span, where it is no link, mention or command.
pub fn quote_name(name: &str) -> String {
    let is_kept = |c: &char| c.is_alphanumeric() || " .,:_-+#'()@".contains(*c);
    format!("`{}`", String::from_iter(name.chars().filter(is_kept).take(MAX_QUOTED_CHARS)))
}

pub struct Notice {
    pub kind: NoticeKind,
    /// Empty if the notice is disabled.
    pub text: String,
    pub chat: ChatAddress,
    pub thread: Option<String>,
    pub subthread: Option<String>,
    /// The message that caused it.
    pub message_id: MessageId,
    /// The classification of what `text` reveals.
    pub taint: Classification,
}

/// At most `max_count` notices in `window`.
pub struct RateLimit<'a> {
    pub key: CounterKey<'a>,
    pub max_count: i32,
    pub window: Millis,
}

impl Notice {
    /// Returns a notice to the chat and thread of `message`, in a session with this `mode`.
    pub fn new(
        kind: NoticeKind,
        text: String,
        message: &message::Model,
        mode: SessionMode,
    ) -> Self {
        Self {
            kind,
            text,
            chat: message.address(),
            thread: thread_of(message, mode).map(str::to_owned),
            subthread: message.subthread_id.clone(),
            message_id: message.id,
            taint: Classification::Public,
        }
    }

    pub fn list_rate_limits(&self) -> Vec<RateLimit<'_>> {
        let ChatAddress { platform, account, id } = &self.chat;
        let build_limit = |chat_id, thread, max_count, window| {
            let scope = [platform.as_str(), account.as_str(), chat_id, thread];
            RateLimit { key: CounterKey::Notices { kind: self.kind, scope }, max_count, window }
        };
        let (id, thread) = (id.as_str(), self.thread.as_deref().unwrap_or_default());
        match self.kind {
            NoticeKind::TurnFailed => vec![build_limit(id, thread, 1, MINUTE)],
            NoticeKind::Delayed => vec![build_limit(id, thread, 1, DELAY_NOTICE_WINDOW)],
            // Anyone can cause it, in any number of chats, so the account has a limit too.
            NoticeKind::ApprovalPending => {
                vec![build_limit(id, "", 3, MINUTE), build_limit("", "", 30, MINUTE)]
            }
            NoticeKind::ApprovalRequest => vec![build_limit(id, "", 10, 10 * MINUTE)],
            _ => vec![build_limit(id, "", 10, MINUTE)],
        }
    }
}

/// Counts one notice against all of `limits`. Returns `false`, and counts none, if one is reached.
pub fn try_acquire(counters: &mut Counters, limits: &[RateLimit], now: Timestamp) -> bool {
    let is_allowed = limits.iter().all(|it| counters.get_hit_count(it.key, now) < it.max_count);
    for limit in limits.iter().filter(|_| is_allowed) {
        counters.increment(limit.key, now, limit.window);
    }
    is_allowed
}
