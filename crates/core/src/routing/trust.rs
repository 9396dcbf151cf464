//! Whether an agent trusts a sender, or only admits them.

use std::collections::HashSet;

use entity::{Role, Standing};

use super::address::Address;
use super::candidate::{Candidate, RoutingContext};
use super::topology::Agent;

impl RoutingContext<'_> {
    /// Trust comes from a role, from `includeSenders`, or from a rule that names the sender. Only a
    /// session whose senders are all trusted reaches the agent's shared memory.
    pub fn is_sender_trusted(&self, candidate: &Candidate) -> bool {
        candidate.rule.is_some_and(|rule| rule.sender.is_some())
            || candidate.trigger.as_ref().is_ok_and(|it| self.is_sender_listed(&it.include))
            || self.has_sender_role(candidate.agent, |_| true)
    }

    /// An approval admits the sender to this one chat, and gives no trust.
    pub fn is_sender_admitted(&self) -> bool {
        self.topology.standing(&self.chat.id, &self.identities) == Some(Standing::Admitted)
    }

    pub(super) fn is_sender_listed(&self, list: &HashSet<Address>) -> bool {
        self.identities.iter().any(|identity| list.contains(identity))
    }

    pub(super) fn has_sender_role(&self, agent: &Agent, accept: impl Fn(Role) -> bool) -> bool {
        let sender = self.message.sender.as_ref();
        sender.is_some_and(|sender| self.topology.roles_with(sender, &agent.id).any(accept))
    }
}
