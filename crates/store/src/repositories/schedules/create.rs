//! Creates a schedule: finds its session and its chat, and checks that the caller may use both.

use std::collections::HashMap;
use std::sync::Arc;

use entity::{
    MessageId, MessageKind, ScheduleKind, ScheduleStatus, SessionId, SessionMode, message,
    schedule, session, turn,
};

use super::{Caller, CallerContext, build_scope_error};
use crate::outbox::{find_question, has_received_from, is_permitted};
use crate::query::{insert_models, require_row};
use crate::repositories::sessions::track_active_sessions;
use crate::writer::Tx;
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::candidate::RoutingContext;
use patchbay_core::routing::message::{Inbound, build_message};
use patchbay_core::routing::session_key::{SessionKey, thread_of};
use patchbay_core::routing::time_zone::resolve_time_zone;
use patchbay_core::routing::timing::Timing;
use patchbay_core::routing::topology::{Agent, Topology};
use patchbay_core::routing::{DAY, MINUTE};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect, QueryTrait};

/// Anyone who can talk to an agent can ask it for schedules.
const MAX_SCHEDULES_FROM_TURNS: usize = 100;
const DONE_RETENTION: entity::Millis = 7 * DAY;

type Destination = (ChatAddress, Option<String>);

/// It wakes `session_id`; else the session of `agent` in `destination`; else the asking turn's.
pub struct NewSchedule {
    pub prompt: String,
    pub kind: ScheduleKind,
    pub value: String,
    /// Unset, it is the zone of the agent that the schedule wakes.
    pub time_zone: Option<String>,
    pub session_id: Option<SessionId>,
    pub agent: Option<String>,
    /// A chat and a thread. Unset, it is the turn's, or else the session's own.
    pub destination: Option<Destination>,
}

pub async fn create(tx: &mut Tx, caller: &Caller, new: NewSchedule) -> Result<schedule::Model> {
    let topology = tx.topology.clone();
    let CallerContext { scope, turn } = caller.load_context(&tx.db, &topology).await?;
    let session = match (new.session_id, &new.agent, &new.destination, &turn) {
        (Some(id), None, ..) => require_row(&tx.db, id).await?,
        (None, Some(slug), Some((address, thread)), _) => {
            let id = topology.agent_named(slug).map(|agent| &agent.id);
            if scope.agent_id.as_ref().is_some_and(|own| Some(own) != id) {
                return Err(build_scope_error());
            }
            open_session_in(tx, topology.agent(slug)?, address, thread.clone()).await?
        }
        (None, None, _, Some((_, session))) => session.clone(),
        _ => {
            return Err(Error::bad_input(
                "sessionId",
                "name a session, or else an agent and a chat",
            ));
        }
    };
    if !scope.includes(&session.agent_group_id, session.id, &session.session_key) {
        return Err(build_scope_error());
    }
    let agent = topology.require_agent(&session.agent_group_id)?;
    let time_zone =
        new.time_zone.unwrap_or_else(|| resolve_time_zone(&topology, agent).to_string());
    let timing = Timing::parse(new.kind, &new.value, &time_zone)?;
    let first_run = timing.first(tx.now)?;
    let has_untrusted_sender =
        turn.as_ref().is_some_and(|(_, session)| session.has_untrusted_sender);
    if has_untrusted_sender
        && timing.next(first_run, first_run).is_some_and(|next| next - first_run < MINUTE)
    {
        let unit = "run per minute in a session with an untrusted sender";
        return Err(Error::limit_exceeded("value", None, 1, unit));
    }
    let own_turn = turn.as_ref().filter(|(_, own)| own.id == session.id).map(|(turn, _)| turn);
    let destination = match (new.destination, own_turn) {
        (Some(destination), _) => Some(destination),
        (None, Some(turn)) => find_turn_destination(tx, turn, session.mode).await?,
        (None, None) => find_session_destination(&topology, &session),
    };
    let (address, thread_id) = destination.ok_or_else(|| {
        Error::bad_input(
            "chat",
            "this session has no one chat of its own; name one for the replies",
        )
    })?;
    let chat = topology.chat(&address)?;
    let level = topology.classification(chat);
    let author = turn.as_ref().map_or(&session, |(_, own)| own);

    let cause_id = match &turn {
        Some((turn, _)) => Some(find_first_cause(tx, turn.message_id).await?),
        None => None,
    };
    let mut row = schedule::Model {
        agent_group_id: agent.id.clone(),
        session_id: session.id,
        session_key: session.session_key.clone(),
        messaging_group_id: chat.id.clone(),
        channel_type: address.platform.clone(),
        account: address.account.clone(),
        platform_id: address.id.clone(),
        thread_id,
        prompt: new.prompt,
        cause_id,
        from_turn_id: turn.as_ref().map(|(turn, _)| turn.id),
        taint: author.taint,
        has_untrusted_sender: author.has_untrusted_sender,
        kind: new.kind,
        value: new.value,
        time_zone,
        next_run_at: Some(first_run),
        created_at: tx.now,
        ..Default::default()
    };
    if author.id != session.id && author.taint > level {
        return Err(Error::forbidden(format!(
            "this session knows more than {address} may receive"
        )));
    }
    // Waking another session must not reach a chat that this one could not write to itself.
    let author_agent = topology.require_agent(&author.agent_group_id)?;
    if author.id != session.id && !is_permitted(tx, author_agent, author.id, &address).await? {
        return Err(Error::forbidden(format!("this session may not write to {address}")));
    }
    if new.agent.is_some() {
        // The prompt is equivalent to a message in that chat, which routing would have let through.
        (row.taint, row.received_from_chat) =
            (Ord::max(row.taint, level), !topology.is_wired(&chat.id));
    } else if is_permitted(tx, agent, session.id, &address).await? {
        row.received_from_chat = has_received_from(tx, session.id, &chat.id).await?;
    } else {
        return Err(Error::forbidden(format!("{} may not write to {address}", agent.slug)));
    }
    if row.taint > agent.classification_ceiling {
        return Err(Error::forbidden(format!(
            "{} is above the ceiling of {}",
            row.taint, agent.slug
        )));
    }
    if let Some((turn, _)) = &turn
        && let Some(earlier) = check_duplicate_and_quota(tx, &row, turn).await?
    {
        return Ok(earlier);
    }
    row.id = tx.ids.allocate();
    insert_models(&tx.db, std::slice::from_ref(&row)).await?;
    Ok(row)
}

/// The message that set off the wakes and the questions between agents which led to this one.
async fn find_first_cause(tx: &Tx, mut id: MessageId) -> Result<MessageId> {
    let select_cause =
        |id| message::Entity::find_by_id(id).select_only().column(message::Column::CauseId);
    while let Some(Some(cause_id)) = select_cause(id).into_tuple().one(&tx.db).await? {
        id = cause_id;
    }
    Ok(id)
}

/// The session in which `agent` would receive a message at this destination.
async fn open_session_in(
    tx: &mut Tx,
    agent: &Arc<Agent>,
    address: &ChatAddress,
    thread_id: Option<String>,
) -> Result<session::Model> {
    let message = Inbound::from(message::Model {
        thread_id,
        ..build_message(MessageKind::Schedule, address)
    });
    let topology = tx.topology.clone();
    let chat = topology.chat(address)?;
    let context = RoutingContext::new(&topology, chat, &message);
    let key = match context.candidates().iter().find(|one| one.enabled && one.agent.id == agent.id)
    {
        Some(candidate) => context.session_key(candidate),
        None if agent.is_main => {
            SessionKey::of(&agent.id, SessionMode::Shared, Some(&chat.id), None)
        }
        None => return Err(Error::forbidden(format!("{} is not wired to {address}", agent.slug))),
    };
    let mut work = UnitOfWork::new(tx.now);
    track_active_sessions(&tx.db, &mut work, vec![key.clone()]).await?;
    let (id, _) = work.open_session(&mut tx.ids, agent, &key);
    tx.save(work).await?;
    require_row(&tx.db, id).await
}

/// Where a plain reply of this turn goes, unless that is to another agent.
async fn find_turn_destination(
    tx: &Tx,
    turn: &turn::Model,
    mode: SessionMode,
) -> Result<Option<Destination>> {
    let mut messages = HashMap::new();
    let asked = find_question(tx, &mut messages, turn.message_id).await?;
    let in_chat = asked.filter(|message| message.messaging_group_id.is_some());
    Ok(in_chat.map(|message| (message.address(), thread_of(message, mode).map(str::to_owned))))
}

/// The chat and thread in a session's key. One that several chats feed has no "last channel".
fn find_session_destination(topology: &Topology, session: &session::Model) -> Option<Destination> {
    let chat = topology.chats.get(session.messaging_group_id.as_ref()?)?;
    Some((chat.address(), session.label.clone().filter(|_| session.mode == SessionMode::PerThread)))
}

/// A turn that is tried again asks again, and must get the schedule that it made before.
async fn check_duplicate_and_quota(
    tx: &Tx,
    row: &schedule::Model,
    turn: &turn::Model,
) -> Result<Option<schedule::Model>> {
    use schedule::Column;
    schedule::Entity::delete_many()
        .filter(Column::SessionId.eq(row.session_id))
        .filter(Column::Status.eq(ScheduleStatus::Done))
        .filter(Column::LastRunAt.lt(tx.now - DONE_RETENTION))
        .exec(&tx.db)
        .await?;
    let creating_message = turn::Entity::find()
        .select_only()
        .column(turn::Column::MessageId)
        .filter(turn::Column::Id.into_expr().eq(Column::FromTurnId.into_expr()));
    let is_from_same_message = Expr::val(turn.message_id).eq(creating_message.into_query());
    let others = schedule::Entity::find()
        .filter(Column::AgentGroupId.eq(&row.agent_group_id))
        .filter(Column::SessionKey.eq(&row.session_key))
        .filter(Column::Status.ne(ScheduleStatus::Done).or(is_from_same_message))
        .all(&tx.db)
        .await?;
    let is_duplicate = |other: &&schedule::Model| {
        (other.kind, &other.value, &other.time_zone) == (row.kind, &row.value, &row.time_zone)
            && (&other.prompt, &other.messaging_group_id, &other.thread_id)
                == (&row.prompt, &row.messaging_group_id, &row.thread_id)
    };
    match others.iter().find(is_duplicate) {
        Some(duplicate) => Ok(Some(duplicate.clone())),
        None => {
            limits::check_limit("session", others.len() + 1, MAX_SCHEDULES_FROM_TURNS, "schedules")
                .map(|()| None)
        }
    }
}
