//! Finds the messages of one chat that its agents are working on, or that wait for them.

use entity::{MessageId, MessageKind, SessionId, delivery, message, session};
use patchbay_core::error::Result;
use patchbay_core::routing::batch::StateKeys;
use patchbay_core::routing::session_key::SessionKey;
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, FromQueryResult, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait,
};

use crate::batch_sql::reads;
use crate::outbox::notices::find_origin;
use crate::query::has_any;
use crate::turns::cancel::select_unanswered;
use crate::writer::Tx;

/// The sessions of this many of the chat's newest messages are searched.
const RECENT_MESSAGE_COUNT: u64 = 1000;
const MAX_SESSIONS: usize = 100;
const MAX_MESSAGES: usize = 1000;
/// This many deliveries are searched at each end of a session's queue.
const MAX_SEARCHED_DELIVERIES: i64 = 2500;

/// A waking delivery. For another agent's answer, the last four fields describe the message that
/// led to the question.
#[derive(FromQueryResult)]
pub struct UnansweredMessage {
    pub seq: i64,
    pub message_id: MessageId,
    pub kind: MessageKind,
    pub sender: Option<String>,
    pub thread_id: Option<String>,
    pub thread_root: Option<String>,
}

#[derive(Default)]
pub struct Unanswered {
    /// Each with its messages in ascending `seq` order.
    pub sessions: Vec<(session::Model, Vec<UnansweredMessage>)>,
    /// Whether a limit was reached, so that there may be more.
    pub is_truncated: bool,
}

/// Returns the unanswered messages before `command` in its chat. `keys` are the sessions that
/// `command` is routed to, and `includes_session` selects among those and the chat's other sessions.
pub async fn load_unanswered(
    tx: &Tx,
    command: &message::Model,
    keys: &[SessionKey],
    includes_session: impl Fn(&session::Model) -> bool,
) -> Result<Unanswered> {
    let mut sessions = load_queued_sessions(tx, command, keys).await?;
    sessions.retain(includes_session);
    let (mut unanswered, mut remaining_count) = (Unanswered::default(), MAX_MESSAGES);
    for session in sessions {
        if remaining_count == 0 || unanswered.sessions.len() == MAX_SESSIONS {
            unanswered.is_truncated = true;
            break;
        }
        let messages = load_messages(tx, command, &session, remaining_count).await?;
        remaining_count -= messages.len();
        unanswered.sessions.push((session, messages));
    }
    unanswered.is_truncated |= remaining_count == 0;
    Ok(unanswered)
}

async fn load_queued_sessions(
    tx: &Tx,
    command: &message::Model,
    keys: &[SessionKey],
) -> Result<Vec<session::Model>> {
    let recent_ids = message::Entity::find()
        .select_only()
        .column(message::Column::Id)
        .filter(message::Column::PlatformId.eq(&command.platform_id))
        .order_by_desc(message::Column::Id)
        .limit(RECENT_MESSAGE_COUNT);
    let session_ids = delivery::Entity::find()
        .select_only()
        .distinct()
        .column(delivery::Column::SessionId)
        .filter(delivery::Column::MessageId.in_subquery(recent_ids.into_query()));
    let mut session_ids: Vec<SessionId> = session_ids.into_tuple().all(&tx.db).await?;
    let keys = StateKeys { sessions: keys.iter().cloned().collect(), ..StateKeys::default() };
    let active = reads::load_routing_state(&tx.db, &keys).await?.sessions;
    session_ids.extend(active.iter().map(|session| session.id));
    let queued = session::Entity::find()
        .filter(has_any(&tx.db, session::Column::Id, session_ids))
        .filter(session::Column::LastWakeSeq.into_expr().gt(session::Column::DoneSeq.into_expr()))
        .order_by_asc(session::Column::Id);
    Ok(queued.all(&tx.db).await?)
}

async fn load_messages(
    tx: &Tx,
    command: &message::Model,
    session: &session::Model,
    limit: usize,
) -> Result<Vec<UnansweredMessage>> {
    use message::Column::{Kind, MessagingGroupId, Sender, ThreadId, ThreadRoot};
    let is_in_chat = MessagingGroupId.eq(command.messaging_group_id.clone());
    let select = select_unanswered(session)
        .inner_join(message::Entity)
        .select_only()
        .columns([delivery::Column::Seq, delivery::Column::MessageId])
        .columns([Kind, Sender, ThreadId, ThreadRoot])
        .filter(delivery::Column::MessageId.lt(command.id))
        .filter(is_in_chat.or(Kind.eq(MessageKind::AgentAnswer)));
    let head_end = session.done_seq + MAX_SEARCHED_DELIVERIES;
    let head = select.clone().filter(delivery::Column::Seq.lte(head_end)).limit(limit as u64);
    let mut rows = head.into_model::<UnansweredMessage>().all(&tx.db).await?;
    if session.last_wake_seq > head_end {
        let tail_start = Ord::max(head_end, session.last_wake_seq - MAX_SEARCHED_DELIVERIES);
        let tail = select.filter(delivery::Column::Seq.gt(tail_start));
        let tail = tail.limit((limit - rows.len()) as u64).into_model::<UnansweredMessage>();
        rows.extend(tail.all(&tx.db).await?);
    }
    let mut messages = Vec::new();
    for row in rows {
        if row.kind != MessageKind::AgentAnswer {
            messages.push(row);
        } else if let Some((origin, _)) = find_origin(tx, row.message_id, session.mode).await?
            && origin.messaging_group_id == command.messaging_group_id
        {
            let message::Model { kind, sender, thread_id, thread_root, .. } = origin;
            messages.push(UnansweredMessage { kind, sender, thread_id, thread_root, ..row });
        }
    }
    Ok(messages)
}
