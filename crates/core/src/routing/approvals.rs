//! The quotas on messages that wait for approval.

use std::collections::HashMap;

use entity::{ApprovalId, MessagingGroupId, Timestamp, approval};

use super::message::Inbound;
use crate::unit_of_work::IdAllocator;

pub const MAX_HELD_PER_SENDER: i64 = 20;
pub const MAX_SENDERS_PER_CHAT: usize = 100;

/// The approvals of some chats, each with its number of held messages.
#[derive(Clone, Default, PartialEq)]
pub(super) struct PendingApprovals {
    by_chat: HashMap<MessagingGroupId, Vec<(approval::Model, i64)>>,
    pub created: Vec<approval::Model>,
}

impl PendingApprovals {
    pub fn new(stored: Vec<(approval::Model, i64)>) -> Self {
        let mut approvals = Self::default();
        for entry in stored {
            approvals.by_chat.entry(entry.0.messaging_group_id.clone()).or_default().push(entry);
        }
        approvals
    }

    /// Returns the approval that `message` waits for, or `None` if a quota is exhausted.
    pub fn hold(
        &mut self,
        chat_id: &MessagingGroupId,
        message: &Inbound,
        ids: &mut IdAllocator,
        now: Timestamp,
    ) -> Option<ApprovalId> {
        let sender = message.sender.as_ref()?;
        let pending = self.by_chat.entry(chat_id.clone()).or_default();
        let is_senders = |approval: &approval::Model| {
            approval.channel_type == sender.platform && approval.sender == sender.id
        };
        if let Some((approval, held_count)) = pending.iter_mut().find(|it| is_senders(&it.0)) {
            *held_count += 1;
            return (*held_count <= MAX_HELD_PER_SENDER).then_some(approval.id);
        }
        if pending.len() >= MAX_SENDERS_PER_CHAT {
            return None;
        }
        let id = ids.allocate();
        let approval = approval::Model {
            id,
            messaging_group_id: chat_id.clone(),
            channel_type: sender.platform.clone(),
            sender: sender.id.clone(),
            sender_name: message.row.sender_name.clone(),
            created_at: now,
        };
        pending.push((approval.clone(), 1));
        self.created.push(approval);
        Some(id)
    }
}
