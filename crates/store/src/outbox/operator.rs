//! A person's own reply in a chat. The agents there get it as context.

use entity::{
    MessageKind, OutboundStatus, SessionMode, Verdict, delivery, message, outbound, session,
};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};

use super::{build_reply, files, save_replies};
use crate::query::require_row;
use crate::repositories::sessions::track_active_sessions;
use crate::writer::Tx;
use entity::{FileId, MessageId, SessionId};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::candidate::{Candidate, RoutingContext};
use patchbay_core::routing::message::{Inbound, build_message};
use patchbay_core::routing::reply::apply_send_policy;
use patchbay_core::routing::reply_file::format_file_label;
use patchbay_core::routing::session_key::thread_of;
use patchbay_core::unit_of_work::{DeliveryOptions, UnitOfWork};
use sea_orm::QueryTrait;
use std::collections::HashSet;

/// How much of a session is read, under the write lock, to find the destination of a reply.
const RECENT_DELIVERY_COUNT: i64 = 2000;

/// The destination of an operator's reply. No variant depends on who wrote last.
#[derive(Debug)]
pub enum ReplyTarget {
    /// A chat, and optionally a thread in it.
    Chat(ChatAddress, Option<String>),
    /// The chat and thread of a message. With `session_id`, the message must be in that session.
    Message { message_id: MessageId, session_id: Option<SessionId> },
    /// The only chat and thread from which this session has received messages.
    Session(SessionId),
}

/// Queues `text`, unless it is empty, and then each file. Returns the first of these replies.
pub async fn reply(
    tx: &mut Tx,
    target: ReplyTarget,
    text: String,
    file_ids: Vec<FileId>,
) -> Result<outbound::Model> {
    let files = files::load_uploaded_files(tx, &file_ids, None).await??;
    let mut contents = Vec::from_iter((!text.is_empty()).then_some((text, None)));
    contents.extend(files.iter().map(|file| (format_file_label(file), Some(file.id))));
    let in_reply_to = match target {
        ReplyTarget::Message { message_id, .. } => Some(message_id),
        _ => None,
    };
    let (address, thread, question) = resolve_target(tx, target).await?;
    // An answer can quote its question, so an agent that rejected the sender gets neither.
    let decisions =
        question.iter().filter(|_| in_reply_to.is_some()).flat_map(|it| &it.decisions.0);
    let excluded_slugs: Vec<_> = decisions
        .filter(|decision| decision.verdict == Verdict::SenderRefused)
        .map(|decision| decision.agent.clone())
        .collect();
    let chat_id = tx.topology.chat(&address)?.id.clone();
    let answered = question.as_ref().filter(|_| in_reply_to.is_some());
    let subthread_id = answered.and_then(|message| message.subthread_id.clone());
    let text = Vec::from_iter(contents.iter().map(|(text, _)| text.as_str())).join("\n");

    let mut work = UnitOfWork::new(tx.now);
    for (text, file_id) in contents {
        let mut row = outbound::Model {
            bypass_pause: true,
            in_reply_to,
            subthread_id: subthread_id.clone(),
            file_id,
            ..build_reply(tx, &address, thread.as_deref(), text)
        };
        apply_send_policy(&tx.topology, &mut row, tx.now);
        work.replies.put(row);
    }
    let row = work.replies.inserts().next().cloned();
    let row = row.ok_or_else(|| Error::bad_input("text", "cannot be empty"))?;
    if row.status == OutboundStatus::Pending {
        let message = message::Model {
            messaging_group_id: Some(chat_id),
            thread_id: thread,
            subthread_id,
            sender_name: Some(tx.actor.to_string()),
            text: Some(text),
            ..build_message(MessageKind::Operator, &address)
        };
        store_as_context(tx, &mut work, message, question, &excluded_slugs).await?;
    }
    save_replies(tx, work, &HashSet::new()).await?;
    Ok(row)
}

/// Stores `reply` in the sessions that `question` is routed to.
async fn store_as_context(
    tx: &mut Tx,
    work: &mut UnitOfWork,
    reply: message::Model,
    question: Option<message::Model>,
    excluded_slugs: &[String],
) -> Result<()> {
    let topology = tx.topology.clone();
    let chat = topology.chat(&reply.address())?;
    let level = topology.classification(chat);
    let question = Inbound::from(question.unwrap_or(reply.clone()));
    let context = RoutingContext::new(&topology, chat, &question);
    let receives = |one: &Candidate| {
        !excluded_slugs.contains(&one.agent.slug)
            && one.enabled
            && one.trigger.is_ok()
            && level <= one.agent.classification_ceiling
    };
    let keys: Vec<_> = context
        .candidates()
        .into_iter()
        .filter(receives)
        .map(|one| (one.agent, context.session_key(&one)))
        .collect();
    track_active_sessions(&tx.db, work, keys.iter().map(|(_, key)| key.clone()).collect()).await?;
    let sessions: Vec<_> =
        keys.iter().map(|(agent, key)| work.open_session(&mut tx.ids, agent, key).0).collect();
    work.post_message(
        &mut tx.ids,
        &sessions,
        reply,
        DeliveryOptions { classification: level, ..Default::default() },
    );
    Ok(())
}

/// Returns the chat, the thread, and the message whose sessions store the reply as context.
async fn resolve_target(
    tx: &Tx,
    target: ReplyTarget,
) -> Result<(ChatAddress, Option<String>, Option<message::Model>)> {
    let (question, mode) = match target {
        ReplyTarget::Chat(address, thread_id) => {
            let latest = find_latest_in_chat(tx, &address, thread_id.as_deref()).await?;
            let latest = latest.map(|latest| message::Model {
                thread_id: thread_id.clone(),
                thread_root: None,
                ..latest
            });
            return Ok((address, thread_id, latest));
        }
        ReplyTarget::Message { message_id, session_id: None } => {
            let question = find_chat_message(tx, message::Entity::find(), message_id).await?;
            let mode = get_thread_mode(tx, &question)?;
            (question, mode)
        }
        ReplyTarget::Message { message_id, session_id: Some(session_id) } => {
            let mode = require_row::<session::Model>(&tx.db, session_id).await?.mode;
            (find_chat_message(tx, select_chat_messages(session_id), message_id).await?, mode)
        }
        ReplyTarget::Session(session_id) => {
            let session = require_row::<session::Model>(&tx.db, session_id).await?;
            (find_unambiguous_message(tx, &session).await?, session.mode)
        }
    };
    Ok((question.address(), thread_of(&question, mode).map(str::to_owned), Some(question)))
}

/// A message that starts a per-thread session is answered in the thread that it opens.
fn get_thread_mode(tx: &Tx, question: &message::Model) -> Result<SessionMode> {
    let question = Inbound::from(question.clone());
    let context = RoutingContext::new(&tx.topology, tx.topology.chat(&question.chat)?, &question);
    let is_per_thread = |one: &Candidate| one.enabled && one.mode == SessionMode::PerThread;
    Ok(match context.candidates().iter().any(is_per_thread) {
        true => SessionMode::PerThread,
        false => SessionMode::Shared,
    })
}

fn select_chat_messages(session_id: SessionId) -> Select<message::Entity> {
    message::Entity::find()
        .inner_join(delivery::Entity)
        .filter(delivery::Column::SessionId.eq(session_id))
        .filter(message::Column::Kind.eq(MessageKind::Chat))
}

async fn find_chat_message(
    tx: &Tx,
    messages: Select<message::Entity>,
    message_id: MessageId,
) -> Result<message::Model> {
    let found = messages.filter(message::Column::Id.eq(message_id)).one(&tx.db).await?;
    found.filter(|message| message.kind == MessageKind::Chat).ok_or_else(|| {
        let cause = "is not a stored chat message, or is not in the session `sessionId`";
        Error::bad_input("inReplyTo", format!("message {message_id} {cause}"))
    })
}

/// Returns the newest chat message of `session`, if its recent ones have the same chat and thread.
async fn find_unambiguous_message(tx: &Tx, session: &session::Model) -> Result<message::Model> {
    let require_message = |cause: &str| {
        Error::bad_input("inReplyTo", format!("is required, since session {} {cause}", session.id))
    };
    let is_recent = delivery::Column::Seq.gt(session.last_seq - RECENT_DELIVERY_COUNT);
    let recent = select_chat_messages(session.id).filter(is_recent);
    let newest = recent.clone().order_by_desc(delivery::Column::Seq);
    let newest = newest.one(&tx.db).await?;
    let newest = newest.ok_or_else(|| require_message("has no recent chat message"))?;
    if session.mode == SessionMode::PerThread {
        return Ok(newest);
    }
    let other_chat = message::Column::MessagingGroupId.ne(newest.messaging_group_id.clone());
    let other_destination = Condition::any().add(other_chat);
    let other_destination = match &newest.thread_id {
        Some(thread_id) => other_destination
            .add(message::Column::ThreadId.is_null())
            .add(message::Column::ThreadId.ne(thread_id)),
        None => other_destination.add(message::Column::ThreadId.is_not_null()),
    };
    match recent.filter(other_destination).one(&tx.db).await? {
        Some(_) => Err(require_message("has messages from more than one chat or thread")),
        None => Ok(newest),
    }
}

/// Returns the newest delivered message of `thread`, among the newest thousand of the chat.
async fn find_latest_in_chat(
    tx: &Tx,
    address: &ChatAddress,
    thread: Option<&str>,
) -> Result<Option<message::Model>> {
    use message::Column::{
        Account, ChannelType, Id, Kind, Outcome, PlatformId, ThreadId, ThreadRoot,
    };
    let recent =
        message::Entity::find().select_only().column(Id).filter(PlatformId.eq(&address.id));
    let is_in_thread = match thread {
        Some(thread) => Condition::any().add(ThreadId.eq(thread)).add(ThreadRoot.eq(thread)),
        None => Condition::any().add(ThreadId.is_null()),
    };
    let messages = message::Entity::find()
        .filter(Id.in_subquery(recent.order_by_desc(Id).limit(1000).into_query()))
        .filter(ChannelType.eq(&address.platform))
        .filter(Account.eq(&address.account))
        .filter(Kind.eq(MessageKind::Chat))
        .filter(Outcome.eq(entity::MessageOutcome::Delivered))
        .filter(is_in_thread);
    Ok(messages.order_by_desc(Id).one(&tx.db).await?)
}
