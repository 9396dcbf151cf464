//! Turns a worker's replies into rows of the outbox.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use entity::{
    BlockReason, MessageId, OutboundId, OutboundStatus, TurnId, file, message, outbound, session,
    turn,
};
use patchbay_core::error::{Error, Result};
use patchbay_core::limits;
use patchbay_core::routing::address::{Addressed, ChatAddress};
use patchbay_core::routing::draft_text::cut_unfinished_markers;
use patchbay_core::routing::reply::{apply_send_policy, block_reply, cut_marker};
use patchbay_core::routing::reply_file::format_file_label;
use patchbay_core::routing::topology::{Agent, Chat};
use patchbay_core::unit_of_work::UnitOfWork;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use super::destination::{Destination, Reply, find_destination};
use super::escalation::Escalation;
use super::{between_agents, build_reply, drafts, files, save_replies};
use crate::query::{load_by_ids, track_by_ids};
use crate::writer::Tx;

const MAX_BROADCAST_CHATS: usize = 10_000;

/// Who writes a reply.
pub(super) struct Author<'a> {
    pub agent: Arc<Agent>,
    pub session: session::Model,
    pub turn: &'a turn::Model,
}

pub struct ReplyBuilder {
    pub work: UnitOfWork,
    messages: HashMap<MessageId, message::Model>,
    escalations: Vec<Escalation>,
    broadcast_ids: HashSet<OutboundId>,
}

/// A reply whose destination is known, without the escalation marker.
struct PlannedReply {
    text: String,
    file: Option<file::Metadata>,
    destination: Destination,
    in_reply_to: Option<MessageId>,
}

impl ReplyBuilder {
    /// Loads these turns, their sessions, and the messages that they answer by default.
    pub async fn load(tx: &Tx, turn_ids: Vec<TurnId>) -> Result<Self> {
        let mut work = UnitOfWork::new(tx.now);
        let turns = load_by_ids::<turn::Model>(&tx.db, turn_ids).await?;
        let (session_ids, message_ids) =
            turns.values().map(|it| (it.session_id, it.message_id)).unzip();
        turns.into_values().for_each(|turn| work.turns.track(turn));
        track_by_ids(&tx.db, &mut work.sessions, session_ids).await?;
        let messages = load_by_ids(&tx.db, message_ids).await?;
        Ok(Self { work, messages, escalations: Vec::new(), broadcast_ids: HashSet::new() })
    }

    /// Adds all of `replies`, or with the inner error none.
    pub async fn add_replies(
        &mut self,
        tx: &mut Tx,
        turn: &turn::Model,
        replies: &[Reply],
        completes_turn: bool,
    ) -> Result<Result<Vec<outbound::Model>>> {
        let author = self.get_author(tx, turn)?;
        let (mut planned, mut escalated) = (Vec::new(), Vec::new());
        for reply in replies {
            let (destination, in_reply_to) =
                match find_destination(tx, &mut self.messages, &author, reply).await? {
                    Ok(found) => found,
                    Err(rejection) => return Ok(Err(rejection)),
                };
            let (text, escalates) =
                cut_marker(&reply.text, author.agent.escalation_marker.as_deref());
            let escalates = escalates || reply.escalates;
            if escalates && let Destination::Chat { address, permitted: true, .. } = &destination {
                escalated.push(address.clone());
            }
            let files = match files::load_uploaded_files(tx, &reply.file_ids, Some(turn.id)).await?
            {
                Ok(files) if files.is_empty() || !matches!(destination, Destination::Agent(_)) => {
                    files
                }
                Ok(_) => return Ok(Err(Error::bad_input("files", "cannot be sent to an agent"))),
                Err(rejection) => return Ok(Err(rejection)),
            };
            let contents = (!text.is_empty()).then_some((text, None)).into_iter();
            let files = files.into_iter().map(|file| (format_file_label(&file), Some(file)));
            for (text, file) in contents.chain(files) {
                let destination = destination.clone();
                planned.push(PlannedReply { text, file, destination, in_reply_to });
            }
        }

        let mut earlier =
            if completes_turn { Vec::new() } else { load_earlier_replies(tx, turn).await? };
        let earlier_file_ids = Vec::from_iter(earlier.iter().filter_map(|sent| sent.file_id));
        let earlier_files = files::load_files_by_ids(&tx.db, &earlier_file_ids).await?;
        let mut rows = Vec::new();
        for reply in planned {
            if let Some(index) = earlier.iter().position(|sent| reply.repeats(sent, &earlier_files))
            {
                rows.push(earlier.swap_remove(index));
                continue;
            }
            let row = self.build_row(tx, &author, reply, &escalated).await?;
            let mut row = outbound::Model { completes_turn, ..row };
            if turn.has_draft {
                drafts::assign_to_reply(tx, turn.id, &mut row).await?;
            }
            self.work.replies.put(row.clone());
            rows.push(row);
        }
        self.escalations.extend(escalated.into_iter().map(|chat| Escalation::new(chat, &author)));
        Ok(Ok(rows))
    }

    /// Returns the unsaved reply that a draft with `text` stands for, unless the turn's plain reply
    /// goes to an agent or to a chat that is not permitted.
    pub(super) async fn build_draft_reply(
        &mut self,
        tx: &mut Tx,
        turn: &turn::Model,
        text: &str,
    ) -> Result<Option<outbound::Model>> {
        let author = self.get_author(tx, turn)?;
        let found = find_destination(tx, &mut self.messages, &author, &Reply::default()).await?;
        let Ok((destination @ Destination::Chat { permitted: true, .. }, in_reply_to)) = found
        else {
            return Ok(None);
        };
        let text = cut_unfinished_markers(text, author.agent.escalation_marker.as_deref());
        let reply = PlannedReply { text, file: None, destination, in_reply_to };
        self.build_row(tx, &author, reply, &[]).await.map(Some)
    }

    async fn build_row(
        &mut self,
        tx: &mut Tx,
        author: &Author<'_>,
        PlannedReply { text, file, destination, in_reply_to }: PlannedReply,
        escalated: &[ChatAddress],
    ) -> Result<outbound::Model> {
        let row = match destination {
            Destination::Chat { address, thread, subthread, permitted } => {
                let mut row = author.attribute(build_reply(tx, &address, thread.as_deref(), text));
                row.bypass_pause = escalated.contains(&address);
                (row.subthread_id, row.file_id) = (subthread, file.map(|file| file.id));
                if permitted {
                    apply_send_policy(&tx.topology, &mut row, tx.now);
                } else {
                    block_reply(&mut row, BlockReason::NotPermitted, tx.now);
                }
                row
            }
            Destination::Agent(peer) => {
                let hops = self.messages.get(&author.turn.message_id).map_or(0, |it| it.hops);
                between_agents::send_to_agent(tx, &mut self.work, author, peer, hops, text).await?
            }
        };
        Ok(outbound::Model { in_reply_to, ..row })
    }

    /// Adds a reply to every chat that has an enabled wiring and takes replies.
    pub fn add_broadcast(
        &mut self,
        tx: &mut Tx,
        turn: &turn::Model,
        text: &str,
        platform: Option<&str>,
    ) -> Result<Vec<outbound::Model>> {
        let (author, topology) = (self.get_author(tx, turn)?, tx.topology.clone());
        if !author.agent.is_main {
            return Err(Error::forbidden("only the main agent may broadcast"));
        }
        // The marker is never sent, and a broadcast has no single chat to escalate.
        let (text, _) = cut_marker(text, author.agent.escalation_marker.as_deref());
        if text.is_empty() {
            return Ok(Vec::new());
        }
        let is_recipient = |chat: &&Arc<Chat>| {
            platform.is_none_or(|platform| platform == chat.channel_type)
                && !(chat.blocked || chat.listen_only)
                && topology.wirings_of_chat(&chat.id).any(|wiring| wiring.enabled)
        };
        let chats: Vec<_> = topology.chats.iter().filter(is_recipient).collect();
        limits::check_limit("broadcast", chats.len(), MAX_BROADCAST_CHATS, "chats")?;
        let total_bytes = chats.len() * text.len();
        limits::check_limit("broadcast", total_bytes, 4 * limits::MAX_BODY_BYTES, "bytes in all")?;
        let rows = chats.into_iter().map(|chat| {
            let mut row = author.attribute(build_reply(tx, &chat.address(), None, text.clone()));
            apply_send_policy(&topology, &mut row, tx.now);
            self.broadcast_ids.insert(row.id);
            self.work.replies.put(row.clone());
            row
        });
        Ok(rows.collect())
    }

    pub async fn save(self, tx: &mut Tx) -> Result<()> {
        save_replies(tx, self.work, &self.broadcast_ids).await?;
        for escalation in self.escalations {
            escalation.escalate_chat(tx).await?;
        }
        Ok(())
    }

    fn get_author<'a>(&mut self, tx: &Tx, turn: &'a turn::Model) -> Result<Author<'a>> {
        let session = self.work.sessions.require_mut(turn.session_id)?.clone();
        let agent = tx.topology.require_agent(&session.agent_group_id)?.clone();
        Ok(Author { agent, session, turn })
    }
}

impl Author<'_> {
    pub fn attribute(&self, reply: outbound::Model) -> outbound::Model {
        let Self { session, turn, .. } = self;
        outbound::Model {
            session_id: Some(session.id),
            turn_id: Some(turn.id),
            after_seq: turn.last_seq,
            taint: session.taint,
            ..reply
        }
    }
}

impl PlannedReply {
    /// Each attempt uploads its files again, so they are compared by content.
    fn repeats(&self, sent: &outbound::Model, sent_files: &[file::Metadata]) -> bool {
        let Destination::Chat { address, thread, .. } = &self.destination else { return false };
        let sent_file = sent_files.iter().find(|file| sent.file_id == Some(file.id));
        sent.text == self.text
            && sent_file.map(|file| &file.sha256) == self.file.as_ref().map(|file| &file.sha256)
            && sent.address() == *address
            && sent.thread_id == *thread
    }
}

/// Returns the replies of earlier attempts at `turn`. A retried worker sends them again.
async fn load_earlier_replies(tx: &Tx, turn: &turn::Model) -> Result<Vec<outbound::Model>> {
    if turn.attempt == 1 {
        return Ok(Vec::new());
    }
    let replies = outbound::Entity::find()
        .filter(outbound::Column::SessionId.eq(turn.session_id))
        .filter(outbound::Column::AfterSeq.gte(turn.first_seq))
        .filter(outbound::Column::TurnId.ne(turn.id))
        .filter(outbound::Column::Status.is_in([OutboundStatus::Pending, OutboundStatus::Sent]));
    Ok(replies.all(&tx.db).await?)
}
