//! The API's enums. Those that derive `ValueEnum` are values of flags. Those with `Other` list only
//! some of their values, and accept any other from the server.

use clap::ValueEnum;

use super::schema;

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum Classification {
    Public,
    Internal,
    Confidential,
    Restricted,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum SenderPolicy {
    Strict,
    RequestApproval,
    Public,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum SessionMode {
    /// One session for each chat (the default)
    Shared,
    /// One for each thread
    PerThread,
    /// One for each person
    PerPerson,
    /// One for all of the agent's chats that have this mode
    AgentShared,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum Engage {
    Always,
    Mention,
    MentionSticky,
    Pattern,
    Never,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum SenderScope {
    All,
    Known,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum WhenIgnored {
    Drop,
    Accumulate,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum Role {
    Owner,
    Admin,
    Member,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum TokenRole {
    Admin,
    Viewer,
    Channel,
    Agent,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum SessionStatus {
    Active,
    Closed,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum ScheduleStatus {
    Active,
    Paused,
    Done,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum AuditAction {
    Create,
    Update,
    Delete,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum ScheduleKind {
    Once,
    Interval,
    Cron,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(cynic::Enum, Clone, Copy, PartialEq)]
pub enum Standing {
    Admitted,
    Blocked,
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum AnswerProgress {
    Sent,
    Stuck,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum BlockReason {
    WriteDown,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum ConnectorState {
    Failing,
    Stopped,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum DropReason {
    NoRoute,
    Blocked,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum FindingKind {
    NeverWakes,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum OutboundStatus {
    Failed,
    Blocked,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum Outcome {
    Delivered,
    Held,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum TurnStatus {
    Leased,
    Dead,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, PartialEq)]
#[cynic(non_exhaustive)]
pub enum Verdict {
    Woke,
    NotTriggered,
    Outranked,
    BotIgnored,
    AboveCeiling,
    Paused,
    Disabled,
    #[cynic(fallback)]
    Other(String),
}

#[derive(cynic::Enum, Clone, Copy, PartialEq, ValueEnum)]
pub enum NoticeKind {
    TurnFailed,
    Delayed,
    ApprovalPending,
    ApprovalRequest,
    Approved,
    Denied,
    ApprovalNotFound,
    ApprovalFailed,
    Stopped,
    PartlyStopped,
    NothingToStop,
    SessionReset,
    StatusRunning,
    StatusWaiting,
    StatusIdle,
    ToolRequest,
    ApprovalIdRequired,
    BudgetExceeded,
}
