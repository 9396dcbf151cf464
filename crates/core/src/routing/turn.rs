//! Which deliveries make up a turn, and how a turn starts and ends.
//!
//! A session's `ready_at` is its position in its agent's queue. A lease or a back-off moves that
//! into the future, so an expired lease needs no sweep: the session just becomes due again.

use entity::{
    MessageKind, Millis, SessionMode, Timestamp, TurnId, TurnStatus, delivery, message, session,
    turn,
};

use super::quotation::{get_quotations, list_attachments};
use super::session_key::thread_of;
use super::{MINUTE, SECOND, digest};

pub const MAX_WAKING_DELIVERIES: usize = 100;
pub const MAX_CONTEXT_DELIVERIES: usize = 200;
/// As [`estimate_delivery_bytes`] counts. It fits 300 messages of the largest size in plain text.
pub const MAX_TURN_BYTES: usize = 80 << 20;
/// Of the markup, ids and names around a message's content.
const DELIVERY_OVERHEAD_BYTES: usize = 512;
/// The back-offs between these attempts add up to eight and a half minutes.
const TURN_ATTEMPTS: i32 = 10;
/// An attempt that outlasts its lease or `SLOW_ATTEMPT_DURATION` is expensive to repeat.
const SLOW_TURN_ATTEMPTS: i32 = 5;
const SLOW_ATTEMPT_DURATION: Millis = MINUTE;
pub const REPLY_ATTEMPTS: i32 = 12;

/// Returns one second, doubled for each further `attempt`, up to ten minutes.
pub fn compute_back_off(attempt: i32) -> Millis {
    (SECOND << (attempt - 1).clamp(0, 20)).min(10 * MINUTE)
}

/// Returns a hash that is equal for messages that one reply can answer together.
pub fn hash_turn_group(message: &message::Model, mode: SessionMode) -> i64 {
    match message.kind {
        // Each has a reply destination of its own.
        MessageKind::AgentQuestion | MessageKind::AgentAnswer => {
            digest::number(&[&message.id.to_string()])
        }
        _ => {
            let chat = message.messaging_group_id.as_deref().unwrap_or(&message.platform_id);
            let thread = thread_of(message, mode).unwrap_or("");
            match &message.subthread_id {
                Some(subthread) => digest::number(&[chat, thread, subthread]),
                None => digest::number(&[chat, thread]),
            }
        }
    }
}

/// Returns the group of a dead turn's messages when they are delivered again. No other message
/// has it, so a second failure affects no other message.
pub fn hash_retry_group(turn_id: TurnId) -> i64 {
    digest::number(&[&turn_id.to_string()])
}

/// Returns an upper bound for the size of a message's content in a response, as text or in a prompt.
pub fn measure_content_bytes(message: &message::Model) -> i32 {
    let metadata = message.metadata.as_ref().map(|metadata| metadata.0.to_string());
    let attachments = list_attachments(message);
    let quoted_fields =
        get_quotations(message).iter().flat_map(|it| [&it.text, &it.sender, &it.sender_name]);
    let attachment_fields =
        attachments.flat_map(|it| [&it.name, &it.mime_type, &it.url, &it.file_id]);
    let texts = [&message.text, &metadata]
        .into_iter()
        .chain(attachment_fields)
        .chain(quoted_fields)
        .flatten();
    let get_escaped_length = |byte| match byte {
        b'"' | b'\\' | b'\n' | b'\t' => 2,
        b'&' | b'<' | b'>' | ..b' ' => 6,
        _ => 1,
    };
    texts.flat_map(|text| text.bytes()).map(get_escaped_length).sum()
}

pub fn estimate_delivery_bytes(delivery: &delivery::Model) -> usize {
    DELIVERY_OVERHEAD_BYTES + delivery.content_bytes.max(0) as usize
}

/// Returns the deliveries of the next turn, from a session's `waiting` ones in `seq` order.
pub fn select_deliveries(waiting: &[delivery::Model]) -> Vec<&delivery::Model> {
    let Some(first) = waiting.iter().position(|delivery| delivery.wake) else { return Vec::new() };
    let group_hash = waiting[first].turn_group_hash;
    let group = (first..waiting.len()).take_while(|&i| waiting[i].turn_group_hash == group_hash);
    let mut free_bytes = MAX_TURN_BYTES;
    let mut try_include = |delivery| {
        let remainder = free_bytes.checked_sub(estimate_delivery_bytes(delivery));
        remainder.map(|bytes| free_bytes = bytes).is_some()
    };
    let waking = group.filter(|&i| waiting[i].wake).take(MAX_WAKING_DELIVERIES);
    let last = waking.take_while(|&i| try_include(&waiting[i])).last().unwrap_or(first);
    let mut context = waiting[..last].iter().rev().filter(|delivery| !delivery.wake).enumerate();
    let last_omitted =
        context.find(|&(index, it)| index == MAX_CONTEXT_DELIVERIES || !try_include(it));
    let last_omitted_seq = last_omitted.map_or(0, |(_, delivery)| delivery.seq);
    waiting[..=last].iter().filter(|it| it.wake || it.seq > last_omitted_seq).collect()
}

/// Leases `session` for a turn with `deliveries`. Returns `None` if there are none.
pub fn start_turn(
    id: TurnId,
    session: &mut session::Model,
    deliveries: &[&delivery::Model],
    now: Timestamp,
    lease_duration: Millis,
) -> Option<turn::Model> {
    let (first, last) = (deliveries.first()?, deliveries.last()?);
    let omitted_count = last.seq - session.done_seq - deliveries.len() as i64;
    let lease_until = now + lease_duration;
    (session.turn_id, session.ready_at) = (Some(id), Some(lease_until));
    Some(turn::Model {
        id,
        session_id: session.id,
        first_seq: first.seq,
        context_seq: deliveries.iter().find(|delivery| !delivery.wake).unwrap_or(last).seq,
        last_seq: last.seq,
        message_id: last.message_id,
        omitted_count: omitted_count.try_into().unwrap_or(i32::MAX),
        attempt: session.failures + 1,
        claimed_at: now,
        lease_until,
        ..Default::default()
    })
}

/// Ends a turn whose deliveries need no more work, and queues its session for any later ones.
pub fn finish_turn(
    turn: &mut turn::Model,
    session: &mut session::Model,
    status: TurnStatus,
    now: Timestamp,
) {
    (turn.status, turn.finished_at) = (status, Some(now));
    (session.turn_id, session.failures, session.done_seq) = (None, 0, turn.last_seq);
    session.ready_at = (session.last_wake_seq > session.done_seq).then_some(now);
}

/// Ends a turn in failure. Its session is due again at `retry_at`. Without `retry_at`, or after
/// the last attempt, the turn is dead.
pub fn fail_turn(
    turn: &mut turn::Model,
    session: &mut session::Model,
    retry_at: Option<Timestamp>,
    now: Timestamp,
) {
    let is_slow = now >= turn.lease_until || now - turn.claimed_at >= SLOW_ATTEMPT_DURATION;
    let max_attempts = if is_slow { SLOW_TURN_ATTEMPTS } else { TURN_ATTEMPTS };
    if retry_at.is_none() || turn.attempt >= max_attempts {
        return finish_turn(turn, session, TurnStatus::Dead, now);
    }
    (turn.status, turn.finished_at) = (TurnStatus::Failed, Some(now));
    (session.turn_id, session.failures, session.ready_at) = (None, turn.attempt, retry_at);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In `queue`, a capital letter wakes, and the letter is the turn group.
    fn select_seqs(queue: &str) -> Vec<i64> {
        let build_delivery = |(letter, seq): (u8, i64)| delivery::Model {
            seq,
            wake: letter.is_ascii_uppercase(),
            turn_group_hash: letter.to_ascii_lowercase().into(),
            ..Default::default()
        };
        let waiting: Vec<_> = queue.bytes().zip(1..).map(build_delivery).collect();
        select_deliveries(&waiting).iter().map(|delivery| delivery.seq).collect()
    }

    #[test]
    fn turn_ends_at_its_last_waking_message_or_before_another_group() {
        assert_eq!(select_seqs("ab"), [0; 0]);
        assert_eq!(select_seqs("bAaAa"), [1, 2, 3, 4]);
        assert_eq!(select_seqs("AbA"), [1]);
        assert_eq!(select_seqs("AaBA"), [1]);
    }

    #[test]
    fn turn_is_limited_in_bytes_and_keeps_waking_messages_before_context() {
        let text = Some("&".repeat(256 << 10));
        let content_bytes = measure_content_bytes(&message::Model { text, ..Default::default() });
        let select = |context_count: i64| {
            let build = |seq| delivery::Model {
                seq,
                wake: seq > context_count,
                content_bytes,
                ..Default::default()
            };
            let waiting = Vec::from_iter((1..=100).map(build));
            Vec::from_iter(select_deliveries(&waiting).iter().map(|delivery| delivery.seq))
        };
        assert_eq!(select(0), Vec::from_iter(1..=53));
        assert_eq!(select(90), Vec::from_iter(48..=100));
    }

    #[test]
    fn turn_is_limited_in_waking_messages_and_context() {
        assert_eq!(select_seqs(&"A".repeat(150)), (1..=100).collect::<Vec<_>>());
        let expected: Vec<_> = [2].into_iter().chain(53..=253).collect();
        assert_eq!(select_seqs(&format!("aA{}A", "a".repeat(250))), expected);
    }
}
