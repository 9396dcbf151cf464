//! Chat commands: the messages that Patchbay executes itself, and who may send them.

use std::sync::LazyLock;

use entity::{ApprovalId, MessageKind, Role, SessionMode, Standing, message};
use regex::Regex;

use super::address::Address;
use super::candidate::{Candidate, RoutingContext};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// `/new` or `/reset`.
    Reset,
    Stop,
    Status,
    /// `/approve` or `/deny`, with an optional id.
    ResolveApproval(Standing, Option<ApprovalId>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParsedCommand {
    pub command: Command,
    /// `@wren /new` and `/new@wren` are for one agent, and `/new` is for all in the chat.
    pub has_mention: bool,
}

/// Returns the command if it is the whole text of a person's new message.
pub fn parse_command(message: &message::Model) -> Option<ParsedCommand> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i)^(?:<?@\S+\s+)?/([a-z]+)(?:\s*<?@\S+)?(?:\s+([0-9]{1,18}))?$")
            .expect("a valid pattern")
    });
    let text = message.text.as_deref()?.trim();
    let is_own_text = message.kind == MessageKind::Chat && !message.is_bot && !message.context_only;
    if !is_own_text || !text.starts_with(['/', '@', '<']) {
        return None;
    }
    let captures = PATTERN.captures(text)?;
    let id = captures.get(2).and_then(|digits| digits.as_str().parse().ok()).map(ApprovalId);
    let command = match (captures[1].to_lowercase().as_str(), id) {
        ("new" | "reset", None) => Command::Reset,
        ("stop", None) => Command::Stop,
        ("status", None) => Command::Status,
        ("approve", _) => Command::ResolveApproval(Standing::Admitted, id),
        ("deny", _) => Command::ResolveApproval(Standing::Blocked, id),
        _ => return None,
    };
    Some(ParsedCommand { command, has_mention: text.contains('@') })
}

impl RoutingContext<'_> {
    /// Whether the sender is an owner or an admin of the candidate's agent.
    pub fn is_sender_admin(&self, candidate: &Candidate) -> bool {
        self.has_sender_role(candidate.agent, |role| role != Role::Member)
    }

    pub(super) fn may_reset_session(&self, candidate: &Candidate) -> bool {
        let owns_session = !self.is_group
            && self.message.sender.is_some()
            && candidate.mode != SessionMode::AgentShared;
        owns_session || self.is_sender_admin(candidate)
    }

    /// Whether this is the direct chat of an owner or an admin of any agent.
    pub fn accepts_approval_commands(&self) -> bool {
        let sender = self.message.sender.as_ref().filter(|_| !self.is_group);
        sender.and_then(|sender| self.topology.identity(sender)).is_some_and(|identity| {
            self.topology.grants_of(&identity.person_id).any(|grant| grant.role != Role::Member)
        })
    }

    /// Whether `approver` may admit the sender of this held message. An admission applies to every
    /// agent of the chat, so it needs a role with each of them.
    pub fn may_be_resolved_by(&self, approver: &Address) -> bool {
        let is_admin_of = |agent_id: &str| {
            self.topology.roles_with(approver, agent_id).any(|role| role != Role::Member)
        };
        let (candidates, is_global_admin) = (self.candidates(), is_admin_of(""));
        is_global_admin
            || !candidates.is_empty() && candidates.iter().all(|it| is_admin_of(&it.agent.id))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_text(text: &str) -> Option<(Command, bool)> {
        let message = message::Model { text: Some(text.to_owned()), ..Default::default() };
        parse_command(&message).map(|parsed| (parsed.command, parsed.has_mention))
    }

    #[test]
    fn text_is_a_command_only_if_it_has_nothing_else() {
        assert_eq!(parse_text(" /NEW\n"), Some((Command::Reset, false)));
        assert_eq!(parse_text("/reset@wren_bot"), Some((Command::Reset, true)));
        assert_eq!(parse_text("<@U1> /stop"), Some((Command::Stop, true)));
        let denial = Command::ResolveApproval(Standing::Blocked, Some(ApprovalId(7)));
        assert_eq!(parse_text("/deny 7"), Some((denial, false)));
        for text in ["/news", "/new york", "try /new", "/stop 7", "> /stop", "`/stop`"] {
            assert_eq!(parse_text(text), None, "{text}");
        }
    }
}
