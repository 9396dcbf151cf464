//! Questions and answers between agents. They never wait in the queue: each is delivered, or
//! blocked, in the transaction that writes it.

use entity::{BlockReason, MessageKind, OutboundStatus, SessionId, message, outbound};
use patchbay_core::error::Result;
use patchbay_core::isolation::policy::{is_exchange_blocked, list_inherited_exposures};
use patchbay_core::routing::address::{ChatAddress, DEFAULT_ACCOUNT};
use patchbay_core::routing::message::build_message;
use patchbay_core::routing::reply::{self, block_reply, finish_reply};
use patchbay_core::routing::session_key::SessionKey;
use patchbay_core::unit_of_work::{DeliveryOptions, UnitOfWork};

use super::build_reply;
use super::compose::Author;
use crate::query::track_by_ids;
use crate::repositories::sessions::track_active_sessions;
use crate::writer::Tx;

#[derive(Clone)]
pub enum Peer {
    Ask { slug: String, cause_id: i64 },
    Answer { slug: String, session_id: SessionId, cause_id: Option<i64> },
}

/// No chat's ordering key can equal it.
pub const ORDERING_KEY: &str = "agents";

fn build_address(slug: &str) -> ChatAddress {
    ChatAddress::new("agent", DEFAULT_ACCOUNT, slug)
}

pub async fn send_to_agent(
    tx: &mut Tx,
    work: &mut UnitOfWork,
    author: &Author<'_>,
    peer: Peer,
    hops: i32,
    text: String,
) -> Result<outbound::Model> {
    let (slug, kind, cause_id) = match &peer {
        Peer::Ask { slug, cause_id } => (slug, MessageKind::AgentQuestion, Some(*cause_id)),
        Peer::Answer { slug, cause_id, .. } => (slug, MessageKind::AgentAnswer, *cause_id),
    };
    let mut row = author.attribute(build_reply(tx, &build_address(slug), None, text.clone()));
    row.ordering_key = ORDERING_KEY.to_owned();
    match find_recipient(tx, work, author, &peer, hops).await? {
        Err(reason) => block_reply(&mut row, reason, tx.now),
        Ok(session_id) => {
            let recipient_id = work.sessions.require_mut(session_id)?.agent_group_id.clone();
            let exposures = list_inherited_exposures(&tx.topology, &author.agent.id, &recipient_id);
            tx.record_exposures(exposures).await?;
            let message = message::Model {
                sender: Some(author.agent.slug.clone()),
                sender_name: author.agent.name.clone(),
                text: Some(text),
                from_session_id: Some(author.session.id),
                from_turn_id: Some(author.turn.id),
                cause_id,
                hops: hops + 1,
                ..build_message(kind, &build_address(&author.agent.slug))
            };
            let options = DeliveryOptions {
                wake: true,
                classification: author.session.taint,
                has_untrusted_sender: author.session.has_untrusted_sender,
                ..Default::default()
            };
            work.post_message(&mut tx.ids, &[session_id], message, options);
            finish_reply(&mut row, OutboundStatus::Sent, tx.now);
        }
    }
    Ok(row)
}

/// Returns the session that receives the message.
async fn find_recipient(
    tx: &mut Tx,
    work: &mut UnitOfWork,
    Author { agent, session, .. }: &Author<'_>,
    peer: &Peer,
    hops: i32,
) -> Result<Result<SessionId, BlockReason>> {
    let topology = tx.topology.clone();
    match peer {
        Peer::Ask { slug, .. } => {
            let recipient = match reply::check_question(&topology, agent, slug, session.taint, hops)
            {
                Ok(recipient) => recipient,
                Err(reason) => return Ok(Err(reason)),
            };
            let key = SessionKey::for_questions(&recipient.id, session.id);
            track_active_sessions(&tx.db, work, vec![key.clone()]).await?;
            Ok(Ok(work.open_session(&mut tx.ids, recipient, &key).0))
        }
        Peer::Answer { session_id, .. } => {
            track_by_ids(&tx.db, &mut work.sessions, vec![*session_id]).await?;
            let asking_session = work.sessions.get(*session_id);
            let recipient = asking_session.and_then(|it| topology.agents.get(&it.agent_group_id));
            let recipient =
                recipient.filter(|it| !is_exchange_blocked(&topology, [&agent.id, &it.id]));
            Ok(reply::check_recipient(recipient, session.taint).map(|_| *session_id))
        }
    }
}
