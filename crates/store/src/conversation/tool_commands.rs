//! Finds the tool request that `/approve` or `/deny` answers.

use entity::{ApprovalId, Millis, Role, message, outbound, session, tool_approval, turn};
use patchbay_core::error::Result;
use patchbay_core::routing::address::Address;
use patchbay_core::routing::{MINUTE, SECOND};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};

use crate::outbox::tool_requests::can_be_answered;
use crate::query::load_by_ids;
use crate::writer::Tx;

const MAX_SEARCHED_REQUESTS: u64 = 50;
/// For this long after a request's expiry, a command without an id may have been meant for it.
const AMBIGUITY_WINDOW: Millis = 60 * MINUTE;
/// A platform's times have whole seconds, and its clock differs from ours.
const CLOCK_TOLERANCE: Millis = 2 * SECOND;

pub struct ToolRequests {
    /// Those that the command's sender may answer now, newest first.
    pub answerable: Vec<tool_approval::Model>,
    /// Whether the command can refer to any request, answerable or not.
    pub has_recent: bool,
}

/// Returns the request `id`, or without it those of the chat and thread of `command`.
pub async fn load_tool_requests(
    tx: &Tx,
    command: &message::Model,
    approver: &Address,
    id: Option<ApprovalId>,
) -> Result<ToolRequests> {
    use tool_approval::Column::{Id, MessagingGroupId};
    let condition = match id {
        Some(id) => Id.eq(id),
        None => MessagingGroupId.eq(command.messaging_group_id.clone().unwrap_or_default()),
    };
    let select = tool_approval::Entity::find().filter(condition).order_by_desc(Id);
    let mut requests = select.limit(MAX_SEARCHED_REQUESTS).all(&tx.db).await?;
    requests.retain(|request| tx.now < request.expires_at + AMBIGUITY_WINDOW);
    let has_recent = !requests.is_empty();
    if id.is_none() && command.thread_id.is_some() {
        requests.retain(|request| {
            request.thread_id.is_none() || request.thread_id == command.thread_id
        });
    }
    requests.retain(|request| request.is_approved.is_none());
    let (turn_ids, session_ids) = requests.iter().map(|it| (it.turn_id, it.session_id)).unzip();
    let turns = load_by_ids::<turn::Model>(&tx.db, turn_ids).await?;
    let sessions = load_by_ids::<session::Model>(&tx.db, session_ids).await?;
    requests.retain(|request| {
        let is_admin = |session: &session::Model| {
            let mut roles = tx.topology.roles_with(approver, &session.agent_group_id);
            roles.any(|role| role != Role::Member)
        };
        turns.get(&request.turn_id).is_some_and(|turn| can_be_answered(tx, request, turn))
            && sessions.get(&request.session_id).is_some_and(is_admin)
    });
    Ok(ToolRequests { answerable: requests, has_recent })
}

/// Whether the sender can have read `request` before writing `command`. A command that a platform
/// delivers after an outage must not answer a request that was made since.
pub async fn was_shown_before(
    tx: &Tx,
    request: &tool_approval::Model,
    command: &message::Model,
) -> Result<bool> {
    let notices = load_by_ids::<outbound::Model>(&tx.db, vec![request.id.0.into()]).await?;
    let is_sent = notices.values().any(|notice| notice.attempts > 0);
    Ok(is_sent && request.created_at <= command.sent_at + CLOCK_TOLERANCE)
}
