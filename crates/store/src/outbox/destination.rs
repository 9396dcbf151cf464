//! Where a reply goes: back to its question, to a chat that it names, or to another agent.

use std::collections::HashMap;

use entity::{FileId, MessageId, MessageKind, delivery, message};
use patchbay_core::error::{Error, Result};
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::session_key::thread_of;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::between_agents::Peer;
use super::compose::Author;
use super::is_permitted;
use crate::query::load_by_ids;
use crate::writer::Tx;

/// A validated reply, without its hidden spans.
#[derive(Default)]
pub struct Reply {
    pub text: String,
    /// Each is sent after the text, as a reply of its own.
    pub file_ids: Vec<FileId>,
    pub in_reply_to: Option<MessageId>,
    /// `None` sends it to the chat and thread of the message that it answers.
    pub target: Option<Target>,
    /// Escalates the chat, as the agent's marker in `text` does.
    pub escalates: bool,
}

pub enum Target {
    Chat(ChatAddress, Option<String>),
    Agent(String),
}

#[derive(Clone)]
pub(super) enum Destination {
    Chat {
        address: ChatAddress,
        thread: Option<String>,
        subthread: Option<String>,
        permitted: bool,
    },
    Agent(Peer),
}

/// Returns where `reply` goes, and the message that it answers. The inner error rejects the reply.
pub(super) async fn find_destination(
    tx: &Tx,
    messages: &mut HashMap<MessageId, message::Model>,
    Author { agent, session, turn }: &Author<'_>,
    reply: &Reply,
) -> Result<Result<(Destination, Option<MessageId>)>> {
    let reject = |reason: String| Ok(Err(Error::bad_input("inReplyTo", reason)));
    if let Some(id) = reply.in_reply_to {
        // A message has few deliveries and a session many, so only the message's are read.
        let deliveries = delivery::Entity::find().filter(delivery::Column::MessageId.eq(id));
        if !deliveries.all(&tx.db).await?.iter().any(|it| it.session_id == session.id) {
            return reject(format!("message {id} is not in this turn's session"));
        }
    }
    if let Some(Target::Chat(address, thread)) = &reply.target {
        let permitted = is_permitted(tx, agent, session.id, address).await?;
        let chat = Destination::Chat {
            address: address.clone(),
            thread: thread.clone(),
            subthread: None,
            permitted,
        };
        return Ok(Ok((chat, reply.in_reply_to)));
    }
    let answered_id = reply.in_reply_to.unwrap_or(turn.message_id);
    let Some(question) = find_question(tx, messages, answered_id).await? else {
        return reject("the message to answer has been deleted; name a `chat`".to_owned());
    };
    let destination = match (&reply.target, question.from_session_id) {
        (Some(Target::Agent(slug)), _) => {
            Destination::Agent(Peer::Ask { slug: slug.clone(), cause_id: question.id.into() })
        }
        (_, Some(session_id)) => Destination::Agent(Peer::Answer {
            slug: question.platform_id.clone(),
            session_id,
            cause_id: question.cause_id,
        }),
        _ => {
            let address = question.address();
            let thread = thread_of(question, session.mode).map(str::to_owned);
            let permitted = question.kind == MessageKind::Chat
                || is_permitted(tx, agent, session.id, &address).await?;
            Destination::Chat {
                address,
                thread,
                subthread: question.subthread_id.clone(),
                permitted,
            }
        }
    };
    Ok(Ok((destination, Some(question.id))))
}

/// Returns the message that a reply to `id` answers. For another agent's answer, that is the
/// message that led to the question. `messages` caches the rows.
pub async fn find_question<'a>(
    tx: &Tx,
    messages: &'a mut HashMap<MessageId, message::Model>,
    mut id: MessageId,
) -> Result<Option<&'a message::Model>> {
    loop {
        if !messages.contains_key(&id) {
            messages.extend(load_by_ids::<message::Model>(&tx.db, vec![id]).await?);
        }
        match messages.get(&id).filter(|message| message.kind == MessageKind::AgentAnswer) {
            Some(answer) => id = answer.cause_id.unwrap_or_default().into(),
            None => return Ok(messages.get(&id)),
        }
    }
}
