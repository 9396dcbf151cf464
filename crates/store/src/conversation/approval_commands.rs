//! Executes `/approve` and `/deny` from an owner or an admin.

use entity::{ApprovalId, NoticeKind, SessionMode, Standing, approval, message};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::{Address, Addressed};
use patchbay_core::routing::batch::Outcome;
use patchbay_core::routing::candidate::RoutingContext;
use patchbay_core::routing::message::Inbound;
use patchbay_core::routing::notice::{Notice, render_text};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};

use super::approval_notices::build_approval_request;
use super::tool_commands::{load_tool_requests, was_shown_before};
use crate::outbox::tool_requests::record_answer;
use crate::repositories::approvals::set_standing;
use crate::writer::Tx;

/// How many of the newest approvals a command without an id searches, and how many it lists.
const MAX_SEARCHED_APPROVALS: u64 = 50;
const MAX_LISTED_APPROVALS: usize = 5;

/// Answers the tool request or the sender's approval `id`, and returns the acknowledgement. Without
/// `id`, it answers the only one that `command` can refer to, or else lists them. A sender's
/// approval is answered and listed only in a direct chat.
pub async fn resolve_from_chat(
    tx: &mut Tx,
    context: &RoutingContext<'_>,
    command: &message::Model,
    standing: Standing,
    id: Option<ApprovalId>,
) -> Result<Vec<Notice>> {
    let approver = Address::new(&command.channel_type, command.sender.as_deref().unwrap_or(""));
    let tools = load_tool_requests(tx, command, &approver, id).await?;
    let (held_messages, is_complete) = match context.accepts_approval_commands() {
        true => load_resolvable(tx, &approver, id).await?,
        false => (Vec::new(), true),
    };
    let mode = context.candidates().first().map_or(SessionMode::Shared, |it| it.mode);
    let build_notice = |kind, placeholder: &str, value: &str| {
        let text = render_text(context.topology.settings(), kind, &[(placeholder, value)]);
        Notice::new(kind, text, command, mode)
    };
    let (kind, id) = match (tools.answerable.as_slice(), held_messages.as_slice()) {
        ([], []) => (NoticeKind::ApprovalNotFound, None),
        ([request], []) if id.is_some() || was_shown_before(tx, request, command).await? => {
            let (is_approved, actor) = (standing == Standing::Admitted, name_actor(tx, &approver));
            record_answer(tx, request.clone(), is_approved, actor).await?;
            (if is_approved { NoticeKind::Approved } else { NoticeKind::Denied }, Some(request.id))
        }
        ([], [held]) if is_complete && !tools.has_recent => {
            (apply_standing(tx, &approver, held, standing).await?, held.row.approval_id)
        }
        (requests, held_messages) => {
            let listed = held_messages.iter().take(MAX_LISTED_APPROVALS);
            let build = |held| build_approval_request(&tx.topology, held, command.address());
            let ids = Vec::from_iter(requests.iter().map(|it| it.id.to_string())).join(", ");
            let id_notice = (!ids.is_empty())
                .then(|| build_notice(NoticeKind::ApprovalIdRequired, "ids", &ids));
            return Ok(listed.map(build).chain(id_notice).collect());
        }
    };
    Ok(vec![build_notice(kind, "id", &id.unwrap_or_default().to_string())])
}

/// Names `approver` by their person's id, which an erasure need not remove.
fn name_actor(tx: &Tx, approver: &Address) -> String {
    let person_id = tx.topology.identity(approver).map(|identity| identity.person_id.clone());
    format!("person:{}", person_id.unwrap_or_default())
}

/// Returns the first held message of each approval that `approver` may resolve, newest first, and
/// whether all approvals were searched.
async fn load_resolvable(
    tx: &Tx,
    approver: &Address,
    id: Option<ApprovalId>,
) -> Result<(Vec<Inbound>, bool)> {
    let approvals = approval::Entity::find()
        .apply_if(id, |select, id| select.filter(approval::Column::Id.eq(id)))
        .order_by_desc(approval::Column::Id)
        .limit(MAX_SEARCHED_APPROVALS);
    let approvals = approvals.all(&tx.db).await?;
    let mut held_messages = Vec::new();
    for approval in &approvals {
        let select = message::Entity::find().filter(message::Column::ApprovalId.eq(approval.id));
        let held = select.order_by_asc(message::Column::Id).one(&tx.db).await?.map(Inbound::from);
        let chat = tx.topology.chats.get(&approval.messaging_group_id);
        if let Some((held, chat)) = held.zip(chat)
            && RoutingContext::new(&tx.topology, chat, &held).may_be_resolved_by(approver)
        {
            held_messages.push(held);
        }
    }
    Ok((held_messages, (approvals.len() as u64) < MAX_SEARCHED_APPROVALS))
}

async fn apply_standing(
    tx: &mut Tx,
    approver: &Address,
    held: &Inbound,
    standing: Standing,
) -> Result<NoticeKind> {
    let (chat_id, sender) = (held.row.messaging_group_id.as_ref().zip(held.sender.as_ref()))
        .ok_or_else(|| Error::internal(format!("held message {} has no sender", held.row.id)))?;
    let previous_standing = tx.topology.chat_sender(chat_id, sender).map(|row| row.standing);
    let actor = name_actor(tx, approver);
    let previous_actor = std::mem::replace(&mut tx.actor, actor.into());
    let results = set_standing(tx, chat_id, sender, Some(standing)).await?;
    let kind = if standing == Standing::Blocked {
        NoticeKind::Denied
    } else if results.iter().any(|result| result.outcome != Outcome::Held) {
        NoticeKind::Approved
    } else {
        // The transaction also holds other messages, so it cannot be rolled back.
        tx.edit(|draft| draft.set_standing(chat_id, sender, previous_standing)).await?;
        NoticeKind::ApprovalFailed
    };
    tx.actor = previous_actor;
    Ok(kind)
}
