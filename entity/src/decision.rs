//! What routing records about each candidate.

use serde::{Deserialize, Serialize};

use crate::{RoutingRuleId, SessionId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Woke,
    NotTriggered,
    Outranked,
    SenderRefused,
    BotIgnored,
    AboveCeiling,
    Paused,
    Throttled,
    Disabled,
    /// The message was `/new` or `/reset`, and closed the session.
    Reset,
    /// The message was a command such as `/stop`, which Patchbay itself executes.
    Command,
}

impl Verdict {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Woke => "woke",
            Self::NotTriggered => "not-triggered",
            Self::Outranked => "outranked",
            Self::SenderRefused => "sender-refused",
            Self::BotIgnored => "bot-ignored",
            Self::AboveCeiling => "above-ceiling",
            Self::Paused => "paused",
            Self::Throttled => "throttled",
            Self::Disabled => "disabled",
            Self::Reset => "reset",
            Self::Command => "command",
        }
    }
}

/// One element of `messages.decisions`. It names no sender, so that erasure can leave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Decision {
    pub agent: String,
    pub verdict: Verdict,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stored: bool,
    #[serde(rename = "session", default, skip_serializing_if = "Option::is_none")]
    pub session_id: Option<SessionId>,
    #[serde(rename = "created", default, skip_serializing_if = "std::ops::Not::not")]
    pub session_created: bool,
    /// The routing rule that applied because the chat had no wiring.
    #[serde(rename = "rule", default, skip_serializing_if = "Option::is_none")]
    pub rule_id: Option<RoutingRuleId>,
    #[serde(rename = "why")]
    pub explanation: String,
    /// The revision of the configuration that made it. Decisions of earlier releases have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<i64>,
}
