//! The closed sets of values that columns hold, stored in kebab case.

use sea_orm::entity::prelude::*;
use serde::{Deserialize, Serialize};

macro_rules! stored_enum {
    ($(#[$doc:meta])* $name:ident { $($(#[$attr:meta])* $variant:ident = $text:tt,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(EnumIter, DeriveActiveEnum, Serialize, Deserialize, schemars::JsonSchema)]
        #[sea_orm(rs_type = "String", db_type = "Text")]
        pub enum $name {
            $($(#[$attr])* #[sea_orm(string_value = $text)] #[serde(rename = $text)] $variant,)+
        }

        impl $name {
            /// Returns the value that the database stores.
            pub const fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $text,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }
    };
}

stored_enum! {
    /// Which messages of an agent meet in one session.
    SessionMode {
        #[default]
        Shared = "shared",
        AgentShared = "agent-shared",
        PerThread = "per-thread",
        PerPerson = "per-person",
    }
}

stored_enum! {
    /// What happens to unknown senders, ordered from lenient to strict.
    SenderPolicy {
        Public = "public",
        #[default]
        RequestApproval = "request-approval",
        Strict = "strict",
    }
}

stored_enum! {
    /// How secret something is, ordered from open to secret.
    Classification {
        #[default]
        Public = "public",
        Internal = "internal",
        Confidential = "confidential",
        Restricted = "restricted",
    }
}

stored_enum! {
    /// One of the two selectors of an isolation policy.
    PolicySide {
        #[default]
        First = "first",
        Second = "second",
    }
}

stored_enum! {
    /// A person's role with an agent.
    Role {
        Owner = "owner",
        Admin = "admin",
        #[default]
        Member = "member",
    }
}

stored_enum! {
    /// Whether a sender is admitted to one chat, or blocked in it.
    Standing {
        Admitted = "admitted",
        #[default]
        Blocked = "blocked",
    }
}

stored_enum! {
    /// What a token may do.
    TokenRole {
        Admin = "admin",
        #[default]
        Viewer = "viewer",
        Channel = "channel",
        Agent = "agent",
    }
}

stored_enum! {
    /// Whether a session still takes new messages.
    SessionStatus {
        #[default]
        Active = "active",
        Closed = "closed",
    }
}

stored_enum! {
    /// Who wrote a message: someone in a chat, an operator, Patchbay itself, another agent or a schedule.
    MessageKind {
        #[default]
        Chat = "chat",
        Operator = "operator",
        Notice = "notice",
        AgentQuestion = "agent-question",
        AgentAnswer = "agent-answer",
        Schedule = "schedule",
    }
}

stored_enum! {
    /// The outcome of routing a message.
    MessageOutcome {
        #[default]
        Delivered = "delivered",
        Held = "held",
        Dropped = "dropped",
    }
}

stored_enum! {
    /// Why a message reached no agent.
    DropReason {
        NoRoute = "no-route",
        Blocked = "blocked",
        #[default]
        NotTaken = "not-taken",
    }
}

stored_enum! {
    /// The status of a turn. `Failed` ones were tried again; `Retried` and `Discarded` ones were dead.
    TurnStatus {
        #[default]
        Leased = "leased",
        Completed = "completed",
        Failed = "failed",
        Dead = "dead",
        Retried = "retried",
        Discarded = "discarded",
        Cancelled = "cancelled",
    }
}

stored_enum! {
    /// The status of a reply.
    OutboundStatus {
        #[default]
        Pending = "pending",
        Sent = "sent",
        Failed = "failed",
        Blocked = "blocked",
        Discarded = "discarded",
    }
}

stored_enum! {
    /// Why a reply may not go out.
    BlockReason {
        #[default]
        NotPermitted = "not-permitted",
        ListenOnly = "listen-only",
        Paused = "paused",
        WriteDown = "write-down",
        AboveCeiling = "above-ceiling",
        HopLimit = "hop-limit",
    }
}

stored_enum! {
    /// The state of an account's connection to its platform.
    ConnectorState {
        #[default]
        Connecting = "connecting",
        Connected = "connected",
        Failing = "failing",
        Stopped = "stopped",
    }
}

stored_enum! {
    /// The state of an agent that a node supervises.
    SupervisedAgentState {
        Running = "running",
        Failing = "failing",
        #[default]
        Stopped = "stopped",
    }
}

stored_enum! {
    /// Whose usage a budget limits.
    BudgetScope {
        #[default]
        Agent = "agent",
        Chat = "chat",
        Sender = "sender",
    }
}

stored_enum! {
    /// The calendar period that a budget covers.
    BudgetPeriod {
        #[default]
        Day = "day",
        Month = "month",
    }
}

stored_enum! {
    /// How a schedule's value is read.
    ScheduleKind {
        #[default]
        Once = "once",
        Interval = "interval",
        Cron = "cron",
    }
}

stored_enum! {
    /// Whether a schedule will run again.
    ScheduleStatus {
        #[default]
        Active = "active",
        Paused = "paused",
        Done = "done",
    }
}

stored_enum! {
    /// A message that Patchbay itself sends to a chat.
    NoticeKind {
        #[default]
        TurnFailed = "turn-failed",
        Delayed = "delayed",
        ApprovalPending = "approval-pending",
        ApprovalRequest = "approval-request",
        Approved = "approved",
        Denied = "denied",
        ApprovalNotFound = "approval-not-found",
        ApprovalFailed = "approval-failed",
        Stopped = "stopped",
        PartlyStopped = "partly-stopped",
        NothingToStop = "nothing-to-stop",
        SessionReset = "session-reset",
        StatusRunning = "status-running",
        StatusWaiting = "status-waiting",
        StatusIdle = "status-idle",
        ToolRequest = "tool-request",
        ApprovalIdRequired = "approval-id-required",
        BudgetExceeded = "budget-exceeded",
    }
}
