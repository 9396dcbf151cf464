//! The API's enums, each mirroring one of the model's.

use async_graphql::Enum;

/// Which messages of an agent meet in one session.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::SessionMode")]
pub enum SessionMode {
    /// One session for each chat, whatever the thread. Despite the name, chats do not share it.
    Shared,
    /// One session for all the agent's chats that have this mode and the same session name.
    AgentShared,
    /// One session for each thread of a chat.
    PerThread,
    /// One session for each person across their direct messages, and another for them in each group.
    PerPerson,
}

/// When a trigger fires.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "patchbay_core::routing::trigger::Engage")]
pub enum Engage {
    /// On every message.
    Always,
    /// On a mention, on `@` and one of its names, and in a direct message.
    Mention,
    /// As MENTION, and then on what follows in the same thread for a while.
    MentionSticky,
    /// When the pattern is found in the text.
    Pattern,
    /// Never. With ACCUMULATE the agent only listens.
    Never,
}

/// Which senders a trigger accepts.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "patchbay_core::routing::trigger::SenderScope")]
pub enum SenderScope {
    /// All whom the sender policy lets in.
    All,
    /// Only known senders, even in a public chat.
    Known,
}

/// What becomes of a message that does not wake the agent.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "patchbay_core::routing::trigger::WhenIgnored")]
pub enum WhenIgnored {
    /// The agent never sees it.
    Drop,
    /// It is stored as context for the next turn.
    Accumulate,
}

/// What happens to a sender whom the agent does not know.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::SenderPolicy")]
pub enum SenderPolicy {
    /// Their messages are dropped.
    Strict,
    /// Their messages are held until an admin decides.
    RequestApproval,
    /// Their messages are routed like any others.
    Public,
}

/// How secret something is. Nothing is written to a chat of a lower level than its session's taint.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::Classification")]
pub enum Classification {
    /// The lowest level, and a chat's default.
    Public,
    /// Above PUBLIC.
    Internal,
    /// Above INTERNAL.
    Confidential,
    /// The highest level, and an agent's default ceiling.
    Restricted,
}

/// A person's standing with an agent. Any role makes them known to it.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::Role")]
pub enum Role {
    /// Runs the installation; may reset sessions with `/new`.
    Owner,
    /// May reset sessions with `/new`.
    Admin,
    /// Is known, and nothing more.
    Member,
}

/// An admin's answer to a sender in one chat.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::Standing")]
pub enum Standing {
    /// They are known in this chat.
    Admitted,
    /// Their messages in this chat are dropped.
    Blocked,
}

/// What a token may do.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::TokenRole")]
pub enum TokenRole {
    /// Everything.
    Admin,
    /// Read the configuration and the decisions, but no text of a message or reply.
    Viewer,
    /// Route messages and drain the outbox, for one platform.
    Channel,
    /// Claim and see the work of one agent.
    Agent,
}

/// Whether a session takes new messages.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::SessionStatus")]
pub enum SessionStatus {
    /// Messages with its key enter it.
    Active,
    /// It was reset. Its history stays, and work that waits in it is still leased.
    Closed,
}

/// What became of a message.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
pub enum Outcome {
    /// It is stored in at least one session.
    Delivered,
    /// It had been routed before; the first id and decisions are given.
    Duplicate,
    /// It waits for an admin to approve its sender.
    Held,
    /// No agent got it, and its text was not kept.
    Dropped,
    /// In a batch: it was rejected, and `error` says why.
    Invalid,
}

/// Why a message was dropped.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::DropReason")]
pub enum DropReason {
    /// The chat has no wiring, and no routing rule matches.
    NoRoute,
    /// The chat or the sender is blocked.
    Blocked,
    /// No candidate stored it; the decisions say why.
    NotTaken,
}

/// What one wiring, or the rule that stands in for one, made of a message.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::Verdict")]
pub enum Verdict {
    /// The message is stored, and the agent is woken.
    Woke,
    /// The trigger did not fire, or the message is context only.
    NotTriggered,
    /// A wiring of higher priority woke, with no fallthrough.
    Outranked,
    /// The sender is not known, or a sender list keeps them out.
    SenderRefused,
    /// The sender is a bot, and bots are not allowed.
    BotIgnored,
    /// The chat is classified above the agent's ceiling.
    AboveCeiling,
    /// A person has taken the chat over; the message is stored as context.
    Paused,
    /// The loop guard or a wake limit has tripped; the message is stored as context.
    Throttled,
    /// The wiring is switched off, or its trigger rules are broken.
    Disabled,
    /// The message was `/new` or `/reset`. It is the last of the session that it closed.
    Reset,
    /// The message was `/stop`, `/status`, `/approve` or `/deny`, which no agent receives.
    Command,
}

/// Who wrote a message.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::MessageKind")]
pub enum MessageKind {
    /// Someone in a chat.
    Chat,
    /// An admin, in the agent's place.
    Operator,
    /// Patchbay, to tell the agent that a reply did not arrive.
    Notice,
    /// Another agent, which waits for an answer.
    AgentQuestion,
    /// Another agent, which this session had asked.
    AgentAnswer,
    /// A schedule that came due.
    Schedule,
}

/// Where a turn stands.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::TurnStatus")]
pub enum TurnStatus {
    /// A worker holds it.
    Leased,
    /// Its deliveries are done.
    Completed,
    /// It failed or its lease expired, and a later turn takes its deliveries.
    Failed,
    /// It failed for the last time, and waits for an admin.
    Dead,
    /// It was dead, and its messages were delivered again.
    Retried,
    /// It was dead, and an admin gave it up.
    Discarded,
    /// `cancelTurn`, `/stop` or `/new` ended it. It is not retried.
    Cancelled,
}

/// Where a reply stands.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::OutboundStatus")]
pub enum OutboundStatus {
    /// It waits for a channel, or a channel holds it.
    Pending,
    /// It has been acknowledged.
    Sent,
    /// It could not be sent, and waits for an admin.
    Failed,
    /// It may not be sent; `blockReason` says why.
    Blocked,
    /// An admin gave it up.
    Discarded,
}

/// Why a reply may not be sent.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::BlockReason")]
pub enum BlockReason {
    /// The session's taint is above the chat's classification.
    WriteDown,
    /// The chat takes no replies.
    ListenOnly,
    /// A person has taken the chat over.
    Paused,
    /// The agent has no right to write to that chat or agent.
    NotPermitted,
    /// The session's taint is above the other agent's ceiling.
    AboveCeiling,
    /// The chain of messages between agents is too long.
    HopLimit,
}

/// How a schedule's value is read.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::ScheduleKind")]
pub enum ScheduleKind {
    /// One time, such as `2030-05-01T09:00:00Z`. Without an offset it is in the schedule's time zone.
    Once,
    /// A duration of a second or more, such as `30m`.
    Interval,
    /// A cron expression, such as `0 9 * * MON`, in the schedule's time zone.
    Cron,
}

/// Whether a schedule will run again.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::ScheduleStatus")]
pub enum ScheduleStatus {
    /// It runs when it is due.
    Active,
    /// It waits to be resumed.
    Paused,
    /// It has run for the last time.
    Done,
}

/// A message that Patchbay itself sends to a chat.
#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[graphql(remote = "entity::NoticeKind")]
pub enum NoticeKind {
    /// A turn is dead.
    TurnFailed,
    /// A message has waited a minute for a worker, or for a failing one.
    Delayed,
    /// To an unknown sender whose message is held.
    ApprovalPending,
    /// To an owner, about a held sender.
    ApprovalRequest,
    /// `/approve` admitted the sender.
    Approved,
    /// `/deny` blocked the sender.
    Denied,
    /// `/approve` or `/deny` named no request that its sender may decide.
    ApprovalNotFound,
    /// `/approve` failed, because no agent takes the held messages.
    ApprovalFailed,
    /// `/stop` cancelled turns.
    Stopped,
    /// `/stop` or `/new` reached its limit, and more messages may wait.
    PartlyStopped,
    /// `/stop` found no turn that its sender may cancel.
    NothingToStop,
    /// `/new` closed the session.
    SessionReset,
    /// `/status`, for a running turn.
    StatusRunning,
    /// `/status`, for waiting messages.
    StatusWaiting,
    /// `/status`, when nothing runs or waits.
    StatusIdle,
    /// An agent asks to use a tool.
    ToolRequest,
    /// `/approve` or `/deny` needs the id of a tool request.
    ApprovalIdRequired,
    /// A budget is exhausted.
    BudgetExceeded,
}
