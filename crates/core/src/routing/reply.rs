//! What a reply may contain, and where it may go.

use std::sync::Arc;

use entity::{
    BlockReason, Classification, MessageKind, MessagingGroupId, OutboundStatus, Timestamp, message,
    outbound,
};

use super::address::{Addressed, ChatAddress};
use super::counters::{BOT_REPLY_WINDOW, CounterKey, Counters};
use super::digest;
use super::message::build_message;
use super::topology::{Agent, Topology, is_paused};
use crate::isolation::policy;

/// How many messages between agents one chat message may set off, end to end.
pub const HOP_LIMIT: i32 = 8;
/// How many characters of an undelivered reply its notice quotes.
pub const NOTICE_EXCERPT_LENGTH: usize = 80;

/// What an agent replies to send no message.
pub const NO_REPLY: &str = "NO_REPLY";

/// Returns `text` without the escalation `marker`, and whether it had one. If the rest is
/// [`NO_REPLY`], the returned text is empty.
pub fn cut_marker(text: &str, marker: Option<&str>) -> (String, bool) {
    let (text, has_marker) = match marker.filter(|marker| text.contains(marker)) {
        Some(marker) => (text.replace(marker, "").trim().to_owned(), true),
        None => (text.to_owned(), false),
    };
    (if text.trim() == NO_REPLY { String::new() } else { text }, has_marker)
}

/// Whether an agent may write to a chat other than the one whose message it answers.
pub enum Permission<'a> {
    Granted,
    Denied,
    /// Granted only to a session that has received a message from this chat.
    IfReceivedFrom(&'a MessagingGroupId),
}

pub fn decide_permission<'a>(
    topology: &'a Topology,
    agent: &Agent,
    address: &ChatAddress,
) -> Permission<'a> {
    let is_wired =
        |chat_id| topology.wiring_between(&agent.id, chat_id).is_some_and(|it| it.enabled);
    match topology.chat_at(address) {
        _ if policy::is_reply_blocked(topology, &agent.id, address) => Permission::Denied,
        _ if agent.is_main => Permission::Granted,
        Some(chat) if is_wired(&chat.id) => Permission::Granted,
        Some(chat) => Permission::IfReceivedFrom(&chat.id),
        None => Permission::Denied,
    }
}

/// Returns the agent named `slug`, if `asker` may send it a question from a session with `taint`.
pub fn check_question<'a>(
    topology: &'a Topology,
    asker: &Agent,
    slug: &str,
    taint: Classification,
    hops: i32,
) -> Result<&'a Arc<Agent>, BlockReason> {
    let recipient = topology.agent_named(slug).filter(|recipient| {
        recipient.id != asker.id
            && !policy::is_exchange_blocked(topology, [&asker.id, &recipient.id])
            && (asker.is_main || topology.link(&asker.id, &recipient.id).is_some())
    });
    let recipient = check_recipient(recipient, taint)?;
    if hops < HOP_LIMIT { Ok(recipient) } else { Err(BlockReason::HopLimit) }
}

/// An answer needs no link and has no hop limit, so only this and the isolation policies apply to it.
pub fn check_recipient(
    recipient: Option<&Arc<Agent>>,
    taint: Classification,
) -> Result<&Arc<Agent>, BlockReason> {
    let recipient = recipient.ok_or(BlockReason::NotPermitted)?;
    (taint <= recipient.classification_ceiling)
        .then_some(recipient)
        .ok_or(BlockReason::AboveCeiling)
}

/// Blocks a reply that its chat does not take at present. It is applied when the reply is written,
/// and again when it is claimed.
pub fn apply_send_policy(topology: &Topology, reply: &mut outbound::Model, now: Timestamp) {
    let address = reply.address();
    let chat = topology.chat_at(&address);
    if chat.is_some_and(|chat| chat.listen_only) && !reply.bypass_listen_only {
        block_reply(reply, BlockReason::ListenOnly, now);
    } else if chat.is_some_and(|chat| is_paused(chat, now)) && !reply.bypass_pause {
        block_reply(reply, BlockReason::Paused, now);
    } else if reply.taint > topology.classification_at(&address) && !reply.bypass_write_down {
        block_reply(reply, BlockReason::WriteDown, now);
    }
}

/// Takes a reply out of the queue.
pub fn finish_reply(reply: &mut outbound::Model, status: OutboundStatus, now: Timestamp) {
    (reply.status, reply.ready_at, reply.finished_at) = (status, None, Some(now));
}

pub fn block_reply(reply: &mut outbound::Model, reason: BlockReason, now: Timestamp) {
    reply.block_reason = Some(reason);
    finish_reply(reply, OutboundStatus::Blocked, now);
}

/// Permanently lifts the one block that the admin saw. Like an operator's reply, it bypasses a pause.
pub fn release_reply(reply: &mut outbound::Model) {
    reply.bypass_pause = true;
    reply.bypass_listen_only |= reply.block_reason == Some(BlockReason::ListenOnly);
    reply.bypass_write_down |= reply.block_reason == Some(BlockReason::WriteDown);
}

/// Returns the key of the queue in which replies to this chat and thread keep their order.
pub fn build_ordering_key(
    topology: &Topology,
    address: &ChatAddress,
    thread: Option<&str>,
) -> String {
    let own_address = topology.chat_at(address).map(|chat| chat.address());
    let ChatAddress { platform, account, id } = own_address.as_ref().unwrap_or(address);
    digest::text(&[platform, account, id, thread.unwrap_or("")])
}

/// Records the reply, so that a bot's next message counts as a response to it.
pub fn count_for_loop_guard(
    topology: &Topology,
    reply: &outbound::Model,
    now: Timestamp,
    counters: &mut Counters,
) {
    if let Some(chat) =
        topology.chat_at(&reply.address()).filter(|it| topology.accepts_bots(&it.id))
    {
        let key = CounterKey::Replied { chat: &chat.id, thread: reply.thread_id.as_deref() };
        counters.put(key.build_counter(1, now, BOT_REPLY_WINDOW));
    }
}

/// Returns the message that informs an agent that `reply` was not delivered. With `has_backlog`,
/// it also stands for the replies that were queued behind it.
pub fn build_notice(
    topology: &Topology,
    reply: &outbound::Model,
    has_backlog: bool,
) -> message::Model {
    let address = reply.address();
    let cause = match (reply.block_reason, &reply.error) {
        (Some(reason), _) => format!("was blocked, because {}", explain(reason)),
        (None, error) => {
            format!("failed permanently ({})", error.as_deref().unwrap_or("no cause was given"))
        }
    };
    let opening: String = reply.text.chars().take(NOTICE_EXCERPT_LENGTH).collect();
    let backlog = if has_backlog { " So were your other queued replies to that chat." } else { "" };
    message::Model {
        messaging_group_id: topology.chat_at(&address).map(|chat| chat.id.clone()),
        thread_id: reply.thread_id.clone(),
        cause_id: Some(reply.id.into()),
        text: Some(format!(
            "Your reply to {address} {cause}, and nobody saw it.{backlog} It began: {opening}"
        )),
        ..build_message(MessageKind::Notice, &address)
    }
}

/// The end of the sentence "It was blocked, because".
pub fn explain(reason: BlockReason) -> &'static str {
    match reason {
        BlockReason::NotPermitted => "this agent may not write there",
        BlockReason::ListenOnly => "the chat is listen-only",
        BlockReason::Paused => "a person has taken the chat over",
        BlockReason::WriteDown => "the session knows more than that chat's classification allows",
        BlockReason::AboveCeiling => "the session knows more than that agent's ceiling allows",
        BlockReason::HopLimit => "the chain of messages between agents has reached its limit",
    }
}
