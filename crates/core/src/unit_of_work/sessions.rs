//! Opens, appends to and closes sessions. Every message enters a session here, so this is where
//! taint and the loss of trust propagate.

use entity::{
    Classification, MessageId, Millis, SessionId, SessionStatus, delivery, message, session,
};

use super::{IdAllocator, UnitOfWork};
use crate::error::{Error, Result};
use crate::routing::session_key::SessionKey;
use crate::routing::topology::{Agent, Topology};
use crate::routing::{reset, turn};

#[derive(Clone, Copy, Default)]
pub struct DeliveryOptions {
    pub wake: bool,
    /// The session's taint rises to at least this level.
    pub classification: Classification,
    pub has_untrusted_sender: bool,
    pub debounce_ms: i32,
}

impl UnitOfWork {
    /// Makes stored, active sessions available to [`Self::open_session`].
    pub fn track_active_sessions(&mut self, sessions: Vec<session::Model>) {
        for session in sessions {
            let key = (session.agent_group_id.clone(), session.session_key.clone());
            self.sessions_by_key.entry(key).or_insert(session.id);
            self.sessions.track(session);
        }
    }

    /// Returns the active session with `key`, and whether it is new. If one is stored, it must
    /// have been passed to [`Self::track_active_sessions`].
    pub fn open_session(
        &mut self,
        ids: &mut IdAllocator,
        agent: &Agent,
        key: &SessionKey,
    ) -> (SessionId, bool) {
        let map_key = (key.agent_id.clone(), key.key.clone());
        let current = self.sessions_by_key.get(&map_key).and_then(|id| self.sessions.get(*id));
        if let Some(session) = current.filter(|session| session.status == SessionStatus::Active) {
            if !reset::is_due(agent, session, self.now) {
                return (session.id, false);
            }
            self.close_session(session.id);
        }
        let id = ids.allocate();
        self.sessions_by_key.insert(map_key, id);
        self.sessions.put(session::Model {
            id,
            agent_group_id: key.agent_id.clone(),
            session_key: key.key.clone(),
            mode: key.mode,
            messaging_group_id: key.chat_id.clone(),
            label: key.label.clone(),
            created_at: self.now,
            last_message_at: self.now,
            ..Default::default()
        });
        (id, true)
    }

    pub fn close_session(&mut self, session_id: SessionId) {
        if let Some(session) = self.sessions.get_mut(session_id) {
            session.status = SessionStatus::Closed;
            session.closed_at.get_or_insert(self.now);
        }
    }

    /// Raises a tracked session's taint to `level`, which its agent's ceiling must allow.
    pub fn raise_taint(
        &mut self,
        topology: &Topology,
        session_id: SessionId,
        level: Classification,
    ) -> Result<()> {
        let session = self.sessions.require_mut(session_id)?;
        let ceiling = topology.require_agent(&session.agent_group_id)?.classification_ceiling;
        if level > ceiling {
            return Err(Error::forbidden(format!(
                "{level} is above the agent's ceiling of {ceiling}"
            )));
        }
        session.taint = session.taint.max(level);
        Ok(())
    }

    /// Appends `message` to a tracked session.
    pub fn deliver(
        &mut self,
        session_id: SessionId,
        message: &message::Model,
        options: DeliveryOptions,
    ) {
        let Some(session) = self.sessions.get(session_id) else { return };
        let turn_group_hash = turn::hash_turn_group(message, session.mode);
        let content_bytes = turn::measure_content_bytes(message);
        self.deliver_in_group(session_id, message.id, content_bytes, turn_group_hash, options);
    }

    /// As [`Self::deliver`], for a caller that chooses which deliveries may share a turn.
    pub fn deliver_in_group(
        &mut self,
        session_id: SessionId,
        message_id: MessageId,
        content_bytes: i32,
        turn_group_hash: i64,
        options: DeliveryOptions,
    ) {
        let Some(session) = self.sessions.get_mut(session_id) else { return };
        session.last_seq += 1;
        session.last_message_at = self.now;
        session.taint = session.taint.max(options.classification);
        session.has_untrusted_sender |= options.has_untrusted_sender;
        if options.wake {
            session.last_wake_seq = session.last_seq;
            session.ready_at.get_or_insert(self.now + Millis::from(options.debounce_ms));
        }
        let (seq, wake) = (session.last_seq, options.wake);
        let delivery = delivery::Model {
            session_id,
            seq,
            message_id,
            wake,
            turn_group_hash,
            content_bytes,
            debounce_ms: options.debounce_ms,
            cancelled_turn_id: None,
        };
        self.new_deliveries.push(delivery);
    }

    /// Stores a message that no chat sent, and appends it to tracked sessions.
    pub fn post_message(
        &mut self,
        ids: &mut IdAllocator,
        session_ids: &[SessionId],
        mut message: message::Model,
        options: DeliveryOptions,
    ) {
        (message.id, message.sent_at, message.received_at) = (ids.allocate(), self.now, self.now);
        for session_id in session_ids {
            self.deliver(*session_id, &message, options);
        }
        self.new_messages.push(message);
    }
}
